"""Stacks that are the same, new, deleted or refused, and those with settings in other files."""

import pytest
import yaml

from tests.commands.review.inputs import BASE, linux


def test_no_change_is_one_line(review):
    assert review(linux(), linux()) == (0, "## warmfleet: stack `dev`\n\nNo setting changes.\n")


@pytest.mark.parametrize("old", [None, "", "# nothing\n", "encryptionsalt: v1:abc\n"])
def test_a_missing_or_empty_file_is_a_new_stack(review, old):
    status, out = review(old, linux())
    assert (status, "This is a new stack." in out, r"all spot | \$146 |" in out) == (0, True, True)


def test_a_deleted_stack_is_said_to_run_on(review):
    assert review(None, None)[0] == 1
    status, out = review(linux(), None)
    assert status == 0
    assert "deleted, and that destroys nothing" in out
    assert "`pulumi destroy --stack dev`" in out


@pytest.mark.parametrize("old", [linux({"idleCount": 900}), linux(concurent=1), "config: [\n"])
def test_the_fix_of_a_refused_stack_passes(review, old):
    status, out = review(old, linux())
    assert (status, "The earlier version is refused" in out, r"\$146" in out) == (0, True, True)


@pytest.mark.parametrize(("new", "error"), [(linux(concurent=1), 'Did you mean "concurrent"?'), ("a: [", "valid YAML")])
def test_a_refused_stack_fails_with_its_errors_in_the_markdown(review, new, error):
    status, out = review(linux(), new)
    assert status
    assert "### Refused: 1 error" in out
    assert error in out


def project(concurrent):
    return {"config": {"warmfleet:runnerDefaults": {"value": {"concurrent": concurrent}}}}


def test_a_change_in_the_projects_file_is_a_change(review):
    _, out = review({}, {}, projects=(project(5), project(9)))
    assert "| `runnerDefaults.concurrent` in `Pulumi.yaml`<br>reaches `default` | `5` | `9` |" in out
    assert ("Jobs at once | 5 | 9 |" in out, "Not seen" in out) == (True, False)
    assert "The fleet's id changes" in review({}, {}, projects=(project(5), project(5) | {"name": "ci"}))[1]


def test_without_the_earlier_project_file_there_is_no_clean_verdict(review):
    _, out = review({}, {}, projects=(None, project(9)))
    assert "### Not seen\n\n`Pulumi.yaml` sets `warmfleet:runnerDefaults`" in out
    assert "No setting changes" not in out


def test_an_environment_is_named_until_the_stack_accepts_that(review):
    def stack(**config):
        return yaml.safe_dump({"environment": ["ci/base"], "config": BASE | config})

    status, out = review(stack(), stack())
    assert (status, "only Pulumi can open ci/base" in out, "No setting changes" in out) == (0, True, False)
    status, out = review(stack(), "environment: [ci/base]")
    assert (bool(status), "gitlabUrl: is missing" in out, "### Not seen" in out) == (True, True, True)
    accepted = stack(**{"warmfleet:acceptWarnings": ["environment-not-seen"]})
    assert "No setting changes." in review(accepted, accepted)[1]
