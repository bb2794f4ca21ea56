"""Moves the forecast's threshold until the share of warm starts is the rate that was asked for."""

import math
from typing import Any

from .arrivals import HORIZON

_LOWEST, _HIGHEST = 0.001, 0.9  # the bounds of the threshold
# A day with no cold start raises the threshold's logarithm by `_GAIN`, or by more at a rate below 90%. A higher gain
# chases each day's luck, and a day at too low a threshold costs more than a day at too high a one saves.
_GAIN, _BRISKER_ABOVE = 0.6, 0.1
_LONGEST_STEP = 0.5  # the most by which one cold start lowers the threshold's logarithm
_MEMORY = 3  # days over which jobs are counted
# A quiet day is taken to have at least so many jobs and pushes, so that one cold job or one cold push means little.
_FEWEST_JOBS, _FEWEST_PUSHES = 60, 15
_LEAST_LEFT = 0.25  # of the cold starts allowed, this share is always left for those that more slots could prevent


class Steering:
    """Each cold start lowers the threshold and each warm one raises it, by steps that cancel at the rate.

    A cold start is excused if no threshold would have helped it: a cap held the count down, or no job was expected.
    Other jobs make up for the excused ones only as far as `_LEAST_LEFT`. So a rate that is out of reach does not drive
    the threshold ever lower.
    """

    def __init__(self, rate: float, state: Any) -> None:
        self._allowed = max(1 - rate, _LOWEST)  # the share of starts that may be cold
        self.threshold = min(self._allowed, _HIGHEST)
        self._excused = 0.0  # the share of recent starts that were cold and excused
        self._jobs = 0.0  # a count of the jobs until `_at`, which fades over `_MEMORY`
        self._at = self._steerable_until = 0.0
        # Before the first forecast, jobs come from the history. The saved state has already been steered by those.
        self._live = False
        match state:
            case {"threshold": float(threshold), "excused": float(excused)} if threshold > 0 and 0 <= excused <= 1:
                self.threshold, self._excused = _bounded(threshold), excused

    def state(self) -> Any:
        return {"threshold": self.threshold, "excused": self._excused}

    def asked(self, now: float, *, steerable: bool) -> None:
        """A forecast is steerable if a lower threshold could have raised it."""
        self._live = True
        if steerable:
            self._steerable_until = now + HORIZON

    def placed(self, at: float, *, warm: bool, jobs_a_push: float) -> None:
        self._jobs = self._jobs * math.exp(min(0, self._at - at) / (_MEMORY * 86400)) + 1
        self._at = at
        # Until the usual push is known, a cold start says nothing about the threshold.
        if not self._live or not jobs_a_push:
            return
        a_day = max(_FEWEST_JOBS, _FEWEST_PUSHES * jobs_a_push, self._jobs / _MEMORY)
        excused = not warm and at > self._steerable_until
        self._excused += ((1 if excused else 0) - self._excused) / (_MEMORY * a_day)
        if not excused:
            # Of the starts that are not excused, this share may be cold.
            left = max(self._allowed - self._excused, _LEAST_LEFT * self._allowed) / max(0.1, 1 - self._excused)
            step = _GAIN * (left if warm else left - 1) / min(self._allowed, _BRISKER_ABOVE) / a_day
            self.threshold = _bounded(self.threshold * math.exp(max(-_LONGEST_STEP, step)))


def _bounded(threshold: float) -> float:
    return min(_HIGHEST, max(_LOWEST, threshold))
