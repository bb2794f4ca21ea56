"""`start-jobs` and `warmfleet report`, as a user runs them in the sandbox's shell."""

import json
import time

import pytest

from sandbox import policy, wait_for
from tests.live.observe import ON_GKE, names, printed
from tests.live.watcher import lease, stopped_watcher

pytestmark = pytest.mark.sandbox

BOOT = 12
STACK = ON_GKE | {
    "warmfleet:deletionProtection": False,
    "warmfleet:pools": {
        "standard": {"machineType": "e2-standard-2", "minNodes": 1},
        **{name: {"pricePerHour": 360, "diskGb": 50} for name in ("warm", "cold")},
    },
    "warmfleet:runners": {"warm": {"pools": ["warm"], "warm": {"policies": [policy(3)]}}, "cold": {"pools": ["cold"]}},
}
JOBS = """\
queued_at,duration_s,project,name
2027-03-01T09:00:00Z,120,team/played,build
2027-03-01T09:01:00Z,,team/played,never ran
2027-03-01T09:01:00Z,60,team/played,test
"""


def test_the_report_has_the_jobs_that_were_started_through_a_restart_and_a_deploy(start_sandbox):
    fleet = start_sandbox(STACK)

    def report(**jobs):
        """The report, once it has so many jobs of each runner and every one has ended."""
        ended = lease(fleet)["spec"]["renewTime"][:19]

        def current():
            found = json.loads(fleet.run("warmfleet", "report", "--json").stdout)
            counts = {name: runner["jobs"] for name, runner in found["runners"].items()}
            return found if counts == jobs and found["until"][:19] > ended else None

        return wait_for(current, f"a report of {jobs}")

    fleet.env["TZ"] = "UTC"
    assert "pulumi up" in printed(fleet.run("start-jobs", "warm", check=False))
    fleet.up()
    assert "It has: cold, warm" in printed(fleet.run("start-jobs", "wram", check=False))
    fleet.wait_for_slots("warm", 3)
    (watcher,) = wait_for(lambda: fleet.pods("watcher", ready=True), "the watcher")
    wait_for(lambda: "warm: was" in fleet.cluster.kubelet.logs(watcher), "the watcher's first count")
    fleet.cluster.autoscaler.boot_seconds = BOOT

    fleet.run("start-jobs", "warm", "2", "--seconds", "2")
    (fleet.folder / "jobs.csv").write_text(JOBS)
    fleet.run("start-jobs", "cold", "--csv", "jobs.csv", "--speed", "60")
    first = report(warm=2, cold=2)
    warm, cold = first["runners"]["warm"], first["runners"]["cold"]
    assert (warm["warmStarts"], cold["warmStarts"], cold["lostWithNode"]) == (2, 0, 0)
    assert warm["waitForNode"]["p95"] <= 10 < cold["waitForNode"]["p95"] <= cold["waitUntilRunning"]["p95"]
    assert first["costs"]["projects"].keys() == {"example/app", "team/played"}
    played = first["costs"]["projects"]["team/played"]
    assert played["cost"] == pytest.approx(360 * played["busyHours"], rel=0.01)

    # One job outlives the watcher, whose successor knows nothing of the runner and the pool that are removed.
    fleet.cluster.wait_for_node(fleet.start_job("warm"))
    with fleet.edit() as config:
        del config["warmfleet:runners"]["cold"], config["warmfleet:pools"]["cold"]
    fleet.up()
    wait_for(lambda: names(fleet.pods("watcher", ready=True)) not in (names([]), names([watcher])), "a new watcher")
    fleet.finish_jobs()
    fleet.wait_for_slots("warm", 3)
    fleet.run("start-jobs", "warm", "--seconds", "1")
    later = report(warm=4, cold=2)
    assert later["runners"]["warm"]["warmStarts"] == 4
    assert later["runners"]["cold"] | {"seenHours": 0} == cold | {"seenHours": 0, "removed": True}
    assert later["costs"]["projects"]["team/played"] == pytest.approx(played, abs=1e-5)

    # The history has whole seconds, so a deploy's quick handover may leave no gap. A longer stop must.
    with stopped_watcher(fleet):
        time.sleep(1)
    assert len(report(warm=4, cold=2)["gaps"]) > len(later["gaps"])

    page = fleet.run("warmfleet", "report", "--days", "1").stdout
    assert max(map(len, page.splitlines())) <= 80
    assert "| team/played |" in fleet.run("warmfleet", "report", "--markdown").stdout
