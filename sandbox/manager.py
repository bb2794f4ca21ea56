"""The configuration that a deployed manager would make its job pods from."""

import math
import tomllib
from urllib.parse import parse_qs, urlsplit

from .api import Api, Json
from .errors import SandboxError


def config_toml(api: Api, namespace: str) -> Json:
    """The config.toml that the manager's Deployment mounts, parsed."""
    for volume in api.get("Deployment", "manager", namespace)["spec"]["template"]["spec"]["volumes"]:
        for source in volume.get("projected", {}).get("sources", [volume]):
            if "configMap" in source:
                files = api.get("ConfigMap", source["configMap"]["name"], namespace)["data"]
                if "config.toml" in files:
                    return tomllib.loads(files["config.toml"])
    raise SandboxError("The manager mounts no ConfigMap with a config.toml.")


def external_entry(api: Api, runner: str) -> Json | None:
    """The `[[runners]]` entry that an external runner would have if its jobs matched its pause pods."""
    for namespace in api.find("Namespace", f"warmfleet/role=pause,warmfleet/runner={runner}"):
        jobs = urlsplit(namespace["metadata"]["annotations"]["warmfleet/jobs"])
        selector = parse_qs(jobs.query)["labelSelector"][0].split(",")
        kubernetes: Json = {
            "namespace": jobs.path.split("/")[-2],
            "image": "alpine",
            "pod_labels": dict(term.split("=") for term in selector if "=" in term),
        }
        for pause in api.find("Deployment", "", namespace["metadata"]["name"]):
            kubernetes |= _like(pause["spec"]["template"]["spec"])
        return {"name": runner, "limit": math.inf, "kubernetes": kubernetes}
    return None


def _like(pod: Json) -> Json:
    requests = pod["containers"][0]["resources"]["requests"]
    return {
        **{f"{resource.replace('-', '_')}_request": amount for resource, amount in requests.items()},
        "node_selector": pod.get("nodeSelector", {}),
        "node_tolerations": {each.get("key", ""): each.get("effect", "") for each in pod.get("tolerations", ())},
        "affinity": {"nodeAffinity": pod.get("affinity", {}).get("nodeAffinity", {})},
        "runtime_class_name": pod.get("runtimeClassName"),
    }


def entry(config: Json, runner: str) -> Json:
    """A runner's `[[runners]]` entry."""
    found = {
        each["kubernetes"].get("pod_labels", {}).get("warmfleet/runner"): each for each in config.get("runners", [])
    }
    if runner not in found:
        raise SandboxError(f"The deployed config.toml has no runner {runner!r}. It has: {', '.join(map(str, found))}.")
    return dict(found[runner])
