"""How `status` reaches a cluster and finds the fleet in it."""

import socket

import pytest

from tests.commands.status.mock_fleet import FLEET, kubeconfig, thing
from warmfleet.live import api


def test_fifty_runners_take_as_many_calls_as_one(mock, status):
    status()
    for_one = len(mock.calls)
    mock.deploy(runners=[f"runner-{index}" for index in range(50)])
    assert status()[1].count("Runner runner-") == 50
    assert len(mock.calls) == 2 * for_one


def test_among_several_fleets_one_must_be_named(mock, status):
    mock.served["namespaces"].append(thing("wf-other-arm", "job", "arm", fleet="wf-other"))
    assert "several fleets: wf-other, wf-test. Choose one with --fleet." in status()[1]
    assert 'Did you mean "wf-test"?' in status("--fleet", "wf-tset")[1]
    code, text = status("--fleet", FLEET)
    assert (code, "Runner arm" in text) == (0, False)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ([], "its cluster has no fleet"),
        (401, "does not accept its credentials"),
        (403, "cannot get namespaces docs/status.md lists the rights"),
        ("<html>", "does not answer as Kubernetes does"),
    ],
)
def test_a_cluster_that_shows_no_fleet_is_explained(mock, status, answer, words):
    mock.served["namespaces"] = answer
    code, text = status()
    assert (code, words in text) == (1, True)


def test_a_cluster_that_cannot_be_reached_is_named(status, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{closed.getsockname()[1]}"
        kubeconfig(tmp_path / "config", url)
        code, text = status()
    assert (code, f"cannot reach {url}" in text, "Connection refused" in text) == (1, True, True)


def test_a_server_that_never_answers_is_given_up_on(status, tmp_path, monkeypatch):
    monkeypatch.setattr(api, "_ANSWER_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        kubeconfig(tmp_path / "config", f"http://127.0.0.1:{silent.getsockname()[1]}")
        code, text = status()
    assert (code, "the request timed out" in text) == (1, True)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "There is no kubeconfig"),
        ("contexts: null", "There is no kubeconfig"),
        ("", "is not a usable kubeconfig"),
        ("words", "is not a usable kubeconfig"),
        ("token: hunter2: [", "is not valid YAML"),
        ("contexts: [{name: ci}]", "has no current context. Use one of: ci."),
    ],
)
def test_a_missing_or_broken_kubeconfig_is_explained(status, tmp_path, content, words):
    file = tmp_path / "config"
    if content is None:
        file.unlink()
    else:
        file.write_text(content)
    code, text = status()
    assert (code, words in text, "hunter2" in text) == (1, True, False)


def test_kubeconfigs_are_merged_as_kubectl_merges_them(mock, status, tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'config'}:{kubeconfig(tmp_path / 'more', mock.url, context='prod')}")
    assert status()[1].startswith("Fleet wf-test in ci,")
    assert status("--context", "prod")[1].startswith("Fleet wf-test in prod,")
    assert 'no context "prd". Did you mean "prod"?' in status("--context", "prd")[1]


@pytest.mark.parametrize(
    ("command", "words"),
    [(["sh", "-c", "echo Log in again >&2; exit 1"], "Log in again"), (["no-such-plugin"], "no-such-plugin")],
)
def test_a_credential_plugin_that_fails_is_quoted(mock, status, tmp_path, command, words):
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": command[0], "args": command[1:]}
    kubeconfig(tmp_path / "config", mock.url, {"exec": plugin})
    code, text = status()
    assert (code, "its credential plugin failed" in text, words in text, mock.calls) == (1, True, True, [])
