"""The keys that hold secrets. No message here ever quotes a value."""

import re
from collections.abc import Collection, Iterator

from warmfleet.config.codes import Code, Error, Warn
from warmfleet.config.source import PREFIX, UNREADABLE, Source
from warmfleet.errors import Problem, nearest, suggest

KEYS = {
    "runnerTokens": "Each runner's `glrt-` token, by the runner's name.",
    "jobSecrets": "Environment variables for a runner's jobs, by the runner's name and then the variable's.",
    "registryLogins": "`user:password` for each private registry, by its host.",
    "managerSecrets": "Secret variables of the manager, such as a cache's key or a proxy with a login, by name.",
}
SET = f"pulumi config set --secret --path {PREFIX}"

_EXAMPLE_PATHS = {
    "runnerTokens": ".RUNNER",
    "jobSecrets": ".RUNNER.VARIABLE",
    "registryLogins": "'[\"HOST\"]'",
    "managerSecrets": ".NAME",
}
_invalid = Error.INVALID_SECRET.at


def table(source: Source, key: str) -> dict[str, object]:
    """What the stack sets under one of the `KEYS`, by name."""
    value = source.get(PREFIX + key)
    return {name: inner for name, inner in value.items() if inner is not None} if isinstance(value, dict) else {}


def problems(source: Source, runners: Collection[str], external: Collection[str]) -> Iterator[Problem]:
    """What is wrong with the secrets that are set. `runners` are the fleet's own."""
    for key in KEYS:
        yield from _storage_problems(source, key)
    for name, token in table(source, "runnerTokens").items():
        yield from _token_problems(name, token, runners, external)
    for name, variables in table(source, "jobSecrets").items():
        if name in external:
            yield _of_an_external_runner("jobSecrets", name, Error.INVALID_SECRET)
        else:
            yield from _job_secret_problems(name, variables, runners)
    for name, secret in table(source, "managerSecrets").items():
        yield from _variable_problems("managerSecrets", name, secret, unfit_for_manager(name, secret=True))
    for host, login in table(source, "registryLogins").items():
        if not isinstance(login, str) or not (login == UNREADABLE or ":" in login):
            fix = f"Remove it, and run: {_set_login(host)}"
            yield _invalid(f"registryLogins.{host}", "must be user:password.", fix)


def unfit_for_manager(name: str, *, secret: bool = False) -> Problem | None:
    """Why the manager cannot have a variable of this name."""
    if problem := _unfit_name(name):
        return problem
    if name == "HOME" or name.startswith("RUNNER_TOKEN_"):
        return Problem(name, "is warmfleet's to set.", "Remove it. Tokens go in runnerTokens, or a runner's tokenFrom.")
    if secret and name.upper() == "NO_PROXY":
        return Problem(name, "cannot be a secret, as warmfleet adds the cluster to it.", "Move it to manager.env.")
    return None


def missing_tokens(source: Source, runners: Collection[str]) -> Iterator[Problem]:
    tokens = table(source, "runnerTokens")
    spare = [name for name in tokens if name not in runners]
    for name in runners:
        if not str(tokens.get(name, "")).strip():
            match = nearest(name, spare)
            cause = f'is not set, though "{match}" is.' if match else "is not set."
            if not source.get(f"{PREFIX}runners"):
                cause += ' A stack with no runners has one, "default".'
            yield _invalid(f"runnerTokens.{name}", cause, _how_to_get_a_token(name))


def missing_login(source: Source, host: str, path: str) -> Iterator[Problem]:
    if host not in table(source, "registryLogins"):
        yield _invalid(path, f"registryLogins has no login for {host}.", f"Set it to user:password: {_set_login(host)}")


def _storage_problems(source: Source, key: str) -> Iterator[Problem]:
    """Is one of the `KEYS` a map, with every value encrypted?"""
    value, command = source.get(PREFIX + key), f"{SET}{key}{_EXAMPLE_PATHS[key]}"
    if value and not isinstance(value, dict):
        yield _invalid(key, "must be a map.", f"Remove it, and run: {command}")
    elif value and PREFIX + key not in source.secret_keys:
        cause = "is in plain text, where anyone who reads the file or a preview can see it."
        yield _invalid(key, cause, f"Replace what may have leaked, then set each again: {command}")
    elif UNREADABLE in (leaves := _leaves(value, key)).values():
        # Only the file shows a plain value among encrypted ones: Pulumi tells a program just that the key is secret.
        for path, leaf in leaves.items():
            if leaf and leaf != UNREADABLE:
                fix = "Replace it if it may have leaked, and set it again with --secret."
                yield _invalid(path, "is in plain text, where anyone who reads the file can see it.", fix)


def _token_problems(name: str, token: object, runners: Collection[str], external: Collection[str]) -> Iterator[Problem]:
    path = f"runnerTokens.{name}"
    if not isinstance(token, str) or not re.fullmatch(r"\S*", token.strip()):
        yield _invalid(path, "is not a token.", f"Set it again: {SET}{path}")
    elif token.strip().startswith(("glpat-", "GR1348941")):
        yield _invalid(path, "is a personal or registration token, not a runner's.", _how_to_get_a_token(name))
    elif name in external:
        yield _of_an_external_runner("runnerTokens", name, Warn.UNUSED_TOKEN)
    elif name not in runners:
        yield _belongs_to_no_runner("runnerTokens", name, runners, Warn.UNUSED_TOKEN)


def _job_secret_problems(runner: str, variables: object, runners: Collection[str]) -> Iterator[Problem]:
    path = f"jobSecrets.{runner}"
    if not isinstance(variables, dict):
        yield _invalid(path, "must be a map of variables.", f"Remove it, and run: {SET}jobSecrets.RUNNER.VARIABLE")
        return
    if runner not in runners:
        yield _belongs_to_no_runner("jobSecrets", runner, runners, Error.INVALID_SECRET)
    for name, value in variables.items():
        yield from _variable_problems(path, name, value, _unfit_name(name))


def _variable_problems(path: str, name: str, value: object, of_name: Problem | None) -> Iterator[Problem]:
    if of_name:
        yield _invalid(f"{path}.{of_name.path}", of_name.cause, of_name.fix)
    elif not isinstance(value, str):
        yield _invalid(f"{path}.{name}", "must be a secret string.", f"Set it again: {SET}{path}.{name}")


def _unfit_name(name: str) -> Problem | None:
    if re.fullmatch(r"[A-Za-z_]\w{0,199}", name, re.ASCII):
        return None
    # After a slip such as `NAME=value`, the rest of the name is the secret itself.
    shown = re.sub(r"(?s)[=:\s].*", "…", name)[:80]
    return Problem(shown, "is not a variable's name.", "Use letters, digits and '_'.")


def _belongs_to_no_runner(key: str, name: str, runners: Collection[str], code: Code) -> Problem:
    fix = f"{suggest(name, runners)}\nOr remove it: pulumi config rm --path {PREFIX}{key}.{name}"
    return code.at(f"{key}.{name}", "belongs to no runner.", fix)


def _of_an_external_runner(key: str, name: str, code: Code) -> Problem:
    fix = f"Remove it: pulumi config rm --path {PREFIX}{key}.{name}"
    return code.at(f"{key}.{name}", "has no effect, since the runner is external.", fix)


def _leaves(value: object, path: str) -> dict[str, object]:
    """Each value that is not itself a map, by its dotted path."""
    if not isinstance(value, dict):
        return {path: value}
    found: dict[str, object] = {}
    for key, inner in value.items():
        found |= _leaves(inner, f"{path}.{key}")
    return found


def _set_login(host: str) -> str:
    return f"{SET}registryLogins'[\"{host}\"]'"


def _how_to_get_a_token(runner: str) -> str:
    return (
        "In GitLab, open your group's Build > Runners and create a runner; its tags are set there.\n"
        f"Then paste its glrt- token into: {SET}runnerTokens.{runner}"
    )
