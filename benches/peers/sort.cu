// CUB sorts out of place and leaves its input as it was, so every run sorts the same random items.
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>

#include "scratch.cuh"

using Radix = cub::DeviceRadixSort;

template <class T, class F = LowBits>
void sort_keys(Row row, u64 seed, F item = {}) {
  T *x = row.random<T>(row.n, seed, item), *y = row.zeros<T>(row.n);
  row.cub("cub", 2.0 * sizeof(T) * row.n, CUB_CALL(Radix::SortKeys, x, y, row.n));
  row.expect(rises(y, row.n));
}

// CUB is told which bits vary.
void sort_narrow(Row row) {
  u64 *x = row.random<u64>(row.n, 1, [] __device__(u64 bits) { return bits % (1 << 20); }), *y = row.zeros<u64>(row.n);
  row.cub("cub_end_bit", 16.0 * row.n, CUB_CALL(Radix::SortKeys, x, y, row.n, 0, 20));
  row.expect(rises(y, row.n) && read(y) == 0);
}

void sort_pairs(Row row) {
  u32 *keys = row.random<u32>(row.n, 2), *values = row.random<u32>(row.n, 3);
  u32 *sorted_keys = row.zeros<u32>(row.n), *sorted_values = row.zeros<u32>(row.n);
  row.cub("cub", 16.0 * row.n, CUB_CALL(Radix::SortPairs, keys, sorted_keys, values, sorted_values, row.n));
  row.expect(rises(sorted_keys, row.n));
}

// Thrust sorts in place, so the input is restored, untimed, before each run.
void sort_waited(Row row) {
  u32 *input = row.random<u32>(row.n, 1), *keys = row.zeros<u32>(row.n);
  Pool pool;
  row.time("thrust", 8.0 * row.n, [&] {
    CHECK(cudaMemcpy(keys, input, 4ull * row.n, cudaMemcpyDeviceToDevice));
    return by_host_clock([&] { thrust::sort(thrust::cuda::par_nosync(pool), keys, keys + row.n), wait_for_stream(); });
  });
  row.expect(rises(keys, row.n));
}

struct Less {
  __host__ __device__ bool operator()(u32 a, u32 b) const { return a < b; }
};

void sort_by_comparison(Row row) {
  u32 *x = row.random<u32>(row.n, 1), *y = row.zeros<u32>(row.n);
  row.cub("cub", 8.0 * row.n, CUB_CALL(cub::DeviceMergeSort::SortKeysCopy, x, y, row.n, Less{}));
  row.expect(rises(y, row.n));
}

// Sorts keys with 4-byte indices, and then gathers the items. Taking the keys also copies the items aside, which is
// what a sort in place has to do.
template <int N>
void sort_wide(Row row) {
  const int n = row.n;
  u32 *input = row.random<u32>(N * n, 1), *spare = row.zeros<u32>(N * n), *out = row.zeros<u32>(N * n);
  u32 *keys = row.zeros<u32>(n), *sorted_keys = row.zeros<u32>(n);
  u32 *indices = row.zeros<u32>(n), *order = row.zeros<u32>(n);
  const auto set_aside = [=] __device__(int i, u32 number) {
    spare[i] = number;
    if (i % N == 0) keys[i / N] = number, indices[i / N] = i / N;
  };
  auto sort = row.with_scratch(CUB_CALL(Radix::SortPairs, keys, sorted_keys, indices, order, n));
  const auto gather = [=] __device__(int i) { out[i] = spare[order[i / N] * N + i % N]; };
  row.events("cub_and_gather", 8.0 * N * n, [&] {
    each_item(input, N * n, set_aside);
    sort();
    each_index(N * n, gather);
  });
  row.answer(reinterpret_cast<Lanes<u32, N>*>(out), n);
}

int main() {
  for (const int n : {LONG, 1 << 20}) sort_keys<u32>({"sort.u32", n}, 1);
  sort_keys<float>({"sort.f32", LONG}, 2, [] __device__(u64 bits) { return float(i64(bits | 1)) * 0x1p-63f; });
  sort_keys<u64>({"sort.u64", LONG}, 1);
  sort_narrow({"sort.u64_20bit", LONG});
  sort_pairs({"sort.pairs_u32_u32", LONG});
  for (const int n : SHORT_LENGTHS) sort_waited({"sort.u32_waited", n});
  sort_by_comparison({"sort.by_comparison_u32", 1 << 26});
  sort_wide<4>({"sort.by_u32_key_16_bytes", 1 << 24});
  sort_wide<6>({"sort.by_u32_key_24_bytes", 1 << 24});
  sort_wide<8>({"sort.by_u32_key_32_bytes", 1 << 24});
}
