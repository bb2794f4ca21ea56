"""A runner: one token in GitLab, one placement and one slot."""

from typing import Annotated

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from warmfleet.config.codes import WarningCode
from warmfleet.config.external import External
from warmfleet.config.extra_config import RunnerToml
from warmfleet.config.placement import Placed, PodAffinity
from warmfleet.config.pool import JOB_POOLS
from warmfleet.config.resources import JobResources
from warmfleet.config.surroundings import GOOGLE_ACCOUNT, GOOGLE_IDENTITY, Annotations, SecretKey
from warmfleet.config.values import Count, Image, LabelKey, Name, matching
from warmfleet.config.warm import Warm
from warmfleet.errors import refuse, suggest
from warmfleet.incluster.schedule import UNLIMITED


def _declared_pool(name: str, info: ValidationInfo) -> str:
    """The name is checked here, so that a wrong one is reported together with the runner's other mistakes."""
    pools = (info.context or {}).get("pools")
    if pools is not None and name not in pools:
        if not pools:
            raise refuse("names a pool, but this stack has none.", "Use nodeSelector and tolerations instead.")
        raise refuse(f'there is no pool "{name[:80]}".', suggest(name, pools))
    return name


PoolName = Annotated[str, AfterValidator(_declared_pool)]
Registry = Annotated[str, matching(r"[a-z0-9.-]+(?::\d+)?", "a registry host", "Write it as registry.example.com.")]
GoogleAccount = Annotated[
    str,
    matching(
        GOOGLE_ACCOUNT,
        "a Google service account",
        "Give its address, as in deployer@PROJECT.iam.gserviceaccount.com, or true to have one made.",
    ),
]


class Runner(Placed):
    external: External | None = None
    """Keep slots warm for a runner that [stays in Helm or Argo CD](beside.md). It needs no token."""
    pools: list[PoolName] = []
    """Where its jobs go, in order of preference. With no placement at all, `spot` and then `on-demand`."""
    compute_class: bool = False
    """Have GKE add nodes in the strict order of `pools`, and move pause pods back to the first when it can."""
    pod_affinity: PodAffinity | None = None
    """For job pods only, in Kubernetes' shape."""
    pod_anti_affinity: PodAffinity | None = None
    """For job pods, in Kubernetes' shape. If it keeps each job on a node of its own, each slot holds a node too."""
    runtime_class_name: LabelKey | None = None
    """A RuntimeClass that the cluster has, for jobs and pause pods."""
    concurrent: Annotated[Count, Field(ge=1)] = 20
    """The most jobs at once. An `external` runner is taken to have no limit unless this is set."""
    priority: Annotated[Count, Field(le=1000)] = 0
    """Among waiting jobs, those with the highest get the next free room. No job ever evicts another."""
    image: Image | None = None
    """The image of jobs that name none, if not `images.job`."""
    resources: JobResources = JobResources()
    """Requests, limits and ceilings for a job's containers. Their requests add up to the slot."""
    gpus: Annotated[Count, Field(le=16)] = 0
    """How many GPUs each job gets."""
    warm: Warm = Warm()
    """When to keep slots warm."""
    docker: bool = False
    """Set jobs up for a `docker:dind` service. This makes them privileged."""
    buildkit: bool = False
    """Set jobs up for rootless BuildKit, which builds images with no privileged container."""
    privileged: bool = False
    """Run jobs as privileged containers, which own their node."""
    allow_shared_pools: bool = False
    """Let a privileged runner share pools with other runners. Its jobs can then read theirs."""
    non_root: bool = False
    """Run jobs as user 1000 with no capabilities, under the `restricted` Pod Security level."""
    kubernetes_token: bool = False
    """Give jobs the token of their service account, `job`, which has no rights until you bind some."""
    google_identity: bool | GoogleAccount = False
    """Let jobs act as a Google service account: the one at this address or, with `true`, a new one with no roles."""
    account_annotations: Annotations = {}
    """Annotations of its jobs' service account, which give them an identity in another cloud."""
    token_from: SecretKey | None = None
    """A Secret that something else keeps, which holds the runner's token in place of `runnerTokens`."""
    registries: list[Registry] = []
    """Private registries that its jobs pull from. Each needs an entry in `registryLogins`."""
    cache_days: Annotated[Count, Field(le=3650)] = 14
    """How long its cache bucket keeps an entry. 0 means no bucket, as in `kubeconfig` mode."""
    cache_of: Name | None = None
    """Another runner, whose cache this one uses. Either's jobs can then change the files that the other's restore."""
    extra_config: RunnerToml = ""
    """Other config.toml settings, as GitLab's docs show them, merged into this runner's entry."""
    accept_warnings: list[WarningCode] = []
    """The [codes](problems.md) of warnings about this runner that are meant, and so are not shown."""
    retired: bool = False
    """Take no new jobs, and let those that are running finish. The next deploy may remove the runner."""

    @property
    def wanted_pools(self) -> list[str]:
        """Its `pools`, or else the default ones, which a stack may lack. Hand-written placement alone wants none."""
        return self.pools if self.pools or self.has_own_placement else list(JOB_POOLS)

    @property
    def most_jobs(self) -> int:
        """Its `concurrent`, whose default says nothing about a runner that something else deploys."""
        return UNLIMITED if self.external and "concurrent" not in self.model_fields_set else self.concurrent

    @field_validator("account_annotations")
    @classmethod
    def _google_has_its_own_setting(cls, annotations: dict[str, str]) -> dict[str, str]:
        if account := annotations.get(GOOGLE_IDENTITY):
            fix = f"Set googleIdentity: {account} in its place."
            raise refuse(f"{GOOGLE_IDENTITY} alone would not let jobs reach Google's metadata server.", fix)
        return annotations

    @field_validator("pools")
    @classmethod
    def _each_once(cls, pools: list[str]) -> list[str]:
        return list(dict.fromkeys(pools))
