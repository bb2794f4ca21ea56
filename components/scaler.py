"""What keeps each runner's pause pods at the count that its policies ask for."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet import plans
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.schedule import scaler_cron

from . import objects, rbac
from .pause_pods import PausePods
from .program import pod_with_plan

OWN_LEASE = rbac.rule("coordination.k8s.io", "leases", "get patch", "scaler")
READ_CLAIMS = rbac.rule("coordination.k8s.io", "leases", "get", "watcher")
READ_BOOST = rbac.rule("coordination.k8s.io", "leases", "get", "boost")
SET_COUNT = rbac.rule("apps", "deployments/scale", "get patch", "pause")
COUNT_JOBS = rbac.rule("", "pods", "list")


@dataclass(frozen=True)
class ScalerArgs:
    fleet: Fleet
    namespace: pulumi.Resource
    pause_pods: Mapping[str, PausePods]
    watcher: pulumi.Resource  # deployed first, or a watcher with the old plan would undo this deploy's count


class Scaler(pulumi.ComponentResource):
    """A CronJob, and a Job that runs the same pod at each deploy. They can set a count and nothing else."""

    def __init__(self, name: str, args: ScalerArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("warmfleet:index:Scaler", name, None, opts)
        fleet = args.fleet
        metadata = objects.metadata_in(fleet.id, fleet.labels("scaler"))
        inside = pulumi.ResourceOptions(parent=self, depends_on=[args.namespace])

        lease = k8s.coordination.v1.Lease(name, metadata=metadata(name="scaler"), opts=inside)
        account = rbac.Account(name, fleet, "scaler", inside)
        account.allow([OWN_LEASE, READ_CLAIMS])
        for runner in fleet.warm_runners:
            rules = [SET_COUNT, READ_BOOST]
            if runner.schedule.follows_demand and not runner.settings.external:
                rules.append(COUNT_JOBS)  # An external runner's jobs are elsewhere: see `read_jobs`.
            account.allow_for(runner, rules, after=args.pause_pods[runner.name].deployment)

        pod = pod_with_plan(
            name,
            "scaler",
            fleet,
            plans.for_scaler(fleet),
            metadata,
            inside,
            service_account_name="scaler",
            restart_policy="Never",
            termination_grace_period_seconds=1,  # as PID 1, Python would ignore the signal anyway
        )
        last = pulumi.ResourceOptions(parent=self, depends_on=[*account.resources, lease, args.watcher])
        schedule = scaler_cron(runner.schedule for runner in fleet.warm_runners)
        self.cron_job = objects.cron_job(name, metadata(name="scaler"), schedule, pod, last)
        objects.deploy_job(
            name,
            metadata,
            pod,
            follows=[(each.pod, each.deployment.metadata.uid) for each in args.pause_pods.values()],
            # The Job comes after the CronJob, so that no later run goes by the old plan.
            opts=pulumi.ResourceOptions(parent=self, depends_on=[self.cron_job]),
            active_deadline_seconds=420,  # it may have to wait for a node
            backoff_limit=1,
        )
        self.register_outputs({})
