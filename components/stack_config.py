"""Where a fleet's settings and secrets come from: the stack's configuration, or a program of the user's own."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pulumi
from pulumi.runtime import config, mocks, settings
from pydantic.alias_generators import to_snake

from warmfleet.config import secrets
from warmfleet.config.source import PREFIX, UNREADABLE, Source
from warmfleet.errors import Problem, Refusal


@dataclass(frozen=True, repr=False)
class RunnerFleetArgs:
    """A fleet that is described in code. `gcp:project` and `gcp:region` still come from the stack."""

    settings: Mapping[str, object]
    """The keys of a stack file without their `warmfleet:`, as plain values: they decide which resources exist."""
    runner_tokens: Mapping[str, pulumi.Input[str]]
    job_secrets: Mapping[str, Mapping[str, pulumi.Input[str]]] = field(default_factory=dict)
    registry_logins: Mapping[str, pulumi.Input[str]] = field(default_factory=dict)
    manager_secrets: Mapping[str, pulumi.Input[str]] = field(default_factory=dict)


def read(args: RunnerFleetArgs | None) -> tuple[Source, RunnerFleetArgs]:
    """What to check and resolve, and where the secrets are."""
    # pulumi.Config cannot list keys, and a misspelt one must not pass.
    values = config.CONFIG.get() or config.get_config_env()
    if args is None:
        source = Source(values, frozenset(filter(config.is_config_secret, values)), pulumi.get_project())
        tables: dict[str, Any] = {to_snake(key): secrets.table(source, key) for key in secrets.KEYS}
        return source, RunnerFleetArgs(settings={}, **tables)
    # The checks get the names of the secrets, and never their values.
    hidden = {
        f"{PREFIX}runnerTokens": dict.fromkeys(args.runner_tokens, UNREADABLE),
        f"{PREFIX}jobSecrets": {name: dict.fromkeys(each, UNREADABLE) for name, each in args.job_secrets.items()},
        f"{PREFIX}registryLogins": dict.fromkeys(args.registry_logins, UNREADABLE),
        f"{PREFIX}managerSecrets": dict.fromkeys(args.manager_secrets, UNREADABLE),
    }
    google = {key: value for key, value in values.items() if key.startswith("gcp:")}
    given = {PREFIX + key: value for key, value in args.settings.items()}
    return Source(google | given | hidden, frozenset(hidden)), args


def is_unit_test() -> bool:
    """Whether the program runs under Pulumi's mocks, and so has no cluster to call."""
    return isinstance(settings.get_monitor(), mocks.MockMonitor)


def warn(warnings: Iterable[Problem]) -> None:
    for warning in warnings:
        pulumi.log.warn(str(warning))


@contextmanager
def without_traceback(heading: str = "this stack cannot work as it is written.\n") -> Iterator[None]:
    """Have Pulumi print a refusal as plain text, under a heading."""
    try:
        yield
    except Refusal as refusal:
        raise pulumi.RunError(f"{heading}{refusal}") from None
