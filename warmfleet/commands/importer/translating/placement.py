"""Node selector, tolerations and affinity: from config.toml's spellings to the stack file's."""

from collections.abc import Callable
from typing import Any, get_args

from pydantic.alias_generators import to_camel, to_snake

from warmfleet.commands.importer.notes import PLACEHOLDER, Notes
from warmfleet.config.nested import Table, as_list
from warmfleet.config.placement import PREFERRED, Effect
from warmfleet.config.toml_keys import KUBERNETES
from warmfleet.config.toml_schema import KEYS
from warmfleet.config.values import as_text
from warmfleet.errors import nearest

_EFFECTS = {effect.lower(): effect for effect in get_args(Effect)} | {"": ""}


def respell_tolerations(kubernetes: Table, path: str, notes: Notes) -> None:
    """Gives `node_tolerations` config.toml's own form, `"key=value" = "Effect"`, if it has Kubernetes' or kubectl's."""
    written = kubernetes.get("node_tolerations", [])
    result = kubernetes["node_tolerations"] = {}
    for each in as_list(written):
        for taint, effect in _pairs(each, path, notes):
            if result.setdefault(taint, effect) != effect:
                result[taint] = ""
                notes.changed(path, "config.toml has one effect for each taint, so one with two now has all effects.")


def _pairs(written: Any, path: str, notes: Notes) -> list[tuple[str, Any]]:
    if isinstance(written, str):
        taint, colon, effect = written.rpartition(":")
        return [(taint, effect) if colon else (written, "")] if written else []
    if not isinstance(written, dict):
        raise notes.stop(path, "is not a table of tolerations.", 'Write each as "key=value" = "NoSchedule".')
    fields = {key.lower().replace("_", ""): as_text(value) for key, value in written.items()}
    if not fields.keys() <= {"key", "operator", "value", "effect", "tolerationseconds"}:
        return list(written.items())
    # A taint may itself be called `key` or `value`. Then an effect stands where Kubernetes' form would have a name.
    if all(str(value).lower() in _EFFECTS for key, value in fields.items() if key != "effect"):
        return [("", fields["effect"])] if "effect" in fields else list(written.items())
    operator = str(fields.get("operator") or "Equal").lower()
    if operator not in ("equal", "exists"):
        raise notes.stop(path, "has an operator that config.toml cannot express.", "Use Equal or Exists.")
    if "tolerationseconds" in fields:
        notes.left_out(f"{path}.tolerationSeconds", "config.toml cannot express it, so the taint is always tolerated.")
    key = str(fields.get("key") or "")
    return [(key if operator == "exists" else f"{key}={fields.get('value') or ''}", fields.get("effect") or "")]


def _tolerations(table: dict[str, str], path: str, notes: Notes) -> list[Any]:
    """The tolerations as kubectl writes them. One with no key has no such form, so it is an object."""
    result: list[Any] = []
    for written, after in table.items():
        # Apart from the right form, people write "key=value:Effect" = "" and "key" = "value:Effect".
        taint, _, effect = written.partition(":")
        value, colon, last = after.rpartition(":")
        effect = (last or effect).strip()
        if value and "=" not in taint:
            taint = f"{taint}={value}"
        if PLACEHOLDER in effect:
            notes.changed(path, "an effect is a placeholder, so that toleration now has all effects.")
            effect = ""
        if effect.lower() not in _EFFECTS:
            cause = f'"{taint[:80]}" has no valid effect, so Kubernetes refuses every job.'
            raise notes.stop(path, cause, 'Write it as "key=value" = "NoSchedule", "PreferNoSchedule" or "NoExecute".')
        if colon or ":" in written or effect != _EFFECTS[effect.lower()]:
            notes.changed(path, f'"{taint[:80]}" is misspelt in a way that Kubernetes refuses. It is read as meant.')
        effect = _EFFECTS[effect.lower()]
        if taint:
            result.append(f"{taint}:{effect}" if effect else taint)
        else:
            result.append({"operator": "Exists", "effect": effect} if effect else {"operator": "Exists"})
    return result


def take(kubernetes: Table, notes: Notes) -> Table:
    """Takes the placement out of a tidy `[runners.kubernetes]`, as a runner's settings."""
    selector = kubernetes.pop("node_selector", {})
    for key in selector:
        if "_" in key and nearest(key, KEYS[KUBERNETES], 0.9):
            cause = "looks like a setting, but it comes after [runners.kubernetes.node_selector], so it is a label."
            notes.to_do(f"{KUBERNETES}.node_selector.{key}", cause, "Move it above that line and import again.")
    affinity = respelt(kubernetes.pop("affinity", {}), to_camel)
    preferences = affinity.get("nodeAffinity", {}).get(PREFERRED, [])
    for each in list(preferences):
        fields = each.get("preference", {}).get("matchFields", [])
        if "preference" not in each or any(field.get("key") != "metadata.name" for field in fields):
            cause = "one is empty, or has match_fields other than metadata.name, so no node could meet it."
            notes.left_out(f"{KUBERNETES}.affinity.node_affinity.{to_snake(PREFERRED)}", cause)
            preferences.remove(each)
    return {
        "nodeSelector": selector,
        "tolerations": _tolerations(kubernetes.pop("node_tolerations", {}), f"{KUBERNETES}.node_tolerations", notes),
        **affinity,
        "runtimeClassName": kubernetes.pop("runtime_class_name", None),
    }


def respelt(affinity: Any, spell: Callable[[str], str]) -> Any:
    """The affinity with its keys in another spelling. The keys of labels stay as the user wrote them."""
    if isinstance(affinity, list):
        return [respelt(inner, spell) for inner in affinity]
    if isinstance(affinity, dict):
        labels = ("match_labels", "matchLabels")
        return {spell(key): inner if key in labels else respelt(inner, spell) for key, inner in affinity.items()}
    return affinity
