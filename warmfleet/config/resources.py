"""Requests and limits, with the slips that Kubernetes would take at their word."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from warmfleet import quantity
from warmfleet.config.values import Model, as_text, json_types
from warmfleet.errors import Problem, Refusal, refuse


def _cpu(text: str) -> str:
    cores = _value(text, "Write it in cores, as in 2 or 0.5, or in thousandths, as in 500m.")
    if cores >= 200:
        digits = text.rstrip("kKMGTPEi")
        raise refuse(f"{text} means {cores:,.0f} whole cores, which is surely a slip.", f"Did you mean {digits}m?")
    return text


def _size(text: str) -> str:
    form = "Write it as in 512Mi or 4Gi."
    size = _value(text, form)
    if size < 4 * quantity.MIB:
        # Most likely the unit is wrong or missing. No other unit mends a number such as 0.001 or 3e2.
        fix = form
        if written := re.fullmatch(r"(0?\.[1-9]\d*|[1-9][\d.]*)[a-zA-Z]*", text):
            fix = f"Did you mean {written[1]}{'Gi' if float(written[1]) <= 64 else 'Mi'}?"
        raise refuse(f"{text} means {size:,.10g} bytes, which is surely a slip.", fix)
    if size > 2**50:
        raise refuse(f"{text} is more than any node has, which is surely a slip.", form)
    return text


def _value(text: str, form: str) -> float:
    try:
        value = quantity.parse(text)
    except ValueError:
        raise refuse(f'"{text[:80]}" is not a quantity.', form) from None
    if not value:
        raise refuse("is zero, and a slot needs a size.", "Remove it to get the default, or give a small amount.")
    return float(value)


Cpu = Annotated[str, BeforeValidator(as_text), AfterValidator(_cpu), json_types("string", "number")]
Size = Annotated[str, BeforeValidator(as_text), AfterValidator(_size), json_types("string", "integer")]


class Amounts(Model):
    cpu: Cpu | None = None
    memory: Size | None = None
    ephemeral_storage: Size | None = Field(None, alias="ephemeral-storage")


class Container(Model):
    requests: Amounts = Amounts()
    """`cpu`, `memory` and `ephemeral-storage` to reserve. One that is left out takes its limit, or else a default."""
    limits: Amounts = Amounts()
    """The most of each that the container may use."""

    @model_validator(mode="after")
    def _requests_within_limits(self) -> Self:
        limits = self.limits.plain()
        problems = [
            Problem(f"requests.{key}", f"{asked} is above its limit of {limits[key]}.", "Lower it, or raise the limit.")
            for key, asked in self.requests.plain().items()
            if key in limits and quantity.parse(asked) > quantity.parse(limits[key])
        ]
        if problems:
            raise Refusal(*problems)
        return self

    def requests_or(self, defaults: dict[str, str]) -> dict[str, str]:
        """As in Kubernetes, a limit stands in for a missing request."""
        return defaults | self.limits.plain() | self.requests.plain()


class JobContainer(Container):
    ceiling: Amounts = Amounts()
    """How much a job may ask for with `KUBERNETES_MEMORY_REQUEST` and its kin. Without it, they are ignored."""


class JobResources(Model):
    build: JobContainer = JobContainer()
    """The job's own container. It requests 1 CPU, 2Gi of memory and 2Gi of disk by default, or 10Gi with `buildkit`."""
    helper: JobContainer = JobContainer()
    """The container that clones and uploads: 100m, 256Mi and 256Mi by default."""
    service: JobContainer = JobContainer()
    """Each service: 250m, 512Mi and 512Mi by default, or 1, 2Gi and 10Gi with `docker`."""
