"""Do the stack's Google settings and its secrets agree with the fleet?"""

from collections.abc import Iterator

from warmfleet.config import secrets
from warmfleet.config.codes import Error, Warn
from warmfleet.config.source import Source
from warmfleet.errors import Problem
from warmfleet.fleet.checks import keys
from warmfleet.fleet.model import Fleet

_RESERVED = "Pulumi keeps a map whose only key is `secure` for its own use, and would crash on"


def problems(fleet: Fleet, source: Source, *, need_secrets: bool) -> Iterator[Problem]:
    if fleet.stack.cluster.location and source.get("gcp:region") not in (None, fleet.region):
        cause = f"puts the cluster in {fleet.region}, and gcp:region is not used."
        yield Warn.REGION_UNUSED.at("cluster.location", cause, "Make the two agree.")
    for runner in fleet.active_runners:
        if runner.settings.token_from and runner.name in secrets.table(source, "runnerTokens"):
            fix = f"Remove it: pulumi config rm --path warmfleet:runnerTokens.{runner.name}"
            yield Warn.UNUSED_TOKEN.at(f"runnerTokens.{runner.name}", "gives way to tokenFrom.", fix)
    if not need_secrets:  # A deploy needs no such check: Pulumi would have crashed before it ran us.
        yield from _lone_secure(fleet, source)
        return
    yield from keys.missing(fleet)
    for runner in fleet.working_runners:
        for host in runner.settings.registries:
            yield from secrets.missing_login(source, host, f"runners.{runner.name}.registries")


def _lone_secure(fleet: Fleet, source: Source) -> Iterator[Problem]:
    if {*secrets.table(source, "runnerTokens"), *(runner.name for runner in fleet.active_runners)} == {"secure"}:
        yield Error.NAME_CLASH.at("runners.secure", f"{_RESERVED} this runner's token.", "Rename the runner.")
    for runner, variables in secrets.table(source, "jobSecrets").items():
        if isinstance(variables, dict) and list(variables) == ["secure"]:
            yield Error.NAME_CLASH.at(f"jobSecrets.{runner}", f"{_RESERVED} this one.", "Rename the variable.")
