"""`get` beside karmadactl, and `kubeconfig` with kubectl and Helm, through the cluster proxy."""

import re
import signal

import pytest

from harness import Program, eventually
from harness.lifecycle import account_token, files, plain, propagate, write_kubeconfig
from harness.propagation import definition


def rows(result):
    """The fields of each line, without ages. karmadactl's members come in no fixed order."""
    lines = (re.sub(r"\b(\d+[smh])+\b", "AGE", line) for line in result.ok().stdout.splitlines())
    return sorted(line.replace("<none>", "").split() for line in lines)


@pytest.fixture
def attached(fleet, hub, member1, member2, musterctl):
    fleet.join(member1)
    fleet.join(member2)
    propagate(hub, member1, member2)
    eventually(lambda: musterctl("get", "ns", "-s", "members", *files(hub)).code == 0, "the proxy")


@pytest.mark.usefixtures("attached")
def test_get_prints_karmadactls_rows_and_errors(
    fleet, hub, member1, member2, musterctl, karmadactl
):
    member1.create(definition("example.com/v1", "Widget"))
    eventually(lambda: member1.create(plain("Widget", "w", "shop", apiVersion="example.com/v1")))
    eventually(lambda: hub.get("Deployment", "web", "shop")["status"].get("availableReplicas") == 2)
    for line in (
        "deployment web -n shop",
        "deployment web -n shop --operation-scope all -C member1",
        "deploy -n shop -s all -o wide --show-labels",
        "deploy/web cm/web -n shop -s members",
        "cm,deploy -A -s members -l karmada.io/managed=true -L karmada.io/managed",
        "pods -n shop -s members",
        "pods -n shop -s members -o wide --no-headers",
        "ns shop -s all -A --show-kind",
        "pp -n shop",
        "deploy,cronjobs -n shop -s members --no-headers",
        "widgets -n shop -s members -C member1",
        "deploy -n shop -s all -o name",
        "cm web -n shop -s members -C member2 -o json",
    ):
        words = ["get", *line.split(), *files(hub)]
        assert rows(musterctl(*words)) == rows(karmadactl(*words)), line
    for line, cause in (
        ("pods x -n shop -s members -C member1", 'pods "x" not found'),
        ("pods x -n nowhere -s members -C member1", 'namespaces "nowhere" not found'),
        ("nonsense x", 'the server doesn\'t have a resource type "nonsense"'),
    ):
        for tool in (musterctl, karmadactl):
            tool("get", *line.split(), *files(hub)).expect(1, cause)

    words = ["get", "cm", "-n", "shop", "-s", "members", *files(hub)]
    watch = musterctl.start(*words, "-w")
    watch.wait_for("member2")
    fleet.stop("member2-apiserver")
    assert "member1" in musterctl(*words).expect(1, "error: member2: ").stdout
    musterctl("kubeconfig", "member2", *files(hub)).expect(1, "cannot reach the member")
    watch.wait_for("warning: member2")
    member1.create(plain("ConfigMap", "meanwhile", "shop"))
    watch.wait_for("meanwhile")
    fleet.start("member2-apiserver")
    member2.create(plain("ConfigMap", "afterwards", "shop"))
    watch.wait_for("afterwards")
    assert watch.stop(signal.SIGINT).expect(130, "resumed").stdout.count("web") == 2


@pytest.mark.usefixtures("attached")
def test_kubectl_and_helm_work_as_the_caller(hub, member1, musterctl, tmp_path):
    printed = musterctl("kubeconfig", "member1", "-n", "shop", *files(hub)).ok().stdout
    assert "token" not in printed
    (tmp_path / "edge").touch(0o600)
    (tmp_path / "edge").write_text(printed)
    kubectl, helm = Program("kubectl", tmp_path), Program("helm", tmp_path)
    for tool in (kubectl, helm):
        tool.env["KUBECONFIG"] = str(tmp_path / "edge")
    uid = member1.get("Deployment", "web", "shop")["metadata"]["uid"]
    assert kubectl("get", "deploy/web", "-o", "jsonpath={.metadata.uid}").ok().stdout == uid
    assert "system:admin" in kubectl("auth", "whoami").ok().stdout
    assert "example.invalid/app" in kubectl("describe", "deploy/web").ok().stdout

    (tmp_path / "chart/templates").mkdir(parents=True)
    (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: chart, version: 1.0.0}")
    manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: from-helm\n"
    (tmp_path / "chart/templates/map.yaml").write_text(manifest)
    helm("install", "demo", "./chart").ok()
    assert member1.get("ConfigMap", "from-helm", "shop")
    helm("uninstall", "demo").ok()
    assert not member1.get("ConfigMap", "from-helm", "shop")

    # A caller who may read Clusters, and may not use the proxy, gets nothing from a member.
    guest = write_kubeconfig(tmp_path / "guest", hub, {"token": account_token(hub, "guest")})
    role = ["--verb=get,list", "--resource=clusters.cluster.karmada.io"]
    hub.kubectl("create", "clusterrole", "guest", *role).ok()
    grant = ["--clusterrole=guest", "--serviceaccount=default:guest"]
    hub.kubectl("create", "clusterrolebinding", "guest", *grant).ok()
    eventually(lambda: musterctl("get", "clusters", "--kubeconfig", guest).code == 0)
    musterctl("kubeconfig", "member1", "--kubeconfig", guest).expect(1, "refuses you")
    denied = musterctl("get", "cm", "-A", "-s", "members", "--kubeconfig", guest)
    assert denied.expect(1, "member1: ", "member2: ", "clusters/proxy").stdout == ""
