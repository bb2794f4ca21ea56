"""All that `status` reads. Only an external runner adds to the number of calls."""

import time
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import chain

from warmfleet.commands.status import gitlab, needs
from warmfleet.errors import Refusal, refuse
from warmfleet.fleet.manager.config_toml import METRICS_PORT
from warmfleet.incluster.plan import Runner
from warmfleet.live import fleets, objects, warmth
from warmfleet.live.api import Api, Json

_MOST_LOG_LINES = 20_000
_LONGEST_WATCH = 10  # seconds
_MANAGER_SECONDS = 5  # short, since a network policy may drop the request without a word


@dataclass(frozen=True)
class Snapshot:
    context: str
    fleet: str
    now: datetime
    namespaces: dict[str, str]  # by runner
    pods: list[Json]
    external_jobs: dict[str, list[Json]]  # by runner, with a key for each external one
    deployments: list[Json]
    nodes: dict[str, Json]
    autoscaler_events: list[Json]
    config_maps: list[Json]
    cron_jobs: list[Json]
    jobs: list[Json]  # the scaler's and the token check's
    leases: list[Json]
    config: Json  # the manager's config.toml, or nothing if no manager is deployed
    needs: needs.Needs
    evidence: gitlab.Evidence

    @cached_property
    def plan(self) -> Json | None:
        return warmth.plan_map(self.cron_jobs, self.config_maps)

    @cached_property
    def planned(self) -> dict[str, Runner]:
        return warmth.runners(self.plan)

    def jobs_of(self, runner: str) -> list[Json]:
        """The runner's job pods that have not ended."""
        pods = self.external_jobs.get(runner, self.pods_of("job", self.namespaces[runner]))
        return list(filter(objects.is_live, pods))

    def pause_pods_of(self, runner: str) -> list[Json]:
        return list(filter(objects.is_live, self.pods_of("pause", self.namespaces[runner])))

    def pods_of(self, role: str, namespace: str) -> list[Json]:
        return objects.having(self.pods, role, namespace)


def take(api: Api, wanted: str | None) -> Snapshot:
    deployed = fleets.find(api, wanted)
    fleet, ours = deployed.id, deployed.selector
    pods = api.items("/api/v1/pods", labelSelector=ours)
    external_jobs = {runner: api.items(path) for runner, path in deployed.external.items()}
    is_any_waiting = any("nodeName" not in pod["spec"] for pod in chain(pods, *external_jobs.values()))
    deployments = api.items("/apis/apps/v1/deployments", labelSelector=ours)
    config_maps = api.items(f"/api/v1/namespaces/{fleet}/configmaps", labelSelector=ours)
    manager = objects.one(deployments, "manager", fleet)
    config_map = objects.mounted(manager["spec"]["template"], "config", config_maps) if manager else None
    config = tomllib.loads(config_map["data"]["config.toml"]) if config_map else {}
    return Snapshot(
        context=api.context,
        fleet=fleet,
        now=api.now,
        namespaces=deployed.namespaces,
        pods=pods,
        external_jobs=external_jobs,
        deployments=deployments,
        nodes={objects.name(node): node for node in api.items("/api/v1/nodes")},
        autoscaler_events=_autoscaler_events(api) if is_any_waiting else [],
        config_maps=config_maps,
        cron_jobs=warmth.cron_jobs(api, deployed),
        jobs=api.items(f"/apis/batch/v1/namespaces/{fleet}/jobs", labelSelector=ours),
        leases=warmth.leases(api, deployed),
        config=config,
        needs=needs.check(api, fleet, manager, config),
        evidence=_evidence(api, objects.having(pods, "manager", fleet), config),
    )


def _autoscaler_events(api: Api) -> list[Json]:
    with suppress(Refusal):  # The events only add to the scheduler's reason, so status can do without them.
        return api.items("/api/v1/events", fieldSelector="source=cluster-autoscaler,involvedObject.kind=Pod")
    return []


def _evidence(api: Api, managers: list[Json], config: Json) -> gitlab.Evidence:
    """The serving manager's metrics, twice with a poll of each runner between, and then its log."""
    serving = [pod for pod in managers if objects.is_serving(pod)]
    if not serving or not config.get("runners"):
        return gitlab.Evidence(gaps=("no manager is ready",))
    pod = max(serving, key=objects.created)
    path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{objects.name(pod)}"
    before, after, log, gaps = "", "", None, []
    try:
        if not pod["status"].get("podIP"):
            raise refuse("its pod has no IP address")
        before = api.text(f"{path}:{METRICS_PORT}/proxy/metrics", _MANAGER_SECONDS)
        time.sleep(min((config.get("check_interval") or 3) + 1, _LONGEST_WATCH))
        after = api.text(f"{path}:{METRICS_PORT}/proxy/metrics", _MANAGER_SECONDS)
    except Refusal as refusal:
        gaps.append(f"the manager's metrics cannot be read ({objects.plain(refusal.problems[0].cause)})")
    try:
        if (level := config.get("log_level")) in ("error", "fatal", "panic"):
            raise refuse(f'log_level is "{level}"')
        since = {"sinceSeconds": str(gitlab.LOG_SECONDS), "tailLines": str(_MOST_LOG_LINES)}
        log = api.text(f"{path}/log", _MANAGER_SECONDS, container="manager", timestamps="true", **since)
    except Refusal as refusal:
        gaps.append(f"the manager's warnings cannot be read ({objects.plain(refusal.problems[0].cause)})")
    return gitlab.Evidence(before, after, log, tuple(gaps))
