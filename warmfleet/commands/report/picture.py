"""A week's jobs, warm slots and cold starts side by side: a row for each day, and a cell for each hour."""

import math
from collections.abc import Callable

from rich.text import Text

from warmfleet.commands.report.week import Day, Hour
from warmfleet.text.page import BARS, NO_BAR

_BY_HEIGHT = NO_BAR + BARS
_UNSEEN = "?"
_PANEL = 26  # columns: 24 hours and a gap
_PANELS: list[tuple[str, str, Callable[[Hour], float | None]]] = [
    ("jobs", "blue", lambda hour: hour.jobs),
    ("warm slots", "yellow", lambda hour: hour.warm_slots),
    ("cold starts", "red", lambda hour: hour.cold_starts),
]
KEY = f"A cell is an hour. {NO_BAR} is none, and {_UNSEEN} was not seen."


def of(runner: str, days: list[Day]) -> list[Text]:
    rows = [Text(label.ljust(4)) for label in ("", "", *(f"{day.date:%a}" for day in days))]
    for title, colour, figure in _PANELS:
        figures = [[figure(hour) if hour else None for hour in day.hours] for day in days]
        most = math.ceil(round(max(each or 0 for day in figures for each in day), 3))
        rows[0].append((f"{title}, {BARS[-1]} = {most:,}" if most else f"no {title}").ljust(_PANEL))
        rows[1].append("00    06    12    18".ljust(_PANEL), "dim")
        for row, day in zip(rows[2:], figures, strict=True):
            for each in day:
                height = math.ceil(min(1, each / max(1, most)) * len(BARS)) if each else 0
                row.append(_UNSEEN if each is None else _BY_HEIGHT[height], colour if height else "dim")
            row.append(" " * (_PANEL - len(day)))
    for row in rows:
        row.rstrip()
    return [Text(runner, "cyan"), *rows]
