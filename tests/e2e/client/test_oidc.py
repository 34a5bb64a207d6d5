"""The `oidc` auth-provider, against an issuer that accepts each refresh token only once."""

import base64
import json
import time
import urllib.parse

import pytest

from harness import Program
from harness.stub import Answer, Stub, b64

CLIENT, SECRET = "my app", "s3cret:&=+"


def jwt(expiry, serial=0):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": expiry, "n": serial}).encode())
    return f"e30.{claims.decode().rstrip('=')}.signature"


class Issuer(Stub):
    def __init__(self, pki):
        super().__init__(pki, "other-server")
        self.answer = self.reply
        self.issued, self.reads_header = [], True
        self.endpoint = f"{self.url}/token/?p=shop"

    def reply(self, call):
        if call.path == "/realm/.well-known/openid-configuration":
            return Answer({"token_endpoint": self.endpoint})
        form = dict(urllib.parse.parse_qsl(call.body))
        client = [form.get("client_id"), form.get("client_secret")]
        if self.reads_header:
            basic = base64.b64decode(call.headers.get("Authorization", " ").split(" ")[1])
            client = [urllib.parse.unquote_plus(part) for part in basic.decode().split(":")]
        if form.get("refresh_token") != f"refresh+{len(self.issued)}":
            return Answer({"error": "invalid_grant", "error_description": call.body}, 400)
        if client != [CLIENT, SECRET] or call.path != "/token/?p=shop":
            return Answer({"error": "invalid_client"}, 401)
        self.issued.append(jwt(time.time() + 3600, len(self.issued)))
        tokens = {"id_token": self.issued[-1], "refresh_token": f"refresh+{len(self.issued)}"}
        return Answer({"access_token": "unused", "token_type": "Bearer", **tokens})

    def user(self, **changes):
        config = {
            "idp-issuer-url": f"{self.url}/realm/",
            "idp-certificate-authority-data": b64(self.pki.pem("other-ca.crt")),
            "client-id": CLIENT,
            "client-secret": SECRET,
            "id-token": jwt(1),
            "refresh-token": f"refresh+{len(self.issued)}",
        } | {key.replace("_", "-"): value for key, value in changes.items()}
        return {"auth-provider": {"name": "oidc", "config": config}}


@pytest.fixture
def issuer(pki):
    with Issuer(pki) as server:
        yield server


def test_a_token_that_lasts_is_used_as_it_is(clients, stub, issuer, pki):
    token = jwt(time.time() + 3600)
    path = clients.write(stub.config(issuer.user(id_token=token) | pki.user("alice")))
    before = path.read_bytes()
    seen = clients.agree(path)
    assert (seen["authorization"], seen["client"]) == (f"Bearer {token}", "alice")
    assert not issuer.calls and path.read_bytes() == before


@pytest.mark.parametrize("reads_header", [True, False])
def test_we_and_kubectl_go_on_from_each_others_tokens(reads_header, clients, stub, issuer):
    issuer.reads_header = reads_header
    config = stub.config(issuer.user(id_token=""))
    config["users"].append({"name": "other", "user": {"token": "kept"}})
    real = clients.write(config, "elsewhere/config")
    path = clients.home / "link"
    path.symlink_to(real)
    for count, client in enumerate([clients.ours, clients.theirs, clients.ours], 1):
        assert client(path)["authorization"] == f"Bearer {issuer.issued[-1]}"
        assert clients.agree(path)["authorization"] == f"Bearer {issuer.issued[-1]}"
        assert len(issuer.issued) == count
        real.write_text(real.read_text().replace(issuer.issued[-1], jwt(1)))
    assert path.is_symlink() and real.stat().st_mode & 0o777 == 0o600
    assert "token: kept" in real.read_text()
    assert not list(clients.home.rglob("*.lock"))


def test_commands_at_once_spend_the_refresh_token_once(clients, stub, issuer, musterctl):
    path = clients.write(stub.config(issuer.user()))
    running = [musterctl.start("get", "clusters", "-v=9", "--kubeconfig", path) for _ in range(4)]
    output = "".join(one.wait().ok().stderr for one in running)
    assert len(issuer.issued) == 1
    assert not any(word in output for word in (issuer.issued[0], "refresh+", "refresh%", "s3cret"))


def test_a_locked_file_is_left_alone_with_a_warning(clients, stub, issuer):
    path = clients.write(stub.config(issuer.user()))
    before, lock = path.read_bytes(), clients.write("", "kube/config.lock")
    assert clients.ours(path)["authorization"] == f"Bearer {issuer.issued[0]}"
    clients.said.expect(0, "not saved", str(lock))
    assert path.read_bytes() == before and lock.exists()


def test_a_failed_refresh_says_why_and_shows_no_secret(clients, stub, issuer, pki):
    def fails(cause, **changes):
        path = clients.write(stub.config(issuer.user(**changes)))
        before = path.read_bytes()
        assert not clients.ours(path)
        clients.said.expect(1, 'OIDC token of user "me"', cause)
        assert "spent" not in clients.said.stderr and "s3cret" not in clients.said.stderr
        assert path.read_bytes() == before

    fails("invalid_grant", refresh_token="spent")
    fails("no refresh-token", refresh_token="")
    issuer.calls.clear()
    fails("not trusted", idp_certificate_authority_data=pki.data("ca.crt"))
    assert not issuer.calls
    issuer.endpoint = clients.nowhere
    fails("must be https")


def test_a_printed_kubeconfig_has_the_refreshed_tokens(stub, issuer, musterctl, tmp_path):
    proxy = {"metadata": {"name": "edge"}, "resources": [{"name": "clusters/proxy"}]}
    stub.answer = lambda _: Answer(proxy)
    (tmp_path / "hub").write_text(json.dumps(stub.config(issuer.user())))
    printed = musterctl("kubeconfig", "edge", "--kubeconfig", "hub").ok()
    (refreshed,) = issuer.issued
    assert refreshed in printed.stdout and "refresh+" not in printed.stderr

    # With an expired ID token, kubectl needs every other field of the provider.
    (tmp_path / "edge").write_text(printed.stdout.replace(refreshed, jwt(1)))
    Program("kubectl", tmp_path)("--kubeconfig", "edge", "get", "--raw", "/version").ok()
    assert stub.calls[-1].headers["Authorization"] == f"Bearer {issuer.issued[1]}"
