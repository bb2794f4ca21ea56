"""What a report says, section by section."""

from collections.abc import Iterator, Mapping

from warmfleet.commands.report import picture
from warmfleet.commands.report.costs import Costs, Use
from warmfleet.commands.report.document import Section, Table
from warmfleet.commands.report.figures import Gap, Report
from warmfleet.commands.report.runners import Runner, Wait
from warmfleet.commands.report.words import UNKNOWN, apportion, dollars, moment, percent
from warmfleet.text.words import counted, length, rate, some

_GAPS, _PICTURES = 3, 4  # the most of each that are shown


def of(report: Report) -> list[Section]:
    until = report.until
    title = f"Fleet {report.fleet}: {counted(report.days, 'day')} to {until.day} {until:%b %Y, %H:%M %Z}"
    if not any(runner.seen_hours or runner.jobs for runner in report.runners.values()):
        return [Section(title, ["The watcher saw none of this time. `warmfleet status` says whether it is running."])]
    sections = [Section(title, [" ".join(_coverage(report))]), _jobs(report.runners)]
    if report.costs:
        sections.append(_costs(report.costs))
    return [*sections, _week(report), Section("What to do next", report.advice or ["Nothing stands out."])]


def _coverage(report: Report) -> Iterator[str]:
    def seconds(gap: Gap) -> float:
        return (gap.until - gap.since).total_seconds()

    def words(gap: Gap) -> str:
        current = [runner for runner in report.runners.values() if not runner.removed]
        whose = f" (only {some(gap.runners, 2) or 'the nodes'})" if len(gap.runners) < len(current) else ""
        return f"{length(seconds(gap))} from {moment(gap.since)}{whose}"

    gaps = report.gaps
    if not gaps:
        yield "The watcher saw all of this time."
    elif gaps[0].since == report.since and gaps[0].until < report.until:
        yield f"Nothing is known before {moment(gaps[0].until)}."
        gaps = gaps[1:]
    if gaps:
        longest = some([words(gap) for gap in sorted(gaps, key=seconds, reverse=True)], _GAPS)
        if len(gaps) > 1:
            longest = f"{length(sum(map(seconds, gaps)))} in {len(gaps):,} gaps: {longest}"
        yield f"The watcher did not see {longest}. What happened then is missing from the figures."
    if gaps and gaps[-1].until == report.until:
        yield "It is not seeing all of the fleet now: run `warmfleet status`."


def _jobs(runners: Mapping[str, Runner]) -> Section:
    def wait(it: Wait | None) -> str:
        return " / ".join(length(each).replace(" ", "") for each in (it.median, it.p95)) if it else UNKNOWN

    def row(name: str, it: Runner) -> list[str]:
        is_known = it.seen_hours or it.jobs
        return [
            f"{name} (removed)" if it.removed else name,
            f"{it.jobs:,}" if is_known else "not seen",
            percent(it.warm_rate),
            rate(it.target_rate) if it.target_rate else UNKNOWN,
            wait(it.wait_for_node),
            wait(it.wait_until_running),
            f"{it.lost_with_node:,}" if is_known else UNKNOWN,
            percent(it.fallback_share),
        ]

    header = ["Runner", "Jobs", "Warm", "Target", "To a node", "To running", "Lost", "Fallback"]
    key = "Waits are the median / p95. A lost job is one whose node went away under it."
    return Section("Jobs", [Table(header, [row(*each) for each in runners.items()]), key])


def _costs(costs: Costs) -> Section:
    total = costs.total
    projects = [(name or "(unnamed)", use) for name, use in costs.projects.items()]
    *earlier, basis = costs.price_basis or [""]
    if earlier:
        basis += " That has changed in this period, and each hour keeps the price that it had."
    basis += " Left out: the cluster's fee, NAT, egress and cache storage."
    if unpriced := [name for name, use in costs.pools.items() if use.unpriced_hours]:
        basis += f" A + marks a cost that lacks nodes with no price: set the pricePerHour of {', '.join(unpriced)}."
    tables = [
        _uses("Pool", [*costs.pools.items()], total),
        _uses("Runner", [*costs.runners.items(), ("(no runner)", costs.no_runner)], total),
        _uses("Project", [*projects, ("(other projects)", costs.other_projects), ("(idle)", costs.no_project)], total),
    ]
    return Section("Node-hours and their cost", [*tables, basis])


def _uses(title: str, parts: list[tuple[str, Use]], total: Use) -> Table:
    """A table of hours in tenths and costs in cents. Each column is rounded so that it adds up as it is shown."""
    parts = [(name, use) for name, use in parts if use.busy_hours or use.idle_hours]

    def column(field: str, units: int) -> list[int]:
        whole = round(getattr(total, field) * units)
        return [*apportion([getattr(use, field) * units for _, use in parts], whole), whole]

    def row(name: str, use: Use, busy: int, idle: int, busy_cents: int, idle_cents: int) -> list[str]:
        costs = [dollars(cents) for cents in (busy_cents, idle_cents, busy_cents + idle_cents)]
        if use.unpriced_hours:
            costs = [*costs[:2], f"{costs[2]}+"] if use.cost else [UNKNOWN, UNKNOWN, "no price"]
        return [name, f"{busy / 10:,.1f}", f"{idle / 10:,.1f}", *costs]

    columns = column("busy_hours", 10), column("idle_hours", 10), column("busy_cost", 100), column("idle_cost", 100)
    rows = [row(*part, *figures) for part, *figures in zip([*parts, ("Total", total)], *columns, strict=True)]
    return Table([title, "Busy hours", "Idle hours", "Busy cost", "Idle cost", "      Cost"], rows)


def _week(report: Report) -> Section:
    names = [name for name, days in report.week.items() if days]
    names.sort(key=lambda name: -sum(hour.jobs for day in report.week[name] for hour in day.hours if hour))
    key = picture.KEY if names else "The watcher saw none of them."
    if len(names) > _PICTURES:
        key += f" These are the {_PICTURES} busiest runners; --json has all {len(names)}."
    return Section("The last seven days", [*(picture.of(name, report.week[name]) for name in names[:_PICTURES]), key])
