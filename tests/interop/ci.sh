#!/usr/bin/env bash
# Checks what `cargo test` leaves out of interop: cudarc's other features, and the Python module.
# With --run it also builds the module and runs it, which needs NumPy.
set -euo pipefail
cd "$(dirname "$0")/../.."
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
module=(--manifest-path examples/python/Cargo.toml --target-dir "$target")

# A project may choose any CUDA version and way of linking for cudarc.
cargo check --lib --features cudarc,cudarc/cuda-13000,cudarc/dynamic-linking

cargo fmt --check --manifest-path examples/python/Cargo.toml
cargo clippy "${module[@]}" -- -D warnings

if [[ ${1:-} == --run ]]; then
  cargo build "${module[@]}"
  cp "$target/debug/libwarpline_torch.so" "$target/debug/warpline_torch.so"
  PYTHONPATH=$target/debug python3 examples/python/check.py
fi
