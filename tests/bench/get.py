"""Times `get` over many members through Karmada's cluster proxy, with musterctl and karmadactl.

Every member is a Cluster of its own that leads to one real API server. The tools take turns, and
karmadactl's discovery cache is filled before the first turn that counts. The comparison is made on
loopback, and again with latency between the tools and the control plane.
"""

import argparse
import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from harness import Fleet, Program, eventually
from harness.lifecycle import deployment, files, plain, write_kubeconfig
from harness.links import slow_link
from harness.measuring import cost_so_far, fresh_fleet, karmadactl, ratio, spread

DEPLOYMENTS = 5


class Turn(NamedTuple):
    seconds: float
    own_cpu: float
    servers_cpu: float


def add_members(fleet: Fleet, count: int) -> None:
    hub, member = fleet.hub, fleet.members[0]
    fleet.join(member)
    for n in range(DEPLOYMENTS):
        idle = deployment(f"app-{n}", "default")
        idle["spec"]["replicas"] = 0
        member.create(idle)
    ask = ["get", "deployments", "-s", "members", *files(hub)]
    eventually(lambda: fleet.musterctl(*ask).code == 0, "the cluster proxy")
    fleet.stop("core", "member1-kubelet")
    model = hub.get("Cluster", member.name)

    def make(n: int) -> None:
        spec = model["spec"] | {"id": f"edge-{n}"}
        hub.create(plain("Cluster", f"edge-{n}", apiVersion=model["apiVersion"], spec=spec))
        hub.patch("Cluster", f"edge-{n}", {"status": model["status"]}, subresource="status")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(make, range(count - 1)))


def one_turn(fleet: Fleet, tool: Program, kubeconfig: Path) -> tuple[list[list[str]], Turn]:
    """Returns the rows without their ages, and what they have cost."""
    words = [tool.path, "get", "deployments", "-s", "members", "--kubeconfig", kubeconfig]
    lab = list(fleet.processes())
    idle, before, started = cost_so_far(*lab).cpu, os.times(), time.perf_counter()
    result = subprocess.run(
        list(map(str, words)), env=tool.env, stdout=subprocess.PIPE, text=True, check=True
    )
    seconds, after = time.perf_counter() - started, os.times()
    own = after.children_user + after.children_system
    own -= before.children_user + before.children_system
    lines = re.sub(r"\b(\d+[smh])+\b", "", result.stdout).splitlines()
    return sorted(line.split() for line in lines), Turn(seconds, own, cost_so_far(*lab).cpu - idle)


def compare(fleet: Fleet, title: str, kubeconfig: Path, count: int) -> None:
    peer = karmadactl(fleet.musterctl.home)
    assert peer
    tools = {"musterctl": fleet.musterctl, "karmadactl": peer}
    expected, cold = one_turn(fleet, peer, kubeconfig)
    assert len(expected) == 1 + len(fleet.hub.list("Cluster")) * DEPLOYMENTS
    turns: dict[str, list[Turn]] = {name: [] for name in tools}
    for _ in range(count):
        for name, tool in tools.items():
            rows, turn = one_turn(fleet, tool, kubeconfig)
            assert rows == expected, f"{name} has printed other rows"
            turns[name].append(turn)
    print(f"\n| {title} | seconds | its own CPU | the servers' |\n" + "|---" * 4 + "|")
    for name, taken in (turns | {"karmadactl, with no cache yet": [cold]}).items():
        print(f"| {name} |", " | ".join(spread(c, 2) for c in zip(*taken, strict=True)), "|")
    ours, theirs = ([turn.seconds for turn in taken] for taken in turns.values())
    print(ratio(title, ours, theirs), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=100)
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument("--round-trip", type=int, default=20, help="in ms; 0 leaves that part out")
    options = parser.parse_args()
    if not karmadactl(Path()):
        raise SystemExit("set KARMADA_BIN: only Karmada has a cluster proxy")
    with fresh_fleet(members=1) as fleet:
        add_members(fleet, options.members)
        title = f"get from {options.members} members"
        compare(fleet, title, fleet.hub.kubeconfig, options.turns)
        if options.round_trip:
            link = slow_link(fleet.hub, options.round_trip / 1000)
            far = write_kubeconfig(fleet.musterctl.home / "far", fleet.hub, server=link)
            compare(fleet, f"{title}, {options.round_trip} ms away", far, options.turns)


if __name__ == "__main__":
    main()
