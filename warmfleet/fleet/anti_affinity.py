"""Whether a runner's `podAntiAffinity` keeps its own jobs apart. If it does, its pause pods keep apart too."""

from collections.abc import Mapping

from warmfleet.config.placement import REQUIRED, LabelSelector, PodAffinity, PodTerm
from warmfleet.fleet import external
from warmfleet.fleet.model import Runner
from warmfleet.fleet.names import RUNNER_LABEL, RUNNER_NAME_LABEL
from warmfleet.fleet.node_labels import HOSTNAME, ZONE
from warmfleet.fleet.placement import meets

# GitLab Runner puts these on every job's pod, with values that are not known beforehand.
_OF_EVERY_JOB = (
    "pod",
    "job.runner.gitlab.com/pod",
    "manager.runner.gitlab.com/id-short",
    *(f"project.runner.gitlab.com/{key}" for key in ("id", "name", "namespace", "namespace-id", "root-namespace")),
)


def one_job_per(anti: PodAffinity | None, runner: str, pod_labels: Mapping[str, str], namespace: str) -> str | None:
    """The label of a zone or of a node, if no two of the runner's jobs can be in the same one."""
    labels = dict.fromkeys(_OF_EVERY_JOB, "(generated)") | {RUNNER_NAME_LABEL: runner, **pod_labels}
    terms = anti.required_during_scheduling_ignored_during_execution if anti else []
    keys = {term.topology_key for term in terms if _selects_its_own(term, labels, namespace)}
    return next((key for key in (ZONE, HOSTNAME) if key in keys), None)


def of_pause_pods(runner: Runner) -> dict[str, object] | None:
    """Jobs that keep apart each need a node, so a slot beside another slot or a job would be of no use to them."""
    if not runner.one_job_per:
        return None
    term: dict[str, object] = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {RUNNER_LABEL: runner.name}}}
    terms = [term]
    if theirs := runner.settings.external:
        terms.append(term | {"namespaces": [theirs.namespace], "labelSelector": external.jobs_selector(theirs)})
    return {REQUIRED: terms}


def _selects_its_own(term: PodTerm, labels: Mapping[str, str], namespace: str) -> bool:
    if term.match_label_keys or term.mismatch_label_keys:  # these set only some pairs of jobs apart
        return False
    if term.namespace_selector or term.namespaces:
        of_namespace = {**labels, "kubernetes.io/metadata.name": namespace}
        if namespace not in term.namespaces and not _selects(term.namespace_selector, of_namespace):
            return False
    return _selects(term.label_selector, labels)


def _selects(selector: LabelSelector | None, labels: Mapping[str, str]) -> bool:
    return (
        selector is not None
        and selector.match_labels.items() <= labels.items()
        and all(meets(each, {each.key: labels.get(each.key)}) for each in selector.match_expressions)
    )
