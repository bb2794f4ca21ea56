import random
from datetime import UTC, date, datetime, timedelta

import pytest

from tests.stacks import target_at
from warmfleet.config.source import Source
from warmfleet.fleet.capacity import cost, cost_notes
from warmfleet.fleet.resolve import resolve
from warmfleet.fleet.schedule import timeline
from warmfleet.incluster.count import count
from warmfleet.incluster.schedule import minute_of

DISK = 100 * 0.10 / 730
STANDARD = {"machineType": "e2-standard-2", "minNodes": 1}
# A node of these holds three default slots, and costs 1 or 10 an hour with its disk.
SPOT = {"spot": True, "pricePerHour": 1 - DISK}
ON_DEMAND = {"pricePerHour": 10 - DISK}


def fleet_of(runners, **pools):
    values = {"gitlabUrl": "https://gitlab.example.com", "runners": runners}
    values["pools"] = {"standard": STANDARD, "spot": SPOT, "on-demand": ON_DEMAND} | pools
    gcp = {"gcp:project": "p", "gcp:region": "us-central1"}
    return resolve(Source(gcp | {f"warmfleet:{key}": value for key, value in values.items()}))


def warm(count, period="* * * * *", **more):
    return {
        "warm": {"leadTime": "0s", "policies": [{"periods": [period], "idleCount": count}]},
        "concurrent": max(20, count),
    } | more


def per_hour(fleet):
    figure = cost.bill(fleet).warm.cost
    return pytest.approx((figure.spot.usd / 730, figure.fallback.usd / 730))


@pytest.mark.parametrize(("slots", "nodes"), [(0, 0), (1, 1), (3, 1), (4, 2), (30, 10)])
def test_warm_slots_cost_whole_nodes_from_all_spot_to_all_fallback(slots, nodes):
    assert per_hour(fleet_of({"a": warm(slots)})) == (nodes, nodes * 10)


def test_list_prices_add_up_as_by_hand():
    fleet = fleet_of({"a": warm(3, "* 7-20 * * mon-fri")}, spot={"spot": True}, **{"on-demand": {}})
    hours = 14 * 5 * 730 / 168
    always = (2 * 0.021812 + 8 * 0.002924 + DISK + 0.10) * 730
    total = cost.bill(fleet).total
    assert total.spot.usd == pytest.approx(always + (4 * 0.007960 + 16 * 0.001067 + DISK) * hours)
    assert total.fallback.usd == pytest.approx(always + (4 * 0.027502 + 16 * 0.003686 + DISK) * hours)


def test_slots_on_always_on_nodes_are_not_paid_twice():
    fleet = fleet_of({"a": warm(7)}, **{"on-demand": ON_DEMAND | {"minNodes": 2}})
    assert per_hour(fleet) == (1, 10)
    assert cost.bill(fleet).always_on["on-demand"].spot.usd == pytest.approx(2 * 10 * 730)


def test_two_runners_cannot_both_have_the_same_always_on_node():
    assert per_hour(fleet_of({"a": warm(3), "b": warm(3)}, **{"on-demand": ON_DEMAND | {"minNodes": 1}})) == (1, 10)


def test_runners_share_a_node_only_while_both_are_warm():
    assert per_hour(fleet_of({"a": warm(1), "b": warm(2)})) == (1, 10)
    assert per_hour(fleet_of({"a": warm(2, "* 0-11 * * *"), "b": warm(2, "* 6-17 * * *")})) == (1, 10)
    assert per_hour(fleet_of({"a": warm(1, pools=["spot"]), "b": warm(1, pools=["on-demand"])})) == (11, 11)


def test_a_small_slot_takes_the_room_that_a_large_one_leaves():
    large = {"resources": {"build": {"requests": {"cpu": 2}}}}
    assert per_hour(fleet_of({"a": warm(2), "b": warm(2, **large)})) == (2, 20)


def test_a_full_pool_spills_into_the_next():
    assert per_hour(fleet_of({"a": warm(9)}, spot=SPOT | {"maxNodes": 1})) == (21, 30)
    assert per_hour(fleet_of({"a": warm(9)}, **{"on-demand": ON_DEMAND | {"maxNodes": 1}})) == (3, 12)


def test_the_pool_that_grows_is_the_one_that_is_priced():
    big = {"spot": True, "machineType": "n2d-standard-32", "pricePerHour": 8 - DISK}
    assert per_hour(fleet_of({"a": warm(1, pools=["big", "spot"])}, big=big)) == (1, 1)
    assert per_hour(fleet_of({"a": warm(1, pools=["big", "spot"], computeClass=True)}, big=big)) == (8, 8)


def test_a_sample_of_many_combinations_prices_a_fleet_within_two_percent(monkeypatch):
    pick = random.Random(1)
    runners = {
        f"r{n}": warm(
            pick.randint(1, 9), f"{pick.randint(0, 30)}-59 {pick.randint(0, 11)}-{pick.randint(12, 23)} * * *"
        )
        for n in range(20)
    }
    fleet = fleet_of(runners, spot=SPOT | {"maxNodes": 20}, **{"on-demand": ON_DEMAND | {"maxNodes": 50}})
    exact = cost.bill(fleet).warm
    monkeypatch.setattr(cost, "_MOST_PLACINGS", 80 * 40)  # the size of the sample at 100 runners on two pools
    sampled = cost.bill(fleet).warm
    assert sampled.slot_hours == exact.slot_hours
    assert sampled.cost != exact.cost
    assert sampled.cost.spot.usd == pytest.approx(exact.cost.spot.usd, rel=0.02)


@pytest.mark.parametrize(
    ("pool", "gap"),
    [
        ({"machineType": "z9-standard-8"}, "cannot be counted"),
        ({"machineType": "n1-standard-8", "gpu": {"type": "nvidia-tesla-t4"}}, "with nvidia-tesla-t4 in us-central1"),
    ],
)
def test_what_has_no_price_is_never_shown_as_free(pool, gap):
    fleet = fleet_of({"a": warm(2, pools=["odd"])}, odd=pool)
    assert str(cost.bill(fleet).warm.cost) == "no price"
    assert str(cost.bill(fleet).total) == "over $132"
    assert gap in " ".join(cost_notes.gaps(fleet))


def test_dates_are_priced_apart_from_the_usual_month():
    policies = [{"idleCount": 3, "exceptDates": ["2028-07-04"]}, {"idleCount": 6, "dates": ["2028-03-26..2028-03-27"]}]
    fleet = fleet_of({"a": {"warm": {"timezone": "Europe/Paris", "leadTime": "0s", "policies": policies}}})
    runner = fleet.runners["a"]
    assert per_hour(fleet) == (1, 10)
    release, holiday = (cost.on_dates(runner, days) for days in cost.dates(runner))
    assert [each.slot_hours for each in release] == [6 * 47, 3 * 47]  # the clocks go forward
    assert release[0].cost.spot.usd == pytest.approx(2 * 47)
    assert [each.slot_hours for each in holiday] == [0, 3 * 24]


def test_a_monthly_period_counts_for_its_share_of_the_year():
    assert cost.usual(fleet_of({"a": warm(1, "* * 15 * *")}).warm_runners).slot_hours == pytest.approx(12 * 24 / 52)


@pytest.mark.parametrize("seed", range(8))
def test_slot_hours_are_those_that_the_scaler_would_set(seed):
    pick = random.Random(seed)
    zone = pick.choice(["UTC", "Asia/Kathmandu", "America/New_York", "Pacific/Auckland"])
    policies = [
        {"periods": [f"{pick.choice(['*', '10-40'])} {first}-{first + 4} * * *"], "idleCount": 2 + rank}
        for rank, first in enumerate(pick.sample(range(0, 20, 2), 3))
    ]
    runner = fleet_of({"a": {"warm": {"timezone": zone, "maxPods": 3, "policies": policies}}}).runners["a"]
    day = date(2027, 3, 13) + timedelta(seed)
    first = minute_of(datetime(day.year, day.month, day.day, tzinfo=UTC))
    by_minute = sum(target_at(runner.schedule, first + minute).pods for minute in range(2 * 1440))
    actual, _ = cost.on_dates(runner, cost.Dates(day, day + timedelta(1), "UTC"))
    assert actual.slot_hours == pytest.approx(by_minute / 60)


@pytest.mark.parametrize("seed", range(4))
def test_the_count_at_a_moment_is_the_scalers(seed):
    pick = random.Random(seed)
    policies = [
        {"periods": [f"{pick.choice(['*', '10-40'])} {first}-{first + 3} * * *"], "idleCount": pick.randint(0, 3)}
        for first in pick.sample(range(0, 21, 2), 4)
    ]
    settings = {"timezone": "Asia/Kathmandu", "leadTime": pick.choice(["0s", "7m", "2h"]), "policies": policies}
    schedule = fleet_of({"a": {"warm": settings}}).runners["a"].schedule
    for minute in range(0, 1440, 13):
        at = timeline.moment(date(2027, 3, 13), minute)
        assert timeline.count_at(schedule, at) == count(schedule, minute_of(at))
