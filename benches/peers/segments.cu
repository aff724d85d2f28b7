// CUB's offsets have 4 bytes. The plain kernels' have 8, as ours do.
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#if CUB_VERSION >= 300600
#include <cub/device/device_segmented_scan.cuh>
#endif

#include <numeric>

#include "harness.cuh"

// Whether these sums of all items, which are uniform in (0, 1), add up.
bool add_up(const float* sums, int len, int items) {
  const auto host = download(sums, len);
  return std::abs(std::accumulate(host.begin(), host.end(), 0.0) / items - 0.5) < 1e-3;
}

template <class Length>
int* cut(Row& row, int& segments, Length length) {
  std::vector<int> offsets{0};
  while (offsets.back() < row.n) offsets.push_back(std::min(row.n, offsets.back() + length(offsets.size())));
  segments = int(offsets.size()) - 1;
  return row.upload(offsets);
}

template <class Length>
void sum(Row row, Length length) {
  int segments;
  int* offsets = cut(row, segments, length);
  float *x = row.random<float>(row.n, 1, Fraction{}), *sums = row.zeros<float>(segments);
  row.cub("cub", 4.0 * row.n + 8.0 * segments,
          CUB_CALL(cub::DeviceSegmentedReduce::Sum, x, sums, segments, offsets, offsets + 1));
  row.expect(add_up(sums, segments, row.n));
  row.answer(sums, segments);
}

// The offsets of the row's number of segments, of 1 to `longest` items each.
u64* random_offsets(Row& row, u32 longest) {
  u64* offsets = row.random<u64>(row.n + 1, 1, OneTo{longest});
  row.with_scratch(CUB_CALL(cub::DeviceScan::ExclusiveSum, offsets, offsets, row.n + 1))();
  return offsets;
}

// A thread for each segment suits only short ones.
void sum_short(Row row, u32 longest) {
  const u64* offsets = random_offsets(row, longest);
  const int items = read(offsets + row.n);
  float *x = row.random<float>(items, 2, Fraction{}), *sums = row.zeros<float>(row.n);
  const auto add = [=] __device__(int segment) {
    float sum = 0;
    for (u64 i = offsets[segment], end = offsets[segment + 1]; i < end; ++i) sum += x[i];
    sums[segment] = sum;
  };
  row.events("kernel", 4.0 * items + 12.0 * row.n, [&] { each_index(row.n, add); });
  row.answer(sums, row.n);
}

void csr_loop(Row row, u32 longest) {
  const u64* offsets = random_offsets(row, longest);
  const int n = row.n, entries = read(offsets + n), mean = (longest + 1) / 2;
  u32* columns = row.zeros<u32>(entries);
  each_index(entries, [=] __device__(int entry) { columns[entry] = (entry / mean + bits(2, entry) % 1024) % n; });
  float *values = row.random<float>(entries, 3, Fraction{}), *x = row.random<float>(n, 4, Fraction{});
  float* y = row.zeros<float>(n);
  const auto dot = [=] __device__(int line) {
    float sum = 0;
    for (u64 entry = offsets[line], end = offsets[line + 1]; entry < end; ++entry) {
      sum += values[entry] * x[columns[entry]];
    }
    y[line] = sum;
  };
  row.events("kernel", 8.0 * entries + 16.0 * n, [&] { each_index(n, dot); });
  row.answer(y, n);
}

#if CUB_VERSION >= 300600
void sum_chunks(Row row, int length) {
  const int chunks = row.n / length;
  float *x = row.random<float>(row.n, 1, Fraction{}), *sums = row.zeros<float>(chunks);
  row.cub("cub", 4.0 * (row.n + chunks), CUB_CALL(cub::DeviceSegmentedReduce::Sum, x, sums, chunks, length));
  row.expect(add_up(sums, chunks, row.n));
  row.answer(sums, chunks);
}

void scan(Row row, int length) {
  int segments;
  int* offsets = cut(row, segments, [=](size_t) { return length; });
  int *x = row.random<int>(row.n, 1, OneTo{7}), *y = row.zeros<int>(row.n);
  row.cub("cub", 8.0 * row.n + 4.0 * segments,
          CUB_CALL(cub::DeviceSegmentedScan::InclusiveSegmentedSum, x, y, offsets, offsets + 1, i64{segments}));
  row.expect(count_where(row.n, [=] __device__(int i) { return y[i] != (i % length ? y[i - 1] : 0) + x[i]; }) == 0);
}
#endif

int main() {
  sum_short({"segments.sum_f32_len1", 1 << 26}, 1);
  sum_short({"segments.sum_f32_len1to4", 1 << 25}, 4);
  sum({"segments.sum_f32_len16", LONG}, [](size_t) { return 16; });
  sum({"segments.sum_f32_len1024", LONG}, [](size_t) { return 1024; });
  sum({"segments.sum_f32_powerlaw", LONG},
      [](size_t segment) { return int(std::min(std::pow(double(Fraction{}(bits(2, segment))), -1 / 0.7), 0x1p20)); });
  csr_loop({"segments.csr_loop_f32_len1to15", 1 << 23}, 15);
  csr_loop({"segments.csr_loop_f32_len1to63", 1 << 21}, 63);
#if CUB_VERSION >= 300600
  for (const int length : {16, 1024, 1 << 20}) {
    sum_chunks({"segments.chunks_sum_f32_len" + std::to_string(length), LONG}, length);
  }
  for (const int length : {16, 1024, 1 << 16}) scan({"segments.scan_i32_len" + std::to_string(length), LONG}, length);
#endif
}
