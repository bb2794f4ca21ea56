"""The cluster: one that we create, one that we add pools to, or any that a kubeconfig reaches."""

import ipaddress
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from warmfleet.config.values import Count, Model, as_text, json_types, matching
from warmfleet.errors import Problem, Refusal, refuse


def _cidr(text: str) -> str:
    try:
        return str(ipaddress.IPv4Network(text))
    except ValueError:
        raise refuse(f'"{text[:80]}" is not an IPv4 range.', "Write it as 203.0.113.0/24, with no host bits.") from None


Location = Annotated[
    str, matching(r"[a-z]+-[a-z]+\d+(?:-[a-z])?", "a region or zone", "Write it as in us-central1 or us-central1-a.")
]
_GCP_LABEL = "Use up to 63 lower-case letters, digits, '-' and '_'."
ResourceLabels = dict[
    Annotated[str, matching(r"[a-z][a-z0-9_-]{0,62}", "a Google Cloud label", f"{_GCP_LABEL} Begin with a letter.")],
    Annotated[
        str,
        BeforeValidator(as_text),
        matching(r"[a-z0-9_-]{0,63}", "a Google Cloud label value", _GCP_LABEL),
        json_types("string", "boolean", "integer"),
    ],
]


class ExistingNetwork(Model):
    name: str
    """The VPC. For a shared one, write `projects/HOST/global/networks/NAME`."""
    subnetwork: str
    """The nodes' subnet. For a shared one, write `projects/HOST/regions/REGION/subnetworks/NAME`."""
    pod_range: str
    """The name of the subnet's secondary range for pods."""
    service_range: str | None = None
    """The name of its secondary range for services. Without one, GKE uses a range of its own."""


class Maintenance(Model):
    days: list[Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]] = Field(["sat", "sun"], min_length=1)
    """The days on which GKE may upgrade, in UTC."""
    start: Annotated[str, matching(r"(?:[01]?\d|2[0-3]):[0-5]\d", "a time of day", "Write it as 02:00.")] = "02:00"
    """When the window opens, in UTC."""
    hours: Annotated[Count, Field(ge=4, le=24)] = 6
    """How long it stays open. GKE needs four hours at a stretch."""


class Cluster(Model):
    mode: Literal["create", "attach", "kubeconfig"] = "create"
    """`create` makes the network and a GKE cluster, `attach` adds pools to one, and `kubeconfig` uses any cluster."""
    name: (
        Annotated[
            str, matching(r"[a-z](?:[a-z0-9-]{0,38}[a-z0-9])?", "a cluster name", "Use up to 40 of a-z, 0-9 and '-'.")
        ]
        | None
    ) = None
    """The GKE cluster to attach to, or a name for the one that is created."""
    context: str | None = None
    """The kubeconfig context, in `kubeconfig` mode."""
    location: Location | None = None
    """The cluster's region or zone, if not `gcp:region`. One zone makes a cheap cluster for trials."""
    resource_labels: ResourceLabels = {}
    """Google Cloud labels for the cluster and the cache buckets, for billing."""
    release_channel: Literal["rapid", "regular", "stable", "extended"] = "regular"
    """How soon GKE upgrades."""
    maintenance: Maintenance = Maintenance()
    """When GKE may upgrade."""
    network: ExistingNetwork | None = None
    """An existing or shared VPC, which must bring its own NAT."""
    nat_addresses: Annotated[Count, Field(le=300)] = 0
    """How many fixed addresses jobs leave from, for allow-lists. With 0, Google picks them as needed."""
    endpoint: Literal["public", "dns", "private"] = "public"
    """How Pulumi reaches the control plane. `dns` (guarded by IAM) and `private` turn the public address off."""
    authorized_networks: list[Annotated[str, AfterValidator(_cidr)]] = []
    """The only ranges that may reach the control plane's IP address."""

    @property
    def admitted_ranges(self) -> list[str]:
        """The ranges that may reach the control plane's IP address. A public one is open to all unless any are set."""
        if self.endpoint == "public" and not self.authorized_networks:
            return ["0.0.0.0/0"]
        return self.authorized_networks

    @model_validator(mode="after")
    def _keys_suit_the_mode(self) -> Self:
        problems = [
            Problem(str(field.alias), f"has no effect in {self.mode} mode.", "Remove it, or change cluster.mode.")
            for key, field in type(self).model_fields.items()
            if key in self.model_fields_set and key not in _KEYS_OF_MODE[self.mode]
        ]
        if self.mode == "attach" and not self.name:
            problems.append(Problem("name", "is missing.", "Name the GKE cluster to attach to."))
        if self.mode == "kubeconfig" and not self.context:
            cause = "is missing, and without it the deploy would go wherever kubectl last pointed."
            problems.append(Problem("context", cause, "Name one from `kubectl config get-contexts`."))
        if self.network and self.nat_addresses:
            cause = "cannot be set with cluster.network, whose NAT is not ours."
            problems.append(Problem("natAddresses", cause, "Remove it, and give that network's NAT fixed addresses."))
        if self.endpoint == "dns" and self.authorized_networks:
            cause = "has no effect with endpoint: dns, which IAM guards."
            problems.append(Problem("authorizedNetworks", cause, "Remove one of the two."))
        public = [block for block in self.authorized_networks if ipaddress.IPv4Network(block).is_global]
        if self.endpoint == "private" and public:
            cause = f"{public[0]} is a public range, which cannot reach a private endpoint."
            problems.append(Problem("authorizedNetworks", cause, "Remove it, or use endpoint: public or dns."))
        if problems:
            raise Refusal(*problems)
        return self


_KEYS_OF_MODE = {
    "create": set(Cluster.model_fields) - {"context"},
    "attach": {"mode", "name", "location", "resource_labels", "endpoint"},
    "kubeconfig": {"mode", "context"},
}
