"""A CSV of jobs to play. `tune` reads the same files, but the sandbox shares no code with what it checks."""

import csv
import json
import math
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from .errors import SandboxError
from .job_pod import Job

_TIMES, _DURATIONS = ("queued_at", "created_at"), ("duration_s", "duration")


class Planned(NamedTuple):
    at: float  # in seconds after the first job
    seconds: float
    job: Job


def read(file: Path) -> list[Planned]:
    """The file's jobs, earliest first. A row with no time or no duration is a job that never ran, and is left out."""
    try:
        data = file.read_bytes()
        lines = data.decode(json.detect_encoding(data), "replace").lstrip().splitlines(keepends=True) or [""]
        header, *rows = csv.reader(lines, delimiter=max(",;\t", key=lines[0].count), skipinitialspace=True)
    except OSError as error:
        raise SandboxError(f"cannot read {file}: {error.strerror}.") from None
    except csv.Error as error:
        raise SandboxError(f"{file} is not a CSV: {error}.") from None
    header = [name.strip().lower() for name in header]
    if not all(set(names) & set(header) for names in (_TIMES, _DURATIONS)):
        raise SandboxError(f"{file} needs the columns {' or '.join(_TIMES)}, and {' or '.join(_DURATIONS)}.")

    found = []
    for number, cells in enumerate(rows, 2):
        row = {name: cell.strip() for name, cell in zip(header, cells, strict=False) if cell.strip()}
        time, duration = (next(filter(None, map(row.get, names)), "") for names in (_TIMES, _DURATIONS))
        try:
            if time and duration:
                found.append(Planned(_time(time), _seconds(duration), _job(row, number)))
        except ValueError:
            cause = f"needs a time like 2027-03-01T09:30:00Z and seconds, not {time!r} and {duration!r}"
            raise SandboxError(f"{file}, row {number}: {cause}.") from None
    if not found:
        raise SandboxError(f"{file} has no job.")
    found.sort(key=lambda each: each.at)
    return [each._replace(at=each.at - found[0].at) for each in found]


def _time(text: str) -> float:
    moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _seconds(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def _job(row: dict[str, str], number: int) -> Job:
    usual = Job()
    pipeline = zlib.crc32(row["pipeline"].encode()) if "pipeline" in row else number
    return Job(row.get("name", usual.name), pipeline, row.get("project", usual.project))
