"""A review repeats no secret, and what users wrote stays text."""

import re

import pytest
from markdown_it import MarkdownIt

from tests.commands.review.inputs import POOL, TOKEN, linux, step


@pytest.mark.parametrize(
    "leak",
    [
        {"runnerTokens": {"linux": "s3cret"}},
        {"jobSecrets": {"linux": {"KEY": "s3cret"}}},
        {"runnerTokenz": {"linux": "s3cret"}},
        {"gcp:credentials": "s3cret"},
        {"gitlabUrl": "https://me:s3cret@gitlab.example.com"},
        linux(token="s3cret"),
        linux(**{"token:s3cret": None}),
        linux(image="my s3cret"),
        linux(image="ci:s3cret@registry.example.com/a"),
        linux(extraConfig='environment = ["A=s3cret", "s3cret"]\npre_build_script = "unlock s3cret"'),
        linux(extraConfig='kubernetes.pod_annotations.a = "s3cret"\nkubernetes.brand_new_idea = "s3cret"'),
        linux(extraConfig='kubernetes.services = [{name = "a", command = ["s3cret"], environment = ["A=s3cret"]}]'),
        {"runnerTokens": {"linux": "s3cret", "other": {"secure": "v1:a"}}},
        linux(image=TOKEN),
        linux(extraConfig='environment = ["DB_PASSWORD=s3cret"]'),
        linux(extraConfig="# password: s3cret\noutput_limit = 1"),
    ],
)
def test_a_secret_in_plain_text_is_never_repeated(review, leak):
    for old, new in ((linux(), linux() | leak), (linux() | leak, linux()), (linux(concurent=1), linux() | leak)):
        assert "s3cret" not in review(old, new)[1]


def test_a_providers_error_keeps_its_prose_and_names_and_loses_what_it_quotes(review):
    said = 'ci-3fa81c: Error 422 in us-central1: Invalid value: "open barley\\nA=b" (Winter2026) ci:oats@host'
    failure = {"steps": [step("same", POOL, "ci-3fa81c")], "diagnostics": [{"severity": "error", "message": said}]}
    _, out = review(linux(), linux(extraConfig='pre_build_script = "barley"'), failure)
    assert '    ci-3fa81c: Error 422 in us-central1: Invalid value: "open …" (…) …\n' in out
    failure["diagnostics"][0]["message"] = "cannot run barley"
    assert "cannot run …" in review(linux(), linux(extraConfig='pre_build_script = "barley"'), failure)[1]


@pytest.mark.parametrize(
    "words",
    [
        "a|b",
        "a\\|b",
        "`a` `` b",
        "<img src=x>",
        "@all",
        "x\n/merge",
        "x\r/close",
        "```\n/merge",
        "[a](//b)",
        "</details>",
    ],
)
def test_users_text_stays_text(review, words):
    term = {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": [words]}]}
    affinity = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    own = {"cluster": {"mode": "kubeconfig", "context": words}, f"other:{words}": 1}
    steps = [step("delete", POOL, words), step("replace", words, "a", replaceReasons=[words])]
    failure = {"steps": steps, "diagnostics": [{"severity": "error", "message": words}]}
    for new, preview in ((own | linux(nodeAffinity=affinity), failure), (linux(**{words: 1}), None)):
        _, out = review(linux(), new, preview)
        assert not re.search(r"^/", out.replace("\r", "\n"), re.MULTILINE)
        html = MarkdownIt("commonmark").enable("table").render(out)
        outside_code = re.sub(r"(?s)<code>.*?</code>", "", html)
        assert not re.search(r"[@`|\[]|<img|<a ", outside_code)
        assert outside_code.count("<details>") == outside_code.count("</details>")
