"""The little that the watcher keeps of a pod or a node. It keeps no script, and no variable but a pipeline's id."""

import re
import zlib
from datetime import datetime
from typing import Any, NamedTuple

PIPELINE = "warmfleet/pipeline"  # an annotation of job pods, which config.toml asks for
DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
_RESOURCES = ("cpu", "memory", "ephemeral-storage", "nvidia.com/gpu")
_MOST_CONTAINERS = 12
_NODE_FAILED = ("DeletionByPodGC", "DeletionByTaintManager", "TerminationByKubelet")


class Node(NamedTuple):
    name: str
    created: int
    pool: str
    spot: bool
    revision: str = ""  # of its pool


class PausePod(NamedTuple):
    name: str
    node: str  # empty if it has none, or is leaving it
    ready: bool
    deletion_cost: str


class JobPod(NamedTuple):
    created: int
    project: str
    pipeline: str
    name: str
    image: str
    requests: str
    node: str
    scheduled: int | None
    running: int | None
    turned_away: bool  # the scheduler has no room for it, even by evicting
    over: bool
    node_failed: bool


def node(thing: Any) -> Node:
    metadata, labels = thing["metadata"], thing["metadata"].get("labels", {})
    pool = labels.get("warmfleet/pool") or labels.get("cloud.google.com/gke-nodepool", "")
    spot = labels.get("cloud.google.com/gke-spot") == "true"
    revision = labels.get("warmfleet/pool-revision", "")
    return Node(metadata["name"], _seconds(metadata["creationTimestamp"]), pool, spot, revision)


def pause_pod(pod: Any) -> PausePod:
    """A pause pod is ready when its `pause` container runs, even if an image beside that cannot be prepulled."""
    metadata, containers = pod["metadata"], pod["status"].get("containerStatuses", ())
    on = "" if _is_over(pod) else pod["spec"].get("nodeName", "")
    ready = bool(on) and any(each["name"] == "pause" and "running" in each.get("state", ()) for each in containers)
    return PausePod(metadata["name"], on, ready, metadata.get("annotations", {}).get(DELETION_COST, ""))


def job_pod(pod: Any) -> JobPod:
    metadata, spec, status = pod["metadata"], pod["spec"], pod["status"]
    annotations = metadata.get("annotations", {})
    conditions = {(each["type"], each["status"]): each for each in status.get("conditions", ())}
    scheduled = conditions.get(("PodScheduled", "True"), {}).get("lastTransitionTime")
    starts = [_started(each.get("state", {}), status.get("phase")) for each in status.get("containerStatuses", ())]
    pipeline = annotations.get(PIPELINE) or _pipeline_variable(spec["containers"][0])
    disruption = conditions.get(("DisruptionTarget", "True"), {}).get("reason")
    return JobPod(
        created=_seconds(metadata["creationTimestamp"]),
        project=_clipped(_project(metadata), 100),
        pipeline="" if pipeline.startswith("$") else _clipped(pipeline, 24),
        name=_clipped(annotations.get("job.runner.gitlab.com/name", ""), 100),
        image=_clipped(spec["containers"][0].get("image", ""), 200),
        requests=_clipped(_requests(spec["containers"][:_MOST_CONTAINERS]), 800),
        node=spec.get("nodeName", ""),
        scheduled=_seconds(scheduled) if scheduled else None,
        running=_seconds(max(starts)) if starts and all(starts) else None,
        turned_away=("PodScheduled", "False") in conditions and not status.get("nominatedNodeName"),
        over=_is_over(pod),
        # "Evicted" is the kubelet ending a pod that used too much, on a node that goes on.
        node_failed=disruption in _NODE_FAILED and status.get("reason") != "Evicted",
    )


def _pipeline_variable(build: Any) -> str:
    """An external runner's pods lack our annotation, but GitLab Runner gives the build container its pipeline's id."""
    value = next((each.get("value", "") for each in build.get("env", ()) if each["name"] == "CI_PIPELINE_ID"), "")
    return value if value.isdigit() else ""


def _started(state: Any, phase: str) -> Any:
    """When a container started. A service may end at once, and its job goes on without it."""
    ended = state.get("terminated", {}) if phase == "Running" else {}
    return state.get("running", ended).get("startedAt")


def _is_over(pod: Any) -> bool:
    return "deletionTimestamp" in pod["metadata"] or pod["status"].get("phase") in ("Succeeded", "Failed")


def _project(metadata: Any) -> str:
    """The project's path, from the job's address. The labels that name its group can be forged, and are cut short."""
    url = metadata.get("annotations", {}).get("job.runner.gitlab.com/url", "")
    found = re.match(r"\w+://[^/]+/(.+)/-/jobs/", url[:2000])
    return str(found[1] if found else metadata.get("labels", {}).get("project.runner.gitlab.com/name", ""))


def _requests(containers: list[Any]) -> str:
    asked = [each.get("resources", {}).get("requests", {}) for each in containers]
    return " ".join(f"{resource}={each[resource]}" for each in asked for resource in _RESOURCES if resource in each)


def _clipped(text: str, most: int) -> str:
    """The text cut to `most` bytes. Texts that differ only at the end, as a matrix's job names do, stay different."""
    whole = text.encode(errors="replace")
    if len(whole) <= most:
        return whole.decode()
    return f"{whole[: most - 9].decode(errors='ignore')}~{zlib.crc32(whole):08x}"


def _seconds(stamp: str) -> int:
    return int(datetime.fromisoformat(stamp).timestamp())
