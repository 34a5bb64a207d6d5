"""Runs `guard` with exactly the permissions of manifests/guard.yaml."""

import base64
import json
import re
import time

from harness.api import Api, Object
from harness.lifecycle import plain
from harness.propagation import POLICIES
from harness.runner import NO_PORTS, ROOT, Program, Running
from harness.waiting import eventually

WITHOUT_WEBHOOK = (*NO_PORTS, "--webhook-bind-address=0")


def write_access(hub: Api, musterctl: Program, component: str) -> None:
    """Applies the roles of "guard" or "core", and writes a kubeconfig file of that name."""
    access = ("-f", ROOT / f"manifests/{component}.yaml", "-l", "musterctl.karmada.io/part=access")
    hub.kubectl("apply", *access).ok()

    def token() -> str:
        secret = hub.get("Secret", f"musterctl-{component}-token", "karmada-system") or {}
        return base64.b64decode(secret["data"]["token"]).decode()

    config = hub.config()
    config["users"][0]["user"] = {"token": eventually(token)}
    (musterctl.home / component).write_text(json.dumps(config))


def start_guard(hub: Api, musterctl: Program, *args: str, leads: bool = True) -> Running:
    write_access(hub, musterctl, "guard")
    guard = musterctl.start("guard", "--kubeconfig=guard", *(args or NO_PORTS))
    guard.wait_for("Z leading" if leads else "it is held by")
    return guard


def await_webhook(guard: Running) -> None:
    guard.wait_for("each eviction is now held in Karmada's own write")
    # The API server loads the configuration through an informer, and shows no sign of that.
    time.sleep(1)


def webhook_url(hub: Api) -> str | None:
    stored = hub.get("MutatingWebhookConfiguration", "musterctl-guard")
    return stored["webhooks"][0]["clientConfig"]["url"] if stored else None


def stop_guard(guard: Running) -> str:
    """Returns the log, after asserting that no request was denied and no reconcile crashed."""
    log = guard.stop().ok().stderr
    assert not re.findall(r".*(?:forbidden|internal error).*", log)
    return log


def taint_policy() -> Object:
    """A ClusterTaintPolicy that gives each member a NoExecute taint while it is not Ready."""

    def ready(*values: str) -> list[Object]:
        return [{"conditionType": "Ready", "operator": "In", "statusValues": list(values)}]

    spec = {
        "addOnConditions": ready("False", "Unknown"),
        "removeOnConditions": ready("True"),
        "taints": [{"key": "outage", "effect": "NoExecute"}],
    }
    return plain("ClusterTaintPolicy", "outage", apiVersion=POLICIES, spec=spec)


def holds(hub: Api) -> dict[str, list[str]]:
    """Returns the clusters that each binding names in an eviction task or an advance hold, as
    {"Service web": ["member1"]}.
    """
    found = {}
    for binding in [*hub.list("ResourceBinding"), *hub.list("ClusterResourceBinding")]:
        spec = binding["spec"]
        clusters = {task["fromCluster"] for task in spec.get("gracefulEvictionTasks") or []}
        for entry in spec.get("requiredBy") or []:
            if entry["name"] == "musterctl-guard":
                clusters |= {target["name"] for target in entry["clusters"]}
        if clusters:
            found["{kind} {name}".format(**spec["resource"])] = sorted(clusters)
    return found
