import pytest

from tests.fleet.capacity.test_packing import apart
from tests.stacks import STANDARD, fleet, requesting, warm
from warmfleet.commands.tune import advice
from warmfleet.fleet.capacity import cost
from warmfleet.replay import model

FAMILY = "cloud.google.com/machine-family"


@pytest.mark.parametrize(
    ("other", "machine", "can"),
    [
        ({}, "n2d-standard-4", True),
        (requesting(cpu=6), "n2d-standard-4", False),
        (requesting(cpu=6), "c2d-standard-8", True),
        ({"resources": {"build": {"ceiling": {"memory": "40Gi"}}}}, "n2d-standard-8", False),
        ({"resources": {"service": {"requests": {"cpu": 4}}}}, "n2d-standard-4", False),
        ({"nodeSelector": {FAMILY: "n2d"}}, "c2d-standard-8", False),
    ],
)
def test_a_machine_must_suit_the_other_runners_on_the_pool(other, machine, can):
    pools = {"standard": STANDARD, "spot": {"machineType": "n2d-standard-16"}}
    found = fleet(pools=pools, runners={"a": {}, "b": other | {"pools": ["spot"]}})
    pool = found.pools["spot"]
    assert advice._can_replace(found, pool, advice._listed(pool, machine_type=machine)) == can


@pytest.mark.parametrize(("settings", "machine"), [({"localSsds": 1}, "e2-standard-8"), ({}, "c3d-standard-8")])
def test_a_machine_must_take_the_pools_disks_and_be_sold_in_its_region(settings, machine):
    found = fleet(cluster={"location": "europe-west12"}, pools={"standard": STANDARD, "spot": settings})
    pool = found.pools["spot"]
    assert advice._can_replace(found, pool, advice._listed(pool))
    assert not advice._can_replace(found, pool, advice._listed(pool, machine_type=machine))


@pytest.mark.parametrize(("settings", "per_node"), [({}, 3), (apart(), 1)])
def test_a_replay_grows_and_fills_the_nodes_that_plan_prices(settings, per_node):
    pools = {"standard": STANDARD, "big": {"spot": True, "machineType": "n2d-standard-32"}, "small": {"spot": True}}
    found = fleet(pools=pools, runners={"a": {"pools": ["big", "small"], **settings, **warm({"idleCount": 3})}})
    first, _ = model.of(found.runners["a"], 0, 0, model.Overrides()).pools
    assert first.slots == per_node
    assert cost.bill(found).warm.cost.spot.usd == pytest.approx(3 / per_node * first.price * 730)
