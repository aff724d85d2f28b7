#!/usr/bin/env python3
"""compare.py OURS.tsv PEERS.tsv [PREFIX...]: each of our rows beside its fastest peer. A ratio is their time over ours.

Each file has a run's output and errors. A row's peers are those named `case` or `case@variant`. Where a row prints an
answer, all its peers must agree. Exits 1 if they do not, if a program failed, or if no row has a peer.
"""

import math
import sys
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

Key = tuple[str, int]  # case, n

# How far our answer may be below and above a peer's, by the first word of the row. Float sums group differently. Two
# trainers grow different trees, and for several classes ours takes longer steps, which end at a lower loss.
TOLERANCES = {"closure": (0.0, 0.0), "program": (1e-4, 1e-4), "boosting": (5e-2, 2e-3)}
ALGORITHM_TOLERANCES = (1e-5, 1e-5)


@dataclass
class Run:
    times: dict[Key, dict[str, float]] = field(default_factory=dict)  # by variant
    answers: dict[Key, list[float]] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


@dataclass
class Row:
    case: str
    n: int
    ours: float
    peers: dict[str, float]  # by variant

    @property
    def variant(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    @property
    def peer(self) -> float:
        return self.peers[self.variant]

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

    @property
    def suite(self) -> str:
        """What kind of peer the row has."""
        family = self.case.partition(".")[0]
        if any(variant.startswith("torch") for variant in self.peers):
            return "pytorch"
        if self.case.startswith("program.draft_"):
            return "drafts"
        if family in ("closure", "program"):
            return f"{family}s"
        if family == "boosting":
            return "xgboost"
        return "cub" if any(variant.startswith(("cub", "thrust")) for variant in self.peers) else "kernels"


def read(path: str) -> Run:
    run = Run()
    last_lengths: dict[str, int] = {}
    for line in Path(path).read_text().splitlines():
        match line.split():
            case ["#", "FAILED" | "WRONG", *_]:
                run.faults.append(f"{path}: {line}")
            case ["#", "answer", name, answer]:
                case = name.partition("@")[0]
                run.answers.setdefault((case, last_lengths.get(case, 0)), []).append(float(answer))
            case [name, n, micros, _] if n.isdigit() and "\t" in line:
                case, _, variant = name.partition("@")
                last_lengths[case] = int(n)
                # A variant may be timed in several launch shapes.
                times = run.times.setdefault((case, int(n)), {})
                times[variant] = min(float(micros), times.get(variant, math.inf))
    return run


def join(ours: Run, peers: Run) -> list[Row]:
    return [Row(*key, times[""], peers.times[key]) for key, times in ours.times.items() if key in peers.times]


def faults(ours: Run, peers: Run) -> list[str]:
    found = ours.faults + peers.faults
    for key in ours.times:
        if key in ours.answers or key in peers.answers:
            tolerances = TOLERANCES.get(key[0].partition(".")[0], ALGORITHM_TOLERANCES)
            pairs = [(a, b) for a in ours.answers.get(key, []) for b in peers.answers.get(key, [])]
            if not pairs or not all(math.isclose(a, b, rel_tol=tolerances[a > b]) for a, b in pairs):
                found.append(f"{key[0]}, {key[1]}: the answers do not agree: {pairs}")
    return found


def main(ours_path: str, peers_path: str, *prefixes: str) -> int:
    ours, peers = read(ours_path), read(peers_path)
    ours.times = {key: times for key, times in ours.times.items() if key[0].startswith(prefixes or "")}
    rows = join(ours, peers)
    print("case\tn\tours_us\tpeer_us\tratio\tpeer")
    for row in rows:
        print(row.case, row.n, f"{row.ours:.2f}", f"{row.peer:.2f}", f"{row.ratio:.3f}", row.variant, sep="\t")
    for key in sorted(ours.times.keys() - peers.times.keys()):
        print(*key, f"{ours.times[key]['']:.2f}", "", "", "none", sep="\t")
    for suite in dict.fromkeys(row.suite for row in rows):
        ratios = [row.ratio for row in rows if row.suite == suite]
        print(f"# {suite}: {len(ratios)} rows, geometric mean {geometric_mean(ratios):.2f}, least {min(ratios):.2f}")
    found = faults(ours, peers) + ([] if rows else ["no row has a peer"])
    for fault in found:
        print(fault, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
