"""A deploy under load: every runner has a running job and a waiting one, and both are checked all the way through."""

import base64
import json
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache

from sandbox import ApiError, wait_for
from sandbox.job_pod import job_pod
from sandbox.processes import Process

UP = ["pulumi", "--non-interactive", "up", "--yes", "--skip-preview"]
WAITING = "for the jobs in the way"


def finder(sandbox):
    """A function that lists the jobs' objects of a kind in a namespace. It asks the cluster once for each kind."""
    everywhere = cache(lambda kind: sandbox.api.find(kind, "warmfleet/role=job"))
    return lambda kind, namespace: [each for each in everywhere(kind) if each["metadata"]["namespace"] == namespace]


class Job:
    """A job pod, with all that was there for it when it was created."""

    def __init__(self, sandbox, entry, *, waiting=False, **about):
        self.sandbox, self.entry = sandbox, entry
        manifest = job_pod(entry)
        manifest["metadata"]["annotations"] |= {f"job.runner.gitlab.com/{key}": text for key, text in about.items()}
        if waiting:  # A gate stands in for a node that is slow to come, and holds up no other pod.
            manifest["spec"]["schedulingGates"] = [{"name": "example.com/no-node-yet"}]
        pod = sandbox.api.as_service_account("manager", sandbox.namespace()).create(manifest)
        self.name, self.namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        find = finder(sandbox)
        self.to_start, self.to_run = self._files(find), self._surroundings(find)

    def release(self):
        self.sandbox.api.patch("Pod", self.name, {"spec": {"schedulingGates": None}}, self.namespace)

    def runs(self, find=None):
        """Whether the job has started. If it has been hurt, this fails the test."""
        find = find or finder(self.sandbox)
        files, surroundings = self._files(find), self._surroundings(find)
        pod = next((each for each in find("Pod", self.namespace) if each["metadata"]["name"] == self.name), None)
        assert pod, f"{self.name} has been deleted"
        assert "deletionTimestamp" not in pod["metadata"], f"{self.name} is being evicted"
        assert surroundings >= self.to_run, f"{self.name} has lost {self.to_run - surroundings}"
        running = pod["status"]["phase"] == "Running"
        assert running or files >= self.to_start, f"{self.name} has lost {self.to_start - files}"
        return running

    def finish(self):
        self.sandbox.api.delete("Pod", self.name, self.namespace, now=True)

    def _files(self, find):
        found = {each["metadata"]["name"] for each in find("ConfigMap", self.namespace)}
        for secret in find("Secret", self.namespace):
            logins = secret["data"].get(".dockerconfigjson")
            found.update(json.loads(base64.b64decode(logins))["auths"] if logins else secret["data"])
        return found

    def _surroundings(self, find):
        accounts = [each["metadata"].get("annotations", {}) for each in find("ServiceAccount", self.namespace)]
        found = {f"{key}={text}" for each in accounts for key, text in each.items() if not key.startswith("warmfleet/")}
        policies = find("NetworkPolicy", self.namespace)
        found |= {json.dumps(rule) for policy in policies for rule in policy["spec"]["egress"]}
        bucket = self.entry.get("cache", {}).get("gcs", {}).get("BucketName")
        google = [call.id for call in self.sandbox.cluster.gcp.resources()]
        return found | {each for each in google if f"[{self.namespace}/" in each or (bucket and bucket in each)}


@dataclass
class Outcome:
    passed: bool
    waited: bool
    printed: str


def start_jobs(sandbox, **options):
    return [Job(sandbox, entry, **options) for entry in sandbox.config_toml()["runners"]]


def until_running(jobs):
    def all_run():
        find = finder(jobs[0].sandbox)
        return [job for job in jobs if job.runs(find)] == jobs

    wait_for(all_run, "the jobs to run")


def background(sandbox, cleanup, command=UP, **variables):
    log = sandbox.folder.parent / f"{time.monotonic_ns()}.log"
    process = Process(command, log, sandbox.env | variables, sandbox.folder)
    cleanup.callback(process.kill)
    return process


def deploy_under_load(sandbox, stack):
    """Deploy the stack while the old manager drains. The jobs go on until the `up` has ended or waits for them."""
    running, waiting = start_jobs(sandbox), start_jobs(sandbox, waiting=True)
    until_running(running)
    home, (manager,) = sandbox.namespace(), sandbox.pods("manager")
    as_manager = sandbox.api.as_service_account("manager", home)
    manifests = [job_pod(job.entry) for job in running]

    def serves():
        with suppress(ApiError):
            return "deletionTimestamp" not in sandbox.api.get("Pod", manager["metadata"]["name"], home)["metadata"]

    def all_is_well():
        find = finder(sandbox)
        for job in running + waiting:
            job.runs(find)
        for manifest in manifests:
            try:
                as_manager.create(manifest, dry_run=True)
            except ApiError as error:
                rolled = manifest not in map(job_pod, sandbox.config_toml()["runners"])
                assert not serves() and rolled, f"the serving manager cannot start a job: {error}"
        time.sleep(0.3)
        return True

    def has_to_wait():
        printed = up.tail(1000)
        return WAITING in printed or "Deployment fleet-manager deleting" in printed

    sandbox.write(stack)
    with ExitStack() as cleanup:
        with sandbox.cluster.kubelet.holding({"warmfleet/role": "manager"}):
            up = background(sandbox, cleanup)
            wait_for(lambda: all_is_well() and (up.exit_code() is not None or has_to_wait()), "the up", timeout=300)
            waited = up.exit_code() is None
            for job in waiting:
                job.release()
            until_running(running + waiting)
            # If the `up` wrongly takes these jobs to be out of its way now, this gives it the time to hurt them.
            patience = time.monotonic() + 4
            wait_for(lambda: all_is_well() and (up.exit_code() is not None or time.monotonic() > patience))
            for job in running + waiting:
                job.finish()
        wait_for(lambda: up.exit_code() is not None, "the up to end", timeout=300)
        outcome = Outcome(up.exit_code() == 0, waited, up.tail(1000))

    afterwards = start_jobs(sandbox)
    until_running(afterwards)
    for job in afterwards:
        job.finish()
    return outcome
