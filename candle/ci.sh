#!/usr/bin/env bash
# Lints this crate, with and without the feature `cuda`, and runs its tests on the CPU device and on the emulator.
set -euo pipefail
cd "$(dirname "$0")"
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/../target}/candle

# With the flag for bitcode, a check would generate code. These run without it, in a folder of their own.
(
  export RUSTFLAGS= CARGO_TARGET_DIR=$CARGO_TARGET_DIR/lint
  cargo fmt --check
  cargo clippy -q --locked --all-targets -- -D warnings
  RUSTDOCFLAGS="-D warnings" cargo doc -q --locked --no-deps
  NVCC=$PWD/tests/empty-nvcc CUDA_COMPUTE_CAP=90 CUDARC_CUDA_VERSION=12080 \
    cargo clippy -q --locked --all-targets --features cuda,test-all-types -- -D warnings
)

# No GPU runs the doctests here, so they need no kernels.
RUSTDOCFLAGS= WARPLINE_DEVICE=cpu cargo test -q --locked
WARPLINE_DEVICE=emulator WARPLINE_REQUIRE_PTX=1 cargo test -q --locked --test tensors
