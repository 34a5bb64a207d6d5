"""`doctor` and `why`, on a fleet that is healthy and on one that is not."""

import base64

from harness import condition, eventually
from harness.attachments import await_impersonator
from harness.lifecycle import account_token, deployment, files, is_ready, plain, write_kubeconfig
from harness.propagation import (
    POLICIES,
    Copies,
    adding,
    binding,
    copy_of,
    on,
    override,
    place,
    service,
    works,
)
from harness.relay import Relay
from harness.workloads import await_settled, quiet_snapshot

# On a loaded machine, doctor's default timeout would report a slow member as unknown.
PATIENT = "--member-timeout=60s"


def doctor(musterctl, hub, *args):
    return musterctl("doctor", *args, *files(hub), PATIENT, "-o", "json", timeout=180)


def trouble(result):
    """The warnings and the critical findings, as {(ID, cluster): the finding}."""
    found = {
        (finding["id"], finding["cluster"]): finding
        for finding in result.json()["findings"]
        if finding["severity"] != "info"
    }
    assert result.code == (5 if found else 0), result.stdout
    assert all(finding["evidence"] and finding["mend"] for finding in found.values()), found
    return found


def await_health(musterctl, hub, *args):
    def is_healthy():
        assert trouble(doctor(musterctl, hub, *args)) == {}
        return True

    eventually(is_healthy, "a clean bill")


def why(musterctl, hub, *args):
    return musterctl("why", *args, *files(hub))


def test_a_healthy_fleet_and_the_way_of_its_objects(fleet, hub, member1, member2, musterctl):
    fleet.join(member1)
    fleet.register(member2)
    web, door = deployment("web", "default"), service("web")
    settings = plain("ConfigMap", "settings", "default")
    override(hub, "member1", web, labelsOverrider=adding("tier", "hush"))
    place(hub, on("member1", "member2"), web, door)
    place(hub, on("member1"), settings)
    homeless = plain("ConfigMap", "homeless", "default")
    place(hub, on("nowhere"), homeless)
    eventually(lambda: condition(binding(hub, homeless), "Scheduled"), "the scheduler's refusal")
    Copies(hub, member1, web, door, settings)
    Copies(hub, member2, web, door)
    rival = {"resourceSelectors": [{"apiVersion": "apps/v1", "kind": "Deployment"}]}
    hub.apply(
        plain("PropagationPolicy", "all", apiVersion=POLICIES, spec=rival | {"placement": {}})
    )
    await_health(musterctl, hub)
    for member in (member1, member2):
        await_settled(member, web, door)
        await_impersonator(member)

    before = quiet_snapshot(fleet)
    inside = ("--cluster-kubeconfig", member2.kubeconfig)
    notes = {finding["id"] for finding in doctor(musterctl, hub).ok().json()["findings"]}
    assert notes == {"bootstrap-token", "member-not-inspected", "unschedulable"}
    assert doctor(musterctl, hub, "member2", *inside).ok().json()["findings"] == []
    report = doctor(musterctl, hub, "--fix", *inside).ok().json()
    assert report["steps"] == [] and report["checked"]["clusters"] == 2
    assert "member-not-inspected" not in {finding["id"] for finding in report["findings"]}
    assert fleet.snapshot() == before
    musterctl("doctor", "member3", *files(hub)).expect(1, "member3", "no trace")
    musterctl("doctor", "--dry-run", *files(hub)).expect(2, "--fix")
    assert ("wrong-cluster", "member1") in trouble(doctor(musterctl, hub, "member1", *inside))

    tree = why(musterctl, hub, "deploy/web").ok().stdout
    for line in (
        "PropagationPolicy default/web: won: it selects it by name",
        "PropagationPolicy default/all: lost: it selects it only by its kind",
        "cluster member2: chosen, 1 replica",
        "override: OverridePolicy default/web (labelsOverrider)",
    ):
        assert line in tree, tree
    assert "hush" not in tree
    way = why(musterctl, hub, "configmaps/settings", "-n", "default", "-o", "json").ok().json()
    chosen, refused = way["clusters"]
    assert (chosen["name"], chosen["outcome"], chosen["workState"]) == (
        "member1",
        "chosen",
        "applied",
    )
    assert (refused["outcome"], refused["reason"]) == ("refused", "it does not match the affinity")
    why(musterctl, hub, "deploy/web", "-n", "kube-public").expect(1, "does not exist")
    why(musterctl, hub, "gadget/web").expect(2, 'no kind "gadget"')
    why(musterctl, hub, "web").expect(2, "KIND/NAME")

    hub.delete("ConfigMap", "settings", "default")
    eventually(lambda: not copy_of(member1, settings), "the removal")
    gone = why(musterctl, hub, "cm/settings").ok().stdout
    assert gone.startswith("ConfigMap default/settings: removed"), gone
    assert "its template has been deleted" in gone

    hub.delete("ClusterRoleBinding", "system:karmada:member2:agent")
    revoked = ("credentials-refused", "member2")
    eventually(lambda: revoked in trouble(doctor(musterctl, hub, "member2", *inside)))


def test_faults_are_found_and_the_harmless_mends_applied(fleet, hub, member1, member2, musterctl):
    fleet.join(member1)
    fleet.join(member2)
    held, kept = (plain("ConfigMap", name, "default") for name in ("held", "kept"))
    place(hub, on("member1"), held, kept)
    Copies(hub, member1, held, kept)

    # Deleting a Cluster by hand leaves a ServiceAccount with full access on its member.
    hub.delete("Cluster", "member2")
    work = works(hub, member1)["ConfigMap held"]["metadata"]
    finalizers = {"metadata": {"finalizers": [*work["finalizers"], "example.com/keep"]}}
    hub.patch("Work", work["name"], finalizers, work["namespace"])
    hub.delete("ConfigMap", "held", "default")
    stray = plain("ConfigMap", "stray", "default")
    stray["metadata"] |= {
        key: copy_of(member1, kept)["metadata"][key] for key in ("labels", "annotations")
    }
    member1.create(stray)
    token = {"token": base64.b64encode(b"never-printed").decode()}
    old = plain("Secret", "old", "karmada-cluster", data=token)
    old["metadata"]["labels"] = {"karmada.io/deployed-by": "karmadactl"}
    hub.create(old)
    eventually(lambda: not hub.get("Cluster", "member2") and not copy_of(member1, held))
    eventually(lambda: not hub.get("Secret", "member2-impersonator", "karmada-cluster"))
    eventually(lambda: not hub.get("Secret", "member2", "karmada-cluster"))

    result = doctor(musterctl, hub)
    found = trouble(result)
    lasting = {("removal-stuck", "member1"), ("orphan-object", "member1")}
    assert set(found) == lasting | {("leftover-credentials", "old")}
    assert "example.com/keep" in found["removal-stuck", "member1"]["evidence"]
    assert found["orphan-object", "member1"]["object"] == "ConfigMap default/stray"
    assert "never-printed" not in result.stdout and token["token"] not in result.stdout

    planned = doctor(musterctl, hub, "--fix", "--dry-run").expect(5).json()["steps"]
    assert [(step["verb"], step["name"]) for step in planned] == [("delete", "old")]
    assert hub.get("Secret", "old", "karmada-cluster")
    result = doctor(musterctl, hub, "--fix")
    assert set(trouble(result)) == lasting
    assert [finding["id"] for finding in result.json()["fixed"]] == ["leftover-credentials"]
    assert not hub.get("Secret", "old", "karmada-cluster")
    assert copy_of(member1, stray) and copy_of(member1, kept)

    former = ("member2", "--cluster-kubeconfig", member2.kubeconfig)
    assert ("leftover-credentials", "member2") in trouble(doctor(musterctl, hub, *former))
    doctor(musterctl, hub, *former, "--fix").ok()
    assert not member2.get("ServiceAccount", "karmada-member2", "karmada-cluster")


def test_refused_credentials_and_missing_permissions(fleet, hub, member1, musterctl, tmp_path):
    fleet.join(member1)
    eventually(lambda: condition(hub.get("Cluster", "member1"), "CompleteAPIEnablements"))
    config = write_kubeconfig(tmp_path / "weak", hub, {"token": account_token(hub, "weak")})
    weak = ("doctor", "--kubeconfig", config, "-o", "json")
    musterctl(*weak).expect(1, "forbidden")
    rule = ("--verb=get,list,watch", "--resource=clusters.cluster.karmada.io")
    hub.kubectl("create", "clusterrole", "weak", *rule).ok()
    grant = ("--clusterrole=weak", "--serviceaccount=default:weak")
    hub.kubectl("create", "clusterrolebinding", "weak", *grant).ok()
    result = eventually(lambda: (run := musterctl(*weak)).code != 1 and run)
    assert set(trouble(result)) == {("unknown", "control plane"), ("unknown", "member1")}

    assert is_ready(hub, "member1")
    wrong = {"data": {"token": base64.b64encode(b"revoked").decode()}}
    hub.patch("Secret", "member1", wrong, "karmada-cluster")
    refused = trouble(doctor(musterctl, hub, "member1"))["credentials-refused", "member1"]
    assert "rotate member1" in refused["mend"]


def test_a_silent_member_is_unknown(fleet, hub, member1, musterctl):
    with Relay(member1) as relay:
        fleet.join(member1, f"--cluster-api-endpoint=https://{relay.address}")
        relay.silent = True
        result = musterctl("doctor", *files(hub), "--member-timeout=1s", "-o", "json")
        assert "no answer within 1s" in trouble(result)["unknown", "member1"]["evidence"]
