"""The settings that a stack has no key for, as the text of an `extraConfig` that holds no secret."""

import re
from collections import defaultdict
from itertools import pairwise

from warmfleet.commands.importer.notes import Notes
from warmfleet.commands.importer.reading import templates
from warmfleet.commands.importer.translating.tidy import is_empty
from warmfleet.config import extra_config, overwrites, secrets, toml_keys, toml_schema
from warmfleet.config.nested import Table, dig
from warmfleet.config.toml_keys import KUBERNETES

# git refuses to run if one of these variables is missing, so they stay or go together.
_GIT_CONFIG = re.compile(r"GIT_CONFIG_(?:COUNT|KEY_\d+|VALUE_\d+)")


def of_runner(runner: Table, name: str, notes: Notes) -> str:
    """The text for what is left of a tidy `[[runners]]` entry once the stack's own settings are taken out."""
    kubernetes = runner["kubernetes"]
    _keep_safe_variables(runner, "runners.environment", notes, runner=name)
    for service in kubernetes.get("services", []):
        _keep_safe_variables(service, f"{KUBERNETES}.services.environment", notes, runner=None)
    _pod_metadata(kubernetes, notes)
    if "helper_image" in kubernetes:
        cause = "is pinned, so it will not follow manager.version or the nodes' architecture."
        fix = "Remove it from extraConfig unless it is your own build. Arm jobs must then select kubernetes.io/arch."
        notes.to_do(f"{KUBERNETES}.helper_image", cause, fix)
    runner["kubernetes"] = _allowed(kubernetes, KUBERNETES, notes)
    return extra_config.runner_text(_allowed(runner, "runners", notes))


def of_manager(settings: Table, notes: Notes) -> str:
    table = {key: value for key, value in settings.items() if key != "concurrent"}
    if not dig(table, "session_server.listen_address"):  # `register` writes the server's timeout in any case
        table.pop("session_server", None)
    return extra_config.text_of(_allowed(table, "", notes))


def _allowed(table: Table, path: str, notes: Notes) -> Table:
    """The table without what is unset, and without the keys that only warmfleet may set."""
    result = {}
    for key, value in table.items():
        if way_out := toml_keys.MANAGED[path].get(key):
            if value not in (False, "false", {}):
                notes.left_out(f"{path}.{key}".lstrip("."), re.sub(r"^Remove it[:.] ", "", way_out))
        elif not is_empty(value) and value not in toml_schema.UNSET.get(key, ()):
            result[key] = value
    return result


def _pod_metadata(kubernetes: Table, notes: Notes) -> None:
    for table in ("pod_labels", "pod_annotations"):
        for key in [key for key in kubernetes.get(table, {}) if re.search(r"^warmfleet/|/safe-to-evict$", key)]:
            if kubernetes[table].pop(key) != "false":
                notes.left_out(f"{KUBERNETES}.{table}.{key}", "is warmfleet's to set: it is how jobs are protected.")
        if overwrites.can_match_ours(kubernetes.get(key := f"{table}_overwrite_allowed", "")):
            del kubernetes[key]
            notes.to_do(f"{KUBERNETES}.{key}", f"{overwrites.CAUSE} It is left out.", overwrites.FIX)


def _keep_safe_variables(table: Table, path: str, notes: Notes, *, runner: str | None) -> None:
    """Takes the secrets out of `environment`. They go to the jobSecrets of `runner`, which is None for a service."""
    variables = []
    for entry in table.pop("environment", []):
        if variable := extra_config.variable(entry):
            variables.append(variable)
        else:
            notes.left_out(path, "has an entry that is not NAME=value.")
    secret = {name: None for name, value in variables if notes.secrets.may_be_one(name, value)}
    bound = _bound_to(list(secret), variables)
    left_out = {*secret, *bound}
    if kept := [f"{name}={value}" for name, value in variables if name not in left_out]:
        table["environment"] = [templates.left_to_jobs(each, path, notes) for each in kept]

    if extra_config.LOGINS in secret:
        del secret[extra_config.LOGINS]
        fix = "Put each login in registryLogins, and list its host in the runner's registries."
        notes.to_do(path, f"{extra_config.LOGINS} may be secret, and is left out.", fix)
    if secret:
        fix = f"{_how_to_set(list(secret), runner)}\nIf one is no secret, add it to `environment` in extraConfig."
        notes.to_do(path, f"leaves out {', '.join(secret)}, which may be secret.", fix)
    if bound:
        cause = f"{', '.join(bound)} cannot work without a variable that is left out, and must go too."
        notes.to_do(path, cause, f"Give each its whole value, with no $VARIABLE in it.\n{_how_to_set(bound, runner)}")


def _bound_to(secret: list[str], variables: list[tuple[str, str]]) -> list[str]:
    """The variables that use a secret one. The manager expands `$NAME`, and it cannot see a job's secrets."""
    users = defaultdict(list)
    for name, value in variables:
        for used in re.findall(r"\$\{?(\w+)", value):
            users[used].append(name)
    git_config = [name for name, _ in variables if _GIT_CONFIG.fullmatch(name)]
    for name, following in pairwise(git_config + git_config[:1]):  # a ring, so that any one takes the others along
        users[name].append(following)
    gone, waiting = set(), list(secret)
    while waiting:
        gone.add(name := waiting.pop())
        waiting += users.pop(name, [])
    gone -= set(secret)
    return list(dict.fromkeys(name for name, _ in variables if name in gone))


def _how_to_set(names: list[str], runner: str | None) -> str:
    if runner is None:
        return "Use CI/CD variables in GitLab: services get those."
    return "\n".join(f"Run: {secrets.SET}jobSecrets.{runner}.{name}" for name in names)
