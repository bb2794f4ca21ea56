"""What a report must know of a fleet's pools and runners. The watcher copies it into the history.

That makes it stored data, which every later release must read: a field that is added needs a default.
"""

from typing import Any, NamedTuple

from warmfleet.fleet.capacity import cost_notes
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.pools import Pool


class PoolSetup(NamedTuple):
    revision: str
    price: float | None  # of a node for an hour
    min_nodes: int
    max_nodes: int


class RunnerSetup(NamedTuple):
    slot: dict[str, str]  # as a container's requests
    pools: dict[str, int | None]  # how many slots a node of each holds, the preferred pool first
    fallback: list[str]  # those pools that it would rather not use
    concurrent: int
    is_warm: bool = False
    rate: float = 0
    max_pods: int = 0
    prepull: tuple[str, ...] = ()


class Setup(NamedTuple):
    pools: dict[str, PoolSetup]
    runners: dict[str, RunnerSetup]
    price_basis: str


def to_json(fleet: Fleet) -> dict[str, Any]:
    return {
        "pools": {name: _pool(pool)._asdict() for name, pool in sorted(fleet.pools.items())},
        "runners": {name: _runner(runner)._asdict() for name, runner in fleet.runners.items()},
        "price_basis": cost_notes.price_basis(fleet) if fleet.pools else "",
    }


def from_json(data: dict[str, Any]) -> Setup:
    """Fields that a later release has added are passed over."""

    def each(kind: Any, found: dict[str, Any]) -> dict[str, Any]:
        return {name: kind(**{key: it[key] for key in kind._fields if key in it}) for name, it in found.items()}

    return Setup(each(PoolSetup, data["pools"]), each(RunnerSetup, data["runners"]), data["price_basis"])


def _pool(pool: Pool) -> PoolSetup:
    price = None if pool.price_per_hour is None else round(pool.price_per_hour, 6)
    return PoolSetup(pool.revision, price, pool.settings.min_nodes, pool.settings.max_nodes)


def _runner(runner: Runner) -> RunnerSetup:
    pools, score = runner.pools, runner.placement.score
    fallback = pools[1:] if runner.named_pools else [pool for pool in pools if score(pool) < score(pools[0])]
    return RunnerSetup(
        slot=runner.slot.quantities(),
        pools={pool.name: runner.jobs_per_node(pool) for pool in pools},
        fallback=[pool.name for pool in fallback],
        concurrent=runner.settings.most_jobs,
        is_warm=runner.is_warm,
        rate=runner.schedule.rate,
        max_pods=runner.schedule.max_pods,
        prepull=runner.prepull if runner.is_warm else (),
    )
