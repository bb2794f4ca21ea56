"""A keeper looks after one runner's pause pods: how many there are, and the order in which they leave."""

from collections.abc import Callable, Mapping
from itertools import islice

from .. import claims, pause
from ..api import METADATA, Api, ApiError
from ..claims import Claim, Claimed, lease_path
from ..count import limit
from ..forecast import Forecast
from ..plan import Runner
from ..schedule import Held, Schedule
from .learner import Learner
from .lease import Lease
from .pods import DELETION_COST, PausePod

_MOST_PATCHES = 100  # in one go, so that the count is never held up for long


class Keeper:
    def __init__(self, api: Api, lease: Lease, runner: Runner, schedule: Schedule) -> None:
        self.pods: dict[str, PausePod] = {}  # by uid
        self.wanted: int | None = None  # the count that it last set
        state = lease.claims.get(runner.name, Claim()).state
        self.learner = Learner(schedule.rate, state) if schedule.rate else None
        self._api, self._lease, self._runner, self._schedule = api, lease, runner, schedule

    def see(self, uid: str, pod: PausePod | None, _at: float) -> None:
        if pod:
            self.pods[uid] = pod
        else:
            self.pods.pop(uid, None)

    def keep_count(self, now: float, jobs: int, before_lowering: Callable[[], None]) -> None:
        """Publish the runner's claim, and set its count of pause pods by it."""
        runner, claim = self._runner, self._claim(now, jobs)
        why, pods = "", 0

        def decide(was: int) -> int:
            nonlocal why, pods
            boost = claims.boosts(self._api.find(lease_path(runner.namespace, "boost"))).get(runner.name)
            found, why = Claimed(claim, boost).decide(self._schedule, runner.key, now)
            self._lease.claims[runner.name], pods = claim._replace(held=found.held), found.pods
            if pods < was:
                before_lowering()
            if pods != was:
                self._lease.renew()
            return pods

        was = pause.set_count(self._api, runner.namespace, decide)
        if pods != was or pods != self.wanted:
            print(f"{runner.name}: was {was}, now {pods}: {why}", flush=True)
        self.wanted = pods

    def order_pods(self, costs: Mapping[str, int]) -> None:
        """Give each pause pod its node's deletion cost. `/status` can change an annotation, but not what a pod runs."""
        wrong = [(uid, pod) for uid, pod in self.pods.items() if pod.node and pod.deletion_cost != str(costs[pod.node])]
        for uid, pod in islice(wrong, _MOST_PATCHES):
            cost, path = str(costs[pod.node]), f"/api/v1/namespaces/{self._runner.namespace}/pods/{pod.name}/status"
            try:
                self._api.patch(path, {"metadata": {"annotations": {DELETION_COST: cost}}})
            except ApiError as error:
                if error.status != 404:  # a job has just evicted it
                    raise
            self.pods[uid] = pod._replace(deletion_cost=cost)

    def _claim(self, now: float, jobs: int) -> Claim:
        runner, last = self._runner, self._lease.claims.get(self._runner.name, Claim())
        held = last.held
        if last.key != runner.key or last.until <= now:  # the scaler has been keeping the clock
            clocks = claims.clocks(self._api.find(lease_path(self._lease.namespace, "scaler"), METADATA))
            held = clocks.get(runner.key, Held())
        forecast, state = Forecast(0, ""), None
        if self.learner:
            forecast = self.learner.forecast(now, limit(self._schedule, jobs))
            state = self.learner.forecaster.state()
        return Claim(int(now) + claims.CLAIM_SECONDS, runner.key, jobs, forecast.slots, forecast.why, held, state)
