"""The waits of a deploy, foreseen from two versions of a stack by the rules that the deploy applies to the cluster."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from warmfleet.config import secrets
from warmfleet.config.source import Source
from warmfleet.config.surroundings import GOOGLE_IDENTITY
from warmfleet.fleet.manager import cache, config_toml
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.handover import obstacles, staged
from warmfleet.handover.obstacles import Loss, Wanted


class Wait(NamedTuple):
    """The jobs of one runner, in the way of one change."""

    runner: str
    what: str  # what the jobs lose
    until: str  # "started" or "ended", or "idle" if the deploy needs a moment with none of them, new ones included


def of_runners(old: Fleet, new: Fleet, sources: tuple[Source, Source]) -> Iterator[Wait]:
    """The waits for the jobs of runners that stay. A deploy also waits for those of a runner or a pool that goes."""
    wanted = Wanted(new, {name: pool.revision for name, pool in new.pools.items()})
    old_identity, new_identity = _manager_identity(old), _manager_identity(new)
    signer_goes = staged.IDENTITY.bridge(old_identity, new_identity) != new_identity
    for was in old.active_runners:
        if not (now := new.runners.get(was.name)) or now.settings.external:
            continue
        if staged.IDENTITY.has_no_bridge(old_identity, new_identity):
            yield Wait(was.name, "the manager's identity", "idle")
        lost = list(obstacles.lost_from(config_toml.entry(old, was), wanted, signer_goes))
        gone = [name for name in obstacles.absent_files(now) if name not in obstacles.absent_files(was)]
        lost += [Loss(was.namespace, "started", name) for name in gone]
        before, after = _staged(was, sources[0]), _staged(now, sources[1])
        for field in before:
            if field not in after:
                continue  # Its whole object goes, which `gone` has covered.
            if field.has_no_bridge(before[field], after[field]):
                yield Wait(was.name, field.words, "idle")
            elif field.bridge(before[field], after[field]) != after[field]:
                lost.append(Loss(was.namespace, field.needed_until, field.words))
        # What a job needs only to be admitted holds the deploy for no more than the manager's roll.
        yield from (Wait(was.name, loss.what, loss.needed_until) for loss in lost if loss.needed_until != "admitted")


def _manager_identity(fleet: Fleet) -> dict[str, Any]:
    """A stand-in for the annotations of the manager's account. The real address is known only in a deploy."""
    own = {GOOGLE_IDENTITY: "the fleet's"} if fleet.mode != "kubeconfig" and cache.needs_signer(fleet) else {}
    return staged.with_own_keys(own | fleet.manager.settings.account_annotations)


def _staged(runner: Runner, source: Source) -> dict[staged.Field, Any]:
    """Stand-ins for the staged fields of the objects that a runner has, with the keys that the real values have."""
    google = {GOOGLE_IDENTITY: runner.settings.google_identity} if runner.settings.google_identity else {}
    fields: dict[staged.Field, Any] = {
        staged.IDENTITY: staged.with_own_keys(runner.settings.account_annotations | google)
    }
    if isinstance(variables := secrets.table(source, "jobSecrets").get(runner.name), dict) and variables:
        fields[staged.JOB_SECRETS] = dict.fromkeys(variables)
    if runner.registries:
        fields[staged.LOGINS] = staged.docker_config(dict.fromkeys(runner.registries))
    return fields
