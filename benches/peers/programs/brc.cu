// One kernel: a block stages a tile of text, lists its lines, and gives each a thread. Names are compared in full.
#include <array>
#include <map>

#include "../harness.cuh"

constexpr int TILE = 8192, SLACK = 64, NAME_WORDS = 6, SHARED_SLOTS = 1024;

// The readings are stored plus 1,000, so that zeros are the identity of `max` and of the negated `min`.
struct Slot {
  u32 owner, low, high;
  u64 count_and_sum;
};

// The name at `start`, padded with zeros. Gives its length.
__device__ int load_name(const u8* text, u32 start, u32 (&name)[NAME_WORDS]) {
  const u32* words = reinterpret_cast<const u32*>(text) + start / 4;
  int len = 4 * NAME_WORDS;
  u32 low = words[0];
#pragma unroll
  for (int i = 0; i < NAME_WORDS; ++i) {
    name[i] = 0;
    if (4 * i >= len) continue;
    const u32 high = words[i + 1], word = __funnelshift_r(low, high, 8 * start), ends = __vcmpeq4(word, 0x3B3B3B3B);
    name[i] = word & (ends - 1) & ~ends, low = high;
    if (ends) len = 4 * i + (__ffs(ends) - 1) / 8;
  }
  return len;
}

__device__ u32 find_slot(const u8* text, u32 start, const u32 (&name)[NAME_WORDS], Slot* slots, u32 room) {
  u32 hash = 0;
  for (u32 word : name) hash = (hash ^ hash >> 15 ^ word) * 0x9E3779B1;
  for (u32 slot = __umulhi(hash, room);; slot = (slot + 1) & (room - 1)) {
    u32 owner = slots[slot].owner, other[NAME_WORDS], difference = 0;
    if (!owner && !(owner = atomicCAS(&slots[slot].owner, 0, start + 1))) return slot;
    load_name(text, owner - 1, other);
    for (int i = 0; i < NAME_WORDS; ++i) difference |= name[i] ^ other[i];
    if (!difference) return slot;
  }
}

template <bool IS_SHARED>
__global__ void summarize(const u8* text, u32 len, Slot* slots, u32 room) {
  __shared__ uint4 quads[(TILE + SLACK) / 16];
  __shared__ unsigned short starts[TILE / 8];
  __shared__ u32 lines, stats[4][IS_SHARED ? SHARED_SLOTS : 1];
  const u8* tile = reinterpret_cast<u8*>(quads);
  if (IS_SHARED)
    for (int i = threadIdx.x; i < SHARED_SLOTS; i += BLOCK) stats[0][i] = stats[1][i] = stats[2][i] = stats[3][i] = 0;
  for (u32 first = blockIdx.x * TILE; first < len; first += gridDim.x * TILE) {
    if (threadIdx.x == 0) lines = first == 0, starts[0] = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < (TILE + SLACK) / 16; i += BLOCK) {
      const uint4 quad = quads[i] = __ldcs(reinterpret_cast<const uint4*>(text + first) + i);
      const auto ends = [](u32 word) { return (__vcmpeq4(word, 0x0A0A0A0A) & 0x08040201) * 0x01010101 >> 24; };
      u32 mask = i < TILE / 16 ? ends(quad.x) | ends(quad.y) << 4 | ends(quad.z) << 8 | ends(quad.w) << 12 : 0;
      for (u32 at = atomicAdd(&lines, __popc(mask)); mask; mask &= mask - 1) starts[at++] = 16 * i + __ffs(mask);
    }
    __syncthreads();
    for (u32 line = threadIdx.x; line - threadIdx.x < lines; line += BLOCK) {
      u32 start = starts[min(line, lines - 1)], name[NAME_WORDS];
      const u32 busy = __ballot_sync(WARP, line < lines && first + start < len);
      if (!(busy >> threadIdx.x % 32 & 1)) continue;
      const u8* at = tile + start + load_name(tile, start, name) + 1;
      const int sign = *at == '-' ? (++at, -1) : 1;
      const int size = at[1] == '.' ? 10 * at[0] + at[2] - 11 * '0' : 100 * at[0] + 10 * at[1] + at[3] - 111 * '0';
      const u32 value = 1000 + sign * size, slot = find_slot(text, first + start, name, slots, room);
      __syncwarp(busy);
      if constexpr (IS_SHARED) {
        if (stats[0][slot] < 2000 - value) atomicMax(&stats[0][slot], 2000 - value);
        if (stats[1][slot] < value) atomicMax(&stats[1][slot], value);
        atomicAdd(&stats[2][slot], 1), atomicAdd(&stats[3][slot], value);
      } else {
        if (__ldcg(&slots[slot].low) < 2000 - value) atomicMax(&slots[slot].low, 2000 - value);
        if (__ldcg(&slots[slot].high) < value) atomicMax(&slots[slot].high, value);
        atomicAdd(&slots[slot].count_and_sum, 1ull << 38 | value);
      }
    }
    __syncthreads();
  }
  for (int i = threadIdx.x; IS_SHARED && i < SHARED_SLOTS; i += BLOCK) {
    if (!stats[2][i]) continue;
    atomicMax(&slots[i].low, stats[0][i]), atomicMax(&slots[i].high, stats[1][i]);
    atomicAdd(&slots[i].count_and_sum, u64(stats[2][i]) << 38 | stats[3][i]);
  }
}

std::vector<u8> make_text(int n, int stations) {
  std::vector<std::string> names(stations), readings(1999);
  for (int station = 0; station < stations; ++station)
    for (u32 at = 0; at < 3 + below(2, station, 22); ++at) names[station] += 'a' + below(3, 32 * station + at, 26);
  for (int i = 0; i < 1999; ++i) {
    const int size = std::abs(i - 999);
    readings[i] = (i < 999 ? ";-" : ";") + std::to_string(size / 10) + "." + std::to_string(size % 10) + "\n";
  }
  std::string text;
  for (int row = 0; row < n; ++row) (text += names[below(1, row, stations)]) += readings[below(4, row, 1999)];
  text.append(TILE + SLACK, 0);
  return {text.begin(), text.end()};
}

int main() {
  const int n = size(1 << 25, 20000);
  for (const auto [stations, room] : {std::pair{413, SHARED_SLOTS}, {10000, 32768}}) {
    const auto host = make_text(n, stations);
    const u32 len = host.size() - TILE - SLACK;
    Buffer<u8> text(host);
    Buffer<Slot> slots(room);
    const std::string name = "brc_" + std::to_string(stations);
    std::vector<Slot> found;
    measure(name, n, len, [&] {
      slots.clear();
      const auto kernel = slots.len == SHARED_SLOTS ? summarize<true> : summarize<false>;
      kernel<<<132 * 6, BLOCK>>>(text, len, slots, slots.len);
      found = slots.to_host();
    });
    std::map<std::string, std::array<double, 4>> rows;
    for (const Slot& slot : found) {
      if (!slot.owner) continue;
      const double count = slot.count_and_sum >> 38, sum = slot.count_and_sum % (1ull << 38);
      const auto start = host.begin() + slot.owner - 1;
      rows[{start, std::find(start, host.end(), ';')}] = {1000.0 - slot.low, slot.high - 1000.0, count,
          sum - 1000 * count};
    }
    std::vector<double> numbers;
    for (const auto& row : rows) numbers.insert(numbers.end(), row.second.begin(), row.second.end());
    checksum(name, numbers);
  }
}
