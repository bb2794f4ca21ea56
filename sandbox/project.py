"""A scratch Pulumi project, and an environment in which nothing of the user's can be found."""

import json
import os
import shlex
import shutil
import sys
from importlib import metadata
from pathlib import Path

import yaml

from . import tools
from .cluster import Cluster
from .passphrase import PASSPHRASE

CHECKOUT = Path(__file__).resolve().parent.parent
_PROGRAM = ["__main__.py", "components", "warmfleet", "Pulumi.yaml", "requirements.txt"]
# Every other variable is left out, as it may name a kubeconfig, a Pulumi login, cloud credentials or a proxy.
_INHERITED = ["COLORTERM", "COLUMNS", "EDITOR", "LANG", "LC_ALL", "LC_CTYPE", "NO_COLOR", "TERM", "TZ", "USER"]


def copy_program(program: Path, folder: Path, venv: Path) -> None:
    """Copy a program without its stacks, and point its project file at `venv`."""

    def left_out(parent: str, names: list[str]) -> list[str]:
        if Path(parent) == CHECKOUT:
            return [name for name in names if name not in _PROGRAM]
        return list(shutil.ignore_patterns(".git", ".venv", "venv", "Pulumi.*.yaml")(parent, names))

    shutil.copytree(program.resolve(), folder, ignore=left_out)
    file = folder / "Pulumi.yaml"
    project = yaml.safe_load(file.read_bytes()) if file.exists() else {"name": "warmfleet"}
    project = {key: value for key, value in project.items() if key in ("name", "description", "main", "config")}
    file.write_text(yaml.safe_dump(project | {"runtime": {"name": "python", "options": {"virtualenv": str(venv)}}}))


def environment(home: Path, cluster: Cluster, venv: Path, own_venv: Path) -> dict[str, str]:
    """Fill `home` with the commands and plugins that a deploy needs, and return the variables that lead to them.

    `venv` has the program's packages, and `own_venv` runs the stand-in for Google's provider.
    """
    commands, plugins = home / "bin", home / ".pulumi" / "plugins"
    for tool in ("pulumi", "kubectl"):
        _script(commands / tool, str(tools.cluster_tools() / tool))
    python = ["env", f"PYTHONPATH={home / 'project'}", str(venv / "bin" / "python")]
    _script(commands / "warmfleet", *python, "-P", "-m", "warmfleet")
    api = cluster.api
    known = {"url": api.url, "ca": str(api.ca), "token": api.token, "startedIn": str(Path.cwd())}
    # Under the sandbox's own home folder, start-jobs would not find the cached tools unless it is told where they are.
    variables = [f"SANDBOX={json.dumps(known)}", f"XDG_CACHE_HOME={tools.cluster_tools().parents[2]}"]
    own = ["env", f"PYTHONPATH={CHECKOUT}", *variables, sys.executable, "-P", "-m", "sandbox.start_jobs"]
    _script(commands / "start-jobs", *own)
    credential = {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "kind": "ExecCredential",
        "status": {"token": cluster.api.token},
    }
    # printf's format prints the credential, and swallows any argument that a client adds.
    _script(commands / "gke-gcloud-auth-plugin", "printf", "%s%.0s", json.dumps(credential))

    version = sdk_version("pulumi_kubernetes", venv)
    _script(plugins / f"resource-kubernetes-v{version}" / tools.PROVIDER, str(tools.kubernetes_provider(version)))
    version = sdk_version("pulumi_gcp", venv)
    plugin = ["env", f"PYTHONPATH={CHECKOUT}", str(own_venv / "bin" / "python"), "-P", "-m", "sandbox.gcp.plugin"]
    _script(plugins / f"resource-gcp-v{version}" / "pulumi-resource-gcp", *plugin, str(cluster.gcp.folder), version)

    for folder in ("state", "tmp"):
        (home / folder).mkdir()
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "PATH": os.pathsep.join([str(commands), str(venv / "bin"), os.environ.get("PATH", os.defpath)]),
        "KUBECONFIG": str(home / "kubeconfig"),
        # GKE's DNS endpoint has a public certificate, so a kubeconfig for it names no authority.
        "SSL_CERT_FILE": str(cluster.control_plane.ca),
        "PULUMI_HOME": str(plugins.parent),
        "PULUMI_BACKEND_URL": f"file://{home / 'state'}",
        "PULUMI_CONFIG_PASSPHRASE": PASSPHRASE,
        # The state is thrown away, and saving all of it at each step would be most of a large fleet's first `up`.
        "PULUMI_SKIP_CHECKPOINTS": "true",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PIP_DISABLE_PIP_VERSION_CHECK": "true",
    }


def sdk_version(package: str, venv: Path) -> str:
    """The engine looks for the plugin whose version is the SDK's."""
    folders = [str(folder) for folder in venv.glob("lib/python*/site-packages")]
    return next(iter(metadata.distributions(name=package, path=folders + sys.path))).version


def _script(file: Path, *command: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    file.chmod(0o755)
