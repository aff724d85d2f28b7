// A thread takes four rows by one wide load, and eight lanes share a word of a bitmap.
#include <cub/device/device_scan.cuh>

#include "../harness.cuh"

__device__ u32 nibble(const u32* words, int quad) { return words[quad / 8] >> quad % 8 * 4 & 15; }

__global__ void sum(const int4* values, const u32* validity, int quads, u64* total) {
  long long sum = 0;
#pragma unroll 4
  for (int i = thread_index(); i < quads; i += thread_count()) {
    const int4 x = values[i];
    const u32 valid = nibble(validity, i);
    sum += (valid & 1 ? x.x : 0ll) + (valid & 2 ? x.y : 0ll) + (valid & 4 ? x.z : 0ll) + (valid & 8 ? x.w : 0ll);
  }
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

__global__ void less(const int4* a, const int4* b, const u32* a_validity, const u32* b_validity, u32* mask) {
  const int i = thread_index();
  const int4 x = a[i], y = b[i];
  const u32 valid = a_validity[i / 8] & b_validity[i / 8];
  u32 word = u32((x.x < y.x) | (x.y < y.y) << 1 | (x.z < y.z) << 2 | (x.w < y.w) << 3) << i % 8 * 4;
  for (int step = 1; step < 8; step *= 2) word |= __shfl_xor_sync(WARP, word, step);
  if (i % 8 == 0) mask[i / 8] = word & valid;
}

__global__ void count(const u32* mask, u32* counts) { counts[thread_index()] = __popc(mask[thread_index()]); }

// A warp takes eight words of the mask, and loads their rows before it stores any.
__global__ void keep_values(const int* __restrict__ values, const u32* __restrict__ mask,
    const u32* __restrict__ totals,
                            int* __restrict__ kept) {
  const int lane = threadIdx.x % 32, first = thread_index() / 32 * 8;
  int rows[8];
  for (int i = 0; i < 8; ++i) rows[i] = values[32 * (first + i) + lane];
  for (int i = 0; i < 8; ++i) {
    const u32 rest = mask[first + i] >> lane;
    if (rest & 1) kept[totals[first + i] - __popc(rest)] = rows[i];
  }
}

__global__ void keep_validity(const u32* validity, const u32* mask, const u32* totals, u32* kept) {
  const u32 i = thread_index(), valid = validity[i], start = totals[i] - __popc(mask[i]);
  u64 packed = 0;
  for (u32 rest = mask[i], at = start % 32; rest; rest &= rest - 1) packed |= u64((valid & rest & -rest) != 0) << at++;
  atomicOr(&kept[start / 32], u32(packed));
  if (packed >> 32) atomicOr(&kept[start / 32 + 1], packed >> 32);
}

__global__ void make_column(u64 seed, int* values, u32* validity, u32* mask) {
  const int row = thread_index(), word = row / 32;
  values[row] = below(seed, row, 1000);
  if (row % 32 == 0)
    validity[word] = bits(seed + 1, word) | bits(seed + 2, word) | bits(seed + 3, word), mask[word] = bits(30, word);
}

int main() {
  const int n = size(1 << 28, 1 << 16), words = n / 32;
  Buffer<int> a(n), b(n), kept(n);
  Buffer<u32> a_validity(words), b_validity(words), is_less(words), mask(words), totals(words),
      kept_validity(words + 1);
  Buffer<u64> total(1);
  Buffer<u8> scratch(1 << 22);
  size_t room = scratch.len;
  make_column<<<blocks(n), BLOCK>>>(10, a, a_validity, mask);
  make_column<<<blocks(n), BLOCK>>>(20, b, b_validity, mask);
  const auto quads = [](int* items) { return reinterpret_cast<const int4*>(items); };

  std::vector<u64> answer;
  measure("null_sum", n, 4.125 * n, [&] {
    total.clear();
    sum<<<RESIDENT, BLOCK>>>(quads(a), a_validity, n / 4, total);
    answer = total.to_host();
  });
  checksum("null_sum", answer);

  measure("null_compare", n, 8.375 * n, [&] {
    less<<<blocks(n / 4), BLOCK>>>(quads(a), quads(b), a_validity, b_validity, is_less);
  });
  checksum("null_compare", is_less.to_host());

  u32 len = 0;
  measure("null_filter", n, 6.25 * n, [&] {
    count<<<blocks(words), BLOCK>>>(mask, totals);
    CHECK(cub::DeviceScan::InclusiveSum(scratch.items, room, totals.items, totals.items, words));
    CHECK(cudaMemcpy(&len, totals + words - 1, 4, cudaMemcpyDeviceToHost));
    CHECK(cudaMemsetAsync(kept_validity, 0, 4 * (len / 32 + 1)));
    keep_values<<<blocks(n / 8), BLOCK>>>(a, mask, totals, kept);
    keep_validity<<<blocks(words), BLOCK>>>(a_validity, mask, totals, kept_validity);
  });
  kept.len = len;
  auto cells = kept.to_host();
  const auto valid = kept_validity.to_host();
  for (u32 i = 0; i < len; ++i) cells[i] = valid[i / 32] >> i % 32 & 1 ? cells[i] : 5000;
  checksum("null_filter", cells);
}
