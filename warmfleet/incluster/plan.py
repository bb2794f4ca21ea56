"""What the scaler and the watcher are told about the fleet: the file that `warmfleet.fleet.plans` writes."""

import base64
import json
import zlib
from typing import Any, NamedTuple

from .schedule import Schedule, from_json, to_json


class Runner(NamedTuple):
    name: str
    namespace: str  # of its pause pods
    jobs: str  # the API path that lists its job pods
    schedule: Schedule | None  # None if it has no pause pods
    # The name and a digest of the schedule. `idleTime` clocks are kept by it, so a deployed change holds at once.
    key: str


def runners(plan: Any) -> list[Runner]:
    return [_runner(name, entry) for name, entry in plan["runners"].items()]


def packed(schedule: object) -> str:
    """The form that a schedule takes in a plan which would otherwise be too large."""
    return base64.b64encode(zlib.compress(json.dumps(schedule).encode())).decode()


def _unpacked(schedule: Any) -> Any:
    return json.loads(zlib.decompress(base64.b64decode(schedule))) if isinstance(schedule, str) else schedule


def _runner(name: str, entry: Any) -> Runner:
    schedule = from_json(_unpacked(entry["schedule"])) if "schedule" in entry else None
    digest = zlib.crc32(json.dumps(to_json(schedule) if schedule else None).encode())
    return Runner(name, entry.get("namespace", ""), entry.get("jobs", ""), schedule, f"{name}@{digest:08x}")
