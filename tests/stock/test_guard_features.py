"""Tests `guard` while Karmada's features that the core lacks are in use."""

import base64
import http.server
import json
import ssl
import threading

import pytest

from harness import condition, consistently, eventually
from harness.guard import holds, start_guard, stop_guard
from harness.lifecycle import plain
from harness.propagation import (
    POLICIES,
    binding,
    copy_of,
    definition,
    held,
    on,
    place,
    service,
    targets,
)
from harness.workloads import await_settled
from stock.outage import DIVIDED, ORDERED, attach_with_taint_policy, begin_outage, end_outage
from stock.test_guard import await_eviction, running
from stock.test_takeover import FAILOVER

pytestmark = pytest.mark.core_args(
    *FAILOVER,
    "--feature-gates=MultiClusterService=true",
    "--graceful-eviction-timeout=3s",
    "--resource-eviction-rate=50",
)
RBAC = "rbac.authorization.k8s.io/v1"
KINDS = {
    "Widget": "example.com/v1",
    "CloneSet": "apps.kruise.io/v1alpha1",
    "Gadget": "example.org/v1",
}


class Interpreter(http.server.BaseHTTPRequestHandler):
    """An interpreter webhook, by which a Widget is healthy if its spec says so."""

    def do_POST(self):
        context = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = context.pop("request")
        healthy = request["object"]["spec"]["works"]
        context["response"] = {"uid": request["uid"], "successful": True, "healthy": healthy}
        body = json.dumps(context).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def interpreter_webhook(fleet, hub):
    pki = fleet.folder / "karmada"
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pki / "tls.crt", pki / "tls.key")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Interpreter) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rule = {"apiGroups": ["example.com"], "apiVersions": ["v1"], "kinds": ["Widget"]}
        webhook = {
            "name": "widgets.example.com",
            "rules": [rule | {"operations": ["InterpretHealth"]}],
            "interpreterContextVersions": ["v1alpha1"],
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_address[1]}/interpret",
                "caBundle": base64.b64encode((pki / "ca.crt").read_bytes()).decode(),
            },
        }
        kind, version = "ResourceInterpreterWebhookConfiguration", "config.karmada.io/v1alpha1"
        hub.create(plain(kind, "widgets", apiVersion=version, webhooks=[webhook]))
        yield
        server.shutdown()


def custom(kind, name, **spec):
    return plain(kind, name, "default", apiVersion=KINDS[kind], spec=spec)


def let_guard_read_custom_kinds(hub):
    groups = [version.split("/")[0] for version in KINDS.values()]
    rule = {"apiGroups": groups, "resources": ["*"], "verbs": ["get", "list", "watch"]}
    hub.apply(plain("ClusterRole", "custom", apiVersion=RBAC, rules=[rule]))
    subject = "--serviceaccount=karmada-system:musterctl-guard"
    hub.kubectl("create", "clusterrolebinding", "custom", "--clusterrole=custom", subject).ok()


def add_scaled_workload(hub):
    workload = running("scaled")
    place(hub, on("member1") | DIVIDED, workload)
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "scaled"}
    spec = {"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 5}
    hub.create(
        plain(
            "FederatedHPA",
            "scaled",
            "default",
            apiVersion="autoscaling.karmada.io/v1alpha1",
            spec=spec,
        )
    )
    return workload


def add_multi_cluster_service(hub):
    shared = service("shared")
    shared["spec"]["type"] = "ClusterIP"
    spec = {
        "types": ["CrossCluster"],
        "providerClusters": [{"name": "member1"}],
        "consumerClusters": [{"name": "member2"}],
    }
    version = "networking.karmada.io/v1alpha1"
    hub.apply(
        shared, plain("MultiClusterService", "shared", "default", apiVersion=version, spec=spec)
    )
    return shared


def add_quota(hub):
    hard = {"pods": "20"}
    spec = {"overall": hard, "staticAssignments": [{"clusterName": "member1", "hard": hard}]}
    hub.create(plain("FederatedResourceQuota", "team", "default", apiVersion=POLICIES, spec=spec))
    return plain("ResourceQuota", "team", "default")


def taints(hub):
    return hub.get("Cluster", "member1")["spec"].get("taints") or []


def is_fully_applied(hub, template):
    return condition(binding(hub, template), "FullyApplied")["status"] == "True"


def hold_message(hub, template):
    return condition(binding(hub, template), "EvictionHeld").get("message", "")


@pytest.mark.usefixtures("interpreter_webhook")
def test_an_outage_beside_other_features(fleet, hub, member1, member2, musterctl):
    for cluster in fleet.clusters:
        for kind, version in KINDS.items():
            cluster.create(definition(version, kind))
    for cluster in fleet.clusters:
        eventually(lambda c=cluster: all(c.list(kind) == [] for kind in KINDS), "the new APIs")
    attach_with_taint_policy(fleet, "push")
    let_guard_read_custom_kinds(hub)
    scaled = add_scaled_workload(hub)
    # Karmada's own scripts interpret a CloneSet, which is unhealthy here for lack of an operator.
    clones = custom("CloneSet", "clones", replicas=1, template=scaled["spec"]["template"])
    pinned, broken = custom("Widget", "pinned", works=True), custom("Widget", "broken", works=False)
    moving, unknown = custom("Widget", "moving", works=True), custom("Gadget", "unknown")
    place(hub, on("member1"), pinned)
    place(hub, ORDERED, moving, broken, clones, unknown)
    kept = [scaled, add_multi_cluster_service(hub), add_quota(hub), pinned]
    kept += [broken, clones, unknown]

    def uids(templates):
        return [copy_of(member1, template)["metadata"]["uid"] for template in templates]

    before = eventually(lambda: copy_of(member1, moving) and uids(kept), "the copies", 120)
    eventually(lambda: copy_of(member1, scaled)["spec"]["replicas"] == 2, "the FederatedHPA")
    await_settled(member1, scaled)
    placed = (scaled, pinned, broken, moving, clones, unknown)
    eventually(lambda: all(is_fully_applied(hub, t) for t in placed), "the bindings' status")
    guard = start_guard(hub, musterctl)

    begin_outage(fleet, "push")
    await_eviction(hub, member1)
    eventually(lambda: all(copy_of(member2, t) for t in (moving, broken, clones)), "replacements")
    hub.patch("FederatedHPA", "scaled", {"spec": {"minReplicas": 3}})
    taint = {"key": "maintenance", "effect": "NoExecute"}
    hub.patch("Cluster", "member1", {"spec": {"taints": [*taints(hub), taint]}})
    end_outage(fleet, "push")

    # The member is Ready but still tainted, so only what has a healthy replacement leaves.
    eventually(lambda: not copy_of(member1, moving), "the replaced Widget to go")
    eventually(lambda: "no InterpretHealth script" in hold_message(hub, unknown), "the reason")
    assert {held(hub, t) for t in (broken, clones)} <= {"AwaitingReplacement", "Stuck"}
    consistently(lambda: uids(kept) == before, 3)

    hub.patch("Cluster", "member1", {"spec": {"taints": None}})
    eventually(lambda: not holds(hub), "the holds to end", 120)
    assert all("member1" in targets(hub, t) for t in (scaled, pinned, broken, clones, unknown))
    eventually(lambda: copy_of(member1, scaled)["spec"]["replicas"] == 3, "the FederatedHPA", 240)
    consistently(lambda: uids(kept) == before, 3)
    stop_guard(guard)
