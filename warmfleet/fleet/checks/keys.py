"""Does the manager have each secret from one place, and does each cache have its key?"""

from collections.abc import Iterator

from warmfleet.config import secrets
from warmfleet.config.codes import Error, Warn
from warmfleet.config.toml_keys import CACHE_KEYS
from warmfleet.errors import Problem, nearest, suggest
from warmfleet.fleet.manager import cache
from warmfleet.fleet.model import Fleet, Runner

# With one of these variables, a cloud's own library may find a login.
_LOGINS = {"s3": "AWS_", "azure": "AZURE_", "gcs": "GOOGLE_"}
# The two halves of a key, for S3 and for Google Cloud Storage.
_PAIRS = ({"AccessKey", "SecretKey"}, {"AccessID", "PrivateKey"})


def problems(fleet: Fleet) -> Iterator[Problem]:
    manager = fleet.manager
    for name in sorted(manager.settings.env.keys() & set(manager.secrets)):
        yield Error.CONFLICTING_SETTINGS.at(f"manager.env.{name}", "is also one of the manager's secrets.", "Keep one.")
    for name in sorted(manager.settings.secrets_from.keys() & set(manager.own_secrets)):
        yield Error.CONFLICTING_SETTINGS.at(f"manager.secretsFrom.{name}", "is also in managerSecrets.", "Keep one.")
    for runner in fleet.active_runners:
        if runner.settings.cache_of in (None, runner.name):
            yield from _key(fleet, runner)
        else:
            yield from _sharing(fleet, runner, str(runner.settings.cache_of))


def missing(fleet: Fleet) -> Iterator[Problem]:
    """The secrets that a deploy needs, and that a file which is only being planned may lack."""
    for name in sorted({name for runner in fleet.active_runners for name in cache.keys(fleet, runner).values()}):
        if name not in fleet.manager.secrets:
            match = nearest(name, fleet.manager.secrets, 0.85)
            cause = f'is not set, though "{match}" is.' if match else "is not set, and a cache names it."
            yield Error.INVALID_SECRET.at(f"managerSecrets.{name}", cause, f"Run: {secrets.SET}managerSecrets.{name}")


def _key(fleet: Fleet, runner: Runner) -> Iterator[Problem]:
    path, table = f"runners.{runner.name}.extraConfig", cache.written(fleet, runner)
    kind, keys, manager = cache.kind(table), cache.keys(fleet, runner), fleet.manager
    for pair in _PAIRS:
        if len(lacking := pair - keys.keys()) == 1:
            cause = f"the cache has half of a key: runners.cache.{kind} lacks {min(lacking)}."
            yield Error.CONFLICTING_SETTINGS.at(path, cause, f'Add {min(lacking)} = "${{NAME}}".')
    if kind not in _LOGINS or keys or manager.settings.account_annotations:
        return
    has_login = any(name.startswith(_LOGINS[kind]) for name in (*manager.settings.env, *manager.secrets))
    address = table.get(kind, {}).get("ServerAddress") or "amazonaws.com"
    # In another cloud's own cluster, the manager may have its node's identity.
    may_have_identity = "amazonaws.com" in address and (fleet.mode == "kubeconfig" or kind == "gcs")
    if not has_login and not may_have_identity:
        field = next(iter(CACHE_KEYS[kind]))
        fix = f'Under [runners.cache.{kind}], write each part as in {field} = "${{NAME}}". Then: {secrets.SET}'
        cause = f"the {kind} cache has no key, so jobs would run without it."
        yield Warn.CACHE_WITHOUT_KEY.at(path, cause, f"{fix}managerSecrets.NAME")


def _sharing(fleet: Fleet, runner: Runner, name: str) -> Iterator[Problem]:
    path, owner = f"runners.{runner.name}.cacheOf", fleet.runners.get(name)
    table = cache.written(fleet, runner)
    if owner is None:
        yield Error.INVALID_SETTING.at(path, f'there is no runner "{name}".', suggest(name, fleet.runners))
    elif owner.settings.cache_of not in (None, name):
        cause = f'"{name}" has no cache of its own.'
        yield Error.CONFLICTING_SETTINGS.at(path, cause, f'Name "{owner.settings.cache_of}", whose cache it uses.')
    elif not table.get("Type"):
        yield Error.CONFLICTING_SETTINGS.at(path, f'"{name}" has no cache.', "Give it one, or remove this.")
    elif not table.get("Shared"):
        cause = f'the cache of "{name}" keeps each runner\'s entries apart.'
        yield Error.CONFLICTING_SETTINGS.at(path, cause, "Set Shared = true under its [runners.cache].")
    elif runner.extra.get("cache", {}) not in ({}, owner.extra.get("cache")):
        yield Error.CONFLICTING_SETTINGS.at(path, "cannot be set with a [runners.cache] of its own.", "Keep one.")
