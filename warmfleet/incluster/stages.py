"""The pipelines under way: what each is about to do, going by what others did from the same point.

Each pipeline is looked at when one of its jobs starts or ends, and every `STEP` seconds. A look finds it at a point:
its project, the name and age of its newest running job, and roughly how many jobs it is running. What follows a look
is kept as a rise: the most jobs that the pipeline had within `HORIZON`, less those that it had at the look. So a job
that is about to end gives a fall, and one that leads to a wide stage gives a large rise.

To forecast, each pipeline deals the rises of its point out over `FUTURES` equally likely futures, and each future adds
up what it was dealt. Names are kept only as hashes.
"""

import math
import random
from array import array
from collections import Counter, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from operator import itemgetter

from .arrivals import HORIZON, Arrivals, Push, level

FUTURES = 32  # it is also the number of rises that are kept for each point
STEP = 30  # seconds between looks at a pipeline in which nothing happens
_LINGER = 600  # seconds for which a pipeline with no job is kept, as it may be between stages or on another runner
_REST = 120  # seconds between looks at such a pipeline if no rise is expected of it
_ENOUGH = 3  # with fewer rises than this, a point borrows those of a less exact one
_MOST_POINTS = 20_000
_SHUFFLES = 61  # orders in which to deal rises out, so that not all pipelines have their largest in the same future
_NO_RISE = Counter({0: FUTURES})
_TOO_SOON = 0.05  # a job adds nothing to a look's peak if it starts within this share of a usual job's length


@dataclass(slots=True)
class _Look:
    """A pipeline at a point, while it is not yet known what followed."""

    at: float
    points: tuple[int, ...]  # the most exact first
    running: int
    peak: int = 0  # the most jobs that have run at once since, noted as each one starts


@dataclass(slots=True, eq=False)
class _Pipeline:
    key: int
    project: int
    push: Push
    shuffle: int  # which of the `_SHUFFLES` it deals its rises by
    jobs: dict[Hashable, tuple[int, float]] = field(default_factory=dict)  # each running one's name and start
    last: tuple[int, float] = (0, 0)  # the name and end of the last job to end
    looks: deque[_Look] = field(default_factory=deque)
    rests_until: float = 0


class Stages:
    def __init__(self, arrivals: Arrivals) -> None:
        self._arrivals = arrivals
        self._pipelines: dict[int, _Pipeline] = {}
        self._of_job: dict[Hashable, _Pipeline] = {}
        self._changed: dict[int, _Pipeline] = {}  # those in which a job has started or ended since the last look
        self._futures: dict[int, Sequence[int]] = {}  # of the pipelines whose count of jobs may change
        self._total: Counter[int] | None = None  # the answer of `futures`, until it is outdated
        self._rises: dict[int, array[int]] = {}  # by point, the one longest unseen first
        self._first_looks: dict[int, _Look] = {}  # at points that have no rise yet
        self._now = self._next_round = 0.0
        self._begun = 0  # pipelines
        self._usual_length = 0.0  # a running mean of the seconds that a job takes

    def started(self, key: Hashable, at: float, project: str, pipeline: str, name: str) -> None:
        if key in self._of_job:
            return
        self._advance(at)
        # Jobs that name no pipeline are taken to be one if they came together.
        which = hash((project, pipeline or self._arrivals.push(at).at))
        if not (run := self._pipelines.get(which)):
            self._begun += 1
            run = _Pipeline(which, hash(project), self._arrivals.push(at), self._begun % _SHUFFLES)
        self._pipelines[which] = self._of_job[key] = self._changed[which] = run
        self._learn(run, at)
        run.jobs[key] = hash(name), at
        self._arrivals.started(run.push, at)
        running = len(run.jobs)
        # A job that comes on the heels of a look, and has soon gone, is not worth a node that would come after it.
        too_soon = at - min(HORIZON / 3, _TOO_SOON * self._usual_length)
        for look in run.looks:
            if look.peak < running and look.at <= too_soon:
                look.peak = running

    def ended(self, key: Hashable, at: float) -> None:
        if run := self._of_job.pop(key, None):
            self._advance(at)
            self._learn(run, at)
            self._usual_length += (at - run.jobs[key][1] - self._usual_length) / 100
            run.last = run.jobs.pop(key)[0], at
            self._arrivals.ended(run.push, at)
            self._changed[run.key] = run

    @property
    def under_way(self) -> bool:
        return bool(self._pipelines)

    def futures(self, now: float) -> Counter[int]:
        """Each rise that all pipelines together may have, and in how many of `FUTURES` equally likely futures."""
        self._advance(now)
        if self._changed:
            self._look_at_changed()
        if self._total is None:
            self._total = Counter(map(sum, zip(*self._futures.values(), strict=True))) if self._futures else _NO_RISE
        return self._total

    def _advance(self, now: float) -> None:
        """Move the clock to `now`, with a round of looks at each `STEP` on the way, so that none is missed.

        A changed pipeline is looked at only as the clock moves on, so the events of one moment make one look.
        """
        if now > self._now:
            self._look_at_changed()
            while self._pipelines and self._next_round <= now:
                for run in list(self._pipelines.values()):
                    if run.rests_until <= self._next_round:
                        self._look(run, self._next_round)
                self._next_round += STEP
            self._now, self._next_round = now, (now // STEP + 1) * STEP

    def _look_at_changed(self) -> None:
        while self._changed:
            self._look(self._changed.popitem()[1], self._now)

    def _look(self, run: _Pipeline, now: float) -> None:
        self._learn(run, now)
        running = len(run.jobs)
        name, since = next(reversed(run.jobs.values())) if running else run.last
        if not running and now - since > _LINGER:
            self._foresee(run, None)
            if not run.looks:
                del self._pipelines[run.key]
            return
        age, size = _coarse((now - since) / STEP), level(running)
        exact, wider, widest = (run.project, name, age, size), (run.project, age // 2, size // 2), (age // 4, size // 2)
        look = _Look(now, (hash(exact), hash(wider), hash(widest)), running)
        rises = self._recall(look)
        self._foresee(run, _spread(len(rises), run.shuffle)(sorted(rises)) if any(rises) else None)
        run.looks.append(look)
        run.rests_until = 0 if running or run.key in self._futures else now + _REST

    def _foresee(self, run: _Pipeline, futures: Sequence[int] | None) -> None:
        """Set the pipeline's rise in each future. None stands for no change in any."""
        if self._futures.pop(run.key, None) != futures:
            self._total = None
        if futures:
            self._futures[run.key] = futures

    def _recall(self, look: _Look) -> Sequence[int]:
        """The rises that followed earlier looks at this point or, if those are too few, at a less exact one."""
        exact: Sequence[int] = self._rises.get(look.points[0]) or ()
        if len(exact) >= _ENOUGH:
            return exact
        # Where stages last seconds, the next run comes before the first has been watched for a whole horizon.
        if not exact and (first := self._first_looks.setdefault(look.points[0], look)).peak > first.running:
            exact = (first.peak - first.running,)
        if not look.running:  # only the last job's name tells a finished pipeline from one that is between stages
            return exact
        wider = self._rises.get(look.points[1]) or self._rises.get(look.points[2]) or ()
        # However few, the point's own rises make up a fifth or more.
        return [*exact] * (1 + len(wider) // 4) + [*wider]

    def _learn(self, run: _Pipeline, now: float) -> None:
        """Keep the rise of each look whose horizon has passed. Forget the points longest unseen if there are many."""
        while run.looks and run.looks[0].at + HORIZON <= now:
            look = run.looks.popleft()
            rise = max(look.peak, len(run.jobs)) - look.running
            self._first_looks.pop(look.points[0], None)
            for point in look.points:
                rises = self._rises[point] = self._rises.pop(point) if point in self._rises else array("i")
                rises.append(rise)
                if len(rises) > FUTURES:
                    del rises[0]
            if len(self._rises) > _MOST_POINTS:
                self._rises = dict(islice(self._rises.items(), _MOST_POINTS // 10, None))


def _coarse(steps: float) -> int:
    """An age in steps, which lengthen after the twentieth."""
    return int(steps if steps < 20 else math.sqrt(20 * steps))


@cache
def _spread(count: int, shuffle: int) -> Callable[[Sequence[int]], Sequence[int]]:
    """Deals sorted rises out to the futures. A pipeline keeps its order, so chance does not make the count flicker."""
    places = [(2 * future + 1) * count // (2 * FUTURES) for future in range(FUTURES)]
    random.Random(shuffle).shuffle(places)
    return itemgetter(*places)
