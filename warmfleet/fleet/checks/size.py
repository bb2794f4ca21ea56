"""Does a job fit on a node, and fill it well?"""

from collections.abc import Iterator
from typing import NamedTuple

from warmfleet import machines, quantity
from warmfleet.config.codes import Error, Warn
from warmfleet.errors import Problem
from warmfleet.fleet import slot
from warmfleet.fleet.model import Runner
from warmfleet.fleet.pools import Pool
from warmfleet.quantity import GIB, MIB, Resources
from warmfleet.text.words import counted


class _Amount(NamedTuple):
    key: str  # in `requests`
    field: str  # of `Resources`
    unit: int
    words: str
    step: int  # to which advice is rounded down

    def figure(self, resources: Resources, digits: int) -> str:
        return f"{round(getattr(resources, self.field) / self.unit, digits):g}"


_AMOUNTS = (
    _Amount("cpu", "cpu", 1000, "CPU", 100),
    _Amount("memory", "memory", GIB, "GiB of memory", 256 * MIB),
    _Amount("ephemeral-storage", "disk", GIB, "GiB of disk", GIB),
)


def problems(runner: Runner) -> Iterator[Problem]:
    path = f"runners.{runner.name}"
    told = set()  # Pools whose nodes are alike are reported once.
    for pool in runner.reachable:
        shape = (pool.settings.machine_type, pool.free, pool.gpus)
        # Hand-written placement may well reach pools that only other runners' jobs fit on.
        code = Warn.POOL_RULED_OUT if runner.pools and not runner.named_pools else Error.JOB_TOO_LARGE
        if shape not in told:
            told.add(shape)
            yield from (code.at(path, cause, fix) for cause, fix in _too_large(runner, pool))
            yield from _underused(runner, pool, path)
    with_service = slot.total(runner.requests, 1)
    if runner.pools and runner.settings.resources.service.plain() and not _fits_somewhere(runner, with_service):
        cause = f"a job with one service needs {with_service}, which fits on none of its pools."
        yield Warn.LARGE_JOB_WAITS.at(f"{path}.resources.service", cause, "Lower it, or use a larger machine.")
    yield from _ceilings(runner, f"{path}.resources")


def _fits_somewhere(runner: Runner, job: Resources) -> bool:
    return any(pool.jobs_per_node(job) != 0 for pool in runner.pools)


def _too_large(runner: Runner, pool: Pool) -> Iterator[tuple[str, str]]:
    node = f'a node of pool "{pool.name}" ({pool.settings.machine_type})'
    if runner.slot.gpus > pool.gpus:
        cause = f"a job needs {counted(runner.slot.gpus, 'GPU')}, but {node} has {pool.gpus}."
        yield cause, f"Set pools.{pool.name}.gpu, or use another pool."
    if not pool.free:
        return
    build = Resources.of(runner.requests["build"])
    for amount in _AMOUNTS:
        excess = getattr(runner.slot, amount.field) - getattr(pool.free, amount.field)
        if excess <= 0:
            continue
        # The figures get as many digits as it takes to tell them apart.
        digits = next((d for d in (1, 2) if amount.figure(runner.slot, d) != amount.figure(pool.free, d)), 3)
        needs, has = amount.figure(runner.slot, digits), amount.figure(pool.free, digits)
        most = getattr(build, amount.field) - excess - getattr(machines.MARGIN, amount.field)
        fits = most - most % amount.step
        text = quantity.cpu_text(fits) if amount.key == "cpu" else quantity.bytes_text(fits)
        lower = f"Lower resources.build.requests.{amount.key} to {text}" if fits > 0 else "Lower its requests"
        yield (
            f"a job needs {needs} {amount.words}, but {node} has {has} free.",
            f"{lower}, or {_larger(runner, pool, amount)}.",
        )


def _larger(runner: Runner, pool: Pool, amount: _Amount) -> str:
    """Words for how to give the pool's nodes enough of this amount."""
    if amount.field == "disk" and pool.settings.local_ssds:
        return f"raise pools.{pool.name}.localSsds"
    if amount.field == "disk" and pool.machine:
        sizes = range(pool.settings.disk_gb // 10 * 10 + 10, 65536, 10)
        enough = next((gb for gb in sizes if pool.machine.free(gb).disk >= runner.slot.disk), None)
        return f"raise pools.{pool.name}.diskGb to {enough}" if enough else f"raise pools.{pool.name}.diskGb"
    machine = machines.cheapest_for(runner.slot, pool.settings.machine_type, pool.settings.disk_gb)
    return f"use {machine.name if machine else 'a larger machine'}"


def _underused(runner: Runner, pool: Pool, path: str) -> Iterator[Problem]:
    jobs = runner.jobs_per_node(pool)
    if not jobs or not pool.free or runner.slot.gpus:
        return
    used = runner.slot * jobs
    share = max(used.cpu / pool.free.cpu, used.memory / pool.free.memory)
    if share <= 0.6 and jobs < machines.PODS_PER_NODE:
        by_disk = used.disk + runner.slot.disk > pool.free.disk
        cause = f'a node of pool "{pool.name}" holds {counted(jobs, "job")}, which leaves {1 - share:.0%} of it unused.'
        disk = "localSsds" if pool.settings.local_ssds else "diskGb"
        fix = f"Raise pools.{pool.name}.{disk}." if by_disk else "Ask for a little less, or use a larger machine."
        if runner.one_job_per:
            fix = "Its podAntiAffinity keeps jobs apart, so use a smaller machine, or ask for more."
        yield Warn.NODE_UNDERUSED.at(path, cause, fix)


def _ceilings(runner: Runner, path: str) -> Iterator[Problem]:
    for name, ceiling in runner.ceilings.items():
        for key, most in ceiling.items():
            if quantity.parse(most) < quantity.parse(request := runner.requests[name].get(key, "0")):
                yield Error.CONFLICTING_SETTINGS.at(
                    f"{path}.{name}.ceiling.{key}", f"{most} is below the request of {request}.", "Raise it."
                )
    largest = runner.largest_job
    if runner.pools and not _fits_somewhere(runner, largest):
        cause = f"a job at its ceilings needs {largest}, which fits on none of its pools."
        yield Warn.LARGE_JOB_WAITS.at(path, cause, "Such a job would wait until it times out. Lower the ceiling.")
