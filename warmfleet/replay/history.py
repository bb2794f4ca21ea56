"""A team's jobs over whole days, and which of those days are fitted and which are kept unseen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from warmfleet.errors import refuse
from warmfleet.incluster import history as kept
from warmfleet.text.words import counted

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

DAY = 86400
QUARTER = 900  # seconds. Every zone's offset is a multiple of this, so a quarter never straddles two hours.
MAX_JOBS = 2_000_000
MAX_YEARS = 5
WEEKS_USED = 26
# Jobs at either end are left out as strays if a silence this long parts them from the rest, and they are this few.
_SILENCE, _STRAY_SHARE = 14 * DAY, 0.02


class Job(NamedTuple):
    queued: float  # in seconds since 1970
    duration: float
    project: str = ""
    pipeline: str = ""
    name: str = ""


@dataclass(frozen=True, eq=False)
class History:
    arrivals: Floats  # in order
    durations: Floats
    labels: Sequence[tuple[str, str, str]]  # each job's project, pipeline and name
    first_day: date
    days: int
    zone: ZoneInfo

    @property
    def last_day(self) -> date:
        return self.first_day + timedelta(self.days - 1)

    @property
    def start(self) -> int:
        return _midnight(self.first_day, self.zone)

    @property
    def end(self) -> int:
        return _midnight(self.first_day + timedelta(self.days), self.zone)

    def __len__(self) -> int:
        return len(self.arrivals)

    def split(self) -> tuple["History", "History | None"]:
        """The earlier days, and the last quarter in whole weeks if there are two weeks or more."""
        if self.days < 14:
            return self, None
        unseen = 7 * max(1, int(self.days / 28 + 0.5))
        return self.part(0, self.days - unseen), self.part(self.days - unseen, unseen)

    def part(self, skip: int, days: int) -> "History":
        first_day = self.first_day + timedelta(skip)
        ends = [_midnight(day, self.zone) for day in (first_day, first_day + timedelta(days))]
        rows = slice(*np.searchsorted(self.arrivals, ends))
        return History(self.arrivals[rows], self.durations[rows], self.labels[rows], first_day, days, self.zone)


def of(jobs: Sequence[Job], zone: ZoneInfo) -> tuple[History, list[str]]:
    """The history that these jobs make, in any order, and a note on each kind that was left out."""
    if not jobs:
        raise refuse("The history holds no job that ran.", "Give four weeks or more of finished jobs.")
    # Jobs of one moment are not ordered by duration, which nobody knew at that moment.
    jobs = sorted(jobs, key=lambda job: (job.queued, job[2:]))
    arrivals, durations = np.array([job[:2] for job in jobs], float).T

    def day(index: int) -> date:
        return datetime.fromtimestamp(arrivals[index], zone).date()

    if arrivals[-1] - arrivals[0] > MAX_YEARS * 366 * DAY:
        raise refuse(
            f"The jobs run from {day(0)} to {day(-1)}, which is over the limit of {MAX_YEARS} years.",
            "Remove the rows with a stray date, or export only recent months.",
        )
    notes = []
    cuts = np.flatnonzero(np.diff(arrivals) > _SILENCE) + 1  # the first job after each silence
    few = _STRAY_SHARE * len(jobs)
    first = max(cuts[cuts <= few], default=0)
    end = min(cuts[cuts >= len(jobs) - few], default=len(jobs))
    if strays := len(jobs) - (end - first):
        notes.append(f"Left out {counted(strays, 'job')} that came over two weeks before or after the rest.")
    oldest = _midnight(day(end - 1) - timedelta(7 * WEEKS_USED - 1), zone)
    if (recent := int(np.searchsorted(arrivals, oldest))) > first:
        notes.append(f"Left out {counted(recent - first, 'job')} from before the last {WEEKS_USED} weeks.")
        first = recent
    days = (day(end - 1) - day(first)).days + 1
    labels = [job[2:] for job in jobs[first:end]]
    return History(arrivals[first:end], durations[first:end], labels, day(first), days, zone), notes


def of_runner(jobs: Iterable[kept.Job], runner: str) -> list[Job]:
    """From the fleet's own history, the jobs that ran to their end. A wait for a node is no part of a duration."""
    return [
        Job(job.created, max(0, job.ended - job.scheduled), job.project, job.pipeline, job.name)
        for job in jobs
        if job.runner == runner and job.scheduled is not None and job.ended is not None
    ]


def _midnight(day: date, zone: ZoneInfo) -> int:
    return int(datetime.combine(day, time(), zone).timestamp())
