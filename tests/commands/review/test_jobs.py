"""What a review says of jobs and of the manager."""

import pytest

from tests.commands.review.inputs import linux


@pytest.mark.parametrize(
    ("settings", "row"),
    [
        ({"pools": ["on-demand"]}, "Runs on | pool spot, then on-demand | pool on-demand |"),
        ({"resources": {"build": {"requests": {"cpu": 2}}}}, "| 3 on spot, 3 on on-demand | 1 on spot, 1 on on-demand"),
        ({"image": "node:22"}, "Image | `docker.io/library/alpine:3.22` | `node:22` |"),
        ({"docker": True}, "**Jobs of `linux` become privileged**"),
        ({"concurrent": 9}, "Jobs at once | 20 | 9 |"),
        ({"extraConfig": "output_limit = 9"}, "| `runners.linux.extraConfig.output_limit` | _not set_ | `9` |"),
    ],
)
def test_a_change_for_jobs_is_told_and_rolls_the_manager(review, settings, row):
    _, out = review(linux(), linux(**settings))
    assert row in out
    assert "**The manager rolls.**" in out


def test_slots_are_told_as_max_pods_caps_them(review):
    old, new = ({"runners": {"a": {"warm": {"maxPods": 24, "policies": [{"idleCount": n}]}}}} for n in (8, 40))
    assert "| Warm | 8 slots all day | 24 slots all day |" in review(old, new)[1]


def test_a_new_token_is_named_and_rolls_the_manager(review):
    old, new = (linux() | {"runnerTokens": {"linux": {"secure": f"v1:s3cret{n}"}}} for n in (1, 2))
    _, out = review(old, new)
    assert "| `runnerTokens.linux` | _secret_ | _secret, changed_ |" in out
    assert "The manager rolls" in out
    assert "s3cret" not in out
