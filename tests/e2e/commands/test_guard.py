"""Tests `guard` on the sandbox, which has none of Karmada's controllers. The tests write what those
would write. tests/stock/test_guard.py has whole outages.
"""

import signal

import pytest

from harness import consistently, eventually
from harness.guard import holds, start_guard, stop_guard
from harness.lifecycle import files, plain
from harness.metrics import FREE_PORTS, page
from harness.propagation import Copies, binding, events, held, on, place, targets
from harness.runner import NO_PORTS

CONFIG = plain("ConfigMap", "settings", data={"colour": "blue"})
HELD = {"ConfigMap settings": ["member1"]}


@pytest.fixture
def copies(fleet, hub, member1):
    fleet.join(member1)
    place(hub, on("member1"), CONFIG)
    return Copies(hub, member1, CONFIG)


def taint(hub, musterctl, suffix=""):
    musterctl("taint", "clusters", "member1", f"outage:NoExecute{suffix}", *files(hub)).ok()


def evict(hub):
    task = {"fromCluster": "member1", "reason": "TaintUntolerated", "producer": "TaintManager"}
    spec = {"clusters": None, "gracefulEvictionTasks": [task]}
    hub.patch("ResourceBinding", "settings-configmap", {"spec": spec})


def test_a_hold_is_reported_and_survives_its_guard(fleet, hub, musterctl, copies):
    fleet.stop("core")
    leader = start_guard(hub, musterctl, *FREE_PORTS)
    standby = start_guard(hub, musterctl, leads=False)
    eventually(lambda: page(leader, "/readyz") == page(leader, "/healthz") == "ok\n")
    taint(hub, musterctl)
    eventually(lambda: holds(hub) == HELD, "the advance hold")
    evict(hub)
    eventually(lambda: held(hub, CONFIG) == "NoDestination")
    sample = 'musterctl_held_evictions{member_cluster="member1",reason="NoDestination"} 1'
    eventually(lambda: sample in page(leader, "/metrics"))
    assert events(hub, "NoDestination")
    assert "hold-without-guard" not in musterctl("doctor", *files(hub)).stdout
    assert "patch" not in standby.stderr

    stop_guard(leader)
    standby.wait_for("Z leading")
    musterctl("guard", "--release", *files(hub)).expect(3, "stop every replica")
    stop_guard(standby)
    assert "hold-without-guard" in musterctl("doctor", *files(hub)).expect(5).stdout
    left = musterctl("guard", "--release", *files(hub), "-o", "json").expect(4).json()["holds"]
    assert [(h["object"], h["reason"]) for h in left] == [
        ("ConfigMap default/settings", "NoDestination")
    ]
    taint(hub, musterctl, "-")
    assert musterctl("guard", "--release", *files(hub)).ok().stdout == "no hold is left\n"
    assert targets(hub, CONFIG) == ["member1"]
    assert not holds(hub) and not held(hub, CONFIG)
    assert copies.untouched()


def test_guard_stands_by_while_the_core_leads(fleet, hub, musterctl, copies):
    guard = start_guard(hub, musterctl)
    guard.wait_for("nothing to guard")
    taint(hub, musterctl)
    consistently(lambda: not holds(hub), 2)
    assert "nothing to do" in musterctl("rescue", "--all", *files(hub)).ok().stdout
    fleet.stop("core")
    eventually(lambda: holds(hub) == HELD, "the advance hold")
    fleet.start("core")
    eventually(lambda: "requiredBy" not in binding(hub, CONFIG)["spec"], "the core's takeover")
    stop_guard(guard)
    assert copies.untouched()


def test_a_dry_run_follows_the_control_plane_and_writes_nothing(fleet, hub, musterctl, copies):
    fleet.stop("core")
    guard = musterctl.start("guard", "--dry-run", *files(hub), *NO_PORTS)
    guard.wait_for("Z leading")
    evict(hub)
    before = binding(hub, CONFIG)
    guard.wait_for("would be written: its copy on member1 is held")
    guard.stop(signal.SIGINT).ok()
    assert binding(hub, CONFIG) == before
    assert not hub.get("Lease", "musterctl-guard", "karmada-system")


def test_guard_writes_nothing_to_a_member_whose_kubeconfig_it_is_given(member1, musterctl):
    member1.apply(plain("Namespace", "karmada-system"))
    guard = musterctl.start("guard", "--kubeconfig", member1.kubeconfig, *NO_PORTS)
    guard.wait_for("not a Karmada control plane")
    assert "leading" not in guard.stop().ok().stderr
    assert not member1.get("Lease", "musterctl-guard", "karmada-system")


def test_why_does_not_offer_to_remove_the_only_copy(fleet, hub, musterctl, copies):
    fleet.stop("core")
    task = {"fromCluster": "member1", "reason": "TaintUntolerated", "producer": "musterctl guard"}
    task |= {"purgeMode": "Directly", "suppressDeletion": True}
    spec = {"clusters": None, "gracefulEvictionTasks": [task]}
    hub.patch("ResourceBinding", "settings-configmap", {"spec": spec})
    said = musterctl("why", "configmap/settings", *files(hub)).stdout
    assert "deletion is suppressed" in said
    assert "may be removed" not in said


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (("guard", "--wait=5s"), "--wait needs --release"),
        (("guard", "--release", "--wait=0"), "--wait"),
        (("guard", "--leader-elect-lease-duration=1s"), "must be shorter"),
        (("guard", "--doctor-interval=-1s"), "--doctor-interval"),
        (("reconcile", "--watch", "--doctor-interval=-1s"), "--doctor-interval"),
        (("rescue",), "name a member, or give --all"),
        (("rescue", "member1", "--all"), "--all cannot be used with a NAME"),
        (("rescue", "--all", "--take-back"), "--take-back needs a NAME"),
    ],
)
def test_bad_flags(musterctl, args, said):
    musterctl(*args).expect(2, said)
