"""What a replay takes as given: the runner's nodes and limits, and the delays that we assume."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import NamedTuple

from warmfleet.config.warm import Policy, Warm
from warmfleet.errors import refuse
from warmfleet.fleet import schedule
from warmfleet.fleet.capacity.packing import growth_order
from warmfleet.fleet.checks import capacity
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.pools import Pool
from warmfleet.incluster.schedule import UNLIMITED

# Google gives 80 to 120 s for a boot. For scale-down it says only that OPTIMIZE_UTILIZATION is
# quicker than the usual 10 minutes; too long a guess would count on nodes that have gone.
BOOT, SCALE_DOWN = "2m", "5m"

_BUSIEST = 1000  # jobs at once, for a runner that has no limit and no pools


class Nodes(NamedTuple):
    """A pool, as far as a replay cares."""

    slots: int  # on each node
    price: float | None  # of a node for an hour
    least: int  # nodes
    most: int


@dataclass(frozen=True)
class Model:
    pools: tuple[Nodes, ...]  # in the order in which they grow
    concurrent: int
    boot: int  # seconds
    scale_down: int  # seconds for which an unneeded node stays

    @property
    def priced(self) -> bool:
        return all(pool.price is not None for pool in self.pools)

    @property
    def always_up(self) -> int:
        return sum(pool.least for pool in self.pools)

    @property
    def room(self) -> int:
        return sum(pool.slots * pool.most for pool in self.pools)

    def nodes(self) -> tuple[list[int], list[float]]:
        """The slots and price of each node that there can be, `minNodes` first. With no prices, each costs 1."""
        order = [pool for pool in self.pools for _ in range(pool.least)]
        order += [pool for pool in self.pools for _ in range(pool.most - pool.least)]
        prices = [pool.price or 0.0 for pool in order] if self.priced else [1.0] * len(order)
        return [pool.slots for pool in order], prices


class Overrides(NamedTuple):
    """What the user says of nodes that the stack does not describe."""

    jobs_per_node: int | None = None
    price: float | None = None
    max_nodes: int | None = None


def of(runner: Runner, boot: int, scale_down: int, given: Overrides) -> Model:
    concurrent = runner.settings.most_jobs
    if runner.pools and given.max_nodes:
        raise refuse("is for a runner with no pools.", "Change the pools' maxNodes instead.", at="--max-nodes")

    def slots(known: int | None, why_not: str) -> int:
        if count := given.jobs_per_node or known:
            return count
        raise refuse(
            f"{why_not}, so how many jobs fit on a node is not known.",
            f"Pass --jobs-per-node (a job needs {runner.slot}), and --node-price to see costs.",
            at=f"runners.{runner.name}",
        )

    def nodes(pool: Pool) -> Nodes:
        return Nodes(
            slots(runner.jobs_per_node(pool), f"{pool.settings.machine_type} is not a machine that we list"),
            pool.price_per_hour if given.price is None else given.price,
            pool.settings.min_nodes,
            pool.settings.max_nodes,
        )

    if runner.pools:
        pools = tuple(map(nodes, growth_order(runner)))
    else:
        each = slots(None, "its nodes are not in this stack's pools")
        busiest = _BUSIEST if concurrent == UNLIMITED else concurrent
        pools = (Nodes(each, given.price, 0, given.max_nodes or 2 * math.ceil(busiest / each)),)
    return Model(pools, concurrent, boot, scale_down)


def fits(fleet: Fleet, runner: Runner, warm: Warm) -> bool:
    """Whether the preview would find room for this block beside the other runners' pause pods."""
    changed = replace(fleet, runners=fleet.runners | {runner.name: replace(runner, schedule=schedule.of(warm))})
    return all(problem.warning for problem in capacity.problems(changed))


def most_pods(fleet: Fleet, runner: Runner, model: Model) -> int:
    """The highest count that is of any use, and that the preview accepts at any hour."""

    def refused(count: int) -> bool:
        return not fits(fleet, runner, Warm(policies=[Policy(idleCount=count)]))

    most = min(model.concurrent, model.room, runner.settings.warm.max_pods or model.room)
    return bisect_left(range(1, most), True, key=refused) if refused(most) else most
