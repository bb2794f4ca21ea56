"""Do a runner's settings agree with each other and with the stack?"""

from collections import Counter
from collections.abc import Iterator

from warmfleet.config import extra_config, pod_spec
from warmfleet.config.codes import Error, Warn
from warmfleet.config.nested import Table
from warmfleet.config.toml_keys import SECURITY_CONTEXTS
from warmfleet.errors import Problem
from warmfleet.fleet import node_labels, security
from warmfleet.fleet.manager import config_toml
from warmfleet.fleet.model import Fleet, Runner


def problems(fleet: Fleet, runner: Runner) -> Iterator[Problem]:
    path = f"runners.{runner.name}"
    yield from _presets(fleet, runner, path)
    if fleet.mode == "kubeconfig":
        yield from _needing_google(runner, path)
    if runner.is_warm:
        yield from _pod_affinities(runner, path)
    if runner.extra and not runner.settings.external:  # An external runner has no entry in config.toml to check.
        yield from _extra_config(fleet, runner, f"{path}.extraConfig")


def _presets(fleet: Fleet, runner: Runner, path: str) -> Iterator[Problem]:
    settings = runner.settings
    if settings.non_root and (settings.privileged or settings.docker):
        yield Error.CONFLICTING_SETTINGS.at(
            f"{path}.nonRoot", "cannot be set with privileged or docker.", "Remove one of them."
        )
    if settings.buildkit and (settings.non_root or settings.privileged or settings.docker):
        cause = "cannot be set with nonRoot, privileged or docker."
        yield Error.CONFLICTING_SETTINGS.at(f"{path}.buildkit", cause, "Give image builds a runner of their own.")
    for key, is_set in (("nonRoot", settings.non_root), ("buildkit", settings.buildkit)):
        if is_set and fleet.manager.settings.version.startswith("18.10."):
            cause = "needs a seccomp profile, which 18.10 cannot set."
            yield Error.CONFLICTING_SETTINGS.at(f"{path}.{key}", cause, "Raise manager.version.")


def _needing_google(runner: Runner, path: str) -> Iterator[Problem]:
    settings = runner.settings
    if settings.google_identity is True:
        cause = "cannot make an account in kubeconfig mode."
        fix = "Give the address of one, and bind it yourself."
        yield Error.NOT_IN_THIS_MODE.at(f"{path}.googleIdentity", cause, fix)
    if settings.cache_days and "cache_days" in settings.model_fields_set:
        cause = "cannot make a bucket in kubeconfig mode."
        fix = "Remove it. For a cache of your own, use extraConfig."
        yield Error.NOT_IN_THIS_MODE.at(f"{path}.cacheDays", cause, fix)


def _pod_affinities(runner: Runner, path: str) -> Iterator[Problem]:
    """Pause pods carry no pod affinity of the runner's, unless all that it asks for is one job on each node."""
    settings = runner.settings
    for key, affinity in (("podAffinity", settings.pod_affinity), ("podAntiAffinity", settings.pod_anti_affinity)):
        terms = affinity.required_during_scheduling_ignored_during_execution if affinity else []
        slots_follow_it = key == "podAntiAffinity" and len(terms) == 1 and runner.one_job_per == node_labels.HOSTNAME
        if terms and not slots_follow_it:
            cause = "is required, so a job may be unable to use a warm slot."
            yield Warn.AFFINITY_SKIPS_SLOTS.at(f"{path}.{key}", cause, "Make it preferred.")


def _extra_config(fleet: Fleet, runner: Runner, path: str) -> Iterator[Problem]:
    for problem in extra_config.runner_problems(runner.extra):
        yield extra_config.reported_at(path, problem)
    kubernetes = config_toml.entry(fleet, runner)["kubernetes"]
    yield from _security(runner, kubernetes, path)
    yield from _images(runner, kubernetes, path)
    if kubernetes["poll_timeout"] < 600 and (fleet.pools or runner.is_warm):
        cause = f"a poll_timeout of {kubernetes['poll_timeout']} s can fail a job while its node boots."
        yield Warn.SHORT_POLL_TIMEOUT.at(path, cause, f"Remove it to get {config_toml.POLL_TIMEOUT} s.")
    yield from _mounts(kubernetes, path)


def _security(runner: Runner, kubernetes: Table, path: str) -> Iterator[Problem]:
    access = list(security.host_access(runner.extra_kubernetes))
    if access and not kubernetes.get("privileged"):
        cause = f"{access[0]} gives jobs a hold on their node, so the runner counts as privileged."
        yield Warn.HOST_ACCESS.at(path, cause, "Remove it if they can do without.")
    if runner.settings.non_root and runner.pod_security == "baseline":
        cause = "asks for more than nonRoot allows, so the namespace enforces only the baseline level."
        yield Warn.NON_ROOT_WEAKENED.at(path, cause, "Remove that, or nonRoot.")
    if runner.pod_security == "restricted":
        for kind, own in pod_spec.RUNNERS_OWN.items():
            if any(each["name"] not in own for each in pod_spec.containers(runner.patches, kind)):
                cause = f"a pod_spec adds to the pod's {kind}, and nonRoot would not admit that container."
                yield Error.CONFLICTING_SETTINGS.at(path, cause, "Make it a service, or remove nonRoot.")
    for name in SECURITY_CONTEXTS:
        context = kubernetes.get("pod_security_context", {}) | kubernetes.get(name, {})
        if name in kubernetes and context.get("run_as_user") == 0 and context.get("run_as_non_root"):
            yield Error.CONFLICTING_SETTINGS.at(
                path, f"{name} runs as root where that is forbidden, so no job could start.", "Remove run_as_user."
            )


def _images(runner: Runner, kubernetes: Table, path: str) -> Iterator[Problem]:
    if runner.registries and kubernetes.get("use_service_account_image_pull_secrets"):
        cause = "use_service_account_image_pull_secrets would drop the runner's registry logins."
        yield Error.CONFLICTING_SETTINGS.at(path, cause, "Remove it.")
    other_arch = "x86_64" if runner.arch == "arm64" else "arm64"
    if runner.pools and other_arch in runner.helper_image.rpartition(":")[2]:
        yield Error.CONFLICTING_SETTINGS.at(
            path, f"helper_image is not for {runner.arch}, which its pools are.", "Remove it, or use images.helper."
        )
    if not any(each in kubernetes["allowed_pull_policies"] for each in config_toml.default_pull_policies(kubernetes)):
        cause = "allowed_pull_policies does not allow the runner's own pull_policy, so jobs that name none would fail."
        yield Error.CONFLICTING_SETTINGS.at(path, cause, "Add it to the list.")


def _mounts(kubernetes: Table, path: str) -> Iterator[Problem]:
    volumes = [each for kind in kubernetes.get("volumes", {}).values() if isinstance(kind, list) for each in kind]
    mounts = Counter(str(each["mount_path"]) for each in volumes if isinstance(each, dict) and "mount_path" in each)
    for mount, count in mounts.items():
        if count > 1:
            fix = "Keep one. docker: true mounts /certs/client and /etc/docker/daemon.json itself."
            yield Error.CONFLICTING_SETTINGS.at(
                path, f"{count} volumes are mounted at {mount}, so no job could start.", fix
            )
