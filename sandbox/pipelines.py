"""Pipelines played on a deployed fleet, for the demo and the tests."""

import time
from typing import NamedTuple

from .job_pod import Job
from .sandbox import Sandbox

_BUILD_SECONDS, _TEST_SECONDS = 5, 1


class Run(NamedTuple):
    slots: int  # warm slots that were ready when the build ended
    waited: int  # tests whose node was not yet there


def build_then_tests(sandbox: Sandbox, runner: str, pipeline: int, tests: int) -> Run:
    """Play a pipeline of one job and then many at once."""
    sandbox.cluster.wait_for_node(sandbox.start_job(runner, job=Job("build", pipeline)))
    time.sleep(_BUILD_SECONDS)
    slots = len(sandbox.pods("pause", runner, ready=True))
    nodes = {node["metadata"]["name"] for node in sandbox.api.find("Node")}
    sandbox.finish_jobs()
    pods = [sandbox.start_job(runner, job=Job(f"test {number}", pipeline)) for number in range(tests)]
    waited = sum(sandbox.cluster.wait_for_node(pod)["metadata"]["name"] not in nodes for pod in pods)
    time.sleep(_TEST_SECONDS)
    sandbox.finish_jobs()
    return Run(slots, waited)


def until_warm(sandbox: Sandbox, runner: str, tests: int, most_runs: int = 10) -> list[Run]:
    """Play that pipeline until its tests all find warm slots, but no more than `most_runs` times."""
    runs: list[Run] = []
    for pipeline in range(1, most_runs + 1):
        runs.append(run := build_then_tests(sandbox, runner, pipeline, tests))
        if run.slots and not run.waited:
            break
    return runs
