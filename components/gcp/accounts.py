"""Google service accounts. None has a key: pods act as one through Workload Identity."""

from dataclasses import dataclass

import pulumi
import pulumi_gcp as gcp

from warmfleet.fleet import names
from warmfleet.fleet.model import Fleet


class NodeAccount(pulumi.ComponentResource):
    """What nodes run as: enough to log, report metrics and pull the project's images."""

    def __init__(self, name: str, fleet: Fleet, after: list[pulumi.Resource], opts: pulumi.ResourceOptions) -> None:
        super().__init__("warmfleet:gcp:NodeAccount", name, None, opts)
        child = pulumi.ResourceOptions(parent=self, depends_on=after)
        account = _account(name, fleet, "nodes", child)
        roles = ["container.defaultNodeServiceAccount", "artifactregistry.reader"]
        if fleet.streams_images:
            roles.append("serviceusage.serviceUsageConsumer")
        for role in roles:
            gcp.projects.IAMMember(
                f"{name}-{role}", project=fleet.project, role=f"roles/{role}", member=account.member, opts=child
            )
        self.email = account.email
        self.register_outputs({})


@dataclass(frozen=True)
class WorkloadAccountArgs:
    fleet: Fleet
    purpose: str
    namespace: str
    kubernetes_account: str
    after: list[pulumi.Resource]
    existing: str | None = None  # the address of an account to use, in place of a new one
    signs: bool = False  # whether it signs the URLs by which jobs reach a cache


class WorkloadAccount(pulumi.ComponentResource):
    """A Google account that one Kubernetes service account may act as."""

    def __init__(self, name: str, args: WorkloadAccountArgs, opts: pulumi.ResourceOptions) -> None:
        super().__init__("warmfleet:gcp:WorkloadAccount", name, None, opts)
        fleet = args.fleet
        child = pulumi.ResourceOptions(parent=self, depends_on=args.after)
        account = None if args.existing else _account(name, fleet, args.purpose, child)
        self.email = account.email if account else pulumi.Output.from_input(str(args.existing))
        self.member = pulumi.Output.concat("serviceAccount:", self.email)

        pod = f"serviceAccount:{fleet.workload_pool}[{args.namespace}/{args.kubernetes_account}]"
        roles: dict[str, pulumi.Input[str]] = {"workloadIdentityUser": pod}
        if args.signs:
            roles["serviceAccountTokenCreator"] = self.member  # on itself alone, to sign the cache's URLs
        # A binding's name includes its Google account, so that another account means another resource. If Pulumi
        # replaced the binding instead, reverting a failed deploy would create the old one again and then delete what
        # Pulumi takes for its predecessor. In Google Cloud the two are the same binding, so it would be lost.
        self.bindings = [
            gcp.serviceaccount.IAMMember(
                f"{name}-{role}-{args.existing or 'own'}",
                service_account_id=account.name if account else f"projects/-/serviceAccounts/{args.existing}",
                role=f"roles/iam.{role}",
                member=member,
                opts=child.merge(pulumi.ResourceOptions(aliases=[pulumi.Alias(name=f"{name}-{role}")])),
            ).id
            for role, member in roles.items()
        ]
        self.register_outputs({})


def _account(name: str, fleet: Fleet, purpose: str, opts: pulumi.ResourceOptions) -> gcp.serviceaccount.Account:
    return gcp.serviceaccount.Account(
        name,
        project=fleet.project,
        account_id=names.account_id(fleet.id, purpose),
        display_name=f"warmfleet {fleet.id} {purpose}",
        opts=opts,
    )
