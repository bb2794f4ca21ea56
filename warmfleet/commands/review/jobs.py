"""What a change does to jobs: to those that come after it, and to those that are running."""

from collections.abc import Collection

from warmfleet.config.manager import MANAGER_DRAIN
from warmfleet.fleet import describe
from warmfleet.fleet.manager import manager_pod
from warmfleet.fleet.model import Fleet, Runner
from warmfleet.incluster.schedule import UNLIMITED
from warmfleet.text import markdown
from warmfleet.text.markdown import code, text

_PRIVILEGE = {"privileged": "**privileged**", "baseline": "unprivileged", "restricted": "non-root"}

_Row = tuple[str, str, str]  # what changes, and its words before and after


def table(old: Fleet | None, new: Fleet) -> str:
    """What changes for each runner. A change that several share, such as a default's, has one row for them all."""
    before = old.runners if old else {}
    runners_of: dict[_Row, list[str]] = {}
    for name, runner in before.items():
        for row in _rows(runner, new.runners.get(name)):
            runners_of.setdefault(row, []).append(name)
    groups: dict[str, list[_Row]] = {}  # by the words of the Runner column
    for row, runners in sorted(runners_of.items(), key=lambda item: (-len(item[1]), item[1])):
        groups.setdefault(markdown.listed(runners), []).append(row)
    for name, runner in new.runners.items():
        if name not in before:
            groups[f"{code(name)} (new)" if old else code(name)] = _rows(None, runner)
    # Only the first row of a group names its runners.
    lines = [["" if rank else label, *row] for label, rows in groups.items() for rank, row in enumerate(rows)]
    if not old:
        return markdown.table(["Runner", "", "After"], ([name, what, after] for name, what, _, after in lines))
    return markdown.table(["Runner", "", "Before", "After"], lines) if lines else ""


def _rows(before: Runner | None, after: Runner | None) -> list[_Row]:
    was = _facts(before) if before else {}
    if not after:
        is_external = before and before.settings.external
        end = "and its jobs go on with no warm slots" if is_external else "once its last job has ended"
        return [("Runs on", was["Runs on"], f"_removed_, {end}")]
    now = _facts(after)
    rows = ["Runs on"] if after.settings.retired else list(now | was)
    return [(what, *_apart(was.get(what, ""), now.get(what, ""))) for what in rows if was.get(what) != now.get(what)]


def _apart(before: str, after: str) -> tuple[str, str]:
    """Two cells without the lines that they share, unless it is only their order that changes."""
    was, now = before.split("<br>"), after.split("<br>")
    gone = "<br>".join(line for line in was if line not in now)
    added = "<br>".join(line for line in now if line not in was)
    return (gone, added) if gone or added else (before, after)


def _facts(runner: Runner) -> dict[str, str]:
    settings = runner.settings
    if settings.retired:
        return {"Runs on": describe.where(runner)}
    per_node = [(pool.name, runner.jobs_per_node(pool)) for pool in runner.pools]
    identity = settings.google_identity
    facts = {
        "Runs on": text(describe.where(runner)),
        "External": text(describe.jobs_of(settings.external)) if settings.external else "",
        "Jobs at once": "no limit" if settings.most_jobs == UNLIMITED else str(settings.most_jobs),
        "Slot": str(runner.slot),
        "Jobs per node": ", ".join(f"{'unknown' if jobs is None else jobs} on {pool}" for pool, jobs in per_node),
        "Machines": ", ".join(("spot " if p.settings.spot else "") + p.settings.machine_type for p in runner.pools),
        "Image": "" if settings.external else code(runner.image),
        "Privilege": "" if settings.external else _privilege(runner),
        "Runtime class": text(runner.placement.runtime_class or ""),
        "Google identity": "an account of its own" if identity is True else text(identity or ""),
        "Kubernetes token": "mounted" if settings.kubernetes_token else "",
        "Warm": "<br>".join(map(text, describe.when(runner.schedule))),
    }
    return {what: words for what, words in facts.items() if words}


def _privilege(runner: Runner) -> str:
    if runner.settings.buildkit and not runner.is_privileged:
        return "unprivileged, for BuildKit"
    return _PRIVILEGE[runner.pod_security]


def manager(old: Fleet, new: Fleet, changed_settings: Collection[str]) -> str:
    if not new.has_manager:
        return "**The manager is removed**, once its jobs have ended." if old.has_manager else "There is no manager."
    if not old.has_manager:
        return "**A manager is added.**"
    was, now = manager_pod.of(old), manager_pod.of(new)
    if was == now and not any(f"runnerTokens.{runner}" in changed_settings for runner in now.runners):
        return "The manager is not restarted."
    before, after = old.manager.settings, new.manager.settings
    version = f" from {before.version} to {after.version}" if before.version != after.version else ""
    return (
        f"**The manager rolls{version}.** A new one takes new jobs at once. The old one finishes those that it has,"
        f" for up to {before.drain_timeout or MANAGER_DRAIN}."
    )
