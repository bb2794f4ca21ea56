"""What `privileged`, `nonRoot`, `docker` and `buildkit` each stand for in a runner's config.toml."""

import json

from warmfleet.config.nested import Table
from warmfleet.fleet import names
from warmfleet.fleet.model import Fleet, Runner

# This is the least MTU that a VPC can have, so it is safe under any overlay. Docker's 1500 makes downloads hang.
DOCKER_MTU = 1300
_HOME = "/home/warmfleet"
# A variable cannot depend on whether another is empty, so a script finishes the client's settings. It changes only
# those that the job left alone, and $GITLAB_ENV carries them on to after_script.
DOCKER_CLIENT = """\
warmfleet_set() { export "$1"; echo "$1" >> "$GITLAB_ENV"; } # docker: true follows DOCKER_TLS_CERTDIR
if [ -z "$DOCKER_TLS_VERIFY" ]; then
  if [ "$DOCKER_HOST" = tcp://docker:2376 ]; then warmfleet_set DOCKER_HOST=tcp://docker:2375; fi
  if [ "$DOCKER_CERT_PATH" = /certs/client ]; then warmfleet_set DOCKER_CERT_PATH=; fi
elif [ "$DOCKER_TLS_VERIFY" = "$DOCKER_TLS_CERTDIR" ]; then
  warmfleet_set DOCKER_TLS_VERIFY=1
fi
"""


def parts(runner: Runner) -> list[Table]:
    """Tables to merge into the runner's entry. They come before its `extraConfig`, which can then change them."""
    return [_home(runner), _docker(runner), _buildkit(runner)]


def docker_daemon(fleet: Fleet) -> str:
    """daemon.json for the `docker:dind` service. Its `mtu` alone would not reach the networks that a job creates."""
    mirror = fleet.stack.images.docker_hub_mirror
    settings = {
        "mtu": DOCKER_MTU,
        "default-network-opts": {"bridge": {"com.docker.network.driver.mtu": str(DOCKER_MTU)}},
        **({"registry-mirrors": [mirror]} if mirror else {}),
    }
    return json.dumps(settings, indent=2)


def security(runner: Runner) -> Table:
    """The keys for the entry's `kubernetes` table."""
    if runner.settings.privileged or runner.settings.docker:
        return {"privileged": True}
    if not runner.settings.non_root:
        return {}
    user = {"run_as_non_root": True, "run_as_user": 1000, "run_as_group": 1000, "fs_group": 1000}
    return {
        "allow_privilege_escalation": False,
        "cap_drop": ["ALL"],
        "pod_security_context": user | {"seccomp_profile": {"type": "RuntimeDefault"}},
    }


def _home(runner: Runner) -> Table:
    """The clone runs `git config --global`, and user 1000 has no home in the helper's image."""
    if not runner.settings.non_root:
        return {}
    volume = {"name": "warmfleet-home", "mount_path": _HOME}
    return {"environment": [f"HOME={_HOME}"], "kubernetes": {"volumes": {"empty_dir": [volume]}}}


def _buildkit(runner: Runner) -> Table:
    """BuildKit makes a user namespace and mounts in it, which the default profiles forbid. Only the build may."""
    if not runner.settings.buildkit:
        return {}
    user = {"run_as_non_root": True, "run_as_user": 1000, "run_as_group": 1000}
    profiles = {name: {"type": "Unconfined"} for name in ("seccomp_profile", "app_armor_profile")}
    # The image's own volume would be mounted nosuid and nodev on Container-Optimized OS.
    layers = {"name": "warmfleet-buildkit", "mount_path": "/home/user/.local/share/buildkit"}
    return {
        "environment": ["BUILDKITD_FLAGS=--oci-worker-no-process-sandbox"],  # Its sandbox would need /proc unmasked.
        "kubernetes": {"build_container_security_context": user | profiles, "volumes": {"empty_dir": [layers]}},
    }


def _docker(runner: Runner) -> Table:
    if not runner.settings.docker:
        return {}
    certificates = {"name": "docker-certs", "mount_path": "/certs/client", "medium": "Memory"}
    daemon = {"name": names.DOCKER_DAEMON, "mount_path": "/etc/docker/daemon.json", "sub_path": "daemon.json"}
    return {
        "environment": [
            "DOCKER_HOST=tcp://docker:2376",
            "DOCKER_TLS_CERTDIR=/certs",
            # The daemon reads this too, so it must be empty for a job that turns TLS off with an empty folder.
            "DOCKER_TLS_VERIFY=$DOCKER_TLS_CERTDIR",
            "DOCKER_CERT_PATH=/certs/client",
        ],
        "kubernetes": {"volumes": {"empty_dir": [certificates], "config_map": [daemon]}},
    }
