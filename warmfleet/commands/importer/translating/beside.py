"""From installations that stay as they are to a stack of external runners, whose slots match their jobs."""

from warmfleet.commands.importer import translating
from warmfleet.commands.importer.notes import PLACEHOLDER, TO_DO, Notes
from warmfleet.commands.importer.reading import Installation, chart_keys, is_literal
from warmfleet.commands.importer.translating import manager, placement, pod_spec, resources, runner, warm
from warmfleet.commands.importer.translating.tidy import tidy
from warmfleet.config.external import External
from warmfleet.config.messages import problem_with
from warmfleet.config.nested import Table, table_at
from warmfleet.config.placement import PLACEMENT_KEYS, Placed
from warmfleet.config.toml_keys import KUBERNETES
from warmfleet.fleet.names import RUNNER_NAME_LABEL

# Besides the requests and limits, these are the keys of `[runners.kubernetes]` that bear on a slot.
_OF_A_SLOT = ("node_selector", "node_tolerations", "affinity", "runtime_class_name", "autoscaler")


def stack(sources: list[Installation], file: str, notes: Notes) -> Table:
    """The stack in `kubeconfig` mode, with its keys as they are under `warmfleet:`."""
    # The old runners keep all their settings, so only the to-dos about what could not be read still matter.
    notes.entries[:] = [each for each in notes.entries if each[0] == TO_DO and each[2].path not in chart_keys.TO_DO]
    own_names = {id(entry): entry.get("name") for source in sources for entry in source.runners}
    translating.keep_kubernetes_runners(sources, file, notes)
    sources = [source for source in sources if source.runners]
    count = sum(len(source.runners) for source in sources)
    unprinted = Notes(notes.secrets)  # These notes are about moving the runners, so they do not apply.
    runners: Table = {}
    for number, source in enumerate(sources, 1):
        source.settings = tidy(source.settings, "", unprinted)
        unknown = PLACEHOLDER.lower() + (f"-{number}" if len(sources) > 1 else "")
        for entry in source.runners:
            mine = notes.about(entry["name"], among=count)
            runner.respell_kubernetes(entry, mine)
            labels = _labels(table_at(entry, "kubernetes.pod_labels"), own_names[id(entry)], notes)
            external = {"namespace": _namespace(entry["kubernetes"], source, unknown, mine), "labels": labels}
            runners[entry["name"]] = {"external": external, **_settings(entry, source, mine)}
    _keep_needed_labels(runners, notes)
    of_manager, _ = manager.settings(sources[0], unprinted, gke=False)
    return {
        "cluster": {"mode": "kubeconfig", "context": PLACEHOLDER},
        "deletionProtection": False,  # a destroy takes away nothing that the jobs need
        "manager": {key: of_manager.get(key) for key in PLACEMENT_KEYS},  # the watcher runs beside the old manager
        "runners": runners,
    }


def _settings(entry: Table, source: Installation, notes: Notes) -> Table:
    gpus, _ = pod_spec.apply(entry, Notes(notes.secrets), is_fragment=source.is_fragment)
    written = entry["kubernetes"]
    wanted = {key: value for key, value in written.items() if key in _OF_A_SLOT or key.endswith(("_request", "_limit"))}
    tidied = tidy({"limit": entry.get("limit"), "kubernetes": wanted}, "runners", notes)
    kubernetes = tidied.get("kubernetes", {})
    caps = [cap for cap in (tidied.get("limit", 0), source.settings.get("concurrent", 0)) if cap > 0]
    placed = placement.take(kubernetes, notes)
    if placed.pop("podAffinity", None):
        notes.left_out(f"{KUBERNETES}.affinity.pod_affinity", "slots do not follow it, so a job may pass one over.")
    settings = {"concurrent": min(caps, default=0) * source.replicas, **placed}

    requests = resources.real_requests(kubernetes, notes)
    services = len(written["services"]) if isinstance(written.get("services"), list) else 0
    if not (gpus or requests["build"] or requests["helper"] or (services and requests["service"])):
        cause = "its jobs set no requests, so they fit on any node and there is nothing to hold. It is only watched."
        notes.to_do("resources", cause, "Set cpu_request and memory_request in its config.toml, and import again.")
        return settings
    if requests["service"] and not services:
        notes.changed("warm.services", "a slot covers no service.", "Set it if most jobs have one, such as Docker's.")
    sizes = {name: {"requests": amounts} for name, amounts in requests.items()}
    block = _warm(kubernetes.get("autoscaler", {}), source.replicas, notes)
    return settings | {"resources": sizes, "gpus": gpus, "warm": block | {"services": services}}


def _warm(autoscaler: Table, replicas: int, notes: Notes) -> Table:
    autoscaler.pop("pause_pod_image", None)
    if block := warm.block(autoscaler, replicas, notes):
        fix = "Once this stack is deployed, remove it from the runner's config, or both will keep pause pods."
        notes.to_do(warm.PATH, "is now the stack's warm block.", fix)
        return block
    cause = "is 90%, so the fleet learns how many slots give nine jobs in ten a ready node."
    notes.changed("warm.rate", cause, "For fixed hours, write warm.policies instead.")
    return {"rate": "90%"}


def _namespace(kubernetes: Table, source: Installation, unknown: str, notes: Notes) -> str:
    if kubernetes.get("namespace_per_job") or kubernetes.get("namespace_overwrite_allowed"):
        cause = "jobs may run in other namespaces, where they can take a slot but are not counted."
        notes.changed(f"{KUBERNETES}.namespace", cause, "If most do, use warm.policies with no rate or scaleFactor.")
    for written in (kubernetes.get("namespace"), source.namespace):
        if isinstance(written, str) and is_literal(written, notes) and not problem_with(External, "namespace", written):
            return written
    fix = f"Replace {unknown} with it. Helm uses the release's, which `helm list -A` shows."
    notes.to_do("external.namespace", "the file does not say which namespace the jobs run in.", fix)
    return unknown


def _labels(pod_labels: Table, name: object, notes: Notes) -> Table:
    """The labels that every job pod of the runner has."""
    return {
        key: value
        for key, value in ({RUNNER_NAME_LABEL: name} | pod_labels).items()
        if isinstance(value, str) and is_literal(f"{key}={value}", notes)
        if value and not problem_with(Placed, "nodeSelector", {key: value})
    }


def _keep_needed_labels(runners: Table, notes: Notes) -> None:
    """A runner needs a label only if it shares its namespace, and then one that no other there has."""
    written = [dict(settings["external"]) for settings in runners.values()]
    for name, settings in runners.items():
        external = settings["external"]
        in_namespace = [each["labels"] for each in written if each["namespace"] == external["namespace"]]
        pod_labels = {key: value for key, value in external["labels"].items() if key != RUNNER_NAME_LABEL}
        # The stack can tell whether an anti-affinity is about the runner's own jobs only if it knows their labels.
        kept = pod_labels if settings.get("podAntiAffinity") else {}
        if len(in_namespace) > 1:
            pairs = [*pod_labels.items(), *external["labels"].items()]
            unique = [pair for pair in pairs if sum(pair in each.items() for each in in_namespace) == 1]
            if not unique:
                cause = "nothing tells its job pods from those of another runner in the same namespace."
                fix = f'Add "ci-runner" = "{name}" to its [runners.kubernetes.pod_labels].'
                notes.about(name, among=len(runners)).to_do("external.labels", cause, fix)
            kept |= dict(unique[:1] or [("ci-runner", name)])
        external["labels"] = kept
