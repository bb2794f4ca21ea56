"""Where one runner's jobs live."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet import names
from warmfleet.fleet.manager import presets, rights
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.handover import staged

from . import objects, rbac
from .handover import Handover, leaving
from .pod_spec import Spec
from .target import Target

MANAGER_RULES = [rbac.rule("", resources, verbs) for resources, verbs in rights.EXECUTOR.items()]


@dataclass(frozen=True)
class JobNamespaceArgs:
    fleet: Fleet
    runner: Runner
    target: Target
    job_secrets: Mapping[str, pulumi.Input[str]]
    registry_logins: Mapping[str, pulumi.Input[str]]
    handover: Handover


class JobNamespace(pulumi.ComponentResource):
    """A namespace for untrusted code: no traffic gets in, and nothing but the manager may end a running job."""

    def __init__(self, name: str, args: JobNamespaceArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("warmfleet:index:JobNamespace", name, None, opts)
        fleet, runner, handover = args.fleet, args.runner, args.handover
        labels = fleet.labels("job", runner)
        first = pulumi.ResourceOptions(parent=self, depends_on=args.target.before_namespaces)
        namespace = objects.namespace(
            name, runner.namespace, labels, runner.pod_security, leaving(staged.POD_SECURITY, first)
        )
        handover.stage(staged.POD_SECURITY, namespace, runner.pod_security)
        inside = pulumi.ResourceOptions(parent=self, depends_on=[namespace])
        metadata = objects.metadata_in(runner.namespace, labels)

        google_account = args.target.job_accounts.get(runner.name)
        egress = _egress(to_metadata_server=google_account is not None)
        # A preview shows no change to an account's annotations, so the policy repeats them.
        annotations = runner.settings.account_annotations
        shown: Spec = {"warmfleet/identity": "none" if google_account is None else google_account}
        if annotations:
            shown["warmfleet/account-annotations"] = json.dumps(annotations, sort_keys=True)
        policy = k8s.networking.v1.NetworkPolicy(
            name,
            metadata=metadata(name="jobs", annotations=shown),
            spec={"pod_selector": {}, "policy_types": ["Ingress", "Egress"], "egress": egress},
            opts=leaving(staged.EGRESS, inside),
        )
        handover.stage(staged.EGRESS, policy, egress)
        account = partial(metadata, name=names.JOB_ACCOUNT)
        objects.account(
            name, account, annotations, google_account, handover, inside, automount_service_account_token=False
        )
        rbac.grant(name, fleet, ["manager"], metadata(name="manager"), MANAGER_RULES, inside)
        k8s.policy.v1.PodDisruptionBudget(
            name,
            metadata=metadata(name="jobs"),
            # For pods with no controller, a budget takes only a number. One that is never reached allows no eviction.
            spec={"min_available": 1_000_000, "selector": {"match_labels": labels}},
            opts=inside,
        )

        # The objects below have fixed names and change in place, since a job that is waiting for a node refers to them.
        if runner.has_job_secrets:
            data = objects.secret_data({key: value for key, value in args.job_secrets.items() if value is not None})
            secret = k8s.core.v1.Secret(
                f"{name}-{names.JOB_SECRETS}",
                metadata=metadata(name=names.JOB_SECRETS, annotations=objects.revision(data)),
                data=data,
                opts=leaving(staged.JOB_SECRETS, inside),
            )
            handover.stage(staged.JOB_SECRETS, secret, data)
        if runner.registries:
            objects.registry_logins(name, metadata, runner.registries, args.registry_logins, handover, inside)
        if runner.settings.docker:
            k8s.core.v1.ConfigMap(
                name,
                metadata=metadata(name=names.DOCKER_DAEMON),
                data={"daemon.json": presets.docker_daemon(fleet)},
                opts=inside,
            )
        self.register_outputs({})


def _egress(*, to_metadata_server: bool) -> list[Spec]:
    """Where jobs may connect: anywhere but the cloud's metadata server, unless they have a Google identity.

    The manager and other jobs need no rule here, since their own namespaces let no job in.
    The rules are spelt as the API server stores them, so that the handover can compare them with the live ones.
    """
    anywhere = [
        {"ipBlock": {"cidr": "0.0.0.0/0", "except": ["169.254.0.0/16"]}},
        {"ipBlock": {"cidr": "::/0", "except": ["fd20:ce::254/128", "fd00:ec2::254/128"]}},
        {"namespaceSelector": {}},  # under Dataplane V2, no ipBlock matches a pod
    ]
    # A node's own DNS cache may have a link-local address, so DNS is open at any.
    dns = {"ports": [{"port": 53, "protocol": protocol} for protocol in ("UDP", "TCP")]}
    rules: list[Spec] = [{"to": anywhere}, dns]
    if to_metadata_server:
        servers = [{"ipBlock": {"cidr": f"169.254.169.{host}/32"}} for host in (252, 254)]
        rules.append({"to": servers, "ports": [{"port": port, "protocol": "TCP"} for port in (80, 8080, 987, 988)]})
    return rules
