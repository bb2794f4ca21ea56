"""Why is a runner's count what it is, and does it agree with the plan that was deployed?"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from warmfleet.commands.status.scaler import OVERDUE
from warmfleet.commands.status.snapshot import Snapshot
from warmfleet.fleet.schedule import STARTING_DEADLINE, timeline
from warmfleet.incluster.count import Demand, count, limit
from warmfleet.incluster.schedule import UNLIMITED, Schedule, minute_of
from warmfleet.live import objects, warmth


@dataclass(frozen=True)
class Boost:
    slots: int
    until: datetime


@dataclass(frozen=True)
class Window:
    """The next rise that the policies ask for, lead time included."""

    at: datetime  # in the time zone of a policy that asks
    slots: int


@dataclass(frozen=True)
class Asked:
    slots: int
    why: str
    boost: Boost | None
    next_window: Window | None
    unmet: bool  # the count should have followed, and has not


def of(seen: Snapshot, name: str, wanted: int, jobs: int) -> Asked | None:
    """What the runner's count should be now, and why. None if the scaler's plan does not have the runner."""
    runner = seen.planned.get(name)
    if not seen.plan or not runner or not runner.schedule:
        return None
    claimed, now = warmth.claimed(seen.leases, seen.fleet, runner), seen.now.timestamp()
    found, why = claimed.decide(runner.schedule, runner.key, now, jobs)
    boosted, until = claimed.boost or (0, 0)
    lately_boosted = boosted if now - until < OVERDUE.total_seconds() else 0
    settled = seen.now - objects.created(seen.plan) > STARTING_DEADLINE
    return Asked(
        slots=found.pods,
        why=objects.plain(why),
        boost=Boost(boosted, datetime.fromtimestamp(until, UTC)) if now < until else None,
        next_window=_next_window(runner.schedule, seen.now),
        unmet=settled and wanted not in _allowed(runner.schedule, minute_of(seen.now), jobs, lately_boosted),
    )


def _next_window(schedule: Schedule, now: datetime) -> Window | None:
    today = now.astimezone(UTC).date()
    soonest = (now - timeline.moment(today, 0)) // timedelta(minutes=1) + 1
    for days in (8, 367):  # Most schedules repeat each week, and a week is far quicker to work out than a year.
        at_least, rises = 0, []
        for slots, minutes in sorted(timeline.levels(schedule, today, days).items(), reverse=True):
            at_least |= minutes
            # Each of these ints has a bit for each minute. A rise is a minute that follows one with fewer slots.
            if ahead := (minutes & ~(at_least << 1)) >> soonest:
                lowest_bit = (ahead & -ahead).bit_length() - 1
                rises.append((soonest + lowest_bit, slots))
        if rises:
            minute, slots = min(rises)
            at = timeline.moment(today, minute)
            policy = schedule.policies[schedule.policies_ahead(minute_of(at))[-1]]
            return Window(at.astimezone(ZoneInfo(policy.timezone)), slots)
    return None


def _allowed(schedule: Schedule, minute: int, jobs: int, boost: int) -> range:
    """What a working scaler may have set: it can be late, `idleTime` holds a count, and demand comes and goes."""
    late = STARTING_DEADLINE // timedelta(minutes=1)
    least = min(limit(schedule, jobs), *(count(schedule, past).pods for past in range(minute - late, minute + 1)))
    first = minute - late - max((policy.idle_minutes for policy in schedule.policies), default=0)
    lately = {schedule.policy_at(each) for each in range(first, minute + schedule.lead_minutes + 1)}
    by_policy = schedule.target([index for index in lately if index is not None], UNLIMITED).pods
    by_demand = count(schedule, minute, Demand(0, UNLIMITED, boost)).pods
    return range(least, max(by_policy, by_demand) + 1)
