"""What a review says of `pulumi preview --json`."""

import re

import pytest

from tests.commands.review.inputs import POOL, TOKEN, linux, step


def test_the_preview_leads_with_what_is_lost_and_then_what_recreates_nodes(review):
    def pool(**config):
        return {"nodeConfig": {"machineType": "a", "labels": {}} | config}

    steps = [
        step("replace", "kubernetes:core/v1:ConfigMap", "config"),
        step("update", POOL, "resized", pool(), pool(machineType="b"), detailedDiff=None),
        step("update", POOL, "labelled", pool(), pool(labels={"machineType": "b"})),
        step("update", POOL, "billed", detailedDiff={'nodeConfig.resourceLabels["a"]': {"kind": "add"}}),
        step("delete", "gcp:storage/bucket:Bucket", "cache"),
        step("delete", "kubernetes:core/v1:Secret", "job-secrets"),
        *(step(op, POOL, "spot", replaceReasons=["nodeConfig.spot"]) for op in ("create-replacement", "replace")),
    ]
    status, out = review(linux(), linux({"idleCount": 1}), {"steps": steps})
    lead = out.partition("<details>")[0]
    assert status == 0
    assert re.findall(r"(?:NodePool|Bucket|Secret|ConfigMap) `([\w-]+)`", lead) == [
        *("spot", "cache", "job-secrets"),
        *("resized", "billed"),
    ]
    assert "**NodePool `spot` is replaced**, for `nodeConfig.spot`." in lead
    assert out.index("Replaced or deleted") < out.index("nodes are recreated") < out.index("### Jobs")


def test_a_pools_new_revision_is_a_replacement(review):
    old, new = ({"name": size, "nodeConfig": {"diskSizeGb": size, "labels": {"r": size}}} for size in (100, 200))
    steps = [step("create", POOL, "fleet-spot-r1a2b3c", new=new), step("delete", POOL, "fleet-spot-r4d5e6f", old)]
    _, out = review(linux(), linux(), {"steps": [*steps, step("delete", POOL, "fleet-arm-r4d5e6f", old)]})
    assert "**NodePool `fleet-spot` is replaced**, for `nodeConfig.diskSizeGb`." in out
    assert "Preview: 1 deleted, 1 replaced" in out


def test_routine_replacements_do_not_cry_wolf(review):
    steps = [
        step("replace", f"kubernetes:{kind}", "a") for kind in ("core/v1:ConfigMap", "core/v1:Secret", "batch/v1:Job")
    ]
    _, out = review(linux(), linux(), {"steps": steps})
    assert "Replaced or deleted" not in out
    assert "Preview: 3 replaced (routine)" in out


@pytest.mark.parametrize(
    "preview",
    [
        "",
        "error: no stack named dev",
        "{}",
        "[]",
        '{"steps": [1]}',
        pytest.param("[" * 100_000, id="deep"),
        {"steps": [step("same", "a:b:C", "a")], "diagnostics": [{"severity": "error", "message": f"bad {TOKEN}"}]},
    ],
)
def test_a_failed_preview_is_said_to_have_failed(review, preview):
    status, out = review(linux(), linux(), preview)
    assert status
    assert "### The preview failed" in out
    assert "no changes" not in out
    assert "s3cret" not in out
