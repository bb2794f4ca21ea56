"""One note on the merge request, with a part for each stack. It describes one commit: the latest."""

import re
import sys
from collections.abc import Mapping
from urllib.parse import quote

import gitlab

from warmfleet.errors import Problem
from warmfleet.live import https
from warmfleet.text import markdown

TOKEN = "WARMFLEET_NOTE_TOKEN"
_PIPELINE = ("CI_SERVER_URL", "CI_MERGE_REQUEST_PROJECT_ID", "CI_MERGE_REQUEST_IID", "CI_COMMIT_SHA")
_MARK = "<!-- warmfleet review -->"
_PART = re.compile(r"^<!-- stack (\S+) at (\S+) -->\n\n(.*?)\n\n(?=<!-- )", re.MULTILINE | re.DOTALL)


def post(stack: str, review: str, environment: Mapping[str, str]) -> bool:
    """Write the note, and say on standard error how that went. False if it should have been written and was not."""
    if not environment.get(TOKEN, "").strip():
        _say(f"{TOKEN} is not set, so no note is written. The review is on standard output.")
        return True
    if missing := [name for name in _PIPELINE if not environment.get(name)]:
        _say(f"needs a merge request's pipeline, and {missing[0]} is not set.", "Run it there, or leave it out.")
        return False
    try:
        _say(_write(stack, review, environment))
    except gitlab.GitlabError as error:
        fix = f"{TOKEN} must be a live project access token with the Reporter role and the api scope."
        status = error.response_code
        cause = f"GitLab answered {status or 'with something other than its API'}."
        _say(cause, fix if status in (401, 403, 404) else "")
        return False
    except (OSError, ValueError) as error:  # The error is never quoted, as it may repeat the token.
        _say(f"GitLab cannot be reached ({type(error).__name__}).", f"Check CI_SERVER_URL and {TOKEN}.")
        return False
    return True


def _write(stack: str, review: str, environment: Mapping[str, str]) -> str:
    url, project, number, commit = (environment[name] for name in _PIPELINE)
    # A merged results pipeline runs on a commit that is on no branch.
    commit = environment.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or commit
    # The token is given as a bearer token, since one of those is not sent on to another host after a redirect.
    api = gitlab.Gitlab(
        url,
        oauth_token=environment[TOKEN].strip(),
        ssl_verify=environment.get("CI_SERVER_TLS_CA_FILE") or True,
        session=https.session(),
        timeout=30,
        keep_base_url=True,
    )
    api.auth()
    assert api.user
    request = api.projects.get(project, lazy=True).mergerequests.get(number)
    if request.sha != commit:
        return "the merge request has a later commit, so the note is left to that one's pipeline."
    notes = request.notes.list(iterator=True, per_page=100, order_by="created_at", sort="asc")
    ours = next((each for each in notes if each.author["id"] == api.user.id and each.body.startswith(_MARK)), None)
    body = _body(ours.body if ours else "", quote(stack, safe=""), commit, review)
    if not ours:
        request.notes.create({"body": body})
    elif ours.body != body:
        request.notes.update(ours.id, {"body": body})
    return f"the note on merge request {number} is up to date."


def _body(before: str, stack: str, commit: str, review: str) -> str:
    parts = {name: part for name, reviewed, part in _PART.findall(before) if reviewed == commit} | {stack: review}
    share = markdown.NOTE_LIMIT // len(parts) - 1000
    blocks = [f"<!-- stack {name} at {commit} -->\n\n{markdown.cut(parts[name], share)}" for name in sorted(parts)]
    return "\n\n".join([_MARK, *blocks, "<!-- end -->", f"_For commit_ {commit}"])


def _say(cause: str, fix: str = "") -> None:
    print(Problem("--note", cause, fix), file=sys.stderr)
