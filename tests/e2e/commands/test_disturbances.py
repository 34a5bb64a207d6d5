"""Signals, concurrent commands, closed pipes, clock skew and restarts of the API servers."""

import json
import os
import signal
import ssl
import subprocess
import urllib.request

import pytest

from harness import Program, consistently, eventually, snapshot
from harness.fault_matrix import scene_on
from harness.lifecycle import assert_back_to, files, is_ready, plain, propagate, pull_files, state
from harness.propagation import Copies, copy_of, on, place, service


def test_ctrl_c_does_not_wait_for_a_stalled_request(fleet, hub, member1, musterctl, tmp_path):
    before = state(fleet)
    with scene_on(fleet, tmp_path) as scene:
        injector, proxied = scene.hub.injector, files(scene.hub, scene.member)
        join = ["join", "member1", *proxied, f"--cluster-api-endpoint={member1.server}"]
        for command in (join, ["unjoin", "member1", *proxied]):
            injector.arm(1, "stall", among="POST /api/v1|DELETE")
            running = musterctl.start(*command)
            eventually(lambda: injector.struck)
            running.stop(signal.SIGINT).expect(130, "interrupted at: ", "run the same command")
            musterctl(*command).ok()
    assert_back_to(fleet, before)


@pytest.mark.long
def test_two_operators_attach_and_detach_one_member_at_once(fleet, hub, member1, musterctl):
    before = state(fleet)
    for result in [musterctl.start("join", "member1", *files(hub, member1)) for _ in range(2)]:
        result.wait().ok()
    propagate(hub, member1)
    command = ["unjoin", "member1", *files(hub, member1), "--ignore-not-found"]
    for result in [musterctl.start(*command) for _ in range(2)]:
        result.wait().ok()
    assert_back_to(fleet, before)


def test_of_two_members_that_race_for_a_name_one_has_it(fleet, hub, member1, member2, musterctl):
    members = (member1, member2)
    untouched = [snapshot(member) for member in members]
    racing = [musterctl.start("join", "edge", *files(hub, member)) for member in members]
    results = [running.wait() for running in racing]
    assert sorted(result.code == 0 for result in results) == [False, True], results
    won = [result.code for result in results].index(0)
    winner, loser = members[won], members[1 - won]
    identity = winner.get("Namespace", "kube-system")["metadata"]["uid"]
    assert hub.get("Cluster", "edge")["spec"]["id"] == identity
    eventually(lambda: snapshot(loser) == untouched[1 - won])
    stored = hub.get("Secret", "edge", "karmada-cluster")["data"]["token"]
    assert stored == winner.get("Secret", "karmada-edge", "karmada-cluster")["data"]["token"]
    assert is_ready(hub, "edge")


def test_closed_streams_stop_no_command_halfway(fleet, hub, member1, musterctl):
    reader, writer = os.pipe()
    os.close(reader)
    words = [str(word) for word in (musterctl.path, "join", "member1", *files(hub, member1))]
    with os.fdopen(writer, "w") as pipe:
        assert subprocess.run(words, stdout=pipe, stderr=pipe, check=False).returncode == 0
    assert is_ready(hub, "member1")
    # If stdout and stderr are closed at the start, no socket may get descriptor 1 or 2.
    without = ["sh", "-c", 'exec "$@" >&- 2>&-', "sh", *words, "--label=pipe=closed", "-v=9"]
    subprocess.run(without, check=False)
    assert hub.get("Cluster", "member1")["metadata"]["labels"]["pipe"] == "closed"


@pytest.mark.parametrize("skew", ["+20m", "-4m"])
def test_a_clock_that_is_minutes_off(fleet, hub, member1, member2, musterctl, tmp_path, skew):
    faketime = Program("faketime", tmp_path)
    faketime.env["FAKETIME_DONT_FAKE_MONOTONIC"] = "1"
    skewed = ("-f", skew, musterctl.path)
    before = state(fleet)
    joined = faketime(*skewed, "join", "member1", *files(hub, member1)).ok()
    assert "no controller-manager" not in joined.stderr
    create = ["token", "create", "--ttl=2m", "--print-register-command", *files(hub)]
    line = faketime(*skewed, *create).ok().stdout.split()
    faketime(*skewed, *line[1:], "--kubeconfig", member2.kubeconfig).ok()
    faketime(*skewed, "reconcile", *files(hub)).expect(3, "held by")
    leaving = [
        faketime.start(*skewed, "unjoin", "member1", *files(hub, member1)),
        faketime.start(*skewed, "unregister", "member2", *pull_files(hub, member2)),
    ]
    for running in leaving:
        assert "no controller-manager" not in running.wait().ok().stderr
    assert_back_to(fleet, before)


def compact(fleet):
    """Compacts etcd up to its current revision."""
    words = fleet.processes()[fleet.pids()["etcd"]]
    url = next(w for w in words if w.startswith("--listen-client-urls=")).partition("=")[2]
    tls = ssl.create_default_context(cafile=fleet.folder / "pki/etcd-ca.crt")
    tls.load_cert_chain(fleet.folder / "pki/etcd-admin.crt", fleet.folder / "pki/etcd-admin.key")

    def call(path, body):
        with urllib.request.urlopen(url + path, json.dumps(body).encode(), context=tls) as reply:
            return json.load(reply)

    revision = call("/v3/kv/range", {"key": "AA=="})["header"]["revision"]
    call("/v3/kv/compaction", {"revision": revision, "physical": True})


@pytest.mark.long
def test_the_core_outlives_compaction_and_restarts_of_every_server(fleet, hub, member1):
    fleet.join(member1)
    stays, edited, deleted = service("door"), plain("ConfigMap", "a"), plain("ConfigMap", "b")
    place(hub, on("member1"), stays, edited, deleted)
    Copies(hub, member1, edited, deleted)
    copies, core = Copies(hub, member1, stays), fleet.pids()["core"]

    # The core is paused, so that it has to resume its watches from compacted revisions.
    os.kill(core, signal.SIGSTOP)
    try:
        fleet.stop("karmada", "member1", kill=True)
        fleet.start("karmada", "member1")
        hub.patch("ConfigMap", "a", {"data": {"round": "1"}})
        hub.delete("ConfigMap", "b")
        compact(fleet)
    finally:
        os.kill(core, signal.SIGCONT)
    eventually(lambda: copy_of(member1, edited)["data"] == {"round": "1"})
    eventually(lambda: not copy_of(member1, deleted))
    consistently(copies.untouched, 1)
    assert fleet.pids()["core"] == core
