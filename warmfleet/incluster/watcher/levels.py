"""The history's levels for nodes: how many each pool has, and whose pause pods hold those that have no job."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from .pods import Node, PausePod

WHOLE_NODE = 100  # a level of the kind "held" counts hundredths of a node


def of_nodes(
    nodes: Mapping[str, Node], busy: Collection[str], pause_pods: Mapping[str, Iterable[PausePod]]
) -> dict[tuple[str, str], int]:
    """`pause_pods` are by runner. Runners that hold one node share it by their numbers of pods."""
    levels = Counter(("nodes", f"{node.pool}/{node.revision}") for node in nodes.values())
    holders = Counter((pod.node, runner) for runner, pods in pause_pods.items() for pod in pods)
    pods_on = Counter(name for name, _ in holders.elements())
    for (name, runner), pods in holders.items():
        if name not in busy and (node := nodes.get(name)):
            levels["held", f"{node.pool}/{node.revision}/{runner}"] += WHOLE_NODE * pods // pods_on[name]
    return dict(levels)
