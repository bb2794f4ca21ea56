"""A runner's `[runners.cache]`, with the name of a secret in place of each part of its key."""

from typing import Any

from warmfleet.commands.importer.notes import Notes
from warmfleet.commands.importer.reading import Installation
from warmfleet.config import secrets
from warmfleet.config.nested import Table, walk
from warmfleet.config.toml_keys import CACHE_KEYS, CREDENTIALS
from warmfleet.fleet.manager.cache import kind as kind_of

_AMAZONS_NAMES = {"AccessKey": "AWS_ACCESS_KEY_ID", "SecretKey": "AWS_SECRET_ACCESS_KEY"}
KEY_VARIABLES = {name for fields in (*CACHE_KEYS.values(), _AMAZONS_NAMES) for name in fields.values()}


def written_key(untidy: Table) -> dict[str, Any]:
    """The parts of a key that an entry spells out, by their fields in lower case. Call it before `tidy` drops them."""
    found = walk(untidy.get("cache"), ("runners", "cache"))
    return {keys[-1].lower(): value for keys, value in found if value and ".".join(keys).lower() in CREDENTIALS}


class Caches:
    """Moves each runner's cache in turn, so that runners which shared a key or a cache still do."""

    def __init__(self, *, gke: bool) -> None:
        self._gke = gke
        self._first_user: dict[str, str] = {}  # the first runner that used each shared cache
        self._suffixes: dict[str, dict[str, str]] = {}  # how the secrets' names end, by kind of store and by key

    def move(self, runner: Table, name: str, key: dict[str, Any], source: Installation, notes: Notes) -> Table:
        """Leaves in the entry what the new manager can use, and returns any settings for the runner."""
        table: Table = {field: value for field, value in runner.pop("cache", {}).items() if value or value is False}
        kind = kind_of(table)
        store = table.get(kind, {}) if kind in CACHE_KEYS else {}
        bucket = store.get("BucketName") or store.get("ContainerName")
        if not table:
            return {}
        if self._gke:
            notes.changed("runners.cache", "is replaced by a new bucket, which needs no key and starts empty.")
            place = str([kind, store.get("ServerAddress"), store.get("AccountName"), bucket, table.get("Path")])
            first = self._first_user.setdefault(place, name) if bucket and table.get("Shared") else name
            return {} if first == name else {"cacheOf": first}
        if not bucket:
            notes.left_out("runners.cache", "has no Type or no bucket, so the runner keeps no shared cache.")
            return {}
        runner["cache"] = table
        if names := _secrets(kind, store, key, source):
            known = self._suffixes.setdefault(kind, {})
            suffix = known.setdefault(str(key or id(source)), f"_{name.upper().replace('-', '_')}" if known else "")
            store |= {field: f"${{{secret}{suffix}}}" for field, secret in names.items()}
            commands = [
                f"Run: {secrets.SET}managerSecrets.{secret}{suffix}"
                + (" < key.json" if field == "CredentialsFile" else "")
                for field, secret in names.items()
            ]
            notes.to_do("runners.cache", "needs its key, which is not copied.", "\n".join(commands))
        else:
            fix = 'Have your cloud trust the service account "manager" of the new namespace, as it did the old one.'
            if not source.annotations:
                fix += "\nIf an annotation gave the old one its identity, put that in manager.accountAnnotations."
            notes.to_do("runners.cache", "names a bucket that the manager reaches by its cloud identity.", fix)
        return {}


def _secrets(kind: str, store: Table, key: dict[str, Any], source: Installation) -> dict[str, str]:
    """The secret for each field that the store needs. There are none if the manager's identity opens it."""
    variables = {path.partition(".")[2] for path in source.variables}
    names = CACHE_KEYS[kind] | (_AMAZONS_NAMES if kind == "s3" and _AMAZONS_NAMES["SecretKey"] in variables else {})
    given = {field for field, name in names.items() if field.lower() in key or name in variables}
    how = str(store.get("AuthenticationType")).lower()
    # A store other than Amazon's own, such as MinIO, knows no cloud identity.
    is_self_hosted = "amazonaws.com" not in store.get("ServerAddress", "amazonaws.com")
    if how == "iam" and _AMAZONS_NAMES["SecretKey"] not in variables:
        return {}
    if not (given or source.has_cache_key or is_self_hosted or how == "access-key"):
        return {}
    if kind == "s3":
        needed = {"AccessKey", "SecretKey", *given}
    elif kind == "azure":
        needed = {"AccountKey", "AccountName"} - store.keys()
    else:
        needed = {"CredentialsFile"} if "CredentialsFile" in given or not given else {"AccessID", "PrivateKey"}
    return {field: name for field, name in names.items() if field in needed}
