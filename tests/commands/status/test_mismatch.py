"""What `status` says when an external runner's jobs and its slots have drifted apart."""

import pytest

from tests.commands.status.mock_fleet import thing
from warmfleet.commands.status import mismatch

CI = {"nodeSelector": {"ci": "true"}, "tolerations": [{"key": "ci", "operator": "Exists"}]}
NODES = {
    "ci": {"metadata": {"labels": {"ci": "true"}}, "spec": {"taints": [{"key": "ci", "effect": "NoSchedule"}]}},
    "plain": {
        "metadata": {},
        "spec": {"taints": [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]},
    },
}


def pod(*cpus, **spec):
    return {"spec": {"containers": [{"resources": {"requests": {"cpu": cpu}}} for cpu in cpus], **spec}}


def said(*jobs, pause=CI, slots_on="ci"):
    slot = pod("2", **pause, nodeName=slots_on)
    return "\n".join(map(str, mismatch.problems("helm", list(jobs), slot["spec"], [slot], NODES)))


def test_jobs_that_match_or_a_few_that_do_not_are_no_problem():
    usual = pod("1900m", "100m", **CI, nodeName="ci")
    assert said() == said(usual) == said(usual, usual, pod("9", nodeName="plain")) == ""
    assert said(pod("2", nodeName="plain"), pause={}, slots_on="plain") == ""


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (pod("1", "1", "500m", **CI), '"service": {"requests": {"cpu": "500m"}}} and warm.services to 1'),
        (pod("500m", **CI), "most of it is wasted"),
        (pod("0", **CI), "nothing to hold"),
        (pod("1", resources={"requests": {"cpu": "4"}}, **CI), "its only job requests 4 CPU, but a slot is 2 CPU"),
        (pod("2", nodeName="plain"), "nodes that its slots cannot reach. Node plain lacks the label ci=true"),
        (pod("2", nodeSelector={"ci": "true"}), "nodes that its jobs cannot use. Node ci has the taint ci:NoSchedule"),
        (pod("2", **CI, preemptionPolicy="Never", priorityClassName="meek"), '"meek", which evicts no pause pod'),
    ],
)
def test_a_mismatch_is_named(job, words):
    assert words in said(job)


def test_a_mismatch_makes_the_fleet_unhealthy(mock, status):
    mock.served["namespaces"][1]["metadata"]["annotations"] = {"warmfleet/jobs": "/api/v1/namespaces/helm/theirs"}
    mock.served["deployments"][1]["spec"]["template"] = pod("2")
    mock.served["theirs"] = [thing("job", "job", status={"phase": "Running"}, **pod("4"))] * 2
    code, text = status()
    assert (code, "linux: 2 of its 2 jobs request 4 CPU, but a slot is 2 CPU" in text) == (1, True)
