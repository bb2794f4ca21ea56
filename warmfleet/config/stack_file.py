"""A stack file, read offline as Pulumi would read it. Encrypted values are left alone."""

import json
import re
from pathlib import Path
from typing import Any

from warmfleet.config import yaml_reader
from warmfleet.config.nested import as_list, merged, table_at
from warmfleet.config.source import UNREADABLE, Source
from warmfleet.config.values import as_text
from warmfleet.errors import refuse

# Pulumi hands a program its whole configuration in one environment variable, and this is Linux's limit on one.
MAX_CONFIG_BYTES = 128 * 1024


def read(path: Path) -> Source:
    return parse(yaml_reader.read_bytes(path), str(path), project_file(path.parent))


def project_file(folder: Path) -> Path | None:
    """The Pulumi.yaml of the stack files in a folder: beside them, or above them with a `stackConfigDir`."""
    folder = folder.resolve()
    for file in (parent / name for parent in (folder, *folder.parents) for name in ("Pulumi.yaml", "Pulumi.yml")):
        if file.is_file():
            stacks = file.parent / str(_project(file).get("stackConfigDir", ""))
            return file if folder in (file.parent, stacks.resolve()) else None
    return None


def first_document(text: bytes | str, name: str) -> Any:
    """Pulumi reads only the first document of a YAML file."""
    return next(iter(yaml_reader.documents(text, name)), None)


def has_no_config(document: object) -> bool:
    """Whether a stack file holds only what Pulumi keeps there, as after `pulumi stack init`."""
    of_pulumi = {"config", "encryptedkey", "encryptionsalt", "environment", "secretsprovider"}
    return isinstance(document, dict) and document.keys() <= of_pulumi and not document.get("config")


def parse(text: bytes | str, name: str, project_path: Path | None = None) -> Source:
    """A stack file's settings. `project_path` is its Pulumi.yaml, which names the project and may set shared keys."""
    project = _project(project_path) if project_path else {}
    namespace = str(project.get("name", "warmfleet"))
    document = first_document(text, name)
    shared = {
        key: declared.get("default", declared.get("value")) if isinstance(declared, dict) else declared
        for key, declared in table_at(project, "config").items()
    }
    _require_settings(document, name, project_has_some=bool(shared))
    inline, unseen = _environment(document.get("environment"))
    shared, inline = _qualified(shared, namespace), _qualified(inline, namespace)
    config = _qualified(table_at(document, "config"), namespace)
    # The stack's own keys merge into an environment's, and replace the project's whole.
    written = shared | merged(inline, config)
    values = {key: _without_ciphertext(value) for key, value in written.items()}
    secret_keys = frozenset(key for key in values if values[key] != written[key])
    if (size := _size_as_passed(values)) > MAX_CONFIG_BYTES:
        cause = f"its settings come to {size // 1024} KiB, and Pulumi can pass a program {MAX_CONFIG_BYTES // 1024}."
        raise refuse(cause, "Move long scripts from extraConfig into an image, or split the fleet in two.", at=name)
    # Pulumi passes a top-level scalar as a string.
    passed = {key: as_text(value) for key, value in values.items()}
    return Source(passed, secret_keys, namespace, unseen, written, frozenset(shared.keys() - {*inline, *config}))


def _require_settings(document: Any, name: str, *, project_has_some: bool) -> None:
    """Refuses a file that is not a stack file, or that has its settings where Pulumi would not read them."""
    config = table_at(document, "config")
    is_set_elsewhere = has_no_config(document) and (project_has_some or document.get("environment"))
    if not (config or is_set_elsewhere) or "runtime" in document:
        fix = "Give a stack file, such as Pulumi.dev.yaml, with its settings under `config:`."
        raise refuse("has no stack settings.", fix, at=name)
    if strays := [key for key in document if key.startswith(("warmfleet:", "gcp:"))]:
        raise refuse(f"Pulumi ignores {', '.join(strays)} outside `config:`.", "Indent it under `config:`.", at=name)
    if isinstance(config.get("warmfleet"), dict):
        fix = "Write each as a key of its own under `config:`, as in `warmfleet:runners:`."
        raise refuse("Pulumi does not read settings that are nested under `warmfleet:`.", fix, at=name)


def _environment(environment: object) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The keys that `environment:` spells out, and the names of what only Pulumi can open or work out."""
    imports = environment.get("imports") if isinstance(environment, dict) else environment
    unseen: list[str] = []
    for each in filter(None, as_list(imports)):
        # An import is a name, or a mapping from its name to its options.
        unseen += each if isinstance(each, dict) else [str(each)]
    spelt = table_at(environment, "values.pulumiConfig")
    computed = [key for key, value in spelt.items() if re.search(r'\$\{|"fn::', json.dumps(value))]
    return {key: spelt[key] for key in spelt if key not in computed}, (*unseen, *computed)


def _qualified(config: dict[str, Any], namespace: str) -> dict[str, Any]:
    """The settings by their full keys. A key that is written with no namespace is in the project's."""
    return {key if ":" in key else f"{namespace}:{key}": value for key, value in config.items()}


def _size_as_passed(values: dict[str, object]) -> int:
    """Pulumi passes the settings as JSON within JSON. Secrets cannot be read here, so they are not counted."""
    compact = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
    return len(compact({k: v if isinstance(v, str) else compact(v) for k, v in values.items()}).encode())


def _project(path: Path) -> dict[str, Any]:
    project = first_document(yaml_reader.read_bytes(path), str(path))
    return project if isinstance(project, dict) else {}


def _without_ciphertext(value: object) -> object:
    if isinstance(value, list):
        return [_without_ciphertext(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    if list(value) == ["secure"] and isinstance(value["secure"], str):
        return UNREADABLE
    return {key: _without_ciphertext(inner) for key, inner in value.items()}
