"""Where a pod may go. A runner has one placement, which its jobs and its pause pods both carry."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from warmfleet.config.placement import NodeAffinity, NodeSelector, Placed, Preference, Requirement, Term, Toleration
from warmfleet.config.pool import is_reserved
from warmfleet.fleet import node_labels
from warmfleet.fleet.names import FLEET_LABEL, POOL_LABEL, REVISION_LABEL
from warmfleet.fleet.pools import Pool
from warmfleet.incluster import fit

NodeLabels = Mapping[str, str | None]


@dataclass(frozen=True)
class Placement:
    node_selector: dict[str, str] = field(default_factory=dict)
    tolerations: tuple[Toleration, ...] = ()
    required: tuple[Term, ...] = ()  # a node must meet any one of these
    preferred: tuple[Preference, ...] = ()
    runtime_class: str | None = None
    pinned: tuple[Term, ...] = ()  # what keeps its pods off the pools that a deploy has replaced

    @classmethod
    def written(cls, placed: Placed, runtime_class: str | None = None) -> "Placement":
        """The placement that a runner or the manager spells out by hand, apart from any pools that it names."""
        required = placed.node_affinity.required_during_scheduling_ignored_during_execution
        return cls(
            placed.node_selector,
            _expressible(placed.tolerations),
            tuple(required.node_selector_terms) if required else (),
            tuple(placed.node_affinity.preferred_during_scheduling_ignored_during_execution),
            runtime_class,
        )

    @classmethod
    def on(cls, pools: Sequence[Pool]) -> "Placement":
        """These pools and no others, the earlier preferred. It goes by our own labels, as GKE's names change."""
        # The names are sorted, so that a change of order changes the preferences alone.
        ours = [_is(FLEET_LABEL, pools[0].labels[FLEET_LABEL]), _is(POOL_LABEL, *sorted(pool.name for pool in pools))]
        # The last pool needs no preference. The others' weights fall in even steps from 100, so four pools get 100, 66
        # and 33. Kubernetes takes no weight below 1.
        preferred, steps = [], len(pools) - 1
        for rank, pool in enumerate(pools[:-1]):
            weight = max(1, 100 * (steps - rank) // steps)
            preferred.append(Preference(weight=weight, preference=Term(matchExpressions=[_is(POOL_LABEL, pool.name)])))
        return cls(
            tolerations=_expressible(taint.toleration() for pool in pools for taint in pool.node_taints),
            required=(Term(matchExpressions=ours),),
            preferred=tuple(preferred),
        )

    def __and__(self, other: "Placement") -> "Placement":
        """The placement that meets both at once."""
        return Placement(
            self.node_selector | other.node_selector,
            _expressible(self.tolerations + other.tolerations),
            _both(self.required, other.required),
            self.preferred + other.preferred,
            self.runtime_class or other.runtime_class,
        )

    def pinned_to(self, pools: Sequence[Pool]) -> "Placement":
        """This placement, kept to today's revision of the pools that it reaches.

        A pool that is on its way out keeps its labels and can still grow, and a pod that landed there would go with it.
        Hand-written placement may also lead to nodes that are not the fleet's, and those stay open.
        """
        if not pools:
            return self
        fleet = pools[0].labels[FLEET_LABEL]
        choices = [_is(REVISION_LABEL, *sorted(pool.revision for pool in pools))]
        if not self.required or any(_is(FLEET_LABEL, fleet) not in term.match_expressions for term in self.required):
            choices.append(Requirement(key=FLEET_LABEL, operator="NotIn", values=[fleet]))
        return replace(self, pinned=tuple(Term(matchExpressions=[choice]) for choice in choices))

    @property
    def node_affinity(self) -> NodeAffinity:
        terms = _both(self.required, self.pinned)
        required = NodeSelector.model_construct(node_selector_terms=list(terms)) if terms else None
        return NodeAffinity(
            requiredDuringSchedulingIgnoredDuringExecution=required,
            preferredDuringSchedulingIgnoredDuringExecution=list(self.preferred),
        )

    @cached_property
    def labels(self) -> set[str]:
        """The keys of the node labels that it looks at."""
        terms = [*self.required, *(each.preference for each in self.preferred)]
        return {*self.node_selector, *(each.key for term in terms for each in term.match_expressions)}

    @cached_property
    def asked_for(self) -> dict[str, list[str]]:
        """The labels that its selector or a required term wants a node to have, with the values that they name."""
        asked = {key: [value] for key, value in self.node_selector.items()}
        for term in self.required:
            for each in term.match_expressions:
                if each.operator in ("In", "Exists"):
                    asked.setdefault(each.key, []).extend(each.values)
        return asked

    def why_not(self, pool: Pool) -> str | None:
        """Why the scheduler would put no such pod on this pool, or None if it may."""
        if reason := self.why_not_by_labels(pool):
            return reason
        for taint in pool.node_taints:
            if taint.effect != "PreferNoSchedule" and not any(each.tolerates(taint) for each in self.tolerations):
                return f"its taint {taint} is not tolerated"
        return None

    def why_not_by_labels(self, pool: Pool) -> str | None:
        """As `why_not`, but ignoring taints. A pool will do if its nodes in any one zone do."""
        reasons = [self._why_not_on(labels) for labels in self._nodes(pool)]
        return reasons[0] if all(reasons) else None

    def score(self, pool: Pool) -> int:
        """The weight of the preferences that the pool meets."""
        return max(
            sum(p.weight for p in self.preferred if _holds(p.preference, labels)) for labels in self._nodes(pool)
        )

    def allows(self, label: str, value: str) -> bool:
        """Whether a node may have this value for the label, whatever its other labels are."""

        def allowed(term: Term) -> bool:
            return all(meets(each, {label: value}) for each in term.match_expressions if each.key == label)

        return self.node_selector.get(label, value) == value and (not self.required or any(map(allowed, self.required)))

    def _nodes(self, pool: Pool) -> Sequence[NodeLabels]:
        """A pool's nodes differ only by zone, so one stands for all unless the placement looks at the zone."""
        return pool.node_labels if node_labels.ZONE in self.labels else pool.node_labels[:1]

    def _why_not_on(self, labels: NodeLabels) -> str | None:
        """Why a node with these labels will not do, or None if it will."""
        for key, value in self.node_selector.items():
            if not meets(_is(key, value), labels):
                return f"it lacks the label {key}={value}"
        if not self.required or any(_holds(term, labels) for term in self.required):
            return None
        reasons = []
        for term in self.required:
            unmet = [each for each in term.match_expressions if not meets(each, labels)]
            reasons.append(str(unmet[0] if unmet else term))  # A term may also fail by naming a node.
        return f"it does not match {' or '.join(dict.fromkeys(reasons))}"


def _is(key: str, *values: str) -> Requirement:
    return Requirement.model_construct(key=key, operator="In", values=list(values))


def _both(first: tuple[Term, ...], second: tuple[Term, ...]) -> tuple[Term, ...]:
    """Kubernetes ORs a list of terms, so each of the first is joined with each of the second."""
    joined = tuple(
        Term(matchExpressions=a.match_expressions + b.match_expressions, matchFields=a.match_fields + b.match_fields)
        for a in first
        for b in second
    )
    return joined or first or second


def _holds(term: Term, labels: NodeLabels) -> bool:
    if any(each.operator == "In" for each in term.match_fields):
        return False  # The term asks for a node by name, and the names of a pool's nodes are generated.
    return all(meets(each, labels) for each in term.match_expressions)


def meets(requirement: Requirement, labels: NodeLabels) -> bool:
    key = requirement.key
    if key not in labels and is_reserved(key) and not key.startswith(("warmfleet/", "node-role.kubernetes.io/")):
        return True  # GKE sets many labels that we do not know, so this one may well match.
    return fit.meets(labels.get(key), requirement.operator, requirement.values)


def _expressible(tolerations: Iterable[Toleration]) -> tuple[Toleration, ...]:
    """config.toml has one effect for each key and value, so two effects become all effects, for pause pods too."""
    merged: dict[tuple[str, str, str], Toleration] = {}
    for each in tolerations:
        key = (each.key or "", each.operator, each.value)
        clash = key in merged and merged[key].effect != each.effect
        merged[key] = each.model_copy(update={"effect": None}) if clash else each
    return tuple(merged[key] for key in sorted(merged))
