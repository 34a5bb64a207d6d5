"""Times `get` over many members through Karmada's cluster proxy, with musterctl and karmadactl.

Every member is a Cluster of its own that leads to one real API server. The tools take turns, and
karmadactl's discovery cache is filled before the first turn that counts.
"""

import argparse
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from harness import Fleet, Program, eventually
from harness.lifecycle import deployment, files, plain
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
    fleet.stop("core")
    model = hub.get("Cluster", member.name)

    def make(n: int) -> None:
        spec = model["spec"] | {"id": f"edge-{n}"}
        hub.create(plain("Cluster", f"edge-{n}", apiVersion=model["apiVersion"], spec=spec))
        hub.patch("Cluster", f"edge-{n}", {"status": model["status"]}, subresource="status")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(make, range(count - 1)))


def one_turn(fleet: Fleet, tool: Program) -> tuple[list[list[str]], Turn]:
    """Returns the rows without their ages, and what they have cost."""
    lab = list(fleet.processes())
    idle, before, started = cost_so_far(*lab).cpu, os.times(), time.perf_counter()
    result = tool("get", "deployments", "--operation-scope", "members", *files(fleet.hub)).ok()
    seconds, after = time.perf_counter() - started, os.times()
    own = after.children_user + after.children_system
    own -= before.children_user + before.children_system
    lines = re.sub(r"\b(\d+[smh])+\b", "", result.stdout).splitlines()
    return sorted(line.split() for line in lines), Turn(seconds, own, cost_so_far(*lab).cpu - idle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=100)
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    if not karmadactl(Path()):
        raise SystemExit("set KARMADA_BIN: only Karmada has a cluster proxy")
    with fresh_fleet(members=1) as fleet:
        peer = karmadactl(fleet.musterctl.home)
        assert peer
        add_members(fleet, options.members)
        tools = {"musterctl": fleet.musterctl, "karmadactl": peer}
        expected, cold = one_turn(fleet, peer)
        assert len(expected) == 1 + options.members * DEPLOYMENTS
        turns: dict[str, list[Turn]] = {name: [] for name in tools}
        for _ in range(options.turns):
            for name, tool in tools.items():
                rows, turn = one_turn(fleet, tool)
                assert rows == expected, f"{name} has printed other rows"
                turns[name].append(turn)
    print("| | seconds | its own CPU | the servers' |\n" + "|---" * 4 + "|")
    for name, taken in (turns | {"karmadactl, with no cache yet": [cold]}).items():
        print(f"| {name} |", " | ".join(spread(c, 2) for c in zip(*taken, strict=True)), "|")
    ours, theirs = ([turn.seconds for turn in taken] for taken in turns.values())
    print(ratio(f"get from {options.members} members", ours, theirs))


if __name__ == "__main__":
    main()
