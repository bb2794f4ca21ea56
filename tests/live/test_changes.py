"""What a change to the stack file touches, by the real engine's preview, and what a drain may evict."""

import copy

import pytest

from sandbox import ApiError, policy, wait_for
from tests.live.observe import ON_GKE, changes, manager, names, slots, strays

pytestmark = pytest.mark.sandbox

STACK = ON_GKE | {
    "warmfleet:pools": {
        "standard": {"machineType": "e2-standard-2", "minNodes": 1},
        "spot": {"spot": True},
        "on-demand": {},
        "spare": {"machineType": "n1-standard-8", "gpu": {"type": "nvidia-tesla-t4"}},
    },
    "warmfleet:runners": {
        "linux": {"pools": ["spot", "on-demand"], "warm": {"policies": [policy(1)]}},
        "deploy": {"pools": ["on-demand"], "warm": {"policies": [policy(1)]}},
    },
}
MANAGER_ROLLS = {
    ("replace", "ConfigMap", "fleet-manager-config"),
    ("replace", "Job", "fleet-manager-token-check"),
    ("update", "Deployment", "fleet-manager"),
}
SCALER_RUNS = {("replace", "Job", "fleet-scaler")}
NEW_PLAN = SCALER_RUNS | {("replace", "ConfigMap", "fleet-scaler-plan"), ("update", "CronJob", "fleet-scaler")}


@pytest.fixture(scope="module")
def sandbox(start_sandbox):
    sandbox = start_sandbox(STACK)
    sandbox.up()
    return sandbox


@pytest.fixture
def deployed(sandbox):
    """The sandbox with STACK deployed, even after the one test that deploys another schedule."""
    if slots(sandbox, "linux") != 1:
        sandbox.write(STACK)
        sandbox.up()
    return sandbox


@pytest.fixture
def config():
    return copy.deepcopy(STACK)


def previewed(sandbox, config):
    """The preview's changes but for the watcher's, as it is told of every pool and runner, and no job needs it."""
    sandbox.write(config)
    watchers = ("fleet-watcher", "fleet-watcher-plan")
    return {step for step in changes(sandbox.preview()) if step[2] not in watchers}


def test_pools_come_and_go_in_any_order_and_touch_nothing_else(deployed, config):
    pools = config["warmfleet:pools"]
    del pools["spare"]
    config["warmfleet:pools"] = {"added": {}, **dict(reversed(pools.items()))}
    config["warmfleet:runners"] = dict(reversed(config["warmfleet:runners"].items()))
    assert previewed(deployed, config) == {
        ("create", "NodePool", "fleet-added"),
        ("delete", "NodePool", "fleet-spare"),
    }


def test_a_changed_pool_is_a_new_pool_and_only_the_pods_that_reach_it_follow(deployed, config):
    pools = config["warmfleet:pools"]
    pools["standard"] |= {"minNodes": 4}
    pools["spot"] |= {"machineType": "n2d-standard-8"}
    pools["on-demand"] |= {"labels": {"a": "b"}}
    del pools["spare"]["gpu"]
    assert previewed(deployed, config) == MANAGER_ROLLS | SCALER_RUNS | {
        ("update", "NodePool", "fleet-standard"),
        ("update", "NodePool", "fleet-on-demand"),
        *((op, "NodePool", pool) for op in ("create", "delete") for pool in ("fleet-spot", "fleet-spare")),
        ("update", "Deployment", "fleet-linux"),
    }


def test_a_new_runner_and_a_new_order_of_pools_replace_no_pool_namespace_or_pause_deployment(deployed, config):
    runners = config["warmfleet:runners"]
    runners["linux"]["pools"].reverse()
    config["warmfleet:runners"] = {"added": {"warm": {"policies": [policy(1)]}}, **runners}
    steps = previewed(deployed, config)
    created = {step for step in steps if step[0] == "create"}
    assert {name for _, _, name in created} == {
        f"fleet{part}-added" for part in ("", "-scaler", "-sweeper", "-watcher")
    }
    assert steps - created == MANAGER_ROLLS | NEW_PLAN | {
        ("update", "Secret", "fleet-manager-serving"),
        ("update", "CronJob", "fleet-sweeper"),
        ("replace", "Secret", "fleet-manager-tokens"),
        ("update", "Deployment", "fleet-linux"),
    }


@pytest.mark.parametrize("endpoint", ["dns", "private"])
def test_another_endpoint_replaces_nothing(deployed, config, endpoint):
    network = {"warmfleet:cluster": {"endpoint": endpoint}}
    steps = previewed(deployed, config | network)
    assert ("update", "Cluster", "fleet") in steps
    assert steps <= {("update", "Cluster", "fleet"), ("update", "kubernetes", "fleet")}


def test_a_drain_is_refused_a_running_job_and_allowed_a_pause_pod(deployed):
    job = deployed.start_job("linux")
    wait_for(lambda: deployed.pods("job", ready=True), "the job to run")
    budget = lambda: deployed.api.get("PodDisruptionBudget", "jobs", deployed.namespace("linux"))  # noqa: E731
    wait_for(lambda: budget()["status"]["currentHealthy"] == 1, "the budget to count the job")
    with pytest.raises(ApiError, match=r"429.*disruption budget"):
        deployed.api.evict(job)

    (pause,) = deployed.wait_for_slots("linux", 1)
    deployed.api.evict(pause)
    assert names(deployed.wait_for_slots("linux", 1)) != names([pause])
    # The manager can still end it.
    as_manager = deployed.api.as_service_account("manager", deployed.namespace())
    as_manager.delete("Pod", job["metadata"]["name"], job["metadata"]["namespace"], now=True)
    assert deployed.pods("job") == []


def test_a_schedule_change_touches_the_scaler_alone_even_while_gitlab_is_down(deployed, config, monkeypatch):
    config["warmfleet:runners"]["linux"]["warm"] = {"policies": [policy(5)], "maxPods": 3, "leadTime": "7m"}
    assert previewed(deployed, config) == NEW_PLAN
    assert "never more than 3 slots" in deployed.pulumi("preview", "--diff").stdout

    before, checks = names([manager(deployed)]), len(deployed.cluster.gitlab.calls)
    monkeypatch.setattr(deployed.cluster.gitlab, "down", True)
    deployed.up()
    assert slots(deployed, "linux") == 3
    assert (names([manager(deployed)]), len(deployed.cluster.gitlab.calls)) == (before, checks)
    assert strays(deployed) == []
