"""Checks that each command in a `next:` or `mend:` hint targets the intended cluster.

The runner calls `check_hints` after every run of musterctl, so every hint that a test causes is
checked. The checks rely only on musterctl's documented flags.
"""

import contextlib
import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

MEMBER_PLACEHOLDER, CONTROL_PLANE_PLACEHOLDER = "MEMBER_KUBECONFIG", "KARMADA_KUBECONFIG"
KUBECTL_VERBS = (
    "annotate|api-resources|apply|auth|certificate|create|delete|describe|edit|get|label|logs"
    "|patch|rollout|scale|set|taint"
)
OWN_VERBS = (
    "agent|cordon|doctor|drain|get|install-apis|join|reconcile|register|rescue|reset|rotate"
    "|invite|kubeconfig|promote"
    "|sandbox|simulate|taint|token|uncordon|unjoin|unregister|upgrade|version|why"
)
# The kubeconfig flag and context flag of each command that does not use the usual ones.
CONTROL_PLANE_FLAGS = {
    "unregister": ("karmada-config", "karmada-context"),
    "agent": ("karmada-kubeconfig", "karmada-context"),
    "kubectl": ("kubeconfig", "context"),
}
MEMBER_FLAGS = dict.fromkeys(("register", "agent", "kubectl"), ("kubeconfig", "context"))
MEMBER_ALONE = ("register", "reset")
NEEDS_MEMBER = ("join", "register", "reset")
# A hint with one of these kubectl verbs must target the member, unless the hint is about the
# control plane or its object matches CONTROL_PLANE_OBJECTS.
CHANGES = ("delete", "label", "rollout", "scale", "set")
CONTROL_PLANE_OBJECTS = re.compile(
    r"\.karmada\.io\b(?!/)|\bkarmada-es-|^certificate |\b(csr|certificatesigningrequest|lease)\b"
)


@dataclass(frozen=True)
class Hint:
    subject: str  # The cluster and the object that the hint is about.
    text: str


@dataclass(frozen=True)
class Way:
    """The kubeconfig and context that a command line specifies. Either may be empty."""

    file: str
    context: str


class Line:
    """A command line of musterctl or kubectl."""

    def __init__(self, command: str, words: Sequence[str]):
        self.command, self.words = command, list(words)

    def flag(self, *names: str) -> str:
        value = ""
        for word, following in zip(self.words, [*self.words[1:], ""], strict=False):
            name, equals, rest = word.partition("=")
            if name.startswith("-") and name.lstrip("-") in names:
                value = rest if equals else following
        return value

    @property
    def control_plane(self) -> Way:
        flags = CONTROL_PLANE_FLAGS.get(self.command, ("kubeconfig", "karmada-context"))
        return Way(*map(self.flag, flags))

    @property
    def member(self) -> Way:
        flags = MEMBER_FLAGS.get(self.command, ("cluster-kubeconfig", "cluster-context"))
        return Way(*map(self.flag, flags))


def _hints_in_json(value: object) -> Iterator[Hint]:
    if isinstance(value, dict):
        subject = f"{value.get('cluster', '')}: {value.get('object', '')}"
        yield from (Hint(subject, value[key]) for key in ("next", "mend") if value.get(key))
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _hints_in_json(item)


def hints_in(output: str) -> Iterator[Hint]:
    """Yields the hints in a JSON document, a human-readable report or a log."""
    if output.startswith("{"):
        with contextlib.suppress(ValueError):
            yield from _hints_in_json(json.loads(output))
            return
    subject, indent = "", None
    for line in output.splitlines():
        if labelled := re.match(r"( +(?:next|mend): )(.*)", line):
            indent = " " * len(labelled[1])
            yield Hint(subject, labelled[2])
        elif indent and line.startswith(indent):
            yield Hint(subject, line.strip())
        elif logged := re.match(r"\d{4}-\S+Z (.*)(?:; next: (.*)| \((.*)\))$", line):
            yield Hint(logged[1], logged[2] or logged[3])
        else:
            named = re.sub(r"^\s*(error|warning|waiting|kept|remains|will delete): ", "", line)
            subject, indent = ": ".join(named.strip().split(": ")[:2]), None


def commands_in(text: str, program: str) -> list[str]:
    """Returns the command lines in one hint, as a user would paste them into a shell."""
    own = f"(?:{re.escape(program)}|musterctl) (?:{OWN_VERBS})"
    start = re.search(rf"(?:^|(?<= ))(?:{own}|kubectl (?:{KUBECTL_VERBS}))(?= |$)", text, re.M)
    if not start:
        return []
    first, _, rest = text[start.start() :].partition("\n")
    return [first, *commands_in(rest, program)]


class Given:
    """The kubeconfigs and contexts that the user gave to one run of musterctl."""

    def __init__(self, words: Sequence[str], env: Mapping[str, str], cwd: Path):
        command = next((word for word in words[1:] if re.fullmatch(OWN_VERBS, word)), "")
        self.line = Line(command, words[1:])
        self.default_file = env.get("KUBECONFIG") or f"{env.get('HOME')}/.kube/config"
        self.fleet_file = ""
        if name := self.line.flag("f", "filename"):
            with contextlib.suppress(OSError):
                self.fleet_file = (cwd / name).read_text(errors="replace")

    def reaches_control_plane(self, line: Line) -> bool:
        given, printed = self.line.control_plane, line.control_plane
        reads_default = line.command == "kubectl" or line.command not in CONTROL_PLANE_FLAGS
        if self.line.command in MEMBER_ALONE:
            return printed.file == CONTROL_PLANE_PLACEHOLDER
        if given.file:
            return printed == given
        if self.line.command in CONTROL_PLANE_FLAGS:
            files = [CONTROL_PLANE_PLACEHOLDER]
        else:
            files = [""] if reads_default else [self.default_file, CONTROL_PLANE_PLACEHOLDER]
        return printed.file in files and printed.context == given.context

    def reaches_member(self, line: Line) -> bool:
        given, printed = self.line.member, line.member
        if printed.file == MEMBER_PLACEHOLDER:
            return True
        if printed.file and Path(printed.file).name in self.fleet_file:
            return True
        may_use_default = given.context or self.line.command in ("join", "register", "agent")
        if not (given.file or may_use_default):
            return False
        file = printed.file or (self.default_file if printed.context else "")
        shared = file == (self.line.control_plane.file or self.default_file)
        if shared and not printed.context and self.line.command not in MEMBER_ALONE:
            return False
        return file == (given.file or self.default_file) and given.context in ("", printed.context)


def _kubectl_fault(given: Given, hint: Hint, line: Line) -> str:
    action = " ".join(line.words).split(" --kubeconfig")[0].split(" --context")[0]
    if CONTROL_PLANE_OBJECTS.search(action):
        sides = ["the control plane"]
    elif line.words[0] in CHANGES:
        sides = ["the control plane" if "control plane" in hint.subject else "the member"]
    else:
        sides = ["the control plane", "the member"]
    reached = {
        "the control plane": given.reaches_control_plane(line),
        "the member": given.reaches_member(line),
    }
    return "" if any(reached[side] for side in sides) else f"does not name {' or '.join(sides)}"


def _own_fault(given: Given, line: Line) -> str:
    if line.command in ("sandbox", "version") or "--help" in line.words:
        return ""
    if line.command not in MEMBER_ALONE and not given.reaches_control_plane(line):
        return "does not name the control plane"
    names_member = line.command in NEEDS_MEMBER or line.member != Way("", "")
    return "does not name the member" if names_member and not given.reaches_member(line) else ""


def faults_of(hint: Hint, given: Given, program: str) -> Iterator[str]:
    for pasted in commands_in(hint.text, program):
        for command in pasted.split(" && "):
            if command.startswith(f"{program} "):
                words = shlex.split(command.removeprefix(program))
                fault = _own_fault(given, Line(words[0], words))
            elif command.startswith("kubectl "):
                fault = _kubectl_fault(given, hint, Line("kubectl", shlex.split(command)[1:]))
            else:
                fault = f"does not begin with {program}"
            if fault:
                yield f"`{command}` {fault}"


def check_hints(words: Sequence[str], env: Mapping[str, str], cwd: Path, *outputs: str) -> None:
    """Fails if a hint in the outputs of this run of musterctl could act on another cluster."""
    given, program = Given(words, env, cwd), shlex.quote(words[0])
    hints = (hint for output in outputs for hint in hints_in(output))
    faults = {fault for hint in hints for fault in faults_of(hint, given, program)}
    assert not faults, f"in the hints of `{shlex.join(words)}`: " + "; ".join(sorted(faults))
