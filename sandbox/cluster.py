"""A throwaway cluster: the real control plane with the stand-ins around it. It needs no Pulumi."""

import base64
import logging
import secrets
import ssl
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import ClassVar, Self

from . import tools
from .api import Json, Mirror
from .control_plane import ControlPlane
from .errors import SandboxError
from .gcp.record import Record
from .standins.autoscaler import Autoscaler
from .standins.gitlab import GitLab
from .standins.kubelet import Kubelet
from .standins.nodes import NodeShape, parse_taint
from .waiting import wait_for


class Cluster:
    """Use it in a `with` block. It starts with no nodes.

    `api` is an administrator's client. `kubelet`, `autoscaler`, `gitlab` and `gcp` are the stand-ins.
    """

    spare_planes: ClassVar[list[ControlPlane]] = []
    """Control planes that are already running. A cluster borrows and wipes one if it can, or starts its own."""

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            scratch = tempfile.TemporaryDirectory(prefix="warmfleet-sandbox-", ignore_cleanup_errors=True)
            self.folder = Path(cleanup.enter_context(scratch)).resolve()
            self.control_plane = plane = self._control_plane(cleanup)
            self.api = plane.api
            self.gcp = Record(self.folder)
            self.gcp.set_cluster(
                self.api.url.removeprefix("https://"), base64.b64encode(plane.ca.read_bytes()).decode()
            )
            self.gitlab = GitLab(cleanup)
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(plane.certificate, plane.key)
            pods, nodes = Mirror(self.api, "Pod", cleanup), Mirror(self.api, "Node", cleanup)
            self.kubelet = Kubelet(self.api, pods, self._subfolder("pods"), self.gitlab.url, tls, cleanup)
            self.autoscaler = Autoscaler(self.api, self.gcp, pods, nodes, self.kubelet.port)
            _repeat(self.kubelet.step, pods.changed, cleanup)
            _repeat(self.autoscaler.step, threading.Event(), cleanup)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def add_node(
        self,
        name: str,
        labels: dict[str, str] | None = None,
        taints: Sequence[str] = (),
        allocatable: dict[str, str] | None = None,
    ) -> Json:
        """A node outside any pool, with 16 CPUs and 64Gi unless told. A taint is `key=value:Effect`."""
        shape = NodeShape(labels or {}, [parse_taint(taint) for taint in taints], allocatable or {})
        return self.api.create(shape.manifest(name, self.kubelet.port))

    def node_of(self, pod: Json) -> Json | None:
        """The node that the pod is bound to now, if any."""
        name = self.api.get("Pod", pod["metadata"]["name"], pod["metadata"]["namespace"])["spec"].get("nodeName")
        return self.api.get("Node", name) if name else None

    def wait_for_node(self, pod: Json) -> Json:
        """The pod's node, once it has one."""
        return wait_for(lambda: self.node_of(pod), f"pod {pod['metadata']['name']} to be bound")

    def wait_for_scheduler(self) -> None:
        """Return once the scheduler knows of every change to the nodes so far.

        It hears of those changes in order, so it has caught up when it binds a pod to a node that is added last.
        """
        name = f"probe-{secrets.token_hex(3)}"
        self.add_node(name, {name: "true"}, [f"{name}=true:NoSchedule"])
        containers = [{"name": "probe", "image": "pause"}]
        spec = {"containers": containers, "nodeSelector": {name: "true"}, "tolerations": [{"operator": "Exists"}]}
        pod = {"kind": "Pod", "metadata": {"name": name, "namespace": "default"}, "spec": spec}
        self.wait_for_node(self.api.create(pod))
        self.api.delete("Pod", name, "default", now=True)
        self.api.delete("Node", name)

    def pool_sizes(self) -> Counter[str]:
        """How many nodes each pool has, by the pool's name in the stack."""
        return Counter(pool_of(node) for node in self.api.find("Node", "warmfleet/pool"))

    def kubectl(self, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        env = {"HOME": str(self.folder), "KUBECONFIG": str(self.control_plane.kubeconfig)}
        return run([str(tools.cluster_tools() / "kubectl"), *arguments], self.folder, env, check)

    def _control_plane(self, cleanup: ExitStack) -> ControlPlane:
        if not self.spare_planes:
            return ControlPlane(self._subfolder("control-plane"), cleanup)
        plane = self.spare_planes.pop()
        cleanup.callback(self.spare_planes.append, plane)
        plane.wipe()
        return plane

    def _subfolder(self, name: str) -> Path:
        (self.folder / name).mkdir()
        return self.folder / name


def pool_of(node: Json) -> str:
    """The name in the stack of a node's pool, or "" for a node outside the pools."""
    return str(node["metadata"]["labels"].get("warmfleet/pool", ""))


def run(command: Sequence[str], cwd: Path, env: dict[str, str], check: bool) -> subprocess.CompletedProcess[str]:
    """Run to the end with the output captured. With `check`, a failure raises with all that it printed."""
    done = subprocess.run(
        command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if check and done.returncode:
        raise SandboxError(f"`{' '.join(command)}` failed:\n{done.stdout}{done.stderr}")
    return done


def _repeat(step: Callable[[], None], wake: threading.Event, cleanup: ExitStack) -> None:
    """Run a stand-in's step four times a second, and at once when woken, until `cleanup` closes."""
    stopped = threading.Event()

    def loop() -> None:
        told = set()
        while not stopped.is_set():
            try:
                step()
            except Exception as error:
                if type(error) not in told:
                    logging.getLogger(__name__).exception("A stand-in failed, and will keep trying.")
                told.add(type(error))
                stopped.wait(1)
            time.sleep(0.02)  # This lets a burst of changes gather.
            wake.wait(0.25)
            wake.clear()

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    cleanup.callback(thread.join)
    cleanup.callback(stopped.set)
