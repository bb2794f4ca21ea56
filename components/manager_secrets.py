"""Where the manager's tokens and secret variables are: in Secrets of ours, or in those that something else keeps."""

from collections.abc import Mapping

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet import names
from warmfleet.fleet.model import Fleet
from warmfleet.incluster.proxy import PROXIES

from . import objects
from .pod_spec import Spec
from .stack_config import RunnerFleetArgs


class ManagerSecrets:
    """Our Secrets are auto-named and immutable, so a change makes new ones and the old manager keeps its own."""

    def __init__(self, name: str, fleet: Fleet, given: RunnerFleetArgs, opts: pulumi.ResourceOptions) -> None:
        def keep(suffix: str, values: Mapping[str, pulumi.Output[str]]) -> dict[str, Spec]:
            """Put the values in a Secret of ours, and return the Secret's name and the key for each."""
            if not values:
                return {}
            metadata = objects.metadata(namespace=fleet.id, labels=fleet.labels("manager"))
            data = objects.secret_data(values)
            secret = k8s.core.v1.Secret(f"{name}-{suffix}", metadata=metadata, data=data, immutable=True, opts=opts)
            return {key: {"name": secret.metadata.name, "key": key} for key in values}

        theirs = {
            runner.name: {"name": place.secret, "key": place.key or runner.name}
            for runner in fleet.active_runners
            if (place := runner.settings.token_from)
        }
        tokens = {r.name: _pasted(given.runner_tokens[r.name]) for r in fleet.active_runners if r.name not in theirs}
        values = {key: _pasted(given.manager_secrets[key]) for key in fleet.manager.own_secrets}

        self.tokens = keep("tokens", tokens) | theirs
        """The `name` and `key` of the Secret that has each runner's token. `variables` has the same by variable."""
        self.variables = keep("secrets", values) | {
            key: {"name": place.secret, "key": place.key or key}
            for key, place in sorted(fleet.manager.settings.secrets_from.items())
        }
        self.kept_elsewhere = {runner: f"{at['key']} in the Secret {at['name']}" for runner, at in theirs.items()}
        """By runner, in words, where a token is that something else keeps."""
        self.known_by = tokens | self.kept_elsewhere
        """By runner, what tells one token from another: its value, or else the place where it is kept."""
        proxies = [values[key] for key in PROXIES if key in values]
        route = pulumi.Output.all(fleet.route_to_gitlab, *proxies)
        self.route = route.apply(lambda parts: names.digest(*parts, length=12))
        """`Fleet.route_to_gitlab`, with the proxies that are secrets."""


def as_files(places: Mapping[str, Spec]) -> Spec:
    """A volume with a file for each of these places in Secrets. The kubelet updates a file when its Secret changes."""
    sources = [
        {"secret": {"name": place["name"], "items": [{"key": place["key"], "path": file}]}}
        for file, place in places.items()
    ]
    return {"projected": {"sources": sources}}


def _pasted(secret: pulumi.Input[str]) -> pulumi.Output[str]:
    """The secret without the space or the line break that a paste may have added."""
    return pulumi.Output.secret(secret).apply(str.strip)
