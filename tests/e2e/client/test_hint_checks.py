"""Two checks on the commands that musterctl prints as hints.

The source must build each command with core/helper/hints.hpp, and not write it in a string literal.
The test runner must notice a printed command that would act on the wrong cluster.
"""

import re
import shlex
from pathlib import Path

import pytest

from harness.hints import KUBECTL_VERBS, OWN_VERBS, check_hints
from harness.runner import ROOT

LITERALS = re.compile(r'//[^\n]*|\'(?:\\.|[^\'\\])\'|((?:"(?:\\.|[^"\\\n])*"\s*)+)')
COMMAND = re.compile(rf"\b(kubectl ({KUBECTL_VERBS})|musterctl ({OWN_VERBS}))\b(?!:)")
AFTER_PROGRAM = re.compile(r"context\.program\s*\+\s*$")
HELP = re.compile(r"\.(description|help|summary)\s*=\s*$")
# These strings are not hints: musterctl writes them into objects to record who changed them.
SIGNATURES = {'"musterctl drain "', '"musterctl rescue"'}

ONE_FILE = "doctor m1 --karmada-context hub --cluster-kubeconfig all --cluster-context m1"


def commands_written_as_prose(source):
    for found in LITERALS.finditer(source):
        text = re.sub(r'"\s*"', "", found[1] or "")
        before = source[max(found.start() - 40, 0) : found.start()]
        is_command = COMMAND.search(text) or (text and AFTER_PROGRAM.search(before))
        if is_command and not HELP.search(before) and text.strip() not in SIGNATURES:
            yield text.strip()


def test_no_command_is_written_as_prose():
    assert list(commands_written_as_prose('e.next = "run: kubectl "\n  "delete pod " + name;'))
    sources = [
        path
        for layer in ("kubeio", "core", "sandbox", "commands", "cli")
        for path in (ROOT / layer).rglob("*pp")
    ]
    found = {path: list(commands_written_as_prose(path.read_text())) for path in sources}
    assert sources
    assert not {path: texts for path, texts in found.items() if texts}, "see core/helper/hints.hpp"


@pytest.mark.parametrize(
    ("run", "wrong", "right"),
    [
        ("unjoin m1", "kubectl delete pod a", "{} --kubeconfig MEMBER_KUBECONFIG"),
        (ONE_FILE, "kubectl delete pod a --kubeconfig all", "{} --context m1"),
        (ONE_FILE, "kubectl delete pod a --context hub", "{} --context m1"),
        (ONE_FILE, "kubectl delete work.work.karmada.io a --context m1", "{} --context hub"),
        (ONE_FILE, "bin/musterctl rescue m1", "{} --karmada-context hub"),
        (ONE_FILE, "bin/musterctl reset m1 --cluster-kubeconfig all", "{} --cluster-context m1"),
        ("drain m1 --kubeconfig=hub", "see: bin/musterctl why a/b", "{} --kubeconfig hub"),
        ("drain m1", "musterctl why a/b", "bin/{}"),
        ("register hub:1", "bin/musterctl token create", "{} --kubeconfig KARMADA_KUBECONFIG"),
        (
            "unregister m1 --karmada-config hub",
            "bin/musterctl get clusters --karmada-config hub",
            "bin/musterctl get clusters --kubeconfig hub",
        ),
    ],
)
def test_the_runner_notices_a_wrong_target(run, wrong, right):
    def check(hint):
        forms = (
            f"error: m1: Pod a: it stays\n  next: {hint}\n",
            f"error: m1: Pod a: it stays\n  next: wait\n        {hint}\n",
            f'{{"findings": [{{"cluster": "m1", "mend": "{hint}"}}]}}',
            f"2030-01-01T00:00:00Z m1: Pod a: it stays ({hint})\n",
        )
        words = ["bin/musterctl", *shlex.split(run)]
        return [lambda f=f: check_hints(words, {"KUBECONFIG": "all"}, Path(), f) for f in forms]

    for checking in check(wrong):
        with pytest.raises(AssertionError, match="does not"):
            checking()
    for checking in check(right.format(wrong)):
        checking()
