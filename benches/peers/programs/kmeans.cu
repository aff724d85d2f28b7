// One kernel a round finds each point's cluster and adds the point to it, in shared memory.
#include "../harness.cuh"

constexpr int DIMS = 8, CLUSTERS = 16, ROUNDS = 20, SUMS = CLUSTERS * DIMS, WARPS = BLOCK / 32;

__constant__ float known[SUMS];

__global__ void make_points(float* points) {
  const int i = thread_index();
  points[i] = unit(2, below(1, i / DIMS, CLUSTERS) * DIMS + i % DIMS) + 0.5f * unit(3, i);
}

// With PRIVATE, each lane has one sum of its own for each cluster, and adds one coordinate of every fourth point of
// its warp. Otherwise a warp's lanes share their sums, through atomics. n is a multiple of 32.
template <bool PRIVATE>
__global__ void __launch_bounds__(BLOCK) assign(const float* __restrict__ points, int n, float* sums, int* counts) {
  __shared__ float own[WARPS][CLUSTERS][32];
  __shared__ int members[CLUSTERS];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  for (int c = 0; c < CLUSTERS; ++c) own[warp][c][lane] = 0;
  if (threadIdx.x < CLUSTERS) members[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread_index(); i < n; i += thread_count()) {
    const float4 a = reinterpret_cast<const float4*>(points)[2 * i],
                 b = reinterpret_cast<const float4*>(points)[2 * i + 1];
    const float x[DIMS] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
    float least = INFINITY;
    int best = 0;
#pragma unroll
    for (int c = 0; c < CLUSTERS; ++c) {
      float distance = 0;
#pragma unroll
      for (int d = 0; d < DIMS; ++d) {
        const float gap = x[d] - known[c * DIMS + d];
        distance = fmaf(gap, gap, distance);
      }
      if (distance < least) least = distance, best = c;
    }
    atomicAdd(&members[best], 1);
#pragma unroll
    for (int d = 0; d < DIMS; ++d) {
      if (PRIVATE) {
        own[warp][__shfl_sync(WARP, best, 4 * d + lane / DIMS)][lane] += points[(i - lane) * DIMS + 32 * d + lane];
      } else {
        atomicAdd(&own[warp][best][best % 4 * DIMS + d], x[d]);
      }
    }
  }
  __syncthreads();
  if (threadIdx.x < CLUSTERS) atomicAdd(&counts[threadIdx.x], members[threadIdx.x]);
  if (threadIdx.x >= SUMS) return;
  float sum = 0;
  for (int w = 0; w < WARPS; ++w) {
    for (int at = threadIdx.x % DIMS; at < 32; at += DIMS) sum += own[w][threadIdx.x / DIMS][at];
  }
  atomicAdd(&sums[threadIdx.x], sum);
}

__global__ void move_centroids(float* centroids, float* sums, int* counts) {
  const int i = threadIdx.x, count = counts[i / DIMS];
  if (count) centroids[i] = sums[i] / count;
  __syncthreads();
  sums[i] = 0, counts[i / DIMS] = 0;
}

template <bool PRIVATE>
void run(const char* name, const Buffer<float>& points, int n) {
  Buffer<float> centroids(SUMS), sums(SUMS);
  Buffer<int> counts(CLUSTERS);
  std::vector<float> answer;
  int per_processor = 0;
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, assign<PRIVATE>, BLOCK, 0));
  measure(name, n, 4.0 * ROUNDS * DIMS * n, [&] {
    sums.clear(), counts.clear();
    CHECK(cudaMemcpyAsync(centroids, points, sizeof known, cudaMemcpyDeviceToDevice));
    for (int round = 0; round < ROUNDS; ++round) {
      CHECK(cudaMemcpyToSymbolAsync(known, centroids, sizeof known, 0, cudaMemcpyDeviceToDevice));
      assign<PRIVATE><<<std::min(blocks(n), 132 * per_processor), BLOCK>>>(points, n, sums, counts);
      move_centroids<<<1, SUMS>>>(centroids, sums, counts);
    }
    answer = centroids.to_host();
  });
  checksum(name, answer);
}

int main() {
  const int n = size(1 << 22, 19712);
  Buffer<float> points(n * DIMS);
  make_points<<<blocks(points.len), BLOCK>>>(points);
  run<false>("kmeans@atomics", points, n);
  run<true>("kmeans@private", points, n);
}
