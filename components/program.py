"""How a program of `warmfleet.incluster` gets into a pod: from a ConfigMap, in a stock Python image."""

import re
from collections.abc import Mapping, Sequence
from importlib.resources import files

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet.model import Fleet

from . import objects, pod_spec
from .pod_spec import Spec

SERVICE_ACCOUNT_DIR = "/var/run/secrets/kubernetes.io/serviceaccount"
DEFAULT_RESOURCES = {"requests": {"cpu": "50m", "memory": "48Mi"}, "limits": {"memory": "256Mi"}}


class Program:
    """One program with the modules that it imports. A change to any other module leaves its pods alone."""

    def __init__(self, name: str, module: str, metadata: objects.Metadata, opts: pulumi.ResourceOptions) -> None:
        self._module = module
        sources = _sources(module)
        self._paths = sorted(sources)
        data = {_key(path): text for path, text in sources.items()}
        self._code = k8s.core.v1.ConfigMap(name, metadata=metadata(), data=data, immutable=True, opts=opts)

    @property
    def volume(self) -> Spec:
        items = [{"key": _key(path), "path": path} for path in self._paths]
        return {"name": "incluster", "config_map": {"name": self._code.metadata.name, "items": items}}

    def container(self, image: str, arguments: Sequence[pulumi.Input[str]], mounts: Sequence[Spec]) -> Spec:
        """A container that runs the program, for a pod that has `volume`."""
        return pod_spec.container(
            self._module.replace("_", "-"),
            image,
            command=["python", "-m", f"incluster.{self._module}", *arguments],
            working_dir="/app",
            resources=DEFAULT_RESOURCES,
            termination_message_policy="FallbackToLogsOnError",
            volume_mounts=[pod_spec.mount("incluster", "/app/incluster"), *mounts],
        )

    def pod(
        self,
        fleet: Fleet,
        arguments: Sequence[pulumi.Input[str]],
        *,
        mounts: Mapping[str, Spec] | None = None,
        env: Mapping[str, Spec] | None = None,
        container: Spec = None,
        **spec: Spec,
    ) -> Spec:
        """A pod beside the manager that runs the program. If it fails, Pulumi quotes the end of its log.

        `mounts` maps a path to a volume's source, and `container` has any further fields of the container.
        """
        volumes = mounts or {}
        python = self.container(
            fleet.stack.images.python, arguments, [pod_spec.mount(_volume_name(path), path) for path in volumes]
        )
        python["env"] = pod_spec.env({"SERVICE_ACCOUNT_DIR": SERVICE_ACCOUNT_DIR, **(env or {})})
        return pod_spec.beside_manager(
            fleet,
            containers=[python | (container or {})],
            volumes=[self.volume, *({"name": _volume_name(path), **source} for path, source in volumes.items())],
            **spec,
        )


def pod_with_plan(
    name: str,
    module: str,
    fleet: Fleet,
    plan: str,
    metadata: objects.Metadata,
    opts: pulumi.ResourceOptions,
    **spec: Spec,
) -> Spec:
    """A pod for a program whose one argument is a file from `warmfleet.fleet.plans`. `spec` is as in `Program.pod`."""
    file = k8s.core.v1.ConfigMap(
        f"{name}-plan", metadata=metadata(), data={"plan.json": plan}, immutable=True, opts=opts
    )
    program = Program(f"{name}-code", module, metadata, opts)
    return program.pod(fleet, ["/etc/plan/plan.json"], mounts={"/etc/plan": config_map(file)}, **spec)


def config_map(files: k8s.core.v1.ConfigMap) -> Spec:
    """The source of a volume that holds a ConfigMap's files."""
    return {"config_map": {"name": files.metadata.name}}


def _volume_name(path: str) -> str:
    return path.rpartition("/")[2]


def _key(path: str) -> str:
    """The key of a ConfigMap cannot hold a slash."""
    return path.replace("/", ".")


def _sources(program: str) -> dict[str, str]:
    """The text of a program, which is a module or a folder of them, and of the modules that it imports, by path."""
    root = files("warmfleet.incluster")
    wanted = ["__init__.py"]
    if (root / program).is_dir():
        wanted += [f"{program}/{each.name}" for each in (root / program).iterdir() if each.name.endswith(".py")]
    else:
        wanted.append(f"{program}.py")

    found: dict[str, str] = {}
    while wanted:
        if (path := wanted.pop()) not in found:
            found[path] = (root / path).read_text("utf-8")
            to_root = re.escape(".." if "/" in path else ".")
            # `from .api import Api` names one module, and `from . import claims, plan` lists several.
            for named, listed in re.findall(rf"^\s*from {to_root}(\w*) import (.*)", found[path], re.MULTILINE):
                wanted += [f"{module}.py" for module in (named or listed).split(", ")]
    return found
