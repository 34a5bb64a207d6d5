"""Runs Karmada's agent against the sandbox's control plane, which has musterctl's CRDs and core but
no webhook.
"""

import base64

import pytest

from harness import Program, Sandbox, condition, eventually
from harness.lifecycle import deployment, is_ready, plain
from harness.propagation import on, place
from harness.workloads import start_pods


@pytest.fixture
def sandbox(tmp_path):
    made = Sandbox(tmp_path / "sandbox", tmp_path)
    try:
        made.up(members=1)
        yield made
    finally:
        made.down()


@pytest.fixture
def agent(tmp_path, karmada_bin):
    program = Program(karmada_bin / "agent", tmp_path)
    yield program
    program.close()


def test_karmadas_agent_registers_and_carries_out_works(sandbox, agent, musterctl, tmp_path):
    hub, (member,) = sandbox.hub, sandbox.members
    # The sandbox's kubelet would run musterctl's agent, so the test starts the agent itself.
    sandbox.stop("member1-kubelet")
    register = musterctl.start(*sandbox.register_args(member))
    wanted = eventually(lambda: member.get("Deployment", "karmada-agent", "karmada-system"))
    secret = member.get("Secret", "karmada-kubeconfig", "karmada-system")
    (tmp_path / "hub").write_bytes(base64.b64decode(secret["data"]["karmada-kubeconfig"]))
    agent.start(
        *wanted["spec"]["template"]["spec"]["containers"][0]["command"][1:],
        f"--karmada-kubeconfig={tmp_path}/hub",
        f"--kubeconfig={member.kubeconfig}",
        "--metrics-bind-address=0",
        "--health-probe-bind-address=0",
    )
    start_pods(member, wanted)
    register.wait().ok()
    assert is_ready(hub, "member1")

    web = deployment("web", "shop")
    hub.create(plain("Namespace", "shop"))
    place(hub, on("member1"), web, plain("ConfigMap", "web", "shop", data={"colour": "blue"}))
    binding = ("ResourceBinding", "web-deployment", "shop")
    eventually(lambda: condition(hub.get(*binding), "FullyApplied")["status"] == "True")
    start_pods(member, web)
    eventually(lambda: hub.get("Deployment", "web", "shop")["status"]["readyReplicas"] == 1)
    hub.patch("ConfigMap", "web", {"data": {"colour": "red"}}, "shop")
    eventually(lambda: member.get("ConfigMap", "web", "shop")["data"] == {"colour": "red"})
    hub.delete("Deployment", "web", "shop")
    eventually(lambda: not member.get("Deployment", "web", "shop"))
