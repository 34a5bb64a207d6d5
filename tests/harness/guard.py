"""Runs `guard` with exactly the permissions of manifests/guard.yaml."""

import base64
import json
import re

from harness.api import Api
from harness.runner import NO_PORTS, ROOT, Program, Running
from harness.waiting import eventually


def start_guard(hub: Api, musterctl: Program, *args: str, leads: bool = True) -> Running:
    access = ("-f", ROOT / "manifests/guard.yaml", "-l", "musterctl.karmada.io/part=access")
    hub.kubectl("apply", *access).ok()

    def token() -> str:
        secret = hub.get("Secret", "musterctl-guard-token", "karmada-system") or {}
        return base64.b64decode(secret["data"]["token"]).decode()

    config = hub.config()
    config["users"][0]["user"] = {"token": eventually(token)}
    (musterctl.home / "guard").write_text(json.dumps(config))
    guard = musterctl.start("guard", "--kubeconfig=guard", *(args or NO_PORTS))
    guard.wait_for("Z leading" if leads else "it is held by")
    return guard


def stop_guard(guard: Running) -> str:
    """Returns the log, after asserting that no request was denied and no reconcile crashed."""
    log = guard.stop().ok().stderr
    assert not re.findall(r".*(?:forbidden|internal error).*", log)
    return log


def holds(hub: Api) -> dict[str, list[str]]:
    """Returns the clusters that each binding names in an eviction task or an advance hold, as
    {"Service web": ["member1"]}.
    """
    found = {}
    for binding in hub.list("ResourceBinding"):
        spec = binding["spec"]
        clusters = {task["fromCluster"] for task in spec.get("gracefulEvictionTasks") or []}
        for entry in spec.get("requiredBy") or []:
            if entry["name"] == "musterctl-guard":
                clusters |= {target["name"] for target in entry["clusters"]}
        if clusters:
            found["{kind} {name}".format(**spec["resource"])] = sorted(clusters)
    return found
