#include <thrust/execution_policy.h>
#include <thrust/set_operations.h>

#include <cub/device/device_merge.cuh>
#include <cub/device/device_radix_sort.cuh>

#include "scratch.cuh"

struct Less {
  __host__ __device__ bool operator()(u32 a, u32 b) const { return a < b; }
};

u32* sorted_sample(Row& row, int len, u64 seed) {
  u32 *sample = row.random<u32>(len, seed), *sorted = row.zeros<u32>(len);
  row.with_scratch(CUB_CALL(cub::DeviceRadixSort::SortKeys, sample, sorted, len))();
  return sorted;
}

// The two samples are independent, so they interleave irregularly.
void merge(Row row) {
  const int half = row.n / 2;
  u32 *a = sorted_sample(row, half, 2), *b = sorted_sample(row, half, 3), *out = row.zeros<u32>(row.n);
  row.cub("cub", 8.0 * row.n, CUB_CALL(cub::DeviceMerge::MergeKeys, a, half, b, half, out, Less{}));
  row.expect(rises(out, row.n));
}

u32* rising_set(Row& row, int len, u64 seed) {
  u32* items = row.zeros<u32>(len);
  each_index(len, [=] __device__(int i) { items[i] = 4 * i + bits(seed, i) % 4; });
  return items;
}

// Like ours, each call waits for its count.
template <class F>
void combine(Row row, F operation) {
  const int half = row.n / 2;
  u32 *a = rising_set(row, half, 1), *b = rising_set(row, half, 2), *out = row.zeros<u32>(row.n);
  Pool pool;
  const auto call = [&] { return size_t(operation(thrust::cuda::par(pool), a, a + half, b, b + half, out) - out); };
  const size_t count = call();
  row.events("thrust", 4.0 * (row.n + count), call);
  row.answer(out, count);
}
#define THRUST(function) [](auto... arguments) { return thrust::function(arguments...); }

int main() {
  merge({"merge.u32", LONG});
  combine({"merge.intersection_u32", 1 << 26}, THRUST(set_intersection));
  combine({"merge.union_u32", 1 << 26}, THRUST(set_union));
  combine({"merge.difference_u32", 1 << 26}, THRUST(set_difference));
}
