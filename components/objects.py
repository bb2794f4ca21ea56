"""Small Kubernetes objects that several components declare."""

import base64
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.config.surroundings import GOOGLE_IDENTITY
from warmfleet.fleet import monitoring, names
from warmfleet.fleet.model import Fleet
from warmfleet.fleet.schedule import STARTING_DEADLINE
from warmfleet.handover import staged

from .handover import Handover, leaving
from .pod_spec import Spec

Metadata = Callable[..., k8s.meta.v1.ObjectMetaArgs]


def metadata(annotations: Spec = None, **fields: Spec) -> k8s.meta.v1.ObjectMetaArgs:
    """The metadata of any object of ours. Pulumi makes up a name for one that is given none."""
    # Unless it is given a field manager, Pulumi makes one up for each create. After an `up` that was killed and run
    # again, an object would have two, and every later change to it would be a conflict.
    owner = {"pulumi.com/patchFieldManager": "warmfleet"}
    return k8s.meta.v1.ObjectMetaArgs(annotations=owner | (annotations or {}), **fields)


def metadata_in(namespace: str, labels: dict[str, str]) -> Metadata:
    """`metadata`, with the namespace and the labels that a component's objects share already filled in."""
    return partial(metadata, namespace=namespace, labels=labels)


def namespace(
    name: str,
    called: str,
    labels: dict[str, str],
    pod_security: str,
    opts: pulumi.ResourceOptions,
    annotations: Spec = None,
) -> k8s.core.v1.Namespace:
    notes = {"warmfleet/pod-security": pod_security} | (annotations or {})
    own = metadata(notes, name=called, labels=labels | {names.POD_SECURITY_LABEL: pod_security})
    return k8s.core.v1.Namespace(name, metadata=own, opts=opts)


def account(
    name: str,
    metadata: Metadata,
    annotations: Mapping[str, str],
    google: pulumi.Input[str] | None,
    handover: Handover,
    opts: pulumi.ResourceOptions,
    **fields: Spec,
) -> k8s.core.v1.ServiceAccount:
    """A service account with a cloud identity: by its annotations, or as a Google account if it is given one."""
    identity: dict[str, pulumi.Input[str]] = dict(annotations)
    if google is not None:
        identity[GOOGLE_IDENTITY] = google
    wanted = staged.with_own_keys(identity)
    own = metadata(annotations=wanted)
    made = k8s.core.v1.ServiceAccount(name, metadata=own, opts=leaving(staged.IDENTITY, opts), **fields)
    handover.stage(staged.IDENTITY, made, wanted)
    return made


def single_pod(
    name: str, metadata: Spec, pod: Spec, opts: pulumi.ResourceOptions, **spec: Spec
) -> k8s.apps.v1.Deployment:
    """A Deployment of one pod, which has the Deployment's own labels."""
    fields: Spec = {
        "replicas": 1,
        "revision_history_limit": 1,
        "selector": {"match_labels": metadata.labels},
        "template": {"metadata": {"labels": metadata.labels}, "spec": pod},
    }
    return k8s.apps.v1.Deployment(name, metadata=metadata, spec=fields | spec, opts=opts)


def time_to_drain(fleet: Fleet) -> pulumi.CustomTimeouts:
    """How long Pulumi waits to delete a Deployment whose pod first waits for running jobs."""
    return pulumi.CustomTimeouts(delete=f"{fleet.manager.drain_seconds + 600}s")


def deploy_job(
    name: str, metadata: Metadata, pod: Spec, *, follows: object, opts: pulumi.ResourceOptions, **spec: Spec
) -> k8s.batch.v1.Job:
    """A Job that an `up` waits for. It runs again whenever its own pod changes, or the value that it `follows`."""
    # The Job is auto-named and has no TTL, and the next `up` replaces one that failed. Otherwise a failure would block
    # later deploys, or a refresh would drop the Job.
    own = metadata(annotations={"pulumi.com/replaceUnready": "true"})
    template = {"metadata": {"labels": own.labels, "annotations": revision(follows)}, "spec": pod}
    fields: Spec = {**spec, "template": template}
    return k8s.batch.v1.Job(name, metadata=own, spec=fields, opts=opts)


def cron_job(name: str, metadata: Spec, schedule: str, pod: Spec, opts: pulumi.ResourceOptions) -> k8s.batch.v1.CronJob:
    """A CronJob whose runs never overlap. A run that hangs is ended by its deadline, and the next one then starts."""
    labelled: Spec = {"labels": metadata.labels}
    job: Spec = {"active_deadline_seconds": 120, "backoff_limit": 1, "template": {"metadata": labelled, "spec": pod}}
    return k8s.batch.v1.CronJob(
        name,
        metadata=metadata,
        spec={
            "schedule": schedule,
            "time_zone": "Etc/UTC",
            "concurrency_policy": "Forbid",
            "starting_deadline_seconds": STARTING_DEADLINE.seconds,
            "successful_jobs_history_limit": 1,
            "failed_jobs_history_limit": 3,
            "job_template": {"metadata": labelled, "spec": job},
        },
        opts=opts,
    )


def pod_monitoring(name: str, fleet: Fleet, role: str, opts: pulumi.ResourceOptions) -> None:
    """Has Managed Prometheus scrape the pods of a role in the manager's namespace."""
    labels = fleet.labels(role)
    k8s.apiextensions.CustomResource(
        name,
        api_version="monitoring.googleapis.com/v1",
        kind="PodMonitoring",
        metadata=metadata(name=role, namespace=fleet.id, labels=labels),
        spec={"selector": {"matchLabels": labels}, "endpoints": [monitoring.ENDPOINT]},
        opts=opts,
    )


def secret_data(values: Mapping[str, pulumi.Input[str]]) -> dict[str, pulumi.Output[str]]:
    """The `data` of a Secret. Server-side apply would never remove a key that was given as `stringData`."""
    return {key: pulumi.Output.secret(value).apply(_base64) for key, value in values.items()}


def registry_logins(
    name: str,
    metadata: Metadata,
    hosts: Sequence[str],
    logins: Mapping[str, pulumi.Input[str]],
    handover: Handover,
    opts: pulumi.ResourceOptions,
) -> None:
    """A pull secret with the logins for these hosts. Only a retired runner may name a host that has no login."""
    known: pulumi.Output[Any] = pulumi.Output.secret({host: logins[host] for host in hosts if host in logins})
    data = known.apply(_docker_config)
    secret = k8s.core.v1.Secret(
        f"{name}-{names.REGISTRY_LOGINS}",
        metadata=metadata(name=names.REGISTRY_LOGINS, annotations=revision(data)),
        type="kubernetes.io/dockerconfigjson",
        data=data,
        opts=leaving(staged.LOGINS, opts),
    )
    handover.stage(staged.LOGINS, secret, data)


def revision(*parts: object) -> dict[str, pulumi.Output[str]]:
    """An annotation that changes with any of the parts, so that a preview shows the change, or a Job runs again."""
    text = pulumi.Output.json_dumps(parts, sort_keys=True)
    return {"warmfleet/revision": text.apply(lambda whole: names.digest(whole, length=12))}


def _docker_config(logins: dict[str, str]) -> dict[str, str]:
    return staged.docker_config({host: {"auth": _base64(login.strip())} for host, login in logins.items()})


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
