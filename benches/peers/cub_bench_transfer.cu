// The bus's speed from pinned memory, and what cudaMemcpy makes of ordinary memory.
#include "bench.cuh"

int main() {
  const size_t bytes = 4ull * BIG;
  Buf<float> x(BIG);
  float* pinned;
  CK(cudaMallocHost(&pinned, bytes));
  std::fill(pinned, pinned + BIG, 2.5f);
  std::vector<float> pageable(BIG, 1.5f);
  const auto time = [&](const std::string& name, void* to, const void* from) {
    report(name, BIG, bytes, host_us(3, [&] { CK(cudaMemcpy(to, from, bytes, cudaMemcpyDefault)); }, [] {}));
  };
  time("host.upload_pinned_f32", x.p, pinned);
  time("host.download_pinned_f32", pinned, x.p);
  time("host.upload_f32", x.p, pageable.data());
  time("host.download_f32", pageable.data(), x.p);
  expect(std::all_of(pinned, pinned + BIG, [](float v) { return v == 2.5f; }), "host.download_pinned_f32");
  expect(x.first() == 1.5f && pageable.back() == 1.5f, "host.download_f32");
  CK(cudaFreeHost(pinned));
  return exit_status;
}
