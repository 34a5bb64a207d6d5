"""Steering the Pods of a member's workloads. All of it works in the sandbox and in the stock lab,
whose nodes both leave a Pod alone if its image contains "fake".
"""

import copy
import time

from harness.api import Api, Object, condition
from harness.fleet import Fleet
from harness.lifecycle import plain
from harness.propagation import copy_of, namespace_of, override
from harness.waiting import eventually


def never_starting(workload: Object) -> Object:
    """The same workload, with Pods that stay Pending on every member. A Job stays active."""
    changed = copy.deepcopy(workload)
    for container in changed["spec"]["template"]["spec"]["containers"]:
        container["image"] = "fake.invalid/app"
    return changed


def never_start_on(hub: Api, member: Api, *workloads: Object) -> None:
    """Keeps their Pods Pending on one member, by an OverridePolicy named after the first."""
    registry = {"component": "Registry", "operator": "replace", "value": "fake.invalid"}
    override(hub, member.name, *workloads, imageOverrider=[registry])


def pods_of(member: Api, workload: Object) -> list[Object]:
    """Those that are not terminating."""
    labels = workload["spec"]["template"]["metadata"]["labels"]
    selector = ",".join(f"{key}={value}" for key, value in labels.items())
    pods = member.list("Pod", namespace_of(workload), selector)
    return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def _end_pending(member: Api, workload: Object, count: int, status: Object) -> None:
    def pending() -> list[Object] | None:
        pods = [p for p in pods_of(member, workload) if p["status"]["phase"] == "Pending"]
        scheduled = [pod for pod in pods if pod["spec"].get("nodeName")]
        return scheduled[:count] if len(scheduled) >= count else None

    for pod in eventually(pending, f"{count} pending Pods on {member}"):
        meta = pod["metadata"]
        member.patch("Pod", meta["name"], {"status": status}, meta["namespace"], "status")


def start_pods(member: Api, workload: Object, count: int = 1) -> None:
    """Makes this many of the Pods that never start Running and Ready after all."""
    ready = [{"type": kind, "status": "True"} for kind in ("PodScheduled", "Ready")]
    _end_pending(member, workload, count, {"phase": "Running", "conditions": ready})


def complete_pods(member: Api, job: Object, count: int = 1) -> None:
    """Makes this many of a Job's Pods that never start succeed."""
    _end_pending(member, job, count, {"phase": "Succeeded"})


def restart_garbage_collector(fleet: Fleet, member: Api) -> None:
    """A garbage collector takes half a minute to learn of a new CRD, and never collects what an
    owner leaves whose CRD goes before that. One that has just started knows every kind.
    """
    fleet.stop(f"{member.name}-controllers")
    fleet.start(f"{member.name}-controllers")
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "gone"}
    metadata = {"name": "collected", "namespace": "default", "ownerReferences": [owner]}
    member.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    eventually(lambda: not member.get("ConfigMap", "collected"), "the garbage collector")


def is_settled(member: Api, template: Object) -> bool:
    """Whether its copy is there, and the member's controllers have done all that they will."""
    found = copy_of(member, template)
    if not found:
        return False
    kind, spec, status = found["kind"], found.get("spec", {}), found.get("status", {})
    if kind in ("Deployment", "StatefulSet"):
        counts = {status.get(f, 0) for f in ("replicas", "updatedReplicas", "availableReplicas")}
        is_current = status.get("observedGeneration") == found["metadata"]["generation"]
        return is_current and counts == {spec["replicas"]} == {len(pods_of(member, found))}
    if kind == "Service" and spec.get("selector"):
        label = f"kubernetes.io/service-name={found['metadata']['name']}"
        return bool(member.list("EndpointSlice", namespace_of(found), label))
    if kind == "Job":
        return condition(found, "Complete").get("status") == "True"
    if kind == "PersistentVolumeClaim":
        return bool(status.get("phase") == "Bound")
    return kind != "Database" or bool(status.get("ready"))


def await_settled(member: Api, *templates: Object) -> None:
    for template in templates:
        what = f"{template['kind']} {template['metadata']['name']} to settle on {member}"
        eventually(lambda t=template: is_settled(member, t), what, 120)  # type: ignore[misc]


def await_namespace(member: Api, ns: str) -> None:
    """Waits for what Kubernetes puts into every namespace."""
    await_settled(
        member, plain("ServiceAccount", "default", ns), plain("ConfigMap", "kube-root-ca.crt", ns)
    )


def quiet_snapshot(fleet: Fleet, content: bool = False) -> dict[str, str]:
    """`fleet.snapshot`, once the controllers have changed nothing for a second."""

    def unchanged() -> dict[str, str] | None:
        first = fleet.snapshot(content)
        time.sleep(1)
        return first if fleet.snapshot(content) == first else None

    return eventually(unchanged, "the fleet to come to rest")
