"""Propagating resource templates to members, and aggregating the status of their copies.

member1 is a push member, and member2 is a pull member.
"""

import re

import pytest

from harness import condition, consistently, eventually
from harness.lifecycle import deployment, plain
from harness.propagation import (
    Copies,
    adding,
    binding,
    copy_of,
    definition,
    on,
    override,
    place,
    service,
    works,
)
from harness.workloads import await_settled

# Probe every second, so that the write counts would reveal a health probe that causes a write.
PROBES = "--cluster-status-update-frequency=1s"
pytestmark = [pytest.mark.core_args(PROBES), pytest.mark.agent_args(PROBES)]

TWO_TO_ONE = on("member1", "member2") | {
    "replicaScheduling": {
        "replicaSchedulingType": "Divided",
        "replicaDivisionPreference": "Weighted",
        "weightPreference": {
            "staticWeightList": [
                {"targetCluster": {"clusterNames": ["member1"]}, "weight": 2},
                {"targetCluster": {"clusterNames": ["member2"]}, "weight": 1},
            ]
        },
    }
}

SCRIPTS = {
    "replicaResource": """
        local kube = require("kube")
        function GetReplicas(obj)
          return obj.spec.size, kube.accuratePodRequirements(obj.spec.pod)
        end""",
    "replicaRevision": "function ReviseReplica(obj, n) obj.spec.size = n return obj end",
    "retention": """
        function Retain(desired, observed)
          desired.spec.shard = observed.spec.shard
          return desired
        end""",
    "healthInterpretation": """
        function InterpretHealth(obj)
          return obj.status ~= nil and obj.status.up == obj.spec.size
        end""",
    "statusAggregation": """
        function AggregateStatus(obj, items)
          obj.status = {up = 0}
          for _, item in ipairs(items or {}) do
            obj.status.up = obj.status.up + (item.status and item.status.up or 0)
          end
          return obj
        end""",
    "dependencyInterpretation": """
        function GetDependencies(obj)
          return {{apiVersion = "v1", kind = "Secret", namespace = "default", name = obj.spec.keys}}
        end""",
}


@pytest.fixture
def members(fleet, member1, member2):
    fleet.join(member1)
    fleet.register(member2)
    return member1, member2


def writes(fleet):
    """Counts write requests from the API servers' metrics, including those that changed nothing."""
    counts = {}
    for cluster in fleet.clusters:
        metrics = cluster.request("GET", "/metrics", accept="text/plain")
        for labels, count in re.findall(r"^apiserver_request_total{(.*)} (\S+)$", metrics, re.M):
            said = dict(re.findall(r'(\w+)="([^"]*)"', labels))
            is_write = said["verb"] in ("POST", "PUT", "PATCH", "APPLY", "DELETE")
            # The core records Events only on the control plane.
            is_members_own = said["resource"] == "events" and cluster is not fleet.hub
            if is_write and not (said["dry_run"] or said["resource"] == "leases" or is_members_own):
                counts[
                    cluster.name, said["verb"], said["resource"], said["subresource"], said["code"]
                ] = count
    assert counts
    return counts


def test_an_application_is_divided_overridden_updated_repaired_and_then_left_alone(
    fleet, hub, members
):
    member1, member2 = members
    web, front = deployment("web", "default"), service("web")
    settings = plain("ConfigMap", "settings", data={"colour": "blue"})
    web["spec"]["replicas"] = 6
    web["spec"]["template"]["spec"]["volumes"] = [{"name": "v", "configMap": {"name": "settings"}}]
    hub.apply(settings)
    override(
        hub,
        "member2",
        web,
        imageOverrider=[{"component": "Registry", "operator": "replace", "value": "near.invalid"}],
        argsOverrider=[{"containerName": "web", "operator": "add", "value": ["--edge"]}],
        labelsOverrider=adding("site", "edge"),
        plaintext=[{"path": "/spec/minReadySeconds", "operator": "add", "value": 7}],
    )
    place(hub, TWO_TO_ONE, web, front, propagateDeps=True)
    for member in members:
        Copies(hub, member, web, front, settings)

    def summary(member):
        copy = copy_of(member, web)
        spec, [container] = copy["spec"], copy["spec"]["template"]["spec"]["containers"]
        overridden = (copy["metadata"]["labels"].get("site"), spec.get("minReadySeconds"))
        return spec["replicas"], container["image"], container.get("args"), *overridden

    assert summary(member1) == (4, "example.invalid/app", None, None, None)
    assert summary(member2) == (2, "near.invalid/app", ["--edge"], "edge", 7)

    def is_gathered(replicas):
        template = copy_of(hub, web)
        status, generation = template["status"], template["metadata"]["generation"]
        return (status["readyReplicas"], status["observedGeneration"]) == (replicas, generation)

    eventually(lambda: is_gathered(6))
    eventually(lambda: len(copy_of(hub, front)["status"]["loadBalancer"]["ingress"]) == 2)
    assert condition(binding(hub, web), "FullyApplied")["status"] == "True"

    def allotted(member):
        copy = copy_of(member, front)
        return (
            copy["metadata"]["uid"],
            copy["spec"]["clusterIP"],
            copy["spec"]["ports"][0]["nodePort"],
        )

    before = list(map(allotted, members))
    hub.patch("Service", "web", {"spec": {"selector": {"app": "web"}}})
    hub.patch("Deployment", "web", {"spec": {"replicas": 9}})
    eventually(lambda: all(copy_of(member, front)["spec"]["selector"] for member in members))
    assert list(map(allotted, members)) == before
    eventually(lambda: is_gathered(9))

    for member in members:
        member.patch("Deployment", "web", {"spec": {"replicas": 1, "paused": True}})
        member.delete("ConfigMap", "settings")
    eventually(lambda: [summary(member)[0] for member in members] == [6, 3])
    eventually(lambda: all(copy_of(m, settings)["data"] == settings["data"] for m in members))
    assert not any(copy_of(member, web)["spec"].get("paused") for member in members)

    # Because of minReadySeconds, member2's Pods become available 7 s after they are ready. That
    # causes status writes after a pause that is longer than the one that `at_rest` looks for.
    for member in members:
        await_settled(member, web)
    eventually(lambda: copy_of(hub, web)["status"]["availableReplicas"] == 9)

    def at_rest():
        counts = writes(fleet)
        consistently(lambda: is_gathered(9), 3)
        return writes(fleet) == counts and counts

    counts = eventually(at_rest, "the writes to end")
    fleet.stop("core")
    fleet.start("core")
    consistently(lambda: is_gathered(9), 4)
    assert writes(fleet) == counts

    # The ConfigMap is deleted from the members with the last workload that depends on it.
    hub.delete("Deployment", "web")
    eventually(lambda: not any(copy_of(m, t) for m in members for t in (web, settings)))
    eventually(lambda: all(list(works(hub, member)) == ["Service web"] for member in members))
    assert copy_of(hub, settings)


def test_a_custom_resource_follows_its_lua_scripts(fleet, hub, members):
    for cluster in fleet.clusters:
        cluster.apply(definition("example.com/v1", "Store"))
    customization = {
        "target": {"apiVersion": "example.com/v1", "kind": "Store"},
        "customizations": {name: {"luaScript": script} for name, script in SCRIPTS.items()},
    }
    version = "config.karmada.io/v1alpha1"
    hub.apply(
        plain("ResourceInterpreterCustomization", "store", apiVersion=version, spec=customization)
    )

    def is_listed(member):
        apis = hub.get("Cluster", member.name)["status"]["apiEnablements"]
        return "example.com/v1" in [api["groupVersion"] for api in apis]

    eventually(lambda: all(map(is_listed, members)))
    pod = {"spec": {"containers": [{"name": "a", "resources": {"requests": {"cpu": "250m"}}}]}}
    spec = {"size": 3, "keys": "keys", "pod": pod}
    store, keys = (
        plain("Store", "db", apiVersion="example.com/v1", spec=spec),
        plain("Secret", "keys"),
    )
    hub.apply(keys)
    place(hub, TWO_TO_ONE, store, propagateDeps=True)
    for member in members:
        Copies(hub, member, store, keys)
    assert [copy_of(member, store)["spec"]["size"] for member in members] == [2, 1]
    assert binding(hub, store)["spec"]["replicaRequirements"]["resourceRequest"] == {"cpu": "250m"}

    def health():
        return [item["health"] for item in binding(hub, store)["status"]["aggregatedStatus"]]

    for member in members:
        member.patch("Store", "db", {"spec": {"shard": member.name}})
        member.patch("Store", "db", {"status": {"up": 1}}, subresource="status")
    eventually(lambda: copy_of(hub, store)["status"] == {"up": 2})
    eventually(lambda: health() == ["Unhealthy", "Healthy"])

    hub.patch("Store", "db", {"spec": {"size": 6}})
    eventually(lambda: [copy_of(member, store)["spec"]["size"] for member in members] == [4, 2])
    assert [copy_of(member, store)["spec"]["shard"] for member in members] == ["member1", "member2"]
    eventually(lambda: health() == ["Unhealthy", "Unhealthy"])
