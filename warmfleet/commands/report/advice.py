"""What to do next. Each finding has its figure, and is left out once the stack has changed to meet it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from warmfleet.commands.report import steps
from warmfleet.commands.report.record import NODES, Record
from warmfleet.commands.report.runners import waited_until
from warmfleet.commands.report.steps import Steps
from warmfleet.commands.report.words import percent
from warmfleet.quantity import Resources
from warmfleet.text.words import counted, length

_SLOW_SECONDS = 30  # from a node to running containers
_FEWEST_JOBS, _LEAST_SHARE = 3, 0.05  # Fewer slow jobs than this may be chance.
_IMAGES = 3


@dataclass(frozen=True)
class Advice:
    kind: str  # "runner", "pool" or "image"
    subject: str  # A pipeline's author may have chosen this name, so it is kept out of the fields below.
    code: str
    finding: str
    action: str
    figures: dict[str, float]


def full_pools(record: Record) -> Iterator[Advice]:
    for name, pool in record.today.pools.items():
        nodes = record.level("nodes", f"{name}/{pool.revision}")
        at_limit = steps.combine(np.greater_equal, nodes, _most(record, name))
        full = steps.product(at_limit, record.seen(NODES))
        if not full.hours:
            continue
        waited = 0
        for runner, setup in record.today.runners.items():
            if name in setup.pools:
                jobs = record.jobs_of(runner)
                meanwhile = full.hours_until(waited_until(record, jobs)) > full.hours_until(jobs.created)
                waited += int(np.sum(meanwhile & (jobs.warm == 0)))
        if waited or pool.max_nodes > pool.min_nodes:
            finding = f"was at its maxNodes (now {pool.max_nodes}) for {length(full.hours * 3600)}"
            finding += f", and {counted(waited, 'job') if waited else 'no job'} waited for a node meanwhile."
            action = f"Raise pools.{name}.maxNodes{'' if waited else ' before the load grows'}."
            yield Advice("pool", name, "pool-full", finding, action, {"hours": full.hours, "jobs": waited})


def _most(record: Record, pool: str) -> Steps:
    """The pool's `maxNodes` at each moment, or today's if that is more."""
    today = record.today.pools[pool]
    return record.by_setup(lambda setup: max(setup.pools.get(pool, today).max_nodes, today.max_nodes))


def large_jobs(record: Record, runner: str) -> Iterator[Advice]:
    setup, jobs = record.today.runners[runner], record.jobs_of(runner)
    slot, asked = Resources.of(setup.slot), record.requested(jobs.requests)
    large = np.asarray((asked > slot.amounts()).any(axis=1))
    for then, began in record.under_each_setup(runner, jobs):  # a job that fitted the slot of its day is no finding
        large[began] &= (asked[began] > Resources.of(then.slot).amounts()).any(axis=1)
    count, cold = int(large.sum()), int(np.sum(jobs.warm[large] == 0))
    if setup.is_warm and count:
        most = Resources(*np.maximum(asked[large].max(axis=0), slot.amounts()).tolist())
        finding = (
            f"had {counted(count, 'job')} ({percent(count / len(large))}) larger than its slot of {slot}, "
            f"and {cold:,} of them started cold. They asked for up to {most}."
        )
        action = "Raise its warm.services or its requests, or give those jobs a runner of their own."
        yield Advice("runner", runner, "jobs-over-slot", finding, action, {"jobs": count, "coldStarts": cold})


def slow_images(record: Record) -> list[Advice]:
    """The images whose slow starts cost the most time in all."""
    found = []
    for runner, setup in record.today.runners.items():
        jobs = record.jobs_of(runner)
        took = jobs.running - jobs.scheduled
        slow = took >= _SLOW_SECONDS
        runs = np.bincount(jobs.image)
        slow_runs = np.bincount(jobs.image[slow], minlength=len(runs))
        seconds = np.bincount(jobs.image[slow], took[slow], len(runs))
        matters = (slow_runs >= _FEWEST_JOBS) & (slow_runs >= _LEAST_SHARE * runs)
        for code in sorted(np.flatnonzero(matters), key=lambda code: -seconds[code])[:_IMAGES]:
            image, count, lost = record.words[code], int(slow_runs[code]), float(seconds[code])
            finding = (
                f"was slow to start in {count:,} of its {counted(int(runs[code]), 'job')} on runner {runner}: "
                f"{length(lost / count)} each on average, and {length(lost)} in all."
            )
            action = f"Add it to runners.{runner}.warm.prepull."
            if image in setup.prepull or not setup.is_warm:
                action = "Make it smaller, or keep it in a registry near the cluster."
            found.append(Advice("image", image, "slow-image", finding, action, {"jobs": count, "seconds": lost}))
    return sorted(found, key=lambda each: -each.figures["seconds"])[:_IMAGES]
