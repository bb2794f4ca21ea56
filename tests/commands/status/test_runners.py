"""Jobs and warm slots that wait."""

import pytest

from tests.commands.status.mock_fleet import FLEET, ago, kubeconfig, unschedulable


@pytest.mark.parametrize("role", ["job", "pause", "manager"])
@pytest.mark.parametrize(("minutes", "code"), [(3, 0), (11, 1)])
def test_a_pod_may_wait_for_a_node_but_not_for_long(mock, status, role, minutes, code):
    mock.served["pods"].append(unschedulable("waits", role, minutes))
    found, text = status()
    assert found == code
    assert f"{minutes} min: 0/3 nodes are available: 3 Insufficient cpu." in text
    assert "preemption" not in text


def test_waiting_jobs_are_grouped_with_the_autoscalers_last_word_and_the_limit(mock, status):
    mock.served["pods"] += [unschedulable("new", "job", 2), unschedulable("old", "job", 4)]
    mock.served["events"] = [
        {"involvedObject": {"uid": "old"}, "lastTimestamp": ago(age), "message": message}
        for age, message in ((1, "1 max node group size reached"), (3, "pod triggered scale-up"))
    ]
    text = status()[1]
    assert "at its limit of 2 (concurrent), so further jobs wait in GitLab 2 waiting for up to 4 min" in text
    assert "the autoscaler says: 1 max node group size reached" in text


def test_each_waiting_job_is_linked_whole_and_hints_carry_the_context(mock, warmfleet, monkeypatch, tmp_path):
    url = "https://gitlab.example.com/a-group/with-a-long-name/and-a-subgroup/the-project/-/jobs/12345678"
    job, context = unschedulable("job-1", "job", 1), "the cluster of the platform team"
    job["metadata"]["annotations"] = {"job.runner.gitlab.com/url": url}
    mock.served["pods"] = [job, unschedulable("job-2", "job", 1)]
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig(tmp_path / "config", mock.url, context=context)))
    lines = [line.strip() for line in warmfleet("status")[1].splitlines()]
    assert {url, "pod job-2"} <= set(lines)
    assert lines[-2:] == [f"See: kubectl --context '{context}' -n {FLEET} \\", "describe deployment,pods"]


def test_text_from_the_cluster_stays_text(mock, status):
    message = f"[bold]x[/] \x1b[2J\nHealthy. glrt-{'a' * 20} {'y' * 200}"
    mock.served["pods"].append(unschedulable("job", "job", 1, message))
    assert "[bold]x[/] ?[2J Healthy. [secret]" in status()[1]
