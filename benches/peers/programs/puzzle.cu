// One set with open addressing, which is told how much room it needs. A level is one kernel.
#include "../harness.cuh"

constexpr u64 GOAL = 0xFEDCBA9876543210;

__device__ bool insert(u64* slots, u32 room, u64 board) {
  for (u32 slot = (board ^ board >> 29) * 0x9E3779B97F4A7C15ull >> 32;; ++slot) {
    const u64 other = atomicCAS(&slots[slot & (room - 1)], 0, board);
    if (!other || other == board) return !other;
  }
}

__global__ void seed(u64* slots, u32 room, u64* frontier) { insert(slots, room, frontier[0] = GOAL); }

// A block takes room for its new boards by one atomic.
__global__ void advance(const u64* frontier, u32 len, u64* slots, u32 room, u64* next, u32* next_len) {
  __shared__ u32 found, first;
  if (threadIdx.x == 0) found = 0;
  __syncthreads();
  const u64 board = frontier[min(u32(thread_index()) / 4, len - 1)];
  const int blank = (__ffsll((board - 0x1111111111111111) & ~board & 0x8888888888888888) - 1) / 4, way =
      threadIdx.x % 4;
  const int from = blank + (way == 0 ? -1 : way == 1 ? 1 : way == 2 ? -4 : 4);
  const bool is_move = thread_index() < 4 * len && from >= 0 && from < 16 && (way >= 2 || from / 4 == blank / 4);
  const u64 tile = board >> 4 * (from & 15) & 15, moved = board ^ tile << 4 * (from & 15) ^ tile << 4 * blank;
  const bool is_new = is_move && insert(slots, room, moved);
  __syncwarp();
  const u32 place = is_new ? atomicAdd(&found, 1) : 0;
  __syncthreads();
  if (threadIdx.x == 0) first = atomicAdd(next_len, found);
  __syncthreads();
  if (is_new) next[first + place] = moved;
}

int main() {
  const int depth = size(23, 13);
  Buffer<u64> slots(8 << depth), frontier(2 << depth), next(2 << depth);
  Buffer<u32> next_len(1);
  std::vector<u32> counts;
  measure("puzzle", depth, 0, [&] {
    slots.clear(), counts.clear();
    seed<<<1, 1>>>(slots, slots.len, frontier);
    for (u32 len = 1; int(counts.size()) < depth; counts.push_back(len = next_len.to_host()[0])) {
      next_len.clear();
      advance<<<blocks(4 * len), BLOCK>>>(frontier, len, slots, slots.len, next, next_len);
      std::swap(frontier.items, next.items);
    }
  });
  checksum("puzzle", counts);
}
