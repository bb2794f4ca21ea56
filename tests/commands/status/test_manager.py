"""The manager's pod, and what its metrics and log say of GitLab."""

import json

from tests.commands.status.mock_fleet import metrics, unschedulable


def test_a_fleet_whose_manager_is_answered_is_healthy(status):
    code, text = status()
    assert code == 0
    assert "GitLab ok: GitLab answered just now Scaler last succeeded 14 min ago" in text
    assert text.endswith("Healthy.")


def test_a_manager_that_has_stopped_asking_is_unhealthy_and_no_part_of_its_token_is_shown(mock, status):
    mock.samples = [metrics(7, skipped=1), metrics(7, skipped=2)]
    code, text = status("--json")
    report = json.loads(text)
    assert (code, report["healthy"], report["runners"]["linux"]["gitlab"]["state"]) == (1, False, "failing")
    assert "abcdefghi" not in text


def test_without_rights_to_the_manager_the_rest_is_still_shown(mock, status):
    mock.served |= {"metrics": 403, "log": 403, "events": 403}
    mock.served["pods"].append(unschedulable("job", "job", age=1))
    code, text = status()
    assert code == 0
    assert 'unknown: the manager\'s metrics cannot be read (User "sam" cannot get metrics)' in text
    assert "1 pending" in text


def test_a_log_that_hides_warnings_is_no_evidence(mock, status):
    mock.deploy(log_level="error")
    mock.samples = [metrics(7), metrics(7)]
    assert 'log_level is "error"' in status()[1]


def test_a_fleet_with_no_ready_manager_is_unhealthy(mock, status):
    waiting = {"reason": "CrashLoopBackOff", "message": "back-off 5m0s"}
    containers = [{"name": "manager", "restartCount": 9, "state": {"waiting": waiting}}]
    mock.served["pods"][0]["status"] = {"phase": "Running", "containerStatuses": containers}
    code, text = status()
    assert code == 1
    assert "9 restarts: CrashLoopBackOff: back-off 5m0s" in text
    assert "manager: none is ready" in text
