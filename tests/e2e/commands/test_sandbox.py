"""`sandbox up`, `down`, `status`, `stop` and `start`."""

import json
import os
import shlex
import signal
import socket
import subprocess
import urllib.parse

import pytest

from harness import Sandbox, condition, consistently, eventually
from harness.application import Application, volumes
from harness.lifecycle import plain
from harness.propagation import UNREADY, app, copy_of, service
from harness.runner import musterctl_path
from harness.workloads import await_settled, complete_pods, is_settled, never_starting, start_pods


def stopped(sandbox):
    return {name for name, pid in sandbox.pids().items() if pid is None}


def config_map(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}


@pytest.fixture
def own(tmp_path):
    """A separate sandbox for this test, which has not been started."""
    sandbox = Sandbox(tmp_path / "sand box", tmp_path)
    yield sandbox
    sandbox.musterctl.close()
    sandbox.command("down")


def test_up_gives_a_control_plane_and_members_that_are_not_attached(fleet, hub):
    status = fleet.command("status", "-o", "json").ok().json()
    assert [cluster["name"] for cluster in status["clusters"]] == ["karmada", "member1", "member2"]
    assert all(process["running"] for process in status["processes"])
    for cluster in fleet.clusters:
        assert cluster.server.startswith("https://127.0.0.1:")
        assert cluster.config()["current-context"] == cluster.name
    assert len({c.get("Namespace", "kube-system")["metadata"]["uid"] for c in fleet.clusters}) == 3
    assert hub.list("Cluster") == []
    for lease in ("karmada-controller-manager", "karmada-scheduler"):
        assert hub.get("Lease", lease, "karmada-system")["spec"]["holderIdentity"]
    for member in fleet.members:
        [node] = member.list("Node")
        assert condition(node, "Ready")["status"] == "True"
        assert {"cpu", "memory", "pods"} <= node["status"]["allocatable"].keys()
    files = [*fleet.folder.glob("*.*"), *fleet.folder.glob("pki/*"), *fleet.folder.glob("logs/*")]
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}


def test_up_on_a_running_sandbox_changes_nothing(fleet, hub):
    # The signatures of an earlier test's tokens are removed a moment after the tokens.
    eventually(
        lambda: list(hub.get("ConfigMap", "cluster-info", "kube-public")["data"]) == ["kubeconfig"]
    )
    pids, before = fleet.pids(), fleet.snapshot(content=True)
    assert "export KUBECONFIG=" in fleet.command("up").ok().stdout
    fleet.command("up", "--members", 3).expect(3, "2 members", "sandbox down")
    fleet.command("stop", "member1", "member9").expect(2, '"member9"', "member2-kubelet")
    assert fleet.pids() == pids
    assert fleet.snapshot(content=True) == before


def test_an_outage_ends_on_the_same_port_with_the_same_objects(fleet, member1, member2):
    uid = member1.create(config_map("kept"))["metadata"]["uid"]
    fleet.stop("member1")
    assert stopped(fleet) == {"member1-apiserver", "member1-controllers", "member1-scheduler"}
    with pytest.raises(ConnectionError):
        member1.list("Node")
    assert member2.list("Node")

    with socket.create_server(("127.0.0.1", urllib.parse.urlsplit(member1.server).port)):
        fleet.command("start", "member1").expect(1, "another program has its port")
    fleet.start("member1")
    assert stopped(fleet) == set()
    assert member1.get("ConfigMap", "kept")["metadata"]["uid"] == uid


def test_the_core_restarts_with_new_arguments_and_forgets_bad_ones(fleet):
    before = fleet.pids()
    fleet.command("start", "core", "--reconcile-arg=-v=1").ok()
    after = fleet.pids()
    assert {name for name in before if before[name] != after[name]} == {"core"}
    assert "-v=1" in fleet.processes()[after["core"]]

    fleet.command("start", "core", "--reconcile-arg=--no-such").expect(1, "--no-such", "core.log")
    fleet.start("core")
    assert "-v=1" in fleet.processes()[fleet.pids()["core"]]


def test_members_run_an_application_and_the_control_plane_does_not(hub, member1, shop):
    for cluster in (hub, member1):
        cluster.apply(plain("Namespace", shop.ns), shop.crd, *shop.parts)
    record = shop.await_on(member1)
    pods = member1.list("Pod", shop.ns)
    assert sorted((p["metadata"]["labels"]["app"], p["status"]["phase"]) for p in pods) == [
        ("db", "Running"),
        ("migrate", "Succeeded"),
        ("web", "Running"),
        ("web", "Running"),
    ]
    assert {pod["spec"]["nodeName"] for pod in pods} == {"member1-node"}
    claims = {c["metadata"]["name"]: c for c in member1.list("PersistentVolumeClaim", shop.ns)}
    assert claims.keys() == {"backups", "data-db-0", "orders-data"}
    assert {claim["spec"]["storageClassName"] for claim in claims.values()} == {"standard"}
    assert claims["orders-data"]["metadata"]["ownerReferences"][0]["kind"] == "Database"
    assert len(volumes(record)) == 6
    ingress = copy_of(member1, shop.ingress)
    assert ingress["spec"]["ingressClassName"] == "standard"
    assert ingress["status"] == {"loadBalancer": {}}
    assert copy_of(hub, shop.deployment)["status"] == {}
    assert hub.list("Pod") == hub.list("PersistentVolume") == []

    retained = claims["backups"]["spec"]["volumeName"]
    member1.patch(
        "PersistentVolume", retained, {"spec": {"persistentVolumeReclaimPolicy": "Retain"}}
    )
    member1.delete("Namespace", shop.ns)
    eventually(lambda: not member1.get("Namespace", shop.ns))
    eventually(lambda: list(volumes(shop.record(member1))) == [f"PersistentVolume {retained}"])


def test_workloads_are_ready_unless_they_are_annotated(member1):
    def reported(obj):
        status = copy_of(member1, obj)["status"]
        return status.get("availableReplicas") or len(status.get("loadBalancer", {}))

    def annotate(value):
        for obj in objects:
            name = obj["metadata"]["name"]
            member1.patch(obj["kind"], name, {"metadata": {"annotations": {UNREADY: value}}})

    kinds = ("Deployment", "StatefulSet", "ReplicaSet")
    objects = [service("web"), *(app(kind.lower()) | {"kind": kind} for kind in kinds)]
    for obj in objects[1:]:
        obj["spec"]["replicas"] = 3
    member1.apply(*objects)
    eventually(lambda: list(map(reported, objects)) == [1, 3, 3, 3])
    annotate("true")
    eventually(lambda: list(map(reported, objects)) == [0, 0, 0, 0])
    assert condition(member1.get("Deployment", "deployment"), "Available")["status"] == "False"
    annotate(None)
    eventually(lambda: list(map(reported, objects)) == [1, 3, 3, 3])


def test_a_pod_with_a_fake_image_waits_for_the_test(member1):
    shop = Application("default")
    web, job = never_starting(shop.deployment), never_starting(shop.job)
    member1.apply(web, job)
    eventually(lambda: copy_of(member1, job)["status"]["active"] == 1)
    start_pods(member1, web)
    eventually(lambda: copy_of(member1, web)["status"]["availableReplicas"] == 1)
    consistently(lambda: not is_settled(member1, web) and not is_settled(member1, job), 1)
    complete_pods(member1, job)
    await_settled(member1, job)


def deploy_agent(hub, member):
    """Deploys an agent without `register`, as an administrator of both clusters."""
    member.apply(f"""
        apiVersion: v1
        kind: Secret
        metadata: {{name: hub}}
        stringData: {{config: {json.dumps(json.dumps(hub.config()))}}}
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {{name: agent}}
        roleRef: {{kind: ClusterRole, name: cluster-admin}}
        subjects: [{{kind: ServiceAccount, namespace: default, name: default}}]
        ---
        apiVersion: apps/v1
        kind: Deployment
        metadata: {{name: agent}}
        spec:
          selector: {{matchLabels: {{app: agent}}}}
          template:
            metadata: {{labels: {{app: agent}}}}
            spec:
              volumes: [{{name: hub, secret: {{secretName: hub}}}}]
              containers:
                - name: agent
                  image: agent
                  command: [/bin/karmada-agent, --karmada-kubeconfig=/etc/hub/config]
                  args: [--cluster-name={member.name}, "--cluster-api-endpoint={member.server}"]
                  volumeMounts: [{{name: hub, mountPath: /etc/hub}}]
    """)
    eventually(lambda: condition(hub.get("Cluster", member.name), "Ready")["status"] == "True")


def test_the_kubelet_runs_an_agent_as_its_pod_says(fleet, hub, member1):
    def replaced(old):
        [new] = eventually(lambda: fleet.agents() - {old})
        eventually(lambda: fleet.agents() == {new})
        return new

    deploy_agent(hub, member1)
    [agent] = fleet.agents()
    eventually(lambda: member1.get("Deployment", "agent")["status"]["availableReplicas"] == 1)

    member1.patch("Secret", "hub", {"stringData": {"note": "new"}})
    eventually(lambda: [f.read_text() for f in fleet.folder.glob("pods/**/note")] == ["new"])
    assert fleet.agents() == {agent}

    os.kill(agent, signal.SIGKILL)
    agent = replaced(agent)
    template = {"metadata": {"annotations": {"restarted": "once"}}}
    member1.patch("Deployment", "agent", {"spec": {"template": template}})
    agent = replaced(agent)

    member1.patch("Deployment", "agent", {"spec": {"replicas": 0}})
    eventually(lambda: not member1.list("Pod"))
    assert fleet.agents() == set()
    member1.patch("Deployment", "agent", {"spec": {"replicas": 1}})
    agent = replaced(agent)

    fleet.stop("member1-kubelet", kill=True)
    eventually(lambda: not fleet.agents())
    fleet.start("member1-kubelet")
    replaced(agent)
    member1.delete("Deployment", "agent")
    eventually(lambda: not fleet.agents() and not list(fleet.folder.glob("pods/*/*")))


@pytest.mark.long
def test_a_sandbox_outlives_its_caller_and_a_stop_and_down_leaves_nothing(own):
    # No server may inherit the caller's descriptors, or the caller would never read an EOF.
    theirs, ours = socket.socketpair()
    with ours:
        with theirs:
            up = [musterctl_path(), "sandbox", "up", "--members=1", "--dir", own.folder]
            options = {"env": own.musterctl.env, "pass_fds": [theirs.fileno()], "timeout": 600}
            subprocess.run(up, capture_output=True, check=True, **options)
        assert ours.recv(1, socket.MSG_DONTWAIT) == b""
    own.up(members=1)
    uid = own.hub.create(config_map("kept"))["metadata"]["uid"]

    own.stop()
    assert own.processes() == {}
    own.start()
    assert own.hub.get("ConfigMap", "kept")["metadata"]["uid"] == uid

    deploy_agent(own.hub, own.members[0])
    (own.folder / "notes.txt").write_text("mine")
    assert own.command("down", "-o", "json").ok().json()["removed"] is True
    assert own.processes() == {}
    assert [file.name for file in own.folder.iterdir()] == ["notes.txt"]


def rewrite_in_format_1(sandbox, programs):
    """Converts the sandbox to folder format 1.

    The member then has no scheduler, no default classes, and a Deployment that is reported ready
    although it has no Pods. The member's API server and kubelet keep running.
    """
    member = sandbox.members[0]
    sandbox.stop("member1-controllers", "member1-scheduler", kill=True)
    for kind in ("StorageClass", "IngressClass"):
        member.delete(kind, "standard")
    member.apply(app("old"))
    ready = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
    member.patch("Deployment", "old", {"status": ready}, subresource="status")
    file = sandbox.folder / "sandbox.json"
    record = json.loads(file.read_text())
    del record["programs"]["kube-scheduler"]
    for name, path in record["programs"].items():
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.quote(path)} "$@"\n')
        (programs / name).chmod(0o755)
        record["programs"][name] = str(programs / name)
    file.write_text(json.dumps(record | {"format": 1}))


def test_a_folder_of_the_first_release_starts_with_or_without_kube_scheduler(own, tmp_path):
    own.up(members=1)
    member = own.members[0]
    rewrite_in_format_1(own, tmp_path)
    uid, before = copy_of(member, app("old"))["metadata"]["uid"], own.pids()
    assert "member1-scheduler" not in before

    bare = {"PATH": "/nowhere", "KUBEBUILDER_ASSETS": None}
    own.musterctl("sandbox", "up", "--dir", own.folder, env=bare, timeout=600).ok()
    after = own.pids()
    assert after.keys() == before.keys()
    assert {name for name in after if after[name] != before[name]} == {
        "member1-apiserver",
        "member1-controllers",
        "member1-kubelet",
    }
    await_settled(member, app("old"))
    assert copy_of(member, app("old"))["metadata"]["uid"] == uid
    # The Node existed already, so `up` has not waited for the kubelet to create these.
    eventually(lambda: all(member.get(k, "standard") for k in ("StorageClass", "IngressClass")))

    own.start()
    assert own.pids()["member1-scheduler"]
    member.apply(app("new"))
    await_settled(member, app("new"))
    assert json.loads((own.folder / "sandbox.json").read_text())["format"] == 2


@pytest.mark.long
def test_an_interrupted_up_leaves_no_process(own):
    up = own.musterctl.start("sandbox", "up", "--members=0", "--dir", own.folder)
    up.wait_for("karmada-apiserver")
    up.stop(signal.SIGINT).expect(130)
    assert own.processes() == {}
    own.down()
    assert not own.folder.exists()
    assert "no sandbox" in own.command("down").ok().stdout


def test_a_failed_up_leaves_no_process_and_down_spares_a_reused_pid(own, tmp_path):
    broken = tmp_path / "kube-apiserver"
    broken.write_text("#!/bin/sh\necho 'Error: out of order' >&2\nexit 1\n")
    broken.chmod(0o755)
    up = own.musterctl("sandbox", "up", "--dir", own.folder, env={"KUBEBUILDER_ASSETS": tmp_path})
    up.expect(1, "-apiserver", "out of order", ".log")
    assert own.processes() == {}

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        record = own.folder / "run/etcd.pid"
        record.write_text(f"{bystander.pid} {record.read_text().split()[1]}")
        own.down()
        assert bystander.poll() is None


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.txt", "mine", "neither an empty folder nor a sandbox"),
        ("sandbox.json", "{}", "neither an empty folder nor a sandbox"),
        ("sandbox.json", '{"kind": "MusterctlSandbox", "format": 99}', "format 1"),
    ],
)
def test_a_folder_that_is_not_ours_is_refused(own, name, content, cause):
    own.folder.mkdir()
    (own.folder / name).write_text(content)
    for verb in ("up", "down", "stop", "start", "status"):
        own.command(verb).expect(3, cause)
    assert [(file.name, file.read_text()) for file in own.folder.iterdir()] == [(name, content)]


def test_mistakes_make_nothing(musterctl, tmp_path):
    bare = {"PATH": "/nowhere", "KUBEBUILDER_ASSETS": None}
    musterctl("sandbox", "up", env=bare).expect(1, "etcd, kube-apiserver", "./dev build")
    musterctl("sandbox", "up", "--members=-1").expect(2, "from 0 to")
    musterctl("sandbox", "down", "--dir=").expect(2, "--dir is empty")
    for verb in ("status", "stop", "start"):
        musterctl("sandbox", verb).expect(1, "no sandbox", f"{tmp_path}/.local/state/musterctl")
    assert list(tmp_path.iterdir()) == []
