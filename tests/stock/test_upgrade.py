"""Tests `upgrade` and `get clusters -o wide` with Karmada's own agent and cluster proxy.

The lab runs the same agent whatever the image, and restarts it when its Deployment changes.
"""

import pytest

from e2e.commands import test_upgrade as e2e
from e2e.commands.test_upgrade import shows, upgrade, wide  # noqa: F401
from harness import eventually
from harness.attachments import await_impersonator
from harness.lifecycle import is_ready
from harness.upgrading import IMAGE, agent, agent_image, results, upgrade_record

# ruff: noqa: F811


@pytest.fixture
def by_karmadactl(fleet, hub, member1, karmadactl):
    karmadactl(*fleet.register_args(member1), e2e.FIRST).ok()
    eventually(lambda: is_ready(hub, "member1"))


@pytest.mark.usefixtures("by_karmadactl")
def test_the_agents_of_both_tools(fleet, hub, member1, member2, upgrade, wide):
    fleet.register(member2, e2e.FIRST)
    shows(lambda: wide("member1"), r"v1 never \d+\w+ 36[45]d \d+\w+")
    before = agent(member1)["spec"]

    failed = upgrade("fake", "--all", "--wait=30s", "-o", "json").expect(1)
    assert results(failed) == {"member1": "rolledBack", "member2": "notStarted"}
    assert agent(member1)["spec"] == before

    done = upgrade("v2", "--all", "-o", "json").ok()
    assert results(done) == {"member1": "upgraded", "member2": "upgraded"}
    before["template"]["spec"]["containers"][0]["image"] = f"{IMAGE}:v2"
    assert agent(member1)["spec"] == before
    assert not upgrade_record(hub, "member1")
    shows(lambda: wide("member2"), r"v2 .*")


@pytest.mark.usefixtures("by_karmadactl")
def test_through_the_cluster_proxy(hub, member1, upgrade, wide):
    await_impersonator(member1)
    # The proxy acts as the caller, with the impersonator's token.
    spoiled = {"stringData": {"token": "revoked"}}
    hub.patch("Secret", "member1", spoiled, "karmada-cluster")
    grant = ("--clusterrole=cluster-admin", "--user=system:admin")
    member1.kubectl("create", "clusterrolebinding", "operator", *grant).ok()
    shows(lambda: wide("member1"), r"v1 never \d+\w+ 36[45]d \d+\w+")
    done = upgrade("v2", "member1", "-v").ok()
    assert any("PATCH" in line and "/proxy/apis/apps" in line for line in done.stderr.splitlines())
    assert agent_image(member1) == f"{IMAGE}:v2"

    hub.patch("Cluster", "member1", {"spec": {"secretRef": None, "impersonatorSecretRef": None}})
    assert wide("member1") == "<unknown> <none> <none> <unknown> <unknown>"


def test_an_agent_that_helm_deployed(fleet, member1, upgrade):
    e2e.test_an_agent_that_helm_deployed(fleet, member1, upgrade)
