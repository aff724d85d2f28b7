#!/usr/bin/env bash
# build.sh [ours|peers]: builds every benchmark into one folder, which can be taken to a GPU. It needs none itself.
# Ours need cargo. The peers need nvcc, and pip to fetch the newest CUB.
# Environment: BUILD (default target/benches), NVCC, ARCH (sm_90), JOBS, CCCL (the newest CUB's headers, if at hand).
set -euo pipefail
here=$(dirname "$(realpath "$0")")
BUILD=$(realpath -m "${BUILD:-$here/../target/benches}")
CCCL=$(realpath -m "${CCCL:-$BUILD/cccl}")
export BUILD CCCL NVCC=${NVCC:-nvcc} ARCH=${ARCH:-sm_90}
mkdir -p "$BUILD/peers/programs/drafts"
cp "$here"/{run.sh,compare.py} "$BUILD"

build_ours() {
  cd "$here/.."
  cargo bench --no-run --workspace --bench={algorithms,closures,programs,boosting} \
    --message-format json-render-diagnostics |
    grep '"kind":\["bench"\]' | grep -oP '"executable":"\K[^"]+' | while read -r program; do
    name=${program##*/}
    strip -o "$BUILD/${name%-*}" "$program"
  done
}

fetch_cccl() {
  python3 -m pip install --quiet --no-deps --no-compile --only-binary=:all: --target "$BUILD/wheel" cuda-cccl==1.2.1
  mv "$BUILD/wheel/cuda/cccl/headers/include" "$CCCL"
  rm -r "$BUILD/wheel"
}

# shellcheck disable=SC2329  # xargs calls it
compile() {
  local include=()
  # The newest zip iterator no longer includes the tuple.
  [[ $1 == *@newest ]] && include=(-I "$CCCL" -include thrust/tuple.h)
  "$NVCC" -O3 -std=c++17 -arch="$ARCH" --extended-lambda -Xlinker -s "${include[@]}" "${1%@*}" -o "$BUILD/peers/${1/.cu/}"
}
export -f compile

build_peers() {
  [[ -d $CCCL ]] || fetch_cccl
  cd "$here/peers"
  cp --parents peers.tsv ./*.py ./*/*.py "$BUILD/peers"
  grep -oP '^[^#\s]+\.cu(@newest)?' peers.tsv | xargs -P "${JOBS:-$(nproc)}" -n 1 bash -c 'compile "$1"' _
}

[[ ${1:-} == peers ]] || (build_ours)
[[ ${1:-} == ours ]] || (build_peers)
echo "built in $BUILD"
