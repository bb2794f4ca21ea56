"""Whether the scaler runs, and whether the counts follow their schedules."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.commands.status.mock_fleet import ago, thing


def test_a_scaler_that_is_overdue_is_unhealthy(mock, status):
    mock.served["leases"][0]["spec"]["renewTime"] = ago(25)
    code, text = status()
    assert (code, "scaler: has not succeeded for 25 min" in text) == (1, True)


@pytest.mark.parametrize(("minutes", "code"), [(3, 1), (30, 0)])
def test_a_run_that_timed_out_counts_only_until_the_next_success(mock, status, minutes, code):
    failed = {"type": "Failed", "status": "True", "lastTransitionTime": ago(minutes), "message": "Deadline passed"}
    mock.served["jobs"] = [thing("scaler-1", "scaler", status={"conditions": [failed]})]
    found, text = status()
    assert (found, f"last failed {minutes} min ago: Deadline passed" in text) == (code, True)


@pytest.mark.parametrize(
    ("count", "policies", "plan_age", "asks"),
    [
        (0, [{"idleCount": 5}], 60, 5),
        (9, [{"idleCount": 5}], 60, 5),
        (0, [{"idleCount": 5}], 1, None),
        (9, [{"idleCount": 5, "scaleFactor": 1, "scaleFactorLimit": 9}], 60, None),
        (10, [{"idleCount": 5, "scaleFactor": 1, "scaleFactorLimit": 9}], 60, 5),
    ],
)
def test_a_count_that_the_scaler_cannot_have_meant_is_unhealthy(mock, status, count, policies, plan_age, asks):
    mock.deploy(count=count, policies=policies, plan_age=plan_age)
    code, text = status()
    if asks is None:
        assert (code, "the schedule asks" in text) == (0, False)
    else:
        assert (code, f"the schedule asks for {asks} slots, but the count is {count}." in text) == (1, True)


@pytest.mark.parametrize(("ended", "idle", "code"), [(2, "0", 0), (10, "0", 1), (10, "20m", 0), (30, "20m", 1)])
def test_a_count_may_outlast_its_window_by_a_late_run_and_its_idle_time(mock, status, ended, idle, code):
    end = datetime.now(UTC) - timedelta(minutes=ended)
    policy = {"periods": [f"{end.minute} {end.hour} * * *"], "timezone": "UTC", "idleCount": 5, "idleTime": idle}
    mock.deploy(count=5, policies=[policy])
    assert status()[0] == code


def test_the_next_warm_window_is_given_in_its_own_zone(mock, status):
    day = (datetime.now(UTC) + timedelta(days=40)).date()
    policy = {"idleCount": 4, "periods": ["* 9-17 * * *"], "timezone": "Asia/Tokyo", "dates": [str(day)]}
    mock.deploy(policies=[policy])
    assert f" days: 4 slots from {day:%a %d %b} at 08:57 Asia/Tokyo" in status()[1]
