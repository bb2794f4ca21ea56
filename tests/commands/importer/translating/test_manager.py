"""The new manager reaches GitLab as the old ones did, and a value that a stack refuses becomes a to-do."""

import pytest


def test_the_managers_way_to_gitlab_is_kept_or_is_a_to_do(move):
    moved = move("""
        concurrent: 1
        hostAliases: [{ip: 192.0.2.7, hostnames: [gitlab.example.com]}, {ip: 192.0.2.8}]
        extraEnv: {https_proxy: "http://proxy.example.com", HTTP_PROXY: "ci:made-up@proxy", RUNNER_TAG_LIST: a}
        """)
    manager = moved.fleet.manager.settings
    assert (manager.env, len(manager.host_aliases)) == ({"https_proxy": "http://proxy.example.com"}, 1)
    assert "warmfleet:managerSecrets.HTTP_PROXY" in moved.to_do
    assert "hostAliases[0].hostnames: is missing" in moved.to_do
    assert "made-up" not in moved.text + moved.report


@pytest.mark.parametrize(
    ("written", "note"),
    [
        ("terminationGracePeriodSeconds: soon", '"soon" is not a duration'),
        ("terminationGracePeriodSeconds: ${DRAIN}", "Set manager.drainTimeout yourself"),
        ("image: ${REGISTRY}/runner", "Set images.manager yourself"),
        ("""runners: {config: 'kubernetes.autoscaler.pause_pod_image = "pause"'}""", "is not pinned"),
    ],
)
def test_a_value_that_a_stack_cannot_take_is_a_to_do_with_the_reason(move, written, note):
    moved = move(f"concurrent: 1\n{written}")
    assert moved.config.keys().isdisjoint({"warmfleet:manager", "warmfleet:images"})
    assert note in moved.to_do
