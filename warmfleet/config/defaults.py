"""`runnerDefaults`: what each runner starts from, and which of a runner's problems are really a default's."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import tomli_w
from pydantic import TypeAdapter, ValidationError

from warmfleet.config import external, extra_config
from warmfleet.config.nested import merged
from warmfleet.errors import Problem
from warmfleet.text.words import some

KEY = "runnerDefaults"


@dataclass(frozen=True)
class Defaults:
    """The defaults and the runners as they are written, before either is checked."""

    shared: dict[str, Any]  # the defaults
    own: dict[str, Any]  # each runner's own settings, by its name

    @classmethod
    def of(cls, shared: object, runners: object) -> "Defaults":
        """A value that is not a mapping is passed over here, since the stack's model refuses it."""
        values = shared if isinstance(shared, dict) else {}
        own = runners if isinstance(runners, dict) else {}
        return cls(
            {key: value for key, value in values.items() if key != "retired"},
            {name: {} if runner in (None, "") else runner for name, runner in own.items()},
        )

    @cached_property
    def runners(self) -> dict[str, Any]:
        """Each runner's settings with the defaults filled in."""
        return {name: self._filled_in(own) for name, own in self.own.items()}

    def blamed(self, problems: Iterable[Problem], by_themselves: Collection[tuple[str, str]] = ()) -> list[Problem]:
        """The problems, with those that a default causes reported once, at the default's path.

        `by_themselves` has the setting and the cause of each problem that the defaults have apart from any runner.
        """
        problems = dict.fromkeys(problems)
        known = set(by_themselves)
        known |= {(each.path.removeprefix(KEY), each.cause) for each in problems if each.path.startswith(KEY)}
        runners_of: dict[Problem, list[str]] = {}
        for problem in problems:
            runner, setting = place(problem.path)
            if runner in self.own and ((setting, problem.cause) in known or self._inherits(runner, setting)):
                runners_of.setdefault(replace(problem, path=KEY + setting), []).append(runner)
            else:
                runners_of.setdefault(problem, [])

        reported = []
        for problem, runners in runners_of.items():
            if problem not in problems and 0 < len(runners) < len(self.own):
                fix = f"{problem.fix}\nThis concerns {some(runners, 5)}, and no other runner."
                problem = replace(problem, fix=fix.strip())
            reported.append(problem)
        return reported

    def _inherits(self, runner: str, setting: str) -> bool:
        """Whether the runner has this setting from the defaults alone."""
        whole = setting.partition("[")[0]  # Lists do not merge, so an item comes from wherever its list does.
        return whole in self._shared_paths and whole not in _paths(self.own[runner])

    @cached_property
    def _shared_paths(self) -> set[str]:
        return set(_paths(self.shared))

    @cached_property
    def _shared_toml(self) -> dict[str, Any] | None:
        return _toml(self.shared)

    def _filled_in(self, own: object) -> object:
        settings = merged(self.shared, own)
        if is_external(settings):
            return merged(external.inherited(self.shared), own)
        # If either `extraConfig` is refused, the runner keeps its own, so that each has only its own errors.
        if self._shared_toml and (table := _toml(own)) is not None:
            settings["extraConfig"] = tomli_w.dumps(merged(self._shared_toml, table))
        return settings


def is_external(settings: object) -> bool:
    """Whether a runner is external, going by its unchecked settings with the defaults filled in."""
    return isinstance(settings, dict) and settings.get("external") not in (None, "")


def place(path: str) -> tuple[str, str]:
    """The runner that a path is about, if any, and the rest of the path, as in `.warm.rate`."""
    section, _, rest = path.partition(".")
    runner = rest.partition(".")[0] if section == "runners" else ""
    return runner, rest.removeprefix(runner)


def _paths(value: object, path: str = "") -> Iterator[str]:
    """The path of each key at any depth, as in `.warm` and `.warm.rate`."""
    if not isinstance(value, dict):
        return
    for key, inner in value.items():
        yield f"{path}.{key}"
        yield from _paths(inner, f"{path}.{key}")


def _toml(settings: object) -> dict[str, Any] | None:
    """The table of the settings' `extraConfig`, or None if they have none or it is refused."""
    if not isinstance(settings, dict) or not settings.get("extraConfig"):
        return None
    try:
        return extra_config.runner_table(TypeAdapter(extra_config.RunnerToml).validate_python(settings["extraConfig"]))
    except ValidationError:
        return None
