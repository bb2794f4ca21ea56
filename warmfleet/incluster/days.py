"""What earlier days saw at this time of day: people's usual load, and pipelines that come on a schedule.

Days and minutes are counted from 1970 in UTC. A team's own zone does not matter, as its days repeat all the same.
"""

import math
from collections import Counter

_DAY, _QUARTERS = 1440, 96
_DAYS_KEPT = 28
# The usual load is smoothed over some quarters of an hour to each side, and over more while few pushes have been seen.
_LEAST_BLUR, _MOST_BLUR, _BLUR_OF_ONE_PUSH = 4, 20, 100
_LEAD = 3  # minutes by which a scheduled pipeline is asked for
# Jobs are taken to be scheduled if they came at the same time on each of the `_REPEATS` days that are most like today,
# and were `_STANDS_OUT` times the usual load.
_REPEATS = 3
_STANDS_OUT = 3


class Days:
    def __init__(self) -> None:
        self._jobs: dict[int, Counter[int]] = {}  # by day and minute
        self._pushes = 0
        self._today = -1
        self._first = math.inf  # the minute of the first job
        self._usual = [0.0] * _QUARTERS  # jobs a minute, in each quarter of an hour of today
        self._due: dict[int, int] = {}  # the scheduled jobs to ask for, by the minute of today

    def add(self, minute: int, *, opens_a_push: bool) -> None:
        """Count a job. If it is one of the scheduled jobs, it is no longer due."""
        if opens_a_push:
            self._pushes += 1
        self._first = min(self._first, minute)
        day, minute = divmod(minute, _DAY)
        self._jobs.setdefault(day, Counter())[minute] += 1
        for each in range(minute - _LEAD - 1, minute + 2):
            if self._due.get(each):
                self._due[each] -= 1

    def usual(self, minute: int) -> float | None:
        """Jobs a minute, without the scheduled ones. It is not known until a whole day has been seen."""
        if minute // _DAY > self._today:
            self._turn_to(minute // _DAY)
        return self._usual[minute % _DAY // 15] if minute >= self._first + _DAY else None

    def due(self, minute: int) -> int:
        """The scheduled jobs that are about to come."""
        return self._due.get(minute % _DAY, 0)

    def _turn_to(self, today: int) -> None:
        """Begin a new day: forget the oldest days, and work out from the rest what is due and what is usual."""
        past = range(max(min(self._jobs, default=today), today - _DAYS_KEPT), today)
        self._today = today
        self._jobs = {day: self._jobs.get(day, Counter()) for day in past}
        weights = {day: _likeness(day, today) for day in past}
        self._due = {}
        if len(past) > 1:
            repeated, *others = map(self._about_to_come, sorted(past, key=weights.__getitem__)[-_REPEATS:])
            for other in others:
                repeated &= other
            load = self._load(weights)
            self._due = {at: jobs for at, jobs in repeated.items() if jobs > _STANDS_OUT * (_LEAD + 1) * load[at // 15]}
        self._usual = self._load(weights)

    def _load(self, weights: dict[int, float]) -> list[float]:
        """Jobs a minute in each quarter of an hour, without those that are due."""
        jobs = [0.0] * _QUARTERS
        for day, weight in weights.items():
            for minute, count in self._jobs[day].items():
                if minute not in self._due:
                    jobs[minute // 15] += weight * count
        for at in range(_QUARTERS):  # the first day was not watched until its first job
            jobs[at] /= sum(weights[day] for day in weights if day * _DAY + 15 * (at + 1) > self._first) or 1
        reach = min(_MOST_BLUR, _LEAST_BLUR + int(_BLUR_OF_ONE_PUSH / math.sqrt(self._pushes or 1)))
        blur = {step: (reach - abs(step)) / reach**2 / 15 for step in range(-reach, reach)}
        return [sum(jobs[(at + step) % _QUARTERS] * blur[step] for step in blur) for at in range(_QUARTERS)]

    def _about_to_come(self, day: int) -> Counter[int]:
        """For each minute of that day, the jobs that came in it or in the next `_LEAD` minutes."""
        found: Counter[int] = Counter()
        for lead in range(_LEAD + 1):
            found.update({(minute - lead) % _DAY: jobs for minute, jobs in self._jobs[day].items()})
        return found


def _likeness(day: int, today: int) -> float:
    """How much an earlier day says about today. Day 0 was a Thursday, so 2 and 3 are the weekend."""
    if day % 7 == today % 7:
        weight = 2.0
    elif (day % 7 in (2, 3)) == (today % 7 in (2, 3)):
        weight = 1.0
    else:
        weight = 0.05
    return weight * 0.95 ** (today - day)
