"""`cordon`, `uncordon`, `taint` and `drain`, with the Failover feature gate off."""

import signal

import pytest

from harness import consistently, eventually
from harness.application import STORAGE
from harness.attachments import await_no_taints
from harness.lifecycle import deployment, files, plain
from harness.propagation import (
    Copies,
    binding,
    copy_of,
    definition,
    evictions,
    on,
    place,
    targets,
    works,
)
from harness.workloads import never_starting, pods_of, start_pods

pytestmark = pytest.mark.core_args(
    "--graceful-eviction-timeout=1s", "--cluster-status-update-frequency=1s"
)

CORDON = {"key": "cluster.karmada.io/unschedulable", "effect": "NoSchedule"}
ORDERED = {
    "clusterAffinities": [
        {"affinityName": "primary", "clusterNames": ["member1"]},
        {"affinityName": "backup", "clusterNames": ["member2"]},
    ]
}
DIVIDED = {
    "replicaScheduling": {
        "replicaSchedulingType": "Divided",
        "replicaDivisionPreference": "Weighted",
    }
}


def taints(hub, name):
    found = hub.get("Cluster", name)["spec"].get("taints") or []
    return [{k: v for k, v in taint.items() if k != "timeAdded"} for taint in found]


def app(name, replicas=1, **pod):
    """A Deployment whose Pods stay Pending until `make_healthy`. `pod` extends the Pod spec."""
    template = never_starting(deployment(name, "default"))
    template["spec"]["replicas"] = replicas
    template["spec"]["template"]["spec"] |= pod
    return template


def make_healthy(member, template, replicas):
    """Waits until the member's copy has this many replicas, and then makes its Pods Ready."""
    eventually(lambda: copy_of(member, template)["spec"]["replicas"] == replicas)
    running = [pod for pod in pods_of(member, template) if pod["status"]["phase"] == "Running"]
    start_pods(member, template, replicas - len(running))


@pytest.fixture
def joined(fleet, hub, member1, member2):
    fleet.join(member1)
    fleet.join(member2)
    # The scheduler avoids a new member until its not-ready taint has been removed.
    await_no_taints(hub, "member1")
    await_no_taints(hub, "member2")


def test_cordon_and_taint(joined, hub, musterctl):
    def run(*words):
        return musterctl(*words, *files(hub))

    assert "would patch Cluster member1" in run("cordon", "member1", "--dry-run").ok().stdout
    assert taints(hub, "member1") == []
    assert run("cordon", "member1").ok().stdout == "member1 cluster cordoned\n"
    assert run("cordon", "member1").ok().stdout == "member1 cluster already cordoned\n"

    both = ("taint", "clusters", "member1", "member2")
    said = run(*both, "team=a:NoSchedule", "team:NoExecute").ok().stdout
    assert said == "cluster/member1 tainted\ncluster/member2 tainted\n"
    assert hub.get("Cluster", "member2")["spec"]["taints"][1]["timeAdded"]
    one = ("taint", "cluster", "member1")
    taken = "cluster member1 already has team taint(s) with same effect(s) and --overwrite is false"
    run(*one, "team=b:NoSchedule").expect(1, taken)
    plan, result, _ = run(*one, "new:NoSchedule", "--dry-run").ok().stdout.splitlines()
    assert plan.startswith("would patch Cluster member1")
    assert result == "cluster/member1 tainted (dry run)"
    missing = 'clusters.cluster.karmada.io "nobody" not found'
    run("taint", "cluster", "nobody", "new:NoSchedule").expect(1, missing)
    assert run(*one, "team=b:NoSchedule", "--overwrite").ok().stdout == "cluster/member1 modified\n"
    assert run(*one, "team:NoExecute-").ok().stdout == "cluster/member1 untainted\n"
    assert taints(hub, "member1") == [CORDON, {"key": "team", "value": "b", "effect": "NoSchedule"}]
    run(*one, "new:NoSchedule", "absent-").expect(1, '"absent" not found')
    partly = run(*both, "nobody", "team-", "-o", "json").expect(1).json()
    assert [c["result"] for c in partly["clusters"]] == ["untainted", "untainted", "failed"]

    assert run("uncordon", "member1").ok().stdout == "member1 cluster uncordoned\n"
    assert run("uncordon", "member1", "-o", "json").ok().json()["changed"] is False
    assert taints(hub, "member1") == taints(hub, "member2") == []
    for command in ("cordon", "uncordon", "drain"):
        run(command, "nobody").expect(1, "nobody", "no cluster of this name")
        run(command, "Not/AName").expect(2, "the cluster name")
    run("taint", "node", "member1", "a:NoSchedule").expect(2, "only clusters")
    run(*one, "a:NoSchedule", "member2").expect(2, "every name comes before")
    run(*one).expect(2, "no taint")


def test_c4_drain_then_detach(joined, fleet, hub, member1, member2, musterctl):
    volumes = [{"name": "key", "secret": {"secretName": "web"}}]
    store = app("store", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "web"}}])
    guard = plain(
        "NetworkPolicy", "guard", apiVersion="networking.k8s.io/v1", spec={"podSelector": {}}
    )
    web, api, pinned = app("web", volumes=volumes), app("api", 4), app("pinned")
    secret, front = plain("Secret", "web"), plain("Service", "web", spec={"ports": [{"port": 80}]})
    # Karmada cannot update a claim whose class the member has filled in.
    room = STORAGE | {"storageClassName": "standard"}
    claim, everywhere = plain("PersistentVolumeClaim", "web", spec=room), plain("ConfigMap", "all")
    hub.apply(secret, claim)
    place(hub, ORDERED, web, front, propagateDeps=True)
    place(hub, on("member1", "member2") | DIVIDED, api)
    place(hub, on("member1", "member2"), everywhere)
    place(hub, on("member1"), pinned)
    place(hub, ORDERED, store, propagateDeps=True)
    place(hub, on("member1", "member2"), guard)
    old = Copies(hub, member1, web, secret, front, api)
    staying = Copies(hub, member1, pinned, store, claim, guard)
    Copies(hub, member1, everywhere)
    shared = Copies(hub, member2, everywhere)
    # member2 is healthy with two replicas, which must not count once the drain assigns it four.
    make_healthy(member2, api, 2)
    eventually(lambda: "Healthy" in str(binding(hub, api)["status"]["aggregatedStatus"]))
    drain = ("drain", "member1", *files(hub))

    plan = musterctl(*drain, "--dry-run").expect(1, "Deployment default/pinned", "nowhere to go")
    assert "Deployment default/web would move to member2" in plan.stdout
    assert taints(hub, "member1") == []
    assert targets(hub, web) == ["member1"]

    # The drain is killed, and the old copies must then outlast the graceful eviction timeout.
    first = musterctl.start(*drain, "-v")
    eventually(lambda: copy_of(member2, web) and not copy_of(member1, everywhere))
    first.wait_for("Deployment default/web: its copy on member2 is not healthy")
    first.stop(signal.SIGKILL)
    late = plain("ConfigMap", "late")
    place(hub, on("member1", "member2"), late)
    eventually(lambda: copy_of(member2, late))
    assert targets(hub, late) == ["member2"]
    consistently(old.untouched, 3)
    musterctl(*drain, "--wait=2s").expect(4, "Deployment default/api", "not finished")
    assert old.untouched()

    second = musterctl.start(*drain, "-o", "json")
    make_healthy(member2, web, 1)
    make_healthy(member2, api, 4)
    result = second.wait().expect(1).json()
    assert sorted(error["object"] for error in result["errors"]) == [
        "Deployment default/pinned",
        "Deployment default/store",
    ]
    assert len(works(hub, member1)) == 4
    assert all(copy_of(member2, t) for t in (web, secret, front))
    assert staying.untouched()
    assert shared.untouched()
    assert evictions(hub, pinned) == []

    hub.delete("Deployment", "pinned")
    eventually(lambda: not binding(hub, pinned))
    last = musterctl.start(*drain, "--delete-volumes")
    make_healthy(member2, store, 1)
    assert last.wait().ok().stdout.endswith("member1 cluster drained\n")
    assert "member1" not in str(
        [
            [b["spec"].get(f) for f in ("clusters", "requiredBy", "gracefulEvictionTasks")]
            for b in hub.list("ResourceBinding")
        ]
    )
    assert works(hub, member1) == {}
    assert musterctl(*drain, "-o", "json").ok().json()["steps"] == []
    moved = Copies(hub, member2, web, api, secret)
    musterctl("unjoin", "member1", *files(hub, member1)).ok()
    assert moved.untouched()


@pytest.mark.long
def test_there_and_back_along_ordered_affinities(joined, hub, member1, member2, musterctl):
    whole, split = app("whole"), app("split", 2)
    place(hub, ORDERED, whole)
    place(hub, ORDERED | DIVIDED, split)
    for source, target, affinity in ((member1, member2, "backup"), (member2, member1, "primary")):
        old = Copies(hub, source, whole, split)
        drain = musterctl.start("drain", source.name, *files(hub))
        Copies(hub, target, whole, split)
        assert old.untouched()
        make_healthy(target, whole, 1)
        make_healthy(target, split, 2)
        assert f"Deployment default/split moved to {target.name}" in drain.wait().ok().stdout
        new = Copies(hub, target, whole, split)
        musterctl("uncordon", source.name, *files(hub)).ok()
        consistently(new.untouched, 1)
        for template in (whole, split):
            assert not copy_of(source, template)
            assert binding(hub, template)["status"]["schedulerObservingAffinityName"] == affinity


def test_an_unfinished_move_is_taken_back(joined, hub, member1, member2, musterctl):
    web = app("web", volumes=[{"name": "k", "secret": {"secretName": "web"}}])
    secret = plain("Secret", "web")
    hub.apply(secret)
    place(hub, ORDERED, web, propagateDeps=True)
    old = Copies(hub, member1, web, secret)
    drain = ("drain", "member1", *files(hub))
    musterctl(*drain, "--wait=0").expect(4)
    Copies(hub, member2, web, secret)

    place(hub, {"clusterAffinities": ORDERED["clusterAffinities"][:1]}, web, propagateDeps=True)
    eventually(lambda: not copy_of(member2, web))
    musterctl(*drain).expect(1, "nowhere to go", "musterctl drain member1 --cancel")
    musterctl("uncordon", "member1", *files(hub)).ok()
    musterctl("rescue", "member1", *files(hub)).ok()
    assert (targets(hub, web), evictions(hub, web)) == (["member1"], [])
    consistently(old.untouched, 1)
    assert evictions(hub, secret) == []


def test_what_moves_only_with_an_opt_in(joined, fleet, hub, member1, member2, musterctl):
    for cluster in fleet.clusters:
        cluster.apply(definition("example.com/v1", "Widget"))
    eventually(lambda: all("Widget" in str(c["status"]) for c in hub.list("Cluster")))
    widget, single = plain("Widget", "w", apiVersion="example.com/v1", spec={}), app("single")
    place(hub, ORDERED, widget)
    place(hub, ORDERED, single, failover={"cluster": {"purgeMode": "Directly"}})
    old = Copies(hub, member1, widget, single)
    drain = ("drain", "member1", *files(hub))
    for flags in (["--dry-run"], []):
        musterctl(*drain, *flags).expect(1, "--assume-healthy", "--allow-downtime")
    assert old.untouched()
    assert copy_of(member2, widget)
    assert not copy_of(member2, single)

    forced = musterctl.start(*drain, "--assume-healthy", "--allow-downtime")
    eventually(lambda: copy_of(member2, single))
    assert not copy_of(member1, single)
    make_healthy(member2, single, 1)
    forced.wait().ok()
    assert works(hub, member1) == {}


def test_a_drain_is_called_off_by_uncordon_and_rescue(joined, hub, member1, member2, musterctl):
    web = app("web", volumes=[{"name": "key", "secret": {"secretName": "web"}}])
    secret = plain("Secret", "web")
    hub.apply(secret)
    place(hub, ORDERED, web, propagateDeps=True)
    old = Copies(hub, member1, web, secret)
    musterctl("drain", "member1", *files(hub), "--wait=1s").expect(4)
    Copies(hub, member2, web)
    musterctl("uncordon", "member1", *files(hub)).ok()
    assert "rescue member1" in musterctl("doctor", "member1", *files(hub)).expect(5).stdout

    musterctl("rescue", "member1", *files(hub)).ok()
    eventually(lambda: not copy_of(member2, web))
    assert targets(hub, web) == ["member1"] and evictions(hub, web) == evictions(hub, secret) == []
    assert old.untouched()
