"""An `up` that is cut short, or an object that is deleted by hand, is made good by the next."""

import os
import signal
import subprocess
from contextlib import suppress

import pytest

from sandbox import SandboxError, policy, wait_for
from tests.live.observe import ANYWHERE, manager, printed, slots, strays

pytestmark = pytest.mark.sandbox

WARM = {"warm": {"policies": [policy(2)]}}
STACK = ANYWHERE | {
    "warmfleet:images": {"manager": "example.com/runner"},
    "warmfleet:runners": {"first": WARM, "second": WARM},
}


def interrupt(sandbox, how, version):
    """Signal an `up` while it waits only for a manager whose image is slow to come."""

    def only_the_manager_is_left():
        # The scaler's Job ends the rest. Pulumi makes up its name, so the next `up` could not adopt an unrecorded one.
        recorded = any(each["urn"].endswith(":Job::fleet-scaler") for each in sandbox.resources())
        return recorded and image in str(sandbox.api.find("Pod"))

    image = f"example.com/runner:alpine-v{version}"
    with sandbox.edit() as config:
        config["warmfleet:manager"] = {"version": version}
    sandbox.cluster.kubelet.unpullable.add(image)
    command = ["pulumi", "--non-interactive", "up", "--yes", "--skip-preview"]
    with subprocess.Popen(command, cwd=sandbox.folder, env=sandbox.env) as up:
        try:
            wait_for(lambda: up.poll() is not None or only_the_manager_is_left(), "the new manager's pod")
            assert up.poll() is None
            plugins = sandbox.run("pgrep", "-P", str(up.pid)).stdout.split()
            up.send_signal(how)
            assert up.wait(timeout=120) != 0
        finally:
            up.kill()
    # Nobody is left to end the plugins of a killed engine. Each leads a process group.
    for pid in plugins if how == signal.SIGKILL else []:
        with suppress(ProcessLookupError):
            os.killpg(int(pid), signal.SIGKILL)
    sandbox.cluster.kubelet.unpullable.clear()
    return image


@pytest.fixture(scope="module")
def killed(start_sandbox):
    """A stack whose very first `up` was killed outright, and what the next two runs printed."""
    sandbox = start_sandbox(STACK)
    del sandbox.env["PULUMI_SKIP_CHECKPOINTS"]  # A killed engine leaves only what it saved on the way.
    interrupt(sandbox, signal.SIGKILL, "19.2.0")
    locked = sandbox.up(check=False)
    sandbox.pulumi("cancel", "--yes")
    # The provider that the sandbox builds adopts the manager's Deployment unasked. From 4.29 on, it has to be told.
    return sandbox, locked, sandbox.run("env", "PULUMI_K8S_UPSERT_EXISTING_OBJECTS=true", "pulumi", "up", "-yf")


@pytest.fixture
def fleet(killed):
    return killed[0]


def test_a_killed_up_is_finished_by_cancel_and_the_next(killed):
    fleet, locked, finished = killed
    assert "pulumi cancel" in printed(locked)
    assert "fleet-manager, interrupted while creating" in printed(finished)
    assert manager(fleet)
    assert strays(fleet) == []


def test_an_up_that_is_interrupted_is_finished_by_the_next(fleet):
    """This also changes the Deployment that the killed `up` began, which works only if Pulumi is its one owner."""
    image = interrupt(fleet, signal.SIGINT, "19.3.0")
    fleet.up()
    wait_for(lambda: [pod["spec"]["containers"][0]["image"] for pod in fleet.pods("manager")] == [image], "one manager")
    assert strays(fleet) == []


def test_a_deleted_deployment_or_lease_blocks_no_other_runner_and_a_refresh_mends_it(fleet):
    def cool_second():
        fleet.api.patch("Deployment", "pause", {"spec": {"replicas": 0}}, fleet.namespace("second"), "scale")

    for kind, name, runner, failure in [
        ("Deployment", "pause", "first", "first: FAILED"),
        ("Lease", "scaler", "", "FAILED to keep the idleTime clocks"),
    ]:
        fleet.api.delete(kind, name, fleet.namespace(runner))
        cool_second()
        with pytest.raises(SandboxError, match=failure):
            fleet.run_scaler()
        assert slots(fleet, "second") == 2

    fleet.up("--refresh")
    assert slots(fleet, "first") == 2
    assert "FAILED" not in fleet.run_scaler()


def test_a_deploy_from_another_machine_changes_nothing(fleet, monkeypatch, tmp_path):
    fleet.up()  # The `up` that finished the killed one left its setting on the provider.
    (tmp_path / "other-clusters").write_text("{}")
    kubeconfig = fleet.folder.parent / "kubeconfig"
    moved = kubeconfig.rename(tmp_path / "ours")
    monkeypatch.setitem(fleet.env, "KUBECONFIG", f"{tmp_path / 'other-clusters'}:{moved}")
    try:
        assert fleet.preview("--refresh") == []
    finally:
        moved.rename(kubeconfig)
