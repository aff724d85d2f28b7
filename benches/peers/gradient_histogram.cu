// Gradient histograms as in GPU tree trainers: each block accumulates in shared memory, then adds
// its histogram to the global one. Bins are uniformly random; n is the number of rows visited.
// Times include zeroing the output. Each layout is timed in several launch shapes.
//
// Two shared-memory layouts are timed: feature_major ([feature][bin], the usual one, whose banks
// collide at random) and bin_major ([bin][feature], in which each lane has a bank to itself).
#include "harness.cuh"

constexpr int ROWS = 1 << 23, FEATURES = 32, BINS = 256, CELLS = FEATURES * BINS;
constexpr int UNROLL = 4;

// An accumulator keeps WORDS 32-bit words, CELLS apart, for each gradient sum and hessian sum.
struct Float32 {
  using Word = float;
  using Sum = float;
  static constexpr int WORDS = 1;
  static constexpr double TOLERANCE = 0.25;  // on sums of up to about 16,000
  __device__ static Sum encode(float x) { return x; }
  __device__ static void add(Word* cell, Sum x) { atomicAdd(cell, x); }
  __device__ static Sum load(const Word* cell) { return *cell; }
  static double decode(Sum s) { return s; }
};
struct Fixed64 {  // two's complement, scaled by 2^38: 2^23 rows with |x| < 1 cannot overflow
  using Word = u32;
  using Sum = u64;
  static constexpr int WORDS = 2;
  static constexpr double TOLERANCE = 1e-6;
  __device__ static Sum encode(float x) { return u64(__float2ll_rn(x * 0x1p38f)); }
  __device__ static void add(Word* cell, Sum x) {
    const u32 low = u32(x), after = atomicAdd(cell, low) + low;
    atomicAdd(cell + CELLS, u32(x >> 32) + (after < low));
  }
  __device__ static Sum load(const Word* cell) { return u64(cell[CELLS]) << 32 | cell[0]; }
  static double decode(Sum s) { return double(i64(s)) * 0x1p-38; }
};

template <bool BinMajor>
__host__ __device__ int cell_of(int feature, int bin) {
  return BinMajor ? bin * FEATURES + feature : feature * BINS + bin;
}

// Eight lanes share a row, four features each, so a warp covers four rows. Each of those rows
// starts on a different one of the four features, so a warp always touches 32 distinct features.
// `out` holds the gradient sums and then the hessian sums, in the shared-memory cell order.
template <class Acc, bool BinMajor, bool Subset>
__global__ void __launch_bounds__(1024)
    gradient_histogram(const u32* __restrict__ bins, const float2* __restrict__ grad_hess,
                       const int* __restrict__ row_ids, int n, typename Acc::Sum* out) {
  extern __shared__ u32 shared[];
  auto* grad = reinterpret_cast<typename Acc::Word*>(shared);
  auto* hess = grad + Acc::WORDS * CELLS;
  for (int i = threadIdx.x; i < 2 * Acc::WORDS * CELLS; i += blockDim.x) grad[i] = 0;
  __syncthreads();

  const int quad = threadIdx.x % 8, slot = threadIdx.x / 8, slots = blockDim.x / 8;
  for (int base = blockIdx.x * slots * UNROLL + slot; base < n; base += gridDim.x * slots * UNROLL) {
    int row[UNROLL];
    u32 packed[UNROLL];
    float2 gh[UNROLL];
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) {
      const int i = min(base + u * slots, n - 1);
      row[u] = Subset ? row_ids[i] : i;
    }
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) {
      packed[u] = bins[row[u] * 8 + quad];
      gh[u] = grad_hess[row[u]];
    }
#pragma unroll
    for (int u = 0; u < UNROLL; ++u) {
      if (base + u * slots >= n) break;
      const auto g = Acc::encode(gh[u].x), h = Acc::encode(gh[u].y);
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const int byte = (k + slot) % 4;
        const int cell = cell_of<BinMajor>(4 * quad + byte, packed[u] >> (8 * byte) & 255);
        Acc::add(grad + cell, g);
        Acc::add(hess + cell, h);
      }
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < CELLS; i += blockDim.x) {
    atomicAdd(out + i, Acc::load(grad + i));
    atomicAdd(out + CELLS + i, Acc::load(hess + i));
  }
}

struct Problem {
  const u32* bins;
  const float2* grad_hess;
  const int* row_ids;  // null for all rows
  int n;
};

// The same sums, feature-major, by global f64 atomics.
std::vector<double> reference(Problem p) {
  Buffer<double> sums(std::vector<double>(2 * CELLS));
  double* out = sums;
  each_index(p.n * FEATURES, [=] __device__(int i) {
    const int row = p.row_ids ? p.row_ids[i / FEATURES] : i / FEATURES, feature = i % FEATURES;
    const int cell = feature * BINS + reinterpret_cast<const u8*>(p.bins)[row * FEATURES + feature];
    atomicAdd(out + cell, double(p.grad_hess[row].x));
    atomicAdd(out + CELLS + cell, double(p.grad_hess[row].y));
  });
  return sums.to_host();
}

template <class Acc, bool BinMajor>
void bench(const std::string& sums, Problem p, const std::vector<double>& want) {
  Row row("gradient_histogram." + sums + (p.row_ids ? "_subset8" : "_all"), p.n);
  const auto kernel = p.row_ids ? gradient_histogram<Acc, BinMajor, true> : gradient_histogram<Acc, BinMajor, false>;
  const int shared_bytes = 2 * Acc::WORDS * CELLS * 4, processors = multiprocessors();
  const size_t out_bytes = 2 * CELLS * sizeof(typename Acc::Sum);
  const double bytes = double(p.n) * (FEATURES + 8 + (p.row_ids ? 4 : 0)) + out_bytes;
  CHECK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  auto* out = row.zeros<typename Acc::Sum>(2 * CELLS);

  for (int threads : {512, 1024}) {
    int resident;
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, threads, shared_bytes));
    for (int each = 1; each <= resident; ++each) {
      row.events(BinMajor ? "bin_major" : "feature_major", bytes, [&] {
        CHECK(cudaMemsetAsync(out, 0, out_bytes));
        kernel<<<processors * each, threads, shared_bytes>>>(p.bins, p.grad_hess, p.row_ids, p.n, out);
      });
      const auto got = download(out, 2 * CELLS);
      bool is_right = true;
      for (int i = 0; i < 2 * CELLS; ++i) {
        const int cell = i / CELLS * CELLS + cell_of<BinMajor>(i % CELLS / BINS, i % BINS);
        is_right &= std::abs(Acc::decode(got[cell]) - want[i]) <= Acc::TOLERANCE;
      }
      row.expect(is_right);
    }
  }
}

int main() {
  Row inputs("", ROWS);
  const u32* bins = inputs.random<u32>(ROWS * 8, 1);
  float2* pairs = inputs.zeros<float2>(ROWS);
  each_index(ROWS, [=] __device__(int i) { pairs[i] = {SignedFraction{}(bits(2, i)), Fraction{}(bits(3, i))}; });
  std::vector<int> chosen;  // each row with probability 1/8
  for (int r = 0; r < ROWS; ++r)
    if (bits(4, r) % 8 == 0) chosen.push_back(r);

  const Problem all{bins, pairs, nullptr, ROWS}, subset{bins, pairs, inputs.upload(chosen), int(chosen.size())};
  for (const Problem p : {all, subset}) {
    const auto want = reference(p);
    bench<Float32, false>("f32", p, want);
    bench<Float32, true>("f32", p, want);
    bench<Fixed64, false>("fixed64", p, want);
    bench<Fixed64, true>("fixed64", p, want);
  }
}
