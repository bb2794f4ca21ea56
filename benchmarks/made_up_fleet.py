"""The history of a fleet that never ran: made-up pipelines on a rough model of nodes, kept by the real journal."""

import json
import math
import random
from collections import Counter
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from typing import Any, cast

from warmfleet.config.source import Source
from warmfleet.fleet import setup
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.pools import Pool
from warmfleet.fleet.resolve import resolve
from warmfleet.incluster.api import Api
from warmfleet.incluster.history import Job
from warmfleet.incluster.watcher.journal import PAGE_JOBS, PAGE_SECONDS, Journal
from warmfleet.incluster.watcher.levels import WHOLE_NODE
from warmfleet.incluster.watcher.loop import BEAT_SECONDS

DAY, BOOT, SCALE_DOWN = 86_400, 100, 300
PROJECTS = ["shop/web", "shop/api", "data/pipelines", "mobile/android", *(f"team/service-{n}" for n in range(1, 47))]
STAGES = [["build"], ["lint", *(f"test {n}/6" for n in range(1, 7))], ["e2e", "package"]]


def fleet(a_day: int, slots: int) -> Fleet:
    """Runner `linux` holds so many slots by day. `deploy` has a twentieth of the jobs, and no slots."""
    settings = {
        "gitlabUrl": "https://gitlab.example.com",
        "pools": {
            "standard": {"machineType": "e2-standard-2", "minNodes": 1},
            "spot": {"spot": True, "maxNodes": 8 + a_day // 200},
            "on-demand": {"maxNodes": 10 + a_day // 200},
        },
        "runners": {
            "linux": {"concurrent": 300, "warm": {"policies": [{"periods": ["* 6-21 * * *"], "idleCount": slots}]}},
            "deploy": {"pools": ["on-demand"]},
        },
    }
    google = {"gcp:project": "example-ci", "gcp:region": "europe-west1"}
    return resolve(Source(google | {f"warmfleet:{key}": value for key, value in settings.items()}, frozenset()))


class ConfigMaps(dict[str, Any]):
    """Takes the place of the API, and keeps the pages that the journal saves."""

    def apply(self, path: str, whole: Any) -> None:
        self[path] = whole


@dataclass
class Node:
    name: str
    pool: Pool
    ready: int
    needed: int  # when the node last had a job or a slot
    jobs: int = 0


class Nodes:
    """The nodes of one runner. Each holds `SLOTS` jobs."""

    SLOTS = 3

    def __init__(self, runner: Runner) -> None:
        self.runner, self.up, self._numbers = runner, list[Node](), count()

    def place(self, now: int) -> Node:
        free = [node for node in self.up if node.jobs < self.SLOTS] or [self._add(now)]
        node = min(free, key=lambda node: (max(node.ready, now), -node.jobs))
        node.jobs += 1
        return node

    def keep(self, wanted: int, now: int) -> dict[tuple[str, str], int]:
        """Add and remove nodes for so many warm slots, and return the levels."""
        levels: Counter[tuple[str, str]] = Counter()
        left, name = wanted, self.runner.name
        for node in sorted(self.up, key=lambda node: not node.jobs):
            held, pool = min(left, self.SLOTS - node.jobs), f"{node.pool.name}/{node.pool.revision}"
            left -= held
            if held or node.jobs:
                node.needed = now
            if node.ready <= now:
                levels["nodes", pool] += 1
                levels["ready", name] += held
                levels["held", f"{pool}/{name}"] += WHOLE_NODE if held and not node.jobs else 0
        self.up = [node for node in self.up if now - node.needed < SCALE_DOWN]
        for _ in range(math.ceil(left / self.SLOTS)):
            self._add(now)
        return {**levels, ("wanted", name): wanted}

    def _add(self, now: int) -> Node:
        pools, sizes = self.runner.pools, Counter(node.pool.name for node in self.up)
        pool = next((pool for pool in pools if sizes[pool.name] < pool.settings.max_nodes), pools[-1])
        self.up.append(Node(f"gke-{self.runner.name}-{next(self._numbers):06x}", pool, now + BOOT, now))
        return self.up[-1]


def pipelines(a_day: int, start: int, end: int, rng: random.Random) -> list[tuple[int, int, Job]]:
    """Each job with its start and length, the last first. Most come in working hours, in UTC."""
    jobs: list[tuple[int, int, Job]] = []
    for pipeline in count():
        if len(jobs) >= a_day * (end - start) / DAY:
            break
        at = rng.randrange(start, end - 3600)
        by_day = math.exp(-(((at % DAY / 3600 - 13) / 4.5) ** 2))
        is_weekend = at // DAY % 7 in (2, 3)  # Day 0 was a Thursday.
        if rng.random() > (0.03 + by_day) * (0.1 if is_weekend else 1):
            continue
        project = PROJECTS[int(len(PROJECTS) * rng.random() ** 3)]
        for stage in STAGES:
            lengths = [rng.randint(60, 420) for _ in stage]
            for name, length in zip(stage, lengths, strict=True):
                runner = "deploy" if name == "package" and pipeline % 2 else "linux"
                image = "registry.example.com/ci/browsers:12" if name == "e2e" else "python:3.13"
                jobs.append(
                    (at, length, Job(runner, at, project, str(pipeline), name, image, "cpu=1100m memory=2304Mi"))
                )
            at += max(lengths) + 5
    return sorted(jobs, key=lambda each: -each[0])


def history(a_day: int, end: int, days: int, slots: int, *, jitter: int = 0, blind: range = range(0)) -> list[Any]:
    """The history's ConfigMaps. The count moves by up to `jitter` at each beat, and nothing is seen while `blind`."""
    rng, stored, made_up = random.Random(1), ConfigMaps(), fleet(a_day, slots)
    start, journal = end - days * DAY, Journal(cast(Api, stored), made_up.id)
    journal.note_deploy(start, json.dumps(setup.to_json(made_up)))
    nodes = {name: Nodes(runner) for name, runner in made_up.runners.items()}
    coming, running = pipelines(a_day, start, end, rng), list[tuple[int, int, Job, Node]]()
    for now in range(start, end + 1, BEAT_SECONDS):
        while running and running[0][0] <= now:
            *_, job, node = heappop(running)
            node.jobs -= 1
            if now not in blind:
                journal.note_job(job)
        while coming and coming[-1][0] <= now:
            at, length, job = coming.pop()
            node = nodes[job.runner].place(at)
            scheduled = max(at + 1, node.ready)
            pulled = scheduled + rng.randint(3, 9) + (70 if job.name == "e2e" and rng.random() < 0.4 else 0)
            lost = node.pool.settings.spot and rng.random() < 0.002
            job = job._replace(pool=node.pool.name, revision=node.pool.revision, node=node.name, lost=lost)
            job = job._replace(scheduled=scheduled, running=pulled, ended=pulled + length, warm=node.ready <= at)
            heappush(running, (pulled + length, len(coming), job, node))
        levels = Counter({("nodes", f"standard/{made_up.pools['standard'].revision}"): 1})
        wanted = slots + rng.randint(0, jitter) if 6 <= now % DAY // 3600 < 22 else 0
        levels.update(nodes["linux"].keep(wanted, now))
        levels.update(nodes["deploy"].keep(0, now))
        journal.note_levels(now, [] if now in blind else ["", *nodes], levels)  # "" stands for the nodes
        if len(journal.page.jobs) >= PAGE_JOBS or (end - now) % PAGE_SECONDS == 0:
            journal.save(now, {})
    return list(stored.values())
