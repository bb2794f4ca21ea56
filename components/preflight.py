"""Asking the cluster for what a stack takes for granted, before anything changes."""

import json

import pulumi

from warmfleet.fleet.checks import needs
from warmfleet.fleet.model import Fleet

from . import stack_config


def preflight(fleet: Fleet, kubeconfig: pulumi.Input[str]) -> None:
    """This runs in a preview too, where Pulumi's provider passes over a kind or a namespace that it does not find."""
    needed = needs.worth_checking(fleet, is_preview=pulumi.runtime.is_dry_run())
    if not any(needed) or stack_config.is_unit_test():
        return

    def ask(text: str) -> None:
        # These are imported here, so that a stack with nothing to ask does not wait for Kubernetes' client to load.
        from warmfleet.live import admission, api, namespaces, operator

        with stack_config.without_traceback(""):
            cluster = api.connect(fleet.stack.cluster.context, kubeconfig=json.loads(text or "{}"))
            if needed.prometheus_operator:
                operator.require(cluster)
            if needed.admission_policies:
                admission.require(cluster)
            if needed.external_namespaces:
                namespaces.require(cluster, fleet)

    if isinstance(kubeconfig, str):
        ask(kubeconfig)  # at once, so that nothing has changed even if there was no preview
    else:
        pulumi.Output.concat(kubeconfig).apply(ask)
