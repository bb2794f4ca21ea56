"""The stand-in for GKE's node pools and its cluster autoscaler."""

import secrets
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from ..api import Api, ApiError, Json, Mirror
from ..gcp.record import CLUSTER, NODE_POOL, Record
from ..gcp.resources import zones
from .fit import Room
from .nodes import POOL_LABEL, pool_node

# The cluster autoscaler adds no node for a pod below this priority.
_EXPENDABLE_BELOW = -10
# The scheduler may still bind a pod to a node that has just been cordoned. The cluster autoscaler allows it 5 s.
_CORDON_SECONDS = 2
_CLASS_LABEL = "cloud.google.com/compute-class"


@dataclass(frozen=True)
class _Pool:
    sent: Json
    zones: list[str]

    @property
    def spot(self) -> bool:
        return bool(self.sent.get("nodeConfig", {}).get("spot"))

    @property
    def machines(self) -> list[object]:
        """The settings for which GKE recreates a pool's nodes when they change."""
        config = self.sent.get("nodeConfig", {})
        return [config.get(key) for key in ("machineType", "diskType", "diskSizeGb", "imageType", "gcfsConfig")]

    def limit(self, end: str) -> int:
        """The pool's fewest nodes for "Min", and its most for "Max". A pool with no autoscaling keeps its size."""
        if not (limits := self.sent.get("autoscaling")):
            return self.initial
        return int(limits.get(f"total{end}NodeCount") or limits.get(f"{end.lower()}NodeCount", 0) * len(self.zones))

    @property
    def initial(self) -> int:
        return int(self.sent.get("nodeCount") or self.sent.get("initialNodeCount", 0)) * len(self.zones)


class Autoscaler:
    """Keeps nodes for each recorded NodePool. The public attributes may be set at any time."""

    def __init__(self, api: Api, record: Record, pods: Mirror, nodes: Mirror, kubelet_port: int) -> None:
        self.spot_in_stock = True
        """When false, spot pools get no new node."""
        self.paused = False
        """When true, no node is added for a pod or removed for being empty."""
        self.boot_seconds = 0.0
        """How long a node that is added for a pod takes to join."""
        self.idle_seconds = 2.0
        """How long a node stays empty before it is cordoned for removal."""
        self.drain_seconds = 2.0
        """How long the drain of a pool honours disruption budgets. GKE gives up after an hour."""
        self._api, self._record, self._pods, self._kubelet_port = api, record, pods, kubelet_port
        self._nodes = nodes
        self._pools: dict[str, _Pool] = {}
        self._booting: list[tuple[float, Json]] = []
        self._empty_since: dict[str, float] = {}
        self._removing: dict[str, float] = {}  # when each idle node that has been cordoned may go
        self._draining: dict[str, float] = {}  # when each node's drain gives up on disruption budgets
        self._deleted: set[str] = set()
        self._stepping = threading.Lock()

    def stop_adding(self) -> None:
        """Pause, and give up the nodes that are still booting, so that none joins after this returns."""
        with self._stepping:
            self.paused = True
            self._booting.clear()

    def step(self) -> None:
        with self._stepping:
            self._step()

    def _step(self) -> None:
        self._follow_pools()
        self._drain()
        for joins_at, node in list(self._booting):
            if joins_at <= time.monotonic():
                self._booting.remove((joins_at, node))
                if _pool_of(node) in self._pools:
                    self._nodes.note(self._api.create(node))
        rooms = {node["metadata"]["name"]: Room(node) for node in self._nodes.objects() + self._booting_nodes()}
        waiting = []
        for pod in self._pods.objects():
            if pod["status"]["phase"] in ("Succeeded", "Failed"):
                continue
            if room := rooms.get(pod["spec"].get("nodeName") or pod["status"].get("nominatedNodeName")):
                room.take(pod)
            elif _is_unschedulable(pod) and pod["spec"].get("priority", 0) >= _EXPENDABLE_BELOW:
                waiting.append(pod)
        self._finish_removals(rooms)
        if not self.paused:
            self._grow(waiting, rooms)
            self._shrink(rooms)

    def _follow_pools(self) -> None:
        cluster_zones = {call.id: call.inputs.get("nodeLocations") for call in self._record.resources(CLUSTER)}
        pools = {
            call.inputs["name"]: _Pool(
                call.inputs,
                call.inputs.get("nodeLocations")
                or cluster_zones.get(call.id.partition("/nodePools/")[0])
                or zones(call.outputs["location"]),
            )
            for call in self._record.resources(NODE_POOL)
        }
        # A pool that is being deleted can still grow, so it stays among the others until it has been drained.
        before, self._pools = self._pools, self._pools | pools
        gone = before.keys() - pools.keys()
        newly_deleted, self._deleted = gone - self._deleted, gone
        for name in pools.keys() - before.keys():
            self._record.nodes_mark(name).touch()
            for index in range(pools[name].initial):
                self._nodes.note(self._api.create(self._new_node(pools[name], index)))
        for node in self._nodes.objects():
            old, new = before.get(_pool_of(node)), pools.get(_pool_of(node))
            if _pool_of(node) in newly_deleted or (old and new and _outdated(node, old, new)):
                self._draining[node["metadata"]["name"]] = time.monotonic() + self.drain_seconds
                self._cordon(node["metadata"]["name"])
            elif old and new and old != new:
                self._update(node, old, new)

    def _drain(self) -> None:
        """Evict as GKE does. A node goes once it is empty or its time is up, and a deleted pool after its nodes."""
        for node, deadline in list(self._draining.items()):
            pods = self._pods_on(node)
            for pod in pods:
                with suppress(ApiError):  # A budget refuses, or the pod has gone.
                    self._api.evict(pod)
            if not pods or time.monotonic() > deadline:
                self._remove(node)
                del self._draining[node]
        for pool in list(self._deleted):
            members = [node["metadata"]["name"] for node in self._api.find("Node", f"{POOL_LABEL}={pool}")]
            if not self._draining.keys() & members:
                for node in members:  # These nodes joined during the drain.
                    self._remove(node)
                del self._pools[pool]
                self._deleted.remove(pool)
                self._record.nodes_mark(pool).unlink()

    def _new_node(self, pool: _Pool, index: int) -> Json:
        shape = pool_node(pool.sent, pool.zones[index % len(pool.zones)])
        return shape.manifest(f"gke-{pool.sent['name']}-{secrets.token_hex(3)}", self._kubelet_port)

    def _update(self, node: Json, old: _Pool, new: _Pool) -> None:
        name, zone = node["metadata"]["name"], node["metadata"]["labels"]["topology.kubernetes.io/zone"]
        wanted = pool_node(new.sent, zone).manifest(name, self._kubelet_port)
        labels = dict.fromkeys(pool_node(old.sent, zone).labels) | wanted["metadata"]["labels"]
        self._api.patch("Node", name, {"metadata": {"labels": labels}, "spec": wanted["spec"]})
        self._api.patch("Node", name, {"status": wanted["status"]}, subresource="status")

    def _grow(self, waiting: list[Json], rooms: dict[str, Room]) -> None:
        for pod in sorted(waiting, key=lambda pod: -pod["spec"].get("priority", 0)):
            if room := next((room for room in rooms.values() if room.fits(pod)), None) or self._add(pod, rooms):
                rooms[room.name] = room
                room.take(pod)

    def _add(self, pod: Json, rooms: dict[str, Room]) -> Room | None:
        """Boot the cheapest node that would take the pod: spot first, then the smallest."""
        offers = []
        for name, pool in self._pools.items():
            size = sum(_pool_of(room.node) == name for room in rooms.values())
            if size < pool.limit("Max") and (self.spot_in_stock or not pool.spot) and self._class_allows(pod, name):
                for index in range(size, size + len(pool.zones)):
                    if (room := Room(self._new_node(pool, index))).fits(pod):
                        offers.append(((not pool.spot, room.free["cpu"], name, index), room))
        if not offers:
            return None
        room = min(offers, key=lambda offer: offer[0])[1]
        self._booting.append((time.monotonic() + self.boot_seconds, room.node))
        return room

    def _class_allows(self, pod: Json, pool: str) -> bool:
        """For a pod with a ComputeClass, only the pools that the class lists may grow."""
        if not (wanted := pod["spec"].get("nodeSelector", {}).get(_CLASS_LABEL)):
            return True
        classes = [each for each in self._api.find("ComputeClass") if each["metadata"]["name"] == wanted]
        return any(pool in rule["nodepools"] for each in classes for rule in each["spec"]["priorities"])

    def _shrink(self, rooms: dict[str, Room]) -> None:
        now = time.monotonic()
        joined = [room for room in rooms.values() if "uid" in room.node["metadata"]]
        self._empty_since = {room.name: self._empty_since.get(room.name, now) for room in joined if not room.pods}
        for name, pool in self._pools.items():
            members = [room.name for room in joined if _pool_of(room.node) == name and room.name not in self._removing]
            idle = [node for node in members if now - self._empty_since.get(node, now) > self.idle_seconds]
            for node in idle[: max(0, len(members) - pool.limit("Min"))]:
                self._cordon(node)
                self._removing[node] = time.monotonic() + _CORDON_SECONDS

    def _finish_removals(self, rooms: dict[str, Room]) -> None:
        """An idle node goes a while after it is cordoned, unless the scheduler bound a pod to it meanwhile."""
        for node in [node for node, due in self._removing.items() if due <= time.monotonic()]:
            del self._removing[node]
            if not (room := rooms.get(node)):
                continue
            if not room.pods:
                self._remove(rooms.pop(room.name).name)
            elif room.name not in self._draining:
                self._api.patch("Node", room.name, {"spec": {"unschedulable": False}})

    def _cordon(self, node: str) -> None:
        with suppress(ApiError):  # The node has just gone.
            self._api.patch("Node", node, {"spec": {"unschedulable": True}})

    def _remove(self, node: str) -> None:
        self._api.delete("Node", node)
        self._nodes.forget(node)
        for pod in self._pods_on(node):
            self._api.delete("Pod", pod["metadata"]["name"], pod["metadata"]["namespace"], now=True)

    def _pods_on(self, node: str) -> list[Json]:
        return [
            pod
            for pod in self._pods.objects()
            if pod["spec"].get("nodeName") == node and pod["status"]["phase"] not in ("Succeeded", "Failed")
        ]

    def _booting_nodes(self) -> list[Json]:
        return [node for _, node in self._booting]


def _outdated(node: Json, old: _Pool, new: _Pool) -> bool:
    return old.machines != new.machines or node["metadata"]["labels"]["topology.kubernetes.io/zone"] not in new.zones


def _pool_of(node: Json) -> str:
    return str(node["metadata"].get("labels", {}).get(POOL_LABEL, ""))


def _is_unschedulable(pod: Json) -> bool:
    return any(condition.get("reason") == "Unschedulable" for condition in pod["status"].get("conditions", []))
