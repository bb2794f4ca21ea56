"""The first request, written as GitLab's TOML and imported, passes the tests of examples/prefer-spot.yaml."""

import inspect
import runpy
from pathlib import Path

import pytest

from warmfleet.commands.importer import import_stack

pytestmark = pytest.mark.sandbox

TOML = Path(__file__).parents[1] / "commands/importer/fixtures/prefer-spot.toml"

# Those tests and their fixtures are collected here a second time, where `examples` is the folder below.
_placement = runpy.run_path(str(Path(__file__).with_name("test_fleet_placement.py")))
sandbox, fleet = _placement["sandbox"], _placement["fleet"]
_tests = {
    name: test
    for name, test in _placement.items()
    if name.startswith("test_") and "fleet" in inspect.signature(test).parameters
}
assert _tests
globals().update(_tests)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    text = import_stack(TOML.read_bytes(), TOML.name, gke=True).text
    # The one edit that the import asks for.
    (folder / "prefer-spot.yaml").write_text(text.replace("CHANGE-ME", "example-ci"))
    return folder
