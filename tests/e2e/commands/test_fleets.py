"""Tests `join -f`, `join --all-contexts`, and `unjoin` of several members."""

import json

from harness.lifecycle import assert_back_to, files, is_ready, state, write_kubeconfig
from harness.relay import closed_port
from harness.runner import ROOT


def results(run):
    return {member["name"]: member["result"] for member in run.json()["members"]}


def test_a_fleet_file_is_applied_again_and_a_dead_member_fails_alone(
    fleet, hub, member1, member2, musterctl, tmp_path
):
    before = state(fleet)
    first = {"name": "one", "kubeconfig": str(member1.kubeconfig), "context": "member1"}
    first |= {"provider": "p", "region": "eu", "zones": ["a"], "endpoint": member1.server}
    first["labels"] = {"tier": "edge", "old": "yes"}
    second = {"name": "two", "kubeconfig": "two.json", "labels": {"tier": "edge"}}
    schema = json.loads((ROOT / "docs/fleet.schema.json").read_text())
    assert (
        first.keys() | {"mode", "outputDir", "agent"}
        == schema["$defs"]["member"]["properties"].keys()
    )
    (tmp_path / "git").mkdir()

    def apply(*members, flags=()):
        (tmp_path / "git/fleet.json").write_text(json.dumps({"members": members}, indent=1))
        return musterctl("join", "-f", "git/fleet.json", *files(hub), "-o", "json", *flags)

    apply(first, second).expect(2, "fleet.json:", "two.json")
    write_kubeconfig(
        tmp_path / "git/two.json", member2, server=f"https://127.0.0.1:{closed_port()}"
    )
    assert apply(first, flags=["--dry-run"]).ok().json()["steps"]
    assert state(fleet) == before
    assert results(apply(first, second).expect(1)) == {"one": "joined", "two": "failed"}
    write_kubeconfig(tmp_path / "git/two.json", member2)
    apply(first, second, flags=["--parallel=1"]).ok()
    assert is_ready(hub, "one") and is_ready(hub, "two")
    assert apply(first, second).ok().json()["steps"] == []

    hub.patch("Cluster", "one", {"metadata": {"labels": {"theirs": "yes"}}})
    apply(first | {"labels": {"tier": "edge"}, "region": None, "zones": ["b"]}).ok()
    one = hub.get("Cluster", "one")
    assert {"theirs", "old", "tier"} & one["metadata"]["labels"].keys() == {"theirs", "tier"}
    assert "region" not in one["spec"] and one["spec"]["zones"] == ["b"]
    assert hub.get("Cluster", "two")

    for selector, code in (("", 2), ("tier in", 2), ("tier=none", 1)):
        musterctl("unjoin", "-l", selector, *files(hub)).expect(code)
    flags = ("--keep-workloads", "--parallel=1", "-o", "json")
    gone = musterctl("unjoin", "-l", "tier=edge", *files(hub), *flags).ok()
    assert results(gone) == {"one": "detached", "two": "detached"}
    assert_back_to(fleet, before)


def test_all_contexts_attaches_each_cluster_once(fleet, hub, member1, member2, musterctl, tmp_path):
    merged = {"apiVersion": "v1", "kind": "Config", "current-context": "karmada", "contexts": []}
    configs = [api.config() for api in fleet.clusters]
    for key in ("clusters", "users"):
        merged[key] = [entry for config in configs for entry in config[key]]
    names = {"karmada": 0, "Admin@Edge_1": 1, "edge-2": 2, "edge-2-again": 2, "x.y": 1, "x_y": 1}
    for name, index in names.items():
        merged["contexts"].append(configs[index]["contexts"][0] | {"name": name})
    (tmp_path / "all").write_text(json.dumps(merged))

    for _ in range(2):
        run = musterctl("join", "--all-contexts", "-o", "json", env={"KUBECONFIG": "all"})
        found = results(run.expect(1, "would all be named x-y"))
        twins = {found.pop(name): name for name in ("edge-2", "edge-2-again")}
        assert twins.keys() == {"joined", "skipped"}
        expected = {
            "admin-edge-1": "joined",
            "karmada": "skipped",
            "x.y": "failed",
            "x_y": "failed",
        }
        assert found == expected
        attached = {cluster["metadata"]["name"] for cluster in hub.list("Cluster")}
        assert attached == {"admin-edge-1", twins["joined"]}


def test_f21_a_bad_value_in_a_fleet_file_is_reported_at_its_own_line(musterctl, stub, tmp_path):
    (tmp_path / "good").write_text(json.dumps(stub.config()))
    text = """members:
      - kubeconfig: good
        name: Not_A_Name  # wrong
        provider: a b  # wrong
        region: a b  # wrong
        endpoint: ftp://x  # wrong
        zones:
          - a
          - a b  # wrong
        labels:
          example.com/fine: a
          bad key: a  # wrong
          example.com/value: a b  # wrong
      - name: b
        kubeconfig: missing  # wrong
      - name: c
        kubeconfig: good
        context: nowhere  # wrong
    """
    (tmp_path / "f.yaml").write_text(text)
    errors = musterctl("join", "-f", "f.yaml", "-o", "json").expect(2).json()["errors"]
    wrong = [f"f.yaml:{n}" for n, line in enumerate(text.splitlines(), 1) if "# wrong" in line]
    assert sorted(error["object"] for error in errors) == sorted(wrong)
