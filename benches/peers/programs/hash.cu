// Open addressing with linear probing, in slots of a key and its value. Each table is told how many keys will come, and
// is half full. Key 0 is a free slot, and sums are by atomics, in no fixed order. A row's fastest variant counts.
#include <cstring>

#include "../harness.cuh"

constexpr int BINS = 4093, CACHED = 4096, WIDE = 1024;

__global__ void make_pairs(int n, bool is_skewed, u64 seed, u32* keys, u32* places, float* weights) {
  for (int i = thread_index(); i < n; i += thread_count()) {
    const u32 octave = 1u << below(seed + 1, i, 31 - __clz(n));
    keys[i] = (is_skewed ? octave + below(seed, i, octave) : 1 + below(seed, i, n)) * 2654435761u;
    places[i] = i, weights[i] = below(5, i, 4);
  }
}

__device__ u32 mix(u32 key) {
  key = (key ^ key >> 16) * 0x85EBCA6Bu;
  return (key ^ key >> 13) * 0xC2B2AE35u;
}

// A slot's low word is its key. Searches start at even slots, so that one load gets two.
struct Table {
  u64* slots;
  u32 size;
  __device__ u32 first(u32 key) const { return 2 * __umulhi(mix(key), size / 2); }
  __device__ u32 after(u32 slot, u32 step) const { return slot + step == size ? 0 : slot + step; }
};

// Keeps each key's least value, which is its first. Reading before the swap spares repeated keys their atomics.
template <bool READS>
__global__ void build(int n, const u32* keys, const u32* values, Table table) {
  if (thread_index() >= n) return;
  const u32 key = __ldcs(&keys[thread_index()]);
  const u64 entry = u64(__ldcs(&values[thread_index()])) << 32 | key;
  for (u32 slot = table.first(key);; slot = table.after(slot, 1)) {
    u64 old = READS ? table.slots[slot] : 0;
    if (!old && !(old = atomicCAS(&table.slots[slot], 0ull, entry))) return;
    if (u32(old) != key) continue;
    if (entry < old) atomicMin(&table.slots[slot], entry);
    return;
  }
}

// Each thread has its first loads for ROWS keys in flight at once.
template <int ROWS>
__global__ void probe(const u32* keys, Table table, u32* found) {
  const int start = blockIdx.x * BLOCK * ROWS + threadIdx.x;
  const auto load = [&](u32 slot) { return __ldg(reinterpret_cast<const uint4*>(table.slots + slot)); };
  u32 key[ROWS];
  uint4 two[ROWS];
  for (int row = 0; row < ROWS; ++row) key[row] = __ldcs(&keys[start + row * BLOCK]);
  for (int row = 0; row < ROWS; ++row) two[row] = load(table.first(key[row]));
#pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    uint4 at = two[row];
    for (u32 slot = table.first(key[row]); at.z && at.x != key[row] && at.z != key[row];) {
      at = load(slot = table.after(slot, 2));
    }
    __stcs(&found[start + row * BLOCK], at.x == key[row] ? at.y : at.z == key[row] ? at.w : 0);
  }
}

template <bool READS>
__device__ void add(Table table, u32 key, float weight) {
  for (u32 slot = table.first(key);; slot = table.after(slot, 1)) {
    u32* words = reinterpret_cast<u32*>(table.slots + slot);
    u32 old = READS ? words[0] : 0;
    if (!old && !(old = atomicCAS(table.slots + slot, 0ull, u64(__float_as_uint(weight)) << 32 | key))) return;
    if (old == key) return void(atomicAdd(reinterpret_cast<float*>(words + 1), weight));
  }
}

template <bool READS>
__global__ void fold(int n, const u32* keys, const float* weights, Table table) {
  if (thread_index() < n) add<READS>(table, __ldcs(&keys[thread_index()]), __ldcs(&weights[thread_index()]));
}

// A block sums the first keys that it meets in shared memory, which takes the contention off frequent ones.
__global__ void __launch_bounds__(WIDE, 2) fold_cached(int n, const u32* keys, const float* weights, Table table) {
  __shared__ u32 owners[CACHED];
  __shared__ float sums[CACHED];
  for (int slot = threadIdx.x; slot < CACHED; slot += WIDE) owners[slot] = 0, sums[slot] = 0;
  __syncthreads();
  for (int i = thread_index(); i < n; i += thread_count()) {
    const u32 key = __ldcs(&keys[i]), slot = mix(key) >> 8 & (CACHED - 1);
    const float weight = __ldcs(&weights[i]);
    u32 owner = owners[slot];
    if (!owner) owner = atomicCAS(&owners[slot], 0u, key);
    if (!owner || owner == key) atomicAdd(&sums[slot], weight);
    else add<true>(table, key, weight);
    __syncwarp();
  }
  __syncthreads();
  for (int slot = threadIdx.x; slot < CACHED; slot += WIDE) {
    if (owners[slot]) add<true>(table, owners[slot], sums[slot]);
  }
}

// Packs the slots that are taken, with one atomic for each block.
constexpr int LISTED = 8;
__global__ void list(Table table, u64* entries, u32* count) {
  __shared__ u32 taken, start;
  if (threadIdx.x == 0) taken = 0;
  __syncthreads();
  u64 slots[LISTED];
  u32 masks[LISTED], in_warp = 0, place = 0;
  for (int row = 0; row < LISTED; ++row) {
    const u32 slot = (blockIdx.x * LISTED + row) * BLOCK + threadIdx.x;
    slots[row] = slot < table.size ? table.slots[slot] : 0;
  }
  for (int row = 0; row < LISTED; ++row) in_warp += __popc(masks[row] = __ballot_sync(WARP, slots[row] != 0));
  if (threadIdx.x % 32 == 0) place = atomicAdd(&taken, in_warp);
  __syncthreads();
  if (threadIdx.x == 0) start = atomicAdd(count, taken);
  __syncthreads();
  place = start + __shfl_sync(WARP, place, 0);
  for (int row = 0; row < LISTED; ++row) {
    if (slots[row]) entries[place + __popc(masks[row] & ((1u << threadIdx.x % 32) - 1))] = slots[row];
    place += __popc(masks[row]);
  }
}

// The sums of the values by the remainders of their keys, which do not depend on the entries' order.
template <class Value>
std::vector<double> binned(const std::vector<u64>& entries) {
  std::vector<double> bins(BINS);
  for (const u64& entry : entries) {
    Value value;
    std::memcpy(&value, reinterpret_cast<const char*>(&entry) + 4, 4);
    bins[u32(entry) % BINS] += value;
  }
  return bins;
}

void run(int n, bool is_skewed, const std::string& kind) {
  Buffer<u32> keys(n), queries(n), places(n), found(n), count(1);
  Buffer<float> weights(n);
  make_pairs<<<RESIDENT, BLOCK>>>(n, is_skewed, 1, keys, places, weights);
  make_pairs<<<RESIDENT, BLOCK>>>(n, is_skewed, 3, queries, places, weights);
  const auto list_all = [&](Table table, u64* entries) {
    count.clear();
    list<<<blocks(table.size / LISTED + 1), BLOCK>>>(table, entries, count);
    return count.to_host()[0];
  };
  const u32 distinct = [&] {
    Buffer<u64> slots(2 * size_t(n)), entries(n);
    slots.clear();
    build<true><<<blocks(n), BLOCK>>>(n, keys, places, {slots, u32(slots.len)});
    return list_all({slots, u32(slots.len)}, entries);
  }();
  Buffer<u64> slots(2 * size_t(distinct)), entries(distinct);
  const Table table{slots, u32(slots.len)};

  for (const auto kernel : {build<false>, build<true>}) {
    const std::string name = "hash_build_" + kind + (kernel == build<true> ? "@reads" : "@swaps");
    measure(name, n, 8.0 * n, [&] {
      slots.clear();
      kernel<<<blocks(n), BLOCK>>>(n, keys, places, table);
    });
    checksum(name, binned<u32>(slots.to_host()));
  }
  for (const auto& variant : {std::pair{probe<1>, 1}, {probe<2>, 2}, {probe<4>, 4}}) {
    const std::string name = "hash_probe_" + kind + "@rows_" + std::to_string(variant.second);
    measure(name, n, 8.0 * n, [&] { variant.first<<<blocks(n / variant.second), BLOCK>>>(queries, table, found); });
    checksum(name, found.to_host());
  }
  for (const auto kernel : {fold<false>, fold<true>, fold_cached}) {
    const bool strides = kernel == fold_cached;
    const std::string name = "hash_fold_" + kind + (strides ? "@cached" : kernel == fold<true> ? "@reads" : "@swaps");
    measure(name, n, 8.0 * n, [&] {
      slots.clear();
      kernel<<<strides ? 132 * 2 : blocks(n), strides ? WIDE : BLOCK>>>(n, keys, weights, table);
      list_all(table, entries);
    });
    checksum(name, binned<float>(entries.to_host()));
  }
}

int main() {
  const int n = size(1 << 26, 1 << 16);
  run(n, false, "uniform");
  run(n, true, "skewed");
}
