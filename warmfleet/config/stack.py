"""Everything under `warmfleet:` but the secrets."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from warmfleet.config.alerts import Alerts
from warmfleet.config.cluster import Cluster
from warmfleet.config.codes import WarningCode
from warmfleet.config.defaults import place
from warmfleet.config.manager import Images, Manager
from warmfleet.config.pool import Pool
from warmfleet.config.runner import Runner
from warmfleet.config.values import Model, Name, matching
from warmfleet.errors import Problem, refuse

MAX_RUNNERS = 100
MAX_POOLS = 100
_SET_CA = "Run: pulumi config set warmfleet:gitlabCa < ca.pem"


def _url(text: str) -> str:
    url = text.strip().rstrip("/")
    # No error quotes the address, as it may hold a password. A `$` is refused, since GitLab Runner would expand it.
    if not re.fullmatch(r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/[\w./~%-]*)?", url, re.ASCII | re.I):
        raise refuse(
            "is not the address of a GitLab instance.", "Write it as https://gitlab.example.com, with no login."
        )
    if urlsplit(url).hostname == "gitlab.com" and urlsplit(url).path:
        raise refuse(
            "is the address of a group or project.", "Use https://gitlab.com: the token says whose runner it is."
        )
    return url


def _certificates(text: str) -> str:
    blocks = re.findall(r"-----BEGIN CERTIFICATE-----([\sA-Za-z0-9+/=]+)-----END CERTIFICATE-----", text)
    if not blocks or "PRIVATE KEY" in text:
        raise refuse("must hold PEM certificates, and no private key.", _SET_CA)
    bodies = ("\n".join(block.split()) for block in blocks)  # YAML folds lines unless it is told not to
    pem = "".join(f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n" for body in bodies)
    import ssl  # here, since most stacks have no CA and need not wait for it to load

    try:
        ssl.create_default_context(cadata=pem)
    except ssl.SSLError:
        raise refuse("holds a certificate that is damaged or cut short.", _SET_CA) from None
    return pem


FleetId = Annotated[
    str,
    matching(
        r"(?!default$|kube-|gke|gmp-|autopilot)[a-z][a-z0-9-]{3,20}[a-z0-9]",
        "a fleet id",
        "Use 5 to 22 of a-z, 0-9 and '-', as in wf-prod. It names a namespace, so it cannot be one of the system's.",
    ),
]


def _not_retired(defaults: Runner) -> Runner:
    if "retired" in defaults.model_fields_set:
        fix = "Remove it, and set it on each runner that is to take no new jobs."
        raise refuse("cannot be a default: it would retire every runner at once.", fix, at="retired")
    return defaults


class Stack(Model):
    gitlab_url: Annotated[str, AfterValidator(_url)] = ""
    """The GitLab instance. It is required unless every runner is `external`."""
    gitlab_ca: Annotated[str, AfterValidator(_certificates)] | None = None
    """The PEM certificate of a private CA that signed GitLab's."""
    deletion_protection: bool = True
    """Guards the cluster, and every runner that is not `retired`."""
    fleet_id: FleetId | None = None
    """What keeps this stack's names apart from others'. It is made from the project's and the stack's names."""
    cluster: Cluster = Cluster()
    """Where it all runs."""
    pools: dict[Name, Pool] | None = Field(None, max_length=MAX_POOLS)
    """Node pools by name. With none, a stack gets `standard`, `spot` and `on-demand`."""
    manager: Manager = Manager()
    """The one process that asks GitLab for jobs."""
    runner_defaults: Annotated[Runner, AfterValidator(_not_retired)] = Runner.model_construct()
    """What every runner [starts from](#defaults-for-all-runners). It takes each of a runner's keys but `retired`."""
    runners: dict[Name, Runner] = Field({}, max_length=MAX_RUNNERS)
    """Runners by name. With none, there is one, `default`."""
    alerts: Alerts | None = None
    """Where alerts and a dashboard go: `emails` or `channels` on GKE, or `prometheus` anywhere."""
    images: Images = Images()
    """Our own images, for pointing at a mirror."""
    accept_warnings: list[WarningCode] = []
    """The [codes](problems.md) of warnings that are meant anywhere in the stack, and so are not shown."""

    def accepts(self, problem: Problem) -> bool:
        runner = self.runners.get(place(problem.path)[0])
        return problem.code in self.accept_warnings or bool(runner and problem.code in runner.accept_warnings)
