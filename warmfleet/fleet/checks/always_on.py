"""Do the manager and GKE's own pods have a node that stays up all night, with room for them both?"""

import math
from collections.abc import Iterator

from warmfleet.config.codes import Error, Warn
from warmfleet.errors import Problem
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.pools import ARM_TAINT, SYSTEM_TAINT, Pool
from warmfleet.quantity import MIB, Resources

# Two kube-dns pods, and the other single pods that GKE runs on the pool that is open to them.
GKE_PODS = Resources(cpu=600, memory=400 * MIB)
_KUBE_DNS = Resources(cpu=260, memory=110 * MIB)
_KONNECTIVITY = Resources(cpu=15, memory=60 * MIB)


def problems(fleet: Fleet) -> Iterator[Problem]:
    yield from _manager(fleet)
    if fleet.mode == "create":
        yield from _system_pods(fleet)


def _manager(fleet: Fleet) -> Iterator[Problem]:
    manager = fleet.manager
    if manager.settings.wanted_pool == "standard" and "standard" not in fleet.pools:
        fix = "Add it, as {machineType: e2-standard-2, minNodes: 1}, or name another with manager.pool."
        yield Error.MANAGER_NO_NODE.at("manager.pool", 'there is no pool "standard" for the manager.', fix)
        return
    if not manager.pools and (fleet.mode == "create" or manager.settings.pool):
        reasons = [f'"{pool.name}": {manager.placement.why_not(pool)}.' for pool in fleet.pools.values()]
        fix = "Give it an on-demand pool with minNodes: 1, and name that in manager.pool."
        yield Error.MANAGER_NO_NODE.at("manager", "can reach no pool.", "\n".join([*reasons, fix]))
    need = Resources.of(manager.requests)
    for pool in manager.pools:
        if pool.settings.spot:
            cause = f'can land on the spot pool "{pool.name}", and all running jobs would fail when that node goes.'
            yield Error.MANAGER_NO_NODE.at(
                "manager", cause, "Give it an on-demand pool with minNodes: 1, in manager.pool."
            )
        elif not pool.settings.min_nodes:
            cause = "is 0, but the manager runs on this pool, and must listen for jobs all night."
            yield Error.MANAGER_NO_NODE.at(f"pools.{pool.name}.minNodes", cause, "Set it to 1.")
        elif pool.free and not pool.free.holds(need):
            cause = f'needs {need.cpu / 1000:g} CPU and {need.memory // MIB}Mi, more than a node of "{pool.name}" has.'
            yield Error.MANAGER_NO_NODE.at(
                "manager.resources", cause, f"A node has {pool.free} free. Ask less, or use a larger one."
            )
        elif pool.free and fleet.mode == "create" and len(manager.pools) == 1 and _takes_system_pods(pool):
            yield from _beside_system_pods(fleet, pool, pool.free, need * 2)


def _beside_system_pods(fleet: Fleet, pool: Pool, free: Resources, managers: Resources) -> Iterator[Problem]:
    """GKE's own pods outrank the manager, and there are more of them as the job pools grow."""
    room, at_rest = free * pool.settings.max_nodes, GKE_PODS + managers
    nodes = fleet.most_nodes
    cpus = sum(each.settings.max_nodes * each.machine.cpus for each in fleet.pools.values() if each.machine)
    # GKE runs a kube-dns pod for each 16 nodes or 256 cores, and `GKE_PODS` has the first two.
    more_dns = max(2, math.ceil(nodes / 16), math.ceil(cpus / 256)) - 2
    at_most = at_rest + _KUBE_DNS * more_dns + _KONNECTIVITY * min(nodes, 6)
    if room.holds(at_most):
        return
    starts = room.holds(at_rest) > 0
    wanted, when = (at_most, f" once the pools have grown to {nodes} nodes") if starts else (at_rest, "")
    cause = (
        f"has {room.cpu / 1000:g} CPU and {room.memory // MIB}Mi free at most, but GKE's own pods and two"
        f" managers, as during a deploy, need {wanted.cpu / 1000:g} and {wanted.memory // MIB}Mi{when}."
    )
    enough = math.ceil(max(at_most.cpu / free.cpu, at_most.memory / free.memory))
    fix = f"Raise maxNodes to {enough + 1}, or use a larger machine."
    code = Warn.MANAGER_POOL_TIGHT if starts else Error.MANAGER_NO_NODE
    yield code.at(f"pools.{pool.name}", cause, fix)


def _takes_system_pods(pool: Pool) -> bool:
    return all(t in (SYSTEM_TAINT, ARM_TAINT) or t.effect == "PreferNoSchedule" for t in pool.node_taints)


def _system_pods(fleet: Fleet) -> Iterator[Problem]:
    open_pools = [pool for pool in fleet.pools.values() if _takes_system_pods(pool)]
    if not open_pools and fleet.manager.pools:
        yield Error.NO_DNS.at(
            "pools",
            "every pool has a taint that GKE's own pods do not tolerate, so the cluster would have no DNS.",
            f"Leave out the taints of the manager's pool, or give it only {SYSTEM_TAINT}.",
        )
    for pool in open_pools:
        if pool not in fleet.manager.pools and not pool.settings.min_nodes and fleet.manager.pools:
            cause = "lets GKE's own pods in, and they can keep a node up all night."
            yield Warn.SYSTEM_PODS_KEEP_NODE.at(
                f"pools.{pool.name}.taints", cause, "Leave taints out to get the default one."
            )
