"""Kubernetes quantities, durations, and the amounts of a node that they add up to."""

import math
import re
import sys
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

MIB = 2**20
GIB = 2**30
GPU = "nvidia.com/gpu"  # the name of the resource, and the key of the taint that GKE gives nodes which have it

_SUFFIXES = {
    "m": Fraction(1, 1000),
    "": Fraction(1),
    **{suffix: Fraction(1000**power) for power, suffix in enumerate("kMGTPE", 1)},
    **{f"{suffix}i": Fraction(1024**power) for power, suffix in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(r"\+?(\d{1,20}\.?\d{0,20}|\.\d{1,20})(?:([eE][+-]?\d{1,2})|(m|k|[KMGTPE]i|[MGTPE])?)", re.ASCII)
_DURATION = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)([hms])", re.ASCII)
_SECONDS = {"h": 3600, "m": 60, "s": 1}


@lru_cache(4096)
def parse(text: str) -> Fraction:
    """The value of a quantity such as `500m` or `4Gi`."""
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise ValueError(f"{text} is not a quantity")
    number, exponent, suffix = match.groups("")
    return Fraction(number + exponent) * _SUFFIXES[suffix]


def seconds(text: str) -> int:
    """The length of a duration as Go writes it, such as `90s` or `1h30m`."""
    if text != "0" and (not text or _DURATION.sub("", text)):
        raise ValueError(f"{text} is not a duration")
    return math.ceil(sum(Fraction(number) * _SECONDS[unit] for number, unit in _DURATION.findall(text)))


def duration_text(seconds: int) -> str:
    """The duration as Go writes it, without the parts that are zero."""
    parts = {"h": seconds // 3600, "m": seconds // 60 % 60, "s": seconds % 60}
    return "".join(f"{number}{unit}" for unit, number in parts.items() if number) or "0s"


def cpu_text(millicores: int) -> str:
    return f"{millicores}m" if millicores % 1000 else str(millicores // 1000)


def bytes_text(size: int) -> str:
    """The exact quantity, in the largest unit that holds it whole."""
    for suffix in ("Gi", "Mi", "Ki"):
        if size % _SUFFIXES[suffix] == 0:
            return f"{size // _SUFFIXES[suffix]}{suffix}"
    return str(size)


@dataclass(frozen=True)
class Resources:
    """What a pod requests, or what a node has free."""

    cpu: int = 0  # millicores
    memory: int = 0  # bytes
    disk: int = 0  # bytes of ephemeral storage
    gpus: int = 0

    @classmethod
    def of(cls, quantities: dict[str, str]) -> "Resources":
        """From a container's `requests`, rounded up as Kubernetes rounds them."""
        cpu, memory, disk = (parse(quantities.get(key, "0")) for key in ("cpu", "memory", "ephemeral-storage"))
        return cls(math.ceil(cpu * 1000), math.ceil(memory), math.ceil(disk))

    def amounts(self) -> tuple[int, int, int, int]:
        return self.cpu, self.memory, self.disk, self.gpus

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(*(a + b for a, b in zip(self.amounts(), other.amounts(), strict=True)))

    def __mul__(self, count: int) -> "Resources":
        return Resources(*(amount * count for amount in self.amounts()))

    def holds(self, slot: "Resources") -> int:
        """How many of `slot` fit in here. One that requests nothing fits any number of times."""
        fits = (have // need for have, need in zip(self.amounts(), slot.amounts(), strict=True) if need)
        return max(0, min(fits, default=sys.maxsize))

    def quantities(self) -> dict[str, str]:
        """As a container's `requests`."""
        keys = "cpu", "memory", "ephemeral-storage", GPU
        texts = cpu_text(self.cpu), bytes_text(self.memory), bytes_text(self.disk), str(self.gpus)
        return {key: text for key, text, amount in zip(keys, texts, self.amounts(), strict=True) if amount}

    def __str__(self) -> str:
        sizes = f"{self.memory / GIB:.3g} GiB memory", f"{self.disk / GIB:.3g} GiB disk"
        texts = f"{self.cpu / 1000:g} CPU", *sizes, f"{self.gpus} GPU"
        return ", ".join(text for text, amount in zip(texts, self.amounts(), strict=True) if amount) or "nothing"
