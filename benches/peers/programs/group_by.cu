// Open addressing and atomics, in shared memory where the groups fit. Each is told how many groups to expect.
#include "../harness.cuh"

constexpr int SHARED_SLOTS = 2048, CELLS = 7 * 25;

// No key is 0.
struct alignas(32) Group {
  u64 key, sum;
  u32 count;
};
struct alignas(16) Totals {
  u64 sum;
  u32 count;
};

// The slot of `key` among `room`, which lie `stride` words apart.
__device__ u32 claim(u64* keys, int stride, u32 room, u64 key) {
  for (u32 slot = __umulhi(key * 0x9E3779B97F4A7C15ull >> 32, room);; slot = slot + 1 == room ? 0 : slot + 1) {
    u64 owner = keys[size_t(slot) * stride];
    if (!owner) owner = atomicCAS(&keys[size_t(slot) * stride], 0, key);
    if (!owner || owner == key) return slot;
  }
}

template <class T>
__device__ void add(T& group, u64 sum, u32 count) {
  atomicAdd(&group.sum, sum), atomicAdd(&group.count, count);
}

// A block's sums, as two halves with a carry, since shared memory adds 32 bits natively.
struct Tally {
  u32 low[SHARED_SLOTS], high[SHARED_SLOTS], counts[SHARED_SLOTS];
  __device__ void clear(int i) { low[i] = high[i] = counts[i] = 0; }
  __device__ u64 sum(int i) const { return u64(high[i]) << 32 | low[i]; }
  __device__ void add(int i, u32 x) {
    if (atomicAdd(&low[i], x) + x < x) atomicAdd(&high[i], 1);
    atomicAdd(&counts[i], 1);
  }
};

__global__ void few_keys(const u64* keys, const u32* x, int n, Group* groups, u32 room) {
  __shared__ u64 owners[SHARED_SLOTS];
  __shared__ Tally tally;
  for (int i = threadIdx.x; i < SHARED_SLOTS; i += blockDim.x) owners[i] = 0, tally.clear(i);
  __syncthreads();
  for (int i = thread_index(); i < n; i += thread_count()) {
    const u32 value = x[i], slot = claim(owners, 1, SHARED_SLOTS, keys[i]);
    __syncwarp();
    tally.add(slot, value);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < SHARED_SLOTS; i += blockDim.x)
    if (owners[i]) add(groups[claim(&groups->key, 4, room, owners[i])], tally.sum(i), tally.counts[i]);
}

__global__ void many_keys(const u64* keys, const u32* x, Group* groups, u32 room) {
  const int i = thread_index();
  const u32 value = __ldcs(x + i), slot = claim(&groups->key, 4, room, __ldcs(keys + i));
  __syncwarp();
  add(groups[slot], value, 1);
}

__global__ void compact(const Group* groups, u32 room, Group* found, u32* len) {
  if (thread_index() < room && groups[thread_index()].key) found[atomicAdd(len, 1)] = groups[thread_index()];
}

__global__ void few_codes(const u32* codes, const u32* x, int n, Totals* totals, int groups) {
  __shared__ Tally tally;
  for (int i = threadIdx.x; i < groups; i += blockDim.x) tally.clear(i);
  __syncthreads();
#pragma unroll 4
  for (int i = thread_index(); i < n; i += thread_count()) tally.add(__ldcs(codes + i), __ldcs(x + i));
  __syncthreads();
  for (int i = threadIdx.x; i < groups; i += blockDim.x) add(totals[i], tally.sum(i), tally.counts[i]);
}

__global__ void many_codes(const u32* codes, const u32* x, int n, Totals* totals) {
  const int i = thread_index();
  if (i < n) add(totals[__ldcs(codes + i)], __ldcs(x + i), 1);
}

// A slot is a key and a class. There are as many as the dimension has rows.
struct Map {
  uint2* slots;
  u32 room;
  __device__ u32 home(u32 key) const { return __umulhi((key ^ key >> 15) * 0x85EBCA6B, room); }
  __device__ int get(u32 key) const {
    for (u32 slot = home(key);; slot = slot + 1 == room ? 0 : slot + 1) {
      const uint2 entry = __ldg(slots + slot);
      if (entry.x == key || !entry.x) return entry.x ? int(entry.y) : -1;
    }
  }
};

__global__ void build(const u32* keys, const u32* classes, u32 limit, Map map) {
  const u32 i = thread_index();
  if (i >= map.room || classes[i] >= limit) return;
  u32 slot = map.home(keys[i]);
  while (atomicCAS(&map.slots[slot].x, 0, keys[i])) slot = slot + 1 == map.room ? 0 : slot + 1;
  map.slots[slot].y = classes[i];
}

// Reads a column only for the rows that are still in.
__global__ void probe(const u32* sales, size_t n, Map customers, Map suppliers, Map parts, u64* profits) {
  __shared__ u64 sums[CELLS];
  if (threadIdx.x < CELLS) sums[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread_index(); i < n; i += thread_count()) {
    const auto column = [&](int c) { return __ldcs(sales + c * n + i); };
    if (suppliers.get(column(1)) < 0) continue;
    const int customer = customers.get(column(0));
    if (customer >= 0 && parts.get(column(2)) >= 0) atomicAdd(&sums[25 * column(3) + customer],
        u64(column(4)) - column(5));
  }
  __syncthreads();
  if (threadIdx.x < CELLS && sums[threadIdx.x]) atomicAdd(&profits[threadIdx.x], sums[threadIdx.x]);
}

__global__ void draw(u32* items, int n, u64 seed, u32 bound, bool is_key) {
  for (int i = thread_index(); i < n; i += thread_count())
    items[i] = is_key ? (below(seed, i, bound) + 1) * 0x9E3779B1 : below(seed, i, bound);
}
__global__ void make_keys(const u32* codes, u64* keys, int n) {
  for (int i = thread_index(); i < n; i += thread_count()) keys[i] = bits(3, codes[i]);
}
__global__ void make_dimension_keys(u32* keys, int n) {
  for (int i = thread_index(); i < n; i += thread_count()) keys[i] = (i + 1u) * 0x9E3779B1;
}

void group_by(int n, const u32* x, const std::string& size_name, int groups) {
  Buffer<u32> codes(n), len(1);
  Buffer<u64> keys(n);
  Buffer<Group> slots(2 * groups), found(groups);
  Buffer<Totals> totals(groups);
  draw<<<RESIDENT, BLOCK>>>(codes, n, 1, groups, false);
  make_keys<<<RESIDENT, BLOCK>>>(codes, keys, n);
  const bool is_few = 2 * groups <= SHARED_SLOTS;

  measure("group_keys_" + size_name, n, 12.0 * n, [&] {
    slots.clear(), len.clear();
    if (is_few) few_keys<<<132 * 2, 1024>>>(keys, x, n, slots, slots.len);
    else many_keys<<<blocks(n), BLOCK>>>(keys, x, slots, slots.len);
    compact<<<blocks(slots.len), BLOCK>>>(slots, slots.len, found, len);
    found.len = len.to_host()[0];
  });
  std::vector<double> digest(1021);
  for (const Group& group : found.to_host()) digest[group.key % 1021] += group.sum % 1009 + group.count;
  checksum("group_keys_" + size_name, digest);

  measure("group_codes_" + size_name, n, 8.0 * n, [&] {
    totals.clear();
    if (is_few) few_codes<<<132 * 2, 1024>>>(codes, x, n, totals, groups);
    else many_codes<<<blocks(n), BLOCK>>>(codes, x, n, totals);
  });
  digest.assign(1021, 0);
  int code = 0;
  for (const Totals& group : totals.to_host()) digest[code++ % 1021] += group.sum % 1009 + group.count;
  checksum("group_codes_" + size_name, digest);
}

int main() {
  const int n = size(1 << 26, 51200);
  Buffer<u32> x(n);
  draw<<<RESIDENT, BLOCK>>>(x, n, 2, 10000, false);
  group_by(n, x, "1k", 1000), group_by(n, x, "100k", 100000), group_by(n, x, "10m", size(10000000, 200000));

  const u32 bounds[] = {300000, 20000, 800000, 7, 100000, 60000}, limits[] = {5, 5, 10};
  const u32 firsts[] = {0, 300000, 320000, 1120000};
  Buffer<u32> sales(6 * size_t(n)), keys(firsts[3]), classes(firsts[3]);
  Buffer<uint2> slots(firsts[3]);
  Buffer<u64> profits(CELLS);
  Map maps[3];
  for (int c = 0; c < 6; ++c) draw<<<RESIDENT, BLOCK>>>(sales + c * size_t(n), n, 20 + c, bounds[c], c < 3);
  for (int d = 0; d < 3; ++d) {
    make_dimension_keys<<<RESIDENT, BLOCK>>>(keys + firsts[d], bounds[d]);
    draw<<<RESIDENT, BLOCK>>>(classes + firsts[d], bounds[d], 10 + d, 25, false);
    maps[d] = {slots + firsts[d], bounds[d]};
  }
  measure("star_join", n, 4.0 * n, [&] {
    slots.clear(), profits.clear();
    for (int d = 0; d < 3; ++d) build<<<blocks(bounds[d]), BLOCK>>>(keys + firsts[d], classes + firsts[d], limits[d],
        maps[d]);
    probe<<<RESIDENT, BLOCK>>>(sales, n, maps[0], maps[1], maps[2], profits);
  });
  checksum("star_join", reinterpret_cast<const long long*>(profits.to_host().data()), CELLS);
}
