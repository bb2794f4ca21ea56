"""The watcher against a real API server, with faults put between the two."""

import http.client
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from sandbox import wait_for
from warmfleet.config.warm import Warm
from warmfleet.fleet import schedule
from warmfleet.incluster import api, claims, history, tls
from warmfleet.incluster.schedule import to_json
from warmfleet.incluster.watcher import follow, journal, loop
from warmfleet.incluster.watcher.metrics import Metrics

pytestmark = pytest.mark.sandbox


class Faulty(api.Api):
    def watch(self, path, accept):
        for event in super().watch(path, accept):
            if self.world.expired.pop(urlsplit(path).path, None):
                event = {"type": "ERROR", "object": {"code": 410, "message": "too old"}}
            yield event

    def _send(self, *request):
        if self.world.over:
            threading.Event().wait()  # A follower's thread cannot be stopped, so it is parked here.
        if self.world.busy:
            self._connection.close()
            return SimpleNamespace(status=429, reason="Too Many Requests", read=bytes)
        return super()._send(*request)


class World:
    """One runner, which keeps a slot for each job. Its pods are never placed, as the cluster has no nodes."""

    def __init__(self, cluster, namespace, cleanup):
        self.api, self.namespace, self._cleanup = cluster.api, namespace, cleanup
        self.busy, self.over, self.expired = False, False, {}
        cleanup.callback(setattr, self, "over", True)
        self.api.create({"kind": "Namespace", "metadata": {"name": namespace}})
        wait_for(lambda: self.api.find("ServiceAccount", namespace=namespace))
        labels = {"warmfleet/role": "pause"}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "pause", "image": "pause"}]}}
        spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
        self.api.create({"kind": "Deployment", "metadata": {"name": "pause", "namespace": namespace}, "spec": spec})

    def connect(self, timeout):
        server = urlsplit(self.api.url)
        context = tls.trusting_only(str(self.api.ca))
        connection = http.client.HTTPSConnection(server.hostname, server.port, timeout=timeout, context=context)
        client = Faulty(connection, lambda: self.api.token)
        client.world = self
        return client

    def start_watcher(self, name):
        """Start a watcher, and return the function that stops it."""
        runner = {
            "namespace": self.namespace,
            "jobs": f"/api/v1/namespaces/{self.namespace}/pods?labelSelector=warmfleet/role%3Djob",
            "schedule": to_json(schedule.of(Warm.model_validate({"rate": 0.01, "policies": [{"scaleFactor": 5}]}))),
        }
        plan, stopping = {"namespace": self.namespace, "runners": {"a": runner}, "setup": {}}, threading.Event()
        metrics = Metrics({"pools": {}, "runners": {"a": {"rate": 0.01, "fallback": []}}})
        thread = threading.Thread(target=loop.run, args=(self.connect, plan, name, metrics, stopping.is_set))
        thread.start()

        def stop():
            stopping.set()
            thread.join()

        self._cleanup.callback(stop)
        return stop

    def start_job(self, name):
        labels, notes = {"warmfleet/role": "job"}, {"job.runner.gitlab.com/name": name}
        metadata = {"name": name, "namespace": self.namespace, "labels": labels, "annotations": notes}
        self.api.create({"kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "b", "image": "b"}]}})

    def end_job(self, name):
        self.api.delete("Pod", name, self.namespace, now=True)

    def wait_for_count(self, count):
        wait_for(lambda: self.api.get("Deployment", "pause", self.namespace)["spec"]["replicas"] == count, f"{count}")

    def lease(self):
        return self.api.get("Lease", "watcher", self.namespace)

    def page(self, name="history-00"):
        return history.unpack(self.api.get("ConfigMap", name, self.namespace))


@pytest.fixture
def world(cluster, request, monkeypatch):
    monkeypatch.setattr(api, "PAUSES", ())
    monkeypatch.setattr(follow, "PAUSES", (0.1,))
    monkeypatch.setattr(follow, "WATCH_SECONDS", 1)
    monkeypatch.setattr(follow, "GRACE_SECONDS", 0.5)
    monkeypatch.setattr(loop, "STEP_SECONDS", 0.05)
    monkeypatch.setattr(loop, "BEAT_SECONDS", 0.3)
    monkeypatch.setattr(journal, "_BUSY_SECONDS", 0)
    with ExitStack() as cleanup:
        yield World(cluster, request.node.name[5:40].replace("_", "-").strip("-"), cleanup)


def test_a_busy_server_and_an_expired_watch_lose_no_job_and_leave_no_count_stuck(world, capsys):
    stop, printed = world.start_watcher("one"), []
    world.start_job("first")
    world.wait_for_count(5)

    world.busy = True
    wait_for(lambda: printed.append(capsys.readouterr().out) or "FAILED to follow the pods of a" in "".join(printed))
    world.start_job("unseen")
    world.end_job("unseen")
    world.start_job("second")
    world.busy = False
    world.wait_for_count(10)

    world.expired[f"/api/v1/namespaces/{world.namespace}/pods"] = True
    world.end_job("first")
    world.wait_for_count(5)
    wait_for(lambda: not claims.troubles(world.lease()))
    stop()
    page = world.page()
    assert [job.name for job in page.jobs] == ["unseen", "first"]
    assert [job.name for job in page.unfinished.values()] == ["second"]
    assert len([span for span in page.spans if span.runner == "a"]) > 1


def test_a_second_watcher_waits_and_then_carries_on_where_the_first_stopped(world, capsys):
    stop = world.start_watcher("one")
    for number in range(11):  # more than a page of a listing
        world.start_job(f"job-{number}")
    world.wait_for_count(55)
    stop_second = world.start_watcher("two")
    wait_for(lambda: "waiting: one holds the Lease" in capsys.readouterr().out)
    stop()
    world.end_job("job-0")
    world.wait_for_count(50)
    assert world.lease()["spec"]["holderIdentity"] == "two"
    stop_second()
    assert ([job.name for job in world.page().jobs], len(world.page().unfinished)) == (["job-0"], 10)
    assert claims.claims(world.lease())["a"].until > time.time()


def test_damage_to_the_history_and_the_loss_of_the_lease_are_outlived(world):
    damaged = history.pack(history.Page(0)) | {"binaryData": {"past": "AAAA"}}
    damaged["metadata"]["namespace"] = world.namespace
    world.api.create(damaged)
    stop = world.start_watcher("one")
    world.start_job("first")
    world.wait_for_count(5)
    world.api.delete("Lease", "watcher", world.namespace)
    world.end_job("first")
    world.wait_for_count(0)
    stop()
    assert [job.name for job in world.page("history-01").jobs] == ["first"]


def test_a_token_that_the_kubelet_replaces_is_used_at_once(cluster, tmp_path, monkeypatch):
    (tmp_path / "ca.crt").write_bytes(cluster.api.ca.read_bytes())
    (tmp_path / "token").write_text("expired")
    monkeypatch.setenv("SERVICE_ACCOUNT_DIR", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(urlsplit(cluster.api.url).port))
    client = api.Api.in_cluster()
    with pytest.raises(api.ApiError, match="401"):
        client.get("/api/v1/namespaces/default")
    (tmp_path / "token").write_text(cluster.api.token)
    assert client.get("/api/v1/namespaces/default")["kind"] == "Namespace"
