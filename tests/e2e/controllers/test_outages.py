"""An outage deletes nothing that is still wanted, and leaves nothing behind that is not.

member1 has the outage, as a push member and as a pull member. member2 stays Ready, because the core
pauses evictions while all clusters are unready, and no test should pass because of that pause.
Labels such as B4 identify cases from field reports. harness/timers.py lists the shortened timeouts.
"""

import base64
import time

import pytest

from harness import consistently, eventually
from harness.lifecycle import is_ready, plain
from harness.propagation import (
    POLICIES,
    UNREADY,
    Copies,
    adding,
    app,
    copy_of,
    definition,
    events,
    evictions,
    held,
    identity,
    on,
    override,
    place,
    service,
    taints,
    targets,
    works,
)
from harness.relay import Relay
from harness.timers import (
    AGENT,
    FAILOVER_ON,
    IMPATIENT,
    LINGER,
    MEMBER1_THEN_MEMBER2,
    in_both_modes,
)

pytestmark = [pytest.mark.core_args(*FAILOVER_ON), pytest.mark.agent_args(*AGENT)]


@pytest.fixture
def link(fleet, hub, member1, member2, mode):
    """Attaches both members, and yields the relay between member1 and the control plane."""
    with Relay(member1 if mode == "push" else hub) as relay:
        if mode == "push":
            fleet.join(member1, f"--cluster-api-endpoint=https://{relay.address}")
        else:
            direct = hub.server.removeprefix("https://")
            args = [relay.address if arg == direct else arg for arg in fleet.register_args(member1)]
            fleet.musterctl(*args).ok()
        fleet.join(member2)
        yield relay


def image_on(member, template):
    return copy_of(member, template)["spec"]["template"]["spec"]["containers"][0]["image"]


def set_image(hub, template, image):
    change = {"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": image}
    hub.patch("Deployment", template["metadata"]["name"], [change])


def install(crd, hub, *members):
    for cluster in (hub, *members):
        cluster.apply(crd)

    def is_listed(member):
        apis = hub.get("Cluster", member.name)["status"]["apiEnablements"]
        return any(api["groupVersion"].startswith(crd["spec"]["group"]) for api in apis)

    eventually(lambda: all(map(is_listed, members)), "the members to list the new API")


@in_both_modes
def test_failure_1_b1_b4_b7_a_long_outage_keeps_every_uid(fleet, hub, member1, member2, link, mode):
    pinned = (app("pinned"), service("pinned"), plain("ConfigMap", "pinned", data={"a": "b"}))
    shared = (app("shared"), service("shared"))
    movable = app("movable")
    override(hub, "member1", *shared, labelsOverrider=adding("edition", "first"))
    override(hub, "member2", movable, annotationsOverrider=adding(UNREADY, "true"))
    place(hub, on("member1") | IMPATIENT, *pinned)
    place(hub, on("member1", "member2") | IMPATIENT, *shared)
    place(hub, MEMBER1_THEN_MEMBER2 | IMPATIENT, movable)
    stayers, others = Copies(hub, member1, *pinned, movable), Copies(hub, member2, *shared)
    Copies(hub, member1, *shared)

    def shared_on_member1():
        found = (copy_of(member1, template)["metadata"] for template in shared)
        return [(meta["uid"], meta["labels"]["edition"]) for meta in found]

    uids = [uid for uid, _ in eventually(shared_on_member1)]

    if mode == "pull":
        fleet.stop("member1-kubelet", kill=True)
    link.broken = True
    eventually(lambda: {held(hub, t) for t in (*pinned, *shared)} == {"NoDestination"})
    eventually(lambda: held(hub, movable) == "Stuck" and copy_of(member2, movable))
    assert "NoExecute" in taints(hub)
    assert (targets(hub, movable), evictions(hub, movable)) == (["member2"], ["member1"])
    for edition in ("second", "third"):
        override(hub, "member1", *shared, labelsOverrider=adding("edition", edition))
    consistently(stayers.untouched, LINGER)
    assert shared_on_member1() == [(uid, "first") for uid in uids]

    link.broken = False
    fleet.start("member1-kubelet")
    eventually(lambda: is_ready(hub, "member1") and not taints(hub))
    eventually(lambda: shared_on_member1() == [(uid, "third") for uid in uids], "B7: the update")
    eventually(lambda: not copy_of(member2, movable), "B4: the replacement to go")
    eventually(lambda: not any(held(hub, t) for t in (*pinned, *shared, movable)))
    assert (targets(hub, movable), evictions(hub, movable)) == (["member1"], [])
    consistently(lambda: stayers.untouched() and others.untouched(), 1)
    assert events(hub, "EvictionCancelled")

    set_image(hub, movable, "example.invalid/next")
    eventually(lambda: image_on(member1, movable) == "example.invalid/next", "B4: the new image")


@in_both_modes
def test_failure_4_b6_what_is_not_wanted_goes_when_the_member_is_back(
    hub, member1, member2, link, mode
):
    version = "flink.apache.org/v1beta1"
    install(definition(version, "FlinkDeployment"), hub, member1, member2)
    pod = {"spec": {"volumes": [{"name": "keys", "secret": {"secretName": "keys"}}]}}
    spec = {"job": {"parallelism": 1}, "podTemplate": pod}
    flink = plain("FlinkDeployment", "job", apiVersion=version, spec=spec)
    secret, web = plain("Secret", "keys", stringData={"key": "value"}), app("web")
    deleted, unbound, kept = (plain("ConfigMap", name) for name in ("deleted", "unbound", "kept"))
    hub.apply(secret)
    place(hub, MEMBER1_THEN_MEMBER2 | IMPATIENT, flink, web, propagateDeps=True)
    place(hub, on("member1"), deleted)
    place(hub, on("member1"), unbound)
    place(hub, on("member1"), kept, preserveResourcesOnDeletion=True)
    old = Copies(hub, member1, flink, secret, web)
    Copies(hub, member1, deleted, unbound, kept)
    kept_uid = copy_of(member1, kept)["metadata"]["uid"]

    # Simulate a network partition that drops packets, so connections hang instead of failing.
    link.silent = True
    new = Copies(hub, member2, flink, secret, web)
    eventually(lambda: held(hub, web) == "ClusterUnready" and held(hub, flink) == "Stuck")
    running = {"status": {"jobStatus": {"state": "RUNNING"}}}
    member2.patch("FlinkDeployment", "job", running, subresource="status")
    eventually(lambda: held(hub, flink) == "ClusterUnready")
    hub.delete("ConfigMap", "deleted")
    hub.delete("ConfigMap", "kept")
    hub.delete("PropagationPolicy", "unbound")
    eventually(lambda: not hub.get("PropagationPolicy", "unbound"))
    hub.delete("ResourceBinding", "unbound-configmap")

    def marked():
        return {
            key for key, w in works(hub, member1).items() if "deletionTimestamp" in w["metadata"]
        }

    eventually(lambda: marked() == {"ConfigMap deleted", "ConfigMap unbound", "ConfigMap kept"})
    consistently(old.untouched, LINGER)
    assert evictions(hub, web) == evictions(hub, flink) == ["member1"]
    assert copy_of(member1, deleted) and copy_of(member1, unbound)

    link.silent = False
    eventually(lambda: is_ready(hub, "member1"))
    back = time.monotonic()
    stale = (flink, secret, web, deleted, unbound)
    # The copies should be gone within 2 s. The timeout allows for a busy machine, and is meant to
    # catch only a deletion that waits for a long retry backoff.
    eventually(lambda: not any(copy_of(member1, template) for template in stale), timeout=30)
    print(f"{mode}: the old copies were gone {time.monotonic() - back:.2f} s after Ready")

    eventually(lambda: not works(hub, member1))
    assert copy_of(member1, kept)["metadata"]["uid"] == kept_uid
    for template in (flink, web):
        assert (targets(hub, template), evictions(hub, template)) == (["member2"], [])
    consistently(new.untouched, 1)
    reasons = " ".join(event["message"] for event in events(hub, "WorkDeleted"))
    assert [t for t in (*stale, kept) if f"/{t['metadata']['name']}" not in reasons] == []


@pytest.mark.parametrize("mode", ["push"])
def test_b3_b5_a_tainted_member_keeps_its_copy_until_another_is_healthy(
    fleet, hub, member1, member2, link
):
    # The policy has no removeOnConditions, so member1 keeps the taint after it is Ready again.
    failed = {"conditionType": "Ready", "operator": "NotIn", "statusValues": ["True"]}
    spec = {"addOnConditions": [failed], "taints": [{"key": "failed", "effect": "NoExecute"}]}
    hub.apply(plain("ClusterTaintPolicy", "failed", apiVersion=POLICIES, spec=spec))
    hub.patch("Cluster", "member1", {"metadata": {"labels": {"disk": "fast"}}})
    choosy, web = app("choosy"), app("web")
    fast = {"clusterAffinity": {"labelSelector": {"matchLabels": {"disk": "fast"}}}}
    override(hub, "member2", web, annotationsOverrider=adding(UNREADY, "true"))
    place(hub, fast | IMPATIENT, choosy)
    place(hub, MEMBER1_THEN_MEMBER2 | IMPATIENT, web)
    only, old = Copies(hub, member1, choosy), Copies(hub, member1, web)

    link.broken = True
    eventually(lambda: held(hub, web) == "Stuck" and copy_of(member2, web)["status"])
    link.broken = False
    eventually(lambda: is_ready(hub, "member1") and taints(hub) == {"NoExecute"})
    consistently(lambda: only.untouched() and old.untouched(), LINGER)
    assert (held(hub, choosy), targets(hub, choosy)) == ("NoDestination", ["member1"])

    # Make member2 report ready replicas for the previous generation of the Deployment only. The
    # core must not take that status for a healthy replacement.
    fleet.stop("member2-controllers")
    hub.delete("OverridePolicy", "web")
    set_image(hub, web, "example.invalid/next")
    eventually(lambda: image_on(member2, web) == "example.invalid/next")
    ready = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
    member2.patch("Deployment", "web", {"status": ready}, subresource="status")
    consistently(old.untouched, LINGER)

    fleet.start("member2-controllers")
    eventually(lambda: not copy_of(member1, web) and not evictions(hub, web))
    assert only.untouched()


@pytest.mark.parametrize("mode", ["push"])
def test_c2_a_new_token_serves_every_request_once_connections_drop(fleet, hub, member1, link):
    settings = plain("ConfigMap", "settings", data={"colour": "blue"})
    place(hub, on("member1"), settings)
    Copies(hub, member1, settings)
    core, before = fleet.pids()["core"], identity(copy_of(member1, settings))

    old = base64.b64decode(hub.get("Secret", "member1", "karmada-cluster")["data"]["token"])
    request = "/api/v1/namespaces/karmada-cluster/serviceaccounts/karmada-member1/token"
    new = member1.request("POST", request, {"spec": {}})["status"]["token"]
    hub.patch("Secret", "member1", {"stringData": {"token": new}}, "karmada-cluster")
    member1.delete("Secret", "karmada-member1", "karmada-cluster")

    def is_revoked():
        reviews = "/apis/authentication.k8s.io/v1/tokenreviews"
        review = member1.request("POST", reviews, {"spec": {"token": old.decode()}})
        return not review["status"].get("authenticated")

    eventually(is_revoked)
    link.broken = True
    eventually(lambda: not is_ready(hub, "member1"))
    link.broken = False
    eventually(lambda: is_ready(hub, "member1"))
    # Reverting this edit needs both a watch and a write, so the new token must work for both.
    member1.patch("ConfigMap", "settings", {"data": {"colour": "drifted"}})
    eventually(lambda: copy_of(member1, settings)["data"] == settings["data"])
    assert (fleet.pids()["core"], identity(copy_of(member1, settings))) == (core, before)
