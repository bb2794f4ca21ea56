"""Alerts and a dashboard for a cluster that has a Prometheus Operator."""

from dataclasses import dataclass

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet import monitoring, names
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.monitoring import alerts, dashboard

from . import objects
from .pod_spec import Spec


@dataclass(frozen=True)
class PrometheusArgs:
    fleet: Fleet
    labels: dict[str, str]  # by which Prometheus selects monitors and rules
    watched: list[pulumi.Resource]  # alerts are made after these and deleted first, so a deploy sets none off


class Prometheus(pulumi.ComponentResource):
    """A PodMonitor, a PrometheusRule, and a ConfigMap for Grafana's sidecar. Who is told is up to Alertmanager."""

    def __init__(self, name: str, args: PrometheusArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        super().__init__("warmfleet:index:Prometheus", name, None, opts)
        fleet = args.fleet
        labels = fleet.labels("monitoring")
        scope = monitoring.scope(fleet, in_cloud_monitoring=False)
        last = pulumi.ResourceOptions(parent=self, depends_on=args.watched)

        def for_operator(kind: str, spec: Spec) -> None:
            metadata = objects.metadata(name="warmfleet", namespace=fleet.id, labels=args.labels | labels)
            k8s.apiextensions.CustomResource(name, "monitoring.coreos.com/v1", kind, spec, metadata, opts=last)

        roles = {"key": names.ROLE_LABEL, "operator": "In", "values": ["manager", "watcher"]}
        for_operator(
            "PodMonitor", {"selector": {"matchExpressions": [roles]}, "podMetricsEndpoints": [monitoring.ENDPOINT]}
        )
        for_operator("PrometheusRule", {"groups": [alerts.rule_group(fleet, scope)]})
        k8s.core.v1.ConfigMap(
            name,
            metadata=objects.metadata(name="dashboard", namespace=fleet.id, labels=labels | {"grafana_dashboard": "1"}),
            # The sidecar puts every ConfigMap's files in one folder.
            data={f"{fleet.id}.json": dashboard.for_grafana(fleet, scope)},
            opts=last,
        )
        self.register_outputs({})
