"""Measures `guard` beside Karmada's controllers: how often it loses the race for a Ready member
that is tainted by hand, how long a failover takes, what an incomplete list of APIs deletes, and
what many Works cost.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from propagation import LIFTED_FOR_MEMBERS, await_quiet, count_on, template

from harness import Api, StockLab, eventually
from harness.api import Object
from harness.guard import WITHOUT_WEBHOOK, await_webhook, holds, start_guard
from harness.lifecycle import deployment, plain
from harness.measuring import LIFTED, cost_so_far, fresh_fleet, writes_so_far
from harness.metrics import FREE_PORTS, page
from harness.propagation import POLICIES, on, place, targets
from harness.runner import Running

FAILOVER = ["--feature-gates=Failover=true", "--enable-no-execute-taint-eviction"]
TAINT = {"key": "maintenance", "effect": "NoExecute"}
CLUSTER = "/apis/cluster.karmada.io/v1alpha1/clusters/member1"
BINDINGS = "/apis/work.karmada.io/v1alpha2/resourcebindings"


def prepare(lab: StockLab, flags: list[str]) -> int:
    """Joins the members and restarts Karmada with `flags`. Returns the controller-manager's PID."""
    for member in lab.members:
        lab.join(member)
    lab.retire_core()
    lab.restart_with(StockLab.CORE[0], FAILOVER + flags)
    lab.restart_with(StockLab.CORE[1], [flag for flag in flags if flag in LIFTED])
    return next(pid for pid, words in lab.processes().items() if FAILOVER[1] in words)


def set_taints(hub: Api, *taints: Object) -> None:
    hub.patch("Cluster", "member1", {"spec": {"taints": list(taints)}})


def start_measured_guard(lab: StockLab, has_webhook: bool) -> Running:
    flags = () if has_webhook else WITHOUT_WEBHOOK
    guard = start_guard(lab.hub, lab.musterctl, *flags, *FREE_PORTS)
    if has_webhook:
        await_webhook(guard)
    return guard


def race(lab: StockLab, rounds: int, has_webhook: bool) -> None:
    """Karmada evicts the first three bindings at once, so each round has no more than three."""
    prepare(lab, [])
    hub, member = lab.hub, lab.members[0]
    parent = deployment("parent", "default")
    parent["spec"]["template"]["spec"]["volumes"] = [{"name": "v", "configMap": {"name": "needed"}}]
    direct, both = plain("ConfigMap", "direct"), plain("ConfigMap", "both")
    hub.apply(plain("ConfigMap", "needed"))
    place(hub, on("member1"), parent, propagateDeps=True)
    place(hub, on("member1", "member2"), both)
    place(hub, on("member1"), direct, failover={"cluster": {"purgeMode": "Directly"}})
    cases = {
        "A workload with no destination": ("Deployment", "parent"),
        "Its dependency": ("ConfigMap", "needed"),
        "A Duplicated object": ("ConfigMap", "both"),
        "An object with no destination, under `Directly`": ("ConfigMap", "direct"),
    }

    def uids() -> dict[str, str]:
        return {case: member.get(*ref)["metadata"]["uid"] for case, ref in cases.items()}

    start_measured_guard(lab, has_webhook)
    eventually(lambda: holds(hub))
    lost: Counter[str] = Counter()
    for _ in range(rounds):
        before = eventually(uids)
        set_taints(hub, TAINT)
        eventually(lambda: all("member1" not in targets(hub, t) for t in (parent, direct, both)))
        time.sleep(2)
        set_taints(hub)
        eventually(lambda: all("member1" in targets(hub, t) for t in (parent, direct, both)))
        eventually(lambda: holds(hub) == {"ConfigMap direct": ["member1"]})
        lost.update(case for case, uid in eventually(uids).items() if uid != before[case])
    print(f"| Tainted by hand {rounds} times | Deleted |\n|---|---|")
    for case in cases:
        print(f"| {case} | {lost[case]} |", flush=True)


def failover_time(lab: StockLab, name: str, purge_mode: str) -> float:
    """The seconds from a taint on a Ready member until the replacement exists."""
    hub, (old, new) = lab.hub, lab.members
    workload = deployment(name, "default")
    affinities = [{"affinityName": m.name, "clusterNames": [m.name]} for m in lab.members]
    failover = {"cluster": {"purgeMode": purge_mode}}
    place(hub, {"clusterAffinities": affinities}, workload, failover=failover)
    eventually(lambda: old.get("Deployment", name))
    time.sleep(3)
    began = time.perf_counter()
    set_taints(hub, TAINT)
    eventually(lambda: new.get("Deployment", name))
    took = time.perf_counter() - began
    hub.delete("Deployment", name)
    eventually(lambda: not hub.list("ResourceBinding"))
    set_taints(hub)
    return took


def failover_times(lab: StockLab) -> None:
    prepare(lab, [])

    def measure(prefix: str) -> dict[str, str]:
        """Karmada's eviction often conflicts with its own scheduler, and is retried after 2 s."""
        found = {}
        for mode in ("Gracefully", "Directly"):
            times = [failover_time(lab, f"{prefix}-{mode.lower()}-{n}", mode) for n in range(5)]
            found[mode] = ", ".join(f"{took:.1f}" for took in sorted(times))
        return found

    alone = measure("alone")
    await_webhook(start_guard(lab.hub, lab.musterctl))
    print("| From a taint to the replacement, s | Karmada alone | With `guard` |\n|---|---|---|")
    for mode, guarded in measure("guarded").items():
        print(f"| `{mode}` | {alone[mode]} | {guarded} |", flush=True)


def is_deleted_by_api_list(lab: StockLab, name: str, is_empty: bool) -> bool:
    """Takes `apps/v1`, or every API, out of member1's status until Karmada probes the member again.
    Returns whether that has cost a Duplicated Deployment its UID.
    """
    hub, member = lab.hub, lab.members[0]
    workload = deployment(name, "default")
    place(hub, on("member1", "member2"), workload)
    before: str = eventually(lambda: member.get("Deployment", name)["metadata"]["uid"])
    time.sleep(5)

    def write_status() -> object:
        cluster = hub.request("GET", CLUSTER)
        apis = [] if is_empty else cluster["status"]["apiEnablements"]
        cluster["status"]["apiEnablements"] = [a for a in apis if a["groupVersion"] != "apps/v1"]
        return hub.request("PUT", CLUSTER + "/status", cluster)

    # A change of status alone makes the scheduler reconsider nothing, but a change of labels does.
    eventually(write_status)
    hub.patch("Cluster", "member1", {"metadata": {"labels": {name: "incomplete"}}})
    time.sleep(15)
    eventually(lambda: "apps/v1" in str(hub.request("GET", CLUSTER)["status"]["apiEnablements"]))
    hub.patch("Cluster", "member1", {"metadata": {"labels": {name: "complete"}}})
    eventually(lambda: "member1" in targets(hub, workload) and not holds(hub))
    return bool(eventually(lambda: member.get("Deployment", name)["metadata"]["uid"]) != before)


def api_lists(lab: StockLab) -> None:
    """Failover stays off."""
    for member in lab.members:
        lab.join(member)
    lists = {"partial": False, "empty": True}
    alone = {name: is_deleted_by_api_list(lab, name, is_empty) for name, is_empty in lists.items()}
    start_guard(lab.hub, lab.musterctl)
    print("| List of APIs | Karmada alone | With `guard` |\n|---|---|---|")
    for name, is_empty in lists.items():
        deleted = alone[name], is_deleted_by_api_list(lab, "guarded-" + name, is_empty)
        print("| {} | {} | {} |".format(name, *("deleted" if d else "kept" for d in deleted)))


def hold_times(hub: Api, count: int) -> list[float]:
    """Taints member1. For its first `count` evictions, returns the milliseconds until the task was
    suppressed. That is 0 if the write that added the task has stored it suppressed.
    """
    version = hub.request("GET", BINDINGS + "?limit=1")["metadata"]["resourceVersion"]
    path = f"{BINDINGS}?watch=1&timeoutSeconds={60 + 2 * count}&resourceVersion={version}"
    words = ["kubectl", f"--kubeconfig={hub.kubeconfig}", "get", "--raw", path]
    evicted: dict[str, float] = {}
    times: dict[str, float] = {}
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as watch:
        set_taints(hub, TAINT)
        for line in watch.stdout or []:
            if "gracefulEvictionTasks" not in line:
                continue
            now, binding = time.perf_counter(), json.loads(line)["object"]
            name, spec = binding["metadata"]["name"], binding["spec"]
            tasks = spec.get("gracefulEvictionTasks", [])
            if tasks and name not in evicted and len(evicted) < count:
                evicted[name] = now
            if tasks and name in evicted and tasks[0].get("suppressDeletion"):
                times.setdefault(name, 1000 * (now - evicted[name]))
            if len(times) == count:
                break
        watch.kill()
    if len(times) < count:
        raise SystemExit(f"only {len(times)} of the first {count} evictions were held")
    return list(times.values())


def webhook_calls(hub: Api) -> str:
    """How long the API server has waited for guard's webhook, from the API server's own metrics."""
    metric = "apiserver_admission_webhook_admission_duration_seconds"
    lines = hub.kubectl("get", "--raw", "/metrics").ok().stdout.splitlines()
    own = [line for line in lines if line.startswith(metric) and "evictions.guard" in line]

    def total(suffix: str, label: str = "") -> float:
        found = [line for line in own if line.startswith(metric + suffix) and label in line]
        return sum(float(line.split()[-1]) for line in found)

    calls, quick = total("_count"), total("_bucket", 'le="0.1"')
    mean = 1000 * total("_sum") / max(calls, 1)
    return f"{calls:.0f}, of which {quick:.0f} within 100 ms; mean {mean:.0f} ms"


def cost(lab: StockLab, works: int, evictions: int, has_webhook: bool) -> None:
    manager = prepare(lab, LIFTED + LIFTED_FOR_MEMBERS)
    hub, member = lab.hub, lab.members[0]
    spec = {"resourceSelectors": [{"apiVersion": "v1", "kind": "ConfigMap"}]}
    policy = plain("PropagationPolicy", "all", apiVersion=POLICIES)
    hub.create(policy | {"spec": spec | {"placement": on("member1", "member2")}})
    wanted = count_on(member) + works // 2
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: hub.create(template(n)), range(works // 2)))
    eventually(lambda: all(count_on(m) >= wanted for m in lab.members), "the copies", 3600)
    guard = start_measured_guard(lab, has_webhook)
    writes = await_quiet(hub)
    eventually(lambda: "musterctl_doctor_success 1" in page(guard, "/metrics"), "doctor's checks")
    time.sleep(10)
    at_rest = writes_so_far(hub) - writes
    times = hold_times(hub, evictions)
    ours, theirs = cost_so_far(guard.process.pid).peak_mib, cost_so_far(manager).peak_mib
    cuts = statistics.quantiles(times, n=100, method="inclusive")
    rows = {
        "Writes in 10 s at rest, without Leases": at_rest,
        f"Of the first {evictions} evictions, held in the same write": times.count(0),
        "Calls of the webhook": webhook_calls(hub),
        "From an eviction to its hold, median and P99, ms": f"{cuts[49]:.0f}, {cuts[98]:.0f}",
        "Copies deleted": wanted - count_on(member),
        "Peak memory, MiB": f"{ours:.0f}, against the controller-manager's {theirs:.0f}",
    }
    print(f"| With {works} Works | |\n|---|---|")
    for title, value in rows.items():
        print(f"| {title} | {value} |", flush=True)


def in_new_lab(measure: Callable[[StockLab], None]) -> None:
    with fresh_fleet(members=2) as lab:
        assert isinstance(lab, StockLab)
        measure(lab)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rounds", type=int, default=20, help="0 leaves out the race and the failovers"
    )
    parser.add_argument("--works", type=int, default=10000, help="0 leaves the cost out")
    parser.add_argument("--evictions", type=int, default=100)
    parser.add_argument("--no-webhook", action="store_true", help="for the race and the cost")
    parser.add_argument(
        "--api-lists", action="store_true", help="try only those, as on Karmada 1.9"
    )
    args = parser.parse_args()
    if not os.environ.get("KARMADA_BIN"):
        raise SystemExit("set KARMADA_BIN to the folder of Karmada's programs")
    if args.api_lists:
        in_new_lab(api_lists)
        return
    if args.rounds:
        in_new_lab(lambda lab: race(lab, args.rounds, not args.no_webhook))
        in_new_lab(failover_times)
    if args.works:
        in_new_lab(lambda lab: cost(lab, args.works, args.evictions, not args.no_webhook))


if __name__ == "__main__":
    main()
