"""What a deploy does in the cluster before the manager rolls, and after.

Each step is a generator that never sleeps. While it has to wait, it yields what it is waiting for.
"""

import os
import time
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from warmfleet.config.manager import DEPLOY_WAIT
from warmfleet.errors import Refusal, refuse
from warmfleet.fleet import names
from warmfleet.fleet.manager import config_toml
from warmfleet.handover import cordons, guests, obstacles
from warmfleet.handover.obstacles import Loss, Obstacle, Scene, Wanted
from warmfleet.handover.staged import IDENTITY, Staged
from warmfleet.live import objects
from warmfleet.live.api import Api, Json
from warmfleet.text.words import counted

_MOST_NAMED = 20  # jobs in one error
_OUTAGE_SECONDS = 300  # how long a deploy that is waiting bears with a cluster that does not answer
_GO_IDLE = "This change needs a moment with no such job. Pause their runners in GitLab, and run `pulumi up` again."
_JOBS, _MANAGERS = f"{names.ROLE_LABEL}=job", f"{names.ROLE_LABEL}=manager"
_MANAGERS_AND_JOBS = f"{names.ROLE_LABEL} in (manager,job)"
_ABOUT_JOB = "job.runner.gitlab.com/"  # begins the annotations that GitLab Runner puts on a job's pod

_Finder = Callable[[Scene], Iterable[Obstacle]]


class Steps:
    """The steps of one deploy. `after_roll` goes by what `before_roll` has read, so both run on the same object."""

    def __init__(self, api: Api, wanted: Wanted, staged: Sequence[Staged]) -> None:
        self._api, self._wanted, self._fleet, self._staged = api, wanted, wanted.fleet, staged
        self._ours = f"{names.FLEET_LABEL}={wanted.fleet.id}"
        self._live: dict[str, Any] = {}  # each staged field's value, by its object's path

    def token_warnings(self, job: str, seconds: float) -> list[str]:
        """What the token check's Job had to say, if it ran within the last `seconds`, and so in this deploy."""
        pods, lines = f"/api/v1/namespaces/{self._fleet.id}/pods", []
        try:
            for pod in self._api.items(pods, labelSelector=f"job-name={job}"):
                if self._api.now - objects.created(pod) <= timedelta(seconds=seconds + 1):
                    lines += self._api.text(f"{pods}/{objects.name(pod)}/log").splitlines()
        except Refusal:  # The check has passed, so a node that does not serve its log must not stop the deploy.
            return []
        return lines

    def before_nat(self) -> Iterator[str]:
        """Wait until no job runs if Cloud NAT is to change from or to fixed addresses, as that closes connections."""
        try:
            namespaces = self._list("/api/v1/namespaces", _MANAGERS)
        except Refusal:  # A new cluster may not answer yet, and has no jobs.
            return
        modes = {each["metadata"].get("annotations", {}).get(names.NAT_ANNOTATION) for each in namespaces}
        if modes - {None, self._fleet.nat_mode}:
            why = "would lose its connections as cluster.natAddresses changes"
            yield from self._wait(lambda scene: [Obstacle(job, why) for job in scene.jobs], _GO_IDLE)

    def before_roll(self) -> Iterator[str]:
        """Give the new jobs what they need, and take nothing from the old ones."""
        if self._fleet.stack.deletion_protection:
            self._refuse_to_remove_a_live_runner()
        self._read_staged_fields()
        yield from self._wait_to_swap_identities()
        for each in self._staged:
            self._set(each, each.field.bridge(self._live[each.path], each.wanted))

    def after_roll(self) -> Iterator[str]:
        """Wait for the jobs in the way, then take away what only they needed. Pulumi's deletions follow."""
        config_maps = self._list("/api/v1/configmaps", _MANAGERS_AND_JOBS)
        if deployed := self._deployed_config(config_maps):
            if not self._fleet.has_manager:
                self._refuse_to_delete_own_manager()
            elif deployed != config_toml.render(self._fleet):
                return  # The manager has not rolled, as with `pulumi up --target`.
        bridged = [each for each in self._staged if self._live[each.path] != each.wanted]
        lost = self._losses(bridged, config_maps)

        scene = self._look()
        cordons.reopen(self._api, self._wanted, scene)
        deadline = time.monotonic() + self._fleet.manager.wait_seconds + 2 * obstacles.LAST_JOB.seconds
        while (lost or scene.doomed_managers(self._wanted)) and scene.may_start_old_jobs():
            if time.monotonic() > deadline:
                raise refuse("The old manager has not been told to stop.", "`warmfleet status` says why.")
            yield "Waiting for the old manager to stop taking jobs."
            scene = self._look()
        old = {job["metadata"]["uid"] for job in scene.jobs}
        yield from self._clear_the_way(lost, old)
        for each in bridged:
            self._set(each, each.wanted)

    def refuse_after_a_failure(self) -> None:
        """Under `--continue-on-error`, Pulumi would go on to delete what the manager that did not roll still uses."""
        if self._list("/apis/apps/v1/deployments", _MANAGERS):
            raise refuse("The manager has not rolled, so this deploy deletes nothing.", "Mend what failed, and retry.")

    def _read_staged_fields(self) -> None:
        things = {}
        for listing in {each.field.listing for each in self._staged}:
            for thing in self._list(listing):
                things[listing, thing["metadata"].get("namespace", ""), objects.name(thing)] = thing
        for each in self._staged:
            if found := things.get((each.field.listing, each.namespace, each.name)):
                self._live[each.path] = each.value_in(found)
        # An object that was deleted by hand is left to `pulumi up --refresh`.
        self._staged = [each for each in self._staged if each.path in self._live]

    def _wait_to_swap_identities(self) -> Iterator[str]:
        """An account cannot have two identities, so a swap waits until no job relies on the account."""
        swaps = [each for each in self._staged if each.field.has_no_bridge(self._live[each.path], each.wanted)]
        namespaces = {each.namespace for each in swaps}
        of_manager = self._fleet.id in namespaces  # Any job may rely on the manager's identity, for its cache.

        def find(scene: Scene) -> Iterator[Obstacle]:
            for job in scene.jobs:
                if of_manager or job["metadata"]["namespace"] in namespaces:
                    yield Obstacle(job, "relies on the old cloud identity")

        if swaps:
            yield from self._wait(find, _GO_IDLE)

    def _losses(self, bridged: list[Staged], config_maps: list[Json]) -> list[Loss]:
        """What jobs lose when the bridged fields get their wanted values, and when Pulumi then deletes."""
        lost = [Loss(each.namespace, each.field.needed_until, each.field.words) for each in bridged]
        signer_goes = any(each.field is IDENTITY and each.namespace == self._fleet.id for each in bridged)
        files = config_maps + self._list("/api/v1/secrets", _JOBS)
        return [*lost, *obstacles.losses(self._wanted, files, signer_goes=signer_goes)]

    def _clear_the_way(self, lost: list[Loss], old: set[str]) -> Iterator[str]:
        """Wait for our own jobs that are in the way, and for any other manager's on the nodes that go."""
        api, wanted = self._api, self._wanted
        serving = "The new manager is serving. " if self._fleet.has_manager else ""
        way_out = f"{serving}Run `pulumi up` again to finish, or raise manager.drainTimeout."
        expects_guests = bool(self._fleet.pools) and guests.has_holder(api, self._fleet)

        def find(scene: Scene) -> list[Obstacle]:
            cordons.close(api, scene.lookalike_nodes(wanted))
            return [*scene.obstacles(wanted, lost, old), *guests.in_the_way(api, wanted, scene)]

        yield from self._wait(find, way_out)
        if expects_guests:
            # The empty nodes are cordoned too, so that no guest lands on one as it goes. One may just have done so.
            while cordons.close(api, self._look().doomed_nodes(wanted)):
                yield from self._wait(find, way_out)
            if not self._fleet.guests:
                guests.release_holder(api, self._fleet)

    def _wait(self, find: _Finder, way_out: str) -> Iterator[str]:
        """Wait until `find` finds no job but this deploy's own. `way_out` is the advice for when time runs out."""
        seconds = self._fleet.manager.wait_seconds
        limit = self._fleet.manager.settings.drain_timeout or DEPLOY_WAIT
        started = last_seen = time.monotonic()
        while True:
            try:
                found = list(find(self._look()))
            except Refusal as refusal:
                if time.monotonic() - last_seen > _OUTAGE_SECONDS:
                    raise
                yield f"Waiting for the cluster to answer: {refusal}"
                continue
            last_seen = time.monotonic()
            for each in found:
                if each.fatal and _is_this_job(each.job):
                    cause = f"This deploy runs in a job that {each.why}, so it deletes nothing."
                    raise refuse(cause, "All else is deployed. To finish, run the deploy again in a new job.")
            found = [each for each in found if not _is_this_job(each.job)]
            if not found:
                return
            if last_seen - started >= seconds:
                cause = f"{limit} has passed, so this deploy stops rather than hurt {counted(len(found), 'job')}."
                raise refuse(cause, "\n".join([*_named(found, _MOST_NAMED), way_out]), at="manager.drainTimeout")
            # While it runs, Pulumi shows only a message's first line.
            yield f"Waiting up to {limit} for the jobs in the way: {' '.join(_named(found, 3))}"

    def _look(self) -> Scene:
        # If this deploy removes the manager, its jobs need no wait here. As in a destroy, Pulumi lets the manager
        # finish them before it deletes anything that they need.
        pods = self._list("/api/v1/pods", _MANAGERS_AND_JOBS) if self._fleet.has_manager else []
        nodes = self._list("/api/v1/nodes") if self._fleet.pools else []
        jobs = [pod for pod in pods if objects.label(pod, names.ROLE_LABEL) == "job" and objects.is_live(pod)]
        return Scene(self._api.now, jobs, objects.having(pods, "manager", self._fleet.id), nodes)

    def _refuse_to_remove_a_live_runner(self) -> None:
        """A preview refuses this too. With `--skip-preview`, Pulumi would refuse only after the wait for the jobs."""
        config = self._deployed_config(self._list("/api/v1/configmaps", _MANAGERS))
        staying = {runner.name for runner in self._fleet.own_runners}
        for entry in tomllib.loads(config).get("runners", ()):
            name = entry["name"]
            if name not in staying and self._list("/api/v1/pods", f"{names.RUNNER_LABEL}={name}", _JOBS):
                fix = "To remove or rename this runner, deploy it with retired: true first."
                raise refuse("is being removed while it is live.", fix, at=f"runners.{name}")

    def _refuse_to_delete_own_manager(self) -> None:
        """Pulumi would wait for the manager to drain, and the manager for the job in which Pulumi runs."""
        if any(map(_is_this_job, self._list("/api/v1/pods", _JOBS))):
            cause = "This deploy runs in a job of the manager that it removes, so it deletes nothing."
            raise refuse(cause, "To finish, run the deploy from another runner or by hand.")

    def _deployed_config(self, config_maps: list[Json]) -> str:
        """The config.toml of the manager's Deployment, or nothing before the first deploy."""
        deployments = self._list("/apis/apps/v1/deployments", _MANAGERS)
        configs = [objects.mounted(each["spec"]["template"], "config", config_maps) for each in deployments]
        return "".join(config["data"]["config.toml"] for config in configs if config)

    def _set(self, each: Staged, value: Any) -> None:
        if value != self._live[each.path]:
            self._api.patch(each.path, each.patch(self._live[each.path], value))
            self._live[each.path] = value

    def _list(self, path: str, *labels: str) -> list[Json]:
        return self._api.items(path, labelSelector=",".join([self._ours, *labels]))


def _is_this_job(pod: Json) -> bool:
    """Whether this program is running in that pod, as it is when a CI job deploys the fleet that it runs on."""
    job = pod["metadata"].get("annotations", {}).get(f"{_ABOUT_JOB}id", "none")
    return job == os.environ.get("CI_JOB_ID") or objects.name(pod) == os.environ.get("HOSTNAME")


def _named(found: list[Obstacle], most: int) -> list[str]:
    lines = [_sentence(each) for each in found[:most]]
    if len(found) > most:
        lines.append(f"And {len(found) - most:,} more.")
    return lines


def _sentence(obstacle: Obstacle) -> str:
    about = obstacle.job["metadata"].get("annotations", {})
    name, url = about.get(f"{_ABOUT_JOB}name"), about.get(f"{_ABOUT_JOB}url")
    pod = f"{obstacle.job['metadata']['namespace']}/{objects.name(obstacle.job)}"
    job = f'"{name[:80]}" (pod {pod})' if name else f"Pod {pod}"
    ending = f": {url}" if url else "."
    return objects.plain(f"{job} {obstacle.why}{ending}")
