"""Runs the tests of `promote` with Karmada's own controllers, and compares it with karmadactl's."""

# ruff: noqa: F403
from e2e.commands.test_promote import *
from e2e.commands.test_promote import config
from harness.lifecycle import deployment, files, plain


def test_the_policies_and_the_result_lines_are_karmadactls(promote, hub, member1, karmadactl):
    role = plain("ClusterRole", "Shop:Reader", apiVersion="rbac.authorization.k8s.io/v1")
    member1.apply(config("web"), deployment("web", "shop"), role)

    def policies(result):
        local = ("patch", "--local", "-f", "-", "--type=merge", "-p", "{}", "-o")
        fields = 'jsonpath={.kind} {.metadata.namespace} {.metadata.name} {.spec}{"\\n"}'
        lines = hub.kubectl(*local, fields, stdin=result.ok().stdout).ok().stdout.splitlines()
        return {line for line in lines if "PropagationPolicy " in line}

    theirs = ("promote", "-n", "shop", "-C", "member1", *files(hub))
    for args in (("deployment", "web"), ("configmap", "web")):
        found = policies(promote(*args, "-o", "yaml"))
        expected = policies(karmadactl(*theirs, *args, "-o", "yaml"))
        assert expected and expected <= found

    # karmadactl prints a cluster-scoped object's policy under another name than it creates.
    args = ("clusterrole", "Shop:Reader")
    planned = promote(*args, "--dry-run", "-o", "json").ok().json()["objects"][0]["policy"]
    printed = karmadactl(*theirs, *args).ok().stdout
    assert f"{planned} is created successfully" in printed
    member1.create(role | {"metadata": {"name": "Shop:Writer"}})
    ours = promote("clusterrole", "Shop:Writer").ok().stdout
    assert ours == printed.replace("Reader", "Writer").replace("reader", "writer")
