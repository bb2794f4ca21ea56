"""Can a runner's jobs land somewhere, and only where they should?"""

from collections.abc import Iterator

from warmfleet.config.codes import Code, Error, Warn
from warmfleet.config.pool import is_reserved
from warmfleet.errors import Problem, nearest
from warmfleet.fleet import node_labels
from warmfleet.fleet.capacity import packing
from warmfleet.fleet.model import Fleet, Runner

_ONE_ARCHITECTURE = "A runner has one helper image. Make a runner for each architecture."
_NO_DEFAULT = 'has no placement, and there is no pool "spot" or "on-demand" to use by default.'
_NO_STANDARD = 'names the pool "standard", which is made only for a manager that has no other place.'
# GKE refuses a pod that selects both a ComputeClass and one of these.
_CHOSEN_BY_A_CLASS = {node_labels.SPOT, node_labels.FAMILY, node_labels.INSTANCE_TYPE}


def problems(fleet: Fleet, runner: Runner) -> Iterator[Problem]:
    path = f"runners.{runner.name}"
    if not runner.placement.allows(node_labels.OS, "linux"):
        yield Error.NO_POOL.at(
            path, "asks for nodes that are not Linux.", "warmfleet runs Linux jobs only; remove this runner."
        )
        return
    if runner.settings.compute_class:
        yield from _compute_class(fleet, runner, f"{path}.computeClass")
    if not fleet.pools:
        if not runner.settings.external:  # only our own manager is limited to one helper image
            yield from _named_architectures(runner, path)
        return
    choose = f"Name its pools, from: {', '.join(fleet.pools)}."
    lacks_standard = "standard" in runner.settings.pools and "standard" not in fleet.pools
    if not runner.named_pools and not runner.settings.has_own_placement:
        yield Error.NO_POOL.at(path, _NO_STANDARD if lacks_standard else _NO_DEFAULT, choose)
        return
    if lacks_standard:
        yield Warn.POOL_RULED_OUT.at(f"{path}.pools", _NO_STANDARD, choose)
    reachable = {pool.name for pool in runner.reachable}
    out = [fleet.pools[name] for name in runner.named_pools or fleet.pools if name not in reachable]
    reasons = "".join(f'"{pool.name}": {runner.placement.why_not(pool)}.\n' for pool in out)
    if not runner.reachable:
        code: Code = Error.NO_POOL
        cause = "can reach no pool, so its jobs would never start."
        if not fleet.keeps_to_our_pools(runner):
            code, cause = Warn.OTHER_NODES_ONLY, "can reach none of this stack's pools."
        yield code.at(path, cause, f"{reasons}Name its pools, or make its placement and a pool agree.")
    elif out and runner.named_pools:
        yield Warn.POOL_RULED_OUT.at(f"{path}.pools", "names a pool that its own placement rules out.", reasons)
    for pool in fleet.manager.pools:
        if pool.name in reachable and fleet.has_manager:
            cause = f'can land on "{pool.name}", the manager\'s pool, where a job could starve or read the manager.'
            yield Error.JOBS_BESIDE_MANAGER.at(
                path, cause, "Give the jobs a pool of their own, and keep a taint on the manager's."
            )
    by_arch = {pool.arch: pool.name for pool in runner.pools}
    if len(by_arch) > 1 and not runner.settings.external:
        cause = f'spans architectures: "{by_arch["amd64"]}" is amd64 and "{by_arch["arm64"]}" is arm64.'
        yield Error.MIXED_ARCHITECTURES.at(path, cause, _ONE_ARCHITECTURE)
    yield from _order(runner, path)
    yield from _misspelt_labels(runner, path)


def _named_architectures(runner: Runner, path: str) -> Iterator[Problem]:
    placement = runner.placement
    requirements = [each for term in placement.required for each in term.match_expressions]
    named = {value for each in requirements if each.key == node_labels.ARCH for value in each.values}
    if len(allowed := sorted(arch for arch in named if placement.allows(node_labels.ARCH, arch))) > 1:
        cause = f"spans architectures: {' and '.join(allowed)}."
        yield Error.MIXED_ARCHITECTURES.at(path, cause, _ONE_ARCHITECTURE)


def _misspelt_labels(runner: Runner, path: str) -> Iterator[Problem]:
    """A label of GKE's that we do not follow is taken to match, so a slip in one would pass unseen."""
    known = runner.reachable[0].node_labels[0] if runner.reachable else {}
    for key in sorted(runner.placement.labels - known.keys()):
        if is_reserved(key) and (match := nearest(key, known, 0.92)):
            yield Warn.UNKNOWN_LABEL.at(
                path, f"selects {key}, which is not a label that we know.", f'Did you mean "{match}"?'
            )


def _order(runner: Runner, path: str) -> Iterator[Problem]:
    if runner.pools and runner.named_pools:
        first, grows = runner.pools[0], packing.growth_order(runner)[0]
        if first is not grows:
            cause = f'prefers "{first.name}", but the autoscaler adds nodes to the cheaper "{grows.name}".'
            yield Warn.ORDER_NOT_KEPT.at(f"{path}.pools", cause, "Set computeClass: true for a strict order.")


def _compute_class(fleet: Fleet, runner: Runner, path: str) -> Iterator[Problem]:
    if not runner.named_pools:
        yield Error.CLASS_CONFLICT.at(
            path, "needs pools to put in order.", "List them in the runner's pools, or remove computeClass."
        )
        return
    if clash := sorted(runner.placement.labels & _CHOSEN_BY_A_CLASS):
        yield Error.CLASS_CONFLICT.at(
            path, f"GKE refuses a pod that selects both a class and {clash[0]}.", "Let pools choose instead."
        )
    for other in fleet.runners.values():
        shared = [pool for pool in runner.named_pools if pool in other.named_pools]
        # A clash is reported once: for the later runner by name or, if the other is retired, for this one.
        told_once = other.name < runner.name or other.settings.retired
        if shared and other.compute_class and other.named_pools != runner.named_pools and told_once:
            cause = f'pool "{shared[0]}" is also in the class of {other.name}, and a pool can be in one class only.'
            fix = "Give the two runners the same pools in the same order, or none in common."
            yield Error.CLASS_CONFLICT.at(path, cause, fix)
        elif not shared and other.compute_class == runner.compute_class and told_once:
            cause = f"has other pools than that of {other.name}, but their names join into the same name for a class."
            yield Error.NAME_CLASH.at(path, cause, "Rename one of those pools.")
