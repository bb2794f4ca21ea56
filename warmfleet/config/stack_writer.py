"""The text of a stack file, which `stack_file` reads back.

It omits the settings that are unset, and says once, as `runnerDefaults`, what all runners have in common.
"""

from functools import reduce

from warmfleet.config import defaults, extra_config, yaml_writer
from warmfleet.config.nested import Table, common, differing
from warmfleet.config.source import PREFIX, Source

# Under these keys a value is the user's data, so an empty one has a meaning.
_VERBATIM = {"nodeSelector", "labels", "podAffinity", "podAntiAffinity"}
# Runners may share a part of these settings. Any other mapping, such as an affinity, reads better whole.
_SHARED_IN_PART = ("resources", "warm", "extraConfig")


def source(stack: Table) -> Source:
    """The settings as Pulumi would hand them to the program, with each runner written out in full."""
    return Source({key if ":" in key else PREFIX + key: value for key, value in _pruned(stack).items()})


def text(stack: Table) -> str:
    """The file that is printed, in which each runner has only the settings that set it apart."""
    settings: Table = dict(source(stack).values)
    runners = {name: _parsed(runner) for name, runner in settings["warmfleet:runners"].items()}
    shared = {
        key: value
        for key, value in reduce(common, runners.values()).items()
        if key in _SHARED_IN_PART or all(runner[key] == value for runner in runners.values())
    }
    if shared and len(runners) > 1:
        del settings["warmfleet:runners"]  # so that the runners come after their defaults
        settings[PREFIX + defaults.KEY] = _written(shared)
        settings["warmfleet:runners"] = {name: _written(differing(shared, runners[name])) for name in runners}
    return yaml_writer.text("config", settings)


def _pruned(table: Table, *, names: bool = False) -> Table:
    """The table without what is unset. With `names`, its keys are the names of runners or pools."""
    result = {}
    for key, value in table.items():
        if isinstance(value, dict) and (names or key not in _VERBATIM):
            value = _pruned(value, names=not names and key in ("runners", "pools"))
        elif key in ("nodeSelector", "labels") and list(value) == ["secure"]:
            # Pulumi takes a map with this one key for a ciphertext, so the map gets a second key.
            value = value | ({"kubernetes.io/os": "linux"} if key == "nodeSelector" else {"role": "jobs"})
        if value or key == "deletionProtection":  # this is the one setting whose default is true
            result[key] = value
    return result


def _parsed(runner: Table) -> Table:
    """The runner with its `extraConfig` as a table, so that runners can share a part of it. `_written` undoes this."""
    return {key: extra_config.runner_table(value) if key == "extraConfig" else value for key, value in runner.items()}


def _written(runner: Table) -> Table:
    return {key: extra_config.runner_text(value) if key == "extraConfig" else value for key, value in runner.items()}
