"""The CronJob's program. Each run works out what should be true now, so a missed run or a manual edit heals itself.

It needs nothing else alive. It goes on without whatever it cannot read, and at worst goes by the policies alone.

    python -m incluster.scaler PLAN_JSON
"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from . import claims, pause, plan
from .api import METADATA_LIST, Api, ApiError
from .claims import Claim, Claimed, lease_path
from .schedule import Held, Schedule

_UNFINISHED = "fieldSelector=status.phase!%3DSucceeded,status.phase!%3DFailed"


class _Run:
    def __init__(self, api: Api, namespace: str, now: datetime) -> None:
        self._api, self._namespace, self._now = api, namespace, now
        self._stamp = claims.lease_time(now)
        self.failures: list[str] = []

    def read_clocks(self) -> dict[str, Held]:
        """The `idleTime` clocks, read from the answer to a write so that they are used only if they can be saved.

        A clock that could not be saved would begin afresh at each run, and never run out.
        """
        try:
            lease = self._api.patch(lease_path(self._namespace, "scaler"), {"spec": {"acquireTime": self._stamp}})
        except ApiError as error:
            self.failures.append(f"FAILED to keep the idleTime clocks, so no count is held: {error}")
            return {}
        return claims.clocks(lease)

    def scale(self, runner: plan.Runner, schedule: Schedule, clock: Held) -> Held:
        """Set the runner's count, and return its `idleTime` clock for the next run."""
        jobs = self._jobs(runner) if schedule.follows_demand else None
        held, report = clock, ""

        def decide(was: int) -> int:
            nonlocal held, report
            claim = claims.claims(self._find(self._namespace, "watcher")).get(runner.name, Claim())
            boost = claims.boosts(self._find(runner.namespace, "boost")).get(runner.name)
            found, why = Claimed(claim, boost, clock).decide(schedule, runner.key, self._now.timestamp(), jobs)
            held, report = found.held, f"was {was}, now {found.pods}: {why}"
            return found.pods

        try:
            pause.set_count(self._api, runner.namespace, decide)
            print(f"{runner.name}: {report}", flush=True)
        except Exception as error:  # whatever stops one runner must not stop the others
            self.failures.append(f"{runner.name}: FAILED, left as it was: {error}")
        return held

    def save(self, clocks: dict[str, Held]) -> None:
        """Save the clocks. The Lease's `renewTime` records the last run that had no failure."""
        change = {
            "metadata": {"annotations": {claims.CLOCKS: json.dumps(clocks)}},
            "spec": {} if self.failures else {"renewTime": self._stamp},
        }
        try:
            self._api.patch(lease_path(self._namespace, "scaler"), change)
        except ApiError as error:
            self.failures.append(f"FAILED to save the idleTime clocks: {error}")

    def _jobs(self, runner: plan.Runner) -> int | None:
        try:
            # Metadata alone: a job's pod is large, and its variables are none of the scaler's business.
            pods = self._api.get(f"{runner.jobs}&{_UNFINISHED}", METADATA_LIST)["items"] or ()
        except ApiError as error:
            self.failures.append(f"{runner.name}: FAILED to count its jobs, so it goes on without: {error}")
            return None
        return sum(1 for pod in pods if "deletionTimestamp" not in pod["metadata"])

    def _find(self, namespace: str, lease: str) -> Any:
        try:
            return self._api.find(lease_path(namespace, lease))
        except ApiError as error:
            self.failures.append(f"FAILED to read the {lease}'s claim, so it goes on without: {error}")
            return None


def run(api: Api, fleet: Any, now: datetime) -> bool:
    """Scale every runner in the fleet's plan, and say whether all went well."""
    this = _Run(api, fleet["namespace"], now)
    clocks, kept = this.read_clocks(), {}
    for runner in plan.runners(fleet):
        if runner.schedule:
            kept[runner.key] = this.scale(runner, runner.schedule, clocks.get(runner.key, Held()))
    this.save(kept)
    for failure in dict.fromkeys(this.failures):
        print(failure)
    return not this.failures


if __name__ == "__main__":
    sys.exit(0 if run(Api.in_cluster(), json.loads(Path(sys.argv[1]).read_bytes()), datetime.now(UTC)) else 1)
