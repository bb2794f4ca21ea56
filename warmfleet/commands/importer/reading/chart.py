"""From the gitlab-runner chart's values to the config.toml that the chart makes of them."""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from pydantic.alias_generators import to_snake

from warmfleet.commands.importer.notes import Notes
from warmfleet.commands.importer.reading import chart_keys, templates
from warmfleet.commands.importer.reading.installation import Installation, from_toml
from warmfleet.commands.importer.reading.manifests import Release
from warmfleet.config.nested import Table, dig, tables_in
from warmfleet.config.toml_schema import TYPES, setting_of_variable
from warmfleet.config.values import as_text
from warmfleet.errors import nearest

EMPTY: tuple[Any, ...] = (None, "", [], {})


def installation(release: Release, file: str, notes: Notes) -> Installation:
    # Most files begin as the chart's own values.yaml, which is full of empty keys.
    values = {key: value for key, value in release.values.items() if value not in EMPTY}
    under_runners = values.pop("runners", {})
    if not isinstance(under_runners, dict):
        raise notes.stop("runners", "is not a map, as the chart's is.", "Put config.toml's text under runners.config.")
    result = _template(under_runners.get("config") or chart_keys.DEFAULT_CONFIG, release, file, notes)
    result.name = release.name
    result.namespace = under_runners.get("jobNamespace") or release.namespace
    result.settings |= {to_snake(key): values.pop(key) for key in chart_keys.GLOBAL if key in values}
    result.settings.setdefault("concurrent", chart_keys.DEFAULT_CONCURRENT)
    result.manager = {key: values.pop(key) for key in (*chart_keys.MANAGER, *chart_keys.SURROUNDINGS) if key in values}
    result.annotations = dig(values, "serviceAccount.annotations") or dig(values, "rbac.serviceAccountAnnotations")
    result.has_cache_key = bool(dig(under_runners, "cache.secretName"))
    if re.fullmatch(r"[1-9]\d{0,2}", replicas := str(values.pop("replicas", 1)), re.ASCII):
        result.replicas = int(replicas)
    else:
        notes.left_out("replicas", "is not a count of managers, so one is assumed.")

    given = [("gitlabUrl", "url", values.pop("gitlabUrl", None)), *_from_variables(values, result, notes)]
    older = list(_older(under_runners, "", notes))
    has_config = bool(under_runners.get("config"))
    read = [each for each in older if each[0] in chart_keys.STILL_READ or release.reads_older_keys or not has_config]
    for runner in result.runners:
        # `gitlab-runner register` takes its flags and variables first, and runners.config only fills the gaps.
        for source, path, value in given + read:
            if value not in EMPTY and _set(runner, path, value, overwrite=True) and has_config:
                notes.left_out(f"runners.config: {path}", f"{source} overrides it.")
        for source, path, value in (each for each in older if each not in read):
            _beside_config(runner, source, path, value, release, notes)
    for key, value in values.items():
        _unused(key, value, notes)
    return result


def _beside_config(runner: Table, source: str, path: str, value: Any, release: Release, notes: Notes) -> None:
    """Settles an older key that stands next to `runners.config`. Charts up to 0.52 read it, and later ones do not."""
    if release.reads_older_keys is False:
        notes.left_out(source, "this version of the chart ignores it.", "If you want it, set it in runners.config.")
    elif _set(runner, path, value, overwrite=False):
        cause = "contradicts runners.config, which is all that charts from 0.53 on read."
        notes.left_out(source, cause, "With an older chart this key won: check the stack file.")
    elif value is not False:
        cause = "is carried over, though charts from 0.53 on ignore it."
        notes.changed(source, cause, "If yours did, take it out and import again.")


def _template(config: Any, release: Release, file: str, notes: Notes) -> Installation:
    if not isinstance(config, str):
        raise notes.stop("runners.config", "is not text.", "Write it as TOML in a YAML block: `config: |`.")
    text = config if release.is_rendered else templates.with_values(config, release.values)
    result = from_toml(text, f"{file}: runners.config", notes)
    result.runners = result.runners or [{}]
    if not release.is_rendered:
        for key in result.settings:
            notes.left_out(key, "is outside [[runners]] in runners.config, where the chart ignores it.")
        result.settings = {}
        if len(result.runners) > 1:
            notes.changed("runners.config", "has several runners, which the chart cannot register. Each is imported.")
    return result


def _from_variables(values: Table, result: Installation, notes: Notes) -> Iterator[tuple[str, str, Any]]:
    """The settings that `register` finds in the manager's environment. The other variables go to `result`."""
    for key, form in (("extraEnv", dict), ("extraEnvFrom", dict), ("envVars", list)):
        written = values.pop(key, form())
        if not isinstance(written, form):
            notes.left_out(key, "is not in the form that the chart reads.")
            continue
        if isinstance(written, list):
            written = {str(each.get("name")): each.get("valueFrom") or each.get("value") for each in tables_in(written)}
        for name, value in written.items():
            source, path = f"{key}.{name}", setting_of_variable(name)
            kind = TYPES.get(f"runners.{path}")
            if value in EMPTY:
                continue
            if not path or isinstance(value, dict):
                result.variables[source] = value
            elif kind is dict:
                yield source, path, dict(each.strip().rpartition(":")[::2] for each in str(value).split(","))
            else:
                yield source, path, str(value).split(",") if kind is list else value


def _older(table: Table, prefix: str, notes: Notes) -> Iterator[tuple[str, str, Any]]:
    """The settings that are written beside `runners.config`: each key, its place in config.toml, and its value."""
    for name, value in table.items():
        key = prefix + name
        if key == "config" or value in EMPTY:
            continue
        if key == "env" and isinstance(value, dict):
            value = [f"{variable}={as_text('' if text is None else text)}" for variable, text in value.items()]
        if key == "imagePullSecrets" and isinstance(value, list):  # as names, or as Kubernetes lists them
            value = [dig(each, "name") or each for each in value]
        if key in chart_keys.OLDER:
            yield f"runners.{key}", chart_keys.OLDER[key], value
        elif key in ("builds", "services", "helpers", "cache") and isinstance(value, dict):
            yield from _older(value, f"{key}.", notes)
        else:
            _unused(f"runners.{key}", value, notes)


def _set(runner: Table, path: str, value: Any, *, overwrite: bool) -> bool:
    """Sets a runner's setting, and tells whether it had another value."""
    *tables, key = path.split(".")
    for name in tables:
        if not isinstance(runner := runner.setdefault(name, {}), dict):
            return True
    before = runner.get(key)
    if overwrite or before in EMPTY:
        runner[key] = deepcopy(value)
    return before not in EMPTY and str(as_text(before)).rstrip("/") != str(as_text(value)).rstrip("/")


def _unused(key: str, value: Any, notes: Notes) -> None:
    if key in chart_keys.TO_DO:
        notes.to_do(key, *chart_keys.TO_DO[key])
    elif key in chart_keys.UNUSED:
        if dig(value, "enabled") is not False:
            notes.left_out(key, chart_keys.UNUSED[key])
    else:
        meant = nearest(key, chart_keys.ALL, 0.85) or nearest(f"runners.{key}", chart_keys.ALL, 1)
        fix = f'If you meant "{meant}", correct it and import again.' if meant else ""
        notes.left_out(key, "is not a value of the chart that warmfleet knows.", fix)
