"""Helpers for the tests of propagation. A template without a namespace is in `default`."""

from collections.abc import Iterable

from harness.api import Api, Object, condition
from harness.lifecycle import deployment, plain
from harness.waiting import eventually

POLICIES = "policy.karmada.io/v1alpha1"
UNREADY = "sandbox.musterctl.karmada.io/unready"


def selectors(templates: Iterable[Object]) -> list[Object]:
    return [
        {"apiVersion": t["apiVersion"], "kind": t["kind"], "name": t["metadata"]["name"]}
        for t in templates
    ]


def namespace_of(template: Object) -> str:
    return str(template["metadata"].get("namespace", "default"))


def on(*clusters: str) -> Object:
    """Returns a placement that selects these clusters by name."""
    return {"clusterAffinity": {"clusterNames": list(clusters)}}


def place(hub: Api, placement: Object, *templates: Object, **spec: object) -> None:
    """Applies the templates, and a PropagationPolicy for them that is named after the first."""
    spec |= {"resourceSelectors": selectors(templates), "placement": placement}
    name, ns = templates[0]["metadata"]["name"], namespace_of(templates[0])
    hub.apply(plain("PropagationPolicy", name, ns, apiVersion=POLICIES, spec=spec), *templates)


def override(hub: Api, cluster: str, *templates: Object, **overriders: object) -> None:
    """Creates or replaces an OverridePolicy that is named after the first template."""
    rule = {"targetCluster": {"clusterNames": [cluster]}, "overriders": overriders}
    spec = {"resourceSelectors": selectors(templates), "overrideRules": [rule]}
    name, ns = templates[0]["metadata"]["name"], namespace_of(templates[0])
    hub.apply(plain("OverridePolicy", name, ns, apiVersion=POLICIES, spec=spec))


def adding(key: str, value: str) -> list[Object]:
    """Returns a `labelsOverrider` or `annotationsOverrider` that adds this key and value."""
    return [{"operator": "add", "value": {key: value}}]


def app(name: str) -> Object:
    return deployment(name, "default")


def service(name: str) -> Object:
    return plain("Service", name, spec={"type": "LoadBalancer", "ports": [{"port": 80}]})


def definition(api_version: str, kind: str) -> Object:
    """Returns a CRD that preserves unknown fields and has a status subresource."""
    group, version = api_version.split("/")
    plural = kind.lower() + "s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"plural": plural, "kind": kind},
        "versions": [served | {"schema": schema}],
    }
    name = f"{plural}.{group}"
    return plain("CustomResourceDefinition", name, apiVersion="apiextensions.k8s.io/v1", spec=spec)


def copy_of(api: Api, template: Object) -> Object:
    """Returns the cluster's object with the template's kind and name, or an empty dict."""
    return api.get(template["kind"], template["metadata"]["name"], namespace_of(template)) or {}


def binding(hub: Api, template: Object) -> Object:
    name = f"{template['metadata']['name']}-{template['kind'].lower()}"
    return hub.get("ResourceBinding", name, namespace_of(template)) or {}


def targets(hub: Api, template: Object) -> list[str]:
    return sorted(c["name"] for c in binding(hub, template)["spec"].get("clusters") or [])


def evictions(hub: Api, template: Object) -> list[str]:
    tasks = binding(hub, template)["spec"].get("gracefulEvictionTasks") or []
    return [task["fromCluster"] for task in tasks]


def held(hub: Api, template: Object) -> str:
    """Returns the reason of the binding's EvictionHeld condition if that is True, or else ""."""
    found = condition(binding(hub, template), "EvictionHeld")
    return found["reason"] if found.get("status") == "True" else ""


def events(hub: Api, reason: str) -> list[Object]:
    return [event for event in hub.list("Event") if event["reason"] == reason]


def works(hub: Api, member: Api, ns: str = "default") -> dict[str, Object]:
    """Returns the member's Works for the objects in `ns`, as {"Service web": the Work}."""
    found = {}
    for work in hub.list("Work", f"karmada-es-{member.name}"):
        manifest = work["spec"]["workload"]["manifests"][0]
        if manifest["metadata"].get("namespace") == ns:
            found[f"{manifest['kind']} {manifest['metadata']['name']}"] = work
    return found


def identity(obj: Object) -> tuple[str, int | None, bool]:
    """Returns the UID, the generation and whether the object is terminating. An object counts as
    untouched while these stay the same.
    """
    meta = obj.get("metadata", {})
    return meta.get("uid", "absent"), meta.get("generation"), "deletionTimestamp" in meta


class Copies:
    """Waits until the templates are applied on a member, and records the copies and their Works."""

    def __init__(self, hub: Api, member: Api, *templates: Object):
        self._hub, self._member, self._ns = hub, member, namespace_of(templates[0])
        self._templates = {f"{t['kind']} {t['metadata']['name']}": t for t in templates}

        def are_applied() -> bool:
            found = works(hub, member, self._ns)
            return all(condition(found[k], "Applied")["status"] == "True" for k in self._templates)

        eventually(are_applied, f"{list(self._templates)} on {member}")
        self._before = self._look()
        assert all(uid != "absent" for uid, _, _ in self._before.values()), self._before

    def _look(self) -> dict[str, tuple[str, int | None, bool]]:
        found = works(self._hub, self._member, self._ns)
        copies = {key: copy_of(self._member, t) for key, t in self._templates.items()}
        copies |= {f"the Work of {key}": found.get(key, {}) for key in self._templates}
        return {key: identity(obj) for key, obj in copies.items()}

    def untouched(self) -> bool:
        """Asserts that no copy or Work has changed. Returns True, for `consistently`."""
        now = self._look()
        changed = {key: (old, now[key]) for key, old in self._before.items() if old != now[key]}
        assert not changed, f"{self._member}: {changed}"
        return True


def taints(hub: Api) -> set[str]:
    """Returns the effects of member1's taints."""
    return {taint["effect"] for taint in hub.get("Cluster", "member1")["spec"].get("taints", [])}
