"""The review of what the real engine prints. Google's provider is the sandbox's stand-in."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.sandbox


def test_the_review_agrees_with_real_previews(start_sandbox, examples, tmp_path, pytestconfig):
    sandbox = start_sandbox(examples / "prefer-spot.yaml")
    sandbox.up()
    old, preview = tmp_path / "old.yaml", tmp_path / "preview.json"
    old.write_bytes(sandbox.stack_file.read_bytes())

    def review():
        preview.write_text(sandbox.pulumi("preview", "--refresh", "--json", check=False).stdout)
        command = [sys.executable, "-m", "warmfleet", "review", old, sandbox.stack_file, "--preview", preview]
        result = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True, check=False)
        return result.returncode, result.stdout

    # Pulumi rewrites the whole file, and the null that switches a default off must outlast that.
    with sandbox.edit() as config:
        config["warmfleet:runnerDefaults"] = {"image": "node:22"}
        config["warmfleet:runners"]["linux"]["image"] = None
    sandbox.pulumi("config", "set", "--path", "warmfleet:runnerDefaults.privileged", "true")
    sandbox.pulumi("config", "set", "--path", "warmfleet:runners.linux.privileged", "")
    assert "**The preview shows no changes.**" in review()[1]

    sandbox.kubectl("scale", "deployment/manager", "--replicas=0", "--namespace", sandbox.namespace())
    assert "Deployment `fleet-manager`: updated" in review()[1]
    mended = sandbox.up("--refresh", "--diff")
    assert sandbox.api.get("Deployment", "manager", sandbox.namespace())["spec"]["replicas"] == 1
    assert "glrt-" not in mended.stdout
    old.write_bytes(sandbox.stack_file.read_bytes())

    with sandbox.edit() as config:
        config["warmfleet:runners"]["linux"]["warm"]["policies"][1]["idleCount"] = 7
        config["warmfleet:fleetId"] = sandbox.outputs()["fleetId"]
    status, out = review()
    assert (status, "deletes nothing that matters" in out, "(routine)" in out) == (0, True, True)
    assert "Take care" not in out
    assert ("The manager is not restarted." in out, "-manager`: updated" in out) == (True, False)

    with sandbox.edit() as config:
        config["warmfleet:pools"]["spot"]["machineType"] = "n2d-standard-8"
        config["warmfleet:pools"]["fallback"]["spot"] = True
        config["warmfleet:runners"]["linux"]["image"] = "node:22"
    status, out = review()
    assert status == 0
    assert "`fleet-fallback` is replaced**, for `nodeConfig.spot`." in out
    assert "`fleet-spot` is replaced**, for `nodeConfig.machineType`." in out
    assert ("The manager rolls." in out, "-manager`: updated" in out) == (True, True)

    with sandbox.edit() as config:
        config["warmfleet:runners"] = {"renamed": config["warmfleet:runners"]["linux"]}
    status, out = review()
    assert (status, "### The preview failed" in out, "**The preview will stop:**" in out) == (1, True, True)
