"""Shell completion and man pages, using the files that `cmake --install` installs."""

import json
import os
import socket
import subprocess

import pytest

from harness import Program, eventually
from harness.lifecycle import deployment, files
from harness.runner import ROOT, musterctl_path
from harness.shells import Shell

CONTEXTS = ["arn:aws:eks:eu-west-1:1:cluster/edge", "admin@edge", "two words", "x$(touch owned)"]


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    install = ["cmake", "--install", musterctl_path().parent, "--prefix", folder]
    subprocess.run(install, check=True, capture_output=True)
    return folder


def offered(musterctl, *words):
    result = musterctl("__completeNoDesc", *words).ok()
    assert result.stderr == ""
    return result.stdout.splitlines()


def comes_to_offer(musterctl, words, expected):
    """Repeats the completion, because on a busy machine an attempt may time out by design."""
    eventually(lambda: offered(musterctl, *words) == expected, f"{words} to offer {expected}")


def comes_to_complete(shell, line, expected):
    eventually(lambda: shell.tab(line).rstrip() == expected.rstrip(), f"{line}<Tab>", 20)


@pytest.mark.parametrize("name", ["bash", "zsh", "fish"])
def test_tab_in_a_real_shell(name, prefix, musterctl, tmp_path):
    contexts = [{"name": context, "context": {}} for context in [*CONTEXTS, "bad\x1b[2J"]]
    (tmp_path / "edges.yaml").write_text(json.dumps({"contexts": contexts}))
    (tmp_path / "labs").mkdir()
    (tmp_path / "labs.txt").touch()
    join = "join e --cluster-kubeconfig ~/edges.yaml --cluster-context"
    cases = {
        "unreg": "unregister ",
        "token del": "token delete ",
        "-o json unjoin --keep-w": "-o json unjoin --keep-workloads ",
        "doctor -o j": "doctor -o json ",
        "doctor --output=j": "doctor --output=json ",
        "doctor --kubeconfig ed": "doctor --kubeconfig edges.yaml ",
        "doctor --kubeconfig=ed": "doctor --kubeconfig=edges.yaml ",
        "sandbox up --dir la": "sandbox up --dir labs/",
        f'{join} "tw': f'{join} "two words" ',
        "token create --usages signing,a": "token create --usages signing,authentication",
        "version ed": "version ed",
        f"{join} arn:aws:e": f"{join} {CONTEXTS[0]} ",
        f"{join}=admin@": f"{join}=admin@edge ",
        f"{join} tw": f"{join} two\\ words ",
        f"{join} x": f"{join} x\\$\\(touch\\ owned\\) ",
        f"{join} b": f"{join} b",
    }
    with Shell(name, prefix, musterctl.env) as shell:
        for typed, completed in cases.items():
            comes_to_complete(shell, f"musterctl {typed}", f"musterctl {completed}")
    assert not (tmp_path / "owned").exists()
    script = (ROOT / f"completions/musterctl.{name}").read_text()
    assert musterctl("completion", name).ok().stdout == script


def test_kubectl_completes_the_plugin_and_man_finds_each_page(prefix, musterctl, tmp_path):
    env = {"PATH": f"{prefix}/bin:{musterctl.env['PATH']}"}
    answer = Program("kubectl", tmp_path)("__complete", "muster", "unj", env=env).ok()
    assert answer.stdout.startswith("unjoin\t")
    page = Program("man", tmp_path)("--warnings", "-M", prefix / "share/man", "musterctl-unjoin")
    assert "--keep-workloads" in page.ok().stdout and page.stderr == ""
    musterctl("completion", "tcsh").expect(2, "bash, zsh or fish")


def test_names_come_from_the_control_plane_on_the_line(fleet, hub, member1, member2, musterctl):
    fleet.join(member1)
    fleet.register(member2)
    hub.create(deployment("web", "kube-public"))
    (token,) = musterctl("token", "list", *files(hub), "-o", "json").ok().json()["tokens"]
    at_hub = files(hub)
    for words, expected in [
        (["unjoin", *at_hub, ""], ["member1", ":4"]),
        (["unjoin", *at_hub, "member1", ""], [":4"]),
        (["unregister", "--karmada-config", hub.kubeconfig, ""], ["member2", ":4"]),
        ([*at_hub, "get", "clusters", "mem"], ["member1", "member2", ":4"]),
        *(
            ([*at_hub, command, "member1", ""], ["member2", ":4"])
            for command in ("cordon", "uncordon", "drain", "rotate")
        ),
        *(([*at_hub, command, ""], ["member2", ":4"]) for command in ("invite", "upgrade")),
        ([*at_hub, "kubeconfig", ""], ["member1", "member2", ":4"]),
        (["rotate", "--expiring", "3"], ["30d", ":4"]),
        ([*at_hub, "token", "delete", ""], [token["id"], ":4"]),
        ([*at_hub, "why", "deplo"], ["deployment/", ":6"]),
        ([*at_hub, "why", "-n", "kube-pu"], ["kube-public", ":4"]),
        ([*at_hub, "why", "-n", "kube-public", "deploy/"], ["deploy/web", ":4"]),
        ([*at_hub, "why", "-n", "kube-public", "deploy", ""], ["web", ":4"]),
        (["sandbox", "stop", "--dir", fleet.folder, "cor"], ["core", ":4"]),
    ]:
        comes_to_offer(musterctl, words, expected)


def test_it_gives_up_in_silence(musterctl, stub, tmp_path):
    """Without its own timeout, completion would block for 30 s or more on an unresponsive server,
    on an exec plugin that prompts, or on a kubeconfig that is a named pipe.
    """
    os.mkfifo(tmp_path / "pipe")
    script = "echo Password: >&2; sleep 100"
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "IfAvailable"}
    plugin |= {"command": "sh", "args": ["-c", script]}
    (tmp_path / "asking").write_text(json.dumps(stub.config({"exec": plugin})))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config = stub.config(server=f"https://127.0.0.1:{silent.getsockname()[1]}")
        (tmp_path / "silent").write_text(json.dumps(config))
        for file in ("silent", "asking", "pipe", "missing"):
            result = musterctl("__complete", "unjoin", "--kubeconfig", file, "", timeout=8).ok()
            assert result.stdout in (":4\n", "") and result.stderr == ""
