"""Tests `unjoin`.

A prefix such as `a4` in a test's name is the ID of the scenario that the test covers.
"""

import base64
import time

import pytest

from harness import consistently, eventually, snapshot
from harness.attachments import await_attachment
from harness.lifecycle import (
    ACCOUNT_ROLE,
    assert_back_to,
    deployment,
    detach_held_up,
    files,
    make_control_plane,
    plain,
    propagate,
    state,
    write_kubeconfig,
)
from harness.relay import Relay
from harness.workloads import await_namespace, await_settled


def names_member(hub):
    targets = (t for b in hub.list("ResourceBinding") for t in b["spec"].get("clusters") or [])
    return any(target["name"] == "member1" for target in targets)


@pytest.mark.parametrize("access", ["kubeconfig", "stored token"])
def test_it_says_what_it_deletes_and_leaves_nothing(fleet, hub, member1, musterctl, access):
    before = state(fleet)
    fleet.join(member1)
    propagate(hub, member1)
    command = ["unjoin", "member1", *files(hub, member1 if access == "kubeconfig" else None)]

    await_attachment(hub, member1)
    attached = state(fleet)
    plan = musterctl(*command, "--dry-run").ok().stdout
    assert all(word in plan for word in ("Deployment shop/web", "Namespace shop", ACCOUNT_ROLE))
    assert_back_to(fleet, attached)

    result = musterctl(*command).expect(0, "Deployment shop/web", "ConfigMap shop/web")
    assert result.stdout == "" or "still deleting" in result.stdout
    assert_back_to(fleet, before, timeout=30 if result.stdout else 0)
    assert not names_member(hub)
    musterctl(*command).expect(1, "no trace")
    musterctl(*command, "--ignore-not-found").ok()


def test_a4_another_control_planes_access_survives(
    fleet, hub, member1, member2, musterctl, tmp_path
):
    fleet.join(member1)
    await_attachment(hub, member1)
    make_control_plane(fleet, member2)
    musterctl("join", "member1", *files(member2, member1)).ok()
    shared = snapshot(member1)

    assert "serves another" in musterctl("unjoin", "member1", *files(hub, member1)).ok().stdout
    assert snapshot(member1) == shared
    token = base64.b64decode(member2.get("Secret", "member1", "karmada-cluster")["data"]["token"])
    as_other = write_kubeconfig(tmp_path / "other", member1, {"token": token.decode()})
    member1.kubectl("--kubeconfig", as_other, "get", "secrets", "-A").ok()

    musterctl("unjoin", "member1", *files(member2, member1)).ok()
    eventually(lambda: not [key for key in snapshot(member1) if "karmada" in key])


def test_a5_a_namespace_that_was_there_before_is_untouched(fleet, hub, member1, musterctl):
    member1.create(plain("Namespace", "ops"))
    member1.create(deployment("theirs", "ops"))
    await_settled(member1, deployment("theirs", "ops"))
    await_namespace(member1, "ops")
    before, content = state(fleet), snapshot(member1, content=True)
    fleet.join(member1, "--cluster-namespace=ops")
    consistently(lambda: not [w for w in hub.list("Work") if "ops" in w["metadata"]["name"]], 1)
    musterctl("unjoin", "member1", *files(hub, member1)).ok()
    assert_back_to(fleet, before)
    assert snapshot(member1, content=True) == content


def test_namespaces_that_hold_someone_elses_data_are_kept_and_named(fleet, hub, member1, musterctl):
    fleet.join(member1)
    propagate(hub, member1)
    local = [member1.create(plain("Secret", "local", ns)) for ns in ("shop", "karmada-cluster")]
    command = ["unjoin", "member1", *files(hub, member1)]
    assert "Secret shop/local" in musterctl(*command, "--dry-run").ok().stdout

    kept = musterctl(*command).ok().stdout
    assert "Secret shop/local" in kept and "Secret karmada-cluster/local" in kept
    assert [member1.get("Secret", "local", s["metadata"]["namespace"]) for s in local] == local
    assert "deletionTimestamp" not in member1.get("Namespace", "shop")["metadata"]
    assert not member1.get("Deployment", "web", "shop")
    assert not member1.get("Secret", "karmada-member1", "karmada-cluster")


def test_what_a_policy_preserves_keeps_its_namespace_too(fleet, hub, member1, musterctl):
    fleet.join(member1)
    propagate(hub, member1, preserveResourcesOnDeletion=True)
    uid = member1.get("Deployment", "web", "shop")["metadata"]["uid"]
    musterctl("unjoin", "member1", *files(hub, member1)).ok()
    meta = member1.get("Deployment", "web", "shop")["metadata"]
    assert meta["uid"] == uid and "karmada.io/managed" not in meta.get("labels", {})


def test_a6_a_dead_member_is_refused_then_forced_then_cleaned(fleet, hub, member1, musterctl):
    before = state(fleet)
    fleet.join(member1)
    propagate(hub, member1)
    fleet.stop("member1", kill=True)
    for flags in (files(hub), files(hub, member1)):
        musterctl("unjoin", "member1", *flags, "--wait=5s").expect(3, "--force")
    assert "deletionTimestamp" not in hub.get("Cluster", "member1")["metadata"]

    left = musterctl("unjoin", "member1", *files(hub), "--wait=5s", "--force").ok().stdout
    assert all(word in left for word in ("Deployment shop/web", ACCOUNT_ROLE, "reset member1"))
    assert not hub.get("Cluster", "member1") and not hub.get("Namespace", "karmada-es-member1")
    assert not hub.list("Work") and not hub.list("Secret", "karmada-cluster")

    fleet.start("member1")
    member1.delete("Namespace", "shop")
    musterctl("unjoin", "member1", *files(hub, member1)).ok()
    assert_back_to(fleet, before)


def test_a6_a_member_that_refuses_deletes_times_out_then_is_forced(fleet, hub, member1, musterctl):
    fleet.join(member1)
    propagate(hub, member1)
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]
    member1.patch("ClusterRole", ACCOUNT_ROLE, {"rules": rules})
    command = ["unjoin", "member1", *files(hub), "--wait=6s"]

    started = time.monotonic()
    musterctl(*command).expect(4, "Deployment shop/web", "--force")
    assert time.monotonic() - started < 15
    left = musterctl(*command, "--force").ok().stdout
    assert "Deployment shop/web" in left and ACCOUNT_ROLE in left
    assert not hub.get("Cluster", "member1") and not hub.get("Namespace", "karmada-es-member1")


def test_force_leaves_the_workloads_that_it_could_not_check(
    fleet, hub, member1, musterctl, tmp_path
):
    fleet.join(member1)
    propagate(hub, member1)
    uid = member1.get("Deployment", "web", "shop")["metadata"]["uid"]
    expired = write_kubeconfig(tmp_path / "k", member1, {"token": "expired"})
    command = ["unjoin", "member1", *files(hub), "--cluster-kubeconfig", expired, "--force"]
    assert "Deployment shop/web" in musterctl(*command).ok().stdout
    assert member1.get("Deployment", "web", "shop")["metadata"]["uid"] == uid


def test_a_silent_member_does_not_outlast_the_wait(fleet, hub, member1, musterctl, tmp_path):
    fleet.join(member1)
    with Relay(member1) as relay:
        relay.silent = True
        config = write_kubeconfig(tmp_path / "k", member1, server=f"https://{relay.address}")
        result = musterctl(
            "unjoin", "member1", *files(hub), "--cluster-kubeconfig", config, "--wait=4s"
        )
    result.expect(3, "no answer within 1s")


def test_c5_a_foreign_finalizer_is_named_and_only_force_removes_it(fleet, hub, member1, musterctl):
    before = state(fleet)
    fleet.join(member1)
    propagate(hub, member1)
    work = next(w for w in hub.list("Work") if w["metadata"]["name"].startswith("web-"))["metadata"]
    hold = [{"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/audit"}]
    hub.patch("Work", work["name"], hold, work["namespace"])
    command = ["unjoin", "member1", *files(hub, member1), "--wait=6s"]

    musterctl(*command).expect(4, work["name"], "example.com/audit", "--force")
    assert hub.get("Work", work["name"], work["namespace"])
    musterctl(*command, "--force").ok()
    assert_back_to(fleet, before)


def test_another_members_kubeconfig_is_refused(fleet, hub, member1, member2, musterctl):
    for member in (member1, member2):
        fleet.join(member)
    propagate(hub, member1, member2)
    for member in fleet.members:
        await_attachment(hub, member)
    before = state(fleet)
    for flags in ([], ["--force"]):
        musterctl("unjoin", "member1", *files(hub, member2), *flags).expect(3, "another cluster")
    assert_back_to(fleet, before)

    musterctl("unjoin", "member1", "absent", "member2", *files(hub)).expect(1, "absent", "no trace")
    assert not hub.list("Cluster")


def test_it_removes_the_workloads_with_no_controller_running(fleet, hub, member1, musterctl):
    before = state(fleet)
    fleet.join(member1)
    propagate(hub, member1)
    fleet.stop("core")
    musterctl("unjoin", "member1", *files(hub)).ok()
    assert_back_to(fleet, before)
    assert not names_member(hub)


@pytest.mark.long
def test_killed_again_and_again_it_still_finishes(fleet, hub, member1, musterctl):
    before = state(fleet)
    fleet.join(member1)
    propagate(hub, member1)
    command = ["unjoin", "member1", *files(hub, member1)]
    for _ in range(3):
        musterctl.kill_after(1, *command)
    musterctl(*command, "--ignore-not-found").ok()
    assert_back_to(fleet, before)


def test_a_join_waits_for_what_an_unfinished_unjoin_is_deleting(fleet, hub, member1, musterctl):
    fleet.join(member1)
    await_attachment(hub, member1)
    with detach_held_up(hub, member1):
        musterctl("unjoin", "member1", *files(hub, member1), "--wait=5s").expect(4)
        join = musterctl.start("join", "member1", *files(hub, member1))
        join.wait_for("still being deleted")
    join.wait().ok()
    propagate(hub, member1)
