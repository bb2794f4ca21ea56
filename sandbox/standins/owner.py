"""What a cluster's owner would have made for a stack that places pods by hand, or has a Prometheus of its own."""

import re
from typing import Any

from ..api import Json
from ..control_plane import stand_in_crd
from ..stack_file import at, runners_of, setting
from .nodes import NodeShape, parse_taint


def owner_objects(config: Json, kubelet_port: int) -> list[Json]:
    """The nodes, namespaces, RuntimeClasses and CRDs that the stack takes for granted."""
    classes = [at(runner, "runtimeClassName") for runner in runners_of(config).values() if _has_an_owner(config)]
    namespaces = [at(runner, "external", "namespace") for runner in runners_of(config).values()]
    kinds = ("PodMonitor", "PrometheusRule") if at(setting(config, "alerts"), "prometheus") else ()
    return [
        *(stand_in_crd("monitoring.coreos.com", kind, "Namespaced") for kind in kinds),
        *({"kind": "Namespace", "metadata": {"name": name}} for name in namespaces if name),
        *({"kind": "RuntimeClass", "metadata": {"name": name}, "handler": "stand-in"} for name in classes if name),
        *(shape.manifest(re.sub("[^a-z0-9]+", "-", name), kubelet_port) for name, shape in _nodes(config).items()),
    ]


def _has_an_owner(config: Json) -> bool:
    """A cluster that the stack creates has only the nodes and runtimes that GKE gives it."""
    return at(setting(config, "cluster"), "mode") in ("kubeconfig", "attach")


def _nodes(config: Json) -> dict[str, NodeShape]:
    """One plain node, and one for each manager or runner that selects or tolerates nodes outside the stack's pools."""
    if not _has_an_owner(config):
        return {}
    placements = {"manager": setting(config, "manager")}
    placements |= {f"runner-{name}": runner for name, runner in runners_of(config).items()}
    nodes = {"plain": NodeShape()}
    for name, placement in placements.items():
        try:
            shape = NodeShape(_labels(placement), _taints(placement))
            in_pools = at(placement, "pools") or at(placement, "pool") or _selects_a_pool(shape.labels, config)
        except (AttributeError, LookupError, TypeError, ValueError):
            continue  # A malformed placement is for the program to report.
        if not in_pools and shape not in nodes.values():
            nodes[name] = shape
    return nodes


def _selects_a_pool(labels: dict[str, str], config: Json) -> bool:
    """Whether the stack's own pools can serve these labels, leaving aside those that GKE and warmfleet set."""
    if at(setting(config, "cluster"), "mode") != "attach":
        return False
    own = {
        key: value
        for key, value in labels.items()
        if not re.match(r"(.*kubernetes.io|cloud.google.com|warmfleet)/", key)
    }
    pools = (setting(config, "pools") or {"default": None}).values()
    return any(own.items() <= (at(pool, "labels") or {}).items() for pool in pools)


def _labels(placement: Any) -> dict[str, str]:
    labels = {}
    terms = at(placement, "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")
    for rule in terms[0].get("matchExpressions", []) if terms else []:
        match rule["operator"]:
            case "In":
                labels[rule["key"]] = rule["values"][0]
            case "Exists":
                labels.setdefault(rule["key"], "true")
            case "Gt" | "Lt":
                labels[rule["key"]] = str(int(rule["values"][0]) + (1 if rule["operator"] == "Gt" else -1))
    return labels | (at(placement, "nodeSelector") or {})


def _taints(placement: Any) -> list[Json]:
    taints = map(_taint_for, at(placement, "tolerations") or [])
    return list({(taint["key"], taint["effect"]): taint for taint in taints if taint["key"]}.values())


def _taint_for(toleration: Any) -> Json:
    """A taint that the toleration matches. A stack may write one as kubectl writes a taint, or as a mapping."""
    if isinstance(toleration, str):
        return parse_taint(toleration)
    key, value, effect = (toleration.get(field) or "" for field in ("key", "value", "effect"))
    return parse_taint(f"{key}={value}:{effect}")
