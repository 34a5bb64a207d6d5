"""`get clusters`. The core is stopped, so that no controller changes the tests' Clusters."""

import signal

import pytest

CORDON = {"key": "cluster.karmada.io/unschedulable", "effect": "NoSchedule"}


def add_cluster(hub, name, spec, ready=None, **metadata):
    head = {"apiVersion": "cluster.karmada.io/v1alpha1", "kind": "Cluster"}
    hub.create(head | {"metadata": {"name": name, **metadata}, "spec": {"syncMode": "Pull"} | spec})
    if ready:
        fixed = {"type": "Ready", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"}
        status = {"kubernetesVersion": "v1.34.0", "conditions": [fixed | ready]}
        hub.patch("Cluster", name, {"status": status}, subresource="status")


@pytest.fixture
def get(musterctl, hub):
    return lambda *words: musterctl("get", *words, "--kubeconfig", hub.kubeconfig)


@pytest.fixture
def clusters(fleet, hub):
    fleet.stop("core")
    up = {"status": "True", "reason": "ClusterReady"}
    down = {"status": "False", "reason": "ClusterNotReachable"}
    add_cluster(hub, "edge-10", {"zones": ["a", "b"]}, up, labels={"example.com/tier": "edge"})
    add_cluster(hub, "edge-2", {"taints": [CORDON, {"key": "gpu", "effect": "NoExecute"}]}, down)
    add_cluster(hub, "leaving", {}, finalizers=["example.com/hold"])
    hub.delete("Cluster", "leaving")


def test_nothing_to_show_and_bad_requests(musterctl, member1, get):
    assert get("clusters").expect(0, "No resources found").stdout == ""
    assert get("clusters", "-o", "json").ok().json()["items"] == []
    assert get("cluster", "absent").expect(1, "Cluster absent: not found").stdout == ""
    assert get("cluster", "absent", "--ignore-not-found", "-o", "json").ok().stdout == ""
    get("clusters", "-s", "members").expect(2, "objects of the control plane")
    get("clusters", "cluster/a").expect(2, "cannot be mixed")
    get("clusters", "-l", "a in").expect(2)
    get("clusters", "-o", "go-template={{.kind}}").expect(2, "Go templates", "jsonpath")
    for names in ([], ["a", "--ignore-not-found"]):
        result = musterctl("get", "clusters", *names, "--kubeconfig", member1.kubeconfig)
        result.expect(1, "not a Karmada control plane")


@pytest.mark.usefixtures("clusters")
def test_the_table_keeps_karmadactls_fields_and_adds_status(get):
    rows = [line.split() for line in get("clusters").ok().stdout.splitlines()]
    assert [" ".join(row[:5] + row[6:]) for row in rows] == [
        "NAME CLUSTER VERSION MODE READY ADOPTION STATUS",
        "edge-10 Karmada v1.34.0 Pull True - ok",
        "edge-2 Karmada v1.34.0 Pull False - cordoned,tainted,ClusterNotReachable",
        "leaving Karmada <none> Pull Unknown - deleting,NoStatusYet",
    ]
    wide = get("clusters", "-owide", "-L", "example.com/tier", "--show-labels").ok().stdout
    assert {len(line.split()) for line in wide.splitlines()} == {20}
    for words in (
        ["cluster/edge-10"],
        ["Clusters.cluster.karmada.io", "edge-10", "-A", "-n", "x", "-s", "karmada", "-C", "y"],
        ["clusters", "--labels", "example.com/tier in (edge)"],
    ):
        assert get(*words, "--no-headers").ok().stdout.split()[::8] == ["edge-10"]
    assert "edge-2" in get("clusters", "absent", "edge-2").expect(1, "absent").stdout


@pytest.mark.usefixtures("clusters")
def test_the_other_formats_print_what_kubectl_prints(hub, get, tmp_path):
    (tmp_path / "path").write_text("{.items[*].spec.syncMode}\n")
    (tmp_path / "columns").write_text("NAME  MODE\nmetadata.name  spec.syncMode\n")
    templates = [
        r'{range .items[*]}{.metadata.name}{"\t"}{.status.conditions[?(@.type=="Ready")].status}'
        r'{"\n"}{end}',
        r"{.items[0].metadata.labels.example\.com/tier} {.items[0].spec.zones} {.items[0].nothing}",
        "{.items[-1].metadata.name} {.items[0:3:2].metadata['name','uid']} {..reason}",
        "{.items[?(@.spec.taints)].spec.taints[*].key} {.items[?(@.metadata.generation>0)].kind}",
        "{range .items[:2]}[{range .spec.zones[*]}{@},{end}]{end}{.items[0].metadata.labels.*}",
    ]
    for words in (
        ["-o", "json"],
        ["-o", "json", "edge-2", "--show-managed-fields"],
        ["-o", "name", "--sort-by", "{.status.conditions[0].status}"],
        ["-o", "jsonpath-as-json={.items[*].spec}"],
        ["-o", f"jsonpath-file={tmp_path}/path"],
        ["-o", "custom-columns=NAME:.metadata.name,ZONES:spec.zones[*],SPEC:spec"],
        ["-o", "custom-columns=:metadata.name", "--no-headers"],
        ["-o", f"custom-columns-file={tmp_path}/columns"],
        *(["-o", f"jsonpath={template}"] for template in templates),
    ):
        expected = hub.kubectl("get", "clusters", *words).ok().stdout
        assert get("clusters", *words).ok().stdout == expected, words
    # This order is not compared with kubectl's, since older versions put edge-2 before edge-10.
    names = get("clusters", "-o", "name", "--sort-by", ".metadata.name").ok().stdout.split()
    assert len(names) > 2 and names == sorted(names)
    for form in ("yaml", "kyaml"):
        written = get("cluster/edge-10", "-o", form).ok().stdout
        reread = ["patch", "--local", "-f", "-", "--type=merge", "-p", "{}", "-o", "json"]
        expected = get("cluster/edge-10", "-o", "json").ok().json()
        assert hub.kubectl(*reread, stdin=written).ok().json() == expected


@pytest.mark.usefixtures("clusters")
def test_a_watch_prints_each_change_once(musterctl, hub):
    flags = ["-w", "--output-watch-events", "--kubeconfig", hub.kubeconfig]
    watch = musterctl.start("get", "clusters", "edge-10", "later", "--ignore-not-found", *flags)
    watch.wait_for("edge-10")
    add_cluster(hub, "later", {})
    watch.wait_for("later")
    hub.patch("Cluster", "edge-10", {"spec": {"taints": [CORDON]}})
    hub.delete("Cluster", "edge-2")
    hub.delete("Cluster", "later")
    watch.wait_for("DELETED")
    lines = watch.stop(signal.SIGINT).expect(130).stdout.splitlines()
    assert [" ".join(line.split()[:2]) for line in lines] == [
        "EVENT NAME",
        "ADDED edge-10",
        "ADDED later",
        "MODIFIED edge-10",
        "DELETED later",
    ]
