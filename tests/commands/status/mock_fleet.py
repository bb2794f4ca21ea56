"""A mock of the API server, for what the sandbox cannot show to `status`: a manager, and old trouble."""

import json
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import tomli_w

from sandbox.standins.servers import serve
from warmfleet.config.warm import Warm
from warmfleet.fleet import schedule
from warmfleet.incluster.schedule import to_json

FLEET = "wf-test"
MANAGER = {"kind": "ServiceAccount", "namespace": FLEET, "name": "manager"}


def ago(minutes):
    return f"{datetime.now(UTC) - timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}"


def thing(name, role, runner="", *, age=60, fleet=FLEET, **rest):
    labels = {"warmfleet/fleet": fleet, "warmfleet/role": role, "warmfleet/runner": runner}
    namespace = f"{fleet}-{runner}" if runner else fleet
    metadata = {"name": name, "uid": name, "namespace": namespace, "labels": labels, "creationTimestamp": ago(age)}
    return {"metadata": metadata, **rest}


def mounting(volume):
    return {"template": {"spec": {"volumes": [{"name": volume, "configMap": {"name": volume}}]}}}


def unschedulable(name, role, age, message="0/3 nodes are available: 3 Insufficient cpu."):
    condition = {"type": "PodScheduled", "status": "False", "message": f"{message} preemption: 0/3 nodes"}
    status = {"phase": "Pending", "conditions": [condition]}
    return thing(name, role, "" if role == "manager" else "linux", age=age, spec={}, status=status)


def metrics(answered, skipped=0):
    return (
        'gitlab_runner_api_request_statuses_total{endpoint="request_job",method="post",runner="abcdefghi",'
        f'status="204",system_id="r_1"}} {answered}\n'
        f'gitlab_runner_worker_feed_failures_total{{runner="abcdefghi",runner_name="linux",'
        f'system_id="r_1"}} {skipped}\n'
    )


def entry(runner):
    return {"name": runner, "limit": 2, "kubernetes": {"namespace": f"{FLEET}-{runner}", "service_account": "job"}}


class Mock:
    """A healthy fleet. `served` holds a list, an answer or a refusing status for the last word of each path."""

    def __init__(self, cleanup):
        self.calls = []
        self.url = f"http://127.0.0.1:{serve(self._answer, 'application/json', cleanup)}"
        self.deploy()

    def deploy(self, runners=("linux",), count=0, policies=({"idleCount": 0},), plan_age=60, **settings):
        config = tomli_w.dumps(settings | {"runners": [entry(name) for name in runners]})
        warm = {"schedule": to_json(schedule.of(Warm.model_validate({"policies": list(policies)})))}
        plan = json.dumps({"runners": dict.fromkeys(runners, warm)})
        ready = {"phase": "Running", "podIP": "127.0.0.1", "conditions": [{"type": "Ready", "status": "True"}]}
        self.samples = [metrics(7), metrics(8)]
        self.served = {
            "namespaces": [thing(FLEET, "manager"), *(thing(f"{FLEET}-{name}", "job", name) for name in runners)],
            "pods": [thing("manager-1", "manager", spec={"nodeName": "standard"}, status=ready)],
            "deployments": [
                thing("manager", "manager", spec=mounting("config")),
                *(thing("pause", "pause", name, spec={"replicas": count}) for name in runners),
            ],
            "configmaps": [
                thing("config", "manager", data={"config.toml": config}),
                thing("plan", "scaler", age=plan_age, data={"plan.json": plan}),
            ],
            "cronjobs": [thing("scaler", "scaler", spec={"jobTemplate": {"spec": mounting("plan")}})],
            "leases": [thing("scaler", "scaler", spec={"renewTime": ago(14)})],
            **{kind: [] for kind in ("jobs", "nodes", "events")},
            "serviceaccounts": [thing("manager", "manager"), *(thing("job", "job", name) for name in runners)],
            "roles": [thing("manager", "job", name, rules=[{"resources": ["*"], "verbs": ["*"]}]) for name in runners],
            "rolebindings": [thing("manager", "job", name, subjects=[MANAGER]) for name in runners],
            "log": "",
        }

    def _answer(self, path, _body):
        self.calls.append(path)
        kind = urlsplit(path).path.rpartition("/")[2]
        if kind not in self.served:
            self.samples.reverse()
            return 200, self.samples[-1]
        if isinstance(served := self.served[kind], int):
            return served, json.dumps({"message": f'User "sam" cannot get {kind}'})
        return 200, served if isinstance(served, str) else json.dumps({"items": served})


def kubeconfig(file, server, user=None, context="ci"):
    config = {
        "clusters": [{"name": context, "cluster": {"server": server}}],
        "users": [{"name": context, "user": user or {"token": "a-token"}}],
        "contexts": [{"name": context, "context": {"cluster": context, "user": context}}],
        "current-context": context,
    }
    file.write_text(json.dumps(config))
    return file
