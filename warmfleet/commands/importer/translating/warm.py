"""From `[runners.kubernetes.autoscaler]` to a `warm:` block with the same schedule."""

import math
from typing import Any

from warmfleet import quantity
from warmfleet.commands.importer.notes import PLACEHOLDER, Notes
from warmfleet.commands.importer.reading import has_hole
from warmfleet.config import cron
from warmfleet.config.messages import problem_with
from warmfleet.config.nested import Table
from warmfleet.config.toml_keys import KUBERNETES
from warmfleet.config.warm import Policy
from warmfleet.errors import Refusal

PATH = f"{KUBERNETES}.autoscaler"


def block(autoscaler: Table, replicas: int, notes: Notes) -> Table:
    """The block for a tidy `autoscaler` table that has no image. `replicas` is how many managers ran that table."""
    written, max_pods = autoscaler.pop("policy", []), autoscaler.pop("max_pause_pods", 0)
    for key in autoscaler:
        notes.left_out(f"{PATH}.{key}", "warmfleet's pause pods have their own priority and labels, and jobs' logins.")
    policies = []
    for index, each in enumerate(written):
        try:
            policies += _policy(each, f"{PATH}.policy[{index}]", notes)
        except Refusal as refusal:
            problem = refusal.problems[0]
            cause = f"{problem.cause} A runner that cannot read a policy keeps no pause pods, so warm is left out."
            notes.to_do(f"{PATH}.policy[{index}]", cause, f"{problem.fix} Then import again.")
            return {}
    if not policies:
        if max_pods:
            notes.left_out(PATH, "has no policy, so it keeps no pause pods.")
        return {}
    # The zone of a policy that always matches makes no difference.
    zones = [each.get("timezone", "UTC") for each in policies if _by_the_clock(each)] or ["UTC"]
    zone = max(zones, key=zones.count)
    for each in policies:
        if each.get("timezone") == zone or not _by_the_clock(each):
            each.pop("timezone", None)
        elif zone != "UTC":
            each.setdefault("timezone", "UTC")
    if replicas > 1:
        cause = f"each of the {replicas} managers kept these counts, and the stack keeps them once."
        notes.changed(PATH, cause, "Multiply idleCount and maxPods if you relied on that.")
    notes.changed(PATH, "each pause pod now holds a whole job, helper included, and has the jobs' node affinity.")
    cause = "is 0s, so that the count rises when it did before."
    notes.changed("warm.leadTime", cause, "Remove it to have nodes up 3m before a period begins.")
    return {"timezone": zone, "maxPods": max(max_pods, 0), "leadTime": "0s", "policies": policies}


def _policy(written: Table, path: str, notes: Notes) -> list[Table]:
    """The policy, or none if it can never match. Refuses a period or zone that the runner could not have read."""
    policy: Table = {
        "periods": [each for text in written.get("periods", []) for each in _periods(text, f"{path}.periods", notes)],
        "timezone": written.get("timezone"),
        "idleCount": max(written.get("idle_count", 0), 0),
        "idleTime": _idle_time(written.get("idle_time", 0), f"{path}.idle_time", notes),
        "scaleFactor": max(written.get("scale_factor", 0), 0),
        "scaleFactorLimit": max(written.get("scale_factor_limit", 0), 0),
    }
    if written.get("periods") and not policy["periods"]:
        return []
    if written.get("preemptive_mode"):
        notes.left_out(f"{path}.preemptive_mode", "the manager takes a job whether or not a slot is warm.")
    if policy["timezone"] in (None, "Local") or PLACEHOLDER in policy["timezone"]:
        policy["timezone"] = None
        if _by_the_clock(policy):
            cause = "names no time zone, so the manager's own applied. UTC is assumed, as in GitLab's images."
            notes.to_do(path, cause, "If you meant local time, set warm.timezone.")
    if problem := problem_with(Policy, "timezone", policy["timezone"]):
        raise Refusal(problem)
    return [{key: value for key, value in policy.items() if value or key == "idleCount"}]


def _periods(text: str, path: str, notes: Notes) -> list[str]:
    try:
        return [cron.period(text).cron]
    except Refusal as refusal:
        cause = refusal.problems[0].cause
        if "can never match" in cause:
            notes.left_out(path, cause)
            return []
        if "limits both" not in cause:
            raise
    minute, hour, day, month, weekday = text.split()
    cause = f'"{text}" limits both the day of the month and the weekday. It is now two periods, so either will do.'
    notes.to_do(path, cause, "If you meant only the days that are both, list them in the policy's dates.")
    return [*_periods(f"{minute} {hour} {day} {month} *", path, notes), f"{minute} {hour} * {month} {weekday}"]


def _by_the_clock(policy: Table) -> bool:
    return bool(policy.get("periods")) and "* * * * *" not in policy["periods"]


def _idle_time(written: Any, path: str, notes: Notes) -> str | None:
    text = str(written)
    try:
        # Go takes a bare number as nanoseconds.
        seconds = int(text) // 10**9 if isinstance(written, int) else quantity.seconds(text)
    except ValueError:
        what = "its placeholder's value is not in this file" if has_hole(text) else "it is not a duration such as 10m"
        notes.to_do(path, f"is left out: {what}.", "Correct it and import again.")
        return None
    if written and not seconds and isinstance(written, int):
        notes.to_do(path, f"is left out: {written} means nanoseconds.", 'Write it as "10m" and import again.')
    if seconds % 60:
        notes.changed(path, f"counts whole minutes, so it now acts as {math.ceil(seconds / 60)}m.")
    return quantity.duration_text(seconds) if seconds > 0 else None
