"""Writes kubeconfigs in many styles, and compares how kubectl and musterctl interpret them."""

import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.api import Object
from harness.runner import Program, Result
from harness.stub import CLUSTERS, Stub

# An exec credential plugin that logs how it was run, and prints the test's plugin.out.
PLUGIN = """#!/bin/sh
{ printf '%s\\n' "$(printf %s "$KUBERNETES_EXEC_INFO")" "${0##*/}" "$@"
  env | grep -E '^(AWS|X)_' | sort; } >"$HOME/plugin.log"
cat "$HOME/plugin.out"
"""

SAVED: dict[str, Callable[[str], bytes]] = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16le": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "unended": lambda text: text.rstrip().encode(),
    "trailing-spaces": lambda text: text.replace("\n", "  \n").encode(),
    "markers": lambda text: f"%YAML 1.1\n---\n{text}...\n---\nnot: read\n".encode(),
    "comments": lambda text: ("# é\n\n" + text.replace("\n", " # a: b\n\n")).encode(),
}


def to_yaml(value: object, scalar: Callable[[Any], str] = json.dumps, indent: str = "") -> str:
    """Returns block-style YAML. `scalar` formats every value that is not a map or a list."""

    def after(item: object) -> str:
        if isinstance(item, dict | list) and item:
            return "\n" + to_yaml(item, scalar, indent + "  " * isinstance(item, dict))
        return f" {json.dumps(item) if isinstance(item, dict | list) else scalar(item)}\n"

    if isinstance(value, dict):
        return "".join(f"{indent}{key}:{after(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "".join(f"{indent}- {to_yaml(v, scalar, indent + '  ').lstrip()}" for v in value)
    return scalar(value) + "\n"


def bare(value: object) -> str:
    """Formats a scalar unquoted where YAML allows, even if that changes the value's type."""
    if isinstance(value, str) and re.fullmatch(r"[\w~.+/][\w.+/=@:-]*(?<!:)", value):
        return value
    return json.dumps(value, ensure_ascii=False)


NAMES = (
    *("prod", "kind-kind", "a b", "a.b", "it's", "#1", "a: b", "-x", "<<", "*", "東京", "zürich"),
    *("🚀", "arn:aws:eks:eu-west-1:1234:cluster/a", "default/api-a:6443/kube:admin", "1.2.3"),
    *("007", "1e3", "0x1f", "1_000", "no", "On", "y", "null", "~", "2024-01-31", "12:30", "1e"),
)


def generated(seed: int, stub: Stub) -> list[bytes]:
    """Returns one to three files for KUBECONFIG. Entries in different files share names but have
    different contents, so a request shows which entry the client chose.
    """
    dice = random.Random(seed)
    names = dice.sample(NAMES, 3)

    def user(tag: str) -> Object:
        choices: list[Object] = [
            {"token": f"token-{tag}"},
            {"username": f"user-{tag}", "password": dice.choice(NAMES)},
            stub.pki.user("alice"),
            stub.pki.user("bob") | {"token": f"token-{tag}"},
            {"token": f"token-{tag}", "as": dice.choice(NAMES), "as-groups": dice.sample(NAMES, 2)},
        ]
        return dice.choice(choices)

    def cluster(tag: str) -> Object:
        choices: list[Object] = [
            {"tls_server_name": "api.example.test"},
            {"insecure_skip_tls_verify": True, "certificate_authority_data": None},
            {"disable_compression": dice.random() < 0.5},
        ]
        config = stub.config(server=f"{stub.url}/{tag}", **dice.choice(choices))
        return config["clusters"][0]["cluster"]

    def context(_: str) -> Object:
        return {"cluster": dice.choice(names), "user": dice.choice(names)}

    def quoted(value: object) -> str:
        if isinstance(value, str) and dice.random() < 0.5:
            return "'" + value.replace("'", "''") + "'"
        return bare(value) if dice.random() < 0.1 else json.dumps(value, ensure_ascii=False)

    files = []
    for left in reversed(range(dice.randint(1, 3))):
        config: Object = {"current-context": dice.choice([*names, ""] if left else names)}
        for noun, make in (("cluster", cluster), ("user", user), ("context", context)):
            chosen = dice.sample(names, dice.randint(0, 2) if left else 3)
            config[noun + "s"] = [
                {"name": name, noun: make(f"{left}-{names.index(name)}")} for name in chosen
            ]
        indent = dice.choice([None, 2, "\t"])
        as_json = json.dumps(config, ensure_ascii=False, indent=indent) + "\n"
        text = as_json if dice.random() < 0.3 else to_yaml(config, quoted)
        files.append(dice.choice(list(SAVED.values()))(text))
    return files


@dataclass
class Clients:
    """kubectl and musterctl with a shared HOME. Their proxy for non-loopback hosts is `nowhere`."""

    stub: Stub
    kubectl: Program
    musterctl: Program
    nowhere: str

    def __post_init__(self) -> None:
        self.home = self.musterctl.home
        self.kubectl.env["KUBERNETES_MASTER"] = self.nowhere  # In place of localhost:8080.
        for program in (self.kubectl, self.musterctl):
            program.env |= {"HTTP_PROXY": self.nowhere, "HTTPS_PROXY": self.nowhere}
            program.env["PATH"] = f"{self.home}/bin:{program.env['PATH']}"

    def write(self, content: Object | str | bytes, name: str = "kube/config") -> Path:
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = to_yaml(content, bare) if isinstance(content, dict) else content
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def install(self, plugin: str, output: Object | str) -> None:
        self.write(PLUGIN, plugin).chmod(0o700)
        self.write(output if isinstance(output, str) else json.dumps(output), "plugin.out")

    def _seen(self, result: Result, path: str) -> Object | None:
        calls, self.stub.calls = self.stub.calls, []
        log = self.home / "plugin.log"
        plugin = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        if result.code != 0:
            return None
        call = next(call for call in calls if path in call.path)
        return {
            "prefix": call.path.split(path)[0],
            "host": call.headers["Host"],
            "server name": call.server_name,
            "client": call.client,
            "authorization": call.headers["Authorization"],
            "gzip": "gzip" in call.headers.get("Accept-Encoding", ""),
            "as": sorted((k.lower(), v) for k, v in call.headers.items() if "Impersonate" in k),
            "plugin": plugin and [json.loads(plugin[0]), *plugin[1:]],
        }

    def theirs(self, *files: Path) -> Object | None:
        """Runs kubectl, and returns what the server and any exec plugin saw, or None on failure."""
        self.said = self.kubectl("version", env={"KUBECONFIG": ":".join(map(str, files))})
        return self._seen(self.said, "/version")

    def ours(self, *files: Path) -> Object | None:
        variables = {"KUBECONFIG": ":".join(map(str, files))}
        self.said = self.musterctl("get", "clusters", "-v=9", env=variables)
        return self._seen(self.said, CLUSTERS)

    def agree(self, *files: Path) -> Object | None:
        """Asserts that both clients behave alike, and returns what the server and plugin saw.
        Afterwards `said` holds musterctl's result.
        """
        theirs, kubectl_said = self.theirs(*files), self.said
        ours = self.ours(*files)
        assert ours == theirs, f"{ours}\n{theirs}\n{self.said}\n{kubectl_said}"
        return ours
