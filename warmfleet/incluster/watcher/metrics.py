"""The watcher's metrics. Every label's value is a name from the stack file, so no job can add a series."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

from ..history import Job
from . import exposition
from .exposition import Histogram, labels
from .keeper import Keeper
from .pods import Node

Sample = tuple[str, str, float]  # a name in `MEANINGS`, the labels and the value

_WAITS = (2, 5, 10, 30, 60, 120, 180, 300, 600, 1800)  # seconds
MEANINGS = {
    "running_jobs": "Jobs whose containers have started.",
    "waiting_jobs": "Jobs that wait for a node or an image.",
    "oldest_waiting_job_seconds": "How long the oldest of the waiting jobs has waited.",
    "job_starts_total": "Jobs that found a node ready (warm), or did not (cold).",
    "jobs_lost_total": "Jobs that were lost with their node.",
    "job_node_wait_seconds": "From a job's pod being created until it has a node.",
    "job_wait_seconds": "From a job's pod being created until its containers run.",
    "wanted_slots": "Warm slots that are asked for.",
    "ready_slots": "Warm slots that a job could take now.",
    "fallback_slots": "Ready slots outside the pool that the runner prefers.",
    "warm_target_ratio": "The runner's warm.rate.",
    "pool_nodes": "The pool's nodes.",
    "pool_max_nodes": "The pool's maxNodes.",
    "pool_oldest_waiting_job_seconds": "The longest that a job which could use the pool has been without a node.",
    "token_expiry_timestamp_seconds": "When the runner's token expires, if it does.",
    "scaler_last_success_timestamp_seconds": "When the scaler last ran with no failure, or 0 if it never has.",
    "watcher_last_success_timestamp_seconds": "When the watcher last had no trouble, or 0 if it always has had some.",
}


class Sight(NamedTuple):
    """What the watcher sees at one moment. What it cannot see is left out, to show as a gap and not as zero."""

    now: float
    jobs: Mapping[str, Collection[Job]]  # the unfinished ones, by runner
    keepers: Mapping[str, Keeper]
    nodes: Mapping[str, Node] | None


class Metrics:
    def __init__(self, setup: Any) -> None:
        """`setup` is the JSON of `warmfleet.fleet.setup`."""
        self._runners, self._pools = setup["runners"], setup["pools"]
        keys = [labels(runner=name) for name in self._runners]
        self._histograms = {name: Histogram(_WAITS, keys) for name in ("job_node_wait_seconds", "job_wait_seconds")}
        self._counts: Counter[tuple[str, str]] = Counter()
        self.token_expiries: dict[str, int] = {}  # by runner
        self.scaler_success: int | None = None
        self.watcher_success = 0
        self.publish(Sight(0, {}, {}, None))  # This is served while the watcher waits for its Lease.

    def hear(self, before: Job | None, job: Job) -> None:
        """Each fact of a job is counted when it becomes known."""
        was, key = before or Job(job.runner, job.created), labels(runner=job.runner)
        if was.warm is None and job.warm is not None:
            self._counts[job.runner, "warm" if job.warm else "cold"] += 1
        if job.lost and not was.lost:
            self._counts[job.runner, "lost"] += 1
        if job.scheduled and not was.scheduled:
            self._histograms["job_node_wait_seconds"].observe(key, max(0, job.scheduled - job.created))
        if job.running and not was.running:
            self._histograms["job_wait_seconds"].observe(key, max(0, job.running - job.created))

    def publish(self, sight: Sight) -> None:
        """The server's threads read only `text`, and so nothing that the watcher is changing."""
        self.text = "".join(f"{line}\n" for line in self._lines(sight))

    def _lines(self, sight: Sight) -> Iterator[str]:
        found: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for name, key, value in chain(self._without_sight(), self._of_runners(sight), self._of_pools(sight)):
            found[name][key] = value
        for name, meaning in MEANINGS.items():
            if name in self._histograms:
                yield from self._histograms[name].family(f"warmfleet_{name}", meaning)
            elif name in found:
                yield from exposition.family(f"warmfleet_{name}", meaning, found[name])

    def _without_sight(self) -> Iterator[Sample]:
        for name, runner in self._runners.items():
            key = labels(runner=name)
            # A counter is there from the start, or `increase` would miss its first rise.
            for start in ("warm", "cold"):
                yield "job_starts_total", labels(runner=name, start=start), self._counts[name, start]
            yield "jobs_lost_total", key, self._counts[name, "lost"]
            if runner["rate"]:
                yield "warm_target_ratio", key, runner["rate"]
            if name in self.token_expiries:
                yield "token_expiry_timestamp_seconds", key, self.token_expiries[name]
        if self.scaler_success is not None:
            yield "scaler_last_success_timestamp_seconds", "", self.scaler_success
        yield "watcher_last_success_timestamp_seconds", "", self.watcher_success

    def _of_runners(self, sight: Sight) -> Iterator[Sample]:
        for name, jobs in sight.jobs.items():
            key, waiting = labels(runner=name), [job for job in jobs if not job.running]
            yield "running_jobs", key, len(jobs) - len(waiting)
            yield "waiting_jobs", key, len(waiting)
            yield "oldest_waiting_job_seconds", key, _longest(waiting, sight.now)
            if keeper := sight.keepers.get(name):
                ready = [pod for pod in keeper.pods.values() if pod.ready]
                yield "wanted_slots", key, keeper.wanted or 0
                yield "ready_slots", key, len(ready)
                if sight.nodes is not None:
                    pools = [sight.nodes[pod.node].pool for pod in ready if pod.node in sight.nodes]
                    yield "fallback_slots", key, sum(1 for pool in pools if pool in self._runners[name]["fallback"])

    def _of_pools(self, sight: Sight) -> Iterator[Sample]:
        if sight.nodes is None:
            return
        # The revision leaves out the nodes of a pool that is being replaced, and of another fleet's with the same name.
        nodes = Counter((node.pool, node.revision) for node in sight.nodes.values())
        waits = {name: _longest((job for job in jobs if not job.node), sight.now) for name, jobs in sight.jobs.items()}
        for name, pool in self._pools.items():
            key, users = labels(pool=name), [runner for runner in waits if name in self._runners[runner]["pools"]]
            yield "pool_nodes", key, nodes[name, pool["revision"]]
            yield "pool_max_nodes", key, pool["max_nodes"]
            yield "pool_oldest_waiting_job_seconds", key, max((waits[runner] for runner in users), default=0)


def _longest(waiting: Iterable[Job], now: float) -> int:
    return max([0, *(int(now) - job.created for job in waiting)])
