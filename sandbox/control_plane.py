"""The real etcd, API server, scheduler and controller manager, on free loopback ports."""

import json
import secrets
import socket
from base64 import b64encode
from contextlib import ExitStack
from pathlib import Path

import urllib3

from . import tools
from .api import Api, ApiError, Json, plural
from .certificates import write_certificates
from .errors import SandboxError
from .processes import Process
from .waiting import wait_for


class ControlPlane:
    """Starts at once, keeps its files and logs in `folder`, and stops when `cleanup` closes.

    `env` has further variables for its programs.
    """

    def __init__(self, folder: Path, cleanup: ExitStack, env: dict[str, str] | None = None) -> None:
        self._folder, self._cleanup, self._tools = folder, cleanup, tools.cluster_tools()
        # These programs are short-lived, so memory is cheaper than collecting it.
        self._env = {"GOGC": "300"} | (env or {})
        self._processes: dict[str, Process] = {}
        self.ca, self.certificate, self.key = folder / "ca.crt", folder / "server.crt", folder / "server.key"
        write_certificates(self.ca, self.certificate, self.key)
        etcd_port, peer_port, port = free_ports(3)
        self.api = Api(f"https://127.0.0.1:{port}", self.ca, secrets.token_hex(16))
        self.kubeconfig = folder / "kubeconfig"
        self.write_kubeconfig(self.kubeconfig, "sandbox")
        (folder / "tokens.csv").write_text(f"{self.api.token},admin,admin,system:masters\n")

        self._etcd_url = etcd = f"http://127.0.0.1:{etcd_port}"
        peer = f"http://127.0.0.1:{peer_port}"
        self._start(
            "etcd",
            f"--data-dir={folder / 'etcd'}",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )
        self._start(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--secure-port={port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.key}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.key}",
            f"--service-account-signing-key-file={self.key}",
            "--kubelet-preferred-address-types=InternalIP",
            # As on GKE, a pod that asks for a GPU tolerates the GPU taint.
            "--enable-admission-plugins=ExtendedResourceToleration",
            # No kubelet sends heartbeats, so nodes must not be tainted or drained for the lack of them.
            "--disable-admission-plugins=TaintNodesByCondition",
            # With this etcd, a cached watch can fail with "Too large resource version".
            "--watch-cache=false",
        )
        wait_for(lambda: self._answers("/readyz"), "the API server to start")
        # These kinds must exist before the garbage collector starts, as it looks for new ones only twice a minute.
        self.api.create(stand_in_crd("monitoring.googleapis.com", "PodMonitoring", "Namespaced"))
        self.api.create(stand_in_crd("cloud.google.com", "ComputeClass", "Cluster"))
        self._start_controllers()
        wait_for(lambda: self._answers("/api/v1/namespaces/default/serviceaccounts/default"), "the controllers")
        self._first_revision = int(self.api.request("GET", "/api/v1/namespaces")["metadata"]["resourceVersion"])

    def wipe(self) -> None:
        """Remove every object that was created since the start. That is much quicker than another start.

        The objects are deleted straight from etcd, so that no finalizer or grace period is waited for. The scheduler
        and the controllers are started anew, so that they put nothing back and remember nothing.
        """
        for name in ("kube-scheduler", "kube-controller-manager"):
            self._processes[name].kill()
        # etcd takes a prefix as a range of keys, and "0" is the character after "/".
        objects = {"key": b64encode(b"/registry/").decode(), "range_end": b64encode(b"/registry0").decode()}
        newer = objects | {"min_create_revision": self._first_revision + 1, "keys_only": True}
        for found in self._etcd("range", newer).get("kvs", []):
            self._etcd("deleterange", {"key": found["key"]})
        self._start_controllers()

    def write_kubeconfig(self, file: Path, context: str) -> None:
        """An administrator's kubeconfig, whose only context has that name."""
        cluster = {"server": self.api.url, "certificate-authority": str(self.ca)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.api.token}}],
            "contexts": [{"name": context, "context": {"cluster": "sandbox", "user": "admin"}}],
            "current-context": context,
        }
        file.write_text(json.dumps(config))

    def _start_controllers(self) -> None:
        client = [f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        self._start("kube-scheduler", *client)
        self._start(
            "kube-controller-manager",
            *client,
            "--controllers=*,-node-lifecycle-controller",
            f"--root-ca-file={self.ca}",
            f"--service-account-private-key-file={self.key}",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
        )

    def _etcd(self, call: str, request: Json) -> Json:
        response = urllib3.request("POST", f"{self._etcd_url}/v3/kv/{call}", json=request, timeout=60)
        if response.status != 200:
            raise SandboxError(f"etcd refused a call to {call}: {response.data.decode()}")
        return dict(response.json())

    def _start(self, name: str, *flags: str) -> None:
        process = Process([str(self._tools / name), *flags], self._folder / f"{name}.log", self._env, self._folder)
        self._processes[name] = process
        self._cleanup.callback(process.kill)

    def _answers(self, path: str) -> bool:
        for name, process in self._processes.items():
            if process.exit_code() is not None:
                raise SandboxError(f"{name} stopped as it started:\n{process.tail(10)}")
        try:
            return self.api.open("GET", path).data is not None
        except (ApiError, urllib3.exceptions.HTTPError):
            return False


def free_ports(count: int) -> list[int]:
    return [_reserved_port() for _ in range(count)]


def _reserved_port() -> int:
    """A closed connection leaves the port in TIME_WAIT: a server can ask for it, but no other process is given it."""
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return int(server.getsockname()[1])


def stand_in_crd(group: str, kind: str, scope: str) -> Json:
    """A kind that GKE or an operator provides. This one accepts any content, and nothing acts on it."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    return {
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural(kind)}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural(kind)},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }
