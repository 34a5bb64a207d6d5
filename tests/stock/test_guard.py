"""Tests `guard`, `guard --release` and `rescue --all` beside Karmada's own controllers."""

import signal
import time

import pytest

from harness import condition, consistently, eventually
from harness.detaching import detach
from harness.guard import WITHOUT_WEBHOOK, await_webhook, holds, start_guard, stop_guard
from harness.lifecycle import deployment, files, is_ready, plain
from harness.propagation import POLICIES, evictions, held, on, place, service, targets, works
from harness.workloads import await_settled, never_start_on, start_pods
from stock.lab import restart_core
from stock.outage import (
    DIRECTLY,
    DIVIDED,
    ORDERED,
    app,
    attach_with_taint_policy,
    begin_outage,
    config,
    end_outage,
    furnish,
    marked,
    placed_on,
    uids,
)
from stock.test_takeover import FAILOVER, TAINT, attach, lifeline

pytestmark = pytest.mark.core_args(
    *FAILOVER, "--graceful-eviction-timeout=3s", "--resource-eviction-rate=50"
)
in_both_modes = pytest.mark.parametrize("mode", ["push", "pull"])
# What `furnish` pins under `Directly` has an advance hold at all times.
ALWAYS_HELD = {"ConfigMap direct": ["member1"], "Deployment direct": ["member1"]}
KEPT_CLAIM = {"PersistentVolumeClaim uploads": ["member1"]}


def claim(name):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return plain("PersistentVolumeClaim", name, spec=spec | {"storageClassName": "standard"})


def copies(member):
    claims = member.list("PersistentVolumeClaim", "default")
    return uids(member) | {
        f"PersistentVolumeClaim {c['metadata']['name']}": c["metadata"]["uid"]
        for c in claims
        if "deletionTimestamp" not in c["metadata"]
    }


def running(name, claims=(), configs=()):
    """A Deployment whose Pods start."""
    template = deployment(name, "default")
    volumes = [{"name": c, "persistentVolumeClaim": {"claimName": c}} for c in claims]
    volumes += [{"name": c, "configMap": {"name": c}} for c in configs]
    template["spec"]["template"]["spec"]["volumes"] = volumes
    return template


def await_applied(hub, *members):
    def is_applied():
        bindings = hub.list("ResourceBinding")
        found = [work for member in members for work in works(hub, member).values()]
        return all(condition(b, "FullyApplied")["status"] == "True" for b in bindings) and all(
            condition(work, "Applied")["status"] == "True" for work in found
        )

    eventually(is_applied, "every Work to be applied", 120)


def add_healthy_applications(hub, member1):
    """Adds two applications with claims: one is pinned, and the returned one can move."""
    hub.apply(claim("ledger"), claim("uploads"), config("settings"))
    pinned, moving = running("bank", ["ledger"]), running("shop", ["uploads"], ["settings"])
    place(hub, on("member1"), pinned, propagateDeps=True)
    place(hub, ORDERED, moving, service("shop"), propagateDeps=True)
    place(hub, on("member1"), config("dropped"))
    await_settled(member1, pinned, moving)
    await_applied(hub, member1)
    return moving


def await_eviction(hub, member, left=frozenset()):
    """Waits for Karmada's evictions, and for longer than their timeout."""
    eventually(lambda: placed_on(hub, member) == left, "Karmada's evictions", 120)
    time.sleep(5)


def assert_edits_arrive(hub, member, keys):
    for key in keys:
        hub.patch(*key.split(), {"metadata": {"labels": {"edited": "yes"}}})
    # See `assert_managed` in test_rescue.py for the time limit.
    for key in keys:
        eventually(lambda k=key: member.get(*k.split())["metadata"]["labels"]["edited"], key, 240)


@pytest.mark.parametrize(("mode", "is_late"), [("push", False), ("pull", False), ("pull", True)])
def test_an_outage_loses_nothing(fleet, hub, member1, member2, musterctl, mode, is_late):
    furnish(fleet, mode)
    moving = add_healthy_applications(hub, member1)
    before = copies(member1)
    if not is_late:
        leader, guard = start_guard(hub, musterctl), start_guard(hub, musterctl, leads=False)
    begin_outage(fleet, mode)
    await_eviction(hub, member1, {"ConfigMap tolerant"})
    await_settled(member2, moving)
    eventually(lambda: member2.get("Deployment", "ordered"), "the replacement")
    if is_late:
        assert marked(hub, member1) == before.keys() - {"ConfigMap tolerant"}
        eventually(lambda: member2.get("Deployment", "stalled"), "the delayed replacement")
        guard = start_guard(hub, musterctl)
    else:
        leader.stop(signal.SIGKILL)
        guard.wait_for("Z leading")
        assert not member2.get("Deployment", "stalled")
    hub.delete("ConfigMap", "dropped")
    eventually(lambda: marked(hub, member1) == {"ConfigMap dropped"}, "the Works to be held")
    eventually(lambda: held(hub, app("graceful")) == "NoDestination")
    hub.patch("ConfigMap", "both", {"data": {"colour": "red"}})
    eventually(lambda: member2.get("ConfigMap", "both")["data"]["colour"] == "red")

    end_outage(fleet, mode)
    returned = time.monotonic()
    replaced = {"Deployment shop", "Service shop", "ConfigMap settings"}
    eventually(lambda: not replaced & copies(member1).keys(), "the replaced copies to go")
    print(f"the replaced copies were gone {time.monotonic() - returned:.1f} s after Ready")
    gone = replaced | {"ConfigMap dropped"} | ({"Deployment stalled"} if is_late else set())
    kept = {key: uid for key, uid in before.items() if key not in gone}
    always = ALWAYS_HELD | ({"Deployment stalled": ["member2"]} if is_late else {})
    # The claim that the moved application left behind is data, so it stays held.
    eventually(lambda: holds(hub) == always | KEPT_CLAIM, "the holds")
    eventually(lambda: copies(member1) == kept, "the unwanted copies to go", 120)
    eventually(lambda: not member2.get("Deployment", "ordered"), "the replacement to go")
    eventually(lambda: member2.get("Deployment", "split")["spec"]["replicas"] == 2)
    assert_edits_arrive(hub, member1, kept.keys() - {"PersistentVolumeClaim uploads"})
    consistently(lambda: copies(member1) == kept and not marked(hub, member1), 3)
    hub.delete("Deployment", "shop")
    eventually(lambda: holds(hub) == always and not KEPT_CLAIM.keys() & copies(member1).keys())
    stop_guard(guard)


def add_pinned_cluster_role(hub, member1):
    """Returns the UID of the copy."""
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
    spec = {"resourceSelectors": [role | {"name": "pinned"}], "placement": on("member1")}
    policy = {"apiVersion": POLICIES, "kind": "ClusterPropagationPolicy", "spec": spec}
    hub.apply(*(each | {"metadata": {"name": "pinned"}} for each in (policy, role)))
    return eventually(lambda: member1.get("ClusterRole", "pinned")["metadata"]["uid"])


@in_both_modes
def test_all_members_down_and_flapping(fleet, hub, member1, member2, musterctl, mode):
    furnish(fleet, mode)
    role = add_pinned_cluster_role(hub, member1)
    lifelines = lifeline(member1, mode), lifeline(member2, "push")
    before = copies(member1), copies(member2)
    guard = start_guard(hub, musterctl)
    for lasts in (6, 0):
        fleet.stop(*lifelines)
        eventually(lambda: not is_ready(hub, "member1") and not is_ready(hub, "member2"), "", 120)
        eventually(lambda: not placed_on(hub, member2), "Karmada's evictions")
        eventually(lambda: "ClusterRole pinned" in holds(hub), "the cluster-scoped hold")
        time.sleep(lasts)
        fleet.start(*lifelines)
        eventually(lambda: is_ready(hub, "member1") and is_ready(hub, "member2"), "", 120)
    eventually(lambda: holds(hub) == ALWAYS_HELD, "the holds to end", 120)
    consistently(lambda: holds(hub) == ALWAYS_HELD and not marked(hub, member1), 5)
    assert copies(member1).items() >= before[0].items()
    assert copies(member2).items() >= before[1].items()
    assert member1.get("ClusterRole", "pinned")["metadata"]["uid"] == role
    assert placed_on(hub, member1) == before[0].keys() - {"ConfigMap needed"}
    stop_guard(guard)


@pytest.mark.parametrize(("mode", "flags"), [("push", ()), ("pull", ()), ("push", WITHOUT_WEBHOOK)])
def test_a_ready_member_that_is_tainted_by_hand(
    fleet, hub, member1, member2, musterctl, mode, flags
):
    restart_core(fleet)
    attach(fleet, member1, mode)
    attach(fleet, member2, "push")
    moving = add_healthy_applications(hub, member1)
    place(hub, on("member1", "member2"), config("both"), claim("both"))
    place(hub, on("member1"), running("single"), failover=DIRECTLY)
    # The toleration makes sure that guard, and not Karmada, ends this eviction.
    patient = {"clusterTolerations": [TAINT | {"operator": "Exists", "tolerationSeconds": 2}]}
    place(hub, ORDERED | patient, running("queue"), failover=DIRECTLY)
    await_settled(member1, running("single"), running("queue"), claim("both"))
    before = copies(member1)
    guard = start_guard(hub, musterctl, *flags)
    if not flags:
        await_webhook(guard)
    always = {"Deployment single": ["member1"]}
    eventually(lambda: holds(hub) == always, "the hold of the copy with no destination")
    consistently(lambda: holds(hub) == always, 2)
    assert guard.stderr.count("patch") == 1

    musterctl("taint", "clusters", "member1", "outage:NoExecute", *files(hub)).ok()

    def has_queue_moved():
        has_started = member2.get("Deployment", "queue")
        if has_started and member1.get("Deployment", "queue"):
            pytest.fail("two copies of a Directly workload exist")
        return has_started

    eventually(has_queue_moved, "the replacement under Directly")
    await_eviction(hub, member1)
    await_settled(member2, moving)
    gone = {"Deployment shop", "Service shop", "ConfigMap settings", "Deployment queue"}
    kept = {key: uid for key, uid in before.items() if key not in gone}
    eventually(lambda: copies(member1) == kept, "the replaced copies to go")
    musterctl("taint", "clusters", "member1", "outage:NoExecute-", *files(hub)).ok()
    always |= {"Deployment queue": ["member2"]}
    eventually(lambda: holds(hub) == always | KEPT_CLAIM, "the holds")
    assert copies(member1) == kept
    assert_edits_arrive(hub, member1, {"ConfigMap both", "Deployment single", "Deployment bank"})
    stop_guard(guard)


def test_members_that_are_tainted_at_once_keep_a_directly_copy(
    fleet, hub, member1, member2, musterctl
):
    """The copy has a destination until the taints, so only the webhook can be in time."""
    restart_core(fleet)
    attach(fleet, member1, "push")
    attach(fleet, member2, "push")
    place(hub, ORDERED, running("queue"), failover=DIRECTLY)
    await_settled(member1, running("queue"))
    before = copies(member1)
    guard = start_guard(hub, musterctl)
    await_webhook(guard)
    assert not holds(hub)
    for taints in ([TAINT], []):
        for name in ("member2", "member1"):
            hub.patch("Cluster", name, {"spec": {"taints": taints}})
        eventually(lambda t=taints: targets(hub, running("queue")) == ([] if t else ["member1"]))
        consistently(lambda: copies(member1) == before, 3)
    assert "is held as Karmada evicts it" in stop_guard(guard)


@in_both_modes
def test_application_failover(fleet, hub, member1, member2, musterctl, mode):
    restart_core(fleet)
    attach(fleet, member1, mode)
    attach(fleet, member2, "push")
    guard = start_guard(hub, musterctl)
    conditions = {"decisionConditions": {"tolerationSeconds": 5}, "gracePeriodSeconds": 2}
    failing = {"failover": {"application": conditions}, "propagateDeps": True}
    hub.apply(claim("data"))
    movable, stuck, pinned = running("movable"), app("stuck"), running("pinned", ["data"])
    never_start_on(hub, member1, movable, pinned)
    place(hub, ORDERED, movable, **failing)
    place(hub, ORDERED, stuck, failover={"application": conditions}, propagateDeps=True)
    place(hub, on("member1") | DIVIDED, pinned, **failing)
    eventually(lambda: len(copies(member1)) == 4, "the applications")
    before = copies(member1)

    await_settled(member2, movable)
    eventually(lambda: not member1.get("Deployment", "movable"), "the replaced copy to go")
    eventually(lambda: "member1" in evictions(hub, stuck), "the eviction")
    eventually(lambda: "the eviction is cancelled" in guard.stderr, "the pinned copy's return")
    del before["Deployment movable"]
    consistently(lambda: copies(member1) == before, 6)
    # A fix to the pinned workload has to reach the member, although Karmada keeps evicting it.
    hub.delete("OverridePolicy", "movable")
    start_pods(member1, stuck)
    await_settled(member1, pinned)
    eventually(lambda: targets(hub, pinned) == targets(hub, stuck) == ["member1"], "", 120)
    eventually(lambda: not holds(hub), "the holds to end")
    assert copies(member1) == before
    stop_guard(guard)


def test_rescue_all_and_release(fleet, hub, member1, member2, musterctl):
    furnish(fleet, "pull")
    before = copies(member1)
    begin_outage(fleet, "pull")
    await_eviction(hub, member1, {"ConfigMap tolerant"})
    eventually(lambda: member2.get("Deployment", "stalled"), "the delayed replacement")
    doomed = marked(hub, member1)
    rescue = ("rescue", "--all", *files(hub), "-o", "json")
    predicted = musterctl(*rescue, "--dry-run").ok().json()["holds"]
    assert marked(hub, member1) == doomed
    found = musterctl(*rescue).ok().json()["holds"]
    assert {h["object"] for h in found} == {h["object"] for h in predicted}
    assert {h["object"].replace("default/", "") for h in found} == doomed
    assert not marked(hub, member1)

    # A person's decision to let a copy go stands, even while the member is away.
    release = ("guard", "--release", *files(hub), "-o", "json")
    notes = musterctl(*release).expect(4, "cannot be ended yet").json()["notes"]
    assert "suppressDeletion" in next(n for n in notes if "both" in n["object"])["next"]
    path = "/spec/gracefulEvictionTasks/0/suppressDeletion"
    hub.patch("ResourceBinding", "both-configmap", [{"op": "add", "path": path, "value": False}])
    eventually(lambda: marked(hub, member1) == {"ConfigMap both"})
    guard = start_guard(hub, musterctl)
    musterctl(*release).expect(3, "stop every replica")
    consistently(lambda: marked(hub, member1) == {"ConfigMap both"}, 3)
    stop_guard(guard)

    end_outage(fleet, "pull")
    eventually(lambda: not hub.get("Cluster", "member1")["spec"].get("taints"))
    assert "hold-without-guard" in musterctl("doctor", "member1", *files(hub)).expect(5).stdout
    assert musterctl(*release).ok().json()["holds"] == []
    assert not holds(hub)
    assert not hub.get("Lease", "musterctl-guard", "karmada-system")
    del before["Deployment stalled"], before["ConfigMap both"]
    eventually(lambda: not member1.get("Deployment", "stalled"), "the replaced copy to go")
    assert copies(member1).items() >= before.items()


@in_both_modes
def test_a_drain_and_a_detach_while_guard_runs(fleet, hub, member1, member2, musterctl, mode):
    attach_with_taint_policy(fleet, mode)
    hub.apply(config("settings"))
    moving, queue = running("shop", configs=["settings"]), running("queue")
    place(hub, ORDERED, moving, service("shop"), propagateDeps=True)
    place(hub, ORDERED, queue, failover=DIRECTLY)
    place(hub, on("member1", "member2"), config("both"))
    await_settled(member1, moving, queue)
    await_applied(hub, member1, member2)
    guard = start_guard(hub, musterctl)

    musterctl("drain", "member1", "--allow-downtime", *files(hub), timeout=180).ok()
    await_settled(member2, moving, queue)
    # The last affinity is in use, so this workload has no destination any more.
    always = {"Deployment queue": ["member2"]}
    eventually(lambda: holds(hub) == always and not copies(member1), "an empty member")

    # `guard` has an advance hold on this claim for as long as member1 is a target.
    musterctl("uncordon", "member1", *files(hub)).ok()
    place(hub, on("member1"), claim("ledger"), failover=DIRECTLY)
    eventually(lambda: holds(hub) == always | {"PersistentVolumeClaim ledger": ["member1"]})
    eventually(lambda: "PersistentVolumeClaim ledger" in copies(member1), "the claim")
    before = copies(member1)
    attached_by = "join" if mode == "push" else "register"
    musterctl(*detach(attached_by, hub, member1), "--keep-workloads").ok()
    eventually(lambda: holds(hub) == always, "the hold on member1 to end")
    assert not hub.get("Namespace", "karmada-es-member1")
    kept = member1.get("PersistentVolumeClaim", "ledger")["metadata"]
    assert kept["uid"] == before["PersistentVolumeClaim ledger"]
    assert "deletionTimestamp" not in kept
    stop_guard(guard)
