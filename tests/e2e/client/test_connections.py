"""Kubeconfigs and connections. A label such as d1 in a test's name identifies a field report."""

import base64
import json
import sys
import time

import pytest

from harness import eventually
from harness.front import Front
from harness.lifecycle import (
    admin_token,
    assert_back_to,
    files,
    is_ready,
    propagate,
    state,
    write_kubeconfig,
)
from harness.relay import Relay, closed_port


def join(musterctl, hub, kubeconfig, *flags, **options):
    words = ["join", "member1", *files(hub), "--cluster-kubeconfig", kubeconfig, *flags]
    return musterctl(*words, **options)


def test_d1_paths_are_relative_to_the_kubeconfig(hub, member1, musterctl, tmp_path):
    (tmp_path / "kube/pki").mkdir(parents=True)
    user = member1.config()["users"][0]["user"]
    (tmp_path / "kube/pki/ca.crt").write_text(member1.ca)
    (tmp_path / "kube/me.crt").write_bytes(base64.b64decode(user["client-certificate-data"]))
    by_path = {"client-certificate": str(tmp_path / "kube/me.crt"), "client-key": "pki/me.key"}
    config = write_kubeconfig(
        tmp_path / "kube/config",
        member1,
        by_path,
        certificate_authority="pki/ca.crt",
        certificate_authority_data=None,
    )
    join(musterctl, hub, config).expect(2, str(tmp_path / "kube/pki/me.key"))
    (tmp_path / "kube/pki/me.key").write_bytes(base64.b64decode(user["client-key-data"]))
    join(musterctl, hub, config).ok()


def test_d2_the_first_file_in_kubeconfig_wins(hub, member1, musterctl, tmp_path):
    second = hub.config()
    second["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{closed_port()}"
    second["current-context"] = "elsewhere"
    (tmp_path / "second").write_text(json.dumps(second))
    command = ["join", "member1", "--cluster-kubeconfig", member1.kubeconfig]
    musterctl(*command, env={"KUBECONFIG": f"second:{hub.kubeconfig}"}).expect(2, "elsewhere")
    musterctl(*command, env={"KUBECONFIG": f"{hub.kubeconfig}:second"}).ok()


PLUGIN = """
import base64, datetime, json, pathlib, sys
expiry = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=3)
runs = pathlib.Path(sys.argv[1])
runs.write_text(runs.read_text() + "x")
user = json.loads(pathlib.Path(sys.argv[3 if pathlib.Path("switched").exists() else 2]).read_text())
print(json.dumps({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
  "status": {"expirationTimestamp": expiry.isoformat(),
             "clientCertificateData": base64.b64decode(user["client-certificate-data"]).decode(),
             "clientKeyData": base64.b64decode(user["client-key-data"]).decode()}}))
"""


def test_d3_an_exec_plugins_certificate_is_renewed(
    fleet, hub, member1, member2, musterctl, tmp_path
):
    """Once the file `switched` exists, the plugin returns a certificate that the control plane does
    not trust. A 401 therefore shows that `join` has run the plugin again and used the result.
    """
    fleet.join(member1)
    for api in (hub, member2):
        (tmp_path / api.name).write_text(json.dumps(api.config()["users"][0]["user"]))
    (tmp_path / "runs").write_text("")
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"}
    plugin |= {"command": sys.executable, "args": ["-c", PLUGIN, "runs", "karmada", "member2"]}
    config = write_kubeconfig(tmp_path / "exec", hub, {"exec": plugin})
    fleet.stop("member1-controllers")
    member1.delete("Secret", "karmada-impersonator", "karmada-cluster")
    hub.delete("Secret", "member1-impersonator", "karmada-cluster")

    running = musterctl.start("join", "member1", *files(hub, member1), "--kubeconfig", config)
    running.wait_for("no token has been put")
    (tmp_path / "switched").touch()
    expiry = (tmp_path / "runs").stat().st_mtime + 4
    eventually(lambda: time.time() > expiry, "the expiry")
    fleet.start("member1-controllers")
    running.wait().expect(1, "401")
    assert len((tmp_path / "runs").read_text()) > 1


def test_d4_a_proxy_is_used_and_recorded(hub, member1, musterctl, tmp_path):
    behind = f"127.0.0.1:{closed_port()}"
    with Relay(member1, is_proxy=True) as proxy:
        url = f"http://{proxy.address}"
        config = write_kubeconfig(
            tmp_path / "k", member1, server=f"https://{behind}", proxy_url=url
        )
        join(musterctl, hub, config).ok()
        assert hub.get("Cluster", "member1")["spec"]["proxyURL"] == url
        propagate(hub, member1)
        assert {request.split()[1] for request in proxy.requests} == {behind}


def test_d5_an_insecure_member_leaves_the_rest_verified(hub, member1, musterctl, tmp_path):
    config = write_kubeconfig(
        tmp_path / "k", member1, insecure_skip_tls_verify=True, certificate_authority_data=None
    )
    wrong_ca = base64.b64encode(member1.ca.encode()).decode()
    untrusted = write_kubeconfig(tmp_path / "hub", hub, certificate_authority_data=wrong_ca)
    join(musterctl, hub, config, "--kubeconfig", untrusted).expect(
        1, "control plane", "certificate"
    )
    join(musterctl, hub, config).ok()
    assert hub.get("Cluster", "member1")["spec"]["insecureSkipTLSVerification"] is True
    assert is_ready(hub, "member1")


def test_d6_tls_server_name_is_verified(hub, member1, musterctl, tmp_path):
    with Relay(member1, host="127.0.0.9") as relay:
        server = f"https://{relay.address}"
        config = write_kubeconfig(
            tmp_path / "k", member1, server=server, tls_server_name="wrong.test"
        )
        join(musterctl, hub, config).expect(1, "wrong.test", "localhost")
        assert not hub.list("Cluster")
        write_kubeconfig(config, member1, server=server, tls_server_name="localhost")
        join(musterctl, hub, config).ok()
        assert is_ready(hub, "member1")


def public_front(member, pki, tmp_path):
    """Returns a proxy whose certificate is signed by `other-ca`, and a kubeconfig with no CA."""
    front = Front(member)
    front.identity.load_cert_chain(pki.folder / "other-server.crt", pki.folder / "other-server.key")
    user = {"token": admin_token(member, "operator")}
    fields = {"server": front.url, "certificate_authority_data": None}
    return front, write_kubeconfig(tmp_path / "k", member, user, **fields)


@pytest.mark.parametrize("named_by", ["kubeconfig", "flag"])
def test_f15_a_publicly_trusted_member_joins(
    fleet, hub, member1, musterctl, pki, tmp_path, named_by
):
    def stored():
        return hub.get("Secret", "member1", "karmada-cluster")["data"]

    # The core trusts only this machine's root CAs, which do not include `other-ca`. While the core
    # is stopped, `join` itself probes the member with the stored Secret.
    fleet.stop("core")
    musterctl.env["SSL_CERT_FILE"] = str(pki.folder / "other-ca.crt")
    front, config = public_front(member1, pki, tmp_path)
    way = [config]
    if named_by == "flag":
        way = [member1.kubeconfig, f"--cluster-api-endpoint={front.url}"]
    with front:
        join(musterctl, hub, *way).ok()
        assert is_ready(hub, "member1") and stored()["caBundle"] == ""
        again = join(musterctl, hub, *way, "-o", "json").ok().json()
        assert "Secret" not in {step["kind"] for step in again["steps"]}
        musterctl("rotate", "member1", *files(hub), "--wait=0").ok()
        assert stored()["caBundle"] == ""


@pytest.mark.parametrize("status", [401, 403])
def test_f15_a_proxy_that_refuses_the_token_gets_no_cluster(
    fleet, hub, member1, musterctl, tmp_path, status
):
    own = admin_token(member1, "operator")
    refusal = f"HTTP/1.1 {status} No\r\nContent-Length: 0\r\n\r\n".encode()
    before = state(fleet)
    with Front(member1) as front:
        front.answer = lambda sent: (
            refusal if b"Bearer " in sent and own.encode() not in sent else None
        )
        config = write_kubeconfig(tmp_path / "k", member1, {"token": own}, server=front.url)
        result = join(musterctl, hub, config, "-o", "json")
        result.expect(1, str(status), "ServiceAccount tokens", "--cluster-api-endpoint")
        assert "Cluster" not in {step["kind"] for step in result.json()["steps"]}
        assert_back_to(fleet, before)
        join(musterctl, hub, config, f"--cluster-api-endpoint={member1.server}").ok()

        stored = hub.get("Secret", "member1", "karmada-cluster")
        join(musterctl, hub, config, f"--cluster-api-endpoint={front.url}").expect(1, str(status))
        assert hub.get("Cluster", "member1")["spec"]["apiEndpoint"] == member1.server
        assert hub.get("Secret", "member1", "karmada-cluster") == stored
