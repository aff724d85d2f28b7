// A thread convolves a patch in registers, from loads of four pixels. The histogram has a copy for each lane.
#include "../harness.cuh"

template <int N>
struct Taps {
  float of[N];
  explicit Taps(u64 seed) {
    for (int i = 0; i < N; ++i) of[i] = (0.5f + unit(seed, i)) / N;
  }
};

__global__ void make_image(int width, u8* bytes) {
  const int i = thread_index();
  for (int c = 0; c < 4; ++c)
    bytes[4 * i + c] = 40 + (i % width + 2 * (i / width)) / 64 % 100 + 10 * c + below(1, 4 * i + c, 32);
}

// The taps reach UP rows and LEFT columns. A thread makes ROWS rows of four pixels. Patches divide the image.
template <int UP, int LEFT, int ROWS>
__global__ void convolve(const uint4* __restrict__ image, int height, int quads,
                         Taps<(2 * UP + 1) * (2 * LEFT + 1)> taps, uint4* __restrict__ out) {
  constexpr int REACH = (LEFT + 3) / 4;
  const int quad = blockIdx.x * 32 + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
  float sums[ROWS][4][4] = {};
#pragma unroll
  for (int y = -UP; y < ROWS + UP; ++y) {
    const uint4* row = image + min(max(top + y, 0), height - 1) * quads;
#pragma unroll
    for (int q = -REACH; q <= REACH; ++q) {
      uint4 v = row[min(max(quad + q, 0), quads - 1)];
      if (q < 0 && quad + q < 0) v.y = v.z = v.w = v.x;
      if (q > 0 && quad + q >= quads) v.x = v.y = v.z = v.w;
      const u32 pixels[4] = {v.x, v.y, v.z, v.w};
#pragma unroll
      for (int k = 0; k < 16; ++k) {
        const float level = pixels[k / 4] >> k % 4 * 8 & 255;
#pragma unroll
        for (int o = 0; o < 4 * ROWS; ++o) {
          const int dy = y - o / 4 + UP, dx = 4 * q + k / 4 - o % 4 + LEFT;
          if (dy < 0 || dy > 2 * UP || dx < 0 || dx > 2 * LEFT) continue;
          sums[o / 4][o % 4][k % 4] = fmaf(taps.of[dy * (2 * LEFT + 1) + dx], level, sums[o / 4][o % 4][k % 4]);
        }
      }
    }
  }
#pragma unroll
  for (int y = 0; y < ROWS; ++y) {
    u32 pixels[4] = {};
#pragma unroll
    for (int k = 0; k < 16; ++k) pixels[k / 4] |= min(u32(sums[y][k / 4][k % 4] + 0.5f), 255u) << k % 4 * 8;
    out[(top + y) * quads + quad] = {pixels[0], pixels[1], pixels[2], pixels[3]};
  }
}

__global__ void count(int quads, const uint4* image, u32* counts) {
  __shared__ u32 own[256][32];
  for (int i = threadIdx.x; i < 256 * 32; i += blockDim.x) own[i / 32][i % 32] = 0;
  __syncthreads();
  for (int i = thread_index(); i < quads; i += thread_count()) {
    const uint4 v = image[i];
    const u32 pixels[4] = {v.x, v.y, v.z, v.w};
    for (u32 pixel : pixels) atomicAdd(&own[__dp4a(pixel, 29u << 16 | 150u << 8 | 77u, 0u) >> 8][threadIdx.x % 32], 1);
  }
  __syncthreads();
  if (threadIdx.x >= 256) return;
  u32 sum = 0;
  for (int copy = 0; copy < 32; ++copy) sum += own[threadIdx.x][(copy + threadIdx.x) % 32];
  atomicAdd(&counts[threadIdx.x], sum);
}

__global__ void make_levels(int n, const u32* counts, u8* levels) {
  u64 darker = 0;
  for (int level = 0; level <= threadIdx.x; ++level) darker += counts[level];
  levels[threadIdx.x] = 255 * darker / n;
}

__global__ void map_levels(const uint4* image, const u8* __restrict__ levels, uint4* out) {
  const auto of = [&](u32 p) {
    return levels[p & 255] | levels[p >> 8 & 255] << 8 | levels[p >> 16 & 255] << 16 | (p & 0xFF000000);
  };
  const uint4 v = image[thread_index()];
  out[thread_index()] = {of(v.x), of(v.y), of(v.z), of(v.w)};
}

int main() {
  const int height = size(4096, 64), width = size(8192, 256), n = height * width, quads = width / 4;
  Buffer<u8> bytes(4 * n), between(4 * n), answer(4 * n), levels(256);
  Buffer<u32> counts(256);
  uint4 *image = (uint4*)bytes.items, *across = (uint4*)between.items, *out = (uint4*)answer.items;
  make_image<<<blocks(n), BLOCK>>>(width, bytes);
  const dim3 block(32, 4);
  const auto grid = [&](int rows) { return dim3(quads / 32, height / rows / 4); };
  const Taps<25> square(2);
  const Taps<17> line(3);
  measure("image_5x5", n, 8.0 * n, [&] { convolve<2, 2, 4><<<grid(4), block>>>(image, height, quads, square, out); });
  checksum("image_5x5", answer.to_host());
  measure("image_blur", n, 8.0 * n, [&] {
    convolve<0, 8, 1><<<grid(1), block>>>(image, height, quads, line, across);
    convolve<8, 0, 8><<<grid(8), block>>>(across, height, quads, line, out);
  });
  checksum("image_blur", answer.to_host());
  measure("image_equalise", n, 12.0 * n, [&] {
    counts.clear();
    count<<<132 * 2, 1024>>>(n / 4, image, counts);
    make_levels<<<1, 256>>>(n, counts, levels);
    map_levels<<<blocks(n / 4), BLOCK>>>(image, levels, out);
  });
  checksum("image_equalise", answer.to_host());
}
