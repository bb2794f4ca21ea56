"""A site's surroundings, and priorities, against the real engine and scheduler."""

import json
import subprocess
import tomllib
from contextlib import ExitStack

import pytest

from sandbox import ApiError, Sandbox, load, policy, secret, wait_for
from sandbox.standins.container import Container
from tests.live.busy import background
from tests.live.observe import ON_GKE, decoded, diagnostics, manager, names, printed

pytestmark = pytest.mark.sandbox

ROLE = "eks.amazonaws.com/role-arn"
PATCH = """
[[runners.kubernetes.pod_spec]]
name = "scratch"
patch = '''
volumes: [{name: scratch, emptyDir: {}}]
containers: [{name: build, volumeMounts: [{name: scratch, mountPath: /scratch}]}]
'''
"""


def filled(sandbox, folder):
    """The config.toml that the manager reads, as its pod's first container writes it."""
    pod = manager(sandbox)
    command, env, cwd = Container(sandbox.api, pod, pod["spec"]["initContainers"][0]).as_local_process(folder, "")
    subprocess.run(command, env=env, cwd=cwd, check=True, timeout=60)
    text = (folder / pod["spec"]["containers"][0]["command"][-1].lstrip("/")).read_text()
    return {entry["name"]: entry for entry in tomllib.loads(text)["runners"]}


def test_an_on_premises_site(examples, tmp_path):
    stack = load(examples / "on-premises.yaml")
    del stack["warmfleet:manager"]["env"]["HTTPS_PROXY"]
    stack["warmfleet:manager"]["accountAnnotations"] = {ROLE: "first"}
    stack["warmfleet:runners"]["deploy"] |= {"tokenFrom": {"secret": "kept"}, "extraConfig": PATCH}
    keys = {
        "MINIO_ACCESS_KEY": "made-up-id",
        "MINIO_SECRET_KEY": "made-up-key",
        "HTTPS_PROXY": "ci:made-up@proxy.invalid",
    }
    stack["warmfleet:managerSecrets"] = {name: secret(value) for name, value in keys.items()}
    with Sandbox(stack) as sandbox, ExitStack() as cleanup:
        api = sandbox.api
        # The first deploy waits for the Secret of `tokenFrom`, which the site can only make once there is a namespace.
        up = background(sandbox, cleanup)
        (check,) = wait_for(lambda: api.find("Pod", "warmfleet/role=token-check"), "the token check", timeout=200)
        home = check["metadata"]["namespace"]
        api.create(
            {"kind": "Secret", "metadata": {"name": "kept", "namespace": home}, "stringData": {"deploy": "glrt-1\n"}}
        )
        wait_for(lambda: up.exit_code() is not None, "the up", timeout=200)
        assert up.exit_code() == 0, up.tail(60)
        assert "glrt-1" in [call["token"] for call in sandbox.cluster.gitlab.calls]

        pod = manager(sandbox)
        for spec in (pod["spec"], check["spec"]):
            env = {each["name"]: each for each in spec["containers"][0]["env"]}
            assert spec["hostAliases"] == [{"ip": "192.0.2.7", "hostnames": ["gitlab.example.com"]}]
            assert env["NO_PROXY"]["value"].startswith(".example.com,$(KUBERNETES_SERVICE_HOST)")
            reference = env["HTTPS_PROXY"]["valueFrom"]["secretKeyRef"]
            assert decoded(api.get("Secret", reference["name"], home))[reference["key"]] == keys["HTTPS_PROXY"]
        assert pod["spec"]["initContainers"][1]["restartPolicy"] == "Always"
        api.patch("Secret", "kept", {"stringData": {"deploy": "glrt-2"}}, home)
        entries = filled(sandbox, tmp_path)
        assert entries["deploy"]["token"] == "glrt-2"
        assert entries["linux"]["cache"]["s3"]["SecretKey"] == "made-up-key"
        assert entries["images"]["cache"] == entries["linux"]["cache"]

        jobs = {name: sandbox.start_job(name)["spec"] for name in entries}
        assert "/scratch" in [mount["mountPath"] for mount in jobs["deploy"]["containers"][0]["volumeMounts"]]
        build, helper = (container["securityContext"] for container in jobs["images"]["containers"])
        assert (build["runAsUser"], build["appArmorProfile"]["type"]) == (1000, "Unconfined")
        assert not build.get("privileged") and "appArmorProfile" not in helper
        in_the_open = [jobs, sandbox.resources(), *(api.find(kind, "warmfleet/fleet") for kind in ("ConfigMap", "Pod"))]
        assert "made-up" not in json.dumps(in_the_open) + up.tail(1000)
        sandbox.finish_jobs()

        # With GitLab down, the same route and the same Secret let the manager roll, and a new proxy does not.
        api.patch("ServiceAccount", "manager", {"metadata": {"annotations": {"by-hand": "kept"}}}, home)
        sandbox.cluster.gitlab.down = True
        with sandbox.edit() as config:
            config["warmfleet:manager"]["accountAnnotations"] = {"azure.workload.identity/client-id": "second"}
        assert "so it rolls" in printed(sandbox.up())
        annotations = api.get("ServiceAccount", "manager", home)["metadata"]["annotations"]
        assert (annotations["by-hand"], ROLE in annotations) == ("kept", False)
        assert manager(sandbox)["metadata"]["labels"]["azure.workload.identity/use"] == "true"
        with sandbox.edit() as config:
            config["warmfleet:managerSecrets"]["HTTPS_PROXY"] = secret("ci:made-up@other.invalid")
        assert "answered 503" in diagnostics(sandbox.up(check=False))


def test_a_job_with_a_priority_takes_warm_slots_and_the_next_room_but_never_a_jobs_place():
    # A node holds two slots of `tests`, and a deploy needs both.
    stack = ON_GKE | {
        "warmfleet:pools": {"standard": {"machineType": "e2-standard-2", "minNodes": 1}, "spot": {"maxNodes": 1}},
        "warmfleet:runners": {
            "tests": {"resources": {"build": {"requests": {"cpu": "1500m"}}}, "warm": {"policies": [policy(2)]}},
            "deploy": {"resources": {"build": {"requests": {"cpu": "2"}}}, "priority": 10},
        },
    }
    with Sandbox(stack) as sandbox:
        cluster = sandbox.cluster

        def status(job):
            return sandbox.api.get("Pod", job["metadata"]["name"], job["metadata"]["namespace"])["status"]

        def turned_away(runner):
            job = sandbox.start_job(runner)
            wait_for(lambda: "Unschedulable" in str(status(job).get("conditions")), f"{runner} to find no room")
            return job

        def finish(job):
            sandbox.api.delete("Pod", job["metadata"]["name"], job["metadata"]["namespace"], now=True)

        sandbox.up()
        sandbox.wait_for_slots("tests", 2)
        first = sandbox.start_job("deploy")
        cluster.wait_for_node(first)
        (usher,) = sandbox.pods("usher")
        wait_for(lambda: cluster.kubelet.logs(usher), "the usher to report")
        assert cluster.kubelet.logs(usher).count("gets a warm slot") == 1
        finish(first)

        running = [sandbox.start_job("tests") for _ in range(2)]
        wait_for(lambda: len(sandbox.pods("job", ready=True)) == 2, "the tests to run")
        earlier, deploy = turned_away("tests"), turned_away("deploy")
        assert not status(deploy).get("nominatedNodeName")
        assert names(sandbox.pods("job", ready=True)) == names(running)
        with pytest.raises(ApiError, match="disruption budget"):
            sandbox.api.as_service_account("usher", sandbox.namespace()).evict(running[0])

        # A new node is offered to the deploy first, though a test has waited for longer.
        with sandbox.edit() as config:
            config["warmfleet:pools"]["spot"]["maxNodes"] = 2
            config["warmfleet:runners"]["deploy"]["priority"] = 20  # The waiting job's class goes.
        sandbox.up()
        cluster.wait_for_node(deploy)
        assert cluster.node_of(earlier) is None
        assert names(sandbox.pods("job", "tests", ready=True)) == names(running)
