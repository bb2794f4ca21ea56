"""Every setting of config.toml, with its type and its spellings.

`toml_keys` has the types of the settings that `extraConfig` takes. This adds those that a stack has a setting for.
"""

import re
from collections import defaultdict
from typing import Any, get_args, get_origin

from warmfleet.config import toml_keys
from warmfleet.config.placement import NodeAffinity, PodAffinity
from warmfleet.config.toml_keys import KUBERNETES, typed


def _types_under(path: str, annotation: Any) -> dict[str, type]:
    """The types at and under a path whose value has the same shape in config.toml as in a model of the stack."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (list, dict):
        return {path: origin} | _types_under(path + ("[]" if origin is list else ".*"), arguments[-1])
    if origin:  # an optional, an annotated or a literal value
        return _types_under(path, arguments[0])
    if fields := getattr(annotation, "model_fields", {}):
        types: dict[str, type] = {path: dict}
        for name, field in fields.items():
            types |= _types_under(f"{path}.{name}", field.annotation)
        return types
    return {path: int if annotation is int else str}


_POLICY = {
    **typed(list, "periods"),
    **typed(str, "periods[] timezone"),
    **typed(int, "idle_count scale_factor_limit"),
    **typed(float, "scale_factor"),
    **typed(object, "idle_time preemptive_mode"),
}
_KUBERNETES = {
    **{key: str for key in toml_keys.MANAGED[KUBERNETES] if "_request" in key or "_limit" in key},
    **typed(str, "image runtime_class_name node_selector.* node_tolerations.* autoscaler.pause_pod_image"),
    **typed(bool, "privileged automount_service_account_token"),
    **typed(dict, "node_selector node_tolerations affinity autoscaler autoscaler.policy[]"),
    **_types_under("affinity.node_affinity", NodeAffinity),
    **_types_under("affinity.pod_affinity", PodAffinity),
    **_types_under("affinity.pod_anti_affinity", PodAffinity),
    **{"autoscaler.max_pause_pods": int, "autoscaler.policy": list},
    **{f"autoscaler.policy[].{key}": kind for key, kind in _POLICY.items()},
    **typed(object, "autoscaler.pause_pod_priority_class_name autoscaler.pause_pod_image_pull_secrets"),
    **typed(object, "autoscaler.pause_pod_labels autoscaler.pause_pod_annotations"),
}

# A setting of the type `object` is passed on as it is.
TYPES: dict[str, type] = {
    **{f"{table}.{key}".lstrip("."): object for table, keys in toml_keys.MANAGED.items() for key in keys},
    **toml_keys.TYPES,
    **typed(int, "concurrent runners.limit"),
    **{f"{KUBERNETES}.{key}": kind for key, kind in _KUBERNETES.items()},
}

# The runner reads keys in any case. For each table, this has its keys in lower case, and how each is spelt.
KEYS: dict[str, dict[str, str]] = defaultdict(dict)
for _path in TYPES:
    if not _path.endswith("[]"):
        _table, _, _key = _path.rpartition(".")
        KEYS[_table][_key.lower()] = _key

# Each setting that older runners had, in lower case, with the key that took its place.
RENAMED = {
    "runners.pre_clone_script": "pre_get_sources_script",
    "runners.post_clone_script": "post_get_sources_script",
    f"{KUBERNETES}.terminationgraceperiodseconds": "pod_termination_grace_period_seconds",
}
# `gitlab-runner register` writes these values whether or not it was asked to. Each means "unset", or is the default.
UNSET = {
    **dict.fromkeys(("shutdown_timeout", "output_limit", "request_concurrency", "poll_interval", "poll_timeout"), (0,)),
    "check_interval": (0, 3),
    "connection_max_age": ("15m0s",),
    "log_level": ("info",),
}

# `register` names a variable after its setting, with RUNNER_ before one that is in no inner table. It is not regular
# in where it puts underscores, so the names here have none.
_SETTINGS = [path.removeprefix("runners.") for path in TYPES if re.fullmatch(r"runners\.[\w.]+", path)]
_VARIABLES = {
    **{re.sub("[._]", "", path if "." in path else f"runner{path}").upper(): path for path in _SETTINGS},
    **{"CISERVERURL": "url", "CLONEURL": "clone_url", "RUNNERENV": "environment"},
}


def setting_of_variable(name: str) -> str | None:
    """The setting that `register` fills from a variable such as KUBERNETES_CPU_LIMIT or RUNNER_LIMIT, if any."""
    return f"feature_flags.{name}" if name.startswith("FF_") else _VARIABLES.get(name.replace("_", ""))
