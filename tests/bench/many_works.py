"""Times the commands that read all of a member's Works, for each given number of Works."""

import argparse
from concurrent.futures import ThreadPoolExecutor

from harness import Fleet
from harness.lifecycle import files, plain
from harness.measuring import fresh_fleet, run_cost

HOME = "karmada-es-member1"


def populate(fleet: Fleet, count: int) -> None:
    """Creates each Work and its ConfigMap, as if the execution controller had applied the Work."""

    def make(n: int) -> None:
        copy = plain("ConfigMap", f"c{n}", "default", data={"n": f"{n:0100}"})
        copy["metadata"]["labels"] = {"karmada.io/managed": "true"}
        copy["metadata"]["annotations"] = {
            "work.karmada.io/name": f"c{n}",
            "work.karmada.io/namespace": HOME,
        }
        work = plain("Work", f"c{n}", HOME, apiVersion="work.karmada.io/v1alpha1")
        work["metadata"]["finalizers"] = ["karmada.io/execution-controller"]
        fleet.hub.create(work | {"spec": {"workload": {"manifests": [copy]}}})
        fleet.members[0].create(copy)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(make, range(count)))


def measure(fleet: Fleet, count: int, title: str, codes: tuple[int, ...], *args: object) -> None:
    cost = run_cost(fleet.musterctl, *args, codes=codes)
    cells = f"{cost.seconds:.1f} | {cost.cpu:.1f} | {cost.peak_mib:.0f}"
    print(f"| `{title}` | {count} | {cells} |", flush=True)


def one_size(count: int) -> None:
    with fresh_fleet(members=1, stock=False) as fleet:
        member = fleet.members[0]
        fleet.join(member)
        fleet.stop("core")  # So that the command does all the work.
        populate(fleet, count)
        unjoin = ("unjoin", "member1", *files(fleet.hub, member), "--wait=1h")
        measure(fleet, count, "doctor", (0, 5), "doctor", *files(fleet.hub))
        measure(fleet, count, "unjoin --dry-run", (0,), *unjoin, "--dry-run")
        measure(fleet, count, "unjoin", (0,), *unjoin)
        if left := member.list("ConfigMap", "default", "karmada.io/managed=true"):
            raise SystemExit(f"{len(left)} ConfigMaps are left")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[5000, 50000])
    print("| command | Works | seconds | CPU seconds | peak MiB |\n|---|---|---|---|---|")
    for count in parser.parse_args().sizes:
        one_size(count)


if __name__ == "__main__":
    main()
