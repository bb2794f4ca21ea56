import random
from datetime import date
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tests.stacks import target_at
from warmfleet.config.warm import Warm
from warmfleet.fleet import schedule
from warmfleet.incluster.schedule import Held
from warmfleet.replay.counts import Counts
from warmfleet.replay.history import History
from warmfleet.replay.model import Model, Nodes
from warmfleet.replay.play import NO_PAUSE_PODS, clairvoyant, replay, rerun

NOON = 12 * 3600


@pytest.fixture
def days_of():
    """A history in UTC from jobs whose arrivals are in seconds since its first midnight, by default a Monday's."""

    def make(jobs, days=1, first_day=date(2026, 9, 7)):
        table = np.array(jobs, float).reshape(-1, 2)
        start = (first_day - date(1970, 1, 1)).days * 86400
        return History(start + table[:, 0], table[:, 1], [("", "", "")] * len(jobs), first_day, days, ZoneInfo("UTC"))

    return make


def model(slots=2, most=10, least=0, concurrent=20, pools=None):
    return Model(pools or (Nodes(slots, 1.0, least, most),), concurrent, boot=120, scale_down=300)


def warm(*policies, **settings):
    return schedule.of(Warm.model_validate({"policies": list(policies), **settings}))


def test_a_lone_job_waits_for_a_boot_and_its_node_goes_after_the_delay(days_of):
    outcome = replay(days_of([(NOON, 600)]), model(), NO_PAUSE_PODS)
    assert outcome.waits.tolist() == [120]
    assert outcome.node_hours * 3600 == pytest.approx(120 + 600 + 300)
    assert outcome.idle_node_hours * 3600 == pytest.approx(120 + 300)
    assert outcome.monthly_cost == pytest.approx(1020 / 86400 * 730)


@pytest.mark.parametrize(("later", "wait"), [(50, 70), (200, 0), (1019, 0), (1021, 120)])
def test_a_second_job_uses_the_first_ones_node_from_its_boot_until_it_goes(days_of, later, wait):
    assert replay(days_of([(NOON, 600), (NOON + later, 60)]), model(), NO_PAUSE_PODS).waits.tolist() == [120, wait]


def test_an_evicted_pause_pod_boots_a_node_whose_room_a_job_takes_first(days_of):
    jobs = [(NOON, 3000), (NOON + 30, 3000), (NOON + 200, 3000)]
    assert replay(days_of(jobs), model(slots=1), warm({"idleCount": 1})).waits.tolist() == [0, 90, 0]


def test_a_node_stays_while_any_job_is_on_it(days_of):
    # Each of two nodes is left with one long job, though one node could hold both.
    jobs = [(NOON, 3600), (NOON, 60), (NOON, 3600), (NOON, 60)]
    assert replay(days_of(jobs), model(), NO_PAUSE_PODS).node_hours * 3600 == pytest.approx(2 * (120 + 3600 + 300))


def test_at_max_nodes_a_job_waits_for_another_to_end(days_of):
    outcome = replay(days_of([(NOON, 600)] * 3), model(most=1), warm({"idleCount": 2}))
    assert outcome.waits.tolist() == [0, 0, 600]
    assert outcome.node_hours == 24


def test_min_nodes_are_warm_and_paid_for_all_day(days_of):
    outcome = replay(days_of([(NOON, 3600)]), model(least=1), NO_PAUSE_PODS)
    assert (outcome.warm_rate, outcome.node_hours, outcome.idle_node_hours) == (1, 24, 23)


def test_a_wait_for_concurrent_is_not_a_wait_for_a_node(days_of):
    history = days_of([(NOON, 600)] * 2)
    outcome = replay(history, model(concurrent=1), NO_PAUSE_PODS)
    assert outcome.waits.tolist() == [120, 0]
    assert (outcome.admitted - history.arrivals).tolist() == [0, 720]


def test_a_full_pool_spills_into_the_next_at_its_own_size_and_price(days_of):
    pools = (Nodes(2, 1.0, 0, 1), Nodes(4, 10.0, 0, 5))
    assert replay(days_of([]), model(pools=pools), warm({"idleCount": 6})).monthly_cost == pytest.approx(11 * 730)


@pytest.mark.parametrize(("lead", "wait"), [("3m", 0), ("1m", 60), ("0s", 120)])
def test_the_lead_time_boots_a_node_before_the_window_opens(days_of, lead, wait):
    office = warm({"periods": ["* 12 * * *"], "idleCount": 1}, leadTime=lead)
    assert replay(days_of([(NOON, 60)]), model(), office).waits.tolist() == [wait]


@pytest.mark.parametrize(("later", "wait"), [(3000, 0), (4800, 120)])
def test_idle_time_keeps_what_scale_factor_raised(days_of, later, wait):
    after_use = warm({"scaleFactor": 1, "idleTime": "1h"})
    assert replay(days_of([(NOON, 300), (NOON + later, 60)]), model(), after_use).waits.tolist() == [120, wait]


@pytest.mark.parametrize(("gap", "idle"), [(400, 400), (5000, 420)])
def test_the_clairvoyant_pays_for_a_gap_or_for_a_new_node_whichever_is_less(days_of, gap, idle):
    outcome = clairvoyant(days_of([(NOON, 60), (NOON + 60 + gap, 60)]), model())
    assert outcome.warm_rate == 1
    assert outcome.idle_node_hours * 3600 == pytest.approx(idle + 420)


@pytest.mark.parametrize("seed", range(20))
def test_every_job_runs_once_within_the_limits(days_of, seed):
    rng = random.Random(seed)
    jobs = sorted((rng.randrange(100) * 60, rng.choice([0, 30, 300, 900])) for _ in range(60))
    limits = model(rng.randint(1, 4), rng.randint(2, 6), rng.randint(0, 1), rng.randint(1, 12))
    history = days_of(jobs)
    outcome = replay(history, limits, warm({"idleCount": rng.randint(0, 3), "scaleFactor": rng.choice([0, 0.5])}))
    starts = outcome.admitted + outcome.waits
    ends = starts + history.durations
    assert (outcome.admitted >= history.arrivals).all() and (outcome.waits >= 0).all()
    for moment in starts:
        assert ((outcome.admitted <= moment) & (moment < ends)).sum() <= limits.concurrent
        nodes = ((outcome.busy[:, 0] <= moment) & (moment < outcome.busy[:, 1])).sum()
        assert ((starts <= moment) & (moment < ends)).sum() <= nodes * limits.pools[0].slots <= limits.room


@pytest.mark.parametrize(
    "plan",
    [warm({"scaleFactor": 1}), warm({"scaleFactor": 1, "idleTime": "1m"}), warm({"idleCount": 1}), warm(rate=0.9)],
    ids=["scaleFactor", "idleTime", "idleCount", "rate"],
)
@pytest.mark.parametrize("left", [0.001, 5, 10, 11, 60, 61])
def test_a_job_may_start_or_end_in_the_last_seconds_of_the_history(days_of, plan, left):
    for jobs in ([(86400 - left, 600)], [(NOON, NOON - 120 - left)], [(NOON, NOON - left)]):
        outcome = replay(days_of(jobs), model(), plan)
        assert len(outcome.waits) == 1
        assert all(moment < outcome.history.end for moment, _ in outcome.counts)


@pytest.mark.parametrize("seed", range(12))
def test_skipping_idle_runs_gives_what_a_run_each_minute_would(days_of, seed):
    rng = random.Random(seed)
    policies = [
        {
            "periods": [f"{rng.choice(['*', '10-40', '*/7'])} {rng.randrange(12)}-{rng.randrange(12, 24)} * * *"],
            "timezone": rng.choice(["Europe/Paris", "Asia/Kathmandu"]),
            "idleCount": rng.randrange(6),
            "idleTime": f"{rng.choice([0, 7, 50])}m",
            "scaleFactor": rng.choice([0, 1.5]) * (seed % 2),
        }
        for _ in range(3)
    ]
    plan = warm(*policies, leadTime=f"{rng.choice([0, 3, 20])}m", maxPods=rng.choice([0, 4]))
    history = days_of([], days=2, first_day=date(2026, 10, 24))  # the clocks go back
    scaler, held, jobs, pods = Counts(plan, model(concurrent=1000), history), Held(), 0, 0
    for minute in range(history.start // 60 - 60, history.end // 60):
        held = held.settle(target_at(plan, minute, jobs), minute)
        if scaler.due == minute * 60:
            pods = scaler.run(jobs)
        assert pods == held.pods
        if plan.follows_demand and rng.random() < 0.05:
            jobs = rng.randrange(5)
            scaler.started(0, minute * 60 + 55)


def test_some_days_of_a_replay_begin_as_the_days_before_left_them(days_of):
    history = days_of([(86400 - 300, 900), (86400 + 60, 60)], days=2)
    second = replay(history, model(), NO_PAUSE_PODS).during(history.part(1, 1))
    assert second.waits.tolist() == [0]
    assert second.node_hours * 3600 == pytest.approx(120 + 600 + 300)


def test_a_rerun_on_the_same_nodes_gives_the_same_figures(days_of):
    history = days_of([(NOON + 400 * job, 500) for job in range(40)])
    first = replay(history, model(), warm(rate=0.9))
    again = rerun(first, model())
    assert first.slot_hours > 0
    assert (again.waits.tolist(), again.node_hours) == (first.waits.tolist(), pytest.approx(first.node_hours))
