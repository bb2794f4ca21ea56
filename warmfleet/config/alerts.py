"""Where alerts go."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from warmfleet import quantity
from warmfleet.config.values import Duration, Labels, Model, Name, as_text, matching
from warmfleet.errors import refuse

MAX_WAIT = "10m"
MANAGED_PROMETHEUS = "gmp-system"  # the namespace of its collectors
MAX_RECIPIENTS = 16  # Cloud Monitoring's limit on a policy's channels


def _before_jobs_fail(duration: str) -> str:
    if not 60 <= quantity.seconds(duration) <= 25 * 60:
        raise refuse(f"{duration} is out of range.", "Use 1m to 25m. After 30m, a job that is still waiting fails.")
    return duration


Email = Annotated[
    str, matching(r"[\w.%+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}", "an address", "Write one, as ci@example.com.")
]
Channel = Annotated[
    str,
    BeforeValidator(as_text),  # so that a bare number is told the form
    matching(
        r"projects/[a-z0-9.:-]{1,100}/notificationChannels/\d{1,30}",
        "a notification channel",
        "Write it as projects/PROJECT/notificationChannels/NUMBER. To list them: gcloud beta monitoring channels list",
    ),
]


class Prometheus(Model):
    namespace: Name
    """Where Prometheus's pods run. They are let in to scrape the manager and the watcher."""
    labels: Labels = {}
    """The labels by which that Prometheus selects rules and monitors, such as `release: kube-prometheus-stack`."""


class Alerts(Model):
    emails: list[Email] = []
    """Addresses that Cloud Monitoring writes to."""
    channels: list[Channel] = []
    """Cloud Monitoring channels that exist already, such as Slack's, as `projects/PROJECT/notificationChannels/ID`."""
    prometheus: Prometheus | None = None
    """A Prometheus Operator in the cluster, as `{namespace: monitoring}`. Its Alertmanager decides who is told."""
    max_wait: Annotated[Duration, AfterValidator(_before_jobs_fail)] = MAX_WAIT
    """How long a job may wait for its node and its images before that is an alert."""

    @property
    def in_cloud_monitoring(self) -> bool:
        return bool(self.emails or self.channels)

    @model_validator(mode="after")
    def _has_recipients(self) -> Self:
        if not self.in_cloud_monitoring and not self.prometheus:
            raise refuse("does not say where alerts go.", "Set emails or channels on GKE, or prometheus anywhere.")
        if (count := len({*self.emails, *self.channels})) > MAX_RECIPIENTS:
            cause = f"has {count} emails and channels, and Cloud Monitoring takes {MAX_RECIPIENTS}."
            raise refuse(cause, "Use a mailing list.")
        return self
