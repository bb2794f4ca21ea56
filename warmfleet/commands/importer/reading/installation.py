"""One manager and its runners, as config.toml describes them, whatever file they came from."""

import tomllib
from dataclasses import dataclass, field
from typing import Any

from warmfleet.commands.importer.notes import Notes
from warmfleet.commands.importer.reading import templates
from warmfleet.config.extra_config import ENDLESS_KEY
from warmfleet.config.nested import TOO_DEEP, Table, walk
from warmfleet.config.toml_keys import KUBERNETES
from warmfleet.config.toml_schema import KEYS
from warmfleet.errors import refuse

MAX_SETTINGS = 20_000


@dataclass
class Installation:
    settings: Table  # those of config.toml that are outside [[runners]]
    runners: list[Table]
    is_fragment: bool = False  # the file has no [[runners]] header
    name: str = ""  # of the Helm release, if it has one
    namespace: Any = None  # where the chart puts jobs unless config.toml says otherwise, if the file tells
    replicas: int = 1
    manager: Table = field(default_factory=dict)  # the chart's values for the manager's own pod
    variables: Table = field(default_factory=dict)  # the manager's other variables, by their place in the file
    annotations: Any = None  # of the manager's service account
    has_cache_key: bool = False  # the chart gets the cache's key from a Secret


def from_toml(text: str, file: str, notes: Notes) -> Installation:
    """Reads a whole config.toml, or a fragment with no `[[runners]]` header."""
    table = templates.parsed(text, file, _toml)
    notes.learn_secrets(table)
    settings = _lowered(table)
    runners: Any = settings.pop("runners", {})
    if isinstance(runners, list) and all(isinstance(each, dict) for each in runners):
        return Installation(settings, [_lowered(each) for each in runners])
    if not isinstance(runners, dict):
        raise notes.stop("runners", "is not a list of runners.", "Begin each runner with a [[runners]] line.")
    # A fragment may begin in the middle of any table, so its first keys go to the table that knows them.
    runner = _lowered(runners)
    for key in [key for key in settings if key in KEYS["runners"] and key not in KEYS[""]]:
        runner.setdefault(key, settings.pop(key))
    for key in [key for key in settings if key in KEYS[KUBERNETES]]:
        if isinstance(kubernetes := runner.setdefault("kubernetes", {}), dict):
            kubernetes.setdefault(key, settings.pop(key))
    return Installation(settings, [runner] if runner else [], is_fragment=True)


def _toml(text: str, file: str) -> Table:
    if ENDLESS_KEY.search(text):
        raise refuse(TOO_DEEP)
    try:
        table = tomllib.loads(text, parse_float=str)  # 1.10 may be a label, so it stays as it was typed
    except RecursionError:
        raise refuse(TOO_DEEP) from None
    except ValueError as error:
        fix = "Correct that line. A table may be opened only once, and text goes in straight quotes."
        raise refuse(f"is not valid TOML: {error}.", fix, at=file) from None
    if sum(1 for _ in walk(table)) > MAX_SETTINGS:
        raise refuse(f"has over the limit of {MAX_SETTINGS:,} settings.", "Import it in parts.", at=file)
    return table


def _lowered(table: Table) -> Table:
    """GitLab Runner reads keys in any case."""
    return {key.lower(): value for key, value in table.items()}
