// CUDA's accurate math functions throughout: no fast-math flag and no intrinsics. Each n fills whole blocks.
#include "../harness.cuh"

constexpr float INTEREST = 0.02f, VOLATILITY = 0.3f, SOFTENING = 1e-4f;
constexpr int PATH_STEPS = 64, ORBIT_STEPS = 10000, ORBIT_BLOCK = 128;

__device__ float normal_cdf(float x) {
  const float t = 1 / (fabsf(x) * 0.2316419f + 1);
  const float series = t * ((((1.3302745f * t - 1.821256f) * t + 1.7814779f) * t - 0.35656378f) * t + 0.31938153f);
  const float tail = 0.3989423f * expf(-0.5f * x * x) * series;
  return x > 0 ? 1 - tail : tail;
}

__device__ void call_and_put(float spot, float strike, float years, float& call, float& put) {
  const float spread = VOLATILITY * sqrtf(years), discounted = strike * expf(-INTEREST * years);
  const float d = (logf(spot / strike) + (INTEREST + 0.5f * VOLATILITY * VOLATILITY) * years) / spread;
  call = spot * normal_cdf(d) - discounted * normal_cdf(d - spread);
  put = call - spot + discounted;
}

__global__ void black_scholes(const float4* spots, const float4* strikes, const float4* terms, float4* calls,
                              float4* puts) {
  const int i = thread_index();
  const float4 spot = spots[i], strike = strikes[i], years = terms[i];
  float4 call, put;
  call_and_put(spot.x, strike.x, years.x, call.x, put.x);
  call_and_put(spot.y, strike.y, years.y, call.y, put.y);
  call_and_put(spot.z, strike.z, years.z, call.z, put.z);
  call_and_put(spot.w, strike.w, years.w, call.w, put.w);
  calls[i] = call, puts[i] = put;
}

// Philox4x32-10: block `number` of a stream.
__device__ uint4 philox(u32 seed, u32 stream, u32 number) {
  uint4 words = {number, 0, stream, 0};
#pragma unroll
  for (u32 round = 0; round < 10; ++round) {
    const u64 first = words.x * 0xD2511F53ull, second = words.z * 0xCD9E8D57ull;
    words = {u32(second >> 32) ^ words.y ^ (seed + round * 0x9E3779B9u), u32(second),
             u32(first >> 32) ^ words.w ^ (round * 0xBB67AE85u), u32(first)};
  }
  return words;
}

__global__ void monte_carlo(u32 seed, double* payoffs) {
  const float step = 1.0f / PATH_STEPS, spread = VOLATILITY * sqrtf(step);
  const float drift = (INTEREST - 0.5f * VOLATILITY * VOLATILITY) * step;
  float price = 1, total = 0;
  const auto two_steps = [&](u32 first, u32 second) {
    const float radius = sqrtf(-2 * logf(1 - float(first >> 8) * 0x1p-24f));
    float sin, cos;
    sincospif(float(second >> 8) * 0x1p-23f, &sin, &cos);
    total += price *= expf(spread * (radius * sin) + drift);
    total += price *= expf(spread * (radius * cos) + drift);
  };
  for (int number = 0; number < PATH_STEPS / 4; ++number) {
    const uint4 words = philox(seed, thread_index(), number);
    two_steps(words.x, words.y), two_steps(words.z, words.w);
  }
  block_add(fmaxf(total * step - 1, 0), payoffs);
}

__global__ void __launch_bounds__(BLOCK) n_body(const float4* bodies, int n, float* pulls) {
  __shared__ float4 tile[BLOCK];
  const int i = thread_index();
  const float4 body = bodies[i];
  float x = 0, y = 0, z = 0;
  for (int first = 0; first < n; first += BLOCK) {
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
#pragma unroll 32
    for (int j = 0; j < BLOCK; ++j) {
      const float4 other = tile[j];
      const float dx = other.x - body.x, dy = other.y - body.y, dz = other.z - body.z;
      const float inverse = rsqrtf(fmaf(dz, dz, fmaf(dy, dy, fmaf(dx, dx, SOFTENING))));
      const float pull = other.w * inverse * inverse * inverse;
      x += dx * pull, y += dy * pull, z += dz * pull;
    }
    __syncthreads();
  }
  pulls[3 * i] = x, pulls[3 * i + 1] = y, pulls[3 * i + 2] = z;
}

__global__ void costly_sum(double* sum) {
  float x = unit(5, thread_index()), speed = 0, total = 0;
  for (int step = 0; step < ORBIT_STEPS; ++step) {
    speed = fmaf(x * fmaf(x, x, 1), -0.01f, speed);
    x = fmaf(speed, 0.01f, x);
    total = fmaf(x, x, total);
  }
  block_add(double(total) / ORBIT_STEPS, sum);
}

int main() {
  int n = size(1 << 26, 10240);
  Buffer<float> spots(n), strikes(n), terms(n), prices(2 * n);
  fill(spots, 1, 16, 16), fill(strikes, 2, 8, 32), fill(terms, 3, 0.25f, 2);
  measure("black_scholes", n, 20.0 * n, [&] {
    float4* calls = prices.quads();
    black_scholes<<<blocks(n / 4), BLOCK>>>(spots.quads(), strikes.quads(), terms.quads(), calls, calls + n / 4);
  });
  checksum("black_scholes", prices.to_host());

  Buffer<double> total(1);
  std::vector<double> answer;
  n = size(1 << 22, 2560);
  measure("monte_carlo", n, 0, [&] {
    total.clear();
    monte_carlo<<<blocks(n), BLOCK>>>(7, total);
    answer = total.to_host();
  });
  checksum("monte_carlo", answer);

  n = size(1 << 16, 768);
  Buffer<float> bodies(4 * n), pulls(3 * n);
  fill(bodies, 4);
  measure("n_body", n, 28.0 * n, [&] { n_body<<<blocks(n), BLOCK>>>(bodies.quads(), n, pulls); });
  checksum("n_body", pulls.to_host());

  n = size(1 << 14, 384);
  measure("costly_sum", n, 0, [&] {
    total.clear();
    costly_sum<<<n / ORBIT_BLOCK, ORBIT_BLOCK>>>(total);
    answer = total.to_host();
  });
  checksum("costly_sum", answer);
}
