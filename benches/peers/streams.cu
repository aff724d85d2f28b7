#include "harness.cuh"

void readers(Row row, int count, bool is_shared) {
  const int n = row.n;
  u32 steps = 1 << 14;
  std::vector<cudaStream_t> streams(count);
  std::vector<float4*> inputs, outputs;
  for (cudaStream_t& stream : streams) {
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    inputs.push_back(reinterpret_cast<float4*>(row.random<float>(4 * n, 1, Fraction{})));
    outputs.push_back(row.zeros<float4>(n));
  }
  const auto queue = [&](int lane) {
    float4 *x = inputs[is_shared ? 0 : lane], *out = outputs[lane];
    const auto map = [=] __device__(int i) {
      const float4 item = x[i];
      out[i] = {orbit(item.x, steps), orbit(item.y, steps), orbit(item.z, steps), orbit(item.w, steps)};
    };
    each_index(n, map, streams[lane]);
  };
  row.host("kernel", 32.0 * count * n, [&] {
    for (int lane = 0; lane < count; ++lane) queue(lane);
    for (cudaStream_t stream : streams) CHECK(cudaStreamSynchronize(stream));
  });
  row.answer(reinterpret_cast<Lanes<float, 4>*>(outputs.back()), n);
  for (cudaStream_t stream : streams) CHECK(cudaStreamDestroy(stream));
}

int main() {
  readers({"streams.8_read_one_vector", 1 << 12}, 8, true);
  readers({"streams.8_read_their_own", 1 << 12}, 8, false);
}
