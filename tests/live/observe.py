"""What the live tests look at, and the smallest stacks to build on."""

import base64
import re

from sandbox import wait_for

ON_GKE = {"gcp:project": "example-ci", "gcp:region": "us-central1", "warmfleet:gitlabUrl": "https://gitlab.example.com"}
# Where Google plays no part, a stack built on this deploys in half the time.
ANYWHERE = {
    "warmfleet:gitlabUrl": "https://gitlab.example.com",
    "warmfleet:cluster": {"mode": "kubeconfig", "context": "sandbox"},
}


def names(things):
    return {thing["metadata"]["name"] for thing in things}


def printed(done):
    return done.stdout + done.stderr


def diagnostics(done):
    """The part of a failed run that a user reads."""
    assert done.returncode != 0
    assert "Traceback" not in printed(done)
    return printed(done).partition("Diagnostics:")[2]


def changes(steps):
    """A preview as (operation, kind, name), without pools' revisions or components, which are only headings."""
    return {
        (step["op"], step["type"].rpartition(":")[2], re.sub(r"-r[0-9a-f]{6}$", "", step["name"]))
        for step in steps
        if not step["type"].startswith(("warmfleet:", "pulumi:pulumi:"))
    }


def decoded(secret):
    return {key: base64.b64decode(value).decode() for key, value in secret.get("data", {}).items()}


def manager(sandbox):
    """The one manager that is asking for jobs."""
    (pod,) = wait_for(lambda: sandbox.pods("manager", ready=True), "a ready manager")
    return pod


def slots(sandbox, runner):
    return sandbox.api.get("Deployment", "pause", sandbox.namespace(runner))["spec"]["replicas"]


def empty_the_job_pools(sandbox):
    """Remove the jobs, pause pods and job nodes of examples/prefer-spot.yaml, and leave the autoscaler paused."""
    sandbox.cluster.autoscaler.stop_adding()  # A node that the last test asked for must not turn up in this one.
    sandbox.finish_jobs()
    for name in names(sandbox.api.find("Node", "ci=true")):
        sandbox.api.delete("Node", name)
    sandbox.cluster.wait_for_scheduler()  # Until then, it may bind a pod to a node that has gone.
    for pod in sandbox.pods("pause"):
        sandbox.api.delete("Pod", pod["metadata"]["name"], pod["metadata"]["namespace"], now=True)


def strays(sandbox):
    """Auto-named objects that the stack no longer wants: in the cluster but not the state, or still to be deleted."""
    state = sandbox.resources()
    known = {resource.get("id") for resource in state if not resource.get("delete")}
    return [
        id
        for kind in ("ConfigMap", "Secret", "Job")
        for each in sandbox.api.find(kind, "warmfleet/fleet", sandbox.namespace())
        if "ownerReferences" not in each["metadata"]
        and (id := f"{each['metadata']['namespace']}/{each['metadata']['name']}") not in known
    ] + [resource["urn"] for resource in state if resource.get("delete") or resource.get("initErrors")]
