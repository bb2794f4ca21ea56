"""A runner that something else deploys, such as Helm or Argo CD. The fleet only keeps slots warm for its jobs."""

from typing import Any

from warmfleet.config.values import Labels, Model, Name

# The keys of a runner that describe its jobs or its slots. Only our own manager could honour any other.
KEYS = (
    *("external", "pools", "computeClass", "nodeSelector", "tolerations", "nodeAffinity", "podAntiAffinity"),
    *("runtimeClassName", "concurrent", "resources", "gpus", "warm", "registries", "acceptWarnings"),
)


class External(Model):
    namespace: Name
    """The namespace of its job pods. It must exist."""
    labels: Labels = {}
    """Labels that tell its job pods from others there. Pods of a Deployment, Job or the like never count."""


def inherited(defaults: dict[str, Any]) -> dict[str, Any]:
    """The part of `runnerDefaults` that an external runner takes."""
    taken = {key: value for key, value in defaults.items() if key in KEYS}
    warm = taken.get("warm")
    if isinstance(warm, dict) and not isinstance(warm.get("prepull"), list):  # `true` means our own manager's images
        taken["warm"] = {key: value for key, value in warm.items() if key != "prepull"}
    return taken
