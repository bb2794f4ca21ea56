"""A node's disks: which a machine takes, what they cost, and how much of them pods can request."""

from bisect import bisect_left
from typing import Literal

from warmfleet.quantity import GIB, MIB

BootDisk = Literal["pd-standard", "pd-balanced", "pd-ssd", "hyperdisk-balanced"]

LOCAL_SSD_GIB = 375

_HYPERDISK_ONLY = ("a3-ultragpu", "a4", "a4x", "c4", "c4a", "c4d", "g4", "h4d", "m4", "n4", "n4a", "n4d")
_NO_HYPERDISK = ("c2", "c2d", "e2", "n1", "n2", "n2d", "t2a", "t2d")
_NO_STANDARD = ("c3", "c3d", "g2")

_UP_TO_8, _UP_TO_24 = (1, 2, 4, 8), (1, 2, 4, 8, 16, 24)
# By family: the numbers of local SSDs that it takes, and some vCPU counts. Larger machines need more SSDs, so for each
# of those vCPU counts that a machine is above, the lowest number drops out.
_LOCAL_SSDS = {
    "n1": ((*range(1, 9), 16, 24), ()),
    "n2": (_UP_TO_24, (10, 20, 40, 80)),
    "n2d": (_UP_TO_24, (16, 48, 80)),
    "c2": (_UP_TO_8, (8, 16, 30)),
    "c2d": (_UP_TO_8, (16, 32, 56)),
}


def boot_types(machine_type: str) -> list[BootDisk]:
    """The disk types that a machine may boot from, the default first."""

    def among(kinds: tuple[str, ...]) -> bool:
        return any(machine_type.startswith(f"{kind}-") for kind in kinds)

    if among(_HYPERDISK_ONLY):
        return ["hyperdisk-balanced"]
    types: list[BootDisk] = ["pd-balanced", "pd-ssd"]
    if not among(_NO_STANDARD):
        types.append("pd-standard")
    if not among(_NO_HYPERDISK):
        types.append("hyperdisk-balanced")
    return types


def local_ssd_counts(family: str, cpus: int) -> tuple[int, ...]:
    counts, thresholds = _LOCAL_SSDS.get(family, ((), ()))
    return counts[bisect_left(thresholds, cpus) :]


def room(boot_gb: int, local_ssds: int = 0) -> int:
    """The bytes that pods can request, after the file system, the eviction threshold and GKE's reservation.

    Local SSDs take the boot disk's place for images, containers and `emptyDir` volumes.
    """
    if local_ssds:
        filesystem, reserved = local_ssds * (LOCAL_SSD_GIB - 6.1) - 1, min(25.0 + 25 * local_ssds, 100)
    else:
        filesystem, reserved = boot_gb - (4.1 + 0.0165 * boot_gb), min(0.5 * boot_gb, 0.35 * boot_gb + 6, 100)
    return max(0, int((0.9 * filesystem - reserved) * GIB / MIB) * MIB)


def billed(boot_type: BootDisk, boot_gb: int, local_ssds: int) -> dict[str, float]:
    """A month of these disks, as items of prices.csv. Hyperdisk is not listed, and costs much like pd-balanced."""
    boot = "pd-balanced" if boot_type == "hyperdisk-balanced" else boot_type
    return {f"{boot}-gib-month": boot_gb, "local-ssd-gib-month": local_ssds * LOCAL_SSD_GIB}
