"""Tests `--keep-workloads`, `--adopt`, and the warning about workloads that run nowhere else."""

import contextlib
import itertools
import threading

import pytest

from harness import ApiError, condition, eventually
from harness.attachments import await_attachment
from harness.detaching import detach, notes
from harness.lifecycle import (
    deployment,
    files,
    make_control_plane,
    plain,
    propagate,
    state,
)
from harness.propagation import Copies, identity, on, place, service

KEEP = "musterctl.karmada.io/keep-workloads"
SHOP = [("Namespace", "shop", ""), ("Deployment", "web", "shop"), ("ConfigMap", "web", "shop")]


def marks(obj):
    meta = obj["metadata"]
    return [k for k in [*meta.get("labels", {}), *meta.get("annotations", {})] if "karmada" in k]


def uids(member, objects):
    return {key: identity(member.get(*key) or {})[::2] for key in objects}


@contextlib.contextmanager
def edited(hub, templates):
    """Edits these ConfigMap templates in turn, ten times a second, until the block ends."""
    done, count = threading.Event(), itertools.count()

    def edit():
        for template in itertools.cycle(templates):
            if done.wait(0.1):
                return
            with contextlib.suppress(ApiError):
                changes = {"data": {"n": str(next(count))}}
                hub.patch("ConfigMap", template["metadata"]["name"], changes)

    thread = threading.Thread(target=edit)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert next(count) > 10


@pytest.mark.parametrize("mode", ["join", "register"])
def test_c3_workloads_stay_while_edited_and_are_adopted_again(fleet, hub, member1, musterctl, mode):
    before = state(fleet)
    attach = getattr(fleet, mode)
    attach(member1)
    propagate(hub, member1)
    busy = [plain("ConfigMap", f"busy-{n}") for n in range(4)]
    place(hub, on("member1"), *busy[:2], service("door"))
    place(hub, on("member1"), *busy[2:], conflictResolution="Overwrite")
    Copies(hub, member1, *busy, service("door"))
    objects = [*SHOP, ("Service", "door"), *(("ConfigMap", f"busy-{n}") for n in range(4))]
    kept = uids(member1, objects)
    pods = member1.get("Deployment", "web", "shop")["spec"]["template"]
    command = [*detach(mode, hub, member1), "--keep-workloads"]
    assert "Deployment shop/web" in musterctl(*command, "--dry-run").ok().stdout
    assert KEEP not in hub.get("Cluster", "member1")["metadata"].get("annotations", {})

    with edited(hub, busy):
        notes = musterctl(*command, "-o", "json").ok().json()["notes"]
    assert all("karmada-agent" in note["object"] for note in notes if note["kind"] == "deleting")
    assert uids(member1, objects) == kept
    assert not [mark for key in objects for mark in marks(member1.get(*key))]
    assert not hub.get("Cluster", "member1") and not hub.list("Work")
    eventually(
        lambda: not [k for k in state(fleet).keys() - before if "karmada" in k.split(":", 1)[1]]
    )

    if mode == "join":
        assert "Deployment shop/web" in attach(member1, "--adopt", "--dry-run").stdout
    attach(member1, "--adopt")
    assert uids(member1, objects) == kept
    assert all("work.karmada.io/permanent-id" in marks(member1.get(*key)) for key in objects)
    assert member1.get("Deployment", "web", "shop")["spec"]["template"] == pods
    hub.patch("ConfigMap", "web", {"data": {"colour": "red"}}, "shop")
    eventually(lambda: member1.get("ConfigMap", "web", "shop")["data"]["colour"] == "red")
    hub.delete("Deployment", "web", "shop")
    eventually(lambda: not member1.get("Deployment", "web", "shop"))


def test_a_rerun_without_the_flag_keeps_them_and_someone_elses_object_holds_nothing_up(
    fleet, hub, member1, musterctl
):
    theirs = member1.create(plain("ConfigMap", "theirs", data={"owner": "them"}))
    fleet.join(member1)
    propagate(hub, member1)
    place(hub, on("member1"), plain("ConfigMap", "theirs"))
    eventually(lambda: "False" in [condition(w, "Applied").get("status") for w in hub.list("Work")])
    kept = uids(member1, SHOP)
    command = detach("join", hub, member1)
    musterctl.kill_after(1, *command, "--keep-workloads")
    musterctl(*command).expect(0, "began with --keep-workloads")
    assert uids(member1, SHOP) == kept
    assert not [mark for key in SHOP for mark in marks(member1.get(*key))]
    assert member1.get("ConfigMap", "theirs") == theirs


def test_attaching_again_calls_it_off_and_too_late_is_refused(fleet, hub, member1, musterctl):
    fleet.join(member1)
    propagate(hub, member1)
    await_attachment(hub, member1)
    kept = uids(member1, SHOP)
    command = detach("join", hub, member1)
    musterctl.kill_after(7, *command, "--keep-workloads")
    fleet.join(member1)

    def is_as_before():
        works = hub.list("Work")
        assert not [w for w in works if w["spec"].get("preserveResourcesOnDeletion")]
        return [condition(w, "Applied").get("status") for w in works] == ["True"] * 5

    eventually(is_as_before)
    assert KEEP not in hub.get("Cluster", "member1")["metadata"].get("annotations", {})
    hub.patch("ConfigMap", "web", {"data": {"colour": "red"}}, "shop")
    eventually(lambda: member1.get("ConfigMap", "web", "shop")["data"]["colour"] == "red")
    assert uids(member1, SHOP) == kept

    musterctl("join", "member1", *files(hub, member1), "--adopt", "--wait=0").expect(2, "--adopt")
    hold = [{"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/slow"}]
    hub.patch("Cluster", "member1", hold)
    hub.delete("Cluster", "member1")
    musterctl(*command, "--keep-workloads").expect(3, "cannot be kept")


def test_a_member_moves_with_a_suspended_change_held_back(fleet, hub, member1, member2, musterctl):
    fleet.join(member1)
    propagate(hub, member1, conflictResolution="Overwrite")
    hub.patch("PropagationPolicy", "web", {"spec": {"suspension": {"dispatching": True}}}, "shop")
    eventually(
        lambda: sum(bool(w["spec"].get("suspendDispatching")) for w in hub.list("Work")) == 2
    )
    hub.patch("ConfigMap", "web", {"data": {"colour": "red"}}, "shop")
    eventually(lambda: "'red'" in str(hub.list("Work")))
    kept = uids(member1, SHOP)
    make_control_plane(fleet, member2)
    member2.create(plain("Namespace", "shop"))
    adopt = ("join", "member1", *files(member2, member1), "--adopt")
    musterctl(*adopt).expect(3, "Namespace shop", "another control plane")

    musterctl(*detach("join", hub, member1), "--keep-workloads").ok()
    assert member1.get("ConfigMap", "web", "shop")["data"] == {"colour": "blue"}
    core = ("--metrics-bind-address=0", "--health-probe-bind-address=0")
    musterctl.start("reconcile", "--watch", *files(member2), *core).wait_for("leading")
    musterctl(*adopt).ok()
    assert uids(member1, SHOP) == kept and marks(member1.get("Namespace", "shop"))


def test_the_preview_names_only_copies(fleet, hub, member1, member2, musterctl):
    for member in (member1, member2):
        fleet.join(member)
    propagate(hub, member1, member2)
    place(hub, on("member1"), deployment("lone", "default"))

    def only_copies(*names):
        notes = musterctl("unjoin", *names, *files(hub), "--dry-run", "-o", "json").json()["notes"]
        return {note["object"] for note in notes if "only copy" in note["reason"]}

    eventually(lambda: only_copies("member1") == {"Deployment default/lone"})
    assert "Deployment shop/web" in only_copies("member1", "member2")
    assert "DELETED" in musterctl("help", "unjoin").ok().stdout


@pytest.mark.parametrize("first", ["keeping", "deleting"])
def test_e20_a_race_with_a_plain_detach_is_reported_truly(fleet, hub, member1, musterctl, first):
    fleet.join(member1)
    templates = [plain("ConfigMap", f"settings-{n}", "default") for n in range(8)]
    place(hub, on("member1"), *templates)
    Copies(hub, member1, *templates)
    flags = {"keeping": ["--keep-workloads"], "deleting": []}
    command = [*detach("join", hub, member1), "-o", "json"]
    runs = {first: musterctl.start(*command, *flags.pop(first))}
    runs |= {name: musterctl.start(*command, *rest) for name, rest in flags.items()}
    results = {name: run.wait() for name, run in runs.items()}

    names = (template["metadata"]["name"] for template in templates)
    present = {f"ConfigMap default/{name}" for name in names if member1.get("ConfigMap", name)}
    for result in results.values():
        assert {name for name in notes(result, "kept") if "settings-" in name} <= present
    if results["keeping"].code == 0:
        assert len(present) == len(templates)
