"""The stand-ins around a real control plane, with no Pulumi."""

import fcntl
import time
from contextlib import suppress

import pytest

from sandbox import ApiError, wait_for
from sandbox.gcp.record import NODE_POOL, Call
from sandbox.standins.nodes import allocatable, pool_node

pytestmark = pytest.mark.sandbox


def send_pool(cluster, name, op="create", limits=(0, 2), initial=0, **node_config):
    autoscaling = {"totalMinNodeCount": limits[0], "totalMaxNodeCount": limits[1]}
    inputs = {"name": name, "initialNodeCount": initial, "autoscaling": autoscaling, "nodeConfig": node_config}
    cluster.gcp.add(Call(op, NODE_POOL, name, name, inputs, {"location": "us-central1"}))


def pool_nodes(cluster, name):
    return cluster.api.find("Node", f"cloud.google.com/gke-nodepool={name}")


def start_pod(cluster, name, container=None, **spec):
    containers = [{"name": "main", "image": "example", **(container or {})}]
    metadata = {"name": name, "namespace": "default", "labels": {"name": name}}
    return cluster.api.create({"kind": "Pod", "metadata": metadata, "spec": {"containers": containers, **spec}})


def status(cluster, name):
    return cluster.api.get("Pod", name, "default")["status"]


def run_job(cluster, name, container, **spec):
    containers = [{"name": "main", "image": "python", "terminationMessagePolicy": "FallbackToLogsOnError", **container}]
    template = {"spec": {"restartPolicy": "Never", "nodeName": "own", "containers": containers, **spec}}
    metadata = {"name": name, "namespace": "default"}
    cluster.api.create({"kind": "Job", "metadata": metadata, "spec": {"backoffLimit": 0, "template": template}})


def job_pod(cluster, name, *phases):
    pods = cluster.api.find("Pod", f"job-name={name}")
    return next((pod for pod in pods if pod["status"]["phase"] in phases), None)


@pytest.fixture(scope="module", autouse=True)
def own_node(cluster):
    cluster.add_node("own", taints=["own=true:NoSchedule"])


@pytest.mark.parametrize(
    ("machine", "cpu"),
    [("e2-standard-4", "3320m"), ("e2-medium", "340m"), ("n2-custom-4-8192", "3320m"), ("new", "15290m")],
)
def test_a_node_offers_what_gke_leaves_of_the_machine(machine, cpu):
    assert allocatable(machine, {})["cpu"] == cpu


def test_gke_taints_arm_and_gpu_nodes_by_itself():
    config = {"machineType": "c4a-standard-8", "guestAccelerators": [{"type": "nvidia-l4", "count": 2}]}
    node = pool_node({"name": "pool", "nodeConfig": config}, "us-central1-a")
    assert [taint["key"] for taint in node.taints] == ["kubernetes.io/arch", "nvidia.com/gpu"]
    assert (node.labels["kubernetes.io/arch"], node.allocatable["nvidia.com/gpu"]) == ("arm64", "2")


def test_a_pool_starts_in_each_zone_shrinks_to_its_minimum_follows_updates_and_goes(cluster):
    cluster.autoscaler.paused = True
    send_pool(cluster, "life", limits=(1, 3), initial=1, labels={"old": "true"})
    wait_for(lambda: len(pool_nodes(cluster, "life")) == 3)
    cluster.autoscaler.paused = False
    wait_for(lambda: len(pool_nodes(cluster, "life")) == 1)

    taint = {"key": "a", "value": "b", "effect": "NO_SCHEDULE"}
    send_pool(cluster, "life", "update", limits=(1, 3), labels={"new": "true"}, taints=[taint])
    (node,) = wait_for(lambda: cluster.api.find("Node", "new,!old"))
    assert node["spec"]["taints"] == [taint | {"effect": "NoSchedule"}]

    send_pool(cluster, "life", "delete")
    wait_for(lambda: not pool_nodes(cluster, "life"))


def test_pools_grow_spot_first_and_within_their_limits(cluster):
    for name in ("dear", "spot"):
        send_pool(cluster, name, machineType="e2-standard-4", spot=name == "spot", labels={"grow": "true"})
    big, where = {"resources": {"requests": {"cpu": "3"}}}, {"grow": "true"}
    nodes = [cluster.wait_for_node(start_pod(cluster, f"big-{index}", big, nodeSelector=where)) for index in range(3)]
    assert [node["metadata"]["labels"]["cloud.google.com/gke-nodepool"] for node in nodes] == ["spot", "spot", "dear"]


def test_a_pool_grows_for_a_pod_of_priority_minus_ten_but_not_for_a_lower_one(cluster):
    def start_at_priority(name):
        with suppress(ApiError):  # A pod is refused until the API server's cache has its class.
            return start_pod(cluster, name, nodeSelector={name: "true"}, priorityClassName=name)

    # Each pod has a pool of its own, since an expendable pod may take a node that was added for another.
    for name, priority in {"expendable": -11, "lowest": -10}.items():
        send_pool(cluster, name, labels={name: "true"})
        cluster.api.create({"kind": "PriorityClass", "metadata": {"name": name}, "value": priority})
    wait_for(lambda: start_at_priority("expendable"))
    wait_for(lambda: "Unschedulable" in str(status(cluster, "expendable")), "the scheduler's verdict")
    # The autoscaler hears of pods in order, so it has weighed the first by the time it acts on this one.
    cluster.wait_for_node(wait_for(lambda: start_at_priority("lowest")))
    assert pool_nodes(cluster, "expendable") == []


def test_an_idle_node_outlasts_its_cordon_by_the_time_that_a_slow_scheduler_needs(cluster):
    began = time.monotonic()
    send_pool(cluster, "idle", labels={"idle": "true"})
    cluster.wait_for_node(start_pod(cluster, "brief", nodeSelector={"idle": "true"}))
    cluster.api.delete("Pod", "brief", "default", now=True)
    wait_for(lambda: not pool_nodes(cluster, "idle"), "the node to go")
    assert time.monotonic() - began > cluster.autoscaler.idle_seconds + 2


def test_pods_that_repel_each_other_get_a_node_each(cluster):
    send_pool(cluster, "apart", labels={"apart": "true"})
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    pods = [start_pod(cluster, f"apart-{n}", nodeSelector={"apart": "true"}, affinity=affinity) for n in range(2)]
    assert len({cluster.wait_for_node(pod)["metadata"]["name"] for pod in pods}) == 2


def test_a_held_pod_stays_terminating_while_another_goes(cluster):
    with cluster.kubelet.holding({"name": "held"}):
        for name in ("held", "free"):
            start_pod(cluster, name, nodeName="own")
            cluster.api.delete("Pod", name, "default")
        wait_for(lambda: not cluster.api.find("Pod", "name=free"))
        assert cluster.api.find("Pod", "name=held")
    wait_for(lambda: not cluster.api.find("Pod", "name=held"))


def test_a_pod_waits_for_its_image_and_for_its_secret(cluster):
    def reason():
        states = status(cluster, "waits").get("containerStatuses", [])
        return states and states[0]["state"].get("waiting", {}).get("reason")

    cluster.kubelet.unpullable.add("gone")
    start_pod(cluster, "waits", {"image": "gone", "envFrom": [{"secretRef": {"name": "late"}}]}, nodeName="own")
    wait_for(lambda: reason() == "ImagePullBackOff")
    cluster.kubelet.unpullable.clear()
    wait_for(lambda: reason() == "CreateContainerConfigError")
    assert status(cluster, "waits")["phase"] == "Pending"
    cluster.api.create({"kind": "Secret", "metadata": {"name": "late", "namespace": "default"}})
    wait_for(lambda: status(cluster, "waits")["phase"] == "Running")


def test_a_jobs_python_runs_with_its_own_files_and_never_sees_the_real_gitlab(cluster):
    program = (
        "import os, sys; print(open(sys.argv[1]).read(), os.environ['WHO'], os.environ['GITLAB_URL']); import yaml"
    )
    metadata = {"name": "files", "namespace": "default"}
    cluster.api.create({"kind": "ConfigMap", "metadata": metadata, "data": {"main": program, "text": "hello"}})
    items = [{"key": "main", "path": "tool/__main__.py"}, {"key": "text", "path": "text"}]
    container = {
        "command": ["python", "-m", "tool", "/app/text"],
        "workingDir": "/app",
        "volumeMounts": [{"name": "files", "mountPath": "/app"}],
        "env": [
            {"name": "WHO", "valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['job-name']"}}},
            {"name": "GITLAB_URL", "value": "https://gitlab.example.com"},
        ],
    }
    run_job(cluster, "files", container, volumes=[{"name": "files", "configMap": {"name": "files", "items": items}}])
    pod = wait_for(lambda: job_pod(cluster, "files", "Succeeded", "Failed"))
    assert f"hello files {cluster.gitlab.url}\n" in cluster.kubectl("logs", "job/files").stdout
    assert "No module named 'yaml'" in pod["status"]["containerStatuses"][0]["state"]["terminated"]["message"]


def test_deleting_a_job_ends_its_process(cluster, tmp_path):
    lock = tmp_path / "lock"
    program = (
        f"import fcntl, time; f = open({str(lock)!r}, 'w'); fcntl.flock(f, 2); print(1, flush=True); time.sleep(600)"
    )
    run_job(cluster, "hangs", {"command": ["python", "-c", program]})
    pod = wait_for(lambda: job_pod(cluster, "hangs", "Running"))
    wait_for(lambda: cluster.kubelet.logs(pod))
    cluster.api.delete("Job", "hangs", "default")
    wait_for(lambda: not cluster.api.find("Pod", "job-name=hangs"))
    with lock.open() as file:
        assert fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB) is None  # It raises while the process lives.
