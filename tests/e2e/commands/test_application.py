"""Runs every command against the shared test application, on a push member and on a pull member.

After each command, the tests compare the application's UIDs and volumes on the member with those
from before the command.
"""

import pytest

from e2e.commands.test_detach_data import await_job_reported
from harness import StockLab, consistently, eventually
from harness.application import Application, lost, operator, volumes
from harness.lifecycle import files, is_ready, plain, pull_files
from harness.propagation import POLICIES, copy_of, evictions, on, targets
from harness.timers import MEMBER1_THEN_MEMBER2, PROBES
from harness.workloads import never_start_on, restart_garbage_collector

pytestmark = [
    pytest.mark.core_args(*PROBES),
    pytest.mark.parametrize("mode", ["push", "pull"]),
]

CLAIMS = ("backups", "data-db-0", "orders-data")


class Scene:
    """Runs the whole application on member1, in the given mode. member2 is a push member."""

    def __init__(self, fleet, musterctl, mode, placement):
        self.fleet, self.musterctl, self.mode = fleet, musterctl, mode
        self.hub, (self.member, self.other) = fleet.hub, fleet.members
        self.shop = Application(when_deleted="Delete")
        if isinstance(fleet, StockLab):
            # Stock Karmada cannot update a PVC whose storageClassName the member has defaulted.
            self.shop.claim["spec"]["storageClassName"] = "standard"
        self.attach()
        fleet.join(self.other)
        self.shop.place(self.hub, placement)
        self.before = self.shop.await_on(self.member)
        assert len(volumes(self.before)) == 2 * len(CLAIMS)
        await_job_reported(self.hub, self.shop.job)

    def attach(self, *flags):
        (self.fleet.join if self.mode == "push" else self.fleet.register)(self.member, *flags)

    def run(self, *words):
        return self.musterctl(*words, *files(self.hub), timeout=300)

    def detach(self, *flags):
        if self.mode == "push":
            return self.musterctl("unjoin", "member1", *files(self.hub, self.member), *flags)
        return self.musterctl("unregister", "member1", *pull_files(self.hub, self.member), *flags)

    def record(self):
        return self.shop.record(self.member)

    def is_untouched(self):
        assert self.record() == self.before
        return True

    def stays_untouched(self):
        consistently(self.is_untouched, 1)

    def await_no_volumes(self):
        def are_gone():
            assert not volumes(self.record())
            return True

        eventually(are_gone, "the volumes to go", 120)

    def assert_edits_arrive(self, colour):
        self.hub.patch("ConfigMap", "web", {"data": {"colour": colour}}, self.shop.ns)
        eventually(lambda: copy_of(self.member, self.shop.config)["data"]["colour"] == colour)
        assert self.is_untouched()


@pytest.fixture
def placement():
    return MEMBER1_THEN_MEMBER2


@pytest.fixture
def scene(fleet, musterctl, mode, placement):
    with operator(fleet.members):
        yield Scene(fleet, musterctl, mode, placement)


def test_looking_cordoning_rotating_and_rescuing_change_nothing(scene, fleet, hub, member1):
    assert "member1" in scene.run("get", "clusters").ok().stdout
    eventually(lambda: scene.run("doctor").ok(), "a fleet with no findings")
    for part in scene.shop.parts:
        name = f"{part['kind'].lower()}/{part['metadata']['name']}"
        assert "member1" in scene.run("why", name, "-n", scene.shop.ns).ok().stdout
    failover = ("--feature-gates=Failover=true", "--enable-no-execute-taint-eviction")
    unready = {"conditionType": "Ready", "operator": "NotIn", "statusValues": ["True"]}
    spec = {"addOnConditions": [unready], "taints": [{"key": "outage", "effect": "NoExecute"}]}
    hub.apply(plain("ClusterTaintPolicy", "outage", apiVersion=POLICIES, spec=spec))
    simulate = ("simulate", "outage", "member1", *failover, "--for=1h")
    forecast = scene.run(*simulate, "-o", "json").ok().json()
    hub.delete("ClusterTaintPolicy", "outage")
    assert forecast["stock"]["harmed"] > 0
    assert forecast["core"]["harmed"] == 0
    scene.stays_untouched()

    for words in (
        ("cordon", "member1"),
        ("taint", "clusters", "member1", "maintenance:NoSchedule"),
        ("taint", "clusters", "member1", "maintenance-"),
        ("uncordon", "member1"),
    ):
        scene.run(*words).ok()
        scene.stays_untouched()

    scene.musterctl("rotate", "member1", *files(hub, member1), timeout=300).ok()
    scene.assert_edits_arrive("green")

    lifeline = "member1-apiserver" if scene.mode == "push" else "member1-kubelet"
    fleet.stop(lifeline, kill=True)
    eventually(lambda: not is_ready(hub, "member1"), "the outage to show", 120)
    assert "nothing to rescue" in scene.run("rescue", "member1").ok().stdout
    fleet.start(lifeline)
    eventually(lambda: is_ready(hub, "member1"), "the member's return", 120)
    scene.assert_edits_arrive("red")


def test_an_unfinished_drain_is_taken_back_as_a_whole(scene, hub, member2):
    shop = scene.shop
    never_start_on(hub, member2, shop.deployment, shop.stateful_set)
    # Only the StatefulSet may lose its volume. If the CronJob and the Database had this annotation
    # too, their evictions would finish at once.
    opt_in = {"annotations": {"musterctl.karmada.io/delete-volumes-on-failover": "true"}}
    hub.patch("StatefulSet", "db", {"metadata": opt_in}, shop.ns)
    scene.run("drain", "member1", "--wait=0").expect(4)
    eventually(lambda: copy_of(member2, shop.deployment) and copy_of(member2, shop.stateful_set))
    scene.stays_untouched()

    scene.run("drain", "member1", "--cancel").ok()
    assert not [part for part in shop.parts if targets(hub, part) != ["member1"]]
    assert not [part for part in shop.parts if "member1" in evictions(hub, part)]
    # Replacements that own a PVC stay on member2, because they may hold data.
    front = (shop.ingress, shop.service, shop.deployment)
    eventually(lambda: not any(copy_of(member2, part) for part in front), "the replacements to go")
    scene.assert_edits_arrive("green")


def test_a_drain_deletes_volumes_only_if_told_to(scene, member2):
    shop = scene.shop
    moving = [part for part in shop.parts if part is not shop.job]
    scene.run("drain", "member1", "--dry-run").expect(1, "--delete-volumes")
    scene.stays_untouched()
    stays = scene.run("drain", "member1").expect(1, "--delete-volumes")
    assert all(name in stays.stderr for name in ("StatefulSet shop/db", "Database shop/orders"))
    assert volumes(scene.record()) == volumes(scene.before)

    restart_garbage_collector(scene.fleet, scene.member)
    scene.run("drain", "member1", "--delete-volumes").ok()
    moved = shop.await_on(member2, *moving)
    assert not copy_of(member2, shop.job), "a finished Job has been started again"
    scene.await_no_volumes()
    scene.detach().ok()
    assert shop.record(member2) == moved


@pytest.mark.parametrize("placement", [on("member1")], ids=["pinned"])
def test_a_detach_destroys_volumes_only_if_told_to(scene, fleet, hub, member1):
    everything = fleet.snapshot()
    for flags in ([], ["--yes"], ["--yes", "--force"]):
        scene.detach(*flags).expect(3, *CLAIMS, "--delete-volumes", "--keep-workloads")
    assert not lost(everything, fleet.snapshot())
    scene.stays_untouched()

    scene.detach("--keep-workloads").ok()
    assert not hub.get("Cluster", "member1")
    scene.stays_untouched()
    scene.attach("--adopt")
    scene.assert_edits_arrive("green")

    restart_garbage_collector(fleet, scene.member)
    scene.detach("--delete-volumes").ok()
    scene.await_no_volumes()
    # A finished Job is not rescheduled, so `--adopt` skipped the Job and the detach leaves it.
    left = ["ConfigMap", "Job", "Namespace", "Pod", "ServiceAccount"]
    eventually(lambda: sorted(key.split()[0] for key in scene.record()) == left, "the rest to go")
    assert copy_of(member1, scene.shop.job) and not copy_of(member1, scene.shop.config)


def test_a_reset_removes_the_attachment_and_no_workload(scene, fleet, member1):
    def attachment():
        kinds = ("ServiceAccount", "ClusterRoleBinding", "Deployment")
        found = (obj["metadata"] for kind in kinds for obj in member1.list(kind))
        return [meta["name"] for meta in found if meta["name"].startswith("karmada-")]

    fleet.stop("core", "karmada")
    reset = ("reset", "member1", "--cluster-kubeconfig", member1.kubeconfig)
    attached = attachment()
    scene.musterctl(*reset, "--dry-run").ok()
    assert attachment() == attached != []
    scene.musterctl(*reset, "--yes").ok()
    eventually(lambda: not attachment() and not fleet.agents(), "the attachment to go")
    scene.stays_untouched()
