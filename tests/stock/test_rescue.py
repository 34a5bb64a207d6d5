"""Tests `rescue` while Karmada's own controllers and agent are running."""

import shlex

import pytest

from harness import consistently, eventually
from harness.attachments import await_no_taints
from harness.propagation import on, place, works
from stock.outage import begin_outage, config, end_outage, furnish, marked, placed_on, short, uids
from stock.test_takeover import FAILOVER

PINNED = {
    *(f"{kind} graceful" for kind in ("ConfigMap", "Service", "Deployment")),
    *("ConfigMap direct", "Deployment direct", "Deployment divided"),
    *("Deployment parent", "ConfigMap needed"),
}
# This ConfigMap's eviction ends at once, because member2 already has a healthy copy.
BOTH = {"ConfigMap both"}
MOVING = {"Deployment split", "Deployment ordered", "Deployment stalled"}
# Karmada deletes the Works of these objects without waiting for the eviction timeout.
HASTY = {"ConfigMap direct", "Deployment direct", "Deployment stalled", "ConfigMap needed"}
HASTY |= {"ConfigMap both", "ConfigMap ordered"}


def timing_out(timeout, *values):
    marks = pytest.mark.core_args(*FAILOVER, f"--graceful-eviction-timeout={timeout}")
    return pytest.param(*values, marks=marks)


def results(run):
    found = {}
    for entry in run.json()["objects"]:
        found.setdefault(entry["result"], set()).add(short(entry["object"]))
    return found


def await_eviction(hub, member, doomed):
    def is_evicted():
        assert placed_on(hub, member) == {"ConfigMap tolerant"}
        assert marked(hub, member) == doomed
        return True

    eventually(is_evicted, "Karmada's eviction", 120)


def assert_managed(hub, member, kept):
    """Asserts that the member's objects keep the UIDs in `kept`, receive edits to their templates,
    and are removed when their templates are deleted.
    """
    for key in kept:
        hub.patch(*key.split(), {"metadata": {"labels": {"edited": "yes"}}})
    # After an outage, Karmada's informer can be stale for 90 s, and its updates then conflict. Its
    # backoff doubles, so the first retry after that comes at 164 s.
    for key in kept:
        eventually(lambda k=key: member.get(*k.split())["metadata"]["labels"]["edited"], key, 240)
    eventually(lambda: uids(member).keys() == kept.keys(), "the unwanted to go", 120)
    consistently(lambda: uids(member) == kept and not marked(hub, member), 5)
    for key in kept:
        hub.delete(*key.split())
    eventually(lambda: not uids(member) and not works(hub, member), "the clean-up", 120)


@pytest.mark.parametrize(
    ("mode", "expired"), [timing_out("1s", "pull", True), timing_out("1h", "push", False)]
)
def test_a_member_that_is_still_away(fleet, hub, member1, member2, musterctl, mode, expired):
    furnish(fleet, mode)
    place(hub, on("member1"), config("dropped"))
    eventually(lambda: member1.get("ConfigMap", "dropped"))
    before, neighbour = uids(member1), uids(member2)
    begin_outage(fleet, mode)
    hub.delete("ConfigMap", "dropped")
    everything = before.keys() - {"ConfigMap tolerant"}
    await_eviction(hub, member1, everything if expired else HASTY | {"ConfigMap dropped"})
    eventually(lambda: member2.get("Deployment", "ordered"), "the replacement")
    # The verdicts of `rescue` depend on which replacements have started on member2.
    eventually(lambda: member2.get("ConfigMap", "ordered"), "the ConfigMap's replacement")
    eventually(lambda: member2.get("Deployment", "split")["spec"]["replicas"] == 4, "the scale-up")
    if expired:
        eventually(lambda: member2.get("Deployment", "stalled"), "the delayed replacement")
    hub.patch("ConfigMap", "graceful", {"data": {"colour": "red"}})

    rescue = ("rescue", "member1", "--kubeconfig", hub.kubeconfig, "-o", "json")
    refused = musterctl(*rescue).expect(3, "a NoExecute taint would undo")
    assert results(refused)["blocked"] >= PINNED | BOTH
    assert not refused.json()["steps"]
    exempt, untaint, _ = (shlex.split(s) for s in refused.json()["errors"][0]["next"].splitlines())
    hub.kubectl(*exempt[1:]).ok()
    musterctl(*untaint[1:]).ok()

    unstarted = set() if expired else {"Deployment stalled"}
    expected = {
        "rescued": PINNED | BOTH | unstarted,
        # The ConfigMap shares a policy with the Deployment `ordered`, so it gets the same result.
        "replacing": (MOVING - unstarted) | {"ConfigMap ordered"},
        "unwanted": {"ConfigMap dropped"},
    }
    doomed = marked(hub, member1)
    assert results(musterctl(*rescue, "--dry-run").ok()) == expected
    assert marked(hub, member1) == doomed
    assert results(musterctl(*rescue).ok()) == expected
    assert results(musterctl(*rescue, "--take-back").ok())["rescued"] == expected["replacing"]
    assert not musterctl(*rescue).ok().json()["steps"]

    end_outage(fleet, mode)
    eventually(lambda: member1.get("ConfigMap", "graceful")["data"]["colour"] == "red", "", 120)
    eventually(lambda: not member2.get("Deployment", "ordered"), "the replacement to go")
    eventually(lambda: member2.get("Deployment", "split")["spec"]["replicas"] == 2)
    assert uids(member2).items() >= neighbour.items()
    del before["ConfigMap dropped"]
    assert_managed(hub, member1, before)


@pytest.mark.core_args(*FAILOVER, "--graceful-eviction-timeout=1h")
def test_a_member_that_is_back_with_evictions_pending(fleet, hub, member1, musterctl):
    furnish(fleet, "pull")
    before = uids(member1)
    begin_outage(fleet, "pull")
    await_eviction(hub, member1, HASTY)
    end_outage(fleet, "pull")
    eventually(lambda: not marked(hub, member1) and member1.get("ConfigMap", "both"), "the loss")
    await_no_taints(hub, "member1")

    run = musterctl("rescue", "member1", "--kubeconfig", hub.kubeconfig, "-o", "json").ok()
    saved, lost = (PINNED | MOVING) - HASTY, PINNED & HASTY
    assert results(run) == {"rescued": saved, "recreated": lost}
    wanted = saved | lost | BOTH | {"ConfigMap tolerant"}
    eventually(lambda: uids(member1).keys() == wanted, "what was lost to be made again")
    now = uids(member1)
    assert {key for key in now if now[key] != before[key]} == lost | BOTH
    assert_managed(hub, member1, now)
