"""Reads musterctl's Prometheus metrics."""

import re
import urllib.request

from harness.runner import Running

FREE_PORTS = ("--metrics-bind-address=127.0.0.1:0", "--health-probe-bind-address=127.0.0.1:0")


def page(running: Running, path: str) -> str:
    """Gets a page from the address that the process has logged for it."""
    address = re.findall(rf"serving .*{path}.* on (\S+)", running.stderr)[0]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{address}{path}", timeout=30) as reply:
        return str(reply.read().decode())


def samples(text: str, metric: str, *labels: str) -> dict[tuple[str, ...], int]:
    """Returns the metric's values, by the values of these labels."""
    found = {}
    for pairs, value in re.findall(rf"^{metric}(\{{.*\}})? (\d+)$", text, re.MULTILINE):
        values = dict(re.findall(r'(\w+)="([^"]*)"', pairs))
        found[tuple(values[label] for label in labels)] = int(value)
    return found
