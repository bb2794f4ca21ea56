"""The room that GKE's agents take is an estimate, so a stack that fits only if they take less is just warned."""

from warmfleet.config.codes import Error, Warn
from warmfleet.errors import Problem, errors_among
from warmfleet.fleet.model import Fleet
from warmfleet.machines import LEAN_DAEMONSETS
from warmfleet.quantity import MIB

_OF_SIZE = {each.code for each in (Error.JOB_TOO_LARGE, Error.SLOTS_DO_NOT_FIT, Error.MANAGER_NO_NODE)}


def lacks_only_room(fleet: Fleet, problems: list[Problem]) -> bool:
    """Whether the fleet has errors, and more room on each node could put all of them right."""
    errors = errors_among(problems)
    return bool(fleet.pools and errors) and all(error.code in _OF_SIZE for error in errors)


def as_warning(error: Problem) -> Problem:
    most = f"{LEAN_DAEMONSETS.cpu}m and {LEAN_DAEMONSETS.memory // MIB}Mi"
    cause = f"{error.cause} It fits only if GKE's agents take no more than {most} of a node."
    return Warn.TIGHT_FIT.at(error.path, cause, error.fix)
