"""Warm hours and cost, before and after."""

from collections.abc import Iterator

from warmfleet.fleet.capacity import cost, cost_notes
from warmfleet.fleet.capacity.cost import Amount, Cost, Warmth
from warmfleet.fleet.describe import at_most
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.text import markdown
from warmfleet.text.markdown import code, money, text
from warmfleet.text.words import rate

_COLD = Warmth(0, Cost())
_Changed = dict[str, tuple[Runner | None, Runner | None]]  # by name, each runner before and after


def blocks(old: Fleet | None, new: Fleet) -> Iterator[str]:
    changed = _changed_runners(old, new)
    yield _totals(old, new)
    if old and len(old.runners | new.runners) > 1 and (rows := list(_runner_rows(changed))):
        yield markdown.table(["Runner", "Slot-hours a week", "Its warm nodes a month"], rows)
    if rows := list(_rate_rows(old, new)):
        yield "With a `rate`, the count moves between a floor and a ceiling. The ceiling is priced as if always held:"
        yield markdown.table(["Runner", "Rate", "Floor, and its cost a month", "Ceiling, and its cost a month"], rows)
    if rows := list(_date_rows(changed)):
        yield "Dates that policies name are not part of a usual week or month:"
        yield markdown.table(["Runner", "Dates", "Slot-hours", "Its warm nodes"], rows)
    yield " ".join(f"_{note}_" for note in (cost_notes.basis(new), *cost_notes.gaps(new)))


def _totals(old: Fleet | None, new: Fleet) -> str:
    before, after = cost.bill(old) if old else None, cost.bill(new)
    hours = [f"{bill.warm.slot_hours:,.0f}" for bill in (before, after) if bill]
    if before:
        hours.append(_signed(round(after.warm.slot_hours) - round(before.warm.slot_hours)))
    rows = [["Warm slot-hours in a usual week", *hours]]
    for case in ("spot", "fallback") if new.pools else ():
        now: Amount = getattr(after.total, case)
        cells = [money(now)]
        if old and before:
            was: Amount = getattr(before.total, case) if old.pools else Amount(whole=False)
            change = _signed(round(now.usd) - round(was.usd), "$") if was.whole and now.whole else "not known"
            cells = [money(was), *cells, money(change)]
        rows.append([f"A usual month with no jobs, all {case}", *cells])
    return markdown.table(["", "Before", "After", "Change"] if old else ["", "After"], rows)


def _signed(change: int, unit: str = "") -> str:
    return f"**{'+' if change > 0 else '−'}{unit}{abs(change):,}**" if change else "none"


def _changed_runners(old: Fleet | None, new: Fleet) -> _Changed:
    """The runners whose warm hours or cost may differ. Pricing the others would only take time."""

    def inputs(runner: Runner | None) -> object:
        return (runner.schedule, runner.slot, runner.pools) if runner and runner.is_warm else None

    before, after = old.runners if old else {}, new.runners
    pairs = {name: (before.get(name), after.get(name)) for name in sorted(before | after)}
    return {name: (was, now) for name, (was, now) in pairs.items() if inputs(was) != inputs(now)}


def _runner_rows(changed: _Changed) -> Iterator[list[str]]:
    for name, runners in changed.items():
        was, now = (cost.usual([runner]) if runner else _COLD for runner in runners)
        if _words(was) != _words(now):
            yield [code(name), *_cells(was, now)]


def _rate_rows(old: Fleet | None, new: Fleet) -> Iterator[list[str]]:
    def cells(fleet: Fleet | None, name: str) -> list[str]:
        runner = fleet.runners.get(name) if fleet else None
        if not fleet or not runner or not runner.schedule.rate:
            return ["none"] * 3
        bounds = [
            at_most(bound.slots, "slot") + (f", {_range(bound.cost)}" if fleet.pools else "")
            for bound in cost.bounds(fleet, runner)
        ]
        return [rate(runner.schedule.rate), *bounds]

    for name in new.runners:
        was, now = cells(old, name), cells(new, name)
        if was != now:
            yield [code(name), *(map(_change, was, now) if old else now)]


def _change(was: str, now: str) -> str:
    return now if was == now else f"{was} → {now}"


def _range(figure: Cost) -> str:
    return money(figure).replace(" to ", "–")


def _date_rows(changed: _Changed) -> Iterator[list[str]]:
    """The dates whose figures change, unless they are ordinary days both before and after."""
    for name, runners in changed.items():
        for days in sorted({days for runner in runners if runner for days in cost.dates(runner)}):
            (was, was_usual), (now, now_usual) = (cost.on_dates(r, days) if r else (_COLD, _COLD) for r in runners)
            if _words(was) != _words(now) and (was, now) != (was_usual, now_usual):
                yield [code(name), text(days), *_cells(was, now)]


def _words(warmth: Warmth) -> tuple[str, str]:
    return f"{warmth.slot_hours:,.0f}", _range(warmth.cost)


def _cells(was: Warmth, now: Warmth) -> list[str]:
    hours, price = map(_change, _words(was), _words(now))
    # The $0 of a runner with no slots does not count as a price, since "$0 → no price" would say nothing.
    costs = [each.cost for each in (was, now) if each.slot_hours]
    is_priced = any(each.spot.usd or each.spot.whole or each.fallback.whole for each in costs)
    return [hours, price if is_priced else "no price"]
