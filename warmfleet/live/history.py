"""Reading the history that a fleet's watcher keeps."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from pydantic_core import from_json

from warmfleet.errors import refuse
from warmfleet.fleet.names import ROLE_LABEL
from warmfleet.incluster import history
from warmfleet.incluster.history import Job, Page, Tables
from warmfleet.live.api import Api, Json

RIGHTS = "Reading the history takes the rights to list namespaces, and ConfigMaps in the manager's namespace."

_Read = TypeVar("_Read")


def pages(api: Api, fleet: str) -> Iterator[Page]:
    """The history's pages, oldest first and unpacked one by one. A damaged page is left out, and shows as a gap."""
    return _read(_stored(api, fleet), history.unpack)


def tables(api: Api, fleet: str) -> Iterator[Tables]:
    """The same pages as columns, newest first, through a parser that is twice as quick as Python's."""
    return _read(_stored(api, fleet)[::-1], lambda page: history.tables(page, from_json))


def jobs(api: Api, fleet: str) -> Iterator[Job]:
    """Every job once: first those that have ended, roughly as they ended, and then those that had not when saved."""
    page = None
    for page in pages(api, fleet):
        yield from page.jobs
    if page:
        yield from page.unfinished.values()


def _stored(api: Api, fleet: str) -> list[Json]:
    found = api.items(f"/api/v1/namespaces/{fleet}/configmaps", labelSelector=f"{ROLE_LABEL}=history")
    return sorted(found, key=history.number_of)


def _read(stored: list[Json], unpack: Callable[[Json], _Read]) -> Iterator[_Read]:
    for config_map in stored:
        try:
            yield unpack(config_map)
        except history.TooNewError:
            raise refuse("the fleet's history was written by a later release.", "Upgrade warmfleet.") from None
        except history.DamagedError:
            continue
