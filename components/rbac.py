"""Who may do what in the cluster. Every account that gets a right here lives in the manager's namespace."""

from collections.abc import Sequence

import pulumi
import pulumi_kubernetes as k8s

from warmfleet.fleet import names
from warmfleet.fleet.model import Fleet, Runner

from . import objects
from .pod_spec import Spec

_RBAC = "rbac.authorization.k8s.io"


def rule(group: str, resources: str, verbs: str, *only_names: str) -> Spec:
    """One rule of a Role. `resources` and `verbs` are each separated by spaces."""
    only = {"resource_names": list(only_names)} if only_names else {}
    return {"api_groups": [group], "resources": resources.split(), "verbs": verbs.split(), **only}


def grant(
    name: str,
    fleet: Fleet,
    accounts: Sequence[str],
    metadata: Spec,
    rules: Sequence[Spec],
    opts: pulumi.ResourceOptions,
) -> pulumi.Resource:
    """A Role, and its binding to these accounts. `metadata` gives both their name and their namespace."""
    role = k8s.rbac.v1.Role(name, metadata=metadata, rules=rules, opts=opts)
    return k8s.rbac.v1.RoleBinding(
        name,
        metadata=metadata,
        role_ref={"api_group": _RBAC, "kind": "Role", "name": metadata.name},
        subjects=[_subject(fleet, account) for account in accounts],
        opts=_after(role, opts),
    )


class Account:
    """The service account of one of our own programs. It is named after the program's role, such as `scaler`."""

    def __init__(self, name: str, fleet: Fleet, role: str, opts: pulumi.ResourceOptions) -> None:
        self._name, self._fleet, self._role, self._opts = name, fleet, role, opts
        self.resources: list[pulumi.Resource] = [
            k8s.core.v1.ServiceAccount(name, metadata=self._metadata_in(fleet.id), opts=opts)
        ]
        """The account and all its rights so far, for the program's pod to depend on."""

    def allow(self, rules: Sequence[Spec]) -> None:
        """Rights in the manager's namespace."""
        metadata = self._metadata_in(self._fleet.id)
        self.resources.append(grant(self._name, self._fleet, [self._role], metadata, rules, self._opts))

    def allow_for(self, runner: Runner, rules: Sequence[Spec], after: pulumi.Resource) -> None:
        """Rights in a runner's namespace, which exists once `after` does."""
        name, metadata = f"{self._name}-{runner.name}", self._metadata_in(runner.namespace)
        opts = pulumi.ResourceOptions(parent=self._opts.parent, depends_on=[after])
        self.resources.append(grant(name, self._fleet, [self._role], metadata, rules, opts))

    def allow_everywhere(self, rules: Sequence[Spec]) -> None:
        """Rights in the whole cluster."""
        metadata = self._cluster_metadata()
        role = k8s.rbac.v1.ClusterRole(self._name, metadata=metadata, rules=rules, opts=self._opts)
        binding = k8s.rbac.v1.ClusterRoleBinding(
            self._name,
            metadata=metadata,
            role_ref={"api_group": _RBAC, "kind": "ClusterRole", "name": metadata.name},
            subjects=[_subject(self._fleet, self._role)],
            opts=_after(role, self._opts),
        )
        self.resources.append(binding)

    def confine(self, resource: str, validation: Spec) -> None:
        """Limit its updates of a resource by what they touch. A Role cannot do that, since it knows only names."""
        metadata = self._cluster_metadata()
        is_account = f"request.userInfo.username == 'system:serviceaccount:{self._fleet.id}:{self._role}'"
        policy = k8s.admissionregistration.v1.ValidatingAdmissionPolicy(
            self._name,
            metadata=metadata,
            spec={
                "match_constraints": {
                    # A node has no namespace, and so always matches this selector.
                    "namespace_selector": {"match_labels": {names.FLEET_LABEL: self._fleet.id}},
                    "resource_rules": [
                        {"api_groups": [""], "api_versions": ["v1"], "operations": ["UPDATE"], "resources": [resource]}
                    ],
                },
                "match_conditions": [{"name": self._role, "expression": is_account}],
                "validations": [validation],
            },
            opts=self._opts,
        )
        binding = k8s.admissionregistration.v1.ValidatingAdmissionPolicyBinding(
            self._name,
            metadata=metadata,
            spec={"policy_name": metadata.name, "validation_actions": ["Deny"]},
            opts=_after(policy, self._opts),
        )
        self.resources.append(binding)

    def _metadata_in(self, namespace: str) -> Spec:
        return objects.metadata(name=self._role, namespace=namespace, labels=self._fleet.labels(self._role))

    def _cluster_metadata(self) -> Spec:
        return objects.metadata(name=f"{self._fleet.id}-{self._role}", labels=self._fleet.labels(self._role))


def _subject(fleet: Fleet, account: str) -> Spec:
    return {"kind": "ServiceAccount", "name": account, "namespace": fleet.id}


def _after(resource: pulumi.Resource, opts: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    return opts.merge(pulumi.ResourceOptions(depends_on=[resource]))
