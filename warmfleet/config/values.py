"""The base of every model, and the kinds of value that they share."""

import re
import unicodedata
from collections.abc import Container
from itertools import chain, count
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator
from pydantic.alias_generators import to_camel

from warmfleet import quantity
from warmfleet.errors import refuse


class Model(BaseModel):
    """camelCase in YAML, snake_case in Python. An unknown key is an error, and an empty one is unset."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        allow_inf_nan=False,
        defer_build=True,
        extra="forbid",
        frozen=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {} if data is None else data
        known = {field.alias for field in cls.model_fields.values()}
        return {key: value for key, value in data.items() if value not in (None, "") or key not in known}

    def plain(self, *, by_alias: bool = True) -> dict[str, Any]:
        """The keys that are set, spelt as Kubernetes takes them or, without the aliases, as config.toml does."""
        return self.model_dump(mode="json", by_alias=by_alias, exclude_defaults=True)


def matching(pattern: str, what: str, form: str) -> AfterValidator:
    """A check of a string's form, whose error says what the form is."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise refuse(f'"{text[:80]}" is not {what}.', form)
        return text

    return AfterValidator(check)


def json_types(*types: str) -> WithJsonSchema:
    return WithJsonSchema({"type": list(types)})


def as_text(value: object) -> object:
    """Turns YAML's `true` and `2` into the strings that Kubernetes wants, and leaves any other value alone."""
    return str(value).lower() if isinstance(value, bool | int | float) else value


def as_name(text: str) -> str:
    """Any text as a `Name` for a runner or a pool. The name is empty if nothing of the text can be used."""
    unaccented = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = re.sub(r"[^a-z0-9]+", "-", unaccented.lower())[:40].strip("-")
    return f"ci-{name}" if name[:1].isdigit() else name


def unused_name(name: str, taken: Container[str]) -> str:
    """The name, with a number after it if it is taken."""
    return next(each for each in chain([name], (f"{name}-{number}" for number in count(2))) if each not in taken)


def _label_text(value: object) -> object:
    if isinstance(value, float):
        raise refuse(f"YAML reads this as the number {value}, which may not be what you typed.", "Put it in quotes.")
    if isinstance(value, str):  # Pulumi spells out an unquoted date
        return value.removesuffix(" 00:00:00 +0000 UTC")
    return "" if value is None else as_text(value)


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise refuse("must be a number, not true or false.")
    return value


def _duration(text: str) -> str:
    try:
        seconds = quantity.seconds(text)
    except ValueError:
        raise refuse(f'"{text[:80]}" is not a duration.', "Give it a unit, as in 90s, 10m or 1h30m.") from None
    if seconds > 7 * 86400:
        raise refuse(f"{text} is over the limit of a week.", "Use 168h or less.")
    return text


_LABEL = r"[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?"
_LABEL_FORM = "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"

Count = Annotated[int, Field(ge=0, le=100_000), BeforeValidator(_not_a_switch)]
Number = Annotated[float, Field(ge=0, le=100_000), BeforeValidator(_not_a_switch)]
Duration = Annotated[str, BeforeValidator(as_text), AfterValidator(_duration), json_types("string", "integer")]
Name = Annotated[
    str,
    matching(
        r"[a-z](?:[a-z0-9-]{0,61}[a-z0-9])?|[0-9](?:[a-z0-9-]{0,61}[a-z0-9])",
        "a usable name",
        "Use up to 63 lower-case letters, digits and '-', with a letter or digit at each end.",
    ),
]
LabelKey = Annotated[
    str,
    matching(
        rf"(?:[a-z0-9](?:[a-z0-9.-]{{0,251}}[a-z0-9])?/)?{_LABEL}",
        "a label key",
        f"Use {_LABEL_FORM}, after an optional prefix such as example.com/.",
    ),
]
LabelValue = Annotated[
    str,
    BeforeValidator(_label_text),
    matching(f"(?:{_LABEL})?", "a label value", f"Use {_LABEL_FORM}."),
    json_types("string", "boolean", "integer"),
]
Labels = dict[LabelKey, LabelValue]
Image = Annotated[str, matching(r"[\w${][\w.:/@${}-]{0,500}", "an image", "Write it as registry/path:tag.")]
Zone = Annotated[str, matching(r"[a-z]+-[a-z]+\d+-[a-z0-9]+", "a zone", "Write it as in us-central1-a.")]
