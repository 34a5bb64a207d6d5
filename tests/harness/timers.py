"""Controller flags and placements for the tests of outages.

Each timer between the start of an outage and a deletion is shortened to a few seconds:

    timer                                        default    here
    a push member fails until it is not Ready    30 s       2 s
    a pull member is silent until it is Unknown  40 s       6 s
    unready until the NoExecute taint            off        1 s
    the taint is tolerated                       5 min      1 s
    an eviction times out                        10 min     2 s
    a member is healthy until it is Ready again  30 s       1 s

No test relies on the sum of these timers. A test waits for the taint and for the core's reaction to
it, and then continues the outage for LINGER seconds. That outlasts the eviction timeout, as 15
minutes would with the default settings.
"""

import pytest

PROBES = (
    "--cluster-status-update-frequency=1s",
    "--cluster-failure-threshold=2s",
    "--cluster-success-threshold=1s",
)
AGENT = (*PROBES, "--cluster-lease-duration=4s")
FAILOVER_OFF = (*PROBES, "--cluster-monitor-period=1s", "--cluster-monitor-grace-period=6s")
EVICTING = ("--enable-no-execute-taint-eviction", "--graceful-eviction-timeout=2s")
FAILOVER_ON = (
    *FAILOVER_OFF,
    *EVICTING,
    "--feature-gates=Failover=true",
    "--failover-eviction-timeout=1s",
)
LINGER = 3

IMPATIENT = {
    "clusterTolerations": [{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1}]
}
MEMBER1_THEN_MEMBER2 = {
    "clusterAffinities": [
        {"affinityName": name, "clusterNames": [name]} for name in ("member1", "member2")
    ]
}

in_both_modes = pytest.mark.parametrize(
    "mode", ["push", pytest.param("pull", marks=pytest.mark.long)]
)
