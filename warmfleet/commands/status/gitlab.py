"""Is the manager getting through to GitLab? Neither its metrics nor its log can tell alone.

The metrics count every answer to a request for a job, but since the process began, so only a rise
says anything about now. And GitLab holds an idle request open for up to 50 seconds, so there may be
no rise. The log has the time of every failed request, but not of a "no job for you".
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from warmfleet.live.objects import plain
from warmfleet.text.words import span

# Three 403s in a row stop a runner's requests for up to an hour, in silence.
LOG_SECONDS = 3660
# A request that hangs fails after ten minutes, so a shorter silence proves nothing.
_QUIET = timedelta(minutes=11)
# A runner asks every few seconds, and gives up on a connection after thirty.
_JUST_NOW = timedelta(seconds=60)
_FAILURES_THAT_COUNT = 3
# A job, no job, and a job that another request took first. The runner logs the last of these as a failure.
_ANSWERS = ("201", "204", "409")

_SAMPLE = re.compile(r"^gitlab_runner_(\w+)\{(.*)\} (\d[\d.e+]*)$", re.MULTILINE)
_LOG_LINE = re.compile(r"^(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)) (.*)", re.MULTILINE)  # with the kubelet's time
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_POLL = re.compile(r"Checking for jobs\.\.\. ?(received|no content|forbidden|failed|client error|GitLab instance)")
_PAUSE = re.compile(r"(is unhealthy and will be disabled)|check for a new job will be forced")
# A field in any of the runner's three log formats. The default format quotes nothing, and puts `status` last.
_FIELD = re.compile(r'\b(runner|runner_name|status)(?:=|":)(?:"((?:\\.|[^"\\])*)"|((?<=status=).*|\S+))')


@dataclass(frozen=True)
class Evidence:
    before: str = ""  # /metrics
    after: str = ""  # the same, a few seconds later
    log: str | None = None
    gaps: tuple[str, ...] = ()  # why any of these is missing


@dataclass(frozen=True)
class Contact:
    state: Literal["ok", "failing", "unknown"]
    reason: str


@dataclass
class _Logged:
    """What the log says of one runner."""

    success: datetime | None = None
    failures: list[datetime] = field(default_factory=list)  # since the last success
    error: str = ""
    stopped: bool = False  # it has stopped asking for jobs


def contacts(evidence: Evidence, runners: list[str], now: datetime) -> dict[str, Contact]:
    before, after, logged = _counts(evidence.before), _counts(evidence.after), _logged(evidence.log or "")
    return {name: _contact(evidence, after[name], after[name] - before[name], logged[name], now) for name in runners}


def _contact(evidence: Evidence, total: Counter[str], rise: Counter[str], log: _Logged, now: datetime) -> Contact:
    """`total` is the runner's `_counts` in the later metrics, and `rise` is how they grew from the earlier ones."""
    recent = [moment for moment in log.failures if now - moment < _QUIET]
    if rise["answered"]:
        return Contact("ok", "GitLab answered just now")
    if rise["skipped"] or (log.stopped and not total["open"]):
        cause = f"after {log.error}" if log.error else "as it does when GitLab refuses a token three times"
        return Contact("failing", f"the manager has stopped asking for jobs for up to an hour, {cause}")
    if len(recent) >= _FAILURES_THAT_COUNT and now - recent[-1] < _JUST_NOW:
        return Contact("failing", f"requests for jobs keep failing: {log.error}")
    if rise["failed"] and evidence.log is None:
        return Contact("failing", "a request for a job failed just now")
    if recent:
        return Contact("unknown", f"no answer seen since a request failed {span(now - recent[-1])} ago: {log.error}")
    if log.success and now - log.success < _JUST_NOW:
        return Contact("ok", "GitLab answered just now")
    if evidence.gaps:
        return Contact("unknown", ", and ".join(evidence.gaps))
    if total["open"] and total["answered"]:
        return Contact("ok", f"a request for a job is open, and none has failed for {span(_QUIET)}")
    if total["open"]:
        return Contact("unknown", "GitLab has not yet answered a request for a job")
    return Contact("unknown", "the manager did not ask for a job just now, as when a runner is at its limit")


def _counts(metrics: str) -> defaultdict[str, Counter[str]]:
    """For each runner: the requests that were answered, failed, were skipped and are open."""
    names = {}  # most series name a runner by the start of its token alone
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for series, text, value in _SAMPLE.findall(metrics):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', text))
        token = labels.get("runner", "")
        if "runner_name" in labels:
            names[labels["runner_name"]] = token
        if series == "api_request_statuses_total" and labels.get("endpoint") == "request_job":
            counts[token]["answered" if labels.get("status") in _ANSWERS else "failed"] += int(float(value))
        elif kind := {"worker_feed_failures_total": "skipped", "request_concurrency": "open"}.get(series):
            counts[token][kind] += int(float(value))
    return defaultdict(Counter, {name: counts[token] for name, token in names.items()})


def _logged(log: str) -> defaultdict[str, _Logged]:
    runners: defaultdict[str, _Logged] = defaultdict(_Logged)
    by_token = {}  # The line that stops or restarts a runner names it only by the start of its token.
    for stamp, line in _LOG_LINE.findall(_COLOUR.sub("", log)):
        if poll := _POLL.search(line):
            fields = {key: quoted.replace('\\"', '"') or bare for key, quoted, bare in _FIELD.findall(line)}
            runner = by_token[fields.get("runner", "?")] = runners[fields.get("runner_name", "")]
            if poll[1] in ("received", "no content") or "409 Conflict" in fields.get("status", ""):
                runner.success, runner.failures, runner.stopped = datetime.fromisoformat(stamp), [], False
            else:
                runner.failures.append(datetime.fromisoformat(stamp))
                runner.error = plain(fields.get("status") or poll[1])
        elif pause := _PAUSE.search(line):
            for token, runner in by_token.items():
                if token in line:
                    runner.stopped = bool(pause[1])
    return runners
