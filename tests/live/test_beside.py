"""Warm slots beside a runner that stays in Helm. Its job pods carry none of our labels or annotations."""

import json
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from sandbox import ApiError, Sandbox, load, policy, wait_for
from sandbox.job_pod import job_pod
from tests.live.observe import diagnostics, names, printed, slots
from warmfleet.live import api, history

pytestmark = pytest.mark.sandbox

THEIRS = "gitlab-runner"
SIZE = {"cpu_request": "1", "memory_request": "2Gi", "helper_cpu_request": "100m", "helper_memory_request": "128Mi"}
PLACEMENT = {"node_selector": {"ci": "true"}, "node_tolerations": {"ci=true": "NoSchedule"}}


def start_job(sandbox, **kubernetes):
    pod = job_pod({"name": "in-helm", "kubernetes": {"namespace": THEIRS, "image": "alpine", **SIZE, **kubernetes}})
    pod["spec"]["containers"][0]["env"] = [{"name": "CI_PIPELINE_ID", "value": "4711"}]
    assert "warmfleet" not in json.dumps(pod["metadata"])
    pod = sandbox.api.create(pod)
    wait_for(lambda: is_running(sandbox, pod), "their job to run")
    return pod


def is_running(sandbox, pod):
    found = [each for each in sandbox.api.find("Pod", "", THEIRS) if names([each]) == names([pod])]
    return any(each["status"]["phase"] == "Running" and "deletionTimestamp" not in each["metadata"] for each in found)


def finish(sandbox, pod):
    sandbox.api.delete("Pod", pod["metadata"]["name"], THEIRS, now=True)


def warmfleet(sandbox, *arguments):
    done = sandbox.run(sys.executable, "-m", "warmfleet", *arguments, check=False)
    assert "Traceback" not in printed(done), printed(done)
    return done.returncode, " ".join(printed(done).split())


def ended_jobs(fleet):
    return [job for job in history.jobs(api.connect(None), fleet) if job.ended]


def ours_in_their_namespace(sandbox):
    kinds = ("Role", "RoleBinding", "Deployment", "Pod", "ConfigMap", "Secret", "ServiceAccount", "NetworkPolicy")
    return {kind: found for kind in kinds if (found := sandbox.api.find(kind, "warmfleet/fleet", THEIRS))}


def test_the_example_warms_their_jobs_and_leaves_no_trace(examples, monkeypatch):
    config = load(examples / "beside-helm.yaml")
    config["warmfleet:runners"]["helm"]["warm"]["policies"] = [policy(2) | {"scaleFactor": 0.1}]
    with Sandbox(config, add_nodes=False) as sandbox:
        monkeypatch.setenv("KUBECONFIG", sandbox.env["KUBECONFIG"])
        assert f'has no namespace "{THEIRS}"' in diagnostics(sandbox.up(check=False))
        assert not sandbox.api.find("Namespace", "warmfleet/fleet")

        sandbox.api.create({"kind": "Namespace", "metadata": {"name": THEIRS}})
        sandbox.cluster.add_node("plain")
        sandbox.cluster.add_node("ci", {"ci": "true"}, ["ci=true:NoSchedule"], {"cpu": "2500m"})
        sandbox.kubectl("-n", THEIRS, "create", "deployment", "their-manager", "--image=gitlab-runner")
        sandbox.up()
        fleet = sandbox.namespace()
        assert "runnerTokens" not in sandbox.stack_file.read_text()
        assert names(sandbox.api.find("Deployment", "", fleet)) == {"watcher"}
        assert names(sandbox.api.find("CronJob", "", fleet)) == {"scaler"}
        added = ours_in_their_namespace(sandbox)
        assert {kind: names(found) for kind, found in added.items()} == {"Role": {fleet}, "RoleBinding": {fleet}}
        assert added["Role"][0]["rules"] == [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch"]}]

        # The node is full of slots, so the job has to evict one.
        held = sandbox.wait_for_slots("helm", 2)
        assert held[0]["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "1100m", "memory": "2176Mi"}
        job = start_job(sandbox, **PLACEMENT)
        assert "with 1 jobs" in sandbox.run_scaler()
        code, said = warmfleet(sandbox, "status")
        assert (code, "1 running" in said, "every runner is external" in said) == (0, True, True), said
        assert warmfleet(sandbox, "boost", "helm", "25", "--for", "1h")[0] == 0
        assert slots(sandbox, "helm") == 25
        assert warmfleet(sandbox, "boost", "helm", "--clear")[0] == 0

        finish(sandbox, job)
        # The watcher may have saved the job before it had a node, so only the record of its end is sure to be whole.
        (recorded,) = wait_for(lambda: ended_jobs(fleet), "the job's end to be on record")
        assert (recorded.runner, recorded.pipeline, recorded.warm) == ("helm", "4711", True)
        report = json.loads(warmfleet(sandbox, "report", "--json")[1])["runners"]["helm"]
        assert (report["jobs"], report["warmStarts"]) == (1, 1)
        assert "ran, after waiting" in sandbox.run("start-jobs", "helm", "--seconds", "0.1").stdout

        # Their Helm values drift from the stack: the jobs are larger, and run on other nodes.
        job = start_job(sandbox, cpu_request="4")
        code, said = warmfleet(sandbox, "status")
        assert code == 1
        assert '"build": {"requests": {"cpu": "4", "memory": "2Gi"}}' in said
        assert "Node plain lacks the label ci=true" in said
        assert "set nodeSelector to {} and tolerations to []" in said

        assert sandbox.preview("--refresh") == []
        sandbox.pulumi("destroy", "--yes", "--skip-preview")
        assert ours_in_their_namespace(sandbox) == {}
        assert not sandbox.api.find("Namespace", "warmfleet/fleet")
        assert is_running(sandbox, job)
        assert sandbox.api.get("Deployment", "their-manager", THEIRS)["status"]["readyReplicas"] == 1


def test_their_jobs_on_our_pools_outlive_a_new_pool_a_removal_and_a_destroy():
    helm = {"external": {"namespace": THEIRS}, "pools": ["spot"], "warm": {"policies": [policy(1)]}}
    config = {
        "gcp:project": "example-ci",
        "gcp:region": "us-central1",
        "warmfleet:cluster": {"mode": "attach", "name": "existing"},
        "warmfleet:deletionProtection": False,
        "warmfleet:pools": {"standard": {"machineType": "e2-standard-2", "minNodes": 1}, "spot": {"spot": True}},
        "warmfleet:runners": {"helm": helm},
    }
    with ThreadPoolExecutor(1) as background, Sandbox(config) as sandbox:

        def under_a_job(*command):
            """The command cordons the job's node, and then waits for as long as the job runs."""
            job = start_job(sandbox, **values)
            node = sandbox.cluster.node_of(job)["metadata"]
            assert node["labels"]["warmfleet/pool"] == "spot"
            running = background.submit(sandbox.pulumi, *command, "--yes", "--skip-preview")
            wait_for(
                lambda: running.done() or sandbox.api.get("Node", node["name"])["spec"].get("unschedulable"), "a cordon"
            )
            with pytest.raises(TimeoutError):
                running.result(timeout=3 * sandbox.cluster.autoscaler.drain_seconds)
            assert is_running(sandbox, job)
            finish(sandbox, job)
            running.result()
            assert node["name"] not in names(sandbox.api.find("Node"))

        sandbox.up()
        values = tomllib.loads(sandbox.outputs()["runners"]["helm"]["runnerConfig"])["runners"]["kubernetes"]
        holder = sandbox.api.as_service_account("holder", sandbox.namespace())
        with pytest.raises(ApiError, match="may only cordon"):
            holder.patch("Node", "plain", {"spec": {"unschedulable": True}})

        # The runner leaves the stack as its pool is replaced. The holder goes with it, and cordons nothing.
        with sandbox.edit() as edited:
            edited["warmfleet:pools"]["spot"]["diskGb"] = 150
            edited["warmfleet:runners"] = {"own": {"pools": ["spot"]}}
            edited["warmfleet:gitlabUrl"] = "https://gitlab.example.com"
        under_a_job("up")
        # The autoscaler cordons an empty node for a moment as it removes it. Any other cordon would last.
        wait_for(lambda: not any(node["spec"].get("unschedulable") for node in sandbox.api.find("Node")), "no cordon")
        assert ours_in_their_namespace(sandbox) == {}

        # In a mixed stack, the same values still lead to the pool.
        with sandbox.edit() as edited:
            edited["warmfleet:runners"]["helm"] = helm
        sandbox.up()
        assert [each["name"] for each in sandbox.config_toml()["runners"]] == ["own"]
        under_a_job("destroy")
