#!/usr/bin/env bash
# Every check of warpline-boost. It installs Open MPI with apt if that is missing, and LightGBM into the target folder.
set -euo pipefail
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-target}
venv=$target/boost-venv

(python3 -m venv "$venv" && "$venv/bin/pip" install -q --no-compile lightgbm==4.7.0 mypy ruff) &
python_tools=$!
if ! dpkg -s libopenmpi-dev openmpi-bin libclang-dev >/dev/null 2>&1; then
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends libopenmpi-dev openmpi-bin libclang-dev >/dev/null
fi

cargo test -p warpline-boost --features mpi
for example in boost/examples/*.rs; do
  "$target/debug/examples/$(basename "$example" .rs)"
done
bash boost/tests/three_ranks.sh "$target/debug/warpline-boost"

wait "$python_tools"
"$venv/bin/python" boost/tests/against_lightgbm.py "$target/debug/warpline-boost"
"$venv/bin/ruff" check --no-cache boost
"$venv/bin/ruff" format --no-cache --check --line-length 120 boost
"$venv/bin/mypy" --strict --cache-dir "$target/mypy" boost/tests/*.py boost/benches/*.py
