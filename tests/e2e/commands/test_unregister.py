"""Tests `unregister`.

A prefix such as `a7` in a test's name is the ID of the scenario that the test covers.
"""

import re
import shlex
import time

import pytest

from harness import eventually
from harness.attachments import await_attachment
from harness.lifecycle import (
    ATTACHMENTS,
    LABEL,
    assert_back_to,
    detach_held_up,
    files,
    make_control_plane,
    propagate,
    pull_files,
    state,
)


def redeploy_by_hand(member, labels):
    """Recreates the agent's Deployment under another name, without the attachments annotation."""
    agent = member.get("Deployment", "karmada-agent", "karmada-system")
    member.delete("Deployment", "karmada-agent", "karmada-system")
    meta = {"name": "my-agent", "namespace": "karmada-system", "labels": labels}
    assert ATTACHMENTS in agent["metadata"]["annotations"]
    return member.create(agent | {"metadata": meta, "status": {}})


def test_a7_unjoin_refuses_and_the_line_it_prints_removes_all(fleet, hub, member1, musterctl):
    before = state(fleet)
    fleet.register(member1, "--namespace=edge", "--cluster-namespace=edge-credentials")
    propagate(hub, member1)
    attached = state(fleet)

    refusal = musterctl("unjoin", "member1", *files(hub, member1)).expect(3, "pull member").stderr
    line = shlex.split(refusal[refusal.index("unregister member1") :].splitlines()[0])
    plan = musterctl(*line, "--dry-run").ok().stdout
    assert "Deployment edge/karmada-agent" in plan and "Deployment shop/web" in plan
    assert attached.items() <= state(fleet).items()

    musterctl(*line).expect(0, "Deployment shop/web")
    assert_back_to(fleet, before)
    musterctl(*line).expect(1, "no trace")


@pytest.mark.parametrize("flags", [[], ["-v"]], ids=["default", "verbose"])
def test_progress_has_a_line_for_each_phase_and_objects_only_with_v(
    fleet, hub, member1, musterctl, flags
):
    fleet.register(member1)
    propagate(hub, member1)
    result = musterctl("unregister", "member1", *pull_files(hub, member1), *flags)
    lines = result.expect(0, "will delete: member1: Deployment shop/web").stderr.splitlines()
    phases = [
        "Deleting the Cluster",
        "Removing the agent",
        "Removing Karmada's credentials from member1",
    ]
    assert [line for line in lines if line in phases] == phases, result
    writes = [line for line in lines if re.match(r" *(created|updated|patched|deleted) ", line)]
    if flags:
        assert "  deleted Cluster member1 on the control plane" in writes
        assert "  deleted Deployment karmada-system/karmada-agent on member1" in writes
    else:
        assert writes == []


def test_a_push_member_is_refused(fleet, hub, member1, musterctl):
    fleet.join(member1)
    propagate(hub, member1)
    await_attachment(hub, member1)
    before = state(fleet)
    for flags in (pull_files(hub, member1), pull_files(hub, member1)[2:]):
        musterctl("unregister", "member1", *flags).expect(3, "push member", "unjoin member1")
    musterctl("unregister", "member1", *files(hub)).expect(2, "required")
    assert_back_to(fleet, before)


def test_the_agents_own_credentials_are_enough(fleet, hub, member1, musterctl):
    before = state(fleet)
    fleet.register(member1)
    propagate(hub, member1)
    command = ["unregister", "member1", "--cluster-kubeconfig", member1.kubeconfig]
    # The namespace controller processes a deleted namespace after five seconds. If it still had an
    # earlier test's execution namespace queued, it could empty this one, which has the same name,
    # as soon as the Cluster is deleted. The agent would then lose its Role too early.
    time.sleep(5)
    with detach_held_up(hub, member1):
        musterctl(*command, "--wait=2s").expect(4)
    musterctl(*command).ok()
    assert_back_to(fleet, before)


def test_a_dead_agents_share_is_done_for_it(fleet, hub, member1, musterctl):
    before = state(fleet)
    fleet.register(member1)
    propagate(hub, member1)
    member1.patch("Deployment", "karmada-agent", {"spec": {"replicas": 0}}, "karmada-system")
    eventually(lambda: not fleet.agents(), "the agent to stop")
    musterctl("unregister", "member1", *pull_files(hub, member1)).ok()
    assert_back_to(fleet, before)


def test_force_does_not_wait_for_a_killed_agent(fleet, hub, member1, musterctl):
    before = state(fleet)
    fleet.register(member1)
    propagate(hub, member1)
    fleet.stop("member1-kubelet", kill=True)
    command = ["unregister", "member1", *pull_files(hub, member1), "--wait=5s"]
    musterctl(*command).expect(4, "its agent has not removed", "--force")
    musterctl(*command, "--force").ok()
    fleet.start("member1-kubelet")
    assert_back_to(fleet, before)


def test_force_detaches_a_dead_member_and_a_rerun_cleans_it(fleet, hub, member1, musterctl):
    before = state(fleet)
    fleet.register(member1, "-n", "edge")
    propagate(hub, member1)
    fleet.stop("member1-kubelet", "member1", kill=True)
    command = ["unregister", "member1", *pull_files(hub, member1)]
    musterctl(*command).expect(3, "--force")
    left = musterctl(*command, "--force").ok().stdout
    assert "Deployment shop/web" in left and "karmada-agent" in left
    assert not hub.get("Cluster", "member1")
    assert not hub.get("ClusterRoleBinding", "system:karmada:member1:agent")

    fleet.start("member1")
    member1.delete("Namespace", "shop")
    musterctl(*command).ok()
    fleet.start("member1-kubelet")
    assert_back_to(fleet, before)


def test_the_label_alone_finds_an_agent(fleet, hub, member1, musterctl):
    before = state(fleet)
    fleet.register(member1)
    redeploy_by_hand(member1, {LABEL: "karmadactl"})
    musterctl("unregister", "member1", *pull_files(hub, member1)).ok()
    assert_back_to(fleet, before)


def test_someone_elses_agent_stays_with_what_it_needs(fleet, hub, member1, musterctl):
    fleet.register(member1)
    uid = redeploy_by_hand(member1, {})["metadata"]["uid"]
    command = ["unregister", "member1", *pull_files(hub, member1)]
    kept = musterctl(*command).ok().stdout
    assert "karmada-system/my-agent" in kept and "--delete-unlabeled-agent" in kept
    assert not hub.get("Cluster", "member1")
    assert member1.get("Deployment", "my-agent", "karmada-system")["metadata"]["uid"] == uid
    assert member1.get("Secret", "karmada-kubeconfig", "karmada-system")
    assert member1.get("ServiceAccount", "karmada-agent-sa", "karmada-system")
    assert member1.get("ClusterRoleBinding", "karmada-agent")

    fleet.stop("member1-kubelet")
    musterctl(*command, "--delete-unlabeled-agent").ok()
    fleet.start("member1-kubelet")
    eventually(lambda: not member1.get("Namespace", "karmada-system"))
    assert not member1.get("ClusterRole", "karmada-agent")


def test_the_wrong_control_plane_finds_no_trace(fleet, hub, member1, member2, musterctl):
    """The agent has the deployed-by label but no attachments annotation, so only the CA in its
    kubeconfig shows which control plane it belongs to.
    """
    fleet.register(member1)
    redeploy_by_hand(member1, {LABEL: "karmadactl"})
    make_control_plane(fleet, member2)
    musterctl("unregister", "member1", *pull_files(member2, member1)).expect(1, "no trace")
    assert member1.get("Deployment", "my-agent", "karmada-system")


def test_attaching_again_calls_off_a_detach_that_ran_out_of_time(fleet, hub, member1, musterctl):
    fleet.register(member1)
    propagate(hub, member1)
    fleet.stop("member1-kubelet", kill=True)
    musterctl("unregister", "member1", *pull_files(hub, member1), "--wait=5s").expect(4)

    def held():
        return [w for w in hub.list("Work") if "detach" in str(w["metadata"].get("finalizers"))]

    assert held()
    fleet.register(member1, "--wait=0")
    assert not held()
