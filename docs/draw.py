"""Draws the README's two pictures, docs/plan.svg and docs/report.svg.

The report shows local times, so set the zone: TZ=UTC .venv/bin/python -m docs.draw
"""

import re
from datetime import datetime
from pathlib import Path

from rich.console import Console

from benchmarks import made_up_fleet
from warmfleet.commands.plan import page as plan_page
from warmfleet.commands.report import document, figures, record, sections
from warmfleet.config import stack_file
from warmfleet.fleet.resolve import resolve
from warmfleet.incluster import history
from warmfleet.text import page
from warmfleet.text.wrapping import WIDTH

DOCS = Path(__file__).parent
STACK = "examples/prefer-spot.yaml"


def show_plan(console: Console) -> None:
    fleet = resolve(stack_file.read(DOCS.parent / STACK))
    plan_page.show(fleet, fleet.active_runners, datetime.fromisoformat("2027-03-16T09:00+01:00"), console)


def show_report(console: Console) -> None:
    now, days = int(datetime.fromisoformat("2027-03-19T18:00Z").timestamp()), 30
    outage = now - 12 * made_up_fleet.DAY
    pages = made_up_fleet.history(900, now, days, slots=12, blind=range(outage, outage + 7200))
    period = record.read(map(history.tables, reversed(pages)), now, days)
    title, jobs, costs, week, advice = sections.of(figures.of(period, "made-up", days, []))
    shortened = [title, jobs, costs._replace(parts=costs.parts[:2]), week._replace(parts=week.parts[:1]), advice]
    page.show(document.for_terminal(shortened), console)


def main() -> None:
    for file, title, show in (
        ("plan.svg", f"warmfleet plan {STACK}", show_plan),
        ("report.svg", "warmfleet report (made-up jobs, shortened)", show_report),
    ):
        console = Console(record=True, width=WIDTH)
        show(console)
        # Rich's picture would fetch its font from another site.
        picture = re.sub(r"(?s)@font-face \{.*?\}", "", console.export_svg(title=title))
        (DOCS / file).write_text(picture, "utf-8")


if __name__ == "__main__":
    main()
