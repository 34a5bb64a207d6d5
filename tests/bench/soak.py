"""Runs the core and an agent through continuous changes and outages. Fails if the core's memory or
file descriptors grow, or if an object that should stay on a member gets a new UID.
"""

import argparse
import itertools
import random
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from harness import Sandbox, eventually
from harness.api import Object
from harness.lifecycle import deployment, plain
from harness.propagation import POLICIES, copy_of, identity, on, place, service

FAILOVER = (
    "--feature-gates=Failover=true",
    "--enable-no-execute-taint-eviction",
    "--failover-eviction-timeout=10s",
    "--cluster-failure-threshold=5s",
)
OUTAGES = ("member1", "member2-kubelet", "member2", "karmada")
ALLOWED_GROWTH = {"MiB": 1.15, "descriptors": 1.25}
PASSING = 20


class Soak:
    def __init__(self, fleet: Sandbox, seed: int):
        self.fleet, self.chance = fleet, random.Random(seed)
        self.samples: dict[tuple[str, str], list[float]] = defaultdict(list)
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

    def sample(self, name: str, pid: int) -> None:
        proc = Path(f"/proc/{pid}")
        pages = int((proc / "statm").read_text().split()[1])
        self.samples[name, "MiB"].append(pages / 256)
        self.samples[name, "descriptors"].append(len(list((proc / "fd").iterdir())))

    def verdict(self) -> bool:
        """Compares the last third of the samples with the middle third. The first is warm-up."""
        is_flat = True
        for (name, unit), values in self.samples.items():
            third = len(values) // 3
            early, late = (
                statistics.median(p) for p in (values[-2 * third : -third], values[-third:])
            )
            print(f"{name}: {early:.1f} then {late:.1f} {unit}; all: {[round(v) for v in values]}")
            is_flat &= late <= early * ALLOWED_GROWTH[unit]
        return is_flat


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float, nargs="?", default=30)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        fleet = Sandbox(Path(folder) / "fleet", Path(folder))
        try:
            fleet.up()
            fleet.configure(FAILOVER)
            soak, core = Soak(fleet, options.seed), fleet.pids()["core"]
            end = time.monotonic() + options.minutes * 60
            for done, outage in enumerate(itertools.cycle(OUTAGES)):
                if time.monotonic() > end and done >= len(OUTAGES):
                    break
                soak.round(outage)
                assert core and fleet.pids()["core"] == core, "the core has ended"
                soak.sample("core", core)
                print(f"round {done + 1}: {outage} was away; every UID is kept", flush=True)
        finally:
            fleet.down()
    print(f"{next(soak.writes) * 3} writes to templates")
    if not soak.verdict():
        raise SystemExit("the core has grown")


if __name__ == "__main__":
    main()
