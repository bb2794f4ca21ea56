"""A quick guess at what each of a few hundred settings would do in each hour of the week. It only guides the search.

A setting is a policy with no periods. The guess works by the minute and on counts of nodes, with the jobs where they
would be if none waited for a node.
"""

import math

import numpy as np

from warmfleet.commands.tune.policy.week import CELLS, Week
from warmfleet.config.warm import Policy, Warm
from warmfleet.fleet import schedule
from warmfleet.incluster.count import Demand, count
from warmfleet.replay.history import Floats, History, Ints
from warmfleet.replay.model import Model
from warmfleet.replay.play import clairvoyant

_FACTORS = (0.1, 0.25, 0.5, 1, 2)
_IDLE_MINUTES = (10, 20, 30, 60, 90, 120)
# A `scaleFactor` is harder to read and runs the scaler each minute, so it is priced a little higher.
_NOT_PLAIN = 1.005


def estimate(history: History, model: Model, week: Week, most_pods: int) -> tuple[list[Policy], Floats, Floats]:
    """The settings, of which the first is no pause pods, and each one's cold starts and cost in each cell."""
    ideal = clairvoyant(history, model)
    starts, ends = ideal.admitted, np.sort(ideal.admitted + history.durations)
    ticks = np.arange(history.start, history.end, 60)
    running = np.searchsorted(starts, ticks) - np.searchsorted(ends, ticks)
    turned_busy, turned_idle = np.sort(ideal.busy, axis=0).T
    busy_nodes = np.searchsorted(turned_busy, ticks) - np.searchsorted(turned_idle, ticks)

    def minute(moments: Floats) -> Ints:
        return ((moments - history.start) // 60).astype(int).clip(0, len(ticks) - 1)

    # A job is warm if the nodes that were ordered a boot ago, and are still there, hold it and those before it.
    needs = np.arange(1, len(starts) + 1) - np.searchsorted(ends, starts, side="right")  # slots, its own included
    arrived, ordered = minute(starts), minute(starts - max(60, model.boot + 30))
    peak = running.copy()
    np.maximum.at(peak, arrived, needs)

    cells = week.cells(history)
    job_cells = cells[arrived // 15]
    room, price = (np.cumsum([0, *each]) for each in model.nodes())  # both by the number of nodes
    nodes_for = np.searchsorted(room, np.arange(peak.max() + most_pods + 1)).clip(model.always_up, len(room) - 1)
    needs_nodes = np.searchsorted(room, needs)
    settings = _settings(needs - running[ordered] + model.pools[0].slots, most_pods)
    cold, cost = [], []
    for setting in settings:
        wanted = np.maximum(nodes_for[peak + _pause_pods(setting, running, most_pods, model.concurrent)], busy_nodes)
        nodes = _recent_max(wanted, round(model.scale_down / 60))
        cold.append(np.bincount(job_cells, np.minimum(nodes[ordered], nodes[arrived]) < needs_nodes, CELLS))
        hourly = price[nodes] * (_NOT_PLAIN if setting.scale_factor else 1)
        cost.append(np.bincount(cells, hourly.reshape(-1, 15).sum(axis=1) / 60, CELLS))
    return settings, np.array(cold), np.array(cost)


def _settings(bursts: Ints, most_pods: int) -> list[Policy]:
    """`bursts` holds the count that would have been enough for each job. Most of the counts tried are low ones."""
    usual, steepest = np.quantile(bursts, [0.99, 1]).clip(1, max(1, most_pods))
    ladder = {math.ceil(usual * (step / 30) ** 1.5) for step in range(1, 31)} | {1, int(steepest)}
    counts = sorted(pods for pods in ladder if pods <= most_pods)
    plain = [Policy(idleCount=pods) for pods in (0, *counts)]
    in_step = [
        Policy(idleCount=pods, scaleFactor=factor, scaleFactorLimit=most_pods)
        for pods in (0, *counts)
        for factor in _FACTORS
        if pods < most_pods
    ]
    # With the factor as high as the limit, one job is enough: this is "so many while in use, and for a while after".
    after_use = [
        Policy(idleCount=floor, scaleFactor=pods, scaleFactorLimit=pods, idleTime=f"{minutes}m")
        for pods in counts[:6] + counts[6::2]
        for floor in sorted({0, 1, pods // 2} - {pods})
        for minutes in _IDLE_MINUTES
    ]
    return plain + in_step + after_use


def _pause_pods(setting: Policy, running: Ints, most_pods: int, concurrent: int) -> Ints:
    """The count at each minute. The highest recent count stands in for `idleTime`; the replay later corrects that."""
    always = schedule.of(Warm(policies=[setting], maxPods=most_pods), concurrent)
    by_jobs = np.array([count(always, 0, Demand(jobs), policies=[0]).pods for jobs in range(running.max() + 1)])
    return _recent_max(by_jobs[running], always.policies[0].idle_minutes)


def _recent_max(values: Ints, minutes: int) -> Ints:
    """For each minute, the highest of its value and those of so many before it. Each pass looks twice as far back."""
    values, reach = values.copy(), 0
    while reach < minutes:
        step = min(reach + 1, minutes - reach)
        values[step:] = np.maximum(values[step:], values[:-step])
        reach += step
    return values
