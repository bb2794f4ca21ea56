"""Job history from GitLab's REST API. python-gitlab follows the pages, and waits as long as a 429 asks."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import quote

import gitlab
import requests
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from warmfleet.config.stack import Stack
from warmfleet.errors import Refusal, refuse
from warmfleet.live import https
from warmfleet.replay.history import MAX_JOBS, Job
from warmfleet.text.words import counted

TOKEN_VARIABLE = "GITLAB_TOKEN"
# Paging by offset stops at 50,000 jobs. A GitLab that has no keyset paging here ignores the request for it.
_NEWEST_FIRST = {"pagination": "keyset", "order_by": "id", "sort": "desc"}
_MAKE_A_TOKEN = f"Set {TOKEN_VARIABLE} to an access token with the read_api scope. A runner's token will not do."


class Wanted(NamedTuple):
    projects: list[str]
    groups: list[str]
    runner_ids: list[int]  # with projects or groups, these narrow them down


class _Listing(NamedTuple):
    kind: str
    name: str
    optional: bool = False  # true for a group's project, which may have CI turned off

    @property
    def path(self) -> str:
        return f"/{self.kind}s/{quote(self.name.strip('/'), safe='')}"


def fetch(stack: Stack, wanted: Wanted, since: datetime) -> tuple[list[Job], list[str]]:
    """The finished jobs that were created since then, and notes for the user."""
    jobs: dict[int, Job] = {}  # by ID: listings can overlap, and a new job shifts the pages
    closed = 0
    span = datetime.now(UTC) - since
    columns = TextColumn("Fetching jobs"), BarColumn(), TaskProgressColumn(), TextColumn("{task.fields[jobs]:,} found")
    with _client(stack) as client, Progress(*columns, console=Console(stderr=True)) as progress:
        listings = _listings(client, wanted)
        task = progress.add_task("", total=len(listings), jobs=0)
        for done, listing in enumerate(listings):
            try:
                for record in _pages(client, f"{listing.path}/jobs", _NEWEST_FIRST):
                    if (created := datetime.fromisoformat(record["created_at"])) < since:
                        break
                    if (job := _job(record)) and (listing.kind == "runner" or _ran_on(record, wanted.runner_ids)):
                        jobs[record["id"]] = job
                    if len(jobs) > MAX_JOBS:
                        raise refuse(f"GitLab has over the limit of {MAX_JOBS:,} jobs.", "Lower --weeks.")
                    progress.update(task, completed=done + 1 - (created - since) / span, jobs=len(jobs))
            except gitlab.GitlabHttpError as error:
                if not (listing.optional and error.response_code in (403, 404)):
                    raise _refusal(error, listing) from None
                closed += 1
            progress.update(task, completed=done + 1)
    notes = [f"Left out {counted(closed, 'project')} whose jobs the token may not read."] if closed else []
    if not wanted.runner_ids:
        notes.append("These are the jobs of every runner. Add --runner-id to keep only one's.")
    elif not (wanted.projects or wanted.groups):
        notes.append("GitLab lists a runner's jobs only from projects that the token may read, so some may be missing.")
    return list(jobs.values()), notes


def _job(record: dict[str, Any]) -> Job | None:
    """The job, or None if it never ran. It needs a node once it is queued, which may be long after it is created."""
    if not (record.get("started_at") and record.get("finished_at")) or record.get("duration") is None:
        return None
    queued = datetime.fromisoformat(record["started_at"]).timestamp() - (record.get("queued_duration") or 0)
    pipeline = record.get("pipeline") or {}
    labels = pipeline.get("project_id"), pipeline.get("id"), record.get("name")
    return Job(round(queued, 3), max(0.0, record["duration"]), *(str(each or "") for each in labels))


def _ran_on(record: dict[str, Any], runner_ids: list[int]) -> bool:
    return not runner_ids or (record.get("runner") or {}).get("id") in runner_ids


def _listings(client: gitlab.Gitlab, wanted: Wanted) -> list[_Listing]:
    if not (wanted.projects or wanted.groups):
        return [_Listing("runner", str(each)) for each in wanted.runner_ids]
    listings = [_Listing("project", name) for name in wanted.projects]
    for group in (_Listing("group", name) for name in wanted.groups):
        query = {"include_subgroups": "true", "with_shared": "false", "simple": "true"}
        try:
            projects = _pages(client, f"{group.path}/projects", query)
            listings += [_Listing("project", str(project["id"]), optional=True) for project in projects]
        except gitlab.GitlabHttpError as error:
            raise _refusal(error, group) from None
    return listings


def _pages(client: gitlab.Gitlab, path: str, query: dict[str, str]) -> Iterator[dict[str, Any]]:
    # A long fetch should outlive a 502. Six tries take seconds, so a wrong address is still soon reported.
    yield from client.http_list(path, {**query, "per_page": 100}, iterator=True, max_retries=6)


@contextmanager
def _client(stack: Stack) -> Iterator[gitlab.Gitlab]:
    """No error quotes the server or the libraries, since either might repeat the token."""
    token, url = os.environ.get(TOKEN_VARIABLE, "").strip(), stack.gitlab_url
    if not url:
        fix = "Set it, pass --jobs CSV, or give no source to use the deployed fleet's own history."
        raise refuse("is not set, so there is no GitLab to fetch jobs from.", fix, at="gitlabUrl")
    if not re.fullmatch(r"[!-~]+", token):
        raise refuse("does not hold a token." if token else "is not set.", _MAKE_A_TOKEN, at=TOKEN_VARIABLE)
    # The token goes to gitlabUrl alone, whatever host a link or a redirect names.
    client = gitlab.Gitlab(
        url,
        token,
        session=https.session(stack.gitlab_ca),
        timeout=60,
        retry_transient_errors=True,
        keep_base_url=True,
    )
    client.session.max_redirects = 0
    try:
        with client:
            yield client
    except Refusal:
        raise
    except gitlab.GitlabAuthenticationError:
        raise refuse(f"{url} does not accept it.", _MAKE_A_TOKEN, at=TOKEN_VARIABLE) from None
    except requests.TooManyRedirects:
        fix = "Check its scheme and host, and whether the project has moved."
        raise refuse(f"{url} answered with a redirect.", fix, at="gitlabUrl") from None
    except requests.exceptions.SSLError:
        raise refuse(f"{url} has a certificate that we cannot trust.", "Set gitlabCa.", at="gitlabUrl") from None
    except requests.RequestException:
        fix = "Check the address and your network, or pass --jobs CSV."
        raise refuse(f"{url} cannot be reached.", fix, at="gitlabUrl") from None
    except (gitlab.GitlabError, KeyError, TypeError, ValueError):
        raise refuse(f"{url} did not answer as GitLab's API does.", "Check the address.", at="gitlabUrl") from None


def _refusal(error: gitlab.GitlabHttpError, listing: _Listing) -> Refusal:
    what = f'{listing.kind} "{listing.name[:200]}"'
    match error.response_code:
        case 403 if listing.kind == "runner":
            fix = "That takes a Maintainer of its group, or an administrator for an instance runner. Or add --group."
            return refuse(f"The token may not read the jobs of {what}.", fix)
        case 403:
            return refuse(f"The token may not read the jobs of {what}.", "It needs read_api, and a role that may.")
        case 404:
            return refuse(f"GitLab has no {what} that the token can see.", "Give its full path or its ID.")
        case 429:
            return refuse(f"GitLab keeps limiting the rate of requests for {what}.", "Try later, or lower --weeks.")
    return refuse(f"GitLab answered {error.response_code} for {what}.", "Try again later.")
