"""What keeps a destroy from deleting the fleet's pools under an external runner's jobs."""

from dataclasses import dataclass

import pulumi

from warmfleet.fleet import external, names
from warmfleet.fleet.model import Fleet

from . import objects, rbac
from .program import Program

OWN_DEPLOYMENT = rbac.rule("apps", "deployments", "get", "holder")
CORDON_NODES = rbac.rule("", "nodes", "list patch")
RESOURCES = {"requests": {"cpu": "5m", "memory": "32Mi"}, "limits": {"memory": "128Mi"}}


@dataclass(frozen=True)
class HolderArgs:
    fleet: Fleet
    namespace: pulumi.Resource
    held: list[pulumi.Resource]  # the pools, and the rights to see the jobs


class Holder(pulumi.ComponentResource):
    """One idle pod. A destroy deletes it before all that it depends on, and it does not stop until the jobs end."""

    def __init__(self, name: str, args: HolderArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("warmfleet:index:Holder", name, None, opts)
        fleet = args.fleet
        metadata = objects.metadata_in(fleet.id, fleet.labels("holder"))
        inside = pulumi.ResourceOptions(parent=self, depends_on=[args.namespace])
        account = rbac.Account(name, fleet, "holder", inside)
        account.allow([OWN_DEPLOYMENT])
        account.allow_everywhere([CORDON_NODES])
        account.confine("nodes", _only_cordons(fleet))

        pod = Program(f"{name}-code", "holder", metadata, inside).pod(
            fleet,
            [fleet.id, *map(external.jobs_path, fleet.guests)],
            container={"resources": RESOURCES},
            service_account_name="holder",
            termination_grace_period_seconds=fleet.manager.drain_seconds,
        )
        self.deployment = objects.single_pod(
            name,
            metadata(name="holder"),
            pod,
            pulumi.ResourceOptions(
                parent=self,
                depends_on=[*account.resources, *args.held],
                custom_timeouts=objects.time_to_drain(fleet),
            ),
        )
        self.register_outputs({})


def _only_cordons(fleet: Fleet) -> dict[str, str]:
    is_ours = f"oldObject.metadata.labels[?'{names.FLEET_LABEL}'].orValue('') == '{fleet.id}'"
    return {
        "expression": f"{is_ours} && object.metadata.labels == oldObject.metadata.labels && object.spec.unschedulable",
        "message": "The holder may only cordon its own fleet's nodes.",
    }
