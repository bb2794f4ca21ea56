"""What does a stack take for granted in its cluster? Only a deploy or a preview can ask, through `warmfleet.live`."""

from typing import NamedTuple

from warmfleet.fleet.model import Fleet


class Needs(NamedTuple):
    prometheus_operator: bool
    admission_policies: bool
    external_namespaces: bool


def worth_checking(fleet: Fleet, *, is_preview: bool) -> Needs:
    alerts = fleet.stack.alerts
    return Needs(
        prometheus_operator=bool(alerts and alerts.prometheus),
        # Only a cluster other than GKE can be too old for these. Few are, so it is not worth slowing every preview.
        admission_policies=fleet.confines_watcher and fleet.mode == "kubeconfig" and not is_preview,
        external_namespaces=bool(fleet.external_runners),
    )
