"""Which objects of an application the core may delete in a failover, or with a deleted Cluster."""

import pytest

from e2e.commands.test_drain_applications import ORDERED
from harness import consistently, eventually
from harness.application import lost
from harness.lifecycle import files, plain
from harness.propagation import copy_of, evictions, held, on, place, targets, works
from harness.workloads import await_namespace, await_settled, never_start_on

pytestmark = pytest.mark.core_args(
    "--cluster-status-update-frequency=1s",
    "--feature-gates=Failover=true",
    "--enable-no-execute-taint-eviction",
)


@pytest.fixture
def taint(hub, musterctl):
    return lambda word: musterctl("taint", "clusters", "member1", word, *files(hub)).ok()


def test_e4_a_crd_stays_with_the_members_own_objects(fleet, hub, member1, member2, shop, taint):
    fleet.join(member1)
    fleet.join(member2)
    shop.place_crd(hub, ORDERED)
    own = shop.database | {"metadata": {"name": "own", "namespace": "default"}}
    eventually(lambda: member1.create(own))
    taint("down:NoExecute")

    def reason():
        (crd,) = hub.list("ClusterResourceBinding")
        return {c["type"]: c["reason"] for c in crd["status"]["conditions"]}.get("EvictionHeld")

    eventually(lambda: reason() == "VolumeKept")
    consistently(lambda: "deletionTimestamp" not in copy_of(member1, own)["metadata"], 2)


@pytest.mark.parametrize("mode", ["push", "pull"])
def test_e5_an_application_stays_whole(fleet, hub, member1, member2, musterctl, shop, taint, mode):
    (fleet.join if mode == "push" else fleet.register)(member1)
    fleet.join(member2)
    shop.place(hub, ORDERED, *shop.web)
    never_start_on(hub, member2, shop.deployment)
    await_namespace(member1, shop.ns)
    eventually(lambda: member1.get("Endpoints", "web", shop.ns))
    before = shop.await_on(member1, *shop.web)
    taint("down:NoExecute")
    eventually(lambda: all(copy_of(member2, part) for part in shop.web), "the replacements")
    eventually(lambda: held(hub, shop.service) == held(hub, shop.config) == "StillNeeded")
    why = musterctl("why", "service/web", "-n", shop.ns, *files(hub)).ok().stdout
    assert "Deployment shop/web" in why
    assert shop.record(member1) == before

    taint("down:NoExecute-")
    eventually(lambda: not any(copy_of(member2, part) for part in shop.web), "member2 to be empty")
    for part in shop.web:
        assert (targets(hub, part), evictions(hub, part)) == (["member1"], [])
    assert shop.record(member1) == before


def test_e5_doctor_reports_a_split_application(fleet, hub, member1, member2, musterctl, shop):
    fleet.join(member1)
    fleet.join(member2)
    shop.place(hub, on("member1"), shop.secret, shop.deployment, shop.config)
    shop.place(hub, on("member2"), shop.autoscaler)
    eventually(lambda: copy_of(member1, shop.deployment) and copy_of(member2, shop.autoscaler))
    findings = musterctl("doctor", *files(hub), "-o", "json").expect(5).json()["findings"]
    (split,) = (finding for finding in findings if finding["id"] == "application-split")
    assert (split["cluster"], split["object"]) == ("member1", "Deployment shop/web")
    assert "HorizontalPodAutoscaler shop/web (on member2)" in split["evidence"]


def test_e12_a_finished_job_stays_and_so_does_a_database(fleet, hub, member1, member2, shop, taint):
    fleet.join(member1)
    fleet.join(member2)
    parts = (shop.job, shop.database, shop.secret)
    shop.place(hub, ORDERED, *parts)
    await_namespace(member1, shop.ns)
    before = shop.await_on(member1, *parts)
    eventually(lambda: "Complete" in str(works(hub, member1, shop.ns)["Job migrate"]["status"]))
    taint("down:NoExecute")
    await_settled(member2, shop.database)
    eventually(lambda: held(hub, shop.database) == "VolumeKept")
    eventually(lambda: held(hub, shop.secret) == "StillNeeded")
    assert not copy_of(member2, shop.job)
    assert shop.record(member1) == before


def test_e6_rescue_takes_no_new_claim_for_the_data(
    fleet, hub, member1, member2, musterctl, shop, taint
):
    fleet.join(member1)
    fleet.join(member2)
    parts = (shop.claim, shop.database)
    shop.place(hub, ORDERED, *parts)
    await_namespace(member1, shop.ns)
    before = shop.await_on(member1, *parts)
    taint("down:NoExecute")
    await_settled(member2, *parts)
    eventually(lambda: held(hub, shop.database) == "VolumeKept")
    # The Database counts as needing the PVC, because the same policy places both.
    eventually(lambda: held(hub, shop.claim) == "StillNeeded")
    taint("down:NoExecute-")
    objects = musterctl("rescue", "member1", *files(hub), "-o", "json").ok().json()["objects"]
    results = {one["object"]: one["result"] for one in objects}
    assert results["PersistentVolumeClaim shop/backups"] == "held"
    assert results["Database shop/orders"] == "held"
    consistently(lambda: shop.record(member1) == before, 1)


@pytest.mark.parametrize("mode", ["join", "register"])
def test_deleting_the_cluster_by_hand_deletes_no_volume(fleet, hub, member1, shop, mode):
    getattr(fleet, mode)(member1)
    parts = (shop.claim, shop.database, shop.config)
    shop.place(hub, on("member1"), *parts)
    before = shop.await_on(member1, *parts)
    hub.delete("Cluster", "member1")
    eventually(lambda: not hub.get("Cluster", "member1"), "the Cluster to go")
    assert lost(before, shop.record(member1)) == ["ConfigMap shop/web"]


@pytest.mark.parametrize("mode", ["join", "register"])
def test_deleting_the_cluster_by_hand_deletes_only_what_its_works_delete(fleet, hub, member1, mode):
    getattr(fleet, mode)(member1)
    preserved, gone = plain("ConfigMap", "preserved", "kept"), plain("ConfigMap", "gone", "empty")
    hub.apply(*(plain("Namespace", name) for name in ("kept", "shared", "own", "empty")))
    place(hub, on("member1"), preserved, preserveResourcesOnDeletion=True)
    place(hub, on("member1"), gone)
    await_settled(member1, preserved, gone, *(plain("Namespace", ns) for ns in ("shared", "own")))
    foreign = plain("ConfigMap", "foreign", "shared")
    foreign["metadata"] |= {
        "labels": {"karmada.io/managed": "true"},
        "annotations": {
            "work.karmada.io/name": "of-another-control-plane",
            "work.karmada.io/namespace": "karmada-es-member1",
        },
    }
    member1.create(foreign)
    marks = {key: copy_of(member1, gone)["metadata"][key] for key in ("labels", "annotations")}
    duplicate = member1.create(gone | {"metadata": {"name": "mine", "namespace": "own", **marks}})

    hub.delete("Cluster", "member1")
    eventually(lambda: not hub.get("Cluster", "member1"), "the Cluster to go")
    for name in ("kept", "shared", "own"):
        assert "deletionTimestamp" not in member1.get("Namespace", name)["metadata"]
    assert all(copy_of(member1, kept) for kept in (preserved, foreign, duplicate))
    eventually(lambda: not member1.get("Namespace", "empty"))


def test_a_job_that_finished_elsewhere_holds_nothing(fleet, hub, member1, member2, musterctl, shop):
    fleet.join(member1)
    parts = (shop.job, shop.deployment, shop.config, shop.secret)
    shop.place(hub, {}, *parts)
    shop.await_on(member1, *parts)
    eventually(lambda: "Complete" in str(works(hub, member1, shop.ns)["Job migrate"]["status"]))
    fleet.join(member2)
    await_settled(member2, shop.deployment)
    musterctl("drain", "member2", "--wait=60s", *files(hub)).ok()
    assert not any(copy_of(member2, part) for part in parts)
