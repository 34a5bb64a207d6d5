"""Applying Works to real API servers, which default fields, validate objects and enforce RBAC."""

import pytest

from harness import condition, consistently, eventually
from harness.application import Application
from harness.workloads import never_starting, pods_of

APP = """
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 2
  minReadySeconds: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}]}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec: {type: NodePort, ports: [{port: 80}]}
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: {name: sidecar, namespace: shop}
spec:
  resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
  overrideRules:
    - overriders:
        plaintext:
          - path: /spec/template/spec/containers/-
            operator: add
            value: {name: sidecar, image: "sidecar:1", resources: {limits: {cpu: "0.5"}}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: {name: all, namespace: shop}
spec:
  resourceSelectors:
    - {apiVersion: apps/v1, kind: Deployment}
    - {apiVersion: v1, kind: Service}
    - {apiVersion: batch/v1, kind: Job}
  placement: {}
"""

JOB = """
apiVersion: batch/v1
kind: Job
metadata: {name: once, namespace: shop}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: once, image: "once:1"}]}
"""


def updates(member):
    """Counts the member's PUT requests for Deployments and Services, except for dry runs."""
    wanted = ('verb="PUT"', 'dry_run=""', 'subresource=""')
    return sum(
        float(line.split()[-1])
        for line in member.kubectl("get", "--raw", "/metrics").stdout.splitlines()
        if line.startswith("apiserver_request_total")
        and all(label in line for label in wanted)
        and ('resource="deployments"' in line or 'resource="services"' in line)
    )


def applied(hub, name):
    return condition(hub.get("ResourceBinding", name, "shop"), "FullyApplied").get("status")


@pytest.fixture
def app(fleet, hub, member1, member2):
    fleet.join(member1)
    fleet.register(member2)
    hub.apply(APP)
    eventually(lambda: hub.get("Deployment", "web", "shop")["status"]["availableReplicas"] == 4)
    eventually(lambda: applied(hub, "web-service") == "True")


def test_defaults_cause_no_write_and_drift_is_repaired(app, fleet, hub, member1, member2):
    before = updates(member1)
    fleet.stop("core")
    fleet.start("core")
    hub.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "later"}})
    eventually(lambda: member1.get("Namespace", "later"), "the core works again")
    consistently(lambda: updates(member1) == before, 2)

    for member in (member1, member2):
        member.patch("Deployment", "web", {"spec": {"paused": True}}, "shop")
        eventually(lambda m=member: "paused" not in m.get("Deployment", "web", "shop")["spec"])

    service = member2.get("Service", "web", "shop")["spec"]
    hub.patch("Deployment", "web", {"spec": {"minReadySeconds": None}}, "shop")
    hub.patch("Service", "web", {"spec": {"selector": {"app": "web"}}}, "shop")
    eventually(lambda: "minReadySeconds" not in member2.get("Deployment", "web", "shop")["spec"])
    wanted = service | {"selector": {"app": "web"}}
    eventually(lambda: member2.get("Service", "web", "shop")["spec"] == wanted)

    hub.delete("Namespace", "shop")
    eventually(lambda: not any(m.get("Deployment", "web", "shop") for m in (member1, member2)))


def test_a_refusal_is_reported_until_it_is_mended(app, hub):
    def override(value):
        changes = [{"path": "/spec/minReadySeconds", "operator": "replace", "value": value}]
        rules = [{"overriders": {"plaintext": changes}}]
        hub.patch("OverridePolicy", "sidecar", {"spec": {"overrideRules": rules}}, "shop")

    override(-1)
    eventually(lambda: applied(hub, "web-deployment") == "False")
    report = hub.get("ResourceBinding", "web-deployment", "shop")["status"]["aggregatedStatus"]
    assert any("minReadySeconds" in entry.get("appliedMessage", "") for entry in report)
    override(1)
    eventually(lambda: applied(hub, "web-deployment") == "True")


def test_the_end_of_a_job_is_accepted_on_its_template(app, hub, member1):
    def has_ended(name, outcome):
        return condition(hub.get("Job", name, "shop"), outcome)["status"] == "True"

    hub.apply(JOB)
    eventually(lambda: has_ended("once", "Complete"))

    # The next Job fails on member1 while it is still active on member2.
    stuck = never_starting(Application().job)
    stuck["spec"]["backoffLimit"] = 0
    hub.apply(stuck)
    [pod] = eventually(lambda: pods_of(member1, stuck))
    failed = {"status": {"phase": "Failed"}}
    member1.patch("Pod", pod["metadata"]["name"], failed, "shop", "status")
    eventually(lambda: has_ended("migrate", "Failed"))
