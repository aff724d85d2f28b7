// A thread hashes a leaf or a pair, with the rounds unrolled in registers so that the padding's schedule is constant.
// Each wide level is a launch, and one block finishes the top of the tree in shared memory.
#include "../../harness.cuh"

constexpr int LEAF_WORDS = 32, THREADS = 128;

struct alignas(16) Digest {
  u32 words[8];
};

__device__ __forceinline__ u32 rotate(u32 word, int by) { return __funnelshift_r(word, word, by); }

__device__ __forceinline__ void compress(Digest& state, u32 (&schedule)[16]) {
  constexpr u32 ROUND_CONSTANTS[64] = {
      0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
      0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
      0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
      0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
      0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
      0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
      0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
      0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
  };
  u32 a = state.words[0], b = state.words[1], c = state.words[2], d = state.words[3];
  u32 e = state.words[4], f = state.words[5], g = state.words[6], h = state.words[7];
#pragma unroll
  for (int round = 0; round < 64; ++round) {
    if (round >= 16) {
      const u32 early = schedule[(round + 1) % 16], late = schedule[(round + 14) % 16];
      schedule[round % 16] += (rotate(early, 7) ^ rotate(early, 18) ^ early >> 3) + schedule[(round + 9) % 16] +
                              (rotate(late, 17) ^ rotate(late, 19) ^ late >> 10);
    }
    const u32 e_mix = rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25);
    const u32 a_mix = rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22), majority = (a & b) ^ (a & c) ^ (b & c);
    const u32 common = h + e_mix + ((e & f) ^ (~e & g)) + (ROUND_CONSTANTS[round] + schedule[round % 16]);
    h = g, g = f, f = e, e = d + common, d = c, c = b, b = a, a = common + a_mix + majority;
  }
  state.words[0] += a, state.words[1] += b, state.words[2] += c, state.words[3] += d;
  state.words[4] += e, state.words[5] += f, state.words[6] += g, state.words[7] += h;
}

// The message is of whole blocks, each of which is as long as two digests.
template <int MESSAGE_BLOCKS>
__device__ __forceinline__ Digest sha256(const Digest* message) {
  Digest state = {{0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
#pragma unroll 1
  for (int block = 0; block < MESSAGE_BLOCKS; ++block) {
    const Digest left = message[2 * block], right = message[2 * block + 1];
    u32 schedule[16];
#pragma unroll
    for (int word = 0; word < 8; ++word) schedule[word] = left.words[word], schedule[8 + word] = right.words[word];
    compress(state, schedule);
  }
  u32 padding[16] = {1u << 31};
  padding[15] = 512 * MESSAGE_BLOCKS;
  compress(state, padding);
  return state;
}

__device__ __forceinline__ Digest parent_of(const Digest* level, int nodes, int parent) {
  return 2 * parent + 1 < nodes ? sha256<1>(level + 2 * parent) : level[2 * parent];
}

__global__ void hash_leaves(const Digest* __restrict__ leaves, int count, Digest* __restrict__ digests) {
  const int leaf = thread_index();
  if (leaf < count) digests[leaf] = sha256<LEAF_WORDS / 16>(leaves + leaf * (LEAF_WORDS / 8));
}

__global__ void hash_level(const Digest* __restrict__ level, int nodes, Digest* __restrict__ parents) {
  const int parent = thread_index();
  if (2 * parent < nodes) parents[parent] = parent_of(level, nodes, parent);
}

__global__ void hash_top(const Digest* level, int nodes, Digest* root) {
  __shared__ Digest levels[2][2 * THREADS];
  const int parent = threadIdx.x;
  for (int node = parent; node < nodes; node += THREADS) levels[0][node] = level[node];
  int side = 0;
  for (; nodes > 1; nodes = (nodes + 1) / 2, side ^= 1) {
    __syncthreads();
    if (2 * parent < nodes) levels[side ^ 1][parent] = parent_of(levels[side], nodes, parent);
  }
  if (parent == 0) *root = levels[side][0];
}

int main() {
  const int leaves = size(3000000, 2731);
  std::vector<u32> host_words(size_t(leaves) * LEAF_WORDS);
  for (size_t at = 0; at < host_words.size(); ++at) host_words[at] = u32(bits(1, at));
  Buffer<u32> words(host_words);
  Buffer<Digest> even_levels(leaves), odd_levels((leaves + 1) / 2), root(1);
  const auto grid = [](int threads) { return (threads + THREADS - 1) / THREADS; };
  Digest host_root;
  measure("draft_merkle_tree", leaves, 4.0 * words.len, [&] {
    Digest *level = even_levels, *parents = odd_levels;
    hash_leaves<<<grid(leaves), THREADS>>>(reinterpret_cast<const Digest*>(words.items), leaves, level);
    int nodes = leaves;
    for (; nodes > 2 * THREADS; nodes = (nodes + 1) / 2) {
      hash_level<<<grid((nodes + 1) / 2), THREADS>>>(level, nodes, parents);
      std::swap(level, parents);
    }
    hash_top<<<1, THREADS>>>(level, nodes, root);
    host_root = read(root.items);
  });
  std::vector<u8> answer;
  for (int byte = 0; byte < 32; ++byte) answer.push_back(u8(host_root.words[byte / 4] >> (24 - 8 * (byte % 4))));
  checksum("draft_merkle_tree", answer);
}
