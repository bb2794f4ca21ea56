import sys

import pytest
import yaml

from tests.stacks import source
from warmfleet import cli


@pytest.fixture
def warmfleet(monkeypatch, capsys):
    """Runs `warmfleet` with these arguments, and gives its exit status, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["warmfleet", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def stack(tmp_path):
    """Writes a stack file with these `warmfleet:` settings."""

    def write(**settings):
        path = tmp_path / "Pulumi.dev.yaml"
        path.write_text(yaml.safe_dump({"config": source(**settings).values}))
        return path

    return write
