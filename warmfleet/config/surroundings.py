"""What a site puts around the fleet: a proxy, fixed addresses, a cloud identity, Secrets that something else keeps."""

import ipaddress
import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from warmfleet import credentials
from warmfleet.config import secrets
from warmfleet.config.values import LabelKey, Model, as_text, json_types, matching
from warmfleet.errors import Problem, Refusal, refuse
from warmfleet.incluster.proxy import PROXIES

GOOGLE_IDENTITY = "iam.gke.io/gcp-service-account"
GOOGLE_ACCOUNT = r"[a-z0-9-]+@[a-z0-9.-]+\.gserviceaccount\.com"
MAX_ENTRIES = 100
_PROXY_ADDRESS = r"(?:(?:https?|socks5h?)://)?(?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?/?"

Text = Annotated[str, Field(max_length=8192), BeforeValidator(as_text), json_types("string", "number", "boolean")]
Hostname = Annotated[
    str,
    BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name),
    matching(r"(?=.{1,253}$)[a-z0-9]+(?:(?:-+|\.)[a-z0-9]+)*", "a name", "Use letters, digits, '-' and '.'."),
]


def _address(text: str) -> str:
    try:
        return str(ipaddress.ip_address(text))
    except ValueError:
        raise refuse(f'"{text[:80]}" is not an IP address.', "Write it as 192.0.2.7, with no port.") from None


class HostAlias(Model):
    ip: Annotated[str, AfterValidator(_address)]
    hostnames: list[Hostname] = Field(min_length=1, max_length=MAX_ENTRIES)


class SecretKey(Model):
    secret: Hostname
    """A Secret in the manager's namespace."""
    key: (
        Annotated[str, matching(r"[\w.-]{1,253}", "a Secret's key", "Use letters, digits, '-', '_' and '.'.")] | None
    ) = None
    """Its key, if that is not the name of the runner or the variable."""


def _variable_problem(name: str, value: str) -> Problem | None:
    if problem := secrets.unfit_for_manager(name):
        return problem
    if credentials.is_secret(name, value) or (name in PROXIES and "@" in value):
        fix = f"Remove it, and run: {secrets.SET}managerSecrets.{name}"
        return Problem(name, "holds a secret, which previews and state would show in plain text.", fix)
    if name.startswith("CACHE_"):
        fix = "Set it under [runners.cache] in a runner's extraConfig."
        return Problem(name, "is read by `gitlab-runner register` alone, which the manager does not run.", fix)
    if name in PROXIES and value and not re.fullmatch(_PROXY_ADDRESS, value):
        return Problem(name, "is not the address of a proxy.", "Write it as http://proxy.example.com:3128.")
    return None


def _env(variables: dict[str, str]) -> dict[str, str]:
    if problems := [problem for pair in variables.items() if (problem := _variable_problem(*pair))]:
        raise Refusal(*problems)
    return variables


def _secret_names(keys: dict[str, SecretKey]) -> dict[str, SecretKey]:
    if problems := [problem for name in keys if (problem := secrets.unfit_for_manager(name, secret=True))]:
        raise Refusal(*problems)
    return keys


def _annotations(annotations: dict[str, str]) -> dict[str, str]:
    for key, value in annotations.items():
        if key.startswith(("warmfleet/", "pulumi.com/")):
            raise refuse(f"{key} belongs to warmfleet or Pulumi.", "Remove it.")
        if credentials.holds_secret(value):
            raise refuse(f"{key} holds a secret, and an annotation is not one.", "Remove it.")
        if key == GOOGLE_IDENTITY and not re.fullmatch(GOOGLE_ACCOUNT, value):
            fix = "Give its address, as in cache@PROJECT.iam.gserviceaccount.com."
            raise refuse(f"{key} does not name a Google service account.", fix)
    return annotations


Env = Annotated[dict[str, Text], Field(max_length=MAX_ENTRIES), AfterValidator(_env)]
SecretKeys = Annotated[dict[str, SecretKey], Field(max_length=MAX_ENTRIES), AfterValidator(_secret_names)]
Annotations = Annotated[dict[LabelKey, Text], Field(max_length=MAX_ENTRIES), AfterValidator(_annotations)]
