// Either pinned memory, in chunks on streams that overlap, or ordinary memory in one piece. Pinning is not timed.
#include "../harness.cuh"

constexpr int STREAMS = 4, CHUNKS = 64;

__global__ void tone(float* samples, int n) {
  for (int i = thread_index(); i < n; i += thread_count()) samples[i] = sqrtf(fmaf(samples[i], 3, 1));
}

int main() {
  const size_t n = size(1 << 29, 1 << 21);
  Buffer<float> samples(n);
  fill(samples, 1);
  std::vector<float> input = samples.to_host(), output(n);
  cudaStream_t streams[STREAMS];
  for (auto& stream : streams) CHECK(cudaStreamCreate(&stream));

  const auto run = [&](const char* name, const float* from, float* to, size_t chunk) {
    measure(name, n, 8.0 * n, [&] {
      for (size_t at = 0; at < n; at += chunk) {
        const cudaStream_t stream = streams[at / chunk % STREAMS];
        CHECK(cudaMemcpyAsync(samples + at, from + at, 4 * chunk, cudaMemcpyHostToDevice, stream));
        tone<<<RESIDENT, BLOCK, 0, stream>>>(samples + at, int(chunk));
        CHECK(cudaMemcpyAsync(to + at, samples + at, 4 * chunk, cudaMemcpyDeviceToHost, stream));
      }
    });
    checksum(name, to, n);
  };
  run("pipeline@pageable", input.data(), output.data(), n);

  float* pinned;
  CHECK(cudaMallocHost(&pinned, 8 * n));
  std::copy(input.begin(), input.end(), pinned);
  run("pipeline@pinned", pinned, pinned + n, n / CHUNKS);
}
