"""Where the manager and the fleet's other programs live."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet import monitoring, names
from warmfleet.fleet.manager.config_toml import METRICS_PORT
from warmfleet.fleet.model import Fleet

from . import objects
from .handover import Handover
from .pod_spec import Spec
from .target import Target


@dataclass(frozen=True)
class ManagerNamespaceArgs:
    fleet: Fleet
    target: Target
    registry_logins: Mapping[str, pulumi.Input[str]]
    handover: Handover


class ManagerNamespace(pulumi.ComponentResource):
    """A namespace that no job can reach, since the manager's metrics port shows its profiles and jobs to anyone."""

    def __init__(self, name: str, args: ManagerNamespaceArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("warmfleet:index:ManagerNamespace", name, None, opts)
        fleet = args.fleet
        labels = fleet.labels("manager")
        # Another fleet id, or another cluster, would replace this namespace and every runner's with it.
        first = pulumi.ResourceOptions(
            parent=self, depends_on=args.target.before_namespaces, protect=fleet.stack.deletion_protection
        )
        namespace = objects.namespace(
            name, fleet.id, labels, "restricted", first, {names.NAT_ANNOTATION: fleet.nat_mode}
        )
        inside = pulumi.ResourceOptions(parent=self, depends_on=[namespace])
        metadata = objects.metadata_in(fleet.id, labels)

        scrapers = [_pods_of(each) for each in monitoring.scrapers(fleet)]
        # On GKE, the API server's proxy comes in through these agents; `warmfleet status` uses it.
        proxy = _pods_of("kube-system") | {"pod_selector": {"match_labels": {"k8s-app": "konnectivity-agent"}}}
        k8s.networking.v1.NetworkPolicy(
            name,
            metadata=metadata(name="metrics-only"),
            spec={
                "pod_selector": {},
                "policy_types": ["Ingress"],
                "ingress": [{"from_": [*scrapers, proxy], "ports": [{"port": METRICS_PORT}]}],
            },
            opts=inside,
        )
        if hosts := fleet.manager.registries:
            objects.registry_logins(name, metadata, hosts, args.registry_logins, args.handover, inside)
        self.register_outputs({})


def _pods_of(namespace: str) -> Spec:
    return {"namespace_selector": {"match_labels": {"kubernetes.io/metadata.name": namespace}}}
