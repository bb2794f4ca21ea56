"""Finding the gitlab-runner chart's values in YAML, whichever tool's file they are wrapped in.

Wrappers such as Flux, Argo CD, helmfile and Kustomize all name a chart, and keep its values beside or below that name.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from typing import Any

from warmfleet.commands.importer.notes import Notes
from warmfleet.commands.importer.reading import rendered, templates
from warmfleet.config import yaml_reader
from warmfleet.config.nested import Table, dig, mapped, merged, tables_in, walk, with_value
from warmfleet.errors import refuse

MAX_OBJECTS = 1000
_CHART = "gitlab-runner"
# These keys are typical of the chart's values, and rare in other YAML.
_TYPICAL_KEYS = {"gitlabUrl", "runnerToken", "runnerRegistrationToken", "concurrent", "checkInterval"}
_LOOKS_LIKE_VALUES = re.compile(rf"^(?:{'|'.join(_TYPICAL_KEYS)}|runners|{_CHART}):", re.MULTILINE)
# These are the wrappers' names for the parts of a release. Where a wrapper has several of them, the first counts.
_NAME, _CHART_NAME = ("object", "releaseName", "release_name", "name"), ("chart", "chart_ref", "name")
_VERSION = ("targetRevision", "chart_version", "version")
_NAMESPACE = ("destination.namespace", "targetNamespace", "release_namespace", "namespace")
_VALUES = ("valuesObject", "values", "valuesInline", "valuesContent", "release_values", "values.yaml")
_ELSEWHERE = re.compile(r"\w*values?_?(?:From|Files?)|fileParameters|postRenderers", re.IGNORECASE)
_FEEDS_A_TEMPLATE = ("generators", "environments")  # Values under these keys are no release's own.


@dataclass(frozen=True)
class Release:
    name: str
    values: Table
    is_rendered: bool = False  # Helm has filled in its templates, so any `{{` that is left is not Helm's
    reads_older_keys: bool | None = None  # known only where a wrapper pins the chart's version
    namespace: str | None = None


def releases(text: str, file: str, notes: Notes) -> list[Release]:
    documents = mapped(documents_in(text, file, notes), partial(_opened, file, notes))
    if any(islice(walk(documents), yaml_reader.MAX_VALUES, None)):
        raise refuse(f"holds over the limit of {yaml_reader.MAX_VALUES:,} values.", "Import it in parts.", at=file)
    notes.learn_secrets(documents)
    objects = [each for document in documents for each in tables_in(dig(document, "items") or document)]
    if len(objects) > MAX_OBJECTS:
        raise refuse(f"has over the limit of {MAX_OBJECTS:,} objects.", "Give the runners' part alone.", at=file)
    managers, others = rendered.managers(objects, notes)
    found = [Release(name, values, is_rendered=True) for name, values in managers]
    for number, document in enumerate(others, 1):
        kind, name = document.get("kind"), str(dig(document, "metadata.name") or "")
        # Flux installs a release in its object's namespace, unless the object names another. Argo CD does not.
        namespace = dig(document, "metadata.namespace") if kind == "HelmRelease" else None
        new = list(_search(document, {"object": name, "namespace": namespace}, notes, is_top=not kind))
        place = f"{kind} {name}".strip() if kind else f"document {number}"
        if not new:
            notes.left_out(place, "holds no runner settings.")
        elif kind == "ApplicationSet":
            cause = "its template is imported once, whatever its generators make of it."
            notes.to_do(place, cause, "Make a stack for each cluster that it deploys to.")
        found += new
    return found


def documents_in(text: str, file: str, notes: Notes) -> list[Any]:
    def repeated(key: str, line: int) -> None:
        notes.changed(f"{file}, line {line}", f'"{key[:80]}" comes twice. As in Helm, the last one counts.')

    return list(templates.parsed(text, file, partial(yaml_reader.documents, repeated=repeated)))


def _opened(file: str, notes: Notes, key: str, value: Any) -> Any:
    """The chart's values, if the value is their text, or else the value as it is."""
    if isinstance(value, str) and ((key in _VALUES and ":" in value) or _LOOKS_LIKE_VALUES.search(value)):
        return next(iter(documents_in(value, f"{file}: {key or 'values'}", notes)), None)
    return value


def _search(table: Table, around: Table, notes: Notes, *, is_top: bool = False) -> Iterator[Release]:
    """The releases in a table. `around` is what the enclosing tables say of them, such as a chart and a version."""
    chart = dig(table, "chart.spec") or table.get("chart")
    said = table | (chart if isinstance(chart, dict) else {})
    around = around | {key: said[key] for key in (*_NAME, *_CHART_NAME, *_VERSION) if isinstance(said.get(key), str)}
    around["namespace"] = next(filter(None, (dig(table, path) for path in _NAMESPACE)), around["namespace"])
    name = _first(around, _NAME) or ""
    if found := _wrapped(table, around, name, notes):
        files = [each for each in table["values"] if isinstance(each, str)] if type(table.get("values")) is list else []
        for path in files + [key for key in table if _ELSEWHERE.fullmatch(key) and table[key]]:
            fix = "If it holds more than secrets, import the output of `helm get values` or `helm template` instead."
            notes.to_do(path, "was not read: it may add to these values.", fix)
    elif is_top:
        found = list(_in_values(table, "", notes))
    elif isinstance(dig(table, "runners.config"), str) or len((_TYPICAL_KEYS | {"runners"}) & table.keys()) > 1:
        # Under a key that we do not know, one typical key is not enough: it may be another program's.
        found = [Release(name, table)]
    yield from (replace(each, namespace=around["namespace"]) for each in found)
    for key, inner in table.items():
        if not found and key not in _FEEDS_A_TEMPLATE:
            for each in tables_in(inner):
                yield from _search(each, around, notes)


def _wrapped(table: Table, around: Table, name: str, notes: Notes) -> list[Release]:
    """The releases that a table deploys, if it is a wrapper: its layers of values, and then its single overrides."""
    values: Table = reduce(merged, tables_in(_first(table, _VALUES)), {})
    for override in tables_in(table.get("parameters")) + tables_in(table.get("set")):
        # As in `helm --set`, a dot ends a key unless it has a backslash before it.
        steps = re.split(r"(?<!\\)\.|(?=\[\d{1,2}\])", str(override.get("name")))[:15]
        values = with_value(values, [step.replace("\\.", ".") for step in steps], override.get("value"))
    notes.learn_secrets(values)
    if not tables_in(values):
        return []
    if str(_first(around, _CHART_NAME)).rpartition("/")[2] != _CHART or _CHART in values:
        # The values at the top of a helmfile are for its templates, and belong to none of its releases.
        return [] if "releases" in table else list(_in_values(values, name, notes))
    pinned = re.fullmatch(r"v?0\.(\d{1,3})\.(?:\d+|x|\*)", str(_first(around, _VERSION)))
    return [Release(name, values, reads_older_keys=int(pinned[1]) < 53 if pinned else None)]


def _first(table: Table, keys: tuple[str, ...]) -> Any:
    return next((table[key] for key in keys if table.get(key)), None)


def _in_values(values: Table, name: str, notes: Notes) -> Iterator[Release]:
    """The releases in the chart's own values, or in a parent chart's, which has them under its name or an alias."""
    if list(values) == ["config"] and "[runners" in str(values["config"]):  # pasted from under `runners:`
        values = {"runners": values}
    if _are_values(values):
        yield Release(name, values)
        return
    children = {key: inner for key, inner in values.items() if key != "global" and _are_values(inner, key)}
    for key, inner in children.items():
        if inner.get("install") is False or inner.get("enabled") is False:
            notes.to_do(key, "is switched off in this file, and was imported all the same.", "Check that you want it.")
        url = inner.get("gitlabUrl") or _own_gitlab(dig(values, "global.hosts"))
        yield Release(name if key == _CHART else key, inner | {"gitlabUrl": url})
    if children and (others := [key for key in values if key not in children]):
        notes.left_out(", ".join(others), "belongs to the parent chart.")


def _are_values(values: Any, key: str = "") -> bool:
    if not isinstance(values, dict):
        return False
    is_named = key == _CHART and values.keys() - {"install", "enabled"}
    return bool(is_named or isinstance(values.get("runners"), dict) or _TYPICAL_KEYS & values.keys())


def _own_gitlab(hosts: Any) -> str | None:
    """The GitLab chart points its runner at the GitLab that it installs."""
    domain, suffix = dig(hosts, "domain"), dig(hosts, "hostSuffix")
    usual = f"gitlab-{suffix}.{domain}" if suffix else f"gitlab.{domain}"
    host = dig(hosts, "gitlab.name") or (usual if domain else None)
    return f"{'http' if dig(hosts, 'https') is False else 'https'}://{host}" if host else None
