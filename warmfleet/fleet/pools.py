"""A pool as its nodes will be: with the labels and taints that we add, and those that GKE adds."""

import json
from dataclasses import dataclass
from functools import cached_property

from warmfleet import machines
from warmfleet.config.placement import Taint
from warmfleet.config.pool import Pool as PoolSettings
from warmfleet.fleet import names, node_labels
from warmfleet.machines import disks, prices
from warmfleet.quantity import GPU, Resources

JOBS_TAINT = Taint.model_construct(key="warmfleet/jobs", value="true", effect="NoSchedule")
# This taint keeps jobs off a node, and is the only one that GKE's own pods tolerate.
SYSTEM_TAINT = Taint.model_construct(key="components.gke.io/gke-managed-components", value="true", effect="NoSchedule")
ARM_TAINT = Taint.model_construct(key=node_labels.ARCH, value="arm64", effect="NoSchedule")
GPU_TAINT = Taint.model_construct(key=GPU, value="present", effect="NoSchedule")
POD_RANGE = "10.4.0.0/14"  # of the network that a stack makes
NAT_PORTS_PER_NODE = 1024  # the fewest that Cloud NAT gives a node


def possible_zones(region: str) -> tuple[str, ...]:
    """Any zone that regions usually have, since it is not known beforehand which of them GKE picks for a pool."""
    return tuple(f"{region}-{letter}" for letter in "abcdf")


@dataclass(frozen=True)
class Pool:
    name: str
    settings: PoolSettings
    labels: dict[str, str]
    taints: tuple[Taint, ...]  # as sent to GKE
    zones: tuple[str, ...]  # the zones that its nodes may be in
    selected_labels: tuple[str, ...] = ()  # the keys of its own labels that some placement looks at
    daemonsets: Resources = machines.DAEMONSETS  # what GKE's agents are taken to need of each node

    @cached_property
    def revision(self) -> str:
        """A digest of all that cannot change under a job. A pool with another revision is another pool in GKE.

        Deployed pools are named after it. A setting that joins it must therefore be left out while it is unset.
        """
        settings = self.settings
        facts = {
            "name": [self.labels[names.FLEET_LABEL], self.name],
            "machine": [settings.machine_type, settings.spot, settings.disk_gb],
            "storage": self.storage,
            "gpu": settings.gpu and [settings.gpu.type, settings.gpu.count],
            "zones": sorted(set(settings.zones)),
            "taints": list(map(str, self.taints)),  # unsorted, as Google's provider sees a new order as a change
            "labels": {key: self.labels[key] for key in self.selected_labels},
        }
        return f"r{names.digest(json.dumps({key: fact for key, fact in facts.items() if fact}, sort_keys=True))}"

    @property
    def disk_type(self) -> disks.BootDisk:
        return self.settings.disk_type or disks.boot_types(self.settings.machine_type)[0]

    @property
    def storage(self) -> dict[str, object]:
        """Those of its disk type, local SSDs and image streaming that are not the default."""
        settings = self.settings
        facts: dict[str, object] = {}
        if self.disk_type != disks.boot_types(settings.machine_type)[0]:
            facts["type"] = self.disk_type
        if settings.local_ssds:
            facts["ssds"] = settings.local_ssds
        if settings.image_streaming:
            facts["streaming"] = True
        return facts

    @property
    def gke_labels(self) -> dict[str, str]:
        return self.labels | {names.REVISION_LABEL: self.revision}

    @property
    def arch(self) -> str:
        return machines.architecture(self.settings.machine_type)

    @property
    def machine(self) -> machines.Machine | None:
        return machines.find(self.settings.machine_type)

    @property
    def gpus(self) -> int:
        return self.settings.gpu.count if self.settings.gpu else 0

    @cached_property
    def free(self) -> Resources | None:
        """What pods can request on one node, if we know the machine."""
        if not self.machine:
            return None
        settings = self.settings
        free = self.machine.free(
            settings.disk_gb, self.daemonsets, local_ssds=settings.local_ssds, streaming=settings.image_streaming
        )
        return free + Resources(gpus=self.gpus)

    def jobs_per_node(self, slot: Resources) -> int | None:
        """How many slots a node holds, or None if we cannot tell. Of an unknown machine, only the GPUs are counted."""
        if self.free:
            return min(self.free.holds(slot), machines.PODS_PER_NODE)
        return self.gpus // slot.gpus if slot.gpus else None

    @property
    def region(self) -> str:
        return self.zones[0].rpartition("-")[0]

    @cached_property
    def price_per_hour(self) -> float | None:
        """The price of one node with its GPUs and its disk, in USD. `cost_notes.price_basis` gives its source."""
        settings, price = self.settings, self.settings.price_per_hour
        # We have list prices for the GPUs that come with a machine, but not for those that are attached to one.
        if price is None and self.machine and (self.machine.gpus or not self.gpus):
            price = prices.of(self.machine.billed, self.region, spot=settings.spot)
        billed = disks.billed(self.disk_type, settings.disk_gb, settings.local_ssds)
        per_month = prices.of(billed, self.region, spot=settings.spot)
        if price is None or per_month is None:
            return None
        return price + per_month / machines.HOURS_PER_MONTH

    @cached_property
    def node_taints(self) -> tuple[Taint, ...]:
        """Its own taints, and those that GKE adds."""
        taints = list(self.taints)
        if self.arch == "arm64":
            taints.append(ARM_TAINT)
        if self.gpus:
            taints.append(GPU_TAINT)
        return tuple(taints)

    @cached_property
    def node_labels(self) -> tuple[dict[str, str | None], ...]:
        """A node's labels in each zone. None stands for a label of GKE's that we know these nodes lack."""
        settings = self.settings
        labels = {
            node_labels.ARCH: self.arch,
            node_labels.OS: "linux",
            node_labels.INSTANCE_TYPE: settings.machine_type,
            node_labels.FAMILY: machines.family(settings.machine_type),
            node_labels.SPOT: "true" if settings.spot else None,
            node_labels.PREEMPTIBLE: None,
            node_labels.PROVISIONING: "spot" if settings.spot else "standard",
            node_labels.ACCELERATOR: settings.gpu.type if settings.gpu else None,
            # GKE generates both of these names, so no selector that was written beforehand can match.
            node_labels.NODE_POOL: "(generated)",
            node_labels.HOSTNAME: "(generated)",
            node_labels.COMPUTE_CLASS: None,
            **self.labels,
        }
        return tuple(
            labels | {node_labels.ZONE: zone, node_labels.REGION: zone.rpartition("-")[0]} for zone in self.zones
        )
