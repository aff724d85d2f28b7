#!/usr/bin/env bash
# three_ranks.sh PROGRAM: three MPI ranks give the model of one, and an error on one rank ends all of them.
set -euo pipefail
program=$(realpath "$1")
fixtures=$(realpath "$(dirname "$0")/fixtures")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export RAYON_NUM_THREADS=1

ranks() { timeout 120 mpirun --allow-run-as-root --oversubscribe --mca btl self,vader -n 3 "$program" "$@"; }

same_model() {
  local flags=(train --data "$fixtures/$1_train.csv" --valid "$fixtures/$1_test.csv" "${@:2}")
  "$program" "${flags[@]}" --model one.txt | tail -n +2 >one.log
  ranks "${flags[@]}" --model three.txt | tail -n +2 >three.log
  cmp one.txt three.txt
  diff one.log three.log
  echo "three ranks give the model of one: $*"
}

# Line 4 is the third row, which only the last rank holds.
fails_with() {
  sed "4s/^[0-9]*/$1/" "$fixtures/digits_train.csv" >bad.csv
  local status=0
  ranks train --data bad.csv --objective multiclass --num-class 10 --model three.txt 2>error.log || status=$?
  ((status == 1)) || { echo "the ranks ended with status $status" >&2 && return 1; }
  grep "$2" error.log
  cmp one.txt three.txt
}

same_model digits --objective multiclass --num-class 10 --num-iterations 5 --num-leaves 12
same_model breast_cancer --objective binary --weight-column f4 --metric logloss,auc --early-stopping-round 3
fails_with cat "bad.csv: line 4: bad label"
fails_with 10 "bad.csv: line 4: the label 10 is not a class"
