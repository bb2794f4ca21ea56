"""The plan for people."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from zoneinfo import ZoneInfo

from rich.console import Console
from rich.text import Text

from warmfleet.commands.plan import week
from warmfleet.fleet import describe, external
from warmfleet.fleet.capacity import cost, cost_notes
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.pools import Pool
from warmfleet.fleet.schedule import timeline
from warmfleet.incluster.schedule import UNLIMITED
from warmfleet.text import page
from warmfleet.text.words import counted, some

_MOST_NAMES = 6
_MOST_DATES = 5
_MOST_ALIKE = 10  # warnings with one code
_MOST_POLICY_DATES = 300  # Each date is worked out from every policy, so a stack with many policies shows fewer dates.


def show(fleet: Fleet, runners: Sequence[Runner], moment: datetime, console: Console | None = None) -> None:
    parts = [_stack(fleet), *(_runner(fleet, runner, moment) for runner in runners), _cost(fleet), _verdict(fleet)]
    page.show(parts, console)


def _stack(fleet: Fleet) -> Iterator[Text]:
    cluster, manager = fleet.stack.cluster, fleet.manager
    place = {
        "create": f"its own GKE cluster in {fleet.location}",
        "attach": f"the GKE cluster {cluster.name} in {fleet.location}",
        "kubeconfig": f"the cluster of context {cluster.context}",
    }[fleet.mode]
    gitlab = f" for {fleet.stack.gitlab_url}" if fleet.stack.gitlab_url else ""
    yield from page.lines(f"{counted(len(fleet.runners), 'runner')}{gitlab}, on {place}")
    nodes = f"pool {' or '.join(pool.name for pool in manager.pools)}" if manager.pools else "the cluster's own nodes"
    if fleet.has_manager:
        yield from page.lines(f"The manager, GitLab Runner {manager.settings.version}, runs on {nodes}.")
    else:
        yield from page.lines(f"Every runner is external, so there is no manager. The watcher runs on {nodes}.")


def _runner(fleet: Fleet, runner: Runner, moment: datetime) -> Iterator[Text]:
    yield Text(f"Runner {runner.name}", "bold")
    if runner.settings.retired:
        yield from page.field("Jobs", [describe.where(runner)])
        return
    privileged = ", privileged," if runner.is_privileged else ""
    jobs = runner.settings.most_jobs
    most = "any number" if jobs == UNLIMITED else f"up to {jobs}"
    yield from page.field("Jobs", [f"{most} at once{privileged} on {describe.where(runner)}"])
    yield from _external(fleet, runner)
    parts = f"build + helper + {counted(runner.services, 'service')}" if runner.services else "build + helper"
    yield from page.field("Slot", [f"{runner.slot} ({parts})"])
    yield from page.field("Pools", (_pool(runner, pool) for pool in runner.pools[:_MOST_NAMES]))
    if more := runner.pools[_MOST_NAMES:]:
        yield from page.field("", [f"and {counted(len(more), 'more pool')}"])
    yield from page.field("Not on", _other_pools(fleet, runner))
    yield from page.field("Warm", describe.when(runner.schedule))
    if runner.schedule.rate:
        yield from _bounds(fleet, runner)
    if runner.schedule.policies:
        yield from _warm(fleet, runner, moment)


def _external(fleet: Fleet, runner: Runner) -> Iterator[Text]:
    if runner.settings.external:
        yield from page.field("Manager", [f"outside this stack, with {describe.jobs_of(runner.settings.external)}"])
    if config := external.runner_config(runner):
        words = "For its jobs to reach the pools, put this in its config.toml, which is runners.config in Helm."
        if not fleet.stack.fleet_id:  # The id is made from the stack's name, which the file does not give.
            config = config.replace(fleet.id, "FLEET_ID")
            words += " `pulumi stack output runners` has it with FLEET_ID filled in."
        yield from page.field("Values", [words])
        yield from (Text(f"{' ' * page.MARGIN}{line}".rstrip()) for line in config.splitlines())


def _bounds(fleet: Fleet, runner: Runner) -> Iterator[Text]:
    floor, ceiling = cost.bounds(fleet, runner)
    least = f"its policies, at most {counted(floor.slots, 'slot')}" if floor.slots else "0 slots when no job is due"
    most = describe.at_most(ceiling.slots, "slot")
    if fleet.pools:
        least += f"; {floor.cost} a month"
    if ceiling.slots == UNLIMITED:
        most += "; set warm.maxPods or concurrent for a cap"
    elif fleet.pools:
        most += f"; {ceiling.cost} a month if they were held day and night"
    yield from page.field("Floor", [least])
    yield from page.field("Ceiling", [most])


def _pool(runner: Runner, pool: Pool) -> str:
    settings, jobs = pool.settings, runner.jobs_per_node(pool)
    machine = f"spot {settings.machine_type}" if settings.spot else settings.machine_type
    if jobs is None:
        return f"{pool.name}: {machine}, whose size is not known; up to {counted(settings.max_nodes, 'node')}"
    return f"{pool.name}: {counted(jobs, 'job')} per {machine}, {jobs * settings.max_nodes:,} at most"


def _other_pools(fleet: Fleet, runner: Runner) -> Iterator[str]:
    by_reason = defaultdict(list)
    for pool in fleet.pools.values():
        if reason := runner.why_not(pool):
            by_reason[reason].append(pool.name)
    for reason, names in by_reason.items():
        yield f"{some(names, _MOST_NAMES)}: {reason.removeprefix('it is ')}"


def _warm(fleet: Fleet, runner: Runner, moment: datetime) -> Iterator[Text]:
    warm = runner.settings.warm
    # The week is drawn in the block's own time zone or, if it names none, in the one that all its policies share.
    zones = {policy.timezone for policy in runner.schedule.policies}
    zone = zones.pop() if len(zones) == 1 and "timezone" not in warm.model_fields_set else warm.timezone
    local = moment.astimezone(ZoneInfo(zone))
    pods = timeline.count_at(runner.schedule, moment).pods
    yield from page.field("Week", [f"in {zone}; {counted(pods, 'slot')} on {local:%a %d %b %Y at %H:%M}"])
    yield from (Text(" " * page.MARGIN) + row for row in week.picture(runner.schedule, moment, zone))
    yield from page.field("Cost" if fleet.pools else "Hours", _warm_hours(fleet, runner, local.date()))


def _warm_hours(fleet: Fleet, runner: Runner, today: date) -> list[str]:
    """The slot-hours and cost of a usual week, and then of the next dates that a policy names."""
    usual = cost.usual([runner])
    if not usual.slot_hours or not fleet.pools:
        price = ""
    elif usual.cost == cost.Cost():
        price = ", all on always-on nodes"
    elif usual.cost.spot.usd or usual.cost.fallback.usd:
        price = f"; {usual.cost} a month"
    else:
        price = "; no price"
    lines = [f"{usual.slot_hours:,.0f} slot-hours in a usual week{price}"]
    coming = [days for days in cost.dates(runner) if days.last >= today]
    shown = min(_MOST_DATES, _MOST_POLICY_DATES // sum(len(each.schedule.policies) for each in fleet.warm_runners))
    for days in coming[:shown]:
        actual, otherwise = cost.on_dates(runner, days)
        price = f"; {actual.cost}" if fleet.pools else ""
        lines.append(f"{days}: {actual.slot_hours:,.0f} slot-hours, not {otherwise.slot_hours:,.0f}{price}")
    if len(coming) > shown:
        lines.append(f"and {counted(len(coming) - shown, 'later date')}")
    return lines


def _cost(fleet: Fleet) -> Iterator[Text]:
    if fleet.mode == "kubeconfig":
        yield from page.lines(cost_notes.basis(fleet))
        return
    bill = cost.bill(fleet)
    rows = {}
    for name, figure in bill.always_on.items():
        settings = fleet.pools[name].settings
        rows[f"Always on in {name}: {settings.min_nodes} × {settings.machine_type}"] = figure
    if fleet.warm_runners:
        pools = [pool.name for runner in fleet.warm_runners for pool in runner.pools]
        is_shared = len(set(pools)) < len(pools)
        rows["Warm nodes, shared between runners" if is_shared else "Warm nodes"] = bill.warm.cost
    if fleet.mode == "create":
        rows["GKE's cluster fee"] = bill.cluster_fee
    yield Text(f"{'A usual month with no jobs':<52}{'all spot':>14}{'all fallback':>14}", "bold")
    for label, figure in (rows | {"Total": bill.total}).items():
        *above, last = textwrap.wrap(label, 52, initial_indent="  ", subsequent_indent="    ")
        yield from map(Text, above)
        yield Text(f"{last:<52}{figure.spot!s:>14}{figure.fallback!s:>14}", "bold" if label == "Total" else "")
    for gap in cost_notes.gaps(fleet):
        yield from page.lines(gap, "  ", "    ")
    yield from page.lines(cost_notes.basis(fleet), "  ", "  ", "dim")


def _verdict(fleet: Fleet) -> Iterator[Text]:
    if fleet.accepted:
        codes = ", ".join(sorted({each.code for each in fleet.accepted}))
        yield from page.lines(f"The stack accepts {counted(len(fleet.accepted), 'warning')}: {codes}.", style="dim")
    if not fleet.warnings:
        yield Text(f"No errors and no {'other ' if fleet.accepted else ''}warnings.", "green")
        return
    yield Text(f"No errors, {counted(len(fleet.warnings), 'warning')}:", "bold yellow")
    by_code = defaultdict(list)
    for warning in fleet.warnings:
        by_code[warning.code].append(warning)
    for code, alike in by_code.items():
        yield from page.problems(alike[:_MOST_ALIKE])
        if more := alike[_MOST_ALIKE:]:
            yield from page.lines(f"And {len(more):,} more, which --json lists. [{code}]", "  ")
