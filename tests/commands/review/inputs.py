"""The settings and preview steps that the tests of `warmfleet review` are made from."""

from tests.stacks import source

BASE = source().values
POOL = "gcp:container/nodePool:NodePool"
TOKEN = "glrt-" + "s3cret" * 4


def linux(policy=None, **settings):
    office = {"periods": ["* 7-20 * * mon-fri"], "idleCount": 3} | (policy or {})
    return {"runners": {"linux": {"warm": {"leadTime": "0s", "policies": [office]}} | settings}}


def step(op, type, name, old=None, new=None, **more):
    states = {key: {"custom": True, "inputs": value} for key, value in (("oldState", old), ("newState", new)) if value}
    return {"op": op, "urn": f"urn:pulumi:dev::warmfleet::warmfleet:index:RunnerFleet${type}::{name}", **states, **more}
