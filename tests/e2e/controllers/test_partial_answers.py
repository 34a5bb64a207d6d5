"""Incomplete discovery and failed reads never cause an object to be deleted from a member.

Labels such as B2 identify cases from field reports.
"""

import time

import pytest

from harness import condition, consistently, eventually
from harness.front import Front
from harness.lifecycle import (
    admin_token,
    is_ready,
    plain,
    write_kubeconfig,
)
from harness.propagation import (
    Copies,
    app,
    binding,
    copy_of,
    definition,
    on,
    place,
    service,
    taints,
    targets,
    works,
)
from harness.timers import (
    AGENT,
    EVICTING,
    FAILOVER_OFF,
    FAILOVER_ON,
    LINGER,
    MEMBER1_THEN_MEMBER2,
    in_both_modes,
)

pytestmark = [pytest.mark.core_args(*FAILOVER_ON), pytest.mark.agent_args(*AGENT)]


def admin_kubeconfig(front, path):
    token = admin_token(front.api, "front")
    return write_kubeconfig(path, front.api, {"token": token}, server=front.url)


@pytest.fixture
def front(fleet, member1, member2, mode, tmp_path, request):
    """Attaches both members, and yields the proxy through which the core or agent reads member1."""
    with Front(member1) as front:
        if mode == "push":
            fleet.join(member1, f"--cluster-api-endpoint={front.url}")
        else:
            config = admin_kubeconfig(front, tmp_path / "front")
            core_args = request.node.get_closest_marker("core_args").args
            fleet.configure(core_args, (*AGENT, f"--kubeconfig={config}"))
            fleet.register(member1)
        fleet.join(member2)
        yield front


def listed_apis(hub):
    return hub.get("Cluster", "member1")["status"]["apiEnablements"]


def discovery(hub):
    found = condition(hub.get("Cluster", "member1"), "CompleteAPIEnablements")
    return f"{found['status']} {found['reason']}: {found['message']}"


def hiding(*groups):
    return lambda group, version: None if group in groups else version


def failing(failed):
    def show(group, version):
        return {"version": version["version"], "freshness": "Stale"} if group == failed else version

    return show


class Standstill:
    """Places workloads on member1, and checks that they stay there. If the Cluster's apiEnablements
    lost their APIs, the scheduler would move `movable` and leave `pinned` with no cluster.
    """

    def __init__(self, hub, member1):
        self.hub = hub
        self.pinned, self.movable = (app("pinned"), service("pinned")), app("movable")
        place(hub, on("member1"), *self.pinned)
        place(hub, MEMBER1_THEN_MEMBER2, self.movable)
        self.copies = Copies(hub, member1, *self.pinned, self.movable)
        self.apis = listed_apis(hub)

    def is_placed(self):
        assert listed_apis(self.hub) == self.apis
        for template in (*self.pinned, self.movable):
            assert targets(self.hub, template) == ["member1"], template["metadata"]
        return True

    def holds(self, report):
        """Waits until the CompleteAPIEnablements condition starts with `report`. Then checks that
        nothing moves for longer than the failure threshold, after which a missing API is dropped.
        """
        eventually(lambda: discovery(self.hub).startswith(report), report)
        # A change to a Cluster's labels would make karmada-scheduler reschedule each binding.
        self.hub.patch("Cluster", "member1", {"metadata": {"labels": {"at": str(time.time())}}})
        consistently(lambda: self.is_placed() and self.copies.untouched(), LINGER)

    def survives_b2(self, front):
        front.discover(lambda group, version: None)
        self.holds("False Empty")
        front.discover(failing("apps"))
        self.holds("False Partial: discovery lacks all or part of apps/v1")
        front.answers = {}
        eventually(lambda: discovery(self.hub).startswith("True"))
        assert self.is_placed() and self.copies.untouched()


@in_both_modes
def test_failure_2_b2_a_graceful_shutdown_moves_nothing(fleet, hub, member1, member2, front):
    """The policies keep the default toleration of 300 s, which outlasts a two-minute shutdown."""
    still = Standstill(hub, member1)
    still.survives_b2(front)

    # Imitate an API server during its shutdown delay: /readyz fails, and discovery omits some APIs.
    front.discover(hiding("apps", "batch", "example.com"))
    front.fail("/readyz")
    crd = definition("example.com/v1", "Widget")
    widget = plain("Widget", "late", apiVersion="example.com/v1")
    hub.apply(crd)
    member1.apply(crd)
    eventually(lambda: "NoExecute" in taints(hub))
    late = (app("late"), widget)
    place(hub, on("member1"), *late)
    eventually(lambda: all(condition(binding(hub, t), "Scheduled") for t in late))
    still.holds("False Partial")

    fleet.stop("member1")
    consistently(still.is_placed, 1)
    fleet.start("member1")
    del front.answers["/readyz"]
    eventually(lambda: is_ready(hub, "member1") and not taints(hub))
    still.holds("False Partial")
    assert targets(hub, widget) == []

    front.answers = {}
    Copies(hub, member1, *late)
    assert discovery(hub).startswith("True")
    assert still.copies.untouched()
    assert not works(hub, member2)


# These flags turn on everything that an eviction needs, except for the Failover feature gate.
@pytest.mark.core_args(*FAILOVER_OFF, *EVICTING, "--failover-eviction-timeout=1s")
@in_both_modes
def test_failure_3_b2_with_failover_off_no_binding_loses_a_cluster(hub, member1, member2, front):
    still = Standstill(hub, member1)
    still.survives_b2(front)

    front.discover(lambda group, version: None)
    front.fail("/readyz")
    eventually(lambda: taints(hub) == {"NoSchedule"})
    taint = {"op": "add", "path": "/spec/taints/-", "value": {"key": "a", "effect": "NoExecute"}}
    hub.patch("Cluster", "member1", [taint])
    still.holds("False Empty")

    # The bindings also keep member1 when scaling the Deployments causes them to be rescheduled.
    scaled = (still.pinned[0], still.movable)
    uids = [copy_of(member1, template)["metadata"]["uid"] for template in scaled]
    for template in scaled:
        hub.patch("Deployment", template["metadata"]["name"], {"spec": {"replicas": 2}})
    eventually(lambda: all(binding(hub, t)["spec"]["replicas"] == 2 for t in scaled))
    consistently(still.is_placed, 1)
    front.answers = {}
    eventually(lambda: all(copy_of(member1, t)["spec"]["replicas"] == 2 for t in scaled))
    assert [copy_of(member1, template)["metadata"]["uid"] for template in scaled] == uids
    assert not works(hub, member2)


def test_b8_a_deletion_that_the_core_missed_is_made_up_and_a_failed_read_is_none(
    fleet, hub, member1, member2, musterctl, tmp_path
):
    fleet.join(member1)
    fleet.register(member2)
    members, gone, stays = (member1, member2), app("gone"), app("stays")
    place(hub, on("member1", "member2"), stays, gone)
    copies = [Copies(hub, member, stays) for member in members]
    eventually(lambda: all(copy_of(member, gone) for member in members))
    fleet.stop("core")
    hub.delete("Deployment", "gone")

    def are_untouched():
        return all(copy.untouched() for copy in copies)

    with Front(hub) as front:
        templates = "/apis/apps/v1/deployments"
        front.fail(templates)
        front.fail("/apis/apps/v1/namespaces/default/deployments/stays")
        config = admin_kubeconfig(front, tmp_path / "front")
        ports = ("--metrics-bind-address=0", "--health-probe-bind-address=0")
        core = musterctl.start("reconcile", "--watch", "--kubeconfig", config, *ports)
        eventually(lambda: templates in front.answered)
        consistently(are_untouched, LINGER)

        front.answers = {}
        eventually(lambda: not any(copy_of(member, gone) for member in members))
        eventually(lambda: all(list(works(hub, m)) == ["Deployment stays"] for m in members))
        consistently(are_untouched, 1)
        core.stop().ok()
