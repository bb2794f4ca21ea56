"""How many warm slots a runner's next few minutes call for. Pure: the clock is a parameter, in seconds since 1970.

The jobs to come are those of the pipelines under way (`stages`) and of pipelines that have yet to begin (`arrivals`).
A slot is held if the chance that a job needs it is above a threshold, which `steering` moves until the rate is met.
"""

from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

from .arrivals import Arrivals
from .stages import FUTURES, STEP, Stages
from .steering import Steering

TICK = STEP  # seconds between forecasts while nothing happens


class Forecast(NamedTuple):
    slots: int
    why: str


class Forecaster:
    """One runner's forecaster. Tell it of jobs in time order. A job's `key` is anything that no other job has."""

    def __init__(self, rate: float, state: Any = None) -> None:
        self._arrivals = Arrivals()
        self._stages = Stages(self._arrivals)
        self._steering = Steering(rate, state)
        self._likely = 0

    def state(self) -> Any:
        """As JSON, what a restart cannot learn again from the history."""
        return self._steering.state()

    def started(self, key: Hashable, at: float, project: str = "", pipeline: str = "", name: str = "") -> None:
        """The job's pod was made."""
        self._stages.started(key, at, project, pipeline, name)

    def placed(self, at: float, *, warm: bool) -> None:
        """It is now known whether a job found room ready."""
        self._steering.placed(at, warm=warm, jobs_a_push=self._arrivals.mean_width)

    def ended(self, key: Hashable, at: float) -> None:
        self._stages.ended(key, at)

    def stands_until(self, now: float) -> float:
        """When the forecast may next change if no job starts or ends. The arrivals go by whole minutes."""
        step = TICK if self._stages.under_way else 60
        return (now // step + 1) * step

    def forecast(self, now: float, limit: int) -> Forecast:
        """`limit` is the most slots that can be held now."""
        arrivals = self._arrivals
        arrivals.advance(now)
        rises = self._stages.futures(now)
        self._likely = _likely(rises, arrivals.tail(), self._steering.threshold, self._likely)
        wanted = self._likely + arrivals.due
        reasons = []
        if (most := max(rises)) > 0:
            reasons.append(f"the pipelines under way may soon run {most} more at once")
        if arrivals.due:
            reasons.append("a scheduled pipeline is due")
        if arrivals.an_hour:
            reasons.append(f"expecting a push every {60 / arrivals.an_hour:.3g} min")
        self._steering.asked(now, steerable=bool(reasons) and wanted < limit)
        return Forecast(min(wanted, limit), ", ".join(reasons) or "no jobs are expected")


def _likely(rises: Counter[int], tail: list[float], threshold: float, slots: int) -> int:
    """The most slots that are needed with a chance of at least `threshold`.

    The need is a rise of the pipelines under way, plus what new pushes bring by `tail`. The search starts from
    `slots`, the last answer, as the next is seldom far from it.
    """
    reach, enough = len(tail), threshold * FUTURES

    def needed(slot: int) -> bool:
        chance = 0.0
        for rise, futures in rises.items():
            if rise >= slot:
                chance += futures
            elif slot - rise < reach:
                chance += futures * tail[slot - rise]
        return chance >= enough

    while needed(slots + 1):
        slots += 1
    while slots and not needed(slots):
        slots -= 1
    return slots
