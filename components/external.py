"""What the fleet has for runners that something else deploys."""

from collections.abc import Mapping
from dataclasses import dataclass

import pulumi

from warmfleet.fleet import external, names
from warmfleet.fleet.model import Fleet, Runner

from . import objects, rbac
from .handover import Handover
from .target import Target
from .watcher import FOLLOW_PODS


@dataclass(frozen=True)
class PauseNamespaceArgs:
    fleet: Fleet
    runner: Runner
    target: Target
    registry_logins: Mapping[str, pulumi.Input[str]]
    handover: Handover


class PauseNamespace(pulumi.ComponentResource):
    """Room for an external runner's pause pods, so that they take none of its own namespace's quota."""

    def __init__(self, name: str, args: PauseNamespaceArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("warmfleet:index:PauseNamespace", name, None, opts)
        runner = args.runner
        labels = args.fleet.labels("pause", runner)
        first = pulumi.ResourceOptions(parent=self, depends_on=args.target.before_namespaces)
        notes = {names.JOBS_ANNOTATION: external.jobs_path(runner)}
        namespace = objects.namespace(name, runner.namespace, labels, "restricted", first, notes)
        if runner.registries:
            inside = pulumi.ResourceOptions(parent=self, depends_on=[namespace])
            metadata = objects.metadata_in(runner.namespace, labels)
            objects.registry_logins(name, metadata, runner.registries, args.registry_logins, args.handover, inside)
        self.register_outputs({})


def read_jobs(name: str, fleet: Fleet, opts: pulumi.ResourceOptions) -> list[pulumi.Resource]:
    """All that the fleet puts in the external runners' own namespaces: a Role that can read pods, and its binding."""
    bindings: list[pulumi.Resource] = []
    for namespace, runners in fleet.external_namespaces.items():
        accounts = external.job_readers(fleet, runners)
        metadata = objects.metadata_in(namespace, fleet.labels("watcher"))
        own = f"{name}-in-{namespace}"
        bindings.append(rbac.grant(own, fleet, accounts, metadata(name=fleet.id), [FOLLOW_PODS], opts))
    return bindings
