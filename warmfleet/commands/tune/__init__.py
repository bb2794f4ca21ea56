"""`warmfleet tune`: the cheapest `warm:` block that starts a given share of a team's jobs at once."""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

import typer
from rich.console import Console
from rich.progress import Progress

from warmfleet.commands import Context, FleetId, StackFile, duration
from warmfleet.commands.tune import block, report
from warmfleet.commands.tune.sources import jobs_csv
from warmfleet.commands.tune.tuning import tune
from warmfleet.config import stack_file
from warmfleet.config.codes import Warn
from warmfleet.errors import refuse, suggest
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.resolve import resolve
from warmfleet.replay import history, model
from warmfleet.text import wrapping
from warmfleet.text.words import counted

_RATE_HELP = "Of jobs that must not wait for a node; the runner's own, or 0.9, by default."
_WEEKS = 8
_WEEKS_HELP = f"How far back to fetch; {_WEEKS} by default."


def command(
    stack: StackFile,
    runner: Annotated[str | None, typer.Option(metavar="NAME", help="The runner, if the stack has several.")] = None,
    warm_rate: Annotated[str | None, typer.Option(metavar="SHARE", help=_RATE_HELP)] = None,
    jobs: Annotated[Path | None, typer.Option(metavar="CSV", help="History, with created_at and duration_s.")] = None,
    jobs_timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="Of CSV times with no offset.")] = None,
    runner_id: Annotated[list[int] | None, typer.Option(metavar="ID", help="Fetch a GitLab runner's jobs.")] = None,
    project: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Fetch a project's jobs.")] = None,
    group: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Fetch all of a group's jobs.")] = None,
    weeks: Annotated[int | None, typer.Option(min=1, max=history.WEEKS_USED, help=_WEEKS_HELP)] = None,
    save_jobs: Annotated[Path | None, typer.Option(metavar="CSV", help="Keep what was fetched.")] = None,
    context: Context = None,
    fleet_id: FleetId = None,
    counts: Annotated[Path | None, typer.Option(metavar="CSV", help="Write the counts that `rate` would set.")] = None,
    boot: Annotated[str, typer.Option(metavar="TIME", help="From a Pending pod to a ready node.")] = model.BOOT,
    scale_down: Annotated[str, typer.Option(metavar="TIME", help="Until an unneeded node goes.")] = model.SCALE_DOWN,
    jobs_per_node: Annotated[int | None, typer.Option(min=1, max=1000, help="Overrides the pools'.")] = None,
    node_price: Annotated[float | None, typer.Option(metavar="USD", help="An hour; overrides the pools'.")] = None,
    max_nodes: Annotated[int | None, typer.Option(min=1, max=100_000, help="For a runner with no pools.")] = None,
) -> None:
    """Print the cheapest `warm:` block that meets a warm rate.

    It replays the deployed fleet's own history, a CSV file, or jobs from GitLab with the token in GITLAB_TOKEN.
    The block goes to standard output, and how it did on weeks that it was not fitted to goes to standard error.
    """
    asked = None if warm_rate is None else _share(warm_rate)
    from_gitlab = bool(runner_id or project or group)
    if len([source for source in (jobs, from_gitlab, context or fleet_id) if source]) > 1:
        raise refuse(
            "Give one source of job history.",
            "Pass --jobs CSV, fetch from GitLab with --runner-id, --project or --group, or read a fleet's own.",
        )
    if not from_gitlab and (weeks or save_jobs):
        option = "--weeks" if weeks else "--save-jobs"
        raise refuse("is for jobs that are fetched from GitLab.", "Leave it out.", at=option)
    if jobs_timezone and not jobs:
        raise refuse("is for the times in a CSV.", "Pass --jobs CSV too, or leave it out.", at="--jobs-timezone")
    _check_output("--save-jobs", save_jobs, stack)
    _check_output("--counts", counts, stack, jobs, save_jobs)
    if node_price is not None and not 0 < node_price <= 10_000:
        raise refuse(f"{node_price} is not a price.", "Give USD for a node and an hour, as in 0.19.", at="--node-price")
    fleet = resolve(stack_file.read(stack))
    for warning in fleet.warnings:
        if warning.code == Warn.ENVIRONMENT_NOT_SEEN.code:
            print(*wrapping.problem(warning, "Warning: ", "  "), "", sep="\n", file=sys.stderr)
    chosen = _runner(fleet, runner)
    delays = _delay(boot, "--boot"), _delay(scale_down, "--scale-down")
    nodes = model.of(chosen, *delays, model.Overrides(jobs_per_node, node_price, max_nodes))

    if jobs:
        found, notes = jobs_csv.read(jobs, _zone(jobs_timezone))
    elif from_gitlab:
        from warmfleet.commands.tune.sources import gitlab_jobs  # python-gitlab is slow to load

        wanted = gitlab_jobs.Wanted(project or [], group or [], runner_id or [])
        found, notes = gitlab_jobs.fetch(fleet.stack, wanted, datetime.now(UTC) - timedelta(weeks=weeks or _WEEKS))
        if save_jobs:
            jobs_csv.write(save_jobs, found)
    else:
        from warmfleet.commands.tune.sources import own_history  # Kubernetes' client is slow to load

        found, notes = own_history.fetch(context, fleet_id or fleet.stack.fleet_id, chosen.name)
    past, left_out = history.of(found, ZoneInfo(chosen.settings.warm.timezone))
    if past.days < 7 and not counts:
        raise refuse(
            f"The history is too short: it covers {counted(past.days, 'day')}, and a weekly schedule needs at least 7.",
            "Give four weeks or more, or set warm.rate, which needs no history.",
        )
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(f"Replaying {counted(len(past), 'job')}", total=1)
        rate = asked or chosen.schedule.rate or 0.9
        tuning = tune(fleet, chosen, nodes, past, rate, lambda done: bar.update(task, completed=done))
    if counts:
        jobs_csv.write_rows(counts, ("at", "slots"), [(past.start, 0), *tuning.forecast.outcome.counts])
    print(report.text(tuning, notes + left_out), file=sys.stderr, flush=True)
    print(block.text(tuning.proposed.warm, fleet.stack.runner_defaults.warm), end="")


def _check_output(option: str, path: Path | None, *others: Path | None) -> None:
    """Refuse a file that cannot be written, or that is one of the command's other files."""
    if path and not path.parent.is_dir():
        raise refuse(f"there is no folder {path.parent}.", "Check the path.", at=option)
    if path and path.resolve() in {other.resolve() for other in others if other}:
        raise refuse(f"would overwrite {path}.", "Give it a file of its own.", at=option)


def _runner(fleet: Fleet, name: str | None) -> Runner:
    active = [each.name for each in fleet.working_runners]
    if not active:
        fix = "Add the one that replaces them."
        raise refuse("every runner is retired, so nothing is kept warm.", fix, at="runners")
    if name is None and len(active) == 1:
        return fleet.runners[active[0]]
    if name is None:
        raise refuse("say which runner to tune.", f"Use one of: {', '.join(active)}.", at="--runner")
    if name not in fleet.runners:
        raise refuse(f'the stack has no runner "{name[:80]}".', suggest(name, active), at="--runner")
    if fleet.runners[name].settings.retired:
        raise refuse(f'"{name}" is retired, so it keeps nothing warm.', "Tune the one that replaces it.", at="--runner")
    return fleet.runners[name]


def _share(text: str) -> float:
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise refuse(f'"{text[:80]}" is not a share above 0 and up to 1.', "Write it as 0.9 or 90%.", at="--warm-rate")
    return share


def _delay(text: str, option: str) -> int:
    seconds = duration(text, option, "90s or 10m")
    if seconds > 2 * 3600:
        raise refuse(f"{text} is over the limit of 2h.", "Nodes come and go in minutes.", at=option)
    return seconds


def _zone(name: str | None) -> ZoneInfo | None:
    if name is not None and name not in available_timezones():
        fix = "Use an IANA name, such as Europe/Paris or UTC."
        raise refuse(f'"{name[:80]}" is not a time zone.', fix, at="--jobs-timezone")
    return ZoneInfo(name) if name else None
