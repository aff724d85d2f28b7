// CUDA's own copies. Those to and from the host use pinned memory.
#include "harness.cuh"

void on_device(Row row) {
  const float* x = row.random<float>(row.n, 1, SignedFraction{});
  float* y = row.zeros<float>(row.n);
  row.events("cudaMemcpy", 8.0 * row.n, [&] { CHECK(cudaMemcpyAsync(y, x, 4ull * row.n, cudaMemcpyDeviceToDevice)); });
  row.expect(count_where(row.n, [=] __device__(int i) { return y[i] != x[i]; }) == 0);
}

void round_trip(Row down, Row up) {
  const size_t bytes = 4ull * down.n;
  const float* x = down.random<float>(down.n, 1, Fraction{});
  float *pinned, *y = up.zeros<float>(up.n);
  CHECK(cudaHostAlloc(&pinned, bytes, cudaHostAllocMapped));
  down.host("cudaMemcpy", bytes, [&] { CHECK(cudaMemcpy(pinned, x, bytes, cudaMemcpyDefault)); });
  up.host("cudaMemcpy", bytes, [&] { CHECK(cudaMemcpy(y, pinned, bytes, cudaMemcpyDefault)); });
  up.expect(count_where(up.n, [=] __device__(int i) { return y[i] != x[i]; }) == 0);
  CHECK(cudaFreeHost(pinned));
}

int main() {
  on_device({"copy.on_device_f32", LONG});
  round_trip({"copy.download_f32", LONG}, {"copy.upload_f32", LONG});
}
