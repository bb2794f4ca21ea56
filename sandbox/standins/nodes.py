"""Node objects with no machine behind them, shaped as GKE would shape them."""

import re
from dataclasses import dataclass, field

from ..api import Json

POOL_LABEL = "cloud.google.com/gke-nodepool"
SPOT_LABEL = "cloud.google.com/gke-spot"

_EFFECTS = {"NO_SCHEDULE": "NoSchedule", "PREFER_NO_SCHEDULE": "PreferNoSchedule", "NO_EXECUTE": "NoExecute"}
_SHARED_CORE_GIB = {"e2-micro": 1, "e2-small": 2, "e2-medium": 4}
# GiB for each vCPU: first what most machine families have, and then the exceptions.
_GIB = {"standard": 4, "highmem": 8, "highcpu": 2}
_ODD_GIB = {
    **dict.fromkeys(["e2-highcpu", "n2-highcpu", "n2d-highcpu"], 1.0),
    **{"n1-standard": 3.75, "n1-highmem": 6.5, "n1-highcpu": 0.9, "c4-standard": 3.75, "c4-highmem": 7.75},
    **{"c4d-standard": 3.875, "c4d-highmem": 7.875, "c4d-highcpu": 1.875},
}


@dataclass(frozen=True)
class NodeShape:
    """What the scheduler sees of a node."""

    labels: dict[str, str] = field(default_factory=dict)
    taints: list[Json] = field(default_factory=list)
    allocatable: dict[str, str] = field(default_factory=dict)

    def manifest(self, name: str, kubelet_port: int) -> Json:
        labels = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", "kubernetes.io/hostname": name}
        room = {"cpu": "16", "memory": "64Gi", "ephemeral-storage": "200Gi", "pods": "110"} | self.allocatable
        return {
            "kind": "Node",
            "metadata": {"name": name, "labels": labels | self.labels},
            "spec": {"taints": self.taints},
            "status": {
                "capacity": room,
                "allocatable": room,
                "conditions": [{"type": "Ready", "status": "True", "reason": "StandIn"}],
                "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
            },
        }


def parse_taint(text: str) -> Json:
    """`key=value:Effect`, as kubectl takes it."""
    pair, _, effect = text.partition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect or "NoSchedule"}


def pool_node(pool: Json, zone: str) -> NodeShape:
    """A node of a NodePool: what the program sent, and what GKE adds."""
    config = pool.get("nodeConfig", {})
    machine = config.get("machineType", "e2-medium")
    family = machine.partition("-")[0]
    labels = {
        **config.get("labels", {}),
        POOL_LABEL: pool["name"],
        "cloud.google.com/machine-family": family,
        "cloud.google.com/gke-provisioning": "spot" if config.get("spot") else "standard",
        "node.kubernetes.io/instance-type": machine,
        "topology.kubernetes.io/region": zone.rpartition("-")[0],
        "topology.kubernetes.io/zone": zone,
    }
    taints = [taint | {"effect": _EFFECTS[taint["effect"]]} for taint in config.get("taints", [])]
    room = allocatable(machine, config) | {"pods": str(pool.get("maxPodsPerNode", 110))}
    if config.get("spot"):
        labels[SPOT_LABEL] = "true"
    if config.get("workloadMetadataConfig", {}).get("mode") == "GKE_METADATA":
        labels["iam.gke.io/gke-metadata-server-enabled"] = "true"
    if re.fullmatch(r"[a-z]\d+a", family):
        labels["kubernetes.io/arch"] = "arm64"
        taints.append(parse_taint("kubernetes.io/arch=arm64:NoSchedule"))
    if config.get("sandboxConfig"):
        labels["sandbox.gke.io/runtime"] = "gvisor"
        taints.append(parse_taint("sandbox.gke.io/runtime=gvisor:NoSchedule"))
    for gpu in config.get("guestAccelerators", []):
        labels["cloud.google.com/gke-accelerator"] = gpu["type"]
        taints.append(parse_taint("nvidia.com/gpu=present:NoSchedule"))
        room["nvidia.com/gpu"] = str(gpu["count"])
    return NodeShape(labels, list({(taint["key"], taint["effect"]): taint for taint in taints}.values()), room)


def allocatable(machine: str, config: Json) -> dict[str, str]:
    """What is left for pods after the OS, GKE's reservations, and 600m and 1200Mi of DaemonSets."""
    cpus, mib = _size(machine)
    reserved_cpu = _tiered(cpus * 1000, [(1000, 0.06), (1000, 0.01), (2000, 0.005), (1e9, 0.0025)])
    reserved_mib = _tiered(mib, [(4000, 0.25), (4000, 0.2), (8000, 0.1), (112000, 0.06), (1e9, 0.02)])
    os_mib, eviction_mib = 105 + mib * 0.0171, 100
    if config.get("gcfsConfig", {}).get("enabled"):
        reserved_mib *= 1.04
    disk_gb = config.get("diskSizeGb", 100)
    disk, reserved_disk = disk_gb * 0.984 - 4.15, min(disk_gb / 2, disk_gb * 0.35 + 6, 100)
    if ssds := config.get("ephemeralStorageLocalSsdConfig", {}).get("localSsdCount"):
        disk, reserved_disk = ssds * 369 - 1, {1: 50, 2: 75}.get(ssds, 100)
    return {
        "cpu": f"{int(cpus * 1000 - (1060 if machine in _SHARED_CORE_GIB else reserved_cpu) - 600)}m",
        "memory": f"{max(0, int(mib - os_mib - reserved_mib - eviction_mib - 1200))}Mi",
        "ephemeral-storage": f"{max(0, int((disk * 0.9 - reserved_disk) * 1024))}Mi",
    }


def _size(machine: str) -> tuple[int, float]:
    """A machine type's vCPUs and MiB, read from its name. Any other name gets 16 vCPUs and 64 GiB."""
    if machine in _SHARED_CORE_GIB:
        return 2, _SHARED_CORE_GIB[machine] * 1024
    if custom := re.search(r"custom-(\d+)-(\d+)", machine):
        return int(custom[1]), int(custom[2])
    if named := re.match(r"(\w+-(\w+))-(\d+)\b", machine):
        return int(named[3]), int(named[3]) * _ODD_GIB.get(named[1], _GIB.get(named[2], 4)) * 1024
    return 16, 64 * 1024


def _tiered(amount: float, tiers: list[tuple[float, float]]) -> float:
    total = 0.0
    for width, share in tiers:
        total += min(amount, width) * share
        amount = max(0, amount - width)
    return total
