"""The two versions of a stack. Either may be one that is refused, or not be there at all."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from warmfleet.config import stack_file, yaml_reader
from warmfleet.config.load import load
from warmfleet.config.source import Source
from warmfleet.errors import Problem, Refusal, errors_among
from warmfleet.fleet import names
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.resolve import resolve

_COMPONENT = "fleet"  # what __main__.py calls its RunnerFleet, which is part of the fleet's id


@dataclass(frozen=True)
class Version:
    fleet: Fleet | None = None  # None if it is refused, or if there is no such stack
    errors: tuple[Problem, ...] = ()
    source: Source | None = None
    document: dict[str, Any] = field(default_factory=dict, repr=False)
    quotable: bool = True  # false if it is ill-formed, as a secret may then be anywhere in it


@dataclass(frozen=True)
class Versions:
    stack: str
    old: Version
    new: Version
    has_old_project: bool  # if false, both versions were read with the new Pulumi.yaml


def read(old: Path, new: Path) -> Versions:
    stack = new.stem.removeprefix("Pulumi.")
    old_project, new_project = stack_file.project_file(old.parent), stack_file.project_file(new.parent)
    before = _version(old, stack, old_project or new_project, may_be_blank=True) if old.exists() else Version()
    is_deleted = not new.exists() and before != Version()
    after = Version() if is_deleted else _version(new, stack, new_project)
    return Versions(stack, before, after, old_project not in (None, new_project))


def _version(path: Path, stack: str, project: Path | None, *, may_be_blank: bool = False) -> Version:
    text = yaml_reader.read_bytes(path)  # The file is read only once, as it may be a pipe.
    is_blank = False
    try:
        document = stack_file.first_document(text, path.name)
        is_blank = not document or stack_file.has_no_config(document)
        source = stack_file.parse(text, path.name, project)
    except Refusal as refusal:
        return Version() if may_be_blank and is_blank else Version(errors=refusal.problems, quotable=False)
    try:
        fleet = resolve(source, fleet_id=names.fleet_id(source.project, stack, _COMPONENT))
    except Refusal as refusal:
        is_well_formed = not errors_among(load(source, need_secrets=False).problems)
        return Version(None, tuple(errors_among(refusal.problems)), source, document, quotable=is_well_formed)
    return Version(fleet, (), source, document)
