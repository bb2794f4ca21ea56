"""A stack's configuration as Pulumi hands it to a program, before it is checked."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

PREFIX = "warmfleet:"
# The value of a secret that cannot be read here: it is encrypted, or an Output.
UNREADABLE = "[secret]"


@dataclass(frozen=True, repr=False)
class Source:
    values: Mapping[str, object]  # by full key, as in `warmfleet:pools` and `gcp:region`
    secret_keys: frozenset[str] = frozenset()  # those with an encrypted value at any depth
    project: str = "warmfleet"  # the namespace of keys that were written with none
    # The rest is filled in only when a stack file is read without Pulumi.
    unseen: tuple[str, ...] = ()  # the ESC environments that may set more
    written: Mapping[str, object] = field(default_factory=dict)  # the values with their ciphertext
    from_project: frozenset[str] = frozenset()  # the keys that Pulumi.yaml gives

    def get(self, key: str) -> object:
        """Pulumi passes an object as JSON, and an empty key as an empty string."""
        value = self.values.get(key)
        if isinstance(value, str) and value.startswith(("{", "[")):
            try:
                return json.loads(value)
            except (ValueError, RecursionError):
                return value
        return None if value == "" else value

    def ours(self) -> dict[str, object]:
        return {key.removeprefix(PREFIX): self.get(key) for key in self.values if key.startswith(PREFIX)}
