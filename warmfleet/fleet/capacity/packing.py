"""Which pool grows, and how slots pack onto nodes. The checks, the cost figures and `tune` all ask here."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import ge
from typing import NamedTuple

from warmfleet import machines
from warmfleet.fleet.model import Runner
from warmfleet.fleet.pools import Pool
from warmfleet.quantity import Resources

_Room = tuple[int, ...]  # the amounts of `Resources`, and then a number of pods
_Nodes = list[tuple[_Room, int]]  # how many nodes have how much room left
# Of a machine that we do not know, only the GPUs can run out.
_AMPLE = Resources(cpu=10**9, memory=2**60, disk=2**60)


def growth_order(runner: Runner) -> list[Pool]:
    """The runner's pools, in the order in which they get nodes.

    GKE's autoscaler ignores preferences unless a ComputeClass gives them, and takes the cheapest way to place what is
    Pending. That is mostly one evicted pause pod, so we take it to add spot first, and of those the cheapest node.
    """
    if runner.compute_class:
        return list(runner.pools)
    priced = all(pool.price_per_hour is not None for pool in runner.pools)
    return sorted(runner.pools, key=lambda pool: (not pool.settings.spot, pool.price_per_hour if priced else 0))


def sharing(runners: Iterable[Runner]) -> list[list[Runner]]:
    """The runners in groups that have no pool in common, and so can be packed apart."""
    groups: list[tuple[set[str], list[Runner]]] = []
    for runner in runners:
        pools, members = {pool.name for pool in runner.pools}, [runner]
        for group in [group for group in groups if group[0] & pools]:
            groups.remove(group)
            pools, members = group[0] | pools, group[1] + members
        groups.append((pools, members))
    return [sorted(members, key=lambda runner: runner.name) for _, members in groups]


class Packed(NamedTuple):
    added: Counter[str]  # the nodes beyond `minNodes`, by pool
    left: dict[str, int]  # the slots that found no room, by runner
    counted: bool  # false if some slots went to nodes whose size is not known


class _Demand(NamedTuple):
    """A runner, as far as packing cares."""

    position: int
    name: str
    need: _Room
    most: int  # on one node
    pools: list[Pool]  # in the order in which they grow


class Packer:
    """Puts slots on nodes as the cluster does: in any room that is free, and only then on a new node."""

    def __init__(self, runners: Sequence[Runner]) -> None:
        demands = [
            _Demand(position, r.name, (*r.slot.amounts(), 1), r.most_per_node, growth_order(r))
            for position, r in enumerate(runners)
        ]
        # The runners with the fewest pools choose first. Then come the slots that need a node each, and the large ones.
        self._demands = sorted(demands, key=lambda it: (len(it.pools), it.most, [-amount for amount in it.need]))
        # A node with less room than this can take no slot of any runner, and is forgotten.
        self._smallest = tuple(map(min, zip(*(demand.need for demand in demands), strict=True)))
        self._unsized = {(r.name, pool.name) for r in runners for pool in r.pools if r.jobs_per_node(pool) is None}
        pools = {pool.name: pool for runner in runners for pool in runner.pools}
        self._empty = {name: _empty_node(pool) for name, pool in pools.items()}

    def pack(self, counts: Sequence[int], *, spot_in_stock: bool = True) -> Packed:
        """Place so many slots of each runner. If spot is out of stock, it takes only slots with nowhere else to go."""
        nodes: dict[str, _Nodes] = {}
        added: Counter[str] = Counter()
        left, counted = {}, True
        for demand in self._demands:
            if not (slots := counts[demand.position]):
                continue
            for pool, grows in _steps(demand.pools, spot_in_stock):
                if (demand.name, pool.name) in self._unsized:
                    if grows:  # We cannot tell when a pool of unknown machines is full, so it takes all that is left.
                        slots, counted = 0, False
                elif grows:
                    empty, spare = self._empty[pool.name], pool.settings.max_nodes - pool.settings.min_nodes
                    per_node = min(demand.most, _holds(empty, demand.need))
                    new = min(math.ceil(slots / per_node), spare - added[pool.name])
                    added[pool.name] += new
                    filled, slots = self._fill([(empty, new)], demand, slots)
                    nodes[pool.name] += filled
                else:
                    there = nodes.get(pool.name, [(self._empty[pool.name], pool.settings.min_nodes)])
                    nodes[pool.name], slots = self._fill(there, demand, slots)
                if not slots:
                    break
            if slots:
                left[demand.name] = slots
        return Packed(+added, left, counted)  # `+` drops the pools that got no node

    def _fill(self, nodes: _Nodes, demand: _Demand, slots: int) -> tuple[_Nodes, int]:
        """The nodes that still have room after taking as many of the slots as fit, and how many slots are left."""
        after = []
        for free, alike in nodes:
            untouched = alike
            while slots and untouched and all(map(ge, free, demand.need)):
                each = min(slots, demand.most, _holds(free, demand.need))
                taken = min(untouched, slots // each)
                slots, untouched = slots - taken * each, untouched - taken
                rest = tuple(have - each * amount for have, amount in zip(free, demand.need, strict=True))
                if all(map(ge, rest, self._smallest)):
                    after.append((rest, taken))
            if untouched:
                after.append((free, untouched))
        return after, slots


def _empty_node(pool: Pool) -> _Room:
    free = pool.free or _AMPLE + Resources(gpus=pool.gpus)
    return *free.amounts(), machines.PODS_PER_NODE


def _steps(pools: list[Pool], spot_in_stock: bool) -> Iterable[tuple[Pool, bool]]:
    """Where a slot looks for room, in order, each with whether that means a new node."""
    tiers = [pools]
    if not spot_in_stock:
        tiers = [[pool for pool in pools if not pool.settings.spot], [pool for pool in pools if pool.settings.spot]]
    return ((pool, grows) for tier in tiers for grows in (False, True) for pool in tier)


def _holds(free: _Room, need: _Room) -> int:
    """As `Resources.holds`, on the plain tuples that keep packing quick."""
    return min([have // amount for have, amount in zip(free, need, strict=True) if amount])
