"""Imports the libraries that a deploy needs, and then forks for each command that `client.py` sends.

It loads none of warmfleet, since each sandbox has a copy of its own.

    python -m sandbox.shortcuts.server SOCKET
"""

import gc
import importlib
import marshal
import os
import runpy
import socket
import sys
import tempfile
import threading
import traceback
from socketserver import BaseRequestHandler, ForkingMixIn, UnixStreamServer

import pulumi

from ..project import CHECKOUT

_GOOGLE = "compute container logging monitoring projects serviceaccount storage"
_KUBERNETES = "admissionregistration apps batch coordination core meta networking policy rbac scheduling"
_LIBRARIES = [
    *(f"pulumi_gcp.{service}" for service in _GOOGLE.split()),
    *(f"pulumi_kubernetes.{group}.v1" for group in _KUBERNETES.split()),
    "pulumi_kubernetes.apiextensions",
    "kubernetes.client",
    "kubernetes.config",
    "pydantic.main",
    "croniter",
]


class _Server(ForkingMixIn, UnixStreamServer):
    pass


class _Command(BaseRequestHandler):
    def handle(self) -> None:
        """This runs in a forked child, which takes on the client's streams, environment and folder."""
        for number, stream in enumerate(socket.recv_fds(self.request, 1, 3)[1]):
            os.dup2(stream, number)
            os.close(stream)
        arguments, variables, folder = marshal.load(self.request.makefile("rb"))
        os.environ.clear()
        os.environ.update(variables)
        tempfile.tempdir = None  # The server has its own in memory, but a command's files belong in the sandbox.
        os.chdir(folder)
        threading.Thread(target=_end_with, args=[self.request], daemon=True).start()
        status = _python(arguments)
        sys.stdout.flush()
        self.request.send(bytes([status]))


def serve(address: str) -> None:
    with _Server(address, _Command) as server:
        gc.disable()  # No command lives long enough to need a collection, which would copy every page.
        for name in _LIBRARIES:
            # Pulumi's modules are lazy, and load only when they are asked for a name that they lack.
            hasattr(importlib.import_module(name), "anything")
        # The SDK makes five calls to the engine for each resource, with messages that only `--debug` would show.
        pulumi.log.debug = lambda *_, **__: None
        server.serve_forever()


def _end_with(client: socket.socket) -> None:
    """The engine stops a program by killing its process, which here is the client."""
    client.recv(1)
    os._exit(1)


def _python(arguments: list[str]) -> int:
    """Run `[FLAG...] SCRIPT ARGUMENT...` or `[FLAG...] -m MODULE ARGUMENT...`, and return its exit status."""
    sys.argv = arguments[next(index for index, word in enumerate(arguments) if not word.startswith("-")) :]
    try:
        if "-m" in arguments[: -len(sys.argv)]:
            runpy.run_module(sys.argv[0], run_name="__main__")
        else:
            sys.path.remove(str(CHECKOUT))  # A program must find its own files or none.
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as ending:
        return int(ending.code or 0)
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


if __name__ == "__main__":
    serve(sys.argv[1])
