"""Settings that a stack spells differently, defaults differently, or refuses."""

import pytest
import yaml

from warmfleet.quantity import GIB, MIB

POLICY = "[[runners.kubernetes.autoscaler.policy]]\n"
TERMS = "affinity.node_affinity.required_during_scheduling_ignored_during_execution.node_selector_terms"
PATCHES = 'environment = ["FF_USE_ADVANCED_POD_SPEC_CONFIGURATION=true"]'
GPU_PATCH = """[[runners.kubernetes.pod_spec]]
patch = '''
  hostNetwork: true
  nodeSelector: {gpu: "yes"}
  containers:
    - name: build
      resources: {limits: {nvidia.com/gpu: 2, memory: 8Gi}}
'''"""


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ('{ "a=b" = "NoSchedule", "c=" = "", d = "NoExecute" }', {"a=b": "NoSchedule", "c=": "", "d": "NoExecute"}),
        ('{ "" = "" }', {"": ""}),
        ('{ key = "NoSchedule" }', {"key": "NoSchedule"}),
        ('{ "a=b:NoSchedule" = "", c = "d:noexecute" }', {"a=b": "NoSchedule", "c=d": "NoExecute"}),
        ('["a=b:NoSchedule", "c"]', {"a=b": "NoSchedule", "c": ""}),
        ('[{ key = "a", value = 1, effect = "NoSchedule" }, { operator = "Exists" }]', {"a=1": "NoSchedule", "": ""}),
        ('{ key = "a", operator = "Exists", effect = "NoExecute" }', {"a": "NoExecute"}),
        ('[{ "a=b" = "NoSchedule" }, { "a=b" = "NoExecute" }]', {"a=b": ""}),
    ],
)
def test_every_spelling_of_a_toleration_is_read(move_runner, written, expected):
    assert move_runner(f"node_tolerations = {written}").kubernetes["node_tolerations"] == expected


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ('node_tolerations = { ci = "true" }', "has no valid effect"),
        ('node_selector = { example.com = "ci" }', "A key with a dot in it needs quotes"),
        ('node_selector = { ci = "not a label" }', "is not a label value"),
        (f'{TERMS} = [{{ match_expression = [{{ key = "ci" }}] }}]', 'If you meant "match_expressions"'),
    ],
)
def test_a_placement_that_cannot_be_read_stops_the_import(move_runner, refused, written, cause):
    assert cause in refused(move_runner, written)


def test_a_key_that_the_runner_ignored_stays_ignored_and_is_named(move_runner):
    moved = move_runner('cpu_requests = "4"\noutput_limit = 1\nnodeSelector = { a = "b" }')
    assert (moved.kubernetes["cpu_request"], moved.kubernetes.get("node_selector")) == ("1", None)
    for hint in ('meant "cpu_request"', "move it under [runners]", 'meant "node_selector"'):
        assert hint in moved.report


def test_numbers_and_strings_are_taken_for_each_other(move_runner):
    moved = move_runner('cpu_request = 0.5\npoll_timeout = "900"\nprivileged = "true"\nnode_selector = { v = 1.10 }')
    assert [moved.kubernetes[key] for key in ("cpu_request", "poll_timeout", "privileged")] == ["0.5", 900, True]
    assert moved.kubernetes["node_selector"] == {"v": "1.10"}


def test_a_limit_stands_in_for_a_request_and_each_default_that_steps_in_is_listed(move_runner):
    moved = move_runner('cpu_limit = "3"\nhelper_memory_request = "1Gi"')
    assert (moved.runner.slot.cpu, moved.runner.slot.memory) == (3100, 3 * GIB)
    assert "build: memory 2Gi, ephemeral-storage 2Gi\n  helper: cpu 100m, ephemeral-storage 256Mi" in moved.printed


@pytest.mark.parametrize(
    ("written", "expected", "note"),
    [
        ('cpu_request = "2"\ncpu_limit = "1"', {"cpu_request": "2", "cpu_limit": "2"}, "below the request"),
        ('memory_request = "4"', {"memory_request": "4Mi"}, "Did you mean 4Gi?"),
        ('memory_limit = "4"', {"memory_limit": None}, "Did you mean 4Gi?"),
        ('cpu_request = "0"\ncpu_limit = "8"', {"cpu_request": "1m", "cpu_limit": "8"}, "is zero"),
        ('cpu_limit = "500"', {"cpu_limit": None}, "Did you mean 500m?"),
        ('memory_request = "2GB"', {"memory_request": "2Gi"}, "not a quantity"),
        ('pod_cpu_request = "3"', {"cpu_request": "3"}, "sizes containers, not pods"),
        ('cpu_request_overwrite_max_allowed = "500m"', {"cpu_request": "500m"}, "the default is above"),
        (
            'cpu_request_overwrite_max_allowed = "4"\ncpu_limit_overwrite_max_allowed = "8"',
            {"cpu_request_overwrite_max_allowed": "8", "cpu_limit_overwrite_max_allowed": "8"},
            "one ceiling",
        ),
    ],
)
def test_a_size_that_a_stack_cannot_say_is_changed_with_a_note(move_runner, written, expected, note):
    moved = move_runner(written)
    assert {key: moved.kubernetes.get(key) for key in expected} == expected
    assert note in moved.report


def test_services_that_every_job_gets_are_part_of_the_slot(move_runner):
    moved = move_runner('service_memory_request = "1Gi"\nservices = [{ name = "redis:8" }, { name = "mysql:9" }]')
    assert moved.runner.slot.memory == 4 * GIB + 256 * MIB


def test_a_shared_cap_that_no_longer_holds_is_reported(move, fixtures):
    assert "shared a cap of 12 jobs. Each now has its own, so 20" in move(fixtures / "registered.toml").report


def test_a_patch_gives_up_its_gpus_placement_and_sizes_and_the_rest_is_named(move_runner):
    moved = move_runner(GPU_PATCH, PATCHES)
    assert (moved.runner.slot.gpus, moved.kubernetes["memory_limit"]) == (2, "8Gi")
    assert moved.kubernetes["node_selector"] == {"gpu": "yes"}
    assert "hostNetwork" in moved.report


def test_a_patch_keeps_its_volumes_and_variables(move_runner):
    patch = (
        "{hostPID: true, volumes: [{name: a, secret: {secretName: b}}],"
        " containers: [{name: build, env: [{name: A, value: b}], securityContext: {}}]}"
    )
    moved = move_runner(
        f"pod_spec = [{{patch = '{patch}'}}]", "feature_flags.FF_USE_ADVANCED_POD_SPEC_CONFIGURATION = true"
    )
    (kept,) = moved.kubernetes["pod_spec"]
    assert yaml.safe_load(kept["patch"]) == {
        "volumes": [{"name": "a", "secret": {"secretName": "b"}}],
        "containers": [{"name": "build", "env": [{"name": "A", "value": "b"}]}],
    }
    assert all(words in moved.to_do for words in ("hostPID", "securityContext", "objects that pod_spec names"))


def test_a_json_patch_gives_up_its_gpus(move_runner):
    patch = '[{"op": "add", "path": "/containers/0/resources/limits/nvidia.com~1gpu", "value": "1"}]'
    assert move_runner(f"pod_spec = [{{ patch_type = 'json', patch = '{patch}' }}]", PATCHES).runner.slot.gpus == 1


def test_a_json_patch_of_the_second_container_sizes_the_helper(move_runner):
    patch = '[{"op": "add", "path": "/containers/1/resources/requests/cpu", "value": "700m"}]'
    moved = move_runner(f"pod_spec = [{{ patch_type = 'json', patch = '{patch}' }}]", PATCHES)
    assert moved.runner.requests["helper"]["cpu"] == "700m"


def test_a_patch_that_was_never_switched_on_is_left_out(move_runner):
    moved = move_runner(GPU_PATCH)
    assert moved.runner.slot.gpus == 0
    assert "ignores it without FF_USE_ADVANCED_POD_SPEC_CONFIGURATION" in moved.report


@pytest.mark.parametrize(
    ("written", "mounted", "note"),
    [
        ("", False, "kubernetesToken: true"),
        ('service_account = "deployer"', True, "Bind the old account's roles"),
        ('service_account = "deployer"\nautomount_service_account_token = false', False, "googleIdentity"),
    ],
)
def test_jobs_keep_a_kubernetes_token_only_if_they_had_an_account(move_runner, written, mounted, note):
    moved = move_runner(written)
    assert moved.kubernetes["automount_service_account_token"] is mounted
    assert note in moved.report


def test_what_jobs_expect_in_their_namespace_is_listed(move, fixtures):
    assert "expect Secret harbor, PersistentVolumeClaim maven in" in move(fixtures / "registered.toml").report


def test_a_runner_that_spans_architectures_is_held_to_its_helpers(move_runner):
    either = '{ key = "kubernetes.io/arch", operator = "In", values = ["amd64", "arm64"] }'
    moved = move_runner(f"{TERMS} = [{{ match_expressions = [{either}] }}]")
    assert moved.kubernetes["node_selector"] == {"kubernetes.io/arch": "amd64"}


def test_a_policy_that_a_later_one_always_hides_stays_without_effect(move_runner):
    moved = move_runner(f'{POLICY}periods = ["* 8-17 * * mon-fri"]\nidle_count = 5\n{POLICY}idle_count = 1')
    assert [policy.idle_count for policy in moved.runner.schedule.policies] == [1]
    assert '"* 8-17 * * mon-fri" never applied' in moved.report


def test_a_period_that_limits_both_day_fields_becomes_two(move_runner):
    moved = move_runner(f'{POLICY}periods = ["* * 1 * mon"]\nidle_count = 5\nidle_time = "20m0s"')
    (policy,) = moved.runner.schedule.policies
    assert ([period.cron for period in policy.periods], policy.idle_minutes) == (["* * 1 * *", "* * * * mon"], 20)
    assert "limits both" in moved.report
    assert "names no time zone" in moved.report


@pytest.mark.parametrize("mistake", ['periods = ["* * 8-17 * * mon-fri *"]', 'timezone = "Europe/Pariss"'])
def test_a_policy_that_the_runner_could_not_read_keeps_nothing_warm(move_runner, mistake):
    moved = move_runner(f"{POLICY}idle_count = 1\n{POLICY}{mistake}\nidle_count = 5")
    assert not moved.runner.is_warm
    assert "keeps no pause pods" in moved.report


def test_settings_that_are_warmfleets_own_are_left_out_with_the_reason(move_runner):
    evictable = 'pod_annotations = { "cluster-autoscaler.kubernetes.io/safe-to-evict" = "true" }'
    moved = move_runner(f'priority_class_name = "high"\n{evictable}')
    assert moved.kubernetes["pod_annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"
    assert "priority_class_name: Use priority" in moved.report


@pytest.mark.parametrize(
    "script",
    ['if true; then\n\techo "é" \nfi\n', "docker ps --format '{{.ID}}'", "a = [\n  1,\n]\n'''", " x\n\x1b\u2028\n\n"],
)
def test_a_script_arrives_as_it_was(move_runner, script):
    escaped = "".join(f"\\u{ord(character):04x}" for character in script)
    moved = move_runner(runner=f'pre_clone_script = "{escaped}"')
    assert moved.entry["pre_get_sources_script"] == script
    assert "extraConfig: |" in moved.text or "\u2028" in script


def test_a_lone_label_called_secure_is_not_taken_for_a_ciphertext(move_runner):
    assert move_runner('node_selector = { secure = "true" }', gke=True).kubernetes["node_selector"]["secure"] == "true"


def test_a_pattern_that_lets_jobs_rewrite_our_labels_is_left_out(move_runner):
    moved = move_runner('pod_labels_overwrite_allowed = ".*"\npod_annotations_overwrite_allowed = "^team="')
    assert [key for key in moved.kubernetes if key.endswith("overwrite_allowed")] == [
        "pod_annotations_overwrite_allowed"
    ]
    assert "pod_labels_overwrite_allowed: lets a job rewrite" in moved.report
