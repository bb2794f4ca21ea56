"""Generated stacks get the same verdict from `plan` as from the real engine: what it accepts, deploys."""

import random
import re

import pytest

from sandbox import Sandbox, wait_for
from tests.fleet.capacity.test_packing import apart
from tests.stacks import STANDARD, requesting, warm

pytestmark = pytest.mark.sandbox

# Names of our own parts and of Pulumi's, and names that YAML or a length limit might change.
NAMES = ["watcher", "sweeper", "manager", "plan", "code", "secure", "job-manager", "007", "no", "a--b", "x" * 63]
L4 = {"machineType": "g2-standard-8", "gpu": {"type": "nvidia-l4"}, "zones": ["us-central1-a"]}
SOCKET = '[[runners.kubernetes.volumes.host_path]]\nname = "docker"\nmount_path = "/var/run/docker.sock"'
# Written out for the scaler, these policies are more than a ConfigMap holds.
LONG = [
    {
        "idleCount": 1,
        "periods": [f"1-58 1-22 2-{30 - n % 9} {2 + n // 9}-11 *" for n in range(50)],
        "dates": [f"2020-07-{day:02}"],
    }
    for day in range(2, 31)
]
FAULTS = {
    "name-clash": lambda pools, runner: pools.update({"ml": L4, "ml-nvidia-l4": {}}),
    "over-limit": lambda pools, runner: pools.update(huge={"maxNodes": 1100}),
    "cache-unusable": lambda pools, runner: runner.update(extraConfig='cache = {Type = "gcs"}'),
    "nodes-lack-feature": lambda pools, runner: runner.update(extraConfig=SOCKET, allowSharedPools=True),
}


def a_stack(seed):
    rng = random.Random(seed)
    pools = {name: {"spot": rng.random() < 0.5} for name in rng.sample(NAMES, 2)}
    traits = [
        apart() | warm({"idleCount": 2}),
        warm({"idleCount": 1}, *LONG),
        warm(*LONG, rate=0.9) | {"computeClass": True},
        requesting(cpu="2400m") | {"googleIdentity": True},
    ]
    runners = {name: trait | {"pools": list(pools)} for name, trait in zip(rng.sample(NAMES, 4), traits, strict=True)}
    return pools | {"standard": STANDARD}, runners


def config(pools, runners):
    google = {"gcp:project": "example-ci", "gcp:region": "us-central1"}
    ours = {"gitlabUrl": "https://gitlab.example.com", "pools": pools, "runners": runners}
    return google | {f"warmfleet:{key}": value for key, value in ours.items()}


@pytest.fixture(scope="module")
def sandbox(cluster):
    """A sandbox for stacks that are refused, and so leave nothing behind."""
    with Sandbox(config(*a_stack(0)), cluster=cluster) as running:
        yield running


def plan(sandbox):
    return sandbox.run("warmfleet", "plan", sandbox.stack_file.name, check=False)


@pytest.mark.parametrize("seed", range(2))
def test_what_plan_accepts_deploys(cluster, seed):
    pools, runners = a_stack(seed)
    with Sandbox(config(pools, runners), name=f"seed-{seed}", cluster=cluster) as sandbox:
        assert plan(sandbox).returncode == 0
        sandbox.up()
        alone, long, *_ = runners
        assert len({pod["spec"]["nodeName"] for pod in sandbox.wait_for_slots(alone, 2)}) == 2
        sandbox.wait_for_slots(long, 1)
        jobs = [sandbox.start_job(name) for name in runners]
        wait_for(lambda: all(map(cluster.node_of, jobs)), "a node for a job of each runner")


def test_what_plan_refuses_the_preview_refuses_for_the_same_reasons(sandbox):
    pools, runners = a_stack(2)
    for fault, runner in zip(FAULTS.values(), runners.values(), strict=True):
        fault(pools, runner)
    sandbox.write(config(pools, runners))
    for done in (plan(sandbox), sandbox.pulumi("preview", check=False)):
        assert done.returncode
        assert set(re.findall(r"\[([a-z-]+)\]$", done.stdout + done.stderr, re.MULTILINE)) == FAULTS.keys()


def test_plan_refuses_the_name_that_crashes_pulumi(sandbox):
    sandbox.write(config({"standard": STANDARD, "spot": {}}, {"secure": {}}))
    assert "[name-clash]" in plan(sandbox).stderr
    assert 'single key "secure"' in sandbox.pulumi("preview", check=False).stderr
