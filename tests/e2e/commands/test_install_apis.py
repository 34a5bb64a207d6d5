"""`install-apis`. The sandbox has run the command, so tests first delete or edit its objects."""

import pytest

from harness import eventually

CRD = "CustomResourceDefinition"
REBALANCERS = "workloadrebalancers.apps.karmada.io"
MARK = "musterctl.karmada.io/manifest"


@pytest.fixture
def install(musterctl, hub):
    return lambda *flags: musterctl("install-apis", "--kubeconfig", hub.kubeconfig, *flags)


def remove_rebalancers(hub):
    hub.delete(CRD, REBALANCERS)
    eventually(lambda: hub.get(CRD, REBALANCERS) is None)


def test_it_restores_and_updates_its_own_objects_and_then_has_nothing_to_do(fleet, hub, install):
    remove_rebalancers(hub)
    role = "system:karmada:certificatesigningrequest:autoapprover"
    rules = hub.get("ClusterRole", role)["rules"]
    hub.patch("ClusterRole", role, {"rules": []})
    older = {"metadata": {"annotations": {MARK: "1"}}, "spec": {"names": {"shortNames": ["old"]}}}
    uid = hub.patch(CRD, "works.work.karmada.io", older)["metadata"]["uid"]

    # The signatures of an earlier test's tokens are removed a moment after the tokens.
    eventually(
        lambda: list(hub.get("ConfigMap", "cluster-info", "kube-public")["data"]) == ["kubeconfig"]
    )
    # After a CRD has changed, a list of its kind gets a 429 until the watch cache is ready.
    before = eventually(lambda: fleet.snapshot(content=True))
    plan = install("--dry-run").ok().stdout
    assert all(name in plan for name in (REBALANCERS, role, "works.work.karmada.io"))
    assert eventually(lambda: fleet.snapshot(content=True)) == before

    assert "installed" in install().ok().stdout
    # A list with a limit is served even before the watch cache is ready.
    rebalancers = hub.request("GET", "/apis/apps.karmada.io/v1alpha1/workloadrebalancers?limit=1")
    assert rebalancers["items"] == []
    assert hub.get("ClusterRole", role)["rules"] == rules
    works = hub.get(CRD, "works.work.karmada.io")
    assert (works["metadata"]["uid"], works["spec"]["names"]["shortNames"]) == (uid, ["wk"])
    assert "up to date" in install().ok().stdout


def test_clusters_keep_unknown_fields_and_have_columns(hub):
    hub.apply("""
        apiVersion: cluster.karmada.io/v1alpha1
        kind: Cluster
        metadata: {name: edge}
        spec: {syncMode: Pull, futureField: 7}
    """)
    assert hub.get("Cluster", "edge")["spec"]["futureField"] == 7
    header, row = hub.kubectl("get", "clusters").ok().stdout.splitlines()
    assert header.split() == ["NAME", "VERSION", "MODE", "READY", "AGE"]
    assert "Pull" in row


def test_it_refuses_a_cluster_that_runs_workloads(fleet, musterctl, member1):
    before = fleet.snapshot()
    refused = musterctl("install-apis", "--kubeconfig", member1.kubeconfig)
    refused.expect(3, "Node member1-node", "runs workloads")
    assert fleet.snapshot() == before


def test_it_refuses_crds_that_are_not_its_own(hub, install):
    works = "works.work.karmada.io"
    mark = hub.get(CRD, works)["metadata"]["annotations"][MARK]
    remove_rebalancers(hub)
    hub.patch(CRD, works, {"metadata": {"annotations": {MARK: None}}})
    try:
        install().expect(3, works, "Karmada's own APIs")
        assert hub.get(CRD, REBALANCERS) is None
    finally:
        hub.patch(CRD, works, {"metadata": {"annotations": {MARK: mark}}})
