"""Is the scaler running?"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from warmfleet.commands.status.snapshot import Snapshot
from warmfleet.fleet.schedule import STARTING_DEADLINE
from warmfleet.live import objects, warmth

# The scaler runs at least every quarter of an hour.
OVERDUE = timedelta(minutes=15) + STARTING_DEADLINE


@dataclass(frozen=True)
class Failure:
    at: datetime
    message: str


@dataclass(frozen=True)
class Scaler:
    deployed: datetime  # when its present plan was deployed
    suspended: bool
    last_success: datetime | None
    last_failure: Failure | None
    waiting: str  # why a run that is due has not started
    unmet: dict[str, int]  # what the plan asks for now, for each runner whose count should have followed and has not


def of(seen: Snapshot, unmet: dict[str, int]) -> Scaler | None:
    """None if no scaler is deployed."""
    if not seen.cron_jobs:
        return None
    cron_job = seen.cron_jobs[0]
    pending = [pod for pod in seen.pods_of("scaler", seen.fleet) if pod["status"]["phase"] == "Pending"]
    return Scaler(
        deployed=objects.created(seen.plan or cron_job),
        suspended=cron_job["spec"].get("suspend", False),
        last_success=warmth.renewed(objects.one(seen.leases, "scaler", seen.fleet)),
        last_failure=max(_failures(seen), key=lambda failure: failure.at, default=None),
        waiting=objects.why_waiting(pending[0]) if pending else "",
        unmet=unmet,
    )


def _failures(seen: Snapshot) -> Iterator[Failure]:
    explained = set()
    for pod in seen.pods_of("scaler", seen.fleet):
        for container in objects.containers(pod):
            if (end := container.get("state", {}).get("terminated", {})).get("exitCode") and end.get("finishedAt"):
                explained.add(objects.label(pod, "job-name"))
                lines = end.get("message", "").strip().splitlines()  # the end of its log
                words = [line for line in lines if "FAILED" in line] or lines[-1:] or [end.get("reason", "no message")]
                yield Failure(datetime.fromisoformat(end["finishedAt"]), objects.plain("; ".join(words)))
    for job in objects.having(seen.jobs, "scaler", seen.fleet):  # A run that timed out leaves no pod.
        if (failed := objects.condition(job, "Failed")) and objects.name(job) not in explained:
            at = datetime.fromisoformat(failed["lastTransitionTime"])
            yield Failure(at, objects.plain(failed.get("message", "")))
