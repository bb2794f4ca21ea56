"""Is the watcher at work?"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from warmfleet.commands.status.snapshot import Snapshot
from warmfleet.incluster import claims
from warmfleet.incluster.watcher.lease import holder_of
from warmfleet.live import objects, warmth

_TIME_TO_START = timedelta(minutes=3)


@dataclass(frozen=True)
class Watcher:
    state: str  # watching, starting, silent or stopped
    last_heard: datetime | None
    reason: str  # why its pod does not run
    troubles: list[str]  # what it cannot do


def of(seen: Snapshot) -> Watcher | None:
    """None for a fleet that was deployed by a release without one."""
    deployments = objects.having(seen.deployments, "watcher", seen.fleet)
    parts = [*deployments, *objects.having(seen.config_maps, "watcher", seen.fleet)]
    if not parts:
        return None
    lease = objects.one(seen.leases, "watcher", seen.fleet)
    heard = warmth.renewed(lease)
    was_heard_lately = heard and seen.now - heard < timedelta(seconds=claims.CLAIM_SECONDS)
    if not any(each["spec"]["replicas"] for each in deployments):
        state = "stopped"
    elif holder_of(lease, seen.now.timestamp()):
        state = "watching"
    elif was_heard_lately or seen.now - max(map(objects.created, parts)) < _TIME_TO_START:
        state = "starting"
    else:
        state = "silent"
    pods = seen.pods_of("watcher", seen.fleet)
    waiting = [pod for pod in pods if objects.is_live(pod) and not objects.is_serving(pod)]
    troubles = claims.troubles(lease).items() if state == "watching" else ()
    return Watcher(
        state=state,
        last_heard=heard,
        reason=objects.why_waiting(waiting[0]) if waiting else "",
        troubles=[objects.plain(f"cannot {what}: {why}") for what, why in troubles],
    )
