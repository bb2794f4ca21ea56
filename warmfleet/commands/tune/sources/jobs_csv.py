"""Job history as a CSV file, whichever tool exported it."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import compress, islice, repeat
from pathlib import Path
from typing import Any, TextIO
from zoneinfo import ZoneInfo

import numpy as np

from warmfleet.commands.tune.sources import csv_values
from warmfleet.errors import refuse
from warmfleet.replay.history import MAX_JOBS, Floats, Job
from warmfleet.text.words import counted

MAX_BYTES = 2**30
_MAX_LINE = 2**20
_MAX_TITLE_LINES = 50
# Each column that we read, and its headings without case or punctuation.
_HEADINGS = {
    "created_at": ("createdat", "created"),
    "queued_at": ("queuedat",),
    "started_at": ("startedat", "started"),
    "finished_at": ("finishedat", "finished"),
    "duration_s": ("durations", "duration", "durationsec", "durationsecs", "durationseconds"),
    "queued_duration": ("queuedduration", "queueddurations"),
    "project": ("project", "projectid", "projectpath"),
    "pipeline": ("pipeline", "pipelineid"),
    "name": ("name", "jobname"),
}
_LABELS = ("project", "pipeline", "name")  # the forecast uses them if they are there
# The ways to work out an arrival and a duration. Each is a column, or one column minus another, and a row uses the
# first way for which it has values.
# GitLab creates all of a pipeline's jobs at once, so `created_at` is too early for a later stage.
_ARRIVALS = (("queued_at",), ("started_at", "queued_duration"), ("created_at",), ("started_at",))
_DURATIONS = (("duration_s",), ("finished_at", "started_at"))
_BLANK = {"", "-", "null", "none", "nil", "<nil>", "na", "n/a", "#n/a", "nan", "nat", "\\n"}
_BLANK |= {"0001-01-01 00:00:00 +0000 utc", "0001-01-01t00:00:00z"}  # a time that Go never set


def read(path: Path, zone: ZoneInfo | None) -> tuple[list[Job], list[str]]:
    """The jobs that ran, and notes for the user. `zone` is that of times with no offset."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise refuse("is over the limit of 1 GiB.", "Export fewer weeks, or fewer columns.", at=str(path))
        with path.open("rb") as data:
            # Times are ASCII and names are only compared, so a name in an older encoding does no harm.
            file = io.TextIOWrapper(data, json.detect_encoding(data.peek(4)), errors="replace", newline="")
            columns = _columns(_lines(file, path), path)
    except OSError as error:
        raise refuse(f"cannot be read: {error.strerror}.", "Check the path.", at=str(path)) from None
    except csv.Error as error:
        raise refuse(f"is not valid CSV: {error}.", "Look for a quote that is never closed.", at=str(path)) from None
    return _jobs(columns, path, zone)


def _jobs(columns: dict[str, csv_values.Column], path: Path, zone: ZoneInfo | None) -> tuple[list[Job], list[str]]:
    labels = [columns.pop(name).cells if name in columns else repeat("") for name in _LABELS]
    if wait := columns.get("queued_duration"):  # a job whose wait was not recorded arrived when it started
        wait.cells[:] = ["0" if cell.lower() in _BLANK else cell for cell in wait.cells]
    has = {name: np.array([cell.lower() not in _BLANK for cell in each.cells], bool) for name, each in columns.items()}
    # For each way that the file has the columns for, the rows that have its values.
    arrival_ways, duration_ways = (
        {way: has[way[0]] & has[way[-1]] for way in ways if has.keys() >= set(way)} for ways in (_ARRIVALS, _DURATIONS)
    )
    ran = np.any(list(arrival_ways.values()), axis=0) & np.any(list(duration_ways.values()), axis=0)
    if not ran.any():
        needs = " and ".join(columns[next(iter(ways))[0]].heading[:40] for ways in (arrival_ways, duration_ways))
        raise refuse(f"has no row with a value for {needs}.", "Export jobs that have finished.", at=str(path))
    notes = set()
    if not ran.all():
        notes.add(f"Left out {counted(int((~ran).sum()), 'row')} with no time or duration, as jobs that never ran.")

    @cache
    def values(name: str) -> Floats:
        """A column in seconds. It is read only if some job needs it, so a fault in a spare column does no harm."""
        rows, whole, result = (ran & has[name]).tolist(), columns[name], np.full(len(ran), np.nan)
        column = whole._replace(lines=list(compress(whole.lines, rows)), cells=list(compress(whole.cells, rows)))
        if not name.endswith("_at"):
            result[rows] = csv_values.seconds(column)
            return result
        moments = csv_values.moments(column)
        if not zone and any(each.tzinfo is None for each in moments):
            notes.add("Times with no offset were read as UTC. If they are not, pass --jobs-timezone.")
        result[rows] = [(each if each.tzinfo else each.replace(tzinfo=zone or UTC)).timestamp() for each in moments]
        return result

    arrivals, durations = np.full((2, len(ran)), np.nan)
    for result, ways in ((arrivals, arrival_ways), (durations, duration_ways)):
        for (name, *subtracted), rows in ways.items():
            if (wanted := rows & ran & np.isnan(result)).any():
                result[wanted] = (values(name) - sum(map(values, subtracted)))[wanted]
    if "finished_at" in columns:
        csv_values.check_lengths(columns["finished_at"], durations.tolist())
    return list(compress(map(Job, arrivals.tolist(), durations.tolist(), *labels), ran.tolist())), sorted(notes)


def write(path: Path, jobs: list[Job]) -> None:
    write_rows(path, ("created_at", "duration_s", *_LABELS), sorted(jobs))


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Each row begins with a time, in seconds since 1970."""
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(header)
            writer.writerows((datetime.fromtimestamp(row[0], UTC).isoformat(), *row[1:]) for row in rows)
    except OSError as error:
        raise refuse(f"cannot be written: {error.strerror}.", "Check the path.", at=str(path)) from None


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    while line := file.readline(_MAX_LINE):
        if len(line) == _MAX_LINE:
            raise refuse("has a line over the limit of 1 MiB.", "Give a CSV file with a job a line.", at=str(path))
        yield line


def _columns(lines: Iterator[str], path: Path) -> dict[str, csv_values.Column]:
    """The columns that we know, without blank rows, comments and repeats of the header."""
    above, delimiter, header, places = _header(lines, path)
    numbers: list[int] = []
    columns = {name: csv_values.Column(path, header[at].strip(), delimiter, numbers, []) for name, at in places.items()}
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    for count, row in enumerate(reader, 1):
        if count > MAX_JOBS:
            raise refuse(f"is over the limit of {MAX_JOBS:,} rows.", "Export fewer weeks.", at=str(path))
        if row == header or not any(map(str.strip, row)) or (row[0].startswith("#") and len(row) < len(header)):
            continue
        if any(map(str.strip, row[len(header) :])):
            raise refuse(
                f"has {len(row)} values, but the header has {len(header)}.",
                f"Put quotes round any value that holds {delimiter!r}.",
                at=f"{path}, line {above + reader.line_num}",
            )
        numbers.append(above + reader.line_num)
        for name, at in places.items():
            columns[name].cells.append(row[at].strip() if at < len(row) else "")
    return columns


def _header(lines: Iterator[str], path: Path) -> tuple[int, str, list[str], dict[str, int]]:
    """The header's line, delimiter and cells, and the place of each column that we know."""
    for number, line in enumerate(islice(lines, _MAX_TITLE_LINES), 1):
        for delimiter in ",;\t|":
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            plain = [re.sub(r"[\s_()\[\]#.-]", "", cell.lower()) for cell in header]
            found = {}
            for name, headings in _HEADINGS.items():
                if heading := next((each for each in headings if each in plain), None):
                    found[name] = plain.index(heading)
            if all(any(found.keys() >= set(way) for way in ways) for ways in (_ARRIVALS, _DURATIONS)):
                return number, delimiter, header, found
    raise refuse(
        "has no header with a time and a duration.",
        "Save it as CSV, with the columns created_at and duration_s (in seconds).",
        at=str(path),
    )
