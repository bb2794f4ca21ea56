"""The baseline of `benchmarks.tune`: the single policy that, with hindsight, idles least at a given warm rate."""

import random
from typing import NamedTuple

import numpy as np

from warmfleet.commands.tune.policy.estimate import estimate
from warmfleet.commands.tune.policy.week import CELLS, Week, Window
from warmfleet.config.warm import Policy, Warm
from warmfleet.fleet import schedule
from warmfleet.replay.history import History
from warmfleet.replay.model import Model
from warmfleet.replay.play import replay

_IDLE_TIMES = ("0m", "2m", "5m", "10m", "20m", "30m", "60m", "120m")
_CALENDAR_WEEK = Week(0, frozenset(range(5)))


class Trial(NamedTuple):
    policy: Policy
    week: Week
    window: Window
    warm_rate: float
    idle_node_hours: float


class Hindsight:
    """A search that replays the tuner's likeliest guesses, and then varies the policies that are best near the rate."""

    def __init__(self, days: History, model: Model) -> None:
        self._days, self._model, self._week = days, model, Week.of(days)
        self._settings, self._cold, self._cost = estimate(days, model, self._week, model.concurrent)
        self._trials: dict[str, Trial] = {}
        self._rng = random.Random(0)

    def idle_node_hours(self, rate: float, tries: int, *, limits: bool) -> float:
        """What the best policy idles at this rate. With `limits` it may set `scaleFactorLimit`, which GitLab lacks."""
        for step in (-0.03, -0.015, 0, 0.015, 0.03):
            guesses = self._guesses(rate + step, limits)
            for policy, window in guesses[:3]:
                self._play(policy, self._week, window)
            # A few days can mislead the tuner about where the weekend lies.
            self._play(guesses[0][0], _CALENDAR_WEEK, Window("working", 0, 24))
        for _ in range(tries):
            nearest = sorted(self._frontier(limits), key=lambda trial: abs(trial.warm_rate - rate))[:5]
            self._play(*self._varied(self._rng.choice(nearest), limits))
        rates, hours = zip(*((each.warm_rate, each.idle_node_hours) for each in self._frontier(limits)), strict=True)
        return float(np.interp(rate, rates, hours, right=np.nan))

    def _guesses(self, rate: float, limits: bool) -> list[tuple[Policy, Window]]:
        """Each setting in its cheapest window that is estimated to meet the rate, the cheapest first."""
        windows = self._week.windows()
        masks = np.array([np.isin(range(CELLS), window.cells) for window in windows], float)
        # Row 0 of each table is for no pause pods, which is what holds outside a window.
        cold, cost = ((table - table[0]) @ masks.T + table[0].sum() for table in (self._cold, self._cost))
        cost[cold > (1 - rate) * len(self._days)] = np.inf
        guesses = []
        for each in np.argsort(cost.min(axis=1)):
            policy = self._settings[each]
            if policy.scale_factor_limit == self._model.concurrent:
                policy = policy.model_copy(update={"scale_factor_limit": 0})
            if limits or not policy.scale_factor_limit:
                guesses.append((policy, windows[cost[each].argmin()]))
        return guesses

    def _varied(self, trial: Trial, limits: bool) -> tuple[Policy, Week, Window]:
        rng, policy, (days, first, end) = self._rng, trial.policy, trial.window

        def moved(count: int) -> int:
            return max(0, count + rng.choice([-3, -1, 1, 3]) * (1 + count // 20))

        changes = {
            "idle_count": moved(policy.idle_count),
            "scale_factor": round((policy.scale_factor or 0.2) * rng.choice([0, 0.5, 0.8, 1.25, 2]), 2),
            "idle_time": rng.choice(_IDLE_TIMES),
        }
        if limits:
            changes["scale_factor_limit"] = moved(policy.scale_factor_limit or policy.idle_count + 3)
        chosen = rng.sample([*changes, "first", "end", "days"], rng.choice([1, 2, 3]))
        if "first" in chosen:
            first = min(moved(first), end - 1)
        if "end" in chosen:
            end = min(max(moved(end), first + 1), 24)
        if "days" in chosen:
            days = "working" if days == "all" else "all"
        update = {key: value for key, value in changes.items() if key in chosen}
        return policy.model_copy(update=update), trial.week, Window(days, first, end)

    def _play(self, policy: Policy, week: Week, window: Window) -> None:
        policy = policy.model_copy(update={"periods": week.periods(window)})
        if repr(policy) not in self._trials:
            outcome = replay(self._days, self._model, schedule.of(Warm(policies=[policy], leadTime="2m")))
            self._trials[repr(policy)] = Trial(policy, week, window, outcome.warm_rate, outcome.idle_node_hours)

    def _frontier(self, limits: bool) -> list[Trial]:
        """The trials that no other beats in both warm rate and idle node-hours, by rising rate."""
        best: list[Trial] = []
        for trial in sorted(self._trials.values(), key=lambda each: (each.idle_node_hours, -each.warm_rate)):
            if trial.policy.scale_factor_limit and not limits:
                continue
            if not best or trial.warm_rate > best[-1].warm_rate:
                best.append(trial)
        return best
