"""YAML as Pulumi reads it, within limits. PyYAML alone takes `no` for false and `07:00` for 420."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from warmfleet.errors import refuse

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 40
MAX_VALUES = 200_000  # with every alias written out
_TAG = "tag:yaml.org,2002:"


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """The file's content. A file that is too large is refused without being read to its end."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise refuse(f"cannot be read: {error.strerror}.", "Check the path.", at=str(path)) from None
    if len(data) > limit:
        raise refuse(f"is over the limit of {limit // 2**20} MiB.", "Is it the right file?", at=str(path))
    return data


def documents(text: bytes | str, name: str, repeated: Callable[[str, int], None] | None = None) -> list[Any]:
    """Every document in the text. Errors name the line but never quote it, as it may hold a secret.

    A key that comes twice is an error, unless `repeated` is there to be told its name and line. Then the last counts.
    """
    try:
        _check_limits(text, name)
        loader, found = _Loader(text), []
        loader.repeated = repeated
        while loader.check_data():  # type: ignore[no-untyped-call]
            found.append(loader.get_data())
        return found
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        fix = (
            "Indent with plain spaces, not tabs or the no-break spaces that come with a paste.\n"
            "Put each key once, and quote values that begin with * or !, or hold ': '."
        )
        raise refuse(f"is not valid YAML: {error.problem}.", fix, at=name + line) from None
    except yaml.YAMLError:
        raise refuse("is not UTF-8 text.", "Save it as UTF-8.", at=name) from None


def _check_limits(text: bytes | str, name: str) -> None:
    """Counts what the text stands for without building it, so that a few aliases cannot fill the memory."""
    total = 0  # of the values so far, where a long scalar counts as several
    anchors: dict[str | None, tuple[int, int]] = {}  # the size and the depth of what each anchor stands for
    opened: list[tuple[str | None, int]] = []  # for each list or map that is open: its anchor, and `total` at its start
    depths = [0]  # for the document and each of those: how deep its content goes so far
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            depths.append(0)
            anchors[event.anchor] = MAX_VALUES, 0  # an alias inside its own anchor has no end
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, start), depth = opened.pop(), depths.pop() + 1
            anchors[anchor] = total - start, depth
            depths[-1] = max(depths[-1], depth)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = 1 + len(event.value) // 64, 0
            total += anchors[event.anchor][0]
        elif isinstance(event, yaml.AliasEvent):
            size, depth = anchors.get(event.anchor, (1, 0))
            total += size
            depths[-1] = max(depths[-1], depth)
        if len(opened) + depths[-1] > MAX_DEPTH:
            raise refuse(f"is nested over the limit of {MAX_DEPTH} levels.", "No setting is; check the file.", at=name)
        if total > MAX_VALUES:
            cause = f"holds over the limit of {MAX_VALUES:,} values, with its aliases written out."
            raise refuse(cause, "Look for an alias that repeats other aliases, or itself.", at=name)


class _Loader(yaml.CSafeLoader):
    repeated: Callable[[str, int], None] | None = None
    yaml_implicit_resolvers: dict[Any, Any] = {}
    # The loader builds only the kinds of value that JSON has.
    yaml_constructors = {
        tag: constructor
        for tag, constructor in yaml.CSafeLoader.yaml_constructors.items()
        if tag in [_TAG + name for name in ("null", "str", "seq", "map")]
    }

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Keeps each key as the text that was typed, and finds any that comes twice."""
        if getattr(node, "flattened", False):
            return
        node.flattened = True  # type: ignore[attr-defined]
        seen = set()
        for index, (key, value) in enumerate(node.value):
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key is a map", problem_mark=key.start_mark)
            if key.value in seen:
                if not self.repeated:
                    problem = f'the key "{key.value}" comes twice'
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                self.repeated(key.value, key.start_mark.line + 1)
            seen.add(key.value)
            if key.tag != _TAG + "merge":
                node.value[index] = yaml.ScalarNode(_TAG + "str", key.value, key.start_mark, key.end_mark), value
        super().flatten_mapping(node)


def _number(_: _Loader, node: yaml.ScalarNode) -> int | float:
    """A number as Go reads it: 010 is octal, and 2.0 reaches a program as 2."""
    text = node.value.replace("_", "")
    try:
        return int(re.sub(r"^([-+]?)0(?=[0-7]+$)", r"\g<1>0o", text), 0)
    except ValueError:
        number = float(text)
        return int(number) if number.is_integer() else number


def _other_tag(_: _Loader, __: str, node: yaml.Node) -> None:
    """The tag is not quoted back: it may be a password that begins with `!`."""
    raise yaml.MarkedYAMLError(problem="a value that begins with ! is read as a tag", problem_mark=node.start_mark)


_DIGITS = r"\d[\d_]{0,40}"
for _name, _pattern in {
    "null": r"~|null|Null|NULL|",
    "switch": r"true|True|TRUE|false|False|FALSE",
    "merge": r"<<",
    "number": rf"[-+]?(?:0x[\da-fA-F]{{1,16}}|0o[0-7]{{1,22}}|0b[01]{{1,64}}"
    rf"|(?:{_DIGITS}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d\d?)?)",
}.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(f"(?:{_pattern})$", re.ASCII), None)
_Loader.add_multi_constructor("", _other_tag)
_Loader.add_constructor(_TAG + "number", _number)
_Loader.add_constructor(_TAG + "switch", lambda _, node: node.value.lower() == "true")
