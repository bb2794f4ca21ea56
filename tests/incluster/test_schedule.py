import json
import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from croniter import croniter

from tests.stacks import target_at
from warmfleet.config import cron
from warmfleet.config.warm import Warm
from warmfleet.fleet import schedule
from warmfleet.fleet.schedule import timeline
from warmfleet.incluster.schedule import Held, from_json, minute_of, to_json

# Each zone with a day on which its clocks change, if they do.
ZONES = [
    ("Europe/Berlin", date(2027, 3, 28)),
    ("Europe/Berlin", date(2027, 10, 31)),
    ("America/Los_Angeles", date(2027, 3, 14)),
    ("America/Los_Angeles", date(2027, 11, 7)),
    ("Australia/Lord_Howe", date(2027, 4, 3)),
    ("Pacific/Chatham", date(2027, 9, 25)),
    ("America/Santiago", date(2027, 9, 5)),
    ("Asia/Kathmandu", date(2028, 2, 29)),
    ("UTC", date(2027, 12, 31)),
]
WEEKDAYS = ["sun", "MON", "tue", "Wed", "thu", "fri", "sat"]


def deployed(*policies, **settings):
    """The schedule as the scaler gets it."""
    made = schedule.of(Warm.model_validate({"policies": list(policies), "leadTime": "0s", **settings}))
    received = from_json(json.loads(json.dumps(to_json(made))))
    assert received == made
    return received


def at(text):
    return minute_of(datetime.fromisoformat(text))


def some_period(rng):
    def field(values, chance):
        if rng.random() > chance:
            return "*"
        a, b, c = rng.sample(list(values), 3)
        return rng.choice([f"{a}", f"{a}-{b}", f"{a}-{b}", f"{a}-{b},{c}", f"*/{rng.randint(2, 5)}", f"{a}-{b}/2"])

    days = (
        [field(range(1, 29), 0.2), "*"]
        if rng.random() < 0.3
        else ["*", field(rng.choice([range(1, 8), WEEKDAYS]), 0.6)]
    )
    return " ".join([field(range(60), 0.4), field(range(24), 0.8), days[0], field(range(1, 13), 0.1), days[1]])


def some_schedule(rng, zone):
    policies = [
        {"periods": [some_period(rng)], "idleCount": rng.randint(0, 9), "idleTime": f"{rng.choice([0, 7, 20])}m"}
        for _ in range(rng.randint(1, 3))
    ]
    return deployed(*policies, timezone=zone, leadTime=f"{rng.choice([0, 3, 11])}m", maxPods=rng.choice([0, 6]))


@pytest.mark.parametrize(("zone", "day"), ZONES)
def test_periods_agree_with_croniter_around_clock_changes(zone, day):
    rng, matched = random.Random(f"{zone}{day}"), 0
    start = minute_of(datetime(day.year, day.month, day.day, tzinfo=UTC))
    for _ in range(40):
        text = some_period(rng)
        (policy,) = deployed({"periods": [text]}, timezone=zone).policies
        for minute in rng.sample(range(start - 720, start + 2160), 25):
            wall_clock = datetime.fromtimestamp(minute * 60, ZoneInfo(zone)).replace(tzinfo=None)
            assert policy.matches(minute) == croniter.match(text, wall_clock), (text, wall_clock)
            matched += policy.matches(minute)
    assert 50 < matched < 950


@pytest.mark.parametrize(("zone", "day"), ZONES)
def test_the_timeline_agrees_with_the_scaler_at_every_minute(zone, day):
    rng, start = random.Random(f"{zone}{day}"), day - timedelta(1)
    for _ in range(3):
        made = some_schedule(rng, zone)
        levels = timeline.levels(made, start, 3).items()
        counts = [sum(pods for pods, minutes in levels if minutes >> minute & 1) for minute in range(3 * timeline.DAY)]
        zero = minute_of(timeline.moment(start, 0))
        assert counts == [target_at(made, zero + minute).pods for minute in range(len(counts))]


@pytest.mark.parametrize(("zone", "day"), ZONES)
def test_the_cron_jobs_runs_give_the_counts_of_a_run_each_minute(zone, day):
    rng, zero = random.Random(f"{day}{zone}"), minute_of(timeline.moment(day, 0))
    for _ in range(6):
        made = some_schedule(rng, zone)
        runs = cron.period(schedule.scaler_cron([made])).minutes
        always = sometimes = Held()
        for minute in range(zero, zero + timeline.DAY):
            target = target_at(made, minute)
            always = always.settle(target, minute)
            sometimes = sometimes.settle(target, minute) if minute % 60 in runs else sometimes
            assert sometimes.pods == always.pods, (made, minute)


def test_the_scaler_runs_seldom_unless_it_follows_demand():
    office = {"periods": ["* 7-20 * * mon-fri"], "idleCount": 5}
    assert schedule.scaler_cron([deployed(office, leadTime="3m")]) == "0,12,15,27,30,42,45,57 * * * *"
    assert schedule.scaler_cron([deployed(office), deployed({"scaleFactor": 1})]) == "* * * * *"


def test_the_lead_time_raises_early_and_never_lowers_early():
    made = deployed({"periods": ["* 7-20 * * mon-fri"], "idleCount": 5}, timezone="Europe/Paris", leadTime="3m")
    counts = [target_at(made, at(f"2027-01-04T{time}+01:00")).pods for time in ("06:56", "06:57", "20:59", "21:00")]
    assert counts == [0, 5, 5, 0]


def test_a_window_that_opens_in_the_skipped_hour_opens_with_the_next():
    made = deployed({"periods": ["30-59 2 * * *", "* 3-5 * * *"], "idleCount": 1}, timezone="Europe/Berlin")
    assert [target_at(made, at(f"2027-03-28T{time}Z")).pods for time in ("00:59", "01:00")] == [0, 1]


def test_the_last_match_wins_and_dates_are_those_of_the_policys_zone():
    made = deployed(
        {"idleCount": 1, "exceptDates": ["2027-12-24..2027-12-26"]},
        {"idleCount": 9, "dates": ["2027-03-16"], "timezone": "Asia/Tokyo"},
    )
    moments = ("2027-03-15T14:59Z", "2027-03-15T15:00Z", "2027-03-16T15:00Z", "2027-12-26T23:59Z", "2027-12-27T00:00Z")
    assert [target_at(made, at(moment)).pods for moment in moments] == [1, 9, 1, 0, 1]


def test_demand_is_rounded_up_and_capped_twice():
    policy = {"idleCount": 2, "scaleFactor": 0.5, "scaleFactorLimit": 6}
    assert [target_at(deployed(policy), 0, jobs).pods for jobs in (0, 5, 40)] == [2, 3, 6]
    assert target_at(deployed(policy, maxPods=4), 0, 40).pods == 4


def test_a_range_of_one_value_is_that_value():
    assert cron.period("* 7-7 * * sat-sat")[2::3] == ({7}, {6})
