"""Which warnings a change brings. One that it only rewords, with another figure or name, is not new."""

import operator
import re

from warmfleet.config import defaults
from warmfleet.config.codes import Warn
from warmfleet.errors import Problem
from warmfleet.fleet.model import Fleet


def new_and_old(old: Fleet | None, new: Fleet) -> tuple[list[Problem], list[Problem]]:
    """The warnings that are new, and those from before. An earlier warning accounts for one of today's at most."""
    earlier = list(old.warnings) if old else []
    # The review has a part of its own for what was not seen.
    today = [each for each in new.warnings if each.code != Warn.ENVIRONMENT_NOT_SEEN.code]
    fresh = list(today)
    for is_like in (operator.eq, _is_reworded, _is_moved):  # the closest matches first
        for warning in list(fresh):
            if twin := next((each for each in earlier if each.code == warning.code and is_like(each, warning)), None):
                earlier.remove(twin)
                fresh.remove(warning)
    return fresh, [each for each in today if each not in fresh]


def _is_reworded(was: Problem, now: Problem) -> bool:
    """Whether both are about one setting. Indexes are ignored, as a policy's changes when another goes before it."""
    return re.sub(r"\[\d+\]", "", was.path) == re.sub(r"\[\d+\]", "", now.path)


def _is_moved(was: Problem, now: Problem) -> bool:
    """Whether the setting has only moved from a runner to the defaults, or back."""
    was_as_default, now_as_default = (defaults.KEY + defaults.place(each.path)[1] for each in (was, now))
    return now.path == was_as_default or was.path == now_as_default
