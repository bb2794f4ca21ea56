"""The whole fleet, from one definition."""

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet import names, outputs
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.resolve import resolve

from . import stack_config
from .compute_class import compute_class
from .external import PauseNamespace, PauseNamespaceArgs, read_jobs
from .handover import Handover
from .holder import Holder, HolderArgs
from .job_namespace import JobNamespace, JobNamespaceArgs
from .live_runner import LiveRunner, LiveRunnerArgs
from .manager import Manager, ManagerArgs
from .manager_namespace import ManagerNamespace, ManagerNamespaceArgs
from .pause_pods import PausePods, PausePodsArgs, priority_class
from .preflight import preflight
from .priority import Usher, UsherArgs, job_priority
from .prometheus import Prometheus, PrometheusArgs
from .scaler import Scaler, ScalerArgs
from .stack_config import RunnerFleetArgs
from .sweeper import Sweeper, SweeperArgs
from .target import Target
from .watcher import Watcher, WatcherArgs


class RunnerFleet(pulumi.ComponentResource):
    """GitLab runners with their cluster, pools and warm slots. With no `args`, it reads the stack file."""

    outputs: dict[str, object]
    """Where each runner's jobs go and when it is warm, in plain words, and the names and addresses that others need."""

    def __init__(
        self, name: str, args: RunnerFleetArgs | None = None, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        with stack_config.without_traceback():
            source, secrets = stack_config.read(args)
            fleet_id = names.fleet_id(pulumi.get_project(), pulumi.get_stack(), name)
            fleet = resolve(source, fleet_id=fleet_id, need_secrets=True)
            stack_config.warn(fleet.warnings)
            super().__init__("warmfleet:index:RunnerFleet", name, None, opts)
            name = names.fit(name, 16)  # it begins the generated names of pools and Jobs
            target = self._cluster(name, fleet)
        self._deploy(name, fleet, target, secrets)
        self.outputs = {"fleetId": fleet.id, "runners": outputs.of_runners(fleet), **target.outputs}
        self.register_outputs(self.outputs)

    def _cluster(self, name: str, fleet: Fleet) -> Target:
        """The cluster, with its network, pools, Google accounts and caches. In `kubeconfig` mode, none is ours."""
        if fleet.mode == "kubeconfig":
            return Target(job_accounts=fleet.named_google_accounts)
        from .gcp import gke  # Google's SDK takes seconds to load

        return gke.deploy(name, fleet, self)

    def _deploy(self, name: str, fleet: Fleet, target: Target, secrets: RunnerFleetArgs) -> None:
        """Everything inside the cluster."""
        preflight(fleet, target.kubeconfig)
        provider = _provider(name, fleet, target, self)
        child = pulumi.ResourceOptions(parent=self, providers=[provider])  # for a component; `single` is for one object
        single = pulumi.ResourceOptions(parent=self, provider=provider, depends_on=target.before_namespaces)
        handover = Handover(fleet, target, self)
        logins = secrets.registry_logins

        # A namespace for the fleet's own pods, and one for each runner.
        home = ManagerNamespace(name, ManagerNamespaceArgs(fleet, target, logins, handover), child)
        namespaces: dict[str, pulumi.Resource] = {}
        for runner in fleet.own_runners:
            job_secrets = secrets.job_secrets.get(runner.name, {})
            for_jobs = JobNamespaceArgs(fleet, runner, target, job_secrets, logins, handover)
            namespaces[runner.name] = JobNamespace(f"{name}-{runner.name}", for_jobs, child)
        for runner in fleet.external_runners:
            for_slots = PauseNamespaceArgs(fleet, runner, target, logins, handover)
            namespaces[runner.name] = PauseNamespace(f"{name}-{runner.name}", for_slots, child)

        # The ComputeClasses and PriorityClasses that pods refer to.
        compute_classes = [compute_class(each, fleet, target, handover, single) for each in fleet.compute_classes]
        job_priorities = [job_priority(fleet, each, single) for each in fleet.priorities]
        pause_priority = [priority_class(name, fleet, single)] if fleet.warm_runners else []

        # The warm slots, and the programs that keep them.
        pause_pods = {}
        for runner in fleet.warm_runners:
            after = [namespaces[runner.name], *pause_priority, *compute_classes]
            pause_pods[runner.name] = PausePods(f"{name}-{runner.name}", PausePodsArgs(fleet, runner, after), child)
        grants = read_jobs(name, fleet, single)
        watcher = Watcher(f"{name}-watcher", WatcherArgs(fleet, target, home, namespaces, pause_pods, grants), child)
        schedule: list[pulumi.Resource] = []
        if fleet.warm_runners:
            scaler = Scaler(f"{name}-scaler", ScalerArgs(fleet, home, pause_pods, watcher.deployment), child)
            schedule.append(scaler.cron_job)
        if fleet.needs_usher:
            Usher(f"{name}-usher", UsherArgs(fleet, home, namespaces), child)

        # The holder, which keeps a destroy from deleting pools while external runners' jobs are on them.
        holders = []
        if fleet.guests:
            held = [*grants, *compute_classes, *target.before_manager]
            holders.append(Holder(f"{name}-holder", HolderArgs(fleet, home, held), child).deployment)

        if not fleet.has_manager:
            handover.without_manager([watcher.deployment, *holders])
            _alerts(name, fleet, [watcher.deployment], child)
            return

        # The manager, and what looks after its jobs.
        job_namespaces = {runner.name: namespaces[runner.name] for runner in fleet.own_runners}
        manager_args = ManagerArgs(
            fleet,
            target,
            secrets,
            home,
            before_check=schedule,  # so that a bad token never holds a change of schedule back
            # In a destroy, the holder cordons every node, so the manager must have finished its jobs by then.
            for_jobs=[*job_namespaces.values(), *compute_classes, *job_priorities, *holders],
            handover=handover,
        )
        manager = Manager(f"{name}-manager", manager_args, child)
        Sweeper(f"{name}-sweeper", SweeperArgs(fleet, home, job_namespaces), child)
        for runner in fleet.own_runners:
            guarded = LiveRunnerArgs(fleet, runner, job_namespaces[runner.name], manager.deployment)
            LiveRunner(f"{name}-{runner.name}", guarded, pulumi.ResourceOptions(parent=self))
        _alerts(name, fleet, [watcher.deployment, manager.deployment], child)


def _provider(name: str, fleet: Fleet, target: Target, parent: pulumi.Resource) -> k8s.Provider:
    return k8s.Provider(
        name,
        kubeconfig=target.kubeconfig,
        context=fleet.stack.cluster.context,
        cluster_identifier=target.identifier,  # so that a new endpoint is not taken for a new cluster
        # With these, a ConfigMap or a Secret is replaced by a change only if it is marked immutable.
        enable_config_map_mutable=True,
        enable_secret_mutable=True,
        # The provider probes the cluster as it starts, and a new cluster may not answer until it has nodes.
        opts=pulumi.ResourceOptions(parent=parent, depends_on=target.before_namespaces),
    )


def _alerts(name: str, fleet: Fleet, watched: list[pulumi.Resource], opts: pulumi.ResourceOptions) -> None:
    alerts = fleet.stack.alerts
    if alerts and alerts.prometheus:
        Prometheus(name, PrometheusArgs(fleet, alerts.prometheus.labels, watched), opts)
    if alerts and alerts.in_cloud_monitoring:
        from .gcp.monitoring import Monitoring, MonitoringArgs  # Google's SDK takes seconds to load

        Monitoring(name, MonitoringArgs(fleet, alerts.emails, alerts.channels, watched), opts)
