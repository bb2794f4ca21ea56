"""Alerts and a dashboard in Cloud Monitoring, on what Managed Prometheus collects."""

from dataclasses import dataclass

import pulumi
import pulumi_gcp as gcp

from warmfleet.fleet import monitoring
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.monitoring import alerts, dashboard


@dataclass(frozen=True)
class MonitoringArgs:
    fleet: Fleet
    emails: list[str]
    channels: list[str]
    watched: list[pulumi.Resource]  # alerts are made after these and deleted first, so a deploy sets none off


class Monitoring(pulumi.ComponentResource):
    """Alert policies, a dashboard, and channels for email. Any other channel holds a secret, so it must exist."""

    def __init__(self, name: str, args: MonitoringArgs, opts: pulumi.ResourceOptions) -> None:
        super().__init__("warmfleet:gcp:Monitoring", name, None, opts)
        fleet = args.fleet
        scope = monitoring.scope(fleet, in_cloud_monitoring=True)
        last = pulumi.ResourceOptions(parent=self, depends_on=args.watched)
        emails = [
            gcp.monitoring.NotificationChannel(
                f"{name}-{address}",
                project=fleet.project,
                display_name=f"{address} ({fleet.id})",
                type="email",
                labels={"email_address": address},
                opts=last,
            ).name
            for address in sorted(set(args.emails))
        ]
        for alert in alerts.of(fleet, scope):
            summary, advice = alerts.in_words(fleet, alert, "${metric_or_resource.label.LABEL}")
            condition: gcp.monitoring.AlertPolicyConditionConditionPrometheusQueryLanguageArgsDict = {
                "query": alert.query,
                "duration": f"{alert.minutes * 60}s",
                "evaluation_interval": monitoring.ENDPOINT["interval"],
                "disable_metric_validation": True,  # at a first deploy, nothing has been scraped yet
            }
            gcp.monitoring.AlertPolicy(
                f"{name}-{alert.name}",
                project=fleet.project,
                display_name=f"{fleet.id}/{alert.name}",
                severity=alert.severity.upper(),
                combiner="OR",
                conditions=[{"display_name": alert.name, "condition_prometheus_query_language": condition}],
                documentation={"subject": summary, "content": advice, "mime_type": "text/markdown"},
                notification_channels=[*emails, *sorted(set(args.channels))],
                user_labels={"warmfleet": fleet.id},
                opts=last,
            )
        gcp.monitoring.Dashboard(
            name,
            project=fleet.project,
            dashboard_json=dashboard.for_cloud_monitoring(fleet, scope),
            opts=last,
        )
        self.register_outputs({})
