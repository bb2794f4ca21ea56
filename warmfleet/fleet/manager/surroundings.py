"""The manager's plain variables and hosts, and what the cloud's webhooks need to see on a pod."""

from collections.abc import Mapping

from warmfleet.fleet.model import Manager
from warmfleet.incluster.proxy import EXCEPTIONS, PROXIES

# What never goes through a proxy: the API server, whose address the kubelet fills in; the cluster's Services; and
# the clouds' metadata servers.
_DIRECT = "$(KUBERNETES_SERVICE_HOST),.svc,.cluster.local,169.254.0.0/16,169.254.169.254,metadata.google.internal"


def variables(manager: Manager) -> dict[str, str]:
    """The manager's plain variables as a pod's spec takes them, where `$$` is a dollar sign."""
    env = {name: value.replace("$", "$$") for name, value in manager.settings.env.items()}
    if any(name in PROXIES for name in (*env, *manager.secrets)):
        written = [env[name] for name in EXCEPTIONS if env.get(name)]
        direct = ",".join(dict.fromkeys([*written, _DIRECT]))
        env |= dict.fromkeys(EXCEPTIONS, direct)
    return dict(sorted(env.items()))


def host_aliases(manager: Manager) -> list[dict[str, object]]:
    """The manager's `hostAliases`, joined by address, since Kubernetes allows one entry for each."""
    hosts: dict[str, list[str]] = {}
    for alias in manager.settings.host_aliases:
        hosts.setdefault(alias.ip, []).extend(alias.hostnames)
    return [{"ip": ip, "hostnames": hostnames} for ip, hostnames in hosts.items()]


def identity_labels(account_annotations: Mapping[str, str]) -> dict[str, str]:
    """Azure gives an account's identity only to pods that ask for it."""
    return {"azure.workload.identity/use": "true"} if "azure.workload.identity/client-id" in account_annotations else {}
