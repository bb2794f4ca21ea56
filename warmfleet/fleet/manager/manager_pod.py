"""All that the manager's pod is made from, but for the secrets' values. The manager rolls when this changes."""

from dataclasses import dataclass

from warmfleet.config.surroundings import SecretKey
from warmfleet.fleet import names
from warmfleet.fleet.manager import cache, config_toml, surroundings
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.placement import Placement
from warmfleet.incluster import fill


@dataclass(frozen=True)
class ManagerPod:
    files: dict[str, str]  # in its config folder
    runners: tuple[str, ...]  # those whose tokens it gets
    secrets: tuple[str, ...]  # the names of its other secrets
    kept_elsewhere: dict[str, SecretKey]  # the Secrets that something else keeps for it, by their variables' names
    key_files: tuple[str, ...]  # the secrets that it gets as files
    blanks: tuple[str, ...]  # the secrets that are filled into its config.toml
    filler_image: str | None  # of the containers that fill them in
    env: dict[str, str]
    host_aliases: list[dict[str, object]]
    identity: dict[str, str]  # the annotations of its account
    image: str
    pull_secrets: tuple[str, ...]
    placement: Placement
    requests: dict[str, str]
    limits: dict[str, str]
    drain_seconds: int

    @property
    def follows_rotation(self) -> bool:
        """Whether config.toml holds a secret that something else keeps, and so may change while the manager runs."""
        return any(name in self.kept_elsewhere for name in self.blanks)

    @property
    def stop_script(self) -> str:
        """The container's stop hook. It signals the manager itself, so the image's own stop signal does not matter.

        SIGQUIT has the manager wait for its jobs without limit. Just before the kubelet would kill it, SIGTERM has it
        fail its last jobs in GitLab and delete their pods, which would otherwise be left behind.
        """
        to_abort = min(45, self.drain_seconds // 2)  # the runner gives itself 30 s for that
        return f"kill -QUIT 1; sleep {self.drain_seconds - to_abort}; kill -TERM 1; sleep {to_abort}"


def of(fleet: Fleet) -> ManagerPod:
    manager = fleet.manager
    ca = {"ca.crt": fleet.stack.gitlab_ca} if fleet.stack.gitlab_ca else {}
    config = config_toml.render(fleet)
    blanks = tuple(fill.blanks(config))
    tokens = {names.token_variable(r.name): place for r in fleet.active_runners if (place := r.settings.token_from)}
    return ManagerPod(
        files={"config.toml": config, **ca},
        runners=tuple(runner.name for runner in fleet.active_runners),
        secrets=tuple(manager.secrets),
        kept_elsewhere=tokens | manager.settings.secrets_from,
        key_files=tuple(cache.files(fleet)),
        blanks=blanks,
        filler_image=fleet.stack.images.python if blanks else None,
        env=surroundings.variables(manager),
        host_aliases=surroundings.host_aliases(manager),
        identity=manager.settings.account_annotations,
        image=manager.image,
        pull_secrets=manager.pull_secrets,
        placement=manager.placement,
        requests=manager.requests,
        limits=manager.settings.resources.limits.plain(),
        drain_seconds=manager.drain_seconds,
    )
