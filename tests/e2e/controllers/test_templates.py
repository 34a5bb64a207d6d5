"""Every resource template reaches its push member, or else the failure is reported."""

from e2e.commands.test_doctor import doctor, trouble, why
from e2e.controllers.test_unknowns import serve
from harness import consistently, eventually
from harness.lifecycle import plain
from harness.propagation import POLICIES, binding, copy_of, definition, events, on, place

RBAC = "rbac.authorization.k8s.io/v1"


def select(hub, *types):
    chosen = [{"apiVersion": version, "kind": kind} for version, kind in types]
    spec = {"resourceSelectors": chosen, "placement": on("member1")}
    hub.apply(plain("PropagationPolicy", "all", apiVersion=POLICIES, spec=spec))


def test_f7_any_name_gets_a_binding_of_its_own(fleet, hub, member1, musterctl):
    fleet.join(member1)
    names = ("team::writer", "Team_Admin", "team:reader", "team.reader", "Team.Reader")
    templates = [plain("Role", name, apiVersion=RBAC) for name in names]
    templates.append(plain("ConfigMap", "c" * 250))
    place(hub, on("member1"), plain("Secret", "roles"), *templates)
    eventually(lambda: all(copy_of(member1, template) for template in templates))

    drawn = [why(musterctl, hub, f"role/{name}", "-o", "json").ok().json() for name in names]
    assert len({one["binding"]["name"] for one in drawn}) == len(names)
    assert len({one["clusters"][0]["work"] for one in drawn}) == len(names)
    hub.delete("Role", "team:reader")
    eventually(lambda: not member1.get("Role", "team:reader"))
    assert all(member1.get("Role", name) for name in names if name != "team:reader")


def test_f7_what_cannot_be_sent_is_reported(fleet, hub, member1, musterctl):
    fleet.join(member1)
    page = plain("ConfigMap", "page", data={"index.html": "<a>" * 200_000})
    place(hub, on("member1"), page)

    eventually(lambda: events(hub, "SyncWorkFailed"))
    finding = eventually(lambda: trouble(doctor(musterctl, hub))["work-not-synced", "member1"])
    assert "its Work cannot be written" in finding["evidence"]
    assert "its Work cannot be written" in why(musterctl, hub, "configmap/page").ok().stdout

    hub.patch("ConfigMap", "page", {"data": {"index.html": "<a>"}})
    eventually(lambda: copy_of(member1, page))
    eventually(lambda: trouble(doctor(musterctl, hub)) == {})

    fleet.stop("core")
    place(hub, on("member1"), plain("Secret", "late"))
    found = eventually(
        lambda: trouble(doctor(musterctl, hub, "--stuck-after=1s"))[
            "template-not-bound", "control plane"
        ]
    )
    assert found["object"] == "Secret default/late"


def test_f9_two_versions_rest_and_a_redefined_crd_is_followed(fleet, hub, member1):
    fleet.join(member1)
    crd = definition("versions.test/v1", "Gadget")
    [first] = crd["spec"]["versions"]
    crd["spec"]["versions"].append(first | {"name": "v2", "storage": False})
    serve(hub, [member1], crd)
    select(hub, ("versions.test/v1", "Gadget"), ("versions.test/v2", "Gadget"))
    gadget = plain("Gadget", "g", apiVersion="versions.test/v1", spec={"size": 1})
    hub.apply(gadget)
    eventually(lambda: copy_of(member1, gadget))
    generation = binding(hub, gadget)["metadata"]["generation"]
    consistently(lambda: binding(hub, gadget)["metadata"]["generation"] == generation, 2)

    hub.delete("Gadget", "g")
    eventually(lambda: not copy_of(member1, gadget))
    for cluster in (hub, member1):
        cluster.delete("CustomResourceDefinition", crd["metadata"]["name"])
        eventually(lambda c=cluster: not c.get("CustomResourceDefinition", crd["metadata"]["name"]))
    crd["metadata"]["name"] = "gadgetry.versions.test"
    crd["spec"]["names"]["plural"] = "gadgetry"
    serve(hub, [member1], crd)
    path = "/apis/versions.test/v1/namespaces/default/gadgetry"
    eventually(lambda: hub.request("POST", path, gadget))
    eventually(lambda: member1.request("GET", f"{path}/g"))


def test_f9_a_field_arrives_once_the_members_crd_has_it(fleet, hub, member1):
    fleet.join(member1)
    whole, narrow = (definition("pruned.test/v1", "Gizmo") for _ in range(2))
    spec = {"type": "object", "properties": {"size": {"type": "integer"}}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    narrow["spec"]["versions"][0]["schema"] = schema
    hub.apply(whole)
    member1.apply(narrow)
    gizmo = plain("Gizmo", "g", apiVersion="pruned.test/v1", spec={"size": 1, "colour": "red"})
    place(hub, on("member1"), gizmo)
    eventually(lambda: binding(hub, gizmo)["status"]["aggregatedStatus"][0]["applied"])
    assert copy_of(member1, gizmo)["spec"] == {"size": 1}

    member1.apply(whole)
    eventually(lambda: copy_of(member1, gizmo)["spec"] == gizmo["spec"])
