"""Taints, tolerations and affinity, in Kubernetes' own shapes."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from warmfleet.config.values import LabelKey, Labels, LabelValue, Model
from warmfleet.errors import refuse

PLACEMENT_KEYS = ("nodeSelector", "tolerations", "nodeAffinity")  # those of `Placed`, as a stack file spells them
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


class Taint(Model):
    key: LabelKey
    value: LabelValue = ""
    effect: Effect

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"

    def toleration(self) -> "Toleration":
        return Toleration(key=self.key, value=self.value, effect=self.effect)


class Toleration(Model):
    key: Annotated[LabelKey | None, BeforeValidator(lambda key: key or None)] = None
    operator: Literal["Equal", "Exists"] = "Equal"
    value: LabelValue = ""
    effect: Annotated[Effect | None, BeforeValidator(lambda effect: effect or None)] = None

    @model_validator(mode="after")
    def _as_kubernetes_allows(self) -> Self:
        if self.operator == "Exists" and self.value:
            raise refuse("operator Exists takes no value.", "Remove the value, or use operator Equal.")
        if self.operator == "Equal" and not self.key:
            raise refuse("has no key.", "Name the taint's key, or use operator Exists to tolerate every taint.")
        return self

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.key in (None, taint.key)
            and self.effect in (None, taint.effect)
            and (self.operator == "Exists" or self.value == taint.value)
        )


def _taint(written: object) -> object:
    if not isinstance(written, str):
        return written
    pair, _, effect = written.partition(":")
    key, _, value = pair.partition("=")
    if not effect:
        raise refuse(f'"{written[:80]}" has no effect.', "Write it as key=value:NoSchedule.")
    return {"key": key.strip(), "value": value.strip(), "effect": effect.strip()}


def _toleration(written: object) -> object:
    if not isinstance(written, str):
        return written
    pair, _, effect = written.partition(":")
    key, equals, value = (part.strip() for part in pair.partition("="))
    if not key:
        raise refuse("has no key.", "Write it as key=value:Effect, or as {operator: Exists} to tolerate every taint.")
    return {"key": key, "operator": "Equal" if equals else "Exists", "value": value, "effect": effect.strip()}


Taints = list[Annotated[Taint, BeforeValidator(_taint, json_schema_input_type=Taint | str)]]
Tolerations = list[Annotated[Toleration, BeforeValidator(_toleration, json_schema_input_type=Toleration | str)]]


class Requirement(Model):
    key: LabelKey
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: list[LabelValue] = []

    @model_validator(mode="after")
    def _values_suit_the_operator(self) -> Self:
        if self.operator in ("In", "NotIn") and not self.values:
            raise refuse(f"operator {self.operator} needs values.", "List at least one, or use Exists or DoesNotExist.")
        if self.operator in ("Exists", "DoesNotExist") and self.values:
            raise refuse(f"operator {self.operator} takes no values.", "Remove them, or use In or NotIn.")
        if self.operator in ("Gt", "Lt") and not (len(self.values) == 1 and self.values[0].isdigit()):
            raise refuse(f"operator {self.operator} needs one whole number.", "Write it as values: [4].")
        return self

    def __str__(self) -> str:
        if self.operator == "In" and len(self.values) == 1:
            return f"{self.key}={self.values[0]}"
        return f"{self.key} {self.operator}" + (f" ({', '.join(self.values)})" if self.values else "")


class FieldRequirement(Model):
    key: Literal["metadata.name"]
    operator: Literal["In", "NotIn"]
    values: list[str] = Field(min_length=1, max_length=1)


class Term(Model):
    match_expressions: list[Requirement] = []
    match_fields: list[FieldRequirement] = []

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.match_expressions and not self.match_fields:
            raise refuse("is an empty term, which matches no node.", "Give it matchExpressions, or remove it.")
        return self

    def __str__(self) -> str:
        fields = [f"{field.key} {field.operator} ({field.values[0]})" for field in self.match_fields]
        return " and ".join([*map(str, self.match_expressions), *fields])


class NodeSelector(Model):
    node_selector_terms: list[Term] = Field(min_length=1, max_length=100)


class Preference(Model):
    weight: int = Field(ge=1, le=100)
    preference: Term


class NodeAffinity(Model):
    required_during_scheduling_ignored_during_execution: NodeSelector | None = None
    preferred_during_scheduling_ignored_during_execution: list[Preference] = []


class LabelSelector(Model):
    match_labels: Labels = {}
    match_expressions: list[Requirement] = []


class PodTerm(Model):
    topology_key: LabelKey
    label_selector: LabelSelector | None = None
    namespace_selector: LabelSelector | None = None
    namespaces: list[str] = []
    match_label_keys: list[LabelKey] = []
    mismatch_label_keys: list[LabelKey] = []


class PodPreference(Model):
    weight: int = Field(ge=1, le=100)
    pod_affinity_term: PodTerm


class PodAffinity(Model):
    required_during_scheduling_ignored_during_execution: list[PodTerm] = []
    preferred_during_scheduling_ignored_during_execution: list[PodPreference] = []


class Placed(Model):
    """Hand-written placement, which the manager and the runners take alike."""

    node_selector: Labels = {}
    """Labels that a node must have."""
    tolerations: Tolerations = []
    """Taints to tolerate, as `key=value:Effect` or as Kubernetes objects."""
    node_affinity: NodeAffinity = NodeAffinity()
    """Required and preferred node affinity, in Kubernetes' shape."""

    @property
    def has_own_placement(self) -> bool:
        return bool(self.node_selector or self.tolerations or self.node_affinity.plain())
