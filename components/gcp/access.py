"""How to reach a GKE cluster, whether we made it or found it."""

import json
from dataclasses import dataclass

import pulumi

from warmfleet.fleet.model import Fleet

_GCLOUD_FLAGS = {"public": "", "dns": " --dns-endpoint", "private": " --internal-ip"}


@dataclass(frozen=True)
class Access:
    fleet: Fleet
    name: pulumi.Input[str]
    endpoint: pulumi.Input[str]  # of the kind that `cluster.endpoint` names
    certificate: pulumi.Input[str]
    zone_count: int
    has_managed_prometheus: bool
    resources: tuple[pulumi.Resource, ...] = ()

    @property
    def identifier(self) -> pulumi.Output[str]:
        return pulumi.Output.concat(
            f"projects/{self.fleet.project}/locations/{self.fleet.location}/clusters/", self.name
        )

    @property
    def get_credentials(self) -> pulumi.Output[str]:
        fleet = self.fleet
        flags = f" --project {fleet.project} --location {fleet.location}{_GCLOUD_FLAGS[fleet.stack.cluster.endpoint]}"
        return pulumi.Output.concat("gcloud container clusters get-credentials ", self.name, flags)

    @property
    def kubeconfig(self) -> pulumi.Output[str]:
        """A kubeconfig with no token: one in the state would expire within the hour, and break every later run."""

        def text(found: list[str]) -> str:
            endpoint, certificate = found
            cluster = {"server": f"https://{endpoint}"}
            if self.fleet.stack.cluster.endpoint != "dns":  # A DNS endpoint's certificate is signed by a public CA.
                cluster["certificate-authority-data"] = certificate
            login = {
                "apiVersion": "client.authentication.k8s.io/v1beta1",
                "command": "gke-gcloud-auth-plugin",
                "installHint": "Run: gcloud components install gke-gcloud-auth-plugin",
                "provideClusterInfo": True,
            }
            return json.dumps(
                {
                    "apiVersion": "v1",
                    "kind": "Config",
                    "clusters": [{"name": "gke", "cluster": cluster}],
                    "users": [{"name": "gke", "user": {"exec": login}}],
                    "contexts": [{"name": "gke", "context": {"cluster": "gke", "user": "gke"}}],
                    "current-context": "gke",
                }
            )

        return pulumi.Output.all(self.endpoint, self.certificate).apply(text)
