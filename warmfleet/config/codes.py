"""A code for each problem that a stack can have. Stack files and scripts name them, so none is ever renamed."""

from enum import Enum, unique
from typing import Annotated

from pydantic import AfterValidator, WithJsonSchema

from warmfleet.errors import Problem, nearest, refuse


class Code(Enum):
    """A member's name is its code, and its value is what docs/problems.md says of it."""

    @property
    def code(self) -> str:
        return self.name.lower().replace("_", "-")

    def at(self, path: str, cause: str, fix: str = "") -> Problem:
        return Problem(path, cause, fix, warning=isinstance(self, Warn), code=self.code)


@unique
class Error(Code):
    CACHE_UNUSABLE = "The cache in `extraConfig` has no type that GitLab Runner knows, or no bucket."
    CLASS_CONFLICT = "A `computeClass` lacks pools, shares one with another class, or clashes with a selector."
    CLUSTER_UNFIT = "An existing cluster lacks something that the fleet relies on."
    CONFLICTING_SETTINGS = "Two settings cannot both hold."
    INVALID_SECRET = "A secret is missing, malformed or in plain text."
    INVALID_SETTING = "A key is unknown, or its value has the wrong form."
    JOB_TOO_LARGE = "A job does not fit on the nodes of one of its pools."
    JOBS_BESIDE_MANAGER = "Jobs can land on the manager's pool."
    MANAGER_NO_NODE = "The manager has no node that is large enough and stays up."
    MIXED_ARCHITECTURES = "A runner can reach both amd64 and arm64 nodes."
    NAME_CLASH = "A name cannot be told apart from another, or is one that Pulumi reserves."
    NAT_EXHAUSTED = "The fixed NAT addresses cannot serve as many nodes as the pools can have."
    NO_DNS = "No pool is open to GKE's own pods."
    NO_POOL = "A runner's jobs can reach no pool."
    NODES_LACK_FEATURE = "A runner needs something that its nodes do not have."
    NOT_IN_THIS_MODE = "A setting asks for something that this `cluster.mode` cannot make."
    OVER_LIMIT = "The fleet is larger than its network or a ConfigMap can hold."
    POLICY_NEVER_MATCHES = "A policy's dates and periods have no minute in common."
    POLICY_SHADOWED = "A later policy wins whenever this one matches."
    PRIVILEGED_SHARES_POOL = "A privileged runner shares a pool with another runner."
    SLOTS_DO_NOT_FIT = "The pools cannot hold the warm slots that the policies ask for."
    WRONG_LOCATION = "The project or region is missing, or a zone is outside the region."


@unique
class Warn(Code):
    AFFINITY_SKIPS_SLOTS = "A required pod affinity may keep a job from a warm slot."
    CHECK_CUT_SHORT = "The schedules are too many or too long to be checked in full."
    CACHE_WITHOUT_KEY = "A cache needs a key or an identity, and the manager has neither."
    CLUSTER_NO_METRICS = "The cluster to attach to has no Managed Prometheus."
    CLUSTER_SPREADS_PODS = "The cluster to attach to keeps nodes for longer than the costs assume."
    ENVIRONMENT_NOT_SEEN = "The stack file imports an ESC environment, which only Pulumi can open."
    FORECASTS_COMPETE = "Forecasts that peak together would not fit on the pools that they share."
    GPU_ZONES_UNSET = "A GPU pool names no zones, and not every zone has every GPU."
    HOST_ACCESS = "`extraConfig` gives jobs a hold on their node."
    IDLE_COUNT_TOO_HIGH = "An `idleCount` is above `maxPods` or `concurrent`."
    JOBS_DO_NOT_FIT = "More jobs may start than the pools hold."
    LARGE_JOB_WAITS = "A job with a service, or at its ceilings, fits on none of its pools."
    MANAGER_POOL_TIGHT = "GKE's own pods may crowd the manager out once the job pools have grown."
    NAT_TIGHT = "The fixed NAT addresses may run out of ports when all nodes are busy."
    NODE_UNDERUSED = "A full node leaves much of its CPU and memory unused."
    NON_ROOT_WEAKENED = "`extraConfig` asks for more than `nonRoot` allows."
    ONE_MINUTE_PERIOD = "A period covers single minutes."
    ORDER_NOT_KEPT = "The autoscaler grows a cheaper pool than the one that a runner prefers."
    OTHER_NODES_ONLY = "A runner can reach none of this stack's pools, only other nodes of the cluster."
    POOL_RULED_OUT = "A runner names a pool that its jobs cannot use, or its placement allows such a pool."
    POOLS_OVERBOOKED = "The runners that share some pools may start more jobs between them than those hold."
    PRIVATE_ENDPOINT = "Pulumi must run inside a VPC that only this stack creates."
    PRIVILEGED_MAY_SHARE = "A privileged runner may share nodes with others, or does until a retired runner is gone."
    PROJECT_PLACEHOLDER = "`gcp:project` is not a project ID."
    REGION_UNUSED = "`cluster.location` is not in `gcp:region`."
    RUNTIME_MAY_BE_MISSING = "A `runtimeClassName` may need a runtime that the stack's own pools lack."
    SHORT_POLL_TIMEOUT = "A job may fail while its node boots."
    SLOTS_CROWDED_OUT = "Warm slots fit only if other runners' slots happen to go to other pools."
    SLOTS_SHARED = "Another runner's jobs can take this one's warm slots."
    SYSTEM_PODS_KEEP_NODE = "GKE's own pods can keep a job pool's node up all night."
    TIGHT_FIT = "Something fits only if GKE's agents take less of a node than is usual."
    UNKNOWN_LABEL = "A selector names a label that is close to one of GKE's."
    UNKNOWN_MACHINE = "A machine type is close to a known one."
    UNKNOWN_RUNNER_KEY = "`extraConfig` has a key that GitLab Runner does not know."
    UNREAD_KEY = "One of warmfleet's keys is in the project's namespace."
    UNUSED_TOKEN = "A token belongs to no runner."


_WARNINGS = [each.code for each in Warn]


def _acceptable(code: str) -> str:
    if code in (each.code for each in Error):
        raise refuse(f'"{code}" is an error, and only a warning can be accepted.', "Remove it, and fix the cause.")
    if code not in _WARNINGS:
        match = nearest(code, _WARNINGS)
        fix = f'Did you mean "{match}"?' if match else "Use the code that a warning shows in brackets."
        raise refuse(f'"{code[:80]}" is not the code of a warning.', fix)
    return code


WarningCode = Annotated[str, AfterValidator(_acceptable), WithJsonSchema({"type": "string", "enum": _WARNINGS})]
