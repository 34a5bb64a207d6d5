"""The core deletes no wanted copy when an interpreter script is removed, when an API version is no
longer served, or when dispatching to a cluster is suspended.

member1 is a push member and member2 a pull member.
"""

import pytest

from e2e.commands.test_doctor import doctor, trouble
from e2e.controllers.test_propagation import SCRIPTS
from harness import condition, consistently, eventually
from harness.lifecycle import deployment, plain
from harness.propagation import (
    Copies,
    binding,
    copy_of,
    definition,
    events,
    on,
    place,
    targets,
    works,
)

PROBES = "--cluster-status-update-frequency=1s"
pytestmark = [pytest.mark.core_args(PROBES), pytest.mark.agent_args(PROBES)]

NEEDS_ITS_CLAIM = """
    function GetDependencies(obj)
      local kind = "PersistentVolumeClaim"
      return {{apiVersion = "v1", kind = kind, namespace = "default", name = obj.spec.claim}}
    end"""


@pytest.fixture
def members(fleet, member1, member2):
    fleet.join(member1)
    fleet.register(member2)
    return member1, member2


def claim(name):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return plain("PersistentVolumeClaim", name, spec=spec)


def weighted(**weights):
    listed = [{"targetCluster": {"clusterNames": [c]}, "weight": w} for c, w in weights.items()]
    scheduling = {
        "replicaSchedulingType": "Divided",
        "replicaDivisionPreference": "Weighted",
        "weightPreference": {"staticWeightList": listed},
    }
    return on(*weights) | {"replicaScheduling": scheduling}


def serve(hub, members, crd):
    for cluster in (hub, *members):
        cluster.apply(crd)

    def is_listed(member):
        apis = hub.get("Cluster", member.name)["status"]["apiEnablements"]
        return f"{crd['spec']['group']}/v1" in [api["groupVersion"] for api in apis]

    eventually(lambda: all(map(is_listed, members)))


def finding_ids(musterctl, hub):
    return {key[0] for key in trouble(doctor(musterctl, hub))}


def test_e13_a_suspended_copy_stays_until_dispatching_resumes(fleet, hub, members, musterctl):
    member1, member2 = members
    web, data = deployment("web", "default"), claim("data")
    web["spec"]["replicas"] = 4
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    web["spec"]["template"]["spec"]["volumes"] = [volume]
    hub.apply(data)
    place(hub, weighted(member1=1, member2=3), web, propagateDeps=True)
    for member in members:
        Copies(hub, member, web, data)

    def on_member1():
        return [copy_of(member1, one).get("metadata", {}).get("uid") for one in (web, data)]

    before = on_member1()
    suspension = {"dispatchingOnClusters": {"clusterNames": ["member1"]}}
    hub.patch("PropagationPolicy", "web", {"spec": {"suspension": suspension}})
    eventually(lambda: works(hub, member1)["Deployment web"]["spec"]["suspendDispatching"])
    hub.patch("Deployment", "web", {"spec": {"replicas": 1}})
    eventually(lambda: targets(hub, web) == ["member2"])
    eventually(lambda: events(hub, "CopyKept"))
    consistently(lambda: on_member1() == before, 3)
    assert copy_of(member1, web)["spec"]["replicas"] == 1
    assert not any(w["metadata"].get("deletionTimestamp") for w in works(hub, member1).values())
    assert "orphan-work" not in finding_ids(musterctl, hub)

    hub.patch("PropagationPolicy", "web", {"spec": {"suspension": None}})
    eventually(lambda: on_member1() == [None, None])
    assert copy_of(member2, web) and copy_of(member2, data)


def test_e14_a_deleted_customization_changes_nothing(fleet, hub, members, musterctl):
    serve(hub, members, definition("scripted.example.com/v1", "Ledger"))
    scripts = SCRIPTS | {"dependencyInterpretation": NEEDS_ITS_CLAIM}
    rules = plain(
        "ResourceInterpreterCustomization",
        "ledger",
        apiVersion="config.karmada.io/v1alpha1",
        spec={
            "target": {"apiVersion": "scripted.example.com/v1", "kind": "Ledger"},
            "customizations": {name: {"luaScript": script} for name, script in scripts.items()},
        },
    )
    spec = {"size": 3, "claim": "data", "pod": {"spec": {"containers": [{"name": "a"}]}}}
    ledger = plain("Ledger", "db", apiVersion="scripted.example.com/v1", spec=spec)
    data = claim("data")
    hub.apply(rules, data)
    place(hub, weighted(member1=2, member2=1), ledger, propagateDeps=True)
    for member in members:
        Copies(hub, member, ledger, data)
        member.patch("Ledger", "db", {"spec": {"shard": member.name}})

    def health():
        return [item["health"] for item in binding(hub, ledger)["status"]["aggregatedStatus"]]

    eventually(lambda: health() == ["Unhealthy", "Unhealthy"])
    copies = [Copies(hub, member, ledger, data) for member in members]

    def is_unchanged():
        return all(one.untouched() for one in copies) and "Healthy" not in health()

    hub.delete("ResourceInterpreterCustomization", "ledger")
    eventually(lambda: events(hub, "ScriptRemoved"))
    fleet.stop("core")
    fleet.start("core")
    assert "script-removed" in finding_ids(musterctl, hub)
    consistently(is_unchanged, 3)

    hub.apply(rules)
    eventually(lambda: health() == ["Unhealthy", "Unhealthy"])
    assert is_unchanged()
    assert [copy_of(member, ledger)["spec"]["shard"] for member in members] == [
        "member1",
        "member2",
    ]
    hub.patch("Ledger", "db", {"spec": {"claim": "other"}})
    eventually(lambda: not any(copy_of(member, data) for member in members))


def test_e17_copies_go_after_a_custom_resource_and_then_its_new_crd(hub, members):
    crd = definition("brief.example.com/v1", "Octopus")
    crd["spec"]["names"]["plural"] = "octopodes"
    crd["metadata"]["name"] = "octopodes.brief.example.com"
    serve(hub, members, crd)
    octopus = plain("Octopus", "db", apiVersion="brief.example.com/v1")
    place(hub, on("member1", "member2"), octopus)
    for member in members:
        Copies(hub, member, octopus)

    hub.delete("Octopus", "db")
    hub.delete("CustomResourceDefinition", crd["metadata"]["name"])
    eventually(lambda: not any(copy_of(member, octopus) for member in members))
    eventually(lambda: not binding(hub, octopus))
    hub.delete("PropagationPolicy", "db")
    eventually(lambda: not hub.get("PropagationPolicy", "db"))


@pytest.mark.parametrize("is_collected", [False, True])
def test_e17_only_a_deleted_template_loses_its_copy_with_its_version(
    hub, members, musterctl, is_collected
):
    crd = definition("versioned.example.com/v1", "Gauge")
    [v1] = crd["spec"]["versions"]
    v2 = v1 | {"name": "v2", "storage": False}
    crd["spec"]["versions"] = [v1, v2]
    serve(hub, members, crd)
    kept, deleted = (
        plain("Gauge", name, apiVersion="versioned.example.com/v1") for name in ("kept", "deleted")
    )
    place(hub, on("member1", "member2"), kept, deleted)
    for member in members:
        Copies(hub, member, kept, deleted)
    copies = [Copies(hub, member, kept) for member in members]
    uids = [copy_of(member, kept)["metadata"]["uid"] for member in members]

    crd["spec"]["versions"] = [v1 | {"served": False}, v2]
    hub.apply(crd)
    eventually(lambda: "versioned.example.com/v1" not in [r.api_version for r in hub.resources()])
    if is_collected:
        # The garbage collector may do this while it still looks for the template in version v1.
        hub.delete("ResourceBinding", "kept-gauge")
    hub.delete("Gauge", "deleted")
    eventually(lambda: not any(copy_of(member, deleted) for member in members))
    eventually(lambda: not binding(hub, deleted))
    assert finding_ids(musterctl, hub) == {"version-not-served"}
    assert all(one.untouched() for one in copies)

    kept |= {"apiVersion": "versioned.example.com/v2", "spec": {"edited": True}}
    place(hub, on("member1", "member2"), kept)
    eventually(lambda: all(copy_of(member, kept).get("spec") for member in members))
    assert [copy_of(member, kept)["metadata"]["uid"] for member in members] == uids
    assert not [one for one in events(hub, "WorkDeleted") if "default/kept" in one["message"]]
    eventually(lambda: condition(binding(hub, kept), "FullyApplied")["status"] == "True")


def test_e17_doctor_reports_a_binding_that_the_garbage_collector_cannot_map(fleet, hub, musterctl):
    """The test creates the binding itself, with an owner of a kind that has never existed. With a
    real CRD, the garbage collector might discover the kind in time and delete the binding.
    """
    fleet.stop("core")
    owner = {"apiVersion": "gone.example.com/v1", "kind": "Relic", "name": "db", "uid": "1"}
    left = plain(
        "ResourceBinding",
        "db-relic",
        apiVersion="work.karmada.io/v1alpha2",
        spec={"resource": owner | {"namespace": "default"}},
    )
    left["metadata"]["ownerReferences"] = [owner]
    hub.request("POST", hub.resource("ResourceBinding").path("default"), left)
    found = trouble(doctor(musterctl, hub))["orphan-binding", "control plane"]
    assert "db-relic" in found["mend"]
    assert "Relic default/db" in found["evidence"]


def test_what_a_member_filled_in_at_creation_outlasts_updates(fleet, hub, members):
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    front = plain(
        "Ingress", "web", apiVersion="networking.k8s.io/v1", spec={"defaultBackend": backend}
    )
    web = plain("Service", "web", spec={"type": "NodePort", "ports": [{"port": 80}]})
    data = claim("data")
    place(hub, on("member1", "member2"), front, web, data)
    for member in members:
        Copies(hub, member, front, web, data)
    assert "ingressClassName" not in copy_of(hub, front)["spec"]

    def classes():
        return {
            copy_of(member, one)["spec"].get(field)
            for member in members
            for one, field in ((front, "ingressClassName"), (data, "storageClassName"))
        }

    def has_arrived(one):
        return all("edited" in copy_of(m, one)["metadata"]["labels"] for m in members)

    assert classes() == {"standard"}
    fleet.stop("core")
    fleet.start("core")
    for one in (front, data):
        hub.patch(one["kind"], one["metadata"]["name"], {"metadata": {"labels": {"edited": "1"}}})
        eventually(lambda one=one: has_arrived(one))
    assert classes() == {"standard"}

    # A field that the template has set is removed from the copies when the template drops it.
    hub.patch("Ingress", "web", {"spec": {"ingressClassName": "other"}})
    eventually(lambda: classes() == {"standard", "other"})
    hub.patch("Ingress", "web", {"spec": {"ingressClassName": None}})
    eventually(lambda: classes() == {"standard", None})
    for spec in ({"type": "ClusterIP"}, {"type": "ExternalName", "externalName": "a.invalid"}):
        hub.patch("Service", "web", {"spec": spec})
        eventually(
            lambda s=spec: all(copy_of(m, web)["spec"]["type"] == s["type"] for m in members)
        )
