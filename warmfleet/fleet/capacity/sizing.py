"""The size of a new pool: which machine, how large a disk and how many nodes its pods need."""

import math
import re
from dataclasses import replace

from warmfleet import machines
from warmfleet.config.nested import Table
from warmfleet.config.pool import STANDARD
from warmfleet.config.pool import Pool as PoolSettings
from warmfleet.fleet import slot
from warmfleet.fleet.checks.always_on import GKE_PODS
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.fleet.node_labels import ARCH, FAMILY, INSTANCE_TYPE
from warmfleet.fleet.placement import Placement
from warmfleet.fleet.pools import Pool
from warmfleet.quantity import Resources

_DEFAULT_DISK_GB: int = PoolSettings.model_fields["disk_gb"].default
_DISKS_GB = (*range(_DEFAULT_DISK_GB, 1000, 50), *range(1000, 65001, 1000))  # the round sizes that are proposed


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
    options = [each for each in _candidates(runner, gpu, any_size=bool(named)) if is_allowed(each.name)]
    # A node should hold the largest job, with a service, and also two plain jobs, so that little of it goes unused.
    # If no machine does, less will do.
    at_ceilings = {name: runner.requests[name] | ceiling for name, ceiling in runner.ceilings.items()}
    largest = slot.total(at_ceilings, max(runner.services, 1))
    plain_jobs = runner.slot if gpu else runner.slot * 2  # A node gets only the GPUs that one job needs.
    for loads in ([largest, plain_jobs], [plain_jobs], [runner.slot]):
        for machine in options:
            if all(machine.free(_DEFAULT_DISK_GB).holds(Resources(load.cpu, load.memory)) for load in loads):
                return machine.name
    return next((name for name in named if not machines.find(name)), None)  # One of unknown size may yet hold a job.


def _candidates(runner: Runner, gpu: Table | None, *, any_size: bool) -> list[machines.Machine]:
    """The machines to choose from, the best first. The smallest count only with `any_size`."""
    # GKE's own agents would take a third of a node with two cores.
    found = [each for each in machines.catalogue().values() if any_size or each.cpus >= 4]
    family = "c4a" if runner.arch == "arm64" else "n2d"
    if gpu:
        # The older GPUs attach to an N1. The newer ones come with machines of their own.
        family = "n1"
        if own := [m for m in machines.with_gpus().values() if m.gpus and m.gpus[0] == gpu["type"]]:
            found = [m for m in own if any_size or (m.cpus >= 8 and m.gpus == (gpu["type"], gpu["count"]))]

    def drawbacks(machine: machines.Machine) -> tuple[bool, bool, bool, float]:
        is_other_arch = machines.architecture(machine.name) != runner.arch
        return is_other_arch, machines.family(machine.name) != family, "highcpu" in machine.name, machine.on_demand

    return sorted(found, key=drawbacks)


def nodes_and_disk(pool: Pool, runner: Runner) -> Table | None:
    """A disk that does not limit the jobs on a node, and enough nodes for all of them and the warm slots."""
    most_jobs = runner.settings.concurrent
    most_slots = runner.schedule.target(range(len(runner.schedule.policies)), most_jobs).pods
    pods = most_jobs + most_slots
    if not pool.machine:
        return {"maxNodes": pods}
    per_node = min(pool.jobs_per_node(replace(runner.slot, disk=0)) or 0, runner.most_per_node, pods)
    disk = next((gb for gb in _DISKS_GB if pool.machine.free(gb).disk >= runner.slot.disk * per_node), None)
    if not per_node or not disk:
        return None
    return {"maxNodes": math.ceil(pods / per_node), "diskGb": None if disk == _DEFAULT_DISK_GB else disk}
