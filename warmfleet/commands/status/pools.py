"""How near each of the fleet's pools is to its `maxNodes`."""

from collections import Counter
from dataclasses import dataclass

from warmfleet.commands.status.snapshot import Snapshot
from warmfleet.fleet import setup
from warmfleet.fleet.names import REVISION_LABEL
from warmfleet.live import objects, warmth


@dataclass(frozen=True)
class Size:
    nodes: int
    max_nodes: int
    full: bool


def of(seen: Snapshot) -> dict[str, Size]:
    """Each pool's size, by its name. The nodes of a pool that a deploy is replacing do not count."""
    watcher = objects.one(seen.deployments, "watcher", seen.fleet)
    plan = objects.mounted(watcher["spec"]["template"], "plan", seen.config_maps) if watcher else None
    if not plan:
        return {}
    nodes = Counter(objects.label(node, REVISION_LABEL) for node in seen.nodes.values())
    return {
        name: Size(nodes[pool.revision], pool.max_nodes, full=nodes[pool.revision] >= pool.max_nodes)
        for name, pool in setup.from_json(warmth.plan_in(plan)["setup"]).pools.items()
    }
