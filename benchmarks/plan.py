"""The CPU time of `warmfleet plan`: as runners are added to two shared pools, and on the hardest stacks we know."""

import json
import os
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import available_timezones

from benchmarks.timing import cost
from sandbox.project import CHECKOUT

RUNS = 3
Table = dict[str, Any]


def stack(runners: list[Table], nodes: int = 400) -> Table:
    """Each runner has a slot of its own size and a time zone of its own, so that little can be worked out once."""
    zones = random.Random(0).sample(sorted(zone for zone in available_timezones() if "/" in zone), len(runners))
    return {
        "gcp:project": "example-ci",
        "gcp:region": "europe-west1",
        "warmfleet:gitlabUrl": "https://gitlab.example.com",
        "warmfleet:pools": {
            "standard": {"minNodes": 1},
            "spot": {"spot": True, "maxNodes": nodes},
            "on-demand": {"maxNodes": nodes},
        },
        "warmfleet:runners": {
            f"r{n}": {
                "resources": {"build": {"requests": {"cpu": f"{500 + 13 * n}m"}}},
                "warm": warm | {"timezone": zone},
            }
            for n, (warm, zone) in enumerate(zip(runners, zones, strict=True))
        },
    }


def office(n: int, **more: object) -> Table:
    """A `warm` block for office hours, which differ a little from one `n` to the next."""
    day = {"periods": [f"* {5 + n % 5}-{15 + n % 6} * * mon-fri"], "idleCount": 1 + n % 9, **more}
    return {"policies": [day, {"periods": ["* 10-11 * * mon-fri"], "idleCount": 10}]}


def stacks() -> dict[str, Table]:
    years = [f"{year}-01-01..{year}-12-01" for year in range(2030, 2062)]
    restless = [{"periods": [f"{n}-59/7 * {1 + n}-{20 + n} * *"], "idleCount": 1 + n} for n in range(5)]
    monthly = [{"periods": [f"* {n % 24} {1 + n // 2} * *"], "idleCount": 1 + n % 20} for n in range(50)]
    return {
        **{f"{size} runners": stack([office(n) for n in range(size)]) for size in (5, 25, 50, 100)},
        "100, with 32 years of dates and peaks that do not fit": stack(
            [office(n, exceptDates=years) for n in range(100)], 150
        ),
        "100, whose counts change most minutes": stack([{"leadTime": "0s", "policies": restless}] * 100),
        "46, with 50 monthly policies each": stack([{"leadTime": "2h", "policies": monthly}] * 46),
    }


def main() -> None:
    print("| Stack | CPU time | ÷ 5 runners |\n|---|--:|--:|")
    with TemporaryDirectory() as scratch:
        env = os.environ | {"PYTHONPATH": str(CHECKOUT), "PYTHONPYCACHEPREFIX": scratch, "PYTHONDONTWRITEBYTECODE": ""}
        command, times = [sys.executable, "-m", "warmfleet", "plan", "stack.yaml"], []
        for name, config in stacks().items():
            Path(scratch, "stack.yaml").write_text(json.dumps({"config": config}))
            times.append(min(cost(command, Path(scratch), env).cpu for _ in range(RUNS)))
            print(f"| {name} | {times[-1]:.2f} s | {times[-1] / times[0]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
