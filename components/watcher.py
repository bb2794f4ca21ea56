"""What follows the fleet's jobs, keeps their history, and warms ahead of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi

from warmfleet.fleet import names, plans
from warmfleet.fleet.manager.config_toml import METRICS_PORT
from warmfleet.fleet.model import Fleet
from warmfleet.incluster import history

from . import objects, rbac
from .program import pod_with_plan
from .scaler import READ_BOOST, SET_COUNT
from .target import Target

# The watcher makes its Lease and its history itself, so that Pulumi never sees them change.
OWN_OBJECTS = [
    rbac.rule("coordination.k8s.io", "leases", "create get patch", "watcher"),
    rbac.rule("coordination.k8s.io", "leases", "get", "scaler", "tokens"),
    rbac.rule("", "configmaps", "create get patch", *map(history.name_of, range(history.PAGES))),
]
FOLLOW_PODS = rbac.rule("", "pods", "list watch")
FOLLOW_NODES = rbac.rule("", "nodes", "list watch")
# The watcher sets pause pods' deletion cost. With a right to patch the pods themselves, it could change a job's image.
ANNOTATE_PODS = rbac.rule("", "pods/status", "patch")
PAUSE_PODS_ONLY = {
    "expression": f"oldObject.metadata.labels['{names.ROLE_LABEL}'] == 'pause'",
    "message": "The watcher may change pause pods only.",
}
RESOURCES = {"requests": {"cpu": "20m", "memory": "64Mi"}, "limits": {"memory": "512Mi"}}


@dataclass(frozen=True)
class WatcherArgs:
    fleet: Fleet
    target: Target
    namespace: pulumi.Resource
    runner_namespaces: Mapping[str, pulumi.Resource]
    pause_pods: Mapping[str, pulumi.Resource]
    external_grants: list[pulumi.Resource]


class Watcher(pulumi.ComponentResource):
    """One small pod. No job needs it, so no `up` waits for it and anything may evict it."""

    def __init__(self, name: str, args: WatcherArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("warmfleet:index:Watcher", name, None, opts)
        fleet = args.fleet
        metadata = objects.metadata_in(fleet.id, fleet.labels("watcher"))
        inside = pulumi.ResourceOptions(parent=self, depends_on=[args.namespace])

        account = rbac.Account(name, fleet, "watcher", inside)
        account.allow(OWN_OBJECTS)
        account.allow_everywhere([FOLLOW_NODES])
        if fleet.confines_watcher:
            account.confine("pods/status", PAUSE_PODS_ONLY)
        for runner in fleet.runners.values():
            rules = [FOLLOW_PODS, SET_COUNT, READ_BOOST, ANNOTATE_PODS] if runner.is_warm else [FOLLOW_PODS]
            account.allow_for(runner, rules, after=args.runner_namespaces[runner.name])

        pod = pod_with_plan(
            name,
            "watcher",
            fleet,
            plans.for_watcher(fleet),
            metadata,
            inside,
            env={
                "LISTEN_ADDRESS": f":{METRICS_PORT}",
                "MALLOC_ARENA_MAX": "1",  # glibc would keep a heap for each thread
            },
            container={"resources": RESOURCES, "ports": [{"name": "metrics", "container_port": METRICS_PORT}]},
            service_account_name="watcher",
            termination_grace_period_seconds=10,
        )
        ready = [*account.resources, *args.pause_pods.values(), *args.external_grants]
        self.deployment = objects.single_pod(
            name,
            metadata(name="watcher", annotations={"pulumi.com/skipAwait": "true"}),
            pod,
            pulumi.ResourceOptions(parent=self, depends_on=ready),
            # The old watcher stops at once, so that it cannot undo the count that a new plan asks for.
            strategy={"rolling_update": {"max_surge": 0, "max_unavailable": 1}},
        )
        if args.target.has_managed_prometheus:
            objects.pod_monitoring(name, fleet, "watcher", inside)
        self.register_outputs({})
