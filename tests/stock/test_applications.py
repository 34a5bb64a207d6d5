"""Tests which parts of an application `drain` and `rescue` remove under Karmada's controllers."""

# ruff: noqa: F401, F403
import pytest

from e2e.commands.test_drain_applications import *
from e2e.commands.test_drain_applications import ORDERED
from e2e.controllers.test_failover_applications import test_e5_doctor_reports_a_split_application
from harness import consistently, eventually
from harness.lifecycle import files
from harness.propagation import copy_of, works
from harness.workloads import await_settled
from stock.lab import restart_core
from stock.outage import begin_outage, end_outage
from stock.test_takeover import FAILOVER, attach


@pytest.mark.core_args(*FAILOVER, "--graceful-eviction-timeout=20s")
def test_e6_a_new_claim_and_unknown_health_replace_nothing(
    fleet, hub, member1, member2, musterctl, shop
):
    restart_core(fleet)
    attach(fleet, member1, "pull")
    attach(fleet, member2, "push")
    # Karmada cannot update a claim whose storageClassName the member has defaulted.
    shop.claim["spec"]["storageClassName"] = "standard"
    parts = (shop.claim, shop.database)
    shop.place(hub, ORDERED, *parts)
    hub.delete("ResourceInterpreterCustomization", shop.health_rule["metadata"]["name"])
    before = shop.await_on(member1, *parts)
    begin_outage(fleet, "pull")
    musterctl("taint", "clusters", "member1", "outage:NoExecute", *files(hub)).ok()
    await_settled(member2, *parts)

    def are_marked():
        found = works(hub, member1, shop.ns).values()
        return len(found) == 2 and all("deletionTimestamp" in w["metadata"] for w in found)

    eventually(are_marked, "Karmada to end both evictions", 120)
    assert "rescue member1" in musterctl("doctor", "member1", *files(hub)).expect(5).stdout
    rescue = ("rescue", "member1", *files(hub), "-o", "json")
    musterctl(*rescue).expect(3, "a NoExecute taint would undo")
    musterctl("taint", "clusters", "member1", "outage:NoExecute-", *files(hub)).ok()
    results = {o["object"]: o["result"] for o in musterctl(*rescue).ok().json()["objects"]}
    saved = ["PersistentVolumeClaim shop/backups", "Database shop/orders"]
    saved.append("CustomResourceDefinition databases.example.com")
    assert results == dict.fromkeys(saved, "rescued")

    end_outage(fleet, "pull")
    musterctl(*rescue).ok()
    consistently(lambda: shop.record(member1) == before, 5)
    assert all(copy_of(member2, part) for part in parts)
