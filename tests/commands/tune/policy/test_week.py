from zoneinfo import ZoneInfo

import pytest

from benchmarks.tune_traces import Team, jobs
from warmfleet.commands.tune.policy.week import Week, Window
from warmfleet.config.warm import Policy, Warm
from warmfleet.fleet import schedule
from warmfleet.replay import history

WEEKDAYS = frozenset(range(5))


@pytest.mark.parametrize(
    ("week", "window", "periods"),
    [
        (Week(3, WEEKDAYS), Window("working", 5, 16), ["* 8-18 * * mon-fri"]),
        (Week(8, WEEKDAYS), Window("working", 5, 18), ["* 13-23 * * mon-fri", "* 0-1 * * tue-sat"]),
        (Week(3, WEEKDAYS), Window("other", 7, 8), ["* 10 * * sat,sun"]),
        (Week(3, WEEKDAYS), Window("all", 0, 24), ["* * * * *"]),
        (Week(0, frozenset({6, 0, 1, 2, 3})), Window("working", 9, 17), ["* 9-16 * * sun-thu"]),
    ],
)
def test_a_window_is_written_as_a_person_would(week, window, periods):
    assert week.periods(window) == periods


def test_the_working_days_are_the_teams_own():
    past, _ = history.of(jobs(Team(30, days_off=(4, 5)), weeks=3), ZoneInfo("UTC"))
    assert Week.of(past).working_days == {6, 0, 1, 2, 3}


@pytest.mark.parametrize("zone", ["Europe/Paris", "Asia/Kolkata", "Pacific/Auckland"])
def test_a_windows_periods_match_exactly_its_cells(zone):
    past, _ = history.of(jobs(Team(10), weeks=8), ZoneInfo(zone))  # with a change of the clocks
    week = Week.of(past)
    cells = week.cells(past)
    for window in week.windows()[::83]:
        (policy,) = schedule.of(Warm(timezone=zone, policies=[Policy(periods=week.periods(window))])).policies
        for quarter in range(0, len(cells), 7):
            assert policy.matches((past.start + quarter * history.QUARTER) // 60) == (cells[quarter] in window.cells)
