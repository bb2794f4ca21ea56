"""A real Prometheus scrapes a deployed fleet, and runs the queries that the deploy sent out."""

import json
import shutil
import subprocess
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
import urllib3

from sandbox import Sandbox, policy, wait_for
from sandbox.standins.servers import serve
from tests.live.observe import ANYWHERE, ON_GKE, changes, diagnostics
from tests.prometheus import Prometheus, manager_metrics, selectors

pytestmark = pytest.mark.sandbox

OPERATOR = {"namespace": "monitoring", "labels": {"release": "ours"}}
STACK = ON_GKE | {
    "warmfleet:alerts": {"emails": ["ci@example.com"], "prometheus": OPERATOR},
    "warmfleet:pools": {"standard": {"minNodes": 1}, "spot": {"spot": True}, "on-demand": {"maxNodes": 1}},
    "warmfleet:runners": {"linux": {"warm": {"rate": "90%", "maxPods": 2, "policies": [policy(2)]}}},
}


@pytest.fixture(scope="module")
def fleet(start_sandbox):
    sandbox = start_sandbox(STACK)
    sandbox.cluster.gitlab.expires = (datetime.now(UTC) + timedelta(days=3)).isoformat()
    sandbox.cluster.autoscaler.spot_in_stock = False
    sandbox.up()
    sandbox.wait_for_slots("linux", 2)
    return sandbox


def rules(fleet):
    (group,) = fleet.api.get("PrometheusRule", "warmfleet", fleet.namespace())["spec"]["groups"]
    return group["rules"]


def queries(fleet):
    """The queries of the alerts and of the dashboards' panels, both for Google and for a Prometheus Operator."""
    google = fleet.cluster.gcp.resources
    (grafana,) = fleet.api.get("ConfigMap", "dashboard", fleet.namespace())["data"].values()
    widgets = json.loads(google("Dashboard")[0].inputs["dashboardJson"])["gridLayout"]["widgets"]
    panels = [panel["targets"][0]["expr"] for panel in json.loads(grafana)["panels"]]
    panels += [widget["xyChart"]["dataSets"][0]["timeSeriesQuery"]["prometheusQuery"] for widget in widgets]
    policies = [each.inputs["conditions"][0]["conditionPrometheusQueryLanguage"] for each in google("AlertPolicy")]
    assert len(policies) == len(rules(fleet))
    return [rule["expr"] for rule in rules(fleet)] + [each["query"] for each in policies], panels


@pytest.fixture
def prometheus(fleet, tmp_path):
    """A Prometheus with the target labels that the Operator and Google's add, and rules that fire with no delay."""
    with ExitStack() as cleanup:
        manager = serve(
            lambda *_: (200, "\n".join([*manager_metrics("linux", time.time()), ""])), "text/plain", cleanup
        )
        (watcher,) = wait_for(lambda: fleet.pods("watcher", ready=True), "the watcher")
        addresses = {"manager": f"127.0.0.1:{manager}", "watcher": fleet.cluster.kubelet.address(watcher)}
        labels = {"namespace": fleet.namespace(), "project_id": ON_GKE["gcp:project"]}
        targets = [(address, labels | {"container": name}) for name, address in addresses.items()]
        at_once = [rule | {"for": "0s"} for rule in rules(fleet)]
        yield Prometheus(tmp_path, cleanup, targets, [{"name": "fleet", "rules": at_once}])


def test_the_metrics_tell_what_happened_and_every_query_finds_its_series(fleet, prometheus):
    def value(series):
        return next((float(each["value"][1]) for each in prometheus.query(f"warmfleet_{series}")), None)

    def firing():
        return {each["labels"]["alertname"]: each["annotations"] for each in prometheus.get("alerts")["alerts"]}

    wait_for(lambda: value("fallback_slots") == 2, "the slots to be scraped")
    assert (value("wanted_slots"), value("ready_slots")) == (2, 2)
    assert value('pool_nodes{pool="on-demand"}') == value('pool_max_nodes{pool="on-demand"}') == 1
    wait_for(lambda: firing().keys() == {"WarmfleetSlotsOnFallback", "WarmfleetTokenExpiring"}, "just these alerts")
    assert "warmfleet:runnerTokens.linux`" in firing()["WarmfleetTokenExpiring"]["description"]

    for _ in range(4):  # A node holds three jobs.
        fleet.start_job("linux")
    wait_for(lambda: value('job_starts_total{start="cold"}') and value("running_jobs") == 3, "one job to go cold")
    assert value("job_wait_seconds_count") == value("job_node_wait_seconds_count") == 3
    assert [each["value"][1] for each in prometheus.query("sum(warmfleet_job_starts_total)")] == ["4"]
    assert (value("waiting_jobs"), value("ready_slots")) == (1, 0)
    assert value("oldest_waiting_job_seconds") > 10 < value('pool_oldest_waiting_job_seconds{pool="on-demand"}')
    assert value('pool_oldest_waiting_job_seconds{pool="standard"}') == 0

    alerts, panels = queries(fleet)
    for query in alerts:
        prometheus.query(query)
    assert [query for query in panels if not prometheus.query(query)] == []
    assert [each for each in selectors(" ".join(alerts + panels)) if not prometheus.query(each)] == []


def test_prometheus_finds_both_pods_and_is_let_in(fleet):
    home = fleet.namespace()
    monitor, rule = (fleet.api.get(kind, "warmfleet", home) for kind in ("PodMonitor", "PrometheusRule"))
    assert monitor["metadata"]["labels"]["release"] == rule["metadata"]["labels"]["release"] == "ours"
    (roles,), (endpoint,) = monitor["spec"]["selector"]["matchExpressions"], monitor["spec"]["podMetricsEndpoints"]
    managed = {each["spec"]["selector"]["matchLabels"][roles["key"]] for each in fleet.api.find("PodMonitoring")}
    assert managed == set(roles["values"]) == {"manager", "watcher"}

    (ingress,) = fleet.api.get("NetworkPolicy", "metrics-only", home)["spec"]["ingress"]
    let_in = [each["namespaceSelector"]["matchLabels"] for each in ingress["from"] if "podSelector" not in each]
    assert let_in == [{"kubernetes.io/metadata.name": name} for name in ("gmp-system", "monitoring")]
    for role in managed:
        (container,) = fleet.pods(role)[0]["spec"]["containers"]
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        assert (container["name"], ports[endpoint["port"]]) == (role, ingress["ports"][0]["port"])
    assert changes(fleet.preview("--refresh")) == set()


@pytest.mark.skipif(not shutil.which("promtool"), reason="conda-forge's Prometheus has no promtool")
def test_promtool_finds_no_fault(fleet, tmp_path):
    (watcher,) = wait_for(lambda: fleet.pods("watcher", ready=True), "the watcher")
    url = f"http://{fleet.cluster.kubelet.address(watcher)}/metrics"
    page = wait_for(lambda: b"ready_slots" in (found := urllib3.request("GET", url).data) and found, "all metrics")
    subprocess.run(["promtool", "check", "metrics"], input=page, check=True)
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "fleet", "rules": rules(fleet)}]}))
    subprocess.run(["promtool", "check", "rules", tmp_path / "rules"], check=True)


def test_without_an_operator_nothing_is_deployed(cluster):
    with Sandbox(
        ANYWHERE | {"warmfleet:alerts": {"prometheus": OPERATOR}}, cluster=cluster, add_nodes=False
    ) as sandbox:
        said = " ".join(diagnostics(sandbox.up(check=False)).split())
        assert "alerts.prometheus: needs a Prometheus Operator, but the cluster has no CRD for PodMonitor" in said
        assert cluster.api.find("Namespace", "warmfleet/fleet") == []
