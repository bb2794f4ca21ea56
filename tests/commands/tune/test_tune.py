"""The whole command, on made-up teams."""

import csv
import re
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
import yaml

from benchmarks.tune_traces import MONDAY, TEAMS, Team, jobs
from tests.stacks import STANDARD
from warmfleet.commands.tune.policy import search
from warmfleet.commands.tune.policy.search import Search
from warmfleet.config import stack_file
from warmfleet.config.warm import Warm
from warmfleet.fleet import schedule
from warmfleet.fleet.resolve import resolve
from warmfleet.incluster.count import Demand, count
from warmfleet.incluster.history import Job as Kept
from warmfleet.live.fleets import Deployed
from warmfleet.replay import history, model
from warmfleet.replay.history import DAY, Job
from warmfleet.replay.play import replay

SMALL = jobs(Team(20, stages=(2,)), weeks=4)
STAGED = jobs(Team(12, stages=(1, 8)), weeks=3)
# The clock says all that there is to know about this team, and a forecast cannot foresee the first job of a day.
BUSY_HOUR = [Job(MONDAY + day * DAY + 12 * 3600 + day % 5 * 600, 60) for day in range(28)]


@pytest.fixture(autouse=True)
def fewer_tries(monkeypatch):
    monkeypatch.setattr(search, "_MOST_TRIES", 4)


def pasted(path, runner, block):
    """The runner as it resolves with the block in place of its own."""
    document = yaml.safe_load(path.read_text())
    document["config"]["warmfleet:runners"][runner] |= yaml.safe_load(block)
    fleet = resolve(stack_file.parse(yaml.safe_dump(document), "pasted"))
    assert not [each for each in fleet.warnings if ".policies[" in each.path]
    return fleet.runners[runner]


def one_line(text):
    return " ".join(text.split())


def test_the_block_can_be_pasted_and_the_report_gives_its_figures(tune, examples, csv_of):
    path = examples / "prefer-spot.yaml"
    status, out, err = tune(path, "--runner", "linux", "--jobs", csv_of(STAGED), "--warm-rate", "90%")
    assert status == 0 and list(yaml.safe_load(out)) == ["warm"]
    assert max(map(len, err.splitlines())) <= 80
    fleet = resolve(stack_file.read(path))
    today, proposed = fleet.runners["linux"], pasted(path, "linux", out)
    past = history.of(STAGED, ZoneInfo("Europe/Paris"))[0]
    unseen = past.split()[1]
    nodes = model.of(today, 120, 300, model.Overrides())
    before, after = replay(unseen, nodes, today.schedule), replay(past, nodes, proposed.schedule).during(unseen)
    assert proposed.schedule.rate == 0.9 and not proposed.schedule.policies
    assert f"Warm starts {before.warm_rate:.1%} {after.warm_rate:.1%}" in one_line(err)
    assert f"Monthly cost ${before.monthly_cost:.2f} ${after.monthly_cost:.2f}" in one_line(err)
    assert after.monthly_cost < before.monthly_cost


def test_a_policy_is_printed_where_it_is_cheaper_than_rate(tune, stack, csv_of):
    path = stack(runners={"linux": {"warm": {"rate": "95%"}}})
    _, out, err = tune(path, "--jobs", csv_of(BUSY_HOUR))
    warm = yaml.safe_load(out)["warm"]
    assert "rate" not in warm and warm["policies"] == [{"periods": ["* 12 * * *"], "idleCount": 1}]
    assert "tuned for 95% warm starts" in err


@pytest.mark.parametrize(("team", "slots", "rate"), [("staged", 1, 0.8), ("nightly", 5, 0.95)])
def test_the_best_policy_holds_its_rate_on_unseen_weeks(team, slots, rate):
    earlier, later = history.of(jobs(TEAMS[team], seed=1), ZoneInfo("UTC"))[0].split()
    nodes = model.Model((model.Nodes(slots, 0.1, 0, 100),), 40, 120, 300)
    best = Search(earlier, nodes, Warm(), 40).best(rate)
    assert best.warm_rate >= rate and len(best.warm.policies) == 1
    assert replay(later, nodes, schedule.of(best.warm)).warm_rate >= rate - 0.03


@pytest.mark.parametrize("days", [2.55, 10.55])
def test_no_count_depends_on_anything_later_than_its_own_time(tune, stack, csv_of, tmp_path, days):
    cut, path = MONDAY + days * DAY, stack(runners={"linux": {"concurrent": 12, "warm": {"maxPods": 9}}})

    def counts(jobs):
        assert tune(path, "--jobs", csv_of(jobs), "--counts", tmp_path / "counts.csv")[0] == 0
        with (tmp_path / "counts.csv").open() as file:
            rows = [(datetime.fromisoformat(row["at"]).timestamp(), int(row["slots"])) for row in csv.DictReader(file)]
        assert all(a[0] < b[0] and a[1] != b[1] <= 9 for a, b in pairwise(rows))
        return [row for row in rows if row[0] < cut]

    # The later jobs are gone, and those that are running at the cut go on for longer.
    known = [job for job in STAGED if job.queued < cut]
    other = [job._replace(duration=9000) if job.queued + job.duration >= cut else job for job in known]
    assert other != known
    assert len(rows := counts(STAGED)) > 50 and counts(other) == rows


def test_with_no_source_the_fleets_own_history_is_read(tune, stack, csv_of, monkeypatch):
    def kept(runner, job):
        scheduled = job.queued + 90
        return Kept(runner, job.queued, *job[2:], scheduled=scheduled, ended=scheduled + job.duration)

    unfinished = Kept("default", STAGED[-1].queued, scheduled=STAGED[-1].queued)
    monkeypatch.setattr("warmfleet.live.api.connect", lambda *_, **__: None)
    monkeypatch.setattr("warmfleet.live.fleets.find", lambda *_: Deployed("wf-dev", {}))
    everything = [unfinished, *(kept(runner, job) for job in STAGED for runner in ("default", "other"))]
    monkeypatch.setattr("warmfleet.live.history.jobs", lambda *_: everything)
    own, from_csv = tune(stack()), tune(stack(), "--jobs", csv_of(STAGED))
    assert own[:2] == from_csv[:2] and from_csv[2].strip() in own[2]


def test_with_no_source_and_no_cluster_the_other_sources_are_named(tune, stack, monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "none"))
    status, _, err = tune(stack())
    assert status == 1 and "no kubeconfig" in err and "--jobs CSV" in err


def test_under_a_week_is_refused(tune, stack, csv_of):
    status, _, err = tune(stack(), "--jobs", csv_of(BUSY_HOUR[:3]))
    assert status == 1 and "it covers 3 days" in err


def test_other_settings_holidays_and_coming_events_are_kept(tune, stack, csv_of):
    settings = {"timezone": "Asia/Tokyo", "maxPods": 9, "leadTime": "5m", "services": 1, "prepull": ["node:22"]}
    event = {"periods": ["* 6-22 * * *"], "idleCount": 9}
    policies = [
        {"periods": ["* 9-17 * * *"], "timezone": "Asia/Kolkata", "idleCount": 8, "exceptDates": ["2027-01-26"]},
        {"periods": ["* 8-18 * * *"], "idleCount": 8, "exceptDates": ["2027-12-24..2027-12-31"]},
        event | {"dates": ["2026-01-05", "2027-03-16"]},
    ]
    path = stack(runners={"linux": {"warm": settings | {"policies": policies}}})
    _, out, err = tune(path, "--jobs", csv_of(BUSY_HOUR))
    warm = pasted(path, "linux", out).settings.warm.plain()
    *tuned, last = warm.pop("policies")
    assert warm == settings and last == event | {"dates": ["2027-03-16"]}
    assert tuned and all(policy["exceptDates"] == ["2027-12-24..2027-12-31"] for policy in tuned)
    assert "Dropped from today's dates: 2026-01-05." in err and "Dropped from today's exceptDates: 2027-01-26." in err


@pytest.mark.parametrize(
    ("runners", "reason"),
    [
        ({"linux": {"warm": {"maxPods": 2}}}, "maxPods allows only 2 warm slots"),
        ({"linux": {}, "other": {"warm": {"policies": [{"idleCount": 10}]}}}, "room for 2 warm slots: raise maxNodes"),
        ({"linux": {}, "other": {"warm": {"policies": [{"idleCount": 12}]}}}, "room for 0 warm slots"),
    ],
)
def test_a_target_out_of_reach_is_reported_and_the_block_still_fits(tune, stack, csv_of, runners, reason):
    path = stack(pools={"standard": STANDARD, "spot": {"spot": True, "maxNodes": 4}}, runners=runners)
    status, out, err = tune(path, "--runner", "linux", "--jobs", csv_of(jobs(Team(5, stages=(8,)), weeks=4)))
    assert status == 0 and "90% cannot be met" in one_line(err) and reason in one_line(err)
    assert count(pasted(path, "linux", out).schedule, int(MONDAY) // 60 + 13 * 60, Demand(5, forecast=100)).pods <= 2


def test_no_pause_pods_are_proposed_where_min_nodes_are_enough(tune, stack, csv_of):
    pools = {"standard": STANDARD, "spot": {"spot": True, "minNodes": 5}}
    path = stack(pools=pools, runners={"linux": {"warm": {"policies": [{"idleCount": 20}]}}})
    assert tune(path, "--jobs", csv_of(SMALL))[1] == "warm:\n  timezone: UTC\n  policies: []\n"


def test_todays_block_stays_if_nothing_beats_it(tune, stack, csv_of):
    warm = {"timezone": "UTC", "leadTime": "0s", "policies": [{"periods": ["28-29 12 * * *"], "idleCount": 1}]}
    daily = csv_of([(MONDAY + day * DAY + 12.5 * 3600, 60) for day in range(28)])
    _, out, err = tune(stack(runners={"linux": {"warm": warm}}), "--jobs", daily)
    assert yaml.safe_load(out) == {"warm": warm} and "printed unchanged" in err


@pytest.mark.parametrize(("days", "warning"), [(10, "too short to keep a week unseen"), (16, "too short to be sure")])
def test_a_short_history_is_tuned_with_a_warning(tune, stack, csv_of, days, warning):
    status, _, err = tune(stack(), "--jobs", csv_of([job for job in SMALL if job[0] < MONDAY + days * DAY]))
    assert status == 0 and warning in one_line(err)


@pytest.mark.parametrize("durations", [0, 60, 30 * DAY])
@pytest.mark.parametrize("delays", [(), ("--boot", "0", "--scale-down", "0")])
def test_two_jobs_are_enough_for_an_answer(tune, stack, csv_of, durations, delays):
    two = csv_of([(MONDAY, durations), (MONDAY + 20 * DAY, durations)])
    status, out, err = tune(stack(), "--jobs", two, "--warm-rate", 1, *delays)
    assert status == 0 and out.startswith("warm:") and "too short" in err


def test_a_queue_for_concurrent_is_pointed_out(tune, stack, csv_of):
    _, _, err = tune(stack(runners={"linux": {"concurrent": 1}}), "--jobs", csv_of(SMALL))
    assert "first waited for concurrent (1)" in one_line(err)


def test_a_cheaper_machine_and_spot_are_advised_apart_from_the_block(tune, stack, csv_of):
    def run(machine):
        pools = {"standard": STANDARD, "on-demand": {"machineType": machine}}
        return tune(stack(pools=pools), "--jobs", csv_of(SMALL))[2]

    err = run("n2-highmem-16")
    assert "n2-highmem-16 as spot" in err and not re.search("t2a|n4a|c4a", err)
    machine, saving = re.search(r"(n2-\S+) +\d+ jobs a node .* (\d+)% cheaper", err).groups()
    before, after = (float(re.search(r"\$(\S+)  proposed", each)[1]) for each in (err, run(machine)))
    assert int(saving) > 30 and after < 0.7 * before


def test_nodes_that_the_stack_does_not_describe_need_an_option(tune, examples, csv_of):
    arguments = (examples / "self-hosted.yaml", "--jobs", csv_of(SMALL))
    status, _, err = tune(*arguments)
    assert status == 1 and "--jobs-per-node" in err
    status, out, err = tune(*arguments, "--jobs-per-node", 4)
    assert "Node-hours a month" in err and "$" not in err and pasted(arguments[0], "builds", out).is_warm
    assert "$" in tune(*arguments, "--jobs-per-node", 4, "--node-price", 0.2)[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--runner", "linus"], 'Did you mean "linux"?'),
        ([], "--runner: say which runner"),
        (["--warm-rate", "90"], "Write it as 0.9 or 90%"),
        (["--warm-rate", "nan"], "is not a share"),
        (["--project", "a/b"], "one source"),
        (["--counts", "/no/such/counts.csv"], "--counts: there is no folder"),
        (["--node-price", "nan"], "is not a price"),
        (["--runner", "linux", "--boot", "90"], '--boot: "90" is not a duration'),
        (["--runner", "linux", "--max-nodes", "3"], "maxNodes instead"),
        (["--runner", "linux", "--jobs-timezone", "Paris"], "is not a time zone"),
        (["--runner", "linux"], "missing.csv: cannot be read"),
    ],
)
def test_a_bad_option_is_named(tune, examples, tmp_path, options, message):
    status, out, err = tune(examples / "company.yaml", "--jobs", tmp_path / "missing.csv", *options)
    assert (status, out) == (1, "") and message in err


@pytest.mark.parametrize(("option", "value"), [("--weeks", 2), ("--save-jobs", "saved.csv")])
def test_an_option_for_fetching_is_not_ignored_beside_a_csv(tune, stack, csv_of, option, value):
    status, out, err = tune(stack(), "--jobs", csv_of(SMALL), option, value)
    assert (status, out) == (1, "")
    assert err.startswith(f"{option}: is for jobs that are fetched from GitLab.")


def test_a_time_zone_for_a_csv_is_not_ignored_without_one(tune, stack):
    status, out, err = tune(stack(), "--jobs-timezone", "Europe/Paris")
    assert (status, out) == (1, "") and err.startswith("--jobs-timezone: is for the times in a CSV.")


def test_a_quiet_teams_load_is_not_rounded_to_nothing(tune, stack, csv_of):
    mondays = [(MONDAY + week * 7 * DAY + 9.5 * 3600, 600) for week in range(3)]
    err = tune(stack(), "--jobs", csv_of([*mondays, (MONDAY + 27.8 * DAY, 600)]))[2]
    assert "They had 1 job a week, and the fitted days 1." in one_line(err)


def test_a_retired_runner_is_not_offered(tune, stack, csv_of):
    old = {"old": {"retired": True}}
    assert "Use one of: a, b.\n" in tune(stack(runners={"a": None, "b": None} | old), "--jobs", csv_of(SMALL))[2]
    assert "every runner is retired" in tune(stack(runners=old), "--jobs", csv_of(SMALL))[2]
