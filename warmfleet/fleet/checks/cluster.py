"""Can the cluster, its pools and its NAT be made as the stack describes them?"""

import math
import re
from collections.abc import Iterator

from warmfleet.config import extra_config
from warmfleet.config.codes import Error, Warn
from warmfleet.errors import Problem, nearest
from warmfleet.fleet.checks import always_on
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.pools import NAT_PORTS_PER_NODE
from warmfleet.machines import catalogue, family

_NAT_PORTS_PER_ADDRESS = 64512


def problems(fleet: Fleet) -> Iterator[Problem]:
    table = extra_config.manager_table(fleet.manager.settings.extra_config)
    for problem in extra_config.manager_problems(table):
        yield extra_config.reported_at("manager.extraConfig", problem)
    if fleet.mode == "kubeconfig":
        if fleet.stack.pools:
            fix = "Remove them, or use cluster.mode: attach to add pools to a GKE cluster."
            yield Error.NOT_IN_THIS_MODE.at("pools", "cannot be made in kubeconfig mode.", fix)
        return
    yield from _google(fleet)
    yield from _machine_types(fleet)
    yield from always_on.problems(fleet)
    if fleet.mode == "create":
        yield from _nat(fleet)
        if fleet.stack.cluster.endpoint == "private" and not fleet.stack.cluster.network:
            cause = "is private, so Pulumi must run inside a VPC that only this stack creates."
            yield Warn.PRIVATE_ENDPOINT.at(
                "cluster.endpoint", cause, "Use dns, or set cluster.network to a VPC of yours."
            )


def _google(fleet: Fleet) -> Iterator[Problem]:
    if not fleet.project:
        yield Error.WRONG_LOCATION.at("gcp:project", "is not set.", "Run: pulumi config set gcp:project PROJECT_ID")
    elif not re.fullmatch(r"[a-z0-9.:-]+", fleet.project):  # a placeholder will do for `plan` and the sandbox
        cause = f'"{fleet.project}" is not a project ID.'
        yield Warn.PROJECT_PLACEHOLDER.at("gcp:project", cause, "Run: pulumi config set gcp:project PROJECT_ID")
    if not fleet.stack.cluster.location and not re.fullmatch(r"[a-z]+-[a-z]+\d+", fleet.location):
        cause = f'"{fleet.location}" is not a region.' if fleet.location else "is not set."
        fix = "Run: pulumi config set gcp:region us-central1\nFor a cluster in one zone, set cluster.location."
        yield Error.WRONG_LOCATION.at("gcp:region", cause, fix)
        return
    for pool in fleet.pools.values():
        if away := [zone for zone in pool.settings.zones if not zone.startswith(f"{fleet.region}-")]:
            cause = f"{', '.join(away)} is outside the cluster's region, {fleet.region}."
            yield Error.WRONG_LOCATION.at(f"pools.{pool.name}.zones", cause, "Use zones of that region.")
        elif pool.settings.gpu and not pool.settings.zones and fleet.is_regional:
            cause = "is not set, and the pool cannot be made unless each of the cluster's zones has its GPU."
            fix = f"Choose from: gcloud compute accelerator-types list --filter name={pool.settings.gpu.type}"
            yield Warn.GPU_ZONES_UNSET.at(f"pools.{pool.name}.zones", cause, fix)


def _machine_types(fleet: Fleet) -> Iterator[Problem]:
    """Any type deploys, as Google sells more than we know; but one that is close to a known one is likelier a slip."""
    for pool in fleet.pools.values():
        if pool.machine:
            continue
        written = pool.settings.machine_type
        siblings = [name for name in catalogue() if family(name) == family(written)]
        if match := nearest(written, siblings, 0.9):
            cause = f'"{written}" is not a type that we know, so its size is not checked and it has no price.'
            yield Warn.UNKNOWN_MACHINE.at(f"pools.{pool.name}.machineType", cause, f'Did you mean "{match}"?')


def _nat(fleet: Fleet) -> Iterator[Problem]:
    addresses = fleet.stack.cluster.nat_addresses
    nodes = fleet.most_nodes
    at_most = _NAT_PORTS_PER_ADDRESS // NAT_PORTS_PER_NODE
    served = at_most // 2  # a node that runs short of ports doubles its share
    if addresses and nodes > addresses * served:
        cause = (
            f"an address has ports for {served} busy nodes or {at_most} quiet ones, and the pools can grow to {nodes}."
        )
        fix = f"Raise it to {math.ceil(nodes / served)}, or lower maxNodes."
        code = Warn.NAT_TIGHT if nodes <= addresses * at_most else Error.NAT_EXHAUSTED
        yield code.at("cluster.natAddresses", cause, fix)
