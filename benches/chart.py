#!/usr/bin/env python3
"""chart.py OURS.tsv PEERS.tsv: redraws docs/ratios.svg and rewrites the table in docs/performance.md."""

import math
import sys
from dataclasses import dataclass
from pathlib import Path

from peers.compare import read, times

ROOT = Path(__file__).resolve().parent.parent
TITLES = {"core": "Maps and folds", "scan": "Scans, filters, groups", "order": "Sorts, searches", "boost": "Boosting"}
TABLE_START, TABLE_END = "<!-- table -->\n", "<!-- end of table -->\n"
ROW_HEIGHT, LABEL_WIDTH, DOUBLING_WIDTH, WIDTH = 14, 370, 64, 860


@dataclass
class Row:
    group: str
    case: str
    n: int
    ours: float
    peer: float
    target: float

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

    @property
    def size(self) -> str:
        return f"2^{self.n.bit_length() - 1}" if self.n.bit_count() == 1 else f"{self.n:,}"


def join(ours_path: str, peers_path: str) -> list[Row]:
    ours, peers = times(ours_path), times(peers_path)
    targets = read(ROOT / "benches/peers/targets.tsv")
    keyed = (((row["case"], row["n"]), row) for row in targets)
    return [Row(row["group"], key[0], int(key[1]), ours[key], peers[key], float(row["ratio"])) for key, row in keyed]


def table(rows: list[Row]) -> str:
    lines = ["| Peer's row | Items | Peer, µs | Warpline, µs | Ratio | Target |", "|---|--:|--:|--:|--:|--:|"]
    for row in (row for row in rows if row.group != "boost"):
        target = f"{row.target:g}" + ("" if row.ratio >= row.target else ", **missed**")
        lines.append(f"| `{row.case}` | {row.size} | {row.peer:,.1f} | {row.ours:,.1f} | {row.ratio:.3f} | {target} |")
    return "\n".join(lines) + "\n"


def x_of(ratio: float) -> float:
    return LABEL_WIDTH + DOUBLING_WIDTH * (1 + math.log2(ratio))


def chart(rows: list[Row]) -> str:
    marks, y = [], 44
    for group, title in TITLES.items():
        y += ROW_HEIGHT + 6
        marks.append(f'<text x="8" y="{y}" font-weight="bold">{title}</text>')
        for row in (row for row in rows if row.group == group):
            y += ROW_HEIGHT
            left, right = sorted((x_of(1), x_of(row.ratio)))
            colour = "#2b7a4b" if row.ratio >= 1 else "#b5532a"
            marks += [
                f'<text x="{LABEL_WIDTH}" y="{y}" text-anchor="end">{row.case}, {row.size}</text>',
                f'<rect x="{left:.1f}" y="{y - 9}" width="{max(right - left, 1):.1f}" height="10" fill="{colour}"/>',
                f'<text x="{right + 4:.1f}" y="{y}">{row.ratio:.2f}</text>',
            ]
    grid = [
        f'<path d="M{x_of(ratio)} 46V{y + 6}" stroke="#ddd"/>'
        f'<text x="{x_of(ratio)}" y="42" text-anchor="middle">{ratio}×</text>'
        for ratio in (1, 2, 4, 8, 16, 32)
    ]
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {y + 14}" font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="8" y="20" font-size="14">The peer\'s time over Warpline\'s, on an H100. Longer is better.</text>',
    ]
    return "\n".join([*head, *grid, *marks, "</svg>"]) + "\n"


def main(ours_path: str, peers_path: str) -> None:
    rows, page = join(ours_path, peers_path), ROOT / "docs/performance.md"
    before, rest = page.read_text().split(TABLE_START)
    page.write_text(before + TABLE_START + table(rows) + TABLE_END + rest.split(TABLE_END)[1])
    (ROOT / "docs/ratios.svg").write_text(chart(rows))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
