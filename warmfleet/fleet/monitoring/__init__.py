"""The alerts and the dashboard, each defined once, in PromQL that Prometheus and Cloud Monitoring both run."""

from warmfleet.config.alerts import MANAGED_PROMETHEUS
from warmfleet.fleet.model import Fleet

ENDPOINT = {"port": "metrics", "interval": "60s"}  # how a PodMonitor scrapes the manager and the watcher


def scope(fleet: Fleet, *, in_cloud_monitoring: bool) -> str:
    """The matchers that keep other fleets' series out of a query. Cloud Monitoring may see several projects."""
    project = f',project_id="{fleet.project}"' if in_cloud_monitoring else ""
    return f'namespace="{fleet.id}"{project}'


def scrapers(fleet: Fleet) -> list[str]:
    """The namespaces whose pods may read the manager's and the watcher's metrics."""
    namespaces, alerts = {fleet.manager.settings.metrics_namespace}, fleet.stack.alerts
    if alerts and alerts.in_cloud_monitoring:
        namespaces.add(MANAGED_PROMETHEUS)
    if alerts and alerts.prometheus:
        namespaces.add(alerts.prometheus.namespace)
    return sorted(namespaces)
