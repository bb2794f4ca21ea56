"""Whether the watcher is at work."""

import json

import pytest

from tests.commands.status.mock_fleet import ago, mounting, thing


def watcher_last_heard(mock, minutes, troubles=()):
    lease = thing("watcher", "watcher", spec={"holderIdentity": "watcher-1", "renewTime": ago(minutes)})
    lease["metadata"]["annotations"] = {"warmfleet/troubles": json.dumps(dict(troubles))}
    mock.served["leases"].append(lease)


@pytest.mark.parametrize(("deployed", "state", "code"), [(60, "silent", 1), (1, "starting", 0)])
def test_a_watcher_that_renews_no_lease_is_unhealthy_once_it_has_had_time_to_start(mock, status, deployed, state, code):
    mock.served["deployments"].append(
        thing("watcher", "watcher", age=deployed, spec={"replicas": 1, **mounting("setup")})
    )
    watcher_last_heard(mock, 5, {"save the history": "a trouble that is out of date"})
    watcher = json.loads(status("--json")[1])["watcher"]
    assert (watcher["state"], watcher["troubles"]) == (state, [])
    found, text = status()
    assert (found, "watcher: is silent, so no history is kept" in text) == (code, state == "silent")


def test_what_a_watcher_cannot_do_is_unhealthy(mock, status):
    mock.served["deployments"].append(thing("watcher", "watcher", spec={"replicas": 1, **mounting("setup")}))
    watcher_last_heard(mock, 0, {"save the history": "403 Forbidden"})
    code, text = status()
    assert code == 1
    assert "watcher: cannot save the history: 403 Forbidden" in text
    assert "logs deployment/watcher" in text
