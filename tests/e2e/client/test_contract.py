"""The commands, flags, JSON fields and examples that users' scripts rely on."""

import json
import shlex
import signal
from pathlib import Path

import jsonschema
import pytest

from harness import Program, eventually, schema
from harness.lifecycle import assert_back_to, is_ready, state
from harness.runner import ROOT, musterctl_path


def entries(text):
    lines = (line.partition(":") for line in text.splitlines() if not line.startswith("#"))
    return {(command, word) for command, _, words in lines for word in ["", *words.split()]}


def test_no_released_command_flag_or_field_has_gone(tmp_path):
    describe = Program(musterctl_path().parent / "packaging/describe", tmp_path)
    fields = {"*": schema.declared(schema.SCHEMA), **schema.own_fields()}
    now = entries(describe("surface").ok().stdout)
    now |= {(command, field) for command, own in fields.items() for field in own}
    released = entries(Path(__file__).with_name("released.txt").read_text())
    assert not released - now, "scripts rely on these"
    assert not now - released, "add these to released.txt"


def test_the_schema_notices_a_field_that_is_lost_changed_or_new(musterctl):
    for name in ("result", "fleet"):
        text = (ROOT / f"docs/{name}.schema.json").read_text()
        jsonschema.Draft202012Validator.check_schema(json.loads(text))
    good = musterctl("version", "-o", "json").ok().json()
    lost = {key: value for key, value in good.items() if key != "platform"}
    for bad in (lost, good | {"version": 1}, good | {"more": 1}):
        with pytest.raises((jsonschema.ValidationError, AssertionError)):
            schema.check_result(bad)


@pytest.mark.long
def test_the_throwaway_example_always_detaches(fleet, hub, member1, musterctl, tmp_path):
    before = state(fleet)
    example = Program(ROOT / "docs/examples/throwaway.sh", tmp_path)
    example.env |= {"KUBECONFIG": str(hub.kubeconfig)}
    example.env["PATH"] = f"{musterctl.path.parent}:{example.env['PATH']}"
    job = "musterctl get clusters -l purpose=ci -o name; exit 7"
    assert "/ci-1" in example("ci-1", member1.kubeconfig, "sh", "-c", job).expect(7).stdout
    assert_back_to(fleet, before)

    job = "touch begun; exec sleep 200"
    running = example.start("ci-1", member1.kubeconfig, "sh", "-c", job)
    eventually((tmp_path / "begun").exists)
    example("ci-1", member1.kubeconfig, "true").expect(3)
    example("ci-2", member1.kubeconfig, "true").expect(3)
    assert is_ready(hub, "ci-1")
    running.process.send_signal(signal.SIGTERM)
    running.wait().expect(130)
    assert_back_to(fleet, before)


@pytest.mark.long
def test_the_forms_in_karmadas_documents_and_scripts(fleet, hub, member1, member2, musterctl):
    """The command lines come from docs/command-line-flags/ and hack/ in karmada-io/karmada."""
    before = state(fleet)
    _, address, _, token, _, pin, *_ = fleet.register_args(member2)
    push, pull = (f"--cluster-kubeconfig={member.kubeconfig}" for member in fleet.members)
    register = f"register {address} --token={token}"
    for kubeconfig, line in [
        (hub, f"join --karmada-context=karmada member1 {push} --cluster-context=member1"),
        (member2, f"{register} --cluster-name=member2 --discovery-token-ca-cert-hash={pin}"),
        (member2, f"{register} --discovery-token-unsafe-skip-ca-verification=true"),
        (hub, "get clusters"),
        (hub, "cordon member1"),
        (hub, "uncordon member1"),
        (hub, "taint clusters member1 dedicated=special-user:NoSchedule"),
        (hub, "taint clusters member1 dedicated:NoSchedule-"),
        (hub, "taint clusters member1 bar:NoSchedule"),
        (hub, "taint clusters member1 bar-"),
        (hub, "token list"),
        (hub, f"token delete {token}"),
        (hub, f"unjoin member1 {push} --wait 2m"),
        (member2, f"unregister member2 --karmada-config={hub.kubeconfig} {pull} --wait 2m"),
    ]:
        musterctl(*shlex.split(line), env={"KUBECONFIG": kubeconfig.kubeconfig}).ok()
    assert_back_to(fleet, before)
