"""From a `warm:` block to what the scaler reads, and when the scaler has to run.

`timeline` works out what such a schedule asks for over many days.
"""

import math
from collections.abc import Iterable
from datetime import timedelta

from warmfleet import quantity
from warmfleet.config import cron
from warmfleet.config.warm import Warm, date_range
from warmfleet.incluster.schedule import UNLIMITED, Policy, Schedule

STARTING_DEADLINE = timedelta(minutes=5)  # how late a run of one of the fleet's CronJobs may start


def of(warm: Warm, concurrent: int = UNLIMITED) -> Schedule:
    policies = tuple(
        Policy(
            periods=tuple(map(cron.period, policy.periods or ["* * * * *"])),
            timezone=policy.timezone or warm.timezone,
            idle_count=policy.idle_count,
            idle_minutes=_minutes(policy.idle_time),
            scale_factor=policy.scale_factor,
            scale_factor_limit=policy.scale_factor_limit,
            dates=tuple(map(date_range, policy.dates)),
            except_dates=tuple(map(date_range, dict.fromkeys([*warm.except_dates, *policy.except_dates]))),
        )
        for policy in warm.policies
    )
    return Schedule(policies, warm.max_pods, _minutes(warm.lead_time), warm.rate or 0, concurrent)


def scaler_cron(schedules: Iterable[Schedule]) -> str:
    """Each minute at which a count can change, in UTC.

    Zone offsets are multiples of 15 minutes, so working modulo 15 covers every zone and clock change.
    It also means that a missed run is made good within a quarter of an hour.
    """
    minutes = {0}
    for schedule in schedules:
        if schedule.follows_demand:
            return "* * * * *"
        if schedule.rate:  # a forecast can be large, so one that a dead watcher left behind is cleared sooner
            minutes |= {5, 10}
        periods = [period.minutes for policy in schedule.policies for period in policy.periods]
        # An edge is a minute of the hour at which a period begins, or has just ended.
        edges = {0} | {minute for each in periods for minute in range(60) if (minute in each) != (minute - 1 in each)}
        shifts = {0, -schedule.lead_minutes, *(policy.idle_minutes for policy in schedule.policies)}
        minutes |= {(edge + shift) % 15 for edge in edges for shift in shifts}
    if len(minutes) == 15:
        return "* * * * *"
    return ",".join(str(minute) for minute in range(60) if minute % 15 in minutes) + " * * * *"


def _minutes(duration: str) -> int:
    return math.ceil(quantity.seconds(duration) / 60)
