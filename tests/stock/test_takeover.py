"""The core takes over from Karmada's controllers and hands back to them. The pull members run
Karmada's agent.
"""

import contextlib
import random

import pytest

from harness import condition, consistently, eventually
from harness.attachments import await_no_taints
from harness.lifecycle import deployment, is_ready, plain
from harness.seeded import POLICY
from harness.templates import CLUSTER_SCOPED, KINDS, POD_PATHS, SHARED, Templates
from harness.workloads import await_settled
from stock.lab import restart_core

QUICK = (
    "--cluster-monitor-period=1s",
    "--cluster-monitor-grace-period=15s",
    "--cluster-status-update-frequency=2s",
    "--cluster-failure-threshold=4s",
    "--cluster-success-threshold=2s",
)
FAILOVER = (*QUICK, "--feature-gates=Failover=true", "--enable-no-execute-taint-eviction")
TAINT = {"key": "outage", "effect": "NoExecute"}
PINNED = ("ConfigMap", "Service", "Deployment")


def attach(fleet, member, mode):
    (fleet.join if mode == "push" else fleet.register)(member)
    await_no_taints(fleet.hub, member.name)
    if mode == "push":
        return
    before = fleet.agents()
    path = "/spec/template/spec/containers/0/command/-"
    flags = ("--cluster-lease-duration=8s", "--leader-elect=false")
    changes = [{"op": "add", "path": path, "value": flag} for flag in flags]
    member.patch("Deployment", "karmada-agent", changes, "karmada-system")
    eventually(lambda: fleet.agents() - before, "the agent's restart")


def lifeline(member, mode):
    """Returns the name of the process to stop in order to cause an outage of the member."""
    return f"{member.name}-apiserver" if mode == "push" else f"{member.name}-kubelet"


def policy(name, ns, templates, placement, **spec):
    selectors = [
        {"apiVersion": t["apiVersion"], "kind": t["kind"], "name": t["metadata"]["name"]}
        for t in templates
    ]
    kind = "PropagationPolicy" if ns else "ClusterPropagationPolicy"
    spec |= {"resourceSelectors": selectors, "placement": placement}
    return plain(kind, name, ns, apiVersion=POLICY, spec=spec)


def pin(hub, member, name, placement=None, **spec):
    """Places a ConfigMap, a LoadBalancer Service and a Deployment of this name on the member."""
    templates = [
        plain("ConfigMap", name, "default", data={"colour": "blue"}),
        plain("Service", name, "default", spec={"type": "LoadBalancer", "ports": [{"port": 80}]}),
        deployment(name, "default"),
    ]
    placement = {"clusterAffinity": {"clusterNames": [member.name]}} | (placement or {})
    placement = {key: value for key, value in placement.items() if value is not None}
    hub.apply(policy(name, "default", templates, placement, **spec), *templates)
    await_running(member, name)


def await_running(member, name):
    """Waits until the objects from `pin` exist on the member and have their final status."""
    eventually(lambda: all(member.get(kind, name) for kind in PINNED), f"{name} on {member}")
    await_settled(member, deployment(name, "default"))
    eventually(lambda: member.get("Service", name)["status"]["loadBalancer"], "the address")


def versions(*members):
    """Returns the UID and resourceVersion of every propagated object except the canary."""
    return {
        (member.name, kind, meta["name"]): (meta["uid"], meta["resourceVersion"])
        for member in members
        for kind in (*KINDS, "Namespace", "ClusterRoleBinding")
        for meta in (o["metadata"] for o in member.list(kind, labels="karmada.io/managed=true"))
        if meta["name"] != "canary"
    }


def settled_versions(hub, *members):
    def is_steady(before):
        for work in hub.list("Work"):
            applied = condition(work, "Applied")
            assert applied.get("status") == "True", f"{work['metadata']['name']}: {applied}"
        changed = versions(*members).items() ^ before.items()
        assert not changed, sorted(changed)
        return True

    def settled():
        before = versions(*members)
        consistently(lambda: is_steady(before), 3)
        return before

    return eventually(settled, "the members to settle")


def assert_in_charge(hub, members, word):
    """Asserts that the running controllers propagate an edit of the canary to the members."""
    canary = plain("ConfigMap", "canary", "default", data={"from": word})
    hub.apply(policy("canary", "default", [canary], {}), canary)
    for member in members:
        eventually(lambda m=member: m.get("ConfigMap", "canary")["data"]["from"] == word, word)


def assert_untouched(members, before):
    def is_untouched():
        assert versions(*members) == before
        return True

    consistently(is_untouched, 8)


@contextlib.contextmanager
def core_in_charge(fleet, musterctl, *flags):
    """Starts the core, stops Karmada's controllers, and waits until the core has their Leases. On
    exit, stops the core and starts Karmada's controllers again.
    """
    ports = ["--metrics-bind-address=0", "--health-probe-bind-address=0"]
    kubeconfig = ["--kubeconfig", fleet.hub.kubeconfig]
    core = musterctl.start("reconcile", "--watch", *kubeconfig, *ports, *flags)

    def holder(lease):
        return fleet.hub.get("Lease", lease, "karmada-system")["spec"]["holderIdentity"]

    theirs = {lease: holder(lease) for lease in fleet.CORE}
    fleet.stop("core")
    try:
        eventually(lambda: all(holder(n) not in ("", theirs[n]) for n in theirs), "the takeover")
        yield
        core.stop().ok()
    finally:
        print("--- the core", *core.stderr.splitlines()[-80:], sep="\n")
    fleet.start("core")


def set_taints(hub, name, change):
    def attempt():
        cluster = hub.get("Cluster", name)
        version = {"resourceVersion": cluster["metadata"]["resourceVersion"]}
        spec = {"taints": change(cluster["spec"].get("taints", []))}
        return hub.patch("Cluster", name, {"metadata": version, "spec": spec})

    eventually(attempt)


def untaint(hub, name):
    set_taints(hub, name, lambda taints: [t for t in taints if t["key"] != TAINT["key"]])


def bindings(hub, *names):
    return [hub.get("ResourceBinding", f"{n}-{kind.lower()}") for n in names for kind in PINNED]


def terminating(hub):
    return [w["metadata"]["name"] for w in hub.list("Work") if "deletionTimestamp" in w["metadata"]]


def is_home(hub, member, *names):
    """Whether each binding targets only the member, and has one Work that is neither suspended nor
    terminating.
    """
    for binding in bindings(hub, *names):
        assert [target["name"] for target in binding["spec"]["clusters"]] == [member.name]
        assert not binding["spec"].get("gracefulEvictionTasks")
        label = "resourcebinding.karmada.io/permanent-id"
        works = hub.list("Work", labels=f"{label}={binding['metadata']['labels'][label]}")
        assert [bool(work["spec"].get("suspendDispatching")) for work in works] == [False]
    return not terminating(hub)


def at_rest(author, kind):
    """Returns a template whose copy the member's controllers eventually stop changing: no other
    workload selects its Pods, its replicas are within the autoscaler's bounds, and a CronJob is
    suspended.
    """
    name = kind.lower() if kind in POD_PATHS and kind != "Deployment" else "web"
    template = author.template(kind, name, "shop")
    spec = template.get("spec", {})
    spec |= {field: 2 for field in ("replicas", "parallelism") if field in spec}
    spec |= {"suspend": True} if kind == "CronJob" else {}
    # When Karmada starts, it removes an ingressClassName that the member has defaulted.
    spec |= {"ingressClassName": "standard"} if kind == "Ingress" else {}
    return template


def test_taking_over_and_handing_back_write_to_no_member(fleet, hub, member1, member2, musterctl):
    attach(fleet, member1, "push")
    attach(fleet, member2, "pull")
    author = Templates(random.Random(1))
    shared = [author.template(kind, f"shared{n}", "shop") for kind in SHARED for n in range(3)]
    templates = [at_rest(author, kind) for kind in KINDS]
    templates.append(deployment("split", "shop"))
    templates[-1]["spec"]["replicas"] = 5
    wide = [t for t in templates if t["kind"] in CLUSTER_SCOPED]
    local = [t for t in templates[:-1] if t not in wide]
    rule = {
        "targetCluster": {"clusterNames": ["member1"]},
        "overriders": {"labelsOverrider": [{"operator": "add", "value": {"site": "one"}}]},
    }
    hub.apply(
        plain("Namespace", "shop"),
        plain("OverridePolicy", "site", "shop", apiVersion=POLICY, spec={"overrideRules": [rule]}),
        policy("local", "shop", local, {}, propagateDeps=True),
        policy("split", "shop", templates[-1:], {"replicaScheduling": {}}),
        policy("wide", "", wide, {}),
        *shared,
        *templates,
    )
    pin(hub, member1, "first")
    pin(hub, member2, "second")
    # The autoscaler controller first writes a status up to 15 s after the object is created.
    autoscaler = ("HorizontalPodAutoscaler", "web", "shop")
    for member in fleet.members:
        eventually(lambda m=member: m.get(*autoscaler)["status"]["conditions"], "the autoscaler")
    before = settled_versions(hub, member1, member2)
    assert {kind for _, kind, _ in before} > KINDS.keys()
    print(len(before), "objects on the members")

    with core_in_charge(fleet, musterctl):
        assert_in_charge(hub, fleet.members, "the core")
        assert_untouched(fleet.members, before)
        pin(hub, member1, "third")
        pin(hub, member2, "fourth")
        with_ours = settled_versions(hub, member1, member2)
        assert before.items() < with_ours.items()
    assert_in_charge(hub, fleet.members, "Karmada")
    assert_untouched(fleet.members, with_ours)


def case(mode, timeout, ends_under):
    marks = pytest.mark.core_args(*FAILOVER, f"--graceful-eviction-timeout={timeout}")
    return pytest.param(mode, timeout == "1s", ends_under, marks=marks)


@pytest.mark.parametrize(
    ("mode", "expired", "ends_under"),
    [
        case("pull", "1s", "core"),
        case("push", "1s", "karmada"),
        case("pull", "1h", "karmada"),
        case("push", "1h", "core"),
    ],
)
def test_taking_over_after_karmada_has_evicted(
    fleet, hub, member1, musterctl, mode, expired, ends_under
):
    restart_core(fleet)
    attach(fleet, member1, mode)
    names = ("graceful", "direct", "divided")
    pin(hub, member1, "graceful")
    pin(hub, member1, "direct", failover={"cluster": {"purgeMode": "Directly"}})
    pin(hub, member1, "divided", {"replicaScheduling": {}})
    before = settled_versions(hub, member1)

    fleet.stop(lifeline(member1, mode))
    eventually(lambda: not is_ready(hub, "member1"), "the outage to show")
    set_taints(hub, "member1", lambda taints: [*taints, TAINT])

    def is_evicted():
        for binding in bindings(hub, *names):
            assert not binding["spec"].get("clusters")
            assert bool(binding["spec"].get("gracefulEvictionTasks")) != expired
        return len(terminating(hub)) == (9 if expired else 3)

    def end_outage():
        fleet.start(lifeline(member1, mode))
        eventually(lambda: is_ready(hub, "member1"), "the member's return")

    eventually(is_evicted, "Karmada's eviction")
    with core_in_charge(fleet, musterctl, *FAILOVER):
        eventually(lambda: is_home(hub, member1, *names), "the rescue")
        if ends_under == "core":
            end_outage()
            assert_untouched([member1], before)
        # If the taint stayed, Karmada would evict the workloads again after the handback.
        untaint(hub, "member1")
    if ends_under == "karmada":
        consistently(lambda: is_home(hub, member1, *names), 5)
        end_outage()
    assert_in_charge(hub, [member1], "Karmada")
    assert_untouched([member1], before)
    assert is_home(hub, member1, *names)


@pytest.mark.core_args(*FAILOVER, "--graceful-eviction-timeout=1s")
def test_karmada_keeps_the_copy_that_the_core_was_holding(fleet, hub, member1, member2, musterctl):
    attach(fleet, member1, "pull")
    attach(fleet, member2, "push")
    order = [{"affinityName": m.name, "clusterNames": [m.name]} for m in fleet.members]
    pin(hub, member1, "web", {"clusterAffinity": None, "clusterAffinities": order})
    before = settled_versions(hub, member1)
    with core_in_charge(fleet, musterctl, *FAILOVER):
        fleet.stop("member1-kubelet")
        eventually(lambda: not is_ready(hub, "member1"), "the outage to show")
        set_taints(hub, "member1", lambda taints: [*taints, TAINT])
        eventually(lambda: all(member2.get(kind, "web") for kind in PINNED), "the failover")
        await_running(member2, "web")
        before |= settled_versions(hub, member2)
    assert_in_charge(hub, [member2], "Karmada")
    fleet.start("member1-kubelet")
    eventually(lambda: is_ready(hub, "member1"), "the member's return")
    assert_untouched(fleet.members, before)
    assert not terminating(hub)


def test_an_outage_of_karmadas_agent_keeps_every_uid(fleet, hub, member1, member2, musterctl):
    """Every timer that would expire during a long outage is set to one second."""
    timers = ("--failover-eviction-timeout=1s", "--graceful-eviction-timeout=1s")
    brief = {"key": "cluster.karmada.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
    with core_in_charge(fleet, musterctl, *FAILOVER, *timers):
        attach(fleet, member1, "pull")
        attach(fleet, member2, "push")
        pin(hub, member1, "web", {"clusterTolerations": [brief | {"tolerationSeconds": 1}]})
        before = settled_versions(hub, member1)

        def scale_agent(replicas):
            changes = {"spec": {"replicas": replicas}}
            member1.patch("Deployment", "karmada-agent", changes, "karmada-system")

        def held():
            return {condition(b, "EvictionHeld").get("reason") for b in bindings(hub, "web")}

        scale_agent(0)
        eventually(lambda: held() == {"NoDestination"}, "the eviction to fall due")
        consistently(lambda: is_home(hub, member1, "web"), 5)
        scale_agent(1)
        eventually(lambda: is_ready(hub, "member1"), "the member's return")
        await_no_taints(hub, "member1")
        assert_in_charge(hub, fleet.members, "the core")
        assert_untouched([member1], before)
        assert is_home(hub, member1, "web")
