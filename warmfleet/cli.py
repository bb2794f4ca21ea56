"""The `warmfleet` command."""

import atexit
import gc
import os
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import cast

import typer

from warmfleet.errors import Refusal

# Each is a module of `warmfleet.commands` with a function called `command`.
COMMANDS = {
    "plan": "plan",
    "review": "review",
    "status": "status",
    "boost": "boost",
    "report": "report",
    "import": "importer",
    "tune": "tune",
}


def main() -> None:
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")  # what we print is also saved as YAML and Markdown
    _start_quickly()
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_about)
    # Only the command that was asked for is loaded, so that it does not wait for another's libraries.
    asked_for = [name for name in sys.argv[1:2] if name in COMMANDS]
    for name in asked_for or COMMANDS:
        app.command(name)(import_module(f"warmfleet.commands.{COMMANDS[name]}").command)
    try:
        app(prog_name="warmfleet")
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        sys.exit(1)


def _about() -> None:
    """Check, explain, import and tune a fleet of GitLab runners. `pulumi up` deploys it."""
    # Without a callback, typer would take the one command that is loaded for the whole program.


def _start_quickly() -> None:
    """Spare a short-lived process some work. The variables must be set before numpy and pydantic load."""
    # Most of what a command makes lasts until it ends, so sweeping for garbage finds little, then or on the way out.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # On matrices as small as ours, numpy's threads only get in each other's way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # To find its plugins, pydantic would read the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
