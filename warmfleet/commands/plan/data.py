"""The plan for programs. What is not known is null, never 0."""

from collections.abc import Sequence
from datetime import UTC, datetime

from warmfleet.errors import Problem, printable
from warmfleet.fleet.capacity import cost, cost_notes
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.schedule import timeline
from warmfleet.incluster.schedule import UNLIMITED


def of(fleet: Fleet, runners: Sequence[Runner], moment: datetime) -> dict[str, object]:
    has_prices = fleet.mode != "kubeconfig"
    problems = [_problem(each, accepted=False) for each in fleet.warnings]
    problems += [_problem(each, accepted=True) for each in fleet.accepted]
    return {
        "at": moment.astimezone(UTC).isoformat(timespec="seconds"),
        "runners": {runner.name: _runner(fleet, runner, moment) for runner in runners},
        "monthlyCost": _dollars(cost.bill(fleet).total) if has_prices else {"spot": None, "fallback": None},
        "priceBasis": " ".join([cost_notes.basis(fleet), *cost_notes.gaps(fleet)]),
        "warnings": [str(warning) for warning in fleet.warnings],
        "problems": problems,
    }


def _problem(problem: Problem, *, accepted: bool) -> dict[str, object]:
    return {
        "code": problem.code,
        "path": printable(problem.path),
        "cause": printable(problem.cause),
        "fix": printable(problem.fix),
        "accepted": accepted,
    }


def _runner(fleet: Fleet, runner: Runner, moment: datetime) -> dict[str, object]:
    count, usual = timeline.count_at(runner.schedule, moment), cost.usual([runner])
    return {
        "warmPods": count.pods,
        "policy": count.policy,
        "rate": _rate(fleet, runner) if runner.schedule.rate else None,
        "retired": runner.settings.retired,
        "external": runner.settings.external.model_dump() if runner.settings.external else None,
        "slot": runner.slot.quantities(),
        "pools": [{"name": pool.name, "jobsPerNode": runner.jobs_per_node(pool)} for pool in runner.pools],
        "otherPools": {name: why for name, pool in fleet.pools.items() if (why := runner.why_not(pool))},
        "slotHoursPerWeek": round(usual.slot_hours, 2),
        "monthlyCost": _dollars(usual.cost),
    }


def _rate(fleet: Fleet, runner: Runner) -> dict[str, object]:
    floor, ceiling = cost.bounds(fleet, runner)
    return {"target": runner.schedule.rate, "floor": _bound(floor), "ceiling": _bound(ceiling)}


def _bound(bound: cost.Bound) -> dict[str, object]:
    return {"slots": None if bound.slots == UNLIMITED else bound.slots, "monthlyCost": _dollars(bound.cost)}


def _dollars(figure: cost.Cost) -> dict[str, float | None]:
    cases = {"spot": figure.spot, "fallback": figure.fallback}
    return {case: round(amount.usd, 2) if amount.whole else None for case, amount in cases.items()}
