"""`get KIND` on a bare control plane, which reaches its members with their stored credentials."""

import json
import signal

import pytest

from harness import eventually
from harness.lifecycle import account_token, deployment, files, plain, write_kubeconfig
from harness.propagation import definition
from harness.relay import Relay

SOURCE = "resource.karmada.io/query-from-cluster"


def settings(name, ns="default", **labels):
    config_map = plain("ConfigMap", name, ns, data={"a": "1"})
    config_map["metadata"]["labels"] = {"test": "get"} | labels
    return config_map


def cells(result, *columns):
    rows = [line.split() for line in result.stdout.splitlines() if line]
    return [" ".join(row[column] for column in columns) for row in rows]


@pytest.fixture
def get(fleet, hub, member1, member2, musterctl):
    fleet.join(member1)
    fleet.join(member2)
    return lambda *words: musterctl("get", *words, *files(hub))


def test_scopes_names_selectors_and_formats(get, hub, member1, member2, musterctl, tmp_path):
    hub.create(settings("web"))
    member1.create(settings("web", **{"karmada.io/managed": "true"}))
    member2.create(settings("web", tier="edge"))
    member2.create(settings("own", "kube-public"))
    member2.create(deployment("api", "default"))

    assert cells(get("cm", "web", "-s", "all").ok(), 0, 1, 2, 4) == [
        "NAME CLUSTER DATA ADOPTION",
        "web Karmada 1 -",
        "web member1 1 Y",
        "web member2 1 N",
    ]
    assert get("ns", "default", "-A", "-o", "jsonpath={.kind}").ok().stdout == "Namespace"
    assert cells(get("ConfigMap/web").ok(), 1) == ["CLUSTER", "Karmada"]
    assert cells(get("cm/web", "-C", "member1").expect(0, "no effect"), 1)[1:] == ["Karmada"]
    everywhere = get("cm", "-A", "-l", "test=get", "-s", "members", "-L", "tier", "--show-labels")
    assert cells(everywhere.ok(), 0, 1, 2, 6, 7) == [
        "NAMESPACE NAME CLUSTER TIER LABELS",
        "default web member1 <none> karmada.io/managed=true,test=get",
        "default web member2 edge test=get,tier=edge",
        "kube-public own member2 <none> test=get",
    ]
    by_field = ["cm", "-A", "-s", "members", "--field-selector", "metadata.name=own"]
    assert get(*by_field, "-o", "name").ok().stdout == "configmap/own\n"
    in_order = get("cm", "-A", "--selector=test", "-s", "members", "--sort-by", ".metadata.name")
    assert cells(in_order.ok(), 1, 2)[1:] == ["own member2", "web member1", "web member2"]
    several = get("deploy/api", "cm/web", "-s", "members", "-C", "member2").ok()
    assert cells(several, 0) == ["NAME", "configmap/web", "NAME", "deployment.apps/api"]
    assert "\n\nNAME" in several.stdout
    assert cells(get("all,deploy", "-s", "members").ok(), 0).count("deployment.apps/api") == 1
    assert cells(get("deploy,cronjobs", "-s", "members").ok(), 0)[1:] == ["deployment.apps/api"]
    assert "IMAGES" in get("deploy", "-s", "members", "-o", "wide").ok().stdout
    assert get(
        "clusters", "--field-selector", "metadata.name=member2", "-o", "name"
    ).ok().stdout == ("cluster.cluster.karmada.io/member2\n")

    one = ["-s", "members", "-C", "member1"]
    for words in (["cm", "web", "-o", "json"], ["cm", "-o", "jsonpath={.items[*].metadata.uid}"]):
        assert get(*words, *one).ok().stdout == member1.kubectl("get", *words).ok().stdout
    items = get("cm", "web", "-s", "all", "-o", "json").ok().json()["items"]
    assert [i["metadata"]["annotations"][SOURCE] for i in items] == [
        "Karmada",
        "member1",
        "member2",
    ]

    config = hub.config()
    config["contexts"][0]["context"]["namespace"] = "kube-public"
    (tmp_path / "public").write_text(json.dumps(config))
    in_public = musterctl("get", "cm", "own", "-s", "all", "--kubeconfig", "public")
    assert cells(in_public.ok(), 1) == ["CLUSTER", "member2"]

    # Permission to get one object is enough to show it.
    reader = write_kubeconfig(tmp_path / "reader", hub, {"token": account_token(hub, "reader")})
    hub.kubectl("create", "role", "web", "--verb=get", "--resource=cm", "--resource-name=web").ok()
    hub.kubectl(
        "create", "rolebinding", "web", "--role=web", "--serviceaccount=default:reader"
    ).ok()
    eventually(lambda: musterctl("get", "cm/web", "--kubeconfig", reader).code == 0)
    musterctl("get", "cm", "--kubeconfig", reader).expect(1, "forbidden")

    get("pods", "x", *one).expect(1, 'member1: pods "x" not found')
    get("pods", "x", "-n", "nowhere", *one).expect(1, 'namespaces "nowhere" not found')
    get("deploy/x", "-s", "all").expect(1, 'deployments.apps "x" not found on any of the 3')
    both = get("deploy/api", "-s", "members", "-C", "member1,member2,typo")
    assert "member2" in both.expect(1, "member1: deployments", "Cluster typo: not found").stdout
    assert get("pods", "x", "--ignore-not-found", "-o", "json", *one).ok().stdout == ""
    get("nonsense", "x").expect(1, 'the server doesn\'t have a resource type "nonsense"')
    get("cronjobs", "-s", "all").expect(0, "No resources found in default namespace.")
    assert get("cm", "--field-selector", "no=such", "-o", "json").expect(1, "no").stdout == ""

    for words, expected in [
        (["configm"], ["configmaps"]),
        (["pods,configm"], ["pods,configmaps"]),
        (["-s", "members", "deploy", ""], ["api"]),
        (["-s", "members", "-C", "member2", "-n", "kube-public", "cm/o"], ["cm/own"]),
        (["-n", "kube-pu"], ["kube-public"]),
        (["pods", "-C", "member1,member2"], ["member1,member2"]),
    ]:
        line = ["__complete", "get", *files(hub), *words]
        eventually(lambda: musterctl(*line).stdout.split() == [*expected, ":4"], str(words))  # noqa: B023

    musterctl("kubeconfig", "member1", *files(hub)).expect(1, "there is no cluster proxy")


def test_a_kind_that_only_members_have_or_that_has_other_versions_there(get, hub, member1, member2):
    for api, version in ((member1, "example.com/v1"), (member2, "example.com/v2")):
        crd = definition(version, "Widget")
        if api is member2:
            column = {"name": "Colour", "type": "string", "jsonPath": ".spec.colour"}
            crd["spec"]["versions"][0]["additionalPrinterColumns"] = [column]
        api.create(crd)
        widget = plain("Widget", "w", "default", apiVersion=version, spec={"colour": "red\x1b[2J"})
        eventually(lambda: api.create(widget))  # noqa: B023
    expected = ["NAME CLUSTER COLOUR", "w member1 <none>", "w member2 red\\u001b[2J"]
    assert cells(get("widgets", "-s", "all").ok(), 0, 1, 3) == expected
    get("widgets").expect(1, "doesn't have a resource type")

    hub.create(definition("example.com/v1", "Widget"))
    eventually(lambda: get("widgets").code == 0)
    assert cells(get("widget", "w", "-s", "members").ok(), 0, 1, 3) == expected
    assert cells(get("widgets.v1.example.com", "-s", "members").ok(), 1) == ["CLUSTER", "member1"]
    get("widgets.v1.example.com", "-s", "members", "-C", "member2").expect(1, "member2: the server")


def test_a_dead_or_silent_member_hides_nothing_and_a_watch_outlasts_it(
    get, fleet, hub, member1, member2, musterctl
):
    fleet.stop("core")
    for member in (member1, member2):
        member.create(settings("old"))
    member2.create(settings("gone"))
    words = ["cm", "-l", "test=get", "-s", "members"]
    with Relay(member2) as relay:
        hub.patch("Cluster", "member2", {"spec": {"apiEndpoint": f"https://{relay.address}"}})
        relay.silent = True
        result = get(*words, "--timeout", "4s").expect(1, "member2: the member did not answer")
        assert cells(result, 1) == ["CLUSTER", "member1"]
        relay.silent, relay.broken = False, True
        assert cells(get(*words).expect(1, "error: member2: "), 1) == ["CLUSTER", "member1"]
        relay.broken = False

        watch = musterctl.start("get", *words, "-w", "--output-watch-events", *files(hub))
        eventually(lambda: watch.stdout.count("ADDED") == 3)
        relay.broken = True
        watch.wait_for("warning: member2")
        member2.delete("ConfigMap", "gone")
        member2.create(settings("missed"))
        member1.patch("ConfigMap", "old", {"data": {"b": "2"}})
        watch.wait_for("MODIFIED")
        relay.broken = False
        watch.wait_for("member2: the watch has resumed")
        member2.create(settings("new"))
        watch.wait_for("new")
        rows = cells(watch.stop(signal.SIGINT).expect(130), 0, 1, 2, 3)
    assert rows[0] == "EVENT NAME CLUSTER DATA"
    assert sorted(rows[1:4]) == [
        "ADDED gone member2 1",
        "ADDED old member1 1",
        "ADDED old member2 1",
    ]
    assert rows[4:] == [
        "MODIFIED old member1 2",
        "ADDED missed member2 1",
        "DELETED gone member2 1",
        "ADDED new member2 1",
    ]
    # The relay is closed, and the unreachable member2 may be the one that has the kind.
    unsure = musterctl.start("get", "nonsense", "-w", "-s", "all", *files(hub))
    unsure.wait_for('type "nonsense" on the clusters that have answered')
    unsure.stop().expect(130)
    get("nonsense", "-w", "-s", "all", "-C", "member1").expect(1, "doesn't have a resource type")
    get("cm", "typo", "-w").expect(1, 'configmaps "typo" not found')
    get("pods,cm", "-w").expect(2, "one kind")


def test_a_watch_follows_a_member_that_joins(fleet, hub, member1, musterctl):
    musterctl("get", "pods", "-s", "members", *files(hub)).expect(0, "No member Clusters")
    member1.create(settings("web"))
    watch = musterctl.start("get", "cm", "-l", "test=get", "-s", "all", "-w", *files(hub))
    hub.create(settings("first"))
    watch.wait_for("first")
    fleet.join(member1)
    watch.wait_for("web")
    assert cells(watch.stop().expect(130), 0, 1) == ["NAME CLUSTER", "first Karmada", "web member1"]
