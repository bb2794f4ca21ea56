"""From one `[[runners]]` entry to a runner of the stack."""

from warmfleet.commands.importer.notes import Notes
from warmfleet.commands.importer.reading import Installation, chart_keys, has_hole
from warmfleet.commands.importer.translating import cache, extra, needs, placement, pod_spec, resources, warm
from warmfleet.commands.importer.translating.tidy import is_empty, tidy
from warmfleet.config import secrets
from warmfleet.config.nested import Table, table_at
from warmfleet.config.runner import Runner as RunnerSettings
from warmfleet.config.toml_keys import KUBERNETES, OTHER_EXECUTORS
from warmfleet.config.toml_schema import KEYS
from warmfleet.fleet import node_labels

_DEFAULT_CONCURRENT: int = RunnerSettings.model_fields["concurrent"].default


def why_skipped(entry: Table) -> str | None:
    executor = str(entry.get("executor") or "")
    if not executor or has_hole(executor):
        others = [key for key in OTHER_EXECUTORS if not is_empty(entry.get(key))]
        executor = others[0] if others and is_empty(entry.get("kubernetes")) else "kubernetes"
    if executor.lower() != "kubernetes":
        return f"uses the {executor[:30]} executor, and warmfleet runs Kubernetes runners only."
    if table_at(entry, "kubernetes.node_selector").get(node_labels.OS) == "windows":
        return "runs Windows jobs, and warmfleet runs Linux jobs only."
    return None


def settings(
    entry: Table, name: str, source: Installation, caches: cache.Caches, notes: Notes, *, gke: bool
) -> tuple[Table, str | None]:
    """The runner's settings and its pause image. The global settings of `source` must be tidy."""
    # The name, address and executor have been read already. `gitlab-runner register` wrote the others for itself.
    for key in ("name", "url", "executor", "id", "token_obtained_at", "token_expires_at"):
        entry.pop(key, None)
    if entry.pop("token", None):
        notes.left_out("runners.token", "no token is copied; see the token command above.")
    fix = f"Create one in GitLab with the old one's tags.\nRun: {secrets.SET}runnerTokens.{name}"
    notes.about(name, among=1).to_do(f"runnerTokens.{name}", "needs the glrt- token of a runner.", fix)
    if entry.pop("tls-ca-file", None):
        notes.to_do("runners.tls-ca-file", "names a file with GitLab's CA.", chart_keys.SET_CA)

    respell_kubernetes(entry, notes)
    cache_key = cache.written_key(entry)
    gpus, patches = pod_spec.apply(entry, notes, is_fragment=source.is_fragment)

    entry = tidy(entry, "runners", notes)
    kubernetes = entry.setdefault("kubernetes", {})
    kubernetes["pod_spec"] = patches
    autoscaler = kubernetes.pop("autoscaler", {})
    pause_image = autoscaler.pop("pause_pod_image", None)
    privileged = kubernetes.pop("privileged", False)
    result = {
        "concurrent": _concurrent(entry.pop("limit", 0), source, notes),
        "docker": needs.docker(entry, notes, privileged=privileged, gke=gke),
        "image": kubernetes.pop("image", None),
        "privileged": privileged,
        "kubernetesToken": _has_token(kubernetes, notes),
        **placement.take(kubernetes, notes),
        "gpus": gpus,
        "warm": warm.block(autoscaler, source.replicas, notes),
    }
    result["resources"] = resources.take(kubernetes, notes, docker=result["docker"])
    _new_defaults(entry, result, notes)
    result |= caches.move(entry, name, cache_key, source, notes)
    needs.namespace(kubernetes, name, notes)
    return result | {"extraConfig": extra.of_runner(entry, name, notes)}, pause_image


def respell_kubernetes(entry: Table, notes: Notes) -> None:
    """Gives the entry one `kubernetes` table, with its keys and tolerations as config.toml spells them."""
    written = entry.get("kubernetes") or {}
    written = written[0] if isinstance(written, list) and len(written) == 1 else written
    if not isinstance(written, dict):
        raise notes.stop(KUBERNETES, "is not a table.", "Write it once for each runner, as [runners.kubernetes].")
    entry["kubernetes"] = {KEYS[KUBERNETES].get(key.lower(), key): value for key, value in written.items()}
    placement.respell_tolerations(entry["kubernetes"], f"{KUBERNETES}.node_tolerations", notes)


def _concurrent(limit: int, source: Installation, notes: Notes) -> int:
    caps: list[int] = [cap for cap in (limit, source.settings.get("concurrent", 0)) if cap > 0]
    if not caps:
        cause = f"the file gives no number for concurrent or limit, so it is {_DEFAULT_CONCURRENT}."
        notes.to_do("concurrent", cause, "Set it to the most jobs that this runner may run at once.")
        return _DEFAULT_CONCURRENT
    if min(caps) < limit:
        notes.changed("runners.limit", f"the global concurrent held it to {min(caps)}, so that is its concurrent.")
    if source.replicas > 1:
        notes.changed("replicas", f"one manager does the work of {source.replicas}, so concurrent is their sum.")
    return min(caps) * source.replicas


def _has_token(kubernetes: Table, notes: Notes) -> bool:
    account, mounted = kubernetes.pop("service_account", None), kubernetes.pop("automount_service_account_token", None)
    if account and account != "default":
        cause = 'jobs now run as the account "job" of their namespace, which has no rights.'
        fix = "Bind the old account's roles to it. For a cloud identity, set googleIdentity or accountAnnotations."
        notes.to_do(f"{KUBERNETES}.service_account", cause, fix)
        return mounted is not False
    if mounted is None:
        cause = "was on by default, and now jobs get no Kubernetes token."
        fix = "If they call the cluster, set kubernetesToken: true."
        notes.changed(f"{KUBERNETES}.automount_service_account_token", cause, fix)
    return bool(mounted)


def _new_defaults(entry: Table, settings: Table, notes: Notes) -> None:
    differences = [
        (not entry["kubernetes"].get("poll_timeout"), "A job waits 30 minutes for a node, not 3."),
        (not entry.get("request_concurrency"), "The runner asks GitLab for up to 4 jobs at a time, not 1."),
        (not settings["image"], "A job that names no image runs in Alpine, where it used to fail."),
        (settings["gpus"], "Jobs tolerate the taint that GKE gives GPU nodes."),
        (True, "No job is evicted to shrink the cluster."),
    ]
    notes.changed("defaults", "some of warmfleet's differ.", "\n".join(text for holds, text in differences if holds))
