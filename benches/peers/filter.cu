#include <thrust/copy.h>
#include <thrust/execution_policy.h>

#include <cub/device/device_partition.cuh>
#include <cub/device/device_select.cuh>

#include "scratch.cuh"

struct IsOdd {
  __host__ __device__ bool operator()(int x) const { return x & 1; }
};
struct StartsOdd {
  template <class Item>
  __host__ __device__ bool operator()(const Item& x) const {
    return x.lanes[0] & 1;
  }
};

int count_odd(const int* x, int n) {
  return count_where(n, [=] __device__(int i) { return IsOdd{}(x[i]); });
}

void filter(Row row) {
  int *x = row.random<int>(row.n, 1), *out = row.zeros<int>(row.n), *count = row.zeros<int>(1);
  row.cub("cub", 6.0 * row.n, CUB_CALL(cub::DeviceSelect::If, x, out, count, row.n, IsOdd{}));
  row.expect(read(count) == count_odd(x, row.n));
  row.answer(out, read(count));
}

void filter_waited(Row row) {
  int *x = row.random<int>(row.n, 1, OneTo{1000}), *out = row.zeros<int>(row.n), kept = 0;
  Pool pool;
  row.host("thrust", 6.0 * row.n,
           [&] { kept = thrust::copy_if(thrust::cuda::par_nosync(pool), x, x + row.n, out, IsOdd{}) - out; });
  row.expect(kept == count_odd(x, row.n));
}

template <int N>
void filter_wide(Row row) {
  using Item = Lanes<u32, N>;
  Item *x = reinterpret_cast<Item*>(row.random<u32>(N * row.n, 1)), *out = row.zeros<Item>(row.n);
  int* count = row.zeros<int>(1);
  row.cub("cub", 1.5 * sizeof(Item) * row.n, CUB_CALL(cub::DeviceSelect::If, x, out, count, row.n, StartsOdd{}));
  row.answer(out, read(count));
}

// CUB writes the rejected items in reverse order, so this is not a stable partition.
void partition(Row row) {
  int *x = row.random<int>(row.n, 1), *out = row.zeros<int>(row.n), *count = row.zeros<int>(1);
  row.cub("cub", 8.0 * row.n, CUB_CALL(cub::DevicePartition::If, x, out, count, row.n, IsOdd{}));
  row.expect(read(count) == count_odd(x, row.n));
}

void dedup(Row row) {
  int *x = row.runs(2, 4), *out = row.zeros<int>(row.n), *count = row.zeros<int>(1);
  const int runs = count_where(row.n, [=] __device__(int i) { return x[i] == i + 1; });
  row.cub("cub", 4.0 * (row.n + runs), CUB_CALL(cub::DeviceSelect::Unique, x, out, count, row.n));
  row.expect(read(count) == runs);
}

int main() {
  for (const int n : {LONG, 1 << 20}) filter({"filter.i32_50pct", n});
  for (const int n : SHORT_LENGTHS) filter_waited({"filter.i32_50pct_waited", n});
  filter_wide<16>({"filter.64_bytes_50pct", 1 << 23});
  filter_wide<32>({"filter.128_bytes_50pct", 1 << 22});
  partition({"filter.partition_i32_50pct", LONG});
  dedup({"filter.dedup_i32_mean4", LONG});
}
