"""`get` and `kubeconfig` against a stub that imitates a control plane with a cluster proxy."""

import json
import threading
import urllib.parse
from types import SimpleNamespace

import pytest

from harness import Program
from harness.relay import Relay, closed_port
from harness.stub import CLUSTERS, Answer

PODS = {"name": "pods", "kind": "Pod", "namespaced": True, "verbs": ["get", "list"]}
SECRETS = PODS | {"name": "secrets", "kind": "Secret"}
FIXED = {
    "/api": {"kind": "APIVersions", "versions": ["v1"]},
    "/apis": {"kind": "APIGroupList", "groups": []},
    "/api/v1": {"kind": "APIResourceList", "resources": [PODS, SECRETS]},
    CLUSTERS.removesuffix("/clusters"): {"resources": [{"name": "clusters/proxy"}]},
}
EXEC = "client.authentication.k8s.io/v1"


def table(name, token=""):
    row = {"cells": [name, "Running"], "object": {"metadata": {"name": name}}}
    return {
        "apiVersion": "meta.k8s.io/v1",
        "kind": "Table",
        "metadata": {"continue": token},
        "columnDefinitions": [{"name": "Name"}, {"name": "Status"}],
        "rows": [row],
    }


def healthy(_member, path):
    if path.startswith("/api/v1/namespaces"):
        return Answer(table("second") if "continue=more" in path else table("first", "more"))
    return Answer(FIXED.get(urllib.parse.urlsplit(path).path, FIXED["/api"]))


def serve(stub, members, member_answer=healthy):
    def answer(call):
        path = urllib.parse.urlsplit(call.path).path
        name, _, rest = call.path.removeprefix(f"{CLUSTERS}/").partition("/proxy")
        if path in FIXED:
            return Answer(FIXED[path])
        if path == CLUSTERS:
            return Answer({"metadata": {}, "items": [{"metadata": {"name": n}} for n in members]})
        if name not in members:
            return Answer({"kind": "Status", "reason": "NotFound", "details": {"name": name}}, 404)
        return member_answer(name, rest) if rest else Answer({"metadata": {"name": name}})

    stub.answer = answer


@pytest.fixture
def plugin(tmp_path):
    """A user whose exec plugin is named by a relative path, and counts its runs in `runs`."""
    credential = json.dumps(
        {"apiVersion": EXEC, "kind": "ExecCredential", "status": {"token": "%s"}}
    )
    script = f"#!/bin/sh\necho >> {tmp_path}/runs\nprintf '{credential}' \"$1$SUFFIX\"\n"
    (tmp_path / "login").write_text(script)
    (tmp_path / "login").chmod(0o700)
    fields = {"command": "./login", "args": ["from"], "env": [{"name": "SUFFIX", "value": "-exec"}]}
    return {"exec": {"apiVersion": EXEC, "interactiveMode": "Never", **fields}}


def test_one_login_and_no_discovery_serve_all_members(stub, musterctl, plugin, tmp_path):
    members = ["a", "b", "c"]
    serve(stub, members)
    (tmp_path / "hub").write_text(json.dumps(stub.config(plugin)))
    result = musterctl("get", "pods", "-s", "members", "--kubeconfig", "hub").ok()
    assert [line.split() for line in result.stdout.splitlines()] == [
        ["NAME", "CLUSTER", "STATUS"],
        *([name, member, "Running"] for member in members for name in ("first", "second")),
    ]
    assert (tmp_path / "runs").read_text() == "\n"
    proxied = [call for call in stub.calls if "/proxy/" in call.path]
    assert len(proxied) == 2 * len(members)
    assert {call.headers["Authorization"] for call in proxied} == {"Bearer from-exec"}


def test_a_server_at_another_path_gets_its_own_login(stub, musterctl, plugin, tmp_path):
    login = tmp_path / "login"
    choice = 'case "$KUBERNETES_EXEC_INFO" in */k8s/edge*) SUFFIX=-edge;; esac\nprintf'
    login.write_text(login.read_text().replace("printf", choice))
    plugin["exec"]["provideClusterInfo"] = True
    (tmp_path / "hub").write_text(json.dumps(stub.config(plugin)))
    (tmp_path / "edge").write_text(json.dumps(stub.config(plugin, server=f"{stub.url}/k8s/edge")))
    stub.answer = lambda _: Answer({"kind": "Status", "message": "no"}, 403)
    both = ["--kubeconfig", "hub", "--cluster-kubeconfig", "edge"]
    musterctl("unjoin", "edge", "--yes", *both).expect(1)
    assert {(c.path.startswith("/k8s/edge/"), c.headers["Authorization"]) for c in stub.calls} == {
        (False, "Bearer from-exec"),
        (True, "Bearer from-edge"),
    }


def test_one_round_trip_comes_before_the_members_are_asked(stub, musterctl, tmp_path):
    serve(stub, ["edge"])
    first = {"/api", "/apis", CLUSTERS, CLUSTERS.removesuffix("/clusters")}
    together, usual = threading.Barrier(len(first), timeout=20), stub.answer

    def answer(call):
        if urllib.parse.urlsplit(call.path).path in first:
            together.wait()
        return usual(call)

    stub.answer = answer
    (tmp_path / "hub").write_text(json.dumps(stub.config()))
    assert "edge" in musterctl("get", "pods", "-s", "members", "--kubeconfig", "hub").ok().stdout


def test_what_the_proxy_lacks_is_not_absent_from_the_member(stub, musterctl, tmp_path):
    lacking = {
        "broken": ("secrets", "broken-impersonator"),
        "removed": ("clusters", "removed"),
        "working": ("secrets", "key"),
    }

    def answer(member, _path):
        kind, name = lacking[member]
        status = {"kind": "Status", "reason": "NotFound", "message": f'{kind} "{name}" not found'}
        return Answer(status | {"details": {"kind": kind, "name": name}}, 404)

    serve(stub, lacking, answer)
    (tmp_path / "hub").write_text(json.dumps(stub.config()))
    words = ["get", "secret/key", "-s", "members", "--ignore-not-found", "--kubeconfig", "hub"]
    result = musterctl(*words).expect(
        1, '"broken-impersonator" not found on the control plane', '"removed" not found on the'
    )
    assert "doctor broken" in result.stderr and "working" not in result.stderr


def test_permission_for_the_proxy_is_enough_for_a_named_member(stub, musterctl, tmp_path):
    serve(stub, ["edge"])
    forbidden, usual = Answer({"kind": "Status", "message": "forbidden"}, 403), stub.answer
    stub.answer = lambda call: (
        forbidden if call.path.startswith(CLUSTERS) and "/proxy" not in call.path else usual(call)
    )
    (tmp_path / "hub").write_text(json.dumps(stub.config()))
    words = ["get", "pods", "-s", "members", "--kubeconfig", "hub"]
    assert musterctl(*words, "-C", "edge").ok().stdout.count("edge") == 2
    musterctl(*words).expect(1, "forbidden", "name the members with -C")
    assert "edge/proxy" in musterctl("kubeconfig", "edge", "--kubeconfig", "hub").ok().stdout


def test_many_silent_members_hold_up_no_other(stub, musterctl, tmp_path):
    silent, over = [f"edge-{n:02}" for n in range(40)], threading.Event()

    def answer(member, path):
        if member in silent:
            over.wait(120)
        if member == "refusing":
            return Answer({"kind": "Status", "message": "no\x1b[2J"}, 403)
        return healthy(member, path)

    stub.socket.listen(256)
    serve(stub, [*silent, "refusing", "working"], answer)
    (tmp_path / "hub").write_text(json.dumps(stub.config()))
    result = musterctl("get", "pods", "-s", "members", "--timeout=6s", "--kubeconfig", "hub")
    over.set()
    result.expect(1, *(f"{name}: the member did not answer within 6s" for name in silent))
    assert "refusing" in result.stderr and "\x1b" not in result.stderr
    assert result.stdout.count("working") == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["get", "pods", "pod/a"], "cannot be mixed"),
        (["get", "pods,"], "a kind is empty"),
        (["get", "pod/"], "not a valid name"),
        (["get", "pods", ".."], "not a valid name"),
        (["get", "pods", "a", "--field-selector", "a=b"], "cannot be combined"),
        (["get", "pods", "-n", "a/b"], "the namespace"),
        (["get", "pods", "-s", "members", "-C", "*"], "the cluster name"),
        (["get", "pods", "--timeout", "0s"], "above zero"),
        (["kubeconfig", "../a"], "the cluster name"),
    ],
)
def test_bad_input_sends_nothing(stub, musterctl, tmp_path, words, cause):
    (tmp_path / "hub").write_text(json.dumps(stub.config()))
    musterctl(*words, "--kubeconfig", "hub").expect(2, cause)
    assert not stub.calls


def test_kubectl_is_the_same_caller_from_any_directory(stub, musterctl, plugin, tmp_path):
    serve(stub, ["edge"])
    (tmp_path / "token").write_text("old")
    for file in ("alice.crt", "alice.key"):
        (tmp_path / file).write_text(stub.pki.pem(file))
    (tmp_path / "elsewhere").mkdir()
    kubectl = Program("kubectl", tmp_path / "elsewhere")
    jwt = "e30.eyJleHAiOjQxMDI0NDQ4MDB9.c2ln"  # It expires in 2100.
    oidc = {"idp-issuer-url": stub.url, "client-id": "c", "id-token": jwt, "refresh-token": "r"}
    acting = {"as": "bob: #x", "as-uid": "7", "as-groups": ["g"], "as-user-extra": {"k": ["v"]}}
    headers = ["Authorization", *(f"Impersonate-{h}" for h in ("User", "Uid", "Group", "Extra-K"))]
    for user, expected in [
        (plugin, ["", "Bearer from-exec"]),
        ({"tokenFile": "token"}, ["", "Bearer rotated"]),
        ({"client-certificate": "alice.crt", "client-key": "alice.key"}, ["alice"]),
        (stub.pki.user("bob"), ["bob"]),
        ({"auth-provider": {"name": "oidc", "config": oidc}}, ["", f"Bearer {jwt}"]),
        ({"token": "t"} | acting, ["", "Bearer t", "bob: #x", "7", "g", "v"]),
    ]:
        config = stub.config(user, tls_server_name="api.example.test")
        (tmp_path / "hub").write_text(json.dumps(config))
        (tmp_path / "token").write_text("old")
        printed = musterctl("kubeconfig", "edge", "-n", "shop", "--kubeconfig", "hub").ok()
        assert ("client-key-data" in printed.stdout) == ("client-key-data" in user)
        assert ("refresh token" in printed.stderr) == ("auth-provider" in user)
        assert "token: old" not in printed.stdout
        (tmp_path / "token").write_text("rotated")
        (tmp_path / "elsewhere/edge").write_text(printed.stdout)
        path = f"{CLUSTERS}/edge/proxy/api"
        kubectl("--kubeconfig", "edge", "get", "--raw", path).ok()
        call = stub.calls[-1]
        assert (call.path, call.server_name) == (path, "api.example.test")
        assert [call.client, *filter(None, map(call.headers.get, headers))] == expected
    view = kubectl("--kubeconfig", "edge", "config", "view", "-o", "json").ok().json()
    assert view["clusters"][0]["cluster"]["server"] == f"{stub.url}{CLUSTERS}/edge/proxy"
    assert view["contexts"][0]["context"]["namespace"] == "shop"


def test_kubectl_goes_through_the_same_proxy_url(stub, musterctl, tmp_path):
    serve(stub, ["edge"])
    behind = f"127.0.0.1:{closed_port()}"
    with Relay(SimpleNamespace(server=stub.url), is_proxy=True) as proxy:
        config = stub.config(server=f"https://{behind}/", proxy_url=f"http://{proxy.address}")
        (tmp_path / "hub").write_text(json.dumps(config))
        printed = musterctl("kubeconfig", "edge", "--kubeconfig", "hub").ok()
        (tmp_path / "edge").write_text(printed.stdout)
        proxy.requests.clear()
        Program("kubectl", tmp_path)("--kubeconfig", "edge", "api-versions").ok()
        assert {request.split()[1] for request in proxy.requests} == {behind}
    assert stub.calls[-1].path.startswith(f"{CLUSTERS}/edge/proxy/api")


def test_kubeconfig_says_what_stands_in_the_way(stub, musterctl, tmp_path):
    down = Answer({"kind": "Status", "message": "connection refused"}, 503)
    serve(stub, ["edge"], lambda *_: down)
    (tmp_path / "hub").write_text(json.dumps(stub.config()))
    result = musterctl("kubeconfig", "edge", "--kubeconfig", "hub", "-o", "json")
    report = result.expect(1, "proxy cannot reach the member: connection refused").json()
    assert report["reachable"] is False and report["server"] in report["kubeconfig"]
    typo = musterctl("kubeconfig", "typo", "--kubeconfig", "hub")
    assert typo.expect(1, "Cluster typo: not found").stdout == ""
