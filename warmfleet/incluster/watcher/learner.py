"""Feeds a runner's forecaster in time order: first from the history, and then live."""

import math
from collections.abc import Hashable, Iterable
from heapq import heappop, heappush
from itertools import count
from typing import Any

from ..forecast import TICK, Forecast, Forecaster
from ..history import Job

_STARTED, _PLACED, _ENDED = range(3)


class Learner:
    def __init__(self, rate: float, state: Any) -> None:
        self.forecaster = Forecaster(rate, state)
        self._clock = 0.0
        self._past: list[tuple[int, int, int, Hashable, Job]] = []  # a heap of the events that are yet to be fed
        self._numbers = count()  # they order the events of one moment, and are the keys of jobs that have no uid
        self._last: tuple[float, Forecast] | None = None

    def recall(self, jobs: Iterable[Job], unfinished: Iterable[tuple[str, Job]] = ()) -> None:
        """Take in one page of the history.

        Its jobs are held back until the next call, since those of the next page may have begun among them.
        """
        until = max((event[0] for event in self._past), default=0)
        for uid, job in (*((None, job) for job in jobs), *unfinished):
            number = next(self._numbers)
            placed = None if job.warm is None else job.scheduled or job.created
            for kind, at in ((_STARTED, job.created), (_PLACED, placed), (_ENDED, job.ended)):
                if at is not None:
                    heappush(self._past, (at, kind, number, uid or number, job))
        self._feed_past(until)

    def finish_recalling(self) -> None:
        self._feed_past(math.inf)

    def hear(self, uid: str, before: Job | None, job: Job) -> None:
        if not before:
            self._feed(_STARTED, uid, job.created, job)
        if job.warm is not None and (not before or before.warm is None):
            self._feed(_PLACED, uid, job.scheduled or job.created, job)
        if job.ended is not None:
            self._feed(_ENDED, uid, job.ended, job)

    def forecast(self, now: float, limit: int) -> Forecast:
        """The forecast is made afresh after any event, and otherwise at each tick."""
        if not self._last or now - self._last[0] >= TICK:
            self._clock = max(self._clock, now)
            self._last = now, self.forecaster.forecast(self._clock, limit)
        return self._last[1]

    def _feed_past(self, until: float) -> None:
        while self._past and self._past[0][0] <= until:
            at, kind, _, key, job = heappop(self._past)
            self._feed(kind, key, at, job)

    def _feed(self, kind: int, key: Hashable, at: float, job: Job) -> None:
        self._clock, self._last = max(self._clock, at), None
        if kind == _STARTED:
            self.forecaster.started(key, self._clock, job.project, job.pipeline, job.name)
        elif kind == _PLACED:
            self.forecaster.placed(self._clock, warm=bool(job.warm))
        else:
            self.forecaster.ended(key, self._clock)
