"""A history played against a schedule, job by job and node by node. Every figure that we report comes from here."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from heapq import heappop

import numpy as np

from warmfleet.incluster.schedule import Schedule
from warmfleet.machines import HOURS_PER_MONTH
from warmfleet.replay.counts import Counts, Recorded
from warmfleet.replay.history import Floats, History
from warmfleet.replay.model import Model
from warmfleet.replay.nodes import BOOTED, Cluster

NO_PAUSE_PODS = Schedule(())
TOLERANCE = 0.03  # A replay that falls further short of its warm rate than this has missed it.


@dataclass(frozen=True, eq=False)
class Outcome:
    history: History  # the days that the figures cover
    admitted: Floats  # when each job's pod was made: on arrival, or once `concurrent` allowed
    waits: Floats  # from then until it had a node
    up: Floats  # the start, end and hourly price of each node's life
    busy: Floats  # the start and end of each stretch in which a node had jobs
    counts: list[tuple[float, int]]  # each change of the count of pause pods

    @property
    def warm_rate(self) -> float:
        return float(np.mean(self.waits == 0)) if len(self.waits) else 1

    @property
    def node_hours(self) -> float:
        return float(self._hours(self.up).sum())

    @property
    def idle_node_hours(self) -> float:
        """The hours in which a node had no job, as it was booting, holding pause pods, or waiting to go."""
        return self.node_hours - float(self._hours(self.busy).sum())

    @property
    def slot_hours(self) -> float:
        times, pods = np.array([*self.counts, (math.inf, 0)]).T
        return float(np.diff(times.clip(self.history.start, self.history.end)) @ pods[:-1] / 3600)

    @property
    def monthly_cost(self) -> float:
        """The cost of the nodes over a month, which is in node-hours if there are no prices."""
        hours = (self.history.end - self.history.start) / 3600
        return float((self._hours(self.up) * self.up[:, 2]).sum() * HOURS_PER_MONTH / hours)

    def during(self, part: History) -> "Outcome":
        """The figures for some of the days, with the fleet as the days before had left it."""
        jobs = slice(*np.searchsorted(self.history.arrivals, [part.start, part.end]))
        return replace(self, history=part, admitted=self.admitted[jobs], waits=self.waits[jobs])

    def _hours(self, spans: Floats) -> Floats:
        return np.diff(spans[:, :2].clip(self.history.start, self.history.end))[:, 0] / 3600


def replay(
    history: History, model: Model, schedule: Schedule, progress: Callable[[float], object] | None = None
) -> Outcome:
    """`progress` is told now and then what share of the jobs has been played."""
    return _play(history, model, Counts(schedule, model, history), progress)


def rerun(outcome: Outcome, model: Model) -> Outcome:
    """The same jobs and counts on other nodes, which is much quicker than forecasting again."""
    return _play(outcome.history, model, Recorded(outcome.counts, outcome.history.start - model.boot), None)


def clairvoyant(history: History, model: Model) -> Outcome:
    """The outcome if every node were ordered just in time for its jobs.

    A gap between a node's jobs then costs a scale-down and a boot, or the gap's own length if that is less.
    """
    return replay(history, replace(model, boot=0, scale_down=model.scale_down + model.boot), NO_PAUSE_PODS)


def _play(
    history: History, model: Model, counts: Counts | Recorded, progress: Callable[[float], object] | None
) -> Outcome:
    cluster = Cluster(model, history.start)
    arrivals, durations = [*history.arrivals.tolist(), math.inf], history.durations.tolist()
    admitted: list[float] = []
    started: list[float] = []  # jobs are admitted and started in order, so a length is also the next job's index
    changes: list[tuple[float, int]] = []
    events, concurrent = cluster.events, model.concurrent
    jobs = pause_pods = 0
    while True:
        next_job = arrivals[len(admitted)] if jobs < concurrent else math.inf
        now = min(events[0][0], counts.due, next_job)
        if now == math.inf:
            break
        while events[0][0] <= now:
            _, job, node = heappop(events)
            if job == BOOTED:
                cluster.join(node)
            else:
                cluster.release(node, now)
                counts.ended(job, now)
                jobs -= 1
        first = len(admitted)
        while jobs < concurrent and arrivals[len(admitted)] <= now:
            if progress and not len(admitted) % 1000:
                progress(len(admitted) / len(history))
            counts.started(len(admitted), now)
            admitted.append(now)
            jobs += 1
        if len(started) < len(admitted):
            cluster.grow(jobs, now)
            while len(started) < len(admitted) and cluster.place(len(started), now, durations[len(started)]):
                started.append(now)
            for job in range(first, len(admitted)):
                counts.placed(now, warm=job < len(started))
        if counts.due <= now and (pods := counts.run(jobs)) != pause_pods:
            pause_pods = pods
            changes.append((now, pods))
        cluster.grow(jobs + pause_pods, now)
        cluster.shrink(jobs + pause_pods, now)

    up, busy = np.array(cluster.bills(history.end)).reshape(-1, 3), np.array(cluster.busy).reshape(-1, 2)
    return Outcome(history, np.array(admitted), np.subtract(started, admitted), up, busy, changes)
