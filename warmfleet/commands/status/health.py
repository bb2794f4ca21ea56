"""What in a fleet's state is unhealthy, and what to do about it."""

import shlex
from collections.abc import Iterator

from warmfleet.commands.status import scaler
from warmfleet.commands.status.report import Report, by_contact
from warmfleet.errors import Problem
from warmfleet.live import objects
from warmfleet.live.objects import PATIENCE
from warmfleet.text.words import counted, span


def problems(report: Report) -> Iterator[Problem]:
    yield from _deploy_problems(report)
    yield from _manager_problems(report)
    yield from _need_problems(report)
    yield from _gitlab_problems(report)
    yield from _scaler_problems(report)
    yield from _watcher_problems(report)
    yield from _runner_problems(report)


def _deploy_problems(report: Report) -> Iterator[Problem]:
    if (last := report.unfinished_deploy) and last.failure:
        cause = "the last one failed at the token check, so the manager still has its old settings."
        yield Problem("deploy", cause, last.failure)


def _need_problems(report: Report) -> Iterator[Problem]:
    for lack in report.needs.lacking:
        where = f" in namespace {lack.namespace}" if lack.namespace else ""
        harm = "its jobs cannot run" if lack.runner else "it cannot be relied on"
        cause = f'{lack.kind} "{objects.plain(lack.name)}"{where} {lack.fault}, so {harm}.'
        fix = "Create it if a setting only names it. If the stack makes it:\nRun: pulumi up --refresh"
        yield Problem(lack.runner or "manager", cause, fix)


def _manager_problems(report: Report) -> Iterator[Problem]:
    look = _see(report, "describe deployment,pods")
    if report.needs_manager and not any(pod.state == "ready" for pod in report.managers):
        yield Problem("manager", "none is ready, so no job is taken from GitLab.", look)
    elif any(pod.state == "starting" and report.at - pod.created > PATIENCE for pod in report.managers):
        yield Problem("manager", "the new one does not start, so the old settings are still in force.", look)


def _gitlab_problems(report: Report) -> Iterator[Problem]:
    if names := [name for contact, group in by_contact(report).items() if contact.state == "failing" for name in group]:
        fix = "After a 403, set a new token and run `pulumi up`.\n" + _see(report, "logs deployment/manager")
        yield Problem("GitLab", f"the manager gets no jobs for {', '.join(names)}.", fix)


def _scaler_problems(report: Report) -> Iterator[Problem]:
    if not (state := report.scaler):
        if any(runner.slots for runner in report.runners.values()):
            yield Problem("scaler", "is missing, so no count follows its schedule.", "Run: pulumi up --refresh")
        return
    look = _see(report, "logs -l warmfleet/role=scaler")
    silent = report.at - (state.last_success or state.deployed)
    if state.suspended:
        yield Problem("scaler", "its CronJob is suspended.", "Set spec.suspend to false.")
    elif silent > scaler.OVERDUE:
        yield Problem("scaler", f"has not succeeded for {span(silent)}, and runs at least every 15 min.", look)
    elif state.last_failure and not (state.last_success and state.last_success > state.last_failure.at):
        yield Problem("scaler", "its last run failed.", look)
    for name, asked in state.unmet.items():
        if slots := report.runners[name].slots:
            cause = f"the schedule asks for {counted(asked, 'slot')}, but the count is {slots.wanted}."
            yield Problem(name, cause, "The scaler's next good run sets it right.")


def _watcher_problems(report: Report) -> Iterator[Problem]:
    if not (state := report.watcher):
        return
    look = _see(report, "logs deployment/watcher")
    if state.state in ("stopped", "silent"):
        fix = "Run: pulumi up --refresh" if state.state == "stopped" else look
        yield Problem("watcher", f"is {state.state}, so no history is kept and no forecast is made.", fix)
    for trouble in state.troubles:
        yield Problem("watcher", trouble, look)


def _runner_problems(report: Report) -> Iterator[Problem]:
    full = ", ".join(name for name, size in report.pools.items() if size.full)
    if_full = f"If it needs a pool that is at maxNodes ({full}), raise that." if full else ""
    for name, runner in report.runners.items():
        slots_waiting = runner.slots.waiting if runner.slots else []
        for what, waiting in (("job", runner.jobs.waiting), ("warm slot", slots_waiting)):
            if waiting and (longest := report.at - min(each.since for each in waiting)) > PATIENCE:
                yield Problem(name, f"a {what} has waited {span(longest)}, longer than a new node takes.", if_full)
        if runner.slots and runner.slots.not_created:
            yield Problem(name, "its pause pods cannot be created.")


def _see(report: Report, command: str) -> str:
    return f"See: kubectl --context {shlex.quote(report.context)} -n {report.fleet} {command}"
