"""Everything that a cluster holds: to compare, and to put back as it was."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping

from harness.api import METADATA, Api, ApiError, Object, Resource

# The API server keeps these for itself.
UNWATCHED = {"FlowSchema", "PriorityLevelConfiguration", "IPAddress", "ServiceCIDR"}
# No test makes these, and to list them before each would take a quarter of the requests.
UNMADE = {
    *("CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment", "VolumeAttributesClass"),
    *("RuntimeClass", "DeviceClass", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice"),
}
# A member's controllers make these for an owner, under names that differ from run to run.
GENERATED = {"ReplicaSet", "Pod", "EndpointSlice", "ControllerRevision"}
SERVERS_OWN = {"apiserver.kubernetes.io/identity", "kube-aggregator.kubernetes.io/automanaged"}
VOLATILE = ("resourceVersion", "managedFields", "generation")
# What differs between two runs that did the same: IDs, times, versions, keys and generated names.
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
            if error.status != 404:  # Else its CRD has just gone.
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
    """Every object but Events, as {"Secret default/web": its UID}. Compare two with `==`.

    With `content`, a value also changes when anything but the status does, except in a Lease.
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


def survey(cluster: Api) -> dict[str, tuple[str, str]]:
    """Every object, with its UID and what it says, less accidents and status. Events are left out,
    and so is what a member's controllers generate, for as long as it has an owner.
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
    """What `restore` goes back to."""
    return {
        key: {"apiVersion": resource.api_version, "kind": resource.kind}
        | _without_status(item, *VOLATILE, "uid", "creationTimestamp")
        for key, resource, item in _objects(cluster, whole=True, skipped=UNMADE)
        if resource.kind != "Event"
    }


@contextlib.contextmanager
def _racing() -> Iterator[None]:
    """Controllers work on the same objects. What is lost to them is left for the next pass."""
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
        # Kubernetes' own finalizer on a CRD is quick, and without it stale objects would return.
        if meta.get("finalizers") and resource.kind != "CustomResourceDefinition":
            changes = {"metadata": {"finalizers": None}}
            api.request("PATCH", path, changes, content_type="application/merge-patch+json")


def _is_left_to_the_collector(meta: Object) -> bool:
    """A workload's controller may replace what we delete, and do so after the reset has ended."""
    owners = {owner["apiVersion"] for owner in meta.get("ownerReferences", [])}
    return bool(owners) and owners <= {"apps/v1", "batch/v1"} and "deletionTimestamp" not in meta


def _removal_rank(resource: Resource, meta: Object) -> tuple[bool, bool]:
    """What would have another object made again goes before it: Namespaces, agents and Clusters,
    and then other owners.
    """
    is_first = resource.kind in ("Namespace", "Deployment", "Cluster")
    return not is_first, bool(meta.get("ownerReferences"))


def restore(cluster: Api, wanted: Mapping[str, Object]) -> list[str]:
    """One pass of removing what is not in the baseline, finalizers or not, and of making again
    what has gone from it. Gives what it found amiss. Changed objects stay changed.
    """
    # From the server's cache, which is cheaper than etcd, and this runs before every test.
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
        if _is_left_to_the_collector(meta):
            continue
        ns = meta.get("namespace")
        # A late write. Its finalizers cannot be patched away without its namespace.
        if ns and meta.get("finalizers") and f"Namespace {ns}" not in present:
            with _racing():
                cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": ns}})
        _remove(cluster, resource, meta)

    # Kubernetes would wait five seconds before it even looked into a namespace.
    held = {meta.get("namespace") for _, meta in extra.values() if meta.get("finalizers")}
    for resource, meta in extra.values():
        if resource.kind == "Namespace" and meta["name"] not in held:
            with _racing():
                if namespace := cluster.get("Namespace", meta["name"]):
                    path = resource.path(None, meta["name"], "finalize")
                    cluster.request("PUT", path, namespace | {"spec": {"finalizers": []}})

    missing = [key for key in wanted if key not in present and not key.startswith("Lease ")]
    for key in missing:
        with _racing():
            cluster.create(wanted[key])
    return [f"{cluster.name}: {key}" for key in [*extra, *missing]]
