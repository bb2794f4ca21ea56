"""Can the pools hold the warm slots and the jobs, across the runners that share them?"""

from collections.abc import Iterator, Sequence
from datetime import datetime

from warmfleet.config.codes import Error, Warn
from warmfleet.errors import Problem
from warmfleet.fleet.capacity import overlap, packing, room
from warmfleet.fleet.capacity.overlap import Counts
from warmfleet.fleet.capacity.packing import Packed, Packer
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.schedule import timeline
from warmfleet.incluster.count import limit
from warmfleet.incluster.schedule import UNLIMITED
from warmfleet.text.words import counted, some

_MOST_NAMES = 3
# Bounds on the search for a time at which shared pools are too small, for all runners together: one policy followed
# through one year is a policy-year, and one runner's slots tried on one pool is a placing.
_MOST_POLICY_YEARS = 400
_MOST_PLACINGS = 20_000


def problems(fleet: Fleet) -> Iterator[Problem]:
    # The runners whose slots, and those whose jobs, would fit on their pools if no other runner used them.
    slots_fit, jobs_fit = [], []
    for runner in fleet.working_runners:
        if (most := room.of(fleet, runner)) is None:
            continue
        path, jobs = f"runners.{runner.name}", runner.settings.most_jobs
        if _peak(runner) > most:
            cause = f"asks for {counted(_peak(runner), 'warm slot')}, but {room.limit(runner, most)}."
            yield Error.SLOTS_DO_NOT_FIT.at(f"{path}.warm", cause, "Raise maxNodes, or lower idleCount.")
            continue
        if most < jobs < UNLIMITED:
            cause = f"lets {jobs} jobs start, but {room.limit(runner, most)}; the rest would wait."
            yield Warn.JOBS_DO_NOT_FIT.at(f"{path}.concurrent", cause, "Raise maxNodes, or lower it.")
        slots_fit.append(runner)
        if jobs <= most:
            jobs_fit.append(runner)

    for group in packing.sharing(jobs_fit):
        yield from _jobs_compete(group)
    warm = [runner for runner in slots_fit if runner.is_warm]
    for group in packing.sharing(warm):
        if len(group) > 1:
            of_policies = list(_slots_compete(group, share_of_work=len(group) / len(warm)))
            yield from of_policies or _forecasts_compete(group)
    yield from _slots_shared(fleet)


def _jobs_compete(runners: list[Runner]) -> Iterator[Problem]:
    counts = [runner.settings.concurrent for runner in runners]
    if (packed := Packer(runners).pack(counts)).left:
        first, asked, held = _shortfall(runners, counts, packed)
        cause = f"the jobs that may start are {asked}, but {held}; the rest would wait."
        fix = "Raise maxNodes or lower concurrent, unless these runners are never busy at once."
        yield Warn.POOLS_OVERBOOKED.at(f"runners.{first}.concurrent", cause, fix)


def _forecasts_compete(runners: list[Runner]) -> Iterator[Problem]:
    """This is only a warning: forecasts seldom peak together, and a pause pod never keeps a job from a node."""
    counts = [_highest_count(runner) for runner in runners]
    if any(runner.schedule.rate for runner in runners) and (packed := Packer(runners).pack(counts)).left:
        first, asked, held = _shortfall(runners, counts, packed)
        cause = f"the warm slots may reach {asked}, but {held}."
        yield Warn.FORECASTS_COMPETE.at(f"runners.{first}.warm", cause, "Raise maxNodes, or lower maxPods.")


def _slots_compete(runners: list[Runner], share_of_work: float) -> Iterator[Problem]:
    """Peaks that do not fit together matter only if the schedules really meet.

    `share_of_work` is the part of the search's bounds that these runners may use.
    """
    packer, peaks = Packer(runners), [_peak(runner) for runner in runners]
    if not (at_peak := packer.pack(peaks)).left:
        return
    fix = "Raise maxNodes, or lower idleCount."
    moments, complete = _moments(runners, share_of_work)
    placings = _MOST_PLACINGS * share_of_work
    for counts in sorted(moments, key=sum, reverse=True):
        if (packed := packer.pack(counts)).left:
            first, asked, held = _shortfall(runners, counts, packed)
            moment = moments[counts]
            when = f"{moment:%a %H:%M}" if moment.year == timeline.SAMPLE_YEAR else f"{moment:%Y-%m-%d %H:%M}"
            cause = f"on {when} UTC the warm slots are {asked}, but {held}."
            code = Error.SLOTS_DO_NOT_FIT if _is_certain(runners, counts, packed) else Warn.SLOTS_CROWDED_OUT
            yield code.at(f"runners.{first}.warm", cause, fix)
            return
        placings -= sum(len(runner.pools) for runner, count in zip(runners, counts, strict=True) if count)
        if placings < 0:
            complete = False
            break
    if not complete:
        first, asked, held = _shortfall(runners, peaks, at_peak)
        cause = f"the warm slots peak at {asked}, but {held}, and the schedules are too many to see whether they meet."
        yield Warn.CHECK_CUT_SHORT.at(f"runners.{first}.warm", cause, fix)


def _moments(runners: list[Runner], share_of_work: float) -> tuple[dict[Counts, datetime], bool]:
    """Each combination of counts with when it first occurs, and whether these are all that there are."""
    policies = [policy for runner in runners for policy in runner.schedule.policies]
    dated = {day.year for policy in policies for days in (*policy.dates, *policy.except_dates) for day in days}
    years = [timeline.SAMPLE_YEAR, *sorted(dated - {timeline.SAMPLE_YEAR})]
    most_years = int(_MOST_POLICY_YEARS * share_of_work / len(policies))
    found: dict[Counts, datetime] = {}
    for number in years[: max(1, most_years)]:
        start, days = timeline.year(number) if most_years else (timeline.SAMPLE_WEEK, 7)
        together = overlap.of([timeline.levels(runner.schedule, start, days) for runner in runners], days)
        for counts, minute in together.first.items():
            found.setdefault(counts, timeline.moment(start, minute))
        if not together.exact or len(found) > _MOST_PLACINGS:
            return found, False
    return found, len(years) <= most_years


def _is_certain(runners: list[Runner], counts: Sequence[int], packed: Packed) -> bool:
    """False if the room may have gone to slots that could have used another pool, which is then a matter of luck."""
    asking = [(runner, count) for runner, count in zip(runners, counts, strict=True) if count]
    pools = [pool for runner, _ in asking for pool in runner.pools]
    all_full = all(pool.settings.min_nodes + packed.added[pool.name] == pool.settings.max_nodes for pool in pools)
    short = {pool.name for runner, _ in asking if runner.name in packed.left for pool in runner.pools}
    confined = [(runner, count) for runner, count in asking if all(pool.name in short for pool in runner.pools)]
    return all_full or bool(Packer([r for r, _ in confined]).pack([count for _, count in confined]).left)


def _shortfall(runners: list[Runner], counts: Sequence[int], packed: Packed) -> tuple[str, str, str]:
    """Of the runners that want the pools which ran out: the first, what they ask for, and what their pools hold."""
    short = {pool.name for runner in runners if runner.name in packed.left for pool in runner.pools}
    asking = [
        (runner, count)
        for runner, count in zip(runners, counts, strict=True)
        if count and any(pool.name in short for pool in runner.pools)
    ]
    asked = [f"{count} for {runner.name}" for runner, count in asking]
    total = sum(count for _, count in asking)
    pools = {pool.name: pool for runner, _ in asking for pool in runner.pools}
    return (
        asking[0][0].name,
        " and ".join(asked) if len(asked) == 2 else f"{total} ({some(asked, _MOST_NAMES)})",
        f"{room.hold(list(pools.values()))} {total - sum(packed.left.values())} in all",
    )


def _slots_shared(fleet: Fleet) -> Iterator[Problem]:
    reach = {runner.name: {pool.name for pool in runner.pools} for runner in fleet.working_runners}
    for runner in fleet.warm_runners:
        if rivals := [name for name, pools in reach.items() if name != runner.name and pools & reach[runner.name]]:
            cause = f"jobs of {some(rivals, _MOST_NAMES)} share its pools, and can take its warm slots."
            yield Warn.SLOTS_SHARED.at(
                f"runners.{runner.name}.warm", cause, "Keep more warm, or give it its own pools."
            )


def _highest_count(runner: Runner) -> int:
    """The limit of a runner's forecast, if it has both. Otherwise only the peak of its policies is known."""
    if runner.schedule.rate and limit(runner.schedule) < UNLIMITED:
        return limit(runner.schedule)
    return _peak(runner)


def _peak(runner: Runner) -> int:
    """The most slots that any of the runner's policies asks for."""
    return runner.schedule.target(range(len(runner.schedule.policies))).pods
