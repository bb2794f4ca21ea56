"""How many slots a runner's pools hold when they are full."""

from collections.abc import Sequence

from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.node_labels import ZONE
from warmfleet.fleet.pools import Pool
from warmfleet.text.words import counted, some

# Annotations of a pause Deployment, by which `warmfleet boost` knows a runner's room without the stack file.
ROOM, HELD_BY = "warmfleet/room", "warmfleet/held-by"
_MOST_NAMES = 4


def annotations(fleet: Fleet, runner: Runner) -> dict[str, str]:
    room = of(fleet, runner)
    return {} if room is None else {ROOM: str(room), HELD_BY: hold(runner.pools)}


def of(fleet: Fleet, runner: Runner) -> int | None:
    """How many slots the runner's pools hold. None if it may also use nodes that we do not know or cannot size."""
    per_node = [runner.jobs_per_node(pool) or 0 for pool in runner.pools]
    if not per_node or not all(per_node) or not fleet.keeps_to_our_pools(runner):
        return None
    slots = sum(pool.settings.max_nodes * each for pool, each in zip(runner.pools, per_node, strict=True))
    return min(slots, _zones(fleet, runner)) if runner.one_job_per == ZONE else slots


def limit(runner: Runner, slots: int) -> str:
    """A clause that says what limits the runner to so many slots."""
    clause = f"{hold(runner.pools)} {slots}"
    if runner.one_job_per:
        clause += f", at one job per {'zone' if runner.one_job_per == ZONE else 'node'}"
    return clause


def hold(pools: Sequence[Pool]) -> str:
    """Words such as `pool "spot" (10 nodes at most) holds`, for a number to follow."""
    quoted = [f'"{pool.name}"' for pool in pools]
    names = " and ".join(quoted) if len(pools) <= _MOST_NAMES else some(quoted, _MOST_NAMES)
    nodes = counted(sum(pool.settings.max_nodes for pool in pools), "node")
    return f"pool {names} ({nodes} at most) holds" if len(pools) == 1 else f"pools {names} ({nodes} at most) hold"


def _zones(fleet: Fleet, runner: Runner) -> int:
    zones = len({zone for pool in runner.pools for zone in pool.zones})
    gke_picks = fleet.mode == "create" and not any(pool.settings.zones for pool in runner.pools)
    return min(zones, fleet.usual_zone_count) if gke_picks else zones
