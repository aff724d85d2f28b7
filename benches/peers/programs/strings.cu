// The count is a table of rows that compares their bytes, with a cache of counters in each block. The sort is CUB's
// merge sort on rows that carry their first eight bytes.
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "../harness.cuh"

constexpr u32 ROOM = 1 << 21, CACHED = 2048, LANES = 4;

struct Strings {
  const u32* offsets;
  const u8* bytes;
  // Skips the first `at` bytes.
  __device__ int compare(u32 a, u32 b, u32 at = 0) const {
    const u32 i = offsets[a], j = offsets[b], a_len = offsets[a + 1] - i, b_len = offsets[b + 1] - j;
    for (; at < min(a_len, b_len); ++at)
      if (const int difference = bytes[i + at] - bytes[j + at]) return difference;
    return int(a_len) - int(b_len);
  }
};

// A slot is a row plus one, and a count.
__global__ void count(Strings column, int n, uint2* slots) {
  __shared__ u32 tags[CACHED], counts[CACHED];
  for (int i = threadIdx.x; i < CACHED; i += BLOCK) tags[i] = ROOM, counts[i] = 0;
  __syncthreads();
  for (int row = thread_index(); row < n; row += thread_count()) {
    u32 hash = 0x811C9DC5;
    for (u32 at = column.offsets[row], end = column.offsets[row + 1]; at < end; ++at)
      hash = (hash ^ column.bytes[at]) * 0x01000193;
    u32 slot = __umulhi(hash * 0x9E3779B1, ROOM);
    for (;; slot = (slot + 1) % ROOM) {
      u32 owner = slots[slot].x;
      if (!owner && !(owner = atomicCAS(&slots[slot].x, 0, row + 1))) break;
      if (column.compare(row, owner - 1) == 0) break;
    }
    __syncwarp();
    const u32 tag = atomicCAS(&tags[slot % CACHED], ROOM, slot);
    if (tag == ROOM || tag == slot) atomicAdd(&counts[slot % CACHED], 1);
    else atomicAdd(&slots[slot].y, 1);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < CACHED; i += BLOCK)
    if (counts[i]) atomicAdd(&slots[tags[i]].y, counts[i]);
}

__global__ void compact(const uint2* slots, uint2* words, u32* len) {
  const uint2 slot = slots[thread_index()];
  if (slot.x) words[atomicAdd(len, 1)] = slot;
}

struct alignas(16) Keyed {
  u64 prefix;
  u32 row;
};
struct Less {
  Strings column;
  __device__ bool operator()(const Keyed& a, const Keyed& b) const {
    return a.prefix != b.prefix ? a.prefix < b.prefix : u8(a.prefix) && column.compare(a.row, b.row, 8) < 0;
  }
};

__global__ void add_prefixes(Strings column, Keyed* keyed) {
  const u32 row = thread_index(), start = column.offsets[row], end = column.offsets[row + 1];
  u64 prefix = 0;
  for (u32 i = 0; i < 8; ++i) prefix = prefix << 8 | (start + i < end ? column.bytes[start + i] : 0);
  keyed[row] = {prefix, row};
}

__global__ void drop_prefixes(const Keyed* keyed, u32* order) { order[thread_index()] = keyed[thread_index()].row; }

__global__ void find_spans(Strings column, const u32* order, u32* starts, u32* offsets) {
  const u32 i = thread_index(), row = order[i], start = column.offsets[row];
  starts[i] = start, offsets[i + 1] = column.offsets[row + 1] - start;
}

__global__ void copy_spans(const u8* __restrict__ from, const u32* starts, const u32* offsets, u8* __restrict__ to) {
  const u32 i = thread_index() / LANES, start = starts[i], first = offsets[i], len = offsets[i + 1] - first;
  for (u32 at = threadIdx.x % LANES; at < len; at += LANES) to[first + at] = from[start + at];
}

__device__ u32 word(u32 row) {
  const u32 octave = 1 << below(1, row, 20);
  return octave + below(2, row, octave);
}

__global__ void make_lengths(u32* offsets) {
  const u32 w = word(thread_index());
  offsets[thread_index() + 1] = 3 + below(4, w, 4) * below(5, w, 12);
}

__global__ void make_bytes(const u32* offsets, u8* bytes) {
  const u32 row = thread_index(), start = offsets[row];
  for (u32 at = start; at < offsets[row + 1]; ++at) bytes[at] = 'a' + below(6, 64 * word(row) + at - start, 26);
}

int main() {
  const int n = size(1 << 24, 20480);
  Buffer<u32> offsets(n + 1), order(n), starts(n), new_offsets(n + 1), len(1);
  Buffer<Keyed> keyed(n);
  Buffer<uint2> slots(ROOM), words(ROOM);
  Buffer<u8> scratch(20 * size_t(n) + (1 << 20));
  size_t room = scratch.len;
  offsets.clear(), new_offsets.clear();
  make_lengths<<<blocks(n), BLOCK>>>(offsets);
  CHECK(cub::DeviceScan::InclusiveSum(scratch.items, room, offsets.items, offsets.items, n + 1));
  Buffer<u8> bytes(offsets.to_host().back()), new_bytes(bytes.len);
  make_bytes<<<blocks(n), BLOCK>>>(offsets, bytes);
  const Strings column{offsets, bytes};
  const double least = bytes.len + 4.0 * n;

  u32 distinct = 0;
  measure("word_count", n, least, [&] {
    slots.clear(), len.clear();
    count<<<RESIDENT, BLOCK>>>(column, n, slots);
    compact<<<blocks(ROOM), BLOCK>>>(slots, words, len);
    distinct = len.to_host()[0];
  });
  std::vector<u32> counts;
  for (const uint2 word : words.to_host())
    if (counts.size() < distinct) counts.push_back(word.y);
  std::sort(counts.begin(), counts.end());
  checksum("word_count", counts);

  measure("string_sort", n, least + 4.0 * n, [&] {
    add_prefixes<<<blocks(n), BLOCK>>>(column, keyed);
    CHECK(cub::DeviceMergeSort::StableSortKeys(scratch.items, room, keyed.items, n, Less{column}));
    drop_prefixes<<<blocks(n), BLOCK>>>(keyed, order);
  });
  checksum("string_sort", order.to_host());

  measure("string_take", n, 2 * least + 4.0 * n, [&] {
    find_spans<<<blocks(n), BLOCK>>>(column, order, starts, new_offsets);
    CHECK(cub::DeviceScan::InclusiveSum(scratch.items, room, new_offsets.items, new_offsets.items, n + 1));
    CHECK(cudaMemcpy(&distinct, new_offsets + n, 4, cudaMemcpyDeviceToHost));  // an engine allocates by this
    copy_spans<<<blocks(LANES * n), BLOCK>>>(bytes, starts, new_offsets, new_bytes);
  });
  checksum("string_take", new_bytes.to_host());
}
