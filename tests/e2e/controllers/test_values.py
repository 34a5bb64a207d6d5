"""Overrides change only the values that they target, and a StatefulSet's rollout completes.

member1 is a push member.
"""

from harness import eventually
from harness.lifecycle import plain
from harness.propagation import app, copy_of, on, override, place

DIGEST = "sha256:" + "a" * 64


def test_overrides_change_only_their_targets_and_a_rollout_ends(fleet, hub, member1):
    fleet.join(member1)
    database = app("db") | {"kind": "StatefulSet"}
    database["spec"]["serviceName"] = "db"
    container = database["spec"]["template"]["spec"]["containers"][0]
    container["image"] = f"far.invalid/shop/web:2.0@{DIGEST}"
    config = plain("ConfigMap", "config", data={"a": "seed: 18000000000000000001\nsite: none\n"})
    registry = {"component": "Registry", "operator": "replace", "value": "near.invalid"}
    site = {"subPath": "/site", "operator": "replace", "value": "edge"}
    override(hub, "member1", database, imageOverrider=[registry])
    override(hub, "member1", config, fieldOverrider=[{"fieldPath": "/data/a", "yaml": [site]}])
    place(hub, on("member1"), database, config)

    def image():
        return copy_of(member1, database)["spec"]["template"]["spec"]["containers"][0]["image"]

    wanted = "seed: 18000000000000000001\nsite: edge\n"
    eventually(lambda: copy_of(member1, config)["data"]["a"] == wanted)
    eventually(lambda: image() == f"near.invalid/shop/web:2.0@{DIGEST}")
    hub.kubectl("rollout", "status", "statefulset/db", "--timeout=60s").ok()
    assert copy_of(hub, database)["status"]["observedGeneration"] == 1
