"""The size of a new pool: which machine, how large a disk and how many nodes its pods need."""

import math
import re
from dataclasses import replace

from warmfleet import machines
from warmfleet.config.nested import Table
from warmfleet.config.pool import STANDARD
from warmfleet.fleet import slot
from warmfleet.fleet.checks.always_on import GKE_PODS
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.node_labels import ARCH, FAMILY, INSTANCE_TYPE
from warmfleet.fleet.placement import Placement
from warmfleet.fleet.pools import Pool
from warmfleet.quantity import Resources

_DISKS_GB = (*range(100, 1000, 50), *range(1000, 65001, 1000))


def is_machine_type(text: str) -> bool:
    """Whether the text has the form of one of Google's machine types, and not of another cloud's."""
    return bool(re.fullmatch(r"[a-z]\d[a-z]?(?:-[a-z0-9]+){1,4}", text))


def managers_pool(fleet: Fleet) -> Table:
    """The settings of a pool that holds GKE's own pods and two managers, as a deploy runs the new beside the old."""
    need = GKE_PODS + Resources.of(fleet.manager.requests) * 2
    machine = machines.cheapest_for(need, STANDARD.machine_type, STANDARD.disk_gb)
    name = machine.name if machine else "e2-highmem-16"
    return {"machineType": name, "minNodes": STANDARD.min_nodes, "maxNodes": STANDARD.max_nodes}


def machine_type(placement: Placement, runner: Runner, gpu: Table | None) -> str | None:
    """The cheapest machine type that the placement allows and that holds the jobs, of the usual family if any is."""

    def is_allowed(name: str) -> bool:
        labels = {INSTANCE_TYPE: name, FAMILY: machines.family(name), ARCH: machines.architecture(name)}
        return all(placement.allows(key, value) for key, value in labels.items())

    named = [name for name in placement.asked_for.get(INSTANCE_TYPE, []) if is_machine_type(name) and is_allowed(name)]
    # GKE's own agents would take a third of a node with two cores, so such a node must be asked for by name.
    options = [each for each in machines.catalogue().values() if each.cpus >= 4 or named]
    # The newer GPUs come with machines of their own. The older ones attach to an N1.
    if gpu and (own := [m for m in machines.with_gpus().values() if m.gpus and m.gpus[0] == gpu["type"]]):
        options = [m for m in own if named or (m.cpus >= 8 and m.gpus == (gpu["type"], gpu["count"]))]
    family = "n1" if gpu else "c4a" if runner.arch == "arm64" else "n2d"
    options.sort(key=lambda m: (machines.family(m.name) != family, "highcpu" in m.name, m.on_demand))
    options.sort(key=lambda m: machines.architecture(m.name) != runner.arch)
    # The best node holds a job with a service at its ceilings, and two plain jobs, so that little of it goes unused.
    sizes = runner.settings.resources
    ceilings = {name: each | getattr(sizes, name).ceiling.plain() for name, each in runner.requests.items()}
    largest, pair = slot.total(ceilings, max(runner.services, 1)), runner.slot * (1 if gpu else 2)
    for jobs in ([largest, pair], [pair], [runner.slot]):
        for machine in options:
            if is_allowed(machine.name) and all(
                machine.free(100).holds(Resources(job.cpu, job.memory)) for job in jobs
            ):
                return machine.name
    return next((name for name in named if not machines.find(name)), None)


def nodes_and_disk(pool: Pool, runner: Runner) -> Table | None:
    """A disk that does not limit the jobs on a node, and enough nodes for all of them and the warm slots."""
    busiest = runner.settings.concurrent
    pods = busiest + runner.schedule.target(range(len(runner.schedule.policies)), busiest).pods
    if not pool.machine:
        return {"maxNodes": pods}
    jobs = min(pool.jobs_per_node(replace(runner.slot, disk=0)) or 0, runner.most_per_node, pods)
    disk = next((gb for gb in _DISKS_GB if pool.machine.free(gb).disk >= runner.slot.disk * jobs), None)
    return {"maxNodes": math.ceil(pods / jobs), "diskGb": disk if disk != 100 else None} if jobs and disk else None
