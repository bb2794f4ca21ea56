"""The commands' connection to GitLab, which accepts the certificates that the token check accepts."""

from typing import Any

import requests
from requests.adapters import HTTPAdapter

from warmfleet.incluster import tls


def session(ca: str | None = None) -> requests.Session:
    made = requests.Session()
    made.mount("https://", _Adapter(ca))
    return made


class _Adapter(HTTPAdapter):
    def __init__(self, ca: str | None) -> None:
        super().__init__()
        self._context = tls.trusting_also(ca)

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **kwargs)
        return host, {**pool, "ssl_context": self._context}
