"""Controls the Pods of a member's workloads, in both the sandbox and the stock lab. In both, the
fake kubelet never starts a Pod whose image name contains "fake".
"""

import copy
import time

from harness.api import Api, Object, condition
from harness.fleet import Fleet, has_namespace_defaults
from harness.propagation import copy_of, namespace_of, override
from harness.waiting import eventually


def never_starting(workload: Object) -> Object:
    """Returns a copy of the workload whose Pods stay Pending everywhere. A Job stays active."""
    changed = copy.deepcopy(workload)
    for container in changed["spec"]["template"]["spec"]["containers"]:
        container["image"] = "fake.invalid/app"
    return changed


def never_start_on(hub: Api, member: Api, *workloads: Object) -> None:
    """Keeps the workloads' Pods Pending on one member, with an OverridePolicy that is named after
    the first workload.
    """
    registry = {"component": "Registry", "operator": "replace", "value": "fake.invalid"}
    override(hub, member.name, *workloads, imageOverrider=[registry])


def pods_of(member: Api, workload: Object) -> list[Object]:
    """Returns the workload's Pods that are not terminating."""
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
    """Marks `count` of the workload's Pending Pods as Running and Ready."""
    ready = [{"type": kind, "status": "True"} for kind in ("PodScheduled", "Ready")]
    _end_pending(member, workload, count, {"phase": "Running", "conditions": ready})


def complete_pods(member: Api, job: Object, count: int = 1) -> None:
    """Marks `count` of the Job's Pending Pods as Succeeded."""
    _end_pending(member, job, count, {"phase": "Succeeded"})


def restart_garbage_collector(fleet: Fleet, member: Api) -> None:
    """Restarts the member's controllers, so that the garbage collector discovers every CRD now.

    A running garbage collector takes up to 30 s to discover a new CRD. If the CRD is deleted before
    then, the dependents of its custom resources are never collected.
    """
    fleet.stop(f"{member.name}-controllers")
    fleet.start(f"{member.name}-controllers")
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "gone"}
    metadata = {"name": "collected", "namespace": "default", "ownerReferences": [owner]}
    member.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
    eventually(lambda: not member.get("ConfigMap", "collected"), "the garbage collector")


def is_settled(member: Api, template: Object) -> bool:
    """Whether the template's copy exists, and the member's controllers have finished with it."""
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
        slices = member.list("EndpointSlice", namespace_of(found), label)
        return bool(
            slices and member.get("Endpoints", found["metadata"]["name"], namespace_of(found))
        )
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
    """Waits for the ServiceAccount and the ConfigMap that Kubernetes creates in every namespace."""
    eventually(lambda: has_namespace_defaults(member.get, ns), f"{ns} to settle on {member}", 120)


def quiet_snapshot(fleet: Fleet, content: bool = False) -> dict[str, str]:
    """Returns `fleet.snapshot` once two snapshots taken a second apart are equal."""

    def unchanged() -> dict[str, str] | None:
        first = fleet.snapshot(content)
        time.sleep(1)
        return first if fleet.snapshot(content) == first else None

    return eventually(unchanged, "the fleet to come to rest")
