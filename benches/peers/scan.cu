#include <thrust/execution_policy.h>
#include <thrust/scan.h>

#include <cub/device/device_scan.cuh>

#include "scratch.cuh"

// Whether each of `sums` exceeds the last by its item. It wipes them for the next variant.
template <class T>
bool are_sums(const T* x, T* sums, int n) {
  const int wrong = count_where(n, [=] __device__(int i) {
    return !(fabsf(float(sums[i] - (i ? sums[i - 1] : 0) - x[i])) < 0.1f);
  });
  CHECK(cudaMemset(sums, 0, sizeof(T) * n));
  return wrong == 0;
}

#if CUB_VERSION >= 300600
namespace execution = cuda::execution;

// The scan by persistent blocks, which CUB chooses on an H100 only for repeatable float sums.
struct Lookahead {
  __host__ __device__ constexpr cub::ScanPolicy operator()(cuda::compute_capability) const {
    return {cub::ScanAlgorithm::lookahead, {}, {/* warps */ 4, /* items a thread */ 87, /* tiles a thread */ 4}};
  }
};

template <class T, class Option>
void scan_on_request(Row& row, const char* variant, const T* x, T* y, Option option) {
  const auto options = environment(row, option);
  row.events(variant, 8.0 * row.n, [&] { CHECK(cub::DeviceScan::InclusiveSum(x, y, row.n, options)); });
  row.expect(are_sums(x, y, row.n));
}
#endif

template <class T, class F>
void scan(Row row, F item) {
  T *x = row.random<T>(row.n, 1, item), *y = row.zeros<T>(row.n);
  row.cub("cub", 2.0 * sizeof(T) * row.n, CUB_CALL(cub::DeviceScan::InclusiveSum, x, y, row.n));
  row.expect(are_sums(x, y, row.n));
#if CUB_VERSION >= 300600
  if constexpr (std::is_same_v<T, float>) {
    scan_on_request(row, "cub_run_to_run", x, y, execution::require(execution::determinism::run_to_run));
  } else if constexpr (std::is_same_v<T, int>) {
    scan_on_request(row, "cub_lookahead", x, y, execution::tune(Lookahead{}));
  }
#endif
}

void scan_waited(Row row) {
  int *x = row.random<int>(row.n, 1, OneTo{1000}), *y = row.zeros<int>(row.n);
  Pool pool;
  row.host("thrust", 8.0 * row.n, [&] {
    thrust::inclusive_scan(thrust::cuda::par_nosync(pool), x, x + row.n, y);
    wait_for_stream();
  });
  row.expect(are_sums(x, y, row.n));
}

int main() {
  for (const int n : {LONG, 1 << 20}) {
    scan<int>({"scan.i32", n}, OneTo{7});
    scan<float>({"scan.f32", n}, SignedFraction{});
    scan<i64>({"scan.i64", n}, OneTo{7});
  }
  for (const int n : SHORT_LENGTHS) scan_waited({"scan.i32_waited", n});
}
