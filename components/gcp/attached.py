"""A GKE cluster that someone else made: find it, and check that it has what the fleet relies on."""

import pulumi
import pulumi_gcp as gcp

from warmfleet.errors import refuse
from warmfleet.fleet.checks import attached
from warmfleet.fleet.model import Fleet

from .. import stack_config
from .access import Access

Found = gcp.container.GetClusterResult


def look_up(fleet: Fleet, parent: pulumi.Resource) -> Access:
    name = str(fleet.stack.cluster.name)
    try:
        found = gcp.container.get_cluster(
            name=name, project=fleet.project, location=fleet.location, opts=pulumi.InvokeOptions(parent=parent)
        )
    except Exception as error:  # Pulumi raises nothing narrower
        cause = f'cannot read "{name}" in {fleet.project}, {fleet.location}: {error}'
        fix = "Check the name, and your login. For a cluster in one zone, set cluster.location."
        raise refuse(cause, fix, at="cluster.name") from None
    facts = _facts(found)
    stack_config.warn(attached.require(fleet, facts))

    certificate = found.master_auths[0].cluster_ca_certificate
    endpoint = facts.endpoints[fleet.stack.cluster.endpoint]
    return Access(fleet, name, endpoint, certificate, attached.zone_count(fleet, facts), facts.has_managed_prometheus)


def _endpoints(found: Found) -> dict[str, str]:
    """The open endpoints. GKE also reports those that are shut, and fills `endpoint` with whichever is left."""
    control, private = found.control_plane_endpoints_configs or (), found.private_cluster_configs or ()
    endpoints = {}
    if all(ip.enabled for each in control for ip in each.ip_endpoints_configs or ()):
        if not any(each.enable_private_endpoint for each in private):
            endpoints["public"] = found.endpoint
        if private:
            endpoints["private"] = private[0].private_endpoint
    for dns in [dns for each in control for dns in each.dns_endpoint_configs or ()]:
        if dns.allow_external_traffic:
            endpoints["dns"] = dns.endpoint
    return {kind: address for kind, address in endpoints.items() if address}


def _facts(found: Found) -> attached.Cluster:
    has_calico = any(each.enabled for each in found.network_policies or ())
    prometheuses = [p for each in found.monitoring_configs or () for p in each.managed_prometheuses or ()]
    return attached.Cluster(
        version=found.master_version,
        endpoints=_endpoints(found),
        node_locations=list(found.node_locations or ()),
        is_autopilot=bool(found.enable_autopilot),
        has_workload_identity=any(each.workload_pool for each in found.workload_identity_configs or ()),
        enforces_network_policy=found.datapath_provider == "ADVANCED_DATAPATH" or has_calico,
        packs_pods=any(each.autoscaling_profile == "OPTIMIZE_UTILIZATION" for each in found.cluster_autoscalings or ()),
        has_managed_prometheus=any(each.enabled for each in prometheuses),
    )
