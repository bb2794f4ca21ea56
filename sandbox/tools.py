"""The real programs that the sandbox runs: pinned, fetched once, and cached per user."""

import asyncio
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from .errors import SandboxError

PROVIDER_SOURCE = Path(__file__).parent / "provider"
PROVIDER = "pulumi-resource-kubernetes"


def cluster_tools() -> Path:
    """The folder that holds etcd, the Kubernetes control plane, kubectl and the Pulumi CLI."""
    packages = [
        "etcd=3.4.16",
        "kubernetes-server=1.34.3",
        "kubernetes-client=1.34.3",
        "pulumi-core=3.125.0",
        "pulumi-sdk-python=3.125.0",
    ]
    return _conda("cluster", packages, "etcd, Kubernetes and the Pulumi CLI (250 MB, about a minute)") / "bin"


def opentofu() -> Path:
    """The prefix that holds OpenTofu and Google's provider."""
    packages = ["opentofu=1.11.5", "terraform-provider-google=7.33.0"]
    return _conda("opentofu", packages, "OpenTofu and Google's provider (85 MB, under a minute)")


def prometheus() -> Path:
    """Prometheus's server. conda-forge has no later release, and leaves promtool out."""
    return _conda("prometheus", ["prometheus=2.34.0"], "Prometheus (35 MB, under a minute)") / "bin" / "prometheus"


def kubernetes_provider(version: str) -> Path:
    """The pulumi-kubernetes provider for that SDK version: Pulumi's download, or else a build from source."""
    download = f"provider-{version}"
    build = f"provider-{version}-source-{_digest((PROVIDER_SOURCE / 'go.mod').read_text())}"
    # A build in the cache means that the download failed before; trying it at each start would be slow.
    if os.environ.get("WARMFLEET_PROVIDER") != "source" and not _is_cached(build):
        try:
            return _cached(download, lambda folder: _download_provider(folder, version)) / PROVIDER
        except SandboxError as error:
            _say(str(error))
    return _cached(build, lambda folder: _build_provider(folder, version)) / PROVIDER


def _cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "warmfleet"


def _is_cached(name: str) -> bool:
    return (_cache() / name / ".complete").exists()


def _cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A cache folder, filled by one process at a time. It counts only once it is marked complete."""
    folder = _cache() / name
    if _is_cached(name):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (folder.parent / f"{name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _say(f"Waiting for another run that is setting up {folder}.")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not _is_cached(name):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            (folder / ".complete").touch()
    return folder


def _conda(name: str, packages: list[str], what: str) -> Path:
    async def install(prefix: Path) -> None:
        import rattler  # Only a first run needs this library.

        _say(f"Fetching {what} from conda-forge into {prefix}. This happens once.")
        try:
            records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
            await rattler.install(records, prefix, show_progress=sys.stderr.isatty())
        except Exception as error:  # rattler's errors have no base class of their own.
            raise SandboxError(f"Could not fetch {', '.join(packages)} from conda-forge: {error}") from error

    return _cached(f"{name}-{_digest(' '.join(packages))}", lambda prefix: asyncio.run(install(prefix)))


def _download_provider(folder: Path, version: str) -> None:
    command = [str(cluster_tools() / "pulumi"), "plugin", "install", "resource", "kubernetes", version]
    _say(f"Fetching Pulumi's Kubernetes provider {version} (under a minute). This happens once.")
    with tempfile.TemporaryDirectory(dir=folder) as home:
        settings = {"PULUMI_HOME": home, "PULUMI_BACKEND_URL": f"file://{home}", "PULUMI_SKIP_UPDATE_CHECK": "true"}
        _run(command, folder, settings, "Could not download the Kubernetes provider")
        Path(home, "plugins", f"resource-kubernetes-v{version}", PROVIDER).rename(folder / PROVIDER)


def _build_provider(folder: Path, version: str) -> None:
    go = _go()
    _say(
        "Building Pulumi's Kubernetes provider from its Go module: about 7 minutes on two cores, "
        "with 3.5 GB of memory and 4.5 GB in Go's caches. This happens once."
    )
    settings = {"CGO_ENABLED": "0", "GOGC": "400", "GOWORK": "off"}
    # Without optimisation the provider builds a third sooner, and runs fast enough.
    flags = ["-buildvcs=false", "-gcflags=all=-N -l -dwarf=false", f"-ldflags=-s -w -X main.version={version}"]
    source = shutil.copytree(PROVIDER_SOURCE, folder / "source")
    _run([go, "mod", "tidy"], source, settings, "Could not fetch the Kubernetes provider's Go modules")
    _run([go, "build", *flags, "-o", str(folder / PROVIDER)], source, settings, "Could not build the provider")


def _go() -> str:
    """This machine's Go if it is as recent as go.mod asks, or else conda-forge's."""

    def release(text: str) -> list[int]:
        found = re.search(r"\bgo ?(\d+(?:\.\d+)+)", text)
        return [int(part) for part in found[1].split(".")] if found else []

    if go := shutil.which("go"):
        installed = subprocess.run([go, "version"], capture_output=True, text=True, check=False).stdout
        if release(installed) >= release((PROVIDER_SOURCE / "go.mod").read_text()):
            return go
    return str(_conda("go", ["go-nocgo=1.26.3"], "Go (55 MB, under a minute)") / "bin" / "go")


def _run(command: list[str], folder: Path, settings: dict[str, str], failure: str) -> None:
    done = subprocess.run(command, cwd=folder, env=os.environ | settings, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SandboxError("\n  ".join([f"{failure}:", *done.stderr.strip().splitlines()[-5:]]))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
