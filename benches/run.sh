#!/usr/bin/env bash
# run.sh [PREFIX...]: times what build.sh built on a GPU, and prints each row's ratio to its fastest peer.
# With prefixes, such as `cub.radix` or `cliff.math`, only the rows that start with one. One failure stops no other row.
# The Python peers need PyTorch, XGBoost and CuPy.
# Environment: BUILD (as for build.sh, or the folder of this script if it was copied there), RESULTS (where ours.tsv and
# peers.tsv go; default BUILD), PYTHON.
set -uo pipefail
here=$(dirname "$(realpath "$0")")
[[ -f $here/build.sh ]] && default=$here/../target/benches || default=$here
build=$(realpath "${BUILD:-$default}") || exit
results=${RESULTS:-$build} python=${PYTHON:-python3} prefixes=("$@")

# wanted START...: whether a row that starts in one of these ways may have been asked for.
wanted() {
  ((${#prefixes[@]})) || return 0
  for start; do
    for prefix in "${prefixes[@]}"; do [[ $start == "$prefix"* || $prefix == "$start"* ]] && return 0; done
  done
  return 1
}
attempt() { timeout --foreground 300 "$@" 2>&1 </dev/null || echo "# FAILED (status $?) $*"; }

ours() {
  wanted cub. cuda. extra. host. thrust. warpline. && attempt "$build/versus" "${prefixes[@]}"
  wanted gradhist. torch. xgboost. && attempt "$build/boost_versus" "${prefixes[@]}"
  wanted cliff. && attempt "$build/cliffs" "${prefixes[@]}"
  wanted closure. && attempt "$build/closures" "${prefixes[@]}"
  wanted work. && attempt "$build/workloads" "${prefixes[@]}"
}

peers() {
  grep -v '^#' "$build/peers/programs.tsv" | while read -r -a fields; do
    wanted "${fields[@]:1}" || continue
    program=$build/peers/${fields[0]%.cu}
    if [[ $program == *.py ]]; then attempt "$python" "$program"; else attempt "$program"; fi
    [[ ${fields[0]} == cub_* ]] && attempt "$program@newest" | sed 's/\t/@newest\t/'
  done | sed -E 's/^gradhist\.f32_bin_major(\w+)/gradhist.f32_feature_major\1@bin_major/' # the same sums, laid out better
}

ours >"$results/ours.tsv"
peers >"$results/peers.tsv"
"$python" "$here/compare.py" "$results/ours.tsv" "$results/peers.tsv" "$@"
