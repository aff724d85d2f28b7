// Each block adds into its own grid in shared memory where that fits. The other variant adds straight into global
// memory.
#include "../harness.cuh"

__global__ void make_places(int n, int side, bool is_ordered, float2* places) {
  const int i = thread_index(), home = is_ordered ? i / (n / (side * side)) : 0, reach = is_ordered ? 2 : side;
  places[i] = {home % side + reach * unit(1, 2 * i), home / side + reach * unit(1, 2 * i + 1)};
}

template <class F>
__device__ void share(float2 place, F add) {
  const int x = place.x, y = place.y;
  const float right = place.x - x, up = place.y - y;
  add(x, y, (1 - right) * (1 - up)), add(x + 1, y, right * (1 - up));
  add(x, y + 1, (1 - right) * up), add(x + 1, y + 1, right * up);
}

__device__ int node(int x, int y, int side) { return (y & (side - 1)) * side + (x & (side - 1)); }

__global__ void deposit(const float2* places, int side, float* charges) {
  share(places[thread_index()], [&](int x, int y, float part) { atomicAdd(&charges[node(x, y, side)], part); });
}

__global__ void deposit_privately(int n, const float2* places, int side, float* charges) {
  extern __shared__ float own[];
  for (int i = threadIdx.x; i < side * side; i += blockDim.x) own[i] = 0;
  __syncthreads();
  for (int i = thread_index(); i < n; i += thread_count()) {
    share(places[i], [&](int x, int y, float part) { atomicAdd(&own[node(x, y, side)], part); });
  }
  __syncthreads();
  for (int i = threadIdx.x; i < side * side; i += blockDim.x) atomicAdd(&charges[i], own[i]);
}

// A block takes 4,096 adjacent particles, and keeps a window of the grid about the first. Strays go to global memory.
constexpr int RUN = 4096, WIDE = 144, HIGH = 8;
__global__ void deposit_by_windows(const float2* places, int side, float* charges) {
  __shared__ float own[HIGH * WIDE];
  places += blockIdx.x * RUN;
  const int left = int(places[0].x) - 3, top = int(places[0].y) - 3;
  for (int i = threadIdx.x; i < HIGH * WIDE; i += BLOCK) own[i] = 0;
  __syncthreads();
  // Lanes take particles of different cells, so that they seldom collide.
  for (int k = 0; k < RUN / BLOCK; ++k) {
    share(places[threadIdx.x * (RUN / BLOCK) + k], [&](int x, int y, float part) {
      if (u32(x - left) < WIDE && u32(y - top) < HIGH) {
        atomicAdd(&own[(y - top) * WIDE + x - left], part);
      } else {
        atomicAdd(&charges[node(x, y, side)], part);
      }
    });
  }
  __syncthreads();
  for (int i = threadIdx.x; i < HIGH * WIDE; i += BLOCK) {
    if (own[i] != 0) atomicAdd(&charges[node(left + i % WIDE, top + i / WIDE, side)], own[i]);
  }
}

int main() {
  const int n = size(1 << 25, 1 << 14);
  Buffer<float2> places(n);
  CHECK(cudaFuncSetAttribute(deposit_privately, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 16));
  for (const bool is_large : {false, true}) {
    const int side = is_large ? size(1024, 32) : size(128, 16);
    Buffer<float> charges(side * side);
    make_places<<<blocks(n), BLOCK>>>(n, side, is_large, places);
    for (const bool is_global : {false, true}) {
      const std::string name = std::string(is_large ? "pic_large" : "pic_small") + (is_global ? "@global" : "@shared");
      measure(name, n, 8.0 * n, [&] {
        charges.clear();
        if (is_global) {
          deposit<<<blocks(n), BLOCK>>>(places, side, charges);
        } else if (is_large) {
          deposit_by_windows<<<n / RUN, BLOCK>>>(places, side, charges);
        } else {
          deposit_privately<<<132 * 2, 1024, 4 * side * side>>>(n, places, side, charges);
        }
      });
      checksum(name, charges.to_host());
    }
  }
}
