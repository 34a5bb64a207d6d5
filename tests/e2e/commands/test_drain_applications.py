"""What a drain may remove of an application, on members that run real workload controllers."""

import pytest

from harness import consistently, eventually
from harness.application import Application, lost, volumes
from harness.attachments import await_no_taints
from harness.lifecycle import deployment, files
from harness.propagation import copy_of, evictions, on, override, targets, works
from harness.workloads import await_settled, never_start_on

pytestmark = pytest.mark.core_args("--cluster-status-update-frequency=1s")

ORDERED = {
    "clusterAffinities": [{"affinityName": m, "clusterNames": [m]} for m in ("member1", "member2")]
}


def give_address(member, shop):
    status = {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}
    eventually(lambda: copy_of(member, shop.ingress))
    member.patch("Ingress", "web", status, shop.ns, "status")


@pytest.fixture
def mode():
    return "join"


@pytest.fixture
def drain(fleet, hub, member1, member2, musterctl, mode):
    getattr(fleet, mode)(member1)
    fleet.join(member2)
    # The scheduler avoids a new member until its not-ready taint has been removed.
    await_no_taints(hub, "member1")
    await_no_taints(hub, "member2")
    return lambda *flags: musterctl("drain", "member1", *files(hub), *flags)


@pytest.mark.parametrize("mode", ["join", "register"])
def test_e7_what_owns_a_claim_stays_and_is_named(drain, hub, member1, member2, shop):
    shop.place(hub, ORDERED, shop.database)
    before = shop.await_on(member1, shop.database)
    for flags in (["--dry-run"], []):
        drain(*flags).expect(1, "Database shop/orders", "shop/orders-data", "--delete-volumes")
    assert shop.record(member1) == before
    assert not copy_of(member2, shop.database)

    assert "Database shop/orders moved to member2" in drain("--delete-volumes").ok().stdout
    assert not copy_of(member1, shop.database)


@pytest.mark.parametrize("way_back", ["cancel", "rescue"])
def test_e10_a_backend_stays_while_its_ingress_does(
    drain, hub, member1, member2, musterctl, shop, way_back
):
    shop.place(hub, ORDERED, *shop.web)
    before = shop.await_on(member1, *shop.web)
    give_address(member1, shop)
    eventually(lambda: "192.0.2.1" in str(works(hub, member1, shop.ns)["Ingress web"]["status"]))
    drain("--wait=0").expect(4)
    await_settled(member2, *shop.web)
    drain("--wait=3s").expect(4, "Ingress shop/web", "--cancel")
    assert shop.record(member1) == before

    if way_back == "cancel":
        assert (
            "Deployment shop/web would be taken back" in drain("--cancel", "--dry-run").ok().stdout
        )
        assert "Deployment shop/web taken back" in drain("--cancel").ok().stdout
        assert drain("--cancel", "-o", "json").ok().json()["steps"] == []
    else:
        musterctl("uncordon", "member1", *files(hub)).ok()
        musterctl("rescue", "member1", *files(hub)).ok()
    eventually(lambda: not any(copy_of(member2, part) for part in shop.web), "member2 to be empty")
    for part in shop.web:
        assert (targets(hub, part), evictions(hub, part)) == (["member1"], [])
    consistently(lambda: shop.record(member1) == before, 2)


def test_e10_an_ingress_with_no_address_anywhere_moves(drain, hub, member1, member2, shop):
    shop.place(hub, ORDERED, *shop.web)
    shop.await_on(member1, *shop.web)
    assert drain().ok().stdout.endswith("member1 cluster drained\n")
    assert not any(copy_of(member1, part) for part in shop.web)
    assert all(copy_of(member2, part) for part in shop.web)


def test_e11_zero_replicas_replace_nothing(drain, hub, member1, member2, shop):
    parts = (shop.deployment, shop.config, shop.secret)
    shop.place(hub, on("member1", "member2"), *parts)
    none = [{"path": "/spec/replicas", "operator": "replace", "value": 0}]
    override(hub, "member2", shop.deployment, plaintext=none)
    eventually(lambda: copy_of(member2, shop.deployment)["spec"]["replicas"] == 0)
    before = shop.await_on(member1, *parts)
    drain().expect(1, "Deployment shop/web", "member2 at 0 replicas")
    assert shop.record(member1) == before


def test_e12_a_finished_job_is_not_run_again(drain, hub, member1, member2, shop):
    shop.place(hub, ORDERED, shop.job, shop.secret)
    shop.await_on(member1, shop.job, shop.secret)
    eventually(lambda: "Complete" in str(works(hub, member1, shop.ns)["Job migrate"]["status"]))
    said = drain().ok().stdout
    assert "Job shop/migrate: the Job has finished" in said
    assert said.endswith("member1 cluster drained\n")
    assert copy_of(member2, shop.secret)
    consistently(lambda: not copy_of(member2, shop.job), 2)


@pytest.mark.parametrize("mode", ["join", "register"])
def test_e18_the_claims_that_remain_are_named(drain, hub, member1):
    shop = Application(when_deleted="Retain")
    parts = (shop.stateful_set, shop.db_service, shop.secret)
    shop.place(hub, ORDERED, *parts)
    before = shop.await_on(member1, *parts)
    drain().expect(1, "StatefulSet shop/db", "empty volume")
    assert shop.record(member1) == before
    assert (
        "kept: member1: PersistentVolumeClaim shop/data-db-0"
        in drain("--delete-volumes").ok().stdout
    )
    assert not copy_of(member1, shop.stateful_set)
    assert volumes(before) and not lost(volumes(before), shop.record(member1))


@pytest.mark.parametrize("secret_has_policy", [True, False])
def test_a_drain_and_its_cancel_leave_doctor_nothing_on_a_shared_secret(
    drain, hub, member1, member2, musterctl, shop, secret_has_policy
):
    def trouble():
        findings = musterctl("doctor", *files(hub), "-o", "json").json()["findings"]
        return [f for f in findings if f["severity"] != "info" and "Secret" in f["object"]]

    stuck = deployment("stuck", shop.ns)
    (container,) = stuck["spec"]["template"]["spec"]["containers"]
    container["envFrom"] = [{"secretRef": {"name": "password"}}]
    parts = (shop.deployment, stuck, *[shop.secret] * secret_has_policy)
    shop.place(hub, ORDERED, *parts, propagateDeps=True)
    hub.apply(shop.secret, shop.config)
    never_start_on(hub, member2, stuck)
    eventually(lambda: copy_of(member1, stuck) and copy_of(member1, shop.secret))
    drain("--wait=0").expect(4)
    await_settled(member2, shop.deployment)
    eventually(lambda: drain("--wait=2s").expect(4) and not copy_of(member1, shop.deployment))
    assert trouble() == []

    drain("--cancel").ok()
    eventually(lambda: evictions(hub, shop.secret) == [] and not copy_of(member2, stuck))
    assert copy_of(member1, shop.secret) and copy_of(member2, shop.secret)
    assert trouble() == []


def test_cancel_takes_no_flag_that_moves(hub, musterctl):
    musterctl("drain", "m", "--cancel", "--delete-volumes", *files(hub)).expect(2, "--cancel")
    musterctl("drain", "m", "--cancel", *files(hub)).expect(1, "no cluster of this name")
