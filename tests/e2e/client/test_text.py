"""musterctl escapes untrusted text, trusts only the kubeconfig's CA, and prints no secrets."""

import base64
import contextlib
import json
import re
import subprocess

import pytest

from harness import eventually
from harness.lifecycle import files, is_ready, plain, propagate, pull_files, write_kubeconfig
from harness.relay import Relay
from harness.stub import Answer, Stub, as_control_plane, b64, cluster_list

NASTY = "a\x1b]0;title\x07\x1b[2J\x9b1m\u202e\r\nerror: forged"
TOKEN, PIN = "abcdef.0123456789abcdef", "sha256:" + "0" * 64


def is_harmless(text):
    return not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|^error: forged", text, re.MULTILINE)


def test_a_servers_words_cannot_reach_the_terminal(clients, stub, musterctl):
    get = ["get", "clusters", "-v=9", "--kubeconfig", clients.write(stub.config())]
    ready = {"type": "Ready", "status": "False", "reason": NASTY, "message": NASTY}
    cluster = {
        "metadata": {"name": NASTY, "labels": {NASTY: NASTY}},
        "spec": {"syncMode": NASTY, "apiEndpoint": NASTY, "zones": [NASTY]},
        "status": {"kubernetesVersion": NASTY, "conditions": [ready]},
    }
    stub.answer = lambda _: cluster_list(cluster)
    for form in ("wide", "name", "json", "custom-columns=A:.spec.syncMode"):
        listed = musterctl(*get, "-o", form, *["--show-labels"] * (form == "wide")).ok()
        assert "forged" in listed.stdout and is_harmless(listed.stdout), listed
    for body in ({"kind": "Status", "message": NASTY}, [NASTY.encode() + b"\xff"]):
        stub.answer = lambda _, body=body: Answer(body, 403)
        assert is_harmless(musterctl(*get).expect(1, "forged").stderr)


def test_a_name_or_selector_cannot_alter_a_request(clients, stub, musterctl):
    get = ["get", "clusters", "--kubeconfig", clients.write(stub.config())]
    for name in ("..", "a/b", "%2e%2e", "", "a?watch=true", "a#b", "a\r\nX: y"):
        musterctl(*get, name).expect(2)
    musterctl(*get, "-l", "a=b&watch=true").expect(2)
    assert not stub.calls

    stub.answer = lambda call: cluster_list(**{"continue": "" if "&" in call.path else "a&b=#"})
    musterctl(*get).ok()
    assert stub.calls.pop().path.endswith("&continue=a%26b%3D%23")


def test_only_the_kubeconfigs_ca_is_trusted(clients, stub, pki, musterctl):
    """A system root CA has signed the certificate of the server, which also acts as the proxy.
    musterctl may trust that CA only if the kubeconfig has no CA of its own.
    """
    roots = clients.write(pki.pem("other-ca.crt"), "roots/ca.pem")
    subprocess.run(["openssl", "rehash", roots.parent], check=True)
    system = {"SSL_CERT_FILE": roots, "SSL_CERT_DIR": roots.parent}
    with Stub(pki, "other-server") as other:
        for fields in ({"server": other.url}, {"proxy_url": other.url}):
            get = ["get", "clusters", "--kubeconfig", clients.write(stub.config(**fields))]
            musterctl(*get, env=system).expect(1, "not trusted")
            assert not other.calls
            clients.write(stub.config(**fields, certificate_authority_data=None))
            musterctl(*get, env=system)
            assert other.calls
            other.calls.clear()


def test_credentials_follow_no_redirect_and_no_error_repeats_them(clients, stub, pki, musterctl):
    get = ["get", "clusters", "-v=9", "--kubeconfig", clients.write(stub.config())]
    with Stub(pki) as other:
        for status in (301, 302, 303, 307, 308):
            stub.answer = lambda _, code=status: Answer({}, code, {"Location": other.url})
            musterctl(*get).expect(1, "redirects are not followed")
        assert not other.calls
    stub.answer = lambda call: Answer([f"bad {call.headers['Authorization']}".encode()], 400)
    assert "sesame" not in musterctl(*get).expect(1, "bad Bearer ***").stderr


def test_a_proxys_password_is_in_no_error(clients, stub, musterctl):
    proxy = clients.nowhere.replace("http://", "://me:hunter2@")
    config = clients.write(stub.config(server="https://api.example.test"))
    for scheme in ("http", "https", "socks5", "ftp"):
        get = ["get", "clusters", "-v=9", "--kubeconfig", config]
        failed = musterctl(*get, env={"HTTPS_PROXY": scheme + proxy})
        assert "proxy" in failed.stderr and "hunter2" not in failed.stderr, failed


def test_the_bootstrap_token_goes_only_to_a_verified_server(member1, stub, musterctl):
    info = json.dumps(stub.config())
    forged = {"data": {"kubeconfig": info, "jws-kubeconfig-abcdef": "e30..x"}}
    stub.answer = lambda call: (
        Answer(forged) if "cluster-info" in call.path else as_control_plane(call)
    )
    words = ["register", stub.url, "--token", TOKEN, "--kubeconfig", member1.kubeconfig]
    musterctl(*words, "--discovery-token-unsafe-skip-ca-verification").expect(1, "signature")
    assert stub.calls
    assert not any(TOKEN[7:] in f"{call.path}{call.headers}{call.body}" for call in stub.calls)


def test_where_register_takes_its_token_from(clients, stub, musterctl):
    """If `register` accepts the token, its next error is about the kubeconfig named `missing`."""
    rest = ["--discovery-token-ca-cert-hash", PIN, "--kubeconfig", "missing"]
    variable = "MUSTERCTL_BOOTSTRAP_TOKEN"

    def register(said, *flags, address=stub.url, **options):
        result = musterctl("register", address, *rest, *flags, **options).expect(2, said)
        assert TOKEN[7:] not in result.stderr

    for saved in (f"{TOKEN}\n".encode(), f"{TOKEN}\r\n".encode("utf-16")):
        register("missing", "--token-file", clients.write(saved, "token"), env={variable: "bad"})
    register("missing", "--token-file", "-", stdin=TOKEN)
    register("missing", env={variable: f"{TOKEN}\n"})
    register(variable)
    register("does not have the form", env={variable: TOKEN + "x"})
    register("token: the bootstrap token", "--token-file", clients.write(f"{TOKEN} x", "token"))
    register("no such file", "--token-file", "none")
    register("both given", "--token-file", "token", "--token", TOKEN)
    register("was given a token", "--token-file", TOKEN)
    register("a token stands where", address=TOKEN, env={variable: TOKEN})
    assert TOKEN[7:] not in musterctl(TOKEN).expect(2, "unknown command").stderr


def test_a_printed_command_quotes_a_name_that_its_requester_chose(fleet, hub, tmp_path):
    subject = "/O=system:karmada:agents/CN=system:karmada:agent:a"
    words = ["openssl", "req", "-new", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    words += ["-nodes", "-keyout", tmp_path / "key", "-subj", subject]
    pem = subprocess.run(words, check=True, capture_output=True, text=True).stdout
    spec = {"request": b64(pem), "signerName": "kubernetes.io/kube-apiserver-client"}
    spec["usages"] = ["client auth", "digital signature"]
    request = {"apiVersion": "certificates.k8s.io/v1", "kind": "CertificateSigningRequest"}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole"}
    hub.create(
        {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding"}
        | {"metadata": {"name": "ann"}, "subjects": [{"kind": "User", "name": "ann"}]}
        | {"roleRef": role | {"name": "system:node-bootstrapper"}}
    )
    path = hub.resource("CertificateSigningRequest").path()
    body = request | {"metadata": {"name": "--all; echo $HOME"}, "spec": spec}
    eventually(lambda: hub.request("POST", path, body, impersonate_user="ann"), "ann's request")
    log = fleet.folder / "logs/core.log"
    eventually(lambda: "approve 'csr/--all; echo $HOME'" in log.read_text(), "the core's advice")


def secrets_of(fleet):
    """Returns the keys and tokens in every cluster's Secrets and administrator's kubeconfig."""
    found = set()
    for api in fleet.clusters:
        found.add(api.config()["users"][0]["user"]["client-key-data"])
        for secret in api.list("Secret"):
            data = secret.get("data", {})
            found |= {data[key] for key in ("token", "token-secret", "password") if key in data}
            stored = base64.b64decode(data.get("karmada-kubeconfig", "")).decode()
            found |= set(re.findall(r"client-key-data: (\S+)", stored))
    return {base64.b64decode(secret).decode() for secret in found}


def spellings(secret):
    """Returns a distinctive part of the secret, in plain text and in base64. There are three base64
    forms, because the encoding depends on the part's offset in the encoded text.
    """
    piece = secret.splitlines()[2] if secret.startswith("-----") else secret[-24:]
    return [piece, *(b64(piece[skip:])[:-4] for skip in range(3))]


@pytest.mark.core_args("-v=9")
@pytest.mark.agent_args("-v=9")
def test_no_output_holds_a_secret(fleet, hub, member1, member2, musterctl, tmp_path):
    outputs, secrets = {}, {"proxy-password-1234"}

    def run(*words, codes=(0,)):
        result = musterctl(*words, "-v=9")
        assert result.code in codes and "GET https://" in result.stderr, result
        outputs[result.command] = result.stdout + result.stderr

    def rehearse_and_run(*words):
        run(*words, "--dry-run")
        run(*words, "--dry-run", "-o", "json")
        run(*words, "-o", "json")
        secrets.update(secrets_of(fleet))

    register = fleet.register_args(member2)
    at = register.index("--token")
    (tmp_path / "token").write_text(token := register[at + 1])
    register[at : at + 2] = ["--token-file", "token"]
    with Relay(member1, is_proxy=True) as proxy:
        url = f"http://me:proxy-password-1234@{proxy.address}"
        proxied = write_kubeconfig(tmp_path / "proxied", member1, proxy_url=url)
        rehearse_and_run("join", "member1", *files(hub), "--cluster-kubeconfig", proxied)
        rehearse_and_run(*register, "--proxy-server-address", url)
        assert is_ready(hub, "member2")
        propagate(hub, member1, member2)
        selector = {"apiVersion": "v1", "kind": "Secret", "name": "web"}
        added = [{"op": "add", "path": "/spec/resourceSelectors/-", "value": selector}]
        hub.patch("PropagationPolicy", "web", added, "shop")
        hub.create(plain("Secret", "web", "shop", stringData={"password": "application-secret-1"}))
        eventually(lambda: all(m.get("Secret", "web", "shop") for m in fleet.members), "its copies")
        secrets |= secrets_of(fleet)
        for path in fleet.folder.rglob("*"):
            # Reading fails for a folder, and for a file that is being replaced.
            with contextlib.suppress(OSError):
                if path.stat().st_mode & 0o077 and path.stat().st_size < 1 << 20:
                    assert not re.search(b"PRIVATE KEY|client-key-data", path.read_bytes()), path

        for form in (["-o", "text", *files(hub)], ["-o", "json", *files(hub)]):
            run("doctor", *form, codes=[0, 5])
            run(
                "doctor", "member2", *files(hub, member2), "--fix", "--dry-run", *form, codes=[0, 5]
            )
            run("why", "secret/web", "-n", "shop", *form)
            run("simulate", "outage", "member1", "--for=2m", *form, codes=[0, 5])
            run("drain", "member1", "--dry-run", *form, codes=[0, 1])
            run("rescue", "member1", "--dry-run", *form)
        for member in fleet.members:
            rehearse_and_run("rotate", member.name, *files(hub, member))
        run("get", "clusters", "-o", "wide", *files(hub))
        run("token", "list", "--ids-only", "-o", "json", *files(hub))
        run("token", "create", "--dry-run", "-o", "json", *files(hub))
        rehearse_and_run("token", "delete", token, *files(hub))
        refused = write_kubeconfig(tmp_path / "refused", hub, {"token": token})
        eventually(lambda: musterctl("get", "clusters", "--kubeconfig", refused).code)
        run("get", "clusters", "--kubeconfig", refused, codes=[1])
        rehearse_and_run("unjoin", "member1", *files(hub))
        rehearse_and_run("unregister", "member2", *pull_files(hub, member2))

    logs = {log.name: log.read_text() for log in fleet.logs()}
    assert "GET https://" in logs["core.log"] and "GET https://" in logs["member2-agent.log"]
    assert {token[7:], "application-secret-1"} < secrets and len(secrets) >= 11
    for source, text in (outputs | logs).items():
        assert "PRIVATE KEY" not in text, source
        for secret in secrets:
            assert not any(form in text for form in spellings(secret)), f"{source} shows {secret}"
