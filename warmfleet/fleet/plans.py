"""The files that tell the scaler and the watcher about the fleet. `warmfleet.incluster.plan` reads them."""

import json
from collections.abc import Iterable

from warmfleet.fleet import describe, external, setup
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.incluster.plan import packed
from warmfleet.incluster.schedule import to_json

# A ConfigMap holds 1 MiB, so a plan that is longer than this has its schedules compressed.
_MOST_READABLE = 900 * 1024


def for_scaler(fleet: Fleet) -> str:
    return _plan(fleet, fleet.warm_runners)


def for_watcher(fleet: Fleet) -> str:
    """The watcher follows the jobs of every runner, warm or not, and records the setup with their history."""
    return _plan(fleet, fleet.runners.values(), setup=setup.to_json(fleet))


def _plan(fleet: Fleet, runners: Iterable[Runner], **more: object) -> str:
    entries = {runner.name: _runner(runner) for runner in runners}
    plan = {"namespace": fleet.id, "runners": entries, **more}
    readable = json.dumps(plan, indent=1)
    if len(readable) <= _MOST_READABLE:
        return readable
    for entry in entries.values():
        if "schedule" in entry:
            entry |= {"warm": "too long to show", "schedule": packed(entry["schedule"])}
    return json.dumps(plan, indent=1)


def _runner(runner: Runner) -> dict[str, object]:
    entry: dict[str, object] = {"jobs": external.jobs_path(runner)}
    if runner.is_warm:
        # The words are for the reader of `pulumi preview --diff`: older CLIs show no change to a stack output.
        entry |= {"warm": describe.when(runner.schedule), "namespace": runner.namespace}
        entry["schedule"] = to_json(runner.schedule)
    return entry
