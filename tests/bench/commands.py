"""Times each command. If KARMADA_BIN is set, musterctl and karmadactl take turns in the stock lab.
Otherwise musterctl runs alone in a sandbox.
"""

import argparse
import os
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from harness import Fleet, Program, eventually
from harness.lifecycle import files, is_ready, propagate, pull_files, write_kubeconfig
from harness.links import slow_link
from harness.measuring import fresh_fleet, karmadactl, ratio, run_cost, spread

NAMESPACE_TIMER = 5.0
ROUND_TRIP = 0.1


@dataclass
class Tool:
    program: Program
    no_wait: list[str]
    rows: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def time(self, row: str, *args: object) -> float:
        """Runs the command, records its duration in `row`, and returns its peak memory in MiB."""
        cost = run_cost(self.program, *args)
        self.rows[f"{row}, s"].append(cost.seconds)
        return cost.peak_mib


def await_ready(fleet: Fleet) -> None:
    deadline = time.monotonic() + 60
    while not is_ready(fleet.hub, "member1"):
        assert time.monotonic() < deadline, "member1 is not Ready"
        time.sleep(0.02)


def give_work(fleet: Fleet) -> None:
    await_ready(fleet)
    propagate(fleet.hub, fleet.members[0])
    time.sleep(1)


def clean(fleet: Fleet) -> None:
    fleet.reset()
    # A namespace that the reset has finalized is still in the namespace controller's queue. That
    # entry would shorten the controller's delay for the next namespace of the same name.
    time.sleep(NAMESPACE_TIMER + 1)


def one_turn(fleet: Fleet, tool: Tool, far: list[object]) -> None:
    hub, member = fleet.hub, fleet.members[0]
    clean(fleet)
    for _ in range(10):
        tool.time("version", "version")
    started = time.perf_counter()
    peak = tool.time("join --wait=0", "join", member.name, *files(hub, member), *tool.no_wait)
    await_ready(fleet)
    tool.rows["join until Ready, s"].append(time.perf_counter() - started)
    tool.rows["peak memory of join, MiB"].append(peak)
    give_work(fleet)
    tool.time("get clusters", "get", "clusters", *files(hub))
    tool.time("unjoin", "unjoin", member.name, *files(hub, member))

    clean(fleet)
    tool.time("join at a 100 ms round trip", "join", member.name, *far, *tool.no_wait)
    eventually(lambda: is_ready(hub, member.name))

    clean(fleet)
    tool.time("token create", "token", "create", *files(hub))
    register = fleet.register_args(member)
    time.sleep(1)  # If cluster-info is not signed yet, karmadactl waits five seconds to retry.
    tool.time("register --wait=0", *register, *tool.no_wait)
    give_work(fleet)
    tool.time("unregister", "unregister", member.name, *pull_files(hub, member))
    tool.rows["size of the program, MB"] = [Path(tool.program.path).stat().st_size / 1e6]


def report(ours: Tool, peer: Tool | None, turns: int) -> None:
    print(f"The median of {turns} turns, and the range. {os.cpu_count()} cores.\n")
    print("| | musterctl |" + (" karmadactl | ratio |" if peer else ""))
    print("|---|---|" + ("---|---|" if peer else ""))
    for row, values in ours.rows.items():
        digits = 3 if row.endswith(", s") else 1
        line = f"| {row} | {spread(values, digits)} |"
        if peer:
            theirs = peer.rows[row]
            line += f" {spread(theirs, digits)} | {ratio(row.rpartition(',')[0], values, theirs)} |"
        print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    turns = parser.parse_args().turns
    with fresh_fleet(members=1) as fleet:
        home = fleet.musterctl.home
        hub, member = (
            write_kubeconfig(home / f"far-{api.name}", api, server=slow_link(api, ROUND_TRIP))
            for api in fleet.clusters
        )
        ours, theirs = Tool(fleet.musterctl, ["--wait=0"]), karmadactl(home)
        peer = Tool(theirs, []) if theirs else None
        for _ in range(turns):
            for tool in filter(None, (ours, peer)):
                one_turn(fleet, tool, ["--kubeconfig", hub, "--cluster-kubeconfig", member])
    report(ours, peer, turns)


if __name__ == "__main__":
    main()
