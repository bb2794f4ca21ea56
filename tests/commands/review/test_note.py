import pytest

from tests import gitlab_notes
from warmfleet.commands.review import note


@pytest.fixture
def gitlab():
    with gitlab_notes.serving() as running:
        yield running


def test_one_note_is_kept_up_to_date_however_far_down_it_is(gitlab):
    for number in range(250):
        gitlab.add(1, f"comment {number}")
    assert note.post("dev", "first", gitlab.pipeline())
    assert note.post("dev", "second", gitlab.pipeline())
    assert note.post("dev", "second", gitlab.pipeline())
    assert (len(gitlab.notes), gitlab.writes) == (251, 2)
    assert "second" in gitlab.notes[-1]["body"]
    assert "first" not in gitlab.notes[-1]["body"]


def test_only_our_own_note_is_ever_edited(gitlab):
    note.post("dev", "first", gitlab.pipeline())
    copied = gitlab.notes.pop()["body"]
    gitlab.add(1, copied)
    gitlab.add(gitlab_notes.BOT, "another tool's note")
    note.post("dev", "second", gitlab.pipeline())
    assert [each["body"] for each in gitlab.notes[:2]] == [copied, "another tool's note"]
    assert "second" in gitlab.notes[2]["body"]


def test_stacks_share_the_note_and_a_new_commit_clears_it(gitlab):
    for stack, review in (("prod", "P\n\nP"), ("dev --> x", "D1"), ("dev --> x", "D2")):
        note.post(stack, review, gitlab.pipeline())
    (only,) = gitlab.notes
    assert [line for line in only["body"].splitlines() if line[:1] in ("P", "D")] == ["D2", "P", "P"]
    gitlab.head = "b" * 40
    note.post("prod", "later", gitlab.pipeline())
    assert ("later" in only["body"], "D2" in only["body"]) == (True, False)


def test_an_earlier_commits_pipeline_leaves_the_note_alone(gitlab):
    earlier = gitlab.pipeline()
    gitlab.head = "b" * 40
    assert note.post("dev", "stale", earlier)
    assert gitlab.notes == []
    assert note.post("dev", "merged result", earlier | {"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": gitlab.head})
    assert len(gitlab.notes) == 1


def test_long_reviews_share_the_size_limit(gitlab):
    for stack in ("a", "b", "c"):
        assert note.post(stack, f"## {stack}\n" + "a line\n" * 130_000, gitlab.pipeline())
    (only,) = gitlab.notes
    assert only["body"].count("\n## ") == only["body"].count("The rest is left out") == 3


@pytest.mark.parametrize(
    ("variables", "fine", "said"),
    [
        ({"WARMFLEET_NOTE_TOKEN": ""}, True, "is not set, so no note is written"),
        ({"WARMFLEET_NOTE_TOKEN": "expired-t0ken"}, False, "GitLab answered 401.\n  WARMFLEET_NOTE_TOKEN must be"),
        ({"WARMFLEET_NOTE_TOKEN": "broken\nt0ken"}, False, "Check CI_SERVER_URL and WARMFLEET_NOTE_TOKEN"),
        ({"CI_MERGE_REQUEST_IID": ""}, False, "CI_MERGE_REQUEST_IID is not set"),
        ({"CI_MERGE_REQUEST_IID": "4"}, False, "GitLab answered 404"),
    ],
)
def test_a_note_that_is_not_written_says_why_and_never_shows_the_token(gitlab, capsys, variables, fine, said):
    assert note.post("dev", "review", gitlab.pipeline() | variables) == fine
    err = capsys.readouterr().err
    assert (said in err, "t0ken" in err, gitlab.notes) == (True, False, [])
