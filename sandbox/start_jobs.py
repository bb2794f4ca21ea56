"""Start jobs on the sandbox's fleet as its manager would, and end each when its time is up."""

import argparse
import json
import math
import os
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import jobs_csv, manager
from .api import Api, Json
from .command import exit_with
from .errors import SandboxError
from .job_pod import Job, job_pod
from .jobs_csv import Planned

_LOOK_SECONDS = 0.2
_EXAMPLES = """examples:
  start-jobs linux 12 --seconds 30
  start-jobs linux --csv jobs.csv --speed 60"""


@dataclass
class _Started:
    planned: Planned
    created: float
    running: float = math.inf


def main() -> int:
    parser = argparse.ArgumentParser(
        "start-jobs", description=__doc__, epilog=_EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runner", metavar="RUNNER")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("count", metavar="COUNT", nargs="?", type=int, help="how many at once; 1 by default")
    what.add_argument("--csv", metavar="FILE", type=Path, help="play these jobs, as `warmfleet tune --jobs` takes them")
    parser.add_argument("--speed", metavar="N", type=float, default=1, help="play N times as fast")
    parser.add_argument("--seconds", metavar="N", type=float, default=10, help="how long each of COUNT runs; 10")
    parser.add_argument("--project", metavar="PATH", default=Job().project, help="whose the COUNT jobs are")
    parser.add_argument("--service", metavar="IMAGE", action="append", default=[], help="add it to every job")
    options = parser.parse_args()
    count = 1 if options.count is None else options.count
    if not all(0 < number < math.inf for number in (count, options.speed, options.seconds)):
        parser.error("COUNT, --speed and --seconds must be above 0")

    # Only the sandbox's own `start-jobs` sets this, so no kubeconfig can lead to another cluster.
    if "SANDBOX" not in os.environ:
        raise SandboxError("start-jobs is a command of the sandbox's shell. Run: python -m sandbox STACK_FILE")
    sandbox = json.loads(os.environ["SANDBOX"])
    if options.csv:
        jobs = jobs_csv.read(options.csv if options.csv.exists() else sandbox["startedIn"] / options.csv)
    else:
        pipeline = int(time.time())
        jobs = [Planned(0, options.seconds, Job(f"job {n + 1}", pipeline, options.project)) for n in range(count)]
    jobs = [Planned(at / options.speed, seconds / options.speed, job) for at, seconds, job in jobs]

    api = Api(sandbox["url"], Path(sandbox["ca"]), sandbox["token"])
    as_manager, runner = _manager_of(api, options.runner)
    length = max(each.at + each.seconds for each in jobs)
    print(f"Jobs to play: {len(jobs):,}, over {length:,.0f} s or more. Ctrl-C ends them.", flush=True)
    _play(as_manager, api, runner, jobs, options.service)
    print("Done. `warmfleet report` has them within a quarter of a minute.")
    return 0


def _manager_of(api: Api, runner: str) -> tuple[Api, Json]:
    """The client that makes the runner's pods, and the `[[runners]]` entry that they are made from."""
    if external := manager.external_entry(api, runner):
        return api, external
    managers = api.find("Deployment", "warmfleet/role=manager")
    if not managers:
        raise SandboxError(f"no manager is deployed, nor an external runner {runner!r}. Run `pulumi up` first.")
    namespace = managers[0]["metadata"]["namespace"]
    return api.as_service_account("manager", namespace), manager.entry(manager.config_toml(api, namespace), runner)


def _play(as_manager: Api, api: Api, runner: Json, jobs: list[Planned], services: Sequence[str]) -> None:
    """Run the jobs, no more at once than the runner's `limit`. The rest wait, as they would in GitLab."""
    namespace, queue, began = runner["kubernetes"]["namespace"], deque(jobs), time.monotonic()
    started: dict[str, _Started] = {}
    try:
        while queue or started:
            while queue and len(started) < runner["limit"] and queue[0].at <= time.monotonic() - began:
                pod = as_manager.create(job_pod(runner, services, job=queue[0].job))
                started[pod["metadata"]["name"]] = _Started(queue.popleft(), time.monotonic())
            time.sleep(_LOOK_SECONDS)
            pods = api.find("Pod", "", namespace)
            phases, now = {pod["metadata"]["name"]: pod["status"]["phase"] for pod in pods}, time.monotonic()
            for name, job in list(started.items()):
                phase = phases.get(name)
                if phase == "Running":
                    job.running = min(job.running, now)
                if phase not in ("Pending", "Running"):
                    outcome = "was lost"
                elif now >= job.running + job.planned.seconds:
                    outcome = f"ran, after waiting {job.running - job.created:.1f} s"
                elif phase == "Pending" and now >= job.created + runner["kubernetes"].get("poll_timeout", 180):
                    outcome = "failed: its pod did not start within poll_timeout"
                else:
                    continue
                as_manager.delete("Pod", name, namespace, now=True)
                del started[name]
                print(f"{job.planned.job.name!r} of {job.planned.job.project!r} {outcome}", flush=True)
    finally:
        for name in started:
            as_manager.delete("Pod", name, namespace, now=True)


if __name__ == "__main__":
    exit_with(main)
