"""Which proxy the manager would use for an address. These are Go's rules, and urllib's differ on `NO_PROXY`."""

import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

PROXIES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")
EXCEPTIONS = ("NO_PROXY", "no_proxy")


def for_url(url: str, environment: Mapping[str, str]) -> str:
    """The proxy's address with its scheme, or nothing for a direct call."""

    def variable(name: str) -> str:
        return (environment.get(name.upper()) or environment.get(name, "")).strip()

    parts = urlsplit(url)
    host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    proxy = variable(f"{parts.scheme}_proxy")
    direct = ["localhost", "127.0.0.0/8", "::1", *variable("no_proxy").lower().split(",")]
    if not proxy or any(_covers(entry.strip(), host, port) for entry in direct):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, host: str, port: int) -> bool:
    """Whether one entry of `NO_PROXY` applies to this host and port."""
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:  # One of the two is a name, or the entry has a port.
        name = entry.removesuffix(f":{port}").strip("[]")
    if name.startswith(("*.", ".")):
        return host.endswith(name.removeprefix("*"))
    return name in ("*", host) or (bool(name) and host.endswith(f".{name}"))
