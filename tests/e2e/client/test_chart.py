"""Tests the Helm chart in manifests/ against the plain YAML files that it is made from."""

import pytest
import yaml

from harness import Program
from harness.runner import ROOT

CHART = ROOT / "manifests"


@pytest.fixture
def helm(tmp_path):
    program = Program("helm", tmp_path)
    yield program
    program.close()


def rendered(helm, *settings):
    run = helm("template", CHART, "--namespace=karmada-system", *settings).ok()
    return [found for found in yaml.safe_load_all(run.stdout) if found]


def by_name(objects):
    return {(o["kind"], o["metadata"].get("namespace"), o["metadata"]["name"]): o for o in objects}


@pytest.mark.parametrize("component", ["guard", "core"])
def test_the_chart_gives_the_plain_objects(helm, component):
    found = []
    for part in ("access", "workload"):
        settings = f"--set=component={component},part={part},image=registry.example/musterctl:0.1.0"
        helm("lint", "--strict", CHART, settings).ok()
        found += rendered(helm, settings)
    assert by_name(found) == by_name(yaml.safe_load_all((CHART / f"{component}.yaml").read_text()))


def test_the_values_take_effect(helm):
    rule = '{"apiGroups":["example.com"],"resources":["databases"],"verbs":["list"]}'
    access = by_name(rendered(helm, "--set=part=access", f"--set-json=templateRules=[{rule}]"))
    rules = access["ClusterRole", None, "musterctl-guard-templates"]["rules"]
    assert rules[-1]["resources"] == ["databases"]

    settings = "--set=part=workload,image=own,replicas=3,kubeconfigSecret=mine,args={--dry-run}"
    [found] = rendered(helm, settings, "--set=resources.limits.memory=1Gi", "--namespace=ops")
    pod = found["spec"]["template"]["spec"]
    container = pod["containers"][0]
    assert (found["metadata"]["namespace"], found["spec"]["replicas"]) == ("ops", 3)
    assert (container["image"], container["command"][-1]) == ("own", "--dry-run")
    assert container["resources"] == {"limits": {"memory": "1Gi"}}
    assert pod["volumes"][0]["secret"]["secretName"] == "mine"


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("replicas=2", "set part to access or workload"),
        ("part=workload", "set image"),
        ("part=access,component=agent", "component"),
    ],
)
def test_a_missing_or_wrong_value_is_named(helm, settings, said):
    helm("template", CHART, "--set", settings).expect(1, said)
