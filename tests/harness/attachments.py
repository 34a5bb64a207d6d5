"""Waiting for what controllers still do after `join` or `register` has seen the Cluster Ready."""

from harness.api import Api
from harness.waiting import eventually
from harness.workloads import await_namespace


def await_no_taints(hub: Api, name: str) -> None:
    """The `not-ready` taint is removed only after the Cluster has become Ready."""
    eventually(lambda: not hub.get("Cluster", name)["spec"].get("taints"), f"no taint on {name}")


def await_impersonator(member: Api) -> None:
    """Waits until both Works that every new Cluster gets have been applied."""
    kinds = ("ClusterRole", "ClusterRoleBinding")
    eventually(
        lambda: all(member.get(kind, "karmada-impersonator") for kind in kinds),
        "the impersonator's RBAC",
    )


def await_attachment(hub: Api, member: Api, name: str = "") -> None:
    """Waits for all of it. `name` is the Cluster's name, if that differs from the member's."""
    name = name or member.name
    eventually(lambda: hub.get("Cluster", name)["metadata"]["finalizers"], "the finalizer")
    await_no_taints(hub, name)
    # The impersonator's RBAC objects come from Works, so the execution namespace then exists too.
    await_impersonator(member)
    if hub.get("Cluster", name)["spec"]["syncMode"] == "Pull":
        eventually(lambda: hub.get("Lease", name, "karmada-cluster"), "the agent's Lease")
    for namespace in member.list("Namespace"):
        if namespace["metadata"]["name"].startswith("karmada-"):
            await_namespace(member, namespace["metadata"]["name"])
