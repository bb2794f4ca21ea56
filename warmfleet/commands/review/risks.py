"""What a reviewer must not miss: jobs that stop, new powers, a deploy that waits, and a change that does nothing."""

from collections import defaultdict
from collections.abc import Iterator

from warmfleet.commands.review.settings import Change
from warmfleet.commands.review.versions import Version
from warmfleet.config.load import load
from warmfleet.fleet import external, names
from warmfleet.fleet.capacity import cost
from warmfleet.fleet.model import Fleet
from warmfleet.handover import waits
from warmfleet.text.markdown import code, listed, money

# What a deploy waits for, by `Wait.until`.
_WAITS = {
    "started": "The deploy waits for those that have yet to start.",
    "ended": "The deploy waits for those that are running.",
    "idle": "No job can have both, so the deploy waits for a moment with none of them, new ones included.",
}
# The words for a `Wait.what` that is the name of a Secret or a ConfigMap.
_FILES = {
    names.JOB_SECRETS: "their job secrets",
    names.REGISTRY_LOGINS: "their registry logins",
    names.DOCKER_DAEMON: "their Docker settings",
}


def of(old: Version, new: Version, changes: list[Change]) -> Iterator[str]:
    """The risks of a change whose new version is not refused, with the most harmful first."""
    assert new.fleet and new.source
    yield from _retired(old.fleet, new.fleet)
    yield from _removed_while_live(old, new.fleet)
    if not old.fleet or not old.source:
        return
    moves = list(_moves(old.fleet, new.fleet))
    yield from moves
    yield from _new_powers(old.fleet, new.fleet)
    yield from _sent_elsewhere(old.fleet, new.fleet)
    if not moves:  # A fleet that moves is replaced whole, so what would happen to its parts is no news.
        yield from _waits_of_the_fleet(old.fleet, new.fleet)
        yield from _waits_of_runners(waits.of_runners(old.fleet, new.fleet, (old.source, new.source)))
        yield from _without_effect(old.fleet, new.fleet, changes)


def of_deleting(stack: str, fleet: Fleet | None) -> Iterator[str]:
    price = f" With no jobs, it costs {money(cost.bill(fleet).total)} a month." if fleet and fleet.pools else ""
    yield f"**The stack file is deleted, and that destroys nothing.** Its fleet goes on taking jobs.{price}"
    yield (
        "If the fleet is not destroyed yet, keep the file: deploy it with `deletionProtection: false`, and then run"
        f" {code(f'pulumi destroy --stack {stack}')}."
    )


def _retired(old: Fleet | None, new: Fleet) -> Iterator[str]:
    live = {runner.name for runner in old.active_runners} if old else set()
    retired = [name for name, runner in new.runners.items() if runner.settings.retired and name in live]
    if all(runner.settings.retired for runner in new.runners.values()) and (live or not old):
        yield "**Every runner is retired, so this fleet takes no more jobs.** They will stay pending in GitLab."
    elif retired:
        yield f"**No new job goes to {listed(retired)}.** A job stays pending unless another runner has its tags."


def _removed_while_live(old: Version, new: Fleet) -> Iterator[str]:
    """The old runners are read from the settings, since a stack that today's checks refuse may well be running."""
    stack = load(old.source, need_secrets=False).stack if old.source else None
    if not stack:
        return
    staying = {runner.name for runner in new.own_runners}
    for name, runner in stack.runners.items():
        if name in staying or runner.retired or runner.external:
            continue
        way_out = "Deploy it with `retired: true` first, and remove it in the next change."
        if stack.deletion_protection:
            yield f"**The preview will stop:** runner {code(name)} is removed while it is live. {way_out}"
        else:
            yield f"**Runner {code(name)} is removed while it is live.** The deploy waits for its jobs."


def _moves(old: Fleet, new: Fleet) -> Iterator[str]:
    def home(fleet: Fleet) -> tuple[object, ...]:
        cluster = fleet.stack.cluster
        return fleet.project, fleet.location, cluster.mode, cluster.name or fleet.id, cluster.context, cluster.network

    if old.id != new.id:
        yield f"**The fleet's id changes** from {code(old.id)} to {code(new.id)}, so all of it is replaced."
    elif home(old) != home(new):
        yield "**The fleet changes its cluster**, so all of it may be replaced."


def _new_powers(old: Fleet, new: Fleet) -> Iterator[str]:
    if old.has_manager and new.has_manager and old.stack.gitlab_url != new.stack.gitlab_url:
        yield f"**Every runner's token is sent to another address**, {code(new.stack.gitlab_url)}."
    if old.stack.deletion_protection and not new.stack.deletion_protection:
        yield "**Deletion protection is turned off**, for the cluster and for every runner."
    before, after = ([r.name for r in each.active_runners if r.is_privileged] for each in (old, new))
    if privileged := [name for name in after if name not in before]:
        yield f"**Jobs of {listed(privileged)} become privileged**, so each of them owns its node."
    for runner in new.active_runners:
        owner, was = runner.settings.cache_of, old.runners.get(runner.name)
        if owner not in (None, runner.name, was and was.settings.cache_of):
            yield f"**Jobs of {code(runner.name)} can write the cache of {code(str(owner))}**, whose jobs rely on it."


def _sent_elsewhere(old: Fleet, new: Fleet) -> Iterator[str]:
    """A deploy changes where an external runner's slots are, but not where its jobs go."""
    for was in old.external_runners:
        now, config = new.runners.get(was.name), external.runner_config(was)
        wanted = external.runner_config(now) if now else None
        if wanted and wanted != config:
            yield (
                f"**External runner {code(was.name)} needs new values** for its jobs to follow its slots."
                " `warmfleet plan` shows them."
            )
        elif config and not wanted and new.pools.keys().isdisjoint(was.named_pools):
            yield f"**External runner {code(was.name)} loses its pools.** Send its jobs elsewhere first."


def _waits_of_the_fleet(old: Fleet, new: Fleet) -> Iterator[str]:
    if old.nat_mode != new.nat_mode:
        yield (
            "**The NAT changes from or to fixed addresses**, which would cut every connection."
            " The deploy waits for a moment with no job at all, new ones included."
        )
    for name, pool in old.pools.items():
        if name in new.pools and new.pools[name].revision == pool.revision:
            continue
        what = "is replaced" if name in new.pools else "is deleted"
        if old.has_manager and pool in old.manager.pools:
            yield f"**Pool {code(name)} {what}.** The manager is on it, so the deploy waits for every running job."
        else:
            yield f"**Pool {code(name)} {what}.** The deploy waits for the jobs on it."


def _waits_of_runners(found: Iterator[waits.Wait]) -> Iterator[str]:
    runners = defaultdict(list)
    for wait in found:
        runners[wait.what, wait.until].append(wait.runner)
    for (what, until), named in runners.items():
        verb = "swap" if until == "idle" else "lose"
        yield f"**Jobs of {listed(named)} {verb} {_FILES.get(what, what)}.** {_WAITS[until]}"


def _without_effect(old: Fleet, new: Fleet, changes: list[Change]) -> Iterator[str]:
    for name, pool in new.pools.items():
        was = old.pools.get(name)
        if was and was.revision == pool.revision and pool.settings.min_nodes > was.settings.min_nodes:
            yield f"**Raising `minNodes` adds no node to pool {code(name)}** until a pod needs one. It then stays."
    if old.stack.cluster.nat_addresses > new.stack.cluster.nat_addresses > 0:
        yield "**Lowering `natAddresses` releases no address.** Those that go are drained, and stay reserved."
    if unreached := [change.path for change in changes if change.reaches == []]:
        yield f"**The change to {listed(unreached)} does nothing**: every runner sets its own."
