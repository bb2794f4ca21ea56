"""`warmfleet boost`: more warm slots for a while, with no deploy. It needs a kubeconfig alone."""

import json
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from warmfleet.commands import Context, FleetId, duration
from warmfleet.errors import refuse, suggest
from warmfleet.fleet.capacity.room import HELD_BY, ROOM
from warmfleet.fleet.names import FLEET_LABEL, ROLE_LABEL, RUNNER_LABEL
from warmfleet.incluster import claims, pause, plan
from warmfleet.incluster.claims import Boost
from warmfleet.incluster.schedule import Schedule
from warmfleet.incluster.watcher.lease import holder_of
from warmfleet.live import fleets, objects, warmth
from warmfleet.live.api import Api, Json, connect
from warmfleet.text import wrapping
from warmfleet.text.words import counted

_LONGEST = timedelta(days=7)
_MOST_UNSIZED = 1_000  # slots, where the stack does not know how many its nodes hold
_RIGHTS = "docs/warm-rate.md lists the rights that boost needs."
_USAGE = "Write: warmfleet boost RUNNER COUNT --for 3h\nOr: warmfleet boost RUNNER --clear"


def command(
    runner: Annotated[str, typer.Argument(metavar="RUNNER", help="The runner's name in the stack.")],
    slots: Annotated[int | None, typer.Argument(metavar="[COUNT]", help="The fewest slots to hold.")] = None,
    length: Annotated[str | None, typer.Option("--for", metavar="TIME", help="How long, as in 90m or 3h.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="End the runner's boost now.")] = False,
    context: Context = None,
    fleet: FleetId = None,
) -> None:
    """Hold at least so many warm slots from now, with no deploy."""
    if clear and (slots is not None or length is not None):
        raise refuse("takes no count and no time.", _USAGE, at="--clear")
    if not clear and (slots is None or slots < 1):
        raise refuse("must be 1 or more.", _USAGE, at="COUNT")
    seconds = 0 if clear else _seconds(length)
    target = _Target(connect(context, rights=_RIGHTS), fleet, runner)
    lines = target.boost(slots, seconds) if slots else target.clear()
    for line in lines:
        print("\n".join(wrapping.lines(line)))


def _seconds(length: str | None) -> int:
    if length is None:
        raise refuse("is missing, and a boost must end.", _USAGE, at="--for")
    seconds = duration(length, "--for", "90m or 3h")
    if not 0 < seconds <= _LONGEST.total_seconds():
        fix = "Use up to 168h. For longer, add a policy with dates to the stack."
        raise refuse(f"{length} is not between a second and a week.", fix, at="--for")
    return seconds


class _Target:
    """A deployed runner that has pause pods."""

    def __init__(self, api: Api, wanted: str | None, name: str) -> None:
        self._api = api
        self._fleet = deployed = fleets.find(api, wanted)
        if name not in deployed.namespaces:
            raise refuse(f'fleet {deployed.id} has no runner "{name[:80]}".', suggest(name, deployed.namespaces))
        config_maps = api.items(f"/api/v1/namespaces/{deployed.id}/configmaps", labelSelector=warmth.SCALER)
        runner = warmth.runners(warmth.plan_map(warmth.cron_jobs(api, deployed), config_maps)).get(name)
        if not runner or not runner.schedule:
            fix = "Unless it is retired, add `warm: {rate: 90%}` to it and run `pulumi up`.\n"
            fix += "For slots only during a boost, add `warm: {policies: [{idleCount: 0}]}`."
            raise refuse("has no pause pods to boost.", fix, at=f"runners.{name}")
        if not runner.jobs:
            raise refuse(f"fleet {deployed.id} was deployed by a release without boosts.", "Run: pulumi up")
        self._runner: plan.Runner = runner
        self._schedule: Schedule = runner.schedule

    def boost(self, slots: int, seconds: int) -> list[str]:
        name, concurrent = self._runner.name, self._schedule.concurrent
        self._check_room(slots)
        until = int(self._api.now.timestamp()) + seconds
        outcome = self._set(Boost(slots, until), warmth.leases(self._api, self._fleet))
        end = f"{datetime.fromtimestamp(until, UTC):%a %d %b %H:%M} UTC"
        lines = [f"{name} is boosted to at least {counted(slots, 'slot')} until {end}.", outcome]
        if slots > concurrent:
            lines.append(f"Only {concurrent} of its jobs can run at once. To use every slot, raise concurrent.")
        return [*lines, f"To end it sooner: warmfleet boost {name} --clear"]

    def clear(self) -> list[str]:
        leases, now = warmth.leases(self._api, self._fleet), int(self._api.now.timestamp())
        boost = warmth.claimed(leases, self._fleet.id, self._runner).boost
        if not boost or boost.until <= now:
            return [f"{self._runner.name} has no boost."]
        # The boost stays on record, so that `status` knows why the count is still high. Its end is set far enough
        # back that a clock which runs behind also takes it to be over.
        ended = boost._replace(until=now - claims.CLAIM_SECONDS)
        return [f"The boost of {self._runner.name} has ended.", self._set(ended, leases)]

    def _check_room(self, slots: int) -> None:
        annotations = self._deployment()["metadata"].get("annotations", {})
        room = annotations.get(ROOM)
        if room is not None and slots > int(room):
            cause = f"cannot have {counted(slots, 'slot')}: {annotations[HELD_BY]} {room}."
            raise refuse(cause, f"Ask for {room} or fewer, or raise maxNodes.", at=self._runner.name)
        if room is None and slots > _MOST_UNSIZED:
            cause = f"{slots:,} is over the limit of {_MOST_UNSIZED:,} for nodes whose size the stack does not know."
            raise refuse(cause, "Ask for fewer.", at="COUNT")

    def _set(self, boost: Boost, leases: list[Json]) -> str:
        """Save the boost, and set the count as the watcher would, since the watcher may be down."""
        runner = self._runner
        metadata = {
            "name": "boost",
            "labels": {FLEET_LABEL: self._fleet.id, ROLE_LABEL: "boost", RUNNER_LABEL: runner.name},
            "annotations": {claims.BOOSTS: json.dumps({runner.name: boost._asdict()})},
        }
        path = claims.lease_path(runner.namespace, "boost")
        if objects.one(leases, "boost", runner.namespace):
            self._api.patch(path, {"metadata": metadata})
        else:
            self._api.create(path.removesuffix("/boost"), {"metadata": metadata})
        now, was = self._api.now.timestamp(), self._deployment()["spec"]["replicas"]
        claimed = warmth.claimed(leases, self._fleet.id, runner)._replace(boost=boost)
        found, why = claimed.decide(self._schedule, runner.key, now)
        # A watcher lowers the count itself within seconds, and first orders the pods so that whole nodes are freed.
        if found.pods > was or not holder_of(objects.one(leases, "watcher", self._fleet.id), now):
            self._api.patch(pause.scale_path(runner.namespace), {"spec": {"replicas": found.pods}})
        return f"The count goes from {was} to {found.pods}: {why}."

    def _deployment(self) -> Json:
        path = f"/apis/apps/v1/namespaces/{self._runner.namespace}/deployments"
        deployments = self._api.items(path, labelSelector=self._fleet.selector)
        found = objects.one(deployments, "pause", self._runner.namespace)
        if not found:
            raise refuse("its pause Deployment is missing.", "Run: pulumi up --refresh", at=self._runner.name)
        return found
