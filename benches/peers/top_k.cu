// Selection without a sort, which only the newest CUB has. It leaves the chosen items in no order, and breaks ties as
// they come.
#include <cub/device/device_batched_topk.cuh>
#include <cub/device/device_topk.cuh>
#include <cuda/iterator>

#include "harness.cuh"

namespace execution = cuda::execution;

// Whether `top` holds the k greatest of the n keys: all that exceed its least, and no more of that than there are.
bool is_top(const u32* keys, int n, const u32* top, int k) {
  const std::vector<u32> host = download(top, k);
  const u32 least = *std::min_element(host.begin(), host.end());
  const int ties = std::count(host.begin(), host.end(), least);
  return count_where(n, [=] __device__(int i) { return keys[i] > least; }) == k - ties &&
         count_where(n, [=] __device__(int i) { return keys[i] == least; }) >= ties;
}

void top_k(Row row, int k) {
  const u32* x = row.random<u32>(row.n, 1);
  u32 *top = row.zeros<u32>(k), *at = row.zeros<u32>(k);
  const auto options = execution::require(execution::determinism::not_guaranteed, execution::output_ordering::unsorted);
  row.cub("cub", 4.0 * row.n,
          CUB_CALL(cub::DeviceTopK::MaxPairs, x, top, cuda::counting_iterator<u32>(0), at, row.n, k, options));
  row.expect(is_top(x, row.n, top, k) && count_where(k, [=] __device__(int i) { return x[at[i]] != top[i]; }) == 0);
}

template <class T>
auto chunks_of(T* first, int length) {
  return cuda::make_strided_iterator(cuda::make_counting_iterator(first), length);
}

// It finds the keys, but not their indices.
template <int K, int LENGTH>
void top_of_each(Row row) {
  const int chunks = row.n / LENGTH;
  const u32* x = row.random<u32>(row.n, 1);
  u32* top = row.zeros<u32>(chunks * K);
  const auto options = execution::require(execution::determinism::not_guaranteed, execution::tie_break::unspecified,
                                          execution::output_ordering::unsorted);
  row.cub("cub", 4.0 * row.n,
          CUB_CALL(cub::DeviceBatchedTopK::MaxKeys, chunks_of(x, LENGTH), chunks_of(top, K),
                   cuda::args::constant<LENGTH>{}, cuda::args::constant<K>{}, chunks, options));
  for (const int chunk : {0, chunks / 3, chunks - 1}) {
    row.expect(is_top(x + chunk * LENGTH, LENGTH, top + chunk * K, K));
  }
}

int main() {
  top_k({"top_k.10_u32", LONG}, 10);
  for (const int n : {LONG, 1 << 24, 1 << 20}) top_k({"top_k.1000_u32", n}, 1000);
  top_k({"top_k.1000000_u32", LONG}, 1000000);
  top_of_each<16, 1024>({"top_k.16_of_each_1024_u32", 1 << 26});
  top_of_each<64, 131072>({"top_k.64_of_each_131072_u32", 1 << 26});
}
