"""A picture of a week's warm slots: a row for each day, and a cell for each half hour of the wall clock."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

from rich.text import Text

from warmfleet.fleet.schedule import timeline
from warmfleet.incluster.schedule import Schedule
from warmfleet.text.page import BARS, NO_BAR

_CELLS = 48
_STEP = 15  # minutes. Every zone's offset is a multiple of this, so a step never straddles two cells.
_INDENT = " " * len("Mon 15 Mar ")

_Week = dict[date, list[int | None]]  # None is a time that the clocks skip


def _counts(schedule: Schedule, local: datetime) -> _Week:
    """The most slots in each half hour of the week of `local`, without the lead time, which would blur every edge."""
    monday = local.date() - timedelta(local.weekday())
    start, days = monday - timedelta(1), 9  # The timeline's days are in UTC, so it needs one more at each end.
    levels = timeline.levels(schedule._replace(lead_minutes=0), start, days)
    week: _Week = {monday + timedelta(day): [None] * _CELLS for day in range(7)}
    most: dict[int, int] = {}
    for pods, minutes in sorted(levels.items()):
        most |= dict.fromkeys(_steps(minutes), pods)
    for step, (day, cell) in enumerate(_cells(start, days, local.tzinfo)):
        if cells := week.get(day):
            cells[cell] = max(cells[cell] or 0, most.get(step, 0))
    return week


def _steps(minutes: int) -> Iterator[int]:
    """The numbers of the steps that hold any of these minutes, which are given as the bits of an int."""
    while minutes:
        step = (minutes.bit_length() - 1) // _STEP
        yield step
        minutes &= (1 << step * _STEP) - 1


@cache
def _cells(start: date, days: int, zone: tzinfo | None) -> list[tuple[date, int]]:
    """For each step, the day and the half hour that it falls in on the wall clock."""
    zero = timeline.moment(start, 0).timestamp()
    walls = (datetime.fromtimestamp(zero + 60 * minute, zone) for minute in range(0, days * timeline.DAY, _STEP))
    return [(wall.date(), wall.hour * 2 + wall.minute // 30) for wall in walls]


def picture(schedule: Schedule, moment: datetime, zone: str) -> Iterator[Text]:
    week = _counts(schedule, moment.astimezone(ZoneInfo(zone)))
    bars = _bars(sorted({pods for cells in week.values() for pods in cells if pods}))
    yield Text(_INDENT + "".join(f"{hour:02}    " for hour in range(0, 24, 3)) + "24", "dim")
    for day, cells in week.items():
        row = Text(f"{day:%a %d %b} ")
        row.append("".join(" " if pods is None else bars.get(pods, NO_BAR) for pods in cells))
        row.highlight_regex(f"[{BARS}]+", "yellow")
        row.highlight_regex(f"{NO_BAR}+", "dim")
        yield row
    key = Text(f"{_INDENT}{NO_BAR} none")
    for bar in dict.fromkeys(bars.values()):
        drawn = [pods for pods in bars if bars[pods] == bar]
        key.append(f"  {bar}", "yellow")
        key.append(f" {drawn[0]}–{drawn[-1]}" if len(drawn) > 1 else f" {drawn[0]}")
    yield key


def _bars(levels: list[int]) -> dict[int, str]:
    """A bar for each count. If there are bars enough, each count has its own, as near to scale as that allows."""
    bars, previous = {}, len(BARS) + 1
    for rank, pods in reversed(list(enumerate(levels, 1))):
        height = max(1, round(len(BARS) * pods / levels[-1]))
        if len(levels) <= len(BARS):  # Stay below the next higher count, and leave a bar for each lower one.
            height = min(previous - 1, max(rank, height))
        bars[pods], previous = BARS[height - 1], height
    return dict(sorted(bars.items()))
