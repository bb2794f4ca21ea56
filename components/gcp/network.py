"""The VPC of a cluster that we create."""

import re
from dataclasses import dataclass

import pulumi
import pulumi_gcp as gcp

from warmfleet.errors import refuse
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.pools import NAT_PORTS_PER_NODE, POD_RANGE

from .. import handover


@dataclass(frozen=True)
class Subnet:
    """Where a cluster's nodes, pods and services get their addresses."""

    network: pulumi.Input[str]
    name: pulumi.Input[str]
    pod_range: str
    service_range: str | None


@dataclass(frozen=True)
class NetworkArgs:
    fleet: Fleet
    kubeconfig: pulumi.Output[str]  # of the cluster whose jobs the NAT serves
    addresses_in_use: list[int]
    after: list[pulumi.Resource]


class Network(pulumi.ComponentResource):
    """A VPC of the fleet's own, with room for 1,024 nodes, and the NAT by which private nodes get out.

    Its ranges are fixed, as nothing is peered with it. To reach other networks, use `cluster.network`.
    """

    def __init__(self, name: str, args: NetworkArgs, opts: pulumi.ResourceOptions) -> None:
        super().__init__("warmfleet:gcp:Network", name, None, opts)
        fleet = args.fleet
        child = pulumi.ResourceOptions(parent=self, depends_on=args.after)
        project, region = fleet.project, fleet.region
        vpc = gcp.compute.Network(name, project=project, name=fleet.id, auto_create_subnetworks=False, opts=child)
        subnet = gcp.compute.Subnetwork(
            name,
            project=project,
            region=region,
            name=fleet.id,
            network=vpc.id,
            ip_cidr_range="10.0.0.0/20",
            secondary_ip_ranges=[
                {"range_name": "pods", "ip_cidr_range": POD_RANGE},
                {"range_name": "services", "ip_cidr_range": "10.8.0.0/20"},
            ],
            private_ip_google_access=True,
            opts=child,
        )
        router = gcp.compute.Router(name, project=project, region=region, name=fleet.id, network=vpc.id, opts=child)

        def reserve(n: int) -> gcp.compute.Address:
            return gcp.compute.Address(
                f"{name}-{n}", project=project, region=region, name=f"{fleet.id}-nat-{n}", opts=child
            )

        count = fleet.stack.cluster.nat_addresses
        fixed = [reserve(n) for n in range(count)]
        # Taking an address from the NAT would cut its connections. A drained one keeps them, and gets no new ones.
        drained = [reserve(n) for n in args.addresses_in_use if n >= count]
        gcp.compute.RouterNat(
            name,
            project=project,
            region=region,
            name=fleet.id,
            router=router.name,
            nat_ip_allocate_option=handover.nat_mode(fleet, args.kubeconfig, self),
            nat_ips=[address.self_link for address in fixed],
            drain_nat_ips=[address.self_link for address in drained],
            source_subnetwork_ip_ranges_to_nat="ALL_SUBNETWORKS_ALL_IP_RANGES",
            # A package install opens hundreds of connections to one host; the default is 64 ports a node.
            enable_dynamic_port_allocation=True,
            enable_endpoint_independent_mapping=False,
            min_ports_per_vm=NAT_PORTS_PER_NODE,
            max_ports_per_vm=32768,
            log_config={"enable": True, "filter": "ERRORS_ONLY"},
            opts=child,
        )
        self.subnet = Subnet(vpc.id, subnet.id, "pods", "services")
        self.addresses = [address.address for address in fixed]
        self.register_outputs({})


def addresses_in_use(fleet: Fleet, parent: pulumi.Resource) -> list[int]:
    """The numbers of our addresses that the NAT has now, drained or not. A NAT with no fixed ones drains none."""
    if not fleet.stack.cluster.nat_addresses:
        return []
    try:
        nat = gcp.compute.get_router_nat(
            name=fleet.id,
            router=fleet.id,
            project=fleet.project,
            region=fleet.region,
            opts=pulumi.InvokeOptions(parent=parent),
        )
    except Exception as error:  # Pulumi raises nothing narrower
        if re.search("not found|SERVICE_DISABLED|accessNotConfigured", str(error)):  # There is no NAT yet.
            return []
        cause = f"cannot read which addresses the NAT has now: {error}"
        raise refuse(cause, "Check your login, and run it again.", at="cluster.natAddresses") from None
    links = [*(nat.nat_ips or ()), *(nat.drain_nat_ips or ())]
    return sorted(int(match[1]) for link in links if (match := re.search(rf"/{fleet.id}-nat-(\d+)$", link)))
