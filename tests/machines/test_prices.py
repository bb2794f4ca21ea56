import pytest

from tests.stacks import STANDARD, fleet, refusal, warm
from warmfleet import machines
from warmfleet.fleet.capacity import cost_notes
from warmfleet.machines import prices


def fleet_in(region, **pool):
    pools = {"standard": STANDARD, "jobs": pool}
    runners = {"a": {"pools": ["jobs"], **warm({"idleCount": 1})}}
    return fleet(cluster={"location": region}, pools=pools, runners=runners)


# These are the source's own prices for each machine type, which the table's rates must add up to.
@pytest.mark.parametrize(
    ("machine", "region", "on_demand", "spot"),
    [
        ("n2d-standard-4", "europe-west1", 0.185892, 0.08068),
        ("e2-standard-2", "asia-south1", 0.080484, 0.048288),
        ("e2-medium", "europe-west3", 0.043168, 0.020966),
        ("c4a-highmem-8", "europe-west4", 0.495104, 0.078064),
        ("t2d-standard-8", "southamerica-east1", 0.536488, 0.168576),
        ("g2-standard-24", "europe-west4", 2.102975, 1.10356),
        ("a2-highgpu-2g", "us-central1", 7.34677, 3.85604),
    ],
)
def test_a_machine_costs_its_list_price(machine, region, on_demand, spot):
    found = [prices.of(machines.find(machine).billed, region, spot=each) for each in (False, True)]
    assert found == pytest.approx([on_demand, spot], rel=1e-3)


def test_every_machine_has_a_price_in_the_usual_region():
    assert all(machine.on_demand for machine in machines.catalogue().values())


@pytest.mark.parametrize("location", ["europe-west1", "europe-west1-b"])
def test_a_node_is_priced_in_the_region_of_its_cluster(location):
    found = fleet_in(location, spot=True)
    assert found.pools["jobs"].price_per_hour == pytest.approx(0.08068 + 100 * 0.10 / 730, rel=1e-3)
    assert cost_notes.price_basis(found).endswith("europe-west1 list prices of 2026-07-30.")


def test_a_region_that_is_not_in_the_table_is_said_to_be_priced_as_another():
    found = fleet_in("mars-north1")
    assert found.pools["jobs"].price_per_hour == fleet_in("us-central1").pools["jobs"].price_per_hour
    assert "at us-central1 list prices of 2026-07-30. Prices for mars-north1 are not known" in cost_notes.basis(found)


def test_a_machine_that_a_region_does_not_sell_has_no_price_there():
    found = fleet_in("europe-west1", machineType="t2a-standard-4")
    assert list(cost_notes.gaps(found)) == [
        "Pool jobs: no list price for t2a-standard-4 in europe-west1. Set its pricePerHour."
    ]


def test_a_machine_takes_only_the_gpus_that_it_comes_with():
    pools = {"standard": STANDARD, "spot": {"machineType": "g2-standard-24", "gpu": {"type": "nvidia-l4"}}}
    assert "Set it to {type: nvidia-l4, count: 2}" in refusal(pools=pools)
