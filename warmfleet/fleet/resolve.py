"""From a stack's configuration to the fleet that it means, or to every reason why it cannot work."""

from dataclasses import replace
from itertools import filterfalse

from warmfleet import machines
from warmfleet.config.defaults import place
from warmfleet.config.load import load, unseen
from warmfleet.config.runner import Runner as RunnerSettings
from warmfleet.config.source import Source
from warmfleet.config.stack import Stack
from warmfleet.errors import Problem, Refusal, errors_among
from warmfleet.fleet import build, checks
from warmfleet.fleet.checks import source as source_checks
from warmfleet.fleet.checks import tight_fit
from warmfleet.fleet.model import Fleet


def resolve(source: Source, *, fleet_id: str = "wf-offline", need_secrets: bool = False) -> Fleet:
    """The checked fleet, with its warnings. Raises a `Refusal` that holds all errors at once."""
    loaded = load(source, need_secrets=need_secrets)
    if loaded.stack is None:
        raise Refusal(*loaded.defaults.blamed(errors_among(loaded.problems)), *unseen(source))
    fleet, found = _checked(loaded.stack, source, loaded.stack.fleet_id or fleet_id)
    problems = [*loaded.problems, *found, *source_checks.problems(fleet, source, need_secrets=need_secrets)]
    of_defaults = _of_defaults(fleet, source) if found and loaded.defaults.shared else set()
    if errors := errors_among(problems):
        raise Refusal(*loaded.defaults.blamed(errors, of_defaults), *unseen(source))
    accepted = loaded.defaults.blamed(filter(fleet.stack.accepts, problems), of_defaults)
    warnings = loaded.defaults.blamed(filterfalse(fleet.stack.accepts, problems), of_defaults)
    return replace(fleet, warnings=tuple(warnings), accepted=tuple(accepted))


def _of_defaults(fleet: Fleet, source: Source) -> set[tuple[str, str]]:
    """The setting and the cause of each problem that is the fault of `runnerDefaults`, and of no one runner.

    They are found by checking trial runners that have nothing but the defaults and a real runner's pools.
    """
    stack = fleet.stack
    named = {tuple(runner.pools) for runner in stack.runners.values()} - {tuple(stack.runner_defaults.pools)}

    def problems(plain: RunnerSettings) -> set[tuple[str, str]]:
        runners = [plain, *(plain.model_copy(update={"pools": list(pools)}) for pools in sorted(named))]
        trial = stack.model_copy(update={"runners": {str(number): each for number, each in enumerate(runners)}})
        return {(place(each.path)[1], each.cause) for each in _checked(trial, source, fleet.id)[1]}

    return problems(stack.runner_defaults) - problems(RunnerSettings.model_construct())


def _checked(stack: Stack, source: Source, fleet_id: str) -> tuple[Fleet, list[Problem]]:
    """The fleet and its problems. One that lacks nothing but room is tried again, with less set aside for GKE."""
    fleet = build.fleet_of(stack, source, fleet_id, machines.DAEMONSETS)
    problems = list(checks.problems(fleet))
    if tight_fit.lacks_only_room(fleet, problems):
        lean = build.fleet_of(stack, source, fleet_id, machines.LEAN_DAEMONSETS)
        remaining = list(checks.problems(lean))
        if not errors_among(remaining):
            return lean, [*map(tight_fit.as_warning, errors_among(problems)), *remaining]
    return fleet, problems
