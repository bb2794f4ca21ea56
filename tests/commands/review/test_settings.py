"""The table of changed settings."""

import re

from tests.commands.review.inputs import linux


def test_a_changed_default_shows_once_with_the_runners_that_it_reaches(review):
    def stack(image, limit):
        runners = {"a": {}, "b": {"extraConfig": "shell = 'sh'"}, "c": {"image": "go:1", "extraConfig": None}}
        return {"runnerDefaults": {"image": image, "extraConfig": f"output_limit = {limit}"}, "runners": runners}

    _, out = review(stack("node:20", 1), stack("node:22", 2))
    assert "| `a`, `b` | Image | `node:20` | `node:22` |" in out
    assert "### 2 changed settings" in out
    assert "| `runnerDefaults.image`<br>reaches `a`, `b` | `node:20` | `node:22` |" in out
    assert "| `runnerDefaults.extraConfig.output_limit`<br>reaches `a`, `b` | `1` | `2` |" in out


def test_values_that_pulumi_respelt_are_no_change(review):
    typed = linux({"exceptDates": ["2027-7-5"], "scaleFactor": 0.5}) | {"deletionProtection": False}
    respelt = linux({"exceptDates": ["2027-07-05 00:00:00 +0000 UTC"], "scaleFactor": "0.5"})
    assert "No setting changes." in review(typed, respelt | {"deletionProtection": "false"})[1]


def test_settings_that_no_table_describes_still_surface(review):
    _, out = review({}, {"cluster": {"releaseChannel": "stable"}, "other:key": 1, "manager": {"drainTimeout": "2h"}})
    assert "| `cluster.releaseChannel` | _not set_ | `stable` |" in out
    assert "| `other:key` | _not set_ | _not shown_ |" in out
    assert "for up to 24h" in out  # the manager that drains is the old one


def test_a_changed_variable_or_script_is_named_without_its_value(review):
    old = linux(extraConfig='environment = ["A=sesame", "B=1", "C=1"]\npre_build_script = "open"')
    new = linux(extraConfig='environment = ["A=barley", "B=1", "D=1"]\npre_build_script = "open barley"')
    assert re.findall(r"extraConfig\.(.*) \|", review(old, new)[1]) == [
        "environment.A` | _not shown_ | _not shown, changed_",
        "environment.D` | _not set_ | _not shown_",
        "pre_build_script` | _not shown_ | _not shown, changed_",
        "environment.C` | _not shown_ | _not set_",
    ]


def test_a_new_order_of_variables_is_a_change(review):
    old, new = (linux(extraConfig=f"environment = {each}") for each in (["A=1", "B=2"], ["B=2", "A=1"]))
    assert "extraConfig.environment` | _not shown_ | _not shown, changed_ |" in review(old, new)[1]
