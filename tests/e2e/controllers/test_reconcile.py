"""`reconcile`: leader election, HTTP endpoints, a single pass, unsupported features and RBAC."""

import base64
import contextlib
import json
import re
import signal
import urllib.error

import pytest

from harness import condition, consistently, eventually
from harness.lifecycle import account_token, plain, write_kubeconfig
from harness.metrics import page
from harness.runner import NO_PORTS, ROOT

LEASES = ("karmada-controller-manager", "karmada-scheduler")
RBAC = "rbac.authorization.k8s.io/v1"
BRISK = (
    "--leader-elect-lease-duration=6s",
    "--leader-elect-renew-deadline=4s",
    "--leader-elect-retry-period=1s",
)
APPLICATION = """
    apiVersion: v1
    kind: Namespace
    metadata: {name: shop}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings, namespace: shop}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: web, envFrom: [{configMapRef: {name: settings}}]}]
    ---
    apiVersion: policy.karmada.io/v1alpha1
    kind: PropagationPolicy
    metadata: {name: web, namespace: shop}
    spec:
      propagateDeps: true
      resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
      placement: {}
"""


def holders(hub):
    leases = (hub.get("Lease", name, "karmada-system") for name in LEASES)
    return {lease["spec"].get("holderIdentity", "") for lease in leases}


def test_a_second_copy_stands_by_and_takes_over(fleet, hub, musterctl):
    command = ("reconcile", "--watch", "--kubeconfig", hub.kubeconfig, *BRISK)
    fleet.stop("core")
    first = musterctl.start(*command)
    first.wait_for("Z leading")
    [leader] = holders(hub)
    second = musterctl.start(*command)
    second.wait_for(f"held by {leader}")
    assert page(second, "/healthz") == "ok\n"
    eventually(lambda: page(second, "/readyz") == "ok\n")
    assert "\nmusterctl_leader 0\n" in page(second, "/metrics")
    assert "\nmusterctl_leader 1\n" in page(first, "/metrics")
    assert "\nmusterctl_internal_errors_total 0\n" in page(first, "/metrics")

    first.process.send_signal(signal.SIGSTOP)
    second.wait_for("Z leading")
    [successor] = holders(hub)
    first.process.send_signal(signal.SIGCONT)
    first.wait_for("no longer leading")
    consistently(lambda: holders(hub) == {successor}, 2)

    second.stop().ok()
    eventually(lambda: holders(hub) == {leader})
    first.stop().ok()
    assert holders(hub) == {""}


def test_f3_a_core_whose_writes_keep_failing_is_not_ready(fleet, hub, musterctl, tmp_path):
    def grant(*verbs):
        rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": verbs}]
        hub.apply(plain("ClusterRole", "core", apiVersion=RBAC, rules=rules))

    def is_unready():
        try:
            page(core, "/readyz")
        except urllib.error.HTTPError as error:
            return error.code == 503 and "keep failing" in error.read().decode()

    fleet.stop("core")
    grant("*")
    token = account_token(hub, "core")
    bind = ("create", "clusterrolebinding", "core", "--clusterrole=core")
    hub.kubectl(*bind, "--serviceaccount=default:core").ok()
    kubeconfig = write_kubeconfig(tmp_path / "core", hub, {"token": token})
    eventually(
        lambda: musterctl("get", "clusters", "--kubeconfig", kubeconfig).code == 0,
        "the ClusterRoleBinding to take effect",
    )
    core = musterctl.start("reconcile", "--watch", "--kubeconfig", kubeconfig, *BRISK)
    core.wait_for("Z leading")
    eventually(lambda: page(core, "/readyz") == "ok\n")
    grant("get", "list", "watch")
    eventually(is_unready)
    grant("*")
    eventually(lambda: page(core, "/readyz") == "ok\n")
    core.stop().ok()


def test_one_pass_does_what_its_dry_run_says(fleet, hub, member1, musterctl):
    command = ("reconcile", "--kubeconfig", hub.kubeconfig)
    fleet.join(member1)
    musterctl(*command).expect(3, "Lease karmada-system/karmada-", "held by")
    fleet.stop("core")
    hub.apply(APPLICATION)

    def created(result):
        return {
            (step["cluster"], step["kind"], step["namespace"], step["name"])
            for step in result.json()["steps"]
            if step["verb"] == "create" and step["kind"] != "Event"
        }

    planned = musterctl(*command, "--dry-run", "-o", "json").ok()
    assert hub.list("ResourceBinding") == []
    assert member1.get("Namespace", "shop") is None
    done = musterctl(*command, "-o", "json").ok()
    assert created(planned) == created(done)
    assert member1.get("Deployment", "web", "shop")
    assert holders(hub) == {""}
    eventually(lambda: musterctl(*command).ok().stdout == "nothing to do\n")

    fleet.stop("member1", kill=True)
    hub.patch("Deployment", "web", {"spec": {"replicas": 3}}, "shop")
    musterctl(*command, "--wait=8s").expect(4, "member1")


def test_what_is_unsupported_is_named_and_refused(fleet, hub, musterctl):
    command = ("reconcile", "--kubeconfig", hub.kubeconfig)
    fleet.stop("core")
    hub.apply("""
        apiVersion: config.karmada.io/v1alpha1
        kind: ResourceInterpreterWebhookConfiguration
        metadata: {name: hooks}
        ---
        apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: batch}
        spec: {resourceSelectors: [{apiVersion: batch.volcano.sh/v1alpha1, kind: Job}]}
    """)
    try:
        for more in ((), ("--watch", *NO_PORTS)):
            musterctl(*command, *more).expect(3, "hooks", "default/batch", "--allow-unsupported")
        assert "labels" not in hub.get("PropagationPolicy", "batch")["metadata"]
        musterctl(*command, "--allow-unsupported").expect(0, "interpreter webhooks")
    finally:
        hub.delete("ResourceInterpreterWebhookConfiguration", "hooks")
        hub.patch("PropagationPolicy", "batch", {"metadata": {"finalizers": None}})
        hub.delete("PropagationPolicy", "batch")


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["--feature-gates=Failvoer=true"], "Failvoer"),
        (["--feature-gates=Failover"], "NAME=true"),
        (["--watch", "--dry-run"], "--watch"),
        (["--cluster-status-update-frequency=0"], "above zero"),
        (["--leader-elect-renew-deadline=20s"], "--leader-elect-lease-duration"),
        (["--watch", "--health-probe-bind-address=8080"], "HOST:PORT"),
    ],
)
def test_bad_flags(backend, musterctl, args, said):
    musterctl("reconcile", "--kubeconfig", backend.hub.kubeconfig, *args).expect(2, said)


def test_a_member_is_no_control_plane(member1, musterctl):
    musterctl("reconcile", "--kubeconfig", member1.kubeconfig).expect(1, "install-apis")


def test_the_manifests_permissions_are_enough(fleet, hub, member1, member2, musterctl, tmp_path):
    def is_cleared():
        return not (
            hub.get("Cluster", "member1")
            or hub.get("ResourceBinding", "web-deployment", "shop")
            or member2.get("ConfigMap", "settings", "shop")
        )

    fleet.stop("core")
    apply = ("apply", "-f", ROOT / "manifests/core.yaml", "-l")
    hub.kubectl(*apply, "musterctl.karmada.io/part=access").ok()
    hub.kubectl(*apply, "musterctl.karmada.io/part=workload", "--dry-run=server").ok()
    token = eventually(
        lambda: hub.get("Secret", "musterctl-core-token", "karmada-system")["data"]["token"]
    )
    config = hub.config()
    config["users"][0]["user"] = {"token": base64.b64decode(token).decode()}
    (tmp_path / "core").write_text(json.dumps(config))
    gates = ("--feature-gates=Failover=true", "--enable-no-execute-taint-eviction")
    core = musterctl.start("reconcile", "--watch", "--kubeconfig=core", "-v", *gates, *NO_PORTS)
    core.wait_for("Z leading")

    fleet.join(member1)
    fleet.register(member2)
    hub.apply(APPLICATION)
    eventually(lambda: hub.get("Deployment", "web", "shop")["status"]["readyReplicas"] == 4)
    eventually(lambda: member2.get("ConfigMap", "settings", "shop"))
    hub.apply("""
        apiVersion: apps.karmada.io/v1alpha1
        kind: WorkloadRebalancer
        metadata: {name: again}
        spec:
          ttlSecondsAfterFinished: 0
          workloads: [{apiVersion: apps/v1, kind: Deployment, namespace: shop, name: web}]
    """)
    eventually(lambda: not hub.get("WorkloadRebalancer", "again"))
    assert condition(hub.get("Cluster", "member1"), "Ready")["status"] == "True"
    hub.delete("Cluster", "member1")
    hub.delete("Deployment", "web", "shop")
    hub.delete("PropagationPolicy", "web", "shop")
    # If this wait times out, the assertions below fail and show the cause from the core's log.
    with contextlib.suppress(AssertionError):
        eventually(is_cleared)
    log = core.stop().ok().stderr
    assert [line for line in log.splitlines() if re.search(r" 403\b|forbidden", line)] == []
    assert is_cleared(), [line for line in log.splitlines() if " waits: " in line]
