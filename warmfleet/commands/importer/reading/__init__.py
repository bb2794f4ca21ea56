"""The first step: from a file to the installations in it."""

import io
import json
import re

from warmfleet.commands.importer.notes import Notes
from warmfleet.commands.importer.reading import chart, chart_keys, manifests, templates
from warmfleet.commands.importer.reading.installation import Installation, from_toml
from warmfleet.commands.importer.reading.templates import has_hole, is_literal
from warmfleet.errors import refuse

__all__ = ["Installation", "chart_keys", "has_hole", "installations", "is_literal", "manifests", "templates"]

_GIVE_VALUES = "Import the release's values: helm get values RELEASE -n NAMESPACE -o yaml"
_GIVE_TOML = "Import the config.toml that the manager runs with. It is in the manager's pod, under ~/.gitlab-runner."
# These kinds of file are not read. Each has a pattern that gives it away, its name, and what to give in its place.
_NOT_READ = (
    (r"^(?:resource|module|data|variable|locals|terraform|provider)\b[^\n:=]*\{", "Terraform", _GIVE_VALUES),
    (r"\A(?=(?s:.*)apps\.gitlab\.com/)(?s:.*)\bkind\W{2,5}Runner\b", "the GitLab Operator's Runner", _GIVE_TOML),
    (r"\A(?:#!/.*sh\b|(?:#.*\n|\s)*+helm )", "a shell script", _GIVE_VALUES),
    (r"^ +warmfleet:\w+:", "a stack file", "Give it to `warmfleet plan`."),
)


def installations(data: bytes, file: str, notes: Notes) -> list[Installation]:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeError:
        raise refuse("is not UTF-8 text.", "Save it as UTF-8.", at=file) from None
    if _is_toml(text) or file.endswith(".toml"):
        found = [from_toml(text, file, notes)]
    else:
        for pattern, what, fix in _NOT_READ:
            if re.search(pattern, text, re.MULTILINE):
                raise refuse(f"is {what}, which import does not read.", fix, at=file)
        releases = manifests.releases(text, file, notes)
        found = [chart.installation(each, file, notes.about(each.name, among=len(releases))) for each in releases]
    if not any(each.runners for each in found):
        fix = f"Give a config.toml with [[runners]], or YAML that has the gitlab-runner chart's values.\n{_GIVE_VALUES}"
        raise refuse("has no runner settings.", fix, at=file)
    return found


def _is_toml(text: str) -> bool:
    """The first line that is not a comment decides, since a pasted fragment may have any file name."""
    first = re.search(r"^[ \t]*([^\s#{%`].*)", text, re.MULTILINE)
    return bool(first and re.match(r"""\[+[ "']*[a-zA-Z]|(?:[\w.-]+|"[^"]*")[ \t]*=""", first[1]))
