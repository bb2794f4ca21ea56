"""What a job's pod needs and config.toml has no key for: its GPUs and its jobSecrets, after the user's patches."""

import json
from typing import Any

from warmfleet.config import pod_spec
from warmfleet.fleet import names
from warmfleet.fleet.model import Runner
from warmfleet.quantity import GPU

# With this flag the build container does the cloning, and the pod has no helper.
_NO_HELPER = "FF_CONCRETE"


def settings(runner: Runner) -> dict[str, Any]:
    """The part of a `[[runners]]` table that patches the pod. No job can change a feature flag that is set there."""
    flags = {"FF_USE_ADVANCED_POD_SPEC_CONFIGURATION": True}
    theirs = pod_spec.containers(runner.patches)
    ours: dict[str, dict[str, Any]] = {"build": {}, "helper": {}}
    if runner.slot.gpus:
        gpus = {GPU: str(runner.slot.gpus)}
        ours["build"]["resources"] = {"requests": gpus, "limits": gpus}
    if runner.has_job_secrets or any(each["name"] == "helper" for each in theirs):
        # Patching a helper that is not there would add a container with no image, so no job may set this flag itself.
        flags[_NO_HELPER] = _has_no_helper(runner)
    if runner.has_job_secrets:
        # Optional, so that a job which is waiting for a node outlives a deploy that removes them.
        secrets = {"secretRef": {"name": names.JOB_SECRETS, "optional": True}}
        for name in ["build"] if flags[_NO_HELPER] else ["build", "helper"]:
            # A patch replaces the whole of `envFrom`, so this one repeats what the user's put there.
            sources = [source for each in theirs if each["name"] == name for source in each.get("envFrom", ())]
            ours[name]["envFrom"] = [*sources, secrets]
    containers = [{"name": name, **fields} for name, fields in ours.items() if fields]
    if not containers:
        return {"feature_flags": flags} if runner.patches else {}
    patch = {"name": "warmfleet", "patch_type": "strategic", "patch": json.dumps({"containers": containers})}
    return {"feature_flags": flags, "kubernetes": {"pod_spec": [patch]}}


def _has_no_helper(runner: Runner) -> bool:
    variables = {entry.lower() for entry in runner.extra.get("environment", [])}
    by_variable = any(f"{_NO_HELPER.lower()}={word}" in variables for word in ("true", "t", "1"))
    return bool(runner.extra.get("feature_flags", {}).get(_NO_HELPER, by_variable))
