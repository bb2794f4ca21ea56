"""What `warmfleet boost` refuses before it looks for a cluster. tests/live/test_watcher.py has the rest."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("linux 40", "--for: is missing"),
        ("linux --for 3h", "COUNT: must be 1 or more"),
        ("linux 0 --for 3h", "--clear"),
        ("linux 40 --for 3", "Give it a unit"),
        ("linux 40 --for 0s", "between a second and a week"),
        ("linux 40 --for 200h", "add a policy with dates"),
        ("linux 40 --clear", "takes no count"),
    ],
)
def test_a_boost_needs_a_count_and_an_end(warmfleet, monkeypatch, tmp_path, arguments, message):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    status, _, err = warmfleet("boost", *arguments.split())
    assert status == 1
    assert message in err
