"""From what happens to a runner's job pods to jobs: when each began and ended, and whether its start was warm."""

from collections.abc import Callable, Mapping

from ..history import Job
from .pods import JobPod, Node

# Evicting a pause pod takes a second or two, and a node's boot takes a minute or more.
WARM_SECONDS = 10


class Jobs:
    """One runner's jobs. `tell` hears of each change to a job, with its pod's uid and what the job was before."""

    def __init__(
        self,
        runner: str,
        nodes: Mapping[str, Node],
        tell: Callable[[str, Job | None, Job], None],
        unfinished: dict[str, Job],
        recorded_until: float,
    ) -> None:
        """`unfinished` are the jobs that had not ended at `recorded_until`, when the history was last saved."""
        self.unfinished = unfinished  # by their pods' uids
        self._runner, self._nodes, self._tell, self._recorded_until = runner, nodes, tell, recorded_until
        self._turned_away: set[str] = set()  # the jobs for which the scheduler has once found no room
        self._ended: set[str] = set()  # the jobs that have ended, but whose pods are still there

    def see(self, uid: str, pod: JobPod | None, at: float) -> None:
        before = self.unfinished.get(uid)
        if pod is None:
            if before:
                self._end(uid, before, at, node_failed=False)
            self._ended.discard(uid)
        elif not before and pod.over and pod.created < self._recorded_until:
            self._ended.add(uid)  # an earlier watcher has recorded it
        elif uid not in self._ended:
            job = self._update(uid, before, pod)
            if pod.over:
                self._end(uid, job, at, node_failed=pod.node_failed)

    def catch_up(self, now: float) -> None:
        """Note what no pod's event tells: a wait that has grown long, or a node that was heard of after its job."""
        for uid, job in list(self.unfinished.items()):
            if job.warm is None and now - job.created > WARM_SECONDS + 2:  # the times are cut to whole seconds
                self._change(uid, job, job._replace(warm=False))
            elif not job.pool and (node := self._nodes.get(job.node)):
                self._change(uid, job, job._replace(pool=node.pool, revision=node.revision))

    def _update(self, uid: str, before: Job | None, pod: JobPod) -> Job:
        job = before or Job(self._runner, pod.created, pod.project, pod.pipeline, pod.name, pod.image, pod.requests)
        node = self._nodes.get(pod.node)
        if pod.turned_away:
            self._turned_away.add(uid)
        job = job._replace(
            node=pod.node,
            pool=node.pool if node else job.pool,
            revision=node.revision if node else job.revision,
            scheduled=pod.scheduled,
            running=job.running or pod.running,
        )
        if job.warm is None and pod.scheduled:
            job = job._replace(warm=_is_warm(pod.created, pod.scheduled, node, turned_away=uid in self._turned_away))
        self._change(uid, before, job)
        return job

    def _end(self, uid: str, job: Job, at: float, *, node_failed: bool) -> None:
        # A job has a pool only if its node was once seen, so a node that is now missing has gone.
        lost = node_failed or (bool(job.pool) and job.node not in self._nodes)
        self._change(uid, job, job._replace(ended=max(int(at), job.running or job.scheduled or job.created), lost=lost))
        del self.unfinished[uid]
        self._turned_away.discard(uid)
        self._ended.add(uid)

    def _change(self, uid: str, before: Job | None, job: Job) -> None:
        if job != before:
            self.unfinished[uid] = job
            self._tell(uid, before, job)


def _is_warm(created: int, scheduled: int, node: Node | None, *, turned_away: bool) -> bool:
    """A start is warm if the job had a node within `WARM_SECONDS`, and no node had to be added for it."""
    # Times are whole seconds. If the node is unknown or from the job's own second, only a refusal shows who came first.
    added_for_it = turned_away if node is None or node.created == created else node.created > created
    return scheduled - created <= WARM_SECONDS and not added_for_it
