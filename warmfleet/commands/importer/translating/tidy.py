"""A table as the runner would take it: keys in their right case, values of their right type, nothing empty.

A key that the runner ignored stays ignored, since correcting it would move or resize jobs unasked.
"""

import re
from typing import Any

from pydantic import TypeAdapter, ValidationError

from warmfleet import credentials
from warmfleet.commands.importer.notes import Notes
from warmfleet.commands.importer.reading import templates
from warmfleet.config import toml_keys
from warmfleet.config.extra_config import MAX_LENGTH
from warmfleet.config.nested import Table, as_list
from warmfleet.config.toml_keys import KUBERNETES
from warmfleet.config.toml_schema import KEYS, RENAMED, TYPES
from warmfleet.config.values import as_text
from warmfleet.errors import nearest

_PULL_POLICIES = {"Always": "always", "IfNotPresent": "if-not-present", "Never": "never"}
_READERS: Any = {kind: TypeAdapter(kind, config={"allow_inf_nan": False}) for kind in (bool, int, float)}
_PLACEMENT = re.compile(rf"{KUBERNETES}\.(?:node_selector|node_tolerations|affinity)\b")
# In these settings, the runner or the job's shell expands the job's variables.
_EXPANDED = re.compile(
    r"environment|\.(?:helper_)?image$|_flavor$|_dir$|\.pod_(?:labels|annotations)\.|\.services\[\]|_path$|pvc\[\]\.name"
)
_SCRIPT = re.compile(r"_script$|\.(?:command|entrypoint)\[\]$")
_AMOUNT = re.compile(r"_(?:request|limit)(?:_overwrite_max_allowed)?$")
# These settings take any text, unlike an image, a path or a size.
_FREE_TEXT = re.compile(
    rf"{_SCRIPT.pattern}|_url$|\.(?:container_lifecycle|pod_annotations|volume_attributes|referees|experimental)\."
)
_FORMS = toml_keys.TYPE_NAMES | {float: "a number"}


def tidy(table: Table, path: str, notes: Notes) -> Table:
    """A tidy copy of the table. `path` is its place in config.toml, as in `runners`."""
    result = {}
    known = KEYS.get(path, {"*": "*"})
    for written, value in table.items():
        if "*" in known:  # a map, in which an empty value has a meaning
            key = _text(written, f"{path}.", notes)
            value = _value("" if value is None else value, f"{path}.{written}", TYPES.get(f"{path}.*", object), notes)
            if key is not None and value is not None:
                result[key] = value
        elif key := _key(written, value, path, notes):
            inner = f"{path}.{key}".lstrip(".")
            # A key that only warmfleet may set is never copied, so its value needs no tidying.
            is_raw = TYPES[inner] is object and key not in toml_keys.KNOWN.get(path, ())
            value = value if is_raw or value is None else _value(value, inner, TYPES[inner], notes)
            # An empty selector in a pod affinity term stands for all pods, or all namespaces.
            if not is_empty(value) or (value == {} and key in ("label_selector", "namespace_selector")):
                result[key] = value
    return result


def is_empty(value: Any) -> bool:
    """A table of empty tables is empty too. A table with an empty string is not, as that may be a label's value."""
    if isinstance(value, dict):
        return all(inner != "" and is_empty(inner) for inner in value.values())
    return value in (None, "", [])


def _key(written: str, value: Any, path: str, notes: Notes) -> str | None:
    at = f"{path}.{written}".lstrip(".")
    if key := KEYS[path].get(written.lower()):
        return key
    if key := RENAMED.get(at.lower()):
        notes.changed(at, f"is now called {key}.")
        return key
    if is_empty(value):
        return None
    if meant := nearest(written, KEYS[path].values(), 0.8):
        fix = f'If you meant "{meant}", correct it and import again.'
    elif written in KEYS[""]:
        fix = "If you want it, move it to the top of config.toml and import again."
    elif home := next((table for table in ("runners", KUBERNETES) if written in KEYS[table]), None):
        fix = f"If you want it, move it under [{home}] and import again."
    elif written in ("tags", "tag_list", "run_untagged", "locked"):
        fix = "Set it in GitLab, on the runner's page."
    else:
        fix = ""
    if "node_selector_terms" in path:
        raise notes.stop(at, "is not a setting, which leaves it unclear where jobs may run.", fix or "Remove it.")
    notes.left_out(at, f"is not a setting of GitLab Runner {toml_keys.VERSION} there, so it is ignored.", fix)
    return None


def _value(value: Any, path: str, kind: type, notes: Notes) -> Any:
    """The value as that type, or None if it is left out."""
    if kind is object:
        kind = type(value) if isinstance(value, dict | list | bool | int) else str
    if kind is list:
        items = [] if is_empty(value) else as_list(value)
        # A command is judged whole, because only the argument before a password may show what it is.
        if path.endswith((".command", ".entrypoint")) and _holds_secret(" ".join(map(str, items)), f"{path}[]", notes):
            return None
        tidied = (_value(item, f"{path}[]", TYPES.get(f"{path}[]", object), notes) for item in items)
        return [item for item in tidied if item not in (None, {})]
    if kind is dict and isinstance(value, list) and len(value) <= 1:  # [[table]] was written for [table]
        value = value[0] if value else {}
    if kind is dict and (isinstance(value, dict) or value == ""):
        return tidy(value or {}, path, notes)
    if kind is dict or isinstance(value, dict | list):
        return _wrong(path, kind, notes)
    text = str(as_text(value))
    needs_value = kind is not str or _AMOUNT.search(path)
    if needs_value and templates.has_hole(text) and not _PLACEMENT.match(path):
        notes.to_do(path, "is left out: its placeholder's value is not in this file.", "Write it in and import again.")
        return None
    if kind is str or not text:
        return _text(text, path, notes)
    try:
        return _READERS[kind].validate_python(text)
    except ValidationError:
        return _wrong(path, kind, notes)


def _wrong(path: str, kind: type, notes: Notes) -> Any:
    if _PLACEMENT.match(path):
        fix = "Correct it and import again. A key with a dot in it needs quotes."
        raise notes.stop(path, f"is not {_FORMS[kind]}, which leaves it unclear where jobs may run.", fix)
    notes.left_out(path, f"is not {_FORMS[kind]}, as the runner requires.", "Correct it and import again.")


def _text(text: str, path: str, notes: Notes) -> str | None:
    if len(text) > MAX_LENGTH:
        raise notes.stop(path, f"is over the limit of {MAX_LENGTH:,} characters.", "Move it into the jobs' image.")
    if path.endswith("environment[]"):  # the module `extra` takes out the secrets among these
        return text
    if path.endswith(("pull_policy", "pull_policy[]", "pull_policies[]")) and text in _PULL_POLICIES:
        cause = "is spelt as in Kubernetes, for which the runner fails every job. It is read as meant."
        notes.changed(path.removesuffix("[]"), cause)
        return _PULL_POLICIES[text]
    if text and _holds_secret(text, path, notes):
        return None
    if _SCRIPT.search(path) or _EXPANDED.search(path):
        return templates.left_to_jobs(text, path, notes, script=bool(_SCRIPT.search(path)))
    return templates.marked(text, path.rstrip("."), notes)


def _holds_secret(text: str, path: str, notes: Notes) -> bool:
    """Whether the text may hold a secret. If so, a note says that it is left out."""
    # A label's key, or a key of a mounted Secret, says nothing about the value beside it.
    name = "" if _PLACEMENT.match(path) or ".items." in path else path.rpartition(".")[2]
    by_place = path.lower() in toml_keys.CREDENTIALS or path.endswith(".http_headers[].value")
    by_look = _FREE_TEXT.search(path) and credentials.may_hold_secret(text)
    if not (by_place or by_look or credentials.is_secret(name, text) or notes.secrets.seen_in(text)):
        return False
    if _PLACEMENT.match(path):
        raise notes.stop(path, "seems to hold a secret.", "Take it out and import again.")
    if path.startswith("runners.cache."):
        notes.left_out(path, "is a credential, and config.toml is not a secret.")
    else:
        fix = "Add the setting to extraConfig without it."
        if path.endswith("_script"):
            fix = "Put the secret in jobSecrets, then add the script to extraConfig with a $VARIABLE in its place."
        notes.to_do(path.removesuffix("[]"), "is left out, as it may hold a secret.", fix)
    return True
