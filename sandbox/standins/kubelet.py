"""The stand-in for every node's kubelet. It reports pods as running, and really runs those that are Python."""

import ssl
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from ..api import Api, ApiError, Json, Mirror
from ..processes import Process
from .container import Container, MissingError
from .servers import serve


class Kubelet:
    def __init__(
        self, api: Api, pods: Mirror, folder: Path, gitlab_url: str, tls: ssl.SSLContext, cleanup: ExitStack
    ) -> None:
        self.unpullable: set[str] = set()
        """Containers of these images wait in ImagePullBackOff."""
        self._api, self._pods, self._folder, self._gitlab_url = api, pods, folder, gitlab_url
        self._held: list[dict[str, str]] = []
        self._started: set[str] = set()
        self._processes: dict[str, Process] = {}
        self._addresses: dict[str, str] = {}
        self._deadlines: dict[str, float] = {}  # when to kill each pod that has been told to stop
        self._restarts: Counter[str] = Counter()
        self.port = serve(self._answer_logs, "text/plain", cleanup, tls)
        cleanup.callback(lambda: self._kill_all_but(set()))

    @contextmanager
    def holding(self, labels: dict[str, str]) -> Iterator[None]:
        """Inside this block, a deleted pod with these labels stays Terminating, as a manager does while it drains."""
        self._held.append(labels)
        try:
            yield
        finally:
            self._held.remove(labels)

    def logs(self, pod: Json) -> str:
        """The output of a pod that was really run, even after the pod has gone."""
        log = self._log(pod["metadata"]["namespace"], pod["metadata"]["name"])
        return log.read_text(errors="replace") if log.exists() else ""

    def pid(self, pod: Json) -> int:
        """The local process of a pod that is really running."""
        return self._processes[pod["metadata"]["uid"]].pid

    def address(self, pod: Json) -> str:
        """The loopback address and port on which a pod that is really running serves its metrics."""
        return self._addresses[pod["metadata"]["uid"]]

    def step(self) -> None:
        pods = [pod for pod in self._pods.objects() if pod["spec"].get("nodeName")]
        self._kill_all_but({pod["metadata"]["uid"] for pod in pods})
        for pod in pods:
            try:
                self._sync(pod)
            except ApiError as error:
                # The pod has gone or changed since the watch reported it. The next step sees that.
                if error.status not in (404, 409):
                    raise

    def _sync(self, pod: Json) -> None:
        metadata, uid = pod["metadata"], pod["metadata"]["uid"]
        process, finished = self._processes.get(uid), pod["status"]["phase"] in ("Succeeded", "Failed")
        if "deletionTimestamp" in metadata:
            if any(labels.items() <= metadata.get("labels", {}).items() for labels in self._held):
                return
            if process and not finished:
                self._stop(pod, process)
            elif metadata["deletionGracePeriodSeconds"]:
                self._api.delete("Pod", metadata["name"], metadata["namespace"], now=True)
        elif finished:
            return
        elif process and process.exit_code() is not None:
            if pod["spec"]["restartPolicy"] == "Always":
                self._processes.pop(uid).kill()
                self._started.discard(uid)
                self._restarts[uid] += 1
            else:
                self._report_exit(pod, process)
        elif uid not in self._started:
            self._start(pod)

    def _stop(self, pod: Json, process: Process) -> None:
        """Stop the pod's process with SIGTERM, and with SIGKILL once the grace period is over."""
        uid = pod["metadata"]["uid"]
        if uid not in self._deadlines:
            self._deadlines[uid] = time.monotonic() + pod["metadata"]["deletionGracePeriodSeconds"]
            process.terminate()
        if process.exit_code() is not None or time.monotonic() >= self._deadlines[uid]:
            process.kill()
            self._report_exit(pod, process)

    def _start(self, pod: Json) -> None:
        metadata, spec = pod["metadata"], pod["spec"]
        waiting = {}
        for container in spec.get("initContainers", []) + spec["containers"]:
            try:
                Container(self._api, pod, container)
            except MissingError as error:
                waiting[container["name"]] = {"reason": "CreateContainerConfigError", "message": str(error)}
            if container["image"] in self.unpullable:
                message = f'Back-off pulling image "{container["image"]}"'
                waiting[container["name"]] = {"reason": "ImagePullBackOff", "message": message}
        if any(container["name"] in waiting for container in spec.get("initContainers", [])):
            waiting = {container["name"]: {"reason": "PodInitializing"} for container in spec["containers"]} | waiting
        if waiting:
            if waiting != _reported_waiting(pod):
                self._report(pod, "Pending", {name: {"waiting": why} for name, why in waiting.items()})
            return

        main = spec["containers"][0]
        is_ours = any(owner["kind"] in ("Job", "ReplicaSet") for owner in metadata.get("ownerReferences", []))
        if is_ours and main.get("command", [""])[0].startswith("python") and metadata["uid"] not in self._processes:
            log = self._log(metadata["namespace"], metadata["name"])
            root = self._folder / metadata["uid"]
            command, env, cwd = Container(self._api, pod, main).as_local_process(root, self._gitlab_url)
            self._processes[metadata["uid"]] = Process(command, log, env, cwd)
            self._addresses[metadata["uid"]] = env.get("LISTEN_ADDRESS", "")
        self._report(pod, "Running", {})
        self._started.add(metadata["uid"])

    def _report_exit(self, pod: Json, process: Process) -> None:
        main, code = pod["spec"]["containers"][0], process.exit_code()
        state = {"exitCode": code, "reason": "Error" if code else "Completed", "finishedAt": _now()}
        if code and main["terminationMessagePolicy"] == "FallbackToLogsOnError":
            state["message"] = process.tail(80)[-2048:]
        self._report(pod, "Failed" if code else "Succeeded", {main["name"]: {"terminated": state}})

    def _report(self, pod: Json, phase: str, states: dict[str, Json]) -> None:
        """Set the pod's status. Containers that `states` does not name run or, for init containers, are done."""
        metadata, now = pod["metadata"], _now()

        def statuses(key: str, usual: Json) -> list[Json]:
            return [
                {
                    "name": container["name"],
                    "image": container["image"],
                    "restartCount": self._restarts[metadata["uid"]],
                    "ready": container["name"] not in states,
                    "state": states.get(container["name"], usual),
                }
                for container in pod["spec"].get(key, [])
            ]

        ready: Json = {"status": "True"} if phase == "Running" else {"status": "False", "reason": "ContainersNotReady"}
        ours = {"Initialized": {"status": "True"}, "ContainersReady": ready, "Ready": ready}
        others = [condition for condition in pod["status"].get("conditions", []) if condition["type"] not in ours]
        status = {
            "phase": phase,
            "startTime": pod["status"].get("startTime", now),
            "conditions": others
            + [{"type": type, "lastTransitionTime": now, **fields} for type, fields in ours.items()],
            "initContainerStatuses": statuses("initContainers", {"terminated": {"exitCode": 0, "reason": "Completed"}}),
            "containerStatuses": statuses("containers", {"running": {"startedAt": now}}),
        }
        patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status}
        self._api.patch("Pod", metadata["name"], patch, metadata["namespace"], "status")

    def _kill_all_but(self, uids: set[str]) -> None:
        for uid in self._processes.keys() - uids:
            self._processes.pop(uid).kill()

    def _log(self, namespace: str, name: str) -> Path:
        return self._folder / f"{namespace}_{name}.log"

    def _answer_logs(self, path: str, _body: bytes) -> tuple[int, str]:
        """What the API server asks a kubelet for on behalf of `kubectl logs`."""
        match urlsplit(path).path.split("/"):
            case ["", "containerLogs", namespace, name, _]:
                if not self._log(namespace, name).exists():
                    return 200, "The sandbox does not run this container.\n"
                return 200, self.logs({"metadata": {"namespace": namespace, "name": name}})
        return 404, "The sandbox's kubelet serves logs only.\n"


def _reported_waiting(pod: Json) -> dict[str, Json]:
    statuses = pod["status"].get("initContainerStatuses", []) + pod["status"].get("containerStatuses", [])
    return {status["name"]: status["state"]["waiting"] for status in statuses if "waiting" in status["state"]}


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
