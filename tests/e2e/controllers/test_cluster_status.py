"""A Cluster's status, as the core reports it for a push member and an agent for a pull member."""

import base64

import pytest

from harness import condition, consistently, eventually

PROBES = ("--cluster-status-update-frequency=500ms", "--cluster-failure-threshold=2s")
pytestmark = pytest.mark.core_args(*PROBES, "--cluster-monitor-grace-period=12s")

WIDGETS = """
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {plural: widgets, kind: Widget}
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
"""


def state(hub, kind="Ready"):
    found = condition(hub.get("Cluster", "member1"), kind)
    return f"{found['status']} {found['reason']}: {found['message']}"


def lists_widgets(hub):
    return "example.com/v1" in [
        entry["groupVersion"] for entry in hub.get("Cluster", "member1")["status"]["apiEnablements"]
    ]


def test_c2_a_new_token_is_taken_up_and_a_refused_one_is_named(fleet, hub, member1):
    fleet.join(member1)
    hub.apply("""
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: settings}
        data: {colour: blue}
        ---
        apiVersion: policy.karmada.io/v1alpha1
        kind: PropagationPolicy
        metadata: {name: settings}
        spec:
          resourceSelectors: [{apiVersion: v1, kind: ConfigMap, name: settings}]
          placement: {}
    """)
    uid = eventually(lambda: member1.get("ConfigMap", "settings"))["metadata"]["uid"]
    core = fleet.pids()["core"]

    member1.delete("Secret", "karmada-member1", "karmada-cluster")
    eventually(lambda: "401" in state(hub))
    assert state(hub).startswith("False CredentialsRefused")
    token = member1.kubectl("create", "token", "karmada-member1", "-n", "karmada-cluster").ok()
    data = {"token": base64.b64encode(token.stdout.encode()).decode()}
    hub.patch("Secret", "member1", {"data": data}, "karmada-cluster")
    # The timeout is shorter than the success threshold of 30 s, because that threshold must not
    # apply when credentials have been repaired.
    eventually(lambda: state(hub).startswith("True"), timeout=20)
    member1.patch("ConfigMap", "settings", {"data": {"colour": "drifted"}})
    eventually(lambda: member1.get("ConfigMap", "settings")["data"] == {"colour": "blue"})

    member1.delete("ClusterRoleBinding", "karmada-controller-manager:karmada-member1")
    eventually(lambda: "403" in state(hub))
    assert member1.get("ConfigMap", "settings")["metadata"]["uid"] == uid
    assert fleet.pids()["core"] == core


def test_an_api_is_listed_until_it_is_really_gone(fleet, hub, member1):
    fleet.join(member1)
    assert hub.get("Cluster", "member1")["status"]["nodeSummary"] == {"totalNum": 1, "readyNum": 1}
    member1.apply(WIDGETS)
    eventually(lambda: lists_widgets(hub))
    eventually(lambda: member1.get("APIService", "v1.example.com"))

    def serve_from(service):
        changes = {
            "metadata": {"labels": {"kube-aggregator.kubernetes.io/automanaged": None}},
            "spec": {"service": service, "insecureSkipTLSVerify": bool(service)},
        }
        member1.patch("APIService", "v1.example.com", changes)

    serve_from({"namespace": "default", "name": "absent", "port": 443})
    eventually(lambda: state(hub, "CompleteAPIEnablements").startswith("False Partial"))
    consistently(lambda: lists_widgets(hub) and state(hub).startswith("True"), 4)
    member1.delete("APIService", "v1.example.com")
    eventually(lambda: state(hub, "CompleteAPIEnablements").startswith("True"))
    assert lists_widgets(hub)

    member1.delete("CustomResourceDefinition", "widgets.example.com")
    eventually(lambda: not lists_widgets(hub))
    assert state(hub, "CompleteAPIEnablements").startswith("True")


@pytest.mark.agent_args("--cluster-lease-duration=4s")
def test_a_silent_agent_is_unknown_and_a_deleted_cluster_stays_deleted(fleet, hub, member1):
    fleet.register(member1)
    fleet.stop("member1-kubelet")
    eventually(lambda: state(hub).startswith("Unknown ClusterStatusUnknown"))
    fleet.start("member1-kubelet")
    eventually(lambda: state(hub).startswith("True"))
    eventually(lambda: "taints" not in hub.get("Cluster", "member1")["spec"])

    hub.delete("Cluster", "member1")
    eventually(lambda: not hub.get("Cluster", "member1"))
    consistently(lambda: not hub.get("Cluster", "member1"), 3)
    eventually(lambda: not hub.get("Lease", "member1", "karmada-cluster"))


@pytest.mark.agent_args(
    "--cert-rotation-remaining-time-threshold=0.9", "--cert-rotation-checking-interval=3s"
)
def test_an_agent_renews_its_certificate_and_uses_it(fleet, hub, member1):
    fleet.register(member1, "--cert-expiration-seconds=600")
    agents = fleet.agents()

    def stored():
        return member1.get("Secret", "karmada-kubeconfig", "karmada-system")["data"]

    def certificates_used():
        # Before Kubernetes 1.32, a CertificateSigningRequest does not record its requester's
        # certificate in `spec.extra`. On those versions, each request counts as one certificate.
        return {
            str(request["spec"].get("extra", request["metadata"]["uid"]))
            for request in hub.list("CertificateSigningRequest")
            if request["spec"]["username"] == "system:karmada:agent:member1"
        }

    before = stored()
    eventually(lambda: stored() != before and len(certificates_used()) >= 3)
    assert fleet.agents() == agents
    assert state(hub).startswith("True")
