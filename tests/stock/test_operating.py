"""Tests `drain` and `rotate` with Karmada's own controllers and agent, and with karmadactl."""

# ruff: noqa: F401
import pytest

from e2e.commands.test_drain import (
    joined,
    test_an_unfinished_move_is_taken_back,
    test_c4_drain_then_detach,
    test_cordon_and_taint,
    test_there_and_back_along_ordered_affinities,
    test_what_moves_only_with_an_opt_in,
)
from e2e.commands.test_rotate import (
    answers,
    test_a_pull_members_rotation_killed_after_any_write,
    test_a_shared_token_does_not_hold_up_the_certificate,
    test_an_agent_takes_up_its_new_certificate,
    test_c1_a_new_ca_and_signing_key,
    test_e19_an_unrelated_restart_is_not_taken_for_the_new_agent,
    test_killed_after_any_write,
    test_live_tokens_are_revoked_and_the_address_follows,
    tokens,
)
from harness import eventually
from harness.lifecycle import assert_back_to, files, is_ready, pull_files, state

pytestmark = pytest.mark.core_args(
    "--graceful-eviction-timeout=1s",
    "--cluster-status-update-frequency=1s",
    "--cluster-failure-threshold=1s",
    "--cluster-success-threshold=1s",
)


@pytest.mark.parametrize("tool", ["musterctl", "karmadactl"])
def test_what_karmadactl_joined_is_rotated_and_removed(
    fleet, hub, member1, musterctl, karmadactl, request, tool
):
    before = state(fleet)
    karmadactl("join", "member1", *files(hub, member1)).ok()
    eventually(lambda: member1.get("ClusterRoleBinding", "karmada-impersonator"))
    old = tokens(hub)
    musterctl("rotate", "member1", *files(hub)).ok()
    assert (answers(hub, old), answers(hub)) == ([401, 401], [200, 403])
    musterctl.kill_after(9, "rotate", "member1", *files(hub))
    request.getfixturevalue(tool)("unjoin", "member1", *files(hub, member1)).ok()
    assert_back_to(fleet, before)


def test_what_karmadactl_registered_is_rotated(fleet, hub, member1, musterctl, karmadactl):
    karmadactl(*fleet.register_args(member1)).ok()
    eventually(lambda: is_ready(hub, "member1"))
    requests = hub.list("CertificateSigningRequest")
    musterctl("rotate", "member1", *files(hub, member1)).ok()
    musterctl.kill_after(1, "rotate", "member1", *files(hub, member1))
    karmadactl("unregister", "member1", *pull_files(hub, member1)).ok()
    eventually(lambda: hub.list("CertificateSigningRequest") == requests)
