"""A privileged job owns its node. Who else is on it?"""

from collections.abc import Iterator

from warmfleet.config.codes import Error, Warn
from warmfleet.errors import Problem
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.placement import Placement

_FIX = "Give it {} of its own or, if you trust its jobs with theirs, set allowSharedPools: true."


def problems(fleet: Fleet, runner: Runner) -> Iterator[Problem]:
    if not runner.is_privileged or runner.settings.allow_shared_pools:
        return
    others = [other for other in fleet.runners.values() if other is not runner]
    if problem := _on_our_pools(runner, others) or _on_other_nodes(fleet, runner, others):
        yield problem


def _on_our_pools(runner: Runner, others: list[Runner]) -> Problem | None:
    rivals, shared = [], []
    for pool in runner.pools:
        if here := [other for other in others if any(each.name == pool.name for each in other.pools)]:
            rivals += here
            shared.append(f'"{pool.name}" with {", ".join(other.name for other in here)}')
    if not rivals:
        return None
    # To rename a runner, the old and the new one must share pools until the retired one's last job ends.
    is_temporary = runner.settings.retired or all(other.settings.retired for other in rivals)
    code = Warn.PRIVILEGED_MAY_SHARE if is_temporary else Error.PRIVILEGED_SHARES_POOL
    cause = f"is privileged, so its jobs own their node, but it shares pool {' and '.join(shared)}."
    return code.at(f"runners.{runner.name}", cause, _FIX.format("a pool"))


def _on_other_nodes(fleet: Fleet, runner: Runner, others: list[Runner]) -> Problem | None:
    """On nodes that the stack does not make, only labels can show that two placements never meet."""
    if fleet.keeps_to_our_pools(runner) or runner.settings.retired:
        return None
    placements = {other.name: other.placement for other in others if not other.named_pools}
    if fleet.mode == "kubeconfig" or not fleet.manager.settings.wanted_pool:
        placements["the manager (which holds every token)"] = fleet.manager.placement
    near = [name for name, placement in placements.items() if not _apart(runner.placement, placement)]
    if not runner.placement.node_selector and not runner.placement.required:
        near.insert(0, "anything else in the cluster")
    if not near:
        return None
    cause = f"is privileged, so its jobs own their node, and it may share nodes with {', '.join(near)}."
    return Warn.PRIVILEGED_MAY_SHARE.at(f"runners.{runner.name}", cause, _FIX.format("nodes"))


def _apart(a: Placement, b: Placement) -> bool:
    """Whether one of them selects a label that the other rules out."""
    return any(
        not other.allows(key, value) for one, other in ((a, b), (b, a)) for key, value in one.node_selector.items()
    )
