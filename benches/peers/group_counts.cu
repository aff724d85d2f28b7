// The `groups` series of benches/neighbours.rs, by atomics: in shared memory where the groups fit, and else in global.
#include "harness.cuh"

constexpr int WIDE = 1024, MOST_SHARED = 227 << 10;

template <class T, int WORDS>
struct alignas(sizeof(T) * (WORDS < 4 ? WORDS : 4)) Aligned : Lanes<T, WORDS> {};

// A fold has some words of 32 bits, which it adds up or keeps the greatest of.
template <class Value, int WORDS, bool IS_SHARED>
__global__ void __launch_bounds__(WIDE) fold(const u32* codes, const Value* x, int n, int groups, u32* totals) {
  extern __shared__ u32 own[];
  const auto join = [](u32* word, u32 value) { sizeof(Value) == 1 ? atomicMax(word, value) : atomicAdd(word, value); };
  for (int i = threadIdx.x; IS_SHARED && i < groups * WORDS; i += WIDE) own[i] = 0;
  __syncthreads();
#pragma unroll 4
  for (int i = thread_index(); i < n; i += thread_count()) {
    const size_t group = codes[i];
    const Value value = x[i];
    for (int word = 0; word < WORDS; ++word)
      join(IS_SHARED ? &own[word * groups + group] : &totals[group * WORDS + word], value.lanes[word]);
  }
  __syncthreads();
  for (int i = threadIdx.x; IS_SHARED && i < groups * WORDS; i += WIDE)
    if (own[i]) join(&totals[i % groups * WORDS + i / groups], own[i]);
}

template <class T, int WORDS>
void sweep(bool is_skewed) {
  using Value = Aligned<T, WORDS>;
  const int n = 1 << 26;
  Row row("", n);
  const Value* x = reinterpret_cast<Value*>(row.random<T>(n * WORDS, 2));
  u32 *codes = row.zeros<u32>(n), *totals = row.zeros<u32>(size_t(n) * WORDS);
  CHECK(cudaFuncSetAttribute(fold<Value, WORDS, true>, cudaFuncAttributeMaxDynamicSharedMemorySize, MOST_SHARED));
  for (int log = 1; log <= 26; ++log) {
    const int groups = 1 << log;
    const size_t bytes = size_t(4) * WORDS * groups;
    fill_random<<<RESIDENT, BLOCK>>>(codes, n, 1, [=] __device__(u64 bits) {
      const u32 rank = u32(bits) % groups >> (is_skewed ? (bits >> 32) % log : 0);
      return rank * 0x9E3779B1u % groups;
    });
    std::vector<double> times;
    for (int run = 0; run < 3; ++run) {
      times.push_back(between_events([&] {
        CHECK(cudaMemsetAsync(totals, 0, bytes));
        if (bytes <= MOST_SHARED) fold<Value, WORDS, true><<<2 * multiprocessors(), WIDE, bytes>>>(codes, x, n, groups, totals);
        else fold<Value, WORDS, false><<<n / WIDE, WIDE>>>(codes, x, n, groups, totals);
      }));
    }
    CHECK(cudaGetLastError());
    const double micros = *std::min_element(times.begin(), times.end());
    std::printf("groups.%s_%zu_bytes_%d\t%d\t%.2f\t%.2f\n", is_skewed ? "skewed" : "uniform", sizeof(Value), log, n, micros,
        (4.0 + sizeof(Value)) * n / micros * 1e-3);
  }
}

int main() {
  bring_clocks_up();
  for (const bool is_skewed : {false, true})
    sweep<u8, 1>(is_skewed), sweep<u32, 1>(is_skewed), sweep<u32, 2>(is_skewed), sweep<u32, 8>(is_skewed);
}
