"""Generates valid Clusters, templates and policies from a seed, to compare two schedulers."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.api import Object
from harness.templates import KINDS, POD_PATHS, SCALED, SHARED, Templates

POLICY = "policy.karmada.io/v1alpha1"
NAMESPACES = ("red", "green", "blue")
REGIONS = ("north", "south", "west")
ZONES = ("a", "b", "c")
PROVIDERS = ("acme", "initech")
TIERS = ("gold", "silver", "bronze")
TAINTS = (
    {"key": "dedicated", "value": "batch", "effect": "NoSchedule"},
    {"key": "dedicated", "value": "web", "effect": "NoSchedule"},
    {"key": "draining", "effect": "NoExecute"},
)
TOLERATIONS = (
    {"key": "dedicated", "operator": "Exists"},
    {"key": "dedicated", "operator": "Equal", "value": "batch", "effect": "NoSchedule"},
    {"key": "draining", "operator": "Exists", "effect": "NoExecute"},
    {"key": "draining", "operator": "Exists", "effect": "NoSchedule"},
    {"operator": "Exists"},
)
FLEET_SIZES = (2, 3, 4, 5, 7)


@dataclass
class Scene:
    clusters: list[Object] = field(default_factory=list)
    policies: list[Object] = field(default_factory=list)
    templates: list[Object] = field(default_factory=list)
    # Pairs of a template and the replica count to which the test later scales it.
    scalings: list[tuple[Object, int]] = field(default_factory=list)


def _requirement(key: str, operator: str, values: Sequence[str] = ()) -> Object:
    return {"key": key, "operator": operator} | ({"values": list(values)} if values else {})


class _Author(Templates):
    def cluster(self, name: str, fleet: str) -> Object:
        spec: Object = {"syncMode": "Pull", "id": name}
        spec |= self.perhaps(0.9, region=self.pick(REGIONS))
        spec |= self.perhaps(0.85, provider=self.pick(PROVIDERS))
        spec |= self.perhaps(0.85, zones=self.some(ZONES, 2))
        spec |= self.perhaps(0.25, taints=[self.pick(TAINTS)])
        served: dict[str, list[Object]] = {}
        for kind, (version, plural) in KINDS.items():
            if self.chance(0.96):
                served.setdefault(version, []).append({"name": plural, "kind": kind})
        conditions = [
            {"type": kind, "status": "True", "reason": reason, "message": "a stand-in"}
            | {"lastTransitionTime": "2020-01-01T00:00:00Z"}
            for kind, reason in (("Ready", "ClusterReady"), ("CompleteAPIEnablements", "Complete"))
        ]
        status = {
            "conditions": conditions,
            "apiEnablements": [{"groupVersion": v, "resources": r} for v, r in served.items()],
        } | self.perhaps(0.95, resourceSummary=self.summary())
        labels = {"fleet": fleet} | self.perhaps(0.85, tier=self.pick(TIERS))
        return {
            "apiVersion": "cluster.karmada.io/v1alpha1",
            "kind": "Cluster",
            "metadata": {"name": name, "labels": labels},
            "spec": spec,
            "status": status,
        }

    def summary(self) -> Object:
        """Returns a resourceSummary. There are few sizes, so that clusters often tie."""
        cores = self.pick((4, 8, 8, 32))
        total = {"cpu": str(cores), "memory": f"{cores * 4}Gi", "pods": self.pick(("20", "110"))}
        grades = [{"grade": n, "count": self.pick((0, 0, 1, 2)) * (n < 5)} for n in range(9)]
        return (
            {"allocatable": total | self.perhaps(0.5, **{"example.com/gpu": "6"})}
            | self.perhaps(0.5, allocated={"cpu": "1250m", "memory": "3000Mi", "pods": "7"})
            | self.perhaps(0.2, allocating={"cpu": "2", "memory": "1G", "pods": "3"})
            | self.perhaps(0.3, allocatableModelings=grades)
        )

    def affinity(self, fleet: Sequence[Object]) -> Object:
        """Returns a cluster affinity that selects no cluster outside `fleet`."""
        names = [cluster["metadata"]["name"] for cluster in fleet]
        if self.chance(0.25):
            return {"clusterNames": self.some([*names, "absent"], len(names))}
        tier = self.pick(
            (
                _requirement("tier", "In", self.some(TIERS, 2)),
                _requirement("tier", "NotIn", self.some(TIERS, 1)),
                _requirement("tier", "Exists"),
            )
        )
        key, values = self.pick((("region", REGIONS), ("provider", PROVIDERS), ("zone", ZONES)))
        place = _requirement(key, self.pick(("In", "NotIn")), self.some(values, 2))
        labels = {"matchLabels": {"fleet": fleet[0]["metadata"]["labels"]["fleet"]}}
        return (
            {"labelSelector": labels | self.perhaps(0.2, matchExpressions=[tier])}
            | self.perhaps(0.2, fieldSelector={"matchExpressions": [place]})
            | self.perhaps(0.15, exclude=self.some(names, 1))
        )

    def spread(self) -> list[Object]:
        def groups(by: str, most: int) -> Object:
            limit = self.random.randint(1, most)
            least = self.random.randint(1, min(limit, 2))
            return {"spreadByField": by, "maxGroups": limit} | self.perhaps(0.8, minGroups=least)

        by = self.pick(("", "", "", "region", "region", "region", "provider", "zone"))
        return [groups("cluster", 4), *([groups(by, 3)] if by else [])]

    def division(self, fleet: Sequence[Object]) -> Object:
        weights = [
            {"targetCluster": self.affinity(fleet), "weight": self.pick((1, 1, 2, 3, 10))}
            for _ in range(self.random.randint(1, 3))
        ]
        divided = {"replicaSchedulingType": "Divided"}
        weighted: Object = divided | {"replicaDivisionPreference": "Weighted"}
        strategies: list[Object] = [
            weighted | {"weightPreference": {"staticWeightList": weights}},
            weighted | {"weightPreference": {"dynamicWeight": "AvailableReplicas"}},
            divided | {"replicaDivisionPreference": "Aggregated"},
        ]
        return self.pick([*strategies * 2, weighted, {}, {"replicaSchedulingType": "Duplicated"}])

    def placement(self, fleet: Sequence[Object]) -> Object:
        ordered = [self.affinity(fleet) | {"affinityName": f"choice{n}"} for n in range(3)]
        placement = self.perhaps(0.25, clusterAffinities=ordered)
        placement = placement or self.perhaps(0.98, clusterAffinity=self.affinity(fleet))
        placement |= self.perhaps(0.4, clusterTolerations=self.some(TOLERATIONS, 2))
        placement |= self.perhaps(0.4, spreadConstraints=self.spread())
        return placement | self.perhaps(0.85, replicaScheduling=self.division(fleet))

    def policy(self, kind: str, name: str, template: Object, spec: Object) -> Object:
        """Returns a policy that selects only this template. The policy is cluster-scoped if the
        template is, and otherwise at random.
        """
        meta = template["metadata"]
        selector = {"apiVersion": template["apiVersion"], "kind": template["kind"]}
        by_label = {"labelSelector": {"matchLabels": {"app": meta["name"]}}}
        selector |= self.pick(({"name": meta["name"]}, by_label))
        policy = {"apiVersion": POLICY, "spec": {"resourceSelectors": [selector]} | spec}
        if "namespace" in meta and self.chance(0.75):
            return policy | {
                "kind": kind,
                "metadata": {"name": name, "namespace": meta["namespace"]},
            }
        if "namespace" in meta:
            selector["namespace"] = meta["namespace"]
        return policy | {"kind": "Cluster" + kind, "metadata": {"name": name}}

    def propagation(self, name: str, template: Object, fleet: Sequence[Object]) -> Object:
        paused = {"dispatchingOnClusters": {"clusterNames": [fleet[0]["metadata"]["name"]]}}
        spec = {"placement": self.placement(fleet)}
        spec |= self.perhaps(0.4, priority=self.pick((-1, 1, 5)))
        spec |= self.perhaps(0.3, propagateDeps=True)
        spec |= self.perhaps(0.15, conflictResolution="Overwrite")
        spec |= self.perhaps(0.1, preserveResourcesOnDeletion=True)
        spec |= self.perhaps(0.1, suspension=self.pick(({"dispatching": True}, paused)))
        return self.policy("PropagationPolicy", name, template, spec)

    def overriders(self, template: Object) -> Object:
        def entries(*keys: str) -> list[Object]:
            value = {key: self.pick(TIERS) for key in self.some(keys, 2)}
            return [{"operator": self.pick(("add", "add", "replace", "remove")), "value": value}]

        note = {
            "path": "/metadata/labels/plain~1text",
            "operator": "add",
            "value": self.pick(TIERS),
        }
        choices: dict[str, list[Object]] = {
            "labelsOverrider": entries("team", "site", "example.com/owner"),
            "annotationsOverrider": entries("note", "example.com/contact"),
            "plaintext": [note],
        }
        if template["kind"] in POD_PATHS:
            pod = POD_PATHS[template["kind"]]
            choices["imageOverrider"] = [self.image_overrider(pod) for _ in range(2)]
            choices["plaintext"].append(
                {"path": f"{pod}/nodeSelector", "operator": "add", "value": {"disk": "fast"}}
            )
            for name in ("commandOverrider", "argsOverrider"):
                words = self.some(("--verbose", "--port=80", "serve"), 2)
                operator = self.pick(("add", "remove"))
                choices[name] = [{"containerName": "main", "operator": operator, "value": words}]
        if template["kind"] == "ConfigMap":
            choices["fieldOverrider"] = [
                {"fieldPath": f"/data/config.{form}", form: [self.field_edit()]}
                for form in ("json", "yaml")
            ]
        return {name: choices[name] for name in self.some(list(choices), 4)}

    def image_overrider(self, pod: str) -> Object:
        values = {"Registry": "mirror.invalid:5000", "Repository": "other/app", "Tag": "v9"}
        component = self.pick(list(values))
        operator = self.pick(
            ("replace", "add") if component == "Repository" else ("replace", "remove")
        )
        overrider = {"component": component, "operator": operator}
        overrider |= {} if operator == "remove" else {"value": values[component]}
        predicate = {"predicate": {"path": f"{pod}/containers/0/image"}}
        return overrider | (predicate if self.chance(0.3) else {})

    def field_edit(self) -> Object:
        values: list[Any] = [5, "yes", "1.10", "a: <b>", [1, {"x": True}], {"z": 1.5, "k": ""}]
        operator, path = self.pick((("add", "/db/extra"), ("replace", "/db/port")))
        return {"subPath": path, "operator": operator, "value": self.pick(values)}

    def override(self, name: str, template: Object, fleet: Sequence[Object]) -> Object:
        rules = [
            {"overriders": self.overriders(template)}
            | self.perhaps(0.6, targetCluster=self.affinity(fleet))
            for _ in range(self.random.randint(1, 2))
        ]
        return self.policy("OverridePolicy", name, template, {"overrideRules": rules})


def scene(seed: int, cases: int) -> Scene:
    """Generates `cases` templates, each with competing propagation policies and perhaps with
    override policies.
    """
    author, made = _Author(random.Random(seed)), Scene()
    fleets = [
        [author.cluster(f"f{f}-{n}", f"f{f}") for n in range(size)]
        for f, size in enumerate(FLEET_SIZES)
    ]
    made.clusters = [cluster for fleet in fleets for cluster in fleet]
    made.templates = [
        author.template(kind, f"shared{n}", ns)
        for ns in NAMESPACES
        for kind in SHARED
        for n in range(2)
    ]
    kinds = [*KINDS, *SCALED * 4, "Deployment", "Job", "Job", "ConfigMap", "ConfigMap", "Service"]
    for n in range(cases):
        fleet, name = author.pick(fleets), f"case{n}"
        template = author.template(kinds[n % len(kinds)], name, author.pick(NAMESPACES))
        made.templates.append(template)
        for suffix in author.some("abc", author.pick((1, 1, 1, 3))):
            made.policies.append(author.propagation(name + suffix, template, fleet))
        if author.chance(0.4) or template["kind"] == "ConfigMap":
            for suffix in author.some("abc", 2):
                made.policies.append(author.override(name + suffix, template, fleet))
        if template["kind"] in SCALED:
            made.scalings.append((template, author.replicas()))
    return made
