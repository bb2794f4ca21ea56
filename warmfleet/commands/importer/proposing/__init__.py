"""The third step, for `--gke`: a new cluster, with pools of its own for each runner and one for the manager."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from warmfleet import machines
from warmfleet.commands.importer.notes import PLACEHOLDER, Notes
from warmfleet.commands.importer.proposing import nodes
from warmfleet.config.nested import Table
from warmfleet.config.placement import PLACEMENT_KEYS, Placed, Taint
from warmfleet.config.pool import is_reserved
from warmfleet.config.values import as_name, unused_name
from warmfleet.fleet import node_labels
from warmfleet.fleet.capacity import sizing
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.placement import Placement
from warmfleet.quantity import GPU

_DEFAULT_REGION = "us-central1"


def with_pools(stack: Table, check: Callable[[Table], Fleet], notes: Notes) -> Table:
    """The stack in `create` mode. `check` resolves a draft of a stack to its fleet."""
    fleet = check(stack)
    notes.to_do("gcp:project", "must name your Google Cloud project.", "Run: pulumi config set gcp:project PROJECT_ID")
    region = _region(fleet, notes)
    pools = {"standard": sizing.managers_pool(fleet)}
    runners = {}
    for name, settings in stack["runners"].items():
        mine = notes.about(name, among=len(fleet.runners))
        runner = fleet.runners[name]
        settings, shapes = _shapes(settings, runner, region, mine)
        old_pool = next(iter(runner.placement.asked_for.get(node_labels.NODE_POOL, [])), "")
        stem = as_name(old_pool) or (name if len(fleet.runners) > 1 else "")
        own = []
        for shape in shapes:
            if len(shapes) > 1:
                wanted = f"{stem}-{'spot' if shape['spot'] else 'fallback'}".lstrip("-")
            else:
                wanted = stem or ("spot" if shape["spot"] else "on-demand")
            own.append(unused_name(wanted, pools))
            pools[own[-1]] = shape | {"taints": _taints(runner, spot=shape["spot"])}
        runners[name] = {"pools": own} | settings
        _advise(runner, shapes, mine)
    draft = {"gcp:project": PLACEHOLDER, "gcp:region": region, "gitlabUrl": stack["gitlabUrl"], "pools": pools}
    draft |= {"images": stack["images"], "manager": stack["manager"], "runners": runners}

    # A runner whose own placement leads to its pools and no others is left just as it was written.
    named = check(draft)
    for runner in named.runners.values():
        reached = {pool.name for pool in named.pools.values() if not Placement.written(runner.settings).why_not(pool)}
        if runner.settings.has_own_placement and reached == set(runner.named_pools):
            del runners[runner.name]["pools"]
    return draft


def _shapes(settings: Table, runner: Runner, region: str, notes: Notes) -> tuple[Table, list[Table]]:
    """The runner's settings as they hold on GKE, and the shape of each of its pools: its settings, bar the taints."""
    for any_machine in (False, True):  # The machine types that it names are given up only if none of them will do.
        moved, dropped = nodes.on_gke(settings, region, any_machine=any_machine)
        written = Placed.model_validate({key: moved.get(key) for key in PLACEMENT_KEYS})
        placed = replace(runner, placement=Placement.written(written))
        spot, spot_score = nodes.satisfying(placed, region, spot=True)
        on_demand, score = nodes.satisfying(placed, region, spot=False)
        # Jobs go to spot nodes only if they asked to.
        if found := [each for each in (spot if spot_score > score else None, on_demand) if each]:
            for label, cause in dropped.items():
                notes.changed(label, cause)
            return moved | {"runtimeClassName": None}, found
    cause = f"no GKE node both meets its placement and holds a job ({runner.slot})."
    raise notes.stop(f"runners.{runner.name}", cause, "Check its selector, affinity and requests, or drop --gke.")


def _region(fleet: Fleet, notes: Notes) -> str:
    named = Counter(region for runner in fleet.runners.values() for region in nodes.regions(runner.placement))
    if not named:
        notes.to_do("gcp:region", f"is {_DEFAULT_REGION}, as the file names none.", "Choose one near your GitLab.")
    return max(named, key=lambda region: named[region], default=_DEFAULT_REGION)


def _taints(runner: Runner, *, spot: bool) -> list[str]:
    """The taints that the runner tolerates, except Kubernetes' and GKE's own."""
    taints = {}
    for each in runner.settings.tolerations:
        if not each.key or each.effect == "PreferNoSchedule" or each.key in (GPU, "CriticalAddonsOnly"):
            continue
        if not is_reserved(each.key) or (spot and each.key == node_labels.SPOT):
            value = "true" if each.operator == "Exists" else each.value
            taints[each.key] = str(Taint(key=each.key, value=value, effect=each.effect or "NoSchedule"))
    return list(taints.values())


def _advise(runner: Runner, shapes: list[Table], notes: Notes) -> None:
    if not any(shape["spot"] for shape in shapes):
        cause = "its jobs did not ask for spot nodes, so its pool is on-demand."
        notes.changed("pools", cause, "To pay less, add a pool with spot: true and put it first in the runner's pools.")
    if any(shape["gpu"] for shape in shapes):
        notes.to_do("pools", "has a GPU pool.", "Check its gpu and machineType against your zones and your quota.")
    if any(not machines.find(shape["machineType"]) for shape in shapes):
        notes.to_do("pools", "has a machine of unknown size, so maxNodes allows a node for each job.", "Check it.")
    if runner.placement.runtime_class:
        cause = "is left out, as a new cluster has no such RuntimeClass. Jobs get the nodes' ordinary runtime."
        notes.to_do("runtimeClassName", cause, "If they need that isolation, run them on a cluster that has it.")
