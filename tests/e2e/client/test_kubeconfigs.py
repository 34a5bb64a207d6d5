"""kubectl and musterctl must send equivalent requests to a stub server for the same kubeconfig."""

import re

import pytest

from harness.kubeconfigs import SAVED, bare, generated, to_yaml
from harness.stub import b64

BETA, V1 = "client.authentication.k8s.io/v1beta1", "client.authentication.k8s.io/v1"


def credential(version=BETA, **status):
    status = status or {"token": "issued", "expirationTimestamp": "2099-01-01T00:00:00Z"}
    return {"kind": "ExecCredential", "apiVersion": version, "spec": {}, "status": status}


def plugin(command, args="", **fields):
    return {"exec": {"apiVersion": BETA, "command": command, "args": args.split(), **fields}}


def vendor(name, stub, home):
    """Returns the parts of a vendor's kubeconfig: the names of the context, cluster and user, then
    the user's fields, and then the cluster's fields.
    """
    arn = "arn:aws:eks:eu-west-1:012345678901:cluster/shop"
    teleport = [
        {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "a", "n": [1]}},
        {"name": "teleport.kube.name", "extension": "shop"},
    ]
    modern = {"env": None, "interactiveMode": "IfAvailable", "provideClusterInfo": False}
    profile = [{"name": "AWS_PROFILE", "value": "shop"}]
    hint = "\nInstall it by following\n  https://example.test/install\n"
    return {
        "eks": (
            [arn] * 3,
            plugin("aws", "--region eu-west-1 eks get-token --cluster-name shop", env=profile),
            {},
        ),
        "gke": (
            ["gke_shop-1234_europe-west1_shop"] * 3,
            plugin("gke-gcloud-auth-plugin", installHint=hint, provideClusterInfo=True),
            {},
        ),
        "aks": (
            ["shop", "shop", "clusterUser_group_shop"],
            plugin("kubelogin", "get-token --login devicecode --server-id 6dae42f8-43", **modern),
            {},
        ),
        "aks-local": (
            ["shop-admin", "shop", "clusterAdmin_group_shop"],
            stub.pki.user("alice") | {"token": "0123456789abcdef" * 8},
            {},
        ),
        "openshift": (
            ["shop/api-a-test:6443/kube:admin", "api-a-test:6443", "kube:admin/api-a-test:6443"],
            {"token": "sha256~Ab_c-d"},
            {"insecure_skip_tls_verify": True, "certificate_authority_data": None},
        ),
        "rancher": (
            ["shop"] * 3,
            {"token": "kubeconfig-u-abcde:fghij"},
            {"server": f"{stub.url}/k8s/clusters/c-m-abcd1234"},
        ),
        "k3s": (
            ["default"] * 3,
            stub.pki.user("bob")
            | {"client-certificate-data": b64(stub.pki.pem("bob.crt") + stub.pki.pem("ca.crt"))},
            {},
        ),
        "kind": (["kind-kind"] * 3, stub.pki.user("alice"), {}),
        "teleport": (
            ["teleport.test-shop", "teleport.test", "teleport.test-shop"],
            plugin(f"{home}/bin/tsh", "kube credentials --kube-cluster=shop", **modern),
            {"tls_server_name": "api.example.test", "extensions": teleport},
        ),
    }[name]


@pytest.mark.parametrize(
    "name", ["eks", "gke", "aks", "aks-local", "openshift", "rancher", "k3s", "kind", "teleport"]
)
def test_a_vendors_file(name, clients, stub, pki, tmp_path):
    (context, cluster, user), credentials, fields = vendor(name, stub, tmp_path)
    config = stub.config(credentials, **fields) | {"preferences": {}, "current-context": context}
    config["clusters"][0]["name"], config["users"][0]["name"] = cluster, user
    config["contexts"] = [{"context": {"cluster": cluster, "user": user}, "name": context}]
    if "exec" in credentials:
        pair = {"clientCertificateData": pki.pem("bob.crt"), "clientKeyData": pki.pem("bob.key")}
        program = credentials["exec"]["command"].split("/")[-1]
        clients.install(f"bin/{program}", credential(**(pair if name == "teleport" else {})))
    seen = clients.agree(clients.write(config))
    assert seen["client"] or seen["authorization"]
    assert bool(seen["plugin"]) == ("exec" in credentials)


@pytest.mark.parametrize("first", [0, 20, 40])
def test_generated_files(first, clients, stub):
    read = 0
    for seed in range(first, first + 20):
        print("seed", seed)
        files = [clients.write(text, f"kube/{n}") for n, text in enumerate(generated(seed, stub))]
        if clients.agree(*files):
            read += 1
        else:
            assert re.search(r"kube/\d:\d+: |kube/\d: .*line \d+: ", clients.said.stderr)
    assert read >= 8


def test_however_a_file_is_saved(clients, stub):
    config = stub.config(server=f"{stub.url}/a")
    config["contexts"][0]["name"] = config["current-context"] = "zürich-東京-🚀"
    for name, save in SAVED.items():
        print(name)
        assert clients.agree(clients.write(save(to_yaml(config, bare))))["prefix"] == "/a"


# Each snippet replaces the line `token: sesame`, which is indented by four spaces. `with_user`
# defines the YAML anchors `text` and `map` earlier in the file.
READ = {
    "alias": "token: *text",
    "merge": "<<: *map",
    "merge, then a key": "<<: *map\n    token: own",
    "a key, then a merge": "token: own\n    <<: *map",
    "several merges": "<<: [*map, {token: second, as: ann}]",
    "a key twice": "token: first\n    token: last",
    "folded": "token: >-\n      folded",
    "continued": 'token: "con\\\n      tinued"',
    "next line": "token:\n      below",
    "tab": "token:\tsesame\t",
    "tags": "token: !!str 123\n    as: !own ann",
    "escapes": 'token: "\\x61\\u0062"',
    "explicit key": "? token\n    : sesame",
    "nearly numbers": "token: 1.2.3\n    as: 12:30\n    as-groups: [1e, 0x, 2024-01-31, yEs, =]",
    "nulls": "token: sesame\n    as: ~\n    as-groups:\n    exec: null",
    "unknown keys": "token: sesame\n    Token: no\n    as_groups: {1: 2}",
    "flow, last comma": "token: sesame\n    as: ann\n    as-groups: [a:b, c#d, ]",
    "a token file wins": "token: inline\n    tokenFile: token",
    "a lost token file": "token: inline\n    tokenFile: none",
    "relative files": "client-certificate: ../alice.crt\n    client-key: ../alice.key",
    "a key alone": "token: sesame\n    client-key: none",
    "basic": "username: ann\n    password: 'p:é'",
    "extra": "token: t\n    as: é\n    as-uid: '7'\n    as-user-extra: {a.io/é: [x, z]}",
    "static before exec": f"token: t\n    exec: {{command: none, apiVersion: {BETA}}}",
}
# A no-break space makes the first line a plain scalar, so the parser fails on the second line.
NO_BREAK_SPACE = "token:\u00a0sesame\n    as: ann"
REFUSED = {
    "token: 123456": "must be a string",
    "token: no": "must be a string",
    "token: 1e3": "must be a string",
    "token: *nothing": "anchor",
    "token: a: b": "not valid YAML",
    "token: ses\x1bame": "control character",
    "token: @sesame": "not valid YAML",
    "token: [a]": "must be a string",
    "token: .inf": "finite",
    "\ttoken: sesame": "illegal map value (column 11)",
    NO_BREAK_SPACE: "illegal map value (column 7)",
    "```": "unknown token (column 5)",
    "<<: *text": "takes a map",
    "tokenFile: none": "no such file",
    "client-key-data: '!'": "not base64",
    "as-groups: ann": "must be a list",
    "extensions: {}": "must be a list",
    "auth-provider: {name: gcp}": "gke-gcloud-auth-plugin",
    "auth-provider: {name: oidc, config: {client-id: a}}": "no idp-issuer-url",
    "auth-provider: {name: oidc, config: {client-id: 1}}": "must be a string",
    f"exec: {{command: a, apiVersion: {V1}}}": "interactiveMode",
    f"exec: {{command: a, apiVersion: {V1}alpha1}}": "not supported",
}


def with_user(stub, fields):
    anchors = "x: [&text aliased, &map {token: merged}]\n"
    return anchors + to_yaml(stub.config(), bare).replace("token: sesame", fields)


def test_what_kubectl_reads(clients, stub, pki):
    clients.write("from-file\n", "kube/token")
    for file in ("alice.crt", "alice.key"):
        clients.write(pki.pem(file), file)
    for name, fields in READ.items():
        print(name)
        assert clients.agree(clients.write(with_user(stub, fields)))


def test_what_kubectl_refuses_gets_its_file_line_and_cause(clients, stub):
    line = with_user(stub, "HERE").split("HERE")[0].count("\n") + 1
    for fields, cause in REFUSED.items():
        print(fields)
        path = clients.write(with_user(stub, fields))
        assert not clients.agree(path)
        clients.said.expect(2, str(path), cause)
        reported = line + 1 if fields == NO_BREAK_SPACE else line
        assert re.search(rf"(config:|line ){reported}: ", clients.said.stderr), clients.said


def test_a_clusters_fields(clients, stub, pki):
    bundle = "# roots\n" + pki.pem("other-ca.crt") + pki.pem("ca.crt").replace("\n", "\r\n")
    damaged = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    wrapped = "\n".join(re.findall(".{1,64}", pki.data("ca.crt")))
    clients.write(bundle, "kube/ca.pem")
    by_file = {"certificate_authority": "ca.pem", "certificate_authority_data": None}
    for is_read, fields in [
        (True, {"server": f"{stub.url}/"}),
        (True, {"server": f"{stub.url}/a/b/?timeout=5s#c"}),
        (True, {"server": stub.url.replace("https", "HTTPS")}),
        (True, {"certificate_authority_data": wrapped}),
        (True, {"certificate_authority_data": pki.data("server.crt")}),
        (True, {"certificate_authority_data": b64(damaged + pki.pem("ca.crt"))}),
        (True, {"server": stub.url.replace("//", "//ann:se%3Acret@")}),
        (True, by_file),
        (False, {"certificate_authority_data": b64(damaged)}),
        (True, {"disable_compression": "yes", "proxy_url": ""}),
        (False, by_file | {"insecure_skip_tls_verify": True}),
        (False, {"certificate_authority": "ca.pem"}),
        (False, {"certificate_authority_data": pki.data("other-ca.crt")}),
        (False, {"certificate_authority_data": None}),
        (False, {"tls_server_name": "other.example.test"}),
        (False, {"proxy_url": clients.nowhere}),
    ]:
        print(fields)
        assert bool(clients.agree(clients.write(stub.config(**fields)))) == is_read
        assert "cret" not in clients.said.stderr


def test_a_plugins_input_and_output(clients, stub):
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"a": [1, "b"]}}
    user = plugin("./login", apiVersion=V1, interactiveMode="Never", provideClusterInfo=True)
    user["exec"]["args"] = ["a b", "$HOME", "", "é"]
    user["exec"]["env"] = [{"name": "X_A", "value": "first"}, {"name": "X_A", "value": "a=b"}]
    fields = {"extensions": [extension], "tls_server_name": "api.example.test"}
    path = clients.write(stub.config(user, disable_compression=True, **fields))
    for is_read, output in [
        (True, credential(V1)),
        (True, to_yaml(credential(V1))),
        (True, {"apiVersion": V1, "status": {"token": "issued"}}),
        (False, credential(BETA)),
        (False, credential(V1) | {"kind": "Secret"}),
        (False, credential(V1, token="")),
        (False, credential(V1, token="issued", expirationTimestamp="soon")),
        (False, credential(V1, clientKeyData="issued")),
        (False, "Please sign in: issued"),
    ]:
        print(output)
        clients.install("kube/login", output)
        assert bool(clients.agree(path)) == is_read
        assert "issued" not in clients.said.stderr
