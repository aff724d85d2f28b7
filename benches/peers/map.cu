// Thrust's calls wait for their work, so they go by the host's clock even where ours go by events.
#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/gather.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/sequence.h>
#include <thrust/transform.h>

#include <cub/device/device_for.cuh>
#include <cub/device/device_transform.cuh>
#include <cuda/functional>

#include "harness.cuh"

struct Negate {
  __host__ __device__ float operator()(float x) const { return -x; }
};
struct Saxpy {
  float a;
  __host__ __device__ float operator()(float x, float y) const { return a * x + y; }
};
template <int N>
struct Scale {
  __host__ __device__ Lanes<float, N> operator()(Lanes<float, N> item) const {
    const float first = item.lanes[0];
    for (float& number : item.lanes) number *= first;
    return item;
  }
};
struct SaxpyZipped {
  float a;
  template <class Tuple>
  __host__ __device__ float operator()(const Tuple& pair) const {
    return a * thrust::get<0>(pair) + thrust::get<1>(pair);
  }
};

void fill_all(Row row) {
  float *x = row.zeros<float>(row.n), *y = row.zeros<float>(row.n);
  const auto set = [=] __device__(int i) { x[i] = 1.5f; };
  row.events("cub", 4.0 * row.n, [&] { CHECK(cub::DeviceFor::Bulk(row.n, set)); });
  row.host("thrust", 4.0 * row.n, [&] { thrust::fill(thrust::device, y, y + row.n, 1.5f); });
  row.expect(count_where(row.n, [=] __device__(int i) { return x[i] != 1.5f || y[i] != 1.5f; }) == 0);
}

void sequence(Row row) {
  int *x = row.zeros<int>(row.n), *y = row.zeros<int>(row.n);
  const auto set = [=] __device__(int i) { x[i] = i; };
  row.events("cub", 4.0 * row.n, [&] { CHECK(cub::DeviceFor::Bulk(row.n, set)); });
  row.host("thrust", 4.0 * row.n, [&] { thrust::sequence(thrust::device, y, y + row.n); });
  row.expect(count_where(row.n, [=] __device__(int i) { return x[i] != i || y[i] != i; }) == 0);
}

// Proclaiming copyable arguments lets CUB choose its fastest kernel, which copies in bulk.
void negate(Row row) {
  float *x = row.random<float>(row.n, 1, SignedFraction{}), *y = row.zeros<float>(row.n);
  const auto function = cuda::proclaim_copyable_arguments(Negate{});
  row.events("cub", 8.0 * row.n, [&] { CHECK(cub::DeviceTransform::Transform(x, y, row.n, function)); });
  row.expect(count_where(row.n, [=] __device__(int i) { return y[i] != -x[i]; }) == 0);
}

void negate_waited(Row row) {
  int *x = row.random<int>(row.n, 1, OneTo{1000}), *y = row.zeros<int>(row.n);
  row.host("thrust", 8.0 * row.n,
           [&] { thrust::transform(thrust::device, x, x + row.n, y, cuda::std::negate<int>{}); });
  row.expect(count_where(row.n, [=] __device__(int i) { return y[i] != -x[i]; }) == 0);
}

void saxpy(Row row, bool is_waited) {
  float *x = row.random<float>(row.n, 1, SignedFraction{}), *y = row.random<float>(row.n, 2, SignedFraction{});
  float* z = row.zeros<float>(row.n);
  const auto pairs = thrust::make_zip_iterator(x, y);
  const auto function = cuda::proclaim_copyable_arguments(Saxpy{2.0f});
  if (is_waited) {
    row.host("thrust", 12.0 * row.n,
             [&] { thrust::transform(thrust::device, pairs, pairs + row.n, z, SaxpyZipped{2.0f}); });
  } else {
    row.events("cub", 12.0 * row.n,
               [&] { CHECK(cub::DeviceTransform::Transform(cuda::std::make_tuple(x, y), z, row.n, function)); });
  }
  row.expect(count_where(row.n, [=] __device__(int i) { return z[i] != 2.0f * x[i] + y[i]; }) == 0);
}

void gather(Row row) {
  const u32 n = row.n;
  u32* indices = row.random<u32>(n, 2, [=] __device__(u64 bits) { return u32(bits) % n; });
  u32 *x = row.random<u32>(n, 3), *y = row.zeros<u32>(n);
  row.host("thrust", 12.0 * n, [&] { thrust::gather(thrust::device, indices, indices + n, x, y); });
  row.expect(count_where(n, [=] __device__(int i) { return y[i] != x[indices[i]]; }) == 0);
}

// The plain kernel gives each number a thread, which coalesces its accesses but suits only so simple a function.
template <int N>
void scale(Row row) {
  using Item = Lanes<float, N>;
  const float* numbers = row.random<float>(row.n * N, 1, SignedFraction{});
  Item* y = row.zeros<Item>(row.n);
  const auto scaled = cuda::proclaim_copyable_arguments(Scale<N>{});
  const Item* x = reinterpret_cast<const Item*>(numbers);
  row.events("cub", 8.0 * N * row.n, [&] { CHECK(cub::DeviceTransform::Transform(x, y, row.n, scaled)); });
  row.answer(y, row.n);
  float* out = reinterpret_cast<float*>(y);
  const auto scale_one = [=] __device__(int i, float number) { out[i] = number * numbers[i - i % N]; };
  row.events("kernel", 8.0 * N * row.n, [&] { each_item(numbers, row.n * N, scale_one); });
  row.answer(y, row.n);
}

template <class T, class F>
void costly(Row row, F function) {
  const float* x = row.random<float>(row.n, 1, Fraction{});
  T* y = row.zeros<T>(row.n);
  const auto map = [=] __device__(int i) { y[i] = function(x[i]); };
  row.events("kernel", (4.0 + sizeof(T)) * row.n, [&] { each_index(row.n, map); });
  row.answer(y, row.n);
}

int main() {
  fill_all({"map.fill_f32", LONG});
  sequence({"map.sequence_i32", LONG});
  for (const int n : {LONG, 1 << 20}) negate({"map.negate_f32", n});
  for (const int n : SHORT_LENGTHS) negate_waited({"map.negate_i32_waited", n});
  saxpy({"map.saxpy_f32", LONG}, false);
  saxpy({"map.saxpy_f32_waited", LONG}, true);
  gather({"map.gather_u32_waited", 1 << 26});
  scale<3>({"map.scale_12_bytes", 1 << 26});
  scale<9>({"map.scale_36_bytes", 1 << 24});
  scale<16>({"map.scale_64_bytes", 1 << 24});
  u32 steps = 4096;
  for (const int n : {1 << 12, 1 << 14, 1 << 16}) {
    costly<float>({"map.costly_f32", n}, [=] __device__(float x) { return orbit(x, steps); });
    costly<u8>({"map.costly_u8", n}, [=] __device__(float x) { return u8(64 * orbit(x, steps) + 64); });
  }
}
