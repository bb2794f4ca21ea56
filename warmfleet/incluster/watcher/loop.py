"""The watcher's main loop, which hands what it sees to the keepers, the journal and the metrics."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from queue import Queue
from typing import Any

from .. import claims, plan
from ..api import TIMEOUT_SECONDS, Api, ApiError
from ..history import Job
from . import leaving, levels, pods
from .follow import WATCH_SECONDS, Follower, Inbox, Source
from .jobs import Jobs
from .journal import Journal
from .keeper import Keeper
from .lease import Lease, TakenError, renewed
from .metrics import Metrics, Sight

STEP_SECONDS = 0.5  # between steps, so that a burst of events is handled together
BEAT_SECONDS = 5  # between beats, which are the steps that renew the Lease and look at every count and boost
_RECALLED_PAGES = 30  # of the history, which the forecasters learn from at a start
_NODES = ""  # stands for the nodes where the followers and the history's spans have a runner's name


class Watcher:
    """The watcher at work, once it holds the Lease. `connect` opens another connection, with a timeout."""

    def __init__(self, api: Api, connect: Callable[[float], Api], fleet: Any, lease: Lease, metrics: Metrics) -> None:
        self._api, self._metrics = api, metrics
        self._lease, self._journal = lease, Journal(api, fleet["namespace"])
        self._inbox: Inbox = Queue(10_000)
        self._nodes: dict[str, pods.Node] = {}  # by name
        self._node_names: dict[str, str] = {}  # by uid
        self._changed = set(fleet["runners"])  # the runners whose jobs have changed since their count was set
        self._beat = 0
        runners = plan.runners(fleet)
        self._keepers = {each.name: Keeper(api, lease, each, each.schedule) for each in runners if each.schedule}
        lease.claims = {name: claim for name, claim in lease.claims.items() if name in self._keepers}
        unfinished, until = self._restore({each.name for each in runners})
        self._journal.note_deploy(time.time(), json.dumps(fleet["setup"]))

        def follower(source: Source, known: Iterable[str] = (), since: float = 0) -> Follower:
            return Follower(connect(WATCH_SECONDS + TIMEOUT_SECONDS), source, self._inbox, known, since)

        self._jobs: dict[str, Jobs] = {}
        self._followers = {_NODES: [follower(Source("/api/v1/nodes?", pods.node, self._see_node, only_metadata=True))]}
        for runner in runners:
            own = {uid: job for uid, job in unfinished.items() if job.runner == runner.name}
            jobs = self._jobs[runner.name] = Jobs(runner.name, self._nodes, self._hear, own, until)
            self._followers[runner.name] = [follower(Source(runner.jobs, pods.job_pod, jobs.see), own, until)]
            if keeper := self._keepers.get(runner.name):
                path = f"/api/v1/namespaces/{runner.namespace}/pods?labelSelector=warmfleet/role%3Dpause"
                self._followers[runner.name].append(follower(Source(path, pods.pause_pod, keeper.see)))

    def start(self) -> None:
        """The nodes are listed before the pods, or a job whose node was not yet known would seem to have lost it."""
        (nodes,), *others = self._followers.values()
        nodes.start()
        while not nodes.trouble and not nodes.is_current(time.time()):
            self._inbox.get()()
        for followers in others:
            for follower in followers:
                follower.start()

    def step(self, now: float) -> None:
        for _ in range(self._inbox.qsize()):
            self._inbox.get()()
        seen = [name for name, followers in self._followers.items() if all(f.is_current(now) for f in followers)]
        # Beats fall on the clock, so a window's first minute is met before the CronJob's pod can start.
        number = int(now // BEAT_SECONDS)
        beat = number != self._beat
        self._beat = number
        if beat:
            for name in self._jobs.keys() & seen:
                self._jobs[name].catch_up(now)
        # A runner that is out of sight gets no new claim, so the scaler takes over.
        for name in seen:
            if name in self._keepers and (beat or name in self._changed):
                self._keep(name, now, beat=beat)
        if beat:
            self._note(now, seen)
            self._measure(now, seen)

    def stop(self, now: float) -> None:
        """Save, and hand over at once. The claims stand, so that a deploy does not cool the fleet."""
        with self._trying("hand over"):
            self._lease.renew()
            self._save(now)
            self._lease.release()

    def _restore(self, runners: set[str]) -> tuple[dict[str, Job], int]:
        """Teach the forecasters the recent past. Returns the jobs that had not ended when it was saved, and when."""
        learners = {name: keeper.learner for name, keeper in self._keepers.items() if keeper.learner}
        for page in self._journal.restore(_RECALLED_PAGES if learners else 1):
            for name, learner in learners.items():
                learner.recall(job for job in page.jobs if job.runner == name)
                self._lease.renew_if_older(BEAT_SECONDS)
        page = self._journal.page
        for name, learner in learners.items():
            learner.recall((), [(uid, job) for uid, job in page.unfinished.items() if job.runner == name])
            learner.finish_recalling()
        until = max((span.until for span in page.spans), default=0)
        for job in page.unfinished.values():
            if job.runner not in runners:  # Its runner has been removed, so nothing else would end it.
                self._journal.note_job(job._replace(ended=max(until, job.created)))
        return page.unfinished, until

    def _see_node(self, uid: str, node: pods.Node | None, _at: float) -> None:
        if node:
            self._nodes[node.name], self._node_names[uid] = node, node.name
        else:
            self._nodes.pop(self._node_names.pop(uid, ""), None)

    def _hear(self, uid: str, before: Job | None, job: Job) -> None:
        self._journal.note_job(job)
        self._metrics.hear(before, job)
        self._changed.add(job.runner)
        if (keeper := self._keepers.get(job.runner)) and keeper.learner:
            keeper.learner.hear(uid, before, job)

    def _keep(self, name: str, now: float, *, beat: bool) -> None:
        keeper = self._keepers[name]

        def order_pods() -> None:
            everyones = (pod for each in self._keepers.values() for pod in each.pods.values())
            with self._trying(f"order the pause pods of {name}"):
                keeper.order_pods(leaving.costs(everyones, self._busy_nodes(), self._nodes))

        self._changed.discard(name)
        with self._trying(f"set the count of {name}"):
            self._lease.renew_if_older(2 * BEAT_SECONDS)
            keeper.keep_count(now, len(self._jobs[name].unfinished), order_pods)
        if beat and keeper.pods:  # The order must stand at all times, as the scaler may lower the count too.
            order_pods()

    def _note(self, now: float, seen: list[str]) -> None:
        """Note this beat's levels in the history and its troubles on the Lease, and save the history if it is due."""
        pause_pods = {name: keeper.pods.values() for name, keeper in self._keepers.items()}
        found = levels.of_nodes(self._nodes, self._busy_nodes(), pause_pods)
        for name, keeper in self._keepers.items():
            found["wanted", name] = keeper.wanted or 0
            found["ready", name] = len([pod for pod in keeper.pods.values() if pod.ready])
        self._journal.note_levels(now, seen, found)
        for name, followers in self._followers.items():
            trouble = next((each.trouble for each in followers if not each.is_current(now)), "")
            self._report("follow the nodes" if name == _NODES else f"follow the pods of {name}", trouble)
        with self._trying("renew its Lease"):
            self._lease.renew()
            if self._journal.is_due(now):
                self._save(now)

    def _measure(self, now: float, seen: list[str]) -> None:
        metrics, home = self._metrics, self._lease.namespace
        with self._trying("read the Leases of the token check and the scaler"):
            metrics.token_expiries = claims.expiries(self._api.find(claims.lease_path(home, "tokens")))
            if self._keepers:
                metrics.scaler_success = int(renewed(self._api.find(claims.lease_path(home, "scaler")) or {}))
        if not self._lease.troubles:
            metrics.watcher_success = int(now)
        jobs = {name: each.unfinished.values() for name, each in self._jobs.items() if name in seen}
        metrics.publish(Sight(now, jobs, self._keepers, self._nodes if _NODES in seen else None))

    def _save(self, now: float) -> None:
        with self._trying("save the history"):
            self._journal.save(now, self._unfinished())

    def _unfinished(self) -> dict[str, Job]:
        return {uid: job for jobs in self._jobs.values() for uid, job in jobs.unfinished.items()}

    def _busy_nodes(self) -> set[str]:
        return {job.node for job in self._unfinished().values()}

    @contextmanager
    def _trying(self, what: str) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            self._report(what, str(error))
        else:
            self._report(what, "")

    def _report(self, what: str, trouble: str) -> None:
        """A trouble goes to the log when it begins or ends, and to `warmfleet status` while it lasts."""
        troubles = self._lease.troubles
        if trouble and what not in troubles:
            print(f"FAILED to {what}: {trouble}", flush=True)
        if trouble:
            troubles[what] = trouble[:300]
        elif troubles.pop(what, None):
            print(f"able to {what} again", flush=True)


def run(
    connect: Callable[[float], Api], fleet: Any, name: str, metrics: Metrics, is_stopping: Callable[[], bool]
) -> None:
    """Watch until told to stop. If another watcher takes the Lease meanwhile, it raises `TakenError`."""
    api = connect(TIMEOUT_SECONDS)
    lease, watcher, said = Lease(api, fleet["namespace"], name), None, ""
    while not watcher:
        if is_stopping():
            return
        try:
            lease.take()
            watcher = Watcher(api, connect, fleet, lease, metrics)
        except (ApiError, TakenError) as error:
            if str(error) != said:
                said = str(error)
                print(f"waiting: {said}", flush=True)
            time.sleep(2 * STEP_SECONDS)
    print(f"watching the jobs of {', '.join(fleet['runners'])}", flush=True)
    watcher.start()
    while not is_stopping():
        time.sleep(STEP_SECONDS)
        watcher.step(time.time())
    watcher.stop(time.time())
