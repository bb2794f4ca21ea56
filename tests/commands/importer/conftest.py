import textwrap
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from warmfleet.commands.importer import import_stack
from warmfleet.config import stack_file
from warmfleet.errors import Refusal
from warmfleet.fleet.manager import config_toml
from warmfleet.fleet.resolve import resolve

HEADER = '[[runners]]\nname = "ci"\nurl = "https://gitlab.example.com"\n'


@dataclass
class Moved:
    """An import, and what its stack file would deploy."""

    text: str
    printed: str

    def __post_init__(self):
        self.report = " ".join(self.printed.replace("\\\n", "").split())
        self.to_do = self.report.partition("Changed:")[0]
        self.config = yaml.safe_load(self.text)["config"]
        self.fleet = resolve(stack_file.parse(self.text, "imported"))
        self.entries = {each["name"]: each for each in tomllib.loads(config_toml.render(self.fleet))["runners"]}
        # Most tests have one runner.
        self.runner = next(iter(self.fleet.runners.values()))
        self.entry = self.entries[self.runner.name]
        self.kubernetes = self.entry["kubernetes"]


@pytest.fixture
def fixtures():
    return Path(__file__).parent / "fixtures"


@pytest.fixture
def move():
    def move(written, *, gke=False):
        data = written.read_bytes() if isinstance(written, Path) else written
        imported = import_stack(data if isinstance(data, bytes) else textwrap.dedent(data).encode(), "file", gke=gke)
        return Moved(imported.text, imported.report)

    return move


@pytest.fixture
def move_runner(move):
    """Imports one runner, from its `[runners.kubernetes]` table and the keys that come before that."""
    return lambda kubernetes="", runner="", **options: move(
        f"{HEADER}{runner}\n[runners.kubernetes]\n{kubernetes}".encode(), **options
    )


@pytest.fixture
def refused():
    def refused(attempt, *args, **options):
        with pytest.raises(Refusal) as caught:
            attempt(*args, **options)
        return str(caught.value)

    return refused
