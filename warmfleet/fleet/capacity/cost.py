"""What a fleet costs while no job runs: its always-on nodes, and the whole nodes that its pause pods hold.

No figure reads the clock. A usual month leaves `dates` and `exceptDates` out, and `on_dates` prices those.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from warmfleet import machines
from warmfleet.config.stack import MAX_RUNNERS
from warmfleet.fleet.capacity import overlap, packing, room
from warmfleet.fleet.capacity.overlap import Counts
from warmfleet.fleet.capacity.packing import Packer
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.pools import Pool
from warmfleet.fleet.schedule import timeline
from warmfleet.incluster.count import count, limit
from warmfleet.incluster.schedule import UNLIMITED, Schedule
from warmfleet.machines import prices

# Whole weeks, so that a weekly schedule comes out exact, and enough of them to take in monthly ones.
_WEEKS = 52
_USUAL_DAYS = _WEEKS * 7
_MINUTE = timedelta(minutes=1)
# Packing one combination of counts takes a step, or placing, for each pool of each runner. If all the combinations
# would take more placings than this, a sample of them is priced.
_MOST_PLACINGS = 16_000
_LEAST_SAMPLE = 12


@dataclass(frozen=True)
class Amount:
    """A sum of money, which may be known only in part."""

    usd: float = 0
    whole: bool = True  # false if some of the nodes have no price, and so are not in it

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.usd + other.usd, self.whole and other.whole)

    def __mul__(self, factor: float) -> "Amount":
        return Amount(self.usd * factor, self.whole)

    def __str__(self) -> str:
        figure = f"${self.usd:.2f}" if 0 < self.usd < 10 else f"${self.usd:,.0f}"
        if self.whole:
            return figure
        return f"over {figure}" if self.usd else "no price"


@dataclass(frozen=True)
class Cost:
    """Two amounts: while spot nodes are in stock, and once every warm slot that can has fallen back to on-demand."""

    spot: Amount = Amount()
    fallback: Amount = Amount()

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.spot + other.spot, self.fallback + other.fallback)

    def __mul__(self, factor: float) -> "Cost":
        return Cost(self.spot * factor, self.fallback * factor)

    def __str__(self) -> str:
        low, high = str(self.spot), str(self.fallback)
        return low if low == high else f"{low} to {high}"


class Warmth(NamedTuple):
    """Warm slots over some time."""

    slot_hours: float
    cost: Cost  # of the nodes that they need beyond the always-on ones


class Bound(NamedTuple):
    slots: int  # the most at any time
    cost: Cost  # of a usual month


class Bounds(NamedTuple):
    """The range of a runner with a `rate`: from what its policies hold, up to its limit held day and night."""

    floor: Bound
    ceiling: Bound


class Dates(NamedTuple):
    """A range of a policy's `dates` or `exceptDates`."""

    first: date
    last: date
    timezone: str

    @property
    def priced_days(self) -> int:
        """A range may be written to last for ever, so only its first year is added up."""
        return min((self.last - self.first).days + 1, 366)

    def __str__(self) -> str:
        if self.first == self.last:
            return str(self.first)
        is_cut_short = self.priced_days <= (self.last - self.first).days
        return f"{self.first} to {self.last}{' (first year)' if is_cut_short else ''}"


@dataclass(frozen=True)
class Bill:
    """What a fleet costs in a usual month."""

    always_on: dict[str, Cost]  # by pool
    warm: Warmth
    cluster_fee: Cost

    @property
    def total(self) -> Cost:
        return sum(self.always_on.values(), self.warm.cost + self.cluster_fee)


def bill(fleet: Fleet) -> Bill:
    def month(per_hour: Amount) -> Cost:
        return Cost(per_hour, per_hour) * machines.HOURS_PER_MONTH

    pools = [pool for pool in fleet.pools.values() if pool.settings.min_nodes]
    return Bill(
        always_on={pool.name: month(_price(pool) * pool.settings.min_nodes) for pool in pools},
        warm=usual(fleet.warm_runners),
        cluster_fee=month(Amount(prices.CLUSTER_PER_HOUR if fleet.mode == "create" else 0)),
    )


def usual(runners: Sequence[Runner]) -> Warmth:
    """These runners together: the slot-hours of a usual week, and the cost of a usual month."""
    year = _warmth(runners, {runner.name: _usual_levels(runner.schedule) for runner in runners})
    return Warmth(year.slot_hours / _WEEKS, year.cost * (machines.HOURS_PER_MONTH / (_USUAL_DAYS * 24)))


def bounds(fleet: Fleet, runner: Runner) -> Bounds:
    schedule = runner.schedule
    floor = count(schedule, 0, policies=range(len(schedule.policies))).pods
    most = min(limit(schedule), room.of(fleet, runner) or UNLIMITED)
    unpriced = Cost(Amount(whole=False), Amount(whole=False))
    per_hour = unpriced if most == UNLIMITED else _per_slot_hour([runner], {(most,): 1}) * most
    return Bounds(Bound(floor, usual([runner]).cost), Bound(most, per_hour * machines.HOURS_PER_MONTH))


def dates(runner: Runner) -> list[Dates]:
    policies = runner.schedule.policies
    return sorted({Dates(*days, p.timezone) for p in policies for days in (*p.dates, *p.except_dates)})


def on_dates(runner: Runner, days: Dates) -> tuple[Warmth, Warmth]:
    """These days as they will be, and as they would be if no policy named any date."""
    begin = datetime.combine(days.first, time(), ZoneInfo(days.timezone))
    span = begin, begin + timedelta(days.priced_days)
    actual, otherwise = (_levels(schedule, *span) for schedule in (runner.schedule, _undated(runner.schedule)))
    return _warmth([runner], {runner.name: actual}), _warmth([runner], {runner.name: otherwise})


def _price(pool: Pool) -> Amount:
    return Amount(whole=False) if pool.price_per_hour is None else Amount(pool.price_per_hour)


def _undated(schedule: Schedule) -> Schedule:
    return schedule._replace(policies=tuple(p._replace(except_dates=()) for p in schedule.policies if not p.dates))


def _levels(schedule: Schedule, begin: datetime, end: datetime) -> dict[int, int]:
    """As `timeline.levels`, with minutes counted from `begin`."""
    begin, end = begin.astimezone(UTC), end.astimezone(UTC)
    skipped, length = (begin - timeline.moment(begin.date(), 0)) // _MINUTE, (end - begin) // _MINUTE
    levels = timeline.levels(schedule, begin.date(), math.ceil((skipped + length) / timeline.DAY))
    within = (1 << length) - 1
    return {pods: (minutes >> skipped) & within for pods, minutes in levels.items()}


@lru_cache(2 * MAX_RUNNERS)  # a review has two fleets
def _usual_levels(schedule: Schedule) -> dict[int, int]:
    return timeline.levels(_undated(schedule), timeline.SAMPLE_WEEK, _USUAL_DAYS)


def _warmth(runners: Sequence[Runner], levels: Mapping[str, dict[int, int]]) -> Warmth:
    """The slot-hours and cost of these `levels`, by runner. For several runners, they must span the usual year."""
    most = max(_LEAST_SAMPLE, _MOST_PLACINGS // max(1, sum(len(runner.pools) for runner in runners)))
    slot_hours, cost = 0.0, Cost()
    for group in packing.sharing(runners):
        own = [levels[runner.name] for runner in group]
        hours = sum(pods * when.bit_count() for each in own for pods, when in each.items()) / 60
        if hours:
            slot_hours += hours
            cost += _per_slot_hour(group, _together(own, most)) * hours
    return Warmth(slot_hours, cost)


def _together(levels: Sequence[dict[int, int]], most: int) -> Mapping[Counts, float]:
    """How long each combination of the runners' counts lasts: all of them, or an even sample from quiet to busy."""
    if len(levels) == 1:
        return {(pods,): when.bit_count() for pods, when in levels[0].items() if when}
    minutes = overlap.of(levels, _USUAL_DAYS).minutes
    # No combination is left if the sample took only days with no slots, so the peaks stand in.
    minutes = minutes or {tuple(max(own, default=0) for own in levels): 1}
    return overlap.sample({counts: minutes[counts] for counts in sorted(minutes, key=sum)}, most)


def _per_slot_hour(runners: Sequence[Runner], minutes: Mapping[Counts, float]) -> Cost:
    """The mean price of a slot, from the nodes that have to be added to the always-on ones."""
    packer, pools = Packer(runners), {pool.name: pool for runner in runners for pool in runner.pools}

    def total(*, spot_in_stock: bool) -> Amount:
        node_minutes: dict[str, float] = defaultdict(float)
        whole = bool(pools)
        for counts, length in minutes.items():
            packed = packer.pack(counts, spot_in_stock=spot_in_stock)
            if not packed.counted:
                whole = False
            for name, nodes in packed.added.items():
                node_minutes[name] += nodes * length
        return sum((_price(pools[name]) * length for name, length in node_minutes.items()), Amount(whole=whole))

    slot_minutes = sum(sum(counts) * length for counts, length in minutes.items())
    return Cost(total(spot_in_stock=True), total(spot_in_stock=False)) * (1 / slot_minutes)
