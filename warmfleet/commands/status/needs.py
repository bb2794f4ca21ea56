"""Is everything there that the manager and its jobs refer to? If not, no job can start, yet every pod looks well."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import yaml

from warmfleet.config.nested import walk
from warmfleet.config.toml_keys import VOLUME_KINDS
from warmfleet.errors import Refusal
from warmfleet.fleet import names
from warmfleet.fleet.manager import rights
from warmfleet.live import objects
from warmfleet.live.api import Api, Json

_RBAC = "/apis/rbac.authorization.k8s.io/v1"
_LISTINGS = {
    "ConfigMap": "/api/v1/configmaps",
    "PersistentVolumeClaim": "/api/v1/persistentvolumeclaims",
    "PriorityClass": "/apis/scheduling.k8s.io/v1/priorityclasses",
    "Role": f"{_RBAC}/roles",
    "RoleBinding": f"{_RBAC}/rolebindings",
    "RuntimeClass": "/apis/node.k8s.io/v1/runtimeclasses",
    "Secret": "/api/v1/secrets",
    "ServiceAccount": "/api/v1/serviceaccounts",
}
# How a pod refers to an object: the kind, and the key that holds the name.
_REFERENCES = {
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), ("ConfigMap", "name")),
    **dict.fromkeys(("secretRef", "secretKeyRef"), ("Secret", "name")),
    "secret": ("Secret", "secretName"),
    "persistentVolumeClaim": ("PersistentVolumeClaim", "claimName"),
}


class Need(NamedTuple):
    kind: str
    namespace: str  # empty for a kind that has none
    name: str


@dataclass(frozen=True)
class Lack:
    runner: str  # empty for the manager's own pod
    kind: str
    namespace: str
    name: str
    fault: str  # as in "is missing"


@dataclass(frozen=True)
class Needs:
    lacking: list[Lack]
    unseen: list[str]  # the kinds that the user may not list


def check(api: Api, fleet: str, manager: Json, config: Json) -> Needs:
    """Look up what the manager and each runner need, with one call for each name, however many runners use it."""
    wanted = {entry["name"]: set(_of_jobs(entry)) for entry in config.get("runners", ())}
    if manager:
        pod = manager["spec"]["template"]["spec"]
        wanted[""] = {Need("ServiceAccount", fleet, "manager"), *_referred_to(pod, fleet)}
    asked = sorted({(need.kind, need.name) for needs in wanted.values() for need in needs})
    with ThreadPoolExecutor(4) as pool:
        answers = dict(zip(asked, pool.map(lambda each: _named(api, *each), asked), strict=True))
    lacking = []
    for runner, needs in wanted.items():
        for need in sorted(needs):
            found = answers[need.kind, need.name]
            if found is not None and (fault := _fault(need, found.get(need.namespace), fleet)):
                lacking.append(Lack(runner, *need, fault))
    return Needs(lacking, sorted({kind for (kind, _), found in answers.items() if found is None}))


def _of_jobs(entry: Json) -> Iterator[Need]:
    """What the job pods of one `[[runners]]` entry need."""
    settings = entry["kubernetes"]
    namespace = settings["namespace"]
    yield from (Need(kind, namespace, "manager") for kind in ("Role", "RoleBinding"))
    yield Need("ServiceAccount", namespace, settings["service_account"])
    yield from (Need("Secret", namespace, name) for name in settings.get("image_pull_secrets", ()))
    for key, kind in (("priority_class_name", "PriorityClass"), ("runtime_class_name", "RuntimeClass")):
        if settings.get(key):
            yield Need(kind, "", settings[key])
    for key, kind in VOLUME_KINDS.items():
        volumes = settings.get("volumes", {}).get(key, ())
        # A name with a variable is known only to a job.
        yield from (Need(kind, namespace, each["name"]) for each in volumes if "$" not in each["name"])
    for patch in settings.get("pod_spec", ()):
        yield from _referred_to(yaml.safe_load(patch.get("patch", "")), namespace)


def _referred_to(part: Any, namespace: str) -> Iterator[Need]:
    """The objects that any part of a pod's spec refers to, at any depth.

    Optional ones are left out, except for the jobSecrets: a job would start without those, but would not work.
    """
    for table in (each for _, each in walk(part) if isinstance(each, dict)):
        for key, (kind, field) in _REFERENCES.items():
            if isinstance(reference := table.get(key), dict):
                name = reference.get(field) or reference.get("name")
                if name and (name == names.JOB_SECRETS or not reference.get("optional")):
                    yield Need(kind, namespace, name)


def _named(api: Api, kind: str, name: str) -> dict[str, Json] | None:
    """The objects of that name by namespace, or None if they cannot be listed. No Secret's content is asked for."""
    read = api.items if kind in ("Role", "RoleBinding") else api.headings
    try:
        found = read(_LISTINGS[kind], fieldSelector=f"metadata.name={name}")
    except Refusal:
        return None
    return {each["metadata"].get("namespace", ""): each for each in found if not objects.is_leaving(each)}


def _fault(need: Need, found: Json | None, fleet: str) -> str:
    if not found:
        return "is missing"
    if need.kind == "RoleBinding":
        bound = {(each["kind"], each.get("namespace"), each["name"]) for each in found.get("subjects") or ()}
        return "" if ("ServiceAccount", fleet, "manager") in bound else "does not name the manager"
    if need.kind == "Role":
        has = {pair for rule in found.get("rules") or () for pair in product(rule["verbs"], rule.get("resources", ()))}
        for resources, verbs in rights.EXECUTOR.items():
            for verb, resource in product(verbs.split(), resources.split()):
                if has.isdisjoint(product((verb, "*"), (resource, "*"))):
                    return f"does not let the manager {verb} {resource}"
    return ""
