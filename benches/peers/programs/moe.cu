// A warp picks a token's experts. Blocks count their picks by expert, so that the next kernel can place them in order.
// A block moves a token's row, 16 bytes a thread.
#include <cuda_bf16.h>

#include "../harness.cuh"

constexpr int EXPERTS = 64, TOKENS = 128;

struct alignas(16) Eight {
  __nv_bfloat16 of[8];
};

__global__ void make_logits(float* logits) {
  logits[thread_index()] = 4 * unit(1, thread_index()) + thread_index() % EXPERTS / 128.0f;
}
__global__ void make_rows(__nv_bfloat16* rows) {
  rows[thread_index()] = __float2bfloat16(unit(2, thread_index()) - 0.5f);
}

// A block of 32 warps takes TOKENS tokens. Logits are not negative, so their bits are in order.
__global__ void pick(const uint2* logits, u8* experts, float* gates, int* counts_by_block) {
  __shared__ int counts[EXPERTS];
  if (threadIdx.x < EXPERTS) counts[threadIdx.x] = 0;
  __syncthreads();
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int k = 0; k < TOKENS / 32; ++k) {
    const int token = blockIdx.x * TOKENS + 32 * k + threadIdx.x / 32;
    uint2 own = logits[token * 32 + lane];
    u32 best[2], expert[2];
    for (int rank = 0; rank < 2; ++rank) {
      best[rank] = __reduce_max_sync(WARP, max(own.x, own.y));
      expert[rank] = __reduce_min_sync(WARP, own.x == best[rank]   ? 2u * lane
                                             : own.y == best[rank] ? 2u * lane + 1
                                                                   : ~0u);
      if (expert[rank] == 2 * lane) own.x = 0;
      if (expert[rank] == 2 * lane + 1) own.y = 0;
    }
    if (lane >= 2) continue;
    const float lead = __uint_as_float(best[0]) - __uint_as_float(best[1]);
    gates[2 * token + lane] = 1 / (1 + expf(lane ? lead : -lead));
    atomicAdd(&counts[experts[2 * token + lane] = lane ? expert[1] : expert[0]], 1);
  }
  __syncthreads();
  if (threadIdx.x < EXPERTS) counts_by_block[blockIdx.x * EXPERTS + threadIdx.x] = counts[threadIdx.x];
}

// A thread for each pick of the same blocks.
__global__ void place(const u8* experts, const int* counts_by_block, int* pick_of_slot, int* slot_of_pick,
                      int* counts) {
  __shared__ int totals[EXPERTS], starts[EXPERTS], by_warp[2 * TOKENS / 32][EXPERTS];
  const int t = threadIdx.x, expert = experts[thread_index()];
  if (t < EXPERTS) totals[t] = starts[t] = 0;
  by_warp[t / 32][t % 32] = by_warp[t / 32][32 + t % 32] = 0;
  __syncthreads();
  int total = 0, before = 0;
#pragma unroll 8
  for (int block = t / EXPERTS; block < gridDim.x; block += 2 * TOKENS / EXPERTS) {
    const int count = counts_by_block[block * EXPERTS + t % EXPERTS];
    total += count, before += block < blockIdx.x ? count : 0;
  }
  atomicAdd(&totals[t % EXPERTS], total), atomicAdd(&starts[t % EXPERTS], before);
  const u32 alike = __match_any_sync(WARP, expert);
  by_warp[t / 32][expert] = __popc(alike);
  __syncthreads();
  int slot = starts[expert] + __popc(alike & ((1u << t % 32) - 1));
  for (int other = 0; other < expert; ++other) slot += totals[other];
  for (int warp = 0; warp < t / 32; ++warp) slot += by_warp[warp][expert];
  slot_of_pick[thread_index()] = slot, pick_of_slot[slot] = thread_index();
  if (thread_index() < EXPERTS) counts[t] = totals[t];
}

__global__ void permute(const Eight* __restrict__ rows, const int2* slots, int width, Eight* __restrict__ out) {
  const int2 to = slots[blockIdx.x];
  for (int i = threadIdx.x; i < width; i += BLOCK) {
    const Eight eight = rows[blockIdx.x * width + i];
    out[to.x * width + i] = eight, out[to.y * width + i] = eight;
  }
}

__global__ void combine(const Eight* __restrict__ rows, const int2* slots, const float2* gates, int width,
                        Eight* __restrict__ out) {
  const int2 from = slots[blockIdx.x];
  const float2 gate = gates[blockIdx.x];
  for (int i = threadIdx.x; i < width; i += BLOCK) {
    Eight a = rows[from.x * width + i];
    const Eight b = rows[from.y * width + i];
    for (int k = 0; k < 8; ++k) a.of[k] = __float2bfloat16(fmaf(gate.x, float(a.of[k]), gate.y * float(b.of[k])));
    out[blockIdx.x * width + i] = a;
  }
}

std::vector<float> widened(const Buffer<__nv_bfloat16>& rows) {
  const auto host = rows.to_host();
  return std::vector<float>(host.begin(), host.end());
}

int main() {
  const int tokens = size(1 << 14, 256), width = size(4096, 64), n = tokens * width;
  Buffer<float> logits(tokens * EXPERTS), gates(2 * tokens);
  Buffer<u8> experts(2 * tokens);
  Buffer<int> by_block(tokens / TOKENS * EXPERTS), order_and_counts(2 * tokens + EXPERTS), slots(2 * tokens);
  make_logits<<<blocks(logits.len), BLOCK>>>(logits);
  measure("moe_route", tokens, 4.0 * logits.len, [&] {
    pick<<<tokens / TOKENS, 1024>>>((uint2*)logits.items, experts, gates, by_block);
    place<<<tokens / TOKENS, 2 * TOKENS>>>(experts, by_block, order_and_counts, slots,
                                           order_and_counts.items + 2 * tokens);
  });
  checksum("moe_route", order_and_counts.to_host());

  Buffer<__nv_bfloat16> by_token(n), by_slot(2 * n);
  Eight *token_rows = (Eight*)by_token.items, *slot_rows = (Eight*)by_slot.items;
  make_rows<<<blocks(n), BLOCK>>>(by_token);
  measure("moe_permute", n, 6.0 * n,
          [&] { permute<<<tokens, BLOCK>>>(token_rows, (int2*)slots.items, width / 8, slot_rows); });
  checksum("moe_permute", widened(by_slot));
  make_rows<<<blocks(2 * n), BLOCK>>>(by_slot);
  measure("moe_combine", n, 6.0 * n, [&] {
    combine<<<tokens, BLOCK>>>(slot_rows, (int2*)slots.items, (float2*)gates.items, width / 8, token_rows);
  });
  checksum("moe_combine", widened(by_token));
}
