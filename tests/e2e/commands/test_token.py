"""`token create`, `token list` and `token delete`."""

import base64
import json
import re

import pytest

from harness import Program, eventually
from harness.detaching import printed

CRD = "CustomResourceDefinition"
MARK = "musterctl.karmada.io/manifest"
GROUP = "system:bootstrappers:karmada:default-cluster-token"


@pytest.fixture
def token(musterctl, hub):
    return lambda *words: musterctl("token", *words, "--kubeconfig", hub.kubeconfig)


def stored(cluster):
    """The data of each token's Secret."""
    return [
        {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
        for secret in cluster.list("Secret", "kube-system")
        if secret["type"] == "bootstrap.kubernetes.io/token"
    ]


def test_a_token_is_created_listed_and_deleted(hub, token):
    assert token("list").ok().stdout == ""
    created = token("create", "-v").ok()
    name, secret = re.fullmatch(r"([a-z0-9]{6})\.([a-z0-9]{16})\n", created.stdout).groups()
    assert "POST " in created.stderr
    assert secret not in created.stderr
    [data] = stored(hub)
    expires = data.pop("expiration")
    assert data == {
        "token-id": name,
        "token-secret": secret,
        "usage-bootstrap-signing": "true",
        "usage-bootstrap-authentication": "true",
        "auth-extra-groups": GROUP,
    }

    header, row = (line.split() for line in token("list").ok().stdout.splitlines())
    assert header == ["TOKEN", "TTL", "EXPIRES", "USAGES", "DESCRIPTION", "EXTRA", "GROUPS"]
    assert row == [f"{name}.{secret}", "23h", expires, "authentication,signing", "<none>", GROUP]
    assert token("list", "-o", "json").ok().json()["tokens"][0]["token"] == f"{name}.{secret}"
    assert token("list", "--ids-only").ok().stdout == f"{name}\n"
    assert secret not in token("list", "--ids-only", "-o", "json").ok().stdout

    assert token("delete", f"{name}.{secret}").ok().stdout == f'bootstrap token "{name}" deleted\n'
    assert stored(hub) == []
    missing = f'err: secrets "bootstrap-token-{name}" not found'
    token("delete", name).expect(1, missing, "token list")
    assert (
        secret not in token("delete", secret).expect(2, "given token didn't match pattern").stderr
    )


def test_a_missing_token_does_not_spare_the_others(hub, token):
    name = token("create", "--ttl", "0", "-o", "json").ok().json()["id"]
    assert token("list").ok().stdout.splitlines()[1].split()[1:3] == ["<forever>", "<never>"]
    result = token("delete", "absent", name, name).expect(1, '"absent"')
    assert (result.stdout, stored(hub)) == (f'bootstrap token "{name}" deleted\n', [])


def test_bad_input_and_a_members_kubeconfig_make_no_token(musterctl, hub, member1, token):
    flags = ["--ttl", "-1h", "--usages", "signing,root", "--groups", "system:masters"]
    token("create", *flags).expect(2, "--ttl", '"root"', '"system:masters"')
    token("create", "--usages", "signing", "--print-register-command").expect(2, "authentication")
    assert "0123456789" not in token("delete", "abcdef.0123456789").expect(2).stderr
    for words in (["create"], ["list"], ["delete", "abcdef"]):
        result = musterctl("token", *words, "--kubeconfig", member1.kubeconfig)
        result.expect(3, "not a Karmada control plane")
    assert stored(hub) + stored(member1) == []


def test_the_register_command_comes_from_any_kubeconfig_or_fails_first(musterctl, hub, tmp_path):
    create = ["token", "create", "--print-register-command"]
    config = hub.config()
    config["clusters"][0]["cluster"] = {"server": hub.server, "insecure-skip-tls-verify": True}
    (tmp_path / "insecure").write_text(json.dumps(config))
    musterctl(*create, "--kubeconfig", "insecure").expect(2, "certificate authority")
    assert stored(hub) == []

    *words, pin = musterctl(*create, env={"KUBECONFIG": hub.kubeconfig}).ok().stdout.split()
    whole = "{token-id}.{token-secret}".format_map(stored(hub)[0])
    assert words[:3] == [str(musterctl.path), "register", hub.server.removeprefix("https://")]
    assert words[3:] == ["--token", whole, "--discovery-token-ca-cert-hash"]
    assert re.fullmatch(r"sha256:[0-9a-f]{64}", pin)


def test_a_dry_run_changes_nothing_and_prints_no_token(hub, token):
    plan, closing = token("create", "--dry-run").ok().stdout.splitlines()
    assert plan.startswith("would create Secret kube-system/bootstrap-token-")
    assert closing == "dry run: nothing was changed"
    document = token("create", "--dry-run", "-o", "json").ok().json()
    assert set(document["steps"][0]["body"]["data"].values()) == {"<redacted>"}
    assert ("token" in document, document["dryRun"], stored(hub)) == (False, True, [])

    name = token("create").ok().stdout[:6]
    assert token("delete", name, "--dry-run").ok().stdout.startswith("would delete Secret")
    assert len(stored(hub)) == 1


def test_f17_a_control_plane_without_cluster_info_is_mended_by_the_hint(
    fleet, hub, member1, musterctl, token
):
    def works_mark(value):
        hub.patch(CRD, "works.work.karmada.io", {"metadata": {"annotations": {MARK: value}}})

    def refusal(*said):
        return eventually(
            lambda: token("create", "--print-register-command", "--dry-run").expect(1, *said)
        )

    register = fleet.register_args(member1)
    tokens = stored(hub)
    mark = hub.get(CRD, "works.work.karmada.io")["metadata"]["annotations"][MARK]
    works_mark(None)  # The CRDs that Karmada installs lack this annotation.
    try:
        hub.delete("ClusterRoleBinding", "system:karmada:agent-rbac-generator")
        refusal("rbac-generator may not create", "--bootstrap-only")
        hub.delete("ClusterRoleBinding", "system:karmada:agent-bootstrap")
        refusal("a bootstrap token may not create", "--bootstrap-only")
        hub.delete("ConfigMap", "cluster-info", "kube-public")
        refusal("cluster-info", "404")
        hub.delete("RoleBinding", "system:karmada:bootstrap-signer-clusterinfo", "kube-public")
        refusal("cluster-info", "403")

        result = token("create", "--print-register-command").expect(1, "cluster-info")
        assert (result.stdout, result.stderr.count("error: "), stored(hub)) == ("", 1, tokens)
        token("create").expect(0, "warning: ", "--bootstrap-only")
        musterctl(*register).expect(1, "cluster-info", "--bootstrap-only")
        musterctl(*printed(result.stderr, "install-apis", hub)).ok()
        eventually(lambda: token("create", "--print-register-command").ok())
        musterctl(*register).ok()
    finally:
        works_mark(mark)
    mend = ["install-apis", "--bootstrap-only", "--kubeconfig", member1.kubeconfig]
    musterctl(*mend).expect(3, "not a Karmada control plane")


def test_f17_no_register_command_is_printed_for_another_ca(hub, member1, token):
    original = hub.get("ConfigMap", "cluster-info", "kube-public")["data"]["kubeconfig"]
    stale = {"data": {"kubeconfig": json.dumps(member1.config() | {"users": []})}}
    hub.patch("ConfigMap", "cluster-info", stale, "kube-public")
    try:
        token("create", "--print-register-command").expect(1, "cluster-info", "does not match")
    finally:
        hub.patch("ConfigMap", "cluster-info", {"data": {"kubeconfig": original}}, "kube-public")


@pytest.mark.parametrize("output", [">&-", "-o json >&-", ">/dev/full"])
def test_f21_a_token_that_cannot_be_printed_is_not_left(hub, musterctl, tmp_path, output):
    script = f'"$0" token create --kubeconfig "$1" {output}'
    result = Program("sh", tmp_path)("-c", script, musterctl.path, hub.kubeconfig)
    result.expect(1, "cannot write to stdout")
    assert (result.stderr.count("error: "), stored(hub)) == (1, [])
