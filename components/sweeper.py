"""What clears up after a manager that died."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi

from warmfleet.fleet.model import Fleet

from . import objects, rbac
from .program import Program

FIND_MANAGERS = rbac.rule("", "pods", "list")
DELETE_ORPHANS = rbac.rule("", "pods", "list delete")


@dataclass(frozen=True)
class SweeperArgs:
    fleet: Fleet
    namespace: pulumi.Resource
    job_namespaces: Mapping[str, pulumi.Resource]  # by runner


class Sweeper(pulumi.ComponentResource):
    """A CronJob that deletes job pods which no manager owns. It stands alone, so nothing else needs that right."""

    def __init__(self, name: str, args: SweeperArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("warmfleet:index:Sweeper", name, None, opts)
        fleet = args.fleet
        metadata = objects.metadata_in(fleet.id, fleet.labels("sweeper"))
        inside = pulumi.ResourceOptions(parent=self, depends_on=[args.namespace])

        account = rbac.Account(name, fleet, "sweeper", inside)
        account.allow([FIND_MANAGERS])
        for runner in fleet.own_runners:
            account.allow_for(runner, [DELETE_ORPHANS], after=args.job_namespaces[runner.name])

        swept = [runner.namespace for runner in fleet.own_runners]
        pod = Program(name, "sweeper", metadata, inside).pod(
            fleet, [fleet.id, *swept], service_account_name="sweeper", restart_policy="Never"
        )
        last = pulumi.ResourceOptions(parent=self, depends_on=account.resources)
        objects.cron_job(name, metadata(name="sweeper"), "7-59/15 * * * *", pod, last)
        self.register_outputs({})
