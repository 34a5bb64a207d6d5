"""Measures the propagation of ConfigMaps to two push members in three ways: by the core, by Karmada
with its rate limits lifted, and by direct writes with no controller. Every measurement has a fresh
lab. Without KARMADA_BIN, only the core is measured.
"""

import argparse
import os
import statistics
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from harness import Api, Fleet, StockLab, eventually
from harness.api import METADATA, Object
from harness.lifecycle import plain
from harness.measuring import (
    LIFTED,
    cost_so_far,
    fresh_fleet,
    ratio,
    spread,
    start_core,
    writes_so_far,
)
from harness.propagation import POLICIES, on

LIFTED_FOR_MEMBERS = ["--cluster-api-qps=2000", "--cluster-api-burst=4000"]
WORKS = "work.karmada.io"
ARRIVED = "1,000 ConfigMaps arrive, s"


def template(n: int) -> Object:
    return plain("ConfigMap", f"c{n}", "default", data={"n": f"{n:0100}"})


def count_on(member: Api) -> int:
    page = member.request("GET", "/api/v1/namespaces/default/configmaps?limit=1", accept=METADATA)
    return len(page["items"] or []) + int(page["metadata"].get("remainingItemCount", 0))


def start_controllers(fleet: Fleet, who: str) -> list[int]:
    """Replaces the fleet's controllers with those that `who` names, and returns their PIDs."""
    if isinstance(fleet, StockLab):
        fleet.retire_core()
    else:
        fleet.stop("core")
    if who != "stock" or not isinstance(fleet, StockLab):
        return [start_core(fleet).process.pid] if who == "core" else []
    for name, more in zip(StockLab.CORE, (LIFTED + LIFTED_FOR_MEMBERS, LIFTED), strict=True):
        fleet.restart_with(name, more)
    return [pid for pid, words in fleet.processes().items() if LIFTED[0] in words]


def write_by_hand(fleet: Fleet, n: int) -> None:
    copy = template(n)
    resource = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "name": f"c{n}"}
    binding = plain("ResourceBinding", f"c{n}", "default", apiVersion=f"{WORKS}/v1alpha2")
    fleet.hub.create(copy)
    fleet.hub.create(binding | {"spec": {"resource": resource}})
    for member in fleet.members:
        work = plain("Work", f"c{n}", f"karmada-es-{member.name}", apiVersion=f"{WORKS}/v1alpha1")
        fleet.hub.create(work | {"spec": {"workload": {"manifests": [copy]}}})
        member.create(copy)


def await_quiet(hub: Api) -> int:
    """Waits for three seconds without a write, and returns the number of writes so far."""
    before = -1
    while before != (now := writes_so_far(hub)):
        before = now
        time.sleep(3)
    return now


def edit_by_hand(fleet: Fleet, n: int) -> None:
    copy = template(n) | {"data": {"n": "edited"}}
    home = f"karmada-es-{fleet.members[0].name}"
    fleet.hub.patch("Work", f"c{n}", {"spec": {"workload": {"manifests": [copy]}}}, home)
    fleet.members[0].patch("ConfigMap", f"c{n}", {"data": copy["data"]})


def edit_times(fleet: Fleet, count: int, by_hand: bool) -> list[float]:
    times = []
    for n in range(count):
        started = time.perf_counter()
        fleet.hub.patch("ConfigMap", f"c{n}", {"data": {"n": "edited"}})
        if by_hand:
            edit_by_hand(fleet, n)
        while fleet.members[0].get("ConfigMap", f"c{n}")["data"]["n"] != "edited":
            time.sleep(0.003)
        times.append(1000 * (time.perf_counter() - started))
        time.sleep(0.1)
    return times


def one_turn(who: str, count: int) -> dict[str, float]:
    with fresh_fleet(members=2) as fleet:
        hub = fleet.hub
        for member in fleet.members:
            fleet.join(member)
        pids = start_controllers(fleet, who)
        spec = {"resourceSelectors": [{"apiVersion": "v1", "kind": "ConfigMap"}]}
        policy = plain("PropagationPolicy", "all", apiVersion=POLICIES)
        hub.create(policy | {"spec": spec | {"placement": on("member1", "member2")}})
        if pids:
            hub.create(plain("ConfigMap", "first"))
            eventually(lambda: all(m.get("ConfigMap", "first") for m in fleet.members))
        writes, idle = await_quiet(hub), cost_so_far(*pids)
        wanted = [count_on(member) + count for member in fleet.members]

        def make(n: int) -> object:
            return hub.create(template(n)) if pids else write_by_hand(fleet, n)  # type: ignore[func-returns-value]

        started = time.perf_counter()
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(make, range(count)))
        while [count_on(member) for member in fleet.members] != wanted:
            assert time.perf_counter() - started < 1000, "they have not all arrived"
            time.sleep(0.2)
        rows = {ARRIVED: time.perf_counter() - started}
        if pids:
            settled = await_quiet(hub)
            cost = cost_so_far(*pids)
            rows["their CPU, s"], rows["their peak memory, MiB"] = (
                cost.cpu - idle.cpu,
                cost.peak_mib,
            )
            rows["their control-plane writes, count"] = settled - writes
            time.sleep(12)
            rows["writes at rest in 12 s, count"] = writes_so_far(hub) - settled
        times = edit_times(fleet, min(count, 200), by_hand=not pids)
        rows["one edit at the median, ms"] = statistics.median(times)
        rows["one edit at P99, ms"] = statistics.quantiles(times, n=100)[98]
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--only", choices=["core", "stock", "bare"])
    options = parser.parse_args()
    everyone = ["core", "stock", "bare"] if os.environ.get("KARMADA_BIN") else ["core"]
    columns = [options.only] if options.only else everyone
    table: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(options.turns):
        for who in columns:
            for row, value in one_turn(who, 1000).items():
                table[row][who].append(value)
    print("| |", " | ".join(columns), "| stock / core |\n|" + "---|" * (len(columns) + 2))
    for row, values in table.items():
        digits = 0 if row.endswith("count") else 1
        cells = [spread(values[who], digits) if values[who] else "" for who in columns]
        compared = values["stock"] and values["core"] and "at rest" not in row
        times = ratio(row.rpartition(",")[0], values["core"], values["stock"]) if compared else ""
        print(f"| {row} |", " | ".join(cells), f"| {times} |")


if __name__ == "__main__":
    main()
