"""Measures the CPU time that musterctl and kubectl need for one request when the kubeconfig has
many contexts.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import Program
from harness.api import Object
from harness.kubeconfigs import bare, to_yaml
from harness.runner import musterctl_path
from harness.stub import Pki, Stub


def many(stub: Stub, count: int) -> Object:
    """Returns a kubeconfig with a cluster and a user for each context, and inline certificates."""
    config = stub.config(stub.pki.user("alice"))
    cluster, user = config["clusters"][0], config["users"][0]
    names = [f"c{n}" for n in range(count)]
    return config | {
        "current-context": names[-1],
        "clusters": [cluster | {"name": name} for name in names],
        "users": [user | {"name": name} for name in names],
        "contexts": [{"name": n, "context": {"cluster": n, "user": n}} for n in names],
    }


def cost(program: Program, *args: object) -> float:
    words = [str(word) for word in (program.path, *args)]
    before = os.times()
    subprocess.run(words, env=program.env, capture_output=True, check=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    turns = parser.parse_args().turns
    print(f"Seconds of processor time: the median of {turns} turns.\n")
    print("| contexts | MB | musterctl get clusters | kubectl version |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, Stub(Pki(home := Path(folder))) as stub:
        ours, theirs = Program(musterctl_path(), home), Program("kubectl", home)
        for count in (1, 1000, 10_000):
            size = (home / "config").write_text(to_yaml(many(stub, count), bare))
            flag = f"--kubeconfig={home / 'config'}"
            cells = [
                f"{statistics.median(cost(program, *words, flag) for _ in range(turns)):.2f}"
                for program, words in ((ours, ["get", "clusters"]), (theirs, ["version"]))
            ]
            print(f"| {count:,} | {size / 1e6:.1f} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
