"""Keeping what jobs print out of Cloud Logging, in a cluster whose logging is not ours to turn off."""

import pulumi
import pulumi_gcp as gcp

from warmfleet.fleet.model import Fleet


def exclude_jobs(name: str, fleet: Fleet, opts: pulumi.ResourceOptions) -> pulumi.Resource:
    """GitLab Runner copies a job's output to its container's log, and masks secrets only on the way to GitLab."""
    # A removed runner's namespace leaves the filter before its last job ends, so the pods' labels are matched too.
    labels = " AND ".join(f'labels."k8s-pod/{key}"="{value}"' for key, value in fleet.labels("job").items())
    namespaces = [f'resource.labels.namespace_name="{runner.namespace}"' for runner in fleet.own_runners]
    is_a_job = " OR ".join([f"({labels})", *namespaces])
    conditions = [
        'resource.type="k8s_container"',
        f'resource.labels.location="{fleet.location}"',
        f'resource.labels.cluster_name="{fleet.stack.cluster.name}"',
        f"({is_a_job})",
    ]
    return gcp.logging.ProjectExclusion(
        name,
        project=fleet.project,
        name=f"{fleet.id}-jobs",
        description="The output of CI jobs, whose secrets are not masked",
        filter="\nAND ".join(conditions),
        opts=opts,
    )
