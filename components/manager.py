"""The one GitLab Runner process, for all runners."""

import json
from dataclasses import dataclass
from functools import partial

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet import names
from warmfleet.fleet.manager import cache, config_toml, manager_pod, surroundings
from warmfleet.fleet.manager.manager_pod import ManagerPod
from warmfleet.fleet.model import Fleet

from . import objects, pod_spec
from .handover import Handover
from .manager_secrets import ManagerSecrets, as_files
from .pod_spec import Spec, present
from .program import Program, config_map
from .stack_config import RunnerFleetArgs
from .target import Target
from .token_check import TokenCheck, TokenCheckArgs, record_serving

_TEMPLATE = f"{config_toml.DIRECTORY}/config.toml"
_FILLED = "/run/filled"  # holds config.toml with its secrets filled in: in memory, and in the manager's pod alone


@dataclass(frozen=True)
class ManagerArgs:
    fleet: Fleet
    target: Target
    secrets: RunnerFleetArgs
    namespace: pulumi.Resource
    before_check: list[pulumi.Resource]  # what is deployed before the token check, and so even if that fails
    for_jobs: list[pulumi.Resource]  # what its jobs rely on
    handover: Handover


class Manager(pulumi.ComponentResource):
    """A new manager is up before the old one stops asking for jobs, and the old one finishes those that it has.

    Its config and tokens are auto-named, so a change makes new ones and the old manager keeps its own.
    An `up` waits only for those of the old manager's jobs that are in its way: see `warmfleet.handover`.
    """

    def __init__(self, name: str, args: ManagerArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("warmfleet:index:Manager", name, None, opts)
        fleet = args.fleet
        labels = fleet.labels("manager")
        metadata = objects.metadata_in(fleet.id, labels)
        inside = pulumi.ResourceOptions(parent=self, depends_on=[args.namespace])

        pod = manager_pod.of(fleet)
        account = objects.account(
            name, partial(metadata, name="manager"), pod.identity, args.target.manager_account, args.handover, inside
        )
        config = k8s.core.v1.ConfigMap(
            f"{name}-config",
            metadata=metadata(),
            data=pod.files,
            immutable=True,
            opts=inside,
        )
        secrets = ManagerSecrets(name, fleet, args.secrets, inside)
        filler = Program(f"{name}-fill", "fill", metadata, inside) if pod.blanks else None
        # A pod gets its identity as it starts, so the manager rolls when that changes.
        rolls_with = {"warmfleet/account-annotations": json.dumps(pod.identity, sort_keys=True)} if pod.identity else {}
        template: Spec = {
            "metadata": {
                "labels": labels | surroundings.identity_labels(pod.identity),
                "annotations": config_toml.NEVER_EVICT | rolls_with,
            },
            "spec": _spec(pod, config, secrets, filler),
        }
        check = TokenCheck(
            f"{name}-token-check",
            TokenCheckArgs(fleet, secrets, template, [args.namespace, *args.before_check]),
            pulumi.ResourceOptions(parent=self),
        )
        self.deployment = k8s.apps.v1.Deployment(
            name,
            metadata=metadata(name="manager"),
            spec={
                "replicas": 1,
                "min_ready_seconds": 3,  # a new manager that crashes at once must not end the old one
                # A destroy waits for a draining manager only for as long as its ReplicaSet is kept.
                "revision_history_limit": 100,
                "selector": {"match_labels": labels},
                "strategy": {"type": "RollingUpdate", "rolling_update": {"max_surge": 1, "max_unavailable": 0}},
                "template": template,
            },
            opts=pulumi.ResourceOptions(
                parent=self,
                # A destroy deletes in the reverse order, so all that jobs need is still there while the manager drains.
                depends_on=[
                    account,
                    check,
                    args.handover.before_roll(check.job),
                    *args.for_jobs,
                    *args.target.before_manager,
                ],
                custom_timeouts=objects.time_to_drain(fleet),
            ),
        )
        rolled = pulumi.ResourceOptions(parent=self, depends_on=[self.deployment])
        serving = record_serving(f"{name}-serving", fleet, secrets, rolled)
        args.handover.after_roll(self.deployment, serving)
        if args.target.has_managed_prometheus:
            objects.pod_monitoring(name, fleet, "manager", rolled)
        self.register_outputs({})


def _spec(pod: ManagerPod, config: k8s.core.v1.ConfigMap, secrets: ManagerSecrets, filler: Program | None) -> Spec:
    """The manager's pod.

    This function is not given the fleet, so `review` sees every change that rolls the manager by comparing two `pod`s.
    """
    places = {names.token_variable(runner): place for runner, place in secrets.tokens.items()} | secrets.variables
    variables = {key: place for key, place in places.items() if key not in pod.key_files}

    volumes = [{"name": "config", **config_map(config)}, {"name": "tmp", "empty_dir": {}}]
    mounts = [pod_spec.mount("config", config_toml.DIRECTORY)]
    if files := {key: places[key] for key in (*pod.blanks, *pod.key_files)}:
        volumes.append({"name": "secrets", **as_files(files)})
        mounts.append(pod_spec.mount("secrets", cache.SECRETS_DIRECTORY))
    if filler:
        volumes += [filler.volume, {"name": "filled", "empty_dir": {"medium": "Memory"}}]
        mounts.append({"name": "filled", "mount_path": _FILLED})

    container = pod_spec.container(
        "manager",
        pod.image,
        command=["gitlab-runner", "run", "--config", f"{_FILLED}/config.toml" if filler else _TEMPLATE],
        env=pod_spec.env({"HOME": "/tmp", **pod.env, **variables}),
        ports=[{"name": "metrics", "container_port": config_toml.METRICS_PORT}],
        resources=present(requests=pod.requests, limits=pod.limits),
        # There is no liveness probe: a restart would fail every running job.
        readiness_probe={"tcp_socket": {"port": "metrics"}, "period_seconds": 3},
        lifecycle={"pre_stop": {"exec_": {"command": ["sh", "-c", pod.stop_script]}}},
        volume_mounts=[*mounts, {"name": "tmp", "mount_path": "/tmp"}],
    )
    init_containers = _filling(pod, filler, mounts) if filler else []
    return pod_spec.pod(
        pod.placement,
        pod.pull_secrets,
        user=100,  # the image's gitlab-runner
        service_account_name="manager",
        termination_grace_period_seconds=pod.drain_seconds,
        containers=[container],
        volumes=volumes,
        **present(host_aliases=pod.host_aliases, init_containers=init_containers),
    )


def _filling(pod: ManagerPod, filler: Program, mounts: list[Spec]) -> list[Spec]:
    """One container fills config.toml in before the manager starts. A sidecar follows Secrets that others rotate."""
    image, arguments = str(pod.filler_image), [_TEMPLATE, cache.SECRETS_DIRECTORY, f"{_FILLED}/config.toml"]
    containers = [filler.container(image, arguments, mounts)]
    if pod.follows_rotation:
        sidecar = {"name": "refill", "restart_policy": "Always"}
        containers.append(filler.container(image, [*arguments, "--follow"], mounts) | sidecar)
    return containers
