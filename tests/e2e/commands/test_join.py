"""Tests `join`.

A prefix such as `a1` in a test's name is the ID of the scenario that the test covers.
"""

import base64
import signal

import pytest

from harness.attachments import await_attachment
from harness.lifecycle import (
    ACCOUNT_ROLE,
    ATTACHMENTS,
    LABEL,
    account_token,
    assert_back_to,
    files,
    is_ready,
    plain,
    state,
    write_kubeconfig,
)
from harness.relay import closed_port


def test_exit_0_means_ready_and_all_that_it_made_is_marked(fleet, hub, member1, musterctl):
    flags = ["--cluster-region=eu", "--cluster-zones=a,b", "--label", "tier=edge"]
    result = musterctl("join", "member1", *files(hub, member1), *flags, "-o", "json").ok().json()

    assert is_ready(hub, "member1")
    cluster = hub.get("Cluster", "member1")
    assert cluster["spec"]["id"] == member1.get("Namespace", "kube-system")["metadata"]["uid"]
    assert (cluster["spec"]["region"], cluster["spec"]["zones"]) == ("eu", ["a", "b"])
    assert cluster["metadata"]["labels"]["tier"] == "edge"
    attachment = hub.get("Namespace", "kube-system")["metadata"]["uid"] + "/member1"
    created = [step for step in result["steps"] if step["verb"] == "create"]
    assert len(created) == 10
    for step in created:
        side = member1 if step["cluster"] == "member1" else hub
        meta = side.get(step["kind"], step["name"], step.get("namespace"))["metadata"]
        assert (meta["labels"][LABEL], meta["annotations"][ATTACHMENTS]) == (
            "karmadactl",
            attachment,
        )
    assert LABEL not in hub.get("Namespace", "karmada-cluster")["metadata"]["labels"]
    # musterctl must set the ServiceAccount's UID on the Secret itself. A token controller with a
    # stale cache would fill in the UID of an earlier ServiceAccount of the same name.
    fields = member1.get("Secret", "karmada-member1", "karmada-cluster")["metadata"]
    (ours,) = (entry for entry in fields["managedFields"] if entry["manager"] == "musterctl")
    assert "f:kubernetes.io/service-account.uid" in ours["fieldsV1"]["f:metadata"]["f:annotations"]


@pytest.mark.long
def test_a1_killed_after_each_write_it_is_finished_by_a_rerun(fleet, hub, member1, musterctl):
    command = ["join", "member1", *files(hub, member1)]
    writes = musterctl(*command, "--dry-run", "-o", "json").ok().json()["steps"]
    assert len(writes) == 12
    for done in range(1, len(writes) + 1):
        fleet.reset()
        musterctl.kill_after(done, *command)
        musterctl(*command).ok()
        assert [cluster["metadata"]["name"] for cluster in hub.list("Cluster")] == ["member1"]
        stored = hub.get("Secret", "member1", "karmada-cluster")
        token = member1.get("Secret", "karmada-member1", "karmada-cluster")["data"]["token"]
        assert stored["data"]["token"] == token
        assert stored["metadata"]["ownerReferences"][0]["kind"] == "Cluster"

    again = musterctl(*command, "-o", "json").ok().json()
    assert again["steps"] == []
    assert musterctl(*command).stdout == "cluster(member1) is joined successfully\n"


def test_a2_an_empty_token_secret_fails_and_is_rolled_back(fleet, hub, member1, musterctl):
    member1.create(plain("Namespace", "karmada-cluster"))
    before = state(fleet)
    fleet.stop("member1-controllers")
    result = musterctl("join", "member1", *files(hub, member1), "--wait=3s")
    result.expect(1, "Secret karmada-cluster/karmada-member1", "serviceaccount-token")
    assert_back_to(fleet, before)


def test_a3_a_name_or_an_id_that_is_taken_is_refused(fleet, hub, member1, member2, musterctl):
    fleet.join(member1)
    await_attachment(hub, member1)
    register = fleet.register_args(member2)
    before = state(fleet, content=True)

    musterctl("join", "member1", *files(hub, member2)).expect(3, "name is taken", member1.server)
    musterctl(*register, "--cluster-name=member1").expect(3, "name is taken")
    musterctl("join", "other", *files(hub, member1)).expect(3, "already attached", "member1")
    musterctl(*fleet.register_args(member1)).expect(3, "Cluster member1 is a push member")
    assert state(fleet, content=True) == before


def test_the_control_plane_is_refused_as_its_own_member(fleet, hub, musterctl):
    before = state(fleet)
    result = musterctl("join", "self", env={"KUBECONFIG": hub.kubeconfig})
    result.expect(3, "control plane itself", "--cluster-kubeconfig")
    assert_back_to(fleet, before)


def test_preflight_reports_everything_at_once(fleet, hub, member1, member2, musterctl, tmp_path):
    weak = write_kubeconfig(tmp_path / "weak", member1, {"token": account_token(member1, "weak")})
    before = state(fleet)
    result = musterctl(
        "join", "m", "--kubeconfig", member2.kubeconfig, "--cluster-kubeconfig", weak
    )
    result.expect(1, "not a Karmada control plane", "create clusterroles", "create secrets")
    assert_back_to(fleet, before)


def test_bad_input_gets_one_error_and_changes_nothing(
    fleet, hub, member1, member2, musterctl, tmp_path
):
    (tmp_path / "broken").write_text("clusters: [\n")
    other_ca = base64.b64encode(member2.ca.encode()).decode()
    write_kubeconfig(tmp_path / "untrusted", member1, certificate_authority_data=other_ca)
    write_kubeconfig(tmp_path / "down", member1, server=f"https://127.0.0.1:{closed_port()}")
    write_kubeconfig(tmp_path / "refused", member1, {"token": "nonsense"})
    before = state(fleet)
    for name, flags, code, words in [
        ("Not_A_Name", [], 2, "Not_A_Name"),
        ("impersonator", [], 2, "administrators"),
        ("m", ["--cluster-kubeconfig=missing"], 2, "missing"),
        ("m", ["--cluster-kubeconfig=broken"], 2, "broken"),
        ("m", ["--cluster-context=nowhere"], 2, "nowhere"),
        ("m", ["--label=novalue"], 2, "KEY=VALUE"),
        ("m", ["--cluster-api-endpoint=ftp://x"], 2, "ftp://x"),
        ("m", ["--cluster-kubeconfig=untrusted"], 1, "certificate"),
        ("m", ["--cluster-kubeconfig=down"], 1, "127.0.0.1"),
        ("m", ["--cluster-kubeconfig=refused"], 1, "401"),
    ]:
        result = musterctl("join", name, *files(hub, member1), *flags).expect(code, words)
        assert result.stderr.count("error: ") == 1, result
    assert_back_to(fleet, before)


def test_c6_a_dry_run_shows_all_and_writes_nothing(fleet, hub, member1, musterctl):
    command = ["join", "member1", *files(hub, member1), "-o", "json"]
    before = state(fleet, content=True)
    planned = musterctl(*command, "--dry-run").ok().json()["steps"]
    text = musterctl(*command[:-2], "--dry-run").ok().stdout
    assert state(fleet, content=True) == before
    assert ACCOUNT_ROLE in text and "dry run" in text.lower() and "successfully" not in text

    def writes(steps):
        return sorted((s["cluster"], s["verb"], s["kind"], s["name"]) for s in steps)

    assert writes(planned) == writes(musterctl(*command).ok().json()["steps"])


def test_a_stale_token_is_replaced_and_a_foreign_secret_is_not(fleet, hub, member1, musterctl):
    hub.create(plain("Secret", "member1", "karmada-cluster", stringData={"token": "stale"}))
    musterctl("join", "member1", *files(hub, member1)).expect(3, "karmada-cluster/member1")
    upstreams = {"metadata": {"labels": {"karmada.io/system": "true"}}}
    hub.patch("Secret", "member1", upstreams, "karmada-cluster")
    fleet.join(member1)
    assert is_ready(hub, "member1")


@pytest.mark.long
def test_a_member_that_is_never_ready_stays_and_a_rerun_mends_it(fleet, hub, member1, musterctl):
    wrong = f"--cluster-api-endpoint=https://127.0.0.1:{closed_port()}"
    result = musterctl("join", "member1", *files(hub, member1), wrong, "--wait=8s")
    result.expect(4, "not Ready", "--cluster-api-endpoint")
    assert member1.get("ClusterRole", ACCOUNT_ROLE)
    fleet.join(member1)
    assert hub.get("Cluster", "member1")["spec"]["apiEndpoint"] == member1.server


def test_it_gives_a_ready_member_with_no_controller_running(fleet, hub, member1):
    fleet.stop("core")
    assert "no controller-manager" in fleet.join(member1).stderr
    assert is_ready(hub, "member1")
    assert not hub.get("Cluster", "member1")["spec"].get("taints")
    assert hub.get("Namespace", "karmada-es-member1")


def test_ctrl_c_exits_130_and_says_how_to_go_on(fleet, hub, member1, musterctl):
    fleet.stop("member1-controllers")
    running = musterctl.start("join", "member1", *files(hub, member1))
    running.wait_for("no token has been put")
    running.stop(signal.SIGINT).expect(130, "again")
    fleet.start("member1-controllers")
    fleet.join(member1)
