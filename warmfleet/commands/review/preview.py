"""What the engine will do, from `pulumi preview --json`."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from warmfleet.config.yaml_reader import read_bytes

MAX_BYTES = 64 * 2**20

POOL = "gcp:container/nodePool:NodePool"
_REVISION = re.compile(r"-r[0-9a-f]{6}$")
# These may differ in any new revision of a pool, so they are not given as the reason for one.
_NEW_EACH_TIME = ("name", "initialNodeCount", "nodeConfig.labels")
# What each `op` does to a resource. A replacement is one step, or three with --show-replacement-steps.
_FATES = {
    **dict.fromkeys(("replace", "create-replacement", "delete-replaced", "import-replacement"), "replaced"),
    **{"delete": "deleted", "update": "updated", "create": "created", "import": "imported"},
}


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class _State(_Model):
    custom: bool = True  # false for a component, which is only a heading for its children
    inputs: dict[str, Any] = {}


class Step(_Model):
    op: str
    urn: str
    old_state: _State | None = None
    new_state: _State | None = None
    replace_reasons: list[str] | None = None
    detailed_diff: dict[str, dict[str, Any]] | None = None

    @property
    def type(self) -> str:
        """The last type in a URN such as urn:pulumi:STACK::PROJECT::PARENT$TYPE::NAME, or nothing if it has none."""
        return "".join(self.urn.split("::")[2:3]).rpartition("$")[2]

    @property
    def kind(self) -> str:
        return "provider" if self.type.startswith("pulumi:providers:") else self.type.rpartition(":")[2]

    @property
    def name(self) -> str:
        return self.urn.split("::", 3)[-1]

    @property
    def fate(self) -> str | None:
        state = self.new_state or self.old_state or _State()
        return _FATES.get(self.op) if state.custom else None

    @property
    def paths(self) -> list[str]:
        """The properties that differ. A provider may leave the detail out, or give it only for a whole block."""
        old, new = self.old_state, self.new_state
        return sorted({*(self.detailed_diff or ()), *(_differences(old.inputs, new.inputs) if old and new else ())})

    @property
    def replaced_for(self) -> list[str]:
        """The properties that force a replacement. `replaceReasons` may name only the outermost block."""
        exact = [path for path, diff in (self.detailed_diff or {}).items() if str(diff.get("kind")).endswith("replace")]
        return exact or self.replace_reasons or []

    @property
    def is_routine(self) -> bool:
        """Config and tokens get a new name at each change, and a Job runs again by being replaced."""
        if not self.type.startswith("kubernetes:") or self.kind not in ("ConfigMap", "Secret", "Job"):
            return False
        auto_named = self.kind == "Job" or bool(self.old_state and self.old_state.inputs.get("immutable"))
        return self.fate == "replaced" or (self.fate == "deleted" and auto_named)


class _Diagnostic(_Model):
    message: str = ""
    severity: str = ""


class Preview(_Model):
    steps: list[Step] | None = None
    diagnostics: list[_Diagnostic] | None = None
    change_summary: dict[str, int] | None = None

    @property
    def errors(self) -> list[str]:
        return list(dict.fromkeys(each.message.strip() for each in self.diagnostics or () if each.severity == "error"))

    @property
    def failed(self) -> bool:
        return bool(self.errors) or not (self.steps or self.change_summary)

    @cached_property
    def changes(self) -> list[Step]:
        """The steps that change something. A pool's old and new revisions, two resources to Pulumi, are one step."""
        steps = list({(step.urn, step.fate): step for step in self.steps or () if step.fate}.values())
        pools = {(_REVISION.sub("", step.urn), step.fate): step for step in steps if step.type == POOL}
        for (urn, fate), old in pools.items():
            if fate == "deleted" and (new := pools.get((urn, "created"))):
                both = Step(op="replace", urn=urn, oldState=old.old_state, newState=new.new_state)
                both.replace_reasons = [path for path in both.paths if path not in _NEW_EACH_TIME]
                steps[steps.index(old)] = both
                steps.remove(new)
        return steps


def read(path: Path) -> Preview:
    data = read_bytes(path, MAX_BYTES)
    try:
        return Preview.model_validate(json.loads(data))
    except (ValueError, RecursionError):
        return Preview()  # Pulumi prints no JSON when it fails before the program runs


def _differences(old: object, new: object, path: str = "") -> Iterator[str]:
    """The paths at which two sets of inputs differ, down to the second level."""
    if isinstance(old, dict) and isinstance(new, dict) and "." not in path:
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif old != new:
        yield path
