"""The verdict on a manager's contact with GitLab, from metrics and log lines shaped as GitLab Runner writes them."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from warmfleet.commands.status.gitlab import Evidence, contacts

NOW = datetime(2027, 3, 16, 9, tzinfo=UTC)
TOKENS = {"linux": "aaaaaaaaa", "arm": "bbbbbbbbb"}
NO_ROUTE = 'execute JSON request: Post "https://gitlab.example.com/api/v4/jobs/request": i/o timeout'
DISABLED = 'Runner "https://gitlab.example.comaaaaaaaaa" is unhealthy and will be disabled for 1h0m0s seconds!'
FORCED = 'Runner "https://gitlab.example.comaaaaaaaaa" is not healthy, but check for a new job will be forced!'


def metrics(answered=1e6, failed=0, skipped=0, open_now=1, traces=0, runner="linux"):
    who = f'runner="{TOKENS[runner]}"'
    series = {
        f'api_request_statuses_total{{endpoint="request_job",method="post",{who},status="204"': answered,
        f'api_request_statuses_total{{endpoint="request_job",method="post",{who},status="-1"': failed,
        f'api_request_statuses_total{{endpoint="patch_trace",method="patch",{who},status="202"': traces,
        f'limit{{{who},runner_name="{runner}"': 20,
        f"request_concurrency{{{who}": open_now,
        f'worker_feed_failures_total{{{who},runner_name="{runner}"': skipped,
    }
    return "".join(f'gitlab_runner_{name},system_id="r_1"}} {value:.7g}\n' for name, value in series.items())


def in_runner_format(message, fields):
    colour, reset = "\x1b[0;33m", "\x1b[0;m"
    return f"{colour}WARNING: {message:41}{reset} " + "".join(f" {colour}{k}{reset}={v}" for k, v in fields.items())


def in_text_format(message, fields):
    pairs = {"msg": message, **fields}.items()
    return "level=warning " + " ".join(f"{k}={json.dumps(v) if ' ' in v else v}" for k, v in pairs)


def in_json_format(message, fields):
    return json.dumps({"level": "warning", "msg": message, **fields}, separators=(",", ":"))


def polls(outcome, status, *seconds_ago):
    fields = {"correlation_id": "01J", "runner": TOKENS["linux"], "runner_name": "linux", "status": status}
    return [(seconds, f"Checking for jobs... {outcome}", fields) for seconds in seconds_ago]


@pytest.fixture(params=[in_runner_format, in_text_format, in_json_format])
def log(request):
    return lambda entries: "".join(
        f"{NOW - timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}.123456789Z {request.param(message, fields)}\n"
        for seconds, message, fields in entries
    )


REFUSED = [*polls("forbidden", "403 Forbidden", 3006, 3003, 3000), (3000, DISABLED, {})]
CASES = {
    "answered after an outage": ({"answered": 1e6 + 1}, polls("failed", NO_ROUTE, 9, 6, 3), "ok", "just now"),
    "in a long poll": ({}, [], "ok", "is open"),
    "one old error": ({}, polls("failed", NO_ROUTE, 1800), "ok", "is open"),
    "one new error": ({"failed": 1}, polls("failed", NO_ROUTE, 3), "unknown", NO_ROUTE),
    "an outage that has ended": ({}, polls("failed", NO_ROUTE, 306, 303, 300), "unknown", "4 min ago"),
    "a request that hangs": ({}, polls("failed", NO_ROUTE, 1190, 590), "unknown", NO_ROUTE),
    "an old success and no route": ({"traces": 5}, polls("failed", NO_ROUTE, 90, 60, 30), "failing", NO_ROUTE),
    "GitLab is down": ({}, polls("GitLab instance currently unavailable", "503", 9, 6, 3), "failing", "503"),
    "races for jobs": ({}, polls("failed", "POST https://a.b/c: 409 Conflict", 9, 6, 3), "ok", "just now"),
    "a job since": ({}, polls("failed", NO_ROUTE, 19, 16, 13) + polls("received", "", 9), "ok", "just now"),
    "a refused token": ({"open_now": 0, "skipped": 1}, REFUSED, "failing", "after 403 Forbidden"),
    "stopped before the log begins": ({"open_now": 0, "skipped": 1}, [], "failing", "stopped asking"),
    "an old success and no request": ({"open_now": 0}, [], "unknown", "did not ask"),
    "never answered": ({"answered": 0}, [], "unknown", "not yet answered"),
}


@pytest.mark.parametrize(("after", "entries", "state", "words"), CASES.values(), ids=CASES)
def test_the_verdict_is_about_now(log, after, entries, state, words):
    contact = contacts(Evidence(metrics(), metrics(**after), log(entries)), ["linux"], NOW)["linux"]
    assert contact.state == state
    assert words in contact.reason


@pytest.mark.parametrize(
    ("entries", "state"),
    [
        ([], "unknown"),
        (REFUSED, "failing"),
        ([*REFUSED, (900, FORCED, {})], "unknown"),
        (polls("received", "", 5), "ok"),
    ],
)
def test_the_log_alone_shows_trouble_but_its_silence_proves_nothing(log, entries, state):
    assert contacts(Evidence(log=log(entries), gaps=("no metrics",)), ["linux"], NOW)["linux"].state == state


@pytest.mark.parametrize(("after", "state"), [({}, "unknown"), ({"failed": 8}, "failing"), ({"answered": 2e6}, "ok")])
def test_the_metrics_alone_count_only_when_they_rise(after, state):
    evidence = Evidence(metrics(failed=7), metrics(**{"failed": 7} | after), gaps=("no log",))
    assert contacts(evidence, ["linux"], NOW)["linux"].state == state


def test_a_race_for_a_job_is_an_answer_in_the_metrics_too():
    before, after = (metrics(failed=count).replace('status="-1"', 'status="409"') for count in (7, 8))
    assert contacts(Evidence(before, after, gaps=("no log",)), ["linux"], NOW)["linux"].state == "ok"


def test_one_runners_refused_token_does_not_mark_another(log):
    sample = metrics(open_now=0) + metrics(runner="arm")
    found = contacts(Evidence(sample, sample, log(REFUSED)), list(TOKENS), NOW)
    assert {name: contact.state for name, contact in found.items()} == {"linux": "failing", "arm": "ok"}
