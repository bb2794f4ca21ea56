"""`warmfleet status`: why is my job waiting? It reads the cluster alone, with no stack file and no Pulumi."""

import typer

from warmfleet.commands import AsJson, Context, FleetId
from warmfleet.commands.status import health, mismatch, page, report, snapshot
from warmfleet.live import api
from warmfleet.text import data


def command(context: Context = None, fleet: FleetId = None, as_json: AsJson = False) -> None:
    """Show what a deployed fleet is doing; exit 1 if unhealthy."""
    seen = snapshot.take(api.connect(context), fleet)
    state = report.of(seen)
    problems = [*health.problems(state), *mismatch.of(seen)]
    if as_json:
        print(data.dumps({"healthy": not problems, **data.of(state), "problems": list(map(data.of, problems))}))
    else:
        page.show(state, problems)
    raise typer.Exit(1 if problems else 0)
