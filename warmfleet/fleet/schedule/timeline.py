"""A schedule over many days at once, for the checks and the cost figures.

A set of minutes is an int with a bit for each minute since 00:00 UTC on `start`, so a year is
combined in one operation. The counts are the scaler's with no jobs running and no `idleTime`.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from functools import cache, lru_cache
from itertools import compress, pairwise
from zoneinfo import ZoneInfo

from warmfleet.incluster.count import Count, count
from warmfleet.incluster.schedule import Period, Policy, Schedule, minute_of

DAY = 24 * 60
# A verdict must not depend on the clock. This year has a 29 February, and this week begins on a Monday.
SAMPLE_YEAR = 2028
SAMPLE_WEEK = date(SAMPLE_YEAR, 1, 3)


def year(number: int) -> tuple[date, int]:
    """The `start` and `days` of a calendar year."""
    return date(number, 1, 1), (date(number + 1, 1, 1) - date(number, 1, 1)).days


@lru_cache(256)
def covered(policy: Policy, start: date, days: int) -> int:
    """The minutes that a policy matches."""
    first, length = start - timedelta(1), days + 2  # a zone's days reach into those before and after
    # A day's row says whether the policy's dates allow it, and then whether each period covers it.
    rows = list(zip(_dated(policy, first, length), *(_days(p, first, length) for p in policy.periods), strict=True))
    minutes_of = {}
    for row in set(rows):
        is_allowed, *is_covered = row
        minutes_of[row] = _day(compress(policy.periods, is_covered) if is_allowed else ())
    wall_clock = int.from_bytes(b"".join([minutes_of[row] for row in rows]), "little")
    # Those are minutes on the zone's own clock. Each offset shifts them to UTC, for as long as it holds.
    minutes = 0
    for offset, when in _offsets(policy.timezone, start, days).items():
        minutes |= (wall_clock >> (DAY + offset)) & when
    return minutes


def in_force(schedule: Schedule, start: date, days: int) -> list[int]:
    """For each policy, the minutes at which it is the last that matches."""
    taken, result = 0, []
    for policy in reversed(schedule.policies):
        minutes = covered(policy, start, days)
        before, taken = taken, taken | minutes
        result.append(taken ^ before)  # the minutes that no later policy had taken
    return result[::-1]


def count_at(schedule: Schedule, at: datetime) -> Count:
    """The count that `count` gives, without its walk through every policy at each minute of the lead time."""
    start = at.astimezone(UTC).date()
    first = minute_of(at) - minute_of(moment(start, 0))
    lead_time = (1 << (schedule.lead_minutes + 1)) - 1  # this minute, and those that the count looks ahead to
    ahead = [(minutes >> first) & lead_time for minutes in in_force(schedule, start, 2)]
    # `minutes & -minutes` is the lowest bit, and so the first minute at which a policy is in force.
    soonest_first = sorted((minutes & -minutes, index) for index, minutes in enumerate(ahead) if minutes)
    return count(schedule, minute_of(at), policies=[index for _, index in soonest_first])


def levels(schedule: Schedule, start: date, days: int) -> dict[int, int]:
    """For each count above zero, the minutes at which there are that many pause pods."""
    asked: dict[int, int] = {}
    for index, minutes in enumerate(in_force(schedule, start, days + 1)):
        pods = count(schedule, 0, policies=[index]).pods
        asked[pods] = asked.get(pods, 0) | minutes
    left, result = (1 << (days * DAY)) - 1, {}
    for pods in sorted(filter(None, asked), reverse=True):
        if minutes := _earlier(asked[pods], schedule.lead_minutes) & left:
            result[pods] = minutes
            left ^= minutes
    return result


def moment(start: date, minute: int) -> datetime:
    """The time that a bit of a set of minutes stands for."""
    return datetime(start.year, start.month, start.day, tzinfo=UTC) + timedelta(minutes=minute)


def _earlier(minutes: int, lead: int) -> int:
    """These minutes, and the `lead` minutes before each. Each step doubles how far back they reach."""
    reached = 0
    while reached < lead:
        step = min(reached + 1, lead - reached)
        minutes |= minutes >> step
        reached += step
    return minutes


def _dated(policy: Policy, first: date, length: int) -> bytearray:
    """For each day, whether `dates` and `exceptDates` let the policy apply."""
    yes, no = b"\1", b"\0"
    days = bytearray(no if policy.dates else yes) * length
    for ranges, value in ((policy.dates, yes), (policy.except_dates, no)):
        for since, until in ranges:
            begin, end = max(0, (since - first).days), min(length, (until - first).days + 1)
            if begin < end:
                days[begin:end] = value * (end - begin)
    return days


def _days(period: Period, first: date, length: int) -> bytes:
    """For each day, whether the period covers it. Periods that differ only in their times share the answer."""
    return _covered_days(period._replace(cron="", minutes=frozenset(), hours=frozenset()), first, length)


@lru_cache(4096)
def _covered_days(period: Period, first: date, length: int) -> bytes:
    return bytes(map(period.covers, _calendar(first, length)))


@lru_cache(256)
def _calendar(first: date, length: int) -> list[date]:
    return [first + timedelta(offset) for offset in range(length)]


def _day(periods: Iterable[Period]) -> bytes:
    """The minutes of one day that any of the periods covers, as bytes, so that days can be joined end to end."""
    minutes = 0
    for period in periods:
        minutes |= _times(period.hours, period.minutes)
    return minutes.to_bytes(DAY // 8, "little")


@cache
def _times(hours: frozenset[int], minutes: frozenset[int]) -> int:
    hour = sum(1 << minute for minute in minutes)
    return sum(hour << (60 * each) for each in hours)


@lru_cache(256)
def _offsets(zone: str, start: date, days: int) -> dict[int, int]:
    """Each offset from UTC that the zone has, with the minutes at which it holds."""
    zero, clock = moment(start, 0).timestamp(), ZoneInfo(zone)

    def offset(minute: int) -> int:
        ahead = datetime.fromtimestamp(zero + 60 * minute, clock).utcoffset() or timedelta()
        return int(ahead.total_seconds()) // 60

    def change(first: int, last: int) -> int:
        before = offset(first)
        return first + bisect_left(range(first, last), True, key=lambda minute: offset(minute) != before)

    # The offset is sampled once a week, and the minute of a change is found by bisection.
    samples = [(minute, offset(minute)) for minute in (*range(0, days * DAY, 7 * DAY), days * DAY)]
    changes = [change(first, last) for (first, before), (last, after) in pairwise(samples) if before != after]
    found: dict[int, int] = defaultdict(int)
    for first, end in pairwise([0, *changes, days * DAY]):
        found[offset(first)] |= (1 << end) - (1 << first)
    return found
