"""`warm.rate` against the best GitLab policy, on the last third of each trace.

    python -m benchmarks.tune [--made-up] [TRACE.csv ...]

The policy is one window, a count, a `scaleFactor` and an `idleTime`, checked every 10 s and chosen with hindsight on
those same days. A second baseline may also use `scaleFactorLimit`, which GitLab lacks. The forecast learns as it goes.
No trace is kept here; docs/figures.md names the published ones.
"""

import argparse
from pathlib import Path
from statistics import geometric_mean
from zoneinfo import ZoneInfo

from benchmarks import tune_traces
from benchmarks.best_policy import Hindsight
from warmfleet import quantity
from warmfleet.commands.tune.sources import jobs_csv
from warmfleet.config.warm import Warm
from warmfleet.fleet import schedule
from warmfleet.replay import history
from warmfleet.replay.model import Model, Nodes
from warmfleet.replay.play import NO_PAUSE_PODS, replay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("traces", nargs="*", type=Path, metavar="TRACE.csv")
    parser.add_argument("--made-up", nargs="*", choices=tune_traces.TEAMS, help="these teams of tune_traces.py, or all")
    parser.add_argument("--seed", type=int, default=0, help="of the made-up teams")
    parser.add_argument("--rate", type=float, default=0.9)
    parser.add_argument("--jobs-per-node", type=int, default=3)
    parser.add_argument("--concurrent", type=int, default=200)
    parser.add_argument("--boot", type=quantity.seconds, default="110s")
    parser.add_argument("--scale-down", nargs="+", type=quantity.seconds, default=[60, 300, 600])
    parser.add_argument("--tries", type=int, default=60, help="variations of the best policy")
    options = parser.parse_args()
    traces = {path.stem: jobs_csv.read(path, None)[0] for path in options.traces}
    if options.made_up is not None:
        teams = options.made_up or tune_traces.TEAMS
        traces |= {name: tune_traces.jobs(tune_traces.TEAMS[name], 6, options.seed) for name in teams}
    if not traces:
        parser.error("give a trace, or --made-up")

    print(
        "| Trace | Scale-down | No pause pods | Warm | After week 1 | Idle node-hours | Best policy's | Ratio | "
        "With a limit |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|"
    )
    nodes = Nodes(options.jobs_per_node, 1, 0, options.concurrent)
    ratios: dict[int, list[float]] = {}
    for name, jobs in traces.items():
        past, _ = history.of(jobs, ZoneInfo("UTC"))
        third = round(past.days / 3)
        unseen = past.part(past.days - third, third)
        for scale_down in options.scale_down:
            model = Model((nodes,), options.concurrent, options.boot, scale_down)
            whole = replay(past, model, schedule.of(Warm(rate=options.rate)))
            ours, settled = whole.during(unseen), whole.during(past.part(7, max(0, past.days - 7)))
            hindsight = Hindsight(unseen, model)
            theirs = hindsight.idle_node_hours(ours.warm_rate, options.tries, limits=False)
            limited = min(theirs, hindsight.idle_node_hours(ours.warm_rate, options.tries // 2, limits=True))
            ratio = theirs / ours.idle_node_hours
            ratios.setdefault(scale_down, []).append(ratio)
            print(
                f"| {name} | {scale_down / 60:g} min | {replay(unseen, model, NO_PAUSE_PODS).warm_rate:.1%} | "
                f"{ours.warm_rate:.1%} | {settled.warm_rate:.1%} | {ours.idle_node_hours:,.0f} | {theirs:,.0f} | "
                f"{ratio:.2f} | {limited / ours.idle_node_hours:.2f} |",
                flush=True,
            )
    means = (f"{geometric_mean(each):.2f} at {scale_down / 60:g} min" for scale_down, each in ratios.items())
    print(f"\nGeometric mean of the ratios: {', '.join(means)}.")


if __name__ == "__main__":
    main()
