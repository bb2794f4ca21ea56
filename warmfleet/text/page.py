"""The parts of a page in a terminal, as `plan` and `status` print one. Colour only repeats what the words say."""

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.text import Text

from warmfleet.errors import Problem
from warmfleet.text import wrapping

MARGIN = 10
BARS = "▁▂▃▄▅▆▇"  # for the cells of a picture; a full block would run into the row above
NO_BAR = "·"


def show(parts: Iterable[Iterable[Text]], console: Console | None = None) -> None:
    (console or Console()).print(Text("\n\n").join(Text("\n").join(part) for part in parts), soft_wrap=True)


def lines(words: str, first: str = "", rest: str = "  ", style: str = "") -> list[Text]:
    return [Text(line, style) for line in wrapping.lines(words, first, rest)]


def field(label: str, values: Iterable[str]) -> Iterator[Text]:
    """The label in the margin, beside the first value."""
    for value in values:
        first, *rest = lines(value, f"  {label}".ljust(MARGIN), " " * (MARGIN + 2))
        first.stylize("cyan", 0, MARGIN if label else 0)
        yield from (first, *rest)
        label = ""


def problems(found: Iterable[Problem]) -> Iterator[Text]:
    return (Text(line) for each in found for line in wrapping.problem(each, "  ", "    "))
