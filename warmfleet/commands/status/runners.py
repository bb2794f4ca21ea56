"""One runner's jobs and warm slots: where they are, and what the others wait for."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

from warmfleet.commands.status import counts
from warmfleet.commands.status.gitlab import Contact
from warmfleet.commands.status.snapshot import Snapshot
from warmfleet.config.placement import PREFERRED
from warmfleet.fleet import node_labels
from warmfleet.fleet.names import POOL_LABEL
from warmfleet.live import objects
from warmfleet.live.api import Json

# The labels by which a placement prefers spot: a pool's name, or GKE's own.
_CHOOSE_SPOT = (POOL_LABEL, node_labels.SPOT, node_labels.PROVISIONING)


@dataclass(frozen=True)
class Waiting:
    """Pods that wait for the same reason."""

    count: int
    since: datetime  # of the one that has waited longest
    reason: str
    autoscaler: str  # what the cluster autoscaler last said of that pod, if anything
    links: list[str]  # each job's address in GitLab, or else its pod's name; none for pause pods


@dataclass(frozen=True)
class PoolUse:
    name: str  # empty for nodes outside any pool
    spot: bool | None  # known on GKE alone
    running_jobs: int
    pending_jobs: int
    ready_slots: int
    fallen_back_slots: int


@dataclass(frozen=True)
class Jobs:
    running: int
    pending: int
    limit: int | None  # none if the runner is external or not active
    waiting: list[Waiting]


@dataclass(frozen=True)
class Slots:
    wanted: int
    ready: int
    fallen_back: int
    waiting: list[Waiting]
    not_created: str  # why Kubernetes makes no more pause pods, such as a quota
    prepull_failures: list[str]
    asked: counts.Asked | None


@dataclass(frozen=True)
class Runner:
    active: bool  # in the manager's config.toml, or external; a retired one is not
    external: bool
    gitlab: Contact | None
    jobs: Jobs
    slots: Slots | None  # none if it is never warm
    pools: list[PoolUse]


def of(seen: Snapshot, name: str, limit: int | None, contact: Contact | None) -> Runner:
    jobs, is_external = seen.jobs_of(name), name in seen.external_jobs
    running = [pod for pod in jobs if pod["status"]["phase"] == "Running"]
    pending = [pod for pod in jobs if pod["status"]["phase"] != "Running"]
    pause = seen.pause_pods_of(name)
    held = list(filter(_holds_a_slot, pause))
    fallen_back = [pod for pod in held if _fell_back(pod, _node(seen, pod))]
    slots = None
    if deployment := objects.one(seen.deployments, "pause", seen.namespaces[name]):
        slots = Slots(
            wanted=deployment["spec"]["replicas"],
            ready=len(held),
            fallen_back=len(fallen_back),
            waiting=_waiting(seen, [pod for pod in pause if not _holds_a_slot(pod)], only="pause"),
            not_created=objects.plain(objects.condition(deployment, "ReplicaFailure").get("message", "")),
            prepull_failures=_prepull_failures(pause),
            asked=counts.of(seen, name, deployment["spec"]["replicas"], len(jobs)),
        )
    # There is one tally of pods by pool for each count of `PoolUse`, in the order of its fields.
    tallies = [
        Counter(_pool(_node(seen, pod)) for pod in pods if "nodeName" in pod["spec"])
        for pods in (running, pending, held, fallen_back)
    ]
    pools = sorted(set().union(*tallies), key=lambda pool: (not pool[1], pool[0]))  # spot first, and then by name
    return Runner(
        active=is_external or limit is not None,
        external=is_external,
        gitlab=contact,
        jobs=Jobs(len(running), len(pending), limit, _waiting(seen, pending)),
        slots=slots,
        pools=[PoolUse(*pool, *(tally[pool] for tally in tallies)) for pool in pools],
    )


def _holds_a_slot(pod: Json) -> bool:
    """Whether its pause container runs. The pod's phase will not do: it stays Pending while a prepull fails."""
    return any(each["name"] == "pause" and "running" in each.get("state", {}) for each in objects.containers(pod))


def _prepull_failures(pods: list[Json]) -> list[str]:
    """The images that cannot be pulled. One that is pulled but cannot run is no failure, as it is on the node."""
    reasons = {
        each["image"]: each.get("state", {}).get("waiting", {}).get("reason", "")
        for pod in pods
        for each in objects.containers(pod)
        if each["name"] != "pause" and objects.trouble(each)
    }
    return [objects.plain(f"{image}: {reason}") for image, reason in sorted(reasons.items()) if "Image" in reason]


def _node(seen: Snapshot, pod: Json) -> Json:
    return seen.nodes.get(pod["spec"]["nodeName"], {})  # a spot node may have gone this moment


def _pool(node: Json) -> tuple[str, bool | None]:
    """The name of a node's pool, and whether it is spot, which is known on GKE alone."""
    gke_pool = objects.label(node, node_labels.NODE_POOL)
    is_spot = objects.label(node, node_labels.SPOT) == "true" if gke_pool else None
    return objects.label(node, POOL_LABEL) or gke_pool, is_spot


def _fell_back(pod: Json, node: Json) -> bool:
    """Whether the pod is on an on-demand node, although its first choice is spot or another pool."""
    affinity = pod["spec"].get("affinity", {}).get("nodeAffinity", {})
    choices = [
        (preference["weight"], rule)
        for preference in affinity.get(PREFERRED, [])
        for rule in preference["preference"].get("matchExpressions", [])
        if rule["key"] in _CHOOSE_SPOT and rule["operator"] in ("In", "Exists")
    ]
    _, is_spot = _pool(node)
    if not choices or is_spot is not False:
        return False
    _, first = max(choices, key=lambda choice: choice[0])
    value = objects.label(node, first["key"])
    return value not in first["values"] if first["operator"] == "In" else not value


def _waiting(seen: Snapshot, pods: list[Json], only: str = "") -> list[Waiting]:
    """The pods, grouped by why they wait. For pause pods, `only` names the one container that matters."""
    by_reason = defaultdict(list)
    for pod in sorted(pods, key=objects.created):
        by_reason[objects.why_waiting(pod, only)].append(pod)
    groups = []
    for reason, group in by_reason.items():
        links = [] if only else list(map(_link, group))
        groups.append(Waiting(len(group), objects.created(group[0]), reason, _autoscaler_on(seen, group[0]), links))
    return groups


def _link(job: Json) -> str:
    url = job["metadata"].get("annotations", {}).get("job.runner.gitlab.com/url")
    return objects.plain(url or f"pod {objects.name(job)}")


def _autoscaler_on(seen: Snapshot, pod: Json) -> str:
    events = [each for each in seen.autoscaler_events if each["involvedObject"].get("uid") == pod["metadata"]["uid"]]
    if not events or "nodeName" in pod["spec"]:
        return ""
    return objects.plain(max(events, key=lambda event: event.get("lastTimestamp") or "").get("message", ""))
