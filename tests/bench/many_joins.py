"""Times joining many simulated members with one musterctl command, and with one karmadactl command
for each member. Every measurement has a fresh lab.
"""

import argparse
import json
import time
from pathlib import Path
from typing import NamedTuple

from harness import Fleet, StockLab
from harness.lifecycle import admin_token, files
from harness.links import stand_ins
from harness.measuring import LIFTED, cost_so_far, fresh_fleet, karmadactl, ratio, run_cost, spread


class Turn(NamedTuple):
    seconds: float
    own_cpu: float
    servers_cpu: float
    stand_ins_cpu: float


def write_contexts(fleet: Fleet, names: list[str]) -> Path:
    member = fleet.members[0]
    user = {"token": admin_token(member, "admin")}
    trust = member.config()["clusters"][0]["cluster"]
    servers = zip(names, stand_ins(fleet, member, len(names)), strict=True)
    config = {
        "clusters": [{"name": name, "cluster": trust | {"server": at}} for name, at in servers],
        "users": [{"name": "admin", "user": user}],
        "contexts": [{"name": n, "context": {"cluster": n, "user": "admin"}} for n in names],
    }
    path = fleet.musterctl.home / "members.json"
    path.write_text(json.dumps(config))
    return path


def one_turn(count: int, is_ours: bool, controllers: bool) -> Turn:
    with fresh_fleet(members=1) as fleet:
        if isinstance(fleet, StockLab):
            # Lift the rate limit, because real members would each have their own token controller
            # with its own 20 requests a second.
            fleet.restart_with("member1-kube-controllers", LIFTED)
            time.sleep(10)
        names = [f"edge-{n}" for n in range(count)]
        flags = [*files(fleet.hub), "--cluster-kubeconfig", write_contexts(fleet, names)]
        peer = karmadactl(fleet.musterctl.home)
        if not controllers:
            fleet.stop("core")
        lab = list(fleet.processes())
        started, idle, relayed = time.perf_counter(), cost_so_far(*lab).cpu, time.process_time()
        if is_ours or not peer:
            costs = [run_cost(fleet.musterctl, "join", "--all-contexts", "--wait=0", *flags)]
        else:
            costs = [run_cost(peer, "join", n, "--cluster-context", n, *flags) for n in names]
        turn = Turn(
            time.perf_counter() - started,
            sum(cost.cpu for cost in costs),
            cost_so_far(*lab).cpu - idle,
            time.process_time() - relayed,
        )
        assert len(fleet.hub.list("Cluster")) == count
        return turn


def report(title: str, turns: list[Turn]) -> None:
    cells = (spread(column, 1) for column in zip(*turns, strict=True))
    print(f"| {title} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=100)
    parser.add_argument("--turns", type=int, default=3, help="of musterctl; the loop runs once")
    options = parser.parse_args()
    count, turns = options.members, range(options.turns)
    print("| | seconds | its own CPU | the servers' | the stand-ins' |\n" + "|---" * 5 + "|")
    ours = [one_turn(count, True, controllers=True) for _ in turns]
    report("musterctl", ours)
    report(
        "with the controllers stopped", [one_turn(count, True, controllers=False) for _ in turns]
    )
    if karmadactl(Path()):
        theirs = one_turn(count, False, controllers=True)
        report("a loop of karmadactl", [theirs])
        print(ratio(f"joining {count}", [turn.seconds for turn in ours], [theirs.seconds]))


if __name__ == "__main__":
    main()
