"""The resolved fleet: plain, frozen, and the only copy of each runner's placement and slot."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from warmfleet import machines
from warmfleet.config.manager import Manager as ManagerSettings
from warmfleet.config.runner import Runner as RunnerSettings
from warmfleet.config.stack import Stack
from warmfleet.config.surroundings import GOOGLE_IDENTITY
from warmfleet.errors import Problem
from warmfleet.fleet import names, security
from warmfleet.fleet.placement import Placement
from warmfleet.fleet.pools import Pool
from warmfleet.fleet.slot import total
from warmfleet.incluster.proxy import EXCEPTIONS, PROXIES
from warmfleet.incluster.schedule import Schedule
from warmfleet.quantity import Resources


@dataclass(frozen=True)
class Runner:
    name: str
    settings: RunnerSettings
    namespace: str  # of its pause pods and, unless it is external, of its jobs
    placement: Placement
    requests: dict[str, dict[str, str]]  # of the build, the helper and each service
    services: int  # how many the slot covers
    slot: Resources
    schedule: Schedule  # with no policies if it is retired
    named_pools: tuple[str, ...]  # its `pools`, or the default ones; none with hand-written placement alone
    reachable: tuple[Pool, ...]  # the pools that its placement allows, the preferred first
    arch: str
    image: str
    helper_image: str
    extra: dict[str, Any]  # its `extraConfig`
    pod_security: str
    registries: tuple[str, ...]  # the hosts whose logins its namespace holds
    pull_secrets: tuple[str, ...]
    has_job_secrets: bool
    cache_bucket: str | None  # the name of the bucket that is made for it
    compute_class: str | None
    one_job_per: str | None  # the topology key of a node or a zone, if its anti-affinity keeps its jobs apart

    @property
    def most_per_node(self) -> int:
        """The most of its jobs that one node takes, however large the node is."""
        return 1 if self.one_job_per else machines.PODS_PER_NODE

    def jobs_per_node(self, pool: Pool) -> int | None:
        """How many of its jobs a node of this pool holds, or None if the node's size is not known."""
        by_size = pool.jobs_per_node(self.slot)
        if by_size is None:
            return 1 if self.one_job_per else None
        return min(by_size, self.most_per_node)

    @cached_property
    def pools(self) -> tuple[Pool, ...]:
        """Where its jobs run: the pools that it can reach and that have room for a slot."""
        return tuple(pool for pool in self.reachable if pool.jobs_per_node(self.slot) != 0)

    @property
    def ceilings(self) -> dict[str, dict[str, str]]:
        """The most that a job may ask for, in the same form as `requests`."""
        return {name: getattr(self.settings.resources, name).ceiling.plain() for name in self.requests}

    @cached_property
    def largest_job(self) -> Resources:
        """What a job requests if it raises each request to its ceiling."""
        return total({name: self.requests[name] | ceiling for name, ceiling in self.ceilings.items()}, self.services)

    @property
    def extra_kubernetes(self) -> dict[str, Any]:
        """The `[runners.kubernetes]` table of its `extraConfig`."""
        return dict(self.extra.get("kubernetes", {}))

    @property
    def is_warm(self) -> bool:
        return bool(self.schedule.policies or self.schedule.rate)

    @property
    def is_privileged(self) -> bool:
        return security.owns_node(self.settings, self.extra_kubernetes)

    @property
    def patches(self) -> list[Any]:
        """The `pod_spec` entries of its `extraConfig`."""
        return list(self.extra_kubernetes.get("pod_spec", ()))

    @property
    def prepull(self) -> tuple[str, ...]:
        """The images that its pause pods pull. An image with a `$` is left out, as only a job can expand it."""
        wanted = self.settings.warm.prepull
        images = [] if isinstance(wanted, bool) else wanted
        if wanted and not self.settings.external:
            images = [self.image, self.helper_image, *images]
        return tuple(image for image in dict.fromkeys(images) if "$" not in image)

    def why_not(self, pool: Pool) -> str | None:
        """Why its jobs do not run on this pool, or None if they do."""
        if self.named_pools and pool.name not in self.named_pools:
            return "it is not among the runner's pools"
        too_small = "a job does not fit on its nodes" if pool.jobs_per_node(self.slot) == 0 else None
        return self.placement.why_not(pool) or too_small


@dataclass(frozen=True)
class Manager:
    settings: ManagerSettings
    placement: Placement  # which the fleet's other programs share
    pools: tuple[Pool, ...]  # those that its placement allows
    image: str
    requests: dict[str, str]
    drain_seconds: int  # how long a manager that is being replaced waits for its jobs
    wait_seconds: int  # how long a deploy waits for the jobs in its way
    registries: tuple[str, ...]  # the hosts whose logins its namespace holds
    own_secrets: tuple[str, ...]  # the names in `managerSecrets`

    @property
    def pull_secrets(self) -> tuple[str, ...]:
        return (names.REGISTRY_LOGINS,) if self.registries else ()

    @property
    def google_account(self) -> str | None:
        """The existing Google account that its annotations name."""
        return self.settings.account_annotations.get(GOOGLE_IDENTITY)

    @property
    def secrets(self) -> list[str]:
        """The names of all its secret variables, wherever they are kept."""
        return sorted({*self.own_secrets, *self.settings.secrets_from})


@dataclass(frozen=True)
class Fleet:
    id: str  # also the manager's namespace
    stack: Stack
    project: str  # empty in kubeconfig mode, as is the location
    location: str
    pools: dict[str, Pool]
    manager: Manager
    runners: dict[str, Runner]  # by name, so that the order in a stack file changes nothing
    warnings: tuple[Problem, ...] = ()
    accepted: tuple[Problem, ...] = ()  # the warnings that `acceptWarnings` silences

    @property
    def mode(self) -> str:
        return self.stack.cluster.mode

    @property
    def region(self) -> str:
        return "-".join(self.location.split("-")[:2])

    @property
    def is_regional(self) -> bool:
        """Whether the cluster spans its region, and is not in one zone."""
        return self.location == self.region

    @property
    def usual_zone_count(self) -> int:
        """How many zones GKE puts a cluster's nodes in, unless it is told which."""
        return 3 if self.is_regional else 1

    @property
    def workload_pool(self) -> str:
        """Workload Identity's name for all the Kubernetes accounts in the project."""
        return f"{self.project}.svc.id.goog"

    @property
    def nat_mode(self) -> str:
        return "MANUAL_ONLY" if self.stack.cluster.nat_addresses else "AUTO_ONLY"

    @property
    def route_to_gitlab(self) -> str:
        """A digest of the settings that decide whether the manager can reach GitLab and trusts it.

        GitLab's address and the values of secrets are not in it.
        """
        settings = self.manager.settings
        proxy = {*PROXIES, *EXCEPTIONS}
        fields: dict[str, Any] = dict.fromkeys(("node_selector", "tolerations", "node_affinity", "host_aliases"), True)
        for name in ("env", "secrets_from"):  # Of the variables, only those for a proxy count.
            if proxy & getattr(settings, name).keys():
                fields[name] = proxy
        where = settings.model_dump_json(include=fields, exclude_defaults=True)
        return names.digest(self.stack.gitlab_ca or "", settings.wanted_pool or "", where, length=12)

    @property
    def own_runners(self) -> list[Runner]:
        """The runners that are not external, retired ones included."""
        return [runner for runner in self.runners.values() if not runner.settings.external]

    @property
    def has_manager(self) -> bool:
        return bool(self.own_runners)

    @property
    def active_runners(self) -> list[Runner]:
        """The runners for which the manager asks GitLab for jobs."""
        return [runner for runner in self.own_runners if not runner.settings.retired]

    @property
    def working_runners(self) -> list[Runner]:
        """The runners that take jobs: the active ones and the external ones."""
        return [runner for runner in self.runners.values() if not runner.settings.retired]

    @property
    def external_runners(self) -> list[Runner]:
        return [runner for runner in self.runners.values() if runner.settings.external]

    @property
    def external_namespaces(self) -> dict[str, list[Runner]]:
        """The external runners, by the namespace of their jobs."""
        found: dict[str, list[Runner]] = {}
        for runner in self.runners.values():
            if runner.settings.external:
                found.setdefault(runner.settings.external.namespace, []).append(runner)
        return found

    @property
    def guests(self) -> list[Runner]:
        """The external runners whose jobs can land on the fleet's pools."""
        return [runner for runner in self.external_runners if runner.reachable]

    @property
    def warm_runners(self) -> list[Runner]:
        return [runner for runner in self.runners.values() if runner.is_warm]

    @property
    def priorities(self) -> list[int]:
        """The priorities that need a PriorityClass. A retired runner's manager may still be starting its last jobs."""
        return sorted({runner.settings.priority for runner in self.runners.values()} - {0})

    @property
    def needs_usher(self) -> bool:
        """A job with a priority may evict nothing, so another program has to clear a warm slot for it."""
        return bool(self.priorities and self.warm_runners)

    @property
    def confines_watcher(self) -> bool:
        """Whether an admission policy must keep the watcher, which may annotate pause pods, off jobs beside them."""
        return any(runner.is_warm for runner in self.own_runners)

    @property
    def named_google_accounts(self) -> dict[str, str]:
        """By runner, the existing Google accounts that `googleIdentity` names."""
        identities = {name: runner.settings.google_identity for name, runner in self.runners.items()}
        return {name: identity for name, identity in identities.items() if isinstance(identity, str)}

    @property
    def streams_images(self) -> bool:
        return any(pool.settings.image_streaming for pool in self.pools.values())

    @property
    def most_nodes(self) -> int:
        """How many nodes there are when every pool is at its `maxNodes`."""
        return sum(pool.settings.max_nodes for pool in self.pools.values())

    def keeps_to_our_pools(self, runner: Runner) -> bool:
        """False if the runner's jobs may also land on nodes that the stack does not make, and so knows nothing of."""
        return bool(runner.named_pools) or self.mode == "create"

    def protects(self, runner: Runner) -> bool:
        """Whether a deploy must refuse to remove this runner."""
        return self.stack.deletion_protection and not runner.settings.retired

    def labels(self, role: str, runner: Runner | None = None) -> dict[str, str]:
        of_runner = {names.RUNNER_LABEL: runner.name} if runner else {}
        return {names.FLEET_LABEL: self.id, names.ROLE_LABEL: role, **of_runner}

    @property
    def compute_classes(self) -> dict[str, tuple[str, ...]]:
        """Each class's pools, in order."""
        return {r.compute_class: r.named_pools for r in self.runners.values() if r.compute_class}
