"""What a review puts under "Take care"."""

import pytest

from tests.commands.review.inputs import linux
from tests.stacks import STANDARD
from warmfleet.fleet import names


def test_removing_a_live_runner_is_called_out_and_a_retired_one_is_not(review):
    def stack(**old):
        return {"runners": {"a": {}, "old": old}}

    assert "**The preview will stop:** runner `old`" in review(stack(), {"runners": {"a": {}}})[1]
    assert "The deploy waits for its jobs" in review(stack() | {"deletionProtection": False}, {"runners": {"a": {}}})[1]
    assert "Take care" not in review(stack(retired=True), {"runners": {"a": {}}})[1]
    assert "| retired: takes no new jobs |" in review(stack(), stack(retired=True))[1]
    assert "runner `default` is removed" in review({}, linux())[1]


@pytest.mark.parametrize(
    ("pool", "news"),
    [
        ({"spot": True}, "**Pool `spot` is replaced.**"),
        ({"diskGb": 200}, "**Pool `spot` is replaced.**"),
        ({"zones": ["us-central1-a"]}, "**Pool `spot` is replaced.**"),
        ({"maxNodes": 20, "labels": {"a": "b"}}, None),
    ],
)
def test_nodes_that_go_are_foreseen_from_the_files(review, pool, news):
    _, out = review({"pools": {"standard": STANDARD, "spot": {}}}, {"pools": {"standard": STANDARD, "spot": pool}})
    if news:
        assert news in out
    else:
        assert "Take care" not in out


def test_the_wait_for_a_pool_is_called_out_even_beside_a_preview(review):
    old, new = ({"pools": {"standard": STANDARD | {"diskGb": size}, "spot": {"diskGb": size}}} for size in (100, 200))
    _, out = review(old, new, {"changeSummary": {"update": 2}})
    assert "**Pool `standard` is replaced.** The manager is on it" in out
    assert "**Pool `spot` is replaced.** The deploy waits for the jobs on it." in out


def secret(*keys):
    return {key: {"secure": "v1:a"} for key in keys}


@pytest.mark.parametrize(
    ("old", "new", "news"),
    [
        (linux(), linux(retired=True), "Every runner is retired"),
        ({"runners": {"a": {}, "b": {}}}, {"runners": {"a": {}, "b": {"retired": True}}}, "No new job goes to `b`"),
        ({}, {"cluster": {"natAddresses": 2}}, "a moment with no job at all"),
        (linux(googleIdentity=True), linux(), "lose a cloud identity.** The deploy waits for those that are running"),
        (linux(googleIdentity=True), linux(googleIdentity="a@b.iam.gserviceaccount.com"), "a moment with none"),
        (linux(), linux(cacheDays=0), "`linux` lose a cache.** The deploy waits for those that are running"),
        (linux(docker=True), linux(), "Docker settings.** The deploy waits for those that have yet to start"),
        (linux(registries=["a.test"]), linux(registries=["b.test"]), "lose a registry login"),
        (linux(registries=["a.test"]), linux(), "lose their registry logins"),
        ({"jobSecrets": {"default": secret("A", "B")}}, {"jobSecrets": {"default": secret("A")}}, "lose a job secret"),
        ({"jobSecrets": {"default": secret("A")}}, {}, "lose their job secrets"),
        ({}, {"fleetId": "wf-other"}, "to `wf-other`, so all of it is replaced"),
        ({}, {"cluster": {"location": "us-central1-a"}}, "changes its cluster"),
        ({"cluster": {"natAddresses": 3}}, {"cluster": {"natAddresses": 2}}, "releases no address"),
        (*({"pools": {"standard": STANDARD, "spot": {"minNodes": n}}} for n in (0, 1)), "adds no node to pool `spot`"),
        (
            linux(image="a"),
            linux(image="a") | {"runnerDefaults": {"image": "b"}},
            "`runnerDefaults.image` does nothing",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_take_care_leads_when_jobs_stop_the_deploy_waits_or_nothing_happens(review, old, new, news):
    heading, risks = review(old, new)[1].split("\n\n")[1:3]
    assert (heading, risks.count("\n"), news in risks) == ("### Take care", 0, True)


@pytest.mark.parametrize(
    "change",
    [
        linux(googleIdentity=True),
        linux(nonRoot=True),
        linux(cacheDays=3),
        linux(pools=["on-demand"]),
        linux(registries=["a.test"]) | {"jobSecrets": {"linux": secret("A")}},
        linux() | {"fleetId": names.fleet_id("warmfleet", "dev", "fleet")},
        linux() | {"cluster": {"name": names.fleet_id("warmfleet", "dev", "fleet")}},
    ],
)
def test_a_change_that_no_job_feels_raises_no_alarm(review, change):
    status, out = review(linux(), change)
    assert (status, "Take care" in out) == (0, False)
