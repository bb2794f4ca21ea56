"""The sentences that go with the figures of `cost`: what they are based on, and what is missing from them."""

from collections.abc import Iterator

from warmfleet import machines
from warmfleet.fleet.capacity import cost
from warmfleet.fleet.model import Fleet
from warmfleet.machines import prices


def price_basis(fleet: Fleet) -> str:
    """What `Pool.price_per_hour` is based on, in words."""
    region = prices.priced_as(fleet.region)
    own = [pool.name for pool in fleet.pools.values() if pool.settings.price_per_hour is not None]
    words = f"Whole nodes with their disks, in USD at {region} {machines.PRICE_BASIS}"
    words += f", or at the pricePerHour of {', '.join(own)}." if own else "."
    if region != fleet.region and len(own) < len(fleet.pools):
        words += f" Prices for {fleet.region} are not known, and may differ much; a pool's pricePerHour replaces these."
    return words


def basis(fleet: Fleet) -> str:
    """What the figures are based on, and what they leave out."""
    if fleet.mode == "kubeconfig":
        return "This stack makes no nodes, so it has no prices."
    left_out = []
    if any(map(cost.dates, fleet.warm_runners)):
        left_out.append("the policies' dates")
    if any(runner.schedule.rate for runner in fleet.warm_runners):
        left_out.append("slots that a rate adds to its floor")
    left_out.append("nodes for running jobs, scaleFactor, idleTime, NAT, egress and cache storage")
    return f"{price_basis(fleet)} Left out of a usual month: {', '.join(left_out)}."


def gaps(fleet: Fleet) -> Iterator[str]:
    """A sentence for each reason why some nodes are missing from the figures."""
    warm = {pool.name for runner in fleet.warm_runners for pool in runner.pools}
    unsized = {pool.name for r in fleet.warm_runners for pool in r.pools if r.jobs_per_node(pool) is None}
    for name, pool in fleet.pools.items():
        machine = pool.settings.machine_type
        if name in unsized:
            yield f"Pool {name}: the size of {machine} is not known, so its warm nodes cannot be counted."
        if pool.price_per_hour is None and (name in warm or pool.settings.min_nodes):
            unlisted = f"{machine} with {pool.settings.gpu.type}" if pool.settings.gpu else machine
            yield f"Pool {name}: no list price for {unlisted} in {pool.region}. Set its pricePerHour."
    for runner in fleet.warm_runners:
        if fleet.pools and not runner.pools:
            yield f"Runner {runner.name} is warm on nodes that are not this stack's, which have no price here."
