"""Words for a terminal of 80 columns. It needs no Rich, which is slow to load."""

import re
import textwrap

from warmfleet.errors import Problem, printable

WIDTH = 80
# A line of a fix that begins so is a command, which must stay fit to paste.
_COMMANDS = ("Run: ", "See: ")


def lines(words: str, first: str = "", rest: str = "  ") -> list[str]:
    if re.fullmatch(r"https?://\S+", words) and not first.strip():  # A link works only on one line.
        return [first[: max(0, WIDTH - len(words))] + printable(words)]
    return textwrap.wrap(printable(words), WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def problem(it: Problem, first: str, rest: str) -> list[str]:
    """Its cause, and each line of its fix below that."""
    cause, *fixes = map(str.strip, str(it).splitlines())
    result = lines(cause, first, rest)
    for fix in fixes:
        result += _command(fix, rest) if fix.startswith(_COMMANDS) else lines(fix, rest, rest)
    return result


def _command(line: str, indent: str) -> list[str]:
    """A command as lines. It is broken only between its words, and with the backslash that a shell needs."""
    if len(indent + line) <= WIDTH:
        return [indent + line]
    first, *words = re.findall(r"""(?:'[^']*'|"[^"]*"|\S)+""", line)
    result = [indent + first]
    for word in words:
        if len(f"{result[-1]} {word} \\") > WIDTH:
            result[-1] += " \\"
            result.append(f"{indent}     {word}")
        else:
            result[-1] += f" {word}"
    return result
