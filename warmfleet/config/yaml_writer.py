"""YAML for people to keep in a stack file, written so that PyYAML and Pulumi read it alike."""

import re
from typing import Any

import yaml

_TAG = "tag:yaml.org,2002:"


def text(key: str, settings: dict[str, Any]) -> str:
    """The settings under one key, each on a line of its own. Further in, a flat list or map takes one line."""
    document = {key: settings}
    return yaml.dump(document, Dumper=_Dumper, default_flow_style=None, sort_keys=False, allow_unicode=True, width=110)


class _Dumper(yaml.SafeDumper):
    def serialize(self, node: yaml.Node) -> None:
        """The settings under the one top key are never put on one line, however flat they are."""
        [(_, settings)] = node.value
        settings.flow_style = False
        super().serialize(node)

    def ignore_aliases(self, data: Any) -> bool:
        """A value that comes twice is written out twice, with no anchor."""
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        """A list is indented under its key."""
        super().increase_indent(flow, indentless=False)

    def represent_text(self, value: str) -> yaml.Node:
        return self.represent_scalar(_TAG + "str", value, style="|" if "\n" in value else None)

    def analyze_scalar(self, scalar: str) -> Any:
        """Quotes are double, and a script is a block. PyYAML alone would quote it for one tab or trailing space."""
        analysis = super().analyze_scalar(scalar)
        analysis.allow_block = bool(scalar) and re.sub("[\t\n]", "", scalar).isprintable()
        analysis.allow_single_quoted = False
        return analysis


_Dumper.add_representer(str, _Dumper.represent_text)
# Pulumi takes more words for switches and numbers than PyYAML does, such as `y` and `1e3`. This has them quoted.
_Dumper.add_implicit_resolver(_TAG + "float", re.compile(r"(?:[yYnN]|[-+.]*\d.*(?<![hmskiMGT%]))$"), None)
