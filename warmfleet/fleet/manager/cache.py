"""A runner's `[runners.cache]`: a bucket of ours or a store of the user's, its own or another runner's.

`gitlab-runner run` takes a key from config.toml alone, whatever its `CACHE_…` variables say. So a key is left blank in
the ConfigMap, and filled in inside the manager's pod.
"""

from warmfleet.config import extra_config
from warmfleet.config.nested import Table
from warmfleet.config.toml_keys import CACHE_KEYS, CACHE_TABLES
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.incluster.fill import blank

SECRETS_DIRECTORY = "/etc/secrets"
_FILE = "CredentialsFile"


def owner(fleet: Fleet, runner: Runner) -> Runner:
    """The runner whose cache this one uses: the one that `cacheOf` names, or else itself."""
    return fleet.runners.get(runner.settings.cache_of or "", runner)


def written(fleet: Fleet, runner: Runner) -> Table:
    """The runner's cache table, with each key as the stack file has it. It is empty if the runner has no cache."""
    its_owner = owner(fleet, runner)
    own: Table = its_owner.extra.get("cache", {})
    if not its_owner.cache_bucket:
        return own
    # Without `Shared`, an entry's path holds part of the runner's token, so a new token would lose the cache.
    return {"Type": "gcs", "Shared": True, **own, "gcs": {"BucketName": its_owner.cache_bucket, **own.get("gcs", {})}}


def keys(fleet: Fleet, runner: Runner) -> dict[str, str]:
    """The name of the manager's secret that fills each field of the cache's key.

    If the stack names none, secrets that have the names which GitLab's Helm chart uses are taken.
    """
    cache = written(fleet, runner)
    store = cache.get(kind(cache), {})
    found = {field: name for field, text in store.items() if (name := extra_config.secret_named(text))}
    if found or owner(fleet, runner).cache_bucket:
        return found
    taken, usual = {field.lower() for field in store}, CACHE_KEYS.get(kind(cache), {})
    return {
        field: name for field, name in usual.items() if name in fleet.manager.secrets and field.lower() not in taken
    }


def table(fleet: Fleet, runner: Runner) -> Table:
    """The cache table for config.toml, with a blank or a file's path in place of each secret."""
    cache = written(fleet, runner)
    filled = {
        field: f"{SECRETS_DIRECTORY}/{name}" if field == _FILE else blank(name)
        for field, name in keys(fleet, runner).items()
    }
    if not filled:
        return cache
    # With no ServerAddress, as for Amazon's own S3, the runner would otherwise ignore the key.
    how = {"AuthenticationType": "access-key"} if kind(cache) == "s3" else {}
    return cache | {kind(cache): how | cache.get(kind(cache), {}) | filled}


def files(fleet: Fleet) -> list[str]:
    """The secrets that the manager gets as files, and not as variables. Google's variable must hold a path."""
    named = {keys(fleet, runner).get(_FILE) for runner in fleet.active_runners} | {CACHE_KEYS["gcs"][_FILE]}
    return [name for name in fleet.manager.secrets if name in named]


def needs_signer(fleet: Fleet) -> bool:
    """Whether the manager signs URLs for some bucket as a Google account, and not with a key."""
    return any(kind(written(fleet, runner)) == "gcs" and not keys(fleet, runner) for runner in fleet.runners.values())


def needs_google_account(fleet: Fleet) -> bool:
    """Whether the manager acts as a Google account: one that the stack names, or one that is made for the caches."""
    has_bucket = any(runner.cache_bucket for runner in fleet.runners.values())
    return bool(fleet.manager.google_account) or has_bucket or needs_signer(fleet)


def kind(cache: Table) -> str:
    """The name of the table that holds the settings of the cache's store, such as `s3`."""
    return CACHE_TABLES.get(cache.get("Type", ""), "")
