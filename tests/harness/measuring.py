"""Helpers for the benchmarks."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.api import Api
from harness.fleet import Fleet, Sandbox, StockLab
from harness.runner import Program, Running, musterctl_path

RATIOS = musterctl_path().parent / "ratios.json"
LIFTED = ["--kube-api-qps=2000", "--kube-api-burst=4000"]


@dataclass(frozen=True)
class Cost:
    cpu: float
    peak_mib: float
    seconds: float = 0


def run_cost(program: Program, *args: object, codes: Sequence[int] = (0,)) -> Cost:
    """Runs the program, and returns its CPU time, peak memory and duration.

    GNU time measures the memory, because a direct child would inherit this process's peak RSS.
    """
    with tempfile.NamedTemporaryFile("r") as usage:
        words = ["time", "-qf", "%U %S %M", "-o", usage.name, program.path, *args]
        started = time.perf_counter()
        done = subprocess.run(
            list(map(str, words)), env=program.env, capture_output=True, text=True, check=False
        )
        seconds = time.perf_counter() - started
        if done.returncode not in codes:
            raise SystemExit(f"{args[0]} failed: {done.stdout[-2000:]}{done.stderr[-2000:]}")
        user, system, peak = map(float, usage.read().split())
    return Cost(user + system, peak / 1024, seconds)


def cost_so_far(*pids: int) -> Cost:
    """Returns the total CPU time and peak memory of these running processes."""
    cpu = peak = 0.0
    for pid in pids:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        cpu += (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        peak += int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return Cost(cpu, peak)


def writes_so_far(api: Api) -> int:
    """Returns the API server's count of write requests, excluding Leases and reviews."""
    counts = re.findall(r"^apiserver_request_total\{(.*)\} (\S+)", _metrics(api), re.MULTILINE)
    return sum(
        int(float(count))
        for labels, count in counts
        if re.search(r'verb="(POST|PUT|PATCH|APPLY|DELETE)"', labels)
        and not re.search(r'resource="(leases|\w*reviews|)"(,|$)', labels.split("subresource")[0])
    )


def _metrics(api: Api) -> str:
    return str(api.request("GET", "/metrics"))


def spread(values: Sequence[float], digits: int = 3) -> str:
    """Formats the median, followed by the range if there are several values."""
    figures = (min(values), statistics.median(values), max(values))
    low, middle, high = (f"{figure:,.{digits}f}" for figure in figures)
    return middle if len(values) == 1 else f"{middle} ({low}-{high})"


def ratio(row: str, ours: Sequence[float], theirs: Sequence[float]) -> str:
    """Formats the ratio of their median to ours, and saves it for bench/chart.py."""
    times = statistics.median(theirs) / statistics.median(ours)
    kept = json.loads(RATIOS.read_text()) if RATIOS.exists() else {}
    RATIOS.write_text(json.dumps(kept | {row: times}))
    return f"{times:.1f}x"


def karmadactl(home: Path) -> Program | None:
    folder = os.environ.get("KARMADA_BIN")
    return Program(Path(folder) / "karmadactl", home) if folder else None


@contextlib.contextmanager
def fresh_fleet(members: int, stock: bool = True) -> Iterator[Fleet]:
    """Starts unmodified Karmada if `stock` is true and KARMADA_BIN is set, or else a sandbox."""
    with tempfile.TemporaryDirectory() as folder:
        kind = StockLab if stock and os.environ.get("KARMADA_BIN") else Sandbox
        fleet = kind(Path(folder) / "fleet", Path(folder))
        try:
            fleet.up(members)
            yield fleet
        finally:
            fleet.musterctl.close()
            fleet.down()


def start_core(fleet: Fleet) -> Running:
    """Starts `reconcile --watch` as a child process. Stop the fleet's own core first."""
    ports = ("--metrics-bind-address=0", "--health-probe-bind-address=0")
    return fleet.musterctl.start(
        "reconcile", "--watch", "--kubeconfig", fleet.hub.kubeconfig, *ports
    )
