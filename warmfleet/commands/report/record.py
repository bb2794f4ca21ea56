"""A period of a fleet's history, as arrays: a month can hold hundreds of thousands of jobs."""

import json
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count, groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warmfleet.commands.report import steps
from warmfleet.commands.report.steps import Steps
from warmfleet.fleet import setup
from warmfleet.fleet.setup import RunnerSetup, Setup
from warmfleet.incluster import history
from warmfleet.incluster.history import Deploy, Job, Span, Table, Tables
from warmfleet.quantity import Resources
from warmfleet.replay.history import DAY, Floats, Ints

Codes = NDArray[np.int32]  # a column of texts, such as projects, each given by its index in `Record.words`
Mask = NDArray[np.bool_]

NODES = ""  # stands for the cluster's nodes where a runner's name is expected
_SAVED_WITHIN = 120  # seconds; a watcher with no jobs to tell of saves once a minute


class Jobs(NamedTuple):
    """The fields of `history.Job`, with NaN for None."""

    runner: Codes
    created: Floats
    project: Codes
    pipeline: Codes
    name: Codes
    image: Codes
    requests: Codes
    pool: Codes
    node: Codes
    scheduled: Floats
    running: Floats
    ended: Floats
    warm: Floats
    lost: Floats
    revision: Codes


@dataclass(frozen=True, eq=False)
class Record:
    since: float
    until: float
    last_seen: float  # the end of what the watcher saw
    jobs: Jobs  # by runner and then by time, with some that began before the period
    codes: dict[str, int]  # of each text in `jobs`
    levels: dict[tuple[str, str], Steps]  # by the `kind` and `of` of a `history.Level`
    sight: dict[str, Steps]  # 1 while the watcher saw a runner's pods, or the `NODES`
    setups: list[tuple[int, Setup]]  # each with the time from which it held

    @cached_property
    def words(self) -> list[str]:
        return list(self.codes)

    def code(self, word: str) -> int:
        return self.codes.get(word, -1)

    @cached_property
    def today(self) -> Setup:
        return self.setups[-1][1] if self.setups else Setup({}, {}, "")

    @cached_property
    def in_period(self) -> list[Setup]:
        """The setups that held at some time in the period."""
        replaced = bisect_right([at for at, _ in self.setups[1:]], self.since)
        return [each for _, each in self.setups[replaced:]]

    def level(self, kind: str, owner: str) -> Steps:
        return self.levels.get((kind, owner), steps.ZERO)

    def seen(self, name: str) -> Steps:
        return self.sight.get(name, steps.ZERO)

    def unseen(self, name: str) -> Steps:
        """1 while the watcher should have seen a runner's pods, or the `NODES`, and did not."""
        due = steps.counting([self.since], [self.until])
        if name != NODES:
            due = steps.product(due, self.by_setup(lambda setup: 1 if name in setup.runners else 0))
        return steps.combine(lambda due, seen: np.where(seen, 0, due), due, self.seen(name))

    def by_setup(self, figure: Callable[[Setup], float | None]) -> Steps:
        """A figure of the fleet's setup over time. None keeps the last value, and the first holds from time 0."""
        known = [(at, value) for at, setup in self.setups if (value := figure(setup)) is not None]
        return steps.of([0, *(at for at, _ in known[1:])], [value for _, value in known]) if known else steps.ZERO

    def jobs_of(self, runner: str) -> Jobs:
        """The runner's jobs that began in the period."""
        first, end = np.searchsorted(self.jobs.runner, [self.code(runner), self.code(runner) + 1])
        first += np.searchsorted(self.jobs.created[first:end], self.since)
        return Jobs._make(column[first:end] for column in self.jobs)

    def under_each_setup(self, runner: str, jobs: Jobs) -> Iterator[tuple[RunnerSetup, Mask]]:
        """Each setup that the runner has had, with a mask of the jobs that began under it."""
        known = [(at, setup.runners[runner]) for at, setup in self.setups if runner in setup.runners]
        which = np.searchsorted([at for at, _ in known[1:]], jobs.created, "right")
        return ((each, which == index) for index, (_, each) in enumerate(known))

    def requested(self, requests: Codes) -> Ints:
        """A row of `Resources.amounts` for each job, without the GPUs, which a job cannot choose."""
        used = np.flatnonzero(np.bincount(requests))
        amounts = np.zeros((len(used), 4), np.int64)
        for row, code in enumerate(used):
            amounts[row] = np.minimum(_sum(self.words[code]).amounts(), 2**53)
        return amounts[np.searchsorted(used, requests)]


def read(newest_first: Iterable[Tables], now: float, days: int) -> Record:
    since = now - days * DAY
    jobs, levels = _Jobs(), _Levels()
    spans: dict[str, list[tuple[int, int]]] = defaultdict(list)
    deploys: list[Deploy] = []
    is_before = False
    for number, page in enumerate(newest_first):
        jobs.add(page.jobs)
        if number == 0:  # Only the newest page's unfinished jobs are current.
            jobs.add(page.unfinished)
        levels.add(page.levels)
        deploys[:0] = history.rows_of(Deploy, page.deploys)
        for span in history.rows_of(Span, page.spans):
            spans[span.runner].append((span.since, span.until))
        # One page from before the period is read too: it knows the pools that were on their way out.
        if is_before:
            break
        is_before = min(page.spans["since"].rows, default=now) < since

    last = max((until for each in spans.values() for _, until in each), default=0)
    until = last if now - last < _SAVED_WITHIN else now
    sight = {
        name: steps.combine(np.sign, steps.counting(*np.clip(each, since, until).T)) for name, each in spans.items()
    }
    # Each page repeats the deploy that was in force when it began.
    distinct = [next(same) for _, same in groupby(deploys, lambda each: each.setup)]
    setups = [(each.at, setup.from_json(json.loads(each.setup))) for each in distinct]
    return Record(since, until, last, jobs.in_order(), dict(jobs.codes), levels.steps(), sight, setups)


class _Jobs:
    """Gathers each column from page to page, in a buffer that can grow without a copy."""

    def __init__(self) -> None:
        self.codes: dict[str, int] = defaultdict(count().__next__)
        self._columns = {name: array("i" if Job.__annotations__[name] is str else "d") for name in Jobs._fields}

    def add(self, table: Table) -> None:
        for name, column in self._columns.items():
            rows, values = table[name]
            codes = np.array([self.codes[value] for value in values or ()], np.int32)
            column.frombytes((codes.take(rows) if values else np.array(rows, float)).tobytes())

    def in_order(self) -> Jobs:
        jobs = Jobs(*(np.asarray(column) for column in self._columns.values()))
        order = np.lexsort((jobs.created, jobs.runner))
        for column in jobs:
            column[:] = column[order]
        return jobs


class _Levels:
    """Gathers each level's changes from page to page."""

    def __init__(self) -> None:
        self._changes: dict[tuple[str, str], list[NDArray[np.uint32]]] = defaultdict(list)
        self._page_starts: list[int] = []

    def add(self, table: Table) -> None:
        kinds, owners = table["kind"].values or [], table["of"].values or []
        at, kind, owner, value = (np.array(column.rows, np.int64) for column in table.values())
        keys = kind * len(owners) + owner
        for key in np.unique(keys):
            changes = np.array([at[keys == key], value[keys == key]], np.uint32)
            self._changes[kinds[key // len(owners)], owners[key % len(owners)]].append(changes)
        self._page_starts += at[:1].tolist()

    def steps(self) -> dict[tuple[str, str], Steps]:
        """A page begins with every level that is not zero. So each is zeroed there, in case a lost page ended it."""
        zeros = np.array([self._page_starts, [0] * len(self._page_starts)])
        return {key: steps.of(*np.hstack([zeros, *self._changes.pop(key)[::-1]])) for key in list(self._changes)}


def _sum(requests: str) -> Resources:
    found = Resources()
    for resource, _, amount in (each.partition("=") for each in requests.split()):
        with suppress(ValueError):  # the history cuts a very long text short
            found += Resources.of({resource: amount})
    return found
