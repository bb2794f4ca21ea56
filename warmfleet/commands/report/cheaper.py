"""Would a `rate` have been cheaper than the slots that a runner held? Both are played on one model of its nodes.

A forecast is slow to replay, so only some of the last days are, for the runners whose idle nodes cost most.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import takewhile
from zoneinfo import ZoneInfo

import numpy as np

from warmfleet import quantity
from warmfleet.commands.report import steps
from warmfleet.commands.report.advice import Advice
from warmfleet.commands.report.costs import Costs
from warmfleet.commands.report.record import Record
from warmfleet.commands.report.words import dollars, percent
from warmfleet.incluster.schedule import Schedule
from warmfleet.replay.history import DAY, History
from warmfleet.replay.model import BOOT, SCALE_DOWN, Model, Nodes
from warmfleet.replay.play import NO_PAUSE_PODS, TOLERANCE, Outcome, replay, rerun

# A report has only so much time for replays. That work is counted in units of one replayed job.
_MOST_WORK, _LEAST_WORK = 12_000, 4_000
_WORK_A_DAY = 500  # to replay a day, even one with no job
_WORK_A_JOB_READ = 1 / 50  # to read one job of the history
_FEWEST_JOBS = 50
_WELL_SEEN = 0.95  # the share of a day that the watcher must have seen
_WORTH_SAYING = 0.05  # the least saving, as a share of the cost
_RATES = (0.5, 0.7, 0.8, 0.9, 0.95)


def rates(record: Record, costs: Costs | None) -> Iterator[Advice]:
    left = max(_LEAST_WORK, _MOST_WORK - int(len(record.jobs.created) * _WORK_A_JOB_READ))
    uses = costs.runners if costs else {}
    for runner in sorted(uses.keys() & record.today.runners.keys(), key=lambda name: (-uses[name].idle_cost, name)):
        if left < _LEAST_WORK // 2:
            return
        model = _model(record, runner)
        if model and (days := _usual_days(record, runner)):
            history, end = _within(days, left)
            if len(history) >= _FEWEST_JOBS:
                left -= _work(history)
                yield from _advice(record, runner, history, end, model)


def _model(record: Record, runner: str) -> Model | None:
    """The runner's nodes for a replay. None if it has no slots to save, or its nodes cannot be sized or priced."""
    setup = record.today.runners[runner]
    pools = [(slots or 0, record.today.pools[name]) for name, slots in setup.pools.items()]
    nodes = tuple(Nodes(slots, pool.price, pool.min_nodes, pool.max_nodes) for slots, pool in pools)
    if not (setup.is_warm and nodes and all(each.slots and each.price for each in nodes)):
        return None
    return Model(nodes, setup.concurrent, quantity.seconds(BOOT), quantity.seconds(SCALE_DOWN))


def _usual_days(record: Record, runner: str) -> History:
    """The last whole days in UTC, up to a week, that were well seen and in which the runner was as it is today."""
    today, jobs = record.today.runners[runner], record.jobs_of(runner)
    midnights = (record.until // DAY - np.arange(7, -1, -1)) * DAY
    the_same = record.by_setup(lambda setup: setup.runners.get(runner) == today)
    hours_known = np.diff(steps.product(record.seen(runner), the_same).hours_until(midnights))
    days = len(list(takewhile(lambda hours: hours >= 24 * _WELL_SEEN, reversed(hours_known))))
    first, end = midnights[-1 - days], midnights[-1]
    rows = np.flatnonzero((jobs.created >= first) & (jobs.created < end) & (jobs.ended >= jobs.scheduled))
    words = np.array(record.words, object)
    labels = list(zip(*(words[column[rows]] for column in (jobs.project, jobs.pipeline, jobs.name)), strict=True))
    first_day = datetime.fromtimestamp(first, UTC).date()
    return History(jobs.created[rows], (jobs.ended - jobs.scheduled)[rows], labels, first_day, days, ZoneInfo("UTC"))


def _within(days: History, work: int) -> tuple[History, float]:
    """As much of the days as can be replayed with this much work, and the time at which that part ends.

    If all of them are too much, it is the median day, which in a week is a working day, or that day's first hours.
    """
    if _work(days) <= work:
        return days, days.end
    day = sorted((days.part(skip, 1) for skip in range(days.days)), key=len)[days.days // 2]
    if _work(day) <= work:
        return day, day.end
    end = float(day.arrivals[work - _WORK_A_DAY]) // 60 * 60
    jobs = slice(int(np.searchsorted(day.arrivals, end)))
    return replace(day, arrivals=day.arrivals[jobs], durations=day.durations[jobs], labels=day.labels[jobs]), end


def _work(history: History) -> int:
    return len(history) + history.days * _WORK_A_DAY


def _advice(record: Record, runner: str, history: History, end: float, model: Model) -> Iterator[Advice]:
    def usd(outcome: Outcome) -> float:
        came, went, hourly_price = outcome.up.T
        seconds = went.clip(history.start, end) - came.clip(history.start, end)
        return float(seconds @ hourly_price / 3600)

    setup, wanted = record.today.runners[runner], record.level("wanted", runner)
    first, last = np.searchsorted(wanted.times, [history.start - model.boot, end])
    counts = list(zip(wanted.times[first - 1 : last].tolist(), map(int, wanted.values[first - 1 : last]), strict=True))
    # The slots that the runner really held are played on the model too, so that the two costs can be compared.
    held = rerun(replace(replay(history, model, NO_PAUSE_PODS), counts=counts), model)
    if setup.rate:
        rate = max((each for each in _RATES if each < setup.rate), default=0)
    else:
        rate = min(max(round(held.warm_rate, 2), _RATES[0]), _RATES[-1])
    if not rate or not held.slot_hours:
        return
    tried = replay(history, model, Schedule((), setup.max_pods, rate=rate))
    saving = 1 - usd(tried) / usd(held)
    if saving < _WORTH_SAYING or tried.warm_rate < rate - TOLERANCE:
        return

    def result(outcome: Outcome) -> str:
        return f"{percent(outcome.warm_rate)} warm for {dollars(round(usd(outcome) * 100))}"

    days = " to ".join(f"{day:%a} {day.day} {day:%b}" for day in dict.fromkeys([history.first_day, history.last_day]))
    if end < history.end:
        days += f" until {datetime.fromtimestamp(end, UTC):%H:%M} UTC"
    finding = (
        f"would have cost {saving:.0%} less with a rate of {rate:.0%} alone. In a replay of {days} only, "
        f"that was {result(tried)}, and the slots that it held were {result(held)}."
    )
    action = f"Check it on all days: warmfleet tune STACK --runner {runner} --warm-rate {rate:g}"
    figures = {"rate": rate, "hours": (end - history.start) / 3600, "cost": usd(tried), "heldCost": usd(held)}
    figures |= {"warmRate": tried.warm_rate, "heldWarmRate": held.warm_rate}
    yield Advice("runner", runner, "cheaper-rate", finding, action, figures)
