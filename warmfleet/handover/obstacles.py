"""Which jobs still need something that a deploy is about to take away. Pure: it is given what the cluster shows.

A node is doomed if it belongs to a pool that the deploy is about to delete, and so is a manager on such a node.
"""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from warmfleet.config.nested import walk
from warmfleet.fleet import names, node_labels
from warmfleet.fleet.manager import cache
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.handover.staged import NeededUntil
from warmfleet.live import objects
from warmfleet.live.objects import Json

# A job that a manager took just before it was told to stop has a pod within this time.
LAST_JOB = timedelta(seconds=10)


class Loss(NamedTuple):
    """Something that the jobs of one namespace are about to lose, and how long a job needs it."""

    namespace: str
    needed_until: NeededUntil
    what: str
    by_config: bool = False  # it comes from an earlier config.toml, so the new manager's jobs never need it


class Obstacle(NamedTuple):
    """A job that is in the way of a deploy."""

    job: Json  # its pod
    why: str  # the rest of a sentence that begins with the job
    fatal: bool = False  # the job would not just lack something: it would be killed


@dataclass(frozen=True)
class Wanted:
    """The fleet that is being deployed."""

    fleet: Fleet
    gke_names: Mapping[str, str]  # GKE's name for each of its pools, by the name in the stack file

    @cached_property
    def namespaces(self) -> dict[str, Runner]:
        """The runners whose jobs the fleet's own manager starts, by their namespace."""
        return {runner.namespace: runner for runner in self.fleet.own_runners}

    @cached_property
    def buckets(self) -> set[str]:
        return {_bucket(cache.written(self.fleet, runner)) for runner in self.fleet.runners.values()}

    def keeps_node(self, node: Json) -> bool:
        return objects.label(node, node_labels.NODE_POOL) in self.gke_names.values()

    def keeps_pools(self, affinity: object, namespace: str) -> bool:
        """Whether every pool stays that a job with this affinity may be sent to."""
        pools = self.fleet.pools
        if revisions := set(_values(affinity, names.REVISION_LABEL)):
            return revisions <= {pool.revision for pool in pools.values()}
        # A job from release 0.1 names no revision. A pool of that release stays only if its GKE name still lacks one.
        kept = {name for name, pool in pools.items() if pool.revision not in self.gke_names[name]}
        runner = self.namespaces.get(namespace)
        reachable = {pool.name for pool in runner.reachable} if runner else set()
        return (set(_values(affinity, names.POOL_LABEL)) or reachable) <= kept


def losses(wanted: Wanted, files: Iterable[Json], *, signer_goes: bool) -> Iterator[Loss]:
    """What Pulumi is about to delete. `files` are the fleet's ConfigMaps and Secrets, the old managers' included."""
    for file in files:
        namespace, name = file["metadata"]["namespace"], objects.name(file)
        if runner := wanted.namespaces.get(namespace):
            if name in absent_files(runner):
                yield Loss(namespace, "started", name)
        elif objects.label(file, names.ROLE_LABEL) == "manager":
            for entry in tomllib.loads(file.get("data", {}).get("config.toml", "")).get("runners", ()):
                yield from lost_from(entry, wanted, signer_goes)


def absent_files(runner: Runner) -> list[str]:
    """Of the Secrets and ConfigMaps that a job may need in order to start, those that this runner does not have."""
    has = {
        names.JOB_SECRETS: runner.has_job_secrets,
        names.REGISTRY_LOGINS: bool(runner.registries),
        names.DOCKER_DAEMON: runner.settings.docker,
    }
    return [name for name in has if not has[name]]


def lost_from(entry: Json, wanted: Wanted, signer_goes: bool) -> Iterator[Loss]:
    """What the jobs of an earlier manager's `[[runners]]` entry lose.

    `signer_goes` says that the manager is losing the cloud identity with which it signs the URLs of caches.
    """
    fleet, namespace = wanted.fleet, entry["kubernetes"]["namespace"]
    if namespace not in wanted.namespaces:
        yield Loss(namespace, "admitted", "its namespace")
        return
    if not wanted.keeps_pools(entry["kubernetes"].get("affinity"), namespace):
        yield Loss(namespace, "admitted", "a pool")
    # A pod that exists keeps its priority, but a new one is refused if its class has gone.
    classes = [names.priority_class(fleet.id, priority) for priority in fleet.priorities]
    if entry["kubernetes"].get("priority_class_name") not in (None, *classes):
        yield Loss(namespace, "admitted", "its priority")
    store = entry.get("cache", {})
    bucket_goes = names.is_cache_bucket(_bucket(store)) and _bucket(store) not in wanted.buckets
    if bucket_goes or (signer_goes and store.get("Type")):
        yield Loss(namespace, "ended", "a cache", by_config=True)


@dataclass(frozen=True)
class Scene:
    """The fleet's pods and nodes at one moment."""

    now: datetime
    jobs: list[Json]  # those that have not ended
    managers: list[Json]
    nodes: list[Json]

    def may_start_old_jobs(self) -> bool:
        """Whether a manager other than the newest may yet create a pod."""
        serving = [pod for pod in self.managers if objects.is_live(pod)]
        stopping = [pod for pod in self.managers if objects.is_leaving(pod) and self.now < _last_job(pod)]
        return len(serving) > 1 or bool(stopping)

    def doomed_nodes(self, wanted: Wanted) -> list[Json]:
        return [node for node in self.nodes if not wanted.keeps_node(node)]

    def lookalike_nodes(self, wanted: Wanted) -> list[Json]:
        """Doomed nodes that new jobs can reach, since Pulumi replaces their pool with one of the same revision.

        Pulumi does so for `--replace`, and for `--refresh` after a pool was changed by hand.
        """
        revisions = {pool.revision for pool in wanted.fleet.pools.values()}
        return [node for node in self.doomed_nodes(wanted) if objects.label(node, names.REVISION_LABEL) in revisions]

    def doomed_managers(self, wanted: Wanted) -> list[Json]:
        nodes = {objects.name(node) for node in self.doomed_nodes(wanted)}
        return [pod for pod in self.managers if pod["spec"].get("nodeName") in nodes and not objects.is_finished(pod)]

    def obstacles(self, wanted: Wanted, lost: list[Loss], old: set[str]) -> Iterator[Obstacle]:
        """The jobs in the way. `old` has the uids of the jobs that an earlier manager may have started."""
        old_pools = {objects.name(node): objects.label(node, names.POOL_LABEL) for node in self.doomed_nodes(wanted)}
        managers = self.doomed_managers(wanted)
        for job in self.jobs:
            namespace, node = job["metadata"]["namespace"], job["spec"].get("nodeName")
            if namespace not in wanted.namespaces:
                yield Obstacle(job, "belongs to a runner that is being removed", fatal=True)
            elif node in old_pools:
                yield Obstacle(job, f'is on an old node of pool "{old_pools[node]}"', fatal=True)
            elif any(objects.created(pod) <= objects.created(job) <= _last_job(pod) for pod in managers):
                yield Obstacle(job, "has its manager on an old node", fatal=True)
            elif not node and not wanted.keeps_pools(job["spec"].get("affinity"), namespace):
                yield Obstacle(job, "is waiting for a node of an old pool")
            elif job["metadata"]["uid"] in old and (needed := [loss for loss in lost if self._needs(job, loss)]):
                yield Obstacle(job, f"still needs {needed[0].what}")

    def _needs(self, job: Json, loss: Loss) -> bool:
        if loss.namespace != job["metadata"]["namespace"]:
            return False
        if loss.by_config and self._rolled and objects.created(job) > self._rolled:
            return False  # The job is the new manager's, as when an `up` that timed out is run again.
        if loss.needed_until == "started":
            return bool(job["status"]["phase"] == "Pending")
        return loss.needed_until == "ended"  # A job that has a pod has been admitted.

    @cached_property
    def _rolled(self) -> datetime | None:
        """The time after which every job is the newest manager's."""
        times = (_last_job(pod) if objects.is_leaving(pod) else objects.created(pod) for pod in self.managers)
        return max(times, default=None)


def _last_job(manager: Json) -> datetime:
    """The latest that a manager can have created a pod."""
    metadata = manager["metadata"]
    if not objects.is_leaving(manager):
        return datetime.max.replace(tzinfo=objects.created(manager).tzinfo)
    # Kubernetes stamps a pod with the end of its grace period, not with the time at which it was told to stop.
    deadline = datetime.fromisoformat(metadata["deletionTimestamp"])
    return deadline - timedelta(seconds=metadata["deletionGracePeriodSeconds"]) + LAST_JOB


def _bucket(store: Json) -> str:
    """The Google bucket that a `[runners.cache]` table names, if any."""
    return str(store.get("gcs", {}).get("BucketName", ""))


def _values(tree: Any, label: str) -> Iterator[str]:
    """The values that an affinity asks of a label, whether Kubernetes or config.toml spells it."""
    for _, part in walk(tree):
        if isinstance(part, dict) and part.get("key") == label and part.get("operator") == "In":
            yield from part["values"]
