"""Tests share a control plane, so one cluster must leave nothing for the next."""

import pytest

from sandbox import Cluster, wait_for
from sandbox.control_plane import stand_in_crd

pytestmark = pytest.mark.sandbox

COLUMNS = "--output=custom-columns=:.kind,:.metadata.namespace,:.metadata.name"


def everything(cluster):
    """Each kind that the API server can list, and the kind, namespace and name of each object."""
    kinds = cluster.kubectl("api-resources", "--verbs=list", "--output=name").stdout.split()
    objects = cluster.kubectl("get", ",".join(kinds), "--all-namespaces", COLUMNS).stdout.splitlines()
    return {*kinds, *(" ".join(line.split()) for line in objects)}


def litter(cluster):
    return {line for line in everything(cluster) if "litter" in line}


def run_a_pod(cluster):
    """This needs the controllers, the scheduler and the kubelet, and leaves objects that each of them made."""
    cluster.add_node("litter")
    cluster.api.create({"kind": "Namespace", "metadata": {"name": "litter", "finalizers": ["example.com/never"]}})
    cluster.kubectl("create", "deployment", "litter", "--image=example", "--namespace=litter")
    wait_for(lambda: [pod["status"]["phase"] for pod in cluster.api.find("Pod")] == ["Running"], "the pod to run")


def test_the_next_cluster_gets_the_same_control_plane_with_nothing_left_on_it():
    with Cluster() as first:
        at_first = {line for line in everything(first) if not line.startswith("Event ")}
        first.api.create(stand_in_crd("litter.example.com", "Crumb", "Cluster"))
        first.kubectl("create", "clusterrolebinding", "litter", "--clusterrole=cluster-admin", "--user=anybody")
        run_a_pod(first)
        wait_for(lambda: {"crumbs.litter.example.com", "Node <none> litter"} <= litter(first), "the new kind")

    with Cluster() as second:
        assert second.control_plane is first.control_plane
        # The API server's list of kinds follows etcd after a moment.
        wait_for(lambda: "litter" not in second.kubectl("api-resources", check=False).stdout, "the new kind to go")
        assert litter(second) == set()
        assert second.kubectl("auth", "can-i", "list", "pods", "--as=anybody", check=False).stdout == "no\n"
        run_a_pod(second)
        wait_for(lambda: everything(second) >= at_first, "the controllers to put back what they make")
