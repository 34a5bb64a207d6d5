"""`rescue` and `simulate outage` with the core. tests/stock/ tests them with stock Karmada."""

import pytest

from harness import consistently, eventually, snapshot
from harness.lifecycle import account_token, deployment, is_ready, plain, write_kubeconfig
from harness.propagation import POLICIES, Copies, binding, copy_of, on, place, service, works
from harness.workloads import await_namespace, quiet_snapshot

FLAGS = (
    "--cluster-status-update-frequency=1s",
    "--cluster-failure-threshold=2s",
    "--cluster-success-threshold=1s",
)
FAILOVER = ("--feature-gates=Failover=true", "--enable-no-execute-taint-eviction")

pytestmark = pytest.mark.core_args(*FLAGS)


def test_a_rescue_needs_no_controller_and_keeps_every_uid(fleet, hub, member1, musterctl):
    fleet.join(member1)
    wanted, dropped = [deployment("web", "default"), service("web")], plain("ConfigMap", "old")
    place(hub, on("member1"), *wanted, dropped)
    Copies(hub, member1, *wanted, dropped)
    uids = [copy_of(member1, template)["metadata"]["uid"] for template in wanted]
    rescue = ("rescue", "member1", "--kubeconfig", hub.kubeconfig)
    assert musterctl(*rescue).ok().stdout == "nothing to rescue on member1\n"

    # Build the state that Karmada leaves once its evictions have timed out.
    fleet.stop("member1-apiserver", kill=True)
    eventually(lambda: not is_ready(hub, "member1"), "the outage to show")
    fleet.stop("core")
    for template in wanted:
        name = binding(hub, template)["metadata"]["name"]
        hub.patch("ResourceBinding", name, {"spec": {"clusters": None}})
    for work in works(hub, member1).values():
        hub.delete("Work", work["metadata"]["name"], "karmada-es-member1")
    hub.delete("ConfigMap", "old")
    eventually(lambda: "deletionTimestamp" in binding(hub, dropped)["metadata"])
    taints = [{"key": "outage", "effect": "NoExecute"}]
    hub.patch("Cluster", "member1", {"spec": {"taints": taints}})

    before = snapshot(hub, content=True)
    musterctl(*rescue).expect(3, "NoExecute", "taint clusters member1 outage:NoExecute-")
    assert snapshot(hub, content=True) == before
    hub.patch("Cluster", "member1", {"spec": {"taints": None}})
    before = snapshot(hub, content=True)
    planned = musterctl(*rescue, "--dry-run", "-o", "json").ok().json()
    assert snapshot(hub, content=True) == before
    done = musterctl(*rescue, "-o", "json").ok().json()
    assert {entry["object"]: entry["result"] for entry in done["objects"]} == {
        "Deployment default/web": "rescued",
        "Service default/web": "rescued",
        "ConfigMap default/old": "unwanted",
    }
    plan, writes = ({(s["verb"], s["name"]) for s in run["steps"]} for run in (planned, done))
    assert plan == writes
    assert "nothing to rescue" in musterctl(*rescue).ok().stdout

    fleet.start()
    hub.patch("Deployment", "web", {"spec": {"replicas": 3}})
    eventually(lambda: member1.get("Deployment", "web")["spec"]["replicas"] == 3, "the edit")
    eventually(lambda: not copy_of(member1, dropped), "the unwanted copy to go")
    consistently(lambda: [copy_of(member1, t)["metadata"]["uid"] for t in wanted] == uids, 1)
    hub.delete("Service", "web")
    eventually(lambda: not member1.get("Service", "web"), "the clean-up")


def test_a_forecast_flags_harm_and_writes_nothing(fleet, hub, member1, musterctl, tmp_path):
    fleet.join(member1)
    place(hub, on("member1"), service("web"))
    Copies(hub, member1, service("web"))
    ready = {"conditionType": "Ready", "statusValues": ["True"]}
    spec = {
        "addOnConditions": [ready | {"operator": "NotIn"}],
        "removeOnConditions": [ready | {"operator": "In"}],
        "taints": [{"key": "outage", "effect": "NoExecute"}],
    }
    hub.apply(plain("ClusterTaintPolicy", "outage", apiVersion=POLICIES, spec=spec))
    stranger = write_kubeconfig(tmp_path / "stranger", hub, {"token": account_token(hub, "nobody")})
    simulate = ("simulate", "outage", "member1", "--kubeconfig", hub.kubeconfig)
    await_namespace(member1, "karmada-cluster")
    before = quiet_snapshot(fleet, content=True)

    forecast = musterctl(*simulate, *FAILOVER, "-o", "json").ok().json()
    story = [(e["seconds"], e["action"]) for e in forecast["stock"]["events"] if e["object"]]
    assert story[:3] == [(35, "evicted"), (635, "marked"), (935, "deleted")]
    assert (935, "recreated") in story
    assert (forecast["stock"]["harmed"], forecast["core"]["deleted"]) == (1, 0)
    text = musterctl(*simulate, *FAILOVER, "--for=1h").ok().stdout
    assert "+1h0m35s" in text
    assert "! Service default/web on member1: its load balancer is released" in text
    calm = musterctl(*simulate).ok().stdout
    assert "DELETED" not in calm
    assert "No taint evicts" in calm
    assert fleet.snapshot(content=True) == before

    musterctl(*simulate, "--for=0").expect(2, "--for")
    for command in (("simulate", "outage"), ("rescue",)):
        musterctl(*command, "member9", "--kubeconfig", hub.kubeconfig).expect(1, "no Cluster")
        musterctl(*command, "Not_A_Name", "--kubeconfig", hub.kubeconfig).expect(2, "Not_A_Name")
        musterctl(*command, "member1", "--kubeconfig", stranger).expect(1, "forbidden")
