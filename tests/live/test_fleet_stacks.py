"""Every stack that we ship deploys unchanged, runs a job on each runner, and asks of Google what Google accepts."""

import json
import re
import subprocess
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from sandbox import Sandbox, load, tools, wait_for

pytestmark = pytest.mark.sandbox

ROOT = Path(__file__).parents[2]
GOOGLE = {"gcp:project": "example-ci", "gcp:region": "us-central1", "warmfleet:gitlabUrl": "https://gitlab.example.com"}
EVERY_FEATURE = {
    "warmfleet:alerts": {"emails": ["ci@example.com"], "channels": ["projects/example-ci/notificationChannels/12"]},
    "warmfleet:cluster": {
        "name": "ci",
        "resourceLabels": {"team": "platform"},
        "releaseChannel": "stable",
        "maintenance": {"days": ["sun"], "start": "22:30", "hours": 12},
        "natAddresses": 2,
        "authorizedNetworks": ["203.0.113.0/24"],
    },
    "warmfleet:pools": {
        "standard": {"machineType": "e2-standard-2", "minNodes": 1, "maxNodes": 3},
        "spot": {"spot": True, "zones": ["us-central1-a", "us-central1-b"], "labels": {"ci": "true"}},
        "on-demand": {"taints": ["a=b:NoExecute", "c:PreferNoSchedule"]},
        "arm": {"machineType": "c4a-standard-8", "diskGb": 200},
        "gpu": {"machineType": "g2-standard-8", "gpu": {"type": "nvidia-l4"}},
        "docker": {"machineType": "n2d-standard-8"},
    },
    "warmfleet:runners": {
        "linux": {"pools": ["spot", "on-demand"], "computeClass": True, "googleIdentity": True, "nonRoot": True},
        "arm": {"pools": ["arm"], "googleIdentity": "deployer@example-ci.iam.gserviceaccount.com", "cacheDays": 0},
        "gpu": {"pools": ["gpu"], "gpus": 1, "registries": ["registry.example.com"]},
        "docker": {"pools": ["docker"], "docker": True},
    },
}
SHARED_VPC = {
    "name": "projects/host/global/networks/shared",
    "subnetwork": "projects/host/regions/us-central1/subnetworks/ci",
    "podRange": "pods",
    "serviceRange": "services",
}
STACKS = {
    **{file.name: file for file in sorted([*ROOT.glob("examples/*.yaml"), *ROOT.glob("Pulumi.*.yaml")])},
    "every-feature": GOOGLE | EVERY_FEATURE,
    "shared-vpc": GOOGLE | {"warmfleet:cluster": {"network": SHARED_VPC, "endpoint": "private"}},
    "dns-endpoint": GOOGLE | {"warmfleet:cluster": {"location": "us-central1-a", "endpoint": "dns"}},
    "attach": GOOGLE | {"warmfleet:cluster": {"mode": "attach", "name": "existing"}},
}
del STACKS["beside-helm.yaml"]  # It has no manager to start a job, so test_beside.py deploys it.


@cache
def deployed(stack):
    """What came of deploying the stack and running a job on each of its runners."""
    with Sandbox(STACKS[stack]) as sandbox:
        sandbox.up()
        config, (manager,) = load(sandbox.stack_file), sandbox.pods("manager", ready=True)
        runners, nodes = config.get("warmfleet:runners") or {"default": {}}, []
        for name in [name for name, runner in runners.items() if not runner.get("retired")]:
            job = sandbox.start_job(name, services=["postgres:17"])
            nodes.append(sandbox.cluster.wait_for_node(job)["metadata"]["name"])
            wait_for(lambda name=name: sandbox.pods("job", name, ready=True), f"all that {name}'s job mounts to exist")
        sent = [(call.type, call.inputs) for call in sandbox.cluster.gcp.resources()]
        return SimpleNamespace(config=config, manager_node=manager["spec"]["nodeName"], job_nodes=nodes, sent=sent)


class GoogleProvider:
    """Google's real Terraform provider, which pulumi-gcp wraps. It is only asked to validate: that calls nothing."""

    def __init__(self, folder):
        self._folder, self._prefix = folder, tools.opentofu()
        (plugin,) = [file for file in self._prefix.rglob("plugins/**/terraform-provider-google*") if file.is_file()]
        source, mirror = "/".join(plugin.parts[-6:-3]), plugin.parents[5]
        (folder / "tofurc").write_text(f'provider_installation {{\n  filesystem_mirror {{ path = "{mirror}" }}\n}}\n')
        required = {"terraform": {"required_providers": {"google": {"source": source}}}}
        (folder / "provider.tf.json").write_text(json.dumps(required))
        self._tofu("init").check_returncode()
        schemas = json.loads(self._tofu("providers", "schema", "-json").stdout)["provider_schemas"]
        self._schemas = schemas[source]["resource_schemas"]

    def objections(self, resources):
        """The provider's errors for these (Pulumi type, inputs) pairs."""
        declared = {}
        for index, (token, inputs) in enumerate(resources):
            kind = self._kind(token)
            declared.setdefault(kind, {})[f"r{index}"] = self._block(inputs, self._schemas[kind]["block"])
        (self._folder / "main.tf.json").write_text(json.dumps({"resource": declared}).replace("${", "$${"))
        diagnostics = json.loads(self._tofu("validate", "-json").stdout)["diagnostics"]
        return [f"{each['summary']}: {each.get('detail')}" for each in diagnostics if each["severity"] == "error"]

    def _tofu(self, *arguments):
        env = {"HOME": str(self._folder), "TF_CLI_CONFIG_FILE": str(self._folder / "tofurc")}
        command = [self._prefix / "bin" / "tofu", *arguments]
        return subprocess.run(command, cwd=self._folder, env=env, capture_output=True, text=True, timeout=300)

    def _kind(self, token):
        module, name = re.fullmatch(r"gcp:(\w+)/\w+:(\w+)", token).groups()
        module = {"projects": "project", "serviceaccount": "service_account"}.get(module, module)
        return f"google_{module}_{snake(name.replace('IAM', 'Iam'))}".replace("account_account", "account")

    def _block(self, inputs, schema):
        """Pulumi's names are camelCase, and plural for lists. A name that matches nothing is left to be refused."""
        blocks, result = schema.get("block_types", {}), {}
        for key, value in inputs.items():
            forms = [snake(key), snake(key).removesuffix("s"), re.sub("ies$", "y", snake(key))]
            name = next((form for form in forms if form in blocks or form in schema.get("attributes", {})), forms[0])
            if name in blocks:
                items = value if isinstance(value, list) else [value]
                value = [self._block(item, blocks[name]["block"]) for item in items]
            result[name] = value
        return result


def snake(name):
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


@pytest.fixture(scope="module")
def google(tmp_path_factory):
    return GoogleProvider(tmp_path_factory.mktemp("tofu"))


@pytest.mark.parametrize("stack", STACKS)
def test_the_stack_deploys_and_a_job_of_each_runner_finds_a_node(stack):
    outcome = deployed(stack)
    assert outcome.job_nodes
    assert outcome.manager_node not in outcome.job_nodes
    assert bool(outcome.sent) == ("gcp:project" in outcome.config)


def test_googles_provider_accepts_what_the_stacks_send(google):
    """Every stack's resources go to the provider at once, as it is slow to start."""
    assert google.objections([resource for stack in STACKS for resource in deployed(stack).sent]) == []


def test_googles_provider_does_object_to_a_wrong_input(google):
    wrong = [{"taints": [{"key": "a", "value": "b", "effect": "NoSchedule"}]}, {"spotVm": True}]
    pools = [("gcp:container/nodePool:NodePool", {"cluster": "ci", "nodeConfig": each}) for each in wrong]
    objections = "".join(google.objections(pools))
    assert "NO_SCHEDULE" in objections
    assert "spot_vm" in objections
