#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>

#include "harness.cuh"

int count_runs(const int* keys, int n) {
  return count_where(n, [=] __device__(int i) { return keys[i] == i + 1; });
}

void sum(Row row, u32 mean) {
  int* keys = row.runs(1, mean);
  const int runs = count_runs(keys, row.n);
  float *x = row.random<float>(row.n, 2, Fraction{}), *sums = row.zeros<float>(runs);
  int *unique = row.zeros<int>(runs), *count = row.zeros<int>(1);
  row.cub("cub", 8.0 * (row.n + runs),
          CUB_CALL(cub::DeviceReduce::ReduceByKey, keys, unique, x, sums, count, cuda::std::plus<>{}, row.n));
  row.expect(read(count) == runs);
  row.answer(sums, runs);
}

void lengths(Row row) {
  int* keys = row.runs(1, 100);
  const int runs = count_runs(keys, row.n);
  int *unique = row.zeros<int>(runs), *lengths = row.zeros<int>(runs), *count = row.zeros<int>(1);
  row.cub("cub", 4.0 * row.n + 8.0 * runs,
          CUB_CALL(cub::DeviceRunLengthEncode::Encode, keys, unique, lengths, count, row.n));
  row.expect(read(count) == runs);
}

void exclusive_scan(Row row) {
  int *keys = row.runs(2, 100), *x = row.random<int>(row.n, 3, OneTo{7}), *y = row.zeros<int>(row.n);
  row.cub("cub", 12.0 * row.n, CUB_CALL(cub::DeviceScan::ExclusiveSumByKey, keys, x, y, row.n));
  const auto is_wrong = [=] __device__(int i) {
    return y[i] != (i && keys[i] == keys[i - 1] ? y[i - 1] + x[i - 1] : 0);
  };
  row.expect(count_where(row.n, is_wrong) == 0);
}

int main() {
  sum({"runs.sum_f32_len1", 1 << 26}, 1);
  sum({"runs.sum_f32_mean2", 1 << 26}, 2);
  sum({"runs.sum_f32_mean100", LONG}, 100);
  lengths({"runs.lengths_mean100", LONG});
  exclusive_scan({"runs.exclusive_scan_i32_mean100", LONG});
}
