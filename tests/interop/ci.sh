#!/usr/bin/env bash
# Checks what `cargo test` leaves out of interop: the `cust` feature and the Python module.
# With --run it also builds the module and runs it, which needs NumPy.
set -euo pipefail
cd "$(dirname "$0")/../.."
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
module=(--manifest-path examples/python/Cargo.toml --target-dir "$target/python")

# A check links nothing, so an empty folder satisfies cust's search for CUDA.
mkdir -p "$target/no-cuda/lib64"
CUDA_LIBRARY_PATH=$target/no-cuda cargo clippy --features cust --lib --example cust -- -D warnings &
cust=$!
cargo fmt --check --manifest-path examples/python/Cargo.toml
cargo clippy "${module[@]}" -- -D warnings
wait "$cust"

if [[ ${1:-} == --run ]]; then
  cargo build "${module[@]}"
  cp "$target/python/debug/libwarpline_torch.so" "$target/python/warpline_torch.so"
  PYTHONPATH=$target/python python3 examples/python/check.py
fi
