#!/usr/bin/env bash
# time.sh [WARPLINE_FOLDER]: seconds for a clean build of program.rs, and from an edit of one closure to the end of its run.
# The project is set up as docs/setup.md says, with the first block of settings under "Faster builds".
set -euo pipefail
here=$(dirname "$(realpath "$0")")
warpline=$(realpath "${1:-$here/../..}")
project=$(mktemp -d)
trap 'rm -r "$project"' EXIT
cd "$project"
mkdir src .cargo
cp "$here/program.rs" src/main.rs
cp "$warpline/Cargo.lock" .
sed -n '/^# .cargo\/config.toml/,/^```/p' "$warpline/docs/setup.md" | sed '/^```/,$d' >.cargo/config.toml
echo 'fn main() { warpline_link::build(); }' >build.rs
cat >Cargo.toml <<TOML
[package]
name = "edit-cycle"
edition = "2024"
[dependencies]
warpline = { path = "$warpline" }
[build-dependencies]
warpline-link = { path = "$warpline/link" }
TOML
cargo fetch -q

for profile in dev release; do
  TIMEFORMAT="$profile, clean: %1R, CPU %1U + %1S"
  time cargo build -q --profile $profile
  TIMEFORMAT="$profile, edit: %1R, CPU %1U + %1S"
  for limit in 1 2 3 4 5; do
    sed -i -E "s/price > [0-9]+/price > $((limit * 100 + ${#profile}))/" src/main.rs
    time cargo run -q --profile $profile >/dev/null
  done
done
