"""Measures musterctl with many Cluster objects in a real API server, all backed by one real member.

It times `get` and `doctor` on --listed Clusters, and measures the core while it is connected to
--connected Clusters. Every tenth Cluster is unreachable.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor

from harness import Fleet, condition, eventually
from harness.lifecycle import files, plain
from harness.measuring import cost_so_far, fresh_fleet, run_cost, start_core, writes_so_far
from harness.propagation import on, place
from harness.relay import closed_port


def add_clusters(fleet: Fleet, numbers: range, with_status: bool) -> None:
    hub, nowhere = fleet.hub, f"https://127.0.0.1:{closed_port()}"
    model = hub.get("Cluster", "member1")
    secret = hub.get("Secret", "member1", "karmada-cluster")

    def make(n: int) -> None:
        name = f"edge-{n}"
        hub.create(plain("Secret", name, "karmada-cluster", data=secret["data"]))
        spec = {key: model["spec"][key] for key in ("id", "syncMode", "apiEndpoint")}
        spec["secretRef"] = {"namespace": "karmada-cluster", "name": name}
        if n % 10 == 9:
            spec["apiEndpoint"] = nowhere
        hub.create(plain("Cluster", name, apiVersion=model["apiVersion"], spec=spec))
        if with_status:
            hub.patch("Cluster", name, {"status": model["status"]}, subresource="status")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(make, numbers))


def judged(fleet: Fleet) -> list[str]:
    return [condition(c, "Ready").get("status", "") for c in fleet.hub.list("Cluster")]


def connected(fleet: Fleet, count: int) -> None:
    add_clusters(fleet, range(count), with_status=False)
    started, core = time.perf_counter(), start_core(fleet)
    while (states := judged(fleet)).count("True") <= count * 0.9 or "" in states:
        assert time.perf_counter() - started < 600, f"{states.count('True')} are Ready"
        assert core.is_running(), core.stderr[-2000:]
        time.sleep(5)
    print(f"{count} members: all judged in {time.perf_counter() - started:.0f} s", flush=True)
    time.sleep(10)
    before, writes = cost_so_far(core.process.pid), writes_so_far(fleet.hub)
    time.sleep(30)
    after, writes = cost_so_far(core.process.pid), writes_so_far(fleet.hub) - writes
    started = time.perf_counter()
    place(fleet.hub, on("edge-0"), plain("ConfigMap", "web"))
    eventually(lambda: fleet.members[0].get("ConfigMap", "web"))
    print(
        f"then {(after.cpu - before.cpu) / 30:.0%} of a core, {after.peak_mib:.0f} MiB at most, "
        f"{writes} writes in 30 s; a new object arrives in {time.perf_counter() - started:.1f} s",
        flush=True,
    )
    core.stop().ok()


def listed(fleet: Fleet, count: int) -> None:
    add_clusters(fleet, range(count), with_status=True)
    for words in (["get", "clusters"], ["doctor", "--control-plane-only"]):
        cost = run_cost(fleet.musterctl, *words, *files(fleet.hub), codes=(0, 5))
        print(
            f"{' '.join(words)} on {count}: {cost.seconds:.1f} s, {cost.cpu:.1f} s of CPU, "
            f"{cost.peak_mib:.0f} MiB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--connected", type=int, default=1000)
    parser.add_argument("--listed", type=int, default=5000)
    options = parser.parse_args()
    for measure, count in ((connected, options.connected), (listed, options.listed)):
        if count:
            with fresh_fleet(members=1, stock=False) as fleet:
                fleet.join(fleet.members[0])
                fleet.stop("core")
                measure(fleet, count)


if __name__ == "__main__":
    main()
