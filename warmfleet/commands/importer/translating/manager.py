"""The manager and the stack's images: from the chart's top-level values, and config.toml's global settings."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from warmfleet import credentials, quantity
from warmfleet.commands.importer.notes import Notes
from warmfleet.commands.importer.reading import Installation, has_hole, is_literal
from warmfleet.commands.importer.translating import extra, placement, pod_spec, resources, warm
from warmfleet.commands.importer.translating.cache import KEY_VARIABLES
from warmfleet.commands.importer.translating.tidy import tidy
from warmfleet.config import secrets
from warmfleet.config.manager import DEPLOY_WAIT, Images, Manager
from warmfleet.config.messages import problem_with
from warmfleet.config.nested import Table, as_list, tables_in, walk
from warmfleet.config.stack import Stack
from warmfleet.config.toml_keys import KUBERNETES
from warmfleet.config.toml_schema import setting_of_variable
from warmfleet.config.values import as_text
from warmfleet.incluster.proxy import EXCEPTIONS, PROXIES

_VERSION: str = Manager.model_fields["version"].default
_UPSTREAM = (Images.model_fields["manager"].default, "gitlab/gitlab-runner", "docker.io/gitlab/gitlab-runner")
# The manager's settings are tidied as a job's would be, but notes call them by the chart's names.
_CHARTS_NAMES = {f"{KUBERNETES}.node_selector": "nodeSelector", f"{KUBERNETES}.node_": "", f"{KUBERNETES}.": ""}
_FOR_REGISTER = re.compile(r"CI_SERVER_|REGISTER_|REGISTRATION_|RUNNER_|KUBERNETES_|CONFIG_|SESSION_SERVER_|HOME$")
_IDENTITY = re.compile(r"^(?:iam\.gke\.io|eks\.amazonaws\.com|azure\.workload\.identity)/")
_NO_ROUTE = "The manager may not reach GitLab without it."


def settings(source: Installation, notes: Notes, *, gke: bool) -> tuple[Table, str | None]:
    """The stack's `manager`, and the repository of its image if that is the user's own."""
    values = dict(source.manager)
    table = pod_spec.placement_of(values)
    if gke and table:
        cause = 'the manager runs on the pool "standard", apart from the jobs.'
        notes.left_out(", ".join(key for key in source.manager if key not in values), cause)
        table = {}
    placement.respell_tolerations(table, "tolerations", notes)
    table |= pod_spec.resources_of(values.get("resources", {}), "build", "resources", notes)
    mine = replace(notes, renamed=_CHARTS_NAMES)
    table = tidy(table, KUBERNETES, mine)
    manager = placement.take(table, mine)
    for key in ("podAffinity", "podAntiAffinity"):
        if manager.pop(key, None):
            notes.left_out(f"affinity.{key}", "the manager is placed by its nodes' labels only.")
    repository, version = _image(values.get("image"), notes)
    manager |= {
        "version": version,
        "resources": resources.container(table, "build", "resources.{kind}s.{amount}", notes),
        "drainTimeout": _drain_timeout(values.get("terminationGracePeriodSeconds", 3600), notes),
        "extraConfig": extra.of_manager(source.settings, notes),
    }
    return manager, repository


def _image(image: Any, notes: Notes) -> tuple[str | None, str | None]:
    """The repository, if it is the user's own, and the version."""
    if isinstance(image, dict):
        parts = (image.get("registry", "registry.gitlab.com"), image.get("image") or "gitlab-org/gitlab-runner")
        repository, tag = "/".join(str(part) for part in parts if part), str(image.get("tag") or "")
    else:  # The tag follows a colon after the last slash. An earlier colon is before a registry's port.
        repository, _, tag = re.sub(r":(?=[^/]*$)", " ", str(image or _UPSTREAM[0]), count=1).partition(" ")
    found = re.search(r"\bv?(\d+\.\d+\.\d+)", tag)
    version = found[1] if found and not problem_with(Manager, "version", found[1]) else None
    if not version:
        cause = f"is {_VERSION}, " + (f"as {found[1]} is too old for a stack." if found else "as the file pins none.")
        notes.changed("manager.version", cause, "Keep it near your GitLab's version; 18.10.0 is the oldest.")
    elif not tag.startswith("alpine-"):
        notes.changed("image.tag", "the manager runs this version's Alpine image.")
    if repository in _UPSTREAM or not _passes("images.manager", repository, "image", notes):
        return None, version
    cause = f"is in a repository of your own, from which the manager will pull the tag alpine-v{version or _VERSION}."
    notes.to_do("image", cause, "Make sure that the tag is there, or remove images.manager to use GitLab's image.")
    return repository, version


def _drain_timeout(seconds: Any, notes: Notes) -> str | None:
    text = quantity.duration_text(int(seconds)) if re.fullmatch(r"\d{1,9}", str(seconds), re.ASCII) else str(seconds)
    is_kept = text != DEPLOY_WAIT and _passes("manager.drainTimeout", text, "terminationGracePeriodSeconds", notes)
    return text if is_kept else None


def set_pause_image(image: str | None, images: Table, notes: Notes) -> None:
    if not image or image == images.get("pause", Images.model_fields["pause"].default):
        return
    path = f"{warm.PATH}.pause_pod_image"
    if "pause" in images:
        notes.left_out(path, "differs from an earlier runner's, and a stack has one pause image.", "See images.pause.")
    elif _passes("images.pause", image, path, notes):
        images["pause"] = image


def surroundings(sources: list[Installation], notes: Notes, *, gke: bool) -> Table:
    """The manager's variables, hosts and cloud identity. It replaces all the old managers, so it gets theirs."""
    result: Table = {"env": {}, "hostAliases": [], "accountAnnotations": {}}
    for source in sources:
        mine = notes.about(source.name, among=len(sources))
        for alias in as_list(source.manager.get("hostAliases", [])):
            if alias not in result["hostAliases"] and _passes("manager.hostAliases", [alias], "hostAliases", mine):
                result["hostAliases"].append(alias)
        # On a new cluster, the manager's buckets and its account are made for it.
        found = {"env": _variables(source, mine), "accountAnnotations": () if gke else _identity(source, mine)}
        for setting, pairs in found.items():
            for key, value in pairs:
                if result[setting].setdefault(key, value) != value:
                    cause = "differs from an earlier one, which is kept, as a stack has one manager."
                    mine.to_do(f"manager.{setting}.{key}", cause, "Check that one value serves all runners.")
        if "dnsConfig" in source.manager:
            mine.to_do("dnsConfig", f"has no setting in a stack. {_NO_ROUTE}", "Use manager.hostAliases.")
    return result


def _variables(source: Installation, notes: Notes) -> Iterator[tuple[str, str]]:
    for path, written in source.variables.items():
        name, value = path.partition(".")[2], str(as_text(written))
        is_elsewhere = isinstance(written, dict | list) or has_hole(value)
        if name in KEY_VARIABLES:
            notes.left_out(path, "is a cache's key. If the cache still needs one, a to-do has the command.")
        elif is_elsewhere and (setting_of_variable(name) or name in EXCEPTIONS) and "TOKEN" not in name:
            notes.to_do(path, "takes its value from outside this file.", "Write it in and import again.")
        elif _FOR_REGISTER.match(name):
            notes.left_out(path, "is for the chart's own scripts, which the new manager does not run.")
        elif is_elsewhere or notes.secrets.seen_in(value) or _may_be_secret(name, value):
            if secrets.unfit_for_manager(name, secret=True):
                notes.to_do(path, "may be secret, and is left out.", "If it is not, add it to manager.env.")
            else:
                cause = "is not in this file, or may be secret." + (f" {_NO_ROUTE}" if name in PROXIES else "")
                notes.to_do(path, cause, f"Run: {secrets.SET}managerSecrets.{name}")
        elif value.startswith("/"):
            notes.to_do(path, "names a file that the new manager lacks.", "For a CA, set gitlabCa.")
        elif _passes("manager.env", {name: value}, path, notes):
            yield name, value


def _may_be_secret(name: str, value: str) -> bool:
    """A list of hosts, or a proxy with no login, is no secret, however random a host's name may look."""
    return "@" in value if name in (*PROXIES, *EXCEPTIONS) else credentials.may_be_secret(name, value)


def _identity(source: Installation, notes: Notes) -> Iterator[tuple[str, str]]:
    for key, written in (pair for each in tables_in(source.annotations) for pair in each.items()):
        value, path = str(as_text(written)), f"serviceAccount.annotations.{key}"
        if _IDENTITY.match(key) and _passes("manager.accountAnnotations", {key: value}, path, notes):
            yield key, value


def _passes(setting: str, value: Any, path: str, notes: Notes) -> bool:
    """Whether a setting such as `manager.env` takes the value. If not, the value's `path` in the file gets a to-do."""
    section, key = setting.split(".")
    if not all(is_literal(text, notes) for _, text in walk(value) if isinstance(text, str)):
        notes.to_do(path, "is left out, as it has a placeholder or may hold a secret.", f"Set {setting} yourself.")
    elif problem := problem_with(Stack, section, {key: value}):
        cause = f"is left out, as a stack refuses it. {problem.path}: {problem.cause}"
        notes.to_do(path, cause, f"{problem.fix} Then import again.".strip())
    else:
        return True
    return False
