"""Draws docs/performance.svg from the ratios that the benchmarks have saved in the build folder."""

import json
import math

from harness.measuring import RATIOS
from harness.runner import ROOT

ROWS = (
    "join --wait=0",
    "register --wait=0",
    "unjoin",
    "unregister",
    "version",
    "peak memory of join",
    "size of the program",
    "joining 100",
    "1,000 ConfigMaps arrive",
    "their CPU",
    "their peak memory",
    "one edit at P99",
)
LEFT, DECADE, ROW = 190, 200, 24


def width(times: float) -> float:
    return round(DECADE * math.log10(max(times, 1)), 1)


def main() -> None:
    ratios = json.loads(RATIOS.read_text())
    if missing := set(ROWS) - ratios.keys():
        raise SystemExit(f"run the benchmarks beside Karmada first; there is no {sorted(missing)}")
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{ROW * (len(ROWS) + 2)}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="20">Karmada\'s cost over ours, log scale.</text>',
    ]
    for n, row in enumerate(ROWS):
        times, y = ratios[row], ROW * (n + 1) + 12
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{row}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{width(times)}" height="17" fill="#2a7f62"/>',
            f'<text x="{LEFT + width(times) + 8}" y="{y + 13}">{times:.1f}x</text>',
        ]
    (ROOT / "docs/performance.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
