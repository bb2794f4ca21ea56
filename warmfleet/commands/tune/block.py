"""The proposed `warm:` block, which keeps the rest of today's."""

from datetime import date
from typing import Any

from warmfleet.config import yaml_writer
from warmfleet.config.nested import differing
from warmfleet.config.warm import MAX_POLICIES, Warm, date_range
from warmfleet.text.words import some


def with_rate(today: Warm, rate: float) -> Warm:
    """Today's block with a `rate` in place of its policies. The setting cannot ask for every job."""
    return today.model_copy(update={"rate": 0.99 if rate == 1 else max(0.01, rate), "policies": []})


def with_events(proposed: Warm, today: Warm, last_day: date) -> Warm:
    """The block with today's policies for days to come, such as a release, of which the history knows nothing."""
    events = []
    for policy in today.policies:
        if coming := [days for days in policy.dates if date_range(days)[0] > last_day]:
            events.append(policy.model_copy(update={"dates": coming}))
    return proposed.model_copy(update={"policies": (proposed.policies + events)[:MAX_POLICIES]})


def changes_to_dates(today: Warm, proposed: Warm) -> list[str]:
    """What became of today's `dates` and `exceptDates`."""
    notes = []
    for key in ("dates", "exceptDates"):
        before, after = (
            {days for policy in warm.policies for days in policy.plain().get(key, ())} for warm in (today, proposed)
        )
        if after:
            notes.append(f"Kept today's {key}: {some(sorted(after), 4)}.")
        if dropped := sorted(before - after):
            notes.append(f"Dropped from today's {key}: {some(dropped, 4)}. Add back any that you still want.")
    return notes


def text(warm: Warm, default: Warm) -> str:
    """The block as YAML, without what the stack's defaults give the runner anyway."""
    wanted = _settings(warm)
    if default.policies or not warm.rate:
        wanted.setdefault("policies", [])
    if not warm.rate:
        wanted = {"timezone": warm.timezone} | wanted
    return yaml_writer.text("warm", differing(_settings(default), wanted))


def _settings(warm: Warm) -> dict[str, Any]:
    settings = {"rate": f"{warm.rate * 100:.10g}%"} if warm.rate else {}
    settings |= warm.model_dump(by_alias=True, exclude_unset=True, exclude={"rate", "policies"})
    policies = [
        {"periods": policy.periods or ["* * * * *"], "idleCount": policy.idle_count} | policy.plain()
        for policy in warm.policies
    ]
    return settings | ({"policies": policies} if policies else {})
