"""`upgrade`, and the columns of `get clusters -o wide` that show its effect.

tests/faults/operations/upgrade_test.cpp has the cases that need no Pods.
"""

import copy
import re
import signal
import socket
import subprocess

import pytest

from harness import eventually
from harness.hints import commands_in
from harness.lifecycle import account_token, files, is_ready, plain, write_kubeconfig
from harness.upgrading import (
    IMAGE,
    QUICK_LEASES,
    agent,
    agent_image,
    results,
    to_image,
    upgrade_record,
    wide_rows,
)

NEW_COLUMNS = ["AGENT", "TOKEN-EXPIRES", "CA-EXPIRES", "AGENT-CERT-EXPIRES", "AGENT-CA-EXPIRES"]
FIRST = f"--karmada-agent-image={IMAGE}:v1"


@pytest.fixture
def upgrade(musterctl, hub):
    def run(tag, *words):
        return musterctl("upgrade", *to_image(tag), *words, *files(hub), timeout=400)

    return run


@pytest.fixture
def wide(musterctl, hub):
    """The new columns of a member, as one string."""

    def read(name, kubeconfig=hub.kubeconfig):
        listed = musterctl("get", "clusters", "-o", "wide", "--kubeconfig", kubeconfig)
        return " ".join(wide_rows(listed)[name][column] for column in NEW_COLUMNS)

    return read


def shows(read, pattern):
    """On a busy machine, a read may miss the listing's time limit."""

    def matches():
        row = read()
        assert re.fullmatch(pattern, row), row
        return True

    eventually(matches, pattern)


def pod_images(member, ns="karmada-system"):
    return sorted(pod["spec"]["containers"][0]["image"] for pod in member.list("Pod", ns))


def test_bad_requests(musterctl):
    image = f"--karmada-agent-image={IMAGE}:v2"
    for words, text in (
        (["a"], "--karmada-agent-image is required"),
        ([image], "one of NAME..., -l SELECTOR and --all"),
        (["a", "--all", image], "one of NAME..., -l SELECTOR and --all"),
        (["-l", "", image], "empty selector"),
        (["A_", image], "cluster name"),
        (["a", image, "--wait=10s"], "longer than --min-ready"),
        (["a", image, "--min-ready=-1s"], "negative"),
        (["a", image, "--parallel=0"], "at least 1"),
        (["a", "b", image, "--cluster-context=a"], "--cluster-context"),
    ):
        musterctl("upgrade", *words).expect(2, text)
    for bad in (
        "v1.19.0",
        "a b",
        "Agent:v1",
        "a:",
        "a@sha256:12",
        "https://r.io/a",
        "a:v1\r",
        "/a",
    ):
        musterctl("upgrade", "a", f"--karmada-agent-image={bad}").expect(2, "not an image's name")


def test_an_upgrade_changes_the_image_and_nothing_else(fleet, hub, member1, member2, upgrade, wide):
    fleet.register(member1, FIRST, *QUICK_LEASES, "--karmada-agent-replicas=2")
    fleet.join(member2)
    shows(lambda: wide("member1"), r"v1 never \d+\w+ 36[45]d \d+\w+")
    shows(lambda: wide("member2"), r"<none> never \d+\w+ <none> <none>")
    before = agent(member1)
    annotations = hub.get("Cluster", "member1")["metadata"].get("annotations")

    upgrade("v2", "member1", "member2").expect(3, "push member")
    upgrade("v2", "member1", "absent").expect(1, "no cluster of this name")
    upgrade("v2", "member1", "--cluster-kubeconfig", member2.kubeconfig).expect(
        3, "another cluster"
    )
    assert f"from {IMAGE}:v1 to {IMAGE}:v2" in upgrade("v2", "--all", "--dry-run").ok().stdout
    assert agent(member1)["metadata"]["generation"] == before["metadata"]["generation"]

    done = upgrade("v2", "--all", "-o", "json").ok()
    assert results(done) == {"member1": "upgraded", "member2": "skipped"}
    assert pod_images(member1) == [f"{IMAGE}:v2"] * 2
    before["spec"]["template"]["spec"]["containers"][0]["image"] = f"{IMAGE}:v2"
    assert agent(member1)["spec"] == before["spec"]
    assert hub.get("Cluster", "member1")["metadata"].get("annotations") == annotations
    shows(lambda: wide("member1"), r"v2 .*")
    assert upgrade("v2", "member1", "-o", "json").ok().json()["steps"] == []


def test_a_rerun_rolls_back_what_an_interrupted_run_began(
    fleet, hub, member1, musterctl, upgrade, wide
):
    fleet.register(member1, FIRST, *QUICK_LEASES)
    running = musterctl.start("upgrade", "member1", *to_image("fake"), *files(hub))
    eventually(lambda: len(pod_images(member1)) == 2, "the new Pod")
    running.stop(signal.SIGINT).expect(130, "has not been verified", f"{IMAGE}:v1")
    shows(lambda: wide("member1"), r"fake,unavailable .*")

    # The old Pod keeps the member Ready, and renews the Lease.
    upgrade("fake", "member1", "--wait=3s").expect(1, f"back at {IMAGE}:v1, and works")
    assert pod_images(member1) == [f"{IMAGE}:v1"]
    assert is_ready(hub, "member1") and not upgrade_record(hub, "member1")


def test_the_listing_marks_an_agent_until_it_is_verified(
    fleet, hub, member1, musterctl, upgrade, wide
):
    fleet.register(member1, FIRST, *QUICK_LEASES)
    running = musterctl.start("upgrade", "member1", *to_image("v2"), *files(hub), "--min-ready=4m")
    eventually(lambda: pod_images(member1) == [f"{IMAGE}:v2"], "the rollout")
    running.stop(signal.SIGINT).expect(130)
    shows(lambda: wide("member1"), r"v2,unverified .*")
    assert f"{IMAGE}:v1 -> {IMAGE}:v2" in upgrade("v2", "member1").ok().stdout
    shows(lambda: wide("member1"), r"v2 .*")


@pytest.mark.long
def test_an_agent_that_takes_the_lease_and_crashes_is_rolled_back(fleet, member1, member2, upgrade):
    for member in fleet.members:
        fleet.register(member, FIRST, *QUICK_LEASES)
    failed = upgrade("crash", "--all", "--min-ready=10s", "-o", "json").expect(1)
    assert results(failed) == {"member1": "rolledBack", "member2": "notStarted"}
    assert "has been restarted" in failed.stdout
    assert [agent_image(member1), agent_image(member2)] == [f"{IMAGE}:v1"] * 2


@pytest.mark.long
def test_the_commands_for_a_lost_member_roll_it_back(fleet, hub, member1, musterctl):
    fleet.register(member1, FIRST, *QUICK_LEASES)
    running = musterctl.start("upgrade", "member1", *to_image("fake"), *files(hub), "--wait=15s")
    eventually(lambda: len(pod_images(member1)) == 2, "the new Pod")
    fleet.stop("member1-apiserver", kill=True)
    failed = running.wait().expect(1, "could not be rolled back")
    fleet.start("member1-apiserver")

    lines = commands_in(failed.stderr.split("could not be rolled back")[1], str(musterctl.path))
    assert len(lines) == 2
    for line in lines:
        pasted = line.replace("MEMBER_KUBECONFIG", str(member1.kubeconfig))
        subprocess.run(pasted, shell=True, check=True, env=musterctl.env, timeout=400)
        assert agent_image(member1) == f"{IMAGE}:v1"
    assert not upgrade_record(hub, "member1")


def redeploy_as_a_helm_release(member, name, ns):
    """Replaces the agent with one like that of Karmada's chart, which gets a sidecar too."""
    old = agent(member)
    secret = member.get("Secret", "karmada-kubeconfig", "karmada-system")
    member.delete("Deployment", "karmada-agent", "karmada-system")
    member.create(plain("Namespace", ns))
    member.create(plain("ServiceAccount", name, ns))
    grant = ("--clusterrole=cluster-admin", f"--serviceaccount={ns}:{name}")
    member.kubectl("create", "clusterrolebinding", name, *grant).ok()
    member.create(plain("Secret", f"{name}-kubeconfig", ns, data=secret["data"]))
    pod = copy.deepcopy(old["spec"]["template"]["spec"])
    pod["serviceAccount"] = pod["serviceAccountName"] = name
    pod["volumes"][0]["secret"]["secretName"] = f"{name}-kubeconfig"
    pod["containers"][0]["name"] = name
    pod["containers"].append({"name": "logs", "image": "example.invalid/logs:v9"})
    labels = {"app": name}
    spec = {"selector": {"matchLabels": labels}}
    spec["template"] = {"metadata": {"labels": labels}, "spec": pod}
    release = plain("Deployment", name, ns, apiVersion="apps/v1", spec=spec)
    release["metadata"]["labels"] = {"app.kubernetes.io/managed-by": "Helm"}
    member.create(release)


@pytest.mark.long
def test_an_agent_that_helm_deployed(fleet, member1, upgrade):
    fleet.register(member1, FIRST, *QUICK_LEASES)
    redeploy_as_a_helm_release(member1, "edge", "fleet")
    upgrade("v2", "member1").expect(0, "Helm manages its agent, and will put the old image back")
    containers = agent(member1, "edge", "fleet")["spec"]["template"]["spec"]["containers"]
    assert [one["image"] for one in containers] == [f"{IMAGE}:v2", "example.invalid/logs:v9"]


def test_a_member_with_no_way_in(fleet, hub, member1, musterctl, upgrade, wide):
    fleet.register(member1, FIRST, *QUICK_LEASES)
    hub.patch("Cluster", "member1", {"spec": {"secretRef": None, "impersonatorSecretRef": None}})
    refused = upgrade("v2", "member1").expect(3, "cannot be reached", "--skip-unreachable")
    assert "--cluster-kubeconfig MEMBER_KUBECONFIG" in refused.stderr
    assert "no agent to upgrade" in upgrade("v2", "--all", "--skip-unreachable").ok().stdout
    by_kubeconfig = upgrade("v1", "--all", "--cluster-kubeconfig", member1.kubeconfig, "-o", "json")
    assert results(by_kubeconfig.ok()) == {"member1": "unchanged"}

    version = musterctl("version", "-o", "json").ok().json()["version"]
    shows(lambda: wide("member1"), rf"musterctl/{re.escape(version)} <none> <none> 36[45]d \d+\w+")
    # Another agent renews the Lease, and keeps the annotation.
    fleet.stop("member1-kubelet")
    renewal = {"spec": {"renewTime": "2030-01-01T00:00:00.000000Z"}}
    hub.patch("Lease", "member1", renewal, "karmada-cluster")
    assert wide("member1") == "<unknown> <none> <none> <unknown> <unknown>"


def test_a_dead_member_or_a_narrow_role_does_not_fail_the_listing(
    fleet, hub, member1, member2, musterctl, tmp_path, wide
):
    fleet.register(member1, FIRST, *QUICK_LEASES)
    fleet.join(member2)
    token = account_token(hub, "viewer")
    rule = ("--verb=get,list", "--resource=clusters.cluster.karmada.io")
    hub.kubectl("create", "clusterrole", "viewer", *rule).ok()
    grant = ("--clusterrole=viewer", "--serviceaccount=default:viewer")
    hub.kubectl("create", "clusterrolebinding", "viewer", *grant).ok()
    viewer = write_kubeconfig(tmp_path / "viewer", hub, {"token": token})
    shows(lambda: wide("member1", viewer), " ".join(["<unknown>"] * 5))
    shows(lambda: wide("member2", viewer), "<none> <unknown> <unknown> <none> <none>")

    # This server accepts connections, and never answers.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"https://127.0.0.1:{silent.getsockname()[1]}"
        hub.patch("Cluster", "member1", {"spec": {"apiEndpoint": address}})
        listed = musterctl("get", "clusters", "-o", "wide", *files(hub), timeout=25)
    assert len(wide_rows(listed)) == 2 and listed.stderr == ""

    plain_listing = musterctl("get", "clusters", "-v", *files(hub)).ok()
    assert plain_listing.stderr.count("GET ") == 1


def test_a_wide_watch_shows_a_new_member(fleet, hub, member1, musterctl):
    watch = musterctl.start("get", "clusters", "-o", "wide", "-w", *files(hub))
    fleet.join(member1)
    watch.wait_for("never")
    watch.stop(signal.SIGINT).expect(130)
