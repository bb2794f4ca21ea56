"""Whether a pod may go on a node, and how much room it takes, as the scheduler sees both."""

import re
from collections import Counter
from decimal import Decimal
from typing import Any

_UNITS = {
    **{unit: Decimal(1000) ** power for power, unit in enumerate(("n", "u", "m", "", "k", "M", "G", "T", "P"), -3)},
    **{f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTP", 1)},
}


def requests(pod: Any) -> Counter[str]:
    """What a pod's containers request, in thousandths of each resource."""
    total: Counter[str] = Counter()
    for container in pod["spec"]["containers"]:
        for resource, text in container.get("resources", {}).get("requests", {}).items():
            number = re.sub("[A-Za-z]+$", "", text)
            total[resource] += int(Decimal(number) * _UNITS[text.removeprefix(number)] * 1000)
    return total


def admits(node: Any, pod: Any) -> bool:
    """Whether the node's labels and taints let the pod on."""
    spec, labels = pod["spec"], node["metadata"].get("labels", {})
    required = spec.get("affinity", {}).get("nodeAffinity", {}).get("requiredDuringSchedulingIgnoredDuringExecution")
    taints = [taint for taint in node["spec"].get("taints", ()) if taint["effect"] != "PreferNoSchedule"]
    return (
        spec.get("nodeSelector", {}).items() <= labels.items()
        and (not required or any(_holds(term, node) for term in required["nodeSelectorTerms"]))
        and all(any(_tolerates(each, taint) for each in spec.get("tolerations", ())) for taint in taints)
    )


def _holds(term: Any, node: Any) -> bool:
    known = {"metadata.name": node["metadata"]["name"], **node["metadata"].get("labels", {})}
    rules = [*term.get("matchExpressions", ()), *term.get("matchFields", ())]
    return all(meets(known.get(rule["key"]), rule["operator"], rule.get("values", [])) for rule in rules)


def meets(value: str | None, operator: str, values: list[str]) -> bool:
    """Whether a label's value, or None for a label that is absent, meets one requirement of a selector."""
    if operator == "In":
        return value in values
    if operator == "NotIn":
        return value not in values
    if operator == "Exists":
        return value is not None
    if operator == "DoesNotExist":
        return value is None
    if not (value and value.isdigit()):
        return False
    return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])


def _tolerates(toleration: Any, taint: Any) -> bool:
    return bool(
        toleration.get("key", taint["key"]) == taint["key"]
        and toleration.get("effect", taint["effect"]) == taint["effect"]
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
    )
