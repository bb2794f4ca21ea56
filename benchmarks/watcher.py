"""The CPU time and peak memory of a deployed watcher with 30 days of history, and of reading that history. Linux only.

    .venv/bin/python -m benchmarks.watcher [JOBS_A_DAY ...]

The jobs are made up: pipelines of one build and nine tests in 50 projects, each job five minutes long. The live
ones are real pods on the real scheduler, as many at once and as often as that load has on average.
"""

import argparse
import os
import random
import re
import sys
import time
from collections import deque
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.timing import cost
from sandbox import Sandbox, wait_for
from sandbox.api import Json
from sandbox.command import exit_with
from sandbox.job_pod import Job
from warmfleet.incluster import history
from warmfleet.incluster.watcher.journal import PAGE_JOBS

DAY, JOB_SECONDS, WIDTH = 86_400, 300, 10
READ = """
import sys
from warmfleet.live import api, history
print(sum(bool(job.warm) for job in history.jobs(api.connect(None), sys.argv[1])))
"""
STACK = {
    "warmfleet:gitlabUrl": "https://gitlab.example.com",
    "warmfleet:cluster": {"mode": "kubeconfig", "context": "sandbox"},
    "warmfleet:runners": {"linux": {"concurrent": 1000, "warm": {"rate": "90%", "maxPods": 24}}},
}


def made_up(number: int) -> Job:
    pipeline, place = divmod(number, WIDTH)
    return Job(f"test {place}/9" if place else "build", pipeline, f"team/project-{pipeline * 7 % 50}")


def pages(a_day: int, now: float) -> Iterator[history.Page]:
    """The last 30 days, or as much of them as the ring holds. The count changes twice for each job."""
    rng, jobs = random.Random(1), min(30 * a_day, history.PAGES * PAGE_JOBS)
    for first in range(0, jobs, PAGE_JOBS):
        page = history.Page(first // PAGE_JOBS)
        for number in range(first, min(first + PAGE_JOBS, jobs)):
            name, pipeline, project = made_up(number)
            at = int(now - (jobs - pipeline * WIDTH) * DAY / a_day) - JOB_SECONDS * (3 if name == "build" else 2)
            times = at + 1, at + rng.randint(3, 20), at + JOB_SECONDS - rng.randint(0, 60)
            where = "alpine", "cpu=1 memory=2Gi", "spot", f"node-{number // 500}-{rng.randrange(12)}"
            page.jobs.append(history.Job("linux", at, project, str(pipeline), name, *where, *times, rng.random() < 0.9))
            page.levels += (history.Level(at, kind, "linux", rng.randrange(24)) for kind in ("wanted", "ready"))
        yield page


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def row(sandbox: Sandbox, a_day: int, seconds: float) -> str:
    home = sandbox.namespace()
    sandbox.api.patch("Deployment", "watcher", {"spec": {"replicas": 0}}, home)
    wait_for(lambda: not sandbox.api.find("Pod", "warmfleet/role=watcher"), "the watcher to stop")
    sandbox.finish_jobs()
    sandbox.kubectl("delete", "configmaps", "-n", home, "-l", "warmfleet/role=history")
    for packed in map(history.pack, pages(a_day, time.time())):
        sandbox.api.create(packed | {"metadata": packed["metadata"] | {"namespace": home}})
    read = cost([sys.executable, "-c", READ, home], sandbox.folder, sandbox.env)

    template, numbers = sandbox.job_pod("linux"), count(10**8)

    def start_job() -> Json:
        name, pipeline, project = made_up(next(numbers))
        notes = {"job.runner.gitlab.com/name": name, "job.runner.gitlab.com/url": f"https://x/{project}/-/jobs/1"}
        template["metadata"]["annotations"] = notes | {"warmfleet/pipeline": str(pipeline)}
        # A real job's pod carries its variables, and is that much more to parse.
        template["spec"]["containers"][0]["env"] = [{"name": f"CI_{n}", "value": "x" * 60} for n in range(200)]
        return dict(sandbox.api.create(template)["metadata"])

    running = deque(start_job() for _ in range(a_day * JOB_SECONDS // DAY))
    sandbox.api.patch("Deployment", "watcher", {"spec": {"replicas": 1}}, home)
    (pod,) = wait_for(lambda: sandbox.pods("watcher", ready=True), "the watcher")
    wait_for(lambda: "linux: was" in sandbox.cluster.kubelet.logs(pod), "its first count", 600)
    pid = sandbox.cluster.kubelet.pid(pod)
    start_up, began = cpu_seconds(pid), time.monotonic()
    for tick in range(1, max(2, round(seconds * a_day / DAY)) + 1):
        running.append(start_job())
        oldest = running.popleft()
        sandbox.api.delete("Pod", oldest["name"], oldest["namespace"])
        time.sleep(max(0, began + tick * DAY / a_day - time.monotonic()))
    share = (cpu_seconds(pid) - start_up) / (time.monotonic() - began)
    peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024
    return f"| {a_day:,} | {share:.1%} | {peak:.0f} MiB | {start_up:.1f} s | {read.cpu:.1f} s, {read.mib:.0f} MiB |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("loads", nargs="*", type=int, default=[10_000, 100_000], metavar="JOBS_A_DAY")
    parser.add_argument("--seconds", type=float, default=60, help="how long each load lasts")
    options = parser.parse_args()
    print("| Jobs a day | CPU, of a core | Peak memory | CPU to start | Reading the history |\n|--:|--:|--:|--:|--:|")
    with Sandbox(STACK) as sandbox:
        sandbox.cluster.add_node(
            "large", allocatable={"cpu": "2k", "memory": "4Ti", "ephemeral-storage": "4Ti", "pods": "2k"}
        )
        sandbox.up()
        for a_day in options.loads:
            print(row(sandbox, a_day, options.seconds), flush=True)
    return 0


if __name__ == "__main__":
    exit_with(main)
