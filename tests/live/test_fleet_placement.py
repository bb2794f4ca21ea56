"""Where pause pods, jobs and the manager land, as the real scheduler decides it."""

import pytest

from sandbox import Sandbox, policy, pool_of, wait_for
from tests.live.observe import empty_the_job_pools, names

pytestmark = pytest.mark.sandbox

# Five slots of prefer-spot.yaml fill one of its nodes.
SLOTS = 5


def nodes_of(sandbox, pods):
    return [sandbox.cluster.wait_for_node(pod) for pod in pods]


def pools_of(sandbox, pods):
    return {pool_of(node) for node in nodes_of(sandbox, pods)}


def is_unschedulable(sandbox, pod):
    status = sandbox.api.get("Pod", pod["metadata"]["name"], pod["metadata"]["namespace"])["status"]
    return any(condition.get("reason") == "Unschedulable" for condition in status.get("conditions", []))


def set_policy(sandbox, wanted):
    with sandbox.edit() as config:
        warm = config["warmfleet:runners"]["linux"]["warm"]
        before, warm["policies"] = warm["policies"], [wanted]
    if before != [wanted]:
        sandbox.up()


def start_afresh(sandbox):
    empty_the_job_pools(sandbox)
    sandbox.cluster.autoscaler.paused = False


@pytest.fixture(scope="module")
def sandbox(start_sandbox, examples):
    sandbox = start_sandbox(examples / "prefer-spot.yaml")
    # The second node has the job pools' taint, so only node affinity keeps pods off these two.
    sandbox.cluster.add_node("general")
    sandbox.cluster.add_node("general-preemptible", taints=["preemptible=true:NoSchedule"])
    return sandbox


@pytest.fixture
def fleet(sandbox):
    """The fleet in office hours, with no jobs and with spot in stock."""
    sandbox.cluster.autoscaler.spot_in_stock = True
    set_policy(sandbox, policy(SLOTS))
    start_afresh(sandbox)
    sandbox.wait_for_slots("linux", SLOTS)
    return sandbox


def test_pause_pods_take_spot_ci_nodes_and_leave_roomy_others(fleet):
    labels = [node["metadata"]["labels"] for node in nodes_of(fleet, fleet.pods("pause"))]
    assert [(each.get("ci"), each.get("cloud.google.com/gke-spot")) for each in labels] == [("true", "true")] * SLOTS


def test_with_spot_out_of_stock_pause_pods_and_jobs_fall_back(fleet):
    fleet.cluster.autoscaler.spot_in_stock = False
    start_afresh(fleet)
    assert pools_of(fleet, fleet.wait_for_slots("linux", SLOTS)) == {"fallback"}
    assert pools_of(fleet, [fleet.start_job("linux") for _ in range(SLOTS + 1)]) == {"fallback"}


def test_given_room_in_both_pools_a_job_and_a_pause_pod_prefer_spot(fleet):
    for name, labels in {"roomy-spot": {"cloud.google.com/gke-spot": "true"}, "roomier-on-demand": {}}.items():
        room = {"cpu": "8" if labels else "64"}
        fleet.cluster.add_node(name, {"ci": "true", **labels}, ["preemptible=true:NoSchedule"], room)
    fleet.cluster.wait_for_scheduler()
    assert pools_of(fleet, fleet.pods("pause")) == {"spot"}
    evicted = fleet.pods("pause")[0]
    fleet.api.evict(evicted)
    pods = [*fleet.wait_for_slots("linux", SLOTS), fleet.start_job("linux")]
    assert all("cloud.google.com/gke-spot" in node["metadata"]["labels"] for node in nodes_of(fleet, pods))


def test_a_job_evicts_a_pause_pod_which_comes_back_on_a_new_node(fleet):
    before, old_nodes = fleet.pods("pause"), names(fleet.api.find("Node"))
    node = fleet.cluster.wait_for_node(fleet.start_job("linux"))["metadata"]["name"]
    after = fleet.wait_for_slots("linux", SLOTS)

    assert [pod["spec"]["nodeName"] for pod in before if pod["metadata"]["name"] not in names(after)] == [node]
    (replacement,) = [pod for pod in after if pod["metadata"]["name"] not in names(before)]
    assert replacement["spec"]["nodeName"] not in old_nodes


def test_each_ready_pause_pod_is_room_for_one_job_with_no_new_node(fleet):
    fleet.cluster.autoscaler.paused = True
    warm_nodes = {pod["spec"]["nodeName"] for pod in fleet.pods("pause")}
    assert names(nodes_of(fleet, [fleet.start_job("linux") for _ in range(SLOTS)])) == warm_nodes


def test_a_job_with_no_room_waits_rather_than_take_the_standard_pool_or_another_node(fleet):
    fleet.cluster.autoscaler.paused = True
    nodes_of(fleet, [fleet.start_job("linux") for _ in range(SLOTS)])
    one_too_many = fleet.start_job("linux")
    wait_for(lambda: is_unschedulable(fleet, one_too_many), "the scheduler's verdict")
    assert fleet.cluster.node_of(one_too_many) is None


def test_the_manager_and_the_scaler_keep_to_the_standard_pool_though_job_nodes_have_room(fleet):
    fleet.cluster.wait_for_node(fleet.start_job("linux"))
    fleet.wait_for_slots("linux", SLOTS)
    (old,) = fleet.pods("manager")
    fleet.api.delete("Pod", old["metadata"]["name"], old["metadata"]["namespace"], now=True)
    assert pools_of(fleet, wait_for(lambda: fleet.pods("manager"), "a new manager")) == {"standard"}

    spec = fleet.api.get("CronJob", "scaler", fleet.namespace())["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    scaler = fleet.api.create(
        {"kind": "Pod", "metadata": {"name": "probe", "namespace": fleet.namespace()}, "spec": spec}
    )
    assert pools_of(fleet, [scaler]) == {"standard"}
    fleet.api.delete("Pod", "probe", fleet.namespace(), now=True)


def test_off_hours_the_job_pools_reach_zero_and_the_manager_stays(fleet):
    manager = names(fleet.pods("manager", ready=True))
    set_policy(fleet, policy(SLOTS, in_force=False))
    # The manager and the watcher may hold a standard node each, since the stand-in never moves a pod.
    wait_for(lambda: fleet.cluster.pool_sizes().keys() == {"standard"}, "the job pools to reach zero")
    assert fleet.pods("pause") == []
    assert names(fleet.pods("manager", ready=True)) == manager
    assert pools_of(fleet, fleet.pods("manager")) == {"standard"}
    # A job at night wakes a job pool.
    assert pools_of(fleet, [fleet.start_job("linux")]) == {"spot"}


def test_self_hosted_jobs_reach_the_tainted_nodes_and_only_those(examples):
    with Sandbox(examples / "self-hosted.yaml", add_nodes=False) as sandbox:
        taint, small = ["dedicated=builds:NoSchedule"], {"cpu": "2500m"}
        sandbox.cluster.add_node("infra", {"role": "infra"})
        sandbox.cluster.add_node("plain")
        sandbox.cluster.add_node("same-taint", {"role": "other"}, taint)
        sandbox.cluster.add_node("other-taint", {"role": "builds"}, ["dedicated=databases:NoSchedule"])
        sandbox.cluster.add_node("builds-1", {"role": "builds"}, taint, small)
        sandbox.cluster.add_node("builds-2", {"role": "builds"}, taint, small)
        sandbox.up()

        jobs = [sandbox.start_job("builds") for _ in range(4)]
        assert names(nodes_of(sandbox, jobs)) == {"builds-1", "builds-2"}
        assert jobs[0]["spec"]["containers"][0]["securityContext"]["privileged"]
        one_too_many = sandbox.start_job("builds")
        wait_for(lambda: is_unschedulable(sandbox, one_too_many), "the scheduler's verdict")
        assert names(nodes_of(sandbox, sandbox.pods("manager"))) == {"infra"}
        assert sandbox.cluster.gcp.calls() == []
