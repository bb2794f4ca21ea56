"""A job's pod, made from one `[[runners]]` entry of config.toml as GitLab Runner's Kubernetes executor makes it.

Commands, the job's variables and the mounts of the runner's own volumes are left out.
"""

import json
import re
import subprocess
from collections.abc import Sequence
from string import Template
from typing import Any, NamedTuple

import yaml

from . import tools
from .api import Json
from .errors import SandboxError

_HELPER_IMAGE = "registry.gitlab.com/gitlab-org/gitlab-runner/gitlab-runner-helper:x86_64-latest"


class Job(NamedTuple):
    """What GitLab tells the runner about a job."""

    name: str = "test"
    pipeline: int = 1
    project: str = "example/app"


def job_pod(runner: Json, services: Sequence[str] = (), image: str = "", job: Job | None = None) -> Json:
    """The pod for a job with these service images."""
    config = runner["kubernetes"]
    helper = config.get("helper_image") or _HELPER_IMAGE
    volumes, mounts = _volumes(config.get("volumes", {}))

    def container(name: str, image: str, resources: str, security: str) -> Json:
        return {
            "name": name,
            "image": image,
            "resources": _resources(config, resources),
            "securityContext": _container_security(config, config.get(f"{security}_container_security_context", {})),
            "volumeMounts": mounts,
        }

    spec = {
        "restartPolicy": "Never",
        "activeDeadlineSeconds": 3601,
        "initContainers": [container("init-permissions", helper, "helper_", "init_permissions")],
        "containers": [
            container("build", image or config.get("image", ""), "", "build"),
            container("helper", helper, "helper_", "helper"),
            *(container(f"svc-{index}", service, "service_", "service") for index, service in enumerate(services)),
        ],
        "volumes": volumes + [{"name": name, "emptyDir": {}} for name in ("repo", "scripts", "logs")],
        "resources": _resources(config, "pod_"),
        "nodeSelector": config.get("node_selector"),
        "tolerations": [_toleration(key, effect) for key, effect in config.get("node_tolerations", {}).items()],
        "affinity": _camel(config.get("affinity")),
        "securityContext": _security(config.get("pod_security_context", {})),
        "imagePullSecrets": [{"name": name} for name in config.get("image_pull_secrets", [])],
        "serviceAccountName": config.get("service_account"),
        "automountServiceAccountToken": config.get("automount_service_account_token"),
        "terminationGracePeriodSeconds": config.get("pod_termination_grace_period_seconds"),
        "runtimeClassName": config.get("runtime_class_name"),
        "priorityClassName": config.get("priority_class_name"),
        "schedulerName": config.get("scheduler_name"),
    }
    labels = {key: value for key, value in config.get("pod_labels", {}).items() if "runner.gitlab.com" not in key}
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "generateName": "runner-job-",
            "namespace": config.get("namespace") or "default",
            "labels": {"manager.runner.gitlab.com/name": runner["name"], **labels},
            "annotations": _annotations(runner, job or Job()),
        },
        "spec": {key: value for key, value in spec.items() if value not in (None, "", [], {})},
    }
    flag = "FF_USE_ADVANCED_POD_SPEC_CONFIGURATION"
    if runner.get("feature_flags", {}).get(flag) or f"{flag}=true" in runner.get("environment", []):
        for patch in config.get("pod_spec", []):
            pod = _patched(pod, patch)
    return pod


def _annotations(runner: Json, job: Job) -> Json:
    """The annotations that GitLab Runner adds, and those of config.toml with the job's variables filled in."""
    variables = {"CI_JOB_NAME": job.name, "CI_PIPELINE_ID": job.pipeline, "CI_PROJECT_PATH": job.project}
    written = runner["kubernetes"].get("pod_annotations", {})
    return {
        "job.runner.gitlab.com/name": job.name,
        "job.runner.gitlab.com/url": f"{runner.get('url', '')}/{job.project}/-/jobs/1",
        **{key: Template(value).safe_substitute(variables) for key, value in written.items()},
    }


def _resources(config: Json, prefix: str) -> Json:
    resources: Json = {}
    for bound in ("request", "limit"):
        for resource in ("cpu", "memory", "ephemeral_storage"):
            if quantity := config.get(f"{prefix}{resource}_{bound}"):
                resources.setdefault(f"{bound}s", {})[resource.replace("_", "-")] = quantity
    return resources


def _toleration(text: str, effect: str) -> Json:
    key, *value = text.split("=")
    fields = {"key": key, "operator": "Equal" if value else "Exists", "value": value and value[0], "effect": effect}
    return {name: field for name, field in fields.items() if field}


def _container_security(config: Json, own: Json) -> Json:
    kept = {"NET_RAW": False} | dict.fromkeys(config.get("cap_add", []), True)
    kept |= dict.fromkeys(config.get("cap_drop", []), False)
    shared = {"add": [name for name in kept if kept[name]], "drop": [name for name in kept if not kept[name]]}
    capabilities = {key: names for key, names in shared.items() if names} | own.get("capabilities", {})
    flags = {key: config[key] for key in ("privileged", "allow_privilege_escalation") if key in config}
    return _security(flags | own | {"capabilities": capabilities})


def _security(settings: Json) -> Json:
    context: Json = _camel(settings)
    if selinux := context.pop("selinuxType", None):
        context["seLinuxOptions"] = {"type": selinux}
    return context


def _volumes(config: Json) -> tuple[list[Json], list[Json]]:
    volumes, mounts = [], []
    for kind, entries in config.items():
        for entry in entries:
            name, items = entry["name"], [{"key": k, "path": v} for k, v in entry.get("items", {}).items()]
            sources = {
                "empty_dir": {"emptyDir": _pick(entry, "medium", "size_limit")},
                "host_path": {"hostPath": {"path": entry.get("host_path") or entry["mount_path"]}},
                "secret": {"secret": {"secretName": name, "items": items}},
                "config_map": {"configMap": {"name": name, "items": items}},
                "pvc": {"persistentVolumeClaim": {"claimName": name}},
                "csi": {"csi": _pick(entry, "driver", "fs_type", "read_only", "volume_attributes")},
                "nfs": {"nfs": _pick(entry, "server", "path", "read_only")},
            }
            volumes.append({"name": name, **sources[kind]})
            mounts.append(_pick(entry, "name", "mount_path", "sub_path", "read_only"))
    return volumes, mounts


def _pick(table: Json, *keys: str) -> Json:
    return dict(_camel({key: table[key] for key in keys if key in table}))


def _camel(value: Any) -> Any:
    """config.toml spells Kubernetes' fields in snake case. Labels and attributes are the user's own words."""
    if isinstance(value, list):
        return [_camel(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        re.sub("_(.)", lambda found: found[1].upper(), key): (
            item if key in ("match_labels", "volume_attributes") else _camel(item)
        )
        for key, item in value.items()
    }


def _patched(pod: Json, entry: Json) -> Json:
    """Apply a `pod_spec` entry with kubectl, which patches with the same library as the runner."""
    kind, patch = entry.get("patch_type") or "strategic", yaml.safe_load(entry["patch"])
    whole = [step | {"path": f"/spec{step['path']}"} for step in patch] if kind == "json" else {"spec": patch}
    command = ["patch", "--local", "--filename=-", "--output=json", f"--type={kind}", f"--patch={json.dumps(whole)}"]
    done = subprocess.run(
        [tools.cluster_tools() / "kubectl", *command],
        input=json.dumps(pod),
        env={"KUBECONFIG": "/dev/null"},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise SandboxError(f"pod_spec {entry.get('name')!r} cannot be applied: {done.stderr}")
    return dict(json.loads(done.stdout))
