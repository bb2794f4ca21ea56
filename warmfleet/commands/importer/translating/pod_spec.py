"""Kubernetes' own shapes, from a `pod_spec` patch or the manager's values, turned into config.toml's."""

from typing import Any

import yaml
from pydantic.alias_generators import to_snake

from warmfleet import credentials
from warmfleet.commands.importer.notes import Notes
from warmfleet.commands.importer.reading import is_literal, manifests
from warmfleet.commands.importer.translating import placement
from warmfleet.config import pod_spec
from warmfleet.config.nested import Table, as_list, dig, merged, table_at, walk
from warmfleet.config.pod_spec import PATH
from warmfleet.config.toml_keys import RESOURCE_STEMS
from warmfleet.config.values import as_text
from warmfleet.quantity import GPU

FLAG = "FF_USE_ADVANCED_POD_SPEC_CONFIGURATION"


def apply(runner: Table, notes: Notes, *, is_fragment: bool) -> tuple[int, list[Table]]:
    """Folds what a runner's patches say of placement and size into its settings. Returns its GPUs and what is left."""
    kubernetes = runner["kubernetes"]
    patches = kubernetes.pop("pod_spec", None)
    if not patches:
        return 0, []
    # A fragment may have been cut out of a file that set the flag.
    if not _flag(runner, default=is_fragment):
        fix = "If your jobs turn it on, set it under [runners.feature_flags] and import again."
        notes.left_out(PATH, f"the runner ignores it without {FLAG}.", fix)
        return 0, []
    gpus = 0
    kept: list[Table] = []
    for each in as_list(patches):
        if not isinstance(text := dig(each, "patch"), str):
            notes.left_out(PATH, "has no `patch` text to read.", "If a patch_path places or sizes jobs, paste it in.")
            continue
        spec = next(iter(manifests.documents_in(text, f"{PATH}.patch", notes)), None)
        for part in map(pod_spec.as_strategic, spec) if isinstance(spec, list) else [spec]:
            part = part if isinstance(part, dict) else {"patch": part}
            gpus = _merge(part, kubernetes, notes) or gpus
            if rest := _allowed(part, notes):
                kept.append(_entry(rest, f"imported-{len(kept) + 1}"))
    return gpus, kept


def placement_of(spec: Table) -> Table:
    """The keys that place a pod, taken out of its spec and named as `[runners.kubernetes]` names them."""
    keys = {"nodeSelector": "node_selector", "tolerations": "node_tolerations", "affinity": "affinity"}
    table = {key: spec.pop(name) for name, key in keys.items() if spec.get(name)}
    return {key: placement.respelt(value, to_snake) if key == "affinity" else value for key, value in table.items()}


def resources_of(resources: Any, container: str, path: str, notes: Notes) -> Table:
    """A container's requests and limits, named as `[runners.kubernetes]` names them."""
    table = {}
    for kind, amounts in resources.items() if isinstance(resources, dict) else [("resources", resources)]:
        if kind not in ("requests", "limits") or not isinstance(amounts or {}, dict):
            notes.left_out(f"{path}.{kind}", "is not a map of requests or limits.")
            continue
        for amount, value in (amounts or {}).items():
            if stem := RESOURCE_STEMS.get((container, amount)):
                table[f"{stem}_{kind[:-1]}"] = value
            elif (container, amount) != ("build", GPU):
                notes.left_out(f"{path}.{kind}.{amount}", "a stack can ask for CPU, memory, disk and NVIDIA GPUs only.")
    return table


def _flag(runner: Table, *, default: bool) -> bool:
    """Whether the runner applied patches. A flag under `feature_flags` wins over one in `environment`."""
    variables = runner.get("environment")
    pairs = (str(each).partition("=") for each in (variables if isinstance(variables, list) else []))
    in_environment = {name: value for name, _, value in pairs}.get(FLAG, default)
    pinned = dig(runner, f"feature_flags.{FLAG}")
    return str(in_environment if pinned is None else pinned).lower() in ("true", "1", "t")


def _merge(spec: Table, kubernetes: Table, notes: Notes) -> int:
    """Moves what has a setting from one patch to `[runners.kubernetes]`, and returns its GPUs."""
    taken = placement_of(spec)
    if "node_tolerations" in taken:  # in a pod they are a list, which a patch replaces whole
        placement.respell_tolerations(taken, PATH, notes)
        del kubernetes["node_tolerations"]
    if "runtimeClassName" in spec:
        taken["runtime_class_name"] = spec.pop("runtimeClassName")
    gpus = 0
    for container in spec["containers"] if isinstance(spec.get("containers"), list) else []:
        name = dig(container, "name")
        if name not in ("build", "helper"):
            continue
        resources = container.pop("resources", None) or {}
        taken |= resources_of(resources, name, f"{PATH}: containers.{name}", notes)
        count = as_text(table_at(resources, "limits").get(GPU) or table_at(resources, "requests").get(GPU) or None)
        if name == "build" and count:
            if not (isinstance(count, str) and count.isdecimal() and len(count) < 3):
                raise notes.stop(PATH, f"its {GPU} is not a count.", "Write in the number and import again.")
            gpus = int(count)
    kubernetes |= {key: merged(kubernetes.get(key), value) for key, value in taken.items()}
    if taken or gpus:
        notes.changed(PATH, "what it says of placement, resources and GPUs is now in the runner's own settings.")
    return gpus


def _allowed(spec: Table, notes: Notes) -> Table:
    """The parts of a patch that a stack takes: a field of the pod, a volume, or a field of a container."""

    def passes(part: Table, path: str) -> bool:
        if _may_hold_secret(part, notes):
            fix = "Add it to extraConfig, with any secret in jobSecrets."
            notes.to_do(f"{PATH}: {path}", "is left out, as it may hold a secret or a placeholder.", fix)
        elif problem := next(pod_spec.problems([_entry(part, "")]), None):
            notes.to_do(f"{PATH}: {path}", f"is left out: the patch {problem.cause}", problem.fix)
        else:
            return True
        return False

    def own_part(key: str, container: Table) -> Table:
        named = {"name": container["name"]}
        fields = {f: v for f, v in container.items() if f != "name" and passes({key: [named | {f: v}]}, f"{key}.{f}")}
        return named | fields if fields else {}

    kept: Table = {}
    for key, value in spec.items():
        if key in ("volumes", *pod_spec.RUNNERS_OWN) and isinstance(value, list):
            for item in value:
                if dig(item, "name") in pod_spec.RUNNERS_OWN.get(key, ()):
                    item = own_part(key, item)
                elif not passes({key: [item]}, key):
                    continue
                if item:
                    kept.setdefault(key, []).append(item)
        elif passes({key: value}, key):
            kept[key] = value
    return kept


def _may_hold_secret(part: Table, notes: Notes) -> bool:
    def doubtful(keys: tuple[str, ...], value: Any) -> bool:
        if isinstance(value, dict) and "value" in value:  # a variable or a header
            return "name" not in value or credentials.may_be_secret(str(value["name"]), str(value["value"]))
        if isinstance(value, list) and keys[-1] in ("command", "args"):
            return credentials.may_hold_secret(" ".join(map(str, value)))
        is_secret_attribute = keys[-2:-1] == ("volumeAttributes",) and credentials.may_be_secret(keys[-1], str(value))
        return isinstance(value, str) and (is_secret_attribute or not is_literal(value, notes))

    return any(doubtful(*found) for found in walk(part))


def _entry(spec: Table, name: str) -> Table:
    return {"name": name, "patch": yaml.safe_dump(spec, sort_keys=False, default_flow_style=None)}
