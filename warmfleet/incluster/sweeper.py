"""The sweeper CronJob's program: deletes the pods of jobs whose manager has died.

Nothing runs in such a pod, and nobody is waiting for it, yet its disruption budget keeps its node. A pod does not
name its manager, so the rule is one of age: no process can own a pod that is older than itself.

    python -m incluster.sweeper MANAGER_NAMESPACE JOB_NAMESPACE...
"""

import sys
from datetime import UTC, datetime, timedelta

from .api import METADATA_LIST, Api, ApiError

# Nothing is deleted until the oldest manager has run for this long. It is far above any difference between two nodes'
# clocks, and gives an earlier manager's node time to come back from a short outage.
MARGIN = timedelta(minutes=10)


def oldest_manager(api: Api, namespace: str) -> datetime | None:
    """When the oldest manager process began, draining ones included."""
    pods = api.get(f"/api/v1/namespaces/{namespace}/pods?labelSelector=warmfleet/role%3Dmanager")["items"]
    states = [each["state"] for pod in pods for each in pod["status"].get("containerStatuses", ())]
    return min((datetime.fromisoformat(s["running"]["startedAt"]) for s in states if "running" in s), default=None)


def sweep(api: Api, home: str, namespaces: list[str], now: datetime) -> bool:
    """Delete each job pod that is older than every manager, and say whether all went well."""
    began = oldest_manager(api, home)
    if began is None or now - began < MARGIN:
        return True
    ok = True
    for namespace in namespaces:
        pods = f"/api/v1/namespaces/{namespace}/pods"
        try:
            for pod in api.get(f"{pods}?labelSelector=warmfleet/role%3Djob", METADATA_LIST)["items"] or ():
                if datetime.fromisoformat(pod["metadata"]["creationTimestamp"]) < began - timedelta(seconds=5):
                    api.delete(f"{pods}/{pod['metadata']['name']}")
                    print(f"deleted {namespace}/{pod['metadata']['name']}: it is older than every manager")
        except ApiError as error:
            print(f"FAILED: {error}")
            ok = False
    return ok


if __name__ == "__main__":
    sys.exit(0 if sweep(Api.in_cluster(), sys.argv[1], sys.argv[2:], datetime.now(UTC)) else 1)
