"""rotate: a push member's tokens, CA and endpoint, and a pull member's tokens and certificate."""

import base64
import contextlib
import datetime
import re
import ssl
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from harness import Api, StockLab, consistently, eventually
from harness.attachments import await_attachment
from harness.lifecycle import (
    ATTACHMENTS,
    assert_back_to,
    files,
    is_ready,
    make_control_plane,
    plain,
    pull_files,
    state,
    write_kubeconfig,
)
from harness.propagation import Copies, copy_of, on, place
from harness.relay import Relay, closed_port

pytestmark = pytest.mark.core_args(
    "--cluster-status-update-frequency=1s",
    "--cluster-failure-threshold=1s",
    "--cluster-success-threshold=1s",
)

HOME = "karmada-cluster"
EVERYTHING = ["token", "impersonatorToken", "certificate"]
NAMESPACE = "/api/v1/namespaces/kube-system"


def value(api, secret, key, ns=HOME):
    return base64.b64decode(api.get("Secret", secret, ns)["data"][key]).decode()


def tokens(hub):
    return [value(hub, secret, "token") for secret in ("member1", "member1-impersonator")]


def answer(hub, token):
    """The HTTP status of a read with this token, at the Cluster's endpoint and with the stored CA.

    A valid impersonator token gets 403, because that ServiceAccount may not read namespaces.
    """
    tls = ssl.create_default_context(cadata=value(hub, "member1", "caBundle"))
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
    url = hub.get("Cluster", "member1")["spec"]["apiEndpoint"] + NAMESPACE
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
    try:
        with urllib.request.build_opener(*handlers).open(request, timeout=60) as reply:
            return reply.status
    except urllib.error.HTTPError as error:
        return error.code


def answers(hub, some=None):
    return [answer(hub, token) for token in some or tokens(hub)]


def live_tokens(member):
    """The tokens whose ServiceAccounts still exist.

    A request cannot show this, since an API server caches an authentication for ten seconds.
    """
    accounts = {account["metadata"]["uid"] for account in member.list("ServiceAccount", HOME)}
    return {
        base64.b64decode(secret.get("data", {}).get("token", "")).decode()
        for secret in member.list("Secret", HOME)
        if secret["metadata"]["annotations"]["kubernetes.io/service-account.uid"] in accounts
    }


def certificate(kubeconfig):
    return re.search(r"client-certificate-data\W+([\w+/=]+)", kubeconfig)[1]


def stored_certificate(member):
    return certificate(value(member, "karmada-kubeconfig", "karmada-kubeconfig", "karmada-system"))


def mounted_certificates(fleet):
    """The client certificates in the kubeconfig files of the running agents."""
    # The old agent releases its Lease before it exits, so it can outlive the rotation.
    eventually(lambda: len(fleet.agents()) == 1, "the old agent to exit")
    flag = "--karmada-kubeconfig="
    words = [word for words in fleet.processes().values() for word in words]
    paths = [Path(word.removeprefix(flag)) for word in words if word.startswith(flag)]
    return [certificate(path.read_text()) for path in paths]


def assert_edits_arrive(hub, member, template, colour):
    hub.patch("ConfigMap", template["metadata"]["name"], {"data": {"colour": colour}})
    eventually(lambda: copy_of(member, template)["data"]["colour"] == colour, "the edit")


def attach(fleet, hub, member):
    """Joins the member, and waits until the controllers have finished setting it up."""
    fleet.join(member)
    await_attachment(hub, member)


@contextlib.contextmanager
def with_other_keys(fleet, scratch):
    """Restarts member1 with the CA and token signing key of member2, and yields a client for it."""
    member1, member2 = fleet.members
    if isinstance(fleet, StockLab):
        stems = [f"member1/{name}" for name in ("ca", "tls", "admin", "sa")]
    else:
        stems = [f"pki/member1-{name}" for name in ("ca", "server", "admin", "tokens")]
    names = [f"{stem}.{ending}" for stem in stems for ending in ("crt", "key")]
    new = {name: (fleet.folder / name.replace("member1", "member2")).read_text() for name in names}
    fresh = write_kubeconfig(scratch / "fresh", member2, server=member1.server)
    new["member1.kubeconfig"] = fresh.read_text()
    old = {name: (fleet.folder / name).read_text() for name in new}

    def stop_and_install(contents):
        fleet.stop("member1", "member1-kubelet", kill=True)
        for name, text in contents.items():
            (fleet.folder / name).write_text(text)

    try:
        stop_and_install(new)
        fleet.members[0] = Api("member1", fresh, scratch)
        fleet.start("member1")
        yield fleet.members[0]
    finally:
        fleet.members[0] = member1
        stop_and_install(old)


@pytest.mark.long
def test_c1_a_new_ca_and_signing_key(fleet, hub, member1, member2, musterctl, tmp_path):
    attach(fleet, hub, member1)
    template = plain("ConfigMap", "web", data={"colour": "blue"})
    place(hub, on("member1"), template)
    Copies(hub, member1, template)
    uids = [
        o["metadata"]["uid"] for o in (copy_of(member1, template), hub.get("Cluster", "member1"))
    ]
    dead = tokens(hub)

    with with_other_keys(fleet, tmp_path) as renewed:
        eventually(lambda: not is_ready(hub, "member1"), "the stored credentials to fail")
        musterctl("rotate", "member1", *files(hub)).expect(1, "--cluster-kubeconfig")
        other = fleet.snapshot()
        musterctl("rotate", "member1", *files(hub, member2)).expect(3, "another cluster")
        assert (tokens(hub), fleet.snapshot()) == (dead, other)

        result = musterctl("rotate", "member1", *files(hub, renewed), "-o", "json").ok()
        assert result.json()["renewed"] == ["token", "impersonatorToken", "ca"]
        assert is_ready(hub, "member1")
        assert answers(hub) == [200, 403]
        assert value(hub, "member1", "caBundle").strip() == renewed.ca.strip()
        assert_edits_arrive(hub, renewed, template, "green")
        now = copy_of(renewed, template), hub.get("Cluster", "member1")
        assert [o["metadata"]["uid"] for o in now] == uids


@pytest.mark.long
def test_live_tokens_are_revoked_and_the_address_follows(fleet, hub, member1, musterctl):
    empty = state(fleet)
    attach(fleet, hub, member1)
    rotate = ("rotate", "member1", *files(hub))
    old, before = tokens(hub), state(fleet, content=True)
    plan = musterctl(*rotate, "--dry-run", "-o", "json").ok()
    nowhere = f"--cluster-api-endpoint=https://127.0.0.1:{closed_port()}"
    musterctl(*rotate, "--cluster-kubeconfig", member1.kubeconfig, nowhere).expect(3, "not work")
    musterctl(*rotate, "--cert-expiration-seconds=900").expect(2, "push member")
    musterctl("rotate", "nobody", *files(hub)).expect(1, "no cluster of this name")
    assert state(fleet, content=True) == before

    result = musterctl(*rotate, "-o", "json", "-v").ok()
    assert answers(hub, old) == [401, 401]
    assert answers(hub) == [200, 403]
    assert not [t for t in old + tokens(hub) if t in result.stdout + result.stderr + plan.stdout]
    planned, done = (
        sorted(
            (s["verb"], s["kind"], s["name"]) for s in run.json()["steps"] if s["verb"] != "delete"
        )
        for run in (plan, result)
    )
    assert planned == done
    assert state(fleet).keys() == before.keys()
    assert fleet.join(member1, "-o", "json").json()["steps"] == []

    # The Cluster's endpoint stops answering, while the address in the member's kubeconfig works.
    with Relay(member1) as relay:
        musterctl(*rotate, f"--cluster-api-endpoint=https://{relay.address}", "--wait=0").ok()
        assert hub.get("Cluster", "member1")["spec"]["apiEndpoint"] == f"https://{relay.address}"
    eventually(lambda: not is_ready(hub, "member1"))
    mend = ("rotate", "member1", *files(hub, member1), "--wait=0")
    musterctl(*mend).expect(0, "--cluster-api-endpoint")
    assert hub.get("Cluster", "member1")["spec"]["apiEndpoint"] == f"https://{relay.address}"
    moved = musterctl(*mend, "--cluster-api-endpoint", member1.server).ok()
    assert moved.stdout == "member1 cluster rotated: token, impersonatorToken, endpoint\n"
    eventually(lambda: is_ready(hub, "member1"))
    musterctl("unjoin", "member1", *files(hub)).ok()
    assert_back_to(fleet, empty)


@pytest.mark.long
def test_killed_after_any_write(fleet, hub, member1, musterctl):
    empty = state(fleet)
    attach(fleet, hub, member1)
    rotate = ("rotate", "member1", *files(hub), "--wait=0")
    whole = musterctl(*rotate, "-o", "json").ok().json()["steps"]
    settled = state(fleet).keys()
    # The two ServiceAccounts are rotated in parallel, so every second write begins a new step.
    for writes in range(1, len(whole) - 2, 2):
        musterctl.kill_after(writes, *rotate)
        assert answers(hub) == [200, 403], writes
        assert set(tokens(hub)) <= live_tokens(member1), writes
        musterctl(*rotate).ok()
        assert answers(hub) == [200, 403], writes
        held = [
            value(member1, name, "token") for name in ("karmada-member1", "karmada-impersonator")
        ]
        assert tokens(hub) == held, writes
    assert state(fleet).keys() == settled

    # A detach that uses a temporary ServiceAccount's token also deletes the temporary accounts.
    musterctl.kill_after(9, *rotate)
    assert member1.get("ServiceAccount", "karmada-member1.stand-in", HOME)
    musterctl("unjoin", "member1", *files(hub)).ok()
    assert_back_to(fleet, empty)


def test_what_another_control_plane_uses_is_not_revoked(fleet, hub, member1, member2, musterctl):
    attach(fleet, hub, member1)
    make_control_plane(fleet, member2)
    musterctl("join", "edge", *files(member2, member1), "--wait=0").ok()
    rotate = ("rotate", "member1", *files(hub), "--wait=0")
    result = musterctl(*rotate, "-o", "json").ok().json()
    assert result["renewed"] == ["token"]
    assert "karmada-impersonator" in result["notes"][0]["object"]
    assert value(member2, "edge-impersonator", "token") == value(
        member1, "karmada-impersonator", "token"
    )

    old = tokens(hub)
    musterctl(*rotate, "--revoke-shared").ok()
    assert not set(old) & set(tokens(hub))
    theirs = musterctl("rotate", "edge", *files(member2), "--wait=0", "-o", "json").ok().json()
    assert theirs["renewed"] == ["token", "impersonatorToken"]
    assert value(member2, "edge-impersonator", "token") == tokens(hub)[1]


def test_an_agent_takes_up_its_new_certificate(fleet, hub, member1, member2, musterctl):
    def kubeconfig():
        return value(member1, "karmada-kubeconfig", "karmada-kubeconfig", "edge")

    def lasting():
        return {key for key in state(fleet) if not re.match(r"member1: (Pod|ReplicaSet) ", key)}

    empty = state(fleet)
    fleet.register(member1, "--namespace=edge")
    await_attachment(hub, member1)
    eventually(lambda: hub.get("Lease", "member1", "karmada-cluster"), "the agent's Lease")
    first, before = kubeconfig(), lasting()
    rotate = ("rotate", "member1", *files(hub, member1))
    assert "would update Secret edge/" in musterctl(*rotate, "--dry-run").ok().stdout
    musterctl("rotate", "member1", *files(hub, member2)).expect(3, "another cluster")
    musterctl(*rotate, "--cluster-api-endpoint", member1.server).expect(2, "pull member")
    musterctl.kill_after(1, *rotate)

    # rotate must not replace a certificate that belongs to another user.
    user = member2.config()["users"][0]["user"]
    foreign = first.replace(certificate(first), user["client-certificate-data"])
    foreign = re.sub(r"(client-key-data\W+)[\w+/=]+", rf"\g<1>{user['client-key-data']}", foreign)
    data = {"karmada-kubeconfig": base64.b64encode(foreign.encode()).decode()}
    member1.patch("Secret", "karmada-kubeconfig", {"data": data}, "edge")
    musterctl(*rotate).expect(3, "no certificate for system:karmada:agent:member1")
    data = {"karmada-kubeconfig": base64.b64encode(first.encode()).decode()}
    member1.patch("Secret", "karmada-kubeconfig", {"data": data}, "edge")

    agents, old = fleet.agents(), tokens(hub)
    result = musterctl(*rotate, "--cert-expiration-seconds=7200", "-o", "json").ok().json()
    assert (result["renewed"], result["ready"]) == (EVERYTHING, True)
    assert (answers(hub, old), answers(hub)) == ([401, 401], [200, 403])
    assert certificate(kubeconfig()) != certificate(first)
    assert mounted_certificates(fleet) == [certificate(kubeconfig())]
    assert len(fleet.agents() - agents) == 1
    assert lasting() == before
    template = plain("ConfigMap", "web", data={"colour": "blue"})
    place(hub, on("member1"), template)
    Copies(hub, member1, template)

    # Without the member's kubeconfig, rotate uses the token that the agent has stored.
    musterctl.kill_after(1, "rotate", "member1", *files(hub))
    hub.delete("ConfigMap", "web")
    hub.delete("PropagationPolicy", "web")
    musterctl("unregister", "member1", *pull_files(hub, member1)).ok()
    assert_back_to(fleet, empty)


def test_e19_an_unrelated_restart_is_not_taken_for_the_new_agent(fleet, hub, member1, musterctl):
    def lease():
        return hub.get("Lease", "karmada-agent-member1", "karmada-system")

    def hold_lease():
        now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": f"{old_pod}_restarted", "renewTime": now}
        hub.patch("Lease", "karmada-agent-member1", {"spec": spec}, "karmada-system")

    fleet.register(member1)
    old, first = tokens(hub), stored_certificate(member1)
    old_pod = member1.list("Pod", "karmada-system")[0]["metadata"]["name"]
    # Simulate an old Pod that terminates slowly, and whose restarted container takes the Lease.
    slow = {"metadata": {"finalizers": ["example.com/slow"]}}
    member1.patch("Pod", old_pod, slow, "karmada-system")
    rotation = musterctl.start("rotate", "member1", *files(hub), "--wait=4m", "-o", "json", "-v")
    rotation.wait_for("patched Deployment", 120)

    def is_rolled_out():
        hold_lease()
        return member1.get("Pod", old_pod, "karmada-system")["metadata"]["deletionTimestamp"]

    def keeps_waiting():
        hold_lease()
        member1.patch("Pod", old_pod, {"status": {"phase": "Running"}}, "karmada-system", "status")
        return rotation.is_running()

    eventually(is_rolled_out, "the rollout", 120)
    consistently(keeps_waiting, 15)
    member1.patch("Pod", old_pod, {"metadata": {"finalizers": None}}, "karmada-system")
    assert rotation.wait(240).ok().json()["renewed"] == EVERYTHING
    assert lease()["spec"]["holderIdentity"] not in ("", f"{old_pod}_restarted")
    assert mounted_certificates(fleet) == [stored_certificate(member1)] != [first]
    assert (answers(hub, old), answers(hub)) == ([401, 401], [200, 403])


@pytest.mark.long
def test_a_pull_members_rotation_killed_after_any_write(fleet, hub, member1, musterctl):
    fleet.register(member1)
    eventually(lambda: member1.get("ClusterRoleBinding", "karmada-impersonator"))
    rotate = ("rotate", "member1", *files(hub))
    whole = musterctl(*rotate, "--wait=0", "-o", "json").ok().json()["steps"]
    # Each rotation begins while the agent, restarted by the previous one, is storing its tokens.
    for writes in range(2, len(whole), 5):
        musterctl.kill_after(writes, *rotate)
        assert answers(hub) == [200, 403], writes
        musterctl(*rotate, "--wait=0").ok()
    old = tokens(hub)
    musterctl(*rotate, timeout=240).ok()
    assert (answers(hub, old), answers(hub)) == ([401, 401], [200, 403])
    assert mounted_certificates(fleet) == [stored_certificate(member1)]
    assert not [a for a in member1.list("ServiceAccount", HOME) if "stand-in" in str(a)]


def test_a_shared_token_does_not_hold_up_the_certificate(fleet, hub, member1, musterctl):
    fleet.register(member1)
    account = member1.get("ServiceAccount", "karmada-member1", HOME)["metadata"]
    others = ",".join(filter(None, (account.get("annotations", {}).get(ATTACHMENTS), "x/member1")))
    shared = {"metadata": {"annotations": {ATTACHMENTS: others}}}
    member1.patch("ServiceAccount", "karmada-member1", shared, HOME)
    old, first = tokens(hub), stored_certificate(member1)
    rotate = ("rotate", "member1", *files(hub), "--wait=0", "-o", "json")
    result = musterctl(*rotate).expect(1, "only the agent's certificate", "--revoke-shared")
    assert result.json()["renewed"] == ["certificate"]
    assert tokens(hub) == old and stored_certificate(member1) != first
    assert musterctl(*rotate, "--revoke-shared").ok().json()["renewed"] == EVERYTHING
