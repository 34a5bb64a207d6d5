"""`cordon`, `uncordon`, `drain`, `rotate` and the detaches, for several members at once."""

import json

import pytest

from harness.attachments import await_attachment
from harness.lifecycle import assert_back_to, files, members_kubeconfig, propagate, state


def results(run):
    return {member["name"]: member["result"] for member in run.json()["members"]}


@pytest.fixture
def mixed(fleet, hub, member1, member2):
    """member1 is a push member, and member2 a pull member whose certificate lasts two days. Returns
    the fleet's state from before they were attached.
    """
    before = state(fleet)
    fleet.join(member1)
    fleet.register(member2, "--cert-expiration-seconds=172800")
    for member in fleet.members:
        await_attachment(hub, member)
        hub.patch("Cluster", member.name, {"metadata": {"labels": {"tier": "edge"}}})
    return before


def test_bad_selections_are_refused_before_any_request(musterctl, stub, tmp_path):
    stub_config = tmp_path / "stub.json"
    stub_config.write_text(json.dumps(stub.config()))

    def run(*words):
        return musterctl(*words, "--kubeconfig", stub_config)

    for command in ("cordon", "uncordon", "drain", "rotate", "unregister"):
        run(command).expect(2, "NAME...")
        run(command, "a", "-l", "x=y").expect(2, "either")
        run(command, "-l", "").expect(2, "every member")
        run(command, "a", "Not/AName").expect(2, "the cluster name")
    for period in ("", "30", "d", "-1d", "1d-2h", "1w", "1h2d", "99999d"):
        run("rotate", f"--expiring={period}").expect(2, "--expiring takes a period")
    for flag in ("--cluster-api-endpoint=https://a", "--cluster-proxy-url=", "--cluster-context=a"):
        run("rotate", "a", "b", flag).expect(2, "only go with one name")
    run("unregister", "-l", "x=y").expect(2, "--karmada-config")


def test_a_mixed_fleet_from_cordon_to_detach(
    mixed, fleet, hub, member1, member2, musterctl, tmp_path
):
    def run(*words):
        return musterctl(*words, *files(hub))

    edge, as_json = ("-l", "tier=edge"), ("-o", "json")
    run("cordon", "-l", "tier=none").expect(1, "no member has the labels")
    run("cordon", "member2").ok()
    cordoned = run("cordon", "member1", "nobody", "member2", *as_json).expect(1).json()["members"]
    assert [(member["result"], member["changed"]) for member in cordoned] == [
        ("cordoned", True),
        ("cordoned", False),
        ("failed", False),
    ]
    said = run("uncordon", *edge).ok().stdout
    assert said == "member1 cluster uncordoned\nmember2 cluster uncordoned\n"

    propagate(hub, member1, member2)
    drained = run("drain", *edge, *as_json).expect(1, "nowhere to go").json()["members"]
    assert {w["state"] for member in drained for w in member["workloads"]} == {"stays"}
    assert set(results(run("drain", *edge, "--cancel", *as_json).ok()).values()) == {"cancelled"}

    assert run("rotate", "--expiring=1d").ok().stdout == "no credential expires within 1d\n"
    due = run("rotate", "--expiring=3d", "--wait=0", *as_json).ok()
    assert results(due) == {"member1": "skipped", "member2": "rotated"}
    assert "certificate" in due.json()["members"][1]["renewed"]
    both = ("--cluster-kubeconfig", members_kubeconfig(tmp_path / "members.json", *fleet.members))
    rotated = run("rotate", *edge, *both, "--cert-expiration-seconds=9000", *as_json).ok()
    assert results(rotated) == {"member1": "rotated", "member2": "rotated"}
    assert "is not used" not in rotated.stderr
    only_one = run("rotate", *edge, "--cluster-kubeconfig", member2.kubeconfig, "--dry-run").ok()
    assert "--cluster-kubeconfig is not used for member1:" in only_one.stderr

    unregister = ("unregister", *edge, "--karmada-config", hub.kubeconfig, *both)
    preview = musterctl(*unregister, "--dry-run").expect(1, "it is a push member")
    assert "stays attached runs" not in preview.stdout
    # Exit code 0 would tell a script that no member with the label is attached any more.
    gone = run("unjoin", *edge, *both, *as_json).expect(1, "it is a pull member")
    assert results(gone) == {"member1": "detached", "member2": "failed"}
    run("unjoin", *edge).expect(3, "it is a pull member")
    assert results(musterctl(*unregister, *as_json).ok()) == {"member2": "detached"}
    assert_back_to(fleet, mixed)


@pytest.mark.long
@pytest.mark.parametrize("with_control_plane", [True, False])
def test_unregister_of_several_members(fleet, hub, musterctl, tmp_path, with_control_plane):
    before = state(fleet)
    for member in fleet.members:
        fleet.register(member)
        await_attachment(hub, member)
    propagate(hub, *fleet.members)
    line = ["unregister", "member1", "member2", "--cluster-kubeconfig"]
    line.append(members_kubeconfig(tmp_path / "members.json", *fleet.members))
    if with_control_plane:
        line += ["--karmada-config", hub.kubeconfig]
        preview = musterctl(*line, "--dry-run").expect(0, "no Ready cluster that stays attached")
        assert "only copy apart from any on the other detached members" in preview.stdout
    gone = musterctl(*line, "-o", "json").ok()
    assert results(gone) == {"member1": "detached", "member2": "detached"}
    assert_back_to(fleet, before)
