"""`warmfleet status` on a fleet that the real engine deployed."""

import json
import re

import pytest
import yaml

from sandbox import load, policy, secret, wait_for
from tests.live.observe import empty_the_job_pools

pytestmark = pytest.mark.sandbox

MISSING_IMAGE = "example.com/missing:1"


@pytest.fixture(scope="module")
def deployed(start_sandbox, examples):
    """The sandbox, and the text of the stack file that it started with."""
    config = load(examples / "prefer-spot.yaml")
    runners = config["warmfleet:runners"]
    runners["linux"]["warm"] = {"policies": [policy(2)], "prepull": [MISSING_IMAGE]}
    runners["other"] = {"pools": ["spot", "fallback"], "warm": {"policies": [policy(1)]}}
    config["warmfleet:pools"]["fallback"]["maxNodes"] = 1  # One node has room for all the slots and a job.
    config["warmfleet:jobSecrets"] = {"linux": {"API_KEY": secret("made-up")}}
    running = start_sandbox(config)
    running.up()
    return running, running.stack_file.read_text()


@pytest.fixture
def sandbox(deployed):
    """The fleet as it was first deployed, with no jobs and with every slot on a spot node."""
    running, text = deployed
    if running.stack_file.read_text() != text:
        running.stack_file.write_text(text)
        running.finish_jobs()
        running.up()
    if running.pods("job") or running.cluster.pool_sizes()["fallback"]:
        empty_the_job_pools(running)
    running.cluster.kubelet.unpullable.clear()
    running.cluster.autoscaler.spot_in_stock, running.cluster.autoscaler.paused = True, False
    running.wait_for_slots("linux", 2)
    running.wait_for_slots("other", 1)
    return running


def page(sandbox, *, healthy=True):
    done = sandbox.run("warmfleet", "status", check=False)
    assert (done.returncode, done.stderr) == (0 if healthy else 1, ""), done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    return " ".join(done.stdout.split())


def until(sandbox, condition):
    """The report, once it meets the condition."""

    def met():
        report = json.loads(sandbox.run("warmfleet", "status", "--json", check=False).stdout)
        return report if condition(report) else None

    return wait_for(met, "status to show it")


def slots(report, runner="linux"):
    return report["runners"][runner]["slots"]


def as_user(sandbox, user, tmp_path):
    config = json.loads(sandbox.cluster.control_plane.kubeconfig.read_text())
    config["users"][0]["user"] = user
    (file := tmp_path / "kubeconfig").write_text(json.dumps(config))
    return sandbox.run("env", f"KUBECONFIG={file}", "warmfleet", "status", check=False)


def test_a_new_fleet_is_healthy_and_gitlab_is_unknown_where_no_manager_runs(sandbox):
    text = page(sandbox)
    assert "GitLab unknown: the manager's metrics cannot be read" in text
    assert "Scaler last succeeded" in text
    assert "Warm 2 ready of 2 slots wanted policies[0] " in text
    assert "asks for 2 Pools spot: 2 warm slots" in text
    assert "fell back" not in text


def test_gkes_credential_plugin_is_used(sandbox, tmp_path):
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "gke-gcloud-auth-plugin",
        "provideClusterInfo": True,
    }
    assert as_user(sandbox, {"exec": plugin}, tmp_path).returncode == 0


def test_the_rights_in_the_docs_are_needed_and_enough(sandbox, tmp_path, pytestconfig):
    sandbox.api.create({"kind": "ServiceAccount", "metadata": {"name": "reader", "namespace": "default"}})
    user = {"token": sandbox.api.as_service_account("reader", "default").token}
    refused = as_user(sandbox, user, tmp_path)
    assert refused.returncode == 1
    assert 'cannot list resource "namespaces"' in refused.stderr

    docs = (pytestconfig.rootpath / "docs/status.md").read_text()
    role = sandbox.api.create(yaml.safe_load(re.search(r"```yaml\n(.*?)```", docs, re.DOTALL)[1]))["metadata"]["name"]
    sandbox.kubectl(
        "create", "clusterrolebinding", "reader", f"--clusterrole={role}", "--serviceaccount=default:reader"
    )
    allowed = wait_for(lambda: as_user(sandbox, user, tmp_path).stdout)
    assert "Healthy" in allowed
    assert "forbidden" not in allowed


def test_the_managers_log_is_read_through_the_api_server(sandbox):
    (manager,) = sandbox.pods("manager")
    log = sandbox.cluster.folder / "pods" / f"{sandbox.namespace()}_{manager['metadata']['name']}.log"
    stamp = manager["metadata"]["creationTimestamp"]
    log.write_text(
        f"{stamp} ERROR: Checking for jobs... forbidden  runner=abcdefghi runner_name=linux status=403 Forbidden\n" * 3
        + f'{stamp} ERROR: Runner "https://gitlab.example.comabcdefghi" is unhealthy and will be disabled for 1h0m0s\n'
    )
    try:
        assert "failing for linux: the manager has stopped asking" in page(sandbox, healthy=False)
    finally:
        log.unlink()


def test_a_spot_stockout_shows_as_waiting_and_then_as_fallen_back_to_a_full_pool(sandbox):
    cluster = sandbox.cluster
    cluster.autoscaler.spot_in_stock = False
    cluster.kubelet.unpullable.add(MISSING_IMAGE)
    empty_the_job_pools(sandbox)
    sandbox.start_job("linux")
    until(sandbox, lambda report: "nodes are available" in str(report["runners"]["linux"]["jobs"]["waiting"]))
    text = page(sandbox)
    assert re.search(r"0 running, 1 pending.* 1 waiting for \d+ s: 0/\d nodes are available: .*untolerated taint", text)
    assert "0 ready of 2 slots wanted" in text
    assert "fallback: 0 of 1" in text and "fallback: 0 of 1, at maxNodes" not in text

    cluster.autoscaler.paused = False
    # The scheduler may come to the job before the pause pods or after them.
    wait_for(lambda: sandbox.pods("job", ready=True), "the job to run")
    report = until(sandbox, lambda report: (slots(report)["ready"], slots(report, "other")["ready"]) == (2, 1))
    assert (slots(report)["fallenBack"], slots(report, "other")["fallenBack"]) == (2, 1)
    text = page(sandbox)
    assert f"2 fell back to on-demand nodes cannot prepull {MISSING_IMAGE}: ImagePullBackOff" in text
    assert "fallback (on-demand): 1 running job, 2 warm slots" in text
    assert "fallback: 1 of 1, at maxNodes" in text


def test_a_job_that_cannot_pull_its_image_says_so(sandbox):
    sandbox.cluster.kubelet.unpullable.add(MISSING_IMAGE)
    sandbox.start_job("linux", [MISSING_IMAGE])
    until(sandbox, lambda report: "ImagePullBackOff" in str(report["runners"]["linux"]["jobs"]["waiting"]))
    assert f'ImagePullBackOff: Back-off pulling image "{MISSING_IMAGE}"' in page(sandbox)


def test_a_quota_that_keeps_pause_pods_from_being_made_is_unhealthy(sandbox):
    namespace = sandbox.namespace("other")
    sandbox.kubectl("-n", namespace, "create", "quota", "none", "--hard=pods=0")
    wait_for(lambda: sandbox.api.get("ResourceQuota", "none", namespace)["status"])
    sandbox.kubectl("-n", namespace, "delete", "pods", "--all")
    until(sandbox, lambda report: slots(report, "other")["notCreated"])
    assert "exceeded quota" in page(sandbox, healthy=False)
    sandbox.api.delete("ResourceQuota", "none", namespace)
    until(sandbox, lambda report: report["healthy"])


@pytest.mark.parametrize(
    ("kind", "name", "runner"),
    [("RoleBinding", "manager", "linux"), ("ServiceAccount", "job", "linux"), ("Secret", "job-secrets", "linux")],
)
def test_a_missing_object_that_jobs_need_is_unhealthy(sandbox, kind, name, runner):
    namespace = sandbox.namespace(runner)
    saved = sandbox.api.get(kind, name, namespace)
    sandbox.api.delete(kind, name, namespace)
    try:
        assert f'{runner}: {kind} "{name}" in namespace {namespace} is missing' in page(sandbox, healthy=False)
    finally:
        sandbox.api.create(saved | {"metadata": saved["metadata"] | {"resourceVersion": None, "uid": None}})


def test_volumes_that_nobody_made_and_a_failed_deploy_are_unhealthy(sandbox):
    before = sandbox.stack_file.read_text()
    kinds = {"pvc": "PersistentVolumeClaim", "secret": "Secret", "config_map": "ConfigMap"}
    volume = '[[runners.kubernetes.volumes.{0}]]\nname = "their-{1}"\nmount_path = "/{1}"\n'
    with sandbox.edit() as config:
        config["warmfleet:runners"]["linux"]["extraConfig"] = "".join(
            volume.format(k, v.lower()) for k, v in kinds.items()
        )
    sandbox.up()
    with sandbox.edit() as config:
        config["warmfleet:runnerTokens"]["linux"] = secret("glrt-sandbox-revoked-token")
    assert sandbox.up(check=False).returncode
    text = page(sandbox, healthy=False)
    assert [kind for kind in kinds.values() if f'linux: {kind} "their-{kind.lower()}" in' not in text] == []
    assert 'at the token check, so the manager still has its old settings. runner "linux": GitLab refused' in text

    sandbox.stack_file.write_text(before)
    sandbox.up()
    assert "Deploy" not in page(sandbox)


def test_a_failed_scaler_run_is_unhealthy_until_the_next_success(sandbox):
    namespace = sandbox.namespace("linux")
    rules = sandbox.api.get("Role", "scaler", namespace)["rules"]
    sandbox.api.patch("Role", "scaler", {"rules": []}, namespace)
    sandbox.kubectl("-n", sandbox.namespace(), "create", "job", "fails", "--from=cronjob/scaler")
    sandbox.api.patch("Job", "fails", {"spec": {"backoffLimit": 0}}, sandbox.namespace())
    until(sandbox, lambda report: not report["healthy"])
    assert re.search(r"last failed \d+ s ago: linux: FAILED.*403 Forbidden", page(sandbox, healthy=False))

    sandbox.api.patch("Role", "scaler", {"rules": rules}, namespace)
    sandbox.run_scaler()
    assert "last failed" in page(sandbox)


def test_a_retired_runners_last_job_and_the_manager_that_drains_it_are_shown(sandbox):
    sandbox.cluster.wait_for_node(sandbox.start_job("other"))
    with sandbox.edit() as config:
        config["warmfleet:runners"]["other"]["retired"] = True
        del config["warmfleet:runners"]["linux"]["warm"]
    with sandbox.cluster.kubelet.holding({"warmfleet/role": "manager"}):
        sandbox.up()
        text = page(sandbox)
    assert "an old one is finishing its jobs" in text
    assert "Runner other Jobs 1 running, 0 pending; takes no new jobs (retired" in text
    assert "Scaler none, since no runner is warm" in text
