"""All that a report says, before it is put into words."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from warmfleet.commands.report import advice, cheaper, costs, runners, steps, week
from warmfleet.commands.report.record import NODES, Record


@dataclass(frozen=True)
class Gap:
    since: datetime
    until: datetime
    runners: list[str]  # whose jobs were not seen in some of it


@dataclass(frozen=True)
class Report:
    fleet: str
    days: int
    since: datetime
    until: datetime
    gaps: list[Gap]
    runners: dict[str, runners.Runner]
    costs: costs.Costs | None
    week: dict[str, list[week.Day]]  # by runner
    advice: list[advice.Advice]


def of(record: Record, fleet: str, days: int, deployed: Collection[str]) -> Report:
    """`deployed` are the runners that the cluster has now, of which the watcher may know nothing."""
    current = {*record.today.runners, *deployed}
    names = sorted(current.union(*(setup.runners for setup in record.in_period)))
    spent = costs.of(record)
    return Report(
        fleet=fleet,
        days=days,
        since=_local(record.since),
        until=_local(record.until),
        gaps=_gaps(record, names),
        runners={name: runners.of(record, name, removed=name not in current) for name in names},
        costs=spent,
        week={name: week.of(record, name) for name in names},
        advice=[
            *advice.full_pools(record),
            *cheaper.rates(record, spent),
            *(each for name in record.today.runners for each in advice.large_jobs(record, name)),
            *advice.slow_images(record),
        ],
    )


def _gaps(record: Record, names: list[str]) -> list[Gap]:
    unseen = {name: record.unseen(name) for name in (NODES, *names)}
    gaps = []
    for since, until in steps.total(unseen.values()).stretches():
        whose = [name for name in names if unseen[name].hours_until(until) > unseen[name].hours_until(since)]
        gaps.append(Gap(_local(since), _local(until), whose))
    return gaps


def _local(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds).astimezone()
