"""One Pulumi stack, deployed to a throwaway cluster."""

import json
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, Self

import yaml

from . import manager, project, stack_file
from .api import ApiError, Json
from .cluster import Cluster, run
from .errors import SandboxError
from .job_pod import Job, job_pod
from .standins.owner import owner_objects
from .waiting import wait_for

Stack = Path | str | Json
"""A stack file, its text, or the content of its `config` mapping."""


class Sandbox:
    """Use it in a `with` block. Nothing is deployed until `up`.

    `program` and `venv` choose another Pulumi program than this checkout, and the environment that runs it.
    With `add_secrets` off, no missing token or login is made up. With `add_nodes` off, a cluster that the stack
    does not create starts with no nodes. Given a `cluster`, the sandbox uses it and leaves it running.
    """

    wait_for = staticmethod(wait_for)
    quick_venv: ClassVar[Path | None] = None
    """The virtual environment that `shortcuts` has Pulumi use in place of the running one."""
    quick_env: ClassVar[dict[str, str]] = {}
    """The variables that `shortcuts` adds for every command."""

    def __init__(
        self,
        stack: Stack,
        *,
        name: str = "sandbox",
        program: Path = project.CHECKOUT,
        venv: Path = Path(sys.prefix),
        cluster: Cluster | None = None,
        add_secrets: bool = True,
        add_nodes: bool = True,
    ) -> None:
        self.name = name
        self._text = _text_of(stack)
        self._program, self._venv, self._shared = program, venv.absolute(), cluster
        self._add_secrets, self._add_nodes = add_secrets, add_nodes

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            self.cluster = self._shared or cleanup.enter_context(Cluster())
            self.api, self.kubectl = self.cluster.api, self.cluster.kubectl
            self._home = Path(tempfile.mkdtemp(prefix="home-", dir=self.cluster.folder))
            self.folder = self._home / "project"
            self.stack_file = self.folder / f"Pulumi.{self.name}.yaml"
            own_venv = self.quick_venv or Path(sys.prefix)
            project.copy_program(self._program, self.folder, own_venv if self._venv == Path(sys.prefix) else self._venv)
            self.env = project.environment(self._home, self.cluster, self._venv, own_venv) | self.quick_env
            # Pulumi may rewrite the file of a new stack, so the stack's own file is written afterwards.
            self.pulumi("stack", "init", self.name)
            self.write(self._text)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def add_stack(self, name: str, stack: Stack) -> "Sandbox":
        """Another stack in the same cluster and GCP project. It lasts as long as this one."""
        other = Sandbox(stack, name=name, program=self._program, venv=self._venv, cluster=self.cluster)
        return self._cleanup.enter_context(other)

    # The stack file

    def write(self, stack: Stack) -> None:
        """Replace the stack file."""
        text = _text_of(stack)
        self.stack_file.write_bytes(stack_file.sandbox_copy(text, add_secrets=self._add_secrets).encode())
        config = stack_file.config_of(text)
        context = stack_file.at(stack_file.setting(config, "cluster"), "context")
        self.cluster.control_plane.write_kubeconfig(Path(self.env["KUBECONFIG"]), str(context or "sandbox"))
        for manifest in owner_objects(config, self.cluster.kubelet.port) if self._add_nodes else []:
            # The object exists already, or its labels are invalid, which is for the program to report.
            with suppress(ApiError):
                self.api.create(manifest)

    @contextmanager
    def edit(self) -> Iterator[Json]:
        """Change the `config` mapping in a `with` block. Dummy tokens come and go with their runners."""
        config = stack_file.load(self.stack_file)
        before = set(stack_file.runners_of(config))
        yield config
        for runner in before - set(stack_file.runners_of(config)):
            config.get("warmfleet:runnerTokens", {}).pop(runner, None)
        self.write(config)

    # Pulumi

    def run(self, *command: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Run any command in the scratch project. With `check`, a failure raises with all that it printed."""
        return run(command, self.folder, self.env, check)

    def pulumi(self, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        return self.run("pulumi", "--non-interactive", *arguments, check=check)

    def up(self, *flags: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        """`pulumi up`, without its preview."""
        return self.pulumi("up", "--yes", "--skip-preview", *flags, check=check)

    def preview(self, *flags: str) -> list[Json]:
        """The steps of `pulumi preview --json` that change something, each with its resource's `type` and `name`."""
        steps = json.loads(self.pulumi("preview", "--json", *flags).stdout).get("steps", [])
        return [
            step | {"type": step["urn"].split("::")[2].rpartition("$")[2], "name": step["urn"].split("::", 3)[3]}
            for step in steps
            if step["op"] not in ("same", "read", "refresh")
        ]

    def outputs(self) -> Json:
        return dict(json.loads(self.pulumi("stack", "output", "--json").stdout))

    def resources(self) -> list[Json]:
        """The resources in the stack's state, as the backend holds them."""
        return _resources_in(self._state())

    # The deployed fleet

    def namespace(self, runner: str = "") -> str:
        """A runner's namespace, or the manager's if none is named. An external runner's has only pause pods."""
        wanted = {"warmfleet/runner": runner} if runner else {"warmfleet/role": "manager"}
        for namespace in self._namespaces():
            if wanted.items() <= namespace.get("labels", {}).items():
                return str(namespace["name"])
        raise SandboxError(f"The stack has deployed no namespace with the labels {wanted}.")

    def pods(self, role: str, runner: str = "", *, ready: bool = False) -> list[Json]:
        """This stack's pods of a role, such as manager, watcher, pause or job, but not terminating ones."""
        ours = {namespace["name"] for namespace in self._namespaces()}
        return [
            pod
            for pod in self.api.find("Pod", f"warmfleet/role={role}" + (runner and f",warmfleet/runner={runner}"))
            if pod["metadata"]["namespace"] in ours
            and "deletionTimestamp" not in pod["metadata"]
            and (not ready or pod["status"]["phase"] == "Running")
        ]

    def wait_for_slots(self, runner: str, count: int) -> list[Json]:
        """The runner's pause pods, once there are exactly `count` and all are ready."""

        def settled() -> list[list[Json]]:
            pods = self.pods("pause", runner)
            return [pods] if [pod["status"]["phase"] for pod in pods] == ["Running"] * count else []

        return wait_for(settled, f"{count} ready pause pods of {runner}")[0]

    def config_toml(self) -> Json:
        """The config.toml that the manager's Deployment mounts, parsed."""
        return manager.config_toml(self.api, self.namespace())

    def job_pod(self, runner: str, services: Sequence[str] = (), job: Job | None = None) -> Json:
        """The pod that the manager would make for a job with these service images."""
        return job_pod(manager.entry(self.config_toml(), runner), services, job=job)

    def start_job(self, runner: str, services: Sequence[str] = (), job: Job | None = None) -> Json:
        """Create that pod as the manager's service account. It runs until it is deleted."""
        return self.api.as_service_account("manager", self.namespace()).create(self.job_pod(runner, services, job))

    def finish_jobs(self) -> None:
        """Delete this stack's job pods, as the manager does when their jobs end."""
        for pod in self.pods("job"):
            self.api.delete("Pod", pod["metadata"]["name"], pod["metadata"]["namespace"], now=True)

    def run_scaler(self, *, check: bool = True) -> str:
        """Run the CronJob now, wait for it, and return its log. With `check`, a failed run raises."""
        namespace, name = self.namespace(), f"scaler-now-{secrets.token_hex(3)}"
        template = self.api.get("CronJob", "scaler", namespace)["spec"]["jobTemplate"]
        metadata = template.get("metadata", {}) | {"name": name, "namespace": namespace}
        self.api.create({"kind": "Job", "metadata": metadata, "spec": template["spec"] | {"backoffLimit": 0}})

        def finished() -> Json | None:
            pods = self.api.find("Pod", f"job-name={name}", namespace)
            return next((pod for pod in pods if pod["status"]["phase"] in ("Succeeded", "Failed")), None)

        pod = wait_for(finished, "the scaler to finish")
        self.api.delete("Job", name, namespace)
        log = self.cluster.kubelet.logs(pod)
        if check and pod["status"]["phase"] == "Failed":
            raise SandboxError(f"The scaler failed:\n{log}")
        return log

    def _namespaces(self) -> list[Json]:
        return _namespaces_in(self._state())

    def _state(self) -> bytes:
        (file,) = (self._home / "state").glob(f".pulumi/stacks/*/{self.name}.json")
        return file.read_bytes()


def _resources_in(state: bytes) -> list[Json]:
    return list(json.loads(state)["checkpoint"].get("latest", {}).get("resources", []))


@lru_cache(maxsize=2)  # A wait asks many times a second, and a state runs to megabytes.
def _namespaces_in(state: bytes) -> list[Json]:
    kind = "kubernetes:core/v1:Namespace"
    return [resource["outputs"]["metadata"] for resource in _resources_in(state) if resource["type"] == kind]


def _text_of(stack: Stack) -> str:
    if isinstance(stack, Path):
        return stack_file.read(stack)
    return stack if isinstance(stack, str) else yaml.safe_dump({"config": stack}, sort_keys=False)
