"""Names that keep two stacks apart and fit Google's and Kubernetes' limits. Users' Pulumi state holds each one."""

import hashlib
import re

FLEET_LABEL = "warmfleet/fleet"
POOL_LABEL = "warmfleet/pool"
REVISION_LABEL = "warmfleet/pool-revision"
RUNNER_LABEL = "warmfleet/runner"
ROLE_LABEL = "warmfleet/role"  # job, pause, or the name of one of our own programs
RUNNER_NAME_LABEL = "manager.runner.gitlab.com/name"  # GitLab Runner gives it to each job pod
POD_SECURITY_LABEL = "pod-security.kubernetes.io/enforce"
NAT_ANNOTATION = "warmfleet/nat"  # on the manager's namespace
JOBS_ANNOTATION = "warmfleet/jobs"  # on an external runner's pause namespace: the API path that lists its job pods
PAUSE_PRIORITY = -10  # the lowest for which the autoscaler still adds a node

# The names of objects in a runner's namespace.
JOB_ACCOUNT = "job"
JOB_SECRETS = "job-secrets"
REGISTRY_LOGINS = "registry-logins"
DOCKER_DAEMON = "docker-daemon"


def digest(*parts: str, length: int = 6) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:length]


def fleet_id(project: str, stack: str, name: str) -> str:
    """An id has at most 22 characters, which leaves a service account's name room for its purpose."""
    readable = _slug(stack)[:12].strip("-")
    return "-".join(filter(None, ["wf", readable, digest(project, stack, name)]))


def fit(name: str, limit: int) -> str:
    """The name itself if it is a short enough DNS label, or else its start and a digest of the whole."""
    slug = _slug(name)
    if slug == name and len(name) <= limit and name[0].isalpha():
        return name
    start = slug if slug[:1].isalpha() else f"wf-{slug}"
    return f"{start[: limit - 7].rstrip('-')}-{digest(name)}"


def pause_namespace(fleet: str, runner: str) -> str:
    """Where an external runner's pause pods live. The dots make it end in a digest, unlike any job namespace."""
    return fit(f"{fleet}.{runner}.warm", 63)


def account_id(fleet: str, purpose: str) -> str:
    return fit(f"{fleet}-{purpose}", 30)


def cache_bucket(gcp_project: str, fleet: str, runner: str) -> str:
    """Bucket names are global, and may not resemble Google's own."""
    readable = re.sub("g[o0][o0]g", "g", fit(f"{fleet}-{runner}", 46))
    return f"{readable}-cache-{digest(gcp_project, fleet, runner, length=10)}"


def is_cache_bucket(name: str) -> bool:
    return bool(re.search(r"-cache-[0-9a-f]{10}$", name))


def priority_class(fleet: str, priority: int) -> str:
    """A PriorityClass is named for its value, which Kubernetes does not let change."""
    return f"{fleet}-jobs-{priority}"


def pause_priority_class(fleet: str) -> str:
    return f"{fleet}-pause"


def token_variable(runner: str) -> str:
    return f"RUNNER_TOKEN_{runner.upper().replace('-', '_')}"


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
