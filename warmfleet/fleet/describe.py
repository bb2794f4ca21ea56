"""A runner in plain words, for stack outputs, `plan` and `review`."""

import calendar
from collections.abc import Callable, Collection, Iterable
from itertools import pairwise

from warmfleet.config.external import External
from warmfleet.fleet.model import Runner
from warmfleet.fleet.placement import Placement
from warmfleet.incluster.schedule import FIELDS, UNLIMITED, DateRange, Period, Policy, Schedule
from warmfleet.text.words import counted, rate, runs

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MOST_POOLS = 6


def at_most(count: int, noun: str) -> str:
    """A limit, which an external runner may not have."""
    return f"any number of {noun}s" if count >= UNLIMITED else counted(count, noun)


def where(runner: Runner) -> str:
    """Where its jobs go."""
    if runner.settings.retired:
        return "retired: takes no new jobs"
    return _pools(runner) if runner.pools else _nodes(runner.placement)


def _pools(runner: Runner) -> str:
    score = runner.placement.score
    words = f"pool {runner.pools[0].name}"
    for before, pool in pairwise(runner.pools[:_MOST_POOLS]):
        words += f", then {pool.name}" if score(before) > score(pool) else f" or {pool.name}"
    if len(runner.pools) > _MOST_POOLS:
        words += f", and {len(runner.pools) - _MOST_POOLS} more"
    return words


def _nodes(placement: Placement) -> str:
    wanted = [f"{key}={value}" for key, value in placement.node_selector.items()]
    if placement.required:
        terms = " or ".join(map(str, placement.required))
        wanted.append(f"({terms})" if wanted and len(placement.required) > 1 else terms)
    words = f"nodes with {' and '.join(wanted)}" if wanted else "any node"
    if placement.preferred:
        words += f", preferring {' or '.join(str(each.preference) for each in placement.preferred)}"
    if placement.tolerations:
        taints = (f"{t.key}={t.value}" if t.value else t.key or "every taint" for t in placement.tolerations)
        words += f", tolerating {' and '.join(taints)}"
    return words


def jobs_of(external: External) -> str:
    labels = " and ".join(map("=".join, sorted(external.labels.items())))
    return f"job pods in namespace {external.namespace}" + (f" that have {labels}" if labels else "")


def when(schedule: Schedule) -> list[str]:
    """When it is warm: a line for each policy, with the one that wins first."""
    policies = list(schedule.policies)
    while policies and not (policies[0].idle_count or policies[0].scale_factor):
        policies.pop(0)  # A first policy that asks for no slots is the same as no match.
    if not policies and not schedule.rate:
        return ["never: a job with no free node waits for one"]
    lines, opening = [], ""
    if schedule.rate:
        lines.append(f"as many slots as give {rate(schedule.rate)} of jobs a ready node")
        opening = "at least "
    for policy in reversed(policies):
        lines.append(opening + _policy(policy, schedule.max_pods))
        opening = "otherwise "
    if schedule.max_pods:
        lines.append(f"never more than {counted(schedule.max_pods, 'slot')}")
    if schedule.lead_minutes and policies:
        lines.append(f"rising {schedule.lead_minutes} min early")
    return lines


def _policy(policy: Policy, max_pods: int) -> str:
    slots = min(policy.idle_count, max_pods or policy.idle_count)
    words = f"{counted(slots, 'slot')} {' and '.join(map(_period, policy.periods))}"
    if policy.dates:
        words += f" on {_dates(policy.dates)}"
    if policy.dates or policy.except_dates or not all(map(_is_always, policy.periods)):
        words += f" {policy.timezone}"
    if policy.except_dates:
        words += f", except {_dates(policy.except_dates)}"
    if policy.scale_factor:
        limit = f" up to {policy.scale_factor_limit}" if policy.scale_factor_limit else ""
        words += f", or {policy.scale_factor:g} for each running job{limit}"
    return words + (f", held for {policy.idle_minutes} min" if policy.idle_minutes else "")


def _is_always(period: Period) -> bool:
    return all(getattr(period, name) == values for name, values in FIELDS.items())


def _period(period: Period) -> str:
    parts = []
    if period.weekdays != FIELDS["weekdays"]:
        parts.append(_spans([(day - 1) % 7 for day in period.weekdays], lambda day: _WEEKDAYS[day]))
    if period.days != FIELDS["days"]:
        parts.append(f"on day {_spans(period.days, str)}")
    if period.months != FIELDS["months"]:
        parts.append(f"in {_spans(period.months, lambda month: calendar.month_abbr[month])}")
    minutes = runs(period.minutes)
    if period.minutes == FIELDS["minutes"] and period.hours == FIELDS["hours"]:
        return " ".join([*parts, "all day"])
    if period.minutes == FIELDS["minutes"] or (len(period.hours) == 1 and len(minutes) == 1):
        first, last = minutes[0]
        times = ", ".join(f"{a:02}:{first:02}–{b:02}:{last:02}" for a, b in runs(period.hours))
    else:
        times = f"at minutes {_spans(period.minutes, str)} of hours {_spans(period.hours, str)}"
    return " ".join([*(parts or ["daily"]), times])


def _dates(ranges: Iterable[DateRange]) -> str:
    return " and ".join(str(first) if first == last else f"{first} to {last}" for first, last in ranges)


def _spans(values: Collection[int], name: Callable[[int], str]) -> str:
    return ", ".join(name(a) if a == b else f"{name(a)}–{name(b)}" for a, b in runs(values))
