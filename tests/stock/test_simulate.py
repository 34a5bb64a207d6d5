"""Compares the forecast of `simulate outage` with what Karmada does in a real outage."""

import pytest

from harness import consistently, eventually
from stock.outage import begin_outage, end_outage, furnish, marked, placed_on, short, uids
from stock.test_takeover import FAILOVER, QUICK

# Forecast events later than this many seconds are ignored. A test outlasts an eviction timeout of
# one second, but not one of an hour.
HORIZON = 1800


def case(name, mode, *flags):
    return pytest.param(mode, flags, marks=pytest.mark.core_args(*flags), id=name)


@pytest.mark.parametrize(
    ("mode", "flags"),
    [
        case("timed out", "push", *FAILOVER, "--graceful-eviction-timeout=1s"),
        case("pending", "pull", *FAILOVER, "--graceful-eviction-timeout=1h"),
        case("failover off", "pull", *QUICK, "--enable-no-execute-taint-eviction"),
    ],
)
def test_the_forecast_comes_true(fleet, hub, member1, member2, musterctl, mode, flags):
    furnish(fleet, mode)
    before = {member.name: uids(member) for member in fleet.members}
    placed = placed_on(hub, member1)

    def has_reports():
        return all(
            report["health"] != "Unknown"
            for binding in hub.list("ResourceBinding")
            for report in binding["status"]["aggregatedStatus"]
        )

    eventually(has_reports, "every copy's health")
    command = ("simulate", "outage", "member1", "--for=5m", "--kubeconfig", hub.kubeconfig, *flags)
    print(musterctl(*command).ok().stdout)
    forecast = musterctl(*command, "-o", "json").ok().json()
    assert (forecast["stock"]["recreated"] > 0) == ("--feature-gates=Failover=true" in flags)
    assert forecast["core"]["recreated"] == forecast["guard"]["recreated"] == 0

    def foretold(action, cluster, until=HORIZON):
        return {
            short(event["object"])
            for event in forecast["stock"]["events"]
            if (event["action"], event["cluster"]) == (action, cluster) and event["seconds"] < until
        }

    def is_as_foretold_while_away():
        assert placed - placed_on(hub, member1) == foretold("evicted", "member1")
        assert marked(hub, member1) == foretold("marked", "member1")
        assert uids(member2).keys() - before["member2"].keys() == foretold(
            "created", "member2", 300
        )
        return True

    def is_as_foretold_afterwards():
        for member in fleet.members:
            old, now = before[member.name], uids(member)
            lost = {key for key in old if now.get(key) != old[key]}
            assert lost == foretold("deleted", member.name)
            assert lost & now.keys() == foretold("recreated", member.name)
            assert now.keys() - old.keys() == foretold("created", member.name)
        return True

    begin_outage(fleet, mode)
    eventually(is_as_foretold_while_away, timeout=120)
    consistently(is_as_foretold_while_away, 5)
    end_outage(fleet, mode)
    eventually(is_as_foretold_afterwards, timeout=180)
    consistently(is_as_foretold_afterwards, 5)
