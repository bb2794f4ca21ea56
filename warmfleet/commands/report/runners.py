"""How each runner's jobs fared."""

from dataclasses import dataclass

import numpy as np

from warmfleet.commands.report.record import Jobs, Record
from warmfleet.replay.history import Floats


@dataclass(frozen=True)
class Wait:
    """How long jobs waited, in seconds."""

    median: float
    p95: float


@dataclass(frozen=True)
class Runner:
    """One runner's figures for the period. A figure is None if there was no job to work it out from."""

    removed: bool
    seen_hours: float
    jobs: int
    warm_starts: int
    cold_starts: int
    warm_rate: float | None
    target_rate: float | None  # today's
    wait_for_node: Wait | None
    wait_until_running: Wait | None
    lost_with_node: int
    fallback_share: float | None


def of(record: Record, name: str, *, removed: bool) -> Runner:
    jobs, today = record.jobs_of(name), record.today.runners.get(name)
    warm, cold = int(np.sum(jobs.warm == 1)), int(np.sum(jobs.warm == 0))
    # Were the jobs that never got a node left out, a runner would look best when it is stuck.
    stuck = np.isnan(jobs.scheduled) & (jobs.warm == 0)
    until = waited_until(record, jobs)
    return Runner(
        removed=removed,
        seen_hours=record.seen(name).hours,
        jobs=len(jobs.created),
        warm_starts=warm,
        cold_starts=cold,
        warm_rate=warm / (warm + cold) if warm + cold else None,
        target_rate=today.rate if today and today.rate else None,
        wait_for_node=_wait(np.where(stuck, until, jobs.scheduled) - jobs.created),
        wait_until_running=_wait(np.where(stuck, until, jobs.running) - jobs.created),
        lost_with_node=int(jobs.lost.sum()),
        fallback_share=_fallback_share(record, name, jobs),
    )


def waited_until(record: Record, jobs: Jobs) -> Floats:
    """When each job got its node or, if it never did, when it was last known to wait."""
    return np.where(np.isnan(jobs.scheduled), np.nan_to_num(jobs.ended, nan=record.last_seen), jobs.scheduled)


def _wait(seconds: Floats) -> Wait | None:
    seconds = seconds[~np.isnan(seconds)].clip(0)  # A node's clock may be behind the API server's.
    return Wait(*np.percentile(seconds, [50, 95], method="inverted_cdf").tolist()) if len(seconds) else None


def _fallback_share(record: Record, name: str, jobs: Jobs) -> float | None:
    placed = fell_back = 0
    for setup, then in record.under_each_setup(name, jobs):
        if setup.pools:
            pools = jobs.pool[then & ~np.isnan(jobs.scheduled)]
            placed += len(pools)
            fell_back += int(np.isin(pools, [record.code(pool) for pool in setup.fallback]).sum())
    return fell_back / placed if placed else None
