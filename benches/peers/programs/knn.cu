// The fit gives each thread its own sums in shared memory. The search keeps a query's best, sorted, in a warp's lanes.
#include "../harness.cuh"

constexpr int DIMS = 8, CLASSES = 10, K = 10, MOMENTS = 2 * DIMS + 1, BATCH = 8, PER_WARP = 2;

struct alignas(16) Sample {
  float x[DIMS];
};

__global__ void make_samples(int n, Sample* samples, u8* classes) {
  for (int i = thread_index(); i < n; i += thread_count()) {
    classes[i] = below(1, i, CLASSES);
    for (int d = 0; d < DIMS; ++d) {
      samples[i].x[d] = 0.5f * unit(2, classes[i] * DIMS + d) + (1 << d % 3) * unit(3, i * DIMS + d);
    }
  }
}

// A thread sees one feature only. n is a multiple of BLOCK.
__global__ void __launch_bounds__(BLOCK) fit(int n, const float* features, const u8* classes, float* totals) {
  __shared__ float own[3][CLASSES][BLOCK];
  const int t = threadIdx.x;
  for (int c = 0; c < CLASSES; ++c) own[0][c][t] = own[1][c][t] = own[2][c][t] = 0;
  for (int first = blockIdx.x * BLOCK * BATCH + t; first < n * DIMS; first += thread_count() * BATCH) {
    float x[BATCH];
    int of[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; ++k)
      x[k] = features[first + k * BLOCK], of[k] = classes[first / DIMS + k * BLOCK / DIMS];
    int counted = 0;
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      own[0][of[k]][t] += x[k], own[1][of[k]][t] += x[k] * x[k];
      if (k == t % DIMS) counted = of[k];
    }
    own[2][counted][t] += 1;
  }
  __syncthreads();
  if (t >= CLASSES * MOMENTS) return;
  const int at = t % MOMENTS, kind = at / DIMS;
  float sum = 0;
  for (int other = at % DIMS; other < BLOCK; other += kind == 2 ? 1 : DIMS) sum += own[kind][t / MOMENTS][other];
  atomicAdd(&totals[t], sum);
}

// The queries fill whole blocks, and width is a multiple of 32.
__global__ void search(const Sample* __restrict__ queries, const Sample* __restrict__ known, int width, Sample weights,
                       float* distances, int* indices) {
  const int lane = threadIdx.x % 32, row = thread_index() / 32 * PER_WARP;
  Sample query[PER_WARP];
  float best[PER_WARP], worst[PER_WARP];
  int index[PER_WARP] = {};
  for (int q = 0; q < PER_WARP; ++q) query[q] = queries[row + q], best[q] = worst[q] = INFINITY;
  Sample coming = known[lane];
  for (int first = 0; first < width; first += 32) {
    const Sample other = coming;
    if (first + 32 < width) coming = known[first + 32 + lane];
#pragma unroll
    for (int q = 0; q < PER_WARP; ++q) {
      float distance = 0;
#pragma unroll
      for (int d = 0; d < DIMS; ++d) {
        const float gap = query[q].x[d] - other.x[d];
        distance = fmaf(weights.x[d] * gap, gap, distance);
      }
      for (u32 nearer = __ballot_sync(WARP, distance < worst[q]); nearer; nearer &= nearer - 1) {
        const int source = __ffs(nearer) - 1, index_before = __shfl_up_sync(WARP, index[q], 1);
        const float entrant = __shfl_sync(WARP, distance, source), before = __shfl_up_sync(WARP, best[q], 1);
        if (lane > 0 && entrant < before) {
          best[q] = before, index[q] = index_before;
        } else if (entrant < best[q]) {
          best[q] = entrant, index[q] = first + source;
        }
        worst[q] = __shfl_sync(WARP, best[q], K - 1);
      }
    }
  }
  if (lane >= K) return;
  for (int q = 0; q < PER_WARP; ++q)
    distances[(row + q) * K + lane] = best[q], indices[(row + q) * K + lane] = index[q];
}

int main() {
  const int n = size(1 << 24, 19712), rows = size(4096, 48), width = size(1 << 15, 2560);
  Buffer<Sample> samples(n + rows);
  Buffer<u8> classes(n + rows);
  Buffer<float> totals(CLASSES * MOMENTS), distances(rows * K);
  Buffer<int> indices(rows * K);
  make_samples<<<RESIDENT, BLOCK>>>(n + rows, samples, classes);
  std::vector<float> moments;
  measure("knn_fit", n, 33.0 * n, [&] {
    totals.clear();
    fit<<<132 * 6, BLOCK>>>(n, reinterpret_cast<const float*>(samples.items), classes, totals);
    moments = totals.to_host();
  });
  checksum("knn_fit", moments);

  Sample weights;
  for (int d = 0; d < DIMS; ++d) {
    float scatter = 0;
    for (int c = 0; c < CLASSES; ++c) {
      const float* total = &moments[c * MOMENTS];
      scatter += total[DIMS + d] - total[d] * total[d] / total[2 * DIMS];
    }
    weights.x[d] = n / scatter;
  }
  measure("knn_search", rows * width, 32.0 * (rows + width), [&] {
    search<<<blocks(rows / PER_WARP * 32), BLOCK>>>(samples + n, samples, width, weights, distances, indices);
  });
  checksum("knn_search", distances.to_host());
}
