"""`[[runners.kubernetes.pod_spec]]`: patches of a job's pod that leave its place, size, rights and identity alone.

What a patch may touch is listed, since Kubernetes keeps adding fields that move a pod or give it more.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from warmfleet import credentials
from warmfleet.config import secrets, yaml_reader
from warmfleet.config.nested import dig
from warmfleet.errors import Problem, Refusal, refuse, suggest

PATH = "runners.kubernetes.pod_spec"
# The containers that GitLab Runner puts in every job's pod, in its order.
RUNNERS_OWN = {"containers": ("build", "helper"), "initContainers": ("init-permissions",)}

# The fields that a patch may set, with their types: of the pod, of one of those containers, and of one that it adds.
_OF_POD = {
    **dict.fromkeys(("containers", "initContainers", "volumes", "hostAliases"), list),
    **dict.fromkeys(("hostUsers", "shareProcessNamespace", "enableServiceLinks", "setHostnameAsFQDN"), bool),
    **dict.fromkeys(("dnsPolicy", "hostname", "subdomain"), str),
    "dnsConfig": dict,
    "terminationGracePeriodSeconds": int,
}
_OF_CONTAINER = {
    **dict.fromkeys(("env", "envFrom", "volumeMounts", "ports"), list),
    **dict.fromkeys(("name", "terminationMessagePolicy"), str),
    "lifecycle": dict,
}
_OF_ADDED_CONTAINER = {
    **_OF_CONTAINER,
    **dict.fromkeys(("image", "imagePullPolicy", "workingDir", "restartPolicy"), str),
    **dict.fromkeys(("command", "args"), list),
    **dict.fromkeys(("startupProbe", "readinessProbe", "livenessProbe"), dict),
}
# These are the volumes that every Pod Security level admits.
_SOURCES = ("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "persistentVolumeClaim", "projected", "secret")
_OF_VOLUME = {"name": str, **dict.fromkeys(_SOURCES, dict)}
# The way out for some fields that a patch may not set.
_INSTEAD = {
    **dict.fromkeys(("nodeSelector", "nodeName"), "Use nodeSelector, or pools."),
    **dict.fromkeys(("affinity", "topologySpreadConstraints"), "Use nodeAffinity, podAffinity or podAntiAffinity."),
    **dict.fromkeys(("priority", "priorityClassName", "preemptionPolicy"), "Use priority."),
    **dict.fromkeys(("resources", "overhead", "resourceClaims"), "Use resources and gpus, which size the slot too."),
    **dict.fromkeys(("serviceAccount", "serviceAccountName"), "Use accountAnnotations or googleIdentity."),
    **dict.fromkeys(("hostPath", "nfs"), "Use [runners.kubernetes.volumes] in extraConfig."),
    **dict.fromkeys(("metadata", "labels", "annotations"), "Use pod_labels or pod_annotations in extraConfig."),
    **dict.fromkeys(("hostNetwork", "hostPID", "hostIPC"), "Remove it: it gives jobs a hold on their node."),
    "tolerations": "Use tolerations, or pools.",
    "runtimeClassName": "Use runtimeClassName.",
    "automountServiceAccountToken": "Use kubernetesToken.",
    "imagePullSecrets": "Use registries, or image_pull_secrets in extraConfig.",
    "securityContext": "Use privileged, nonRoot, buildkit, or a security context's table in extraConfig.",
}
_KINDS = {list: "a list", dict: "a map", str: "a string", bool: "true or false", int: "a whole number"}
_JSON_PATH = re.compile(r"/(?:containers/[01]/)?(\w+)(/-)?")

Spec = dict[str, Any]


def problems(entries: list[Any]) -> Iterator[Problem]:
    for number, entry in enumerate(entries):
        try:
            for spec in _specs(entry):
                _check(spec)
        except Refusal as refusal:
            yield from (Problem(f"{PATH}[{number}]", each.cause, each.fix) for each in refusal.problems)


def containers(entries: list[Any], kind: str = "containers") -> list[Spec]:
    """The patches of containers, or of `initContainers`, in entries that have passed the checks."""
    return [each for entry in entries for spec in _specs(entry) for each in spec.get(kind, ())]


def as_strategic(operation: Any) -> Spec:
    """A JSON patch's `add` or `replace` of a key, as the strategic patch that does the same.

    Any other operation becomes a patch whose one key is its path, which `problems` refuses by that name.
    """
    path = str(dig(operation, "path"))
    steps = [step.replace("~1", "/") for step in path.split("/")[1:20]]
    container = None
    if steps[:2] in (["containers", "0"], ["containers", "1"]):
        container, steps = RUNNERS_OWN["containers"][int(steps[1])], steps[2:]
    value = dig(operation, "value")
    if steps[1:] == ["-"]:  # it adds to the end of a list
        value, steps = [value], steps[:1]
    if dig(operation, "op") not in ("add", "replace") or not steps or any(s == "-" or s.isdigit() for s in steps):
        return {path: True}
    for step in reversed(steps):
        value = {step: value}
    return {"containers": [{"name": container, **value}]} if container else dict(value)


def _specs(entry: object) -> list[Spec]:
    """An entry of any `patch_type`, as the strategic patches that would do the same."""
    if not isinstance(entry, dict) or not isinstance(entry.get("patch"), str):
        raise refuse("needs a patch.", "Write it out under patch: the manager has no file for patch_path to name.")
    _check_keys(entry, dict.fromkeys(("name", "patch", "patch_type"), str))
    kind = entry.get("patch_type") or "strategic"
    patch = next(iter(yaml_reader.documents(entry["patch"], PATH)), None)
    if kind not in ("strategic", "merge", "json"):
        raise refuse("has an unknown patch_type.", "Use strategic, merge or json.")
    if kind == "json" and isinstance(patch, list):
        return [_checked_operation(each) for each in patch]
    if kind == "json" or not isinstance(patch, dict):
        raise refuse(f"is not a {kind} patch.", "A json patch is a list of operations, and the others are maps.")
    if kind == "merge" and (lost := sorted(patch.keys() & {"volumes", *RUNNERS_OWN})):
        raise refuse(f"would replace the pod's own {lost[0]}.", 'Use patch_type = "strategic", which adds to them.')
    return [patch]


def _checked_operation(operation: object) -> Spec:
    fix = 'Use patch_type = "strategic", or add to the end of a list, as in /containers/0/env/-.'
    if not isinstance(operation, dict) or operation.get("op") not in ("add", "replace"):
        raise refuse("has an operation other than add and replace.", fix)
    if not (path := _JSON_PATH.fullmatch(str(operation.get("path")))):
        raise refuse("has a path that cannot be checked.", fix)
    key, appends = path.groups()
    if not appends and key in ("volumes", "volumeMounts", "env", "name", *RUNNERS_OWN):
        raise refuse(f"would replace the pod's own {key}.", fix)
    return as_strategic(operation)


def _check(spec: Spec) -> None:
    _check_keys(spec, _OF_POD)
    for volume in _named(spec, "volumes"):
        _check_keys(volume, _OF_VOLUME)
        sources = volume.get("projected", {}).get("sources")
        for source in sources if isinstance(sources, list) else ():
            token = source.get("serviceAccountToken") if isinstance(source, dict) else None
            if isinstance(token, dict) and not token.get("audience"):
                raise refuse("mounts a token for Kubernetes itself.", "Give it an audience, or use kubernetesToken.")
    for kind, own in RUNNERS_OWN.items():
        for container in _named(spec, kind):
            _check_container(container, own)


def _check_container(container: Spec, own: tuple[str, ...]) -> None:
    name = container["name"]
    if name not in own and ("image" not in container or name.startswith("svc-")):
        fix = f"Patch {' or '.join(own)}, or give a container of your own a name and an image."
        raise refuse(f'patches "{name[:63]}", which not every job has, so some could not start.', fix)
    _check_keys(container, _OF_CONTAINER if name in own else _OF_ADDED_CONTAINER)
    _named(container, "volumeMounts")  # This refuses a mount that has no name.
    if any(isinstance(port, dict) and "hostPort" in port for port in container.get("ports", ())):
        raise refuse("sets hostPort, which limits where a job can go.", "Remove it.")
    for variable in _named(container, "env"):
        name, value = variable["name"], variable.get("value", "")
        if not isinstance(value, str):
            raise refuse(f"gives {name[:63]} a value that is not a string.", "Put it in quotes.")
        if credentials.is_secret(name, value):
            fix = f"Remove it, and run: {secrets.SET}jobSecrets.RUNNER.{name[:63]}"
            raise refuse(f"gives {name[:63]} a secret, and config.toml is not one.", fix)


def _named(spec: Spec, key: str) -> list[Spec]:
    """The items of a list in a patch, which is refused unless each has a name."""
    items: list[Spec] = spec.get(key, [])
    if not all(isinstance(each, dict) and isinstance(each.get("name"), str) and "$patch" not in each for each in items):
        raise refuse(f"has an item of {key} that has no name, or has $patch.", "A patch may only add named items.")
    return items


def _check_keys(spec: Spec, allowed: Mapping[str, type]) -> None:
    for key, value in spec.items():
        if key not in allowed:
            raise refuse(f"may not set {key[:63]}.", _INSTEAD.get(key) or suggest(key, allowed))
        if not isinstance(value, allowed[key]):
            raise refuse(f"needs {_KINDS[allowed[key]]} for {key}.", "No job could start with this.")
