#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/reduce.h>

#include <cub/device/device_reduce.cuh>

#include "scratch.cuh"

using Reduce = cub::DeviceReduce;
using Plus = cuda::std::plus<>;

// The sum of the items from `start` on.
template <class T, class Total, class F>
void sum(Row row, int start, u64 seed, F item) {
  T* x = row.random<T>(start + row.n, seed, item);
  Total* total = row.zeros<Total>(1);
  row.cub("cub", 1.0 * sizeof(T) * row.n, CUB_CALL(Reduce::Sum, x + start, total, row.n));
  row.answer(total, 1);
}

void sum_f32(Row row) {
  float *x = row.random<float>(row.n, 1, Fraction{}), *total = row.zeros<float>(1);
  row.cub("cub", 4.0 * row.n, CUB_CALL(Reduce::Sum, x, total, row.n));
  row.answer(total, 1);
#if CUB_VERSION >= 300600
  const auto in_any_order = environment(row, cuda::execution::require(cuda::execution::determinism::not_guaranteed));
  row.events("cub_atomics", 4.0 * row.n, [&] { CHECK(Reduce::Sum(x, total, row.n, in_any_order)); });
  row.answer(total, 1);
#endif
}

struct SumOfBytes {
  __device__ u64 operator()(uint4 v) const {
    constexpr u32 ONES = 0x01010101;
    return __dp4a(v.x, ONES, __dp4a(v.y, ONES, __dp4a(v.z, ONES, __dp4a(v.w, ONES, 0u))));
  }
};

void sum_bytes(Row row) {
  u8* x = row.random<u8>(row.n, 5, OneTo{255});
  u64* total = row.zeros<u64>(1);
  row.cub("cub", row.n, CUB_CALL(Reduce::Sum, x, total, row.n));
  row.answer(total, 1);
  const auto* vectors = reinterpret_cast<const uint4*>(x);
  row.cub("cub_dp4a", row.n,
          CUB_CALL(Reduce::TransformReduce, vectors, total, row.n / 16, Plus{}, SumOfBytes{}, u64{0}));
  row.answer(total, 1);
}

// The host needs the sum. CUB writes it straight to pinned memory, which is quicker than a copy.
template <class T, class F>
void sum_waited(Row row, F item) {
  T *x = row.random<T>(row.n, 1, item), *mapped;
  CHECK(cudaHostAlloc(&mapped, sizeof(T), cudaHostAllocMapped));
  row.cub_waited("cub_to_mapped", 4.0 * row.n, CUB_CALL(Reduce::Sum, x, mapped, row.n));
  report_answer(row.name, mapped, 1);
  CHECK(cudaFreeHost(mapped));

  Pool pool;
  T total = 0;
  row.host("thrust", 4.0 * row.n, [&] { total = thrust::reduce(thrust::cuda::par_nosync(pool), x, x + row.n); });
  report_answer(row.name, &total, 1);
}

struct Square {
  __host__ __device__ float operator()(float x) const { return x * x; }
};

void sum_of_squares(Row row) {
  float *x = row.random<float>(row.n, 1, Fraction{}), *total = row.zeros<float>(1);
  row.cub("cub", 4.0 * row.n, CUB_CALL(Reduce::TransformReduce, x, total, row.n, Plus{}, Square{}, 0.0f));
  row.answer(total, 1);
}

struct Loss {
  double residue, weight;
};
struct AddLosses {
  __host__ __device__ Loss operator()(Loss a, Loss b) const { return {a.residue + b.residue, a.weight + b.weight}; }
};
// Of a prediction, a label and a weight. The term is an f32, and the sum an f64.
struct RowLoss {
  template <class Tuple>
  __host__ __device__ Loss operator()(const Tuple& row) const {
    const float error = thrust::get<0>(row) - thrust::get<1>(row), weight = thrust::get<2>(row);
    return {error * error * weight, weight};
  }
};

void weighted_error(Row row) {
  const auto column = [&](u64 seed) { return row.random<float>(row.n, seed, Fraction{}); };
  const auto rows = thrust::make_zip_iterator(column(1), column(2), column(3));
  Loss* loss = row.zeros<Loss>(1);
  row.cub("cub", 12.0 * row.n,
          CUB_CALL(Reduce::TransformReduce, rows, loss, row.n, AddLosses{}, RowLoss{}, Loss{0, 0}));
  row.answer(reinterpret_cast<double*>(loss), 2);
}

void argmin(Row row) {
  float *x = row.random<float>(row.n, 1, Fraction{}), *least = row.zeros<float>(1);
  std::int64_t* at = row.zeros<std::int64_t>(1);
  row.cub("cub", 4.0 * row.n, CUB_CALL(Reduce::ArgMin, x, least, at, std::int64_t{row.n}));
  row.expect(count_where(row.n, [=] __device__(int i) { return x[i] < x[*at]; }) == 0);
}

// The sum of item(i).
template <class F>
void sum_by_index(Row row, double bytes_each, F item) {
  float* total = row.zeros<float>(1);
  const thrust::counting_iterator<int> indices(0);
  row.cub("cub", bytes_each * row.n, CUB_CALL(Reduce::TransformReduce, indices, total, row.n, Plus{}, item, 0.0f));
  row.answer(total, 1);
}

template <class F>
void sum_gathered(const char* name, const float* table, int table_len, F place) {
  const int n = 1 << 27;
  Buffer<u32> stored(n);
  u32* indices = stored;
  each_index(n, [=] __device__(int i) { indices[i] = place(i, bits(2, i)) % table_len; });
  sum_by_index({name, n}, 4 + 4.0 * table_len / n, [=] __host__ __device__(int i) { return table[indices[i]]; });
}

void sums_by_index() {
  Row inputs("", LONG);
  const float *x = inputs.random<float>(LONG + 1, 1, Fraction{}), *y = inputs.random<float>(LONG, 2, Fraction{});
  const int half = LONG / 2;
  sum_by_index({"reduce.dot_f32_offsets_0_1", half}, 8, [=] __host__ __device__(int i) { return x[i] * y[i + 1]; });
  sum_by_index({"reduce.sum_f32_chain", LONG}, 4,
               [=] __host__ __device__(int i) { return i < half ? x[i] : y[i - half]; });
  sum_by_index({"reduce.sum_f32_step2", half}, 8, [=] __host__ __device__(int i) { return x[2 * i]; });
  sum_by_index({"reduce.sum_f32_view", LONG}, 4, [=] __host__ __device__(int i) { return x[i]; });
  sum_by_index({"reduce.sum_f32_view_stencil", LONG}, 4,
               [=] __host__ __device__(int i) { return fabsf(x[i + 1] - x[i]); });
  sum_gathered("reduce.sum_f32_gather_near", x, half, [] __device__(int i, u64 bits) { return u32(i + bits % 32); });
  sum_gathered("reduce.sum_f32_gather_of_4096", x, 4096, [] __device__(int, u64 bits) { return u32(bits); });
}

// A thread makes and stores each item, and CUB then adds them.
void sum_costly(Row row, u32 steps) {
  float *x = row.random<float>(row.n, 1, Fraction{}), *y = row.zeros<float>(row.n), *total = row.zeros<float>(1);
  const auto map = [=] __device__(int i) { y[i] = orbit(x[i], steps); };
  auto add = row.with_scratch(CUB_CALL(Reduce::Sum, y, total, row.n));
  row.events("cub_staged", 4.0 * row.n, [&] { each_index(row.n, map), add(); });
  row.answer(total, 1);
}

struct AddLanes {
  template <class T, int N>
  __host__ __device__ Lanes<T, N> operator()(Lanes<T, N> a, const Lanes<T, N>& b) const {
#pragma unroll
    for (int lane = 0; lane < N; ++lane) a.lanes[lane] += b.lanes[lane];
    return a;
  }
};
struct Same {
  template <class Item>
  __host__ __device__ Item operator()(const Item& x) const {
    return x;
  }
};
struct OuterProduct {
  template <class T, int M>
  __host__ __device__ Lanes<T, M * M> operator()(const Lanes<T, M>& x) const {
    Lanes<T, M * M> cells;
#pragma unroll
    for (int cell = 0; cell < M * M; ++cell) cells.lanes[cell] = x.lanes[cell / M] * x.lanes[cell % M];
    return cells;
  }
};

template <class T, int M, class F>
void fold_wide(Row row, F widen) {
  using Total = decltype(widen(Lanes<T, M>{}));
  auto* x = reinterpret_cast<Lanes<T, M>*>(row.random<T>(M * row.n, 1, Fraction{}));
  Total* total = row.zeros<Total>(1);
  row.cub("cub", 1.0 * sizeof(*x) * row.n,
          CUB_CALL(Reduce::TransformReduce, x, total, row.n, AddLanes{}, widen, Total{}));
  row.answer(total, 1);
}

int main() {
  for (const int n : {LONG, 1 << 20}) sum_f32({"reduce.sum_f32", n});
  sum<double, double>({"reduce.sum_f64", LONG}, 0, 4, Fraction{});
  sum_bytes({"reduce.sum_u8_to_u64", LONG});
  sum_waited<float>({"reduce.sum_f32_waited", 1000}, Fraction{});
  for (const int n : SHORT_LENGTHS) sum_waited<int>({"reduce.sum_i32_waited", n}, OneTo{1000});
  sum_of_squares({"reduce.sum_of_squares_f32", LONG});
  weighted_error({"reduce.weighted_error_3xf32_to_2xf64", LONG});
  argmin({"reduce.argmin_f32", LONG});
  sum<float, float>({"reduce.sum_f32_offset1", LONG}, 1, 1, Fraction{});
  sum<double, double>({"reduce.sum_f64_offset1", 1 << 27}, 1, 1, Fraction{});
  sum<u8, u64>({"reduce.sum_u8_to_u64_offset3", LONG}, 3, 1, LowBits{});
  sums_by_index();
  for (const int n : {1 << 12, 1 << 14, 1 << 16}) sum_costly({"reduce.sum_costly_f32", n}, 4096);
  fold_wide<float, 32>({"reduce.fold_128_bytes", 1 << 22}, Same{});
  fold_wide<double, 36>({"reduce.fold_288_bytes", 1 << 21}, Same{});
  fold_wide<double, 6>({"reduce.fold_288_bytes_made_from_48", 1 << 23}, OuterProduct{});
}
