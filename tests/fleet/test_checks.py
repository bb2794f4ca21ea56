import random
import re

import pytest

from tests.stacks import KUBECONFIG, STANDARD, fleet, refusal, requesting, warm, warnings
from warmfleet import machines
from warmfleet.config import stack_file
from warmfleet.errors import Refusal
from warmfleet.fleet import checks
from warmfleet.fleet.resolve import resolve

SPOT = {"standard": STANDARD, "spot": {"spot": True, "maxNodes": 2}}  # 3 default slots on a node
L4 = {"machineType": "g2-standard-8", "gpu": {"type": "nvidia-l4"}}
INFRA = {"nodeSelector": {"role": "infra"}}
OFFICE = {"periods": ["* 9-17 * * mon-fri"], "idleCount": 4}


@pytest.mark.parametrize("name", ["minimal", "prefer-spot", "self-hosted"])
def test_a_sound_stack_has_no_warning(examples, name):
    assert resolve(stack_file.read(examples / f"{name}.yaml")).warnings == ()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"runners": {"a": {"nodeSelector": {"ci": True}}}}, '"spot": it lacks the label ci=true'),
        ({"runners": {"a": {"nodeSelector": {"warmfleet/pool": "spot"}}}}, "taint warmfleet/jobs=true:NoSchedule is"),
        ({"runners": {"a": {"pools": ["spot"], "nodeSelector": {"cloud.google.com/gke-nodepool": "spot"}}}}, "no pool"),
        ({"pools": {"standard": STANDARD, "big": {}}}, "runners.default: has no placement"),
        ({"runners": {"a": {"tolerations": [{"operator": "Exists"}]}}}, 'can land on "standard", the manager\'s pool'),
        ({"runners": {"a": {"pools": ["standard"]}}}, "the manager's pool"),
        ({"manager": {"pool": "on-demand"}, "runners": {"a": {"pools": ["standard"]}}}, 'a: names the pool "standard"'),
        ({"pools": SPOT | {"standard": {**STANDARD, "spot": True}}}, "manager: can land on the spot pool"),
        ({"pools": SPOT | {"standard": {"minNodes": 0}}}, "pools.standard.minNodes: is 0"),
        ({"pools": {"spot": {}}}, 'there is no pool "standard" for the manager'),
        ({"manager": {"nodeSelector": {"role": "infra"}}}, "manager: can reach no pool"),
        ({"pools": SPOT | {"standard": {**STANDARD, "taints": ["a=b:NoSchedule"]}}}, "would have no DNS"),
        ({"pools": SPOT | {"standard": {"machineType": "e2-medium", "minNodes": 1, "maxNodes": 1}}}, "two managers"),
        ({"runners": {"a": requesting(memory="14Gi")}}, "needs 14.2 GiB of memory, but a node of"),
        ({"runners": {"a": requesting(ephemeral_storage="50Gi")}}, "or raise pools.spot.diskGb to 120."),
        ({"runners": {"a": {"gpus": 1}}}, "needs 1 GPU"),
        ({"pools": SPOT | {"spot": {"gpu": L4["gpu"]}}}, "pools.spot.gpu: n2d-standard-4 takes no GPU"),
        ({"runners": {"a": {"runtimeClassName": "gvisor"}}}, "needs GKE Sandbox nodes"),
        ({"pools": SPOT | {"spot": L4}, "runners": {"a": {"gpus": 1, **warm({"idleCount": 11})}}}, "holds 10"),
        ({"pools": SPOT | {"on-demand": {"machineType": "t2a-standard-4"}}}, "spans architectures"),
        (
            {"pools": SPOT, "runners": {"a": warm({"idleCount": 7})}},
            '7 warm slots, but pool "spot" (2 nodes at most) holds 6',
        ),
        ({"pools": SPOT, "runners": {"a": warm(OFFICE), "b": warm(OFFICE)}}, "4 for a and 4 for b, but"),
        ({"runners": {"a": {"privileged": True}, "b": {}}}, 'shares pool "spot" with b and "on-demand" with b'),
        ({"runners": {"a": {"docker": True}, "b": {}}}, "is privileged"),
        ({"runners": {"a": {"docker": True, "nonRoot": True}}}, "cannot be set with privileged"),
        ({"runners": {"a": {"computeClass": True}, "b": {"computeClass": True, "pools": ["spot"]}}}, "one class only"),
        ({"runners": {"a": {"resources": {"build": {"ceiling": {"memory": "1Gi"}}}}}}, "below the request of 2Gi"),
        ({"cluster": {"natAddresses": 1}, "pools": SPOT | {"big": {"maxNodes": 99}}}, "Raise it to 4"),
        ({"cluster": KUBECONFIG, "pools": SPOT}, "cannot be made in kubeconfig mode"),
        ({"pools": SPOT | {"far": {"zones": ["europe-west1-b"]}}}, "outside the cluster's region"),
    ],
)
def test_a_fleet_that_cannot_work_is_refused(settings, message):
    assert message in refusal(**settings)


def test_an_error_gives_the_place_the_figures_and_the_way_out():
    assert refusal(runners={"linux": requesting(cpu=4)}) == (
        'runners.linux: a job needs 4.1 CPU, but a node of pool "spot" (n2d-standard-4) has 3.3 free. [job-too-large]\n'
        "  Lower resources.build.requests.cpu to 3, or use n2d-standard-8."
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pools": SPOT | {"spot": {"machineType": "n2d-standrd-4"}}}, 'Did you mean "n2d-standard-4"?'),
        ({"cluster": {"endpoint": "private"}}, "Pulumi must run inside a VPC"),
        ({"cluster": {"natAddresses": 1}, "pools": SPOT | {"big": {"maxNodes": 30}}}, "ports for 31 busy nodes"),
        (
            {"pools": {"standard": {**STANDARD, "maxNodes": 1}, "spot": {"maxNodes": 99}}},
            "need 2.19 and 1822Mi once the pools have grown to 100 nodes. [manager-pool-tight]\n  Raise maxNodes to 3",
        ),
        ({"pools": SPOT | {"l4": L4}}, "pools.l4.zones: is not set"),
        ({"cluster": {"location": "europe-west1-b"}}, "gcp:region is not used"),
        ({"pools": SPOT}, "runners.default.concurrent: lets 20 jobs start"),
        ({"runners": {"a": warm({"idleCount": 5}, maxPods=3)}}, "5 is above maxPods"),
        ({"runners": {"a": warm(OFFICE), "b": {}}}, "jobs of b share its pools, and can take its warm slots"),
        ({"runners": {"a": requesting(cpu="1700m")}}, "holds 1 job, which leaves 46% of it unused"),
        ({"runners": {"a": warm({"periods": ["0 7 * * *"], "idleCount": 1})}}, "a span, not a starting time"),
        ({"runners": {"a": {"pools": ["on-demand", "spot"]}}}, "computeClass: true"),
        ({"runners": {"a": {"resources": {"build": {"ceiling": {"cpu": 8}}}}}}, "fits on none of its pools"),
        (
            {"cluster": KUBECONFIG, "runners": {"a": {"privileged": True}, "b": {}}},
            "may share nodes with anything else in the cluster, b, the manager",
        ),
        (
            {"cluster": KUBECONFIG, "manager": INFRA, "runners": {"a": {"privileged": True, **INFRA}}},
            "may share nodes with the manager",
        ),
        ({"runners": {"a": {"privileged": True, "retired": True}, "b": {}}}, "runners.a: is privileged"),
        ({"runners": {"a": {"privileged": True}, "b": {"retired": True}}}, "runners.a: is privileged"),
        ({"runners": {"a": {"resources": {"service": {"requests": {"cpu": 8}}}}}}, "a job with one service needs"),
        (
            {"runners": {"a": {"pools": ["spot"], "nodeSelector": {"cloud.google.com/gke-spott": True}}}},
            'Did you mean "cloud.google.com/gke-spot"?',
        ),
        ({"cluster": {"mode": "attach", "name": "c"}, "runners": {"a": {"nodeSelector": {"a": 1}}}}, "none of this"),
        (
            {
                "cluster": {"mode": "attach", "name": "c"},
                "manager": INFRA,
                "runners": {"a": {"pools": ["standard", "spot"]}},
            },
            'a.pools: names the pool "standard"',
        ),
    ],
)
def test_what_may_be_meant_is_a_warning(settings, message):
    assert message in warnings(**settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"runners": {"a": {"privileged": True, "allowSharedPools": True}, "b": {}}},
        {"runners": {"a": warm({"dates": ["2001-01-01"], "idleCount": 1})}},
        {"pools": SPOT | {"spot": {"machineType": "z9-standard-4"}}, "runners": {"a": requesting(cpu=64)}},
        {"pools": {"spot": {}, "infra": {**STANDARD, "labels": {"a": 1}}}, "manager": {"nodeSelector": {"a": 1}}},
        {"runners": {"a": {"computeClass": True}, "b": {"computeClass": True}}},
    ],
)
def test_what_can_work_is_accepted(settings):
    assert all(runner.pools for runner in fleet(**settings).runners.values())


@pytest.mark.parametrize(
    "settings",
    [
        {"runners": {"a": requesting(cpu="3300m") | warm({"idleCount": 2})}},
        {"runners": {"a": requesting(memory="12Gi")}},
        {"pools": SPOT, "runners": {"a": requesting(cpu="1600m") | warm({"idleCount": 4})}},
        {"pools": SPOT | {"standard": {"machineType": "e2-medium", "minNodes": 1, "maxNodes": 2}}},
    ],
)
def test_a_stack_that_fits_only_beside_lean_agents_is_warned_and_keeps_its_pools(settings):
    assert "fits only if GKE's agents take no more than 500m and 700Mi" in warnings(**settings)
    assert all(runner.pools == runner.reachable for runner in fleet(**settings).runners.values())


def test_runners_share_a_pool_if_their_busy_hours_never_meet():
    runners = {"a": warm(OFFICE, timezone="Asia/Tokyo"), "b": warm(OFFICE, timezone="America/New_York")}
    assert len(fleet(pools=SPOT, runners=runners).warm_runners) == 2
    runners["b"]["warm"]["policies"].append({"dates": ["2031-03-05"], "idleCount": 4})
    assert "on 2031-03-05" in refusal(pools=SPOT, runners=runners)


def test_fifty_schedules_that_change_every_minute_are_added_up():
    runners = {f"r{n}": warm({"periods": ["*/2 * * * *"], "idleCount": 1}, leadTime="0s") for n in range(50)}
    assert "holds 6 in all" in refusal(pools=SPOT, runners=runners)


def test_slots_that_fit_by_volume_but_not_on_whole_nodes_are_refused():
    runners = {"a": requesting(cpu="2400m") | warm({"idleCount": 2}), "b": warm({"idleCount": 1})}
    assert '2 for a and 1 for b, but pool "spot" (2 nodes at most) holds 2' in refusal(pools=SPOT, runners=runners)


def test_slots_that_fit_only_if_others_use_another_pool_are_a_warning():
    pools = {"standard": STANDARD, "p1": {"maxNodes": 2}, "p2": {"spot": True, "maxNodes": 1}, "p3": {"maxNodes": 1}}
    runners = {"a": {"pools": ["p2", "p1"], **warm({"idleCount": 3})}, "b": {"pools": ["p2", "p3"], **warm(OFFICE)}}
    assert "[slots-crowded-out]" in warnings(pools=pools, runners=runners)


def test_jobs_that_each_runner_has_room_for_may_be_too_many_together():
    assert "[pools-overbooked]" not in warnings(runners={name: {"concurrent": 20} for name in "abc"})
    found = warnings(runners={name: {"concurrent": 60} for name in "abc"})
    assert (
        'are 180 (60 for a, 60 for b, 60 for c), but pools "spot" and "on-demand" (20 nodes at most) hold 60' in found
    )


def test_a_search_that_reaches_its_bound_says_so(monkeypatch):
    runners = {"a": warm(OFFICE, timezone="Asia/Tokyo"), "b": warm(OFFICE, timezone="America/New_York")}
    monkeypatch.setattr(checks.capacity, "_MOST_PLACINGS", 0)
    monkeypatch.setattr(checks.policies, "_MOST_DAYS", 200)
    runners["b"]["warm"]["policies"].append(OFFICE)
    cut = [each.path for each in fleet(pools=SPOT, runners=runners).warnings if each.code == "check-cut-short"]
    assert cut == ["runners.b.warm.policies[0]", "runners.a.warm"]


ALWAYS = {"periods": ["* * * * *"], "idleCount": 0}


@pytest.mark.parametrize(
    ("policies", "message"),
    [
        ([OFFICE, ALWAYS], "policies[0]: never applies"),
        ([OFFICE, {"periods": ["* 0-11 * * *"]}, {"periods": ["* 12-23 * * *"]}], "policies[0]: never applies"),
        ([{**OFFICE, "dates": ["2027-03-16"]}, OFFICE], "policies[0]: never applies"),
        ([OFFICE, {"periods": ["* 5-22 * * *"], "timezone": "Europe/Paris"}], "policies[0]: never applies"),
        ([{"dates": ["2000-01-01..2099-12-31"] * 20}, *[OFFICE] * 48, ALWAYS], "policies[0]: never applies"),
        ([{**OFFICE, "dates": ["2027-03-13"]}], "policies[0]: can never match"),
        ([{"periods": ["* * 30 feb *"]}], "can never match"),
        ([{"periods": ["* * 1 * mon"]}], "limits both the day of the month and the weekday"),
        *(
            ([{"periods": [text]}], "is not a cron period")
            for text in ("@daily", "* * * * * *", "* * L * *", "* * * * 5#2")
        ),
    ],
)
def test_a_policy_that_never_takes_effect_is_refused(policies, message):
    assert message in refusal(runners={"a": warm(*policies)})


@pytest.mark.parametrize(
    "policies",
    [
        [ALWAYS, OFFICE],
        [OFFICE, {**ALWAYS, "exceptDates": ["2019-12-24"]}],
        [{"periods": ["* * 29 feb *"]}],
        [{"periods": ["* * 25 dec *"]}, {"periods": ["* * * * mon-sat"]}],  # in force when it falls on a Sunday
        [OFFICE, {**OFFICE, "timezone": "Europe/London"}],  # in force for an hour in summer
    ],
)
def test_a_policy_that_is_seldom_in_force_is_accepted(policies):
    assert len(fleet(runners={"a": warm(*policies)}).runners["a"].schedule.policies) == len(policies)


def test_the_advice_for_a_slot_that_is_too_large_makes_it_fit():
    rng, advised = random.Random(5), 0
    for _ in range(150):
        pools = {"standard": STANDARD, "spot": {"machineType": rng.choice(sorted(machines.catalogue()))}}
        asked = {"cpu": f"{rng.randint(1, 400)}00m", "memory": f"{rng.randint(1, 200)}Gi"}
        try:
            found = fleet(pools=pools, runners={"a": requesting(**asked)}).runners["a"]
        except Refusal as error:
            advice = dict(re.findall(r"requests\.(\w+) to (\w+)", str(error)))
            if len(advice) < len(error.problems):
                continue  # not even the helper fits
            advised += 1
            found = fleet(pools=pools, runners={"a": requesting(**asked | advice)}).runners["a"]
        (pool,) = found.pools
        jobs = pool.jobs_per_node(found.slot)
        assert pool.free.holds(found.slot * jobs)
        assert not pool.free.holds(found.slot * (jobs + 1))
    assert advised > 40
