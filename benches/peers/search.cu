#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>

#include <cub/device/device_radix_sort.cuh>
#if CUB_VERSION >= 300600
#include <cub/device/device_find.cuh>
#endif

#include "harness.cuh"

// Rising keys, one from each of the row's number of equal slices of all words.
u32* rising_table(Row& row) {
  u32* table = row.zeros<u32>(row.n);
  const u32 step = u32((1ull << 32) / row.n);
  each_index(row.n, [=] __device__(int i) { table[i] = u32(i) * step + u32(bits(4, i)) % step; });
  return table;
}

bool are_lower_bounds(const u32* table, const u32* queries, const u32* places, u32 n) {
  const auto is_wrong = [=] __device__(int i) {
    const u32 place = places[i];
    return place > n || (place < n && table[place] < queries[i]) || (place > 0 && table[place - 1] >= queries[i]);
  };
  return count_where(n, is_wrong) == 0;
}

void lower_bound_waited(Row row) {
  const int n = row.n;
  u32 *table = rising_table(row), *queries = row.random<u32>(n, 5), *places = row.zeros<u32>(n);
  row.host("thrust", 12.0 * n,
           [&] { thrust::lower_bound(thrust::device, table, table + n, queries, queries + n, places); });
  row.expect(are_lower_bounds(table, queries, places, n));
}

#if CUB_VERSION >= 300600
// CUB is told that the queries are sorted.
void lower_bound_sorted(Row row) {
  const int n = row.n;
  u32 *table = rising_table(row), *sample = row.random<u32>(n, 5), *queries = row.zeros<u32>(n);
  u32* places = row.zeros<u32>(n);
  row.with_scratch(CUB_CALL(cub::DeviceRadixSort::SortKeys, sample, queries, n))();
  row.cub("cub", 12.0 * n,
          CUB_CALL(cub::DeviceFind::LowerBoundSortedValues, table, n, queries, n, places, cuda::std::less<>{}));
  row.expect(are_lower_bounds(table, queries, places, n));
}

struct IsZero {
  __host__ __device__ bool operator()(u32 x) const { return x == 0; }
};

// The only match lies one part in `parts` of the way in. The answer has 8 bytes, or CUB would poll it across the bus.
void position(Row row, int parts) {
  const int at = row.n / parts;
  u32* x = row.random<u32>(row.n, 1, OneTo{1000});
  CHECK(cudaMemset(x + at, 0, 4));
  i64* mapped;
  CHECK(cudaHostAlloc(&mapped, sizeof *mapped, cudaHostAllocMapped));
  row.cub_waited("cub_to_mapped", 4.0 * at, CUB_CALL(cub::DeviceFind::FindIf, x, mapped, IsZero{}, row.n));
  row.expect(*mapped == at);
  CHECK(cudaFreeHost(mapped));
}
#endif

int main() {
  lower_bound_waited({"search.lower_bound_u32_waited", 1 << 24});
#if CUB_VERSION >= 300600
  lower_bound_sorted({"search.lower_bound_sorted_u32", 1 << 24});
  position({"search.position_at_1_in_2_waited", LONG}, 2);
  position({"search.position_at_1_in_100_waited", LONG}, 100);
#endif
}
