"""From what Pulumi hands over to checked models, going on past errors so that all are reported at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from warmfleet.config import defaults, messages, secrets
from warmfleet.config.codes import Error, Warn
from warmfleet.config.defaults import Defaults
from warmfleet.config.pool import JOB_POOLS, STANDARD
from warmfleet.config.source import PREFIX, Source
from warmfleet.config.stack import Stack
from warmfleet.errors import Problem, nearest
from warmfleet.text.words import some

# With a mistake in one of these, a verdict on the runners would be a guess.
_FOUNDATIONS = {"cluster", "pools", "manager", defaults.KEY}


@dataclass(frozen=True)
class Loaded:
    stack: Stack | None  # as much as is sound, with its default pools and runner filled in
    problems: list[Problem]  # a default's problem is still here once for each runner
    defaults: Defaults


def load(source: Source, *, need_secrets: bool) -> Loaded:
    data = {key: value for key, value in source.ours().items() if key not in secrets.KEYS}
    problems = [*unseen(source), *_misplaced(source)]
    encrypted = [key for key in data if PREFIX + key in source.secret_keys and key in _keys()]
    for key in encrypted:
        fix = f"Set it without --secret. Secrets go in {', '.join(secrets.KEYS)}."
        problems.append(
            Error.INVALID_SECRET.at(key, "holds a secret, which previews and state would show in plain text.", fix)
        )
        del data[key]

    runners = data.get("runners") or {"default": {}}
    written = Defaults.of(data.get(defaults.KEY), runners)
    data["runners"] = written.runners or runners
    if not data.get("gitlabUrl") and "gitlabUrl" not in encrypted and _needs_gitlab(written):
        problems.append(Error.INVALID_SETTING.at("gitlabUrl", "is missing.", "Set it. The GitLab instance."))
    context = {"pools": None if _FOUNDATIONS.intersection(encrypted) else _pool_names(data)}
    stack = None
    try:
        stack = Stack.model_validate(data, context=context)
    except ValidationError as error:
        found = (each for each in messages.problems(error) if each.path not in encrypted)
        problems += [Error.INVALID_SETTING.at(each.path, each.cause, each.fix) for each in found]
        stack = _sound_part(data, error)

    if isinstance(runners, dict) and "runners" not in encrypted and not _misspelt(data, "runners"):
        own = {name: each for name, each in written.runners.items() if not defaults.is_external(each)}
        problems += secrets.problems(source, own, runners.keys() - own.keys())
        if need_secrets:
            problems += secrets.missing_tokens(source, [name for name, each in own.items() if _needs_token(each)])
    if stack is None or _FOUNDATIONS.intersection(encrypted):
        return Loaded(None, problems, written)
    return Loaded(_with_default_pools(stack), problems, written)


def unseen(source: Source) -> Iterator[Problem]:
    """The warning that goes with any verdict on a stack of which some settings could not be read."""
    if source.unseen:
        cause = f"only Pulumi can open {some(source.unseen, 5)}, so any settings there were not seen."
        if not source.get(f"{PREFIX}runners"):
            cause += " The files name no runner, so the real fleet may be quite another."
        fix = (
            "`pulumi preview` checks the whole stack. To check it offline, keep the settings in the stack file.\n"
            "If the environment holds only secrets and logins, add this code to warmfleet:acceptWarnings."
        )
        yield Warn.ENVIRONMENT_NOT_SEEN.at("environment", cause, fix)


def _needs_gitlab(written: Defaults) -> bool:
    return not written.runners or not all(map(defaults.is_external, written.runners.values()))


def _keys() -> list[str]:
    """The top-level keys of a stack, but for those of its secrets."""
    return [str(field.alias) for field in Stack.model_fields.values()]


def _misspelt(data: dict[str, object], key: str) -> bool:
    """Whether the stack has an unknown key that was probably meant to be this one."""
    known = [*_keys(), *secrets.KEYS]
    return any(nearest(written, known) == key for written in data if written not in known)


def _misplaced(source: Source) -> Iterator[Problem]:
    """Our keys under another namespace would be ignored, and the defaults deployed in their place."""
    for key in source.values:
        namespace, _, name = key.partition(":")
        if key.startswith(PREFIX) or name not in (*_keys(), *secrets.KEYS) or PREFIX + name in source.values:
            continue
        misspelt = bool(nearest(namespace, ["warmfleet"], 0.85)) and namespace != source.project
        if misspelt or namespace == source.project:
            # A program of the user's own may well have a setting such as `cluster`, so that is only a warning.
            may_be_theirs = not misspelt and name not in ("runners", "pools", defaults.KEY)
            code = Warn.UNREAD_KEY if may_be_theirs else Error.INVALID_SETTING
            yield code.at(key, "is not read by warmfleet.", f'Did you mean "{PREFIX}{name}"?')


def _pool_names(data: dict[str, object]) -> list[str] | None:
    """The names that runners may use, or None if the stack is too broken to tell."""
    pools, cluster = data.get("pools"), data.get("cluster")
    if isinstance(cluster, dict) and cluster.get("mode") == "kubeconfig":
        return []
    if pools:
        return list(pools) if isinstance(pools, dict) else None
    return None if _misspelt(data, "pools") else ["standard", *JOB_POOLS]


def _needs_token(runner: object) -> bool:
    if not isinstance(runner, dict):
        return True
    # The runner has not been validated yet, so these are all the ways in which pydantic lets true be written.
    retired = str(runner.get("retired")).lower() in ("true", "yes", "on", "1", "y", "t")
    return not retired and not runner.get("tokenFrom")


def _sound_part(data: dict[str, Any], error: ValidationError) -> Stack | None:
    """The stack without what is broken or rests on something broken, so that the rest can still be checked."""
    # A broken pool or runner is left out alone. Any other key with a mistake in it is left out whole.
    broken: dict[str, set[str | int]] = {"pools": set(), "runners": set()}
    lost = set()
    for key, *inner in (detail["loc"] for detail in error.errors()):
        if key in broken and inner:
            broken[str(key)].add(inner[0])
        else:
            lost.add(str(key))
    if any(key in lost or _misspelt(data, key) for key in (*_FOUNDATIONS, "runners")):
        return None
    sound = {key: value for key, value in data.items() if key not in lost}
    for key, names in broken.items():
        sound[key] = {name: value for name, value in (data.get(key) or {}).items() if name not in names}
    stack = Stack.model_validate(sound)
    if not broken["pools"]:
        return stack
    # Nothing that may use a broken pool can be judged.
    if stack.manager.wanted_pool not in sound["pools"]:
        return None
    runners = {
        name: runner
        for name, runner in stack.runners.items()
        if runner.wanted_pools and broken["pools"].isdisjoint(runner.wanted_pools)
    }
    return stack.model_copy(update={"runners": runners})


def _with_default_pools(stack: Stack) -> Stack:
    if stack.pools or stack.cluster.mode == "kubeconfig":
        return stack
    standard = {"standard": STANDARD} if stack.manager.wanted_pool == "standard" else {}
    return stack.model_copy(update={"pools": standard | JOB_POOLS})
