"""Pastes the commands that musterctl suggests into a shell.

Each command must change only the object that it names, and only on the intended cluster.
"""

import json
import shlex

import pytest

from harness import Program, consistently, eventually
from harness.application import STORAGE, lost
from harness.attachments import await_attachment
from harness.hints import commands_in, hints_in
from harness.lifecycle import deployment, is_ready, plain
from harness.propagation import Copies, binding, copy_of, on, place, works
from harness.runner import musterctl_path
from harness.state import inventory

pytestmark = pytest.mark.core_args(
    "--cluster-status-update-frequency=1s",
    "--cluster-failure-threshold=1s",
    "--cluster-success-threshold=1s",
)

PROGRAM = shlex.quote(str(musterctl_path()))
MANAGED = "karmada.io/managed"


class Shell:
    """A user's shell, whose current kubeconfig context is the control plane or member2."""

    def __init__(self, fleet, musterctl, folder, layout):
        self.fleet, self._musterctl, self._bash = fleet, musterctl, Program("bash", folder)
        self.has_one_file = layout == "one kubeconfig"
        self._file = fleet.hub.kubeconfig
        if self.has_one_file:
            self._file = folder / "every cluster.json"
            self._file.write_text(json.dumps(merged(fleet, current="member2")))
        self._env = {"KUBECONFIG": self._file}

    def member_flags(self, member):
        if self.has_one_file:
            return ["--cluster-kubeconfig", self._file, "--cluster-context", member.name]
        return ["--cluster-kubeconfig", member.kubeconfig]

    def run(self, *args):
        context = ["--karmada-context", "karmada"] if self.has_one_file else []
        return self._musterctl(*args, *context, env=self._env, timeout=180)

    def findings(self, *args):
        result = self.run("doctor", *args, "--member-timeout=60s", "-o", "json")
        return [finding for finding in result.json()["findings"] if finding["severity"] != "info"]

    def paste(self, hint):
        """Runs the hint's commands, without the prose before them."""
        lines = commands_in(hint, PROGRAM)
        assert lines, hint
        return self._bash("-ec", "\n".join(lines), env=self._env, timeout=180)


def merged(fleet, current):
    config = {"apiVersion": "v1", "kind": "Config", "current-context": current}
    config |= {"clusters": [], "users": [], "contexts": []}
    for cluster in fleet.clusters:
        own, name = cluster.config(), cluster.name
        config["clusters"].append(own["clusters"][0] | {"name": name})
        config["users"].append(own["users"][0] | {"name": name})
        config["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    return config


@pytest.fixture(params=["KUBECONFIG on the control plane", "one kubeconfig"])
def shell(fleet, musterctl, tmp_path, request):
    return Shell(fleet, musterctl, tmp_path, request.param)


def objects(fleet):
    """Maps each object in the fleet to its UID, or to "" if the object is terminating.

    Leases, Endpoints and objects that workload controllers generate, such as Pods, are left out.
    """
    return {
        f"{cluster.name}: {key}": "" if "deletionTimestamp" in text else uid
        for cluster in fleet.clusters
        for key, (uid, text) in inventory(cluster).items()
        if not key.startswith(("Lease ", "Endpoints "))
    }


def deleted_by(shell, hint):
    before = objects(shell.fleet)
    shell.paste(hint).ok()
    return lost(before, objects(shell.fleet))


def last_hint(result):
    """Returns the error's hint. A slow run first prints other hints, about what it waits for."""
    return list(hints_in(result.stderr))[-1]


def marked(obj):
    """Adds Karmada's managed label, so that the object looks as if its Work was force-deleted."""
    obj["metadata"] |= {"labels": {MANAGED: "true"}}
    return obj


def claim(name, ns="default", owner=None):
    made = plain("PersistentVolumeClaim", name, ns, spec=STORAGE | {"storageClassName": "standard"})
    if owner:
        named = {key: owner["metadata"][key] for key in ("name", "uid")}
        kind = {key: owner[key] for key in ("apiVersion", "kind")}
        made["metadata"]["ownerReferences"] = [named | kind]
    return made


def mends(shell, symptom, *args):
    return {one["object"]: one["mend"] for one in shell.findings(*args) if one["id"] == symptom}


@pytest.mark.long
def test_e1_what_a_forced_detach_prints_acts_on_that_member(fleet, hub, member1, member2, shell):
    fleet.join(member1)
    fleet.join(member2)
    web = deployment("web", "default")
    place(hub, on("member1", "member2"), web)
    Copies(hub, member1, web)
    neighbour = Copies(hub, member2, web)
    fleet.stop("member1-apiserver", kill=True)
    given = shell.member_flags(member1) if shell.has_one_file else []
    forced = shell.run("unjoin", "member1", "--force", "--wait=15s", *given).ok()
    fleet.start()

    printed = [line for hint in hints_in(forced.stdout) for line in commands_in(hint.text, PROGRAM)]
    deletion = next(line for line in printed if "kubectl delete deployment" in line)
    if not given:
        before = objects(fleet)
        for line in printed:
            assert "MEMBER_KUBECONFIG" in shell.paste(line).stderr, line
        assert lost(before, objects(fleet)) == []
        deletion = deletion.replace("MEMBER_KUBECONFIG", str(member1.kubeconfig))
    assert deleted_by(shell, deletion) == ["member1: Deployment default/web"]
    assert copy_of(hub, web) and neighbour.untouched()


def test_e2_a_mend_deletes_only_the_orphan(fleet, hub, member1, member2, shell):
    fleet.join(member1)
    fleet.join(member2)
    web = deployment("web", "default")
    place(hub, on("member2"), web)
    neighbour = Copies(hub, member2, web)
    for member in fleet.members:
        await_attachment(hub, member)
    member1.create(marked(deployment("web", "default")))
    # Unless the suggested command guards against it, kubectl parses the name "--all" as a flag.
    for name in ("--all", "bystander"):
        role = plain("Role", name, "default", apiVersion="rbac.authorization.k8s.io/v1")
        member1.create(marked(role) if name == "--all" else role)

    before = objects(fleet)
    for mend in mends(shell, "orphan-object", "member1").values():
        shell.paste(mend).expect(1, "MEMBER_KUBECONFIG")
    # Given another member's kubeconfig, doctor must not copy it into the suggested commands.
    for finding in shell.findings("member1", *shell.member_flags(member2)):
        assert "MEMBER_KUBECONFIG" in finding["mend"], finding
    assert lost(before, objects(fleet)) == []

    found = mends(shell, "orphan-object", *shell.member_flags(member1))
    assert found == mends(shell, "orphan-object", "member1", *shell.member_flags(member1))
    assert set(found) == {"Deployment default/web", "Role default/--all"}
    for orphan, mend in found.items():
        assert deleted_by(shell, mend) == [f"member1: {orphan}"]
    assert neighbour.untouched()


def test_e2_no_mend_of_an_orphan_object_destroys_data(fleet, member1, shell, shop):
    fleet.join(member1)
    await_attachment(fleet.hub, member1)
    member1.create(marked(plain("Namespace", "shop")))
    member1.create(claim("local", "shop"))
    shop.stateful_set["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] = "Delete"
    for part in (shop.crd, shop.claim, shop.secret, shop.stateful_set, shop.config):
        member1.create(marked(part))
    eventually(lambda: member1.create(marked(shop.database)), "the CRD")
    member1.create(claim("owned", "shop", member1.create(marked(plain("Secret", "owner", "shop")))))
    eventually(lambda: len(member1.list("PersistentVolume")) == 5, "the volumes")

    inside = ("member1", *shell.member_flags(member1))
    found = mends(shell, "orphan-object", *inside)
    assert len(found) == 8, found
    # The StatefulSet needs its Secret, and nothing needs the ConfigMap.
    assert deleted_by(shell, "\n".join(found.values())) == ["member1: ConfigMap shop/web"]
    assert mends(shell, "orphan-object", *inside) == {}
    assert len(member1.list("PersistentVolumeClaim", "shop")) == 5


@pytest.mark.parametrize("mode", ["join", "register"])
def test_e2_no_mend_of_an_orphan_work_destroys_data(fleet, hub, member1, musterctl, tmp_path, mode):
    shell = Shell(fleet, musterctl, tmp_path, "one kubeconfig")
    getattr(fleet, mode)(member1)
    data, owner, spare = claim("data"), plain("ConfigMap", "owner"), plain("ConfigMap", "spare")
    for number, manifest in enumerate((data, owner, spare)):
        name, home = f"orphan-{number}", "karmada-es-member1"
        marked(manifest)["metadata"]["namespace"] = "default"
        marks = {"work.karmada.io/name": name, "work.karmada.io/namespace": home}
        manifest["metadata"]["annotations"] = marks
        spec = {"workload": {"manifests": [manifest]}}
        work = plain("Work", name, home, apiVersion="work.karmada.io/v1alpha1", spec=spec)
        work["metadata"]["finalizers"] = ["karmada.io/execution-controller"]
        hub.create(work)
    Copies(hub, member1, data, owner, spare)
    member1.create(claim("owned", owner=copy_of(member1, owner)))
    eventually(lambda: len(member1.list("PersistentVolume")) == 2, "the volumes")
    before = objects(fleet)

    # A running controller-manager would delete the Works once they name a missing binding.
    fleet.stop("core")
    for work in works(hub, member1).values():
        bound = {"metadata": {"labels": {"resourcebinding.karmada.io/permanent-id": "gone"}}}
        hub.patch("Work", work["metadata"]["name"], bound, "karmada-es-member1")
    found = mends(shell, "orphan-work", "member1", *shell.member_flags(member1))
    assert len(found) == 3, found
    shell.paste("\n".join(mend + " --wait=false" for mend in found.values())).ok()
    fleet.start()
    eventually(lambda: not works(hub, member1), "the Works to go", 120)
    gone = [key for key in lost(before, objects(fleet)) if not key.startswith("karmada: Work ")]
    assert gone == ["member1: ConfigMap default/spare"]


def test_e2_the_hint_for_renaming_keeps_the_workloads(fleet, hub, member1, member2, shell):
    fleet.join(member1)
    fleet.join(member2)
    web = deployment("web", "default")
    place(hub, on("member1", "member2"), web)
    Copies(hub, member1, web)
    neighbour, uid = Copies(hub, member2, web), copy_of(member1, web)["metadata"]["uid"]
    rename = ("join", "edge", *shell.member_flags(member1))
    hint = last_hint(shell.run(*rename).expect(3, "rename"))
    shell.paste(hint.text).ok()
    shell.run(*rename).ok()
    assert copy_of(member1, web)["metadata"]["uid"] == uid and neighbour.untouched()


def test_e2_the_other_commands_repeat_their_flags(fleet, hub, member1, shell):
    fleet.join(member1)
    for mistake in (
        ("drain", "nobody"),
        ("rescue", "nobody"),
        ("rotate", "nobody"),
        ("doctor", "nobody"),
        ("cordon", "nobody"),
        ("get", "cluster", "nobody"),
        ("simulate", "outage", "nobody"),
    ):
        hint = last_hint(shell.run(*mistake).expect(1))
        assert "member1" in shell.paste(hint.text).ok().stdout, mistake

    token = shell.run("token", "create").ok().stdout.partition(".")[0]
    hint = last_hint(shell.run("token", "delete", "abcdef").expect(1))
    assert token in shell.paste(hint.text).ok().stdout
    notes = shell.run("doctor", "-o", "json").json()["findings"]
    [mend] = [one["mend"] for one in notes if one["id"] == "bootstrap-token"]
    assert deleted_by(shell, mend) == [f"karmada: Secret kube-system/bootstrap-token-{token}"]


def test_the_mend_for_a_former_name_spares_the_present_one(fleet, hub, member1, member2, shell):
    shell.run("join", "old", *shell.member_flags(member1)).ok()
    await_attachment(hub, member1, "old")
    hub.delete("Cluster", "old")
    eventually(lambda: not hub.get("Cluster", "old"), "the Cluster to go")
    eventually(lambda: not hub.list("Secret", "karmada-cluster"), "its Secrets to be deleted")
    fleet.join(member1)
    fleet.join(member2)
    for member in fleet.members:
        await_attachment(hub, member)
    found = mends(shell, "leftover-credentials", "member1", *shell.member_flags(member1))
    gone = deleted_by(shell, found["credentials of old"])
    assert "member1: ServiceAccount karmada-cluster/karmada-old" in gone
    assert all(key.endswith(("old", "old-impersonator")) for key in gone), gone
    assert shell.findings() == []


def test_e3_the_mends_are_safe_to_follow_from_the_top(fleet, hub, member1, musterctl, tmp_path):
    shell = Shell(fleet, musterctl, tmp_path, "one kubeconfig")
    fleet.register(member1, "--namespace=edge")
    volumes = claim("first"), claim("second")
    place(hub, on("member1"), *volumes)
    Copies(hub, member1, *volumes)
    eventually(lambda: len(member1.list("PersistentVolume")) == 2, "the volumes")
    before = {k: v for k, v in objects(fleet).items() if k.startswith("member1: PersistentVolume")}

    # Builds the state that Karmada leaves when evictions from an unreachable member time out: the
    # bindings have no target cluster, and the Works are terminating.
    member1.patch("Deployment", "karmada-agent", {"spec": {"replicas": 0}}, "edge")
    eventually(lambda: not fleet.agents() and not is_ready(hub, "member1"), "the outage", 180)
    fleet.stop("core")
    for template in volumes:
        name = binding(hub, template)["metadata"]["name"]
        hub.patch("ResourceBinding", name, {"spec": {"clusters": None}})
    for work in works(hub, member1).values():
        hub.delete("Work", work["metadata"]["name"], "karmada-es-member1")

    found = shell.findings("member1", *shell.member_flags(member1))
    found = [finding for finding in found if finding["cluster"] == "member1"]
    symptoms = [finding["id"] for finding in found]
    assert symptoms[:4] == [*["wanted-deletion-pending"] * 2, "agent-dead", "agent-stopped"]
    for restart in found[2:4]:
        assert "rescue first" in restart["evidence"]
        assert restart["mend"].startswith(f"{PROGRAM} rescue member1 ")
    for finding in found:
        shell.paste(finding["mend"]).ok()
    eventually(fleet.agents, "the agent", 120)
    fleet.start()
    eventually(lambda: is_ready(hub, "member1"), "the return", 120)
    Copies(hub, member1, *volumes)
    consistently(lambda: lost(before, objects(fleet)) == [], 5)
