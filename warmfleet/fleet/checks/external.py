"""Can the fleet do what the stack asks for a runner that something else deploys?"""

from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from warmfleet.config import external
from warmfleet.config.codes import Error
from warmfleet.errors import Problem
from warmfleet.fleet.model import Fleet, Runner

_INSTEAD = {
    "docker": "Remove it. For slots that cover Docker's service, set warm.services and resources.service.",
    "image": "Remove it. To have pause pods pull images, list them in warm.prepull.",
    "retired": "Remove the runner from the stack instead. Its jobs go on, and only its warm slots end.",
}


def problems(fleet: Fleet) -> Iterator[Problem]:
    if fleet.mode == "create" and fleet.runners and not fleet.has_manager:
        cause = "is create, which makes a new cluster, but every runner is external and so already has one."
        fix = "Use kubeconfig with a context or, to add pools to their GKE cluster, attach with its name."
        yield Error.NOT_IN_THIS_MODE.at("cluster.mode", cause, fix)
    for runner in fleet.external_runners:
        yield from _needing_our_manager(runner)
    for namespace, runners in fleet.external_namespaces.items():
        yield from _counted_twice(namespace, runners)


def _needing_our_manager(runner: Runner) -> Iterator[Problem]:
    path, settings = f"runners.{runner.name}", runner.settings
    for key in sorted(map(to_camel, settings.model_dump(exclude_defaults=True))):
        if key not in external.KEYS:
            cause = "has no effect on an external runner, whose jobs warmfleet does not start."
            fix = _INSTEAD.get(key, "Remove it, and set it where that runner is deployed.")
            yield Error.CONFLICTING_SETTINGS.at(f"{path}.{key}", cause, fix)
    if settings.warm.prepull is True:
        cause = "cannot be true for an external runner, whose images are not known."
        yield Error.CONFLICTING_SETTINGS.at(f"{path}.warm.prepull", cause, "List the images to pull.")


def _counted_twice(namespace: str, runners: list[Runner]) -> Iterator[Problem]:
    labels = {each.name: each.settings.external.labels.items() for each in runners if each.settings.external}
    for name, own in labels.items():
        # A runner counts another's jobs if its labels are a subset. Two with equal labels are reported once.
        if others := [other for other, theirs in labels.items() if own < theirs or (own == theirs and other < name)]:
            cause = f"would also count the jobs of {others[0]}, which are in the same namespace, {namespace}."
            fix = "Give each runner a label of its own in [runners.kubernetes.pod_labels], and in external.labels."
            yield Error.CONFLICTING_SETTINGS.at(f"runners.{name}.external", cause, fix)
