"""doctor's findings and the credentials' expiries as metrics, with no member's kubeconfig."""

import time

import pytest

from e2e.commands.test_doctor import PATIENT, doctor, trouble
from harness import Program, eventually
from harness.guard import stop_guard, write_access
from harness.lifecycle import files, is_ready, plain
from harness.metrics import FREE_PORTS, page, samples
from harness.propagation import UNREADY, Copies, on, place

DAY = 24 * 3600
TWO_DAYS = f"--cert-expiration-seconds={2 * DAY}"
AGENT_SECRET = "Secret karmada-system/karmada-kubeconfig"


def problems(text):
    found = samples(text, "musterctl_doctor_findings", "severity", "id", "member_cluster")
    return {key[1:]: count for key, count in found.items() if key[0] != "info"}


def expiries(text):
    metric = "musterctl_credential_expiry_timestamp_seconds"
    return samples(text, metric, "member_cluster", "object", "type")


def assert_valid(text, tmp_path):
    Program("promtool", tmp_path)("check", "metrics", stdin=text).ok()


def test_doctor_prints_metrics(fleet, hub, member1, member2, musterctl, tmp_path):
    fleet.join(member1)
    fleet.register(member2, TWO_DAYS)
    command = ("doctor", *files(hub), PATIENT, "-o", "prometheus")
    eventually(
        lambda: problems(musterctl(*command).stdout) == {("credentials-expiring", "member2"): 1}
    )
    text = musterctl(*command).expect(5).stdout
    assert_valid(text, tmp_path)
    assert samples(text, "musterctl_doctor_success") == {(): 1}
    found = expiries(text)
    assert abs(found["member2", AGENT_SECRET, "certificate"] - time.time() - 2 * DAY) < 900
    assert found["member1", "Secret karmada-cluster/member1", "ca"] > time.time()
    assert {key[2] for key in found if key[0] == ""} == {"certificate", "ca", "bootstrap-token"}

    failed = musterctl(*command, "nobody").expect(1, "no trace").stdout
    assert samples(failed, "musterctl_doctor_success") == {(): 0} and not expiries(failed)
    musterctl(*command, "--fix").expect(2, "--fix cannot be used")


def test_a_stuck_rollout_of_an_agent_is_found(fleet, hub, member1, musterctl):
    def found():
        return trouble(doctor(musterctl, hub, "--stuck-after=1s"))

    def patch_pod(metadata):
        patch = {"spec": {"template": {"metadata": metadata}}}
        member1.patch("Deployment", "karmada-agent", patch, "karmada-system")

    fleet.register(member1)
    eventually(lambda: not found())
    patch_pod({"annotations": {UNREADY: "true"}})
    finding = eventually(lambda: found()["agent-rollout-stuck", "member1"])
    assert "rollout undo" in finding["mend"] and "1 unavailable" in finding["evidence"]
    assert is_ready(hub, "member1")
    patch_pod({"annotations": {UNREADY: None}})
    eventually(lambda: not found())

    # The control plane often has no route to a pull member, and that is no problem.
    hub.patch("Secret", "member1", {"data": {"token": "cmV2b2tlZA=="}}, "karmada-cluster")
    [note] = doctor(musterctl, hub, "member1").ok().json()["findings"]
    assert note["id"] == "member-not-inspected" and "cannot be checked" in note["evidence"]


@pytest.mark.parametrize("command", [("guard",), ("reconcile", "--watch")])
def test_the_leader_exports_the_findings(
    fleet, hub, member1, member2, musterctl, tmp_path, command
):
    fleet.join(member1)
    fleet.register(member2, TWO_DAYS)
    settings = plain("ConfigMap", "settings")
    place(hub, on("member1", "member2"), settings)
    copies = Copies(hub, member1, settings)
    component = "guard" if command == ("guard",) else "core"
    if component == "core":
        fleet.stop("core")
    write_access(hub, musterctl, component)
    flags = (f"--kubeconfig={component}", "--doctor-interval=1s", *FREE_PORTS)
    daemon = musterctl.start(*command, *flags)
    daemon.wait_for("Z leading")

    def await_problems(wanted):
        def agrees():
            assert problems(page(daemon, "/metrics")) == wanted
            return True

        eventually(agrees)

    expiring = {("credentials-expiring", "member2"): 1}
    await_problems(expiring)
    text = page(daemon, "/metrics")
    assert_valid(text, tmp_path)
    assert ("member2", AGENT_SECRET, "certificate") in expiries(text)
    hub.create(plain("Namespace", "karmada-es-former"))
    await_problems(expiring | {("leftover-namespace", "former"): 1})
    hub.delete("Namespace", "karmada-es-former")
    await_problems(expiring)
    assert "Reading the control plane" not in stop_guard(daemon)
    assert copies.untouched()
