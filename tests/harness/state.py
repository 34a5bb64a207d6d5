"""Lists all the objects in a cluster, to compare two states or to restore an earlier one."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping

from harness.api import METADATA, Api, ApiError, Object, Resource

# The API server manages objects of these kinds itself.
UNWATCHED = {"FlowSchema", "PriorityLevelConfiguration", "IPAddress", "ServiceCIDR"}
# No test creates these kinds, and listing them would take a quarter of each reset's requests.
UNMADE = {
    *("CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment", "VolumeAttributesClass"),
    *("RuntimeClass", "DeviceClass", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice"),
}
# A member's controllers create these kinds for an owner, under names that differ between runs.
GENERATED = {"ReplicaSet", "Pod", "EndpointSlice", "ControllerRevision"}
SERVERS_OWN = {"apiserver.kubernetes.io/identity", "kube-aggregator.kubernetes.io/automanaged"}
VOLATILE = ("resourceVersion", "managedFields", "generation")
# Values that differ between two equivalent runs: IDs, times, versions, keys and generated names.
ACCIDENTS = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:.]+Z|[A-Za-z0-9+/=]{100,}"
    r'|"(resourceVersion|generation)": "?\d+"?|depended-by-\w+'
    r'|"deployment.kubernetes.io/revision": "\d+"'
    r'|("annotations": \{)?"[\w./]+/restarted-for": "[^"]*"(\}, )?'
)


def _objects(
    api: Api, whole: bool, query: str = "", skipped: Iterable[str] = ()
) -> Iterator[tuple[str, Resource, Object]]:
    seen = {*UNWATCHED, *skipped}
    for resource in api.resources():
        if resource.kind in seen or not {"list", "delete"} <= set(resource.verbs):
            continue
        seen.add(resource.kind)
        try:
            accept = "application/json" if whole else METADATA
            items = api.request("GET", resource.path() + query, accept=accept)["items"] or []
        except ApiError as error:
            if error.status != 404:  # 404 means that the CRD has just been deleted.
                raise
            continue
        for item in items:
            meta = item["metadata"]
            if not SERVERS_OWN & meta.get("labels", {}).keys():
                name = "/".join(filter(None, (meta.get("namespace"), meta["name"])))
                yield f"{resource.kind} {name}", resource, item


def _without_status(item: Object, *meta_fields: str) -> Object:
    meta = {key: value for key, value in item["metadata"].items() if key not in meta_fields}
    return {key: value for key, value in item.items() if key != "status"} | {"metadata": meta}


def snapshot(cluster: Api, content: bool = False) -> dict[str, str]:
    """Returns every object except Events, as {"Secret default/web": its UID}. Compare two snapshots
    with `==`.

    With `content`, each value except a Lease's also has a hash of the object without its status.
    """
    found = {}
    for key, resource, item in _objects(cluster, content):
        if resource.kind == "Event":
            continue
        found[key] = item["metadata"]["uid"]
        if content and resource.kind != "Lease":
            text = json.dumps(_without_status(item, *VOLATILE), sort_keys=True)
            found[key] += " " + hashlib.sha256(text.encode()).hexdigest()[:12]
        if "deletionTimestamp" in item["metadata"]:
            found[key] += " terminating"
    return found


def inventory(cluster: Api) -> dict[str, tuple[str, str]]:
    """Returns each object's UID and its content, without the status and the matches of `ACCIDENTS`.
    Events are left out, and so are objects of the `GENERATED` kinds that have an owner.
    """
    found = {}
    for key, resource, item in _objects(cluster, whole=True, query="?resourceVersion=0"):
        is_generated = resource.kind in GENERATED and item["metadata"].get("ownerReferences")
        if resource.kind != "Event" and not is_generated:
            said = {} if resource.kind == "Lease" else _without_status(item, *VOLATILE)
            found[key] = (
                item["metadata"]["uid"],
                ACCIDENTS.sub("", json.dumps(said, sort_keys=True)),
            )
    return found


def baseline(cluster: Api) -> dict[str, Object]:
    """Returns the cluster's current objects, in the form that `restore` takes."""
    return {
        key: {"apiVersion": resource.api_version, "kind": resource.kind}
        | _without_status(item, *VOLATILE, "uid", "creationTimestamp")
        for key, resource, item in _objects(cluster, whole=True, skipped=UNMADE)
        if resource.kind != "Event"
    }


@contextlib.contextmanager
def _racing() -> Iterator[None]:
    """Ignores errors from races with controllers. The next pass of `restore` tries again."""
    try:
        yield
    except ApiError as error:
        if error.status not in (403, 404, 409):
            raise


def _remove(api: Api, resource: Resource, meta: Object) -> None:
    path = resource.path(meta.get("namespace"), meta["name"])
    with _racing():
        if "deletionTimestamp" not in meta or resource.kind == "Pod":
            options = {"propagationPolicy": "Background", "gracePeriodSeconds": 0}
            meta = api.request("DELETE", path, options).get("metadata", {})
        # Leave a CRD's finalizer, which quickly deletes the custom resources. Otherwise they would
        # stay in etcd, and reappear when the CRD is created again.
        if meta.get("finalizers") and resource.kind != "CustomResourceDefinition":
            changes = {"metadata": {"finalizers": None}}
            api.request("PATCH", path, changes, content_type="application/merge-patch+json")


def _is_left_to_the_collector(meta: Object) -> bool:
    """Whether the object belongs to a workload, so that the garbage collector should delete it. If
    the reset deleted it, the workload's controller might replace it after the reset has ended.
    """
    owners = {owner["apiVersion"] for owner in meta.get("ownerReferences", [])}
    return bool(owners) and owners <= {"apps/v1", "batch/v1"} and "deletionTimestamp" not in meta


def _removal_rank(resource: Resource, meta: Object) -> tuple[bool, bool]:
    """Sorts objects that make controllers recreate other objects first: Namespaces, Deployments
    (which include agents) and Clusters, and then other objects that have no owner.
    """
    is_first = resource.kind in ("Namespace", "Deployment", "Cluster")
    return not is_first, bool(meta.get("ownerReferences"))


def restore(cluster: Api, wanted: Mapping[str, Object], awaits_collector: bool = True) -> list[str]:
    """Makes one pass that deletes objects that are not in the baseline, removing their finalizers,
    and recreates baseline objects that are missing. Returns the objects that were extra or missing.

    Changes to an existing baseline object are not reverted.
    """
    # This runs before every test, so list from the watch cache, which is cheaper than etcd.
    listed = _objects(cluster, whole=False, query="?resourceVersion=0", skipped=UNMADE)
    present = {key: (resource, item["metadata"]) for key, resource, item in listed}
    extra = {
        key: (resource, meta)
        for key, (resource, meta) in present.items()
        if key not in wanted or "deletionTimestamp" in meta
    }
    events = {meta["namespace"] for resource, meta in extra.values() if resource.kind == "Event"}
    for ns in events:
        with _racing():
            cluster.request("DELETE", f"/api/v1/namespaces/{ns}/events")
    extra = {key: entry for key, entry in extra.items() if entry[0].kind != "Event"}

    for resource, meta in sorted(extra.values(), key=lambda entry: _removal_rank(*entry)):
        if awaits_collector and _is_left_to_the_collector(meta):
            continue
        ns = meta.get("namespace")
        # The object has outlived its namespace, which must exist for the finalizers to be removed.
        if ns and meta.get("finalizers") and f"Namespace {ns}" not in present:
            with _racing():
                cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": ns}})
        _remove(cluster, resource, meta)

    # Finalize the namespaces here, because the namespace controller would first wait five seconds.
    held = {meta.get("namespace") for _, meta in extra.values() if meta.get("finalizers")}
    for resource, meta in extra.values():
        if resource.kind == "Namespace" and meta["name"] not in held:
            with _racing():
                if namespace := cluster.get("Namespace", meta["name"]):
                    path = resource.path(None, meta["name"], "finalize")
                    cluster.request("PUT", path, namespace | {"spec": {"finalizers": []}})

    missing = [key for key in wanted if key not in present and not key.startswith("Lease ")]
    for key in missing:
        # A kubelet registers its own Node, with a status that the baseline lacks.
        if not key.startswith("Node "):
            with _racing():
                cluster.create(wanted[key])
    return [f"{cluster.name}: {key}" for key in [*extra, *missing]]
