#!/usr/bin/env bash
# ci.sh PYTHON: what `cargo test --workspace` leaves out, after it has built everything with the feature
# `warpline-boost-cli/mpi`. It needs Open MPI, and LightGBM in PYTHON.
set -euo pipefail
cd "$(dirname "$0")/.."
built=${CARGO_TARGET_DIR:-target}/debug

for example in boost/examples/*.rs; do
  "$built/examples/$(basename "$example" .rs)"
done
OMP_NUM_THREADS=1 "$1" boost/cli/tests/against_lightgbm.py "$built/warpline-boost"
bash boost/cli/tests/three_ranks.sh "$built/warpline-boost"
