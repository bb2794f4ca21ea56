"""GitLab's Markdown. What a user wrote passes through `code`, `text` or `block`, and so stays text.

None of them lets it begin a line, which is the only place where GitLab looks for a /quick action.
"""

import re
import textwrap
from collections.abc import Iterable, Sequence

from warmfleet.credentials import redacted
from warmfleet.errors import one_line

NOTE_LIMIT = 1_000_000  # GitLab's, in characters; we count bytes, which are never fewer
_LONGEST_VALUE = 500
# Text that GitLab cannot take for markup, an emoji, a link or a reference. A colon may stand in a time or before a
# space, and an underscore inside a word.
_PLAIN = re.compile(r"(?:[A-Za-z0-9 ,.;=/()+–-]|(?<=\d):(?=\d\d\b(?!:))|:(?= )|(?<=[a-z])_(?=[A-Za-z]))*")
_CUT = "\n\n**The rest is left out: it is too long for a GitLab note.**"


def code(value: object) -> str:
    """A code span, between more backticks than the value has in a row."""
    words = one_line(str(value)).strip() or '""'
    if len(words) > _LONGEST_VALUE:
        words = f"{words[:_LONGEST_VALUE]}…"
    ticks = "`" * (1 + max(map(len, re.findall("`+", words)), default=0))
    space = " " if "`" in words else ""
    return f"{ticks}{space}{words}{space}{ticks}"


def listed(values: Iterable[object]) -> str:
    return ", ".join(map(code, values))


def text(value: object) -> str:
    """A value for a table's cell or the middle of a line. It is left as it is if that is safe, and is else code."""
    return str(value) if _PLAIN.fullmatch(str(value)) and redacted(str(value)) == str(value) else code(value)


def money(figure: object) -> str:
    """The figure with its dollar signs escaped, since GitLab would take $12 for a link to a snippet."""
    return str(figure).replace("$", "\\$")


def block(messages: Iterable[object]) -> str:
    """A code block. It is indented rather than fenced, so that there is no fence for a message to close."""
    lines = (one_line(line) for message in messages for line in str(message).splitlines())
    wrapper = textwrap.TextWrapper(100, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)
    return textwrap.indent("\n".join(map(wrapper.fill, lines)), "    ")


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"


def cut(page: str, limit: int) -> str:
    """The whole lines that fit in so many bytes, with nothing left open."""
    if len(page.encode()) < limit:
        return page
    close = "\n\n</details>"
    kept = page.encode()[: limit - len(_CUT + close) - 1].rpartition(b"\n")[0].decode()
    is_open = kept.count("\n<details>") > kept.count("\n</details>")
    return kept + (close if is_open else "") + _CUT
