"""pydantic's errors, retold by their YAML paths and with a way out."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from warmfleet.config import descriptions, secrets
from warmfleet.config.stack import Stack
from warmfleet.config.values import Model
from warmfleet.errors import Problem, Refusal, nearest, suggest

Location = Sequence[str | int]

_CAUSES = {
    "bool_parsing": "must be true or false.",
    "bool_type": "must be true or false.",
    "dict_type": "must be a map of keys and values.",
    "model_type": "must be a map of keys and values.",
    "list_type": "must be a list, as in [a, b].",
    "string_type": "must be a string.",
    "int_parsing": "must be a whole number.",
    "int_from_float": "must be a whole number.",
    "int_type": "must be a whole number.",
    "float_parsing": "must be a number, as in 0.5.",
    "float_type": "must be a number, as in 0.5.",
    "greater_than_equal": "must be {ge} or more.",
    "less_than_equal": "must be {le} or less.",
    "too_short": "must have at least {min_length} entry.",
    "too_long": "is over the limit of {max_length} entries.",
    "string_too_long": "is over the limit of {max_length} characters.",
}
# Keys that people bring from GitLab and Kubernetes, and that no spelling would lead to.
_ELSEWHERE = {
    "token": f"Tokens are secrets: {secrets.SET}runnerTokens.RUNNER",
    "tags": "A runner's tags are set in GitLab, on the runner's own page.",
    "limit": 'Did you mean "concurrent"?',
    "tolerationSeconds": "Remove it: GitLab Runner cannot give it to a job.",
}


def problems(error: ValidationError) -> Iterator[Problem]:
    seen: set[str] = set()
    # A setting that takes a boolean or something else gets an error for each. The one about the boolean says less,
    # so it is sorted last, and dropped if the setting has another.
    for detail in sorted(error.errors(), key=lambda detail: detail["loc"][-1:] == ("bool",)):
        location, owner = _locate(detail["loc"])
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location).lstrip(".")
        if detail["loc"][-1:] == ("bool",) and any(other.startswith(path) for other in seen):
            continue
        seen.add(path)
        refusal = detail.get("ctx", {}).get("error")
        if isinstance(refusal, Refusal):
            yield from (Problem(f"{path}.{p.path}".strip("."), p.cause, p.fix) for p in refusal.problems)
        else:
            yield Problem(path, *_retell(detail, owner))


def problem_with(model: type[Model], key: str, value: Any) -> Problem | None:
    """Why a stack would refuse this value for one of the model's keys, if it would."""
    try:
        model.model_validate({key: value})
    except ValidationError as error:
        return next(problems(error))
    return None


def _retell(detail: ErrorDetails, owner: type[Model]) -> tuple[str, str]:
    """The cause and the fix for one of pydantic's own errors. `owner` is the model that has the key."""
    kind, context = detail["type"], detail.get("ctx", {})
    fields = [str(field.alias) for field in owner.model_fields.values()]
    key = str(detail["loc"][-1]) if detail["loc"] else ""
    about = descriptions.of(owner).get(key, "")
    if kind == "extra_forbidden":
        known = [*fields, *(secrets.KEYS if owner is Stack else ())]
        if key in _ELSEWHERE and not nearest(key, known, cutoff=0.9):
            return "is not a setting.", _ELSEWHERE[key]
        return "is not a setting.", suggest(key, known)
    if kind == "missing":
        return "is missing.", f"Set it. {about}".strip()
    if kind == "literal_error":
        written = str(detail["input"])[:80]
        return f'cannot be "{written}".', suggest(written, re.findall(r"'([^']*)'", context["expected"]))
    if kind in _CAUSES:
        return _CAUSES[kind].format(**context), about
    return f"{detail['msg']}.", about


def _locate(location: Location) -> tuple[Location, type[Model]]:
    """The steps that the user wrote, without pydantic's own, and the model that the last key belongs to."""
    owner: type[Model] = Stack
    annotation: Any = Stack
    steps: list[str | int] = []
    for step in location:
        options = _options(annotation)
        model = next((each for each in options if isinstance(each, type) and issubclass(each, Model)), None)
        container = next((each for each in options if get_origin(each) in (dict, list)), None)
        if step == "[key]":
            break
        if model:
            owner = model
            annotation = next((f.annotation for f in model.model_fields.values() if f.alias == step), None)
        elif container and (get_origin(container) is dict or isinstance(step, int)):
            annotation = get_args(container)[-1]
        else:
            continue  # the name of a union's member
        steps.append(step)
    return steps, owner


def _options(annotation: Any) -> list[Any]:
    """The types in an annotation, through unions and `Annotated`."""
    if get_origin(annotation) in (None, dict, list):
        return [annotation]
    return [option for inner in get_args(annotation) for option in _options(inner)]
