"""No deploy hurts a job, whatever it changes and whether it passes or fails."""

import os
import random

import pytest

from sandbox import Sandbox, policy, secret
from tests.live.busy import deploy_under_load
from tests.live.observe import ON_GKE, decoded

pytestmark = pytest.mark.sandbox

# For a longer search: HANDOVER_SEEDS=20 .venv/bin/python -m pytest tests/live/test_handover.py
SEEDS = range(int(os.environ.get("HANDOVER_SEEDS", "1")))
# The two kinds are changed in separate deploys, so that a wait for a pool cannot hide a missing wait for the rest.
OF_POOLS = ["machine", "disk", "spot", "zones", "taint", "evicting", "label", "rename", "gpu", "home", "class", "size"]
OF_NAMESPACES = ["docker", "nonRoot", "identity", "account", "registry", "secrets", "cache", "runner", "order"]
OF_POOLS += ["streaming", "ssd", "diskType"]
OF_NAMESPACES += ["priority", "annotation", "sharing", "buildkit", "patch"]
PATCH = '[[runners.kubernetes.pod_spec]]\nname = "a"\npatch = "containers: [{name: build, env: [{name: A, value: b}]}]"'


def stack(on, token="first"):
    """Three runners, with each of the settings that are `on` changed from its usual value."""

    def either(setting, usual, changed):
        return changed if setting in on else usual

    spot = either("rename", "spot", "cheap")
    colour = either("label", "red", "blue")
    taints = [either("taint", "ci=yes:NoSchedule", "ci=no:NoSchedule"), *either("evicting", [], ["new=1:NoExecute"])]
    pools = {
        "fast": {
            "imageStreaming": either("streaming", False, True),
            "localSsds": either("ssd", 0, 1),
            "diskType": either("diskType", None, "pd-ssd"),
        },
        "standard": {"machineType": either("home", "e2-standard-2", "e2-standard-4"), "minNodes": 1},
        spot: {"spot": either("spot", True, False), "taints": taints, "diskGb": either("disk", 100, 200)},
        "on-demand": {"machineType": either("machine", "n2d-standard-4", "n2d-standard-8"), "taints": taints},
        "own": {
            "labels": {"colour": colour},
            "machineType": "n1-standard-8",
            "zones": either("zones", [], ["us-central1-b"]),
        },
        "apart": {"machineType": "n1-standard-8", "gpu": either("gpu", None, {"type": "nvidia-tesla-t4"})},
    }
    registry = either("registry", "a.example.com", "b.example.com")
    runners = {
        "linux": {
            "pools": either("order", [spot, "on-demand"], ["on-demand", spot]),
            "computeClass": either("class", True, False),
            "resources": {"build": {"requests": {"cpu": either("size", "1", "2")}}},
            "googleIdentity": either("identity", False, True),
            "registries": [registry],
            "accountAnnotations": {either("annotation", "example.com/one", "example.com/other"): "a"},
            "warm": {"policies": [policy(1)]},
        },
        "by-hand": {
            "nodeSelector": {"colour": colour},
            "tolerations": ["warmfleet/jobs"],
            "docker": either("docker", False, True),
            "cacheDays": either("cache", 14, 0),
        },
        "images": {
            "pools": ["fast"],
            "buildkit": either("buildkit", True, False),
            "priority": either("priority", 10, 20),
            "cacheOf": either("sharing", None, "linux"),
            "accountAnnotations": {"eks.amazonaws.com/role-arn": either("account", "one", "other")},
            "extraConfig": either("patch", "", PATCH),
        },
        either("runner", "third", "renamed"): {
            "pools": ["apart"],
            "gpus": either("gpu", 0, 1),
            "nonRoot": either("nonRoot", False, True),
            "googleIdentity": f"{either('account', 'one', 'other')}@example-ci.iam.gserviceaccount.com",
        },
    }
    return ON_GKE | {
        "warmfleet:deletionProtection": False,
        "warmfleet:pools": pools,
        "warmfleet:runners": runners,
        "warmfleet:runnerTokens": {name: secret(f"glrt-sandbox-{name}-{token}") for name in runners},
        "warmfleet:registryLogins": {registry: secret("robot:made-up")},
        "warmfleet:jobSecrets": {"linux": {either("secrets", "ONE", "OTHER"): secret("made-up")}},
    }


def walk(rng, settings):
    """Sets of settings to change, in which each is changed once and later changed back."""
    for _ in range(2):
        order = rng.sample(settings, len(settings))
        yield from (set(order[0::2]), set(order[1::2]))


def settled(sandbox):
    """The staged fields, which serve both old and new jobs during a deploy, and must end at their new values."""
    linux = sandbox.namespace("linux")
    return {
        "levels": {
            each["metadata"]["name"]: each["metadata"]["labels"]
            for each in sandbox.api.find("Namespace", "warmfleet/fleet")
        },
        "identity": sandbox.api.get("ServiceAccount", "job", linux)["metadata"]["annotations"],
        "egress": sandbox.api.get("NetworkPolicy", "jobs", linux)["spec"],
        "secrets": {each["metadata"]["name"]: decoded(each) for each in sandbox.api.find("Secret", namespace=linux)},
        "classes": [len(each["spec"]["priorities"]) for each in sandbox.api.find("ComputeClass")],
        "pools": len(sandbox.cluster.gcp.resources("NodePool")),
    }


@pytest.mark.parametrize("settings", [OF_POOLS, OF_NAMESPACES], ids=["pools", "namespaces"])
@pytest.mark.parametrize("seed", SEEDS)
def test_jobs_outlive_each_generated_change(seed, settings):
    rng = random.Random(seed)
    steps = list(walk(rng, settings))
    failing = rng.randrange(len(steps))
    with Sandbox(stack(set())) as sandbox:
        sandbox.up()
        at_first, on = settled(sandbox), set()
        for number, step in enumerate(steps):
            on ^= step
            if number == failing:
                sandbox.cluster.gitlab.down = True
                blocked = deploy_under_load(sandbox, stack(on, token="unchecked"))
                assert not blocked.passed
                assert "answered 503" in blocked.printed
            # A new runner has a new token, and that needs GitLab.
            sandbox.cluster.gitlab.down = "runner" not in step and rng.random() < 0.5
            outcome = deploy_under_load(sandbox, stack(on))
            assert outcome.passed, f"{step}\n{outcome.printed}"
            assert ("so it rolls" in outcome.printed) <= sandbox.cluster.gitlab.down
        assert settled(sandbox) == at_first
        assert sandbox.preview("--refresh") == []
