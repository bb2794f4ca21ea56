"""The promise on state: no change to the code renames a resource that a user has deployed.

A new URN makes Pulumi delete the resource and create another, and so does a new physical name. Each file in urns/ has
both for one stack, and a line for each alias. When a resource is added on purpose, or renamed with an alias, run:

    UPDATE_URNS=1 .venv/bin/python -m pytest tests/live/test_urns.py

That only adds lines. Delete one by hand only when the stack's own file no longer asks for the resource.
"""

import os
from pathlib import Path

import pytest

from sandbox import Sandbox, secret

pytestmark = pytest.mark.sandbox

ROOT = Path(__file__).parents[2]
GOOGLE = {"gcp:project": "example-ci", "gcp:region": "us-central1", "warmfleet:gitlabUrl": "https://gitlab.example.com"}
LONG = "a-name-so-long-that-everything-named-after-it-has-to-be-cut"
EVERY_RESOURCE = {
    "warmfleet:cluster": {"natAddresses": 1},
    "warmfleet:images": {"python": "registry.example.com/python:3.13"},
    "warmfleet:pools": {"standard": {"minNodes": 1}, "spot": {"spot": True}, "on-demand": {}, LONG: {}},
    "warmfleet:runners": {
        "linux": {
            "computeClass": True,
            "googleIdentity": "deployer@example-ci.iam.gserviceaccount.com",
            "registries": ["registry.example.com"],
            "warm": {"policies": [{"idleCount": 1}]},
        },
        LONG: {"pools": [LONG], "docker": True, "googleIdentity": True},
    },
    "warmfleet:jobSecrets": {"linux": {"API_KEY": secret("made-up")}},
}
STACKS = {
    **{
        file.stem.removeprefix("Pulumi."): file for file in [*ROOT.glob("examples/*.yaml"), *ROOT.glob("Pulumi.*.yaml")]
    },
    "every-resource": GOOGLE | EVERY_RESOURCE,
    "attach": GOOGLE | {"warmfleet:cluster": {"mode": "attach", "name": "existing"}},
}
# A preview lists no aliases, so the program is made to note them.
NOTE_ALIASES = """
import pulumi

def note(args):
    # The SDK's own aliases, for older API versions, give no name.
    former = [alias.name for alias in args.opts.aliases or [] if isinstance(alias.name, str)]
    with open("aliases", "a") as file:
        file.writelines(f"{args.type_} {args.name} {name}\\n" for name in former)

pulumi.runtime.register_stack_transformation(note)
"""


def physical_name(inputs):
    """The name that we chose in Google Cloud or Kubernetes. One that Pulumi makes up, and keeps, is `*`."""
    if metadata := inputs.get("metadata"):
        made_up = "name" not in metadata or "pulumi.com/autonamed" in metadata.get("annotations", {})
        return "/".join(filter(None, [metadata.get("namespace"), "*" if made_up else metadata["name"]]))
    return "*" if "name" in inputs.get("__defaults", ()) else inputs.get("accountId") or inputs.get("name")


def lines(sandbox):
    """Each URN under which the program would find a resource of the stack, with that resource's physical name."""
    main = sandbox.folder / "__main__.py"
    main.write_text(NOTE_ALIASES + main.read_text())
    steps = sandbox.preview()
    aliases = [line.split() for line in (sandbox.folder / "aliases").read_text().splitlines()]
    for step in steps:
        types = step["urn"].split("::")[2]
        physical = physical_name(step["newState"].get("inputs", {}))
        former = [old for kind, new, old in aliases if (kind, new) == (step["type"], step["name"])]
        yield from (
            f"{types}::{name} = {physical}" if physical else f"{types}::{name}" for name in [step["name"], *former]
        )


@pytest.mark.parametrize("name", sorted(STACKS))
def test_no_resource_is_renamed(name, cluster):
    with Sandbox(STACKS[name], name=name, cluster=cluster) as sandbox:
        found = sorted(lines(sandbox))
    file = Path(__file__).with_name("urns") / f"{name}.txt"
    known = file.read_text().splitlines() if file.exists() else []
    assert [line for line in known if line not in found] == [], "A deploy would delete these. Keep or alias them."
    if os.environ.get("UPDATE_URNS"):
        file.write_text("\n".join(found) + "\n")
    else:
        assert found == known, "These are new. If they are meant, run this test with UPDATE_URNS=1."
