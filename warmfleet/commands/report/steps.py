"""Figures that hold from one moment to the next, such as a pool's nodes, its price, or whether it was seen.

A yes or no is a figure of 1 or 0, so a `product` with it keeps another figure for just the times of the yes.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from warmfleet.replay.history import Floats


@dataclass(frozen=True, eq=False)
class Steps:
    times: Floats  # rising, in seconds since 1970; the first is 0
    values: Floats

    def hours_until(self, times: ArrayLike) -> Floats:
        """The figure's running total, such as node-hours for nodes, at each of these times. It must end at zero."""
        return np.asarray(np.interp(np.asarray(times), self.times, self._hours))

    @property
    def hours(self) -> float:
        return float(self._hours[-1])

    def hours_of(self, other: "Steps") -> float:
        """The `hours` of this figure multiplied by the other. This one must end at zero."""
        return float(np.diff(self.hours_until(other.times), append=self.hours) @ other.values)

    def stretches(self) -> Iterator[tuple[float, float]]:
        """The start and end of each time in which a figure that ends at zero is not zero."""
        edges = self.times[np.diff(self.values != 0, prepend=False)].tolist()
        return zip(edges[::2], edges[1::2], strict=True)

    @cached_property
    def _hours(self) -> Floats:
        return np.append(0, np.cumsum(self.values[:-1] * np.diff(self.times)) / 3600)


def of(times: ArrayLike, values: ArrayLike) -> Steps:
    """Zero at first, and then each value from its time on. Of several at one time, the last holds."""
    times, values = np.append(0.0, times), np.append(0.0, values)
    order = np.argsort(times, kind="stable")
    last = order[np.diff(times[order], append=np.inf) > 0]
    return Steps(times[last], values[last])


ZERO = of([], [])


def counting(starts: ArrayLike, ends: ArrayLike) -> Steps:
    """How many of these spans are under way."""
    return _adding(np.append(starts, ends), np.repeat([1.0, -1.0], np.size(starts)))


def total(parts: Iterable[Steps]) -> Steps:
    parts = [ZERO, *parts]
    changes = [np.diff(part.values, prepend=0) for part in parts]
    return _adding(np.concatenate([part.times for part in parts]), np.concatenate(changes))


def product(one: Steps, other: Steps) -> Steps:
    return combine(np.multiply, one, other)


def combine(function: Callable[..., ArrayLike], *parts: Steps) -> Steps:
    """A figure that is worked out from others at each moment. `function` takes an array of values for each part."""
    times = np.sort(np.concatenate([part.times for part in parts]), kind="stable")
    values = (part.values[np.searchsorted(part.times, times, "right") - 1] for part in parts)
    return of(times, function(*values))


def _adding(times: Floats, changes: Floats) -> Steps:
    order = np.argsort(times, kind="stable")
    return of(times[order], np.cumsum(changes[order]))
