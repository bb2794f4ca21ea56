"""No deploy deletes a namespace under its jobs."""

import shlex

import pytest

from sandbox import policy, secret
from tests.live.observe import ANYWHERE, diagnostics, manager, names

pytestmark = pytest.mark.sandbox

STACK = ANYWHERE | {"warmfleet:runners": {"old": {"warm": {"policies": [policy(1)]}}}}


@pytest.fixture(scope="module")
def deployed(start_sandbox):
    sandbox = start_sandbox(STACK)
    sandbox.up()
    return sandbox


@pytest.fixture
def fleet(deployed):
    """The fleet with one runner, `old`, which has a job."""
    if [runner["name"] for runner in deployed.config_toml()["runners"]] != ["old"]:
        deployed.finish_jobs()
        deployed.write(STACK | {"warmfleet:runners": STACK["warmfleet:runners"] | {"new": {"retired": True}}})
        deployed.up()
    deployed.write(STACK)
    if not deployed.pods("job"):
        deployed.cluster.wait_for_node(deployed.start_job("old"))
    return deployed


def can_run_jobs(fleet):
    account = fleet.api.as_service_account("manager", fleet.namespace())
    return bool(account.find("Pod", "warmfleet/role=job", fleet.namespace("old")) and manager(fleet))


def test_renaming_a_live_runner_is_stopped_at_preview_with_the_way_out(fleet):
    fleet.write(ANYWHERE | {"warmfleet:runners": {"new": {}}})
    error = diagnostics(fleet.pulumi("up", "--yes", check=False))
    assert "fleet-old (to remove or rename this runner, deploy it with retired: true first" in error
    assert [runner["name"] for runner in fleet.config_toml()["runners"]] == ["old"]
    # Pulumi's own advice is at least a command that works.
    (command,) = [line.strip(" `") for line in error.splitlines() if "state unprotect" in line]
    assert shlex.split(command)[-1] in [resource["urn"] for resource in fleet.resources()]


def test_a_new_fleet_id_is_stopped_at_preview(fleet):
    fleet.write(STACK | {"warmfleet:fleetId": "another-id"})
    assert "marked for protection" in diagnostics(fleet.pulumi("preview", check=False))


def test_a_destroy_that_skips_the_preview_stops_before_the_manager(fleet):
    before = names([manager(fleet)])
    error = diagnostics(fleet.pulumi("destroy", "--yes", "--skip-preview", check=False))
    assert "to destroy, deletionProtection: false" in error
    assert names([manager(fleet)]) == before
    assert can_run_jobs(fleet)
    assert fleet.api.get("CronJob", "scaler", fleet.namespace())


def test_a_runner_can_be_removed_only_once_the_manager_has_let_it_go(fleet):
    namespace, job = fleet.namespace("old"), names(fleet.pods("job"))

    # This retirement never reaches the manager, so it does not count.
    bad_token = {"warmfleet:runnerTokens": {"new": secret("glrt-sandbox-revoked-token")}}
    fleet.write(ANYWHERE | {"warmfleet:runners": {"old": {"retired": True}, "new": {}}} | bad_token)
    assert "refused the token" in diagnostics(fleet.up(check=False))
    fleet.write(ANYWHERE | {"warmfleet:runners": {"new": {}}})
    assert "deploy it with retired: true first" in diagnostics(fleet.up(check=False))
    assert can_run_jobs(fleet)

    # A retired runner needs no token, and a manager may be left with none to serve.
    retired = {"retired": True, "warm": {"policies": [policy(1)]}}
    fleet.write(ANYWHERE | {"warmfleet:runners": {"old": retired, "new": {"retired": True}}})
    fleet.pulumi("config", "rm", "warmfleet:runnerTokens")
    fleet.up()
    assert fleet.config_toml()["runners"] == []
    assert (names(fleet.pods("job")), fleet.pods("pause")) == (job, [])
    assert can_run_jobs(fleet)

    fleet.finish_jobs()
    fleet.write(ANYWHERE | {"warmfleet:runners": {"new": {}}})
    fleet.up()
    assert namespace not in names(fleet.api.find("Namespace"))
    assert fleet.start_job("new")
