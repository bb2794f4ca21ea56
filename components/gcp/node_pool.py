"""A GKE node pool."""

import math
from dataclasses import dataclass
from typing import Any

import pulumi
import pulumi_gcp as gcp

from warmfleet.fleet import names
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.pools import Pool

from .access import Access
from .accounts import NodeAccount

_EFFECTS = {"NoSchedule": "NO_SCHEDULE", "PreferNoSchedule": "PREFER_NO_SCHEDULE", "NoExecute": "NO_EXECUTE"}


@dataclass(frozen=True)
class NodePoolArgs:
    fleet: Fleet
    pool: Pool
    cluster: Access
    nodes: NodeAccount


class NodePool(pulumi.ComponentResource):
    """One revision of a pool. A change that jobs would feel makes a new pool, and the old one goes after its jobs."""

    def __init__(self, name: str, args: NodePoolArgs, opts: pulumi.ResourceOptions) -> None:
        super().__init__("warmfleet:gcp:NodePool", name, None, opts)
        fleet, settings = args.fleet, args.pool.settings
        pool = gcp.container.NodePool(
            f"{names.fit(name, 24)}-{args.pool.revision}",  # GKE allows 40 characters, and Pulumi adds 8
            project=fleet.project,
            location=fleet.location,
            cluster=args.cluster.name,
            node_locations=settings.zones or None,
            autoscaling={
                "total_min_node_count": settings.min_nodes,
                "total_max_node_count": settings.max_nodes,
                "location_policy": "BALANCED" if settings.min_nodes else "ANY",  # whichever zone has stock
            },
            # The autoscaler adds no node just to reach the minimum, so the pool starts there. The count is per zone.
            initial_node_count=math.ceil(settings.min_nodes / (len(settings.zones) or args.cluster.zone_count)),
            management={"auto_repair": True, "auto_upgrade": True},
            upgrade_settings={"max_surge": 1, "max_unavailable": 0},
            node_drain_configs=[{"respect_pdb_during_node_pool_deletion": True}],
            node_config=_node_config(args.pool, args.nodes),
            opts=pulumi.ResourceOptions(
                parent=self,
                depends_on=[args.nodes],
                # A change to either would replace the pool. A manual resize moves the first; GKE fills in the second.
                ignore_changes=["initialNodeCount", "nodeConfig.ephemeralStorageLocalSsdConfig"],
            ).merge(_adopting(name, args.pool)),
        )
        self.gke_name = pool.name
        self.register_outputs({})


def _adopting(name: str, pool: Pool) -> pulumi.ResourceOptions:
    """Release 0.1 put no revision in a pool's name. Such a pool is kept, unless the same deploy changes it."""
    if pool.storage:  # No pool of that release had these settings.
        return pulumi.ResourceOptions()
    gpu = pool.settings.gpu
    changed = ["machineType", "diskSizeGb", "taints", *(f'labels["{key}"]' for key in pool.selected_labels)]
    return pulumi.ResourceOptions(
        aliases=[pulumi.Alias(name=names.fit(f"{name}-{gpu.type}" if gpu else name, 32))],
        replace_on_changes=["nodeLocations", *(f"nodeConfig.{field}" for field in changed)],
    )


def _node_config(pool: Pool, nodes: NodeAccount) -> Any:
    settings = pool.settings
    driver = {"gpu_driver_installation_config": {"gpu_driver_version": "DEFAULT"}}
    optional: dict[str, Any] = {}
    if settings.gpu:
        optional["guest_accelerators"] = [{**settings.gpu.model_dump(), **driver}]
    if settings.local_ssds:
        optional["ephemeral_storage_local_ssd_config"] = {"local_ssd_count": settings.local_ssds}
    if settings.image_streaming:
        optional["gcfs_config"] = {"enabled": True}
    return {
        "machine_type": settings.machine_type,
        "spot": settings.spot,
        "image_type": "COS_CONTAINERD",
        "disk_type": pool.disk_type,
        "disk_size_gb": settings.disk_gb,
        **optional,
        "labels": pool.gke_labels,
        "taints": [{"key": t.key, "value": t.value, "effect": _EFFECTS[t.effect]} for t in pool.taints],
        "service_account": nodes.email,
        "oauth_scopes": ["https://www.googleapis.com/auth/cloud-platform"],  # IAM does the limiting
        "workload_metadata_config": {"mode": "GKE_METADATA"},  # hides the node's identity from pods
        "shielded_instance_config": {"enable_secure_boot": True, "enable_integrity_monitoring": True},
    }
