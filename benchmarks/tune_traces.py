"""Made-up job histories for the tuner's benchmark and tests. They are seeded, and modelled on no real team."""

import math
import random
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from warmfleet.replay.history import DAY, Job

MONDAY = datetime(2026, 9, 7, tzinfo=UTC).timestamp()


class Team(NamedTuple):
    pipelines: float  # on a working day
    stages: tuple[int, ...] = (1,)  # the jobs in each; a stage is queued when the one before has ended
    minutes: float = 8  # a job's median length
    offices: tuple[float, ...] = (13,)  # the middle of each one's day, in UTC
    days_off: tuple[int, ...] = (5, 6)
    nightly: int = 0  # jobs at 02:00
    growth: float = 1  # the factor by which the load grows each week
    spread: float = 0.3  # of the logarithm of a job's duration, from one run to the next


TEAMS = {
    "small": Team(15),
    "staged": Team(40, stages=(1, 4, 2), minutes=5),
    "wide": Team(20, stages=(2, 24, 8), minutes=6),
    "erratic": Team(30, stages=(1, 5, 16, 2), spread=0.6),
    "two-offices": Team(60, stages=(2, 1), offices=(7, 19)),
    "nightly": Team(25, stages=(3,), offices=(9,), days_off=(4, 5), nightly=12),
    "growing": Team(20, stages=(1, 5), offices=(21,), growth=1.12),
    "shrinking": Team(50, stages=(2,), minutes=20, growth=0.88),
    "busy": Team(250, stages=(1, 3, 1), minutes=4),
}


def jobs(team: Team, weeks: int = 8, seed: int = 0) -> list[Job]:
    rng = random.Random(seed)
    made: list[Job] = []

    @cache  # so that a job of one name keeps its usual length
    def usual_length(name: str) -> float:
        return rng.lognormvariate(math.log(team.minutes * 60), 0.3)

    def pipeline(queued: float, stages: tuple[int, ...], kind: str = "push") -> None:
        number = str(len(made))
        for stage, width in enumerate(stages):
            names = [f"{kind} {stage}.{job}" for job in range(width)]
            lengths = {name: round(usual_length(name) * rng.lognormvariate(0, team.spread)) for name in names}
            made.extend(Job(round(queued), length, "app", number, name) for name, length in lengths.items())
            queued += max(lengths.values()) + 5

    for day in range(weeks * 7):
        midnight = MONDAY + day * DAY
        load = team.growth ** (day / 7) * rng.lognormvariate(0, 0.25) * (0.05 if day % 7 in team.days_off else 1)
        for _ in range(round(team.pipelines * load)):
            hour = rng.uniform(0, 24) if rng.random() < 0.04 else rng.gauss(rng.choice(team.offices), 2.7)
            pipeline(midnight + hour * 3600, team.stages)
        if team.nightly:
            pipeline(midnight + 2 * 3600 + 20, (team.nightly,), "nightly")
    return sorted(job for job in made if MONDAY <= job[0] < MONDAY + weeks * 7 * DAY)
