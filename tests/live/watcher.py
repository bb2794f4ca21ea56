"""A deployed watcher's Lease, and a way to stop the watcher for a while."""

from contextlib import contextmanager

from sandbox import wait_for


def lease(fleet):
    return next(iter(fleet.api.find("Lease", "warmfleet/role=watcher")), {})


def holder(fleet):
    return lease(fleet).get("spec", {}).get("holderIdentity")


@contextmanager
def stopped_watcher(fleet):
    fleet.api.patch("Deployment", "watcher", {"spec": {"replicas": 0}}, fleet.namespace())
    try:
        wait_for(lambda: not holder(fleet), "the watcher to let go")
        yield
    finally:
        fleet.api.patch("Deployment", "watcher", {"spec": {"replicas": 1}}, fleet.namespace())
