// A thread filters a track with its matrices in registers, and loads its next readings while it works on these.
// In one variant CUB first sorts the tracks by length, so that a warp's tracks end together.
#include <cub/device/device_radix_sort.cuh>

#include "../../harness.cuh"

constexpr int THREADS = 128, AHEAD = 4, RESULTS = 9;

struct Model {
  float transition[4][4], noise[4][4], initial_variances[4];
};

struct Filter {
  float state[4] = {}, covariance[4][4] = {}, misfit = 0;

  // The covariance is symmetric, so only its upper half is worked out.
  __device__ __forceinline__ void step(const Model& model, float4 reading) {
    float predicted[4] = {}, half[4][4] = {}, prior[4][4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        predicted[i] += model.transition[i][k] * state[k];
#pragma unroll
        for (int j = 0; j < 4; ++j) half[i][j] += model.transition[i][k] * covariance[k][j];
      }
#pragma unroll
      for (int j = i; j < 4; ++j) {
        float sum = model.noise[i][j];
#pragma unroll
        for (int k = 0; k < 4; ++k) sum += half[i][k] * model.transition[j][k];
        prior[i][j] = prior[j][i] = sum;
      }
    }
    const float xx = prior[0][0] + reading.z, xy = prior[0][1], yy = prior[1][1] + reading.w;
    const float scale = __fdividef(1.0f, xx * yy - xy * xy);
    const float inverse_xx = yy * scale, inverse_xy = -xy * scale, inverse_yy = xx * scale;
    const float dx = reading.x - predicted[0], dy = reading.y - predicted[1];
    misfit += dx * (inverse_xx * dx + inverse_xy * dy) + dy * (inverse_xy * dx + inverse_yy * dy);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float x_gain = prior[i][0] * inverse_xx + prior[i][1] * inverse_xy;
      const float y_gain = prior[i][0] * inverse_xy + prior[i][1] * inverse_yy;
      state[i] = predicted[i] + x_gain * dx + y_gain * dy;
#pragma unroll
      for (int j = i; j < 4; ++j) {
        covariance[i][j] = covariance[j][i] = prior[i][j] - x_gain * prior[0][j] - y_gain * prior[1][j];
      }
    }
  }
};

// The longest tracks get the least keys.
__global__ void key_tracks(const int* starts, int tracks, u8* keys, int* indices) {
  const int track = thread_index();
  if (track >= tracks) return;
  keys[track] = 255 - min(starts[track + 1] - starts[track], 255);
  indices[track] = track;
}

// The tracks are taken in the given order, if there is one. None is empty.
__global__ void filter_tracks(const Model model, const int* starts, const float4* __restrict__ readings,
                              const int* order, int tracks, float* __restrict__ results) {
  if (thread_index() >= tracks) return;
  const int track = order ? order[thread_index()] : thread_index(), begin = starts[track], end = starts[track + 1];
  Filter filter;
#pragma unroll
  for (int i = 0; i < 4; ++i) filter.covariance[i][i] = model.initial_variances[i];
  float4 current[AHEAD], coming[AHEAD];
#pragma unroll
  for (int k = 0; k < AHEAD; ++k) coming[k] = readings[min(begin + k, end - 1)];
  for (int first = begin; first < end; first += AHEAD) {
#pragma unroll
    for (int k = 0; k < AHEAD; ++k) {
      current[k] = coming[k];
      if (first + AHEAD + k < end) coming[k] = readings[first + AHEAD + k];
    }
#pragma unroll
    for (int k = 0; k < AHEAD; ++k) {
      if (first + k < end) filter.step(model, current[k]);
    }
  }
  float* own = results + track * RESULTS;
#pragma unroll
  for (int i = 0; i < 4; ++i) own[i] = filter.state[i], own[4 + i] = filter.covariance[i][i];
  own[8] = filter.misfit;
}

std::vector<float4> make_readings(const std::vector<int>& starts) {
  std::vector<float4> readings(starts.back());
  const auto centred = [](u64 seed, u64 index) { return unit(seed, index) - 0.5f; };
  for (size_t track = 0; track + 1 < starts.size(); ++track) {
    float x = 20.0f * centred(3, track), y = 20.0f * centred(4, track);
    float2 speed = {centred(5, track), centred(6, track)};
    for (int at = starts[track]; at < starts[track + 1]; ++at) {
      x += speed.x, y += speed.y;
      speed = make_float2(speed.x - 0.02f * speed.y, speed.y + 0.02f * speed.x);
      const float x_spread = 0.5f + unit(7, at), y_spread = 0.5f + unit(8, at);
      const float x_error = 3.5f * x_spread * centred(9, at), y_error = 3.5f * y_spread * centred(10, at);
      readings[at] = {x + x_error, y + y_error, x_spread * x_spread, y_spread * y_spread};
    }
  }
  return readings;
}

int main() {
  const int tracks = size(500000, 1003);
  const Model model = {{{1, 0, 0.99f, -0.01f}, {0, 1, 0.01f, 0.99f}, {0, 0, 0.98f, -0.02f}, {0, 0, 0.02f, 0.98f}},
                       {{0.02f, 0, 0.03f, 0}, {0, 0.02f, 0, 0.03f}, {0.03f, 0, 0.06f, 0}, {0, 0.03f, 0, 0.06f}},
                       {30, 30, 1, 1}};
  std::vector<int> host_starts(tracks + 1);
  for (int track = 0; track < tracks; ++track) {
    host_starts[track + 1] = host_starts[track] + 5 + below(1, track, 1 + below(2, track, 200));
  }
  Buffer<int> starts(host_starts), indices(tracks), order(tracks);
  Buffer<float4> readings(make_readings(host_starts));
  Buffer<u8> keys(tracks), sorted_keys(tracks);
  Buffer<float> results(tracks * RESULTS);
  Row row("draft_kalman", tracks);
  auto sort = row.with_scratch(
      CUB_CALL(cub::DeviceRadixSort::SortPairs, keys.items, sorted_keys.items, indices.items, order.items, tracks));
  for (const bool is_sorted : {false, true}) {
    const char* name = is_sorted ? "draft_kalman@sorted" : "draft_kalman@direct";
    results.clear();
    measure(name, tracks, 16.0 * readings.len + 40.0 * tracks, [&] {
      if (is_sorted) {
        key_tracks<<<blocks(tracks), BLOCK>>>(starts, tracks, keys, indices);
        sort();
      }
      filter_tracks<<<(tracks + THREADS - 1) / THREADS, THREADS>>>(model, starts, readings,
                                                                   is_sorted ? order.items : nullptr, tracks, results);
    });
    checksum(name, results.to_host());
  }
}
