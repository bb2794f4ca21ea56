"""A GKE cluster for CI."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import pulumi
import pulumi_gcp as gcp

from warmfleet.config.cluster import Cluster as Settings
from warmfleet.config.cluster import Maintenance
from warmfleet.fleet.model import Fleet

from ..pod_spec import present
from .access import Access
from .accounts import NodeAccount
from .network import Subnet


@dataclass(frozen=True)
class ClusterArgs:
    fleet: Fleet
    subnet: Subnet
    nodes: NodeAccount


class Cluster(pulumi.ComponentResource):
    """A cluster with private nodes, Workload Identity and network policy.

    Its pools are resources of their own, since a change to a pool that was declared here would replace the cluster.
    """

    def __init__(self, name: str, args: ClusterArgs, opts: pulumi.ResourceOptions) -> None:
        super().__init__("warmfleet:gcp:Cluster", name, None, opts)
        fleet, settings = args.fleet, args.fleet.stack.cluster
        cluster = gcp.container.Cluster(
            name,
            project=fleet.project,
            location=fleet.location,
            name=settings.name or fleet.id,
            deletion_protection=fleet.stack.deletion_protection,
            resource_labels=settings.resource_labels | {"warmfleet": fleet.id},
            release_channel={"channel": settings.release_channel.upper()},
            maintenance_policy={"recurring_window": _window(settings.maintenance)},
            cluster_autoscaling={"autoscaling_profile": "OPTIMIZE_UTILIZATION"},  # pods pack, and empty nodes go soon
            workload_identity_config={"workload_pool": fleet.workload_pool},
            # Workload logs would hold every job's output, with its secrets unmasked, and pass it to every sink.
            logging_config={"enable_components": ["SYSTEM_COMPONENTS"]},
            monitoring_config={"enable_components": ["SYSTEM_COMPONENTS"], "managed_prometheus": {"enabled": True}},
            # This splits Google's bill by namespace, so that `warmfleet report` can be checked against it.
            cost_management_config={"enabled": True},
            network=args.subnet.network,
            subnetwork=args.subnet.name,
            ip_allocation_policy=present(
                cluster_secondary_range_name=args.subnet.pod_range,
                services_secondary_range_name=args.subnet.service_range,
            ),
            datapath_provider="ADVANCED_DATAPATH",  # which enforces network policies
            private_cluster_config={
                "enable_private_nodes": True,
                "enable_private_endpoint": settings.endpoint == "private",
            },
            control_plane_endpoints_config={
                "dns_endpoint_config": {"allow_external_traffic": settings.endpoint == "dns"},
                "ip_endpoints_config": {"enabled": settings.endpoint != "dns"},
            },
            master_authorized_networks_config=None if settings.endpoint == "dns" else _authorized(settings),
            # GKE starts a cluster with one pool, which is removed at once.
            remove_default_node_pool=True,
            initial_node_count=1,
            node_config={"service_account": args.nodes.email, "disk_size_gb": 30},
            opts=pulumi.ResourceOptions(
                parent=self,
                depends_on=[args.nodes],
                protect=fleet.stack.deletion_protection,  # Google's own guard acts only after the preview has passed
                ignore_changes=["nodeConfig", "initialNodeCount"],  # GKE reports another pool's values for these
            ),
        )
        endpoint = cluster.endpoint
        if settings.endpoint == "private":
            endpoint = cluster.private_cluster_config.private_endpoint
        elif settings.endpoint == "dns":
            endpoint = cluster.control_plane_endpoints_config.dns_endpoint_config.endpoint
        self.access = Access(
            fleet,
            name=cluster.name,
            endpoint=endpoint,
            certificate=cluster.master_auth.cluster_ca_certificate,
            zone_count=fleet.usual_zone_count,
            has_managed_prometheus=True,
            resources=(cluster,),
        )
        self.register_outputs({})


def _authorized(settings: Settings) -> Any:
    """The ranges are always listed. With no list, Google's provider would keep the last one, and lock Pulumi out."""
    return {
        "cidr_blocks": [{"cidr_block": block} for block in settings.admitted_ranges],
        "gcp_public_cidrs_access_enabled": False,  # or any Google Cloud customer's machine would be let in
    }


def _window(maintenance: Maintenance) -> Any:
    # GKE takes the time of day and the length from the first window, which may lie in the past.
    start = datetime.strptime(f"2026-01-01 {maintenance.start} +0000", "%Y-%m-%d %H:%M %z")
    return {
        "start_time": f"{start:%Y-%m-%dT%H:%M:%SZ}",
        "end_time": f"{start + timedelta(hours=maintenance.hours):%Y-%m-%dT%H:%M:%SZ}",
        "recurrence": f"FREQ=WEEKLY;BYDAY={','.join(dict.fromkeys(day[:2].upper() for day in maintenance.days))}",
    }
