"""The second step: from installations to the settings of one stack, for the cluster that they run in."""

import re
from typing import Any

from warmfleet.commands.importer.notes import PLACEHOLDER, Notes
from warmfleet.commands.importer.reading import Installation, is_literal
from warmfleet.commands.importer.translating import manager, runner
from warmfleet.commands.importer.translating.cache import Caches
from warmfleet.commands.importer.translating.tidy import tidy
from warmfleet.config.messages import problem_with
from warmfleet.config.nested import Table
from warmfleet.config.stack import MAX_RUNNERS, Stack
from warmfleet.config.values import as_name, unused_name
from warmfleet.errors import Problem, Refusal, refuse

# No name under .invalid ever resolves, so a token cannot be sent to a stranger.
NO_URL = "https://gitlab.invalid"


def stack(sources: list[Installation], file: str, notes: Notes, *, gke: bool) -> Table:
    """The stack in `kubeconfig` mode, with its keys as they are under `warmfleet:`."""
    keep_kubernetes_runners(sources, file, notes)
    url = _keep_one_gitlab(sources, notes)
    sources = [source for source in sources if source.runners]
    count = sum(len(source.runners) for source in sources)
    runners: Table = {}
    images: Table = {}
    caches = Caches(gke=gke)
    for source in sources:
        source.settings = tidy(source.settings, "", notes)
        total, cap = 0, source.settings.get("concurrent", 0)
        for entry in source.runners:
            name, mine = entry["name"], notes.about(entry["name"], among=count)
            runners[name], pause_image = runner.settings(entry, name, source, caches, mine, gke=gke)
            manager.set_pause_image(pause_image, images, mine)
            total += runners[name]["concurrent"]
        if 0 < cap * source.replicas < total:
            cause = f"the runners shared a cap of {cap} jobs. Each now has its own, so {total} can run at once."
            notes.changed("concurrent", cause, "Lower each runner's concurrent if that is too many.")

    settings, repository = manager.settings(sources[0], notes, gke=gke)
    for other in sources[1:]:
        if manager.settings(other, Notes(), gke=gke) != (settings, repository):
            cause = "one manager runs all the runners, with the first release's placement, size and global settings."
            notes.left_out(f"the manager of {other.name or 'a later release'}", cause)
    return {
        "gitlabUrl": url or NO_URL,
        "cluster": {"mode": "kubeconfig", "context": PLACEHOLDER},
        "images": {"manager": repository, **images},
        "manager": settings | manager.surroundings(sources, notes, gke=gke),
        "runners": runners,
    }


def keep_kubernetes_runners(sources: list[Installation], file: str, notes: Notes) -> None:
    """Takes out the runners that a stack cannot hold, and gives each of the others a name of its own."""
    entries = [(entry, source) for source in sources for entry in source.runners]
    if len(entries) > MAX_RUNNERS:
        raise refuse(f"has {len(entries)} runners, over the limit of {MAX_RUNNERS}.", "Import it in parts.", at=file)
    taken: list[str] = []
    skipped = []
    for number, (entry, source) in enumerate(entries, 1):
        written = (str(each or "") for each in (entry.get("name"), source.name))
        usable = (as_name(each) for each in written if is_literal(each, notes))
        wanted = next(filter(None, usable), "")
        if cause := runner.why_skipped(entry):
            skipped.append(Problem(f"runner {wanted or number}", cause))
            notes.left_out(skipped[-1].path, cause, "Keep it where it is.")
            source.runners.remove(entry)
            continue
        name = unused_name(wanted or "default", taken)
        if entry.get("name") not in (None, "", name):
            notes.changed("runners.name", f"runner {number} is called {name}, as its name goes into a namespace's.")
        entry["name"] = name
        taken.append(name)
    if not taken:
        raise Refusal(*skipped, Problem(file, "has no runner that a stack can hold.", "Keep these where they are."))


def _keep_one_gitlab(sources: list[Installation], notes: Notes) -> str | None:
    """Takes out the runners of any GitLab but the first, and returns its address."""
    entries = [(entry, source, _url(entry.get("url"), notes)) for source in sources for entry in source.runners]
    first = next((url for _, _, url in entries if url), None)
    if not first:
        notes.to_do("gitlabUrl", "the file has no usable address for GitLab.", f"Replace {NO_URL} with yours.")
    for entry, source, url in entries:
        if first and not url:
            cause = f"has no usable address for GitLab, so its token will be sent to {first}."
            notes.to_do(f"runner {entry['name']}", cause, "If it belongs to another GitLab, move it to another stack.")
        elif url != first:
            cause = "belongs to another GitLab, and a stack serves one."
            notes.left_out(f"runner {entry['name']}", cause, "Import it from a file of its own, into another stack.")
            source.runners.remove(entry)
    return first


def _url(written: Any, notes: Notes) -> str | None:
    text = str(written or "").strip().rstrip("/").removesuffix("/ci").rstrip("/")  # the runner drops /ci too
    url = re.sub(r"^(https://gitlab\.com)/.*", r"\1", re.sub(r"(?<=://).*@", "", text))
    if url != text:
        notes.changed("gitlabUrl", "is now the address of GitLab alone, with no login or group.")
    if not url or not is_literal(url, notes) or problem_with(Stack, "gitlabUrl", url):
        return None
    # Two spellings of one host are one GitLab.
    url = re.sub(r"^\w+://[^/]*", lambda host: host[0].lower(), url)
    return re.sub(r"^(https://[^/]*):443(?=/|$)", r"\1", url)
