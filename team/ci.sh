#!/usr/bin/env bash
# ci.sh SUITE EXAMPLE: runs the test program `suite` and the example `ranks`, built with the feature `mpi`, as the
# processes of real Open MPI jobs.
set -euo pipefail
suite=$(realpath "$1")
example=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export RAYON_NUM_THREADS=1 WARPLINE_DEVICE=cpu

launch() { timeout 300 mpirun --allow-run-as-root --oversubscribe --mca btl self,vader "$@"; }
only=(--ignored --nocapture --exact)

# passes COUNT COMMAND...: so many ranks say that they passed.
passes() {
  "${@:2}" >"$scratch/log" 2>&1 || true
  (($(grep -c 'rank [0-9]* passed' "$scratch/log") == $1)) || { cat "$scratch/log" && return 1; }
  echo "$1 ranks pass ${*: -1}"
}

"$example" >"$scratch/alone"
for size in 1 2 3 5 8; do
  passes $size launch -n $size "$suite" "${only[@]}" processes::every_case
  launch -n $size "$example" | diff "$scratch/alone" -
done
cat "$scratch/alone"

# By default, the launcher would kill the other ranks before they could get an error.
for size in 2 3 5 8; do
  passes $((size - 1)) launch --enable-recovery -n $size "$suite" "${only[@]}" processes::a_killed_rank
done
passes 2 launch -n 2 "$suite" "${only[@]}" processes::a_message_past_two_gigabytes

cp "$suite" "$scratch/other"
echo >>"$scratch/other"
passes 2 launch -n 1 "$suite" "${only[@]}" processes::different_builds : -n 1 "$scratch/other" "${only[@]}" processes::different_builds
