"""The watcher's Lease. It carries the claims, and only the watcher that holds it acts, so two never disagree."""

import json
import time
from datetime import UTC, datetime
from typing import Any

from .. import claims
from ..api import Api, ApiError

HOLD_SECONDS = 20  # for which a holder keeps the Lease without renewing it


class TakenError(Exception):
    """Another watcher holds the Lease."""


class Lease:
    """The watcher makes its Lease itself, so that Pulumi never takes a change to it for drift."""

    def __init__(self, api: Api, namespace: str, holder: str) -> None:
        self.claims: dict[str, claims.Claim] = {}
        self.troubles: dict[str, str] = {}
        self.renewed = 0.0
        self._api, self.namespace, self._holder = api, namespace, holder
        self._path = claims.lease_path(namespace, "watcher")
        self._version = ""

    def take(self) -> None:
        """Take the Lease with the last watcher's claims, which stand until they are replaced or expire."""
        self.claims = claims.claims(self._read())
        self.renew()

    def renew(self) -> None:
        """Publish the claims and the troubles."""
        self._write(self._holder)

    def renew_if_older(self, seconds: float) -> None:
        if time.time() - self.renewed >= seconds:
            self.renew()

    def release(self) -> None:
        self._write(None)

    def _write(self, holder: str | None) -> None:
        now = time.time()
        annotations = {
            claims.CLAIMS: json.dumps({name: claim._asdict() for name, claim in self.claims.items()}),
            claims.TROUBLES: json.dumps(self.troubles),
        }
        spec = {
            "holderIdentity": holder,
            "leaseDurationSeconds": HOLD_SECONDS,
            "renewTime": claims.lease_time(datetime.fromtimestamp(now, UTC)),
        }

        def patch() -> Any:
            metadata = {"resourceVersion": self._version, "annotations": annotations}
            return self._api.patch(self._path, {"metadata": metadata, "spec": spec})

        try:
            written = patch()
        except ApiError as error:
            if error.status not in (404, 409):
                raise
            self._read()  # The Lease was deleted or changed. This raises if another watcher has taken it.
            written = patch()
        self._version, self.renewed = written["metadata"]["resourceVersion"], now

    def _read(self) -> Any:
        """The Lease, made if need be, unless another watcher holds it."""
        if not (lease := self._api.find(self._path)):
            metadata = {"name": "watcher", "labels": {"warmfleet/fleet": self.namespace, "warmfleet/role": "watcher"}}
            self._api.apply(self._path, {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata})
            lease = self._api.get(self._path)
        if (holder := holder_of(lease, time.time())) not in ("", self._holder):
            raise TakenError(f"{holder} holds the Lease")
        self._version = lease["metadata"]["resourceVersion"]
        return lease


def holder_of(lease: Any, now: float) -> str:
    """The pod of the watcher that is at work, if any."""
    return str(lease["spec"].get("holderIdentity", "")) if abs(now - renewed(lease)) < HOLD_SECONDS else ""


def renewed(lease: Any) -> float:
    """When any Lease was last renewed, or 0 if it never was."""
    stamp = lease.get("spec", {}).get("renewTime")
    return datetime.fromisoformat(stamp).timestamp() if stamp else 0
