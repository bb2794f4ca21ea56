"""Do an external runner's live job pods still match its slots? Its settings can change without the stack knowing."""

import json
from collections import Counter
from collections.abc import Iterator

from warmfleet.commands.status.snapshot import Snapshot
from warmfleet.config.placement import REQUIRED, Requirement, Taint, Toleration
from warmfleet.errors import Problem
from warmfleet.fleet import names
from warmfleet.incluster.fit import meets
from warmfleet.live import objects
from warmfleet.live.api import Json
from warmfleet.quantity import GPU, Resources

_LARGER, _FAR_SMALLER = 1.05, 0.5  # a job's size as a multiple of the slot's
# Kubernetes and the autoscaler put these taints on a node for a while, and add these tolerations to every pod.
_TEMPORARY = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeletedByClusterAutoscaler")


def of(seen: Snapshot) -> Iterator[Problem]:
    for name in seen.external_jobs:
        if deployment := objects.one(seen.deployments, "pause", seen.namespaces[name]):
            pause = deployment["spec"]["template"]["spec"]
            yield from problems(name, seen.jobs_of(name), pause, seen.pause_pods_of(name), seen.nodes)


def problems(runner: str, jobs: list[Json], pause: Json, slots: list[Json], nodes: dict[str, Json]) -> list[Problem]:
    """`pause` is the spec of the pause pods' template. One odd job or slot proves nothing, so most must differ."""
    if not jobs:
        return []
    specs = [job["spec"] for job in jobs]
    found = [*_size(runner, specs, pause), *_placement(runner, specs, pause, slots, nodes), *_priority(specs)]
    return [Problem(runner, objects.plain(cause), fix) for cause, fix in found]


def _size(runner: str, jobs: list[Json], pause: Json) -> Iterator[tuple[str, str]]:
    slot = _requested(pause)
    usual = Counter(map(_requested, jobs)).most_common()

    def is_larger(job: Resources) -> bool:
        return any(need > have * _LARGER for need, have in zip(job.amounts(), slot.amounts(), strict=True))

    def is_far_smaller(job: Resources) -> bool:
        pairs = [(need, have) for need, have in ((job.cpu, slot.cpu), (job.memory, slot.memory)) if have]
        return bool(pairs) and all(need <= have * _FAR_SMALLER for need, have in pairs)

    for differs, harm in ((is_larger, "so a job may wait for a node"), (is_far_smaller, "so most of it is wasted")):
        sizes = [(size, count) for size, count in usual if differs(size)]
        if (count := sum(count for _, count in sizes)) * 2 <= len(jobs):
            continue
        size, which = sizes[0][0], _share(count, len(jobs), "job", "requests", "request")
        if size == Resources():
            fix = "Set cpu_request and memory_request in its config.toml, and the same in the stack's resources."
            yield f"{which} nothing, so a job fits on any node and there is nothing to hold.", fix
        else:
            example = next(job for job in jobs if _requested(job) == size)
            yield f"{which} {size}, but a slot is {slot}, {harm}.", _resize(runner, example)
        return


def _share(count: int, total: int, noun: str, singular: str, plural: str) -> str:
    """The subject and the verb of a sentence about most of a runner's jobs or slots."""
    return f"its only {noun} {singular}" if total == 1 else f"{count} of its {total:,} {noun}s {plural}"


def _resize(runner: str, job: Json) -> str:
    """The settings for a slot of this job's size. Its containers are the build, the helper and then the services."""
    build, *others = [_asked(each) for each in job["containers"]]
    services = others[1:]
    containers = dict(zip(("build", "helper", "service"), [build, *others], strict=False))
    resources = {
        name: {"requests": requests}
        for name, asked in containers.items()
        if (requests := {key: value for key, value in asked.quantities().items() if key != GPU})
    }
    gpus = f", gpus to {build.gpus}" if build.gpus else ""
    return f"Set runners.{runner}.resources to {json.dumps(resources)}{gpus} and warm.services to {len(services)}."


def _placement(
    runner: str, jobs: list[Json], pause: Json, slots: list[Json], nodes: dict[str, Json]
) -> Iterator[tuple[str, str]]:
    placed = [job for job in jobs if job.get("nodeName") in nodes]
    away = [(job, why) for job in placed if (why := _why_not(pause, nodes[job["nodeName"]]))]
    if len(away) * 2 > len(placed):
        job, why = away[0]
        cause = f"{_share(len(away), len(jobs), 'job', 'runs', 'run')} on nodes that its slots cannot reach."
        yield f"{cause} Node {job['nodeName']} {why}.", _align(runner, job, pause)
        return
    held = Counter(slot["spec"]["nodeName"] for slot in slots if slot["spec"].get("nodeName") in nodes)
    kinds = {json.dumps(_settings(job)): job for job in jobs}.values()  # one job for each different placement
    reasons = {node: [_why_not(job, nodes[node]) for job in kinds] for node in held}
    useless = {node: for_each_kind[0] for node, for_each_kind in reasons.items() if all(for_each_kind)}
    if (count := sum(held[node] for node in useless)) * 2 > held.total():
        node, why = next(iter(useless.items()))
        cause = f"{_share(count, held.total(), 'slot', 'is', 'are')} on nodes that its jobs cannot use."
        yield f"{cause} Node {node} {why}.", _align(runner, next(iter(kinds)), pause)


def _align(runner: str, job: Json, pause: Json) -> str:
    """How to bring this job and the pause pods onto the same nodes."""
    theirs, ours = _settings(job), _settings(pause)
    changes = [f"{key} to {json.dumps(value)}" for key, value in theirs.items() if value != ours[key]]
    follow = f"in runners.{runner}, set {' and '.join(changes)}."
    if any(rule["key"] == names.POOL_LABEL for term in _terms(pause) for rule in term.get("matchExpressions", ())):
        return (
            f"To send its jobs to the fleet's pools, give it the runnerConfig that `pulumi stack output runners` shows."
            f" Or, to keep the slots where the jobs are, remove its pools and, {follow}"
        )
    return f"To keep the slots where the jobs go: {follow}"


def _priority(jobs: list[Json]) -> Iterator[tuple[str, str]]:
    def cannot_evict(job: Json) -> bool:
        return job.get("preemptionPolicy") == "Never" or job.get("priority", 0) <= names.PAUSE_PRIORITY

    weak = list(filter(cannot_evict, jobs))
    if len(weak) * 2 > len(jobs):
        cause = f'its jobs have the PriorityClass "{weak[0].get("priorityClassName")}", which evicts no pause pod.'
        yield cause, f"Set its priority_class_name to one that preempts, with a value above {names.PAUSE_PRIORITY}."


def _why_not(pod: Json, node: Json) -> str:
    """Why the scheduler would not put the pod there. A pool's revision is passed over: jobs outlive a deploy."""
    labels = node["metadata"].get("labels", {})

    def holds(rule: Json) -> bool:
        value = objects.name(node) if rule["key"] == "metadata.name" else labels.get(rule["key"])
        return rule["key"] == names.REVISION_LABEL or meets(value, rule["operator"], rule.get("values", []))

    for key, value in pod.get("nodeSelector", {}).items():
        if labels.get(key) != value:
            return f"lacks the label {key}={value}"
    terms = [[*term.get("matchExpressions", ()), *term.get("matchFields", ())] for term in _terms(pod)]
    if terms and not any(all(map(holds, term)) for term in terms):
        return f"does not match {Requirement.model_construct(**next(rule for rule in terms[0] if not holds(rule)))}"
    tolerations = [Toleration.model_construct(**each) for each in pod.get("tolerations", ())]
    for taint in (Taint.model_construct(**each) for each in node["spec"].get("taints", ())):
        lasts = taint.effect != "PreferNoSchedule" and not taint.key.startswith(_TEMPORARY)
        if lasts and not any(each.tolerates(taint) for each in tolerations):
            return f"has the taint {taint}"
    return ""


def _terms(pod: Json) -> list[Json]:
    required = _settings(pod)["nodeAffinity"].get(REQUIRED, {})
    return list(required.get("nodeSelectorTerms", ()))


def _settings(pod: Json) -> Json:
    """A pod's placement, as a stack file would have it."""
    return {
        "nodeSelector": pod.get("nodeSelector", {}),
        "tolerations": [
            {key: value for key, value in each.items() if key != "tolerationSeconds"}
            for each in pod.get("tolerations", ())
            if not each.get("key", "").startswith(_TEMPORARY)
        ],
        "nodeAffinity": pod.get("affinity", {}).get("nodeAffinity", {}),
    }


def _requested(pod: Json) -> Resources:
    """A pod's requests. For each resource, a request of the whole pod takes the place of its containers' sum."""
    together = sum(map(_asked, pod["containers"]), Resources())
    return Resources(*(whole or parts for whole, parts in zip(_asked(pod).amounts(), together.amounts(), strict=True)))


def _asked(container: Json) -> Resources:
    requests = container.get("resources", {}).get("requests", {})
    return Resources.of(requests) + Resources(gpus=int(requests.get(GPU, 0)))
