"""Against a stand-in for GitLab on loopback, written from its docs of the jobs, runners and groups APIs."""

import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from warmfleet.commands.tune.sources import gitlab_jobs
from warmfleet.commands.tune.sources.gitlab_jobs import Wanted
from warmfleet.config import stack_file
from warmfleet.errors import Refusal
from warmfleet.fleet.resolve import resolve

TOKEN = "made-up-access-token"
NOW = datetime.now(UTC).replace(microsecond=0)


def record(number, hours_ago, runner=7, **fields):
    """Created with its pipeline, queued ten minutes later, and started 30 s after that."""
    created = NOW - timedelta(hours=hours_ago)
    times = {"created_at": 0, "started_at": 630, "finished_at": 750}
    stamps = {key: f"{created + timedelta(seconds=s):%Y-%m-%dT%H:%M:%S}.000Z" for key, s in times.items()}
    stamps |= {"name": "rspec, 1/2", "pipeline": {"id": 31, "project_id": 5}}
    return {"id": number, **stamps, "queued_duration": 30.0, "duration": 120.0, "runner": {"id": runner}} | fields


def job(hours_ago):
    return (NOW - timedelta(hours=hours_ago)).timestamp() + 600, 120, "5", "31", "rspec, 1/2"


def every_hour(count):
    return [record(10_000 - hours, hours) for hours in range(1, count + 1)]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        path, query = url.path.removeprefix("/api/v4"), dict(parse_qsl(url.query))
        self.server.asked.append((path, query))
        if self.headers["PRIVATE-TOKEN"] != TOKEN:
            return self.answer(401, {"message": f"401 Unauthorized: {self.headers['PRIVATE-TOKEN']}"})
        if failure := self.server.failures.get(len(self.server.asked)):
            return self.answer(failure[0], {"message": "Retry later"}, failure[1])
        items = self.server.listings.get(path, 404)
        if isinstance(items, int):
            return self.answer(items, {"message": str(items)})
        size = min(100, int(query.get("per_page", 20)))
        if path.startswith("/projects") and query.get("pagination") == "keyset":
            items = [item for item in items if item["id"] < int(query.get("cursor", 10**9))]
            following = {"cursor": items[size - 1]["id"]} if len(items) > size else None
        else:
            page = int(query.get("page", 1))
            items = items[(page - 1) * size :]
            following = {"page": page + 1} if len(items) > size else None
        link = f'<{self.server.url}{url.path}?{urlencode(query | (following or {}))}>; rel="next"'
        return self.answer(200, items[:size], {"Link": link} if following else {})

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for key, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def gitlab(monkeypatch):
    monkeypatch.setenv("GITLAB_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.listings, server.failures, server.asked = {}, {}, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def sleeps(monkeypatch):
    slept = []
    monkeypatch.setattr("gitlab.utils.time.sleep", slept.append)
    return slept


@pytest.fixture
def fetch(gitlab, stack, sleeps):
    def run(projects=(), groups=(), runner_ids=(), hours=1000):
        settings = resolve(stack_file.read(stack(gitlabUrl=gitlab.url))).stack
        return gitlab_jobs.fetch(settings, Wanted(projects, groups, runner_ids), NOW - timedelta(hours=hours))

    return run


@pytest.mark.parametrize(
    ("path", "wanted"),
    [("/projects/acme%2Fapp/jobs", {"projects": ["acme/app"]}), ("/runners/7/jobs", {"runner_ids": [7]})],
)
def test_pages_are_followed_back_to_the_oldest_day_and_no_further(gitlab, fetch, path, wanted):
    gitlab.listings[path] = every_hour(600)
    assert fetch(**wanted, hours=250)[0] == [job(hours) for hours in range(1, 251)]
    assert [(query["order_by"], query["sort"]) for _, query in gitlab.asked] == [("id", "desc")] * 3


def test_jobs_that_never_ran_are_unfinished_or_ran_elsewhere_are_left_out(gitlab, fetch):
    skipped = record(3, 2, started_at=None, duration=None, queued_duration=None) | {"runner": None}
    gitlab.listings["/projects/1/jobs"] = [record(4, 1, finished_at=None), skipped, record(2, 3, 8), record(1, 4)]
    assert fetch(projects=["1"], runner_ids=[7]) == ([job(4)], [])


def test_a_group_gives_each_of_its_projects_jobs_once(gitlab, fetch):
    gitlab.listings = {
        "/groups/acme/projects": [{"id": 1}, {"id": 2}, {"id": 3}],
        "/projects/1/jobs": [record(1, 1)],
        "/projects/2/jobs": 403,
        "/projects/3/jobs": [record(2, 2)],
    }
    jobs, notes = fetch(projects=["1"], groups=["acme"])
    assert jobs == [job(1), job(2)]
    assert notes[0] == "Left out 1 project whose jobs the token may not read."
    assert gitlab.asked[0][1]["include_subgroups"] == "true"


def test_a_runners_jobs_need_a_higher_role(gitlab, fetch):
    gitlab.listings["/runners/7/jobs"] = 403
    with pytest.raises(Refusal, match="Maintainer of its group"):
        fetch(runner_ids=[7])


def test_a_rate_limit_is_waited_out_and_a_bad_gateway_tried_again(gitlab, fetch, sleeps):
    gitlab.listings["/runners/7/jobs"] = every_hour(250)
    gitlab.failures = {2: (429, {"Retry-After": "42"}), 4: (502, {})}
    assert len(fetch(runner_ids=[7])[0]) == 250
    assert sleeps[0] == 42


@pytest.mark.parametrize(
    ("answer", "message"),
    [(403, "may not read"), (404, 'no project "app"'), (429, "keeps limiting"), (500, "500"), ([{}], "did not answer")],
)
def test_a_failure_names_its_cause(gitlab, fetch, answer, message):
    gitlab.listings["/projects/app/jobs"] = answer if isinstance(answer, int) else [{"id": 1}]
    with pytest.raises(Refusal, match=message):
        fetch(projects=["app"])


def test_a_redirect_is_not_followed_with_the_token(gitlab, fetch):
    gitlab.failures = {1: (302, {"Location": f"{gitlab.url}/elsewhere"})}
    with pytest.raises(Refusal, match="redirect"):
        fetch(runner_ids=[7])
    assert len(gitlab.asked) == 1


@pytest.mark.parametrize(
    ("token", "message"), [("", "is not set"), ("wrong-secret", "does not accept"), ("a\nsecret", "does not hold")]
)
def test_a_bad_token_is_never_shown(gitlab, stack, tune, monkeypatch, token, message):
    monkeypatch.setenv("GITLAB_TOKEN", token)
    status, out, err = tune(stack(gitlabUrl=gitlab.url), "--runner-id", 7)
    assert (status, out) == (1, "")
    assert message in err and "secret" not in err


def test_saved_jobs_never_overwrite_the_stack_file(gitlab, stack, tune):
    gitlab.listings["/runners/7/jobs"] = every_hour(400)
    path = stack(gitlabUrl=gitlab.url)
    before = path.read_bytes()
    status, _, err = tune(path, "--runner-id", 7, "--save-jobs", path)
    assert status == 1 and "--save-jobs: would overwrite" in err
    assert path.read_bytes() == before


def test_saved_jobs_tune_as_the_fetched_ones_did(gitlab, stack, tune, tmp_path):
    gitlab.listings["/runners/7/jobs"] = every_hour(400)
    path, saved = stack(gitlabUrl=gitlab.url), tmp_path / "saved.csv"
    status, out, err = tune(path, "--runner-id", 7, "--save-jobs", saved)
    assert status == 0 and "400 found" in err and TOKEN not in out + err
    again = tune(path, "--jobs", saved)
    assert again[1] == out and again[2] in err
    assert "only from projects that the token may read" in err
