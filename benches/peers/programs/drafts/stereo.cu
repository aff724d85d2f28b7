// A warp slides down a strip 16 pixels wide. A lane has four disparities, whose column sums are packed in bytes, and a
// warp reduction picks the best. The costs that leave the window are kept in shared memory or worked out again.
#include "../../harness.cuh"

constexpr int DISPARITIES = 128, CENSUS_RADIUS = 2, RADIUS = 4, WINDOW = 2 * RADIUS + 1;
constexpr int STRIP = 16, COLUMNS = STRIP + 2 * RADIUS, BAND = 72, MARGIN = DISPARITIES + RADIUS, CENSUS_RUN = 8;

// A census image has MARGIN more columns on the left, and RADIUS more rows above. A thread does a run of one column.
__global__ void take_census(const u8* left, const u8* right, int width, int height, int pitch, u32* left_census,
                            u32* right_census) {
  constexpr int SIDE = 2 * CENSUS_RADIUS + 1;
  const u8* image = blockIdx.z ? right : left;
  u32* census = blockIdx.z ? right_census : left_census;
  const int column = thread_index(), first_row = blockIdx.y * CENSUS_RUN;
  if (column >= pitch) return;
  int pixels[CENSUS_RUN + SIDE - 1][SIDE];
#pragma unroll
  for (int down = 0; down < CENSUS_RUN + SIDE - 1; ++down) {
    const u8* line = image + min(max(first_row + down - RADIUS - CENSUS_RADIUS, 0), height - 1) * width;
#pragma unroll
    for (int k = 0; k < SIDE; ++k) pixels[down][k] = line[min(max(column + k - MARGIN - CENSUS_RADIUS, 0), width - 1)];
  }
#pragma unroll
  for (int down = 0; down < CENSUS_RUN; ++down) {
    const int centre = pixels[down + CENSUS_RADIUS][CENSUS_RADIUS];
    u32 darker = 0;
#pragma unroll
    for (int k = 0; k < SIDE * SIDE; ++k) {
      darker = __funnelshift_l(pixels[down + k / SIDE][k % SIDE] - centre, darker, 1);
    }
    if (first_row + down < height + 2 * RADIUS) census[(first_row + down) * pitch + column] = darker;
  }
}

template <int N>
__device__ __forceinline__ void load_words(const u32* from, u32 (&words)[N]) {
#pragma unroll
  for (int at = 0; at < N; at += 4) {
    const uint4 quad = __ldg(reinterpret_cast<const uint4*>(from + at));
    words[at] = quad.x, words[at + 1] = quad.y, words[at + 2] = quad.z, words[at + 3] = quad.w;
  }
}

// These censuses of one row give a lane its costs. The right ones start four columns before its lowest disparity's.
struct RowCensus {
  u32 left[COLUMNS], right[COLUMNS + 4];

  __device__ __forceinline__ void load(const u32* left_census, const u32* right_census, int start) {
    load_words(left_census + start, left);
    load_words(right_census + start - 4 * int(threadIdx.x) - 4, right);
  }

  __device__ __forceinline__ u32 packed_costs(int column) const {
    u32 costs = 0;
#pragma unroll
    for (int k = 0; k < 4; ++k) costs += u32(__popc(left[column] ^ right[column + 4 - k])) << 8 * k;
    return costs;
  }
};

template <bool KEEPS_COSTS>
__global__ void __launch_bounds__(32) match(const u32* left_census, const u32* right_census, int width, int height,
                                            int pitch, u8* disparities) {
  __shared__ u32 kept[KEEPS_COSTS ? WINDOW - 1 : 1][KEEPS_COSTS ? COLUMNS : 1][32];
  const int lane = threadIdx.x, first_x = blockIdx.x * STRIP, first_y = blockIdx.y * BAND;
  const int rows = min(BAND, height - first_y) + WINDOW - 1, start = first_y * pitch + first_x + DISPARITIES;
  u32 column_sums[COLUMNS] = {};
  for (int row = 0; row < rows; ++row) {
    RowCensus census;
    u32 costs[COLUMNS];
    census.load(left_census, right_census, start + row * pitch);
#pragma unroll
    for (int column = 0; column < COLUMNS; ++column) column_sums[column] += costs[column] = census.packed_costs(column);
    if (row >= WINDOW - 1) {
      // The sums of disparities 0 and 2 share one word, and those of 1 and 3 another. A key is a sum above a disparity.
      u32 evens = 0, odds = 0, own_best = 0;
#pragma unroll
      for (int column = 0; column < COLUMNS; ++column) {
        evens += column_sums[column] & 0x00FF00FF;
        odds += __byte_perm(column_sums[column], 0, 0x4341);
        if (column < WINDOW - 1) continue;
        const u32 low_key = min((evens << 16) + 4 * lane, (odds << 16) + (4 * lane + 1));
        const u32 high_key = min((evens & 0xFFFF0000) | (4 * lane + 2), (odds & 0xFFFF0000) | (4 * lane + 3));
        const u32 best = __reduce_min_sync(WARP, min(low_key, high_key));
        const int x = column - (WINDOW - 1);
        if (lane == x) own_best = best;
        evens -= column_sums[x] & 0x00FF00FF;
        odds -= __byte_perm(column_sums[x], 0, 0x4341);
      }
      const int top_row = row - (WINDOW - 1);
      if (lane < min(STRIP, width - first_x)) disparities[(first_y + top_row) * width + first_x + lane] = u8(own_best);
      if constexpr (!KEEPS_COSTS) census.load(left_census, right_census, start + top_row * pitch);
#pragma unroll
      for (int column = 0; column < COLUMNS; ++column) {
        if constexpr (KEEPS_COSTS) column_sums[column] -= kept[row % (WINDOW - 1)][column][lane];
        else column_sums[column] -= census.packed_costs(column);
      }
    }
    if constexpr (KEEPS_COSTS) {
#pragma unroll
      for (int column = 0; column < COLUMNS; ++column) kept[row % (WINDOW - 1)][column][lane] = costs[column];
    }
  }
}

int main() {
  const int width = size(3840, 203), height = size(2160, 83), pixels = width * height;
  std::vector<u8> host_left(pixels), host_right(pixels);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      host_right[y * width + x] = below(1, y / 3 * width + x / 3, 128) + below(2, y * width + x, 64);
      const int disparity = below(3, y / 37 * width + x / 53, DISPARITIES - 8) + (x + y) / 16 % 9;
      host_left[y * width + x] = host_right[y * width + std::max(x - disparity, 0)] + below(4, y * width + x, 64);
    }
  }
  const int strips = (width + STRIP - 1) / STRIP, pitch = MARGIN + strips * STRIP + RADIUS, rows = height + 2 * RADIUS;
  const dim3 census_grid(blocks(pitch), (rows + CENSUS_RUN - 1) / CENSUS_RUN, 2);
  const dim3 match_grid(strips, (height + BAND - 1) / BAND);
  Buffer<u8> left(host_left), right(host_right), disparities(pixels);
  Buffer<u32> left_census(pitch * rows), right_census(pitch * rows);
  for (const bool keeps_costs : {false, true}) {
    const char* name = keeps_costs ? "draft_stereo@kept" : "draft_stereo@recomputed";
    const auto kernel = keeps_costs ? match<true> : match<false>;
    disparities.clear();
    measure(name, pixels, 3.0 * pixels, [&] {
      take_census<<<census_grid, BLOCK>>>(left, right, width, height, pitch, left_census, right_census);
      kernel<<<match_grid, 32>>>(left_census, right_census, width, height, pitch, disparities);
    });
    checksum(name, disparities.to_host());
  }
}
