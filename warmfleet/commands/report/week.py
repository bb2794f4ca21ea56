"""A runner's last seven days, hour by hour on the reader's wall clock."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import dropwhile

import numpy as np

from warmfleet.commands.report import steps
from warmfleet.commands.report.record import Record
from warmfleet.replay.history import DAY, QUARTER, Floats

_MOST_UNSEEN = 5 / 60  # hours; an hour with no job counts as seen if no more than this of it was missed


@dataclass(frozen=True)
class Hour:
    jobs: int  # that began in it
    cold_starts: int
    warm_slots: float | None  # that were ready, on average over what was seen of it


@dataclass(frozen=True)
class Day:
    date: date
    hours: list[Hour | None]  # from midnight to the end of the day or of the period; None was not seen


def of(record: Record, runner: str) -> list[Day]:
    edges = np.arange(record.until // QUARTER * QUARTER - 8 * DAY, record.until + QUARTER, QUARTER)
    walls = [datetime.fromtimestamp(edge).astimezone() for edge in edges[:-1].tolist()]
    first = walls[-1].date() - timedelta(6)
    cells = np.array([(wall.date() - first).days * 24 + wall.hour for wall in walls])

    def by_hour(amounts: Floats) -> list[float]:
        return list(np.bincount(cells[cells >= 0], amounts[cells >= 0]).tolist())

    jobs, seen = record.jobs_of(runner), record.seen(runner)
    ready = steps.product(record.level("ready", runner), seen)
    began = by_hour(np.histogram(jobs.created, edges)[0])
    cold = by_hour(np.histogram(jobs.created[jobs.warm == 0], edges)[0])
    slot_hours = by_hour(np.diff(ready.hours_until(edges)))
    hours_seen = by_hour(np.diff(seen.hours_until(edges)))
    hours_passed = by_hour(np.diff(edges.clip(max=record.until)) / 3600)
    hours = list(map(_hour, began, cold, slot_hours, hours_seen, hours_passed))
    days = [Day(first + timedelta(day), hours[24 * day : 24 * day + 24]) for day in range(7)]
    return list(dropwhile(lambda day: not any(day.hours), days))


def _hour(began: float, cold: float, slot_hours: float, seen: float, passed: float) -> Hour | None:
    """None if the hour shows nothing and too much of it was missed to say that nothing happened."""
    is_well_seen = seen and passed - seen <= _MOST_UNSEEN
    if not (began or slot_hours or is_well_seen):
        return None
    return Hour(int(began), int(cold), slot_hours / seen if seen else None)
