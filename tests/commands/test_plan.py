import json
import re

import pytest

from tests.stacks import STANDARD

OFFICE = {"timezone": "Europe/Paris", "policies": [{"periods": ["* 7-20 * * mon-fri"], "idleCount": 5}]}


@pytest.fixture
def plan(warmfleet, stack):
    """Runs the command on a file or on `warmfleet:` settings, and gives its status, output and errors."""

    def run(file, *options):
        return warmfleet("plan", stack(**file) if isinstance(file, dict) else file, *options)

    return run


@pytest.mark.parametrize(
    ("at", "pods"),
    [
        ("2027-03-16T06:56+01:00", 0),
        ("2027-03-16T06:57+01:00", 5),
        ("2027-03-16T19:59:59Z", 5),
        ("2027-03-16T20:00Z", 0),
        ("2027-03-20T12:00Z", 0),
        ("2027-03-29 05:00z", 5),
    ],
)
def test_json_gives_what_the_scaler_would_set(plan, examples, at, pods):
    status, out, err = plan(examples / "prefer-spot.yaml", "--at", at, "--json")
    assert (status, json.loads(out)["runners"]["linux"]["warmPods"], err) == (0, pods, "")


def test_json_has_every_runner_and_leaves_warnings_to_standard_error(plan):
    runners = {"warm": {"warm": OFFICE}, "cold": None, "gone": {"warm": OFFICE, "retired": True}}
    status, out, err = plan({"runners": runners}, "--json", "--at", "2027-03-16T12:00Z")
    counts = {name: each["warmPods"] for name, each in json.loads(out)["runners"].items()}
    assert (status, counts) == (0, {"warm": 5, "cold": 0, "gone": 0})
    assert "can take its warm slots" in err


def test_a_time_with_no_offset_is_utc_and_says_so(plan, examples):
    _, out, err = plan(examples / "prefer-spot.yaml", "--at", "2027-03-16T06:00", "--json")
    assert json.loads(out)["runners"]["linux"]["warmPods"] == 5
    assert "read as UTC" in err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--at", "tomorrow"], "not an ISO 8601 time"),
        (["--at", ""], "not an ISO 8601 time"),
        (["--at", "0001-01-01T00:00Z"], "out of range"),
        (["--runner", "linx"], 'Did you mean "linux"?'),
    ],
)
def test_a_bad_option_is_refused(plan, examples, options, cause):
    status, out, err = plan(examples / "prefer-spot.yaml", *options)
    assert (status, out) == (1, "")
    assert cause in err


def test_a_fleet_that_cannot_work_is_refused_on_standard_error(plan):
    status, out, err = plan({"runners": {"big": {"resources": {"build": {"requests": {"cpu": 4}}}}}}, "--json")
    assert (status, out) == (1, "")
    assert "runners.big: a job needs 4.1 CPU" in err


def test_it_says_where_jobs_go_and_why_not_elsewhere(plan, examples):
    status, out, _ = plan(examples / "prefer-spot.yaml")
    assert status == 0
    assert "spot: 5 jobs per spot n2d-standard-4, 50 at most" in out
    assert "standard: it does not match ci=true" in out
    assert re.search(r"Total +\$166 +\$198", out)
    assert "europe-west1 list prices" in out


def test_the_week_is_that_of_the_runners_own_clock(plan):
    _, out, _ = plan({"runners": {"a": {"warm": OFFICE}}}, "--at", "2027-03-21T23:30Z")  # Monday in Paris
    assert f"Mon 22 Mar {'·' * 14}{'▇' * 28}{'·' * 6}\n" in out
    assert f"Sun 28 Mar {'·' * 4}  {'·' * 42}\n" in out  # there is no 02:00 that night


def test_close_counts_get_different_bars(plan):
    policies = [{"idleCount": 19}, {"periods": ["* 12-23 * * *"], "idleCount": 20}]
    _, out, _ = plan({"runners": {"a": {"warm": {"policies": policies}}}})
    assert f"{'▆' * 24}{'▇' * 24}\n" in out
    assert "▆ 19  ▇ 20" in out


def test_dates_are_shown_until_they_have_passed(plan, examples):
    assert "2027-03-16: 360 slot-hours, not 92" in plan(examples / "company.yaml", "--at", "2027-03-16T12:00Z")[1]
    assert "2027-03-16: " not in plan(examples / "company.yaml", "--at", "2027-03-18T12:00Z")[1]


def test_a_runner_that_is_warm_only_on_dates_is_priced_by_them(plan):
    stack = {"runners": {"a": {"warm": {"policies": [{"dates": ["2027-03-16"], "idleCount": 3}]}}}}
    _, out, _ = plan(stack, "--at", "2027-03-01T00:00Z")
    assert "0 slot-hours in a usual week\n" in out
    assert "2027-03-16: 72 slot-hours, not 0; $1.50 to $4.38" in out
    assert "the policies' dates" in " ".join(out.split())


def test_kubeconfig_mode_has_hours_and_no_prices(plan):
    stack = {"cluster": {"mode": "kubeconfig", "context": "[red]a\x1b[2J"}, "runners": {"a": {"warm": OFFICE}}}
    status, out, _ = plan(stack)
    assert (status, "$" in out, "\x1b" in out) == (0, False, False)
    assert "351 slot-hours" in out
    assert "[red]a?[2J" in out
    assert json.loads(plan(stack, "--json")[1])["monthlyCost"] == {"spot": None, "fallback": None}


@pytest.mark.parametrize(
    "pool", [{"machineType": "z9-standard-8"}, {"machineType": "n1-standard-4", "gpu": {"type": "nvidia-tesla-t4"}}]
)
def test_a_pool_with_no_list_price_is_not_free(plan, pool):
    stack = {"pools": {"standard": STANDARD, "spot": pool | {"minNodes": 1}}, "runners": {"a": {"warm": OFFICE}}}
    status, out, _ = plan(stack)
    assert (status, "$0" in out) == (0, False)
    assert "no list price" in out
    assert json.loads(plan(stack, "--json")[1])["monthlyCost"]["spot"] is None


def test_fifty_runners_with_long_names_fit_in_80_columns(plan):
    names = [f"{'team-with-a-long-name-' * 2}{number}" for number in range(50)]
    pools = {"standard": STANDARD} | {name: {"spot": True, "minNodes": 1} for name in names}
    stack = {"pools": pools, "runners": {name: {"pools": [name], "warm": OFFICE} for name in names}}
    status, out, _ = plan(stack)
    assert (status, out.count("\nRunner ")) == (0, 50)
    assert max(map(len, out.splitlines())) <= 80
    assert plan(stack, "--runner", names[7])[1].count("\nRunner ") == 1


def test_a_rate_runs_from_its_policies_to_what_its_limit_would_cost_if_always_held(plan):
    def linux(**warm):
        return {"runners": {"linux": {"concurrent": 9, "warm": warm}}}

    rated, office, always = (
        json.loads(plan(linux(**warm), "--json")[1])["runners"]["linux"]
        for warm in (OFFICE | {"rate": "90%", "maxPods": 24}, OFFICE, {"policies": [{"idleCount": 9}]})
    )
    assert rated["rate"] == {
        "target": 0.9,
        "floor": {"slots": 5, "monthlyCost": office["monthlyCost"]},
        "ceiling": {"slots": 9, "monthlyCost": always["monthlyCost"]},
    }
    status, out, _ = plan(linux(rate=0.9, maxPods=6))
    assert status == 0
    assert re.search(r"90% of jobs.*Floor +0 slots.*\$0 a month.*Ceiling 6 slots; \$\d+ to", out, re.DOTALL)
