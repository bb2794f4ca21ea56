"""The check of the runners' tokens, which must pass before a new manager starts."""

import json
from dataclasses import dataclass

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet import names
from warmfleet.fleet.manager import surroundings
from warmfleet.fleet.model import Fleet
from warmfleet.incluster.proxy import EXCEPTIONS, PROXIES
from warmfleet.incluster.token_check import fingerprint

from . import objects, rbac
from .manager_secrets import ManagerSecrets, as_files
from .pod_spec import Spec, present
from .program import Program

SERVING = "serving"
NOTE_EXPIRIES = rbac.rule("coordination.k8s.io", "leases", "get patch", "tokens")


@dataclass(frozen=True)
class TokenCheckArgs:
    fleet: Fleet
    secrets: ManagerSecrets
    manager_pod: Spec
    after: list[pulumi.Resource]


class TokenCheck(pulumi.ComponentResource):
    """A Job that tries each token by the manager's own route, whenever the manager's pod is about to change.

    An init container would do the same at every restart, and keep the manager down for as long as GitLab is.
    """

    def __init__(self, name: str, args: TokenCheckArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("warmfleet:index:TokenCheck", name, None, opts)
        fleet, secrets = args.fleet, args.secrets
        metadata = objects.metadata_in(fleet.id, fleet.labels("token-check"))
        child = pulumi.ResourceOptions(parent=self, depends_on=args.after)
        lease = k8s.coordination.v1.Lease(name, metadata=metadata(name="tokens"), opts=child)
        account = rbac.Account(name, fleet, "token-check", child)
        account.allow([NOTE_EXPIRIES])

        of_manager = surroundings.variables(fleet.manager) | secrets.variables
        pod = Program(name, "token_check", metadata, child).pod(
            fleet,
            ["/etc/tokens", "/etc/serving", *(runner.name for runner in fleet.active_runners)],
            mounts={
                "/etc/tokens": as_files(secrets.tokens),
                "/etc/serving": {"secret": {"secret_name": SERVING, "optional": True}},  # absent at a first deploy
            },
            env={
                "GITLAB_URL": fleet.stack.gitlab_url,
                "GITLAB_CA": fleet.stack.gitlab_ca,
                "INSTANCE": _instance(fleet),
                "NAMESPACE": fleet.id,
                "ROUTE": secrets.route,
                "KEPT_ELSEWHERE": json.dumps(secrets.kept_elsewhere),
                **{key: value for key, value in of_manager.items() if key in (*PROXIES, *EXCEPTIONS)},
            },
            **present(host_aliases=surroundings.host_aliases(fleet.manager)),
            service_account_name="token-check",
            restart_policy="Never",
        )
        self.job = objects.deploy_job(
            name,
            metadata,
            pod,
            follows=args.manager_pod,
            opts=child.merge(pulumi.ResourceOptions(depends_on=[*account.resources, lease])),
            active_deadline_seconds=540,  # it may have to wait for a node
            backoff_limit=0,  # the program tries again by itself
        )
        self.register_outputs({})


def record_serving(
    name: str, fleet: Fleet, secrets: ManagerSecrets, opts: pulumi.ResourceOptions
) -> k8s.core.v1.Secret:
    """Fingerprints of the serving manager's tokens, for the next check to compare with. Make them after the roll."""
    prints = {
        runner: pulumi.Output.all(token, _instance(fleet), secrets.route).apply(lambda parts: fingerprint(*parts))
        for runner, token in secrets.known_by.items()
    }
    metadata = objects.metadata(name=SERVING, namespace=fleet.id, labels=fleet.labels("token-check"))
    return k8s.core.v1.Secret(name, metadata=metadata, data=objects.secret_data(prints), opts=opts)


def _instance(fleet: Fleet) -> str:
    return names.digest(fleet.stack.gitlab_url, length=12)
