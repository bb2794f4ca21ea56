"""The nodes that a placement asks for, in a new GKE cluster whose pools may not take GKE's own labels.

`on_gke` takes out what no new node could meet, and `satisfying` finds a pool that meets the rest.
"""

import math
import re

from warmfleet.config.nested import Table
from warmfleet.config.placement import PREFERRED, REQUIRED, Requirement, Term
from warmfleet.config.pool import Pool as PoolSettings
from warmfleet.config.pool import is_reserved
from warmfleet.fleet import node_labels
from warmfleet.fleet.capacity import sizing
from warmfleet.fleet.model import Runner
from warmfleet.fleet.node_labels import ACCELERATOR, FAMILY, INSTANCE_TYPE, REGION, SPOT, SUCCESSORS, ZONE
from warmfleet.fleet.placement import Placement
from warmfleet.fleet.pools import Pool, possible_zones

_SPOT_NAME = re.compile(r"(?<!no-)(?<!non-)\b(?:spot|preemptible)\b", re.IGNORECASE)
_GOOGLE_REGION = re.compile(r"([a-z]+-[a-z]+\d+)(?:-[a-z])?")
_DEFAULT_GPU = "nvidia-tesla-t4"


def regions(placement: Placement) -> list[str]:
    """The Google Cloud regions that a placement asks for, whether by name or by one of their zones."""
    asked = placement.asked_for
    keys = [key for key in asked if SUCCESSORS.get(key, key) in (ZONE, REGION)]
    return [match[1] for key in keys for match in map(_GOOGLE_REGION.fullmatch, asked[key]) if match]


def on_gke(settings: Table, region: str, *, any_machine: bool) -> tuple[Table, dict[str, str]]:
    """A runner's settings without what no new node could meet, and a note for each label that this changes."""
    changes = {}

    def requirement(written: Table) -> Table | None:
        old, values = written["key"], written.get("values", [])
        key: str = SUCCESSORS.get(old) or old
        if any_machine and key in (INSTANCE_TYPE, FAMILY):
            changes[old] = "is no longer asked for, as no such machine holds a job."
        elif not is_reserved(key) or _can_meet(key, values, region):
            if key != old:
                changes[old] = f"is now {key}, as new nodes have it."
            return written | {"key": key}
        elif written["operator"] == "In" and all(map(_SPOT_NAME.search, values)):
            changes[old] = f"is now {SPOT}=true, since its value names spot nodes and no new node can have it."
            return written | {"key": SPOT, "values": ["true"]}
        else:
            changes[old] = "is no longer asked for: no new node can have it, and the runner's pools take its place."
        return None

    def term(written: Table) -> Table:
        if written.get("matchFields"):
            changes["metadata.name"] = "is no longer asked for, as a new cluster's nodes have new names."
        kept = list(filter(None, map(requirement, written.get("matchExpressions", []))))
        return {"matchExpressions": kept} if kept else {}

    affinity = settings.get("nodeAffinity", {})
    terms = [term(each) for each in affinity.get(REQUIRED, {}).get("nodeSelectorTerms", [])]
    preferences = [each | {"preference": term(each["preference"])} for each in affinity.get(PREFERRED, [])]
    selected = (requirement({"key": k, "operator": "In", "values": [v]}) for k, v in settings["nodeSelector"].items())
    selector = {each["key"]: each["values"][0] for each in selected if each}
    moved: Table = {}
    if terms and all(terms):  # Any one term will do, so one that now asks for nothing lets every node through.
        moved[REQUIRED] = {"nodeSelectorTerms": terms}
    moved[PREFERRED] = [each for each in preferences if each["preference"]]
    return settings | {"nodeSelector": selector, "nodeAffinity": moved}, changes


def _can_meet(key: str, values: list[str], region: str) -> bool:
    if key in (ZONE, REGION):
        return not values or any(value == region or re.fullmatch(f"{region}-[a-z]", value) for value in values)
    if key == INSTANCE_TYPE:
        return not values or any(map(sizing.is_machine_type, values))
    if key == SPOT:  # an on-demand node lacks this label; it is never "false"
        return not values or "true" in values
    return key in (node_labels.ARCH, node_labels.OS, node_labels.PROVISIONING, FAMILY, ACCELERATOR)


def satisfying(runner: Runner, region: str, *, spot: bool) -> tuple[Table | None, int]:
    """A pool that meets the selector, a required term and as many preferences as it can, and their total weight."""
    placement = runner.placement
    selector = [Requirement(key=key, operator="In", values=[value]) for key, value in placement.node_selector.items()]
    for required in [term.match_expressions for term in placement.required] or [[]]:
        needs, score = selector + required, 0
        if not (settings := _pool(needs, runner, region, spot)):
            continue
        for wish in sorted(placement.preferred, key=lambda each: -each.weight)[:20]:
            if better := _pool(needs + wish.preference.match_expressions, runner, region, spot):
                needs, settings, score = needs + wish.preference.match_expressions, better, score + wish.weight
        return settings, score
    return None, -1


def _pool(needs: list[Requirement], runner: Runner, region: str, spot: bool) -> Table | None:
    """The settings of a pool whose nodes meet all of `needs`, or None if GKE can make no such pool."""
    placement = Placement(required=(Term(matchExpressions=needs),) if needs else ())
    asked, labels = placement.asked_for, {}
    for key in dict.fromkeys(each.key for each in needs if not is_reserved(each.key)):
        about = [each for each in needs if each.key == key]
        if all(each.operator in ("NotIn", "DoesNotExist") for each in about):
            # Nodes without the label would pass, but a runner that shuns "spot" must not be put on spot nodes.
            if spot and any(_means_spot(key, value) for each in about for value in each.values or ["true"]):
                return None
            continue
        bounds = (int(each.values[0]) for each in about if each.operator in ("Gt", "Lt"))
        options = [*asked.get(key, []), "true", *(str(bound + step) for bound in bounds for step in (1, -1))]
        fitting = [v for v in options if placement.allows(key, v) and _means_spot(key, v) in (None, spot)]
        if not fitting:
            return None
        labels[key] = fitting[0]

    gpu = None
    if runner.slot.gpus or ACCELERATOR in asked:
        count = 2 ** math.ceil(math.log2(runner.slot.gpus or 1))
        gpu = {"type": next(iter(asked.get(ACCELERATOR, [])), _DEFAULT_GPU), "count": count}
    if not (machine := sizing.machine_type(placement, runner, gpu)):
        return None
    zones = [zone for zone in asked.get(ZONE, []) if zone.startswith(f"{region}-") and placement.allows(ZONE, zone)]
    shape = {"machineType": machine, "spot": spot, "zones": list(dict.fromkeys(zones)), "labels": labels, "gpu": gpu}
    pool = Pool("", PoolSettings.model_validate(shape), labels, (), tuple(zones) or possible_zones(region))
    if placement.why_not_by_labels(pool) or not (size := sizing.nodes_and_disk(pool, runner)):
        return None
    return {"machineType": machine, "spot": spot} | size | shape  # in the order in which they are printed


def _means_spot(key: str, value: str) -> bool | None:
    """Whether a label such as `karpenter.sh/capacity-type=spot` marks a spot node, or None if it does not say."""
    word = re.sub("[-_]", "", value.lower())
    if re.search(r"(?:spot|preemptible)$", key.lower()) and word in ("true", "false"):
        return word == "true"
    return {"spot": True, "preemptible": True, "ondemand": False}.get(word)
