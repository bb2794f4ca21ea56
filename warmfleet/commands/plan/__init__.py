"""`warmfleet plan`: check a stack file and explain it, with no credentials."""

import json
import sys
from datetime import UTC, datetime
from typing import Annotated

import typer

from warmfleet.commands import AsJson, StackFile
from warmfleet.commands.plan import data
from warmfleet.config import stack_file
from warmfleet.errors import refuse, suggest
from warmfleet.fleet.resolve import resolve

_AT = "Show this moment and its week, not now. ISO 8601, as in 2027-03-16T09:00+01:00. With no offset it is UTC."


def command(
    file: StackFile,
    at: Annotated[str | None, typer.Option(metavar="TIME", help=_AT)] = None,
    runner: Annotated[str | None, typer.Option(metavar="NAME", help="Show this runner alone.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check a stack, and show its capacity, warm slots and cost."""
    moment = datetime.now(UTC) if at is None else _moment(at)
    fleet = resolve(stack_file.read(file))
    if runner is not None and runner not in fleet.runners:
        raise refuse(f'there is no runner "{runner}".', suggest(runner, fleet.runners), at="--runner")
    runners = [each for each in fleet.runners.values() if runner in (None, each.name)]
    if as_json:
        print(json.dumps(data.of(fleet, runners, moment), indent=2))
        for warning in fleet.warnings:
            print(f"warning: {warning}", file=sys.stderr)
    else:
        from warmfleet.commands.plan import page  # Rich is slow to load, and JSON does not need it.

        page.show(fleet, runners, moment)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        fix = "Write it as 2027-03-16T09:00+01:00, or as 2027-03-16T08:00Z for UTC."
        raise refuse(f'"{text[:80]}" is not an ISO 8601 time.', fix, at="--at") from None
    if not 2000 <= moment.year <= 2099:
        raise refuse(f"the year {moment.year} is out of range.", "Use one from 2000 to 2099.", at="--at")
    if moment.tzinfo is None:
        print("--at has no offset, so it is read as UTC. For local time add one, as in +01:00.", file=sys.stderr)
        return moment.replace(tzinfo=UTC)
    return moment
