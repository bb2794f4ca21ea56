"""The review, with the most harmful news first."""

from collections.abc import Iterator

from warmfleet.commands.review import figures, jobs, preview_words, risks, settings, shown, warnings
from warmfleet.commands.review.preview import Preview
from warmfleet.commands.review.versions import Version, Versions
from warmfleet.config import load
from warmfleet.fleet.model import Fleet
from warmfleet.text import markdown
from warmfleet.text.words import counted


def of(versions: Versions, steps: Preview | None) -> str:
    old, new = versions.old, versions.new
    blocks = [f"## warmfleet: stack {markdown.code(versions.stack)}"]
    if new.errors:
        blocks += [f"### Refused: {counted(len(new.errors), 'error')}", markdown.block(map(shown.error, new.errors))]
    if unseen := list(_unseen(versions)):
        blocks += ["### Not seen", *unseen]
    if steps:
        blocks += preview_words.blocks(steps, *settings.vocabulary(old, new))
    if new.fleet:
        blocks += _change(old, new, new.fleet, saw_all=not unseen)
    elif not new.errors:
        blocks += ["### Take care", markdown.bullets(risks.of_deleting(versions.stack, old.fleet))]
    return "\n\n".join(filter(None, blocks))


def _unseen(versions: Versions) -> Iterator[str]:
    old, new = versions.old, versions.new
    imported = [problem for each in (new, old) if each.source for problem in load.unseen(each.source)]
    if imported and not (new.fleet and new.fleet.stack.accepts(imported[0])):
        yield markdown.block(imported[:1])
    if old.source and new.source and new.source.from_project and not versions.has_old_project:
        keys = markdown.listed(sorted(new.source.from_project))
        yield (
            f"`Pulumi.yaml` sets {keys}, and its earlier version was not given, so a change there does not show."
            " To compare it, put the earlier `Pulumi.yaml` and stack file in a folder of their own."
        )


def _change(old: Version, new: Version, fleet: Fleet, *, saw_all: bool) -> Iterator[str]:
    changes = settings.changes(old, new)
    if not changes:
        yield "No setting changes." if saw_all else "What was seen is the same as before. The rest may differ."
        return
    if old.errors:
        yield "The earlier version is refused and this one is not, so only this one has figures."
        yield markdown.folded("Why the earlier version is refused", markdown.block(map(shown.error, old.errors)))
    elif not old.fleet:
        yield "This is a new stack."

    if found := list(risks.of(old, new, changes)):
        yield from ("### Take care", markdown.bullets(found))
    fresh, standing = warnings.new_and_old(old.fleet, fleet)
    if fresh:
        yield from (f"### {counted(len(fresh), 'new warning')}", markdown.block(fresh))

    yield "### Jobs"
    yield jobs.table(old.fleet, fleet) or "No runner changes its placement, slot, image, privilege or warm slots."
    if old.fleet:
        yield jobs.manager(old.fleet, fleet, {change.path for change in changes})
    yield "### Warm hours and cost"
    yield from figures.blocks(old.fleet, fleet)

    table, title = settings.table(changes), counted(len(changes), "changed setting")
    yield markdown.folded(title, table) if len(changes) > 10 else f"### {title}\n\n{table}"
    if standing:
        yield markdown.folded(f"{counted(len(standing), 'warning')} from before", markdown.block(standing))
