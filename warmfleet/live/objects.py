"""What Kubernetes objects say, read from their JSON."""

import textwrap
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from warmfleet.errors import printable
from warmfleet.fleet.names import ROLE_LABEL

Json = dict[str, Any]  # `api` has the same alias, but importing it would make `review` load Kubernetes' client

# How long a pod may take to start before something is wrong: a node's boot and its pulls, with time to spare.
PATIENCE = timedelta(minutes=10)
_STARTING = ("ContainerCreating", "PodInitializing")


def name(thing: Json) -> str:
    return str(thing["metadata"]["name"])


def label(thing: Json, key: str) -> str:
    return str(thing.get("metadata", {}).get("labels", {}).get(key, ""))


def created(thing: Json) -> datetime:
    return datetime.fromisoformat(thing["metadata"]["creationTimestamp"])


def having(things: Iterable[Json], role: str, namespace: str) -> list[Json]:
    return [each for each in things if label(each, ROLE_LABEL) == role and each["metadata"]["namespace"] == namespace]


def one(things: Iterable[Json], role: str, namespace: str) -> Json:
    """The object of that role in that namespace, or else nothing."""
    return next(iter(having(things, role, namespace)), {})


def condition(thing: Json, kind: str, status: str = "True") -> Json:
    """The condition of that type if it has that status, or else nothing."""
    conditions = thing.get("status", {}).get("conditions", [])
    return next((each for each in conditions if (each["type"], each["status"]) == (kind, status)), {})


def mounted(template: Json, volume: str, config_maps: Iterable[Json]) -> Json | None:
    """The ConfigMap behind a pod template's volume. During a deploy, its predecessor exists too."""
    wanted = [each["configMap"]["name"] for each in template["spec"]["volumes"] if each["name"] == volume]
    return next((each for each in config_maps if name(each) in wanted), None)


def is_leaving(pod: Json) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def is_finished(pod: Json) -> bool:
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def is_live(pod: Json) -> bool:
    return not is_leaving(pod) and not is_finished(pod)


def is_serving(pod: Json) -> bool:
    return is_live(pod) and bool(condition(pod, "Ready"))


def containers(pod: Json) -> list[Json]:
    return [*pod["status"].get("initContainerStatuses", []), *pod["status"].get("containerStatuses", [])]


def trouble(container: Json) -> str:
    """What keeps a container from running, unless it is just starting."""
    waiting = container.get("state", {}).get("waiting", {})
    if waiting.get("reason") in (None, *_STARTING):
        return ""
    return plain(": ".join(filter(None, [waiting["reason"], waiting.get("message")])))


def why_waiting(pod: Json, only: str = "") -> str:
    """Why a pod is not running, in the scheduler's words or, once it has a node, in the kubelet's.

    With `only`, the containers other than the one of that name are passed over.
    """
    if "nodeName" in pod["spec"]:
        troubles = (trouble(each) for each in containers(pod) if only in ("", each["name"]))
        return next(filter(None, troubles), "has a node, and is pulling images or starting")
    if pod["status"].get("nominatedNodeName"):
        return "is taking the room of a pod that was evicted for it"
    message = condition(pod, "PodScheduled", "False").get("message", "not yet seen by the scheduler")
    return plain(message.partition(" preemption: ")[0].removesuffix(" no new claims to deallocate,"))


def plain(text: str) -> str:
    """The cluster's words on one line, with no credential and nothing that a terminal would act on."""
    return textwrap.shorten(printable(" ".join(text.split())), 600, placeholder=" …")
