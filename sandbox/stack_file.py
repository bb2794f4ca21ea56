"""The sandbox's copy of a stack file: dummy secrets in, the real secrets provider out, and the rest as typed.

ruamel.yaml writes back the comments, and values such as `no`, `07:00` or a date, as it found them.
"""

import io
import json
import re
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import Reader, ReaderError

from .api import Json
from .errors import SandboxError
from .passphrase import encryption_salt, is_ours, secret

_LARGEST = 1 << 20
_CACHE_KEY = re.compile(r"""\b(?:\w+Key|AccessID|AccountName|SessionToken|CredentialsFile) *= *\\?["']\$\{(\w+)\}""")


def load(file: Path) -> Json:
    """A stack file's `config` mapping, to change and then give to a Sandbox."""
    return dict(json.loads(json.dumps(_document(read(file))["config"], default=str)))


def dummy_token(runner: str) -> str:
    return f"glrt-sandbox-dummy-token-{runner}"


def read(file: Path) -> str:
    """The text of a stack file. One that is not YAML is refused."""
    try:
        with file.open("rb") as stream:
            data = stream.read(_LARGEST + 1)
        if len(data) > _LARGEST:
            raise SandboxError("it is over 1 MiB, which is too large for a stack file.")
        text = data.decode(Reader(data).encoding or "utf-8")
        _document(text)
    except OSError as error:
        raise SandboxError(f"{file}: {error.strerror}.") from error
    except (UnicodeError, ReaderError) as error:
        raise SandboxError(f"{file}: this is not UTF-8 text. Save it as UTF-8.") from error
    except SandboxError as error:
        raise SandboxError(f"{file}: {error}") from error
    return text


def config_of(text: str) -> Json:
    """The `config` mapping, with each scalar but null as the text that Kubernetes would get."""
    return dict(_as_text(_document(text)["config"], {}))


def at(value: Any, *keys: str) -> Any:
    """The value at a path, or None: the file may hold anything, and judging it is the program's job."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def setting(config: Json, name: str) -> Any:
    """Pulumi puts a key with no namespace in the project's."""
    return config.get(f"warmfleet:{name}", config.get(name))


def runners_of(config: Json) -> Json:
    """Each runner's settings, with the defaults filled in."""
    runners, defaults = setting(config, "runners"), setting(config, "runnerDefaults")
    named = runners if isinstance(runners, dict) and runners else {"default": None}
    return {name: _over(defaults, runner or {}) for name, runner in named.items()}


def sandbox_copy(text: str, *, add_secrets: bool = True) -> str:
    document = _document(text)
    config = document["config"]
    # These keys lead to the user's key service, cloud credentials or cluster.
    for key in ("secretsprovider", "encryptedkey", "environment"):
        document.pop(key, None)
    config.pop("kubernetes:kubeconfig", None)
    document["encryptionsalt"] = encryption_salt()

    _replace_secrets(config, [], set())
    if add_secrets:
        _add_missing_secrets(config, text)
    copy = io.StringIO()
    _yaml().dump(document, copy)
    return copy.getvalue()


def _add_missing_secrets(config: Json, text: str) -> None:
    """A dummy for each runner token, registry login and cache key that the stack needs and does not have."""
    for name, runner in runners_of(config).items():
        if not at(runner, "external"):
            _add_dummy(config, "runnerTokens", name)
        if isinstance(hosts := at(runner, "registries"), list):
            for host in hosts:
                _add_dummy(config, "registryLogins", str(host))
    for name in _CACHE_KEY.findall(text):
        if not at(setting(config, "manager"), "secretsFrom", name):
            _add_dummy(config, "managerSecrets", name)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, sys.maxsize
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _document(text: str) -> Json:
    # Pulumi allows a tab anywhere but in a line's indent, and ruamel.yaml does not.
    spaced = re.sub(r"(?m)(?<=\S)[ \t]+|^[ \t]+(?=\r?$)", lambda blank: blank[0].replace("\t", " "), text)
    try:
        document = next(_yaml().load_all(spaced), None)
    except MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}" if error.problem_mark else "it"
        hints = {"\n\t": " Indent with spaces, not tabs.", "\xa0": " Retype its non-breaking spaces as plain ones."}
        hint = "".join(advice for sign, advice in hints.items() if sign in text)
        # The error for a key that comes twice goes on to quote its values.
        problem = str(error.problem).partition(" with value")[0]
        raise SandboxError(f"{line} is not valid YAML: {problem}.{hint}") from error
    except (YAMLError, RecursionError, ValueError) as error:
        raise SandboxError(f"it cannot be read as YAML: {error}.") from error
    if not isinstance(document, dict) or not isinstance(document.get("config"), dict):
        raise SandboxError("a stack file needs a `config:` mapping at its top level. See examples/minimal.yaml.")
    return document


def _as_text(value: Any, done: dict[int, Any]) -> Any:
    """The value with its scalars as text. `done` remembers each collection, so that a YAML alias is not expanded."""
    if value is None:
        return None
    if not isinstance(value, dict | list):
        return json.dumps(value) if isinstance(value, bool) else str(value)
    if id(value) not in done:
        done[id(value)] = None
        if isinstance(value, dict):
            done[id(value)] = {str(key): _as_text(inner, done) for key, inner in value.items()}
        else:
            done[id(value)] = [_as_text(inner, done) for inner in value]
    return done[id(value)]


def _over(default: Any, own: Any) -> Any:
    """A runner's own value laid over the default: mappings merge, and a null removes a key."""
    if not isinstance(default, dict) or not isinstance(own, dict):
        return own
    both = {**default, **{key: _over(default.get(key), value) for key, value in own.items()}}
    return {key: value for key, value in both.items() if value is not None}


def _replace_secrets(value: Any, path: list[str], seen: set[int]) -> None:
    if not isinstance(value, dict | list) or id(value) in seen:
        return
    seen.add(id(value))
    if path and isinstance(value, dict) and list(value) == ["secure"] and isinstance(value["secure"], str):
        if not is_ours(value["secure"]):
            value.update(_dummy(path[0], path[-1]))
        return
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        _replace_secrets(inner, [*path, str(key)], seen)


def _add_dummy(config: Json, key: str, name: str) -> None:
    """Add a dummy secret under `key`. Anything that the file already has there stays, however wrong it is."""
    key = key if key in config else f"warmfleet:{key}"
    if config.get(key) is None:
        config[key] = {}
    if isinstance(config[key], dict):
        config[key].setdefault(name, _dummy(key, name))


def _dummy(key: str, name: str) -> Json:
    values = {"runnerTokens": dummy_token(name), "registryLogins": "sandbox:dummy"}
    return secret(values.get(key.removeprefix("warmfleet:"), "sandbox-dummy-secret"))
