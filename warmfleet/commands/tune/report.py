"""What goes to standard error: plain text, at most 80 columns wide."""

from collections.abc import Iterator

import numpy as np

from warmfleet.commands.tune import block
from warmfleet.commands.tune.tuning import Block, Tuning
from warmfleet.fleet import schedule
from warmfleet.fleet.describe import when
from warmfleet.incluster.schedule import UNLIMITED
from warmfleet.machines import PRICE_BASIS
from warmfleet.replay.history import History
from warmfleet.replay.play import TOLERANCE, Outcome
from warmfleet.text import words, wrapping
from warmfleet.text.words import counted

_BAR = 32


def text(tuning: Tuning, notes: list[str]) -> str:
    notes = [*notes, *block.changes_to_dates(tuning.today.warm, tuning.proposed.warm)]
    if tuning.proposed is tuning.today:
        notes.append("Nothing that was tried beats today's block, so it is printed unchanged.")
    if not any(pipeline for _, pipeline, _ in tuning.tried_on.labels):
        notes.append("The jobs name no pipeline, so rate could not foresee later stages, as it does in a fleet.")
    sections = [
        _heading(tuning),
        _schedules(tuning),
        _table(tuning),
        _picture(tuning),
        _machines(tuning),
        (line for warning in _warnings(tuning) for line in wrapping.lines(f"Warning: {warning}")),
        (line for note in notes for line in wrapping.lines(f"Note: {note}")),
    ]
    return "\n\n".join(filter(None, map("\n".join, sections))) + "\n"


def _heading(tuning: Tuning) -> Iterator[str]:
    model = tuning.model
    slots = " or ".join(map(str, dict.fromkeys(pool.slots for pool in model.pools)))
    at_once = "no limit" if model.concurrent == UNLIMITED else model.concurrent
    aim = f"Runner {tuning.runner.name}, tuned for {words.rate(tuning.rate)} warm starts."
    yield from wrapping.lines(f"{aim} Jobs on a node: {slots}. At once: {at_once}.", rest="")
    yield f"Assumed: a node boots in {_time(model.boot)}, and goes after {_time(model.scale_down)} unneeded."
    yield f"Fitted on {_span(tuning.fitted_on)}, {tuning.fitted_rate:.1%} warm by the policy."
    if tuning.tried_on is not tuning.fitted_on:
        yield f"Tried on  {_span(tuning.tried_on)}, which the fit never saw."


def _schedules(tuning: Tuning) -> Iterator[str]:
    for title, each in _blocks(tuning).items():
        for number, line in enumerate(when(schedule.of(each.warm))):
            yield from wrapping.lines(f"{'' if number else title:10}{line}", rest=" " * 12)
    chosen = next(title for title, each in _blocks(tuning).items() if each.outcome is tuning.proposed.outcome)
    yield f"Proposed  {chosen}: the cheapest of those that come nearest to the target."


def _blocks(tuning: Tuning) -> dict[str, Block]:
    return {"Today": tuning.today, "Rate": tuning.forecast, "Policy": tuning.policy}


def _table(tuning: Tuning) -> Iterator[str]:
    def column(title: str, outcome: Outcome) -> list[str]:
        waits = _time(outcome.waits.mean()), _time(np.quantile(outcome.waits, 0.95, method="higher"))
        return [title, f"{outcome.warm_rate:.1%}", *waits, f"{outcome.idle_node_hours:,.0f}", _cost(tuning, outcome)]

    labels = [
        "On the fitted days" if tuning.tried_on is tuning.fitted_on else "On the unseen days",
        "Warm starts",
        "Mean wait for a node",
        "p95 wait for a node",
        f"Idle node-hours in {tuning.tried_on.days} days",
        "Monthly cost" if tuning.model.priced else "Node-hours a month",
    ]
    columns = [
        *(column(title, each.outcome) for title, each in _blocks(tuning).items()),
        column("No pause pods", tuning.no_pause_pods),
        column("Clairvoyant", tuning.clairvoyant),
    ]
    for label, today, forecast, policy, none, ideal in zip(labels, *columns, strict=True):
        yield f"{label:26}{today:>9}{forecast:>9}{policy:>9}{none:>14}{ideal:>13}"


def _picture(tuning: Tuning) -> Iterator[str]:
    """A bar for the cost of each warm rate. An outcome that costs the same as an earlier one gets no bar."""
    rows = {"proposed": tuning.proposed.outcome}
    blocks = {title.lower(): each.outcome for title, each in _blocks(tuning).items()}
    others = {f"policy for {words.rate(rate)}": outcome for rate, outcome in tuning.other_rates.items()}
    for label, outcome in {**blocks, "no pause pods": tuning.no_pause_pods, **others}.items():
        if all(outcome.monthly_cost != shown.monthly_cost for shown in rows.values()):
            rows[label] = outcome
    dearest = max(outcome.monthly_cost for outcome in rows.values()) or 1
    yield f"  Warm  {'Monthly cost' if tuning.model.priced else 'Node-hours a month'}"
    for label, outcome in sorted(rows.items(), key=lambda row: row[1].warm_rate):
        bar = ("#" if label == "proposed" else "=") * round(_BAR * outcome.monthly_cost / dearest)
        yield f"{outcome.warm_rate:6.1%}  {bar:{_BAR}}{_cost(tuning, outcome):>10}  {label}"


def _machines(tuning: Tuning) -> Iterator[str]:
    if not tuning.machines:
        return
    yield "Other machines, with the proposed block:"
    for change in tuning.machines:
        name = f"{change.machine_type} as spot" if change.to_spot else change.machine_type
        packing = f"{counted(change.jobs_per_node, 'job')} a node"
        yield f"  {name:24}{packing:>15}{change.warm_rate:>9.1%} warm{change.saving:>7.0%} cheaper"
    basis = f"That is at {PRICE_BASIS}, if jobs run as fast there. Tune again after a change."
    yield from wrapping.lines(basis, rest="")


def _warnings(tuning: Tuning) -> Iterator[str]:
    fitted, tried, rate = tuning.fitted_on, tuning.tried_on, tuning.rate
    if tried is fitted:
        yield (
            f"The history is too short to keep a week unseen ({counted(fitted.days, 'day')}), so these figures "
            "flatter the block. Tune again with four weeks or more."
        )
    elif fitted.days < 21 or len(tried) < 100:
        yield (
            f"The history is too short to be sure ({counted(fitted.days + tried.days, 'day')}, "
            f"{counted(len(tried), 'unseen job')}). Four weeks, with 100 jobs in the last quarter, are enough."
        )
    proposed = tuning.proposed.outcome
    has_missed = proposed.warm_rate < rate - TOLERANCE
    if has_missed and tuning.fitted_rate < rate:
        yield (
            f"The target of {words.rate(rate)} cannot be met: the best block that was found reached "
            f"{proposed.warm_rate:.1%}. {_limit(tuning)}"
        )
    elif has_missed:
        yield (
            f"The block missed the target on the unseen days, with {proposed.warm_rate:.1%}. They had "
            f"{counted(_weekly(tried), 'job')} a week, and the fitted days {_weekly(fitted):,}."
        )
    queued = proposed.admitted - tried.arrivals
    if np.mean(queued > 0) >= 0.05:
        yield (
            f"{np.mean(queued > 0):.0%} of jobs first waited for concurrent ({tuning.model.concurrent}), for "
            f"{_time(queued[queued > 0].mean())} on average. That is not counted above, and no pause pod shortens it."
        )


def _limit(tuning: Tuning) -> str:
    model, most = tuning.model, tuning.most_pods
    if most == tuning.today.warm.max_pods and 0 < most < model.concurrent:
        return f"maxPods allows only {counted(most, 'warm slot')}: raise it, or ask for less."
    if most < model.concurrent or model.room < model.concurrent:
        return f"The nodes have room for {counted(most, 'warm slot')}: raise maxNodes, or ask for less."
    return "Ask for less."


def _weekly(history: History) -> int:
    return round(7 * len(history) / history.days)


def _span(history: History) -> str:
    return f"{history.first_day} to {history.last_day}: {counted(len(history), 'job')}"


def _cost(tuning: Tuning, outcome: Outcome) -> str:
    cost = outcome.monthly_cost
    return f"${cost:,.{2 if cost < 100 else 0}f}" if tuning.model.priced else f"{cost:,.0f}"


def _time(seconds: float) -> str:
    """Boots and waits of a few minutes are compared, so they stay in seconds."""
    return words.length(seconds, seconds_below=600, minutes_below=3 * 3600)
