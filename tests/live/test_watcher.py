"""A deployed watcher with the real scheduler: its history, its forecast, and `warmfleet boost`."""

import json
import re
import sys
from collections import Counter

import pytest

from sandbox import ApiError, policy, wait_for
from sandbox.job_pod import Job
from sandbox.pipelines import until_warm
from tests.live.observe import ON_GKE, changes, names, printed, slots
from tests.live.watcher import holder, lease, stopped_watcher
from warmfleet.incluster import claims
from warmfleet.live import api, history

pytestmark = pytest.mark.sandbox

STANDARD = {"machineType": "e2-standard-2", "minNodes": 1}
RUNNERS = {
    "fixed": {"concurrent": 9, "warm": {"maxPods": 4, "policies": [policy(0)]}},
    "learning": {"concurrent": 9, "warm": {"rate": "90%"}},
    "cold": {"concurrent": 9},
}
STACK = ON_GKE | {
    "warmfleet:pools": {"standard": STANDARD, **{name: {"spot": True, "maxNodes": 4} for name in RUNNERS}},
    "warmfleet:runners": {name: settings | {"pools": [name]} for name, settings in RUNNERS.items()},
}


@pytest.fixture(scope="module")
def deployed(start_sandbox):
    sandbox = start_sandbox(STACK)
    sandbox.up()
    return sandbox


@pytest.fixture
def fleet(deployed, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", deployed.env["KUBECONFIG"])
    wait_for(lambda: holder(deployed) and claims.claims(lease(deployed)), "the watcher")
    yield deployed
    deployed.finish_jobs()


def warmfleet(fleet, *arguments):
    done = fleet.run(sys.executable, "-m", "warmfleet", *arguments, check=False)
    assert "Traceback" not in printed(done), printed(done)
    return done.returncode, " ".join(printed(done).split())


def recorded(fleet, project):
    return {job.name: job for job in history.jobs(api.connect(None), fleet.namespace()) if job.project == project}


def test_a_boost_warms_jobs_frees_whole_nodes_and_is_on_record(fleet):
    def start(runner, name):
        return fleet.cluster.wait_for_node(fleet.start_job(runner, job=Job(name, 7, "team/boosted")))

    assert warmfleet(fleet, "boost", "fixed", "9", "--for", "1h")[0] == 0
    fleet.wait_for_slots("fixed", 9)
    busy = start("fixed", "warm")["metadata"]["name"]
    start("cold", "cold")
    fleet.wait_for_slots("fixed", 9)
    assert "was 9, now 9: a boost asks for 9" in fleet.run_scaler()

    assert warmfleet(fleet, "boost", "fixed", "5", "--for", "1h")[0] == 0
    left = Counter(pod["spec"]["nodeName"] for pod in fleet.wait_for_slots("fixed", 5))
    assert (left.pop(busy), list(left.values())) == (2, [3])

    assert "from 5 to 0" in warmfleet(fleet, "boost", "fixed", "--clear")[1]
    fleet.wait_for_slots("fixed", 0)
    with stopped_watcher(fleet):
        jobs = recorded(fleet, "team/boosted")
    assert {name: (job.runner, job.pool, job.pipeline, job.warm) for name, job in jobs.items()} == {
        "warm": ("fixed", "fixed", "7", True),
        "cold": ("cold", "cold", "7", False),
    }


def test_after_a_few_runs_a_wide_stage_finds_its_nodes_ready_with_no_policy(fleet):
    first, *_, last = until_warm(fleet, "learning", tests=6)
    assert first.waited > 0
    assert last.waited == 0 < last.slots
    assert "learning: was 0, now" in fleet.cluster.kubelet.logs(fleet.pods("watcher")[0])


def test_a_boost_needs_no_watcher_shows_in_status_and_ends_by_itself(fleet):
    with stopped_watcher(fleet):
        assert warmfleet(fleet, "boost", "fixed", "6", "--for", "1h")[0] == 0
        assert slots(fleet, "fixed") == 6
        status, out = warmfleet(fleet, "status")
        assert status == 1
        # The API server's clock has whole seconds, so none may have passed.
        assert re.search(r"a boost asks for 6 boosted to at least 6 for (59|60) min more", out)
        assert "watcher: is stopped" in out
        warmfleet(fleet, "boost", "fixed", "5", "--for", "6s")
        assert slots(fleet, "fixed") == 5
    fleet.wait_for_slots("fixed", 0)
    report = json.loads(warmfleet(fleet, "status", "--json")[1])
    assert (report["healthy"], report["watcher"]["state"]) == (True, "watching")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fixed 13 --for 1h", 'cannot have 13 slots: pool "fixed" (4 nodes at most) holds 12.'),
        ("cold 1 --for 1h", "add `warm: {rate: 90%}`"),
        ("fixd 1 --for 1h", 'Did you mean "fixed"?'),
    ],
)
def test_a_boost_that_cannot_work_is_refused(fleet, arguments, message):
    status, out = warmfleet(fleet, "boost", *arguments.split())
    assert status == 1
    assert message in out


def test_the_watcher_cannot_touch_a_job_or_write_any_other_config_map(fleet):
    job, home = fleet.start_job("fixed")["metadata"], fleet.namespace()
    watcher = fleet.api.as_service_account("watcher", home)
    with pytest.raises(ApiError, match="pause pods only"):
        watcher.patch("Pod", job["name"], {"status": {"phase": "Failed"}}, job["namespace"], "status")
    with pytest.raises(ApiError, match="403"):
        watcher.create({"kind": "ConfigMap", "metadata": {"name": "other", "namespace": home}})


def test_what_the_watcher_writes_is_not_drift_and_outlasts_a_deploy(fleet):
    fleet.start_job("cold", job=Job("long", 1, "team/deployed"))
    warmfleet(fleet, "boost", "fixed", "2", "--for", "1h")
    before = holder(fleet)
    assert changes(fleet.preview("--refresh")) == set()
    with fleet.edit() as config:
        config["warmfleet:runners"]["fixed"]["warm"]["maxPods"] = 1
    fleet.up("--refresh")
    wait_for(lambda: holder(fleet) not in (None, before), "the new watcher")
    assert holder(fleet) in names(fleet.pods("watcher"))
    assert slots(fleet, "fixed") == 2
    assert list(recorded(fleet, "team/deployed")) == ["long"]
    warmfleet(fleet, "boost", "fixed", "--clear")
