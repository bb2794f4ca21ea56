"""What our programs and `warmfleet boost` tell each other, through annotations on Leases.

Whichever of them sets a count works it out from the same claims with the same function, so none undoes another's
work. An annotation that cannot be read counts as absent.
"""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from .count import Count, Demand, count, why
from .schedule import Held, Schedule

CLAIMS = "warmfleet/claims"  # on the Lease `watcher`
TROUBLES = "warmfleet/troubles"  # on the Lease `watcher`: what it cannot do at present
CLOCKS = "warmfleet/clocks"  # on the Lease `scaler`: the `idleTime` clocks, from run to run
BOOSTS = "warmfleet/boosts"  # on the Lease `boost`, beside a runner's pause pods
EXPIRIES = "warmfleet/expiries"  # on the Lease `tokens`: what the token check last learnt from GitLab
CLAIM_SECONDS = 60  # for which a claim stands unless it is renewed


class Claim(NamedTuple):
    """What the watcher last knew of a runner's demand."""

    until: int = 0
    key: str = ""  # the key of the plan that the watcher went by
    jobs: int = 0
    forecast: int = 0
    reason: str = ""  # the forecaster's reason for its figure
    held: Held = Held()  # the watcher's `idleTime` clock
    state: Any = None  # what the forecaster has learnt, which outlasts the claim


class Boost(NamedTuple):
    slots: int
    until: int


class Claimed(NamedTuple):
    """All that is on record for one runner, whether or not it has expired."""

    claim: Claim = Claim()
    boost: Boost | None = None
    clock: Held = Held()  # the scaler's `idleTime` clock

    def decide(self, schedule: Schedule, key: str, now: float, jobs: int | None = None) -> tuple[Count, str]:
        """The count and its reason. Without `jobs`, the watcher's count of them is taken."""
        claim = self.claim if now < self.claim.until else Claim()
        boost = self.boost.slots if self.boost and now < self.boost.until else 0
        demand = Demand(claim.jobs if jobs is None else jobs, claim.forecast, boost)
        minute = int(now // 60)
        # The watcher's clock counts only while its claim stands, and was made under this same plan.
        found = count(schedule, minute, demand, claim.held if claim.key == key else self.clock)
        return found, why(schedule, minute, demand, found, claim.reason if claim.until else "the watcher is silent")


def lease_path(namespace: str, name: str) -> str:
    return f"/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{name}"


def lease_time(moment: datetime) -> str:
    """A time as a Lease takes it, which is with microseconds."""
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


def claims(lease: Any) -> dict[str, Claim]:
    """The claims on the watcher's Lease, by runner."""

    def claim(fields: Any) -> Claim:
        until, key, jobs, forecast, reason, held, state = (fields[name] for name in Claim._fields)
        return Claim(int(until), str(key), int(jobs), int(forecast), str(reason), _held(held), state)

    return _read(lease, CLAIMS, claim)


def clocks(lease: Any) -> dict[str, Held]:
    """The `idleTime` clocks on the scaler's Lease, by the key of a runner's plan."""
    return _read(lease, CLOCKS, _held)


def boosts(lease: Any) -> dict[str, Boost]:
    """The boosts on a boost's Lease, by runner."""
    return _read(lease, BOOSTS, lambda fields: Boost(int(fields["slots"]), int(fields["until"])))


def troubles(lease: Any) -> dict[str, str]:
    """The troubles on the watcher's Lease, by what it was trying to do."""
    return _read(lease, TROUBLES, str)


def expiries(lease: Any) -> dict[str, int]:
    """When each runner's token expires, for those that do."""
    return _read(lease, EXPIRIES, int)


def _held(fields: Any) -> Held:
    pods, idle, since = fields
    return Held(int(pods), int(idle), int(since) if since else None)


def _read(lease: Any, annotation: str, parse: Callable[[Any], Any]) -> dict[str, Any]:
    try:
        return {key: parse(value) for key, value in json.loads(lease["metadata"]["annotations"][annotation]).items()}
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError):
        return {}
