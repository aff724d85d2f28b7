// A block holds a row in registers. A thread runs down a channel, with its loads in batches and its states in
// registers.
#include <cuda_bf16.h>

#include "../harness.cuh"

constexpr int WIDTH = 4096, STATES = 16, BATCH = 16, LINES = 64;
constexpr float EPSILON = 1e-5f;

struct alignas(16) Eight {
  __nv_bfloat16 of[8];
};

__global__ void make_numbers(u64 seed, Eight* out) {
  for (int k = 0; k < 8; ++k) out[thread_index()].of[k] = __float2bfloat16(unit(seed, 8 * thread_index() + k) - 0.5f);
}

__global__ void __launch_bounds__(WIDTH / 8)
    quantize(const Eight* x, const Eight* residual, const Eight* weights, Eight* sums, u64* bytes, float* scales) {
  __shared__ float2 parts[WIDTH / 8 / 32];
  Eight own = x[thread_index()];
  const Eight other = residual[thread_index()], weight = weights[threadIdx.x];
  float y[8], squares = 0, peak = 0;
  for (int k = 0; k < 8; ++k) {
    const float sum = float(own.of[k]) + float(other.of[k]);
    own.of[k] = __float2bfloat16(sum), y[k] = sum * float(weight.of[k]);
    squares += sum * sum, peak = fmaxf(peak, fabsf(y[k]));
  }
  sums[thread_index()] = own;
  squares = warp_sum(squares), peak = __uint_as_float(__reduce_max_sync(WARP, __float_as_uint(peak)));
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = {squares, peak};
  __syncthreads();
  squares = 0;
  for (const float2 part : parts) squares += part.x, peak = fmaxf(peak, part.y);
  const float factor = 127 / peak;
  u64 packed = 0;
  for (int k = 0; k < 8; ++k) packed |= u64(__float2int_rn(y[k] * factor) & 255) << 8 * k;
  bytes[thread_index()] = packed;
  if (threadIdx.x == 0) scales[blockIdx.x] = peak / 127 * rsqrtf(squares / WIDTH + EPSILON);
}

__global__ void restore(const __nv_bfloat16* sums, const signed char* bytes, const float* scales, float* out) {
  out[thread_index()] = float(sums[thread_index()]) + bytes[thread_index()] * scales[thread_index() / WIDTH];
}

__global__ void recurrence(int time, const float* __restrict__ gates, const float* __restrict__ x,
                           float* __restrict__ out) {
  const int channels = thread_count();
  float h = 0;
  for (int t = 0, at = blockIdx.y * time * channels + thread_index(); t < time; t += BATCH) {
    float2 next[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; ++k) next[k] = {gates[at + k * channels], x[at + k * channels]};
#pragma unroll
    for (int k = 0; k < BATCH; ++k, at += channels) out[at] = h = fmaf(next[k].x, h, next[k].y);
  }
}

// The block shares a batch of tokens' ins and outs.
__global__ void __launch_bounds__(LINES)
    selective_scan(int time, const float* __restrict__ x, const float* __restrict__ steps, const float* decays,
                   const float4* __restrict__ ins, const float4* __restrict__ outs, float* __restrict__ y) {
  static_assert(BATCH * STATES == 4 * LINES);
  __shared__ __align__(16) float in[BATCH][STATES], out[BATCH][STATES];
  const int channels = thread_count();
  float decay[STATES], h[STATES] = {};
  for (int s = 0; s < STATES; ++s) decay[s] = decays[thread_index() * STATES + s];
  for (int token = blockIdx.y * time; token < (blockIdx.y + 1) * time; token += BATCH) {
    const int at = token * channels + thread_index();
    float2 next[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; ++k) next[k] = {steps[at + k * channels], x[at + k * channels]};
    __syncthreads();
    ((float4*)in)[threadIdx.x] = ins[token * STATES / 4 + threadIdx.x];
    ((float4*)out)[threadIdx.x] = outs[token * STATES / 4 + threadIdx.x];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      float sum = 0;
#pragma unroll
      for (int s = 0; s < STATES; ++s) {
        float kept;
        asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(kept) : "f"(next[k].x * decay[s]));
        h[s] = fmaf(kept, h[s], next[k].x * next[k].y * in[k][s]), sum = fmaf(h[s], out[k][s], sum);
      }
      y[at + k * channels] = sum;
    }
  }
}

int main() {
  const int rows = size(1 << 14, 6), cells = rows * WIDTH;
  Buffer<Eight> input(cells / 8), residual(cells / 8), weights(WIDTH / 8), sums(cells / 8);
  Buffer<u64> bytes(cells / 8);
  Buffer<float> scales(rows), restored(cells);
  make_numbers<<<blocks(cells / 8), BLOCK>>>(1, input);
  make_numbers<<<blocks(cells / 8), BLOCK>>>(2, residual);
  make_numbers<<<blocks(WIDTH / 8), BLOCK>>>(3, weights);
  measure("rms_quantize", cells, 7.0 * cells,
          [&] { quantize<<<rows, WIDTH / 8>>>(input, residual, weights, sums, bytes, scales); });
  restore<<<blocks(cells), BLOCK>>>((__nv_bfloat16*)sums.items, (signed char*)bytes.items, scales, restored);
  checksum("rms_quantize", restored.to_host());

  const int batch = size(16, 2), time = size(2048, 64), channels = size(2048, 128), n = batch * time * channels;
  Buffer<float> x(n), steps(n), y(n), decays(channels * STATES), ins(batch * time * STATES), outs(ins.len);
  fill(x, 4), fill(steps, 5), fill(decays, 6, 0, -1), fill(ins, 7), fill(outs, 8);
  const dim3 grid(channels / LINES, batch);
  measure("recurrence", n, 12.0 * n, [&] { recurrence<<<grid, LINES>>>(time, steps, x, y); });
  checksum("recurrence", y.to_host());
  measure("selective_scan", n, 12.0 * n,
          [&] { selective_scan<<<grid, LINES>>>(time, x, steps, decays, ins.quads(), outs.quads(), y); });
  checksum("selective_scan", y.to_host());
}
