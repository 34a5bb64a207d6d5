"""Tests guard's admission webhook on the sandbox. The tests write Karmada's evictions."""

import signal

import pytest

from harness import eventually
from harness.guard import WITHOUT_WEBHOOK, await_webhook, start_guard, stop_guard, webhook_url
from harness.lifecycle import deployment, files, plain
from harness.propagation import Copies, on, place
from harness.runner import NO_PORTS


@pytest.fixture
def evict(fleet, hub, member1):
    """Evicts a ConfigMap from member1, and returns the task as the same write has stored it."""
    fleet.join(member1)
    for name in ("first", "second"):
        config = plain("ConfigMap", name, data={"colour": "blue"})
        place(hub, on("member1"), config)
        Copies(hub, member1, config)
    fleet.stop("core")

    def write(name, **fields):
        task = {"fromCluster": "member1", "reason": "TaintUntolerated", "producer": "TaintManager"}
        spec = {"clusters": None, "gracefulEvictionTasks": [task | fields]}
        stored = hub.patch("ResourceBinding", f"{name}-configmap", {"spec": spec})
        return stored["spec"]["gracefulEvictionTasks"][0]

    return write


def test_an_eviction_is_stored_with_its_hold(hub, musterctl, evict):
    guard = start_guard(hub, musterctl)
    await_webhook(guard)
    task = evict("first", purgeMode="Directly")
    assert task["suppressDeletion"] and task["producer"] == "musterctl guard"
    guard.wait_for("first-configmap: its copy on member1 is held as Karmada evicts it")
    assert "suppressDeletion" not in evict("second", reason="Drained")
    assert not hub.get("Event", "musterctl-guard")
    stop_guard(guard)
    assert not webhook_url(hub)


def test_a_dependency_is_held_in_the_write_that_takes_it_off_a_cluster(
    fleet, hub, member1, musterctl
):
    fleet.join(member1)
    web, needed = deployment("web", "default"), plain("ConfigMap", "needed")
    web["spec"]["template"]["spec"]["volumes"] = [{"name": "v", "configMap": {"name": "needed"}}]
    hub.apply(needed)
    place(hub, on("member1"), web, propagateDeps=True)
    Copies(hub, member1, needed)
    fleet.stop("core")
    guard = start_guard(hub, musterctl)
    await_webhook(guard)
    task = {"fromCluster": "member1", "reason": "TaintUntolerated", "producer": "TaintManager"}
    evicted = {"clusters": None, "gracefulEvictionTasks": [task]}
    hub.patch("ResourceBinding", "web-deployment", {"spec": evicted})

    # This is Karmada's write as it would be if guard's own hold had not been stored yet.
    parent = {"namespace": "default", "name": "web-deployment"}
    dropped = {"requiredBy": [parent], "gracefulEvictionTasks": None}
    patch = {"metadata": {"annotations": None}, "spec": dropped}
    stored = hub.patch("ResourceBinding", "needed-configmap", patch)
    (task,) = stored["spec"]["gracefulEvictionTasks"]
    assert task["fromCluster"] == "member1" and task["suppressDeletion"]
    assert "is held as Karmada evicts a workload that needs it" in stop_guard(guard)


def test_a_guard_that_is_killed_blocks_no_eviction(hub, musterctl, evict):
    quick = ("--leader-elect-lease-duration=3s", "--leader-elect-renew-deadline=2s")
    quick += ("--leader-elect-retry-period=500ms", *NO_PORTS)
    first = start_guard(hub, musterctl, *quick)
    await_webhook(first)
    url = webhook_url(hub)
    first.stop(signal.SIGKILL)
    assert "suppressDeletion" not in evict("first")

    second = start_guard(hub, musterctl, *quick)
    await_webhook(second)
    assert webhook_url(hub) not in (url, None)
    assert evict("second")["suppressDeletion"]
    second.stop(signal.SIGKILL)
    eventually(lambda: musterctl("guard", "--release", *files(hub)).ok())
    assert not webhook_url(hub)


def test_without_the_webhook_the_hold_follows_the_eviction(hub, musterctl, evict):
    guard = start_guard(hub, musterctl, *WITHOUT_WEBHOOK)
    assert "suppressDeletion" not in evict("first")
    guard.wait_for("first-configmap: its copy on member1 is held")
    assert not webhook_url(hub)
    stop_guard(guard)


@pytest.mark.parametrize(
    ("address", "said"), [("9443", "HOST:PORT"), ("0.0.0.0:9443", "cannot call the webhook")]
)
def test_a_bad_address(hub, musterctl, address, said):
    flag = "--webhook-bind-address"
    musterctl("guard", *files(hub), *NO_PORTS, flag, address).expect(2, said, flag)
