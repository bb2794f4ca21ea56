from contextlib import ExitStack

import pytest

from tests.commands.status.mock_fleet import Mock, kubeconfig
from warmfleet.commands.status import snapshot


@pytest.fixture(scope="session")
def server():
    with ExitStack() as cleanup:
        yield Mock(cleanup)


@pytest.fixture
def mock(server, tmp_path, monkeypatch):
    server.deploy()
    server.calls.clear()
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig(tmp_path / "config", server.url)))
    monkeypatch.setattr(snapshot, "_LONGEST_WATCH", 0)
    return server


@pytest.fixture
def status(mock, warmfleet):
    """Runs the command, and gives its exit status and all that it printed, on one line."""

    def run(*options):
        code, out, err = warmfleet("status", *options)
        assert "--json" in options or all(len(line) <= 80 and line.isprintable() for line in out.splitlines())
        return code, " ".join((out + err).split())

    return run
