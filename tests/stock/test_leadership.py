"""The core and the commands defer to Karmada's controllers under any leader election setting."""

import contextlib

import pytest

from harness import consistently, eventually
from harness.attachments import await_impersonator
from harness.lifecycle import files, plain, propagate, pull_files
from harness.runner import NO_PORTS


@contextlib.contextmanager
def installed_with(fleet, flag):
    saved = {name: (fleet.folder / f"run/{name}.json").read_text() for name in fleet.CORE}
    fleet.retire_core()
    try:
        for name in fleet.CORE:
            fleet.add_flags(name, [flag])
        fleet.start_unelected(*fleet.CORE)
        yield
    finally:
        fleet.stop("core")
        for name, command in saved.items():
            (fleet.folder / f"run/{name}.json").write_text(command)
            fleet.hub.delete("Lease", name, "karmada")


@pytest.mark.parametrize(
    "flag", ["--leader-elect-resource-namespace=karmada", "--leader-elect=false"]
)
def test_f1_nothing_writes_beside_live_controllers(fleet, hub, member1, member2, musterctl, flag):
    fleet.join(member2)
    hub.apply(plain("Namespace", "karmada"))
    with installed_with(fleet, flag):
        hub.apply(plain("Namespace", "started"))
        eventually(lambda: member2.get("Namespace", "started"))
        if flag != "--leader-elect=false":
            # `doctor` reports a scheduler that has not yet taken its Lease as dead.
            eventually(lambda: hub.get("Lease", "karmada-scheduler", "karmada"))
        joined = fleet.join(member1, "-o", "json").json()
        assert not [step for step in joined["steps"] if step.get("subresource") == "status"]
        musterctl("doctor", *files(hub)).ok()
        musterctl("reconcile", *files(hub)).expect(3, "doing this work already")

        core = musterctl.start("reconcile", "--watch", *files(hub), *NO_PORTS)
        consistently(lambda: "Z leading" not in core.stderr, 20)
        fleet.stop("core")
        core.wait_for("Z leading")
        propagate(hub, member1)
        core.stop().ok()


def test_f13_karmadactl_unregisters_while_the_core_runs(fleet, hub, member1, musterctl, karmadactl):
    fleet.register(member1)
    propagate(hub, member1)
    await_impersonator(member1)
    fleet.retire_core()
    core = musterctl.start("reconcile", "--watch", *files(hub), *NO_PORTS)
    core.wait_for("Z leading")
    # The core would create any Work that is deleted before the core has listed it. The arrival of
    # an edit shows that it has listed the Works.
    hub.patch("ConfigMap", "web", {"data": {"colour": "red"}}, "shop")
    eventually(lambda: member1.get("ConfigMap", "web", "shop")["data"]["colour"] == "red")

    karmadactl("unregister", "member1", *pull_files(hub, member1)).ok()
    assert not hub.get("Cluster", "member1")
    assert not member1.get("Deployment", "web", "shop")
    assert "create Work karmada-es-" not in core.stderr
    core.stop().ok()
