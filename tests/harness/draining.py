"""A drain of two members out of three, which the tests run under the core and under Karmada."""

import signal

from harness.api import Object
from harness.attachments import await_no_taints
from harness.fleet import Fleet
from harness.lifecycle import deployment, files, plain
from harness.propagation import Copies, binding, copy_of, evictions, on, place, targets, works
from harness.runner import Program
from harness.waiting import consistently, eventually
from harness.workloads import await_settled, never_start_on

DIVIDED = {
    "replicaScheduling": {
        "replicaSchedulingType": "Divided",
        "replicaDivisionPreference": "Weighted",
    }
}
TOLERANT = {
    "clusterTolerations": [{"key": "cluster.karmada.io/unschedulable", "operator": "Exists"}]
}


def ordered(*groups: list[str]) -> Object:
    terms = [{"affinityName": "-".join(names), "clusterNames": names} for names in groups]
    return {"clusterAffinities": terms}


def drain_two_of_three(fleet: Fleet, musterctl: Program) -> None:
    hub, (member1, member2, member3) = fleet.hub, fleet.members
    for member in fleet.members:
        fleet.join(member)
        await_no_taints(hub, member.name)
    names = ("chain", "split", "both", "everywhere", "pair", "tolerant")
    chain, split, both, everywhere, pair, tolerant = (deployment(n, "default") for n in names)
    split["spec"]["replicas"] = 4
    split["spec"]["template"]["spec"]["volumes"] = [{"name": "k", "secret": {"secretName": "key"}}]
    key = plain("Secret", "key")
    hub.apply(key)
    movers = (chain, split, both, everywhere)
    never_start_on(hub, member3, *movers)
    one_by_one = ordered(["member1"], ["member2"], ["member3"])
    two_then_third = ordered(["member1", "member2"], ["member3"])
    place(hub, one_by_one, chain)
    place(hub, two_then_third | DIVIDED, split, propagateDeps=True)
    place(hub, two_then_third, both)
    place(hub, on("member1", "member2", "member3"), everywhere)
    place(hub, on("member1", "member2"), pair)
    place(hub, one_by_one | TOLERANT, tolerant)
    await_settled(member1, *movers, pair, tolerant)
    await_settled(member2, split, both, everywhere, pair)
    moving = [
        Copies(hub, member1, *movers, key),
        Copies(hub, member2, split, both, everywhere, key),
    ]
    staying = [Copies(hub, member1, pair, tolerant), Copies(hub, member2, pair)]

    def placements() -> list[object]:
        found = (binding(hub, template)["spec"]["clusters"] for template in movers)
        return [{c["name"]: c["replicas"] for c in clusters} for clusters in found]

    def nothing_has_changed() -> bool:
        assert not copy_of(member2, chain) and not copy_of(member2, tolerant)
        return all(copies.untouched() for copies in moving + staying)

    drain, before = ("drain", "member1", "member2", *files(hub)), placements()
    plan = musterctl(*drain, "--dry-run").expect(1, "nowhere to go", "would put it on member2")
    assert "member1: Deployment default/chain would move to member3" in plan.stdout
    assert "move to member2" not in plan.stdout

    # Nothing becomes healthy on member3, so the healthy copies on the other two must all stay.
    first = musterctl.start(*drain)
    eventually(lambda: all(copy_of(member3, template) for template in (*movers, key)))
    first.stop(signal.SIGKILL)
    musterctl(*drain, "--wait=3s").expect(1, "on member3", "drain member1 member2 --cancel")
    consistently(nothing_has_changed, 2)

    musterctl(*drain, "--cancel").ok()
    eventually(lambda: list(works(hub, member3)) == ["Deployment everywhere"])
    assert placements() == before
    assert not [task for template in (*movers, key) for task in evictions(hub, template)]
    consistently(nothing_has_changed, 2)

    hub.delete("OverridePolicy", "chain")
    result = musterctl(*drain, "-o", "json", timeout=300).expect(1).json()
    assert sorted((error["cluster"], error["object"]) for error in result["errors"]) == [
        ("member1", "Deployment default/pair"),
        ("member1", "Deployment default/tolerant"),
        ("member2", "Deployment default/pair"),
    ]
    assert all(targets(hub, template) == ["member3"] for template in movers)
    assert copy_of(member3, split)["spec"]["replicas"] == 4 and copy_of(member3, key)
    assert sorted(works(hub, member1)) == ["Deployment pair", "Deployment tolerant"]
    assert list(works(hub, member2)) == ["Deployment pair"]
    assert all(copies.untouched() for copies in staying)
