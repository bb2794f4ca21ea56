"""The cheapest single policy that meets a warm rate. The estimate picks a few, and the replay decides among them."""

from typing import NamedTuple

import numpy as np

from warmfleet.commands.tune.policy.estimate import estimate
from warmfleet.commands.tune.policy.week import CELLS, Week, Window
from warmfleet.config.warm import MAX_DATES, Policy, Warm
from warmfleet.fleet import schedule
from warmfleet.replay.history import History
from warmfleet.replay.model import Model
from warmfleet.replay.play import replay

# A search replays about `_EFFORT` jobs in all, so a small history gets many tries and a large one a few.
_EFFORT, _FEWEST_TRIES, _MOST_TRIES = 100_000, 3, 24
_MARGIN = 0.002  # two warm rates that are closer than this are as good as each other


class Trial(NamedTuple):
    warm: Warm
    warm_rate: float
    cost: float


class Search:
    def __init__(self, history: History, model: Model, today: Warm, most_pods: int) -> None:
        self._history, self._model, self._today = history, model, today
        self._week = Week.of(history)
        settings, cold, cost = estimate(history, model, self._week, most_pods)
        windows = self._week.windows()
        masks = np.array([np.isin(range(CELLS), window.cells) for window in windows], float)
        # The total for each setting in each window, with the first setting, no pause pods, outside it.
        cold, cost = (np.ravel((table - table[0]) @ masks.T + table[0].sum()) for table in (cold, cost))
        # A pair of a setting and a window is a candidate only if it has fewer cold starts than every cheaper pair.
        order = np.lexsort((cold, cost.round(9)))
        frontier = order[np.diff(np.minimum.accumulate(cold[order]), prepend=np.inf) < 0]
        self._candidates = [(settings[each // len(windows)], windows[each % len(windows)]) for each in frontier]
        self._rates = 1 - cold[frontier] / len(history)

    def best(self, rate: float) -> Trial:
        """The cheapest policy that meets the rate. If none does, the cheapest of those with about the highest rate."""
        trials = self._trials(rate)
        highest = max(each.warm_rate for each in trials)
        enough = rate if highest >= rate else highest - _MARGIN
        return min((each for each in trials if each.warm_rate >= enough), key=lambda each: each.cost)

    def _trials(self, rate: float) -> list[Trial]:
        """Replay the policies nearest to the rate, correcting the estimate by how far off it has just been."""
        tries = min(_MOST_TRIES, max(_FEWEST_TRIES, _EFFORT // len(self._history)))
        untried, error, met = list(range(len(self._rates))), 0.0, False
        trials: list[Trial] = []
        while untried and len(trials) < (tries if met else tries + 2 * _FEWEST_TRIES):
            wanted = rate - error
            if not met:  # Until a policy meets the rate, each try aims higher than the last.
                wanted += _MARGIN * len(trials) ** 2
            nearest = untried.pop(int(np.argmin(abs(self._rates[untried] - wanted))))
            warm = self._block(*self._candidates[nearest])
            outcome = replay(self._history, self._model, schedule.of(warm))
            trials.append(Trial(warm, outcome.warm_rate, outcome.monthly_cost))
            error = outcome.warm_rate - self._rates[nearest]
            met = met or outcome.warm_rate >= rate
        return trials

    def roughly(self, rate: float) -> Warm:
        """A policy for another rate, by the estimate alone."""
        return self._block(*self._candidates[min(int(np.searchsorted(self._rates, rate)), len(self._rates) - 1)])

    def _block(self, setting: Policy, window: Window) -> Warm:
        """Today's block with this policy alone, which keeps today's holidays."""
        today = self._today
        # The holidays of a policy in another time zone are another office's.
        ours = [each for each in today.policies if not each.dates and each.timezone in (None, today.timezone)]
        holidays = sorted({days for each in ours for days in each.except_dates})[-MAX_DATES:]
        policy = setting.model_copy(update={"periods": self._week.periods(window), "except_dates": holidays})
        policies = [policy] if setting.idle_count or setting.scale_factor else []
        return today.model_copy(update={"rate": None, "policies": policies})
