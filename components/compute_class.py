"""A strict order of pools for GKE's autoscaler, which ignores preferred affinity."""

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet import names
from warmfleet.fleet.model import Fleet
from warmfleet.handover import staged

from . import objects
from .handover import Handover, leaving
from .target import Target


def compute_class(
    name: str, fleet: Fleet, target: Target, handover: Handover, opts: pulumi.ResourceOptions
) -> k8s.apiextensions.CustomResource:
    pools = fleet.compute_classes[name]
    priorities = [{"nodepools": [target.pool_names[pool]]} for pool in pools]
    made = k8s.apiextensions.CustomResource(
        name,
        api_version="cloud.google.com/v1",
        kind="ComputeClass",
        metadata=objects.metadata(
            {"warmfleet/pools": ", ".join(pools)}, name=name, labels={names.FLEET_LABEL: fleet.id}
        ),
        spec={
            "priorities": priorities,
            "whenUnsatisfiable": "DoNotScaleUp",
            # This is the least that GKE allows. A pause pod holds any node that is wanted, so waiting buys nothing.
            "autoscalingPolicy": {"consolidationDelayMinutes": 1},
            # This moves pause pods back to the first pool. Jobs stay put, since they are marked not safe to evict.
            "activeMigration": {"optimizeRulePriority": True},
        },
        opts=leaving(staged.POOL_ORDER, opts),
    )
    handover.stage(staged.POOL_ORDER, made, priorities)
    return made
