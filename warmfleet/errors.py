"""How warmfleet says no: the place, the cause and the way out."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from warmfleet.credentials import redacted

MOST_SHOWN = 100


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong or, as a warning, one that may be meant."""

    path: str
    cause: str
    fix: str = ""
    warning: bool = False
    code: str = ""  # for a problem of a stack, from `config.codes`

    def __str__(self) -> str:
        first = f"{self.path}: {self.cause}" if self.path else self.cause
        if self.code:
            first += f" [{self.code}]"
        return printable("\n  ".join([first, *self.fix.splitlines()]))


class Refusal(ValueError):  # noqa: N818
    """Input that cannot work. Its text is for the user, and needs no traceback."""

    def __init__(self, *problems: Problem) -> None:
        lines = [str(problem) for problem in problems[:MOST_SHOWN]]
        if len(problems) > MOST_SHOWN:
            lines.append(f"And {len(problems) - MOST_SHOWN:,} more.")
        super().__init__("\n".join(lines))
        self.problems = problems


def refuse(cause: str, fix: str = "", *, at: str = "") -> Refusal:
    """A refusal for one reason. In a model's validator, `at` is relative to the value being validated."""
    return Refusal(Problem(at, cause, fix))


def errors_among(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if not problem.warning]


def printable(text: str) -> str:
    """The text with no credential, and nothing that a terminal would act on."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", redacted(text))


def one_line(text: str) -> str:
    """The text with no credential, and a space for each character that would break the line, hide or reorder it."""
    return "".join(each if each.isprintable() else " " for each in redacted(text))


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` most likely stands for, whatever its case and separators."""
    plain = {_plain(choice): choice for choice in choices}
    matches = difflib.get_close_matches(_plain(word), plain, n=1, cutoff=cutoff)
    return plain[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The way out of a misspelling: the nearest choice, or else all of them."""
    options = list(choices)
    match = nearest(word, options)
    return f'Did you mean "{match}"?' if match else f"Use one of: {', '.join(options)}."


def _plain(word: str) -> str:
    return re.sub(r"[-_ ]", "", word[:100].lower())
