"""Guests are the jobs of other managers, such as an external runner's, that run on the fleet's nodes.

No disruption budget of ours covers them, and their affinity names no revision of a pool. A deploy finds them by the
nodes that it is about to delete, and so it also finds those of a runner that it removes from the stack.

A destroy runs none of this code. There, the holder (`warmfleet.incluster.holder`) keeps the pools for the guests.
"""

from warmfleet.fleet import names
from warmfleet.fleet.model import Fleet
from warmfleet.handover import cordons
from warmfleet.handover.obstacles import Obstacle, Scene, Wanted
from warmfleet.live import objects
from warmfleet.live.api import Api, Json


def in_the_way(api: Api, wanted: Wanted, scene: Scene) -> list[Obstacle]:
    """The guests on doomed nodes. Each such node is cordoned, or new guests would keep it busy for ever."""
    found = []
    for node in scene.doomed_nodes(wanted):
        if not (pool := objects.label(node, names.POOL_LABEL)):
            continue
        pods = api.items("/api/v1/pods", fieldSelector=f"spec.nodeName={objects.name(node)}")
        if jobs := [pod for pod in pods if _is_guest(pod, wanted.fleet)]:
            cordons.close(api, [node])
            found += [Obstacle(job, f'is on an old node of pool "{pool}"', fatal=True) for job in jobs]
    return found


def has_holder(api: Api, fleet: Fleet) -> bool:
    """Whether this deploy or the last one has an external runner on the fleet's pools."""
    return bool(api.headings(_deployments(fleet), fieldSelector="metadata.name=holder"))


def release_holder(api: Api, fleet: Fleet) -> None:
    """Stop the holder before Pulumi deletes it. It would otherwise take that for a destroy, and cordon every node."""
    api.patch(f"{_deployments(fleet)}/holder/scale", {"spec": {"replicas": 0}})


def _deployments(fleet: Fleet) -> str:
    return f"/apis/apps/v1/namespaces/{fleet.id}/deployments"


def _is_guest(pod: Json, fleet: Fleet) -> bool:
    """Any pod without a controller counts as a job, since nothing would make it again on another node."""
    is_controlled = any(owner.get("controller") for owner in pod["metadata"].get("ownerReferences", ()))
    return objects.is_live(pod) and not is_controlled and objects.label(pod, names.FLEET_LABEL) != fleet.id
