"""Tests `register`.

A prefix such as `a8` in a test's name is the ID of the scenario that the test covers.
"""

import base64
import json
import re
import subprocess

import pytest

from harness import condition, eventually
from harness.attachments import await_impersonator
from harness.detaching import as_made_by
from harness.lifecycle import (
    LABEL,
    assert_back_to,
    is_ready,
    plain,
    pull_files,
    state,
    write_kubeconfig,
)
from harness.relay import Relay, closed_port


def agent_kubeconfig(member, tmp_path, ns="karmada-system"):
    data = member.get("Secret", "karmada-kubeconfig", ns)["data"]["karmada-kubeconfig"]
    (tmp_path / "agent").write_bytes(base64.b64decode(data))
    view = ["config", "view", "--raw", "-o", "json"]
    return member.kubectl("--kubeconfig", tmp_path / "agent", *view).ok().json()


def with_flag(words, flag, value):
    at = words.index(flag) + 1
    return [*words[:at], value, *words[at + 1 :]]


def await_signature(hub, command):
    """Waits until the bootstrap signer has signed `cluster-info` with the command's token."""
    key = "jws-kubeconfig-" + command[command.index("--token") + 1].split(".")[0]
    eventually(lambda: hub.get("ConfigMap", "cluster-info", "kube-public")["data"][key], key)


def test_exit_0_means_ready_and_a_rerun_changes_nothing(fleet, hub, member1, musterctl, tmp_path):
    command = fleet.register_args(member1)
    result = musterctl(*command, "-v=9").ok()
    assert result.stdout.endswith("\n\ncluster(member1) is joined successfully\n")
    assert is_ready(hub, "member1")
    assert hub.get("Cluster", "member1")["spec"]["syncMode"] == "Pull"
    agent = member1.get("Deployment", "karmada-agent", "karmada-system")
    assert agent["metadata"]["labels"][LABEL] == "karmadactl"

    user = agent_kubeconfig(member1, tmp_path)["users"][0]["user"]
    pem = base64.b64decode(user["client-certificate-data"])
    text = subprocess.run(["openssl", "x509", "-text"], input=pem, capture_output=True, check=True)
    assert b"P-256" in text.stdout and b"system:karmada:agent:member1" in text.stdout
    token = command[command.index("--token") + 1].split(".")[1]
    assert token not in result.stderr and user["client-key-data"] not in result.stderr

    before = state(fleet)
    musterctl(*command, "--dry-run").ok()
    steps = musterctl(*command, "-o", "json").ok().json()["steps"]
    assert {step["kind"] for step in steps} == {"CertificateSigningRequest"}
    assert member1.get("Deployment", "karmada-agent", "karmada-system")["spec"] == agent["spec"]
    assert before.items() <= state(fleet).items()


@pytest.mark.long
def test_killed_at_any_stage_it_is_finished_by_a_rerun(fleet, hub, member1, musterctl):
    command = fleet.register_args(member1)
    for writes in (1, 3, 8, 8, 6):
        musterctl.kill_after(writes, *command)
    musterctl(*command).ok()
    assert is_ready(hub, "member1")
    requests = [csr["metadata"]["name"] for csr in hub.list("CertificateSigningRequest")]
    assert not [name for name in requests if "generator" in name]


def test_a_rerun_with_other_flags_converges(fleet, hub, member1):
    fleet.register(member1)
    member1.patch("Deployment", "karmada-agent", {"spec": {"replicas": 0}}, "karmada-system")
    member1.delete("Secret", "karmada-kubeconfig", "karmada-system")
    fleet.register(member1, "--cluster-region=eu")
    assert hub.get("Cluster", "member1")["spec"]["region"] == "eu"
    eventually(fleet.agents, "the agent")


@pytest.mark.parametrize("tool", ["musterctl", "karmadactl"])
def test_f19_a_new_image_changes_nothing_else(fleet, hub, member1, tmp_path, tool):
    def agent():
        return member1.get("Deployment", "karmada-agent", "karmada-system")["spec"]

    def record():
        # The taints are left out, because controllers change them with the Cluster's health.
        return hub.get("Cluster", "member1")["spec"] | {"taints": None}

    flags = ["--enable-cert-rotation", "--cluster-region=eu", "--cluster-namespace=own"]
    fleet.register(member1, *flags, "--karmada-agent-replicas=2")
    path = "/spec/template/spec/containers/0/command/-"
    added = [{"op": "add", "path": path, "value": "--cluster-lease-duration=50s"}]
    member1.patch("Deployment", "karmada-agent", added, "karmada-system")
    if tool != "musterctl":
        as_made_by(tool, member1)
    expected, cluster = agent(), record()
    expected["template"]["spec"]["containers"][0]["image"] = "example.invalid/karmada-agent:new"

    with Relay(member1) as tunnel:
        config = write_kubeconfig(tmp_path / "k", member1, server=f"https://{tunnel.address}")
        image = "--karmada-agent-image=example.invalid/karmada-agent:new"
        result = fleet.register(member1, image, "--kubeconfig", config, "-o", "json").json()
    written = [s["kind"] for s in result["steps"] if s["kind"] != "CertificateSigningRequest"]
    assert (written, agent()) == (["Deployment"], expected)
    assert record() == cluster

    moved = member1.server.replace("127.0.0.1", "localhost")
    fleet.register(member1, f"--cluster-api-endpoint={moved}", "--wait=0")
    assert record() == cluster | {"apiEndpoint": moved}


def test_f16_the_agent_is_admitted_under_pod_security_restricted(fleet, member1):
    def has_failure():
        return condition(member1.get("Deployment", "karmada-agent", "strict"), "ReplicaFailure")

    namespace = plain("Namespace", "strict")
    namespace["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    member1.create(namespace)
    fleet.register(member1, "-n", "strict")

    # karmadactl deploys the agent without a securityContext.
    paths = [f"/spec/template/spec/{part}securityContext" for part in ("", "containers/0/")]
    removal = [{"op": "remove", "path": path} for path in paths]
    member1.patch("Deployment", "karmada-agent", removal, "strict")
    eventually(has_failure)
    fleet.register(member1, "-n", "strict")


def test_f16_a_replica_failure_is_the_cause(fleet, member1, musterctl):
    member1.create(plain("Namespace", "full"))
    member1.create(plain("ResourceQuota", "none", "full", spec={"hard": {"pods": "0"}}))
    eventually(lambda: member1.get("ResourceQuota", "none", "full")["status"]["used"])
    command = [*fleet.register_args(member1), "-n", "full", "--wait=3s"]
    result = eventually(lambda: musterctl(*command).expect(4, "ReplicaFailure", "exceeded quota"))
    errors = result.stderr[result.stderr.index("error: ") :]
    assert errors.count("error: ") == 1 and "kubectl logs" not in errors


def test_a_live_pull_members_name_is_refused(fleet, hub, member1, member2, musterctl):
    fleet.register(member1)
    await_impersonator(member1)
    eventually(lambda: hub.get("Lease", "member1", "karmada-cluster"))
    before = state(fleet)
    musterctl(*fleet.register_args(member2), "--cluster-name=member1").expect(3, "name is taken")
    musterctl(*fleet.register_args(member1), "--cluster-name=other").expect(3, "as member1")
    musterctl(*fleet.register_args(member1), "-n", "second").expect(3, "--namespace karmada-system")
    musterctl(*fleet.register_args(hub), "--cluster-name=self").expect(3, "control plane itself")
    assert_back_to(fleet, before)


def test_the_name_comes_from_the_chosen_context(fleet, hub, member1, member2, musterctl, tmp_path):
    both = member1.config()
    for key in ("clusters", "contexts", "users"):
        both[key] += member2.config()[key]
    (tmp_path / "both").write_text(json.dumps(both))
    musterctl(*fleet.register_args(member1), "--kubeconfig=both", "--context=member2").ok()
    assert [cluster["metadata"]["name"] for cluster in hub.list("Cluster")] == ["member2"]


def test_a8_the_address_given_wins_over_the_advertised_one(fleet, hub, member1, tmp_path):
    original = hub.get("ConfigMap", "cluster-info", "kube-public")["data"]["kubeconfig"]
    wrong = original.replace(hub.server, f"https://127.0.0.1:{closed_port()}")
    assert wrong != original
    hub.patch("ConfigMap", "cluster-info", {"data": {"kubeconfig": wrong}}, "kube-public")
    try:
        fleet.register(member1)
    finally:
        hub.patch("ConfigMap", "cluster-info", {"data": {"kubeconfig": original}}, "kube-public")
    assert agent_kubeconfig(member1, tmp_path)["clusters"][0]["cluster"]["server"] == hub.server


def test_a9_and_other_bad_invitations_write_nothing(fleet, hub, member1, musterctl):
    command = [*fleet.register_args(member1), "--discovery-timeout=3s"]
    await_signature(hub, command)
    token = command[command.index("--token") + 1]
    pin_flag = "--discovery-token-ca-cert-hash"
    pin, wrong_pin = command[command.index(pin_flag) + 1], "sha256:" + "0" * 64
    expired = {"token-id": "abcdef", "token-secret": "0" * 16, "expiration": "2020-01-01T00:00:00Z"}
    expired |= {"usage-bootstrap-signing": "true", "usage-bootstrap-authentication": "true"}
    kind = "bootstrap.kubernetes.io/token"
    hub.create(
        plain("Secret", "bootstrap-token-abcdef", "kube-system", type=kind, stringData=expired)
    )
    before = state(fleet)
    for words, code, said in [
        (with_flag(command, "--token", "abcdef." + "0" * 16), 1, ["expired", "token create"]),
        (with_flag(command, "--token", token[:7] + "1" * 16), 1, ["token"]),
        (with_flag(command, "--token", "junk"), 2, ["token create"]),
        (with_flag(command, pin_flag, wrong_pin), 1, [pin, wrong_pin]),
        (with_flag(command, pin_flag, "md5:00"), 2, ["sha256"]),
        (with_flag(command, "register", f"127.0.0.1:{closed_port()}"), 1, ["127.0.0.1"]),
        ([*with_flag(command, "--token", "zzzzzz." + "0" * 16), "--dry-run"], 1, ["expired"]),
    ]:
        result = musterctl(*words).expect(code, *said)
        assert result.stderr.count("error: ") == 1, result
    assert_back_to(fleet, before)


def test_a10_with_no_approver_it_names_the_request_and_a_rerun_succeeds(
    fleet, hub, member1, musterctl
):
    fleet.stop("core")
    command = fleet.register_args(member1)
    await_signature(hub, command)
    running = musterctl.start(*command, "--discovery-timeout=3s")
    running.wait_for("kubectl certificate approve")
    name = re.search(r"certificate approve (\S+)", running.wait().expect(4).stderr).group(1)
    assert hub.get("CertificateSigningRequest", name)["spec"]["expirationSeconds"] == 600
    assert not member1.get("Namespace", "karmada-system")

    fleet.start("core")
    musterctl(*command).ok()
    assert not hub.get("CertificateSigningRequest", name)


def test_a_denied_request_fails_at_once_and_is_rolled_back(fleet, hub, member1, musterctl):
    def decide(prefix, verdict):
        names = (csr["metadata"]["name"] for csr in hub.list("CertificateSigningRequest"))
        name = next((name for name in names if name.startswith(prefix)), None)
        return name and hub.kubectl("certificate", verdict, name).ok()

    fleet.stop("core")
    before = state(fleet)
    running = musterctl.start(*fleet.register_args(member1))
    eventually(lambda: decide("agent-rbac-generator-", "approve"))
    eventually(lambda: decide("member1-", "deny"))
    running.wait().expect(1, "denied")
    assert_back_to(fleet, before)


def test_c6_a_dry_run_of_register_shows_all_and_writes_nothing(fleet, hub, member1, musterctl):
    command = [*fleet.register_args(member1), "-o", "json"]
    before = state(fleet, content=True)
    planned = musterctl(*command, "--dry-run").ok()
    assert state(fleet, content=True) == before
    assert "PRIVATE KEY" not in planned.stdout
    secret = next(s for s in planned.json()["steps"] if s["name"] == "karmada-kubeconfig")
    assert len(json.dumps(secret)) < 1000

    def writes(result):
        steps = result.json()["steps"]
        named = (s for s in steps if s["kind"] != "CertificateSigningRequest")
        return len(steps), sorted((s["cluster"], s["verb"], s["kind"], s["name"]) for s in named)

    assert writes(planned) == writes(musterctl(*command).ok())


def test_with_wait_0_an_unregister_can_follow_at_once(fleet, hub, member1, musterctl):
    before = state(fleet)
    fleet.stop("member1-kubelet")
    musterctl(*fleet.register_args(member1), "--wait=3s").expect(4, "agent is not running")
    fleet.register(member1, "--wait=0")
    musterctl("unregister", "member1", *pull_files(hub, member1)).ok()
    fleet.start("member1-kubelet")  # Only the kubelet can finish deleting the agent's Pod.
    assert_back_to(fleet, before)
