"""Which warnings a review calls new."""

import re

from tests.commands.review.inputs import linux


def test_new_warnings_stand_out_from_old_ones(review):
    _, out = review(linux(concurrent=900), linux({"periods": ["0 7 * * *"]}, concurrent=900))
    assert re.search(r"### 1 new warning\n\n    \S+periods", out)
    assert "1 warning from before" in out


def test_a_warning_that_is_only_reworded_or_moved_is_not_new(review):
    crowded = {"runners": {"a": {"concurrent": 900}}}
    out = review(crowded, {"runners": crowded["runners"] | {"b": {}}})[1]
    assert ("new warning" in out, "from before" in out) == (False, True)
    unknown = {"extraConfig": "brand_new_idea = 1"}
    out = review({"runners": {"a": unknown}}, {"runners": {"a": {}}, "runnerDefaults": unknown})[1]
    assert "new warning" not in out
    two = {"extraConfig": "also_unheard_of = 1\nbrand_new_idea = 1"}
    out = review({"runners": {"a": unknown}}, {"runners": {"a": two}})[1]
    assert re.search(r"### 1 new warning\n\n.*also_unheard_of", out)
