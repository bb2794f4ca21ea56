"""Builds the fleet that a stack means. Nothing here refuses a stack: `checks` judges what was built."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from warmfleet import quantity
from warmfleet.config import extra_config, secrets
from warmfleet.config.manager import DEPLOY_WAIT, MANAGER_DRAIN, Images
from warmfleet.config.placement import Taint
from warmfleet.config.runner import Runner as RunnerSettings
from warmfleet.config.source import Source
from warmfleet.config.stack import Stack
from warmfleet.fleet import anti_affinity, names, node_labels, schedule, security, slot
from warmfleet.fleet.model import Fleet, Manager, Runner
from warmfleet.fleet.placement import Placement
from warmfleet.fleet.pools import GPU_TAINT, JOBS_TAINT, SYSTEM_TAINT, Pool, possible_zones
from warmfleet.incluster.schedule import Schedule
from warmfleet.quantity import Resources


def fleet_of(stack: Stack, source: Source, fleet_id: str, daemonsets: Resources) -> Fleet:
    """`daemonsets` is what GKE's agents are taken to need of each node."""
    project, location, pools = "", "", {}
    if stack.cluster.mode != "kubeconfig":
        project = str(source.get("gcp:project") or "")
        location = stack.cluster.location or str(source.get("gcp:region") or "")
        pools = _pools(stack, fleet_id, location, daemonsets)
    fleet = Fleet(fleet_id, stack, project, location, pools, _manager(stack, pools, source), {})
    return replace(fleet, runners={name: _runner(fleet, name, source) for name in sorted(stack.runners)})


def _named_pools(runner: RunnerSettings, pools: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in runner.wanted_pools if name in pools)


def _compute_class(runner: RunnerSettings, pools: Iterable[str], fleet_id: str) -> str | None:
    """A class is named for its set of pools, so runners can share it, and a new order relabels no node."""
    named = _named_pools(runner, pools)
    return names.fit(f"{fleet_id}-{'-'.join(sorted(named))}", 63) if runner.compute_class and named else None


def _pools(stack: Stack, fleet_id: str, location: str, daemonsets: Resources) -> dict[str, Pool]:
    declared = stack.pools or {}
    classes = {
        pool: name
        for runner in stack.runners.values()
        if (name := _compute_class(runner, declared, fleet_id))
        for pool in _named_pools(runner, declared)
    }
    is_a_zone = location.count("-") == 2
    zones = (location,) if is_a_zone else possible_zones(location)
    placements = [Placement.written(each) for each in (stack.manager, *stack.runners.values())]
    selected = {label for placement in placements for label in placement.labels}

    pools = {}
    for name, settings in sorted(declared.items()):
        labels = settings.labels | {names.FLEET_LABEL: fleet_id, names.POOL_LABEL: name}
        pool = Pool(
            name,
            settings,
            labels,
            taints=(),
            zones=tuple(settings.zones) or zones,
            selected_labels=tuple(sorted(selected & settings.labels.keys())),
        )
        default_taint = SYSTEM_TAINT if _is_for_manager(stack, pool) else JOBS_TAINT
        taints = [default_taint] if settings.taints is None else list(settings.taints)
        if name in classes:
            labels = labels | {node_labels.COMPUTE_CLASS: classes[name]}
            taints.append(Taint(key=node_labels.COMPUTE_CLASS, value=classes[name], effect="NoSchedule"))
        pools[name] = replace(pool, labels=labels, taints=tuple(taints), daemonsets=daemonsets)
    return pools


def _is_for_manager(stack: Stack, pool: Pool) -> bool:
    """Whether the manager names this pool or, with placement of its own, selects it and can stay on it."""
    if stack.manager.wanted_pool:
        return pool.name == stack.manager.wanted_pool
    placement = Placement.written(stack.manager)
    is_selected = bool(placement.node_selector or placement.required) and not placement.why_not_by_labels(pool)
    return is_selected and not pool.settings.spot and pool.settings.min_nodes > 0


def _manager(stack: Stack, pools: dict[str, Pool], source: Source) -> Manager:
    settings = stack.manager
    placement = Placement.written(settings)
    if (name := stack.manager.wanted_pool) in pools:
        placement = Placement.on([pools[name]]) & placement
    elif any(SYSTEM_TAINT in pool.taints for pool in pools.values()):
        placement &= Placement(tolerations=(SYSTEM_TAINT.toleration(),))
    reachable = tuple(pool for pool in pools.values() if not placement.why_not(pool))
    return Manager(
        settings=settings,
        placement=placement.pinned_to(reachable),
        pools=reachable,
        image=f"{stack.images.manager}:alpine-v{settings.version}",
        requests=settings.resources.requests_or(slot.MANAGER),
        drain_seconds=quantity.seconds(settings.drain_timeout or MANAGER_DRAIN),
        wait_seconds=quantity.seconds(settings.drain_timeout or DEPLOY_WAIT),
        registries=_mirrors(stack.images, ("manager", "python"), source),
        own_secrets=tuple(sorted(secrets.table(source, "managerSecrets"))),
    )


def _runner(fleet: Fleet, name: str, source: Source) -> Runner:
    settings, images = fleet.stack.runners[name], fleet.stack.images
    extra = extra_config.runner_table(settings.extra_config)
    kubernetes = extra.get("kubernetes", {})

    named = _named_pools(settings, fleet.pools)
    compute_class = _compute_class(settings, fleet.pools, fleet.id)
    placement = _placement(settings, [fleet.pools[pool] for pool in named], compute_class)
    reachable = _reachable(fleet, named, placement)
    arch = _architecture(placement, reachable)

    services = slot.services(settings, kubernetes)
    requests = slot.requests(settings, services)
    registries = tuple(sorted({*_mirrors(images, ("helper", "pause", "job"), source), *settings.registries}))
    our_pull_secrets = [names.REGISTRY_LOGINS] if registries else []

    if external := settings.external:
        namespace = names.pause_namespace(fleet.id, name)
        jobs_namespace, job_labels = external.namespace, external.labels
    else:
        namespace = jobs_namespace = names.fit(f"{fleet.id}-{name}", 63)
        job_labels = {**kubernetes.get("pod_labels", {}), **fleet.labels("job"), names.RUNNER_LABEL: name}

    return Runner(
        name=name,
        settings=settings,
        namespace=namespace,
        placement=placement.pinned_to(reachable),
        requests=requests,
        services=services,
        slot=slot.total(requests, services, settings.gpus),
        schedule=Schedule(()) if settings.retired else schedule.of(settings.warm, settings.most_jobs),
        named_pools=named,
        reachable=tuple(reachable),
        arch=arch,
        image=settings.image or images.job,
        helper_image=kubernetes.get("helper_image") or _helper_image(fleet, arch, extra),
        extra=extra,
        pod_security=security.level(settings, kubernetes),
        registries=registries,
        pull_secrets=(*our_pull_secrets, *kubernetes.get("image_pull_secrets", ())),
        has_job_secrets=bool(secrets.table(source, "jobSecrets").get(name)),
        cache_bucket=_cache_bucket(fleet, name, extra),
        compute_class=compute_class,
        one_job_per=anti_affinity.one_job_per(settings.pod_anti_affinity, name, job_labels, jobs_namespace),
    )


def _placement(runner: RunnerSettings, pools: list[Pool], compute_class: str | None) -> Placement:
    placement = Placement.written(runner, runner.runtime_class_name)
    if pools:
        placement = Placement.on(pools) & placement
    if compute_class:
        placement &= Placement(node_selector={node_labels.COMPUTE_CLASS: compute_class})
    if runner.gpus:
        placement &= Placement(tolerations=(GPU_TAINT.toleration(),))
    return placement


def _reachable(fleet: Fleet, named: tuple[str, ...], placement: Placement) -> list[Pool]:
    """The pools that a placement allows: in the order in which they are named, or else by its preferences."""
    if named:
        return [fleet.pools[name] for name in named if not placement.why_not(fleet.pools[name])]
    allowed = [pool for pool in fleet.pools.values() if not placement.why_not(pool)]
    return sorted(allowed, key=lambda pool: (-placement.score(pool), not pool.settings.spot))


def _architecture(placement: Placement, reachable: list[Pool]) -> str:
    if reachable:
        return reachable[0].arch
    only_arm = placement.allows(node_labels.ARCH, "arm64") and not placement.allows(node_labels.ARCH, "amd64")
    return "arm64" if only_arm else "amd64"


def _cache_bucket(fleet: Fleet, name: str, extra: dict[str, Any]) -> str | None:
    """A runner of ours on GKE gets a bucket, unless it wants no cache, brings its own, or uses another runner's."""
    settings = fleet.stack.runners[name]
    if fleet.mode == "kubeconfig" or settings.external or not settings.cache_days:
        return None
    if extra.get("cache", {}).get("Type") or settings.cache_of not in (None, name):
        return None
    return names.cache_bucket(fleet.project, fleet.id, name)


def _helper_image(fleet: Fleet, arch: str, extra: dict[str, Any]) -> str:
    """We always name the image, since GitLab Runner would take the x86 one on any node that was chosen by affinity."""
    parts = ["x86_64" if arch == "amd64" else arch, f"v{fleet.manager.settings.version}"]
    if (flavor := extra.get("kubernetes", {}).get("helper_image_flavor", "")) not in ("", "alpine"):
        parts.insert(0, flavor)
    if extra.get("shell") == "pwsh":
        parts.append("pwsh")
    return f"{fleet.stack.images.helper}:{'-'.join(parts)}"


def _mirrors(images: Images, keys: Iterable[str], source: Source) -> tuple[str, ...]:
    """The registries, of those with a login, at which the stack points these `images`. The defaults need no login."""

    def host(image: str) -> str:
        first, slash, _ = image.partition("/")
        return first if slash and ("." in first or ":" in first) else "docker.io"

    hosts = {host(getattr(images, key)) for key in keys if getattr(images, key) != Images.model_fields[key].default}
    return tuple(sorted(hosts.intersection(secrets.table(source, "registryLogins"))))
