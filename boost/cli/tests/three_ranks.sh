#!/usr/bin/env bash
# three_ranks.sh PROGRAM: three MPI ranks give the model of one, and an error on one rank ends all of them.
set -euo pipefail
program=$(realpath "$1")
fixtures=$(realpath "$(dirname "$0")/../../tests/fixtures")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export RAYON_NUM_THREADS=1

ranks() { timeout 120 mpirun --allow-run-as-root --oversubscribe --mca btl self,vader -n 3 "$program" "$@"; }

# same_run FLAGS: the model and the log of one rank are those of three.
same_run() {
  "$program" train "$@" --model one.txt | grep -v '^trained ' >one.log
  ranks train "$@" --model three.txt | grep -v '^trained ' >three.log
  cmp one.txt three.txt
  diff one.log three.log
  echo "three ranks give the model of one: $*"
}

# same_model DATA FLAGS: on DATA_train.csv and DATA_test.csv.
same_model() { same_run --data "$1_train.csv" --valid "$1_test.csv" "${@:2}"; }

# Line 4 is the third row, which only the last rank holds.
fails_with() {
  sed "4s/^[0-9]*/$1/" "$fixtures/digits_train.csv" >bad.csv
  local status=0
  ranks train --data bad.csv --objective multiclass --num-class 10 --model three.txt 2>error.log || status=$?
  ((status == 1)) || { echo "the ranks ended with status $status" >&2 && return 1; }
  grep "$2" error.log
  cmp one.txt three.txt
}

same_model "$fixtures/digits" --objective multiclass --num-class 10 --num-iterations 5 --num-leaves 12
same_model "$fixtures/breast_cancer" --objective binary --weight-column f4 --metric logloss,auc --early-stopping-round 3

# The digits as grades, in groups of 3 and 9 rows, with a column of text.
for part in train test; do
  head -n 241 "$fixtures/digits_$part.csv" | awk '{ print $0 "," (NR == 1 ? "ink" : "ink" ($1 + NR % 2) % 7) }' >"ranked_$part.csv"
  printf '3\n9\n%.0s' {1..20} >"ranked_$part.csv.query"
done
sampled=(--num-iterations 5 --min-data-in-leaf 5 --min-data-per-group 5 --bagging-fraction 0.7 --bagging-freq 1 --feature-fraction 0.8)
same_model ranked --objective lambdarank "${sampled[@]}"
same_model ranked --objective quantile "${sampled[@]}"
awk -F, 'NR > 1 { printf "%s", $1; for (i = 2; i < NF; i++) if ($i) printf " %d:%s", i, $i; print "" }' ranked_train.csv >sparse.svm
same_run --data sparse.svm --valid-fraction 0.3 --metric l2,r2 --num-iterations 3
fails_with cat "bad.csv: line 4: bad label"
fails_with 10 "bad.csv: line 4: the label 10 is not a class"
