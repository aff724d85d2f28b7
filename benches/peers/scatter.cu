// Plain stores, which may tear where they collide, and atomic additions in no fixed order.
#include "harness.cuh"

// It is aligned, so that it moves in as few stores as its size allows.
template <int N>
struct alignas(4 * (N & -N)) Packed : Lanes<u32, N> {};

u32* random_indices(Row& row, u32 places) {
  return row.random<u32>(row.n, 1, [=] __device__(u64 bits) { return u32(bits) % places; });
}

template <int N>
void overwrite(Row row, u32 places) {
  u32* indices = random_indices(row, places);
  Packed<N>*x = row.zeros<Packed<N>>(row.n), *target = row.zeros<Packed<N>>(places);
  each_index(row.n, [=] __device__(int i) {
    for (int lane = 0; lane < N; ++lane) x[i].lanes[lane] = indices[i] + lane + 1;
  });
  const auto put = [=] __device__(int i) { target[indices[i]] = x[i]; };
  row.events("kernel", (4.0 + sizeof(*x)) * row.n, [&] { each_index(row.n, put); });
  row.answer<Lanes<u32, N>>(target, places);
}

// The target is cleared, untimed, before each run.
template <class T, class F>
void add(Row row, u32 places, F item) {
  u32* indices = random_indices(row, places);
  T *x = row.random<T>(row.n, 2, item), *target = row.zeros<T>(places);
  const auto put = [=] __device__(int i, u32 index) { atomicAdd(target + index, x[i]); };
  row.time("kernel", (4.0 + sizeof(T)) * row.n, [&] {
    CHECK(cudaMemset(target, 0, sizeof(T) * places));
    return between_events([&] { each_item(indices, row.n, put); });
  });
  row.answer(target, places);
}

int main() {
  overwrite<2>({"scatter.2xu32_to_256", 1 << 24}, 256);
  overwrite<2>({"scatter.2xu32_to_65536", 1 << 24}, 1 << 16);
  overwrite<4>({"scatter.4xu32_to_1024", 1 << 24}, 1024);
  add<u32>({"scatter.reduce_u32_to_65536", 1 << 26}, 1 << 16, OneTo{7});
  add<u32>({"scatter.reduce_u32_to_4m", 1 << 26}, 1 << 22, OneTo{7});
  add<float>({"scatter.reduce_f32_to_1m", 1 << 26}, 1 << 20, Fraction{});
}
