"""The holder's program: in a destroy, keeps the fleet's pools until no external runner's job is on them.

Pulumi runs no program in a destroy, but it does wait for this pod to end before it deletes a pool.

    python -m incluster.holder FLEET JOBS_PATH...
"""

import signal
import sys
import time
from urllib.parse import quote

from .api import METADATA_LIST, Api, ApiError

POLL_SECONDS = 2


def is_destroy(api: Api, fleet: str) -> bool:
    """Whether a destroy is why this pod is being stopped, and not a rollout or an eviction.

    A deploy that removes the holder also deletes its Deployment, but scales it to zero first.
    """
    own = api.find(f"/apis/apps/v1/namespaces/{fleet}/deployments/holder")
    return not own or ("deletionTimestamp" in own["metadata"] and own["spec"]["replicas"] > 0)


def is_clear(api: Api, fleet: str, jobs: list[str], cordoned: set[str]) -> bool:
    """Whether no job is on the fleet's nodes, and none can get there.

    The empty nodes are cordoned last. Any sooner, a waiting job would lose each node that was added for it.
    """
    listed = api.get(f"/api/v1/nodes?labelSelector=warmfleet/fleet%3D{fleet}", METADATA_LIST)["items"] or ()
    nodes = {each["metadata"]["name"] for each in listed}
    busy = {node for node in nodes if any(_has_pods(api, path, node) for path in jobs)}
    still_open = (busy or nodes) - cordoned
    for node in sorted(still_open):
        api.patch(f"/api/v1/nodes/{node}", {"spec": {"unschedulable": True}})
        cordoned.add(node)
        print(f"cordoned {node}, and waiting for its jobs" if busy else f"cordoned {node}", flush=True)
    return not busy and not still_open


def _has_pods(api: Api, path: str, node: str) -> bool:
    unfinished = quote(f"spec.nodeName={node},status.phase!=Succeeded,status.phase!=Failed")
    return bool(api.get(f"{path}&fieldSelector={unfinished}", METADATA_LIST)["items"])


def main(fleet: str, jobs: list[str]) -> None:
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    print("holding", flush=True)
    while not signals:
        time.sleep(0.5)
    api, cordoned = Api.in_cluster(), set[str]()
    while True:
        try:
            if not is_destroy(api, fleet) or is_clear(api, fleet, jobs, cordoned):
                return
        except ApiError as error:
            print(f"FAILED, and trying again: {error}", flush=True)
        time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
