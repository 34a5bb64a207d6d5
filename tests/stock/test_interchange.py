"""musterctl and karmadactl create the same objects, and each detaches the other's members."""

import base64

from harness import eventually, snapshot
from harness.attachments import await_impersonator, await_no_taints
from harness.detaching import reset
from harness.lifecycle import (
    ACCOUNT_ROLE,
    assert_back_to,
    files,
    is_ready,
    propagate,
    pull_files,
    state,
)


def substance(api, kind, name, ns="default"):
    found = api.get(kind, name, ns)
    return {key: found.get(key) for key in ("rules", "subjects", "roleRef", "type")}


def test_we_unjoin_what_karmadactl_joined(fleet, hub, member1, musterctl, karmadactl):
    before = state(fleet)
    karmadactl("join", "member1", *files(hub, member1)).ok()
    theirs = [
        substance(member1, kind, ACCOUNT_ROLE) for kind in ("ClusterRole", "ClusterRoleBinding")
    ]
    assert fleet.join(member1, "-o", "json").json()["steps"] == []
    await_no_taints(hub, "member1")
    spec = hub.get("Cluster", "member1")["spec"]
    propagate(hub, member1)
    musterctl("unjoin", "member1", *files(hub)).ok()
    assert_back_to(fleet, before)

    fleet.join(member1)
    eventually(lambda: hub.get("Cluster", "member1")["spec"] == spec)
    assert [
        substance(member1, k, ACCOUNT_ROLE) for k in ("ClusterRole", "ClusterRoleBinding")
    ] == theirs


def test_karmadactl_unjoins_what_we_joined(fleet, hub, member1, karmadactl):
    before = state(fleet)
    fleet.join(member1)
    propagate(hub, member1)
    karmadactl("unjoin", "member1", *files(hub, member1)).ok()
    assert_back_to(fleet, before, timeout=30)


def test_reset_removes_what_karmadactls_unjoin_left(fleet, hub, member1, musterctl, karmadactl):
    before = state(fleet)
    karmadactl("join", "member1", *files(hub, member1)).ok()
    eventually(lambda: is_ready(hub, "member1"))
    karmadactl("unjoin", "member1", *files(hub)).ok()
    eventually(lambda: not hub.list("Secret", "karmada-cluster"))
    musterctl("unjoin", "member1", *files(hub, member1)).expect(3, "reset member1")
    assert member1.get("ClusterRole", ACCOUNT_ROLE)
    musterctl(*reset(member1)).ok()
    assert_back_to(fleet, before)


def test_we_unregister_what_karmadactl_registered(fleet, hub, member1, musterctl, karmadactl):
    before = state(fleet)
    karmadactl(*fleet.register_args(member1)).ok()
    eventually(lambda: is_ready(hub, "member1"))
    propagate(hub, member1)
    musterctl("unregister", "member1", *pull_files(hub, member1)).ok()
    assert_back_to(fleet, before)


def test_reset_removes_what_karmadactl_registered(fleet, hub, member1, musterctl, karmadactl):
    before = snapshot(member1)
    karmadactl(*fleet.register_args(member1)).ok()
    eventually(lambda: is_ready(hub, "member1"))
    eventually(lambda: sum("karmada-impersonator" in key for key in snapshot(member1)) == 4)
    musterctl(*reset(member1)).ok()
    eventually(lambda: snapshot(member1) == before)


def test_karmadactl_unregisters_what_we_registered(fleet, hub, member1, karmadactl):
    fleet.register(member1)
    propagate(hub, member1)
    await_impersonator(member1)
    karmadactl("unregister", "member1", *pull_files(hub, member1)).ok()
    assert not hub.get("Cluster", "member1")
    assert not hub.get("ClusterRole", "system:karmada:member1:agent")
    assert not member1.get("Deployment", "karmada-agent", "karmada-system")


def test_stocks_agent_rotates_our_certificate(fleet, hub, member1):
    def stored():
        secret = member1.get("Secret", "karmada-kubeconfig", "edge")
        return base64.b64decode(secret["data"]["karmada-kubeconfig"])

    fleet.register(member1, "--enable-cert-rotation", "--namespace=edge")
    first = stored()
    at_once = "--cert-rotation-remaining-time-threshold=1"
    path = "/spec/template/spec/containers/0/command/-"
    member1.patch(
        "Deployment", "karmada-agent", [{"op": "add", "path": path, "value": at_once}], "edge"
    )
    eventually(lambda: stored() != first, "the rotation")
