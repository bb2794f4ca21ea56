"""A runner's `warm:` block: when it keeps pause pods, and how many."""

import re
from datetime import date
from functools import cache
from importlib.resources import files
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from warmfleet import quantity
from warmfleet.config import cron
from warmfleet.config.values import Count, Duration, Image, Model, Number, json_types
from warmfleet.errors import nearest, refuse
from warmfleet.incluster.schedule import DateRange

MAX_POLICIES = 50
MAX_PERIODS = 50
MAX_DATES = 500
MAX_PERIODS_IN_ALL = 10_000  # dates included; only `runnerDefaults` lets a stack file of 128 KiB reach it


def date_range(text: str) -> DateRange:
    # Pulumi spells an unquoted date out as midnight in UTC, and writes that back to the file.
    day = r"(20\d\d)-(\d\d?)-(\d\d?)(?: 00:00:00 \+0000 UTC|T00:00:00Z)?"
    ends = [re.fullmatch(day, end.strip()) for end in text.split("..", 1)]
    try:
        days = [date(*map(int, end.groups())) for end in ends if end]
    except ValueError:
        days = []
    if len(days) != len(ends):
        raise refuse(
            f'"{text[:80]}" is not a date.', "Write a day as 2027-12-24, or a range as 2027-12-24..2027-12-31."
        )
    if days[0] > days[-1]:
        raise refuse(f'"{text}" ends before it begins.', "Put the earlier day first, and check the years.")
    return days[0], days[-1]


@cache
def _zones() -> frozenset[str]:
    return frozenset(files("tzdata").joinpath("zones").read_text().split())


def _timezone(name: str) -> str:
    if name not in _zones():
        cities = {zone.rpartition("/")[2]: zone for zone in sorted(_zones())}
        match = nearest(name, _zones(), 0.8) or cities.get(nearest(name, cities, 0.8) or "")
        fix = f'Did you mean "{match}"?' if match else "Use an IANA name, such as Europe/Paris or America/New_York."
        raise refuse(f'"{name[:80]}" is not a time zone.', fix)
    return name


def _dates(text: str) -> str:
    first, last = date_range(text)
    return str(first) if first == last else f"{first}..{last}"


def _rate(value: object) -> float:
    """A bare 90 or 1 could be a share or a percentage, so it is refused and not guessed at."""
    text = str(value).strip()
    form = "Write the share of jobs that should find a node ready, as 90% or 0.9."
    if not (match := re.fullmatch(r"(\d{1,9}(?:\.\d{0,20})?|\.\d{1,20})\s?(%?)", text)):
        raise refuse(f'"{text[:80]}" is not a rate.', form)
    number, percent_sign = match.groups()
    rate = float(f"{number}e-2" if percent_sign else number)  # Dividing by 100 could add a rounding error.
    if rate == 0:
        raise refuse(f"{text} asks for no warm starts.", "Remove rate to keep no slots, or write one such as 90%.")
    if rate == 1 or (rate == 100 and not percent_sign):
        fix = "Write 99% or less. To have every slot warm, give a policy an idleCount as high as concurrent."
        raise refuse(f"{text} asks that no job ever waits, which no forecast can promise.", fix)
    if rate > 1:
        meant = f"Did you mean {number}%?" if rate < 100 and not percent_sign else form
        raise refuse(f"{text} is more than all jobs.", meant)
    if rate < 0.01 and percent_sign:
        raise refuse(f"{text} is less than one job in a hundred.", f"Did you mean {rate * 10_000:g}%?")
    return rate


Rate = Annotated[float, BeforeValidator(_rate), json_types("number", "string")]
TimeZone = Annotated[str, AfterValidator(_timezone)]
Cron = Annotated[str, AfterValidator(lambda text: cron.period(text).cron)]
Dates = Annotated[list[Annotated[str, AfterValidator(_dates)]], Field(max_length=MAX_DATES)]


class Policy(Model):
    periods: list[Cron] = Field([], max_length=MAX_PERIODS)
    """Cron expressions for the minutes that the policy covers. Any one will do, and none means always."""
    timezone: TimeZone | None = None
    """The zone of its periods and dates, if not that of `warm`."""
    idle_count: Count = 0
    """How many slots to keep warm."""
    idle_time: Duration = "0s"
    """How long the count stays up after fewer are wanted."""
    scale_factor: Number = 0
    """Keep this many slots for each pending or running job, if that is more than `idleCount`."""
    scale_factor_limit: Count = 0
    """The most that `scaleFactor` may ask for. 0 is no limit."""
    dates: Dates = []
    """Apply only on these days, each written as `2027-03-16` or `2027-12-24..2027-12-31`."""
    except_dates: Dates = []
    """Do not apply on these days, nor on the `exceptDates` of `warm`."""


class Warm(Model):
    rate: Rate | None = None
    """The share of jobs that should find a node ready, as `90%` or `0.9`. The fleet learns how many slots it takes."""
    timezone: TimeZone = "UTC"
    """The IANA zone of the policies."""
    except_dates: Dates = []
    """Days on which no policy applies, each written as `2027-07-05` or `2027-12-24..2027-12-31`."""
    max_pods: Count = 0
    """A cap on what `rate` or any policy asks for. 0 is no cap."""
    lead_time: Duration = "3m"
    """How early the count rises, so that nodes are up when a window opens. It never drops early."""
    services: Annotated[Count, Field(le=20)] | None = None
    """How many service containers a slot covers: 0 by default, or 1 with `docker`."""
    prepull: bool | list[Image] = False
    """Have pause pods pull the runner's image and the helper's. A list names more images to pull."""
    policies: list[Policy] = Field([], max_length=MAX_POLICIES)
    """As in GitLab, the last one that matches wins, and no match means no pause pods. With `rate`, they are a floor."""

    @field_validator("lead_time")
    @classmethod
    def _at_most_two_hours(cls, text: str) -> str:
        if quantity.seconds(text) > 7200:
            raise refuse(
                f"{text} is over the limit of 2h.", "A node boots in minutes. Open the period earlier instead."
            )
        return text
