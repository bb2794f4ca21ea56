"""Closing the nodes that a deploy is about to delete to jobs that would otherwise keep landing on them."""

from warmfleet.handover.obstacles import Scene, Wanted
from warmfleet.live import objects
from warmfleet.live.api import Api, Json

_CORDONED = "warmfleet/cordoned"  # an annotation of a node, which tells our cordon from an administrator's


def close(api: Api, nodes: list[Json]) -> bool:
    """Cordon these nodes, and say whether any of them was still open."""
    still_open = [node for node in nodes if not node["spec"].get("unschedulable")]
    for node in still_open:
        _patch(api, node, annotation="true", unschedulable=True)
    return bool(still_open)


def reopen(api: Api, wanted: Wanted, scene: Scene) -> None:
    """Undo the cordons of an unfinished deploy whose change has been taken back."""
    for node in scene.nodes:
        if _CORDONED in node["metadata"].get("annotations", {}) and wanted.keeps_node(node):
            _patch(api, node, annotation=None, unschedulable=None)


def _patch(api: Api, node: Json, annotation: str | None, unschedulable: bool | None) -> None:
    change = {"metadata": {"annotations": {_CORDONED: annotation}}, "spec": {"unschedulable": unschedulable}}
    api.patch(f"/api/v1/nodes/{objects.name(node)}", change)
