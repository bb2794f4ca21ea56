"""`pulumi new` makes a working project of a clean clone, under any name."""

import os
import re
import sysconfig

import pytest
import yaml

from sandbox import Sandbox, dummy_token
from sandbox.cluster import run
from tests.checkout import ROOT, clean_clone, files


def test_no_file_holds_a_placeholder_that_pulumi_new_would_fill():
    placeholder = re.compile(rb"\$\{(?:PROJECT|DESCRIPTION)\}")
    assert [name for name in files() if placeholder.search((ROOT / name).read_bytes())] == []


@pytest.mark.sandbox
@pytest.mark.parametrize(("stack", "runner"), [("dev", "linux"), ("staging", "default")])
def test_a_new_project_deploys_with_the_answers_given(stack, runner, tmp_path):
    """A stack that is called dev starts from the copy of Pulumi.dev.yaml; any other starts from the defaults."""
    clone, project = clean_clone(tmp_path / "clone"), tmp_path / "project"
    project.mkdir()
    with Sandbox(ROOT / "examples" / "minimal.yaml") as sandbox:
        # With the running environment's packages in sight, pip finds the requirements met, which spares a minute.
        sandbox.folder, sandbox.name = project, stack
        sandbox.env["PYTHONPATH"] = sysconfig.get_path("purelib")
        # pip still updates itself, so it needs this machine's settings and certificates.
        own = {key: value for key, value in sandbox.env.items() if key.startswith(("PULUMI_", "PATH", "PYTHONPATH"))}
        answers = ["--config=gcp:project=acme-123", "--config=warmfleet:gitlabUrl=https://git.acme.example"]
        new = ["pulumi", "new", str(clone), "--yes", "--name=Acme_CI.runners", f"--stack={stack}", *answers]
        printed = run(new, project, os.environ | own, check=True).stdout
        sandbox.pulumi("config", "set", "--secret", "--path", f"warmfleet:runnerTokens.{runner}", dummy_token(runner))
        sandbox.up()

        (cluster,) = sandbox.cluster.gcp.resources("Cluster")
        config = yaml.safe_load((project / f"Pulumi.{stack}.yaml").read_bytes())["config"]
        assert cluster.urn.startswith(f"urn:pulumi:{stack}::Acme_CI.runners::")
        assert cluster.inputs["project"] == "acme-123"
        assert cluster.inputs["location"].startswith(config["gcp:region"])
        assert [each["url"] for each in sandbox.config_toml()["runners"]] == ["https://git.acme.example"]
        assert "-r requirements.txt" in printed
        assert "requirements-cli.txt" in printed
        assert runner in sandbox.run(".venv/bin/python", "-m", "warmfleet", "plan", f"Pulumi.{stack}.yaml").stdout
