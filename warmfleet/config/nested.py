"""Nested tables, as TOML, YAML and JSON give them. A user's file may hold any kind of value in any place."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from warmfleet.config.yaml_reader import MAX_DEPTH
from warmfleet.errors import refuse

Table = dict[str, Any]
TOO_DEEP = f"The file is nested over the limit of {MAX_DEPTH} levels."


def dig(value: Any, path: str) -> Any:
    """The value at a dotted path, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table_at(value: Any, path: str) -> Table:
    """The table at a dotted path. Anything else that stands there counts as an empty table."""
    found = dig(value, path)
    return found if isinstance(found, dict) else {}


def as_list(value: Any) -> list[Any]:
    """The value if it is a list, or else a list of the value alone."""
    return value if isinstance(value, list) else [value]


def tables_in(value: Any) -> list[Table]:
    """The tables in a list, or the value itself if it is a table. Empty tables are left out."""
    return [each for each in as_list(value) if isinstance(each, dict) and each]


def walk(value: Any, keys: tuple[str, ...] = (), depth: int = 0) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The value and everything inside it, each with the keys that lead to it."""
    if depth > MAX_DEPTH:
        raise refuse(TOO_DEEP, "No setting is that deep. Check the file.")
    yield keys, value
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from walk(inner, (*keys, key), depth + 1)
    elif isinstance(value, list):
        for inner in value:
            yield from walk(inner, keys, depth + 1)


def mapped(value: Any, leaf: Callable[[str, Any], Any], spell: Callable[[str], str] = str, key: str = "") -> Any:
    """A copy in which `spell` has changed each key, and `leaf` each single value. `leaf` is also given its key."""
    if isinstance(value, dict):
        return {spell(key): mapped(inner, leaf, spell, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [mapped(inner, leaf, spell) for inner in value]
    return leaf(key, value)


def with_value(table: Any, path: list[str], value: Any) -> Any:
    """A copy with the value at the path, in which a step such as `[2]` is a place in a list. Gaps are filled in."""
    if not path:
        return value
    if place := re.fullmatch(r"\[(\d{1,2})\]", path[0]):
        index, items = int(place[1]), list(table) if isinstance(table, list) else []
        items += [{}] * (index + 1 - len(items))
        items[index] = with_value(items[index], path[1:], value)
        return items
    table = table if isinstance(table, dict) else {}
    return table | {path[0]: with_value(table.get(path[0]), path[1:], value)}


def merged(base: Any, own: Any) -> Any:
    """Tables merge at every depth, and anything else replaces. A null takes away what `base` has at its key."""
    if not isinstance(base, dict) or not isinstance(own, dict):
        return own
    both = base | {key: merged(base.get(key), value) for key, value in own.items()}
    switched_off = {key for key in base.keys() & own.keys() if own[key] is None}
    return {key: value for key, value in both.items() if key not in switched_off}


def differing(base: Table, wanted: Table) -> Table:
    """The smallest table that gives `wanted` when it is merged into `base`."""
    changed: Table = {}
    for key, value in wanted.items():
        if key in base and base[key] == value:
            continue
        are_tables = isinstance(base.get(key), dict) and isinstance(value, dict)
        changed[key] = differing(base[key], value) if are_tables else value
    return changed | {key: None for key in base if key not in wanted}


def common(one: Table, other: Table) -> Table:
    """What the two tables agree on, at every depth."""
    shared = {}
    for key, value in one.items():
        if value == other.get(key):
            shared[key] = value
        elif isinstance(value, dict) and isinstance(other.get(key), dict) and (inner := common(value, other[key])):
            shared[key] = inner
    return shared
