"""How near each pool is to its `maxNodes`."""

import json

from tests.commands.status.mock_fleet import thing
from tests.stacks import STANDARD, fleet
from warmfleet.fleet import setup


def test_a_pool_is_full_by_the_nodes_of_todays_revision(mock, status):
    deployed = fleet(pools={"standard": STANDARD, "spot": {"spot": True, "maxNodes": 2}})
    plan = json.dumps({"setup": setup.to_json(deployed)})
    watching = {"template": {"spec": {"volumes": [{"name": "plan", "configMap": {"name": "watcher"}}]}}}
    mock.served["configmaps"].append(thing("watcher", "watcher", data={"plan.json": plan}))
    mock.served["deployments"].append(thing("watcher", "watcher", spec={"replicas": 1, **watching}))
    revisions = [deployed.pools["spot"].revision] * 2 + ["replaced"]
    mock.served["nodes"] = [
        {"metadata": {"name": f"node-{number}", "labels": {"warmfleet/pool-revision": revision}}}
        for number, revision in enumerate(revisions)
    ]
    assert "Nodes spot: 2 of 2, at maxNodes standard: 0 of" in status()[1]
