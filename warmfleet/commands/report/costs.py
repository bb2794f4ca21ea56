"""What the nodes of the stack's pools cost, and whose cost that is. docs/report.md gives the rules."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from warmfleet.commands.report import steps
from warmfleet.commands.report.record import NODES, Codes, Record
from warmfleet.commands.report.steps import Steps
from warmfleet.fleet.setup import PoolSetup, Setup
from warmfleet.incluster.watcher.levels import WHOLE_NODE
from warmfleet.replay.history import Floats, Ints

_MOST_PROJECTS = 10


@dataclass(frozen=True)
class Use:
    """In node-hours and USD. A node is busy while it has a job."""

    busy_hours: float
    busy_cost: float
    idle_hours: float
    idle_cost: float
    unpriced_hours: float  # of nodes with no price, which count in the hours above but in neither cost
    cost: float


@dataclass(frozen=True)
class Costs:
    total: Use
    pools: dict[str, Use]
    runners: dict[str, Use]
    no_runner: Use
    projects: dict[str, Use]  # the costliest
    other_projects: Use
    no_project: Use  # the idle nodes
    price_basis: list[str]  # each basis that held in the period, in order


class _Meters(NamedTuple):
    """What a node of one pool runs up in an hour. All are zero while it cannot be told whether the node is busy."""

    hours: Steps
    cost: Steps
    unpriced_hours: Steps


# While they are added up, uses are arrays with these rows, and a column for each of the `_Meters`.
_BUSY, _IDLE = range(2)


def of(record: Record) -> Costs | None:
    """The period's costs, or None if the stack has had no pools."""
    revisions = sorted({(name, pool.revision) for _, setup in record.setups for name, pool in setup.pools.items()})
    if not revisions:
        return None
    jobs = record.jobs
    cpu = record.requested(jobs.requests)[:, 0].clip(1, 10**9)
    pools: dict[str, Floats] = defaultdict(_nothing)
    runners: dict[str, Floats] = defaultdict(_nothing)
    projects: dict[str, Floats] = defaultdict(_nothing)
    no_runner, no_project = _nothing(), _nothing()
    for name, revision in revisions:
        meters = _meters(record, name, revision)
        here = (jobs.revision == record.code(revision)) & ~np.isnan(jobs.scheduled)
        ends = np.fmax(np.nan_to_num(jobs.ended[here], nan=record.until), jobs.scheduled[here])
        each_job, busy = _share_nodes(jobs.node[here], jobs.scheduled[here], ends, cpu[here], meters)
        users = _by_word(record, jobs.runner[here], each_job)
        for project, use in _by_word(record, jobs.project[here], each_job).items():
            projects[project] += use

        idle = steps.combine(lambda up, busy: (up - busy).clip(0), record.level("nodes", f"{name}/{revision}"), busy)
        rest = _idle_use(meters, idle)  # What each runner's pause pods held is taken out of this below.
        no_project += rest
        for runner, use in _held(record, f"{name}/{revision}/", idle, meters).items():
            users[runner] += use
            rest -= use
        rest = rest.clip(0)
        pools[name] += sum(users.values(), rest)

        # Idle nodes that no runner held are shared out by the runners' hours, unless the pool is up whatever they do.
        hours = {runner: use[:, 0].sum() for runner, use in users.items()}
        always_on = any(pool and pool.min_nodes for pool in (_pool(s, name, revision) for _, s in record.setups))
        is_shared = any(hours.values()) and not always_on
        for runner, use in users.items():
            runners[runner] += use
            if is_shared:
                runners[runner] += rest * hours[runner] / sum(hours.values())
        if not is_shared:
            no_runner += rest

    costliest = dict(islice(_ranked(projects).items(), _MOST_PROJECTS))
    return Costs(
        total=_use(sum(pools.values(), _nothing())),
        pools=_ranked(pools),
        runners=_ranked(runners),
        no_runner=_use(no_runner),
        projects=costliest,
        other_projects=_use(sum((use for name, use in projects.items() if name not in costliest), _nothing())),
        no_project=_use(no_project),
        price_basis=[basis for basis, _ in groupby(setup.price_basis for setup in record.in_period if setup.pools)],
    )


def _pool(setup: Setup, name: str, revision: str) -> PoolSetup | None:
    pool = setup.pools.get(name)
    return pool if pool and pool.revision == revision else None


def _meters(record: Record, name: str, revision: str) -> _Meters:
    """The meters of one revision of a pool.

    Its nodes come before the deploy that tells of it, and outlast the one that removes it, so its price holds then too.
    """
    users = {runner for _, setup in record.setups for runner, its in setup.runners.items() if name in its.pools}
    unseen = steps.total(map(record.unseen, users))
    seen = steps.combine(lambda seen, unseen: np.where(unseen, 0, seen), record.seen(NODES), unseen)

    def over_time(figure: Callable[[PoolSetup], float]) -> Steps:
        return record.by_setup(lambda setup: figure(pool) if (pool := _pool(setup, name, revision)) else None)

    price = over_time(lambda pool: pool.price or 0)
    unpriced = over_time(lambda pool: 1 if pool.price is None else 0)
    return _Meters(seen, steps.product(seen, price), steps.product(seen, unpriced))


def _share_nodes(nodes: Codes, starts: Floats, ends: Floats, cpu: Ints, meters: _Meters) -> tuple[Floats, Steps]:
    """Each job's part of each meter, and how many nodes were busy. A node's jobs share it by the CPU they request."""
    # The starts and ends of all jobs, node by node, cut each node's time into stretches with the same jobs.
    times = np.append(starts, ends)
    order = np.lexsort((times, np.tile(nodes, 2)))  # by node, and then by time
    times, load = times[order], np.cumsum(np.append(cpu, -cpu)[order])[:-1]
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    first, last = np.split(places, 2)  # where each job's start and end come in that order
    parts = np.zeros((len(meters), len(nodes)))
    for part, meter in zip(parts, meters, strict=True):
        by_stretch = np.where(load > 0, np.diff(meter.hours_until(times)) / load.clip(1), 0)
        for_each_cpu = np.append(0, np.cumsum(by_stretch))
        part[:] = cpu * (for_each_cpu[last] - for_each_cpu[first])
    # These are the times at which a node turns busy, then idle, then busy, and so on.
    changes = np.diff(load > 0, prepend=False, append=False)[: len(times)]
    return parts, steps.counting(times[changes][::2], times[changes][1::2])


def _held(record: Record, pool: str, idle: Steps, meters: _Meters) -> dict[str, Floats]:
    """Each runner's part of the idle nodes, which its pause pods held.

    The watcher notes what is held some seconds after the jobs change, so it is scaled down to what was really idle.
    """
    held = {
        owner.removeprefix(pool): level
        for (kind, owner), level in record.levels.items()
        if kind == "held" and owner.startswith(pool)
    }
    nodes_per_unit = steps.combine(
        lambda idle, held: np.minimum(1 / WHOLE_NODE, idle / held.clip(1)), idle, steps.total(held.values())
    )
    scaled = _Meters(*(steps.product(meter, nodes_per_unit) for meter in meters))
    return {runner: _idle_use(scaled, level) for runner, level in held.items()}


def _idle_use(meters: _Meters, nodes: Steps) -> Floats:
    use = _nothing()
    use[_IDLE] = [meter.hours_of(nodes) for meter in meters]
    return use


def _by_word(record: Record, codes: Codes, each_job: Floats) -> dict[str, Floats]:
    """The jobs' use, added up by one of their columns, such as the project."""
    sums = np.array([np.bincount(codes, part) for part in each_job])
    found: dict[str, Floats] = defaultdict(_nothing)
    for code in np.flatnonzero(sums[0]):
        found[record.words[code]][_BUSY] = sums[:, code]
    return found


def _ranked(uses: dict[str, Floats]) -> dict[str, Use]:
    """The uses with the costliest first, and without those that are empty."""
    found = [(name, _use(use)) for name, use in uses.items() if use.any()]
    return dict(sorted(found, key=lambda each: (-each[1].cost, -each[1].busy_hours, each[0])))


def _use(amounts: Floats) -> Use:
    (busy_hours, busy_cost, busy_unpriced), (idle_hours, idle_cost, idle_unpriced) = amounts.tolist()
    return Use(busy_hours, busy_cost, idle_hours, idle_cost, busy_unpriced + idle_unpriced, busy_cost + idle_cost)


def _nothing() -> Floats:
    return np.zeros((2, len(_Meters._fields)))
