"""Does each policy ever take effect?"""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from warmfleet.config.codes import Error, Warn
from warmfleet.errors import Problem
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.schedule import timeline
from warmfleet.incluster.schedule import FIELDS, Policy

# The search for a minute at which each policy is in force ends after so many days, counted once for each policy.
_MOST_DAYS = 1_000_000
_DAYS_FOR_A_LOOK = 60  # what looking at a policy at all costs, in the same measure


def problems(fleet: Fleet) -> Iterator[Problem]:
    search = _Search()
    for runner in fleet.working_runners:
        for index, policy in enumerate(runner.schedule.policies):
            path = f"runners.{runner.name}.warm.policies[{index}]"
            yield from search.never_in_force(runner.schedule.policies[index:], path)
            yield from _counts_and_periods(runner, policy, path)


def _counts_and_periods(runner: Runner, policy: Policy, path: str) -> Iterator[Problem]:
    schedule = runner.schedule
    if schedule.max_pods and policy.idle_count > schedule.max_pods:
        cause = f"{policy.idle_count} is above maxPods, so only {schedule.max_pods} slots are kept warm."
        yield Warn.IDLE_COUNT_TOO_HIGH.at(f"{path}.idleCount", cause, "Raise maxPods, or lower idleCount.")
    elif policy.idle_count > runner.settings.most_jobs:
        cause = f"{policy.idle_count} is more slots than the {runner.settings.concurrent} jobs that may run at once."
        yield Warn.IDLE_COUNT_TOO_HIGH.at(f"{path}.idleCount", cause, "Raise concurrent, or lower idleCount.")
    brief = next((period for period in policy.periods if len(period.minutes) == 1), None)
    if brief and policy.idle_count and not policy.idle_minutes:
        cause = f'"{brief.cron}" covers one minute at a time: a period is a span, not a starting time.'
        yield Warn.ONE_MINUTE_PERIOD.at(f"{path}.periods", cause, "Write * for the minute to cover whole hours.")


class _Search:
    """Looks for a minute at which each policy is in force, within one limit on the work for the whole fleet."""

    def __init__(self) -> None:
        self._days_left = _MOST_DAYS

    def never_in_force(self, rest: Sequence[Policy], path: str) -> Iterator[Problem]:
        """Reports the first policy of `rest` if it never matches, or if the policies after it always win."""
        if self._days_left < 0:
            return
        policy, *later = rest
        matches = False
        for start, days in _spans_to_search(policy, rest[1:]):
            visible = self._covered(policy, start, days)
            if visible:
                matches = True
                if self._wins_some(visible, later, start, days):
                    return
            if self._days_left < 0:
                cause = "this and the policies after it, other runners' too, were not checked for ever applying."
                yield Warn.CHECK_CUT_SHORT.at(path, cause, "Use fewer policies, or shorter ranges of dates.")
                return
        if matches:
            cause = "never applies: the last policy that matches wins, and a later one matches whenever this does."
            yield Error.POLICY_SHADOWED.at(
                path, cause, "Put the general policy first and the particular ones after it."
            )
        else:
            cause = "can never match: none of its dates falls in its periods, or exceptDates takes them all."
            yield Error.POLICY_NEVER_MATCHES.at(path, cause, "Check the dates' weekdays, or widen the periods.")

    def _wins_some(self, visible: int, later: list[Policy], start: date, days: int) -> bool:
        """Whether any of the `visible` minutes is left once the later policies have taken theirs.

        A policy that takes some moves to the end of `later`, to be tried first in the next span.
        """
        for index in reversed(range(len(later))):
            if hidden := visible & self._covered(later[index], start, days):
                visible ^= hidden
                later.append(later.pop(index))
            if not visible:
                return False
        return True

    def _covered(self, policy: Policy, start: date, days: int) -> int:
        self._days_left -= days + _DAYS_FOR_A_LOOK
        return timeline.covered(policy, start, days)


def _spans_to_search(policy: Policy, later: Sequence[Policy]) -> Iterator[tuple[date, int]]:
    """Stretches of days, such that a policy that is ever in force is so in one of them. The likeliest is first."""
    margin = timedelta(2)  # A day in a policy's zone reaches into the days around it in UTC.
    if policy.dates:
        yield policy.dates[0][0] - margin, 7 + 2 * margin.days
    else:
        yield timeline.SAMPLE_WEEK, 7
        # Next come years after every date that is named. Days of the month meet the weekdays in a cycle of 28 years,
        # so a policy that names days or months needs that many. For any other, a few years of clock changes will do.
        ends = [last.year for other in (policy, *later) for _, last in (*other.dates, *other.except_dates)]
        by_date = any(p.days != FIELDS["days"] or p.months != FIELDS["months"] for p in policy.periods)
        first_year = max(timeline.SAMPLE_YEAR, max(ends, default=0) + 1)
        yield from map(timeline.year, range(first_year, first_year + (28 if by_date else 4)))
    # Last come the years of its own dates or, if it has none, of the days that later policies leave to it.
    ranges = policy.dates or [each for other in later for each in other.except_dates]
    years = {year for first, last in ranges for year in range((first - margin).year, (last + margin).year + 1)}
    yield from map(timeline.year, sorted(years))
