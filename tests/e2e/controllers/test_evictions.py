"""How an eviction ends: completed, cancelled, or taken over from Karmada's controllers."""

import shlex

import pytest

from e2e.commands.test_doctor import doctor, trouble
from harness import condition, eventually
from harness.lifecycle import deployment, is_ready, plain
from harness.propagation import place, works

PROBES = (
    "--cluster-status-update-frequency=500ms",
    "--cluster-failure-threshold=1s",
    "--cluster-success-threshold=1s",
)
pytestmark = [
    pytest.mark.core_args(
        *PROBES,
        "--cluster-monitor-period=500ms",
        "--cluster-monitor-grace-period=6s",
        "--feature-gates=Failover=true",
        "--enable-no-execute-taint-eviction",
        "--failover-eviction-timeout=1s",
        "--graceful-eviction-timeout=2s",
    ),
    pytest.mark.agent_args(*PROBES, "--cluster-lease-duration=4s"),
]

KINDS = {"Deployment": "apps/v1", "Service": "v1", "ConfigMap": "v1"}
PINNED = {"clusterAffinity": {"clusterNames": ["member1"]}}
ORDERED = {
    "clusterAffinities": [
        {"affinityName": "primary", "clusterNames": ["member1"]},
        {"affinityName": "backup", "clusterNames": ["member2"]},
    ]
}
UNREADY_ON_MEMBER2 = """
    apiVersion: policy.karmada.io/v1alpha1
    kind: OverridePolicy
    metadata: {name: unready}
    spec:
      resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]
      overrideRules:
      - targetCluster: {clusterNames: [member2]}
        overriders:
          annotationsOverrider:
          - {operator: add, value: {sandbox.musterctl.karmada.io/unready: "true"}}
"""


class Outage:
    """Attaches member1 in the given sync mode, and member2 in push mode. `begin` makes member1
    unready by stopping its API server or its agent, and `end` makes member1 Ready again.
    """

    def __init__(self, fleet, mode):
        self.fleet = fleet
        (fleet.join if mode == "push" else fleet.register)(fleet.members[0])
        fleet.join(fleet.members[1])
        self.process = "member1" if mode == "push" else "member1-kubelet"

    def begin(self):
        self.fleet.stop(self.process, kill=self.process == "member1")
        eventually(lambda: not is_ready(self.fleet.hub, "member1"), "member1 unready")

    def end(self):
        self.fleet.start(self.process)
        eventually(lambda: is_ready(self.fleet.hub, "member1"), "member1 ready")


@pytest.fixture(params=["push", "pull"])
def outage(fleet, request):
    return Outage(fleet, request.param)


def deploy(hub, kinds, placement, **spec):
    """Creates a Deployment, the Secret and the PVC that it mounts, a Service and a ConfigMap, all
    named `web`. Also creates a PropagationPolicy that selects those of the given `kinds`.
    """
    web = deployment("web", "default")
    web["spec"]["template"]["spec"]["volumes"] = [
        {"name": "key", "secret": {"secretName": "web"}},
        {"name": "data", "persistentVolumeClaim": {"claimName": "web"}},
    ]
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    impatient = [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1}]
    hub.apply(
        web,
        plain("Service", "web", "default", spec={"type": "LoadBalancer", "ports": [{"port": 80}]}),
        plain("ConfigMap", "web", "default"),
        plain("Secret", "web", "default"),
        plain("PersistentVolumeClaim", "web", "default", spec=claim),
        {
            "apiVersion": "policy.karmada.io/v1alpha1",
            "kind": "PropagationPolicy",
            "metadata": {"name": "web", "namespace": "default"},
            "spec": {
                "resourceSelectors": [
                    {"apiVersion": KINDS[kind], "kind": kind, "name": "web"} for kind in kinds
                ],
                "placement": {**placement, "clusterTolerations": impatient},
                **spec,
            },
        },
    )


def uids(member, kinds):
    return {kind: member.get(kind, "web")["metadata"]["uid"] for kind in kinds}


def binding(hub, kind="Deployment"):
    return hub.get("ResourceBinding", f"web-{kind.lower()}")


def targets(hub):
    return [target["name"] for target in binding(hub)["spec"].get("clusters", [])]


def await_held(hub, reason, kind="Deployment"):
    eventually(lambda: condition(binding(hub, kind), "EvictionHeld")["reason"] == reason, reason)


def assert_edits_arrive(hub, member, kinds):
    for kind in kinds:
        hub.patch(kind, "web", {"metadata": {"labels": {"edited": "yes"}}})
    eventually(
        lambda: all(member.get(kind, "web")["metadata"]["labels"]["edited"] for kind in kinds)
    )


def test_b6_the_old_copy_goes_on_return_and_its_claim_stays(outage, hub, member1, member2):
    kinds = ["Deployment", "Secret", "PersistentVolumeClaim"]
    deploy(hub, ["Deployment"], ORDERED, propagateDeps=True)
    before = eventually(lambda: uids(member1, kinds))

    outage.begin()
    await_held(hub, "ClusterUnready")
    replacement = eventually(lambda: uids(member2, kinds))
    old_works = hub.list("Work", "karmada-es-member1")
    assert not [work for work in old_works if "deletionTimestamp" in work["metadata"]]
    outage.end()

    eventually(lambda: not member1.get("Deployment", "web") and not member1.get("Secret", "web"))
    claim = member1.get("PersistentVolumeClaim", "web")["metadata"]
    assert claim["uid"] == before["PersistentVolumeClaim"]
    assert "deletionTimestamp" not in claim
    assert uids(member2, kinds) == replacement


def test_b4_b5_an_eviction_with_no_healthy_replacement_is_cancelled(outage, hub, member1, member2):
    kinds = ["Deployment", "Secret"]
    hub.apply(UNREADY_ON_MEMBER2)
    deploy(hub, ["Deployment"], ORDERED, propagateDeps=True)
    before = eventually(lambda: uids(member1, kinds))

    outage.begin()
    await_held(hub, "Stuck")
    assert targets(hub) == ["member2"]
    outage.end()

    eventually(lambda: targets(hub) == ["member1"] and not member2.get("Deployment", "web"))
    assert_edits_arrive(hub, member1, kinds)
    assert uids(member1, kinds) == before


def test_b8_a_takeover_rescues_only_what_is_still_wanted(outage, fleet, hub, member1):
    deploy(hub, KINDS, PINNED)
    wanted = ["Deployment", "Service"]
    before = eventually(lambda: uids(member1, KINDS))
    outage.begin()

    # Create the state that Karmada's controllers leave after their evictions time out: the bindings
    # have no target clusters, and the Works are terminating.
    fleet.stop("core")
    for kind in KINDS:
        hub.patch("ResourceBinding", f"web-{kind.lower()}", {"spec": {"clusters": None}})
    for work in hub.list("Work", "karmada-es-member1", "resourcebinding.karmada.io/permanent-id"):
        hub.delete("Work", work["metadata"]["name"], "karmada-es-member1")
    hub.delete("ConfigMap", "web")
    fleet.start("core")

    def are_recreated():
        found = works(hub, member1)
        return not any("deletionTimestamp" in found[f"{kind} web"]["metadata"] for kind in wanted)

    for kind in wanted:
        await_held(hub, "NoDestination", kind)
    # The EvictionHeld condition may date from before the core's restart, so check the Works too.
    eventually(are_recreated, "the core to recreate the wanted Works")
    outage.end()
    assert_edits_arrive(hub, member1, wanted)
    assert uids(member1, wanted) == {kind: before[kind] for kind in wanted}
    eventually(lambda: not member1.get("ConfigMap", "web"))


def test_f12_a_member_that_is_out_of_service_blocks_no_failover(
    outage, hub, member1, member2, musterctl
):
    web = deployment("web", "default")
    impatient = [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1}]
    failover = {"cluster": {"purgeMode": "Directly"}}
    place(hub, ORDERED | {"clusterTolerations": impatient}, web, failover=failover)
    eventually(lambda: member1.get("Deployment", "web"))
    outage.begin()
    await_held(hub, "ClusterUnready")
    found = trouble(doctor(musterctl, hub, "--control-plane-only"))
    assert not member2.get("Deployment", "web")

    mend = found["eviction-blocked", "member1"]["mend"]
    musterctl(*shlex.split(mend.split("then run: ")[1])[1:]).ok()
    eventually(lambda: member2.get("Deployment", "web")["status"]["availableReplicas"])
    uid = member2.get("Deployment", "web")["metadata"]["uid"]
    assert ("eviction-blocked", "member1") not in trouble(
        doctor(musterctl, hub, "--control-plane-only")
    )

    outage.end()
    eventually(lambda: not member1.get("Deployment", "web"))
    eventually(lambda: not binding(hub)["spec"].get("gracefulEvictionTasks"))
    assert member2.get("Deployment", "web")["metadata"]["uid"] == uid
