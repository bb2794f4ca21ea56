"""The counts that the watcher would have set over a history. A count is worked out only when it could change."""

import math
from bisect import bisect_right
from datetime import UTC, datetime
from functools import cache, lru_cache, partial

import numpy as np

from warmfleet.fleet.schedule import timeline
from warmfleet.incluster.count import NOT_HELD, Count, Demand, count, limit
from warmfleet.incluster.forecast import Forecaster
from warmfleet.incluster.schedule import Held, Schedule
from warmfleet.replay.history import History
from warmfleet.replay.model import Model

_REACTION = 10  # seconds in which a `scaleFactor` is acted on


class Counts:
    """Tell it of each job by its index, and call `run` when the clock reaches `due`, in seconds since 1970."""

    def __init__(self, schedule: Schedule, model: Model, history: History) -> None:
        # The fleet was running before the first day, so that day does not begin with a boot.
        self.due: float = history.start - 3600 * (model.boot // 3600 + 1)
        schedule = schedule._replace(concurrent=model.concurrent)
        self._limit = cache(partial(limit, schedule))
        self._count = lru_cache(2**16)(partial(_count, schedule))
        self._labels, self._end, self._held = history.labels, history.end, NOT_HELD
        self._forecaster = Forecaster(schedule.rate) if schedule.rate else None
        self._follows_demand = schedule.follows_demand
        self._edges, self._ahead = _policies_ahead(schedule, int(self.due) // 60, self._end // 60)

    def started(self, job: int, now: float) -> None:
        if self._forecaster:
            self._forecaster.started(job, now, *self._labels[job])
        self._jobs_changed(now)

    def placed(self, now: float, *, warm: bool) -> None:
        if self._forecaster:
            self._forecaster.placed(now, warm=warm)

    def ended(self, job: int, now: float) -> None:
        if self._forecaster:
            self._forecaster.ended(job, now)
        self._jobs_changed(now)

    def run(self, jobs: int) -> int:
        """How many pause pods there are to be, with this many job pods."""
        now = self.due
        minute = int(now) // 60
        stretch = bisect_right(self._edges, minute)
        forecast = self._forecaster.forecast(now, self._limit(jobs)).slots if self._forecaster else 0
        # Once the policies are known, only an `idleTime` reads the clock. Without one, a fixed minute suits the cache.
        clock = minute if self._held.idle_minutes else 0
        found = self._count(clock, jobs, forecast, self._held, self._ahead[stretch - 1])
        held = self._held = found.held
        if self._forecaster:
            due = self._forecaster.stands_until(now)
        else:
            change = self._edges[stretch]
            if held.surplus_since is not None:
                change = min(change, held.surplus_since + held.idle_minutes)
            due = 60 * change
        self._run_next_at(due)
        return found.pods

    def _jobs_changed(self, now: float) -> None:
        if self._forecaster:
            self._run_next_at(now)
        elif self._follows_demand:
            self._run_next_at(min(self.due, (now // _REACTION + 1) * _REACTION))

    def _run_next_at(self, moment: float) -> None:
        """No count is set from the history's end on, as the policies are known only until then."""
        self.due = moment if moment < self._end else math.inf


class Recorded:
    """The counts of an earlier replay from `start` on, whatever the jobs do."""

    def __init__(self, counts: list[tuple[float, int]], start: float) -> None:
        standing = max(0, bisect_right(counts, (start, math.inf)) - 1)
        self._left = iter(counts[standing:])
        self.due, self._pods = next(self._left, (math.inf, 0))

    def started(self, job: int, now: float) -> None: ...

    def placed(self, now: float, *, warm: bool) -> None: ...

    def ended(self, job: int, now: float) -> None: ...

    def run(self, jobs: int) -> int:
        pods = self._pods
        self.due, self._pods = next(self._left, (math.inf, 0))
        return pods


def _count(schedule: Schedule, minute: int, jobs: int, forecast: int, held: Held, policies: tuple[int, ...]) -> Count:
    return count(schedule, minute, Demand(jobs, forecast), held, policies)


def _policies_ahead(schedule: Schedule, first: int, end: int) -> tuple[list[int], list[tuple[int, ...]]]:
    """The minutes at which `Schedule.policies_ahead` can change, with `end` last, and its answer from each on."""
    lead, skip = schedule.lead_minutes, first % timeline.DAY
    days = (skip + end - first + lead) // timeline.DAY + 1
    in_force = np.zeros(days * timeline.DAY, np.uint8)  # for each minute, the number of its policy from 1, or 0
    start = datetime.fromtimestamp(first * 60, UTC).date()
    for number, minutes in enumerate(timeline.in_force(schedule, start, days), 1):
        bits = np.frombuffer(minutes.to_bytes(len(in_force) // 8, "little"), np.uint8)
        in_force += np.unpackbits(bits, bitorder="little") * np.uint8(number)
    in_force = in_force[skip:]
    changes = (np.flatnonzero(in_force[1:] != in_force[:-1]) + 1).tolist()
    edges = sorted({0} | {edge for change in changes for edge in (change - lead, change) if 0 < edge < end - first})

    # The answer depends only on which policies are in force over the lead time, and days repeat.
    answers: dict[bytes, tuple[int, ...]] = {}
    ahead = []
    for edge in edges:
        view = in_force[edge : edge + lead + 1].tobytes()
        if view not in answers:
            answers[view] = schedule.policies_ahead(first + edge)
        ahead.append(answers[view])
    return [*(first + edge for edge in edges), end], ahead
