"""Given the same templates, policies and Clusters, the core computes the same bindings and Works as
Karmada.

The members are only Cluster objects in pull mode. They have no agent, so the test writes their
status.
"""

import json
import os
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

from harness import Program, condition, eventually
from harness.lifecycle import plain
from harness.runner import NO_PORTS, musterctl_path
from harness.seeded import NAMESPACES, scene
from harness.templates import KINDS

SEED = int(os.environ.get("PARITY_SEED", "1"))
CASES = int(os.environ.get("PARITY_CASES", "250"))
NO_AGENTS = ("--cluster-monitor-grace-period=24h", "--cluster-startup-grace-period=24h")
UNTHROTTLED = ("--kube-api-qps=2000", "--kube-api-burst=2000", "--rate-limiter-qps=200")
BINDINGS = ("ResourceBinding", "ClusterResourceBinding")
GENERATION = "resourcetemplate.karmada.io/generation"
# These annotations hold JSON, so their values are parsed before they are compared.
ENCODED = ("policy.karmada.io/applied-placement", "resourcebinding.karmada.io/dependencies")
UNITS = {"m": Fraction(1, 1000), "": 1, "k": 10**3, "M": 10**6, "G": 10**9}
UNITS |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30}


def each(action, items):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(action, items))


def where(obj):
    return obj["metadata"]["name"], obj["metadata"].get("namespace")


def key(obj):
    name, ns = where(obj)
    return f"{obj['kind']} {ns or ''}/{name}"


def listed(hub, *kinds):
    return [obj for kind in kinds for obj in hub.list(kind)]


def set_up(hub, made):
    def add_cluster(cluster):
        hub.create(cluster)
        status = {"status": cluster["status"]}
        hub.patch("Cluster", cluster["metadata"]["name"], status, subresource="status")

    each(hub.create, [plain("Namespace", name) for name in NAMESPACES])
    each(add_cluster, made.clusters)
    each(hub.create, [*made.policies, *made.templates])


def scale(hub, scalings):
    def one(scaling):
        template, replicas = scaling
        name, ns = where(template)
        hub.patch(template["kind"], name, {"spec": {"replicas": replicas}}, ns)

    each(one, scalings)


def forget(hub):
    """Removes everything that controllers have computed: Works, bindings, and the labels and
    annotations with which policies claim templates.
    """

    def remove(obj):
        name, ns = where(obj)
        hub.patch(obj["kind"], name, {"metadata": {"finalizers": None}}, ns)
        hub.delete(obj["kind"], name, ns)

    def unclaim(obj):
        claims = {
            part: {k: None for k in obj["metadata"].get(part, {}) if "policy.karmada.io/" in k}
            for part in ("labels", "annotations")
        }
        if claims["labels"]:
            hub.patch(obj["kind"], where(obj)[0], {"metadata": claims}, where(obj)[1])

    each(remove, listed(hub, "Work", *BINDINGS))
    each(unclaim, listed(hub, *KINDS))
    assert not listed(hub, "Work", *BINDINGS)


def await_rest(hub, made):
    """Waits until every case is scheduled, and no binding or Work has changed for 8 s. Without
    agents no Work is ever applied, so there is no better sign that the controllers have finished.
    """

    def is_scheduled():
        placed = [b for b in listed(hub, *BINDINGS) if "placement" in b["spec"]]
        cases = [t for t in made.templates if t["metadata"]["name"].startswith("case")]
        return len(placed) == len(cases) and all(condition(b, "Scheduled") for b in placed)

    def generations():
        return {key(o): o["metadata"]["generation"] for o in listed(hub, "Work", *BINDINGS)}

    def is_quiet():
        before = generations()
        time.sleep(8)
        return generations() == before and is_scheduled()

    eventually(is_quiet, "the controllers to finish", 600)


def record(hub):
    """Returns all bindings and Works in a form that can be compared between runs.

    Each permanent ID is replaced by the name of its object, and each recorded template generation
    by its difference from the current one. A wrong ID or generation therefore still shows.
    """
    objects = listed(hub, "Work", *BINDINGS)
    generations = {
        t["metadata"]["uid"]: t["metadata"].get("generation") for t in listed(hub, *KINDS)
    }
    ids = {
        obj["metadata"]["labels"][f"{obj['kind'].lower()}.karmada.io/permanent-id"]: key(obj)
        for obj in objects
    }
    assert len(ids) == len(objects), "an ID is used twice"

    def name_ids(meta):
        # Replace IDs only in labels. The core uses the template's UID as a binding's ID, and that
        # UID must stay as it is elsewhere.
        meta["labels"] = {k: ids.get(v, v) for k, v in meta.get("labels", {}).items()}

    found = {}
    for obj in objects:
        meta, spec = obj["metadata"], obj["spec"]
        name_ids(meta)
        entry = {part: meta.get(part, {}) for part in ("labels", "annotations", "ownerReferences")}
        entry |= {"spec": spec, "finalizers": sorted(meta.get("finalizers", []))}
        entry["terminating"] = "deletionTimestamp" in meta
        if obj["kind"] == "Work":
            for manifest in spec["workload"]["manifests"]:
                name_ids(manifest["metadata"])
                notes = manifest["metadata"].get("annotations", {})
                if GENERATION in notes:
                    current = generations[notes["resourcetemplate.karmada.io/uid"]]
                    notes[GENERATION] = int(notes[GENERATION]) - current
        else:
            entry |= outcome(obj)
        found[key(obj)] = entry
    return found


def amount(quantity):
    number, unit = re.fullmatch(r"([\d.]+)(\D*)", str(quantity)).groups()
    return Fraction(number) * UNITS[unit]


def outcome(binding):
    """Returns the scheduler's result, and normalizes the binding in place for comparison."""
    spec, notes = binding["spec"], binding["metadata"].get("annotations", {})
    spec["resource"].pop("resourceVersion", None)
    for holder in (spec, *spec.get("requiredBy", [])):
        holder["clusters"] = {target["name"]: target for target in holder.get("clusters", [])}
    spec["requiredBy"] = {parent["name"]: parent for parent in spec.get("requiredBy", [])}
    for name in [name for name in notes if name.startswith("musterctl.karmada.io/")]:
        del notes[name]
    notes |= {name: json.loads(notes[name]) for name in ENCODED if name in notes}
    # Karmada lists dependencies in random order, and formats the same quantity in several ways.
    (notes.get(ENCODED[1]) or []).sort(key=lambda entry: json.dumps(entry, sort_keys=True))
    requests = spec.get("replicaRequirements", {}).get("resourceRequest", {})
    requests |= {name: amount(quantity) for name, quantity in requests.items()}
    return {
        "scheduled": condition(binding, "Scheduled").get("reason"),
        "affinity": binding.get("status", {}).get("schedulerObservingAffinityName"),
    }


def differences(theirs, ours, path=""):
    if isinstance(theirs, list) and isinstance(ours, list) and len(theirs) == len(ours):
        theirs, ours = dict(enumerate(theirs)), dict(enumerate(ours))
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return [
            line
            for name in sorted(theirs.keys() | ours.keys())
            for line in differences(theirs.get(name), ours.get(name), f"{path} {name}")
        ]
    return [] if theirs == ours else [f"{path}: Karmada {theirs!r:.300}, the core {ours!r:.300}"]


def work_specs(hub):
    return {key(work): [work["metadata"]["uid"], work["spec"]] for work in hub.list("Work")}


# One worker runs all of these tests, because their fixture takes minutes.
pytestmark = pytest.mark.xdist_group("parity")


@pytest.fixture(scope="module")
def runs(backend, tmp_path_factory):
    """Maps each stage to a pair: the state under Karmada, and the state under the core."""
    hub, made = backend.hub, scene(SEED, CASES)
    musterctl = Program(musterctl_path(), tmp_path_factory.mktemp("home"))

    def reconcile():
        flags = ["--kubeconfig", hub.kubeconfig, *NO_AGENTS, *NO_PORTS]
        core = musterctl.start("reconcile", "--watch", *flags)
        try:
            eventually(
                lambda: hub.get("Lease", "karmada-scheduler", "karmada-system")["spec"][
                    "holderIdentity"
                ]
            )
            await_rest(hub, made)
        finally:
            core.stop().ok()

    backend.reset([*NO_AGENTS, *UNTHROTTLED])
    backend.stop("member1-kubelet", "member2-kubelet", "member1", "member2")
    backend.retire_core()
    set_up(hub, made)
    backend.start("core")
    await_rest(hub, made)
    placed = record(hub)
    scale(hub, made.scalings)
    await_rest(hub, made)
    backend.retire_core()
    scaled, specs = record(hub), work_specs(hub)
    reconcile()
    stages = {"taken over": (specs, work_specs(hub)), "kept": (scaled, record(hub))}

    forget(hub)
    scale(hub, [(template, template["spec"]["replicas"]) for template, _ in made.scalings])
    reconcile()
    stages["placed"] = (placed, record(hub))
    scale(hub, made.scalings)
    reconcile()
    stages["scaled"] = (scaled, record(hub))

    specs = work_specs(hub)
    backend.start("core")
    await_rest(hub, made)
    backend.retire_core()
    stages["handed back"] = (work_specs(hub), specs)
    print(Counter(obj["kind"] for obj in [*made.clusters, *made.policies]))
    yield stages
    # No controller runs now, so nothing is created again while it is being removed.
    forget(hub)
    backend.clear_control_plane()


@pytest.mark.parametrize("stage", ["placed", "scaled", "taken over", "kept", "handed back"])
def test_the_core_and_karmada_agree(runs, stage):
    theirs, ours = runs[stage]
    print(stage, Counter(name.split()[0] for name in theirs))
    found = differences(theirs, ours)
    assert not found, f"{len(found)} differences with seed {SEED}:\n" + "\n".join(found[:100])


def test_the_cases_reach_every_outcome(runs):
    placed = runs["placed"][0].values()
    reasons = {entry.get("scheduled") for entry in placed}
    assert reasons >= {"Success", "NoClusterFit", "Unschedulable", "SchedulerError"}
    assert {entry.get("affinity") for entry in placed} >= {"choice0", "choice1"}
    assert any(entry["spec"].get("requiredBy") for entry in placed)
    works = [entry for entry in placed if "workload" in entry["spec"]]
    assert {work["spec"]["workload"]["manifests"][0]["kind"] for work in works} >= KINDS.keys()
    applied = json.dumps([work["annotations"] for work in works])
    for name in ("image", "command", "args", "labels", "annotations", "field"):
        assert f"{name}Overrider" in applied
