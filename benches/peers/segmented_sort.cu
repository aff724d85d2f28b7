// CUB's segmented sort, and what a CUB user would write for short segments: a warp sorts each in registers. Longer
// segments are listed, and a second kernel gives each a block.
#include <cub/block/block_merge_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#if CUB_VERSION >= 300600
#include <cub/warp/warp_bitonic_sort.cuh>
#endif
#include <cuda/std/functional>

#include "harness.cuh"

// Items a thread are odd, so that the blocked arrangement has no bank conflicts. A step of 2 takes 40% longer.
struct ByMerging {
  static constexpr int FEWEST = 1, STEP = 4, MOST = 17;
  using Shared = cub::WarpMergeSort<u32, MOST>::TempStorage;

  __device__ static int uniform(int number) { return number; }

  template <int ITEMS>
  __device__ static void sort(u32 (&keys)[ITEMS], Shared& memory) {
    using Sort = cub::WarpMergeSort<u32, ITEMS>;
    Sort(reinterpret_cast<typename Sort::TempStorage&>(memory)).Sort(keys, cuda::std::less<>{});
    u32* shared = reinterpret_cast<u32*>(&memory);
    const int lane = threadIdx.x % 32;
    __syncwarp();
#pragma unroll
    for (int k = 0; k < ITEMS; ++k) shared[lane * ITEMS + k] = keys[k];
    __syncwarp();
#pragma unroll
    for (int k = 0; k < ITEMS; ++k) keys[k] = shared[32 * k + lane];
  }
};

#if CUB_VERSION >= 300600
// It leaves the keys striped, as they are stored. A shorter step pads less, but makes more code.
template <int FROM, int BY, int TO>
struct ByNetwork {
  static constexpr int FEWEST = FROM, STEP = BY, MOST = TO;
  struct Shared {};

  // Unless the assembler knows that a warp branches as one, it makes a second copy of each shuffle.
  __device__ static int uniform(int number) { return __shfl_sync(WARP, number, 0); }

  template <int ITEMS>
  __device__ static void sort(u32 (&keys)[ITEMS], Shared&) {
    using Sort = cub::detail::WarpBitonicSort<u32, ITEMS>;
    typename Sort::TempStorage unused;
    Sort(unused).Sort(keys, cuda::std::less<>{});
  }
};
template <int ITEMS>
using OneNetwork = ByNetwork<ITEMS, 1, ITEMS>;
#endif

constexpr int WARPS = 2, TILE_ITEMS = 17, TILE = BLOCK * TILE_ITEMS;

// Sorts with the fewest items a thread that hold the segment.
template <class Method, int ITEMS = Method::FEWEST>
__device__ void warp_sort(const u32* in, u32* out, int length, typename Method::Shared& shared) {
  if constexpr (ITEMS < Method::MOST) {
    if (length > 32 * ITEMS) return warp_sort<Method, ITEMS + Method::STEP>(in, out, length, shared);
  }
  const int lane = threadIdx.x % 32;
  u32 keys[ITEMS];
#pragma unroll
  for (int k = 0; k < ITEMS; ++k) keys[k] = 32 * k + lane < length ? in[32 * k + lane] : ~0u;
  Method::sort(keys, shared);
#pragma unroll
  for (int k = 0; k < ITEMS; ++k)
    if (32 * k + lane < length) out[32 * k + lane] = keys[k];
}

// Sorts the segments of over `shorter` items that `Method` holds. If `long_ones` is given, it gets a count of the longer
// segments, and then those.
template <class Method>
__global__ void __launch_bounds__(32 * WARPS)
    sort_short(const u32* in, u32* out, const int* at, int segments, int shorter, int* long_ones) {
  __shared__ typename Method::Shared shared[WARPS];
  const int warp = Method::uniform(threadIdx.x / 32), s = blockIdx.x * WARPS + warp;
  if (s >= segments) return;
  const int begin = at[s], length = Method::uniform(at[s + 1] - begin);
  if (length <= shorter) return;
  if (length <= 32 * Method::MOST) warp_sort<Method>(in + begin, out + begin, length, shared[warp]);
  else if (long_ones && threadIdx.x % 32 == 0) long_ones[1 + atomicAdd(long_ones, 1)] = s;
}

// Sorts tiles, then merges them in pairs, back and forth between `out` and `spare`.
__global__ void __launch_bounds__(BLOCK)
    sort_long(const u32* in, u32* out, u32* spare, const int* at, const int* long_ones) {
  using Sort = cub::BlockMergeSort<u32, BLOCK, TILE_ITEMS>;
  __shared__ Sort::TempStorage shared;
  for (int item = blockIdx.x; item < long_ones[0]; item += gridDim.x) {
    const int s = long_ones[1 + item], begin = at[s], length = at[s + 1] - begin;
    u32 *from = out + begin, *to = spare + begin;
    for (int width = TILE; width < length; width *= 2) cuda::std::swap(from, to);  // so as to end in `out`
    for (int tile = 0; tile < length; tile += TILE) {
      const int first = tile + threadIdx.x * TILE_ITEMS;
      u32 keys[TILE_ITEMS];
      for (int k = 0; k < TILE_ITEMS; ++k) keys[k] = first + k < length ? in[begin + first + k] : ~0u;
      Sort(shared).Sort(keys, cuda::std::less<>{});
      for (int k = 0; k < TILE_ITEMS; ++k)
        if (first + k < length) from[first + k] = keys[k];
      __syncthreads();
    }
    for (int width = TILE; width < length; width *= 2, cuda::std::swap(from, to)) {
      for (int i = threadIdx.x; i < length; i += BLOCK) {
        const int rank = i % (2 * width), rest = length - (i - rank);
        const int lefts = min(width, rest), rights = min(width, rest - lefts);
        const u32 *left = from + (i - rank), *right = left + lefts;
        const int a = cub::MergePath(left, right, lefts, rights, rank, cuda::std::less<>{}), b = rank - a;
        to[i] = min(a < lefts ? left[a] : ~0u, b < rights ? right[b] : ~0u);
      }
      __syncthreads();
    }
  }
}

struct Segments {
  const u32* items;
  const int* at;
  int count;
};

// Lengths are uniform in [1, longest].
Segments random_segments(Row& row, int n, int longest) {
  std::vector<int> offsets{0};
  while (offsets.back() < n) {
    offsets.push_back(std::min(n, offsets.back() + 1 + int(bits(1, offsets.size()) % longest)));
  }
  return {row.random<u32>(n, 2), row.upload(offsets), int(offsets.size()) - 1};
}

bool are_sorted(Segments input, const u32* out) {
  const auto is_wrong = [=] __device__(int s) {
    u64 difference = 0;
    for (int i = input.at[s]; i < input.at[s + 1]; ++i) {
      if (i > input.at[s] && out[i] < out[i - 1]) return true;
      difference += bits(0, input.items[i]) - bits(0, out[i]);
    }
    return difference != 0;
  };
  return count_where(input.count, is_wrong) == 0;
}

// Each of the `Methods` has a launch, and takes the segments that are too long for those before it. `with_long_ones` is
// not timed, and only checks the kernel for long segments.
template <class... Methods>
void by_warps(Row& row, const char* variant, Segments input, Segments with_long_ones) {
  u32 *out = row.zeros<u32>(row.n), *spare = row.zeros<u32>(row.n);
  int* long_ones = row.zeros<int>(1 + input.count);
  using Kernel = void (*)(const u32*, u32*, const int*, int, int, int*);
  const std::vector<std::pair<Kernel, int>> launches{{sort_short<Methods>, 32 * Methods::MOST}...};
  const auto sort = [&](Segments segments) {
    CHECK(cudaMemsetAsync(long_ones, 0, sizeof(int)));
    const int grid = (segments.count + WARPS - 1) / WARPS;
    int shorter = 0;
    for (const auto& [kernel, most] : launches) {
      int* list = most == launches.back().second ? long_ones : nullptr;
      kernel<<<grid, 32 * WARPS>>>(segments.items, out, segments.at, segments.count, shorter, list);
      shorter = most;
    }
    sort_long<<<512, BLOCK>>>(segments.items, out, spare, segments.at, long_ones);
  };
  row.events(variant, 8.0 * row.n + 4.0 * input.count, [&] { sort(input); });
  row.expect(are_sorted(input, out));
  sort(with_long_ones);
  row.expect(are_sorted(with_long_ones, out));
}

int main() {
  Row row("segmented_sort.u32_mean256", 1 << 26);
  const Segments input = random_segments(row, row.n, 511), with_long_ones = random_segments(row, 1 << 22, 20000);
  u32* out = row.zeros<u32>(row.n);
  row.cub("cub", 8.0 * row.n + 4.0 * input.count,
          CUB_CALL(cub::DeviceSegmentedSort::SortKeys, input.items, out, row.n, input.count, input.at, input.at + 1));
  row.expect(are_sorted(input, out));
  by_warps<ByMerging>(row, "cub_WarpMergeSort", input, with_long_ones);
#if CUB_VERSION >= 300600
  by_warps<ByNetwork<4, 4, 16>>(row, "cub_WarpBitonicSort", input, with_long_ones);
  // One kernel's time grows with the number of networks in it, so these give each a launch.
  by_warps<OneNetwork<4>, OneNetwork<8>, OneNetwork<12>, OneNetwork<16>>(row, "cub_WarpBitonicSort_4_launches",
                                                                         input, with_long_ones);
  by_warps<OneNetwork<2>, OneNetwork<4>, OneNetwork<6>, OneNetwork<8>, OneNetwork<10>, OneNetwork<12>,
           OneNetwork<14>, OneNetwork<16>>(row, "cub_WarpBitonicSort_8_launches", input, with_long_ones);
#endif
}
