"""The Kubernetes API, with objects as plain dictionaries.

Kubernetes' own client would need as much code around it to give plain dictionaries by kind, and `warmfleet.live` is
among the things that the sandbox is there to check.
"""

import json
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3

from .errors import SandboxError

Json = dict[str, Any]

_GROUPS = {
    "apps/v1": ["DaemonSet", "Deployment", "ReplicaSet"],
    "batch/v1": ["CronJob", "Job"],
    "policy/v1": ["PodDisruptionBudget"],
    "node.k8s.io/v1": ["RuntimeClass"],
    "scheduling.k8s.io/v1": ["PriorityClass"],
    "coordination.k8s.io/v1": ["Lease"],
    "networking.k8s.io/v1": ["NetworkPolicy"],
    "rbac.authorization.k8s.io/v1": ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"],
    "authorization.k8s.io/v1": ["SelfSubjectAccessReview", "SelfSubjectRulesReview", "SubjectAccessReview"],
    "apiextensions.k8s.io/v1": ["CustomResourceDefinition"],
    "monitoring.googleapis.com/v1": ["PodMonitoring"],
    "monitoring.coreos.com/v1": ["PodMonitor", "PrometheusRule"],
    "cloud.google.com/v1": ["ComputeClass"],
}
_VERSIONS = {kind: version for version, kinds in _GROUPS.items() for kind in kinds}


class ApiError(SandboxError):
    """A refusal by the API server."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Api:
    """A client with one identity. `kind` is as in a manifest, and `labels` is a selector as kubectl takes it."""

    def __init__(self, url: str, ca: Path, token: str) -> None:
        self.url, self.ca, self.token = url, ca, token
        self._pool = urllib3.PoolManager(ca_certs=str(ca), maxsize=32, retries=False)

    def get(self, kind: str, name: str, namespace: str = "") -> Json:
        return self.request("GET", path(kind, namespace, name))

    def find(self, kind: str, labels: str = "", namespace: str = "") -> list[Json]:
        return list(self.request("GET", f"{path(kind, namespace)}?{urlencode({'labelSelector': labels})}")["items"])

    def create(self, manifest: Json, *, dry_run: bool = False) -> Json:
        """`apiVersion` may be left out."""
        kind, namespace = manifest["kind"], manifest.get("metadata", {}).get("namespace", "")
        body = {"apiVersion": _VERSIONS.get(kind, "v1"), **manifest}
        return self.request("POST", path(kind, namespace) + ("?dryRun=All" if dry_run else ""), body)

    def patch(self, kind: str, name: str, patch: Json, namespace: str = "", subresource: str = "") -> Json:
        """A JSON merge patch: lists are replaced, and None removes a key."""
        return self.request("PATCH", path(kind, namespace, name, subresource), patch)

    def delete(self, kind: str, name: str, namespace: str = "", *, now: bool = False) -> None:
        """Delete the object if it exists. `now` skips the grace period."""
        options = {"propagationPolicy": "Background", "gracePeriodSeconds": 0 if now else None}
        try:
            self.request("DELETE", path(kind, namespace, name), options)
        except ApiError as error:
            if error.status != 404:
                raise

    def evict(self, pod: Json) -> None:
        """Ask for the pod's eviction, as a drain does. A disruption budget refuses with status 429."""
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        self.request("POST", path("Pod", namespace, name, "eviction"), eviction)

    def as_service_account(self, name: str, namespace: str) -> "Api":
        """A client with a real token of that service account."""
        answer = self.request("POST", path("ServiceAccount", namespace, name, "token"), {"spec": {}})
        return Api(self.url, self.ca, answer["status"]["token"])

    def request(self, method: str, path: str, body: Json | None = None) -> Json:
        return dict(self.open(method, path, body).json())

    def open(
        self, method: str, path: str, body: Json | None = None, timeout: float | None = 60
    ) -> urllib3.BaseHTTPResponse:
        """The response, with its body still to be read."""
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": media}
        response = self._pool.request(
            method, self.url + path, json=body, headers=headers, timeout=timeout, preload_content=False
        )
        if response.status >= 400:
            message = response.data.decode()
            with suppress(ValueError, KeyError):
                message = json.loads(message)["message"]
            raise ApiError(response.status, message)
        return response


def path(kind: str, namespace: str = "", name: str = "", subresource: str = "") -> str:
    root = f"/apis/{_VERSIONS[kind]}" if kind in _VERSIONS else "/api/v1"
    return "/".join(filter(None, [root, namespace and f"namespaces/{namespace}", plural(kind), name, subresource]))


def plural(kind: str) -> str:
    word = kind.lower()
    if word.endswith("y"):
        return word.removesuffix("y") + "ies"
    return word + ("es" if word.endswith("s") else "s")


class Mirror:
    """Every object of one kind, kept current by a watch, so that an idle stand-in makes no requests."""

    def __init__(self, api: Api, kind: str, cleanup: ExitStack) -> None:
        self.changed = threading.Event()
        self._api, self._kind = api, kind
        self._objects: dict[str, Json] = {}
        self._deleted: set[str] = set()
        self._closed = threading.Event()
        cleanup.callback(self._closed.set)
        threading.Thread(target=self._follow, daemon=True).start()

    def objects(self) -> list[Json]:
        return [each for each in list(self._objects.values()) if each["metadata"]["name"] not in self._deleted]

    def note(self, created: Json) -> None:
        """Count an object that the watch may not have reported yet."""
        self._objects.setdefault(created["metadata"]["uid"], created)

    def forget(self, name: str) -> None:
        """Leave out a deleted object that the watch may still report. Its name must not be used again."""
        self._deleted.add(name)

    def _follow(self) -> None:
        # The server ends a watch now and then, and the loop starts another. An error means that the server has gone.
        with suppress(urllib3.exceptions.HTTPError):
            while not self._closed.is_set():
                listing = self._api.request("GET", path(self._kind))
                self._objects = {item["metadata"]["uid"]: item for item in listing["items"]}
                query = f"?watch=true&resourceVersion={listing['metadata']['resourceVersion']}"
                with self._api.open("GET", path(self._kind) + query, timeout=None) as watch:
                    for line in watch:
                        if self._closed.is_set():
                            return
                        self._apply(json.loads(line))

    def _apply(self, event: Json) -> None:
        if event["type"] == "DELETED":
            self._objects.pop(event["object"]["metadata"]["uid"], None)
        elif event["type"] != "ERROR":
            self._objects[event["object"]["metadata"]["uid"]] = event["object"]
        self.changed.set()
