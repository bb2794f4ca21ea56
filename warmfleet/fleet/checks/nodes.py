"""Does a runner count on something that the nodes of our own pools lack? They run containerd, with runc alone."""

from collections.abc import Iterator

from warmfleet.config.codes import Error, Warn
from warmfleet.errors import Problem
from warmfleet.fleet.model import Fleet, Runner


def problems(fleet: Fleet, runner: Runner) -> Iterator[Problem]:
    if not fleet.keeps_to_our_pools(runner):
        return
    if wanted := runner.settings.runtime_class_name:
        path = f"runners.{runner.name}.runtimeClassName"
        fix = "Remove it, or select nodes that have this runtime in a cluster that you attach to."
        if wanted == "gvisor":
            yield Error.NODES_LACK_FEATURE.at(path, "needs GKE Sandbox nodes, which warmfleet's pools are not.", fix)
        elif fleet.mode == "create":
            cause = f'a cluster that warmfleet creates has no class "{wanted}", so no job could start.'
            yield Error.NODES_LACK_FEATURE.at(path, cause, fix)
        else:
            cause = f'"{wanted}" works only if its handler is runc: the nodes of warmfleet\'s pools have no other.'
            yield Warn.RUNTIME_MAY_BE_MISSING.at(path, cause, fix)
    for volume in runner.extra_kubernetes.get("volumes", {}).get("host_path", ()):
        # GitLab Runner takes the mount's own path if the volume gives none on the host.
        if str(volume.get("host_path") or volume.get("mount_path")).endswith("/docker.sock"):
            cause = "mounts the node's Docker socket, but the nodes of warmfleet's pools run no Docker."
            fix = "Remove the volume, and set docker: true to build with a docker:dind service."
            yield Error.NODES_LACK_FEATURE.at(f"runners.{runner.name}.extraConfig", cause, fix)
