"""`warmfleet import`: from the runners that a team has to a stack file that places and sizes jobs as they did.

A file goes through three steps, each a package: `reading`, `translating` and, for `--gke`, `proposing` pools.
The stack that comes out is checked as `plan` would check it.
"""

import re
import sys
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from warmfleet.commands.importer import proposing, reading, translating
from warmfleet.commands.importer.notes import PLACEHOLDER, WARNINGS, Notes
from warmfleet.commands.importer.translating import beside, needs, warm
from warmfleet.config import stack_file, stack_writer, yaml_reader
from warmfleet.config.codes import Error
from warmfleet.config.nested import Table
from warmfleet.config.source import Source
from warmfleet.errors import Problem, Refusal, refuse
from warmfleet.fleet import node_labels
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.resolve import resolve


class Import(NamedTuple):
    text: str  # the stack file
    report: str


def command(
    file: Annotated[Path, typer.Argument(help="A config.toml, Helm values, or a Flux or Argo CD manifest.")],
    gke: Annotated[bool, typer.Option("--gke", help="Propose a new GKE cluster, with pools for the jobs.")] = False,
    beside: Annotated[bool, typer.Option("--beside", help="Leave the runners be, and only keep slots warm.")] = False,
) -> None:
    """Turn existing runners into a stack file. Standard error lists what differs and what is left to do."""
    if beside and gke:
        cause = "cannot go with --gke: the runners stay in the cluster that they have."
        raise refuse(cause, "Drop one.", at="--beside")
    imported = import_stack(yaml_reader.read_bytes(file), str(file), gke=gke, stays=beside)
    print(imported.text, end="", flush=True)
    print(imported.report, file=sys.stderr)


def import_stack(data: bytes, file: str, *, gke: bool = False, stays: bool = False) -> Import:
    """With `stays`, the runners stay as they are deployed, and the stack only keeps slots warm for them."""
    notes = Notes()
    try:
        sources = reading.installations(data, file, notes)
        stack = beside.stack(sources, file, notes) if stays else translating.stack(sources, file, notes, gke=gke)
        # Until the pools are proposed, the stack is in kubeconfig mode, where runners have no bucket to share.
        sharing = {name: each.pop("cacheOf") for name, each in stack["runners"].items() if "cacheOf" in each}
        fleet = _settled(stack, file, notes)
        if not stays:
            needs.hold_to_arm(stack, fleet, notes, gke=gke)
            needs.check_addresses(fleet, notes, gke=gke)
        if gke:
            stack = proposing.with_pools(stack, lambda draft: _checked(stack_writer.source(draft), file), notes)
        else:
            fix = f"Replace {PLACEHOLDER} with one from `kubectl config get-contexts`."
            notes.to_do("cluster.context", "must name the cluster to deploy to.", fix)
        for name, owner in sharing.items():
            stack["runners"][name]["cacheOf"] = owner
        text = stack_writer.text(stack)
        # The last check is made of the very text that is printed.
        fleet = _checked(stack_file.parse(text, "the stack file"), file)
    except Refusal as refusal:
        raise Refusal(*map(notes.redacted, refusal.problems)) from None
    for warning in fleet.warnings:
        if warning.path != "gcp:project":  # the project is our own placeholder, which has a to-do already
            notes.add(WARNINGS, warning)
    return Import(text, notes.report())


def _settled(stack: Table, file: str, notes: Notes) -> Fleet:
    """The stack's fleet. Two things that GitLab Runner lets pass and a stack refuses are mended first, with a note."""
    try:
        return resolve(stack_writer.source(stack))
    except Refusal as refusal:
        problems = refusal.problems
    for problem in reversed(problems):  # so that removing a policy does not renumber those still to come
        match = re.fullmatch(r"runners\.([\w-]+)(?:\.warm\.policies\[(\d+)\])?", problem.path)
        if not match:
            continue
        settings, mine = stack["runners"][match[1]], notes.about(match[1], among=len(stack["runners"]))
        if problem.code == Error.POLICY_SHADOWED.code:
            periods = ", ".join(settings["warm"]["policies"].pop(int(match[2])).get("periods", ["* * * * *"]))
            cause = f'the one for "{periods}" never applied, and is left out: a later one always matches, and wins.'
            mine.to_do(f"{warm.PATH}.policy", cause, "To use it, put the general policy first and import again.")
        elif problem.code == Error.MIXED_ARCHITECTURES.code:
            arch = "arm64" if re.search(r"helper_image = .*arm64", settings["extraConfig"]) else "amd64"
            settings["nodeSelector"][node_labels.ARCH] = arch
            cause = f"allows several architectures, but a runner has one helper image, so jobs are held to {arch}."
            mine.changed("runners.kubernetes.affinity", cause, "Add a runner for each other architecture.")
    return _checked(stack_writer.source(stack), file)


def _checked(source: Source, file: str) -> Fleet:
    try:
        return resolve(source)
    except Refusal as refusal:
        first = Problem(file, "cannot be imported as it is, because the stack file would be refused:")
        last = Problem("", "Correct what these settings were made from, and import again.")
        raise Refusal(first, *refusal.problems, last) from None
