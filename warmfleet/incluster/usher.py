"""The usher's program: gives warm slots to jobs that have a priority.

The scheduler cannot do so: a pod that may evict a pause pod may also evict any job of a lower priority, so these
jobs may evict nothing. The usher evicts pause pods for them. First it nominates the job for that node, so that nothing
of a lower priority takes the room.

    python -m incluster.usher JOB_NAMESPACES PAUSE_NAMESPACES
"""

import signal
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from . import fit
from .api import Api, ApiError

STEP_SECONDS = 0.5
# The autoscaler adds no node for a nominated pod, so a nomination that comes to nothing is withdrawn after this.
PATIENCE_SECONDS = 12
MOST_TRIES = 2  # The usher does not know of all that can keep a job off a node, such as its pod affinity.


class Usher:
    def __init__(self, api: Api, job_namespaces: list[str], pause_namespaces: list[str]) -> None:
        self._api, self._job_namespaces, self._pause_namespaces = api, job_namespaces, pause_namespaces
        self._tries: dict[str, list[float]] = {}  # when each waiting job was nominated, by its uid

    def step(self, now: float) -> None:
        waiting = self._pods(self._job_namespaces, "job", "spec.nodeName%3D")
        self._tries = {_uid(job): self._tries.get(_uid(job), []) for job in waiting}
        unseated = []
        for job in filter(_is_turned_away, waiting):
            tries = self._tries[_uid(job)]
            if tries and now - tries[-1] < PATIENCE_SECONDS:
                continue
            if job["status"].get("nominatedNodeName"):
                self._nominate(job, None)
            elif len(tries) < MOST_TRIES:
                unseated.append(job)
        if unseated:
            self._seat(unseated, now)

    def _seat(self, jobs: list[Any], now: float) -> None:
        """Evict for each job, the highest priority first, where that takes the fewest slots from other runners."""
        held = defaultdict(list)  # pause pods, by node
        for pod in self._pods(self._pause_namespaces, "pause", "spec.nodeName!%3D"):
            held[pod["spec"]["nodeName"]].append(pod)
        nodes = self._api.get("/api/v1/nodes?resourceVersion=0")["items"] if held else []
        nodes = [node for node in nodes if node["metadata"]["name"] in held]
        for job in sorted(jobs, key=lambda job: (-job["spec"]["priority"], job["metadata"]["creationTimestamp"])):
            names = [node["metadata"]["name"] for node in nodes if fit.admits(node, job)]
            if offers := [(name, pods) for name in names if (pods := in_the_way(job, held[name]))]:
                name, pods = min(offers, key=lambda offer: (_borrowed(job, offer[1]), len(offer[1])))
                self._nominate(job, name)
                self._tries[_uid(job)].append(now)
                for pod in pods:
                    held[name].remove(pod)
                    self._api.create(f"{_path(pod)}/eviction", {"metadata": {"name": pod["metadata"]["name"]}})
                print(f"{job['metadata']['name']} gets a warm slot on {name}.", flush=True)

    def _nominate(self, job: Any, node: str | None) -> None:
        self._api.patch(f"{_path(job)}/status", {"status": {"nominatedNodeName": node}})

    def _pods(self, namespaces: list[str], role: str, fields: str) -> list[Any]:
        query = f"labelSelector=warmfleet/role%3D{role}&fieldSelector={fields}&resourceVersion=0"
        pods = [pod for each in namespaces for pod in self._api.get(f"/api/v1/namespaces/{each}/pods?{query}")["items"]]
        return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def in_the_way(job: Any, pause_pods: list[Any]) -> list[Any]:
    """The pause pods of one node to evict for the job, its own runner's first. Empty if even all are too few."""
    needed: Counter[str] = fit.requests(job)
    chosen = []
    for pod in sorted(pause_pods, key=lambda pod: _borrowed(job, [pod])):
        if needed and needed & fit.requests(pod):
            needed -= fit.requests(pod)
            chosen.append(pod)
    return [] if needed else chosen


def _borrowed(job: Any, pause_pods: Iterable[Any]) -> int:
    """How many of these pause pods are another runner's."""
    return sum(1 for pod in pause_pods if pod["metadata"]["namespace"] != job["metadata"]["namespace"])


def _is_turned_away(job: Any) -> bool:
    """Whether a job needs the usher. One from before its runner had a priority evicts pause pods by itself."""
    unschedulable = any(each.get("reason") == "Unschedulable" for each in job["status"].get("conditions", ()))
    return unschedulable and job["spec"].get("preemptionPolicy") == "Never"


def _uid(pod: Any) -> str:
    return str(pod["metadata"]["uid"])


def _path(pod: Any) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def main(job_namespaces: str, pause_namespaces: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # A container's first process has no default handler.
    usher = Usher(Api.in_cluster(), job_namespaces.split(","), pause_namespaces.split(","))
    while True:
        try:
            usher.step(time.monotonic())
        except ApiError as error:
            print(error, flush=True)
        time.sleep(STEP_SECONDS)


if __name__ == "__main__":
    main(*sys.argv[1:])
