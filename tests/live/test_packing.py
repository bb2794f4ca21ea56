"""Where we say that generated fleets' slots go, against where the real scheduler and the stand-in autoscaler put them.

The fleets share one cluster. The sandbox's scheduler spreads pods where GKE's packs them, so slots of mixed sizes may
leave other gaps than ours, and take a node more or less.
"""

import random
from collections import Counter
from types import SimpleNamespace

import pytest
from pydantic.alias_generators import to_camel

from components import pod_spec
from components.gcp.node_pool import _node_config
from sandbox import wait_for
from sandbox.cluster import pool_of
from sandbox.gcp.record import NODE_POOL, Call
from sandbox.job_pod import job_pod
from tests.fleet.capacity.test_packing import apart
from tests.stacks import STANDARD, requesting, source
from warmfleet.fleet import anti_affinity
from warmfleet.fleet.capacity.packing import Packer
from warmfleet.fleet.manager import config_toml
from warmfleet.fleet.resolve import resolve

pytestmark = pytest.mark.sandbox

SEEDS = range(12)


def camel(settings):
    return {to_camel(key): value for key, value in settings.items()}


def a_fleet(seed):
    """One to three runners on three small pools, with their counts. The runners are in the order that we pack them."""
    rng = random.Random(seed)
    shapes = rng.sample([(spot, cpus) for spot in (True, False) for cpus in (4, 8, 16)], 3)
    pools = {
        f"s{seed}-{n}": {"spot": spot, "machineType": f"n2d-standard-{cpus}", "maxNodes": rng.randint(1, 2)}
        for n, (spot, cpus) in enumerate(shapes)
    }
    sizes = sorted(rng.sample(range(700, 3200, 100), 1 + seed % 3), reverse=True)
    runners = {f"r{n}": requesting(cpu=f"{cpu}m") | {"pools": list(pools)} for n, cpu in enumerate(sizes)}
    if seed % 2:
        runners["r0"] |= apart({"matchLabels": {"warmfleet/runner": "r0"}})
    fleet = resolve(source(pools=pools | {"standard": STANDARD}, runners=runners), fleet_id=f"wf-seed-{seed}")
    return fleet, [rng.randint(2, 7) for _ in runners]


def pause_pod(fleet, runner):
    container = {"name": "pause", "image": "pause", "resources": {"requests": runner.slot.quantities()}}
    alone = anti_affinity.of_pause_pods(runner)
    spec = camel(
        pod_spec.pod(runner.placement, anti_affinity=alone, containers=[container], priority_class_name="pause")
    )
    spec |= {"affinity": camel(spec["affinity"]), "securityContext": camel(spec["securityContext"])}
    metadata = {"generateName": "pause-", "namespace": runner.namespace, "labels": fleet.labels("pause", runner)}
    return {"kind": "Pod", "metadata": metadata, "spec": spec}


def pods_of(cluster, fleet, role="pause"):
    return cluster.api.find("Pod", f"warmfleet/fleet={fleet.id},warmfleet/role={role}")


def sizes_of(cluster, fleet):
    return Counter(map(pool_of, cluster.api.find("Node", f"warmfleet/fleet={fleet.id}")))


@pytest.fixture(scope="module")
def outcomes(cluster):
    """For each fleet: what we say, the nodes that it got, and how many of its slots got none."""
    cluster.autoscaler.idle_seconds = 600
    cluster.api.create({"kind": "PriorityClass", "metadata": {"name": "pause"}, "value": -10})
    fleets = list(map(a_fleet, SEEDS))
    for fleet, _ in fleets:
        for pool in fleet.runners["r0"].pools:
            config = camel(_node_config(pool, SimpleNamespace(email="")))
            limits = {"totalMaxNodeCount": pool.settings.max_nodes}
            sent = {"name": pool.name, "autoscaling": limits, "nodeConfig": config}
            cluster.gcp.add(Call("create", NODE_POOL, pool.name, pool.name, sent, {"location": "us-central1"}))
        for runner in fleet.active_runners:
            cluster.api.create({"kind": "Namespace", "metadata": {"name": runner.namespace}})
            cluster.api.create({"kind": "ServiceAccount", "metadata": {"name": "job", "namespace": runner.namespace}})

    def create(pod):
        pod["spec"]["serviceAccountName"] = "job"  # the default account may not be there yet
        cluster.api.create(pod)

    def is_settled(fleet):
        """Each pod has a node, or has been turned down by a scheduler that knows of all the nodes there can be."""
        waiting = [pod for pod in pods_of(cluster, fleet) if "nodeName" not in pod["spec"]]
        full = sizes_of(cluster, fleet) == {pool.name: pool.settings.max_nodes for pool in fleet.runners["r0"].pools}
        return not waiting or (full and all(map(would_not_fit, waiting)))

    def would_not_fit(pod):
        known = f"0/{len(cluster.api.find('Node'))} nodes"
        if any(each.get("message", "").startswith(known) for each in pod["status"].get("conditions", [])):
            return True
        # A change to a pod has the scheduler try it again.
        tries = pod["spec"]["tolerations"]
        more = {"tolerations": [*tries, {"key": f"again-{len(tries)}", "operator": "Exists"}]}
        cluster.api.patch("Pod", pod["metadata"]["name"], {"spec": more}, pod["metadata"]["namespace"])
        return False

    for turn in range(3):
        for fleet, counts in fleets:
            for _ in range(sum(counts[turn : turn + 1])):
                create(pause_pod(fleet, fleet.active_runners[turn]))
        wait_for(lambda: all(is_settled(fleet) for fleet, _ in fleets), "the slots to settle", timeout=300)
    return [
        SimpleNamespace(
            fleet=fleet,
            ours=Packer(fleet.active_runners).pack(counts),
            nodes=sizes_of(cluster, fleet),
            left=sum("nodeName" not in pod["spec"] for pod in pods_of(cluster, fleet)),
        )
        for fleet, counts in fleets
    ]


def test_slots_of_one_size_take_exactly_the_nodes_that_we_say(outcomes):
    alike = [each for each in outcomes if len(each.fleet.runners) == 1]
    assert [(each.nodes, each.left) for each in alike] == [(e.ours.added, sum(e.ours.left.values())) for e in alike]


def test_slots_of_mixed_sizes_take_the_nodes_that_we_say_to_within_one(outcomes):
    for each in outcomes:
        assert ((each.nodes - each.ours.added) + (each.ours.added - each.nodes)).total() <= 1, each.fleet.id
        assert abs(each.left - sum(each.ours.left.values())) <= 1, each.fleet.id
    assert {bool(each.left) for each in outcomes} == {True, False}


def test_a_job_that_keeps_apart_takes_the_place_of_a_slot(cluster, outcomes):
    fleet = next(each.fleet for each in outcomes if each.fleet.runners["r0"].one_job_per and each.left)
    before = sizes_of(cluster, fleet)
    jobs = [cluster.api.create(job_pod(config_toml.entry(fleet, fleet.runners["r0"]), [])) for _ in range(2)]
    assert len({cluster.wait_for_node(job)["metadata"]["name"] for job in jobs}) == 2
    assert sizes_of(cluster, fleet) == before
