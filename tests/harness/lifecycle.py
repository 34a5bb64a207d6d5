"""What the tests of attaching and detaching have in common."""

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
    """The flags of `join` and `unjoin` that name both sides."""
    return ["--kubeconfig", hub.kubeconfig] + (
        ["--cluster-kubeconfig", member.kubeconfig] if member else []
    )


def pull_files(hub: Api, member: Api) -> list[object]:
    """The same for `unregister`."""
    return ["--karmada-config", hub.kubeconfig, "--cluster-kubeconfig", member.kubeconfig]


def is_ready(hub: Api, name: str) -> bool:
    return condition(hub.get("Cluster", name), "Ready").get("status") == "True"


def plain(kind: str, name: str, ns: str = "", **fields: object) -> Object:
    """An object of the core group."""
    meta = {"name": name} | ({"namespace": ns} if ns else {})
    return {"apiVersion": "v1", "kind": kind, "metadata": meta, **fields}


def deployment(name: str, ns: str, command: tuple[str, ...] = ("sleep",)) -> Object:
    container = {"name": name, "image": "example.invalid/app", "command": list(command)}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template}
    return plain("Deployment", name, ns, apiVersion="apps/v1", spec=spec)


def propagate(hub: Api, *members: Api, **policy: object) -> None:
    """Puts the namespace `shop`, with a Deployment and a ConfigMap `web`, on the members."""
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
    """The fleet's snapshot, less what a test itself puts on the control plane."""
    own = ("bootstrap-token-", " shop", "cluster-info")
    return {
        key: value
        for key, value in fleet.snapshot(content).items()
        if not (key.startswith("karmada: ") and any(word in key for word in own))
    }


def assert_back_to(fleet: Fleet, before: dict[str, str], timeout: float = 30) -> None:
    """On a busy machine a namespace may outlast the command that deleted it."""

    def is_back() -> bool:
        now = state(fleet)
        assert now == before, sorted(set(now.items()) ^ set(before.items()))
        return True

    eventually(is_back, "the earlier state", timeout)


def make_control_plane(fleet: Fleet, member: Api) -> None:
    """Turns a member into a second, bare control plane, with no core running."""
    fleet.stop(f"{member.name}-kubelet")
    for node in member.list("Node"):
        member.delete("Node", node["metadata"]["name"])
    fleet.musterctl("install-apis", "--kubeconfig", member.kubeconfig).ok()


def write_kubeconfig(path: Path, api: Api, user: Object | None = None, **cluster: object) -> Path:
    """The cluster's kubeconfig with other fields: `proxy_url=...` sets one, None removes one."""
    config = api.config()
    entry = config["clusters"][0]["cluster"] | {k.replace("_", "-"): v for k, v in cluster.items()}
    config["clusters"][0]["cluster"] = {k: v for k, v in entry.items() if v is not None}
    if user is not None:
        config["users"][0]["user"] = user
    path.write_text(json.dumps(config))
    return path


def account_token(api: Api, name: str) -> str:
    """A token of a new ServiceAccount in `default`, which may do nothing."""
    api.create(plain("ServiceAccount", name, "default"))
    path = f"/api/v1/namespaces/default/serviceaccounts/{name}/token"
    return str(api.request("POST", path, {"spec": {}})["status"]["token"])


def admin_token(api: Api, name: str) -> str:
    """The same, for an account that may do everything."""
    token = account_token(api, name)
    grant = ("--clusterrole=cluster-admin", f"--serviceaccount=default:{name}")
    api.kubectl("create", "clusterrolebinding", name, *grant).ok()
    return token


@contextlib.contextmanager
def detach_held_up(hub: Api, member: Api) -> Iterator[None]:
    """Keeps the execution namespace from going. Its five-second timer cannot be relied on for that,
    since an earlier namespace of its name may have started it.
    """
    name = f"karmada-es-{member.name}"
    hub.patch("Namespace", name, {"metadata": {"finalizers": ["example.com/slow"]}})
    yield
    hub.patch("Namespace", name, {"metadata": {"finalizers": None}})
