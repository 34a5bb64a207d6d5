"""Tests `reset`, and the errors of other commands that suggest running it.

A prefix such as `e15` in a test's name is the ID of the scenario that the test covers.
"""

import signal

import pytest

from harness import eventually, snapshot
from harness.attachments import await_attachment, await_impersonator
from harness.detaching import MARKED_KINDS, as_made_by, detach, notes, printed, reset
from harness.lifecycle import (
    ACCOUNT_ROLE,
    ATTACHMENTS,
    LABEL,
    assert_back_to,
    files,
    is_ready,
    make_control_plane,
    plain,
    propagate,
    state,
)


def karmadas(member):
    return [key for key in snapshot(member) if "karmada" in key]


@pytest.mark.parametrize("tool", ["musterctl", "karmadactl"])
@pytest.mark.parametrize("mode", ["join", "register"])
def test_f18_it_removes_the_attachment_and_no_workload(
    fleet, hub, member1, musterctl, shop, mode, tool
):
    getattr(fleet, mode)(member1)
    parts = (*shop.web, shop.claim, shop.stateful_set)
    shop.place(hub, {}, *parts)
    workloads = shop.await_on(member1, *parts)
    await_attachment(hub, member1)
    if tool != "musterctl":
        as_made_by(tool, member1)
    fleet.stop("core", "karmada", kill=True)

    attached = karmadas(member1)
    plan = musterctl(*reset(member1), "--dry-run", "-o", "json").ok()
    assert karmadas(member1) == attached
    result = musterctl(*reset(member1), "--yes", "-o", "json").ok()
    deleted = {
        f"{step['kind']} {step['namespace']}/{step['name']}".replace(" /", " ")
        for step in result.json()["steps"]
        if step["verb"] == "delete"
    }
    assert notes(plan, "deleting").keys() == notes(result, "deleting").keys() == deleted
    assert result.json()["result"] == "reset" and f"ClusterRole {ACCOUNT_ROLE}" in deleted
    eventually(lambda: not karmadas(member1))
    assert shop.record(member1) == workloads
    assert musterctl(*reset(member1), "-o", "json").ok().json()["result"] == "absent"


def test_f18_register_and_unregister_lead_to_reset_and_the_workloads_are_adopted(
    fleet, hub, member1, musterctl
):
    """Simulates a control plane that was lost and rebuilt: it has no Cluster for the member, and
    the annotations on the member name a control plane with another ID.
    """
    fleet.register(member1)
    propagate(hub, member1)
    await_impersonator(member1)
    uid = member1.get("Deployment", "web", "shop")["metadata"]["uid"]
    member1.patch("Deployment", "karmada-agent", {"spec": {"replicas": 0}}, "karmada-system")
    eventually(lambda: not fleet.agents() and not member1.list("Pod", "karmada-system"))
    for kind in ("Deployment", *MARKED_KINDS):
        for meta in (found["metadata"] for found in member1.list(kind, labels=LABEL)):
            lost = {"metadata": {"annotations": {ATTACHMENTS: "lost/member1"}}}
            member1.patch(kind, meta["name"], lost, meta.get("namespace", ""))
    musterctl(
        *detach("register", hub, member1, with_member=False),
        "--force",
        "--keep-workloads",
        "--wait=20s",
    ).ok()

    register = fleet.register_args(member1)
    musterctl(*detach("register", hub, member1)).expect(1, "reset member1")
    musterctl(*register, "--cluster-name=renamed").expect(3, "reset member1")
    refusal = musterctl(*register).expect(3, "another control plane", "reset member1")
    musterctl(*printed(refusal.stderr, "reset member1", member1)).ok()
    musterctl(*register, "--adopt").ok()
    hub.patch("ConfigMap", "web", {"data": {"colour": "red"}}, "shop")
    eventually(lambda: member1.get("ConfigMap", "web", "shop")["data"] == {"colour": "red"})
    assert member1.get("Deployment", "web", "shop")["metadata"]["uid"] == uid


@pytest.mark.parametrize(
    ("mode", "tool"), [("join", "karmadactl"), ("register", "karmadactl"), ("register", "helm")]
)
def test_e15_another_control_plane_is_refused(fleet, hub, member1, member2, musterctl, mode, tool):
    getattr(fleet, mode)(member1)
    await_attachment(hub, member1)
    as_made_by(tool, member1)
    make_control_plane(fleet, member2)
    attached = karmadas(member1)
    loosely = ["--force", "--ignore-not-found", "--yes"]
    for flags in ([], loosely + ["--delete-unlabeled-agent"] * (mode == "register")):
        refusal = musterctl(*detach(mode, member2, member1), *flags).expect(3, "reset member1")
    assert karmadas(member1) == attached and is_ready(hub, "member1")

    musterctl.kill_after(1, *reset(member1))
    musterctl(*printed(refusal.stderr, "reset member1", member1)).ok()
    # `reset` keeps the namespaces that Helm created, with the objects that Kubernetes puts in them.
    own = ("Namespace", "kube-root-ca.crt", "/default") if tool == "helm" else ()
    eventually(lambda: not [k for k in karmadas(member1) if not any(word in k for word in own)])


def test_a_rerun_finishes_the_detach_of_what_karmadactl_joined(fleet, hub, member1, musterctl):
    before = state(fleet)
    fleet.join(member1)
    propagate(hub, member1)
    for api in (hub, member1):
        as_made_by("karmadactl", api)
    command = detach("join", hub, member1)
    running = musterctl.start(*command, "-v")
    running.wait_for("deleted Cluster")
    eventually(lambda: not hub.list("Work"))
    running.stop(signal.SIGKILL)
    eventually(
        lambda: not hub.get("Cluster", "member1") and not hub.list("Secret", "karmada-cluster")
    )
    musterctl(*command, "--ignore-not-found").ok()
    assert_back_to(fleet, before)


def test_it_does_not_guess_among_control_planes(fleet, hub, member1, member2, musterctl):
    fleet.join(member1)
    await_attachment(hub, member1)
    make_control_plane(fleet, member2)
    musterctl("join", "member1", *files(member2, member1)).ok()
    ids = [api.get("Namespace", "kube-system")["metadata"]["uid"] for api in (hub, member2)]
    shared = karmadas(member1)
    refusal = musterctl(*reset(member1), "--yes").expect(3, *ids)
    offered = musterctl("__complete", *reset(member1), "--control-plane", "").ok().stdout
    assert all(one in offered for one in ids) and refusal.stdout == ""

    for _ in range(2):
        musterctl(*reset(member1), "--control-plane", ids[1]).ok()
        assert karmadas(member1) == shared
    assert musterctl(*reset(member1), "-o", "json").ok().json()["controlPlane"] == ids[0]
    eventually(lambda: not karmadas(member1))


def test_wrong_input_changes_nothing(fleet, hub, member1, musterctl):
    fleet.join(member1)
    await_impersonator(member1)
    member1.create(plain("Secret", "local", "karmada-cluster"))
    before = state(fleet)
    musterctl("reset", "member1", *files(member1)).expect(2, "--cluster-kubeconfig")
    musterctl(*reset(member1, "Member_1")).expect(2, "cluster name")
    musterctl(*reset(hub, "member1")).expect(3, "the control plane itself")
    assert "the attachment as member1" in musterctl(*reset(member1, "member")).ok().stdout
    assert_back_to(fleet, before)

    assert "Secret karmada-cluster/local" in musterctl(*reset(member1)).ok().stdout
    assert member1.get("Secret", "local", "karmada-cluster")
