"""The token-check Job's program: asks GitLab about each runner's token before the manager rolls.

It fails only where the new manager would be worse off than the one that is serving. Otherwise its log holds the
warnings that the deploy passes on. `gitlab-runner verify` will not do, as it passes on network errors.
The watcher has no token, so this program also leaves it the date on which each one expires.

    python -m incluster.token_check TOKENS_DIR SERVING_DIR RUNNER...
"""

import base64
import hashlib
import json
import os
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, HTTPSHandler, OpenerDirector, ProxyHandler, Request, build_opener

from . import claims, proxy, tls
from .api import Api, ApiError

TIMEOUT_SECONDS = 10
PAUSES = (1, 4)  # between tries
# GitLab lists each system ID that it sees under the runner. A fixed one makes that one entry, not one a deploy.
SYSTEM_ID = "r_warmfleetchk"
# The firewall in front of gitlab.com has answered urllib's own user agent with 403.
USER_AGENT = "warmfleet-token-check"


class Answer(NamedTuple):
    """What came of asking about one token. With no `fault`, the manager can use it."""

    fault: str = ""
    fix: str = ""
    refused: bool = False  # by GitLab itself, which shows that the route works
    expires: datetime | None = None


class _NoRedirects(HTTPRedirectHandler):
    """A redirected POST becomes a GET, which a sign-in page answers with 200."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class _Through(ProxyHandler):
    """Sends every request through one proxy, or none. urllib's own handler would choose by its own rules."""

    def __init__(self, address: str) -> None:
        super().__init__(dict.fromkeys(("http", "https"), address) if address else {})
        self._proxy = urlsplit(address)
        self._host = f"{self._proxy.netloc.rpartition('@')[2]}{'' if self._proxy.port else ':80'}"

    def proxy_open(self, request: Request, *_: object) -> None:
        if self._proxy.username:
            login = f"{unquote(self._proxy.username)}:{unquote(self._proxy.password or '')}"
            request.add_header("Proxy-Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
        request.set_proxy(self._host, "http")


def client(ca: str | None, through: str = "") -> OpenerDirector:
    opener = build_opener(HTTPSHandler(context=tls.trusting_also(ca)), _NoRedirects, _Through(through))
    opener.addheaders = [("User-Agent", USER_AGENT)]
    return opener


def fingerprint(token: str, instance: str, route: str) -> str:
    """What a manager uses for one runner: a digest of its token at that GitLab instance, and the route there."""
    return f"{hashlib.sha256(f'{instance} {token}'.encode()).hexdigest()} {route}"


def ask(opener: OpenerDirector, url: str, runner: str, token: str) -> Answer:
    form = urlencode({"token": token, "system_id": SYSTEM_ID}).encode()
    not_gitlab = "Check that gitlabUrl is the address of GitLab itself."
    check_route = "Check gitlabUrl, DNS and any allow-list, and the manager's proxy and hostAliases."
    for pause in (0, *PAUSES):
        time.sleep(pause)
        try:
            with opener.open(f"{url}/api/v4/runners/verify", form, TIMEOUT_SECONDS) as response:
                expires = json.load(response).get("token_expires_at")
                return Answer(expires=datetime.fromisoformat(str(expires)) if expires else None)
        except HTTPError as error:
            if error.code in (401, 403):
                return _forbidden(error, url, runner)
            if error.code == 407:
                return Answer("the proxy refused its login (407).", "Check the manager's HTTP_PROXY.")
            if error.code != 429 and error.code < 500:
                return Answer(f"{url} answered {error.code}.", not_gitlab)
            answer = Answer(f"{url} answered {error.code}.", "Run `pulumi up` again when GitLab is back.")
        except (OSError, HTTPException) as error:
            reason = error.reason if isinstance(error, URLError) else error
            if isinstance(reason, ssl.SSLCertVerificationError):
                return Answer(f"the certificate of {url} is not trusted ({reason.verify_message}).", "Set gitlabCa.")
            answer = Answer(f"the cluster cannot reach {url} ({reason}).", check_route)
        except (ValueError, AttributeError):
            return Answer(f"{url} did not answer as GitLab's API does.", not_gitlab)
    return answer


def _forbidden(error: HTTPError, url: str, runner: str) -> Answer:
    """GitLab's own refusal is JSON that repeats the status. Any other comes from a proxy or a firewall."""
    try:
        from_gitlab = json.load(error)["message"].startswith(str(error.code))
    except (OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError):
        from_gitlab = False
    if not from_gitlab:
        fix = "Have that proxy or firewall let the cluster's addresses through."
        return Answer(f"something in front of GitLab at {url} answered {error.code}.", fix)
    cause = f"GitLab refused the token ({error.code}): it is mistyped, expired or another instance's."
    return Answer(cause, f"Set a good one: {_set_token(runner)}", refused=True)


def blocks(answer: Answer, new: str, serving: str) -> bool:
    """Whether the fault may be this deploy's doing, going by the two managers' fingerprints."""
    if answer.refused:  # The route works, so only the digests of the tokens matter.
        return new.partition(" ")[0] != serving.partition(" ")[0]
    return bool(answer.fault) and new != serving


def note_expiries(api: Api, namespace: str, answers: dict[str, Answer]) -> None:
    """Save when each token expires. One that passed the check despite a fault is unchanged, so it keeps its date."""
    path = claims.lease_path(namespace, "tokens")
    dates = {name: at for name, at in claims.expiries(api.get(path)).items() if name in answers and answers[name].fault}
    dates |= {name: int(answer.expires.timestamp()) for name, answer in answers.items() if answer.expires}
    api.patch(path, {"metadata": {"annotations": {claims.EXPIRIES: json.dumps(dates)}}})


def _set_token(runner: str) -> str:
    if place := _kept_elsewhere().get(runner):
        return f"have its keeper update {place}"
    return f"pulumi config set --secret --path warmfleet:runnerTokens.{runner}"


def _kept_elsewhere() -> dict[str, str]:
    """For each runner whose token Pulumi never sees, the place where that token is kept.

    A running manager picks up any change there, so in a fingerprint the place stands for the token.
    """
    return dict(json.loads(os.environ.get("KEPT_ELSEWHERE", "{}")))


def main(api: Api, tokens: Path, serving: Path, runners: list[str]) -> int:
    url = os.environ["GITLAB_URL"]
    through = proxy.for_url(url, os.environ)
    if through.startswith(("https://", "socks5://", "socks5h://")):
        print(f"The tokens are not checked, as the check cannot use a proxy over {through.partition(':')[0]}.")
        return 0
    try:
        opener = client(os.environ.get("GITLAB_CA"), through)
    except ValueError:  # Its text may quote a part of the proxy's password.
        print("The manager's proxy is not an address. In its password, write / as %2F, # as %23 and ? as %3F.")
        return 1
    token = {name: (tokens / name).read_text().strip() for name in runners}
    known_by = token | _kept_elsewhere()
    with ThreadPoolExecutor(16) as pool:
        answers = dict(zip(runners, pool.map(lambda name: ask(opener, url, name, token[name]), runners), strict=True))
    errors, warnings = [], []
    for name, answer in answers.items():
        before = (serving / name).read_text() if (serving / name).exists() else ""
        if blocks(answer, fingerprint(known_by[name], os.environ["INSTANCE"], os.environ["ROUTE"]), before):
            errors.append(f'runner "{name}": {answer.fault} {answer.fix}')
        elif answer.fault:
            fix = f" {answer.fix}" if answer.refused else ""
            warnings.append(f'runner "{name}": {answer.fault} The old manager fares no better, so it rolls.{fix}')
        elif answer.expires:
            day = answer.expires.date()
            warnings.append(f'runner "{name}": its token expires on {day}. Before then: {_set_token(name)}')
    if not errors:
        try:
            note_expiries(api, os.environ["NAMESPACE"], answers)
        except ApiError as error:
            warnings.append(f"The dates on which tokens expire were not saved, so no alert will give them: {error}")
    # Kubernetes keeps only the end of a failed pod's log for Pulumi to quote, so errors are printed alone.
    for line in errors or warnings:
        print(line)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main(Api.in_cluster(), Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
