"""GitLab's dialect of cron: five fields that say which minutes a period covers."""

import re
from functools import cache

from croniter import CroniterError, croniter

from warmfleet.errors import refuse
from warmfleet.incluster.schedule import FIELDS, Period

_VALUE = r"(?:\d{1,2}|[a-z]{3})"
_ITEM = rf"(?:\*|{_VALUE}(?:-{_VALUE})?)(?:/\d{{1,2}})?"
_FORM = 'Write minute, hour, day, month and weekday, as in "* 7-20 * * mon-fri" for 07:00 to 20:59 on weekdays.'
_LONGEST_MONTHS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)


@cache
def period(text: str) -> Period:
    fields = text.lower().split()
    allowed = []
    if len(text) <= 500 and len(fields) == len(FIELDS):
        allowed = [_values(field, name) for field, name in zip(fields, FIELDS, strict=True)]
    if not allowed or not all(allowed):
        raise refuse(f'"{text[:80]}" is not a cron period.', _FORM)
    result = Period(" ".join(fields), *allowed)
    if result.days != FIELDS["days"] and result.weekdays != FIELDS["weekdays"]:
        raise refuse(
            f'"{text}" limits both the day of the month and the weekday, and cron programs differ on what that means.',
            "Write two periods for either of them, or use dates for particular days.",
        )
    if all(min(result.days) > _LONGEST_MONTHS[month - 1] for month in result.months):
        raise refuse(f'"{text}" can never match: no such month has that day.', "Correct the day or the month.")
    return result


@cache
def _values(field: str, name: str) -> frozenset[int]:
    """What one field allows, or nothing if it is malformed. It is cached, as croniter is slow and fields recur."""
    # croniter also takes L and #, which GitLab does not.
    if not re.fullmatch(rf"{_ITEM}(?:,{_ITEM})*", field):
        return frozenset()
    try:
        expanded, _ = croniter.expand(" ".join(_single_values(field) if each == name else "*" for each in FIELDS))
    except CroniterError:
        return frozenset()
    values = expanded[list(FIELDS).index(name)]
    return FIELDS[name] if values == ["*"] else frozenset(map(int, values))


def _single_values(field: str) -> str:
    """The field with each range such as `7-7` written as `7`, since croniter would read it as the whole cycle."""

    def single(item: str) -> str:
        first, dash, last = item.partition("/")[0].partition("-")
        return first if dash and first.lstrip("0") == last.lstrip("0") else item

    return ",".join(map(single, field.split(",")))
