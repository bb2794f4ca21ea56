"""Warm hours and cost, before and after."""

import re

import pytest

from tests.commands.review.inputs import linux


def test_more_warm_slots_show_in_hours_and_cost_and_leave_the_manager_alone(review):
    status, out = review(linux(), linux({"idleCount": 6}))
    assert status == 0
    assert "| Warm slot-hours in a usual week | 210 | 420 | **+210** |" in out
    assert r"all spot | \$146 | \$165 | **+\$19** |" in out
    assert r"all fallback | \$182 | \$238 | **+\$56** |" in out
    assert "The manager is not restarted." in out


@pytest.mark.parametrize("day", ["2021-12-24", "2077-12-24"])
def test_a_holiday_shows_whenever_it_is_and_leaves_the_usual_month_alone(review, day):
    _, out = review(linux(), linux({"exceptDates": [day]}))
    assert f"| `linux` | {day} | 42 → 0 |" in out
    assert "| 210 | 210 | none |" in out


def test_a_rate_shows_its_floor_and_its_ceiling(review):
    old, new = (linux(warm={"rate": rate, "maxPods": most}) for rate, most in (("90%", 3), (0.95, 6)))
    status, out = review(old, new)
    assert status == 0
    assert re.search(r"`linux` \| 90% → 95% \| 0 slots, \\\$0 \| 3 slots, \S+ → 6 slots, \S+ \|", out)
