"""Each path that a user waits for, as rows of one table. A part takes the size of the fleet and the number of runs."""

import json
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks import bare, scaler, stacks, tune_traces
from benchmarks.timing import Cost, cost, median
from sandbox import Sandbox
from sandbox.project import CHECKOUT
from warmfleet.commands.tune.sources import jobs_csv

Row = tuple[str, Cost, str]  # the path, its cost, and a remark
PULUMI = ("pulumi", "--non-interactive")
GOAL = 1.15  # the most that a preview should take, as a multiple of the bare program's time


def _typical(command: Sequence[str], cwd: Path, env: dict[str, str], runs: int) -> Cost:
    """The median, after one run that fills the caches."""
    return median([cost(command, cwd, env) for _ in range(runs + 1)][1:])


def commands(runners: int, runs: int) -> Iterator[Row]:
    """The subcommands that need no cluster."""
    config = stacks.stack(runners)
    jobs = tune_traces.jobs(tune_traces.TEAMS["staged"])
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "old.yaml").write_text(yaml.safe_dump({"config": config}))
        for runner in config["warmfleet:runners"].values():
            runner["resources"]["build"]["requests"]["memory"] = "5Gi"
        (folder / "new.yaml").write_text(yaml.safe_dump({"config": config}))
        (folder / "config.toml").write_text(stacks.config_toml(runners))
        jobs_csv.write(folder / "jobs.csv", jobs)
        for arguments, remark in {
            "plan old.yaml": "",
            "review old.yaml new.yaml": "every runner changed",
            "import config.toml": "",
            "tune old.yaml --runner team-0 --jobs jobs.csv": f"{len(jobs):,} jobs",
        }.items():
            command = [sys.executable, "-m", "warmfleet", *arguments.split()]
            found = _typical(command, folder, os.environ | {"PYTHONPATH": str(CHECKOUT)}, runs)
            yield f"`warmfleet {arguments.split()[0]}`", found, remark


def deploy(runners: int, runs: int) -> Iterator[Row]:
    """A fleet's life in the sandbox."""
    with Sandbox(stacks.stack(runners)) as sandbox:
        del sandbox.env["PULUMI_SKIP_CHECKPOINTS"]
        yield _first_up(sandbox, "saving the state at each step")
    with Sandbox(stacks.stack(runners)) as sandbox:
        yield from _previews(sandbox, "first", runs)
        yield _first_up(sandbox, "saving the state once")
        sandbox.cluster.autoscaler.paused = True  # the stand-in would share the machine with what is timed
        yield from _previews(sandbox, "no change", runs, "--expect-no-changes")
        yield "`warmfleet status`", _typical(["warmfleet", "status"], sandbox.folder, sandbox.env, runs), ""

        command, env, cwd = scaler.deployed(sandbox)
        yield "Scaler, one run", _typical(command, cwd, env, runs), ""


def _first_up(sandbox: Sandbox, how: str) -> Row:
    up = cost([*PULUMI, "up", "--yes", "--skip-preview"], sandbox.folder, sandbox.env)
    return f"`pulumi up`, first, {how}", up, f"{len(sandbox.resources())} resources; one run"


def _programs(sandbox: Sandbox) -> dict[str, str]:
    """The text of `__main__.py` for our program, and for its bare twin as the stack now stands."""
    main = sandbox.folder / "__main__.py"
    ours = (CHECKOUT / "__main__.py").read_text()
    shutil.copy(bare.__file__, sandbox.folder / "recorder.py")
    main.write_text(f"import recorder\nrecorder.record({str(CHECKOUT / '__main__.py')!r}, 'bare.py')\n")
    sandbox.pulumi("preview")
    main.write_text(ours)
    return {"bare": "import bare\n", "ours": ours}  # As a module, the twin is compiled once, as our modules are.


def _registered(sandbox: Sandbox, program: str) -> dict[str, object]:
    """Each resource that a preview of the program registers, with its options."""
    (sandbox.folder / "__main__.py").write_text(program)
    found: dict[str, object] = {}
    for step in json.loads(sandbox.pulumi("preview", "--json", "--show-sames").stdout)["steps"]:
        state = step["newState"]
        found[step["urn"]] = (
            [state.get(key) for key in ("parent", "protect", "customTimeouts")],
            set(state.get("dependencies", ())),
            state.get("provider", "").rpartition("::")[0],
            # Pulumi makes up other names in each preview, so inputs can be compared only once they are deployed.
            state.get("inputs") if step["op"] != "create" else None,
        )
    return found


def _previews(sandbox: Sandbox, state: str, runs: int, *flags: str) -> Iterator[Row]:
    """Our program and its bare twin are timed by turns, so that a change in the machine's load falls on both."""
    texts = _programs(sandbox)
    if _registered(sandbox, texts["bare"]) != _registered(sandbox, texts["ours"]):
        sys.exit("The bare program does not register what ours does, so their times cannot be compared.")
    costs: dict[str, list[Cost]] = {name: [] for name in texts}
    for _ in range(runs + 1):
        for name, text in texts.items():
            (sandbox.folder / "__main__.py").write_text(text)
            costs[name].append(cost([*PULUMI, "preview", *flags], sandbox.folder, sandbox.env))
    ours, twin = median(costs["ours"][1:]), median(costs["bare"][1:])
    ratios = f"{ours.wall / twin.wall:.2f} × bare ({ours.cpu / twin.cpu:.2f} in CPU)"
    if ours.wall > GOAL * twin.wall:
        ratios += f", over the goal of {GOAL}"
    yield f"`pulumi preview`, {state}", ours, ratios
    yield f"Bare program, {state}", twin, ""
