"""Machine shapes, what each is billed for, and what GKE leaves free of each.

A type that is not listed here still deploys; only its size checks and its price are lost.
"""

from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from warmfleet.machines import disks, prices
from warmfleet.quantity import MIB, Resources

PRICE_BASIS = f"list prices of {prices.DATE}"
HOURS_PER_MONTH = 730

# A budget for the logging, metrics, network and metadata agents that GKE runs on every node.
DAEMONSETS = Resources(cpu=600, memory=1200 * MIB)
# What they take in a cluster with few add-ons. Only a stack that would not fit even then is refused.
LEAN_DAEMONSETS = Resources(cpu=500, memory=700 * MIB)
# Advice on a job's size leaves this much more free: the agents differ by GKE version, and a job that does not fit
# never gets a node.
MARGIN = Resources(cpu=200, memory=512 * MIB)
# GKE's default of 110 pods on a node, less those agents.
PODS_PER_NODE = 100


class _Family(NamedTuple):
    sizes: tuple[int, ...]  # in vCPUs
    gib_per_cpu: tuple[float, ...]  # standard, highmem, highcpu


_TO_48 = (2, 4, 8, 16, 32, 48)
_FAMILIES = {
    "e2": _Family((2, 4, 8, 16, 32), (4, 8, 1)),
    "n1": _Family((1, 2, 4, 8, 16, 32, 64, 96), (3.75, 6.5, 0.9)),
    "n2": _Family((*_TO_48, 64, 80, 96), (4, 8, 1)),
    "n2d": _Family((*_TO_48, 64, 80, 96), (4, 8, 1)),
    "n4": _Family((*_TO_48, 64, 80), (4, 8, 2)),
    "n4d": _Family((*_TO_48, 64, 80), (4, 8, 2)),
    "n4a": _Family((1, *_TO_48, 64), (4, 8, 2)),
    "t2d": _Family((1, *_TO_48), (4,)),
    "t2a": _Family((1, *_TO_48), (4,)),
    "c2": _Family((4, 8, 16, 30, 60), (4,)),
    "c2d": _Family((2, 4, 8, 16, 32, 56, 112), (4, 8, 2)),
    "c3": _Family((4, 8, 22, 44, 88, 176), (4, 8, 2)),
    "c3d": _Family((4, 8, 16, 30, 60), (4, 8, 2)),
    "c4": _Family((*_TO_48, 96), (3.75, 7.75, 2)),
    "c4a": _Family((1, *_TO_48, 64), (4, 8, 2)),
    "c4d": _Family((*_TO_48, 96), (3.875, 7.875, 1.875)),
}
_NOT_SOLD = {"e2-highmem-32", "n1-highmem-1", "n1-highcpu-1"}
# These have two vCPUs, of which GKE leaves 940m. Each is listed with the vCPUs that it is billed for, and its GiB.
_SHARED_CORE = {"e2-micro": (0.25, 1), "e2-small": (0.5, 2), "e2-medium": (1, 4)}
_L4S_BY_CPUS = {4: 1, 8: 1, 12: 1, 16: 1, 24: 2, 32: 1, 48: 4, 96: 8}
# Sold by the GPU: its type, and the vCPUs, GiB and local SSDs that come with each.
_BY_THE_GPU = {
    "a2-highgpu": ("nvidia-tesla-a100", 12, 85, 0),
    "a2-ultragpu": ("nvidia-a100-80gb", 12, 170, 1),
    "a3-highgpu": ("nvidia-h100-80gb", 26, 234, 2),
}
_ARM = {"a4x", "c4a", "n4a", "t2a"}


@dataclass(frozen=True)
class Machine:
    name: str
    cpus: int
    memory_gib: float
    billed: dict[str, float] = field(compare=False)  # how much of each item of prices.csv it takes
    gpus: tuple[str, int] | None = None  # the type and count of those that it comes with
    local_ssds: int = 0  # how many it comes with; GKE keeps pods' files on them

    @cached_property
    def on_demand(self) -> float:
        """USD an hour in one region, by which to rank machines. `Pool.price_per_hour` is what a node costs."""
        return prices.of(self.billed, prices.USUAL_REGION) or 0

    def free(
        self, disk_gb: int, daemonsets: Resources = DAEMONSETS, *, local_ssds: int = 0, streaming: bool = False
    ) -> Resources:
        """What pods can request on a new node, after the OS, GKE's reservations and its DaemonSets.

        Memory follows GKE's formula up to 1.36; later versions reserve the same or less.
        """
        reserved_cpu = _tiered(self.cpus * 1000, (1000, 0.06), (1000, 0.01), (2000, 0.005), (10**6, 0.0025))
        cpu = 940 if self.name in _SHARED_CORE else self.cpus * 1000 - reserved_cpu
        mib = self.memory_gib * 1024
        memory = mib - (105 + 17.6 * self.memory_gib)  # a straight-line fit to what Container-Optimized OS takes
        reserved = _tiered(mib, (4000, 0.25), (4000, 0.2), (8000, 0.1), (112_000, 0.06), (10**7, 0.02))
        if streaming:
            reserved *= 1.04
        memory -= 100 + reserved  # The kubelet evicts pods when less than 100 MiB is left.
        return Resources(
            cpu=int(cpu) - daemonsets.cpu,
            memory=max(0, int(memory) * MIB - daemonsets.memory),
            disk=disks.room(disk_gb, self.local_ssds or local_ssds),
        )


@cache
def catalogue() -> dict[str, Machine]:
    """Every machine type that we know and that comes with no GPU, by name."""
    machines = [_machine(name, 2, billed, gib) for name, (billed, gib) in _SHARED_CORE.items()]
    for name, shapes in _FAMILIES.items():
        for kind, gib in zip(("standard", "highmem", "highcpu"), shapes.gib_per_cpu, strict=False):
            machines += [_machine(f"{name}-{kind}-{cpus}", cpus, cpus, cpus * gib) for cpus in shapes.sizes]
    return {machine.name: machine for machine in machines if machine.name not in _NOT_SOLD}


def find(machine_type: str) -> Machine | None:
    return catalogue().get(machine_type) or with_gpus().get(machine_type)


def family(machine_type: str) -> str:
    return machine_type.partition("-")[0]


def architecture(machine_type: str) -> str:
    return "arm64" if family(machine_type) in _ARM else "amd64"


def cheapest_for(slot: Resources, like: str, disk_gb: int) -> Machine | None:
    """The cheapest machine of the same family as `like` that holds the slot's CPU and memory, with a margin."""
    need = Resources(slot.cpu, slot.memory) + MARGIN
    fitting = [m for m in catalogue().values() if family(m.name) == family(like) and m.free(disk_gb).holds(need)]
    same_kind = [m for m in fitting if m.name.rpartition("-")[0] == like.rpartition("-")[0]]
    return min(same_kind or fitting, key=lambda machine: machine.on_demand, default=None)


def _machine(name: str, cpus: int, billed_cpus: float, gib: float) -> Machine:
    billed = {f"{family(name)}-cpu": billed_cpus}
    if len(_FAMILIES[family(name)].gib_per_cpu) > 1:  # with one shape, a vCPU's price includes its memory
        billed[f"{family(name)}-gib"] = gib
    return Machine(name, cpus, gib, billed)


@cache
def with_gpus() -> dict[str, Machine]:
    """Every machine type that we know and that comes with GPUs, by name."""
    machines = [
        Machine(f"g2-standard-{cpus}", cpus, 4 * cpus, {"g2-cpu": cpus, "nvidia-l4": gpus}, ("nvidia-l4", gpus))
        for cpus, gpus in _L4S_BY_CPUS.items()
    ]
    for kind, (gpu, cpus, gib, ssds) in _BY_THE_GPU.items():
        machines += [Machine(f"{kind}-{n}g", n * cpus, n * gib, {kind: n}, (gpu, n), n * ssds) for n in (1, 2, 4, 8)]
    return {machine.name: machine for machine in machines}


def _tiered(amount: float, *tiers: tuple[int, float]) -> float:
    """The sum of a share of each successive slice of `amount`."""
    total = 0.0
    for size, share in tiers:
        total += share * min(amount, size)
        amount = max(0, amount - size)
    return total
