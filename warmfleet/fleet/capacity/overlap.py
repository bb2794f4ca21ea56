"""How several runners' counts fall together in time. The work has a bound, past which it takes an even sample.

As in `timeline`, a set of minutes is an int with a bit for each minute.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from warmfleet.fleet.schedule.timeline import DAY

Counts = tuple[int, ...]  # of pause pods, for each runner
_Day = tuple[tuple[int, int, int], ...]  # each count that occurs: the runner's position, the count, and its minutes
_T = TypeVar("_T")

_MOST_CHANGES = 40_000  # of a runner's count, over all the kinds of day that are walked through


class Overlap(NamedTuple):
    minutes: dict[Counts, float]  # how long each combination lasts
    first: dict[Counts, int]  # the first minute of each
    exact: bool  # false if only a sample of the days was walked through


def of(levels: Sequence[Mapping[int, int]], days: int) -> Overlap:
    """Combines each runner's `timeline.levels`. Most days are alike, so each kind of day is walked through once."""
    kinds = _kinds(levels, days)
    busiest = max(sum(_edges(minutes).bit_count() for *_, minutes in day) for day in kinds)
    walked = sample({day: len(numbers) for day, numbers in kinds.items()}, max(2, _MOST_CHANGES // max(1, busiest)))
    minutes: dict[Counts, float] = defaultdict(float)
    first: dict[Counts, int] = {}
    for day, times in walked.items():
        for counts, since, until in _stretches(day, len(levels)):
            minutes[counts] += (until - since) * times
            first.setdefault(counts, kinds[day][0] * DAY + since)
    return Overlap(minutes, first, len(walked) == len(kinds))


def sample(weights: Mapping[_T, float], most: int) -> Mapping[_T, float]:
    """At most `most` of the items, picked at even steps of weight and reweighted to the same total."""
    if len(weights) <= most:
        return weights
    step = sum(weights.values()) / most
    picked, ahead = {}, step / 2
    for key, weight in weights.items():
        steps, ahead = divmod(ahead + weight, step)
        if steps:
            picked[key] = steps * step
    return picked


def _kinds(levels: Sequence[Mapping[int, int]], days: int) -> dict[_Day, list[int]]:
    """Each kind of day, with the numbers of the days that are of it."""
    # A table, with a column for each count of each runner, and a row for each day. Equal rows are one kind of day.
    owners, columns = [], []
    for position, own in enumerate(levels):
        for pods, minutes in own.items():
            owners.append((position, pods))
            columns.append(_by_day(minutes, days))
    rows = defaultdict(list)
    for day, row in enumerate(zip(*columns, strict=True) if columns else [()]):
        rows[row].append(day)
    return {
        tuple((*owner, minutes) for owner, minutes in zip(owners, row, strict=True) if minutes): numbers
        for row, numbers in rows.items()
    }


def _by_day(minutes: int, days: int) -> list[int]:
    """A set of minutes, cut into one set for each day. Cutting its bytes is quicker than shifting so long an int."""
    size = DAY // 8
    whole = minutes.to_bytes(days * size, "little")
    pieces = [whole[start : start + size] for start in range(0, len(whole), size)]
    numbers = {piece: int.from_bytes(piece, "little") for piece in set(pieces)}
    return [numbers[piece] for piece in pieces]


def _stretches(day: _Day, runners: int) -> Iterator[tuple[Counts, int, int]]:
    """Each stretch of a day between two changes, unless it has no slots: its counts, its first minute and its end."""
    steps: dict[int, Counter[int]] = defaultdict(Counter)
    for position, pods, minutes in day:
        edges = _edges(minutes)
        while edges:
            minute = edges.bit_length() - 1
            steps[minute][position] += pods if (minutes >> minute) & 1 else -pods
            edges ^= 1 << minute
    counts, since = [0] * runners, 0
    for minute in sorted(steps):
        if any(counts):
            yield tuple(counts), since, minute
        since = minute
        for position, step in steps[minute].items():
            counts[position] += step


def _edges(minutes: int) -> int:
    """The minutes at which a stretch of `minutes` begins, or has just ended."""
    return minutes ^ (minutes << 1)
