"""What decides a deployed fleet's counts of pause pods: the scaler's plan, and the claims on its Leases."""

import json
from datetime import datetime

from warmfleet.fleet.names import ROLE_LABEL
from warmfleet.incluster import claims, plan
from warmfleet.incluster.claims import Claim, Claimed
from warmfleet.incluster.schedule import Held
from warmfleet.live import objects
from warmfleet.live.api import Api, Json
from warmfleet.live.fleets import Deployed

SCALER = f"{ROLE_LABEL}=scaler"  # selects the scaler's objects


def leases(api: Api, fleet: Deployed) -> list[Json]:
    return api.items("/apis/coordination.k8s.io/v1/leases", labelSelector=fleet.selector)


def cron_jobs(api: Api, fleet: Deployed) -> list[Json]:
    """The scaler's CronJob, in a list that is empty if the fleet has no scaler."""
    return api.items(f"/apis/batch/v1/namespaces/{fleet.id}/cronjobs", labelSelector=SCALER)


def renewed(lease: Json) -> datetime | None:
    stamp = lease.get("spec", {}).get("renewTime")
    return datetime.fromisoformat(stamp) if stamp else None


def plan_map(cron_jobs: list[Json], config_maps: list[Json]) -> Json | None:
    """The ConfigMap that the scaler reads."""
    if not cron_jobs:
        return None
    return objects.mounted(cron_jobs[0]["spec"]["jobTemplate"]["spec"]["template"], "plan", config_maps)


def plan_in(config_map: Json) -> Json:
    """The plan that the scaler's or the watcher's ConfigMap holds."""
    return dict(json.loads(config_map["data"]["plan.json"]))


def runners(config_map: Json | None) -> dict[str, plan.Runner]:
    """The runners in the scaler's plan, which are those that have pause pods."""
    return {each.name: each for each in plan.runners(plan_in(config_map))} if config_map else {}


def claimed(found: list[Json], fleet: str, runner: plan.Runner) -> Claimed:
    """What the watcher, a boost and the scaler have each left on their Leases about one runner."""
    return Claimed(
        claims.claims(objects.one(found, "watcher", fleet)).get(runner.name, Claim()),
        claims.boosts(objects.one(found, "boost", runner.namespace)).get(runner.name),
        claims.clocks(objects.one(found, "scaler", fleet)).get(runner.key, Held()),
    )
