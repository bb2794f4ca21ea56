"""The manager, and the images of everything that warmfleet itself runs."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from warmfleet import quantity
from warmfleet.config.alerts import MANAGED_PROMETHEUS
from warmfleet.config.extra_config import ManagerToml
from warmfleet.config.placement import Placed
from warmfleet.config.resources import Container
from warmfleet.config.runner import PoolName
from warmfleet.config.surroundings import MAX_ENTRIES, Annotations, Env, HostAlias, SecretKeys
from warmfleet.config.values import Duration, Image, Model, Name, as_text
from warmfleet.errors import refuse

# With no `drainTimeout`: how long a deploy waits for the jobs in its way, and a replaced manager for its own.
DEPLOY_WAIT = "1h"
MANAGER_DRAIN = "24h"


def _version(text: str) -> str:
    match = re.fullmatch(r"v?((\d{1,3})\.(\d{1,3})\.\d{1,3})", text)
    if not match:
        raise refuse(f'"{text[:80]}" is not a release of GitLab Runner.', "Pin one in full, as in 19.3.0.")
    if (int(match[2]), int(match[3])) < (18, 10):
        raise refuse(f"{text} cannot take its tokens from a Secret.", "Use 18.10.0 or later.")
    return match[1]


def _pinned(image: str) -> str:
    if ":" not in image.rpartition("/")[2] or image.endswith(":latest"):
        raise refuse(f'"{image}" is not pinned, so it could change between deploys.', "Give it a version or a digest.")
    return image


def _untagged(image: str) -> str:
    if ":" in image.rpartition("/")[2]:
        raise refuse(f'"{image}" has a tag, but the tag follows manager.version.', "Give the repository alone.")
    return image


def _mirror(url: str) -> str:
    if not re.fullmatch(r"(?:https?://[\w.-]+(?::\d+)?[\w./-]*)?", url, re.ASCII):  # not quoted: it may hold a password
        raise refuse("is not the address of a mirror.", "Write it as https://mirror.example.com, with no login.")
    return url


def _not_zero(duration: str) -> str:
    if not quantity.seconds(duration):
        raise refuse("is zero, so every deploy would kill the running jobs.", "Make it as long as your longest job.")
    return duration


Pinned = Annotated[Image, AfterValidator(_pinned)]
Repository = Annotated[Image, AfterValidator(_untagged)]


class Manager(Placed):
    pool: PoolName | None = None
    """The pool of the manager, the scaler and the watcher: `standard`, unless the manager has its own placement."""
    version: Annotated[str, BeforeValidator(as_text), AfterValidator(_version)] = "19.3.0"
    """The release of GitLab Runner. The helper image follows it."""
    resources: Container = Container()
    """It requests 100m of CPU and 256Mi of memory by default."""
    drain_timeout: Annotated[Duration, AfterValidator(_not_zero)] | None = None
    """How long a deploy waits for the jobs in its way (1h), and a replaced manager for its own jobs (24h)."""
    metrics_namespace: Name = MANAGED_PROMETHEUS
    """The namespace whose pods may scrape its metrics and the watcher's. The default is Managed Prometheus's."""
    env: Env = {}
    """Its variables, such as `HTTPS_PROXY` and `NO_PROXY`. Calls to the cluster never go through a proxy."""
    secrets_from: SecretKeys = {}
    """Like `managerSecrets`, but from Secrets that something else keeps, by the variable's name."""
    host_aliases: list[HostAlias] = Field([], max_length=MAX_ENTRIES)
    """Entries for its hosts file, in Kubernetes' shape."""
    account_annotations: Annotations = {}
    """Annotations of its service account, which give it a cloud identity."""
    extra_config: ManagerToml = ""
    """Global config.toml settings, such as `log_level`."""

    @property
    def wanted_pool(self) -> str | None:
        return self.pool or (None if self.has_own_placement else "standard")


class Images(Model):
    manager: Repository = "registry.gitlab.com/gitlab-org/gitlab-runner"
    """The manager's repository, with no tag."""
    helper: Repository = "registry.gitlab.com/gitlab-org/gitlab-runner/gitlab-runner-helper"
    """The helper's repository, with no tag."""
    pause: Pinned = "registry.k8s.io/pause:3.10"
    """For pause pods."""
    python: Pinned = "docker.io/library/python:3.13.7-alpine3.22"
    """For our own programs, such as the scaler and the watcher: any Python from 3.11 on that has time zone data."""
    job: Pinned = "docker.io/library/alpine:3.22"
    """For jobs that name no image."""
    docker_hub_mirror: Annotated[str, AfterValidator(_mirror)] = "https://mirror.gcr.io"
    """Where Docker-in-Docker looks first for Docker Hub's images. Empty means nowhere."""
