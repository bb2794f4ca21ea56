"""Stacks that would pass a preview and then not work, or not deploy."""

import json

import pytest

from tests.stacks import KUBECONFIG, STANDARD, fleet, refusal, warm, warnings
from warmfleet.config.source import UNREADABLE
from warmfleet.fleet import plans
from warmfleet.incluster import plan

ATTACH = {"mode": "attach", "name": "theirs"}
POOLS = {"standard": STANDARD, "spot": {}}
L4 = {"machineType": "g2-standard-8", "gpu": {"type": "nvidia-l4"}}
NETWORK = {
    "name": "projects/p/global/networks/n",
    "subnetwork": "projects/p/regions/r/subnetworks/s",
    "podRange": "pods",
}
PERIODS = [f"1-58 1-22 2-{30 - n % 9} {2 + n // 9}-11 *" for n in range(50)]
LONGEST = warm(*({"idleCount": 1, "periods": PERIODS, "dates": [f"{year}-07-07"]} for year in range(2030, 2080)))


def extra(toml, **settings):
    return {"runners": {"a": {"extraConfig": toml}}, **settings}


def mounting(**paths):
    fields = ", ".join(f'{key} = "{path}"' for key, path in paths.items())
    return f'kubernetes.volumes.host_path = [{{name = "v", {fields}}}]'


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pools": POOLS | {"spot": {"maxNodes": 1015}}}, "1,025 nodes, but the pod range"),
        ({"runners": {"a": {"runtimeClassName": "sysbox-runc"}}}, 'has no class "sysbox-runc"'),
        (extra(mounting(mount_path="/var/run/docker.sock")), "run no Docker"),
        (extra(mounting(mount_path="/d", host_path="/run/docker.sock"), cluster=ATTACH), "run no Docker"),
        (extra('cache = {Type = "disk"}'), "Use one of: gcs, s3, azure"),
        (extra('cache = {Type = "S3"}'), 'Did you mean "s3"'),
        (extra('cache = {Type = "gcs"}'), "runners.cache.gcs has no BucketName"),
        (extra('cache = {Type = "s3", gcs.BucketName = "b"}'), "runners.cache.s3 has no BucketName"),
        (extra('cache = {Type = "azure", azure.AccountName = "a"}'), "has no ContainerName"),
        (extra('cache = {Type = ""}'), "turns the runner's own bucket off"),
        (extra('cache.s3.BucketName = "b"', cluster=KUBECONFIG), 'Set Type = "s3"'),
        ({"pools": POOLS | {"ml": L4, "ml-nvidia-l4": {}}}, "pools.ml-nvidia-l4: has the name"),
        ({"runners": {"secure": {}}}, "would crash on this runner's token"),
        ({"runners": {"secure": {}, "b": {"retired": True}}}, "would crash on this runner's token"),
        ({"secrets": {"jobSecrets": {"default": {"secure": UNREADABLE}}}}, "Rename the variable"),
        (
            {
                "pools": POOLS | {"a": {}, "b": {}, "a-b": {}},
                "runners": {
                    "x": {"pools": ["a", "b"], "computeClass": True},
                    "y": {"pools": ["a-b"], "computeClass": True},
                },
            },
            "join into the same name",
        ),
        (
            {
                "runnerDefaults": {"extraConfig": f'pre_build_script = "{"x " * 15_000}"'},
                "runners": {f"r{n}": {} for n in range(40)},
            },
            "all that a ConfigMap holds",
        ),
        ({"runnerDefaults": LONGEST, "runners": {name: {} for name in "abcd"}}, "10,200 periods and dates"),
    ],
)
def test_it_is_refused(settings, message):
    assert message in refusal(**settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"pools": POOLS | {"spot": {"maxNodes": 1014}}},
        {"pools": POOLS | {"spot": {"maxNodes": 2000}}, "cluster": {"network": NETWORK}},
        {"runners": {"a": {"runtimeClassName": "sysbox-runc"}}, "cluster": KUBECONFIG},
        extra(mounting(mount_path="/var/run/docker.sock"), cluster=KUBECONFIG),
        extra(mounting(mount_path="/var/run/docker.sock", host_path="/run/containerd/containerd.sock")),
        extra('cache = {Path = "ci", MaxUploadedArchiveSize = 1000}'),
        extra('cache = {Type = "s3", s3.BucketName = "b"}'),
        {"runners": {"secure": {}, "b": {}}},
    ],
)
def test_what_is_close_to_those_is_accepted(settings):
    assert fleet(**settings).active_runners


def test_a_runtime_class_of_an_attached_cluster_is_doubted_on_our_pools():
    assert "[runtime-may-be-missing]" in warnings(cluster=ATTACH, runners={"a": {"runtimeClassName": "kata"}})


def test_the_longest_schedules_fit_a_config_map_and_reach_the_scaler_whole():
    found = fleet(runnerDefaults=LONGEST, runners={name: {} for name in "abc"})
    text = plans.for_scaler(found)
    assert len(text) < 2**20
    assert [each.schedule for each in plan.runners(json.loads(text))] == [each.schedule for each in found.warm_runners]
