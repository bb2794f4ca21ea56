"""Our verdicts on generated pools and runners, against where the real scheduler binds their pods.

One more label in a pod's selector keeps it to the node of its trial, so that all trials can run at once.
"""

import random
import tomllib
from collections import Counter, defaultdict
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from pydantic.alias_generators import to_camel

from components import pod_spec
from components.gcp.node_pool import _node_config
from sandbox import wait_for
from sandbox.job_pod import job_pod
from sandbox.standins.nodes import pool_node
from warmfleet.config.source import Source
from warmfleet.fleet.manager import config_toml
from warmfleet.fleet.model import Runner
from warmfleet.fleet.pools import Pool
from warmfleet.fleet.resolve import resolve
from warmfleet.quantity import MIB

pytestmark = pytest.mark.sandbox

SEEDS = range(8)
MOST_PODS = 4  # in one trial, which is one too many for a slot that is a third of a node

PAUSE = {"name": "pause", "image": "pause"}
ZONES = ["us-central1-a", "us-central1-b"]
MACHINES = ["n2d-standard-4", "e2-standard-2", "e2-medium", "n1-highcpu-8", "c4-highmem-4", "t2a-standard-4"]
EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"]
POOLS = ["p0", "p1", "p2"]
OWN_LABELS = {"team": ["a", "b", ""], "tier": ["1", "08", "20", "high"]}
LABELS = OWN_LABELS | {
    "warmfleet/pool": POOLS,
    "kubernetes.io/arch": ["amd64", "arm64"],
    "kubernetes.io/os": ["linux"],
    "kubernetes.io/hostname": ["a-node"],
    "node.kubernetes.io/instance-type": MACHINES,
    "topology.kubernetes.io/zone": ZONES,
    "topology.kubernetes.io/region": ["us-central1", "us-east1"],
    "cloud.google.com/gke-spot": ["true", "false"],
    "cloud.google.com/gke-provisioning": ["spot", "standard"],
    "cloud.google.com/gke-accelerator": ["nvidia-tesla-t4"],
    "cloud.google.com/gke-nodepool": POOLS,
    "cloud.google.com/machine-family": ["n2d", "e2", "t2a"],
}
OWN_TAINTS = {"ci": ["true", "big", ""], "example.com/team": ["a", "b"]}
ADDED_TAINTS = {"warmfleet/jobs": ["true"], "kubernetes.io/arch": ["arm64"], "nvidia.com/gpu": ["present"]}


def some(rng, choices, most, least=0):
    return rng.sample(list(choices), rng.randint(least, min(most, len(choices))))


def pairs(rng, table, most):
    return {key: rng.choice(table[key]) for key in some(rng, table, most)}


def a_pool(rng):
    pool = {
        "machineType": rng.choice(MACHINES),
        "spot": rng.random() < 0.5,
        "diskGb": rng.choice([30, 100, 375]),
        "zones": ZONES if rng.random() < 0.25 else [rng.choice(ZONES)],
        "labels": {key: rng.choice(values) for key, values in OWN_LABELS.items() if rng.random() < 0.7},
    }
    if rng.random() < 0.8:
        kinds = some(rng, [(key, effect) for key in OWN_TAINTS for effect in EFFECTS], 3)
        pool["taints"] = [f"{key}={rng.choice(OWN_TAINTS[key])}:{effect}" for key, effect in kinds]
    if rng.random() < 0.3:
        pool |= {"machineType": "n1-standard-4", "gpu": {"type": "nvidia-tesla-t4", "count": rng.choice([1, 2])}}
    return pool


def a_toleration(rng):
    taints = rng.choice([OWN_TAINTS, OWN_TAINTS, ADDED_TAINTS])
    key = rng.choice(list(taints))
    value, effect = rng.choice(taints[key]), rng.choice(EFFECTS)
    spellings = [
        f"{key}={value}:{effect}",
        f"{key}={value}",
        f"{key}:{effect}",
        key,
        {"key": key, "value": value, "effect": effect},
        {"key": key, "operator": "Equal", "value": value},
        {"key": key, "operator": "Exists", "effect": effect},
        {"operator": "Exists", "effect": effect},
        {"operator": "Exists"},
    ]
    return rng.choice(spellings)


def a_requirement(rng):
    operator = rng.choice(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
    if operator in ("Gt", "Lt"):
        return {"key": "tier", "operator": operator, "values": [rng.choice(["1", "8", "20"])]}
    key = rng.choice(list(LABELS))
    return {"key": key, "operator": operator, "values": some(rng, LABELS[key], 3, 1) if "In" in operator else []}


def a_node_name(rng):
    return {"key": "metadata.name", "operator": rng.choice(["In", "NotIn"]), "values": ["a-node"]}


def a_term(rng):
    term = {"matchExpressions": [a_requirement(rng) for _ in range(rng.randint(1, 2))]}
    if rng.random() < 0.15:
        term["matchFields"] = [a_node_name(rng)]
    return term


def a_runner(rng, pools):
    home = pools[rng.choice(POOLS)]
    runner = {"gpus": int(rng.random() < (0.6 if home.gpus else 0.1)), "warm": {"services": rng.randint(0, 1)}}
    if rng.random() < 0.5:
        runner |= {"pools": list(dict.fromkeys([*some(rng, POOLS, 3), home.name])), "computeClass": rng.random() < 0.15}
    if "pools" not in runner or rng.random() < 0.5:
        runner["tolerations"] = [a_toleration(rng) for _ in range(rng.randint(1, 5))]
        runner["tolerations"] += [str(taint) for taint in home.node_taints if rng.random() < 0.8]
        runner["nodeSelector"] = pairs(rng, LABELS, 1) if rng.random() < 0.25 else {}
        affinity = runner["nodeAffinity"] = {}
        if terms := [a_term(rng) for _ in range(rng.randint(0, 3))]:
            affinity["requiredDuringSchedulingIgnoredDuringExecution"] = {"nodeSelectorTerms": terms}
        if rng.random() < 0.3:
            affinity["preferredDuringSchedulingIgnoredDuringExecution"] = [{"weight": 50, "preference": a_term(rng)}]
    return runner | {"resources": near_the_edge(rng, home.free, runner["warm"]["services"])}


def runners_with_one_rule(rng):
    """Runners with a single rule each, since one misjudged rule among many seldom changes the verdict."""
    zone = {"key": "topology.kubernetes.io/zone", "operator": "In", "values": [rng.choice(ZONES)]}
    rules = [zone, *(a_requirement(rng) for _ in range(4))]
    for term in [{"matchFields": [a_node_name(rng)]}, *({"matchExpressions": [rule]} for rule in rules)]:
        affinity = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        yield {"tolerations": [{"operator": "Exists"}], "nodeAffinity": affinity}
    for _ in range(2):
        yield {"tolerations": [a_toleration(rng), a_toleration(rng)]}


def near_the_edge(rng, free, services):
    """A slot of just about a node, or a half or a third of one.

    The stand-in has its own estimate of what the OS takes of memory and disk, so those keep 1% from the edge.
    """
    share, over = rng.randint(1, 3), rng.random() < 0.5
    edges = {
        "cpu": f"{free.cpu // share + over - 10 * (1 + services)}m",
        **{
            key: f"{int(room / MIB / share * (1.01 if over else 0.99)) - 32 * (1 + services)}Mi"
            for key, room in (("memory", free.memory), ("ephemeral-storage", free.disk))
        },
    }
    small = {"cpu": "10m", "memory": "32Mi", "ephemeral-storage": "32Mi"}
    key = rng.choice(list(edges))
    return {
        "build": {"requests": small | {key: edges[key]}},
        "helper": {"requests": small},
        "service": {"requests": small},
    }


def unchecked(pools, runners):
    """The fleet even if a preview would refuse it: the refusals rest on the verdicts that are tried here."""
    settings = {
        "gitlabUrl": "https://gitlab.example.com",
        "manager": {"pool": "p0"},
        "pools": pools,
        "runners": runners,
    }
    values = {f"warmfleet:{key}": value for key, value in settings.items()}
    with patch("warmfleet.fleet.checks.problems", return_value=[]):
        return resolve(Source(values | {"gcp:project": "example", "gcp:region": "us-central1"}))


def a_fleet(seed):
    rng = random.Random(seed)
    pools = {name: a_pool(rng) for name in POOLS}
    sized = unchecked(pools, {}).pools
    runners = {f"full-{index}": a_runner(rng, sized) for index in range(3)}
    return unchecked(pools, runners | {f"one-rule-{n}": each for n, each in enumerate(runners_with_one_rule(rng))})


def camel(settings):
    return {to_camel(key): value for key, value in settings.items()}


def pause_spec(runner, requests):
    limits = {key: value for key, value in requests.items() if key == "nvidia.com/gpu"}
    container = PAUSE | {"resources": {"requests": requests, "limits": limits}}
    spec = camel(pod_spec.pod(runner.placement, containers=[container]))
    return spec | {"affinity": camel(spec.get("affinity", {})), "securityContext": camel(spec["securityContext"])}


@dataclass
class Case:
    seed: int
    runner: Runner
    pool: Pool
    kind: str
    expected: int  # pods on one node
    bound: int = 0  # pods on the node of the zone that took the most

    def __str__(self):
        where = f"seed {self.seed}, {self.kind} of {self.runner.name} on {self.pool.name}"
        return f"{where}: {self.bound} bound, not {self.expected} ({self.runner.why_not(self.pool)})"


def cases_of(seed):
    """Each case, with its pod's spec and the number of pods that would show one too many."""
    fleet = a_fleet(seed)
    for entry in tomllib.loads(config_toml.render(fleet))["runners"]:
        runner = fleet.runners[entry["name"]]
        job = job_pod(entry, ["service"] * runner.services)["spec"]
        full = runner.name.startswith("full")
        weightless = pause_spec(runner, {}) if full else job | {"containers": [PAUSE], "initContainers": []}
        for pool in fleet.pools.values():
            yield Case(seed, runner, pool, "placement", int(runner.placement.why_not(pool) is None)), weightless, 1
            if full:
                fit = 0 if runner.why_not(pool) else min(pool.jobs_per_node(runner.slot), MOST_PODS)
                for kind, spec in (("job", job), ("pause pod", pause_spec(runner, runner.slot.quantities()))):
                    yield Case(seed, runner, pool, kind, fit), spec, min(fit + 1, MOST_PODS)


def node_of(cluster, name, pool, zone):
    sent = {"name": f"{pool.name}-1a2b3c4", "nodeConfig": camel(_node_config(pool, SimpleNamespace(email="")))}
    node = pool_node(sent, zone).manifest(name, cluster.kubelet.port)
    node["metadata"]["labels"]["trial"] = name
    return node


def pod_for(node, name, spec):
    spec = spec | {"nodeSelector": spec.get("nodeSelector", {}) | {"trial": node}}
    return {"kind": "Pod", "metadata": {"generateName": f"{name}-", "namespace": "default"}, "spec": spec}


def is_decided(pod):
    return "nodeName" in pod["spec"] or any(
        condition.get("reason") == "Unschedulable" for condition in pod["status"].get("conditions", [])
    )


@pytest.fixture(scope="module")
def cases(cluster):
    """The cases by kind, each with what the scheduler made of it."""
    api, by_kind, trials, nodes, pods = cluster.api, defaultdict(list), {}, {}, []
    api.create({"kind": "ServiceAccount", "metadata": {"name": "job", "namespace": "default"}})
    for case, spec, count in (each for seed in SEEDS for each in cases_of(seed)):
        by_kind[case.kind].append(case)
        for zone in case.pool.zones:
            trials[trial := f"trial-{len(trials)}"] = case
            # Pods that request nothing can share a node.
            node = f"{case.seed}-{case.pool.name}-{zone}" if case.kind == "placement" else trial
            nodes[node] = node_of(cluster, node, case.pool, zone)
            pods += [pod_for(node, trial, spec)] * count

    for node in nodes.values():
        api.create(node)
    cluster.wait_for_scheduler()
    for pod in pods:
        last = api.create(pod)["metadata"]["name"]
    wait_for(lambda: is_decided(api.get("Pod", last, "default")), "the scheduler to catch up", timeout=300)
    pods = wait_for(lambda: found if all(map(is_decided, found := api.find("Pod"))) else None, "every verdict")

    bound = Counter(pod["metadata"]["generateName"] for pod in pods if "nodeName" in pod["spec"])
    for trial, case in trials.items():
        case.bound = max(case.bound, bound[f"{trial}-"])
    return by_kind


def disagreements(cases):
    return [str(case) for case in cases if case.bound != case.expected]


def test_a_placement_is_bound_on_exactly_the_pools_that_we_say_it_reaches(cases):
    assert disagreements(cases["placement"]) == []


@pytest.mark.parametrize("kind", ["job", "pause pod"])
def test_a_node_takes_exactly_as_many_as_we_say(cases, kind):
    assert disagreements(cases[kind]) == []


def test_the_cases_cover_every_kind_of_verdict(cases):
    reasons = [case.runner.why_not(case.pool) or "" for case in cases["job"]]
    for words in ("not among", "lacks the label", "does not match", "is not tolerated", "does not fit"):
        assert any(words in reason for reason in reasons), words
    assert {case.bound for case in cases["job"]} == set(range(MOST_PODS + 1))
    reached = [case for case in cases["job"] if case.bound]
    assert any(case.pool.arch == "arm64" for case in reached)
    assert any(case.runner.slot.gpus for case in reached)
    assert any(len(case.runner.placement.required) > 1 for case in reached)
    assert any(not case.runner.named_pools for case in reached)
