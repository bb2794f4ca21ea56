"""Shortcuts for a process that runs `pulumi` a great many times, as the tests do.

Much of a test goes on work that comes out the same each time: starting a control plane, importing Pulumi's SDKs, and
asking pip what is installed. Here that is done once. The engine, the providers and the program still take every step.
"""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..cluster import Cluster
from ..control_plane import ControlPlane
from ..errors import SandboxError
from ..processes import Process
from ..project import CHECKOUT
from ..sandbox import Sandbox
from ..waiting import wait_for

# Parallel tests keep every core busy, so a Go program only loses time by spreading over cores or by saving memory.
_GO_SETTINGS = {"GOMAXPROCS": "1", "GOGC": "400"}
_PYTHON = """#!/bin/sh
[ -n "$FRESH_PYTHON" ] || case "$*" in
    "-m pip list "*) exec cat {packages} ;;
    *pulumi-language-python-exec*|"-P -m sandbox.gcp.plugin "*) exec {python} -I -S {client} {address} "$@" ;;
esac
exec {python} "$@"
"""


@contextmanager
def shortcuts() -> Iterator[None]:
    """Inside this block, each new Cluster and Sandbox takes the shortcuts.

    A command that has FRESH_PYTHON=1 gets a new interpreter all the same.
    """
    with tempfile.TemporaryDirectory(prefix="warmfleet-") as scratch, ExitStack() as cleanup:
        venv, plane = Path(scratch, "venv"), Path(scratch, "control-plane")
        plane.mkdir()
        try:
            Sandbox.quick_venv = _forking_venv(venv, cleanup)
            Sandbox.quick_env = _GO_SETTINGS
            Cluster.spare_planes = [ControlPlane(plane, cleanup, _GO_SETTINGS)]
            yield
        finally:
            Sandbox.quick_venv, Sandbox.quick_env, Cluster.spare_planes = None, {}, []


def _forking_venv(venv: Path, cleanup: ExitStack) -> Path:
    """A stand-in for the running environment, whose `python` hands Pulumi's commands to the fork server."""
    address, packages, python = venv / "socket", venv / "packages.json", venv / "bin" / "python"
    python.parent.mkdir(parents=True)
    command = [sys.executable, "-P", "-m", "sandbox.shortcuts.server", str(address)]
    server = Process(command, venv / "server.log", env={"PYTHONPATH": str(CHECKOUT)})
    cleanup.callback(server.kill)
    listing = [sys.executable, "-m", "pip", "list", "-v", "--format=json", "--disable-pip-version-check"]
    packages.write_bytes(subprocess.check_output(listing))
    client = Path(__file__).with_name("client.py")
    paths = {"python": sys.executable, "client": client, "address": address, "packages": packages}
    python.write_text(_PYTHON.format_map({name: shlex.quote(str(path)) for name, path in paths.items()}))
    python.chmod(0o755)
    wait_for(lambda: address.exists() or server.exit_code() is not None, "the fork server to start")
    if server.exit_code() is not None:
        raise SandboxError(f"The fork server stopped as it started:\n{server.tail(10)}")
    return venv
