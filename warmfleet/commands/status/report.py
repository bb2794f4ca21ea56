"""The state of a fleet. `health` judges it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from warmfleet.commands.status import deploy, gitlab, needs, pools, runners, scaler, watcher
from warmfleet.commands.status.snapshot import Snapshot
from warmfleet.live import objects


@dataclass(frozen=True)
class ManagerPod:
    name: str
    state: str  # ready, starting or draining
    created: datetime
    restarts: int
    reason: str  # why it is not ready
    deadline: datetime | None  # of its drain


@dataclass(frozen=True)
class Report:
    context: str
    fleet: str
    at: datetime
    managers: list[ManagerPod]
    scaler: scaler.Scaler | None
    watcher: watcher.Watcher | None
    runners: dict[str, runners.Runner]
    pools: dict[str, pools.Size]
    needs: needs.Needs
    unfinished_deploy: deploy.Unfinished | None

    @property
    def needs_manager(self) -> bool:
        return not self.runners or not all(runner.external for runner in self.runners.values())


def of(seen: Snapshot) -> Report:
    limits = {entry["name"]: entry["limit"] for entry in seen.config.get("runners", [])}
    contacts = gitlab.contacts(seen.evidence, list(limits), seen.now)
    each = {name: runners.of(seen, name, limits.get(name), contacts.get(name)) for name in sorted(seen.namespaces)}
    unmet = {}
    for name, runner in each.items():
        if runner.slots and runner.slots.asked and runner.slots.asked.unmet:
            unmet[name] = runner.slots.asked.slots
    return Report(
        context=seen.context,
        fleet=seen.fleet,
        at=seen.now,
        managers=list(_managers(seen)),
        scaler=scaler.of(seen, unmet),
        watcher=watcher.of(seen),
        runners=each,
        pools=pools.of(seen),
        needs=seen.needs,
        unfinished_deploy=deploy.of(seen),
    )


def by_contact(report: Report) -> dict[gitlab.Contact, list[str]]:
    """The runners that share each verdict: when GitLab is down, it is down for all."""
    groups = defaultdict(list)
    for name, runner in report.runners.items():
        if runner.gitlab:
            groups[runner.gitlab].append(name)
    return groups


def _managers(seen: Snapshot) -> Iterator[ManagerPod]:
    for pod in sorted(seen.pods_of("manager", seen.fleet), key=objects.created, reverse=True):
        if objects.is_finished(pod):
            continue
        state = "ready" if objects.is_serving(pod) else "starting"
        if objects.is_leaving(pod):
            state = "draining"
        yield ManagerPod(
            name=objects.name(pod),
            state=state,
            created=objects.created(pod),
            restarts=sum(each.get("restartCount", 0) for each in objects.containers(pod)),
            reason=objects.why_waiting(pod) if state == "starting" else "",
            deadline=datetime.fromisoformat(pod["metadata"]["deletionTimestamp"]) if state == "draining" else None,
        )
