"""The fields that jobs rely on and that change in place.

Before the manager rolls, a deploy sets such a field to a bridge, which is a value that serves the old jobs and the
new ones. It sets the wanted value once no job needs the old one.
"""

import base64
import dataclasses
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from warmfleet.config.surroundings import GOOGLE_IDENTITY
from warmfleet.fleet import names, security

Json = dict[str, Any]
# How long a job needs something: until the API server has admitted its pod, until that pod runs, or to its end.
NeededUntil = Literal["admitted", "started", "ended"]

OWN_KEYS = "warmfleet/own-annotations"  # tells the annotations of an account that we set from those added by hand


@dataclass(frozen=True)
class Field:
    """One field of one kind of object."""

    listing: str  # the API's path for the objects of that kind
    keys: tuple[str, ...]  # the way from the object to the field
    both: Callable[[Any, Any], Any]  # makes the bridge from the live and the wanted value, when neither is empty
    needed_until: NeededUntil  # how long a job needs the old value
    words: str  # the end of the sentence "The job still needs ..."

    @property
    def pulumi_path(self) -> str:
        """What Pulumi must leave alone. Its provider cannot ignore a key with a dot, so this is the key's parent."""
        return ".".join(key for key in self.keys if "." not in key)

    def bridge(self, live: Any, wanted: Any) -> Any:
        """The value that serves the old jobs and the new ones."""
        if live and wanted:
            return self.both(live, wanted)
        return live or wanted

    def has_no_bridge(self, live: Any, wanted: Any) -> bool:
        """Whether the change must wait for a moment with no job, as no value serves both kinds."""
        return False

    def value_in(self, thing: Json, wanted: Any) -> Any:
        """As much of the field's value in a live object as the deploy manages. For most fields, that is all of it."""
        value: Any = thing
        for key in self.keys:
            value = (value or {}).get(key)
        return value


class _AccountAnnotations(Field):
    """The annotations of a service account, which give it its cloud identity."""

    def has_no_bridge(self, live: Any, wanted: Any) -> bool:
        """An annotation has one value, so a deploy that swaps one identity for another cannot keep both."""
        shared = (live.keys() & wanted.keys()) - {OWN_KEYS}
        return any(live[key] != wanted[key] for key in shared)

    def value_in(self, thing: Json, wanted: Any) -> Any:
        """Annotations that were added by hand are left out, so that the deploy never removes them."""
        annotations = super().value_in(thing, wanted) or {}
        return {key: text for key, text in annotations.items() if key in wanted or key in _own_keys(thing)}


@dataclass(frozen=True)
class Staged:
    """What one object's field is to be. `namespace` is empty for an object of the whole cluster."""

    field: Field
    namespace: str
    name: str
    wanted: Any = dataclasses.field(repr=False)  # it may be secret

    @property
    def path(self) -> str:
        root, _, plural = self.field.listing.rpartition("/")
        if self.namespace:
            return f"{root}/namespaces/{self.namespace}/{plural}/{self.name}"
        return f"{root}/{plural}/{self.name}"

    def value_in(self, thing: Json) -> Any:
        return self.field.value_in(thing, self.wanted)

    def patch(self, live: Any, value: Any) -> Json:
        """The merge patch from the live value to another."""
        if isinstance(live, dict) and isinstance(value, dict):
            value = dict.fromkeys(live) | value  # In a merge patch, None removes a key.
        for key in reversed(self.field.keys):
            value = {key: value}
        return dict(value)


def with_own_keys(annotations: Mapping[str, Any]) -> Json:
    """An account's annotations, and one more that lists them."""
    keys = sorted(annotations.keys() - {OWN_KEYS})
    return {**annotations, OWN_KEYS: ",".join(keys)} if keys else {}


def _own_keys(account: Json) -> list[str]:
    """The annotations of a live account that an earlier deploy set."""
    metadata = account["metadata"]
    if listed := metadata.get("annotations", {}).get(OWN_KEYS):
        return [OWN_KEYS, *listed.split(",")]
    # Release 0.1 kept no list and set only the Google identity. Kubernetes has a record of who set that.
    ours = [each for each in metadata.get("managedFields", ()) if each["manager"].startswith("warmfleet")]
    return [GOOGLE_IDENTITY] if f'"f:{GOOGLE_IDENTITY}"' in json.dumps(ours) else []


def _looser(live: str, wanted: str) -> str:
    return max(wanted, live, key=lambda level: security.LEVELS.index(level) if level in security.LEVELS else 0)


def _joined(live: list[Json], wanted: list[Json]) -> list[Json]:
    return wanted + [item for item in live if item not in wanted]


def _all_logins(live: Json, wanted: Json) -> Json:
    def logins(data: Json) -> Json:
        return dict(json.loads(base64.b64decode(data[".dockerconfigjson"])).get("auths", {}))

    return docker_config(logins(live) | logins(wanted))


def docker_config(logins: Json) -> dict[str, str]:
    """The `data` of a pull secret with these entries, by host."""
    return {".dockerconfigjson": base64.b64encode(json.dumps({"auths": logins}, sort_keys=True).encode()).decode()}


POD_SECURITY = Field(
    "/api/v1/namespaces",
    ("metadata", "labels", names.POD_SECURITY_LABEL),
    _looser,
    "admitted",
    "its Pod Security level",
)
IDENTITY = _AccountAnnotations(
    "/api/v1/serviceaccounts",
    ("metadata", "annotations"),
    lambda live, wanted: with_own_keys(live | wanted),
    "ended",
    "a cloud identity",
)
EGRESS = Field("/apis/networking.k8s.io/v1/networkpolicies", ("spec", "egress"), _joined, "ended", "a network route")
JOB_SECRETS = Field("/api/v1/secrets", ("data",), lambda live, wanted: live | wanted, "started", "a job secret")
LOGINS = Field("/api/v1/secrets", ("data",), _all_logins, "started", "a registry login")
POOL_ORDER = Field("/apis/cloud.google.com/v1/computeclasses", ("spec", "priorities"), _joined, "admitted", "a pool")
