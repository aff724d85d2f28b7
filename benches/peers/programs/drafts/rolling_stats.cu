// A block walks one series in tiles through shared memory. A thread does seven neighbouring windows, which share the
// summary of their common prices. A scan of maxima across the block gives the peaks for the drawdown.
#include "../../harness.cuh"

// An odd number of windows for each thread avoids bank conflicts.
constexpr int WINDOW = 50, THREADS = 128, RUN = 7, TILE = THREADS * RUN, WARPS = THREADS / 32;

// The sums are of differences from a nearby price, which keeps them accurate.
struct Summary {
  float sum = 0, squares = 0, minimum = INFINITY, maximum = -INFINITY;

  __device__ void add(float price, float pivot) {
    sum += price - pivot;
    squares += (price - pivot) * (price - pivot);
    minimum = fminf(minimum, price);
    maximum = fmaxf(maximum, price);
  }
};

__global__ void roll(const float* __restrict__ prices, int length, float* means, float* deviations, float* minima,
                     float* maxima, float* drawdowns) {
  __shared__ float tile[TILE + THREADS], results[4][TILE], warp_peaks[WARPS], warp_ratios[WARPS];
  const int windows = length - WINDOW + 1, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const float *series = prices + size_t(blockIdx.x) * length, *own = tile + RUN * threadIdx.x;
  float earlier_peak = 0, least_ratio = 1;
  for (int first = 0; first < length; first += TILE) {
    // Repeats of the last price do not change the drawdown.
#pragma unroll
    for (int k = 0; k <= RUN; ++k) {
      const int at = k * THREADS + threadIdx.x;
      if (at < TILE + WINDOW - 1) tile[at] = series[min(first + at, length - 1)];
    }
    __syncthreads();

    const float pivot = own[WINDOW / 2];
    Summary heads[RUN], tail;
#pragma unroll
    for (int at = RUN - 1; at < WINDOW; ++at) heads[RUN - 1].add(own[at], pivot);
#pragma unroll
    for (int k = RUN - 2; k >= 0; --k) {
      heads[k] = heads[k + 1];
      heads[k].add(own[k], pivot);
    }
    float run_prices[RUN], peak = 0;
#pragma unroll
    for (int k = 0; k < RUN; ++k) {
      if (k > 0) tail.add(own[WINDOW - 1 + k], pivot);
      const float sum = heads[k].sum + tail.sum, squares = heads[k].squares + tail.squares;
      const float shift = sum * (1.0f / WINDOW);
      const int at = RUN * threadIdx.x + k;
      results[0][at] = pivot + shift;
      results[1][at] = sqrtf(fmaxf(squares - sum * shift, 0.0f) * (1.0f / (WINDOW - 1)));
      results[2][at] = fminf(heads[k].minimum, tail.minimum);
      results[3][at] = fmaxf(heads[k].maximum, tail.maximum);
      run_prices[k] = own[k];
      peak = fmaxf(peak, run_prices[k]);
    }
    for (int step = 1; step < 32; step *= 2) peak = fmaxf(peak, __shfl_up_sync(WARP, peak, step));
    if (lane == 31) warp_peaks[warp] = peak;
    peak = __shfl_up_sync(WARP, peak, 1);
    if (lane == 0) peak = 0;
    __syncthreads();

#pragma unroll
    for (int other = 0; other < WARPS; ++other) {
      if (other == warp) peak = fmaxf(peak, earlier_peak);
      earlier_peak = fmaxf(earlier_peak, warp_peaks[other]);
    }
#pragma unroll
    for (int k = 0; k < RUN; ++k) {
      peak = fmaxf(peak, run_prices[k]);
      least_ratio = fminf(least_ratio, __fdividef(run_prices[k], peak));
      const int at = k * THREADS + threadIdx.x;
      if (first + at >= windows) continue;
      const size_t window = size_t(blockIdx.x) * windows + first + at;
      means[window] = results[0][at];
      deviations[window] = results[1][at];
      minima[window] = results[2][at];
      maxima[window] = results[3][at];
    }
  }
  for (int step = 16; step; step /= 2) least_ratio = fminf(least_ratio, __shfl_xor_sync(WARP, least_ratio, step));
  if (lane == 0) warp_ratios[warp] = least_ratio;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int other = 1; other < WARPS; ++other) least_ratio = fminf(least_ratio, warp_ratios[other]);
  drawdowns[blockIdx.x] = 1 - least_ratio;
}

int main() {
  const int series = size(8000, 11), length = size(5000, 1823), windows = length - WINDOW + 1, total = series * windows;
  std::vector<float> host_prices(series * length);
  for (int one = 0; one < series; ++one) {
    const float volatility = 0.01f + 0.03f * unit(2, one);
    float price = 20.0f + 180.0f * unit(1, one);
    for (int at = one * length; at < (one + 1) * length; ++at) {
      host_prices[at] = price *= 1.0f + volatility * (unit(3, at) - 0.5f);
    }
  }
  Buffer<float> prices(host_prices), means(total), deviations(total), minima(total), maxima(total), drawdowns(series);
  measure("draft_rolling_stats", prices.len, 4.0 * prices.len + 16.0 * total,
          [&] { roll<<<series, THREADS>>>(prices, length, means, deviations, minima, maxima, drawdowns); });
  const std::vector<float> host[] = {means.to_host(), deviations.to_host(), minima.to_host(), maxima.to_host()};
  std::vector<double> answer;
  for (int at = 0; at < total; at += 13) {
    const double price = host_prices[at / windows * length + at % windows];
    answer.insert(answer.end(), {host[0][at] - price, double(host[1][at]), price - host[2][at], host[3][at] - price});
  }
  for (const float drawdown : drawdowns.to_host()) answer.push_back(100.0 * drawdown);
  checksum("draft_rolling_stats", answer);
}
