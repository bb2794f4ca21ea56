"""The time and memory of the whole `warmfleet tune` command, for made-up histories of growing size.

python -m benchmarks.tune_scale [JOBS ...]
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import tune_traces
from benchmarks.timing import cost
from sandbox.project import CHECKOUT
from warmfleet.commands.tune.sources import jobs_csv

WEEKS = 8
STAGES = (1, 6, 3)
STACK = """
config:
  gcp:project: example-ci
  gcp:region: us-central1
  warmfleet:gitlabUrl: https://gitlab.example.com
  warmfleet:pools:
    standard: {machineType: e2-standard-2, minNodes: 1}
    spot: {machineType: n2d-standard-4, spot: true, maxNodes: 200}
  warmfleet:runners:
    linux:
      concurrent: 500
      warm: {policies: [{periods: ["* 7-20 * * mon-fri"], idleCount: 5}]}
"""


def main() -> None:
    print("| Jobs | Wall time | CPU time | Peak memory |\n|---|---|---|---|")
    for wanted in map(int, sys.argv[1:] or ["1000", "10000", "100000"]):
        with TemporaryDirectory() as folder:
            stack, trace = Path(folder, "stack.yaml"), Path(folder, "jobs.csv")
            stack.write_text(STACK)
            a_day = wanted / (WEEKS * 5.1 * sum(STAGES))  # A week has the pipelines of 5.1 working days.
            team = tune_traces.Team(a_day, STAGES, minutes=4, nightly=wanted // 1000)
            jobs = tune_traces.jobs(team, WEEKS)
            jobs_csv.write(trace, jobs)
            command = [sys.executable, "-m", "warmfleet", "tune", str(stack), "--jobs", str(trace)]
            print(f"| {len(jobs):,} | {cost(command, CHECKOUT, dict(os.environ))} |", flush=True)


if __name__ == "__main__":
    main()
