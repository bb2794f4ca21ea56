"""The format of a fleet's history: a ring of ConfigMaps, each a page of compressed columns.

It is stored data, so every later release must read every `VERSION`. A column may be added without a new version
if its field has a default. Times are whole seconds since 1970.
"""

import base64
import json
import zlib
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

VERSION = 1
PAGES = 100  # in the ring
_VERSION_KEY, _NUMBER_KEY = "warmfleet/history-version", "warmfleet/page"
_MOST_UNPACKED = 16 * 2**20  # bytes; a page that unpacks to more counts as damaged


class Job(NamedTuple):
    runner: str
    created: int
    project: str = ""
    pipeline: str = ""
    name: str = ""
    image: str = ""
    requests: str = ""  # of all its containers, to be added up: "cpu=1 memory=2Gi cpu=100m memory=128Mi"
    pool: str = ""
    node: str = ""
    scheduled: int | None = None
    running: int | None = None  # when all its containers ran
    ended: int | None = None
    warm: bool | None = None  # None while it is not known, or if the job ended before it was
    lost: bool = False  # whether it was lost with its node
    revision: str = ""  # of its pool


class Level(NamedTuple):
    """A figure that holds from `at` until the next of its kind and owner. A page begins with those that are not zero.

    kind      of                      value
    wanted    RUNNER                  the slots that are asked for
    ready     RUNNER                  the slots that a job could take
    nodes     POOL/REVISION           the pool's nodes
    held      POOL/REVISION/RUNNER    the nodes with no job that the runner's pause pods hold, in hundredths
    """

    at: int
    kind: str
    of: str
    value: int


class Span(NamedTuple):
    """A time in which the watcher saw a runner's pods or, with no runner, the nodes. The rest is not known."""

    runner: str
    since: int
    until: int


class Deploy(NamedTuple):
    """The fleet's pools and runners from `at` until the next. A page begins with the one in force."""

    at: int
    setup: str  # the JSON of `warmfleet.fleet.setup`


@dataclass
class Page:
    number: int
    jobs: list[Job] = field(default_factory=list)  # that ended while this page was the newest
    levels: list[Level] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    unfinished: dict[str, Job] = field(default_factory=dict)  # by pod uid; only the newest page's are current
    deploys: list[Deploy] = field(default_factory=list)


class Column(NamedTuple):
    """A column of text holds each different value once, and its rows are indexes into those."""

    rows: Sequence[Any]
    values: list[str] | None = None


Table = dict[str, Column]  # by the name of a field


class Tables(NamedTuple):
    """A page as it is stored, which is much quicker to read than its rows."""

    jobs: Table
    levels: Table
    spans: Table
    deploys: Table
    unfinished: Table
    uids: list[str]  # of the unfinished jobs


class DamagedError(Exception):
    pass


class TooNewError(DamagedError):
    pass


def name_of(number: int) -> str:
    """The ConfigMap that holds a page, until the page `PAGES` later takes its place."""
    return f"history-{number % PAGES:02}"


def number_of(config_map: Any) -> int:
    """The number of the page that a ConfigMap holds, or -1 if it has none."""
    text = config_map["metadata"].get("annotations", {}).get(_NUMBER_KEY, "")
    return int(text) if text.isdecimal() and len(text) < 10 else -1


def pack(page: Page) -> dict[str, Any]:
    """The page as a ConfigMap. It lacks the fleet's label, so that a listing of the fleet's objects stays small."""
    past = {name: _columns(getattr(page, name)) for name in ("jobs", "levels", "spans", "deploys")}
    present = {"uids": list(page.unfinished), "jobs": _columns(list(page.unfinished.values()))}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": name_of(page.number),
            "labels": {"warmfleet/role": "history"},
            "annotations": {_VERSION_KEY: str(VERSION), _NUMBER_KEY: str(page.number)},
        },
        "binaryData": {"past": _compressed(past), "present": _compressed(present)},
    }


def unpack(config_map: Any) -> Page:
    found = tables(config_map)
    return Page(
        number_of(config_map),
        rows_of(Job, found.jobs),
        rows_of(Level, found.levels),
        rows_of(Span, found.spans),
        dict(zip(found.uids, rows_of(Job, found.unfinished), strict=True)),
        rows_of(Deploy, found.deploys),
    )


def tables(config_map: Any, parse: Callable[[bytes], Any] = json.loads) -> Tables:
    try:
        if int(config_map["metadata"]["annotations"][_VERSION_KEY]) > VERSION:
            raise TooNewError("a later release wrote it")
        past, present = (parse(_uncompressed(config_map["binaryData"][key])) for key in ("past", "present"))
        unfinished = _table(Job, present["jobs"])
        return Tables(
            _table(Job, past["jobs"]),
            _table(Level, past["levels"]),
            _table(Span, past["spans"]),
            _table(Deploy, past.get("deploys")),
            unfinished,
            [uid for uid, _ in zip(present["uids"], unfinished["runner"].rows, strict=True)],
        )
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, RecursionError, zlib.error) as error:
        raise DamagedError(type(error).__name__) from None


def rows_of(kind: Any, table: Table) -> list[Any]:
    columns = (map(values.__getitem__, rows) if values else rows for rows, values in table.values())
    return list(map(kind._make, zip(*columns, strict=True)))


def _columns(rows: Sequence[Job | Level | Span | Deploy]) -> dict[str, Any]:
    if not rows:
        return {}
    columns: dict[str, Any] = {}
    for name, values in zip(rows[0]._fields, zip(*rows, strict=True), strict=True):
        if isinstance(values[0], str):
            index = {value: position for position, value in enumerate(dict.fromkeys(values))}
            columns[name] = {"values": list(index), "rows": [index[value] for value in values]}
        else:
            columns[name] = {"rows": values}
    return columns


def _table(kind: Any, stored: Any) -> Table:
    """Stored columns as a table that has one for every field of `kind`, each checked against the field's type."""
    length = len(stored[kind._fields[0]]["rows"]) if stored else 0
    table = {}
    for name, annotation in kind.__annotations__.items():
        if stored and name in stored:
            table[name] = _checked(stored[name], annotation, length)
        else:  # The table is empty, or is from a release that did not have this field.
            rows = [kind._field_defaults[name]] * length if length else []
            table[name] = Column([0] * length, rows[:1]) if annotation is str else Column(rows)
    return table


def _checked(column: Any, annotation: Any, length: int) -> Column:
    rows = column["rows"]
    if len(rows) != length:
        raise ValueError("a column has the wrong length")
    if annotation is int:  # an array checks its items, and quickly
        return Column(array("q", rows))
    values = column["values"] if annotation is str else rows
    if not set(map(type, values)) <= set(get_args(annotation) or [annotation]):
        raise TypeError("a column has a value of the wrong type")
    if annotation is not str:
        return Column(rows)
    if max(set(rows), default=-1) >= len(values):
        raise IndexError("a row names a text that its column lacks")
    return Column(array("I", rows), values)


def _compressed(data: object) -> str:
    return base64.b64encode(zlib.compress(json.dumps(data, separators=(",", ":")).encode())).decode()


def _uncompressed(text: str) -> bytes:
    return zlib.decompressobj().decompress(base64.b64decode(text), _MOST_UNPACKED)
