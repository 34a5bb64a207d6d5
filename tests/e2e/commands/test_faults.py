"""The fault matrix on real servers: each writing command, with one of its requests broken.

Each scenario is a function that prepares the fleet and returns the Command to test. By default the
seed draws one case of each scenario. tests/faults/ runs every case, in memory.
"""

import base64
import json
from datetime import UTC, datetime

import pytest

from harness import eventually
from harness.application import Application
from harness.attachments import await_attachment
from harness.draining import DIVIDED, ordered
from harness.fault_matrix import Command, Matrix, cases, scene_on, seed
from harness.lifecycle import (
    deployment,
    files,
    members_kubeconfig,
    plain,
    propagate,
    pull_files,
    write_kubeconfig,
)
from harness.propagation import Copies, binding, copy_of, on, place, works
from harness.runner import ROOT
from harness.upgrading import QUICK_LEASES, agent_image, to_image, upgrade_record
from harness.workloads import await_settled, never_start_on

AGAIN = ("--ignore-not-found",)


def attach(scene, mode="join", *flags):
    getattr(scene.fleet, mode)(scene.member.api, *flags)
    await_attachment(scene.hub.api, scene.member.api)


def attaching(scene, args, undo=None):
    return Command(
        args, undo=undo, settle=lambda: await_attachment(scene.hub.api, scene.member.api)
    )


def detaching(scene, args):
    def settle():
        eventually(lambda: not scene.member.api.list("PersistentVolume"), "the volumes to go")

    return Command(args, AGAIN, if_broken=("--wait=25s",), settle=settle)


def attached(scene, mode="join"):
    """Attaches member1 with a propagated application, and a Secret that is not propagated."""
    member = scene.member.api
    member.create(plain("Secret", "local"))
    attach(scene, mode)
    propagate(scene.hub.api, member)


def unjoin_args(scene):
    return ["unjoin", "member1", *files(scene.hub, scene.member)]


def unregister_args(scene):
    return ["unregister", "member1", *pull_files(scene.hub, scene.member)]


def join_args(scene):
    endpoint = f"--cluster-api-endpoint={scene.member.api.server}"
    return ["join", "member1", *files(scene.hub, scene.member), endpoint, "--wait=20s"]


def join(scene):
    return attaching(scene, join_args(scene), undo=[*unjoin_args(scene), *AGAIN])


def join_adopting(scene):
    hub, member = scene.hub.api, scene.member.api
    for api in (hub, member):
        api.create(plain("Namespace", "shop"))
        api.create(plain("ConfigMap", "web", "shop"))
    spec = {"resourceSelectors": [{"apiVersion": "v1", "kind": "ConfigMap"}], "placement": {}}
    version = "policy.karmada.io/v1alpha1"
    hub.create(plain("PropagationPolicy", "web", "shop", apiVersion=version, spec=spec))
    eventually(lambda: binding(hub, plain("ConfigMap", "web", "shop")), "the binding")
    return attaching(scene, [*join_args(scene), "--adopt"])


def register(scene):
    args = scene.fleet.register_args(scene.member.api)
    args[1], args[-1] = scene.hub.address, scene.member.kubeconfig
    args += ["--discovery-timeout=20s", "--wait=40s"]
    return attaching(scene, args, undo=[*unregister_args(scene), *AGAIN])


def invite(scene):
    def check(result):
        assert result.code != 0 or "kind: Secret" in result.json()["manifests"]

    args = ["invite", "member1", *files(scene.hub), "--label=tier=edge", "--wait=20s"]
    return Command(args, undo=[*withdrawal_args(scene), *AGAIN], check=check)


def withdrawal_args(scene):
    return ["unregister", "member1", "--karmada-config", scene.hub.kubeconfig]


def unregister_unused_invitation(scene):
    scene.fleet.musterctl("invite", "member1", *files(scene.hub.api)).ok()
    return detaching(scene, withdrawal_args(scene))


def join_mixed_fleet(scene):
    hub, member, pushed = scene.hub.api, scene.member.api, scene.fleet.members[1]
    pull = {"name": "member1", "mode": "pull", "kubeconfig": str(scene.member.kubeconfig)}
    pull |= {"endpoint": member.server, "agent": {"controlPlaneEndpoint": hub.server}}
    file = scene.hub.kubeconfig.with_name("fleet.json")
    members = [pull, {"name": "member2", "kubeconfig": str(pushed.kubeconfig)}]
    file.write_text(json.dumps({"members": members}))
    return Command(
        ["join", "-f", file, *files(scene.hub), "--wait=40s"],
        settle=lambda: [await_attachment(hub, one) for one in (member, pushed)],
    )


def unjoin(scene):
    attached(scene)
    return detaching(scene, unjoin_args(scene))


def unjoin_keeping(scene):
    attached(scene)
    return detaching(scene, [*unjoin_args(scene), "--keep-workloads"])


def unregister(scene):
    attached(scene, "register")
    return detaching(scene, unregister_args(scene))


def unregister_keeping(scene):
    attached(scene, "register")
    return detaching(scene, [*unregister_args(scene), "--keep-workloads"])


def with_database(scene, mode):
    """Like `attached`, and adds a StatefulSet whose deletion also deletes its volume."""
    attached(scene, mode)
    shop = Application(when_deleted="Delete")
    shop.place(scene.hub.api, on("member1"), shop.stateful_set, shop.secret)
    shop.await_on(scene.member.api, shop.stateful_set, shop.secret)


def unjoin_deleting_volumes(scene):
    with_database(scene, "join")
    return detaching(scene, [*unjoin_args(scene), "--delete-volumes"])


def unregister_deleting_volumes(scene):
    with_database(scene, "register")
    return detaching(scene, [*unregister_args(scene), "--delete-volumes"])


def reset(scene, mode):
    """The core is stopped, as if the control plane were lost, so it cannot undo the reset."""
    attached(scene, mode)
    scene.fleet.stop("core")
    args = ["reset", "member1", "--cluster-kubeconfig", scene.member.kubeconfig, "--wait=25s"]
    return Command(args)


def reset_push(scene):
    return reset(scene, "join")


def reset_pull(scene):
    return reset(scene, "register")


def rotate_push(scene):
    attached(scene)
    hub, member = scene.hub.api, scene.member.api

    def stored():
        return hub.get("Secret", "member1", "karmada-cluster")["data"]["token"]

    def works_on_member(token):
        user = {"token": base64.b64decode(token).decode()}
        config = write_kubeconfig(scene.hub.kubeconfig.with_name("stored"), member, user)
        return member.kubectl("--kubeconfig", config, "get", "--raw", "/api/v1/secrets").code == 0

    old = stored()

    def check(result):
        assert works_on_member(stored()), "the member is worse off"
        if result.code == 0:
            eventually(lambda: not works_on_member(old), "the old token to be refused")

    return Command(["rotate", "member1", *files(scene.hub, scene.member)], check=check)


def rotate_pull(scene):
    attached(scene, "register")

    def stored():
        return scene.member.api.get("Secret", "karmada-kubeconfig", "karmada-system")["data"]

    old = stored()

    def check(result):
        assert result.code != 0 or stored() != old

    args = ["rotate", "member1", *files(scene.hub, scene.member)]
    return Command(args, check=check, only_renews=True)


def upgrading(scene, tag, wait, is_rolled_back):
    attach(scene, "register", *QUICK_LEASES)
    member = scene.member.api
    old = agent_image(member)

    def check(result):
        if is_rolled_back:
            assert result.code != 0
            assert agent_image(member) == old or old in upgrade_record(scene.hub.api, "member1")

    args = ["upgrade", "member1", *files(scene.hub, scene.member), *to_image(tag), f"--wait={wait}"]
    restores = ("karmada: Cluster member1",)
    if is_rolled_back:
        restores += ("member1: Deployment karmada-system/karmada-agent",)
    return Command(args, check=check, restores=restores, is_rolled_back=is_rolled_back)


def upgrade(scene):
    return upgrading(scene, "v2", "60s", is_rolled_back=False)


def upgrade_rolling_back(scene):
    return upgrading(scene, "fake", "2s", is_rolled_back=True)


def drain(scene):
    fleet, web = scene.fleet, deployment("web", "default")
    for member in fleet.members:
        fleet.join(member)
        await_attachment(fleet.hub, member)
    groups = [{"affinityName": m.name, "clusterNames": [m.name]} for m in fleet.members]
    place(fleet.hub, {"clusterAffinities": groups}, web)
    Copies(fleet.hub, fleet.members[0], web)
    await_settled(fleet.members[0], web)

    def check(_):
        assert copy_of(fleet.members[0], web) or copy_of(fleet.members[1], web)

    return Command(["drain", "member1", *files(scene.hub), "--wait=30s"], check=check)


def attach_all(scene, mode="join"):
    for member in scene.fleet.members:
        getattr(scene.fleet, mode)(member)
        await_attachment(scene.hub.api, member)


def cordon_several(scene):
    attach_all(scene)
    return Command(["cordon", "member1", "member2", *files(scene.hub)])


def rotate_several(scene):
    attach_all(scene)

    def stored(name):
        return scene.hub.api.get("Secret", name, "karmada-cluster")["data"]["token"]

    old = {name: stored(name) for name in ("member1", "member2")}

    def check(result):
        assert result.code != 0 or all(stored(name) != token for name, token in old.items())

    return Command(["rotate", *old, *files(scene.hub)], check=check)


def rotate_expiring(scene):
    """Only member1's agent is due. Once its new certificate is stored, nothing expires any more,
    and a rerun still has to restart the agent.
    """
    fleet, member = scene.fleet, scene.member.api
    fleet.register(member, "--cert-expiration-seconds=86400")
    fleet.join(fleet.members[1])
    for one in fleet.members:
        await_attachment(fleet.hub, one)

    def agent_pod():
        return member.get("Deployment", "karmada-agent", "karmada-system")["spec"]["template"]

    old = agent_pod()

    def check(result):
        assert result.code != 0 or agent_pod() != old

    args = ["rotate", "--expiring=2d", *files(scene.hub, scene.member)]
    return Command(args, check=check, only_renews=True)


def drain_together(scene):
    """Two replicas run on each of member1 and member2, and all may move to member3."""
    fleet, web = scene.fleet, deployment("web", "default")
    web["spec"]["replicas"] = 4
    attach_all(scene)
    place(fleet.hub, ordered(["member1", "member2"], ["member3"]) | DIVIDED, web)
    for member in fleet.members[:2]:
        await_settled(member, web)

    def check(_):
        copies = [copy_of(member, web) for member in fleet.members]
        *drained, third = (copy["spec"]["replicas"] if copy else 0 for copy in copies)
        assert all(count == 2 or (count, third) == (0, 4) for count in drained)

    return Command(["drain", "member1", "member2", *files(scene.hub), "--wait=60s"], check=check)


def unregister_several(scene):
    attach_all(scene, "register")
    both = members_kubeconfig(scene.hub.kubeconfig.with_name("both"), *scene.fleet.members)
    kubeconfigs = ["--karmada-config", scene.hub.kubeconfig, "--cluster-kubeconfig", both]
    return detaching(scene, ["unregister", "member1", "member2", *kubeconfigs])


def drain_cancelling(scene):
    """A drain has run out of time, since the application does not start on member2."""
    fleet, web = scene.fleet, deployment("web", "default")
    never_start_on(fleet.hub, fleet.members[1], web)
    drain(scene)
    fleet.musterctl("drain", "member1", *files(fleet.hub), "--wait=3s").expect(4)
    eventually(lambda: copy_of(fleet.members[1], web))

    def check(_):
        assert copy_of(fleet.members[0], web)

    def settle():
        eventually(lambda: not works(fleet.hub, fleet.members[1]), "member2's Work to go")

    args = ["drain", "member1", *files(scene.hub), "--cancel", "--wait=30s"]
    return Command(args, check=check, settle=settle)


def rescue(scene):
    """Stops the core, and builds the state that Karmada leaves after an eviction has timed out."""
    fleet, hub, web = scene.fleet, scene.hub.api, plain("ConfigMap", "web")
    attach(scene)
    place(hub, on("member1"), web)
    Copies(hub, scene.member.api, web)
    fleet.stop("core")
    away = {"type": "Ready", "status": "False", "reason": "ClusterNotReachable", "message": ""}
    hub.patch("Cluster", "member1", {"status": {"conditions": [away]}}, subresource="status")
    hub.patch(
        "ResourceBinding", binding(hub, web)["metadata"]["name"], {"spec": {"clusters": None}}
    )
    work = works(hub, scene.member.api)["ConfigMap web"]["metadata"]
    hub.delete("Work", work["name"], work["namespace"])
    return Command(["rescue", "member1", *files(scene.hub)])


def rescue_all(scene):
    rescue(scene)
    return Command(["rescue", "--all", *files(scene.hub)])


def promote(scene):
    attach(scene)
    member, web = scene.member.api, deployment("web", "shop")
    web["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "web"}}]
    member.apply(plain("Namespace", "shop"), plain("Secret", "web", "shop"), web)
    await_settled(member, web)
    uid = copy_of(member, web)["metadata"]["uid"]

    def check(_):
        assert copy_of(member, web)["metadata"]["uid"] == uid

    args = ["promote", "deployment", "web", "-n", "shop", "-C", "member1", "-d", "--wait=30s"]
    return Command([*args, *files(scene.hub, scene.member)], check=check)


def doctor_fixing(scene):
    attach(scene)
    hub = scene.hub.api
    hub.delete("Cluster", "member1")
    eventually(
        lambda: not hub.get("Cluster", "member1") and not hub.list("Secret", "karmada-cluster")
    )
    args = ["doctor", "member1", *files(scene.hub, scene.member), "--fix", "--member-timeout=20s"]
    return Command(args, done_already="no trace")


def cordon(scene):
    attach(scene)
    return Command(["cordon", "member1", *files(scene.hub)])


def uncordon(scene):
    scene.fleet.musterctl(*cordon(scene).args).ok()
    return Command(["uncordon", "member1", *files(scene.hub)])


def taint(scene):
    attach(scene)
    return Command(
        ["taint", "cluster", "member1", "a=b:NoSchedule", *files(scene.hub)], ("--overwrite",)
    )


def token_create(scene):
    def check(result):
        if result.code == 0:
            assert scene.hub.api.get(
                "Secret", f"bootstrap-token-{result.json()['id']}", "kube-system"
            )

    return Command(["token", "create", "--print-register-command", *files(scene.hub)], check=check)


def token_delete(scene):
    hub = scene.hub.api
    made = scene.fleet.musterctl("token", "create", *files(hub), "-o", "json").ok().json()["id"]

    def check(result):
        assert result.code != 0 or not hub.get("Secret", f"bootstrap-token-{made}", "kube-system")

    args = ["token", "delete", made, *files(scene.hub)]
    return Command(args, check=check, done_already="it may have expired")


def install_apis(scene):
    hub, name = scene.hub.api, "workloadrebalancers.apps.karmada.io"
    hub.delete("CustomResourceDefinition", name)
    hub.delete("ClusterRole", "system:karmada:certificatesigningrequest:autoapprover")
    eventually(lambda: not hub.get("CustomResourceDefinition", name))
    return Command(["install-apis", *files(scene.hub)])


def reconcile(scene):
    attach(scene)
    scene.fleet.stop("core")
    eventually(lambda: is_vacant(scene.hub.api))
    place(scene.hub.api, on("member1"), plain("ConfigMap", "web"))
    lease = ("--leader-elect-lease-duration=6s", "--leader-elect-renew-deadline=4s")
    args = ["reconcile", *files(scene.hub), *lease, "--leader-elect-retry-period=1s"]
    return Command(args, check=lambda _: eventually(lambda: is_vacant(scene.hub.api)))


def is_vacant(hub):
    """Whether every Lease is released or has expired. A killed run cannot release its Leases."""

    def has_expired(lease):
        # musterctl counts from the API server's time of the write, if that is after renewTime.
        writes = [entry["time"] for entry in lease["metadata"]["managedFields"]]
        renewed = max(map(datetime.fromisoformat, [lease["spec"]["renewTime"], *writes]))
        age = (datetime.now(UTC) - renewed).total_seconds()
        return age >= lease["spec"]["leaseDurationSeconds"] + 1

    leases = hub.list("Lease", "karmada-system")
    return all(has_expired(lease) for lease in leases if lease["spec"].get("holderIdentity"))


SCENARIOS = [
    *(join, join_adopting, register, unjoin, unjoin_keeping, unregister, unregister_keeping),
    *(invite, unregister_unused_invitation, join_mixed_fleet),
    *(unjoin_deleting_volumes, unregister_deleting_volumes, reset_push, reset_pull),
    *(cordon_several, rotate_expiring),
    *(rotate_push, rotate_pull, drain, drain_cancelling, rescue, rescue_all, doctor_fixing),
    *(upgrade, upgrade_rolling_back),
    promote,
    *(cordon, uncordon, taint, token_create, token_delete, install_apis, reconcile),
]
LONG_SCENARIOS = [rotate_several, unregister_several]


@pytest.fixture
def cluster_info_restored(hub):
    """Restores cluster-info, into which `install-apis` writes the address of the test's proxy."""
    info = hub.get("ConfigMap", "cluster-info", "kube-public")
    yield
    original = {
        "metadata": {"annotations": info["metadata"]["annotations"]},
        "data": {"kubeconfig": info["data"]["kubeconfig"]},
    }
    hub.patch("ConfigMap", "cluster-info", original, "kube-public")


def run_cases(fleet, musterctl, tmp_path, record_property, prepare):
    name, failures = prepare.__name__, []
    record_property("fault seed", seed())
    with scene_on(fleet, tmp_path) as scene:
        matrix = Matrix(scene, prepare, musterctl)
        chosen = cases(name, matrix.learn())
        for at, fault in chosen:
            try:
                record_property("fault", f"{name} {at}:{fault} at {matrix.check(at, fault)}")
            except AssertionError as error:
                print(error, flush=True)
                failures.append(str(error).splitlines()[0])
    assert chosen and not failures, f"FAULT_SEED={seed()}"


@pytest.mark.usefixtures("cluster_info_restored")
@pytest.mark.parametrize(
    "prepare",
    [*SCENARIOS, *(pytest.param(prepare, marks=pytest.mark.long) for prepare in LONG_SCENARIOS)],
    ids=lambda prepare: prepare.__name__,
)
def test_a_broken_run_tells_the_truth_and_a_rerun_finishes_it(
    fleet, musterctl, tmp_path, record_property, prepare
):
    run_cases(fleet, musterctl, tmp_path, record_property, prepare)


@pytest.mark.long
def test_a_broken_drain_of_two_members(fleet_of_three, musterctl, tmp_path, record_property):
    run_cases(fleet_of_three, musterctl, tmp_path, record_property, drain_together)


def test_the_matrix_in_memory_has_every_scenario():
    source = (ROOT / "tests/faults/scenarios.cpp").read_text()
    names = [prepare.__name__ for prepare in (*SCENARIOS, *LONG_SCENARIOS, drain_together)]
    assert not [name for name in names if f'"{name}",' not in source]
