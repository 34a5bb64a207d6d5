"""Runs the core, or `guard` beside Karmada, through continuous changes and outages. Fails if its
memory or file descriptors grow, or if an object that should stay on a member gets a new UID.
"""

import argparse
import itertools
import os
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import Api, Sandbox, eventually
from harness.api import Object
from harness.fleet import Fleet
from harness.guard import holds, start_guard, stop_guard, taint_policy
from harness.lifecycle import deployment, plain
from harness.measuring import fresh_fleet
from harness.metrics import FREE_PORTS, page
from harness.propagation import POLICIES, copy_of, identity, on, place, service

FAILOVER = (
    "--feature-gates=Failover=true",
    "--enable-no-execute-taint-eviction",
    "--cluster-failure-threshold=5s",
)
EARLY_EVICTION = (
    "--cluster-status-update-frequency=2s",
    "--cluster-monitor-grace-period=20s",
    "--cluster-success-threshold=2s",
    "--graceful-eviction-timeout=3s",
    "--resource-eviction-rate=50",
)
# Each edit during an outage doubles Karmada's backoff for the Work, by default up to 1,000 s.
SHORT_BACKOFF = "--rate-limiter-max-delay=10s"
MEMBER_OUTAGES = ("member1", "member2-kubelet", "member2")
ALLOWED_GROWTH = {"MiB": 1.15, "descriptors": 1.25}
PASSING = 20


class Soak:
    def __init__(self, fleet: Fleet, seed: int):
        self.fleet, self.chance = fleet, random.Random(seed)
        self.samples: dict[str, list[float]] = defaultdict(list)
        self.writes = itertools.count()
        self.pinned: dict[str, list[Object]] = {}
        fleet.join(fleet.members[0])
        fleet.register(fleet.members[1])
        for name in (member.name for member in fleet.members):
            self.pinned[name] = [
                plain("ConfigMap", name),
                service(name),
                deployment(name, "default"),
            ]
            place(fleet.hub, on(name), *self.pinned[name])
        selector = {
            "apiVersion": "v1",
            "kind": "Secret",
            "labelSelector": {"matchLabels": {"a": "b"}},
        }
        spec = {"resourceSelectors": [selector], "placement": {}}
        fleet.hub.create(plain("PropagationPolicy", "passing", apiVersion=POLICIES, spec=spec))
        self.uids = eventually(self.wanted)

    def wanted(self) -> list[str]:
        members = self.fleet.members
        uids = [identity(copy_of(m, t))[0] for m in members for t in self.pinned[m.name]]
        assert "absent" not in uids
        return uids

    def churn(self, seconds: float) -> None:
        """Twice a second, edits a pinned ConfigMap and replaces a Secret with a newly named one."""
        hub, end = self.fleet.hub, time.monotonic() + seconds
        while time.monotonic() < end:
            n = next(self.writes)
            hub.patch("ConfigMap", self.chance.choice(list(self.pinned)), {"data": {"n": str(n)}})
            secret = plain("Secret", f"passing-{n}")
            secret["metadata"]["labels"] = {"a": "b"}
            hub.create(secret)
            hub.delete("Secret", f"passing-{n - PASSING}")
            time.sleep(0.5)

    def has_converged(self) -> bool:
        hub = self.fleet.hub
        for member in self.fleet.members:
            there, wanted = (
                {s["metadata"]["name"] for s in api.list("Secret", "default")}
                for api in (member, hub)
            )
            assert there == wanted, f"{member}: {there ^ wanted}"
            assert member.get("ConfigMap", member.name).get("data") == hub.get(
                "ConfigMap", member.name
            ).get("data")
        return True

    def round(self, outage: str) -> None:
        self.churn(30)
        self.fleet.stop(outage, kill=self.chance.random() < 0.5)
        (time.sleep if outage == "karmada" else self.churn)(self.chance.uniform(10, 50))
        self.fleet.start(outage)
        eventually(self.has_converged, f"convergence after the outage of {outage}", 240)
        assert self.wanted() == self.uids, f"a UID has changed after the outage of {outage}"

    def sample(self, pid: int) -> None:
        proc = Path(f"/proc/{pid}")
        pages = int((proc / "statm").read_text().split()[1])
        self.samples["MiB"].append(pages / 256)
        self.samples["descriptors"].append(len(list((proc / "fd").iterdir())))

    def run(self, minutes: float, outages: Sequence[str], pid: int) -> Iterator[None]:
        """Yields after each outage, and samples the process `pid`."""
        end = time.monotonic() + minutes * 60
        for done, outage in enumerate(itertools.cycle(outages)):
            if time.monotonic() > end and done >= len(outages):
                break
            self.round(outage)
            yield
            self.sample(pid)
            print(f"round {done + 1}: {outage} was away; every UID is kept", flush=True)

    def verdict(self) -> bool:
        """Compares the last third of the samples with the middle third. The first is warm-up."""
        is_flat = True
        for unit, values in self.samples.items():
            third = len(values) // 3
            early, late = (
                statistics.median(p) for p in (values[-2 * third : -third], values[-third:])
            )
            print(f"{early:.1f} then {late:.1f} {unit}; all: {[round(v) for v in values]}")
            is_flat &= late <= early * ALLOWED_GROWTH[unit]
        return is_flat


def soak_core(fleet: Fleet, minutes: float, seed: int) -> Soak:
    assert isinstance(fleet, Sandbox)
    fleet.configure([*FAILOVER, "--failover-eviction-timeout=10s"])
    soak, core = Soak(fleet, seed), fleet.pids()["core"]
    assert core
    for _ in soak.run(minutes, [*MEMBER_OUTAGES, "karmada"], core):
        assert fleet.pids()["core"] == core, "the core has ended"
    return soak


def are_members_watched(hub: Api) -> bool:
    """Whether Karmada has seen each Secret on both members. Until its watches have resumed after an
    outage, Karmada leaves behind what it creates and then deletes: see docs/reliability.md.
    """
    return all(
        [copy.get("health") for copy in binding["status"]["aggregatedStatus"]] == ["Healthy"] * 2
        for binding in hub.list("ResourceBinding")
        if binding["spec"]["resource"]["kind"] == "Secret"
    )


def soak_guard(fleet: Fleet, minutes: float, seed: int) -> Soak:
    fleet.configure([*FAILOVER, *EARLY_EVICTION, SHORT_BACKOFF])
    soak = Soak(fleet, seed)
    path = "/spec/template/spec/containers/0/command/-"
    flag = [{"op": "add", "path": path, "value": SHORT_BACKOFF}]
    fleet.members[1].patch("Deployment", "karmada-agent", flag, "karmada-system")
    fleet.hub.apply(taint_policy())
    guard = start_guard(fleet.hub, fleet.musterctl, *FREE_PORTS)
    for _ in soak.run(minutes, MEMBER_OUTAGES, guard.process.pid):
        eventually(lambda: not holds(fleet.hub), "the holds to end", 240)
        eventually(lambda: are_members_watched(fleet.hub), "Karmada's watches to resume", 240)
        page(guard, "/metrics")
    cancelled = stop_guard(guard).count("the eviction is cancelled")
    assert cancelled, "Karmada has evicted nothing"
    print(f"{cancelled} evictions cancelled")
    return soak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float, nargs="?", default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--guard", action="store_true", help="run guard beside Karmada")
    options = parser.parse_args()
    if options.guard and not os.environ.get("KARMADA_BIN"):
        raise SystemExit("set KARMADA_BIN to the folder of Karmada's programs")
    with fresh_fleet(members=2, stock=options.guard) as fleet:
        soak = (soak_guard if options.guard else soak_core)(fleet, options.minutes, options.seed)
    print(f"{next(soak.writes) * 3} writes to templates")
    if not soak.verdict():
        raise SystemExit("the process has grown")


if __name__ == "__main__":
    main()
