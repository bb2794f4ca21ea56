"""From a manager's Kubernetes objects, as `helm template` or `kubectl get` prints them, back to the chart's values."""

from warmfleet.commands.importer.notes import Notes
from warmfleet.config.nested import Table, dig, tables_in, walk

_POD_KEYS = ("nodeSelector", "tolerations", "affinity", "terminationGracePeriodSeconds", "hostAliases")


def managers(objects: list[Table], notes: Notes) -> tuple[list[tuple[str, Table]], list[Table]]:
    """The name and values of each manager, and the objects that are no part of one."""
    by_name = {(str(each.get("kind")), str(dig(each, "metadata.name"))): each for each in objects}
    workloads = [each for each in objects if tables_in(dig(each, "spec.template.spec.containers"))]
    found, used = [], set()
    # A ConfigMap that no workload uses may still hold a manager's settings.
    for owner in workloads + [each for each in objects if each.get("kind") == "ConfigMap"]:
        pod, name = dig(owner, "spec.template.spec") or {}, dig(owner, "metadata.name")
        referred = (value for keys, value in walk(pod) if keys[-1:] == ("name",) and "configMap" in "".join(keys))
        maps = [by_name[key] for each in (name, *referred) if (key := ("ConfigMap", str(each))) in by_name]
        if id(owner) not in used and (values := _values(pod, maps if pod else [owner], notes)):
            account = by_name.get(("ServiceAccount", str(pod.get("serviceAccountName"))))
            values["serviceAccount"] = {"annotations": dig(account, "metadata.annotations")} if account else None
            found.append((str(name or ""), values | {"replicas": dig(owner, "spec.replicas")}))
            used |= {id(each) for each in (owner, account, *maps)}
    return found, [each for each in objects if id(each) not in used]


def _values(pod: Table, config_maps: list[Table], notes: Notes) -> Table | None:
    """The chart's values for a pod and its ConfigMaps, or None if the pod is not a manager."""
    data = {key: value for each in config_maps for table in tables_in(each.get("data")) for key, value in table.items()}
    config = "\n".join(str(data.get(key) or "") for key in ("config.toml", "config.template.toml"))
    containers = tables_in(pod.get("containers")) or [{}]
    container = next((each for each in containers if "gitlab-runner" in str(each.get("image"))), containers[0])
    # A ConfigMap holds files and variables alike. A variable is known by its capitals.
    variables = {key: value for key, value in data.items() if key.isupper() or key.endswith("_proxy")}
    for each in tables_in(container.get("env")):
        key = str(dig(each, "valueFrom.configMapKeyRef.key"))
        variables[str(each.get("name"))] = data.get(key, each.get("valueFrom") or each.get("value"))
    if "[runners" not in config and not variables.keys() & {"CI_SERVER_URL", "RUNNER_EXECUTOR"}:
        return None
    known = [dig(each, "metadata.name") for each in config_maps]
    if any(dig(each, "configMapRef.name") not in known for each in tables_in(container.get("envFrom"))):
        fix = "If it holds settings, import the config.toml in the manager's pod instead."
        notes.to_do("envFrom", "names a Secret or a missing ConfigMap, which was not read.", fix)
    return {
        "runners": {"config": config.strip()},
        "envVars": [{"name": name, "value": value} for name, value in variables.items()],
        **{key: container.get(key) for key in ("image", "resources")},
        **{key: pod.get(key) for key in _POD_KEYS},
    }
