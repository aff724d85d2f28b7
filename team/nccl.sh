#!/usr/bin/env bash
# nccl.sh SUITE TRAINER: runs the test program `suite` and the program `warpline-boost` as 2 to 4 processes that talk by
# NCCL alone. It needs one GPU, and libnccl.so.2 where the loader finds it.
set -euo pipefail
suite=$(realpath "$1")
trainer=$(realpath "$2")
fixtures=$(realpath "$(dirname "$0")/../boost/tests/fixtures")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# NCCL lets ranks share a GPU only if it takes them for different machines. They then talk by sockets on this one.
export NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=1 NCCL_IB_DISABLE=1 NCCL_SOCKET_IFNAME=lo WARPLINE_DEVICE=cuda

# launch SIZE COMMAND...: starts the ranks, and waits for them all.
launch() {
  for ((rank = 0; rank < $1; rank++)); do
    NCCL_HOSTID=rank$rank WARPLINE_ID_FILE=id WARPLINE_RANK=$rank WARPLINE_RANKS=$1 timeout 300 "${@:2}" &
  done
  wait
}

# passes COUNT SIZE TEST: so many of the ranks say that they passed.
passes() {
  launch "$2" "$suite" --ignored --nocapture --exact "processes::$3" >log 2>&1
  (($(grep -c 'rank [0-9]* passed' log) == $1)) || { cat log && return 1; }
  echo "$1 ranks pass $3"
}

train=("$trainer" train --data "$fixtures/digits_train.csv" --objective multiclass --num-class 10 --num-iterations 5)
"${train[@]}" --model one.txt >/dev/null
for size in 2 3 4; do
  passes $size $size every_case
  launch $size "${train[@]}" --model "$size.txt" >/dev/null
  cmp one.txt "$size.txt"
  echo "$size ranks train the model of one"
done
passes 2 3 a_killed_rank
passes 2 2 a_message_past_two_gigabytes
