"""The manager's config.toml. It holds no secret: each is a `${…}` variable, or else a placeholder.

The placeholders, or blanks, are filled in inside the manager's pod by `warmfleet.incluster.fill`.
"""

from typing import Any

import tomli_w

from warmfleet import quantity
from warmfleet.config import extra_config
from warmfleet.config.nested import Table, as_list
from warmfleet.config.placement import Toleration
from warmfleet.config.toml_keys import RESOURCE_STEMS
from warmfleet.fleet import names
from warmfleet.fleet.manager import cache, pod_patch, presets, surroundings
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.incluster.fill import blank
from warmfleet.incluster.watcher.pods import PIPELINE

DIRECTORY = "/etc/gitlab-runner"
METRICS_PORT = 9252
NEVER_EVICT = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
# The autoscaler may wait 15 minutes on a spot pool that is out of stock before it tries the next,
# and that node must then boot and pull its images.
POLL_TIMEOUT = 1800
# The manager reads each running job's pod at every poll. With more jobs than this, it polls at its default of 3 s.
_MOST_JOBS_POLLED_EACH_SECOND = 200


def render(fleet: Fleet) -> str:
    runners = fleet.active_runners
    config = {
        # Waiting on GitLab for a job takes up one of these, so each runner gets one more than its limit.
        "concurrent": max(1, sum(runner.settings.concurrent + 1 for runner in runners)),
        "listen_address": f":{METRICS_PORT}",
        **extra_config.manager_table(fleet.manager.settings.extra_config),
        "runners": [entry(fleet, runner) for runner in runners],
    }
    return tomli_w.dumps(config)


def entry(fleet: Fleet, runner: Runner) -> Table:
    """One `[[runners]]` table."""
    token, priority = names.token_variable(runner.name), runner.settings.priority
    table: Table = {
        "name": runner.name,
        "url": fleet.stack.gitlab_url,
        # A variable never changes while the manager runs, so a token that something else rotates is filled in.
        "token": blank(token) if runner.settings.token_from else f"${{{token}}}",
        "executor": "kubernetes",
        "limit": runner.settings.concurrent,
        "request_concurrency": 4,
        **({"tls-ca-file": f"{DIRECTORY}/ca.crt"} if fleet.stack.gitlab_ca else {}),
        # This flag ends a pod whose manager has died. No job can turn off a flag that is set here.
        "feature_flags": {"FF_USE_POD_ACTIVE_DEADLINE_SECONDS": True},
        "kubernetes": {
            "namespace": runner.namespace,
            "image": runner.image,
            "helper_image": runner.helper_image,
            "service_account": names.JOB_ACCOUNT,
            "automount_service_account_token": runner.settings.kubernetes_token,
            "poll_timeout": POLL_TIMEOUT,
            **_poll_interval(fleet),
            **_resources(runner),
            **placement(runner),
            **presets.security(runner),
            **({"priority_class_name": names.priority_class(fleet.id, priority)} if priority else {}),
            "pod_labels": fleet.labels("job", runner)
            | surroundings.identity_labels(runner.settings.account_annotations),
            # The pod names its job but not its pipeline, which the watcher's forecast goes by.
            "pod_annotations": NEVER_EVICT | {PIPELINE: "$CI_PIPELINE_ID"},
        },
    }
    for part in (*presets.parts(runner), runner.extra, pod_patch.settings(runner)):
        table = _merged(table, part)
    if store := cache.table(fleet, runner):
        table["cache"] = store
    table["kubernetes"] |= _pull_policies(table["kubernetes"])
    if runner.settings.docker and table.get("shell") not in ("pwsh", "powershell"):
        table["pre_build_script"] = presets.DOCKER_CLIENT + table.get("pre_build_script", "")
    if runner.pull_secrets:
        table["kubernetes"]["image_pull_secrets"] = list(runner.pull_secrets)
    return table


def default_pull_policies(kubernetes: Table) -> list[str]:
    """The pull policies of a job that names none. An empty one leaves the choice to Kubernetes."""
    return as_list(kubernetes.get("pull_policy") or "")


def _pull_policies(kubernetes: Table) -> Table:
    """GitLab Runner fails a job whose pull policy is not allowed, and by itself allows only the default."""
    default = default_pull_policies(kubernetes)
    if allowed := kubernetes.get("allowed_pull_policies"):
        if default == [""] and "" not in allowed:
            return {"pull_policy": allowed}  # Otherwise a job that names no policy would fail.
        return {}
    # Whoever sets `always` or `never` means to limit which images a job can get.
    also = ["always", "if-not-present"] if "" in default or "if-not-present" in default else []
    return {"allowed_pull_policies": [*default, *(policy for policy in also if policy not in default)]}


def _poll_interval(fleet: Fleet) -> Table:
    """Polling often starts jobs sooner, since a job starts only at the first poll after its pod does."""
    jobs = sum(runner.settings.concurrent for runner in fleet.active_runners)
    return {"poll_interval": 1} if jobs <= _MOST_JOBS_POLLED_EACH_SECOND else {}


def _resources(runner: Runner) -> Table:
    table = {}
    for (container, amount), stem in RESOURCE_STEMS.items():
        settings = getattr(runner.settings.resources, container)
        limit, ceiling = settings.limits.plain().get(amount), settings.ceiling.plain().get(amount)
        table[f"{stem}_request"] = runner.requests[container][amount]
        if limit:
            table[f"{stem}_limit"] = limit
        if ceiling:
            table[f"{stem}_request_overwrite_max_allowed"] = ceiling
            table[f"{stem}_limit_overwrite_max_allowed"] = max(ceiling, limit or ceiling, key=quantity.parse)
    return table


def placement(runner: Runner) -> Table:
    """The keys of `[runners.kubernetes]` that say where a job's pod may go."""

    def key(toleration: Toleration) -> str:
        return f"{toleration.key}={toleration.value}" if toleration.operator == "Equal" else toleration.key or ""

    where = runner.placement
    affinities = {
        "node_affinity": where.node_affinity,
        "pod_affinity": runner.settings.pod_affinity,
        "pod_anti_affinity": runner.settings.pod_anti_affinity,
    }
    table = {
        "runtime_class_name": where.runtime_class,
        "node_selector": dict(sorted(where.node_selector.items())),
        "node_tolerations": {key(each): each.effect or "" for each in where.tolerations},
        "affinity": {name: each.plain(by_alias=False) for name, each in affinities.items() if each and each.plain()},
    }
    return {name: value for name, value in table.items() if value}


def _merged(base: Any, more: Any) -> Any:
    """Tables are merged, arrays are joined, and otherwise the later value wins."""
    if isinstance(base, dict) and isinstance(more, dict):
        return base | {key: _merged(base.get(key), value) for key, value in more.items()}
    return base + more if isinstance(base, list) and isinstance(more, list) else more
