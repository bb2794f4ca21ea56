"""Where the steps of `warmfleet.handover` come in an `up`."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet.model import Fleet
from warmfleet.handover.staged import Field, Staged

from . import stack_config
from .target import Target

if TYPE_CHECKING:
    from warmfleet.handover.steps import Steps

POLL_SECONDS = 2
_RIGHTS = "docs/gke.md lists the rights that a deploy needs."


class Handover:
    """Two steps that keep running jobs safe: one before the manager rolls, and one after.

    This is not a resource: it calls the cluster from this program, with the credentials that Pulumi has.
    Pulumi deletes nothing until the program has ended well, so a wait here holds back every deletion.
    """

    def __init__(self, fleet: Fleet, target: Target, owner: pulumi.Resource) -> None:
        self._fleet, self._target, self._owner = fleet, target, owner
        self._started = time.monotonic()
        self._staged: list[tuple[Field, Any, pulumi.Input[Any]]] = []
        self._steps: Steps | None = None

    def stage(self, field: Field, resource: Any, wanted: pulumi.Input[Any]) -> None:
        """Take over a field of a resource that was declared with `leaving(field)`."""
        self._staged.append((field, resource, wanted))

    def before_roll(self, check: k8s.batch.v1.Job) -> pulumi.Input[pulumi.Resource]:
        """The token check, as a dependency that resolves once the new manager's jobs have all that they need."""
        if not _may_call_cluster():
            return check
        return pulumi.Output.unsecret(self._first_step(check.id)).apply(lambda _: check)

    def after_roll(self, manager: k8s.apps.v1.Deployment, record: pulumi.Resource) -> None:
        """Run the second step, but only after `record_serving` has made its `record`, since the step may fail."""

        async def finish(kubeconfig: str) -> None:
            if await manager.metadata.is_known():
                await self._run_after_roll()
            else:  # Pulumi has failed to roll the manager, or has passed it over.
                with stack_config.without_traceback(""):
                    _steps(self._fleet, kubeconfig, {}, []).refuse_after_a_failure()

        if _may_call_cluster():
            _then(pulumi.Output.all(self._target.kubeconfig, record.urn), lambda found: finish(found[0]))

    def without_manager(self, last: list[k8s.apps.v1.Deployment]) -> None:
        """Run both steps in a row, once `last` is deployed, for a fleet whose runners are all external."""
        if _may_call_cluster():
            no_check = pulumi.Output.all(*(each.id for each in last)).apply(lambda _: "")
            _then(self._first_step(no_check), lambda _: self._run_after_roll())

    def _first_step(self, check: pulumi.Output[str]) -> pulumi.Output[Any]:
        """Runs the first step once all that it needs is known. `check` is the id of the token check's Job, if any."""
        staged = [
            pulumi.Output.all(field, resource.id, wanted).apply(lambda found: _staged(*found))
            for field, resource, wanted in self._staged
        ]
        known = pulumi.Output.all(check, self._target.kubeconfig, dict(self._target.pool_names), staged)
        # Google's bindings come first, so that no job is given an identity before it may act as that.
        return pulumi.Output.all(known, *self._target.bindings).apply(lambda found: self._run_before_roll(*found[0]))

    async def _run_before_roll(self, check: str, kubeconfig: str, pools: dict[str, str], staged: list[Staged]) -> None:
        self._steps = _steps(self._fleet, kubeconfig, pools, staged)
        if check:
            for warning in self._steps.token_warnings(check.partition("/")[2], time.monotonic() - self._started):
                pulumi.log.warn(warning, self._owner)
        await _follow(self._steps.before_roll(), self._owner)

    async def _run_after_roll(self) -> None:
        if self._steps:  # With `--target`, the first step may never have run.
            await _follow(self._steps.after_roll(), self._owner)


def nat_mode(fleet: Fleet, kubeconfig: pulumi.Output[str], owner: pulumi.Resource) -> pulumi.Input[str]:
    """The NAT's mode, as an input that resolves once no job would be cut off by it."""

    async def when_safe() -> str:
        if known := await kubeconfig.future():
            await _follow(_steps(fleet, known, {}, []).before_nat(), owner)
        return fleet.nat_mode

    return when_safe() if _may_call_cluster() else fleet.nat_mode


def leaving(field: Field, opts: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    """Options under which Pulumi sets a field when it creates the object, and then leaves it to the handover.

    A preview shows no change to such a field, so its object carries an annotation that changes with it.
    """
    return opts.merge(pulumi.ResourceOptions(ignore_changes=[field.pulumi_path]))


def _then(known: pulumi.Output[Any], step: Callable[[Any], Awaitable[None]]) -> pulumi.Output[None]:
    """`apply`, with the result's type spelt out: mypy cannot infer it for a coroutine."""
    return known.apply(step)


def _may_call_cluster() -> bool:
    """Neither a preview nor a unit test of a user's program may touch a cluster."""
    return not pulumi.runtime.is_dry_run() and not stack_config.is_unit_test()


def _steps(fleet: Fleet, kubeconfig: str, pools: dict[str, str], staged: list[Staged]) -> "Steps":
    # A preview need not wait for Kubernetes' client to load.
    from warmfleet.handover.obstacles import Wanted
    from warmfleet.handover.steps import Steps
    from warmfleet.live.api import connect

    with stack_config.without_traceback(""):
        api = connect(fleet.stack.cluster.context, kubeconfig=json.loads(kubeconfig or "{}"), rights=_RIGHTS)
    return Steps(api, Wanted(fleet, pools), staged)


async def _follow(step: Iterator[str], owner: pulumi.Resource) -> None:
    """Run a step to its end. Each reason why it waits is logged once, and after that only updates the status line."""
    said = set()
    with stack_config.without_traceback(""):
        for waiting_for in step:
            reason = waiting_for.partition(":")[0]
            pulumi.log.info(waiting_for, owner, ephemeral=reason in said)
            said.add(reason)
            await asyncio.sleep(POLL_SECONDS)


def _staged(field: Field, resource_id: str, wanted: object) -> Staged:
    namespace, _, name = resource_id.rpartition("/")
    return Staged(field, namespace, name, wanted)
