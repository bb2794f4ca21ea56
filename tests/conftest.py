"""Fixtures for the tests that run the real engine or a real control plane. Mark those tests `sandbox`."""

import gc
from contextlib import ExitStack

import pytest

from sandbox import Cluster, Sandbox
from sandbox.shortcuts import shortcuts

gc.set_threshold(100_000)  # Pulumi's SDKs make a great many objects that last, and sweeping them slows every test.

# A worker takes one file at a time. These take the longest, so they start first, and the quick ones fill in at the end.
LONGEST = [
    "test_fleet_lifecycle.py",
    "test_fleet_stacks.py",
    "test_handover.py",
    "test_handover_waits.py",
    "test_install.py",
    "test_status.py",
    "test_template.py",
    "test_upgrade.py",
    "test_watcher.py",
]


def pytest_collection_modifyitems(items):
    live = {item.path for item in items if item.get_closest_marker("sandbox")}
    items.sort(key=lambda item: (item.path not in live, item.path.name not in LONGEST))


@pytest.fixture(scope="session", autouse=True)
def _shortcuts(request):
    with ExitStack() as running:
        if any(item.get_closest_marker("sandbox") for item in request.session.items):
            running.enter_context(shortcuts())
        yield


@pytest.fixture(scope="module")
def start_sandbox():
    """`start_sandbox(stack, **options)` gives a running Sandbox that lasts to the end of the module.

    A first `up` takes many seconds, so share one among a module's tests through a fixture of your own.
    """
    with ExitStack() as running:
        yield lambda stack, **options: running.enter_context(Sandbox(stack, **options))


@pytest.fixture(scope="module")
def cluster():
    """An empty control plane and its stand-ins for the module, with no nodes and no Pulumi."""
    with Cluster() as running:
        yield running


@pytest.fixture(scope="session")
def examples(pytestconfig):
    """The folder of example stack files."""
    return pytestconfig.rootpath / "examples"
