#!/usr/bin/env bash
# own_work.sh BENCH: the time of eight ranks' kernels in one sort of the team, over that in a plain sort of each share.
# BENCH is the program that `cargo bench --bench team` builds. It needs one GPU, and `ncu`.
set -euo pipefail

kernel_nanoseconds() {
  SORT_ONCE=$2 ncu --metrics gpu__time_duration.sum --clock-control none --cache-control none --csv "$1" |
    awk -F '","' '/gpu__time_duration/ { gsub(/[",]/, "", $NF); sum += $NF } END { printf "%.0f", sum }'
}

making_keys=$(kernel_nanoseconds "$1" not)
alone=$(($(kernel_nanoseconds "$1" alone) - making_keys))
together=$(($(kernel_nanoseconds "$1" together) - making_keys))
awk "BEGIN { printf \"sort, a rank's kernels: %.0f µs, or %.3f times a plain sort\n\", $together / 8000, $together / $alone }"
