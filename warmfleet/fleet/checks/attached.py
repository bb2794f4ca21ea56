"""Does a GKE cluster that someone else made have what the fleet relies on? Only a preview can look it up."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from warmfleet.config.codes import Code, Error, Warn
from warmfleet.errors import Problem, Refusal, errors_among
from warmfleet.fleet.model import Fleet

# The first version in which pools can be put in a ComputeClass.
_COMPUTE_CLASSES = (1, 30, 3, 1451000)


@dataclass(frozen=True)
class Cluster:
    version: str
    endpoints: dict[str, str]  # those that are open, by the values of `cluster.endpoint`
    node_locations: list[str]
    is_autopilot: bool
    has_workload_identity: bool
    enforces_network_policy: bool
    packs_pods: bool
    has_managed_prometheus: bool


def require(fleet: Fleet, found: Cluster) -> list[Problem]:
    """Refuses a cluster that is unfit. Otherwise returns the warnings about it that the stack has not accepted."""
    problems = list(_problems(fleet, found))
    if errors := errors_among(problems):
        raise Refusal(*errors)
    return [warning for warning in problems if not fleet.stack.accepts(warning)]


def zone_count(fleet: Fleet, found: Cluster) -> int:
    """How many zones a pool spans if it names none."""
    if fleet.is_regional:
        return len(found.node_locations) or fleet.usual_zone_count
    return len(found.node_locations) + 1  # A zonal cluster does not list its own zone among its node locations.


def _problems(fleet: Fleet, found: Cluster) -> Iterator[Problem]:
    name = fleet.stack.cluster.name
    update = f"gcloud container clusters update {name} --location {fleet.location}"

    def lacks(cause: str, fix: str, code: Code = Error.CLUSTER_UNFIT) -> Problem:
        return code.at("cluster.name", f'"{name}" {cause}', fix)

    if found.is_autopilot:
        yield lacks(
            "is an Autopilot cluster, which takes no pools.", "Use a Standard one, or cluster.mode: kubeconfig."
        )
        return
    if not found.has_workload_identity:
        cause = "has no Workload Identity, so every job could act as its node."
        yield lacks(cause, f"Run: {update} --workload-pool {fleet.workload_pool}")
    if fleet.has_manager and not found.enforces_network_policy:
        cause = "enforces no network policy, so jobs could reach the manager and each other."
        yield lacks(
            cause, f"Run: {update} --update-addons NetworkPolicy=ENABLED\nThen: {update} --enable-network-policy"
        )
    if fleet.compute_classes and tuple(map(int, re.findall(r"\d+", found.version))) < _COMPUTE_CLASSES:
        yield lacks(f"runs {found.version}, which has no ComputeClass.", "Upgrade it, or remove computeClass.")
    if fleet.stack.cluster.endpoint not in (endpoints := found.endpoints):
        fix = (
            f"Set cluster.endpoint to {' or '.join(endpoints)}." if endpoints else f"Run: {update} --enable-dns-access"
        )
        yield lacks(f"has no open {fleet.stack.cluster.endpoint} endpoint.", fix)
    if not found.packs_pods:
        cause = "spreads pods and keeps empty nodes for longer, which costs more than `warmfleet plan` says."
        yield lacks(cause, f"Run: {update} --autoscaling-profile optimize-utilization", Warn.CLUSTER_SPREADS_PODS)
    if not found.has_managed_prometheus:
        fix, alerts = f"Run: {update} --enable-managed-prometheus", fleet.stack.alerts
        if not alerts:
            yield lacks("has no Managed Prometheus, so no metrics are collected.", fix, Warn.CLUSTER_NO_METRICS)
        elif alerts.in_cloud_monitoring:
            yield lacks("has no Managed Prometheus, so no alert could fire in Cloud Monitoring.", fix)
