"""Requests, limits and ceilings, kept as jobs really had them wherever a stack can say so."""

from warmfleet import quantity
from warmfleet.commands.importer.notes import Notes
from warmfleet.config.messages import problem_with
from warmfleet.config.nested import Table
from warmfleet.config.resources import Amounts
from warmfleet.config.toml_keys import KUBERNETES, RESOURCE_STEMS
from warmfleet.fleet.slot import DEFAULT_REQUESTS, DOCKER_SERVICE

_OVERWRITE = "_overwrite_max_allowed"
_IN_TOML = f"{KUBERNETES}.{{stem}}_{{kind}}"
_KINDS = ("request", "limit", f"request{_OVERWRITE}", f"limit{_OVERWRITE}")
# These are the smallest requests that a stack takes.
_LEAST = {"cpu": "1m", "memory": "4Mi", "ephemeral-storage": "4Mi"}


def take(kubernetes: Table, notes: Notes, *, docker: bool) -> Table:
    """Takes the sizes out of a tidy `[runners.kubernetes]`, as a runner's `resources`."""
    _move_pod_level(kubernetes, notes)
    result, unset = {}, []
    for name, defaults in (DEFAULT_REQUESTS | ({"service": DOCKER_SERVICE} if docker else {})).items():
        result[name] = container(kubernetes, name, _IN_TOML, notes)
        given = result[name]["requests"] | result[name]["limits"]
        if missing := [f"{key} {value}" for key, value in defaults.items() if key not in given]:
            unset.append(f"{name}: {', '.join(missing)}")
    if unset:
        cause = "where jobs had neither a request nor a limit, they now request a default, so a node may hold fewer."
        notes.changed("resources", cause, "\n".join([*unset, "Set resources.CONTAINER.requests to ask for less."]))
    return result


def real_requests(kubernetes: Table, notes: Notes) -> dict[str, Table]:
    """What each container requests where nothing adds a default. The table is tidy, and has no ceilings."""
    for amount in ("cpu", "memory"):
        if whole := kubernetes.get(f"pod_{amount}_request"):  # it stands in place of the containers' sum
            kubernetes = {key: value for key, value in kubernetes.items() if amount not in key}
            kubernetes[f"{amount}_request"] = whole
    sizes = {name: container(kubernetes, name, _IN_TOML, notes) for name in DEFAULT_REQUESTS}
    return {name: each["limits"] | each["requests"] for name, each in sizes.items()}


def container(kubernetes: Table, name: str, place: str, notes: Notes) -> Table:
    """Takes out one container's sizes. `place` is how notes name a setting, from its {stem}, {kind} and {amount}."""
    result: Table = {"requests": {}, "limits": {}, "ceiling": {}}
    for amount, default in DEFAULT_REQUESTS[name].items():
        stem = RESOURCE_STEMS[name, amount]
        paths = [place.format(stem=stem, kind=kind, amount=amount) for kind in _KINDS]
        request, limit, request_max, limit_max = (
            _amount(kubernetes.pop(f"{stem}_{kind}", None), amount, path, notes, is_request=kind == "request")
            for kind, path in zip(_KINDS, paths, strict=True)
        )
        if request and limit and quantity.parse(request) > quantity.parse(limit):
            cause = f"{limit} is below the request, which Kubernetes refuses, so it is raised to {request}."
            notes.changed(paths[1], cause, "Lower both if the limit was right.")
            limit = request
        ceiling = _largest(request_max, limit_max)
        if ceiling:
            if not request and not limit and quantity.parse(ceiling) < quantity.parse(default):
                request = ceiling
                notes.changed(paths[0], f"was not set, and is now {ceiling}: the default is above what jobs may ask.")
            ceiling = _largest(ceiling, request or limit)
            if (request_max, limit_max) != (ceiling, _largest(ceiling, limit)):
                cause = f"a stack has one ceiling for what a job may request and limit, which is now {ceiling}."
                notes.changed(paths[2] if request_max else paths[3], cause)
        for key, value in (("requests", request), ("limits", limit), ("ceiling", ceiling)):
            if value:
                result[key][amount] = value
    return result


def _amount(text: str | None, amount: str, path: str, notes: Notes, *, is_request: bool) -> str | None:
    if text is None or not (problem := problem_with(Amounts, amount, text := text.strip())):
        return text
    try:
        size = quantity.parse(text)
    except ValueError:
        notes.to_do(path, "is left out: it is not a quantity.", f"{problem.fix} Then import again.")
        return None
    if is_request and size < quantity.parse(_LEAST[amount]):
        cause = problem.cause if size else "is zero."
        notes.changed(path, f"{cause} It is now {_LEAST[amount]}, the least there is.", problem.fix if size else "")
        return _LEAST[amount]
    if size:
        notes.to_do(path, f"is left out: {problem.cause}", f"{problem.fix} Correct it and import again.")
    else:
        notes.left_out(path, "is zero, which sets no bound.")
    return None


def _move_pod_level(kubernetes: Table, notes: Notes) -> None:
    for key in [f"{amount}_{kind}" for amount in ("cpu", "memory") for kind in _KINDS]:
        if f"pod_{key}" in kubernetes and key not in kubernetes:
            kubernetes[key] = kubernetes.pop(f"pod_{key}")
            cause = "a stack sizes containers, not pods, so this is now the build container's. The others add to it."
            notes.changed(f"{KUBERNETES}.pod_{key}", cause)


def _largest(*amounts: str | None) -> str | None:
    return max(filter(None, amounts), key=quantity.parse, default=None)
