#!/usr/bin/env bash
# ci.sh PYTHON: what `cargo test --workspace` leaves out, after it has run. It needs DuckDB in PYTHON.
set -euo pipefail
cd "$(dirname "$0")/.."
example=${CARGO_TARGET_DIR:-target}/debug/examples/sales_by_region

WARPLINE_DEVICE=cpu "$1" arrow/tests/against_duckdb.py "$example"
WARPLINE_DEVICE=emulator WARPLINE_REQUIRE_PTX=1 "$1" arrow/tests/against_duckdb.py "$example"
