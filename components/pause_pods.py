"""Warm capacity."""

from collections.abc import Sequence
from dataclasses import dataclass

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet import anti_affinity, names
from warmfleet.fleet.capacity import room
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.quantity import Resources

from . import objects, pod_spec
from .pod_spec import Spec, present


def priority_class(name: str, fleet: Fleet, opts: pulumi.ResourceOptions) -> k8s.scheduling.v1.PriorityClass:
    return k8s.scheduling.v1.PriorityClass(
        name,
        metadata=objects.metadata(name=names.pause_priority_class(fleet.id), labels=fleet.labels("pause")),
        description="Pause pods, which any job may evict.",
        value=names.PAUSE_PRIORITY,
        preemption_policy="Never",
        opts=opts,
    )


@dataclass(frozen=True)
class PausePodsArgs:
    fleet: Fleet
    runner: Runner
    after: Sequence[pulumi.Resource]


class PausePods(pulumi.ComponentResource):
    """Placeholders that hold one job's worth of room each, on the nodes that the jobs use."""

    def __init__(self, name: str, args: PausePodsArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("warmfleet:index:PausePods", name, None, opts)
        fleet, runner = args.fleet, args.runner
        labels = fleet.labels("pause", runner)
        self.pod = pod_spec.pod(
            runner.placement,
            runner.pull_secrets,
            anti_affinity=anti_affinity.of_pause_pods(runner),
            priority_class_name=names.pause_priority_class(fleet.id),
            termination_grace_period_seconds=0,  # the job that evicts it is waiting
            containers=[_slot(fleet, runner), *(_prepull(n, image) for n, image in enumerate(runner.prepull))],
        )
        self.deployment = k8s.apps.v1.Deployment(
            name,
            metadata=objects.metadata(
                name="pause",
                namespace=runner.namespace,
                labels=labels,
                # A pause pod may rightly stay Pending while a node boots, so Pulumi does not wait for it.
                annotations={"pulumi.com/skipAwait": "true", **room.annotations(fleet, runner)},
            ),
            spec={
                "replicas": 0,
                "revision_history_limit": 1,
                "selector": {"match_labels": labels},
                # A surge would add nodes just to throw them away.
                "strategy": {"rolling_update": {"max_surge": 0, "max_unavailable": "100%"}},
                "template": {"metadata": {"labels": labels}, "spec": self.pod},
            },
            # The scaler owns the count; a deploy at noon must not cool the fleet.
            opts=pulumi.ResourceOptions(parent=self, depends_on=args.after, ignore_changes=["spec.replicas"]),
        )
        self.register_outputs({})


def _slot(fleet: Fleet, runner: Runner) -> Spec:
    requests = runner.slot.quantities()
    limits = Resources(gpus=runner.slot.gpus).quantities()  # Kubernetes refuses a request for GPUs that has no limit.
    return pod_spec.container("pause", fleet.stack.images.pause, resources=present(requests=requests, limits=limits))


def _prepull(number: int, image: str) -> Spec:
    """A container that only pulls an image. It runs beside the slot with no requests, so a failure costs no slot."""
    return pod_spec.container(f"prepull-{number}", image, command=["sleep", "2147483647"])
