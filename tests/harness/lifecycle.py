"""Helpers for the tests that attach and detach members."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from harness.api import Api, Object, condition
from harness.fleet import Fleet
from harness.waiting import eventually

LABEL = "karmada.io/deployed-by"
ATTACHMENTS = "musterctl.karmada.io/attachments"
ACCOUNT_ROLE = "karmada-controller-manager:karmada-member1"


def files(hub: Api, member: Api | None = None) -> list[object]:
    """Returns the kubeconfig flags of `join` and `unjoin`, for the control plane and a member."""
    return ["--kubeconfig", hub.kubeconfig] + (
        ["--cluster-kubeconfig", member.kubeconfig] if member else []
    )


def pull_files(hub: Api, member: Api) -> list[object]:
    """Returns the kubeconfig flags of `unregister`, for the control plane and the member."""
    return ["--karmada-config", hub.kubeconfig, "--cluster-kubeconfig", member.kubeconfig]


def is_ready(hub: Api, name: str) -> bool:
    return condition(hub.get("Cluster", name), "Ready").get("status") == "True"


def plain(kind: str, name: str, ns: str = "", **fields: object) -> Object:
    """Returns a minimal object. Its apiVersion is v1, unless `fields` sets another."""
    meta = {"name": name} | ({"namespace": ns} if ns else {})
    return {"apiVersion": "v1", "kind": kind, "metadata": meta, **fields}


def deployment(name: str, ns: str, command: tuple[str, ...] = ("sleep",)) -> Object:
    container = {"name": name, "image": "example.invalid/app", "command": list(command)}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template}
    return plain("Deployment", name, ns, apiVersion="apps/v1", spec=spec)


def propagate(hub: Api, *members: Api, **policy: object) -> None:
    """Propagates the namespace `shop`, with a Deployment and a ConfigMap named `web`, to the
    members. Waits until the Deployment is available and the ConfigMap exists on each.
    """
    selectors = [
        {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"},
        {"apiVersion": "v1", "kind": "ConfigMap", "name": "web"},
    ]
    placement = {"clusterAffinity": {"clusterNames": [member.name for member in members]}}
    spec: Object = {"resourceSelectors": selectors, "placement": placement, **policy}
    hub.create(plain("Namespace", "shop"))
    for member in members:
        eventually(lambda m=member: m.get("Namespace", "shop"), "the namespace")  # type: ignore[misc]
    version = "policy.karmada.io/v1alpha1"
    hub.create(plain("PropagationPolicy", "web", "shop", apiVersion=version, spec=spec))
    hub.create(deployment("web", "shop"))
    hub.create(plain("ConfigMap", "web", "shop", data={"colour": "blue"}))

    def runs_on(member: Api) -> bool:
        is_up = member.get("Deployment", "web", "shop")["status"]["availableReplicas"]
        return bool(is_up and member.get("ConfigMap", "web", "shop"))

    eventually(lambda: all(map(runs_on, members)), "the application")


def state(fleet: Fleet, content: bool = False) -> dict[str, str]:
    """Returns the fleet's snapshot without the control plane objects that tests write."""
    own = ("bootstrap-token-", " shop", "cluster-info")
    return {
        key: value
        for key, value in fleet.snapshot(content).items()
        if not (key.startswith("karmada: ") and any(word in key for word in own))
    }


def assert_back_to(fleet: Fleet, before: dict[str, str], timeout: float = 30) -> None:
    """Waits until `state` equals `before`. On a busy machine, a namespace may still be terminating
    after the command that deleted it has exited.
    """

    def is_back() -> bool:
        now = state(fleet)
        assert now == before, sorted(set(now.items()) ^ set(before.items()))
        return True

    eventually(is_back, "the earlier state", timeout)


def make_control_plane(fleet: Fleet, member: Api) -> None:
    """Turns a member into a second control plane that has Karmada's CRDs but no controllers."""
    fleet.stop(f"{member.name}-kubelet")
    for node in member.list("Node"):
        member.delete("Node", node["metadata"]["name"])
    fleet.musterctl("install-apis", "--kubeconfig", member.kubeconfig).ok()


def write_kubeconfig(path: Path, api: Api, user: Object | None = None, **cluster: object) -> Path:
    """Writes a modified copy of the cluster's kubeconfig. A keyword such as `proxy_url=...` sets a
    field of the cluster entry, and the value None removes the field.
    """
    config = api.config()
    entry = config["clusters"][0]["cluster"] | {k.replace("_", "-"): v for k, v in cluster.items()}
    config["clusters"][0]["cluster"] = {k: v for k, v in entry.items() if v is not None}
    if user is not None:
        config["users"][0]["user"] = user
    path.write_text(json.dumps(config))
    return path


def members_kubeconfig(path: Path, *members: Api) -> Path:
    """Writes one kubeconfig that has each member's context."""
    configs = [member.config() for member in members]
    keys = ("clusters", "users", "contexts")
    path.write_text(json.dumps({key: [e for c in configs for e in c[key]] for key in keys}))
    return path


def account_token(api: Api, name: str) -> str:
    """Returns a token of a new ServiceAccount in `default` that has no permissions."""
    api.create(plain("ServiceAccount", name, "default"))
    path = f"/api/v1/namespaces/default/serviceaccounts/{name}/token"
    return str(api.request("POST", path, {"spec": {}})["status"]["token"])


def admin_token(api: Api, name: str) -> str:
    """Returns a token of a new ServiceAccount in `default` that is bound to cluster-admin."""
    token = account_token(api, name)
    grant = ("--clusterrole=cluster-admin", f"--serviceaccount=default:{name}")
    api.kubectl("create", "clusterrolebinding", name, *grant).ok()
    return token


@contextlib.contextmanager
def detach_held_up(hub: Api, member: Api) -> Iterator[None]:
    """Blocks the deletion of the member's execution namespace with a finalizer.

    The namespace controller's five-second delay is not a reliable substitute, because an earlier
    namespace of the same name may already have started that timer.
    """
    name = f"karmada-es-{member.name}"
    hub.patch("Namespace", name, {"metadata": {"finalizers": ["example.com/slow"]}})
    yield
    hub.patch("Namespace", name, {"metadata": {"finalizers": None}})
