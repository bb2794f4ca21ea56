"""Every setting that differs between two files, so that none goes unmentioned. `shown` says whose values appear."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from warmfleet.commands.review import shown
from warmfleet.commands.review.versions import Version
from warmfleet.config import defaults, extra_config, secrets, warm
from warmfleet.config.defaults import Defaults
from warmfleet.config.nested import as_list
from warmfleet.config.source import PREFIX, Source
from warmfleet.config.values import as_text
from warmfleet.errors import Refusal
from warmfleet.text import markdown


class Change(NamedTuple):
    path: str
    before: str  # Markdown, as is `after`
    after: str
    in_project: bool  # it is written in Pulumi.yaml
    reaches: list[str] | None  # for a default, the runners whose settings it changes


class _Value(NamedTuple):
    written: object
    hidden_as: str | None  # the words that stand in its place, if it may not be shown
    in_project: bool = False


def changes(old: Version, new: Version) -> list[Change]:
    toml_by_key = old.quotable and new.quotable
    before, after = dict(_settings(old, toml_by_key)), dict(_settings(new, toml_by_key))
    reached = None
    if old.source and new.source:
        before["name"], after["name"] = (_Value(each.project, None, True) for each in (old.source, new.source))
        reached = _reached(old.source, new.source) if toml_by_key else None
    changed = _changed(_written(before), _written(after))
    # If an entry of a map or of an `environment` changes, that entry gets the row, and the collection gets none.
    parents = {path[:end] for path in changed for end, letter in enumerate(path) if letter in ".["}
    return [
        Change(
            shown.setting(path),
            _cell(before.get(path)),
            _cell(after.get(path), changed=path in before),
            (after.get(path) or before[path]).in_project,
            reached.get(path, []) if reached is not None and path.startswith(f"{defaults.KEY}.") else None,
        )
        for path in changed
        if not (path in parents and _is_collection(before.get(path), after.get(path)))
    ]


def table(found: list[Change]) -> str:
    def setting(change: Change) -> str:
        words = markdown.code(change.path) + (" in `Pulumi.yaml`" if change.in_project else "")
        if change.reaches is None:
            return words
        return f"{words}<br>reaches {markdown.listed(change.reaches) or 'no runner'}"

    return markdown.table(["Setting", "Before", "After"], ([setting(each), each.before, each.after] for each in found))


def _written(settings: dict[str, _Value]) -> dict[str, object]:
    return {path: value.written for path, value in settings.items()}


def _changed(before: dict[str, object], after: dict[str, object]) -> list[str]:
    return [
        path
        for path in after | before
        if path not in before or path not in after or _meaning(before[path]) != _meaning(after[path])
    ]


def _meaning(value: object) -> object:
    """A value in a form to compare. `pulumi config set` writes a file back with quotes, and gives dates a time."""
    if isinstance(value, list):
        return list(map(_meaning, value))
    if isinstance(value, str) and value.startswith("20"):
        with suppress(Refusal):
            return warm.date_range(value)
    return as_text(value)


def _reached(old: Source, new: Source) -> dict[str, list[str]]:
    """For each default that changes, the runners that would be different without that change."""
    runners = new.get(f"{PREFIX}runners") or {"default": {}}
    was, now = (Defaults.of(source.get(PREFIX + defaults.KEY), runners) for source in (old, new))
    reached: dict[str, list[str]] = {}
    if was == now:
        return reached
    for name in sorted(now.own):
        before, after = (dict(_leaves(defaults.KEY, each.runners[name], toml_by_key=True)) for each in (was, now))
        for path in _changed(before, after):
            reached.setdefault(path, []).append(name)
    return reached


def _is_collection(*values: _Value | None) -> bool:
    return all(value is None or isinstance(value.written, dict | list | None) for value in values)


def vocabulary(*versions: Version) -> tuple[set[str], set[str]]:
    """The values that may be shown, and the words of those that may not."""
    values = [value for version in versions for _, value in _settings(version, version.quotable)]
    known = {str(value.written) for value in values if not value.hidden_as}
    hidden = [str(entry) for value in values if value.hidden_as for entry in as_list(value.written)]
    return known, shown.words(" ".join(hidden))


def _settings(version: Version, toml_by_key: bool) -> Iterator[tuple[str, _Value]]:
    if not version.source:
        return
    for key, value in version.document.items():
        if key != "config":
            yield key, _Value(value, "not shown")
    for key, value in version.source.written.items():
        name, in_project = key.removeprefix(PREFIX), key in version.source.from_project
        if name in secrets.KEYS or key in version.source.secret_keys:
            for path, leaf in _leaves(name, value, toml_by_key=False):
                yield path, _Value(leaf, "secret", in_project)
            continue
        is_ours = version.quotable and key.startswith(PREFIX)
        if is_ours:
            value = Source({key: value}).get(key)  # an object may be written as JSON
        for path, leaf in _leaves(name, value, toml_by_key and is_ours):
            is_shown = version.quotable and (leaf in (None, {}, []) or shown.may_show(path))
            yield path, _Value(leaf, None if is_shown else "not shown", in_project)


def _leaves(path: str, value: object, toml_by_key: bool) -> Iterator[tuple[str, object]]:
    """Each single setting under a value, with its path. With `toml_by_key`, an `extraConfig` is taken apart too."""
    if toml_by_key and path.endswith(".extraConfig") and isinstance(value, str):
        parse = extra_config.manager_table if path == "manager.extraConfig" else extra_config.runner_table
        if toml := parse(value):
            yield from _leaves(path, toml, toml_by_key=False)
    elif isinstance(value, dict) and value and list(value) != ["secure"]:
        for key, inner in value.items():
            yield from _leaves(f"{path}.{key}", inner, toml_by_key)
    elif isinstance(value, list) and any(isinstance(inner, dict) for inner in value):
        for index, inner in enumerate(value):
            yield from _leaves(f"{path}[{index}]", inner, toml_by_key)
    else:
        yield path, value
        if path.endswith(".environment") and isinstance(value, list):
            variables = dict(filter(None, (extra_config.variable(str(entry)) for entry in value)))
            yield from ((f"{path}.{name}", text) for name, text in variables.items())


def _cell(value: _Value | None, changed: bool = False) -> str:
    if value is None:
        return "_not set_"
    if value.hidden_as:
        return f"_{value.hidden_as}, changed_" if changed else f"_{value.hidden_as}_"
    return markdown.code(value.written if isinstance(value.written, str) else json.dumps(value.written, default=str))
