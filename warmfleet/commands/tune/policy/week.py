"""A team's week as 48 cells: the hours of a working day, then those of any other day.

Pooling the days keeps a schedule short, and stops it from learning one Tuesday's accidents.
"""

from dataclasses import dataclass
from datetime import datetime
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from warmfleet.replay.history import QUARTER, History, Ints
from warmfleet.text.words import runs

CELLS = 48
_CRON_DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]


class Window(NamedTuple):
    """When a policy applies. Hours count from the start of the team's day, and `end` is the first one outside."""

    days: Literal["working", "other", "all"]
    first: int
    end: int

    @property
    def cells(self) -> list[int]:
        offsets = {"working": [0], "other": [24], "all": [0, 24]}[self.days]
        return [offset + hour for offset in offsets for hour in range(self.first, self.end)]


@dataclass(frozen=True)
class Week:
    day_starts: int  # the quietest hour, so that a working day is in one piece in any time zone
    working_days: frozenset[int]  # 0 is Monday

    @classmethod
    def of(cls, history: History) -> "Week":
        hours = _hours_of_week(history)
        jobs = np.bincount(hours[(history.arrivals - history.start).astype(int) // QUARTER], minlength=168)
        by_hour = jobs.reshape(7, 24).sum(axis=0)
        in_five_hours = sum(np.roll(by_hour, shift) for shift in range(-2, 3))
        day_starts = int(np.argmin(in_five_hours))
        mean_jobs = jobs / np.bincount(hours, minlength=168).clip(1)
        by_day = np.roll(mean_jobs, -day_starts).reshape(7, 24).sum(axis=1)
        # A working day has at least half the jobs of the four busiest days' mean.
        is_working = by_day >= np.sort(by_day)[-4:].mean() / 2
        return cls(day_starts, frozenset(np.flatnonzero(is_working).tolist()))

    def cells(self, history: History) -> Ints:
        """The cell of each quarter of an hour."""
        day, hour = np.divmod((_hours_of_week(history) - self.day_starts) % 168, 24)
        return np.where(np.isin(day, list(self.working_days)), hour, hour + 24)

    def windows(self) -> list[Window]:
        hours = list(combinations(range(25), 2))
        windows = [Window("all", *each) for each in hours]
        if len(self.working_days) < 7:
            windows += [Window(days, *each) for days in ("working", "other") for each in hours]
        return windows

    def periods(self, window: Window) -> list[str]:
        """The window as cron periods, in which the hours past midnight belong to the next weekday."""
        week = frozenset(range(7))
        days = {"working": self.working_days, "other": week - self.working_days, "all": week}[window.days]
        hours: dict[frozenset[int], set[int]] = {}
        for hour in range(self.day_starts + window.first, self.day_starts + window.end):
            hours.setdefault(frozenset((day + hour // 24) % 7 for day in days), set()).add(hour % 24)
        numbers = [str(hour) for hour in range(24)]
        return [f"* {_field(each, numbers)} * * {_weekdays(on)}" for on, each in hours.items()]


def _hours_of_week(history: History) -> Ints:
    moments = (datetime.fromtimestamp(each, history.zone) for each in range(history.start, history.end, QUARTER))
    return np.array([moment.weekday() * 24 + moment.hour for moment in moments])


def _weekdays(days: frozenset[int]) -> str:
    """Cron's week begins on Sunday, and a range may not wrap."""
    return _field({(day + 1) % 7 for day in days}, _CRON_DAYS).replace("sun,sat", "sat,sun")


def _field(values: set[int], names: list[str]) -> str:
    if len(values) == len(names):
        return "*"
    return ",".join(names[a] if a == b else f"{names[a]}-{names[b]}" for a, b in runs(values))
