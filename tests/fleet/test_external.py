"""Runners that something else deploys."""

import tomllib

import pytest

from tests.stacks import KUBECONFIG, STANDARD, fleet, refusal, requesting, source, warm, warnings
from warmfleet.fleet import external
from warmfleet.fleet.manager import config_toml
from warmfleet.fleet.resolve import resolve
from warmfleet.incluster.count import count

HELM = {"external": {"namespace": "ci"}}
ATTACH = {"mode": "attach", "name": "theirs"}


def beside(**settings):
    return fleet(cluster=KUBECONFIG, runners={"helm": HELM | settings}).runners["helm"]


def test_only_a_runner_of_our_own_needs_a_token_and_an_address():
    found = resolve(source(gitlabUrl=None, cluster=KUBECONFIG, runners={"helm": HELM}), need_secrets=True)
    assert (found.has_manager, found.warnings) == (False, ())
    assert "gitlabUrl: is missing" in refusal(gitlabUrl=None, cluster=KUBECONFIG, runners={"helm": HELM, "own": {}})
    tokens = {"runnerTokens": {"own": "glrt-made-up"}}
    mixed = resolve(source(tokens, runners={"helm": HELM, "own": {}}), need_secrets=True)
    assert [each["name"] for each in tomllib.loads(config_toml.render(mixed))["runners"]] == ["own"]
    assert not mixed.runners["helm"].cache_bucket


def test_its_slot_is_what_its_jobs_request_with_no_default_added():
    assert beside(**requesting(cpu="2")).slot.quantities() == {"cpu": "2"}
    assert beside(resources={"build": {"limits": {"memory": "1Gi"}}}).slot.quantities() == {"memory": "1Gi"}
    assert beside(resources={"service": {"requests": {"cpu": 1}}}).slot == beside().slot


def test_only_a_concurrent_that_is_written_caps_its_slots():
    many = warm({"idleCount": 50})
    assert count(beside(**many).schedule, 0).pods == 50
    assert count(beside(**many, concurrent=20).schedule, 0).pods == 20
    assert warnings(cluster=ATTACH, runners={"helm": HELM | {"warm": {"rate": 0.9}}}) == ""
    assert "slots-do-not-fit" in refusal(cluster=ATTACH, runners={"helm": HELM | warm({"idleCount": 5000})})


@pytest.mark.parametrize(
    "setting",
    [{"docker": True}, {"image": "debian"}, {"cacheDays": 3}, {"extraConfig": "output_limit = 9"}, {"nonRoot": True}],
)
def test_a_setting_for_our_manager_is_refused_unless_it_is_a_default(setting):
    (key,) = setting
    assert f"runners.helm.{key}: has no effect" in refusal(cluster=ATTACH, runners={"helm": HELM | setting})
    defaults = setting | {"concurrent": 7, "warm": {"prepull": True}}
    helm = fleet(cluster=ATTACH, runnerDefaults=defaults, runners={"helm": HELM}).runners["helm"]
    assert (helm.slot, helm.prepull, helm.schedule.concurrent) == (beside().slot, (), 7)


@pytest.mark.parametrize(
    "size",
    [
        {"gpus": 1},
        {"gpus": 1, "resources": {"service": {"ceiling": {"cpu": 1}}}},
        requesting(cpu=1),
        requesting(memory="1Gi"),
        requesting(ephemeral_storage="1Gi"),
    ],
)
def test_a_size_that_leaves_some_requests_out_passes_through_every_check(size):
    pools = {"standard": STANDARD, "gpu": {"machineType": "g2-standard-8", "gpu": {"type": "nvidia-l4"}}}
    helm = HELM | size | {"pools": ["gpu"], **warm({"idleCount": 1})}
    assert fleet(cluster=ATTACH, pools=pools, runners={"helm": helm}).runners["helm"].pools
    refused = refusal(cluster=ATTACH, pools=pools, runners={"helm": helm | {"extraConfig": "output_limit = 9"}})
    assert "runners.helm.extraConfig: has no effect" in refused


def test_two_runners_may_not_count_the_same_pods():
    def labelled(**labels):
        return {"external": {"namespace": "ci", "labels": labels}}

    assert refusal(cluster=KUBECONFIG, runners={"a": HELM, "b": HELM}).count("would also count") == 1
    assert "runners.b.external" in refusal(cluster=KUBECONFIG, runners={"a": labelled(team="a"), "b": HELM})
    found = fleet(cluster=KUBECONFIG, runners={"a": labelled(team="a"), "b": labelled(team="b")})
    assert external.jobs_path(found.runners["b"]).startswith("/api/v1/namespaces/ci/pods?labelSelector=team%3Db%2C")


def test_a_new_cluster_is_no_place_for_external_runners_alone():
    assert "cluster.mode: is create" in refusal(runners={"helm": HELM})


def test_its_namespace_is_never_a_job_namespace():
    found = fleet(cluster=KUBECONFIG, runners={"a": HELM, "a-warm": {}})
    own = fleet(cluster=KUBECONFIG, runners={"a": {}})
    assert len({each.namespace for each in [*found.runners.values(), *own.runners.values()]}) == 3


def test_its_values_outlast_a_pools_revision():
    def config(disk):
        pools = {"standard": {"minNodes": 1}, "spot": {"spot": True, "diskGb": disk}}
        return external.runner_config(fleet(cluster=ATTACH, pools=pools, runners={"helm": HELM}).runners["helm"])

    assert config(100) == config(200)
    assert tomllib.loads(config(100))["runners"]["kubernetes"]["node_tolerations"] == {
        "warmfleet/jobs=true": "NoSchedule"
    }
    assert external.runner_config(beside()) is None
