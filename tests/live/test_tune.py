"""The tuner's replay against the real scheduler and the real scaler, on short traces.

A trace's events are far apart, so it is played in steps and not by the clock: the stand-in
autoscaler is paused while a burst arrives, as if nodes were booting, and then left to catch up.
"""

import math
import random
import sys
from collections import Counter
from datetime import date
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from sandbox import load, policy, wait_for
from warmfleet.config import stack_file
from warmfleet.fleet.resolve import resolve
from warmfleet.replay import model
from warmfleet.replay.history import History
from warmfleet.replay.play import replay

pytestmark = pytest.mark.sandbox

JOBS_A_NODE = 3
BURSTS = (1, 3, 4, 2, 6)  # no job ends meanwhile


@pytest.fixture(scope="module")
def deployed(start_sandbox, examples):
    config = load(examples / "minimal.yaml")
    config["warmfleet:pools"] = {
        "standard": {"machineType": "e2-standard-2", "minNodes": 1},
        "spot": {"spot": True, "maxNodes": 2},
        "on-demand": {"maxNodes": 3},
    }
    config["warmfleet:runners"] = {"default": {"warm": {"policies": [policy(2) | {"scaleFactor": 0.5}]}}}
    sandbox = start_sandbox(config)
    sandbox.up()
    sandbox.cluster.autoscaler.idle_seconds = 0.2
    return sandbox


@pytest.fixture
def sandbox(deployed):
    deployed.finish_jobs()
    deployed.cluster.autoscaler.paused = False
    consolidated(deployed, jobs=0)
    return deployed


def settled(sandbox, jobs):
    """The job pods and pause pods, once every one has a node and no job node is empty."""
    pods = sandbox.pods("job") + sandbox.pods("pause")
    used = {pod["spec"].get("nodeName") for pod in pods}
    nodes = len(sandbox.api.find("Node", "warmfleet/pool in (spot, on-demand)"))
    placed = None not in used and len(pods) == jobs + max(2, math.ceil(jobs / 2))
    return pods if placed and len(used) == nodes else None


def consolidated(sandbox, jobs):
    """The count of job nodes, once the pause pods have been moved as the real autoscaler would move them.

    It empties a node that is under half full, if others have room. The stand-in never moves a pod.
    """
    while True:
        pods = wait_for(lambda: settled(sandbox, jobs), "the nodes to settle")
        load = Counter(pod["spec"]["nodeName"] for pod in pods)
        pause_pods = [pod for pod in pods if pod["metadata"]["labels"]["warmfleet/role"] == "pause"]
        lone = next((pod for pod in pause_pods if load[pod["spec"]["nodeName"]] == 1), None)
        if not lone or load.total() > JOBS_A_NODE * (len(load) - 1):
            return len(load)
        sandbox.api.patch("Node", lone["spec"]["nodeName"], {"spec": {"unschedulable": True}})
        sandbox.api.delete("Pod", lone["metadata"]["name"], lone["metadata"]["namespace"], now=True)


def replayed(path, arrivals, durations):
    fleet = resolve(stack_file.read(path))
    runner = fleet.runners["default"]
    history = History(np.array(arrivals, float), np.array(durations, float), [], date(1970, 1, 1), 1, ZoneInfo("UTC"))
    return replay(history, model.of(runner, 120, 300, model.Overrides()), runner.schedule)


def starts_warm(sandbox):
    job = sandbox.start_job("default")["metadata"]

    def verdict():
        pause_pods_left = any(pod["spec"].get("nodeName") for pod in sandbox.pods("pause"))
        pod = sandbox.api.get("Pod", job["name"], job["namespace"])
        if pod["spec"].get("nodeName"):
            return "warm"
        refused = any(each.get("reason") == "Unschedulable" for each in pod["status"].get("conditions", []))
        return "cold" if refused and not pause_pods_left and not pod["status"].get("nominatedNodeName") else None

    return wait_for(verdict, "the scheduler to place a job or give up") == "warm"


def catch_up(sandbox):
    sandbox.run_scaler()
    sandbox.cluster.autoscaler.paused = False
    for job in sandbox.pods("job"):
        sandbox.cluster.wait_for_node(job)
    pause = sandbox.api.get("Deployment", "pause", sandbox.namespace("default"))
    sandbox.wait_for_slots("default", pause["spec"]["replicas"])
    sandbox.cluster.autoscaler.paused = True


def test_the_same_jobs_start_warm_in_the_replay_and_on_the_cluster(sandbox):
    seen = []
    for burst in BURSTS:
        catch_up(sandbox)
        seen += [starts_warm(sandbox) for _ in range(burst)]
    arrivals = np.repeat(np.arange(1, len(BURSTS) + 1) * 1800, BURSTS)
    assert seen == (replayed(sandbox.stack_file, arrivals, [36000] * len(arrivals)).waits == 0).tolist()
    assert [job for job, warm in enumerate(seen) if not warm] == [3, 6, 7, 15]


def test_the_replay_pays_for_about_as_many_node_hours_as_the_cluster(sandbox):
    rng, hours = random.Random(0), range(20)
    trace = [(hour, hour + rng.choice([1, 1, 2, 4])) for hour in hours[:16] for _ in range(rng.choice([0, 0, 1, 2, 5]))]
    pods, seen = {}, []
    for hour in hours:
        for job, (_, ends) in enumerate(trace):
            if ends == hour:
                sandbox.api.delete("Pod", pods.pop(job), sandbox.namespace("default"), now=True)
        for job, (starts, _) in enumerate(trace):
            if starts == hour:
                pods[job] = sandbox.start_job("default")["metadata"]["name"]
        seen.append(consolidated(sandbox, len(pods)))

    # Each job is a little short, so that it ends within its last hour even if it had to wait for a node.
    lengths = [3600 * (ends - starts) - 150 for starts, ends in trace]
    up = replayed(sandbox.stack_file, [3600 * starts for starts, _ in trace], lengths).up
    expected = [int(((up[:, 0] <= moment) & (moment < up[:, 1])).sum()) for moment in np.add(hours, 0.5) * 3600]
    print(f"Node-hours: {sum(seen)} on the cluster, {sum(expected)} in the replay.")
    assert sum(seen) == pytest.approx(sum(expected), rel=0.3)


def test_with_no_source_tune_reads_what_the_watcher_kept(sandbox, tmp_path):
    sandbox.cluster.wait_for_node(sandbox.start_job("default"))
    sandbox.finish_jobs()
    command = sys.executable, "-m", "warmfleet", "tune", str(sandbox.stack_file), "--counts", str(tmp_path / "counts")
    done = wait_for(lambda: (run := sandbox.run(*command, check=False)).returncode == 0 and run, "a saved history")
    assert done.stdout.startswith("warm:") and f"fleet {sandbox.namespace()} has kept" in " ".join(done.stderr.split())
    assert (tmp_path / "counts").read_text().startswith("at,slots\n")
