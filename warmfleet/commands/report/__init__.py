"""`warmfleet report`: what happened. It reads the watcher's history alone, with no stack file and no Pulumi."""

from typing import Annotated

import typer

from warmfleet.commands import AsJson, Context, FleetId
from warmfleet.commands.report import document, figures, record, sections
from warmfleet.errors import refuse
from warmfleet.live import api, fleets, history
from warmfleet.text import data, page

_MOST_DAYS = 366


def command(
    days: Annotated[int, typer.Option(metavar="N", min=1, max=_MOST_DAYS, help="How far back to look.")] = 30,
    context: Context = None,
    fleet: FleetId = None,
    as_json: AsJson = False,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown, to send on.")] = False,
) -> None:
    """Show what a deployed fleet's jobs waited and cost."""
    if as_json and as_markdown:
        raise refuse("cannot be given with --json.", "Choose one of them.", at="--markdown")
    cluster = api.connect(context, rights=history.RIGHTS)
    deployed = fleets.find(cluster, fleet)
    period = record.read(history.tables(cluster, deployed.id), cluster.now.timestamp(), days)
    report = figures.of(period, deployed.id, days, deployed.namespaces)
    if as_json:
        print(data.dumps(data.of(report)))
    elif as_markdown:
        print(document.as_markdown(sections.of(report)))
    else:
        page.show(document.for_terminal(sections.of(report)))
