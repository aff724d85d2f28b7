#!/usr/bin/env python3
"""report.py OURS.tsv PEERS.tsv: rewrites the tables of docs/performance.md and redraws docs/ratios.svg."""

import re
import sys
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt
from compare import Row, faults, join, read

DOCS = Path(__file__).resolve().parent.parent / "docs"
TITLES = {
    "cub": "Algorithms, against CUB and Thrust",
    "kernels": "Algorithms, against plain CUDA",
    "closures": "Closures, against the same lines in CUDA",
    "drafts": "First drafts, against hand-written CUDA",
    "programs": "Tuned programs, against hand-written CUDA",
    "pytorch": "Softmax and sampling, against PyTorch",
    "xgboost": "Boosting, against XGBoost",
}
# The programs whose cases share a line of the chart.
SHARED_LINES = "brc|cg|group|hash|heat|image|knn|lbvh|moe|null|pic|softmax|string|tpch"


def family(row: Row) -> str:
    """The line of the chart that the row is on."""
    first, *rest = row.case.split(".")
    match first:
        case "closure":
            return rest[0]
        case "program":
            return re.sub(rf"^({SHARED_LINES})_.*", r"\1", rest[0]).removeprefix("draft_")
        case "boosting":
            return rest[1].rpartition("_")[0]
        case _:
            return first


def table(rows: list[Row]) -> str:
    lines = ["| Row | Items | Warpline, µs | Fastest peer, µs | Ratio | Peer's variant |", "|---|--:|--:|--:|--:|---|"]
    for row in rows:
        size = f"2^{row.n.bit_length() - 1}" if row.n.bit_count() == 1 else f"{row.n:,}"
        ratio = f"{row.ratio:.2f}" if row.ratio >= 0.97 else f"**{row.ratio:.2f}**"
        variant = row.variant.replace("@", ", ")
        lines.append(f"| `{row.case}` | {size} | {row.ours:,.1f} | {row.peer:,.1f} | {ratio} | {variant} |")
    return "\n".join(lines)


def summary(suites: dict[str, list[Row]]) -> str:
    lines = ["| Benchmark | Rows | Geometric mean | Least | Greatest | Rows below 0.97 |", "|---|--:|--:|--:|--:|--:|"]
    for suite, rows in suites.items():
        ratios = [row.ratio for row in rows]
        figures = " | ".join(f"{figure:.2f}" for figure in (geometric_mean(ratios), min(ratios), max(ratios)))
        lines.append(f"| {TITLES[suite]} | {len(rows)} | {figures} | {sum(ratio < 0.97 for ratio in ratios)} |")
    return "\n".join(lines)


def chart(suites: dict[str, list[Row]], path: Path) -> None:
    """A line for each family, from its worst row to its best, with a dot for each row."""
    families = {suite: list(dict.fromkeys(map(family, rows))) for suite, rows in suites.items()}
    heights = [len(names) + 1 for names in families.values()]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "warpline", "font.size": 9})
    figure, panels = plt.subplots(
        len(suites), sharex=True, figsize=(8, 0.2 * sum(heights) + 1.6), height_ratios=heights, layout="constrained"
    )
    for panel, (suite, rows) in zip(panels, suites.items(), strict=True):
        for line, name in enumerate(families[suite]):
            ratios = [row.ratio for row in rows if family(row) == name]
            colours = ["#0072b2" if ratio >= 0.97 else "#d55e00" for ratio in ratios]
            panel.hlines(line, min(ratios), max(ratios), color="#bbb", zorder=1)
            panel.scatter(ratios, [line] * len(ratios), s=14, c=colours, zorder=2)
        panel.set_yticks(range(len(families[suite])), families[suite])
        panel.set_ylim(len(families[suite]) - 0.3, -0.7)
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter(lambda ratio, _: f"{ratio:g}" if ratio >= 1 else f"1/{1 / ratio:g}")
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set_title(TITLES[suite], loc="left", fontsize=10)
    panels[-1].set_xlabel("The fastest peer's time over Warpline's on an H200. To the right, Warpline wins.")
    figure.savefig(path, metadata={"Date": None})


def main(ours_path: str, peers_path: str) -> None:
    ours, peers = read(ours_path), read(peers_path)
    if found := faults(ours, peers):
        sys.exit("\n".join(found))
    suites = {suite: [row for row in join(ours, peers) if row.suite == suite] for suite in TITLES}
    page = DOCS / "performance.md"
    text = page.read_text()
    for name, body in {"summary": summary(suites), **{suite: table(rows) for suite, rows in suites.items()}}.items():
        text = re.sub(rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{body}\n\g<2>", text)
    page.write_text(text)
    chart(suites, DOCS / "ratios.svg")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
