"""What a review says of a preview. It repeats only names and paths, never values."""

import re
from collections import Counter
from collections.abc import Iterator

from warmfleet.commands.review import shown
from warmfleet.commands.review.preview import POOL, Preview, Step
from warmfleet.text import markdown
from warmfleet.text.words import counted, some

_MOST_ERRORS = 10
_MOST_LINES = 40  # of one error

# What is lost with each kind of resource, the worst first.
_HARM = {
    "gcp:container/cluster:Cluster": "Every node, every running job and the manager go with it.",
    "pulumi:providers:kubernetes": "Every Kubernetes object of the fleet goes with it.",
    "gcp:compute/network:Network": "The cluster cannot outlive it.",
    "gcp:compute/subnetwork:Subnetwork": "The cluster cannot outlive it.",
    POOL: "Its nodes go once their jobs have ended.",
    "kubernetes:core/v1:Namespace": "Any job that is still running in it fails.",
    "gcp:compute/routerNat:RouterNat": "Jobs lose their way to the internet.",
    "gcp:compute/address:Address": "The address is lost, so allow-lists need updating.",
    "gcp:serviceaccount/account:Account": "Roles that were granted to it elsewhere are lost.",
    "gcp:storage/bucket:Bucket": "The cache in it is lost.",
}
# GKE applies these to a pool "in place" by recreating its nodes, whatever the maintenance window.
_RECREATES_NODES = re.compile(
    r"version$|nodeConfig\.(?:machineType|diskSizeGb|diskType|bootDisk|resourceLabels|imageType|gcfsConfig"
    r"|kubeletConfig|linuxNodeConfig|containerdConfig|workloadMetadataConfig)\b"
)


def blocks(preview: Preview, known: set[str], hidden: set[str]) -> Iterator[str]:
    """`known` and `hidden` are as `shown.message` takes them: a provider's error may quote what it was sent."""
    if preview.failed:
        yield "### The preview failed"
        if not preview.errors:
            yield "The file holds no result of `pulumi preview --json`. The job's log may say why."
            return
        yield "A deploy would fail too, and may do more than the preview got as far as showing."
        known = known | {name for step in preview.steps or () for name in (step.urn, step.type, step.name)}
        errors = [_shortened(error) for error in preview.errors[:_MOST_ERRORS]]
        safe = [shown.message(error, known, hidden) for error in errors]
        yield markdown.block(safe)
        if safe != errors:
            yield "Each … stands for a word that could be a secret. Run `pulumi preview` to read the errors whole."
        if len(preview.errors) > _MOST_ERRORS:
            yield f"There are {len(preview.errors) - _MOST_ERRORS} more errors."
    lost, recreated = list(_lost(preview.changes)), list(_recreated(preview.changes))
    if lost:
        yield from ("### Replaced or deleted", markdown.bullets(lost))
    if recreated:
        yield from ("### Changed in place, but the nodes are recreated", markdown.bullets(recreated))
    if preview.failed:
        return
    if not preview.changes:
        yield "**The preview shows no changes.**"
        return
    if not lost and not recreated:
        yield "**The preview replaces and deletes nothing that matters, and recreates no node.**"
    fates = [(_title(step), f"{step.fate} (routine)" if step.is_routine else step.fate) for step in preview.changes]
    counts = ", ".join(f"{count} {fate}" for fate, count in sorted(Counter(fate for _, fate in fates).items()))
    yield markdown.folded(f"Preview: {counts}", markdown.bullets(f"{title}: {fate}" for title, fate in fates))


def _lost(steps: list[Step]) -> Iterator[str]:
    lost = [step for step in steps if step.fate in ("replaced", "deleted") and not step.is_routine]
    for kind, harm in _HARM.items():
        for step in lost:
            if step.type == kind:
                yield f"**{_title(step)} is {step.fate}**{_because(step.replaced_for)}. {harm}"
    for fate in ("replaced", "deleted"):
        if rest := [_title(step) for step in lost if step.fate == fate and step.type not in _HARM]:
            yield f"{counted(len(rest), 'lesser resource')} {fate}: {some(rest, 12)}."


def _recreated(steps: list[Step]) -> Iterator[str]:
    for step in steps:
        if step.type != POOL or step.fate != "updated":
            continue
        paths = [path for path in step.paths if _RECREATES_NODES.match(path)]
        before, after = (state and state.inputs.get("nodeLocations") for state in (step.old_state, step.new_state))
        # Nodes go if a zone is dropped, which may also be so where the zones were not given before.
        if isinstance(after, list) and not (isinstance(before, list) and all(zone in after for zone in before)):
            paths.append("nodeLocations")
        if paths:
            yield f"**{_title(step)}**{_because(paths)}. GKE starts at once, and jobs that outlast an hour fail."


def _title(step: Step) -> str:
    return f"{markdown.text(step.kind)} {markdown.code(step.name)}"


def _because(paths: list[str]) -> str:
    return f", for {markdown.listed(paths)}" if paths else ""


def _shortened(error: str) -> str:
    """An error's first and last lines, since the end of a traceback says the most."""
    lines = [line[:2000] for line in error.splitlines()]
    half = _MOST_LINES // 2
    return "\n".join([*lines[:half], "…", *lines[-half:]] if len(lines) > _MOST_LINES else lines)
