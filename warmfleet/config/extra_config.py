"""`extraConfig`: any other config.toml setting, as long as it changes nothing behind the stack's back."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

import tomli_w
from pydantic import AfterValidator, Field

from warmfleet import credentials
from warmfleet.config import overwrites, pod_spec, secrets, toml_keys, toml_schema
from warmfleet.config.codes import Warn
from warmfleet.errors import Problem, Refusal, errors_among, nearest, refuse, suggest
from warmfleet.incluster import fill

MAX_LENGTH = 64 * 1024
MAX_DEPTH = 12
LOGINS = "DOCKER_AUTH_CONFIG"  # the manager pulls images with this variable, and cannot see a job's secrets
# tomllib's memory grows with the square of the number of parts in a dotted key.
ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}""")


def runner_table(text: str) -> dict[str, Any]:
    """A runner's `extraConfig`, with or without its `[[runners]]` header, as that runner's entry."""
    table = _parse(text)
    entry = table.pop("runners", {})
    if isinstance(entry, list) and len(entry) == 1:
        entry = entry[0]
    if not isinstance(entry, dict):
        raise refuse("must hold the settings of one runner.", "Give each [[runners]] entry a runner of its own.")
    if twice := sorted(table.keys() & entry.keys()):
        raise refuse(f"sets {', '.join(twice)} twice.", "Keep one.")
    return table | entry


def runner_text(entry: dict[str, Any]) -> str:
    """A runner's entry as its `extraConfig`, in which the runner's own keys need no header."""
    return text_of({"runners": entry}).removeprefix("[runners]\n")


def text_of(table: dict[str, Any]) -> str:
    return tomli_w.dumps(table, multiline_strings=True, indent=2)


def manager_table(text: str) -> dict[str, Any]:
    return _parse(text)


def variable(entry: str) -> tuple[str, str] | None:
    """The name and value in an entry of `environment`. An entry of another form gives None."""
    match = re.fullmatch(r"([A-Za-z_][\w.-]{0,100})=(.*)", entry, re.ASCII | re.DOTALL)
    return (match[1], match[2]) if match else None


def secret_named(value: object) -> str | None:
    """The manager's secret that a field of a cache names, as `${NAME}`."""
    match = re.fullmatch(r"\$(?:\{([A-Za-z_]\w*)\}|([A-Z_][A-Z\d_]*))", str(value), re.ASCII)
    return (match[1] or match[2]) if match else None


def runner_problems(entry: dict[str, Any]) -> Iterator[Problem]:
    """What is refused in a runner's entry, each by its dotted key; and warnings for keys that we do not know."""
    yield from _key_problems(entry, "runners")
    for table in ("kubernetes", "cache"):
        if isinstance(entry.get(table), dict):
            yield from _key_problems(entry[table], f"runners.{table}")
    for path, value in _values(entry, "runners"):
        yield from _value_problems(path, value)


def manager_problems(table: dict[str, Any]) -> Iterator[Problem]:
    yield from _key_problems(table, "")
    for path, value in _values(table, ""):
        yield from _value_problems(path, value)


def reported_at(path: str, problem: Problem) -> Problem:
    """A problem with a key of config.toml, as a problem of the stack setting at `path` that holds the TOML."""
    return replace(problem, path=path, cause=f"{problem.path} {problem.cause}")


def _parse(text: str) -> dict[str, Any]:
    if ENDLESS_KEY.search(text):
        raise _too_deep()
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise refuse(f"is not valid TOML: {error}.", "Write it as GitLab's docs do, in a YAML block (|).") from None
    except RecursionError:
        raise _too_deep() from None


def _too_deep() -> Refusal:
    return refuse(f"is nested over the limit of {MAX_DEPTH} levels.", "No runner setting is; check the brackets.")


def _key_problems(table: dict[str, Any], name: str) -> Iterator[Problem]:
    """Each key of the table called `name` that is warmfleet's to set, misplaced, misspelt or unknown."""
    managed, spelt = toml_keys.MANAGED[name], toml_schema.KEYS[name]
    for key in table:
        path = f"{name}.{key}".lstrip(".")
        right = spelt.get(key.lower())
        if right in managed:
            yield Problem(path, "is warmfleet's to set.", managed[right])
        elif right == key:
            continue
        elif home := next((other for other, keys in toml_keys.KNOWN.items() if key in keys), None):
            yield Problem(path, "is in the wrong table.", f"Move it under [{home}] in a runner's extraConfig.")
        elif key in toml_keys.KNOWN[""] or key in toml_keys.MANAGED[""]:
            yield Problem(
                path, "is a global setting.", toml_keys.MANAGED[""].get(key, "Move it to manager.extraConfig.")
            )
        elif fix := next((keys[key] for keys in toml_keys.MANAGED.values() if key in keys), None):
            yield Problem(path, "is warmfleet's to set.", fix)
        elif match := right or nearest(key, spelt.values(), 0.85):
            yield Problem(path, "is not a runner setting.", managed.get(match, f'Did you mean "{match}"?'))
        else:
            cause = f"is not a setting of GitLab Runner {toml_keys.VERSION}, which ignores keys that it does not know."
            yield Warn.UNKNOWN_RUNNER_KEY.at(path, cause, "Remove it, unless your manager.version has it.")


def _values(value: object, path: str, depth: int = 0) -> Iterator[tuple[str, object]]:
    """Every table, list and value, by its dotted key."""
    if depth > MAX_DEPTH:
        raise _too_deep()
    yield path, value
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _values(inner, f"{path}.{key}".lstrip("."), depth + 1)
    elif isinstance(value, list):
        for inner in value:
            yield from _values(inner, f"{path}[]", depth + 1)


def _value_problems(path: str, value: object) -> Iterator[Problem]:
    table, _, key = path.rpartition(".")
    kind = toml_keys.type_of(path)
    inner = toml_keys.CLOSED_TABLES.get(table, ())
    if not kind and (match := nearest(key, inner, 0.85)) and not key.endswith("[]"):
        yield Problem(path, "is not a runner setting.", f'Did you mean "{match}"?')
    elif kind and (not isinstance(value, kind) or (kind is int and isinstance(value, bool))):
        yield Problem(path, f"must be {toml_keys.TYPE_NAMES[kind]}.", "The manager would not start with this.")
    elif path == pod_spec.PATH and isinstance(value, list):
        yield from pod_spec.problems(value)
    elif re.search(r"\.(?:pod_labels|pod_annotations)\.(?:warmfleet/|.*/safe-to-evict$)", path):
        if not (path.endswith("safe-to-evict") and value == "false"):
            yield Problem(path, "is warmfleet's to set: it is how running jobs are protected.", "Remove it.")
    elif re.search(r"\.(?:pod_labels|pod_annotations)\.", path) and not isinstance(value, str):
        yield Problem(path, "must be a string.", "Put it in quotes, and its key too if that has a dot.")
    elif re.search(r"\.pod_(?:labels|annotations)_overwrite_allowed$", path) and overwrites.can_match_ours(str(value)):
        yield Problem(path, overwrites.CAUSE, overwrites.FIX)
    elif isinstance(value, str) and fill.is_blank(value):
        fix = 'Reword it. A cache names a secret as "${NAME}", and jobs get secrets from jobSecrets.'
        yield Problem(path, "is what stands for one of the manager's secrets, which would be filled in.", fix)
    elif isinstance(value, str):
        yield from _secret_problems(path, value)


def _secret_problems(path: str, text: str) -> Iterator[Problem]:
    at = path.removesuffix("[]")
    if path.endswith("environment[]") and (found := variable(text)):
        if credentials.is_secret(*found):
            yield Problem(at, f"{found[0]} holds a secret, and config.toml is not one.", _home_of(found[0], at))
    elif path in toml_keys.FROM_SECRETS and secret_named(text):
        return
    elif path.startswith("runners.cache.") and secret_named(text):
        fix = (
            suggest(path, sorted(toml_keys.FROM_SECRETS)) if path.lower() in toml_keys.CREDENTIALS else "Write it out."
        )
        yield Problem(at, "names a variable, and only a cache's key can.", fix)
    elif credentials.holds_secret(text) or (text and path.lower() in toml_keys.CREDENTIALS):
        fix = "Remove it. Jobs get secrets from jobSecrets."
        if path.lower() in toml_keys.CREDENTIALS:
            source = " < key.json" if path.lower().endswith("file") else ""
            fix = f'Write "${{NAME}}" in its place, and run: {secrets.SET}managerSecrets.NAME{source}'
        if at.endswith("_script"):
            fix = f"Write $NAME in its place, and run: {secrets.SET}jobSecrets.RUNNER.NAME"
        yield Problem(at, "holds a credential, and config.toml is not a secret.", fix)


def _home_of(name: str, path: str) -> str:
    """The way out for a secret variable: where it belongs instead."""
    if name == LOGINS:
        return "Remove it, and use registries with registryLogins."
    if ".services[]." in path:
        return "Remove it, and use a CI/CD variable in GitLab: services get those."
    return f"Remove it, and run: {secrets.SET}jobSecrets.RUNNER.{name}"


def _refuse_any(problems: Iterator[Problem]) -> None:
    if errors := [reported_at("", problem) for problem in errors_among(problems)]:
        raise Refusal(*errors)


def _runner(text: str) -> str:
    _refuse_any(runner_problems(runner_table(text)))
    return text


def _manager(text: str) -> str:
    _refuse_any(manager_problems(manager_table(text)))
    return text


RunnerToml = Annotated[str, Field(max_length=MAX_LENGTH), AfterValidator(_runner)]
ManagerToml = Annotated[str, Field(max_length=MAX_LENGTH), AfterValidator(_manager)]
