"""What a deploy or a destroy waits for, and how that wait ends."""

import time
from contextlib import ExitStack

import pytest

from sandbox import Sandbox, secret, wait_for
from tests.live.busy import UP, WAITING, Job, background, deploy_under_load, start_jobs, until_running
from tests.live.observe import ANYWHERE, ON_GKE, diagnostics, manager, names, printed

pytestmark = pytest.mark.sandbox

SMALL = ON_GKE | {
    "warmfleet:deletionProtection": False,
    "warmfleet:pools": {"standard": {"machineType": "e2-standard-2", "minNodes": 1}, "spot": {}},
    "warmfleet:runners": {"linux": {}},
}


def test_an_up_waits_only_for_jobs_in_its_way_and_never_for_itself():
    with Sandbox(SMALL) as sandbox, ExitStack() as cleanup:
        sandbox.up()
        (entry,) = sandbox.config_toml()["runners"]
        job = Job(sandbox, entry, id="71", name="unit\x1b[2J tests", url="https://gitlab.example.com/a/-/jobs/71")
        waiting = Job(sandbox, entry, waiting=True)
        until_running([job])

        # A roll, a label, a limit, a new pool and a new runner take nothing away. One revoked token stops none of it.
        sandbox.cluster.gitlab.revoked.add(sandbox.cluster.gitlab.calls[0]["token"])
        with sandbox.edit() as config:
            config["warmfleet:manager"] = {"drainTimeout": "3s"}
            config["warmfleet:pools"] |= {"spot": {"labels": {"team": "a"}, "maxNodes": 4}, "added": {}}
            config["warmfleet:runners"] = {"linux": {"concurrent": 3}, "added": {"pools": ["added"]}}
        with sandbox.cluster.kubelet.holding({"warmfleet/role": "manager"}):
            output = printed(sandbox.up())
        assert WAITING not in output and "Waiting for the old manager" not in output
        assert 'runner "linux": GitLab refused the token' in output
        waiting.finish()

        with sandbox.edit() as config:
            config["warmfleet:cluster"] = {"natAddresses": 1}
        assert "would lose its connections" in diagnostics(sandbox.up(check=False))
        assert [nat.inputs["natIpAllocateOption"] for nat in sandbox.cluster.gcp.resources("RouterNat")] == [
            "AUTO_ONLY"
        ]

        with sandbox.edit() as config:
            del config["warmfleet:cluster"]
            config["warmfleet:pools"]["spot"]["machineType"] = "n2d-standard-8"
        error = diagnostics(sandbox.up(check=False))
        assert "manager.drainTimeout: 3s has passed, so this deploy stops rather than hurt 1 job." in error
        assert f'"unit?[2J tests" (pod {job.namespace}/{job.name}) is on an old node of pool "spot": https://' in error

        with sandbox.edit() as config:
            del config["warmfleet:manager"]
        error = diagnostics(sandbox.run("env", "CI_JOB_ID=71", *UP, check=False))
        assert 'This deploy runs in a job that is on an old node of pool "spot", so it deletes nothing' in error

        # Ctrl-C ends the wait, and deletes nothing either.
        up = background(sandbox, cleanup)
        wait_for(lambda: WAITING in up.tail(100), "the up to wait")
        up.interrupt()
        assert wait_for(up.exit_code, "the up to stop")
        assert job.runs()

        # The job that runs the deploy again is on the new pool, like every job of the new manager.
        again = Job(
            sandbox, next(each for each in sandbox.config_toml()["runners"] if each["name"] == "linux"), id="72"
        )
        until_running([job, again])
        job.finish()
        sandbox.run("env", "CI_JOB_ID=72", *UP)
        assert again.runs()
        assert len(sandbox.cluster.gcp.resources("NodePool")) == 3


def test_a_deploy_that_is_partial_or_fails_or_is_taken_back_takes_nothing_away():
    def acting_as(account, **more):
        runners = {"linux": {"googleIdentity": f"{account}@example-ci.iam.gserviceaccount.com"}}
        return SMALL | {"warmfleet:runners": runners, "warmfleet:manager": {"drainTimeout": "3s"}} | more

    with Sandbox(acting_as("one")) as sandbox:
        sandbox.up()
        # The other account's binding is not among the targets, so no job could act as it.
        sandbox.write(acting_as("other"))
        sandbox.up("--target", "**:CronJob::*")
        (job,) = start_jobs(sandbox)
        assert "iam.gke.io/gcp-service-account=one@example-ci.iam.gserviceaccount.com" in job.to_run
        until_running([job])

        assert "relies on the old cloud identity" in diagnostics(sandbox.up(check=False))

        larger = SMALL["warmfleet:pools"] | {"spot": {"machineType": "n2d-standard-8"}}
        revoked = {"linux": secret("glrt-sandbox-revoked-token")}
        sandbox.write(acting_as("one", **{"warmfleet:pools": larger, "warmfleet:runnerTokens": revoked}))
        assert "so this deploy deletes nothing" in diagnostics(sandbox.up("--continue-on-error", check=False))
        assert [call.urn for call in sandbox.cluster.gcp.calls() if call.op == "delete"] == []

        sandbox.write(acting_as("one"))
        sandbox.up("--refresh")
        assert job.runs()


def test_a_new_fleet_id_and_a_destroy_wait_for_every_draining_manager():
    first = ANYWHERE | {"warmfleet:deletionProtection": False}
    with Sandbox(first) as sandbox, ExitStack() as cleanup:
        sandbox.up()
        outcome = deploy_under_load(sandbox, first | {"warmfleet:fleetId": "another-id"})
        assert (outcome.passed, outcome.waited) == (True, True), outcome.printed

        jobs, oldest = start_jobs(sandbox), manager(sandbox)
        until_running(jobs)
        with sandbox.cluster.kubelet.holding(oldest["metadata"]["labels"]):
            for concurrent in (2, 3):
                with sandbox.edit() as config:
                    config["warmfleet:runners"] = {"default": {"concurrent": concurrent}}
                sandbox.up()
            destroy = background(sandbox, cleanup, ["pulumi", "--non-interactive", "destroy", "-yf"])
            managers = lambda: sandbox.api.find("Pod", "warmfleet/role=manager")  # noqa: E731
            wait_for(lambda: names(managers()) == names([oldest]), "the later managers to go")
            time.sleep(4)  # A destroy that had lost sight of the oldest manager would go on within this time.
            assert jobs[0].runs()
            assert destroy.exit_code() is None
            jobs[0].finish()
        wait_for(lambda: destroy.exit_code() is not None, "the destroy to end")
        assert sandbox.resources() == []
