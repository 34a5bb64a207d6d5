"""Tests `invite`, what `unregister`, `reset`, `rotate` and `doctor` do with an invitation, the
agent's settings, and pull members in fleet files.
"""

import base64
import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from harness import Api, Program, eventually
from harness.attachments import await_attachment
from harness.invitations import agent_pod, await_ready, by_kind, invite, pod_of
from harness.lifecycle import assert_back_to, files, is_ready, plain, pull_files, state
from harness.upgrading import wide_rows

INVITATION = "musterctl.karmada.io/invitation"
ROLE = "system:karmada:member1:agent"
PATCH = """\ufeffspec:\r
  template:\r
    spec:\r
      containers:\r
      - name: karmada-agent\r
        env: [{name: GOMAXPROCS, value: "2"}]\r
        volumeMounts: [{name: scratch, mountPath: /tmp}]\r
      volumes: [{name: scratch, emptyDir: {}}]\r
"""


def findings(fleet, *flags):
    run = fleet.musterctl("doctor", "member1", *files(fleet.hub), "-o", "json", *flags)
    return {found["id"] for found in run.json()["findings"] if found["cluster"] == "member1"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def create_cluster(hub, **spec):
    """Creates the Cluster that member1's agent would."""
    spec = {"syncMode": "Pull", "id": "member1", **spec}
    hub.create(plain("Cluster", "member1", apiVersion="cluster.karmada.io/v1alpha1", spec=spec))


def edit_record(hub, **fields):
    record = json.loads(hub.get("ClusterRole", ROLE)["metadata"]["annotations"][INVITATION])
    annotations = {INVITATION: json.dumps(record | fields)}
    hub.patch("ClusterRole", ROLE, {"metadata": {"annotations": annotations}})


def run_labelling_job(member, manifests, tmp_path):
    """No container runs here, so this runs the Job's commands with the Secret that it mounts."""
    kubeconfig = tmp_path / "karmada-kubeconfig"
    kubeconfig.write_bytes(base64.b64decode(manifests["Secret"]["data"]["karmada-kubeconfig"]))
    pod = pod_of(member.get("Job", manifests["Job"]["metadata"]["name"], "karmada-system"))
    for container in (*pod["initContainers"], *pod["containers"]):
        program, *words = (
            w.replace("/etc/kubeconfig", str(tmp_path)) for w in container["command"]
        )
        Program(program, tmp_path)(*words).ok()


def test_an_invited_member_attaches_and_is_removed_whole(fleet, hub, member1, musterctl, tmp_path):
    before = state(fleet)
    printed = invite(fleet, "--label=tier=edge", "--cluster-region=eu").ok().stdout
    assert not hub.list("Cluster") and not hub.list("CertificateSigningRequest")
    assert not [s for s in hub.list("Secret", "kube-system") if "bootstrap" in s["type"]]
    member1.kubectl("apply", "-f", "-", stdin=printed).ok()
    await_ready(hub)
    await_attachment(hub, member1)
    hub.patch("Cluster", "member1", {"metadata": {"labels": {"tier": None}}})
    run_labelling_job(member1, by_kind(hub, printed), tmp_path)
    assert hub.get("Cluster", "member1")["metadata"]["labels"]["tier"] == "edge"
    assert "--controllers=*,certRotation" in agent_pod(member1)["containers"][0]["command"]

    again = invite(fleet, "--label=ring=1", "--karmada-agent-limits=memory=1Gi").ok()
    assert "Secret" not in by_kind(hub, again.stdout) and "--renew" in again.stderr
    cluster = hub.get("Cluster", "member1")
    assert cluster["metadata"]["labels"].keys() >= {"tier", "ring"}
    assert cluster["spec"]["region"] == "eu"
    assert "Secret" in by_kind(hub, invite(fleet, "--label=ring=1", "--renew").ok().stdout)

    unlabelled = {"metadata": {"annotations": {"musterctl.karmada.io/labelled": None}}}
    hub.patch("Cluster", "member1", unlabelled)
    assert "invitation-labels-missing" in findings(fleet, "--control-plane-only")
    assert "invitation-labels-missing" not in findings(fleet, "--control-plane-only", "--fix")

    flux = {f"kustomize.toolkit.fluxcd.io/{key}": key for key in ("name", "namespace")}
    member1.patch("Deployment", "karmada-agent", {"metadata": {"labels": flux}}, "karmada-system")
    detach = ("unregister", "member1", *pull_files(hub, member1), "--wait=3m")
    musterctl(*detach, "--dry-run").expect(0, "Flux's Kustomization namespace/name")
    argo = {"argocd.argoproj.io/tracking-id": "edge:apps/Deployment:karmada-system/karmada-agent"}
    changes = {"metadata": {"labels": dict.fromkeys(flux), "annotations": argo}}
    member1.patch("Deployment", "karmada-agent", changes, "karmada-system")
    on_member = ("member1", "--cluster-kubeconfig", member1.kubeconfig, "--dry-run")
    musterctl("reset", *on_member).expect(0, "Argo CD's Application edge", "bring it back")
    musterctl("rotate", *on_member, *files(hub)).expect(0, "may put the old certificate back")
    musterctl(*detach, timeout=240).expect(0, "Argo CD's Application edge")
    assert_back_to(fleet, before, 90)


def test_an_unused_invitation_is_reported_and_withdrawn(fleet, hub, member1, musterctl, tmp_path):
    before = state(fleet)
    planned = invite(fleet, "--dry-run", "--output-dir", tmp_path / "out", "-o", "json").ok().json()
    assert planned["steps"] and planned["files"] and not (tmp_path / "out").exists()
    assert state(fleet) == before

    invite(fleet).ok()
    assert findings(fleet, "--fix") == {"invitation-unused"}
    edit_record(hub, issued="2020-01-01T00:00:00Z")
    assert findings(fleet, "--fix") == {"invitation-stale"}
    musterctl("join", "member1", *files(hub, member1)).expect(3, "invitation")

    gone = musterctl("unregister", "member1", "--karmada-config", hub.kubeconfig).ok()
    assert "remains" not in gone.stdout
    assert_back_to(fleet, before, 90)


def test_a_folder_is_a_kustomization_that_a_rerun_leaves_alone(fleet, hub, tmp_path):
    folder = tmp_path / "clusters/member1"
    flags = ("--output-dir", folder)
    invite(fleet, *flags, "--karmada-agent-image=example.invalid/karmada-agent:1").ok()
    assert (folder / "secret.yaml").stat().st_mode & 0o777 == 0o600
    built = by_kind(hub, hub.kubectl("kustomize", folder).ok().stdout)
    for kind in ("Namespace", "Secret"):
        assert built[kind]["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"]
    first = contents(folder)
    assert invite(fleet, *flags, "-o", "json").ok().json()["steps"] == []
    assert contents(folder) == first

    (folder / "secret.yaml").rename(folder / "sealed.yaml")
    invite(fleet, *flags).expect(3, "lists secret.yaml")
    (folder / "kustomization.yaml").write_text("resources: [agent.yaml, sealed.yaml]\n")
    sealed = contents(folder)
    assert not invite(fleet, *flags, "-o", "json").ok().json()["newCertificate"]
    invite(fleet, *flags, "--control-plane-endpoint=karmada.example:443").expect(3, "--renew")
    invite(fleet, *flags, name="other").expect(3, "agent.yaml")
    assert contents(folder) == sealed

    renewal = ("--renew", "--control-plane-endpoint=karmada.example:443", "-o", "json")
    assert invite(fleet, *flags, *renewal).ok().json()["server"] == "https://karmada.example:443"
    renewed = contents(folder)
    assert renewed.pop("secret.yaml") != first["secret.yaml"] and renewed == sealed


def test_a_new_key_is_kept_out_of_git(fleet, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / ".gitignore").write_text("*.bak")
    assert ".gitignore:" not in invite(fleet, "--output-dir", folder).ok().stderr
    assert {"*.bak", "/secret.yaml"} <= set((folder / ".gitignore").read_text().splitlines())
    (folder / ".gitignore").unlink()
    invite(fleet, "--output-dir", folder, "--renew").expect(0, "not in .gitignore")
    assert not (folder / ".gitignore").exists()


def test_a_redirected_key_is_readable_by_its_owner_only(hub, musterctl, tmp_path):
    def mode_after(*flags):
        line = (musterctl.path, "invite", "member1", *files(hub), *flags)
        Program("sh", tmp_path)("-c", 'umask 022; "$@" > agent.yaml', "sh", *line).ok()
        return (tmp_path / "agent.yaml").stat().st_mode & 0o777

    assert mode_after("--dry-run") == 0o644
    assert mode_after() == 0o600


def test_a_rerun_does_not_cut_an_attached_member_off(fleet, hub, musterctl, tmp_path):
    def spec():
        return hub.get("Cluster", "member1")["spec"] | {"taints": None}

    def join(*flags, **fields):
        member = {"name": "member1", "mode": "pull", "outputDir": "out", **fields}
        member["agent"] = {"namespace": "edge"}
        (tmp_path / "f.json").write_text(json.dumps({"members": [member]}))
        return musterctl("join", "-f", "f.json", *files(hub), *flags)

    invite(fleet, "-n", "edge", "--cluster-region=eu").ok()
    create_cluster(hub, region="eu")
    before = spec()
    assert invite(fleet).expect(3, "is in the namespace edge").stdout == ""
    for flag, field in {
        "--cluster-region=us": "spec.region",
        "--cluster-api-endpoint=https://member1.example:6443": "spec.apiEndpoint",
    }.items():
        assert invite(fleet, "-n", "edge", flag).expect(3, field, "--update-cluster").stdout == ""
    assert spec() == before

    changes = ("-n", "edge", "--cluster-provider=acme", "--label=tier=edge")
    assert "Job" not in by_kind(hub, invite(fleet, *changes).ok().stdout)
    assert not [
        rule for rule in hub.get("ClusterRole", ROLE)["rules"] if rule["verbs"] == ["patch"]
    ]
    assert spec()["provider"] == "acme"
    invite(fleet, *changes, "--cluster-region=us", "--update-cluster").expect(0, "cannot restart")
    assert spec()["region"] == "us"

    join(region="us").ok()
    assert "/secret.yaml" in (tmp_path / "out/.gitignore").read_text()
    written = contents(tmp_path / "out")
    join().expect(3, "spec.region")
    assert spec()["region"] == "us" and contents(tmp_path / "out") == written
    join("--update-cluster").ok()
    assert "region" not in spec()


def test_the_certificate_of_a_member_with_no_address_is_known_from_its_invitation(
    fleet, hub, musterctl
):
    def wide():
        row = wide_rows(musterctl("get", "clusters", "-o", "wide", *files(hub)))["member1"]
        return row["AGENT"], row["AGENT-CERT-EXPIRES"], row["AGENT-CA-EXPIRES"]

    def expire_in(days):
        end = datetime.now(UTC) + timedelta(days=days, hours=1)
        times = {"issued": end - timedelta(days=365), "expires": end}
        edit_record(hub, **{key: f"{time:%Y-%m-%dT%H:%M:%SZ}" for key, time in times.items()})

    rotate = ("rotate", "--expiring=30d", *files(hub))
    invite(fleet, "--karmada-agent-image=example.invalid/a:v7", "--enable-cert-rotation=false").ok()
    create_cluster(hub)
    expire_in(100)
    assert wide() == ("v7,invited", "100d", "<unknown>")
    assert "no credential expires" in musterctl(*rotate).ok().stdout
    assert "credentials-expiring" not in findings(fleet, "--control-plane-only")

    expire_in(20)
    assert "member1 cluster is due" in musterctl(*rotate).expect(1, "--renew").stdout
    assert "credentials-expiring" in findings(fleet, "--control-plane-only")

    invite(fleet, "--karmada-agent-image=example.invalid/a:v8").ok()
    assert "secretRef" not in hub.get("Cluster", "member1")["spec"]
    assert wide() == ("v8,invited", "<unknown>", "<unknown>")
    musterctl(*rotate).expect(0, "may have replaced the certificate")
    assert "credentials-expiring" not in findings(fleet, "--control-plane-only")


def test_unregister_names_what_an_invitation_leaves_on_the_member(fleet, hub, musterctl):
    invite(fleet, "-n", "edge", "--label=tier=edge").ok()
    create_cluster(hub)
    line = ("unregister", "member1", "--karmada-config", hub.kubeconfig, "--force", "-o", "json")
    assert {note["object"] for note in musterctl(*line).ok().json()["notes"]} >= {
        "Deployment edge/karmada-agent",
        "Secret edge/karmada-kubeconfig",
        "ClusterRoleBinding karmada-agent:edge",
        "Job edge/karmada-cluster-labels-*",
    }


def test_a_loopback_address_gives_way_to_that_of_cluster_info(fleet, hub):
    def server(*flags):
        return invite(fleet, *flags, "-o", "json").ok().json()["server"]

    def publish(text):
        hub.patch("ConfigMap", "cluster-info", {"data": {"kubeconfig": text}}, "kube-public")

    invite(fleet).expect(0, f"{hub.server}, which another cluster may not reach")
    original = hub.get("ConfigMap", "cluster-info", "kube-public")["data"]["kubeconfig"]
    publish(original.replace(hub.server, "https://karmada.example:6443"))
    try:
        assert server() == "https://karmada.example:6443"
        assert server("--control-plane-endpoint", hub.server) == hub.server
    finally:
        publish(original)


def test_doctor_reports_an_agent_that_keeps_renewing(fleet, hub, tmp_path):
    secret = by_kind(hub, invite(fleet).ok().stdout)["Secret"]
    (tmp_path / "agent").write_bytes(base64.b64decode(secret["data"]["karmada-kubeconfig"]))
    agent = Api("agent", tmp_path / "agent", tmp_path)
    create_cluster(hub)
    words = ["openssl", "req", "-new", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    words += ["-nodes", "-keyout", tmp_path / "key", "-subj", "/CN=system:karmada:agent:member1"]
    pem = subprocess.run(words, check=True, capture_output=True).stdout
    spec = {"request": base64.b64encode(pem).decode(), "signerName": "example.com/test"}
    spec["usages"] = ["client auth"]
    status = {"certificate": agent.config()["users"][0]["user"]["client-certificate-data"]}

    def renew(name):
        kind = "CertificateSigningRequest"
        agent.create(plain(kind, name, apiVersion="certificates.k8s.io/v1", spec=spec))
        hub.patch(kind, name, {"status": status}, subresource="status")

    def is_reported(age_in_days):
        issued = datetime.now(UTC) - timedelta(days=age_in_days)
        life = {"issued": issued, "expires": issued + timedelta(days=365)}
        edit_record(hub, **{key: f"{time:%Y-%m-%dT%H:%M:%SZ}" for key, time in life.items()})
        return "renewal-reverted" in findings(fleet, "--control-plane-only")

    renew("first")
    renew("second")
    assert not is_reported(300)
    renew("third")
    assert is_reported(300) and not is_reported(10)


def test_an_invitation_that_cannot_be_delivered_fails_and_is_undone(
    fleet, hub, musterctl, tmp_path
):
    line = ("invite", "member1", *files(hub))
    shell = Program("sh", tmp_path)
    shell("-c", '"$@" > /dev/full', "sh", musterctl.path, *line).expect(1, "stdout")
    assert not hub.get("ClusterRole", ROLE)
    piped = '{ "$@"; echo "exit $?" >&2; } | true'
    shell("-c", piped, "sh", musterctl.path, *line).expect(0, "stdout", "exit 1")
    assert not hub.get("ClusterRole", ROLE)
    (tmp_path / "file").touch()
    musterctl(*line, "--output-dir", tmp_path / "file/below").expect(1, "cannot write")
    assert not hub.get("ClusterRole", ROLE)


def test_a_name_that_would_hand_over_an_identity_is_refused(fleet, hub):
    for name, mode in (("pushed", "Push"), ("pulled", "Pull")):
        spec = {"syncMode": mode, "id": name}
        hub.create(plain("Cluster", name, apiVersion="cluster.karmada.io/v1alpha1", spec=spec))
    version = "rbac.authorization.k8s.io/v1"
    hub.create(plain("ClusterRole", "system:karmada:former:agent", apiVersion=version))
    for name, cause in {
        "pushed": "push member",
        "pulled": "not invited",
        "former": "another member of this name",
        "rbac-generator": "RBAC generator",
        "pushed-impersonator": "impersonator token",
    }.items():
        assert invite(fleet, name=name).expect(3, cause).stdout == ""
        assert not hub.get("ClusterRoleBinding", f"system:karmada:{name}:agent")


def test_register_changes_only_the_settings_that_are_given(fleet, hub, member1, tmp_path):
    (tmp_path / "patch.yaml").write_text(PATCH, newline="")
    flags = [
        *("--label=tier=edge", "--karmada-agent-image-pull-secret=registry"),
        *("--karmada-agent-requests=cpu=0.1,memory=64Mi", "--karmada-agent-arg=--v=3"),
        *("--karmada-agent-toleration=edge=yes:NoSchedule", "--karmada-agent-no-proxy=127.0.0.1"),
        *("--karmada-agent-patch-file", tmp_path / "patch.yaml"),
    ]
    fleet.register(member1, *flags)
    assert hub.get("Cluster", "member1")["metadata"]["labels"]["tier"] == "edge"
    pod = agent_pod(member1)
    [agent] = pod["containers"]
    assert pod["imagePullSecrets"] == [{"name": "registry"}] and len(pod["tolerations"]) == 2
    assert [volume["name"] for volume in pod["volumes"]] == ["kubeconfig", "scratch"]
    assert agent["resources"] == {"requests": {"cpu": "100m", "memory": "64Mi"}}
    assert "--v=3" in agent["command"] and "--v=2" not in agent["command"]

    operation = {"op": "add", "path": "/spec/template/spec/containers/0/command/-"}
    (tmp_path / "add.json").write_text(json.dumps([operation | {"value": "--kube-api-qps=50"}]))
    more = [
        *("--karmada-agent-requests=cpu-", "--karmada-agent-node-selector=pool=infra", "--wait=0"),
        *("--karmada-agent-https-proxy=http://proxy.example:3128", "--karmada-agent-replicas=0"),
        *("--karmada-agent-patch-file", tmp_path / "add.json"),
    ]
    for _ in range(2):
        fleet.register(member1, *more)
    pod["nodeSelector"] = {"pool": "infra"}
    agent["command"].append("--kube-api-qps=50")
    del agent["resources"]["requests"]["cpu"]
    agent["env"][1:] = [
        {"name": "HTTPS_PROXY", "value": "http://proxy.example:3128"},
        {"name": "NO_PROXY", "value": "127.0.0.1,$(KUBERNETES_SERVICE_HOST)"},
    ]
    assert agent_pod(member1) == pod


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--karmada-agent-limits=memory=lots", "not a quantity"),
        ("--karmada-agent-toleration=a:Never", "effect"),
        ("--karmada-agent-arg=--cluster-name=other", "extra argument"),
        ("--karmada-agent-https-proxy=http://me:secret@proxy.example", "password"),
        ("--karmada-agent-patch-file=level.yaml", "spec.template.spec"),
        ("--karmada-agent-patch-file=name.yaml", "is named karmada-agent"),
        ("--karmada-agent-patch-file=path.yaml", "operation 1"),
    ],
)
def test_a_bad_agent_setting_is_a_usage_error(musterctl, tmp_path, flag, cause):
    (tmp_path / "level.yaml").write_text("spec: {hostNetwork: true}")
    (tmp_path / "name.yaml").write_text("spec: {template: {spec: {containers: [{name: agent}]}}}")
    (tmp_path / "path.yaml").write_text("[{op: remove, path: /spec/nothing}]")
    assert "secret@" not in musterctl("invite", "edge", flag).expect(2, cause).stderr


def test_one_file_attaches_a_mixed_fleet(fleet, hub, member1, member2, musterctl, tmp_path):
    agent = {"args": ["--v=3"], "resources": {"limits": {"memory": "1Gi"}}}
    pulled = {"name": "member1", "kubeconfig": str(member1.kubeconfig), "labels": {"old": "yes"}}
    pulled["agent"] = {"resources": {"requests": {"cpu": 0.1}}, "imagePullSecrets": ["registry"]}
    pushed = {"name": "member2", "mode": "push", "kubeconfig": str(member2.kubeconfig)}

    def apply(*members):
        defaults = {"mode": "pull", "labels": {"tier": "edge"}, "agent": agent}
        (tmp_path / "f.json").write_text(json.dumps({"defaults": defaults, "members": members}))
        line = ("join", "-f", "f.json", *files(hub), "--output-dir=out", "-o", "json")
        return musterctl(*line, timeout=400).ok().json()

    members = (pulled, pushed, {"name": "far"})
    assert [m["result"] for m in apply(*members)["members"]] == ["joined", "joined", "invited"]
    assert is_ready(hub, "member1") and is_ready(hub, "member2")
    assert not [s for s in hub.list("Secret", "kube-system") if "bootstrap" in s["type"]]
    assert agent_pod(member1)["containers"][0]["resources"]["requests"] == {"cpu": "100m"}
    invited = by_kind(hub, hub.kubectl("kustomize", tmp_path / "out/far").ok().stdout)
    assert "--v=3" in pod_of(invited["Deployment"])["containers"][0]["command"]
    assert apply(*members)["steps"] == []

    apply(pulled | {"agent": None, "labels": None})
    assert "imagePullSecrets" not in agent_pod(member1)
    assert agent_pod(member1)["containers"][0]["resources"] == agent["resources"]
    assert hub.get("Cluster", "member1")["metadata"]["labels"].keys() & {"tier", "old"} == {"tier"}


@pytest.mark.long
def test_rotate_and_reset_work_on_an_invited_member(fleet, hub, member1, musterctl, tmp_path):
    def on_member():
        return {key for key in state(fleet) if key.startswith("member1: ")}

    before = on_member()
    invite(fleet, "--output-dir", tmp_path / "out", "--label=a=b", "-n", "edge").ok()
    member1.kubectl("apply", "--server-side", "-k", tmp_path / "out").ok()
    await_ready(hub)
    await_attachment(hub, member1)
    rotated = musterctl("rotate", "member1", *files(hub, member1), "-o", "json", timeout=300)
    assert "certificate" in rotated.ok().json()["renewed"]
    musterctl("reset", "member1", "--cluster-kubeconfig", member1.kubeconfig).ok()
    eventually(lambda: on_member() == before, "a clean member")
