"""The scheduler and the cluster autoscaler, as a replay takes them to be.

A job stays on its node. Pause pods are not tracked one by one: a job can always take their room, and
the autoscaler moves them to empty a node, so all that matters is that the nodes hold jobs + pause pods.
"""

import math
from heapq import heappush

from warmfleet.replay.model import Model

BOOTED = -1  # in an event, in place of the job that ends


class Cluster:
    """One runner's nodes. For speed, a set of nodes is an int with a bit for each, and the preferred node lowest."""

    def __init__(self, model: Model, start: float) -> None:
        self.events: list[tuple[float, int, int]] = [(math.inf, BOOTED, 0)]  # a heap of time, job and node
        self.busy: list[tuple[float, float]] = []  # the start and end of each stretch in which a node had jobs
        self._boot, self._scale_down, self._always_up = model.boot, model.scale_down, model.always_up
        self._slots, self._prices = model.nodes()
        self._jobs = [0] * len(self._slots)
        self._busy_since = [0.0] * len(self._slots)
        self._up_since = dict.fromkeys(range(self._always_up), start)
        self._bills: list[tuple[float, float, float]] = []
        self._part_full = 0  # the nodes that have a job, and room for another
        self._empty = (1 << self._always_up) - 1  # the nodes with no job, kept for pause pods or for `minNodes`
        self._absent = (1 << len(self._slots)) - 1 - self._empty  # the nodes that could be added
        self._unneeded: list[tuple[int, float]] = []  # each with the time at which it goes, the latest last
        self._ready_slots = sum(self._slots[: self._always_up])  # not counting unneeded nodes
        self._booting_slots = 0

    def grow(self, pods: int, now: float) -> None:
        """Make room for so many pods: first on unneeded nodes that have not yet gone, and then on new ones."""
        while self._ready_slots < pods and self._unneeded:
            node, goes = self._unneeded.pop()
            if goes > now:
                self._keep(node)
            else:
                self._remove(node, goes)
        while self._ready_slots + self._booting_slots < pods and self._absent:
            node = _lowest(self._absent)
            self._absent ^= 1 << node
            self._up_since[node] = now
            if self._boot:
                self._booting_slots += self._slots[node]
                heappush(self.events, (now + self._boot, BOOTED, node))
            else:
                self._keep(node)

    def shrink(self, pods: int, now: float) -> None:
        """Mark the empty nodes as unneeded that so many pods can do without, the least preferred first."""
        while (node := self._empty.bit_length() - 1) >= self._always_up:
            if self._ready_slots - self._slots[node] < pods:
                return
            self._empty ^= 1 << node
            self._ready_slots -= self._slots[node]
            self._unneeded.append((node, now + self._scale_down))

    def join(self, node: int) -> None:
        """A node has booted."""
        self._booting_slots -= self._slots[node]
        self._keep(node)

    def place(self, job: int, now: float, duration: float) -> bool:
        """Start a job, beside others if there is room. False if no ready node has any."""
        if self._part_full:
            node = _lowest(self._part_full)
        elif self._empty:
            node = _lowest(self._empty)
            self._empty ^= 1 << node
            self._part_full = 1 << node
            self._busy_since[node] = now
        else:
            return False
        self._jobs[node] += 1
        if self._jobs[node] == self._slots[node]:
            self._part_full ^= 1 << node
        heappush(self.events, (now + duration, job, node))
        return True

    def release(self, node: int, now: float) -> None:
        self._jobs[node] -= 1
        self._part_full |= 1 << node
        if not self._jobs[node]:
            self._part_full ^= 1 << node
            self._empty |= 1 << node
            self.busy.append((self._busy_since[node], now))

    def bills(self, end: float) -> list[tuple[float, float, float]]:
        """The start, end and hourly price of each node's life."""
        goes = dict(self._unneeded)
        return self._bills + [
            (since, goes.get(node, end), self._prices[node]) for node, since in self._up_since.items()
        ]

    def _keep(self, node: int) -> None:
        self._empty |= 1 << node
        self._ready_slots += self._slots[node]

    def _remove(self, node: int, when: float) -> None:
        self._bills.append((self._up_since.pop(node), when, self._prices[node]))
        self._absent |= 1 << node


def _lowest(nodes: int) -> int:
    return (nodes & -nodes).bit_length() - 1
