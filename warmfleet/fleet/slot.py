"""The room that one job takes: build + helper + services. A pause pod holds exactly this much."""

from typing import Any

from warmfleet.config.runner import Runner as RunnerSettings
from warmfleet.quantity import Resources

# Without a request for disk, the scheduler packs more jobs on a node than its disk holds.
DEFAULT_REQUESTS = {
    "build": {"cpu": "1", "memory": "2Gi", "ephemeral-storage": "2Gi"},
    "helper": {"cpu": "100m", "memory": "256Mi", "ephemeral-storage": "256Mi"},
    "service": {"cpu": "250m", "memory": "512Mi", "ephemeral-storage": "512Mi"},
}
# Docker's daemon does the building, and keeps the layers.
DOCKER_SERVICE = {"cpu": "1", "memory": "2Gi", "ephemeral-storage": "10Gi"}
BUILDKIT_BUILD = DOCKER_SERVICE  # Its daemon runs in the job's own container.
MANAGER = {"cpu": "100m", "memory": "256Mi"}


def requests(runner: RunnerSettings, service_count: int) -> dict[str, dict[str, str]]:
    """What each kind of container requests.

    Nothing adds our defaults to an external runner's jobs, so they stand in only if the stack gives no size at all.
    """
    if runner.external:
        written = {name: getattr(runner.resources, name).requests_or({}) for name in DEFAULT_REQUESTS}
        if total(written, service_count, runner.gpus) != Resources():
            return written
    defaults = dict(DEFAULT_REQUESTS)
    if runner.docker:
        defaults["service"] = DOCKER_SERVICE
    if runner.buildkit:
        defaults["build"] = BUILDKIT_BUILD
    return {name: getattr(runner.resources, name).requests_or(default) for name, default in defaults.items()}


def services(runner: RunnerSettings, kubernetes: dict[str, Any]) -> int:
    """How many services a slot covers: at least those that `extraConfig` gives every job, and by default Docker's."""
    always = kubernetes.get("services", ())
    if runner.warm.services is not None:
        return max(runner.warm.services, len(always))
    has_dind = any("dind" in each.get("name", "") for each in always)
    return len(always) + 1 if runner.docker and not has_dind else len(always)


def total(each: dict[str, dict[str, str]], service_count: int, gpus: int = 0) -> Resources:
    """What a whole job requests. Its init container has the helper's requests, and so never adds to the sum."""
    build, helper, service = (Resources.of(each[name]) for name in ("build", "helper", "service"))
    return build + helper + service * service_count + Resources(gpus=gpus)
