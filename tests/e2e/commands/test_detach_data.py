"""Tests which objects `unjoin` and `unregister` delete from a member, and which they keep.

A prefix such as `e8` in a test's name is the ID of the scenario that the test covers.
"""

import pytest

from harness import condition, consistently, eventually
from harness.application import DATABASES, Application, lost, volumes
from harness.detaching import api_service_down, detach, notes, printed
from harness.lifecycle import assert_back_to, files, plain, propagate, state
from harness.propagation import binding, copy_of, on, override, place, targets, works
from harness.workloads import await_namespace, restart_garbage_collector

BOTH_MODES = pytest.mark.parametrize("mode", ["join", "register"])
QUICK_STATUS = "--cluster-status-update-frequency=1s"
CRD = "CustomResourceDefinition databases.example.com"


def claim(name):
    return f"PersistentVolumeClaim shop/{name}"


def is_live(member, kind, name, ns="shop"):
    found = member.get(kind, name, ns)
    return bool(found) and "deletionTimestamp" not in found["metadata"]


def await_databases(cluster):
    """Waits until Databases can be listed. An API server answers 429 while their CRD is new."""
    eventually(lambda: cluster.request("GET", f"/apis/{DATABASES}/databases"), "the Database API")


def can_suspend_scheduling(hub, job):
    """Whether the API server keeps `spec.suspension.scheduling`, which Karmada 1.12 lacks."""
    name = binding(hub, job)["metadata"]["name"]
    patch = ("--type=merge", "-p", '{"spec": {"suspension": {"scheduling": true}}}')
    tried = hub.kubectl(
        "patch", "resourcebinding", name, "-n", "shop", *patch, "--dry-run=server", "-o", "json"
    )
    return "scheduling" in tried.ok().json()["spec"].get("suspension", {})


def await_job_reported(hub, job):
    """Waits until the Job's binding, and therefore its Work, shows the condition Complete."""

    def is_reported():
        reports = binding(hub, job)["status"]["aggregatedStatus"]
        return any(condition(report, "Complete").get("status") == "True" for report in reports)

    eventually(is_reported, "the Job's completion to reach the control plane")


@BOTH_MODES
@pytest.mark.core_args(QUICK_STATUS)
@pytest.mark.usefixtures("shop")
def test_e8_volumes_refuse_until_they_are_given_up(fleet, hub, member1, musterctl, mode):
    empty = state(fleet)
    getattr(fleet, mode)(member1)
    shop = Application(when_deleted="Delete")
    shop.claim["spec"]["resources"]["requests"]["storage"] = "2Gi"
    shop.place(hub, on("member1"))
    before = shop.await_on(member1)
    claims = {claim("backups"), claim("data-db-0"), claim("orders-data")}

    for with_member in (True, False):
        command = [*detach(mode, hub, member1, with_member), "-o", "json"]
        for flags in ([], ["--yes", "--force"], ["--dry-run"]):
            report = musterctl(*command, *flags, env={"CI": "true"}).expect(3).json()
            assert report["steps"] == []
            assert {error["object"] for error in report["errors"]} == claims
            assert report["errors"][0]["object"] == claim("backups")
    musterctl(*command, "--keep-workloads", "--delete-volumes").expect(2)
    assert shop.record(member1) == before

    restart_garbage_collector(fleet, member1)
    result = musterctl(*detach(mode, hub, member1), "--delete-volumes", "-o", "json").ok()
    listed = [name for name in notes(result, "deleting") if "karmada-agent" not in name]
    assert set(listed[:3]) == claims and listed[3].split()[0] in (
        "Deployment",
        "StatefulSet",
        "Job",
    )
    eventually(lambda: not shop.record(member1), "the application to go", 120)
    eventually(
        lambda: not any("deletionTimestamp" in ns["metadata"] for ns in member1.list("Namespace")),
        "the terminating namespaces to be deleted",
    )
    left = {key for key in state(fleet).keys() - empty if key.startswith("member1")}
    assert not left


@BOTH_MODES
@pytest.mark.core_args(QUICK_STATUS)
def test_keeping_the_workloads_keeps_every_volume(fleet, hub, member1, musterctl, shop, mode):
    getattr(fleet, mode)(member1)
    # Stock Karmada cannot update a PVC whose storageClassName the member has defaulted.
    shop.claim["spec"]["storageClassName"] = "standard"
    shop.place(hub, on("member1"))
    before = shop.await_on(member1)
    result = musterctl(*detach(mode, hub, member1), "--keep-workloads", "-o", "json").ok()
    assert {claim("backups"), "Database shop/orders", CRD} <= notes(result, "kept").keys()
    assert shop.record(member1) == before
    getattr(fleet, mode)(member1, "--adopt")
    assert shop.record(member1) == before


def test_one_members_volume_refuses_the_whole_fleet(fleet, hub, member1, member2, musterctl, shop):
    for member in fleet.members:
        fleet.join(member, "--label=tier=edge")
    shop.place(hub, on("member2"), shop.claim)
    shop.await_on(member2, shop.claim)
    for which in (["member1", "member2"], ["-l", "tier=edge", "--parallel=1"]):
        result = musterctl("unjoin", *which, *files(hub), "-o", "json").expect(3)
        assert result.json()["steps"] == [] and claim("backups") in result.stdout
    assert is_live(hub, "Cluster", "member1")


def test_a_retained_claim_stays_and_is_named(fleet, hub, member1, musterctl, shop):
    fleet.join(member1)
    parts = (shop.stateful_set, shop.secret)
    shop.place(hub, on("member1"), *parts)
    before = volumes(shop.await_on(member1, *parts))
    kept = notes(musterctl(*detach("join", hub, member1), "-o", "json").ok(), "kept")
    assert {claim("data-db-0"), "Namespace shop"} <= kept.keys()
    assert not is_live(member1, "StatefulSet", "db")
    assert before and volumes(shop.record(member1)) == before


def test_what_a_preserved_workload_needs_stays_too(fleet, hub, member1, musterctl, shop):
    fleet.join(member1)
    parts = (
        shop.config,
        shop.secret,
        shop.claim,
        shop.service,
        plain("ConfigMap", "other", "shop"),
    )
    shop.place(hub, on("member1"), *parts)
    shop.place(hub, on("member1"), shop.cron_job, shop.deployment, preserveResourcesOnDeletion=True)
    before = shop.await_on(member1, *parts, shop.cron_job, shop.deployment)
    kept = notes(musterctl(*detach("join", hub, member1), "-o", "json").ok(), "kept")
    assert "CronJob shop/backup" in kept[claim("backups")]["reason"]
    assert lost(before, shop.record(member1)) == ["ConfigMap shop/other"]


@pytest.mark.parametrize("has_way_in", [True, False], ids=["stored token", "no way in"])
def test_e9_without_a_member_kubeconfig(fleet, hub, member1, musterctl, shop, has_way_in):
    fleet.register(member1)
    shop.place_crd(hub, {})
    shop.place(hub, on("member1"), shop.config, preserveResourcesOnDeletion=True)
    for ns in ("local", "spare"):
        hub.create(plain("Namespace", ns))
        place(hub, on("member1"), plain("ConfigMap", "plain", ns))
        eventually(lambda ns=ns: member1.get("ConfigMap", "plain", ns))
    await_databases(member1)
    shop.await_on(member1, shop.config, shop.crd)
    member1.create(shop.claim | {"metadata": {"name": "mine", "namespace": "local"}})
    if not has_way_in:
        hub.patch("Secret", "member1", {"stringData": {"token": "revoked"}}, "karmada-cluster")

    result = musterctl(*detach("register", hub, member1, with_member=False), "-o", "json").ok()
    kept = notes(result, "kept")
    assert {"ConfigMap shop/web", "Namespace shop", "Namespace local"} <= kept.keys()
    assert ({CRD, "Namespace spare"} <= kept.keys()) != has_way_in
    assert is_live(member1, "Namespace", "spare") != has_way_in
    assert not member1.get("ConfigMap", "plain", "local")

    if not has_way_in:
        musterctl(*printed(kept[CRD]["next"], "unregister member1", member1)).ok()
    assert not is_live(member1, "Namespace", "spare")
    eventually(lambda: not member1.get("CustomResourceDefinition", "databases.example.com"))
    assert not member1.get("Deployment", "karmada-agent", "karmada-system")
    assert is_live(member1, "PersistentVolumeClaim", "mine", "local")
    assert is_live(member1, "ConfigMap", "web")
    assert "unchecked" not in str(member1.get("Namespace", "local")["metadata"]["labels"])


def test_e1_the_lines_of_a_forced_detach_name_the_member_and_spare_its_data(
    fleet, hub, member1, member2, musterctl, shop
):
    for member in fleet.members:
        fleet.join(member)
    parts = (shop.cron_job, shop.claim, shop.config)
    shop.place(hub, on("member1", "member2"), *parts)
    for member in fleet.members:
        await_namespace(member, shop.ns)
    before = [shop.await_on(member, *parts) for member in fleet.members]
    fleet.stop("member1", kill=True)
    everywhere = {"KUBECONFIG": hub.kubeconfig}
    result = musterctl("unjoin", "member1", "--force", "--wait=8s", "-o", "json", env=everywhere)
    remains = notes(result.ok(), "remains")
    assert remains[claim("backups")]["next"] == remains["Namespace shop"]["next"] == ""
    fleet.start("member1")

    line = remains["ConfigMap shop/web"]["next"]
    assert hub.kubectl(*line.split()[1:]).code != 0
    hub.kubectl(*printed(line, "delete", member1)).ok()
    musterctl(
        *printed(remains["Secret karmada-cluster/karmada-member1"]["next"], "reset", member1)
    ).ok()
    assert not member1.get("ServiceAccount", "karmada-member1", "karmada-cluster")
    assert lost(before[0], shop.record(member1)) == ["ConfigMap shop/web"]
    assert copy_of(hub, shop.config) and shop.record(member2) == before[1]


def test_e11_a_copy_with_no_replicas_is_no_other_copy(fleet, hub, member1, member2, musterctl):
    for member in fleet.members:
        fleet.join(member)
    propagate(hub, member1, member2)

    def reason():
        preview = musterctl("unjoin", "member1", *files(hub), "--dry-run", "-o", "json").ok()
        return notes(preview, "deleting")["Deployment shop/web"]["reason"]

    eventually(lambda: "only copy" not in reason())
    web = hub.get("Deployment", "web", "shop")
    override(
        hub,
        "member2",
        web,
        plaintext=[{"operator": "replace", "path": "/spec/replicas", "value": 0}],
    )
    eventually(lambda: copy_of(member2, web)["spec"]["replicas"] == 0)
    assert "only copy" in reason()


@BOTH_MODES
def test_a_finished_job_does_not_run_again(fleet, hub, member1, member2, musterctl, shop, mode):
    getattr(fleet, mode)(member1)
    fleet.join(member2)
    groups = [{"affinityName": m.name, "clusterNames": [m.name]} for m in fleet.members]
    shop.place(hub, {"clusterAffinities": groups}, shop.job, shop.secret)
    shop.await_on(member1, shop.job)
    await_job_reported(hub, shop.job)
    can_suspend = can_suspend_scheduling(hub, shop.job)
    if can_suspend:  # Under Karmada 1.12, the template's status does not show the success.
        eventually(lambda: copy_of(hub, shop.job)["status"]["succeeded"])
    if mode == "register":
        as_agent = ["unregister", "member1", "--cluster-kubeconfig", member1.kubeconfig]
        musterctl(*as_agent).expect(3, "Job shop/migrate", "--karmada-config")
    if not can_suspend:
        musterctl(*detach(mode, hub, member1)).expect(3, "Job shop/migrate", "cannot suspend")
        hub.delete("Job", "migrate", "shop")
        eventually(lambda: not copy_of(member1, shop.job), "the Job to go")

    musterctl(*detach(mode, hub, member1)).ok()
    eventually(lambda: copy_of(member2, shop.secret))
    consistently(lambda: not copy_of(member2, shop.job), 3)
    if can_suspend:
        assert targets(hub, shop.job) == []


@pytest.mark.parametrize("credentials", ["the control plane's", "the agent's"])
def test_e16_a_propagated_crd_leaves_no_namespace(fleet, hub, member1, musterctl, credentials):
    crd = Application()
    crd.place_crd(hub, {})
    eventually(lambda: hub.list("ClusterResourceBinding"))
    await_databases(hub)
    before = {key for key in state(fleet) if key.startswith("member1")}
    fleet.register(member1)
    await_databases(member1)
    crd.await_on(member1, crd.crd)
    command = detach("register", hub, member1)
    musterctl(
        *(command if credentials == "the control plane's" else command[:2] + command[4:])
    ).ok()
    eventually(lambda: {key for key in state(fleet) if key.startswith("member1")} == before)


@pytest.mark.parametrize("with_member", [True, False], ids=["kubeconfig", "stored token"])
def test_e16_a_rerun_finishes_what_could_not_be_checked(
    fleet, hub, member1, musterctl, with_member
):
    before = state(fleet)
    fleet.join(member1)
    propagate(hub, member1)
    command = detach("join", hub, member1, with_member)
    with api_service_down(member1):
        for _ in range(2):
            musterctl(*command).expect(4, "Namespace shop", "Namespace karmada-cluster")
            assert is_live(member1, "Namespace", "shop")
            assert bool(hub.get("Cluster", "member1")) != with_member
    musterctl(*command).ok()
    assert_back_to(fleet, before, 60)


def test_an_adopted_claim_is_data_without_a_way_into_the_member(
    fleet, hub, member1, musterctl, shop
):
    """Stock Karmada cannot update a PVC whose storageClassName the member has defaulted, so the
    Work of an adopted PVC never becomes Applied. The detach must still protect that PVC.
    """
    fleet.register(member1)
    shop.place(hub, on("member1"), shop.claim)
    before = shop.await_on(member1, shop.claim)
    unregister = ("unregister", "member1", "--karmada-config", hub.kubeconfig)
    musterctl(*unregister, "--cluster-kubeconfig", member1.kubeconfig, "--keep-workloads").ok()
    fleet.register(member1, "--adopt")

    def is_conflict_cleared():
        work = works(hub, member1, shop.ns)["PersistentVolumeClaim backups"]
        applied = condition(work, "Applied")
        return applied["status"] == "True" or "is invalid" in applied["message"]

    eventually(is_conflict_cleared, "the Work's status to reflect the adoption")
    hub.delete("Secret", "member1", "karmada-cluster")
    musterctl(*unregister).expect(3, "PersistentVolumeClaim shop/backups")
    assert not lost(before, shop.record(member1))


def test_keeping_workloads_does_not_wait_for_an_object_that_was_never_created(
    fleet, hub, member1, musterctl, shop
):
    fleet.register(member1)
    hub.apply(plain("Namespace", shop.ns))
    invalid = [{"path": "/spec/replicas", "operator": "replace", "value": -1}]
    override(hub, "member1", shop.deployment, plaintext=invalid)
    shop.place(hub, on("member1"), shop.deployment)
    eventually(lambda: "is invalid" in str(works(hub, member1, shop.ns)["Deployment web"]))
    hub.delete("Secret", "member1", "karmada-cluster")
    flags = ("--karmada-config", hub.kubeconfig, "--keep-workloads", "--wait=60s")
    musterctl("unregister", "member1", *flags).ok()
    assert not hub.get("Cluster", "member1")
