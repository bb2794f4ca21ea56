"""What all of our own pods have in common."""

from collections.abc import Mapping, Sequence
from typing import Any

from warmfleet.fleet.model import Fleet
from warmfleet.fleet.placement import Placement

Spec = Any  # a piece of a Kubernetes object, which the API server checks


def present(**fields: Spec) -> Spec:
    """The fields without the empty ones, which Pulumi would send, and show in every preview."""
    return {key: value for key, value in fields.items() if value}


def pod(
    placement: Placement,
    pull_secrets: Sequence[str] = (),
    *,
    user: int = 65532,
    anti_affinity: Spec = None,
    **spec: Spec,
) -> Spec:
    """A pod that does not run as root, and has no Kubernetes token unless it has a service account of its own."""
    return {
        **present(
            node_selector=placement.node_selector,
            tolerations=[{"operator": each.operator, **each.plain()} for each in placement.tolerations],
            affinity=present(node_affinity=placement.node_affinity.plain(), pod_anti_affinity=anti_affinity),
            runtime_class_name=placement.runtime_class,
            image_pull_secrets=[{"name": name} for name in pull_secrets],
        ),
        "automount_service_account_token": "service_account_name" in spec,
        "enable_service_links": False,
        "security_context": {
            "run_as_non_root": True,
            "run_as_user": user,
            "run_as_group": 65533,
            "seccomp_profile": {"type": "RuntimeDefault"},
        },
        **spec,
    }


def beside_manager(fleet: Fleet, **spec: Spec) -> Spec:
    """A pod in the manager's namespace, and on its nodes."""
    return pod(fleet.manager.placement, fleet.manager.pull_secrets, **spec)


def container(name: str, image: str, **spec: Spec) -> Spec:
    """A container with a read-only root and no capabilities."""
    locked = {"allow_privilege_escalation": False, "read_only_root_filesystem": True, "capabilities": {"drop": ["ALL"]}}
    return {"name": name, "image": image, "security_context": locked, **spec}


def env(variables: Mapping[str, Spec]) -> list[Spec]:
    """A container's `env`. Each value is a text, or a Secret's `name` and `key`. An empty one is left out."""
    entries: list[Spec] = []
    for name, value in variables.items():
        if isinstance(value, dict):
            entries.append({"name": name, "value_from": {"secret_key_ref": value}})
        elif value:
            entries.append({"name": name, "value": value})
    return entries


def mount(volume: str, path: str) -> Spec:
    return {"name": volume, "mount_path": path, "read_only": True}
