"""Is the fleet within what its network, Kubernetes and Pulumi can hold and tell apart?"""

from collections.abc import Iterator
from ipaddress import ip_network
from itertools import accumulate

import tomli_w

from warmfleet.config.codes import Error
from warmfleet.config.warm import MAX_PERIODS_IN_ALL
from warmfleet.errors import Problem
from warmfleet.fleet.manager import config_toml
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.pools import POD_RANGE

MAX_CONFIG_TOML = 1000 * 1024  # a ConfigMap holds 1 MiB, and the manager's own settings need a little
_ADDRESSES_PER_NODE = 256  # GKE gives a node a /24 for its 110 pods


def problems(fleet: Fleet) -> Iterator[Problem]:
    nodes = fleet.most_nodes
    most = ip_network(POD_RANGE).num_addresses // _ADDRESSES_PER_NODE
    if fleet.mode == "create" and not fleet.stack.cluster.network and nodes > most:
        cause = f"can grow to {nodes:,} nodes, but the pod range of the stack's network, {POD_RANGE}, serves {most:,}."
        fix = "Lower maxNodes and use larger machines, or set cluster.network to a VPC with a wider range."
        yield Error.OVER_LIMIT.at("pools", cause, fix)

    policies = [policy for runner in fleet.warm_runners for policy in runner.schedule.policies]
    written = sum(len(policy.periods) + len(policy.dates) + len(policy.except_dates) for policy in policies)
    if written > MAX_PERIODS_IN_ALL:
        cause = f"have {written:,} periods and dates between them, over the limit of {MAX_PERIODS_IN_ALL:,}."
        yield Error.OVER_LIMIT.at("runners", cause, "Join them into ranges, or split the fleet in two.")

    # The entries are made one at a time, so that a stack which is far too large is refused early.
    entries = (tomli_w.dumps({"runners": [config_toml.entry(fleet, runner)]}) for runner in fleet.active_runners)
    sizes = accumulate((len(entry.encode()) for entry in entries), initial=len(fleet.stack.gitlab_ca or ""))
    if any(size > MAX_CONFIG_TOML for size in sizes):
        cause = f"come to over {MAX_CONFIG_TOML // 1024:,} KiB of config.toml, which is all that a ConfigMap holds."
        fix = "Shorten extraConfig, give each runner fewer pools, or split the fleet in two."
        yield Error.OVER_LIMIT.at("runners", cause, fix)

    # `components.gcp.node_pool` gives a GPU pool the alias POOL-GPU, and Pulumi refuses two pools with one alias.
    for pool in fleet.pools.values():
        if not pool.settings.gpu:
            continue
        twin = fleet.pools.get(f"{pool.name}-{pool.settings.gpu.type}")
        if twin and not twin.settings.gpu:
            cause = f'has the name that Pulumi also knows pool "{pool.name}" by, with its GPU.'
            yield Error.NAME_CLASH.at(f"pools.{twin.name}", cause, "Rename one of the two.")
