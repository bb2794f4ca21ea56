"""What puts the waiting jobs of some runners first."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet import names
from warmfleet.fleet.model import Fleet

from . import objects, rbac
from .program import Program

LIST_NODES = rbac.rule("", "nodes", "list")
NOMINATE_JOBS = [rbac.rule("", "pods", "list"), rbac.rule("", "pods/status", "patch")]
# Unlike a deletion, an eviction is bound by the budget that protects running jobs.
EVICT_PAUSE_PODS = [rbac.rule("", "pods", "list"), rbac.rule("", "pods/eviction", "create")]
RESOURCES = {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "512Mi"}}


def job_priority(fleet: Fleet, priority: int, opts: pulumi.ResourceOptions) -> k8s.scheduling.v1.PriorityClass:
    return k8s.scheduling.v1.PriorityClass(
        f"jobs-{fleet.id}-{priority}",
        metadata=objects.metadata(name=names.priority_class(fleet.id, priority), labels=fleet.labels("job")),
        description="Jobs that go first among those that wait, and evict nothing.",
        value=priority,
        preemption_policy="Never",
        opts=opts,
    )


@dataclass(frozen=True)
class UsherArgs:
    fleet: Fleet
    namespace: pulumi.Resource
    runner_namespaces: Mapping[str, pulumi.Resource]


class Usher(pulumi.ComponentResource):
    """A pod that clears a warm slot for a job with a priority. While it is down, such a job waits for a new node."""

    def __init__(self, name: str, args: UsherArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("warmfleet:index:Usher", name, None, opts)
        fleet = args.fleet
        metadata = objects.metadata_in(fleet.id, fleet.labels("usher"))
        inside = pulumi.ResourceOptions(parent=self, depends_on=[args.namespace])

        account = rbac.Account(name, fleet, "usher", inside)
        account.allow_everywhere([LIST_NODES])
        for runner in fleet.runners.values():
            rules = []
            if runner.settings.priority:
                rules += NOMINATE_JOBS
            if runner.is_warm:
                rules += EVICT_PAUSE_PODS
            if rules:
                account.allow_for(runner, rules, after=args.runner_namespaces[runner.name])

        with_priority = [runner.namespace for runner in fleet.runners.values() if runner.settings.priority]
        with_slots = [runner.namespace for runner in fleet.warm_runners]
        pod = Program(name, "usher", metadata, inside).pod(
            fleet,
            [",".join(with_priority), ",".join(with_slots)],
            container={"resources": RESOURCES},
            service_account_name="usher",
            termination_grace_period_seconds=5,
        )
        objects.single_pod(
            name,
            metadata(name="usher"),
            pod,
            pulumi.ResourceOptions(parent=self, depends_on=account.resources),
            strategy={"type": "Recreate"},  # Two ushers would clear two slots for each job.
        )
        self.register_outputs({})
