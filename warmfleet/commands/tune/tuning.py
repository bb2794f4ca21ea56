"""One tuning: it tries three `warm:` blocks on the last weeks of a history, and proposes the cheapest that will do.

They are today's block, a `rate` whose forecast learns as it goes, and the policy that fits the earlier weeks best.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from warmfleet.commands.tune import advice, block
from warmfleet.commands.tune.policy.search import Search
from warmfleet.config.warm import Warm
from warmfleet.fleet import schedule
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.incluster.count import limit
from warmfleet.replay.history import History
from warmfleet.replay.model import Model, fits, most_pods
from warmfleet.replay.play import NO_PAUSE_PODS, TOLERANCE, Outcome, clairvoyant, replay

_AS_GOOD = 0.01  # a warm rate that is no further below another than this counts as equal to it
_OTHER_RATES = (0.7, 0.8, 0.9, 0.95, 0.99)
_FORECAST_SHARE = 0.7  # of the time that a tuning takes


class Block(NamedTuple):
    warm: Warm
    outcome: Outcome  # on the days that it was tried on


@dataclass(frozen=True)
class Tuning:
    runner: Runner
    model: Model
    rate: float
    most_pods: int
    fitted_on: History
    tried_on: History  # the same days, if the history is too short to keep any of it unseen
    fitted_rate: float  # the policy's warm rate on the days that it was fitted on
    today: Block
    forecast: Block
    policy: Block
    proposed: Block  # one of those three
    no_pause_pods: Outcome
    clairvoyant: Outcome
    other_rates: dict[float, Outcome]  # for each of some other rates, how a policy that aims at it does
    machines: list[advice.Change]


def tune(
    fleet: Fleet, runner: Runner, model: Model, history: History, rate: float, progress: Callable[[float], object]
) -> Tuning:
    """`progress` is told what share of the work is done."""
    earlier, later = history.split()
    later = later or earlier
    warm, most = runner.settings.warm, most_pods(fleet, runner, model)

    def tried(warm: Warm) -> Block:
        if not warm.rate:
            return Block(warm, replay(later, model, schedule.of(warm)))
        outcome = replay(history, model, schedule.of(warm), lambda share: progress(share * _FORECAST_SHARE))
        return Block(warm, outcome.during(later))

    by_rate = block.with_rate(warm, rate)
    if 0 < most < min(model.room, limit(runner.schedule)):  # other runners' pause pods leave no more room
        by_rate = by_rate.model_copy(update={"max_pods": most})
    forecast = tried(by_rate)
    today = Block(warm, forecast.outcome) if schedule.of(warm) == schedule.of(forecast.warm) else tried(warm)
    search = Search(earlier, model, warm, most)
    fitted = search.best(rate)
    policy = tried(fitted.warm)
    progress((1 + _FORECAST_SHARE) / 2)

    proposed = _cheapest(rate, today, forecast, policy) if most else policy
    with_events = block.with_events(proposed.warm, warm, history.last_day)
    # An event's policy now comes last, so it can win at hours that it did not before, and may no longer fit.
    if proposed is not today and fits(fleet, runner, with_events):
        proposed = proposed._replace(warm=with_events)
    return Tuning(
        runner=runner,
        model=model,
        rate=rate,
        most_pods=most,
        fitted_on=earlier,
        tried_on=later,
        fitted_rate=fitted.warm_rate,
        today=today,
        forecast=forecast,
        policy=policy,
        proposed=proposed,
        no_pause_pods=replay(later, model, NO_PAUSE_PODS),
        clairvoyant=clairvoyant(later, model),
        other_rates={
            other: replay(later, model, schedule.of(search.roughly(other))) for other in _OTHER_RATES if other != rate
        },
        machines=advice.changes(fleet, runner, model, proposed.outcome, min(rate, proposed.outcome.warm_rate)),
    )


def _cheapest(rate: float, today: Block, forecast: Block, policy: Block) -> Block:
    """The cheapest of the blocks that are about as warm as the forecast or, if that missed, as the warmest block."""
    blocks = today, policy, forecast  # of equals, the first is taken
    reached = forecast.outcome.warm_rate
    if reached < rate - TOLERANCE:
        reached = max(each.outcome.warm_rate for each in blocks)
    good = [each for each in blocks if each.outcome.warm_rate >= min(rate, reached) - _AS_GOOD]
    return min(good, key=lambda each: each.outcome.monthly_cost)
