// CUB's even histograms, and plain kernels, which beat them. Every time includes clearing the totals.
#include <cub/device/device_histogram.cuh>
#include <numeric>

#include "harness.cuh"

constexpr int THREADS = 1024;

// Even bins that fit in shared memory

constexpr int UNROLL = 4;

struct ByteBin {
  __device__ u32 operator()(u8 x) const { return x; }
};
// (x - low) * bins / width, exactly, by a reciprocal. Needs bins < width. Items out of range get bin `~0u`.
struct EvenBin {
  u32 low, width;
  u64 scale;
  EvenBin(u32 low, u32 width, u32 bins) : low(low), width(width), scale((__uint128_t(bins) << 64) / width + 1) {}
  __device__ u32 operator()(u32 x) const { return x - low < width ? __umul64hi(x - low, scale) : ~0u; }
};

// A block keeps COPIES of each counter side by side. With 32, every lane has a bank to itself.
template <int BINS, int COPIES, class T, class Bin>
__global__ void __launch_bounds__(THREADS, 2)
    count_even(const uint4* __restrict__ in, int vectors, Bin bin_of, int* out) {
  __shared__ int counts[BINS * COPIES];
  for (int i = threadIdx.x; i < BINS * COPIES; i += THREADS) counts[i] = 0;
  __syncthreads();
  for (int base = blockIdx.x * THREADS * UNROLL + threadIdx.x; base < vectors; base += gridDim.x * THREADS * UNROLL) {
    uint4 loaded[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) loaded[u] = in[min(base + u * THREADS, vectors - 1)];
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) {
      if (base + u * THREADS >= vectors) break;
      const u32 words[] = {loaded[u].x, loaded[u].y, loaded[u].z, loaded[u].w};
#pragma unroll
      for (int byte = 0; byte < 16; byte += sizeof(T)) {
        const u32 bin = bin_of(T(words[byte / 4] >> 8 * (byte % 4)));
        if (bin < BINS) atomicAdd(counts + bin * COPIES + threadIdx.x % COPIES, 1);
      }
    }
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < BINS; bin += THREADS) {
    int total = 0;
    for (int copy = 0; copy < COPIES; ++copy) total += counts[bin * COPIES + (bin + copy) % COPIES];
    if (total) atomicAdd(out + bin, total);
  }
}

// The bins split [low, low + width).
template <int BINS, int COPIES, class T, class Level, class Bin>
void even(Row& row, const T* x, Level low, Level width, Bin bin_of) {
  int* totals = row.zeros<int>(BINS);
  const auto check_totals = [&] {
    const auto counts = download(totals, BINS);
    row.expect(std::accumulate(counts.begin(), counts.end(), 0ll) == row.n);
    row.answer(totals, BINS);
  };
  const double bytes = 1.0 * sizeof(T) * row.n;
  row.cub("cub", bytes, CUB_CALL(cub::DeviceHistogram::HistogramEven, x, totals, BINS + 1, low, low + width, row.n));
  check_totals();
  for (const int grid : {multiprocessors(), 2 * multiprocessors()}) {
    row.events("kernel", bytes, [&] {
      CHECK(cudaMemsetAsync(totals, 0, BINS * sizeof(int)));
      count_even<BINS, COPIES, T>
          <<<grid, THREADS>>>(reinterpret_cast<const uint4*>(x), row.n / 16 * sizeof(T), bin_of, totals);
    });
    check_totals();
  }
}

void even_bytes(Row row, bool are_equal) {
  u8* x = row.random<u8>(row.n, 1);
  if (are_equal) CHECK(cudaMemset(x, 173, row.n));
  even<256, 32>(row, x, 0, 256, ByteBin{});
}

void even_words(Row row) {
  even<4096, 1>(row, row.random<u32>(row.n, 6, OneTo{1000000}), 1u, 1000000u, EvenBin(1, 1000000, 4096));
}

// Numbered bins. Blocks add in type W, and the totals have type S.

constexpr int WINDOW_BYTES = 128 << 10, SLOT_BITS = 11;
constexpr u32 FREE = ~0u;

template <class T>
struct alignas(sizeof(T) == 1 ? 8 : 16) Eight {
  T v[8];
};

// Without weights, each sample counts as 1. n is a multiple of 8.
template <class B, class W, bool IS_WEIGHTED>
struct Samples {
  const B* bins;
  const W* weights;
  int n;

  template <class F>
  __device__ void visit(F add) const {
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n / 8; i += gridDim.x * THREADS) {
      const auto bin = reinterpret_cast<const Eight<B>*>(bins)[i];
      Eight<W> weight{{1, 1, 1, 1, 1, 1, 1, 1}};
      if constexpr (IS_WEIGHTED) weight = reinterpret_cast<const Eight<W>*>(weights)[i];
#pragma unroll
      for (int k = 0; k < 8; ++k) add(u32(bin.v[k]), weight.v[k]);
    }
  }
};

template <class W, class S, class X>
__global__ __launch_bounds__(THREADS) void in_global(X samples, S* totals) {
  samples.visit([&](u32 bin, W weight) { atomicAdd(totals + bin, S(weight)); });
}

// Each row of the grid reads all samples, and keeps one window of the bins in shared memory.
template <class W, class S, class X>
__global__ __launch_bounds__(THREADS) void in_windows(X samples, S* totals, u32 window) {
  extern __shared__ u64 memory[];
  W* sums = reinterpret_cast<W*>(memory);
  const u32 first = blockIdx.y * window;
  for (u32 bin = threadIdx.x; bin < window; bin += THREADS) sums[bin] = 0;
  __syncthreads();
  samples.visit([&](u32 bin, W weight) {
    if (bin - first < window) atomicAdd(sums + (bin - first), weight);
  });
  __syncthreads();
  for (u32 bin = threadIdx.x; bin < window; bin += THREADS)
    if (sums[bin]) atomicAdd(totals + first + bin, S(sums[bin]));
}

// The first bin to reach a slot in shared memory keeps it. The others go to global memory.
template <class W, class S, class X>
__global__ __launch_bounds__(THREADS) void in_cache(X samples, S* totals) {
  __shared__ u32 owners[1 << SLOT_BITS];
  __shared__ W sums[1 << SLOT_BITS];
  for (u32 slot = threadIdx.x; slot < 1 << SLOT_BITS; slot += THREADS) owners[slot] = FREE, sums[slot] = 0;
  __syncthreads();
  samples.visit([&](u32 bin, W weight) {
    const u32 slot = bin * 0x9E3779B1u >> (32 - SLOT_BITS);
    u32 owner = static_cast<volatile u32*>(owners)[slot];
    if (owner == FREE) owner = atomicCAS(owners + slot, FREE, bin);
    if (owner == FREE || owner == bin) atomicAdd(sums + slot, weight);
    else atomicAdd(totals + bin, S(weight));
  });
  __syncthreads();
  for (u32 slot = threadIdx.x; slot < 1 << SLOT_BITS; slot += THREADS)
    if (sums[slot]) atomicAdd(totals + owners[slot], S(sums[slot]));
}

// One sample in `spread` is uniform. The others fall in four bins.
struct Skewed {
  u32 bins, spread;
  __device__ u32 operator()(u64 bits) const {
    return (u32(bits >> 32) % spread == 0 ? u32(bits) : u32(bits) % 4 * 40503 + 17) % bins;
  }
};

// Weights are from 1 to 7.
template <class W, class S, bool IS_WEIGHTED>
void numbered(Row& row, u32 bins, u32 spread) {
  const W* weights = IS_WEIGHTED ? row.random<W>(row.n, 2, OneTo{7}) : nullptr;
  using AllSamples = Samples<u32, W, IS_WEIGHTED>;
  const AllSamples samples{row.random<u32>(row.n, 1, Skewed{bins, spread}), weights, row.n};
  S* totals = row.zeros<S>(bins);
  const auto attempt = [&](const char* variant, auto queue) {
    row.events(variant, (4.0 + IS_WEIGHTED * sizeof(W)) * row.n + sizeof(S) * bins, [&] {
      CHECK(cudaMemsetAsync(totals, 0, bins * sizeof(S)));
      queue();
    });
    row.answer(totals, bins);
  };
  const int processors = multiprocessors();
  attempt("global", [&] { in_global<W><<<2 * processors, THREADS>>>(samples, totals); });
  attempt("cached", [&] { in_cache<W><<<2 * processors, THREADS>>>(samples, totals); });

  const u32 windows = (bins * sizeof(W) + WINDOW_BYTES - 1) / WINDOW_BYTES, window = (bins + windows - 1) / windows;
  if (windows > 8) return;
  const auto kernel = in_windows<W, S, AllSamples>;
  const size_t bytes = window * sizeof(W);
  const dim3 grid((bytes <= 96 << 10 ? 2 : 1) * processors / windows, windows);
  CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, WINDOW_BYTES));
  attempt("shared", [&] { kernel<<<grid, THREADS, bytes>>>(samples, totals, window); });
}

void counts(Row row, u32 bins, u32 spread) { numbered<u32, u64, false>(row, bins, spread); }
void weighted(Row row, u32 bins) { numbered<u32, u32, true>(row, bins, 1); }

int main() {
  even_bytes({"histogram.even_u8_uniform", LONG}, false);
  even_bytes({"histogram.even_u8_all_equal", LONG}, true);
  even_words({"histogram.even_u32_4096_bins", LONG});
  counts({"histogram.65536_bins_uniform", 1 << 26}, 1 << 16, 1);
  counts({"histogram.65536_bins_90pct_in_4", 1 << 26}, 1 << 16, 10);
  counts({"histogram.65536_bins_all_in_4", 1 << 26}, 1 << 16, ~0u);
  counts({"histogram.1m_bins_90pct_in_4", 1 << 26}, 1 << 20, 10);
  weighted({"histogram.weighted_u32_256_bins", 1 << 26}, 256);
  weighted({"histogram.weighted_u32_4096_bins", 1 << 26}, 4096);
  weighted({"histogram.weighted_u32_1m_bins", 1 << 26}, 1 << 20);
}
