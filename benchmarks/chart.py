"""Draw crt's ratios to its peers, from the results of `python -m benchmarks --json`."""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

AHEAD, BEHIND, INK = "#2b6cb0", "#c05621", "#444444"


class Bar(NamedTuple):
    label: str
    ratio: float
    peer: str


def groups_of_bars(tables: dict[str, Any]) -> dict[str, list[Bar]]:
    """By heading. Withheld ratios, and crt's ratios to itself, have no bar."""
    groups: dict[str, list[Bar]] = {}
    for title, rows in tables.items():
        for name, row in rows.items():
            for column, cell in row.items():
                if isinstance(cell, dict) and cell.get("peer") and cell["value"]:
                    heading = title if column == "ratio" else f"{title}: {column}"
                    bar = Bar(name.replace("_", " "), cell["value"], cell["peer"])
                    groups.setdefault(heading, []).append(bar)
    return groups


def draw(groups: dict[str, list[Bar]], caption: str) -> Figure:
    sizes = [len(bars) for bars in groups.values()]
    figure = Figure((7.5, 0.24 * sum(sizes) + 0.36 * len(sizes) + 0.7), layout="constrained")
    panels = figure.subplots(len(sizes), sharex=True, height_ratios=sizes, squeeze=False)[:, 0]
    for axes, (heading, bars) in zip(panels, groups.items(), strict=True):
        labels, ratios, _ = zip(*bars, strict=True)
        axes.barh(labels, ratios, 0.72, color=[AHEAD if r >= 1 else BEHIND for r in ratios])
        for row, bar in enumerate(bars):
            text = f"  {bar.ratio:.2f}x {bar.peer}"
            axes.text(max(bar.ratio, 1), row, text, size=8, color=INK, va="center")
        axes.axvline(1, color=INK, linewidth=0.8, linestyle=":")
        axes.set_title(heading, loc="left", size=10, weight="bold")
        axes.set_ylim(len(bars) - 0.5, -0.5)
        axes.tick_params(length=0, labelsize=9, labelbottom=False)
        axes.spines[:].set_visible(False)
    longest = max(bar.ratio for bars in groups.values() for bar in bars)
    panels[-1].set_xlim(0, 1.25 * max(longest, 1))
    panels[-1].set_xlabel(f"Times as fast as the best peer (dotted: level)\n{caption}", size=8)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.chart", description=__doc__)
    parser.add_argument("results", type=Path, metavar="RESULTS.json")
    parser.add_argument("output", type=Path, metavar="OUT.png")
    args = parser.parse_args()
    results = json.loads(args.results.read_text())
    groups = groups_of_bars(results["tables"])
    if not groups:
        parser.error(f"{args.results} holds no ratio to a peer")
    caption = "{Machine}; {Method}".format_map(results["setting"])
    draw(groups, caption).savefig(args.output, dpi=130)


if __name__ == "__main__":
    main()
