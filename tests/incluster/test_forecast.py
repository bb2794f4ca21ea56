import json
import random
import tracemalloc
from bisect import bisect_right
from zoneinfo import ZoneInfo

import pytest

from benchmarks.tune_traces import MONDAY, TEAMS, Team, jobs
from warmfleet.incluster import stages
from warmfleet.incluster.forecast import TICK, Forecaster
from warmfleet.incluster.schedule import Schedule
from warmfleet.replay import history
from warmfleet.replay.history import DAY
from warmfleet.replay.model import Model, Nodes
from warmfleet.replay.play import NO_PAUSE_PODS, replay

NODES = Model((Nodes(3, 1, 0, 100),), concurrent=200, boot=110, scale_down=300)


def played(made, rate=0.9):
    return replay(history.of(made, ZoneInfo("UTC"))[0], NODES, Schedule((), rate=rate))


def count_at(outcome, moment):
    return outcome.counts[bisect_right(outcome.counts, (moment, 10**9)) - 1][1]


def two_stages(forecaster, number, at, first, wide, limit=50):
    """Runs one job and then eight, and gives the most slots that were asked for during the one."""
    forecaster.started((number, 0), at, "app", str(number), "build")
    asked = max(forecaster.forecast(at + tick, limit).slots for tick in range(0, first, TICK))
    forecaster.placed(at + first, warm=True)
    forecaster.ended((number, 0), at + first)
    for job in range(1, 9):
        forecaster.started((number, job), at + first + 1, "app", str(number), f"test {job}")
        forecaster.placed(at + first + 1, warm=job <= asked + 1)
    for job in range(1, 9):
        forecaster.ended((number, job), at + first + wide)
    return asked


@pytest.mark.parametrize(("first", "wide", "apart"), [(2, 3, 8), (5, 60, 70), (20, 5, 300), (400, 600, 3600)])
def test_a_first_stage_announces_the_wide_one_at_any_time_scale(first, wide, apart):
    forecaster = Forecaster(0.9)
    asked = [two_stages(forecaster, run, MONDAY + run * apart, first, wide) for run in range(6)]
    assert asked[0] == 0
    assert all(7 <= each <= 9 for each in asked[2:])  # with the first job's own room, that is eight
    assert forecaster.forecast(MONDAY + 5 * apart + first + wide + 200, 50) == (0, "no jobs are expected")


def test_a_long_first_stage_is_left_alone_until_near_its_end():
    forecaster = Forecaster(0.9)
    for run in range(5):
        two_stages(forecaster, run, MONDAY + run * 3600, 900, 300)
    forecaster.started("new", now := MONDAY + 5 * 3600, "app", "new", "build")
    assert [forecaster.forecast(now + age, 50).slots for age in (0, 600, 780)] == [0, 0, 7]
    assert forecaster.forecast(now + 790, 3) == (3, "the pipelines under way may soon run 7 more at once")


@pytest.mark.parametrize("later", [12, 24, 48])
def test_the_rate_holds_when_the_load_halves_or_doubles(later):
    team, change = Team(24, stages=(2, 6)), MONDAY + 14 * DAY
    after = [job._replace(pipeline=f"+{job.pipeline}") for job in jobs(team._replace(pipelines=later), 4, seed=1)]
    outcome = played([*jobs(team, 2), *(job for job in after if job.queued >= change)])
    assert outcome.during(outcome.history.part(14, 14)).warm_rate == pytest.approx(0.9, abs=0.02)


def test_it_is_useful_on_its_first_day():
    outcome = played([job for job in jobs(TEAMS["wide"], 1) if job.queued < MONDAY + DAY])
    assert outcome.warm_rate > 0.75 > 0.5 > replay(outcome.history, NODES, NO_PAUSE_PODS).warm_rate


def test_nights_are_empty_but_for_a_scheduled_pipeline():
    made = jobs(Team(30, stages=(3,), nightly=12), 3)
    outcome = played([job for job in made if 7 <= job.queued % DAY / 3600 < 19 or job.name.startswith("nightly")])
    for night in (MONDAY + day * DAY for day in range(14, 19)):
        assert [count_at(outcome, night + minute * 60) for minute in (0, 90, 117, 135, 240)] == [0, 0, 12, 0, 0]


def test_a_rate_that_a_cap_puts_out_of_reach_winds_nothing_up():
    forecaster = Forecaster(0.9)
    for run in range(300):
        two_stages(forecaster, run, MONDAY + run * 1800, 400, 300, limit=2)
    assert forecaster.state()["threshold"] > 0.05


def test_a_restart_from_the_history_and_the_state_forecasts_as_before():
    made = jobs(TEAMS["staged"], 1)
    events = sorted((job.queued + ended * job.duration, ended, key) for key, job in enumerate(made) for ended in (0, 1))

    def feed(forecaster, events, ask):
        for at, ended, key in events:
            if ended:
                forecaster.ended(key, at)
            else:
                forecaster.started(key, at, *made[key][2:])
                forecaster.placed(at, warm=key % 8 > 0)
            if ask:
                yield forecaster.forecast(at, 50).slots

    first, past, rest = Forecaster(0.9), events[:1500], events[1500:]
    list(feed(first, past, ask=True))
    second = Forecaster(0.9, json.loads(json.dumps(first.state())))
    list(feed(second, past, ask=False))
    assert second.state() == first.state()
    pairs = list(zip(feed(first, rest, ask=True), feed(second, rest, ask=True), strict=True))
    assert sum(abs(a - b) <= 1 for a, b in pairs) > 0.95 * len(pairs)


@pytest.mark.parametrize("state", [None, 3, [], {"threshold": "x"}, {"threshold": float("nan"), "excused": 0.0}])
def test_a_damaged_state_is_a_fresh_start(state):
    assert Forecaster(0.9, state).state() == Forecaster(0.9).state()


def test_memory_is_bounded_whatever_names_are_sent(monkeypatch):
    monkeypatch.setattr(stages, "_MOST_POINTS", 500)
    forecaster, rng, sizes = Forecaster(0.9), random.Random(0), []
    tracemalloc.start()
    for job in range(1500):
        forecaster.started(job, MONDAY + job * 20, *(str(rng.random()) * 500 for _ in range(3)))
        forecaster.ended(job, MONDAY + job * 20 + 10)
        if job % 750 == 749:
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < sizes[0] + 200_000 < 2_000_000
