"""What real pipelines need: other hardware, warm images, mirrors, a strict order of pools, and metrics."""

import json

import pytest

from sandbox import policy, pool_of, wait_for
from tests.live.observe import ON_GKE, changes, manager, names

pytestmark = pytest.mark.sandbox

MIRROR = "mirror.example.com"
BAD_IMAGE = f"{MIRROR}/no-such-image:1"
WARM = {"policies": [policy(1)]}
STACK = ON_GKE | {
    "warmfleet:cluster": {"endpoint": "dns", "natAddresses": 2},
    "warmfleet:images": {
        "manager": f"{MIRROR}/runner",
        "helper": f"{MIRROR}/helper",
        "pause": f"{MIRROR}/pause:3.10",
        "python": f"{MIRROR}/python:3.13",
        "job": f"{MIRROR}/alpine:3.22",
        "dockerHubMirror": f"https://{MIRROR}",
    },
    "warmfleet:pools": {
        "standard": {"machineType": "e2-standard-2", "minNodes": 1},
        "spot": {"spot": True},
        "on-demand": {},
        "arm": {"machineType": "c4a-standard-4", "zones": ["us-central1-a"]},
        "gpu": {"machineType": "g2-standard-8", "gpu": {"type": "nvidia-l4"}, "zones": ["us-central1-a"]},
        "docker": {"machineType": "n2d-standard-8"},
        "small": {"machineType": "n2d-standard-2"},
    },
    "warmfleet:runners": {
        "linux": {"computeClass": True, "googleIdentity": True, "warm": WARM},
        "arm": {"pools": ["arm"], "warm": WARM | {"prepull": True}},
        "gpu": {"pools": ["gpu"], "gpus": 1, "warm": WARM},
        "docker": {"pools": ["docker"], "docker": True, "warm": WARM},
        "cold": {"pools": ["small"], "warm": WARM | {"prepull": [BAD_IMAGE]}},
    },
}


@pytest.fixture(scope="module")
def fleet(start_sandbox):
    sandbox = start_sandbox(STACK)
    sandbox.cluster.kubelet.unpullable.add(BAD_IMAGE)
    sandbox.up()
    return sandbox


def images(pod):
    return [container["image"] for container in pod["spec"].get("initContainers", []) + pod["spec"]["containers"]]


@pytest.mark.parametrize(("runner", "pool"), [("linux", "spot"), ("arm", "arm"), ("gpu", "gpu"), ("docker", "docker")])
def test_a_job_starts_on_the_node_that_its_pause_pod_warmed(fleet, runner, pool):
    (pause,) = fleet.wait_for_slots(runner, 1)
    services = ["docker:dind"] if runner == "docker" else []
    node = fleet.cluster.wait_for_node(fleet.start_job(runner, services))
    assert (pool_of(node), node["metadata"]["name"]) == (pool, pause["spec"]["nodeName"])
    wait_for(lambda: fleet.pods("job", runner, ready=True), "all that the job mounts to exist")


def test_an_arm64_job_gets_the_arm64_helper_which_its_pause_pod_has_pulled(fleet):
    version = images(manager(fleet))[0].rpartition("-")[2]
    job = images(fleet.job_pod("arm"))
    assert f"{MIRROR}/helper:arm64-{version}" in job
    assert set(job) <= set(images(fleet.wait_for_slots("arm", 1)[0]))


def test_a_gpu_slot_and_a_gpu_job_each_hold_a_gpu(fleet):
    for pod in (*fleet.wait_for_slots("gpu", 1), fleet.job_pod("gpu")):
        assert pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] == "1"


def test_docker_gets_its_certificates_an_mtu_that_fits_and_the_mirror(fleet):
    pod = fleet.job_pod("docker", ["docker:dind"])
    build, _, daemon = pod["spec"]["containers"]
    assert all("/certs/client" in [mount["mountPath"] for mount in each["volumeMounts"]] for each in (build, daemon))
    (name,) = [volume["configMap"]["name"] for volume in pod["spec"]["volumes"] if "configMap" in volume]
    settings = json.loads(fleet.api.get("ConfigMap", name, fleet.namespace("docker"))["data"]["daemon.json"])
    assert settings["mtu"] == int(settings["default-network-opts"]["bridge"]["com.docker.network.driver.mtu"]) <= 1460
    assert settings["registry-mirrors"] == [f"https://{MIRROR}"]


def test_a_pause_pod_whose_image_cannot_be_pulled_holds_its_slot_all_the_same(fleet):
    (pause,) = wait_for(lambda: [p for p in fleet.pods("pause", "cold") if "ImagePull" in json.dumps(p)], "the pull")
    # The node has room for one slot, so the job has to take this one.
    assert fleet.cluster.wait_for_node(fleet.start_job("cold"))["metadata"]["name"] == pause["spec"]["nodeName"]
    assert names([pause]).isdisjoint(names(fleet.pods("pause", "cold")))


def test_every_image_can_come_from_a_mirror(fleet):
    # This reads templates, since the pod of a finished Job goes when its node is scaled down.
    owners = [each for kind in ("Deployment", "Job") for each in fleet.api.find(kind, "warmfleet/fleet")]
    roles = {each["metadata"]["labels"]["warmfleet/role"] for each in owners}
    assert roles >= {"manager", "watcher", "scaler", "token-check", "pause"}
    pods = [each["spec"]["template"] for each in owners] + [fleet.job_pod("linux")]
    assert {image.partition("/")[0] for pod in pods for image in images(pod)} == {MIRROR}


def test_the_compute_class_lists_gkes_own_names_for_the_pools_in_order(fleet):
    (found,) = fleet.api.find("ComputeClass")
    pools = {
        c.inputs["nodeConfig"]["labels"]["warmfleet/pool"]: c.inputs for c in fleet.cluster.gcp.resources("NodePool")
    }
    assert found["spec"]["priorities"] == [{"nodepools": [pools[name]["name"]]} for name in ("spot", "on-demand")]

    key, name = "cloud.google.com/compute-class", found["metadata"]["name"]
    for config in (pools["spot"]["nodeConfig"], pools["on-demand"]["nodeConfig"]):
        assert config["labels"][key] == name
        assert {"key": key, "value": name, "effect": "NO_SCHEDULE"} in config["taints"]
    for pod in (*fleet.wait_for_slots("linux", 1), fleet.job_pod("linux")):
        assert pod["spec"]["nodeSelector"] == {key: name}


def test_managed_prometheus_is_pointed_at_the_managers_metrics(fleet):
    (monitoring,) = fleet.api.find("PodMonitoring", "warmfleet/role=manager", fleet.namespace())
    selector = ",".join(map("=".join, monitoring["spec"]["selector"]["matchLabels"].items()))
    (pod,) = fleet.api.find("Pod", selector, fleet.namespace())
    ports = {port["name"]: port["containerPort"] for port in pod["spec"]["containers"][0]["ports"]}
    assert fleet.config_toml()["listen_address"] == f":{ports[monitoring['spec']['endpoints'][0]['port']]}"


def test_the_outputs_give_what_allow_lists_and_iam_grants_need(fleet):
    outputs, gcp = fleet.outputs(), fleet.cluster.gcp
    assert sorted(outputs["natAddresses"]) == sorted(call.outputs["address"] for call in gcp.resources("Address"))
    account = fleet.api.get("ServiceAccount", "job", fleet.namespace("linux"))
    assert outputs["googleIdentities"] == {
        "linux": account["metadata"]["annotations"]["iam.gke.io/gcp-service-account"]
    }
    assert outputs["getCredentials"].endswith("--dns-endpoint")


def test_none_of_it_leaves_a_difference_after_a_refresh(fleet):
    assert changes(fleet.preview("--refresh")) == set()
