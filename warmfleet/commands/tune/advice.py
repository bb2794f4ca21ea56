"""Would other machines do the same work for less? The counts stay as proposed, and prices are list prices."""

import math
from dataclasses import replace
from typing import NamedTuple

from pydantic import ValidationError

from warmfleet import machines
from warmfleet.fleet import slot
from warmfleet.fleet.capacity.packing import growth_order
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.pools import Pool
from warmfleet.replay.model import Model, Nodes
from warmfleet.replay.play import Outcome, rerun

_WORTH_SAYING = 0.05  # the least saving, as a share of the cost
_RATE_TO_SPARE = 0.01  # how much of the warm rate another machine may lose
_SIZES_TRIED = 6  # within today's family, and as many again among all families


class Change(NamedTuple):
    machine_type: str
    to_spot: bool
    jobs_per_node: int
    warm_rate: float
    saving: float  # a share of the cost


def changes(fleet: Fleet, runner: Runner, model: Model, proposed: Outcome, rate: float) -> list[Change]:
    """Up to three changes: the best machine of the same family, the best of any family, and a move to spot.

    A machine is named only if it keeps the rate, and saves clearly more than the one before it.
    """
    pools = growth_order(runner)
    if not pools or any(pool.machine is None or pool.gpus for pool in pools):
        return []
    first, history = pools[0], proposed.history

    def suits(**settings: object) -> bool:
        return all(_can_replace(fleet, pool, _listed(pool, **settings)) for pool in pools)

    if not suits():  # If today's machines have no list price, there is nothing to compare with.
        return []

    now = rerun(proposed, replace(model, pools=tuple(_nodes(runner, pool) for pool in pools)))

    def change(machine_type: str, *, to_spot: bool = False) -> Change:
        spot = {"spot": True} if to_spot else {}
        others = tuple(_nodes(runner, pool, machine_type=machine_type, **spot) for pool in pools)
        outcome = rerun(proposed, replace(model, pools=tuple(each for each in others if each.slots)))
        saving = 1 - outcome.monthly_cost / now.monthly_cost if now.monthly_cost else 0
        return Change(machine_type, to_spot, others[0].slots, outcome.warm_rate, saving)

    def likeliest(names: list[str]) -> list[str]:
        """The few machines that are worth a replay: the cheapest of each size, with today's size first."""
        offers = {name: each for name in names if (each := _nodes(runner, first, machine_type=name)).slots}
        hours_up = min(now.node_hours, history.days * 24)
        load = float(history.durations.sum()) / 3600 + proposed.slot_hours

        def rough_cost(name: str) -> float:
            """What it would cost to carry the mean load on this machine, with half a node to spare."""
            return (offers[name].price or 0) * (load / offers[name].slots + hours_up / 2)

        by_size: dict[int, str] = {}
        for name in sorted(offers, key=rough_cost):
            if offers[name].slots not in by_size and suits(machine_type=name):
                by_size[offers[name].slots] = name
        sizes = sorted(by_size, key=lambda size: size != runner.jobs_per_node(first))
        return [by_size[size] for size in sizes[:_SIZES_TRIED]]

    # Jobs are built for one architecture. A name that ends in no number, such as e2-small, has only a shared core.
    names = [name for name in machines.catalogue() if machines.architecture(name) == first.arch and name[-1].isdigit()]
    family = [name for name in names if machines.family(name) == machines.family(first.settings.machine_type)]
    found: list[Change] = []
    for group in (family, names):
        options = [each for each in map(change, likeliest(group)) if each.warm_rate >= rate - _RATE_TO_SPARE]
        best = max(options, key=lambda each: each.saving, default=None)
        if best and best.saving >= _WORTH_SAYING + sum(each.saving for each in found):
            found.append(best)
    if not first.settings.spot and suits(machine_type=first.settings.machine_type, spot=True):
        found.append(change(first.settings.machine_type, to_spot=True))
    return found


def _nodes(runner: Runner, pool: Pool, **settings: object) -> Nodes:
    """The pool with these settings, and with enough nodes to hold as many jobs as it does now."""
    other, room = _listed(pool, **settings), pool.settings.max_nodes * (runner.jobs_per_node(pool) or 0)
    slots, least = runner.jobs_per_node(other) or 0, pool.settings.min_nodes
    return Nodes(slots, other.price_per_hour, least, max(least, math.ceil(room / max(1, slots))))


def _listed(pool: Pool, **settings: object) -> Pool:
    """The pool with these settings, at its list price."""
    return replace(pool, settings=pool.settings.model_copy(update={"price_per_hour": None, **settings}))


def _can_replace(fleet: Fleet, pool: Pool, other: Pool) -> bool:
    """Whether the other is for sale, and every runner on the pool could use it for each job that fits today."""
    try:
        type(other.settings).model_validate(other.settings.model_dump(by_alias=True, exclude_defaults=True))
    except ValidationError:  # the machine does not take the pool's disks
        return False

    def serves(runner: Runner) -> bool:
        jobs = runner.largest_job, slot.total(runner.requests, max(1, runner.services))
        return not runner.why_not(other) and all(other.jobs_per_node(job) for job in jobs if pool.jobs_per_node(job))

    users = (runner for runner in fleet.working_runners if any(each.name == pool.name for each in runner.pools))
    return other.price_per_hour is not None and all(map(serves, users))
