"""`import --beside`."""

import textwrap

import yaml

from warmfleet.commands.importer import import_stack
from warmfleet.config import stack_file
from warmfleet.fleet.resolve import resolve


def beside(written):
    imported = import_stack(textwrap.dedent(written).encode(), "file", stays=True)
    fleet = resolve(stack_file.parse(imported.text, "imported"), need_secrets=True)
    assert not fleet.has_manager
    return fleet, " ".join(imported.report.split())


def config(kubernetes, name="ci"):
    return f'[[runners]]\nname = "{name}"\ntoken = "glrt-made-up-0123456789"\n[runners.kubernetes]\n{kubernetes}\n'


def test_the_slot_is_their_jobs_real_size_on_their_nodes():
    kubernetes = """
        namespace = "{{ .Release.Namespace }}"
        privileged = true
        cpu_request = "2"
        cpu_request_overwrite_max_allowed = "8"
        helper_memory_limit = "200Mi"
        node_selector = { ci = "true" }
    """
    values = {"concurrent": 30, "nodeSelector": {"role": "infra"}, "runners": {"config": config(kubernetes)}}
    source = {"chart": "gitlab-runner", "helm": {"valuesObject": values}}
    spec = {"destination": {"namespace": "builds"}, "source": source}
    fleet, report = beside(yaml.safe_dump({"kind": "Application", "metadata": {"namespace": "argocd"}, "spec": spec}))
    runner = fleet.runners["ci"]
    assert runner.slot.quantities() == {"cpu": "2", "memory": "200Mi"}
    assert (runner.settings.external.namespace, runner.placement.node_selector) == ("builds", {"ci": "true"})
    assert (runner.schedule.rate, runner.schedule.concurrent) == (0.9, 30)
    assert fleet.manager.placement.node_selector == {"role": "infra"}
    assert not fleet.stack.deletion_protection
    assert "token" not in report.lower()


def test_with_no_requests_there_is_nothing_to_hold():
    fleet, report = beside(config('image = "alpine"'))
    assert not fleet.warm_runners
    assert "there is nothing to hold" in report
    assert "external.namespace: the file does not say" in report


def test_runners_in_one_namespace_are_told_apart():
    same = 'namespace = "ci"\ncpu_request = "1"\n'
    labelled = config(same + 'pod_labels = { app = "ci", size = "big", job = "$CI_JOB_ID" }', "a")
    fleet, report = beside(labelled + config(same + 'pod_labels = { app = "ci" }', "b") + config(same, "no label!"))
    assert [runner.settings.external.labels for runner in fleet.runners.values()] == [
        {"size": "big"},
        {"manager.runner.gitlab.com/name": "b"},
        {"ci-runner": "no-label"},
    ]
    assert 'Add "ci-runner" = "no-label"' in report
