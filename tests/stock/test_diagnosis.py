"""Tests `doctor` and `why` with Karmada's controllers, including faults that only those have."""

# ruff: noqa: F403
from datetime import datetime, timezone

import pytest

from e2e.commands.test_doctor import *
from e2e.commands.test_doctor import await_health, doctor, trouble, why
from harness import eventually
from harness.lifecycle import files, is_ready, plain, propagate
from harness.propagation import Copies, copy_of, definition, evictions, on, place, targets, works
from stock.lab import restart_core


def set_taints(hub, name, *taints):
    hub.patch("Cluster", name, {"spec": {"taints": list(taints) or None}})


def has_expired(lease):
    """Allows 2 s more, because `doctor` only estimates the API server's clock."""
    renewed = datetime.strptime(lease["spec"]["renewTime"], "%Y-%m-%dT%H:%M:%S.%f%z")
    age = datetime.now(timezone.utc) - renewed
    return age.total_seconds() > lease["spec"]["leaseDurationSeconds"] + 2


@pytest.mark.core_args(
    "--feature-gates=Failover=true",
    "--enable-no-execute-taint-eviction=true",
    "--cluster-monitor-grace-period=20s",
)
def test_what_an_outage_has_set_up_is_found_and_mended(fleet, hub, member1, musterctl):
    restart_core(fleet)
    fleet.register(member1)
    patient, hasty = (plain("ConfigMap", name, "default") for name in ("patient", "hasty"))
    place(hub, on("member1"), patient)
    place(hub, on("member1"), hasty, failover={"cluster": {"purgeMode": "Directly"}})
    Copies(hub, member1, patient, hasty)
    uids = [copy_of(member1, one)["metadata"]["uid"] for one in (patient, hasty)]

    def scale_agent(replicas):
        member1.patch(
            "Deployment", "karmada-agent", {"spec": {"replicas": replicas}}, "karmada-system"
        )

    def found(*args):
        return {key[0]: one for key, one in trouble(doctor(musterctl, hub, *args)).items()}

    scale_agent(0)
    eventually(lambda: not is_ready(hub, "member1"), "the outage", 120)
    eventually(lambda: hub.get("Cluster", "member1")["spec"]["taints"])
    own = hub.get("Cluster", "member1")["spec"]["taints"]
    set_taints(hub, "member1", *own, {"key": "outage", "effect": "NoExecute"})
    eventually(lambda: works(hub, member1)["ConfigMap hasty"]["metadata"]["deletionTimestamp"])
    eventually(lambda: evictions(hub, patient))
    # `doctor` reports the agent as dead once its election Lease expires, which can be after Ready
    # has changed.
    eventually(lambda: has_expired(hub.get("Lease", "karmada-agent-member1", "karmada-system")))

    during = found("member1", "--cluster-kubeconfig", member1.kubeconfig)
    assert set(during) == {
        "wanted-deletion-pending",
        "eviction-no-destination",
        "agent-dead",
        "agent-stopped",
        "cluster-not-ready",
    }
    assert during["wanted-deletion-pending"]["object"] == "ConfigMap default/hasty"
    assert "outage:NoExecute-" in during["eviction-no-destination"]["mend"]
    tree = why(musterctl, hub, "cm/patient").ok().stdout
    assert "cluster member1: leaving" in tree and "times out in" in tree, tree

    set_taints(hub, "member1", *own)
    assert set(found("--fix")) == {"agent-dead", "agent-stopped", "cluster-not-ready"}
    scale_agent(1)
    eventually(lambda: is_ready(hub, "member1"), "the return", 120)
    await_health(musterctl, hub)
    assert [copy_of(member1, one)["metadata"]["uid"] for one in (patient, hasty)] == uids

    set_taints(hub, "member1", {"key": "blip", "effect": "NoExecute"})
    eventually(lambda: evictions(hub, patient))
    set_taints(hub, "member1")
    assert "eviction-on-recovered-member" in found()
    doctor(musterctl, hub, "--fix")
    assert targets(hub, patient) == ["member1"] and not evictions(hub, patient)
    assert copy_of(member1, patient)["metadata"]["uid"] == uids[0]


def test_a_workload_left_unscheduled_is_found_and_placed(fleet, hub, member1, musterctl):
    fleet.join(member1)
    hub.create(definition("example.com/v1", "Gizmo"))
    late = plain("Gizmo", "late", "default", apiVersion="example.com/v1")
    eventually(lambda: hub.list("Gizmo") == [], "its API")
    place(hub, on("member1"), late)
    eventually(lambda: "does not serve" in why(musterctl, hub, "gizmo/late").stdout, timeout=120)
    eventually(lambda: "not scheduled" in why(musterctl, hub, "gizmo/late").stdout)
    # karmada-scheduler does not retry a binding when a member starts to serve its API.
    member1.create(definition("example.com/v1", "Gizmo"))
    eventually(lambda: "Gizmo" in str(hub.get("Cluster", "member1")["status"]), "the new API")
    assert set(trouble(doctor(musterctl, hub))) == {("unscheduled-but-fits", "control plane")}
    doctor(musterctl, hub, "--fix")
    eventually(lambda: copy_of(member1, late), "its copy")


def test_what_karmadactl_attaches_is_healthy_and_what_it_leaves_is_not(
    fleet, hub, member1, member2, musterctl, karmadactl
):
    karmadactl("join", "member1", *files(hub, member1)).ok()
    karmadactl(*fleet.register_args(member2)).ok()
    eventually(lambda: is_ready(hub, "member1") and is_ready(hub, "member2"), "both members")
    propagate(hub, member1, member2, propagateDeps=True)
    await_health(musterctl, hub, "--cluster-kubeconfig", member2.kubeconfig)

    karmadactl("unjoin", "member1", *files(hub)).ok()
    await_health(musterctl, hub)
    former = doctor(musterctl, hub, "member1", "--cluster-kubeconfig", member1.kubeconfig)
    assert "reset member1" in trouble(former)["leftover-credentials", "member1"]["mend"]


def test_an_agent_is_checked_through_the_cluster_proxy(fleet, hub, member1, musterctl):
    def found():
        return set(trouble(doctor(musterctl, hub)))

    fleet.register(member1, "--cert-expiration-seconds=86400")
    eventually(lambda: found() == {("credentials-expiring", "member1")})
    hub.patch("Secret", "member1", {"data": {"token": "cmV2b2tlZA=="}}, "karmada-cluster")
    eventually(lambda: found() == {("credentials-expiring", "member1")})
    hub.patch("Secret", "member1-impersonator", {"data": {"token": "eA=="}}, "karmada-cluster")
    eventually(lambda: not found())
