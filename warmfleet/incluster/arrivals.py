"""The pipelines that have yet to begin: how often they come, and how many jobs they open with.

Pipelines that begin together are one push. Its width is the most jobs that it runs at once in its first seconds.
"""

import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from functools import cache

from .days import Days

HORIZON = 180  # seconds ahead: a node's boot, and time for the count to reach the autoscaler
_TOGETHER = 15  # pipelines that begin within so many seconds are one push
_OPENING = 45  # the jobs of a push's first seconds come too soon to be announced
_PUSHES_KEPT = 300
_FEWEST_PUSHES = 10  # nothing is forecast from fewer
_WIDEST = 500  # a wider push counts as this wide
_LATELY = 50  # minutes over which the first correction fades
_DOUBT = 2.5  # it takes so many pushes for the last minutes to count as much as earlier days do
_LEVEL_DOUBT = 20  # the same for the second correction
_LEVEL_MEMORY = 500  # pushes over which the second correction fades
_ODD_HOURS = 0.1  # of the recent load, this share is taken to go on even at an hour that is usually quiet
_QUIET = 0.1  # under so many pushes an hour, nobody is at work
_NO_PUSHES = [1.0]  # the tail if none is expected


@dataclass(slots=True)
class Push:
    """Pipelines that began together."""

    at: float
    scheduled: bool
    running: int = 0
    width: int = 0  # the most jobs that ran at once in its opening


@dataclass(slots=True)
class _Tally:
    """The jobs that pushes opened with over some minutes, and those that were expected of the same minutes."""

    seen: float = 0
    foreseen: float = 0

    def expect(self, jobs: float, fade: float) -> None:
        self.seen *= 1 - fade
        self.foreseen = self.foreseen * (1 - fade) + jobs

    def ratio(self, doubt: float) -> float:
        """Seen over foreseen. `doubt` jobs are added to both, so that a few jobs cannot move it far from 1."""
        return (doubt + self.seen) / (doubt + self.foreseen)


class Arrivals:
    """The rate is the usual one for the hour, corrected twice by how wrong it has been.

    The first correction goes by the last minutes. The second goes by earlier times with about as many jobs running:
    one team pushes again while its pipelines run, and another waits for them.

    The rate is kept in jobs and not in pushes, so that a run of wide pushes says more than a run of narrow ones.
    """

    def __init__(self) -> None:
        self._pushes: deque[Push] = deque(maxlen=_PUSHES_KEPT)
        self._days = Days()
        self._minute = 0
        self._running = 0
        self._lately = _Tally()  # for the first correction
        self._levels: defaultdict[int, _Tally] = defaultdict(_Tally)  # for the second, by `level`
        self._level = _Tally()  # that of the level at which this minute began
        self._widths: Counter[int] = Counter()  # how many of the kept pushes had each width
        self.mean_width = 0.0
        self._unsurveyed = 0  # pushes since the widths were last counted
        self._tails: dict[int, list[float]] = {}
        self.an_hour = 0.0  # pushes to expect
        self.due = 0  # jobs of scheduled pipelines that are about to come

    def push(self, at: float) -> Push:
        """The push that a pipeline belongs to if it begins now."""
        if not self._pushes or at - self._pushes[-1].at > _TOGETHER:
            self.advance(at)
            self._unsurveyed += 1
            if len(self._pushes) >= _FEWEST_PUSHES and self._unsurveyed > len(self._pushes) / 10:
                self._survey()
            self._pushes.append(Push(at, scheduled=self._days.due(self._minute - 1) > 0))
        return self._pushes[-1]

    def started(self, push: Push, at: float) -> None:
        self.advance(at)
        self._running += 1
        push.running += 1
        if at < push.at + _OPENING and push.width < min(push.running, _WIDEST):
            push.width += 1
            self._days.add(int(push.at // 60), opens_a_push=push.width == 1)
            self.due = self._days.due(self._minute)
            if not push.scheduled:  # a scheduled pipeline is no sign that people are at work
                self._lately.seen += 1
                self._level.seen += 1

    def ended(self, push: Push, at: float) -> None:
        self.advance(at)
        self._running -= 1
        push.running -= 1

    def advance(self, now: float) -> None:
        """Tally what was expected of each minute up to `now`, and work out `an_hour` and `due` afresh."""
        if (minute := int(now // 60)) <= self._minute:
            return
        lately, width = self._lately, self.mean_width
        if width:
            self._level = self._levels[level(self._running)]
        for each in range(max(self._minute + 1, minute - 10 * _LATELY), minute + 1):
            usual, recent = self._days.usual(each), lately.seen / _LATELY
            jobs = recent if usual is None else usual + _ODD_HOURS * recent
            lately.expect(jobs, fade=1 / _LATELY)
            if width:
                jobs *= lately.ratio(_DOUBT * width)
                self._level.expect(jobs, fade=jobs / (jobs + _LEVEL_MEMORY * width))
        self._minute, self.due = minute, self._days.due(minute)
        if width:
            pushes = 60 * jobs / width * self._level.ratio(_LEVEL_DOUBT * width)
            self.an_hour = min(pushes, 3600 / _TOGETHER) if pushes > _QUIET else 0

    def tail(self) -> list[float]:
        """The chance that unscheduled pushes will soon need at least 0 slots, at least 1, and so on."""
        if not self.an_hour:
            return _NO_PUSHES
        # A tail is slow to work out, so the rate is rounded to four steps for each doubling, and each step's is kept.
        step = round(4 * math.log2(self.an_hour))
        if step not in self._tails:
            self._tails[step] = _tail(2 ** (step / 4) * HORIZON / 3600, self._widths)
        return self._tails[step]

    def _survey(self) -> None:
        """Count the widths again. That outdates every tail, so it is done only once a tenth of the pushes are new."""
        self._widths = Counter(push.width or 1 for push in self._pushes)
        self.mean_width = sum(self._widths.elements()) / len(self._pushes)
        self._unsurveyed, self._tails = 0, {}


@cache
def level(running: int) -> int:
    """Roughly how many jobs are running: there are two levels to each doubling."""
    return int(2 * math.log2(running + 1))


def _tail(pushes: float, widths: Counter[int]) -> list[float]:
    """The tail of the total width of a Poisson number of pushes, by Panjer's recursion."""
    total = widths.total()
    terms = [(width, pushes * width * count / total) for width, count in widths.items()]
    exactly, tail = [math.exp(-pushes)], [1.0]
    while (left := tail[-1] - exactly[-1]) > 1e-4:
        tail.append(left)
        slots = len(exactly)
        exactly.append(sum([term * exactly[slots - width] for width, term in terms if width <= slots]) / slots)
    return tail
