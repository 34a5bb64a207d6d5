"""What every command shares: help, usage errors, streams and signals."""

import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import Program, eventually


@pytest.fixture
def silent_server(tmp_path):
    """Yields a listening socket that never answers, and a kubeconfig with that address."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        cluster = {"server": f"https://127.0.0.1:{server.getsockname()[1]}"}
        config = {
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": {"token": "hunter2"}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "c",
        }
        (tmp_path / "config").write_text(json.dumps(config))
        yield server, tmp_path / "config"


def test_version_has_karmadactls_shape_and_takes_its_logging_flags(musterctl):
    line = musterctl("--log_dir", "logs", "version", "-v=4", "--logtostderr=false").ok().stdout
    version = musterctl("version", "-o", "json").ok().json()["version"]
    assert re.fullmatch(r"v\d+\.\d+\.\d+", version)
    assert line.startswith(f'musterctl version: version.Info{{GitVersion:"{version}", ')


def test_every_command_has_help_with_an_example(musterctl):
    listing = musterctl("--help").ok().stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = re.findall(r"^  (\S+(?: \S+)?)  ", listing, re.MULTILINE)
    assert {"token create", "get", "version"} <= set(commands)
    for command in commands:
        assert "\nExamples:\n" in musterctl("help", *command.split()).ok().stdout, command


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("token", "create, list, delete"),
        ("token typo", 'unknown command "token typo"'),
        ("verison", 'did you mean "version"?'),
        ("token list --kubeconfg x", "did you mean --kubeconfig?"),
        ("token list --kubeconfig missing", "missing"),
        ("token create --invalidflag", "unknown flag: --invalidflag"),
        ("--invalidflag", "unknown flag: --invalidflag"),
        ("token --a x --b y delete", "unknown flag: --a"),
        ("describe pod web -C edge-1", "`kubectl describe`"),
    ],
)
def test_wrong_usage_exits_2_in_text_and_in_json(musterctl, line, said):
    assert musterctl(*line.split()).expect(2, "error: ", said, "next: ").stdout == ""
    document = musterctl(*line.split(), "-o", "json").expect(2).json()
    assert (document["schemaVersion"], document["ok"], document["exitCode"]) == (1, False, 2)
    assert [error["kind"] for error in document["errors"]] == ["usage"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("init --crds crds.tar.gz", "`karmadactl init`"),
        ("deinit", "`karmadactl deinit`"),
        ("addons enable all", "`karmadactl addons`"),
        ("--kubeconfig=k --namespace=shop apply -f web.yaml --all-clusters", "PropagationPolicy"),
        ("create secret generic s --from-literal a=hunter2", "`kubectl create` with the control"),
        ("delete cluster edge-1", "`unjoin` or `unregister`"),
        ("--filename web.yaml edit", "`kubectl edit`"),
        ("patch deploy web -p hunter2", "`kubectl patch`"),
        ("label --help", "`kubectl label`"),
        ("help annotate", "`kubectl annotate`"),
        ("explain pods", " kubeconfig NAME\n"),
        ("api-resources", "`kubectl api-resources`"),
        ("api-versions", "`kubectl api-versions`"),
        ("describe pod get --operation-scope members --cluster edge-1", " kubeconfig edge-1\n"),
        ("-C edge-1 logs -f web --kubeconfig k", " kubeconfig edge-1 --kubeconfig k\n"),
        ("exec -it web -C edge-1 -- login -C hunter2", " kubeconfig edge-1\n"),
        ("attach web --karmada-context c", " kubeconfig NAME --karmada-context c\n"),
        ("top pod --clusters a,b", " kubeconfig NAME\n"),
        ("options", " --help\n"),
    ],
)
def test_a_command_that_is_left_to_another_program_says_what_to_use(musterctl, line, said):
    result = musterctl(*line.split()).expect(2, "does not have karmadactl's", said)
    assert (result.stdout, "hunter2" in result.stderr) == ("", False)


def test_as_a_plugin_it_calls_itself_kubectl_muster(musterctl, tmp_path):
    (tmp_path / "kubectl-muster").symlink_to(musterctl.path)
    path = f"{tmp_path}:{musterctl.env['PATH']}"
    shown = Program("kubectl", tmp_path)("muster", "token", "create", "-h", env={"PATH": path})
    assert "  kubectl muster token create [flags]\n" in shown.ok().stdout


def test_ctrl_c_exits_130_with_one_document(musterctl, silent_server):
    server, kubeconfig = silent_server
    running = musterctl.start("token", "list", "--kubeconfig", kubeconfig, "-o", "json")
    with server.accept()[0]:
        document = running.stop(signal.SIGINT).expect(130).json()
    assert (document["exitCode"], document["errors"][0]["kind"]) == (130, "interrupted")


def test_ctrl_c_ends_the_wait_for_a_kubeconfig_from_a_pipe(musterctl, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    running = musterctl.start("token", "list", "--kubeconfig", tmp_path / "pipe")
    stat = Path(f"/proc/{running.process.pid}/stat")
    with (tmp_path / "pipe").open("w"):
        eventually(lambda: ") S " in stat.read_text(), "musterctl to block in its read")
        assert "next:" not in running.stop(signal.SIGINT).expect(130).stderr


@pytest.mark.parametrize("line", ["get clusters", "token create", "token delete abcdef ghijkl"])
def test_a_server_that_is_down_gets_one_error(musterctl, silent_server, line):
    server, kubeconfig = silent_server
    server.close()
    result = musterctl(*line.split(), "--kubeconfig", kubeconfig, "-v")
    result.expect(1, "error: control plane: ", "GET ", "next: ")
    assert (result.stdout, result.stderr.count("error: ")) == ("", 1)
    assert "hunter2" not in result.stderr


def test_a_reader_that_has_gone_is_no_failure_and_a_full_disk_is(musterctl):
    def version(stdout):
        words = [musterctl.path, "version"]
        return subprocess.run(words, stdout=stdout, stderr=subprocess.PIPE, check=False)

    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, open("/dev/full", "w") as full:
        assert (version(pipe).returncode, version(pipe).stderr) == (0, b"")
        assert version(full).returncode == 1
