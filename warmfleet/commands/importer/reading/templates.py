"""Files that Helm, Flux, Terraform or envsubst were to fill in. Plain look-ups are followed; nothing is evaluated.

A hole is the place of a value that such a tool would have written.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from warmfleet import credentials
from warmfleet.commands.importer.notes import PLACEHOLDER, Notes
from warmfleet.config.nested import Table, dig, mapped
from warmfleet.config.values import as_text
from warmfleet.errors import Refusal, refuse

# A pasted fragment may bring along its Markdown fence, and the dots where lines were cut.
_PASTED = re.compile(r"^[ \t]*(?:```\w*|\(\.\.\.\)|[ \t]\.\.\.|…)[ \t]*$", re.MULTILINE)
_BREAKS_SYNTAX = re.compile(r"\{\{.{0,500}?\}\}|\$\{[^{}\n]{1,200}\}")
# A number is valid wherever a hole can be, in TOML and in YAML: as a key, as a value and inside a string.
_MASK, _MASKED = "70918273{:06}645", re.compile(r"70918273(\d{6})645")
_DIRECTIVE = re.compile(r"^[ \t]*(?:\{\{.*\}\}|\{%.*%\}|%\{.*\})[ \t]*\r?$", re.MULTILINE)
_LOOKUP = re.compile(r"\{\{-? ?\.Values\.([\w.]+) ?(\| ?quote ?)?-?\}\}")
_LITERAL = re.compile(r'\{\{-? ?(?:`([^`]{0,500})`|"([^"\\\n]{0,500})") ?-?\}\}')
_COMMENT = re.compile(r"\{\{-? ?/\*.{0,2000}?\*/ ?-?\}\}", re.DOTALL)
# Only a deploy tool fills in these: Helm's objects, Jinja's bare names, and the marks of scripts and secret stores.
_DEPLOY_HOLE = re.compile(
    r"\{\{[^{}]{0,200}\.(?:Values|Release|Chart)\b.{0,300}?\}\}"
    r"|\{\{-? ?(?!(?:end|else)\b)[A-Za-z_][\w.]{0,100} ?(?:[|(\[].{0,300}?)?-?\}\}"
    r"|###\w{1,100}###|\b__[A-Z][A-Z\d_]{1,100}__\b|#\{[\w.]{1,100}\}#?|<path:[^<>]{1,200}>|\bref\+\w{1,20}://\S+"
)
# Other holes may be meant for a job: its variables, or a Go template for a program that it runs, such as docker.
_BRACES = re.compile(r"\{\{.{0,500}\}\}")
_HOLE = re.compile(rf"{_BRACES.pattern}|{_DEPLOY_HOLE.pattern}|\$\{{[^{{}}]{{1,200}}\}}|\$\w+|\$\(\w+\)|^<[\w -]+>$")


def parsed(text: str, file: str, parse: Callable[[str, str], Any]) -> Any:
    """Parses text that may be valid but for its holes, as in `limit = ${LIMIT}`. Each hole comes back as a string."""
    holes: list[str] = []

    def mask(match: re.Match[str]) -> str:
        holes.append(match[0])
        return _MASK.format(len(holes) - 1)

    def unmask(value: Any) -> Any:
        if isinstance(value, str | int) and _MASKED.search(str(value)):
            return _MASKED.sub(lambda m: holes[int(m[1])] if int(m[1]) < len(holes) else m[0], str(value))
        return value

    with suppress(Refusal):
        return parse(text, file)
    try:
        return mapped(parse(_BREAKS_SYNTAX.sub(mask, _PASTED.sub("", text)), file), lambda _, v: unmask(v), unmask)
    except Refusal:
        if found := re.search("\xa0", text):
            cause, fix = "has a no-break space, as web pages do.", "Retype it as a plain one."
        elif found := _DIRECTIVE.search(text):
            cause = "is a template directive, so the settings depend on how it is rendered."
            fix = "Import the rendered form: the output of `helm template`, or the config.toml in the manager's pod."
        else:
            raise
    line = text.count("\n", 0, found.start()) + 1
    raise refuse(cause, fix, at=f"{file}, line {line}")


def with_values(text: str, values: Table) -> str:
    """Fills in `{{ .Values.a.b }}` where the file itself has that value."""

    def look_up(match: re.Match[str]) -> str:
        value = as_text(dig(values, match[1]))
        is_plain = isinstance(value, str) and re.fullmatch(r'[^"\\\n]{0,500}', value)
        if not is_plain or credentials.is_secret(match[1], str(value)):
            return match[0]
        return f'"{value}"' if match[2] else str(value)

    text = _LOOKUP.sub(look_up, _COMMENT.sub(lambda match: "\n" * match[0].count("\n"), text))
    return _LITERAL.sub(lambda match: match[1] or match[2] or "", text)


def has_hole(text: str) -> bool:
    return bool(_HOLE.search(text))


def is_literal(text: str, notes: Notes) -> bool:
    """Whether the text can be copied as it is, because it has neither a hole nor a secret."""
    return not has_hole(text) and not notes.secrets.seen_in(text)


def marked(text: str, path: str, notes: Notes, holes: re.Pattern[str] = _HOLE) -> str:
    """The text with our placeholder in each hole."""
    if holes.search(text):
        notes.to_do(path, "has a placeholder whose value is not in this file.", f"Replace {PLACEHOLDER} with it.")
    return holes.sub(PLACEHOLDER, text)


def left_to_jobs(text: str, path: str, notes: Notes, *, script: bool = False) -> str:
    """The text of a setting in which each job expands its own variables. Only a deploy tool's holes are marked."""
    result = re.sub(r"\$(\$\{\w+\})", r"\1", text)
    if result != text:
        notes.changed(path, "$${NAME} is how Flux and Terraform escape ${NAME}, so it is now written that way.")
    if script:
        if _DEPLOY_HOLE.search(text):
            notes.to_do(path, "has a deploy tool's placeholder, which is copied as it is.", "Write in its value.")
        return result
    # No program reads a template out of an image's name or a path, but one may out of a variable or an annotation.
    if not re.search(r"environment|\.pod_annotations\.", path):
        result = marked(result, path, notes, _BRACES)
    result = marked(result, path, notes, _DEPLOY_HOLE)
    if kept := re.findall(r"(?<!\$)\$\{(?!CI_|GITLAB_)\w+\}", text) + _BRACES.findall(result):
        cause = f"has {', '.join(dict.fromkeys(kept))}, which is kept for each job to fill in."
        notes.to_do(path, cause, "If your deploy tool used to fill it in, write in the value.")
    return result
