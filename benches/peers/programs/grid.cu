// Four cells a thread, one step of heat a kernel. A square's side is a multiple of 64, and a cube's of 16.
#include "../harness.cuh"

constexpr int STEPS = 10, TILE = 64, DEPTH = 16;
constexpr float RATE = 0.125f;

__device__ float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

// The next heat of the four cells at `at`, given the sum of their neighbours in other rows.
__device__ float4 relax(const float4* at, float4 u, float4 across, float neighbours, bool is_first, bool is_last) {
  const float left = is_first ? 0 : at[-1].w, right = is_last ? 0 : at[1].x;
  const auto next = [&](float own, float around) { return own + RATE * (around - neighbours * own); };
  return {is_first ? u.x : next(u.x, left + u.y + across.x), next(u.y, u.x + u.z + across.y),
          next(u.z, u.y + u.w + across.z), is_last ? u.w : next(u.w, u.z + right + across.w)};
}

__global__ void heat_2d(const float4* __restrict__ u, float4* __restrict__ out, int side) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, row = side / 4, i = y * row + x;
  if (x >= row) return;
  out[i] = y == 0 || y == side - 1 ? u[i] : relax(u + i, u[i], u[i - row] + u[i + row], 4, x == 0, x == row - 1);
}

// A thread climbs through DEPTH planes, and keeps the last two in registers.
__global__ void heat_3d(const float4* __restrict__ u, float4* __restrict__ out, int side) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, row = side / 4, plane = row * side;
  if (x >= row) return;
  int z = blockIdx.z * DEPTH, i = z * plane + y * row + x;
  float4 own = u[i], under = z ? u[i - plane] : own;
#pragma unroll 4
  for (int step = 0; step < DEPTH; ++step, ++z, i += plane) {
    const float4 over = z < side - 1 ? u[i + plane] : own;
    const bool is_border = y == 0 || y == side - 1 || z == 0 || z == side - 1;
    out[i] = is_border ? own : relax(u + i, own, u[i - row] + u[i + row] + under + over, 6, x == 0, x == row - 1);
    under = own, own = over;
  }
}

__global__ void transpose(const float* __restrict__ in, float* __restrict__ out, int side) {
  __shared__ float tile[TILE][TILE + 1];
  const int x = threadIdx.x % TILE, top = threadIdx.x / TILE, row = blockIdx.y * TILE, column = blockIdx.x * TILE;
#pragma unroll
  for (int y = 0; y < TILE; y += BLOCK / TILE) tile[top + y][x] = in[(row + top + y) * side + column + x];
  __syncthreads();
#pragma unroll
  for (int y = 0; y < TILE; y += BLOCK / TILE) out[(column + top + y) * side + row + x] = tile[x][top + y];
}

__global__ void column_sums(const float4* __restrict__ in, float4* sums, int side) {
  const int x = thread_index(), row = side / 4;
  if (x >= row) return;
  float4 sum = {};
#pragma unroll 8
  for (int y = 0; y < TILE; ++y) sum = sum + in[(blockIdx.y * TILE + y) * row + x];
  atomicAdd(&sums[x], sum);
}

template <class Kernel>
void flow(const char* name, Kernel kernel, const Buffer<float>& start, int side, int layers) {
  Buffer<float> even(start.len), odd(start.len);
  measure(name, start.len, 8.0 * STEPS * start.len, [&] {
    const float4* from = start.quads();
    for (int step = 1; step <= STEPS; ++step) {
      float4* to = (step % 2 ? odd : even).quads();
      kernel<<<dim3((side + 127) / 128, side / 8, layers), dim3(32, 8)>>>(from, to, side);
      from = to;
    }
  });
  checksum(name, (STEPS % 2 ? odd : even).to_host());
}

int main() {
  const int side = size(8192, 192), n = side * side, tiles = side / TILE, edge = size(512, 48);
  Buffer<float> square(n), turned(n), sums(side), cube(edge * edge * edge);
  fill(square, 1), fill(cube, 1);
  flow("heat_2d", heat_2d, square, side, 1);
  measure("transpose", n, 8.0 * n, [&] { transpose<<<dim3(tiles, tiles), BLOCK>>>(square, turned, side); });
  checksum("transpose", turned.to_host());
  measure("column_sums", n, 4.0 * n, [&] {
    sums.clear();
    column_sums<<<dim3(blocks(side / 4), tiles), BLOCK>>>(square.quads(), sums.quads(), side);
  });
  checksum("column_sums", sums.to_host());
  flow("heat_3d", heat_3d, cube, edge, edge / DEPTH);
}
