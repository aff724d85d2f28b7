#!/usr/bin/env bash
# run.sh [PREFIX...]: times what build.sh built on a GPU, and prints each row's ratio to its fastest peer.
# With prefixes, such as `sort.` or `program.hll`, only the rows that start with one. One failure stops no other program.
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

attempt() {
  local start=$SECONDS
  timeout --foreground 300 "$@" 2>&1 </dev/null || echo "# FAILED (status $?) $*"
  echo "# $((SECONDS - start)) s for $*"
}

ours() {
  local algorithms
  mapfile -t algorithms < <(cut -f 2 "$build/peers/peers.tsv" | grep -vE '^(#|closure|program|gradient_|softmax|boosting)')
  wanted "${algorithms[@]}" && attempt "$build/algorithms" "${prefixes[@]}"
  wanted closure. && attempt "$build/closures" "${prefixes[@]}"
  wanted program. && attempt "$build/programs" "${prefixes[@]}"
  wanted gradient_histogram. softmax. boosting. && attempt "$build/boosting" "${prefixes[@]}"
}

peers() {
  grep -v '^#' "$build/peers/peers.tsv" | while read -r -a fields; do
    wanted "${fields[@]:1}" || continue
    program=$build/peers/${fields[0]/.cu/}
    case $program in
      *.py) attempt "$python" "$program" ;;
      *@newest) attempt "$program" | sed '/^#/!s/\t/@newest\t/' ;;
      *) attempt "$program" ;;
    esac
  done
}

ours >"$results/ours.tsv"
peers >"$results/peers.tsv"
"$python" "$here/compare.py" "$results/ours.tsv" "$results/peers.tsv" "$@"
