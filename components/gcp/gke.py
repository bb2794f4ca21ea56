"""Everything in Google Cloud, in the order that it is needed."""

from collections.abc import Callable

import pulumi
import pulumi_gcp as gcp

from warmfleet.fleet import names
from warmfleet.fleet.manager import cache
from warmfleet.fleet.model import Fleet, Runner

from ..target import Target
from . import attached, logs
from .access import Access
from .accounts import NodeAccount, WorkloadAccount, WorkloadAccountArgs
from .cache import Cache, CacheArgs
from .cluster import Cluster, ClusterArgs
from .network import Network, NetworkArgs, Subnet, addresses_in_use
from .node_pool import NodePool, NodePoolArgs

APIS = (
    "artifactregistry",
    "cloudresourcemanager",
    "compute",
    "container",
    "iam",
    "iamcredentials",
    "logging",
    "monitoring",
    "storage",
)


def deploy(name: str, fleet: Fleet, parent: pulumi.Resource) -> Target:
    child = pulumi.ResourceOptions(parent=parent)
    # The look-up comes first, so that an unfit cluster is refused before anything is declared.
    cluster = attached.look_up(fleet, parent) if fleet.mode == "attach" else None
    apis = _apis(name, fleet, child)
    nodes = NodeAccount(name, fleet, apis, child)
    network, exclusion = None, None
    if cluster is None:
        cluster, network = _create(name, fleet, nodes, apis, parent)
    elif fleet.has_manager:
        exclusion = logs.exclude_jobs(name, fleet, pulumi.ResourceOptions(parent=parent, depends_on=apis))
    pools = {
        pool.name: NodePool(f"{name}-{pool.name}", NodePoolArgs(fleet, pool, cluster, nodes), child)
        for pool in fleet.pools.values()
    }

    # Workload Identity's pool of identities comes into being with the project's first cluster.
    after = [*apis, *cluster.resources]
    identities = {
        runner.name: _job_account(name, fleet, runner, after, child)
        for runner in fleet.runners.values()
        if runner.settings.google_identity
    }
    signer, caches = None, []  # The manager's Google account is the signer of the caches' URLs.
    if cache.needs_google_account(fleet):
        signer = _manager_account(name, fleet, after, child)
        caches = [
            Cache(f"{name}-{runner.name}", CacheArgs(fleet, runner, signer.member, apis), child)
            for runner in fleet.runners.values()
            if runner.cache_bucket
        ]

    accounts = list(identities.values())
    if signer:
        accounts.append(signer)
    job_accounts = {runner: identity.email for runner, identity in identities.items()}
    outputs = {
        "getCredentials": cluster.get_credentials,
        "natAddresses": network.addresses if network else None,
        "googleIdentities": job_accounts,
        "cacheAccount": signer.email if signer else None,
    }
    return Target(
        kubeconfig=cluster.kubeconfig,
        identifier=cluster.identifier,
        before_namespaces=[*(pools[pool.name] for pool in fleet.manager.pools), *filter(None, [network, exclusion])],
        before_manager=[*pools.values(), *accounts, *caches],
        pool_names={key: pool.gke_name for key, pool in pools.items()},
        manager_account=signer.email if signer else None,
        job_accounts=job_accounts,
        bindings=[each for account in accounts for each in account.bindings],
        has_managed_prometheus=cluster.has_managed_prometheus,
        outputs={key: value for key, value in outputs.items() if value},
    )


def _apis(name: str, fleet: Fleet, opts: pulumi.ResourceOptions) -> list[pulumi.Resource]:
    wanted = (*APIS, "containerfilesystem") if fleet.streams_images else APIS
    return [
        gcp.projects.Service(
            f"{name}-{api}",
            project=fleet.project,
            service=f"{api}.googleapis.com",
            disable_on_destroy=False,  # another stack, or another team, may rely on the same API
            opts=opts,
        )
        for api in wanted
    ]


def _create(
    name: str, fleet: Fleet, nodes: NodeAccount, apis: list[pulumi.Resource], parent: pulumi.Resource
) -> tuple[Access, Network | None]:
    """A new cluster and, unless the stack names one, its network."""
    child = pulumi.ResourceOptions(parent=parent)
    if theirs := fleet.stack.cluster.network:
        subnet = Subnet(theirs.name, theirs.subnetwork, theirs.pod_range, theirs.service_range)
        return Cluster(name, ClusterArgs(fleet, subnet, nodes), child).access, None

    in_use = addresses_in_use(fleet, parent)
    # A change to the NAT waits for the cluster's jobs, so the network needs the kubeconfig of a cluster made after it.
    # Nothing may be refused between here and `found_at`: Pulumi would wait for this output for ever.
    kubeconfig: pulumi.Output[str]
    found_at: Callable[[pulumi.Output[str]], None]
    kubeconfig, found_at = pulumi.deferred_output()
    network = Network(name, NetworkArgs(fleet, kubeconfig, in_use, apis), child)
    cluster = Cluster(name, ClusterArgs(fleet, network.subnet, nodes), child).access
    found_at(cluster.kubeconfig)
    return cluster, network


def _job_account(
    name: str, fleet: Fleet, runner: Runner, after: list[pulumi.Resource], opts: pulumi.ResourceOptions
) -> WorkloadAccount:
    purpose, existing = f"job-{runner.name}", fleet.named_google_accounts.get(runner.name)
    args = WorkloadAccountArgs(fleet, purpose, runner.namespace, names.JOB_ACCOUNT, after, existing)
    return WorkloadAccount(f"{name}-{purpose}", args, opts)


def _manager_account(
    name: str, fleet: Fleet, after: list[pulumi.Resource], opts: pulumi.ResourceOptions
) -> WorkloadAccount:
    existing, signs = fleet.manager.google_account, cache.needs_signer(fleet)
    args = WorkloadAccountArgs(fleet, "manager", fleet.id, "manager", after, existing, signs)
    return WorkloadAccount(f"{name}-manager", args, opts)
