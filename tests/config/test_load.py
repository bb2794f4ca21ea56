import copy
import random

import pytest
import yaml

from tests.stacks import KUBECONFIG, STANDARD, fleet, refusal, requesting, runner, source, warm
from warmfleet.config import stack_file
from warmfleet.config.source import Source
from warmfleet.errors import Refusal
from warmfleet.fleet.manager import config_toml
from warmfleet.fleet.resolve import resolve

TOKEN = "glrt-aVeryRealLookingToken1234"


def errors(stack, **options):
    with pytest.raises(Refusal) as caught:
        resolve(stack, **options)
    return caught.value


def test_all_errors_come_at_once_by_their_yaml_paths():
    stack = source(
        deletionProtecton=False,
        runners={
            "a": {"pools": ["sopt"], "concurent": 3, **warm({"periods": ["* 25 * * *"]}, timezone="Europe/Pariss")},
            "b": requesting(cpu=4),
        },
    )
    assert {problem.path for problem in errors(stack, need_secrets=True).problems} == {
        "deletionProtecton",
        "runners.a.concurent",
        "runners.a.pools[0]",
        "runners.a.warm.timezone",
        "runners.a.warm.policies[0].periods[0]",
        "runners.b",
        "runnerTokens.a",
        "runnerTokens.b",
    }


def test_a_mistake_in_a_pool_does_not_hide_those_of_runners_elsewhere():
    pools = {"standard": STANDARD, "spot": {"spot": True}, "big": {"maxNods": 3}}
    runners = {"a": requesting(cpu=4), "b": {"pools": ["big"]}}
    found = errors(source(pools=pools, runners=runners)).problems
    assert [problem.path for problem in found] == ["pools.big.maxNods", "runners.a"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"runner": {}}, 'runner: is not a setting. [invalid-setting]\n  Did you mean "runners"?'),
        ({"runnerToken": "x"}, 'Did you mean "runnerTokens"?'),
        (
            {"runners": {"image": {"node_selector": {}}}},
            'image.node_selector: is not a setting. [invalid-setting]\n  Did you mean "nodeS',
        ),
        ({"runners": {"a": warm({"idle_count": 1})}}, 'Did you mean "idleCount"?'),
        ({"runners": {"a": {"tags": ["x"]}}}, "tags are set in GitLab"),
        (
            {"runners": {"a": {"pools": ["ondemand"]}}},
            'no pool "ondemand". [invalid-setting]\n  Did you mean "on-demand"?',
        ),
        ({"runners": {"a": {"pools": "spot"}}}, "runners.a.pools: must be a list"),
        ({"runners": {"My Runner": {}}}, 'runners.My Runner: "My Runner" is not a usable name.'),
        ({"runners": {"a": {"concurrent": 0}}}, "concurrent: must be 1 or more"),
        ({"runners": {"a": {"concurrent": True}}}, "must be a number"),
        ({"runners": {"a": {"tolerations": ["a=b:NO_SCHEDULE"]}}}, 'Did you mean "NoSchedule"?'),
        ({"runners": {"a": {"nodeSelector": {"version": 1.1}}}}, "Put it in quotes"),
        (
            {"runners": {"a": {"googleIdentity": "me@example.com"}}},
            'a.googleIdentity: "me@example.com" is not a Google',
        ),
        ({"runners": {"a": warm(prepull=["not an image"])}}, "a.warm.prepull[0]: "),
        ({"runners": {"a": warm(timezone="paris")}}, 'Did you mean "Europe/Paris"?'),
        ({"runners": {"a": warm(leadTime=3)}}, "Give it a unit"),
        ({"runners": {"a": warm({"dates": ["2027-02-30"]})}}, "is not a date"),
        ({"runners": {"a": warm({"dates": ["2027-12-24..2027-01-02"]})}}, "ends before it begins"),
        (
            {"runners": {"a": requesting(memory=4)}},
            "4 means 4 bytes, which is surely a slip. [invalid-setting]\n  Did you mean 4Gi?",
        ),
        ({"runners": {"a": requesting(memory="512m")}}, "Did you mean 512Mi?"),
        ({"runners": {"a": requesting(memory="0.5")}}, "Did you mean 0.5Gi?"),
        ({"runners": {"a": requesting(memory="0.001Gi")}}, "Write it as in 512Mi or 4Gi."),
        ({"runners": {"a": requesting(memory="3e2")}}, "Write it as in 512Mi or 4Gi."),
        ({"runners": {"a": requesting(memory="4GB")}}, "is not a quantity"),
        ({"runners": {"a": requesting(cpu=500)}}, "Did you mean 500m?"),
        (
            {"runners": {"a": {"resources": {"build": {"requests": {"cpu": 2}, "limits": {"cpu": "1500m"}}}}}},
            "runners.a.resources.build.requests.cpu: 2 is above its limit of 1500m.",
        ),
        ({"pools": {"standard": {"minNodes": 11}}}, "pools.standard.minNodes: 11 is above maxNodes (10)."),
        ({"pools": {"standard": {"taints": ["a=b"]}}}, "has no effect"),
        ({"pools": {"standard": {"labels": {"cloud.google.com/gke-spot": True}}}}, "belongs to Kubernetes, GKE"),
        ({"manager": {"version": "17.5.0"}}, "Use 18.10.0 or later"),
        ({"manager": {"version": "latest"}}, "Pin one in full"),
        ({"images": {"pause": "registry.example.com:5000/pause"}}, "is not pinned"),
        ({"images": {"python": "python:latest"}}, "is not pinned"),
        ({"cluster": {"mode": "attach"}}, "cluster.name: is missing"),
        ({"cluster": {"mode": "kubeconfig"}}, "cluster.context: is missing"),
        ({"cluster": {**KUBECONFIG, "natAddresses": 1}}, "has no effect in kubeconfig mode"),
        ({"cluster": KUBECONFIG, "runners": {"a": {"pools": ["spot"]}}}, "this stack has none"),
        ({"cluster": {"endpoint": "private", "authorizedNetworks": ["8.8.8.0/24"]}}, "is a public range"),
        ({"fleetId": "kube-system"}, "cannot be one of the system's"),
        ({"manager": {"drainTimeout": 0}}, "would kill the running jobs"),
        ({"gitlabCa": "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----"}, "damaged or cut short"),
        ({"runners": {"global-linux-amd64-large": {"imag": "x"}}}, "runners.global-linux-amd64-large.imag: "),
        ({"gitlabUrl": None}, "gitlabUrl: is missing"),
        ({"gitlabUrl": "gitlab.example.com"}, "Write it as https://"),
        ({"runners": {f"r{n}": {} for n in range(101)}}, "runners: is over the limit of 100 entries"),
        ({f"x{n}": 1 for n in range(105)}, "\nAnd 5 more."),
    ],
)
def test_a_wrong_setting_is_named_with_its_way_out(settings, message):
    assert message in refusal(**settings)


def test_a_missing_token_says_how_to_get_and_set_one():
    text = str(errors(source(), need_secrets=True))
    assert "create a runner; its tags are set there" in text
    assert "pulumi config set --secret --path warmfleet:runnerTokens.default" in text


def test_a_retired_runner_needs_no_token():
    stack = source(runners={"old": {"retired": True}, "new": {}}, secrets={"runnerTokens": {"new": TOKEN}})
    assert [each.name for each in resolve(stack, need_secrets=True).active_runners] == ["new"]


def test_a_registry_needs_its_login_only_to_deploy():
    stack = source(runners={"a": {"registries": ["r.example.com"]}}, secrets={"runnerTokens": {"a": TOKEN}})
    assert resolve(stack).runners["a"].pull_secrets == ("registry-logins",)
    assert "no login for r.example.com" in str(errors(stack, need_secrets=True))


@pytest.mark.parametrize(
    "stack",
    [
        source(runnerTokens={"default": TOKEN}),
        source(secrets={"runnerTokens": TOKEN}),
        source(secrets={"runners": {"a": {"image": f"{TOKEN} hunter2"}}}),
        source(secrets={"registryLogins": {"r.example.com": "hunter2"}}),
        source(runners={"a": {"token": TOKEN}}),
        source(runners={"a": {"pools": [TOKEN]}}),
        source(runners={"a": {"extraConfig": f'token = "{TOKEN}"\nenvironment = ["DB_PASSWORD=hunter2"]'}}),
        source(runners={"a": {"extraConfig": 'clone_url = "https://me:hunter2@example.com"'}}),
        source(images={"dockerHubMirror": "https://me:hunter2@mirror.example.com"}),
        source(gitlabUrl="https://me:hunter2@gitlab.example.com"),
    ],
)
def test_a_secret_in_the_wrong_place_is_refused_and_not_repeated(stack):
    text = str(errors(stack))
    assert TOKEN not in text
    assert "hunter2" not in text


def test_a_login_goes_only_to_the_runners_that_list_it_and_to_our_mirrored_images():
    logins = {"registryLogins": {"registry.gitlab.com": "a:b", "mirror.example.com": "a:b"}}
    runners = {"private": {"registries": ["registry.gitlab.com"]}, "public": {"image": "registry.gitlab.com/a/b:1"}}
    found = resolve(source(logins, runners=runners, images={"python": "mirror.example.com/python:3.13"}))
    assert [each.registries for each in found.runners.values()] == [("registry.gitlab.com",), ()]
    assert found.manager.registries == ("mirror.example.com",)


def test_one_plain_secret_beside_encrypted_ones_is_refused():
    said = refusal(secrets={"runnerTokens": {"a": "[secret]", "b": TOKEN}}, runners={"a": {}, "b": {}})
    assert said.startswith("runnerTokens.b: is in plain text")


def test_a_token_that_was_set_under_a_misspelt_name_is_pointed_out():
    (warning,) = resolve(source({"runnerTokens": {"default": TOKEN, "defualt": TOKEN}})).warnings
    assert 'runnerTokens.defualt: belongs to no runner. [unused-token]\n  Did you mean "default"?' in str(warning)


def test_a_placeholder_for_the_project_is_pointed_out():
    (warning,) = resolve(Source({**source().values, "gcp:project": "YOUR_PROJECT"})).warnings
    assert str(warning).startswith('gcp:project: "YOUR_PROJECT" is not a project ID.')


def test_our_keys_under_another_namespace_are_not_ignored():
    values = {**source().values, "warmflet:pools": {}, "myproject:runners": {}}
    found = errors(Source(values, project="myproject")).problems
    assert [problem.fix for problem in found] == [
        'Did you mean "warmfleet:pools"?',
        'Did you mean "warmfleet:runners"?',
    ]


def test_an_empty_key_is_an_unset_one():
    assert fleet(runners={"linux": None}, pools="", manager=None).runners["linux"] == runner(warm=None, pools=None)


def test_yamls_true_and_2_are_label_values_and_quantities():
    settings = {"nodeSelector": {"ci": True, "size": 2}, **requesting(cpu=2)}
    found = fleet(cluster=KUBECONFIG, runners={"a": settings}).runners["a"]
    assert (found.placement.node_selector, found.slot.cpu) == ({"ci": "true", "size": "2"}, 2100)


def test_no_damage_to_a_stack_gives_a_traceback(examples, pytestconfig):
    files = [*sorted(examples.glob("*.yaml")), pytestconfig.rootpath / "Pulumi.prod.yaml"]
    stacks = [dict(stack_file.read(path).values) for path in files]
    junk = [None, "", "x", "{", -1, 0, 1.5, 10**30, True, [], [None], [[]], {}, {"x": None}, {"": ""}, "1e3", "\0", "٣"]
    rng, refused = random.Random(1), 0
    for _ in range(800):
        values = copy.deepcopy(rng.choice(stacks))
        inner, key = values, rng.choice(list(values))
        while isinstance(inner[key], dict | list) and inner[key] and rng.random() < 0.85:
            inner = inner[key]
            key = rng.choice(list(inner) if isinstance(inner, dict) else range(len(inner)))
        inner[key] = rng.choice(junk)
        try:
            config_toml.render(resolve(Source(values)))
        except Refusal as error:
            refused += 1
            assert error.problems, yaml.safe_dump(values)
    assert refused > 400


def test_a_job_secret_that_was_typed_into_its_own_name_is_not_quoted():
    said = refusal(secrets={"jobSecrets": {"default": {"DB_PASSWORD=hunter": "x"}}})
    assert "jobSecrets.default.DB_PASSWORD…: is not a variable's name" in said
    assert "hunter" not in said
