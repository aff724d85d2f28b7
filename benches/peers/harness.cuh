// Inputs, timing and answers for every peer, as in benches/harness/. Memory is allocated before the clock starts.
#pragma once
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <string>
#include <utility>
#include <vector>

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

// The length of most rows, and the lengths at which the cost of a call shows.
constexpr int LONG = 1 << 28;
constexpr int SHORT_LENGTHS[] = {1000, 1 << 16, 1 << 20};

// The size to time, or with SMALL=1 the size at which ours are checked against serial code.
inline int size(int full, int small) {
  const char* value = std::getenv("SMALL");
  return value && std::string(value) == "1" ? small : full;
}

#define CHECK(...) check((__VA_ARGS__), __FILE__, __LINE__)
inline void check(cudaError_t error, const char* file, int line) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "# CUDA ERROR %s:%d: %s\n", file, line, cudaGetErrorString(error));
  std::exit(2);
}

// Memory

template <class T>
std::vector<T> download(const T* items, size_t len) {
  std::vector<T> host(len);
  CHECK(cudaMemcpy(host.data(), items, len * sizeof(T), cudaMemcpyDeviceToHost));
  return host;
}

template <class T>
T read(const T* item) {
  return download(item, 1)[0];
}

template <class T>
struct Buffer {
  T* items = nullptr;
  size_t len;
  explicit Buffer(size_t len) : len(len) { CHECK(cudaMalloc(&items, len * sizeof(T))); }
  explicit Buffer(const std::vector<T>& host) : Buffer(host.size()) {
    CHECK(cudaMemcpy(items, host.data(), len * sizeof(T), cudaMemcpyHostToDevice));
  }
  Buffer(const Buffer&) = delete;
  ~Buffer() { cudaFree(items); }
  operator T*() const { return items; }
  float4* quads() const { return reinterpret_cast<float4*>(items); }
  void clear(cudaStream_t stream = nullptr) { CHECK(cudaMemsetAsync(items, 0, len * sizeof(T), stream)); }
  std::vector<T> to_host() const { return download(items, len); }
};

// An item of several numbers, with the alignment of one.
template <class T, int N>
struct Lanes {
  T lanes[N];
};

// Kernels

// Threads in a block, blocks of a kernel that strides over its input, and a whole warp's mask.
constexpr int BLOCK = 256, RESIDENT = 132 * 8;
constexpr u32 WARP = ~0u;

inline int blocks(size_t threads) { return int((threads + BLOCK - 1) / BLOCK); }
__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int thread_count() { return gridDim.x * blockDim.x; }

inline int multiprocessors() {
  int count;
  CHECK(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
  return count;
}

template <class F>
__global__ void each_index_kernel(int n, F f) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) f(i);
}
// Queues f(i), with a thread for each i.
template <class F>
void each_index(int n, F f, cudaStream_t stream = nullptr) {
  each_index_kernel<<<blocks(n), BLOCK, 0, stream>>>(n, f);
}

template <class T, class F>
__global__ void each_item_kernel(const T* x, F f) {
  const int first = blockIdx.x * 4 * BLOCK + threadIdx.x;
  T items[4];
  for (int k = 0; k < 4; ++k) items[k] = x[first + BLOCK * k];
  for (int k = 0; k < 4; ++k) f(first + BLOCK * k, items[k]);
}
// Queues f(i, x[i]), with four loads in flight for each thread. n is a multiple of 1024.
template <class T, class F>
void each_item(const T* x, int n, F f) {
  each_item_kernel<<<n / (4 * BLOCK), BLOCK>>>(x, f);
}

template <class T>
__device__ T warp_sum(T value) {
  for (int step = 16; step; step /= 2) value += __shfl_xor_sync(WARP, value, step);
  return value;
}

// Adds each thread's value to the total, with one atomic for the block.
__device__ inline void block_add(double value, double* total) {
  __shared__ double parts[32];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x < 32) value = warp_sum(threadIdx.x < blockDim.x / 32 ? parts[threadIdx.x] : 0.0);
  if (threadIdx.x == 0) atomicAdd(total, value);
}

// A chain of dependent multiply-adds, which stays between -0.75 and 1.5.
__device__ inline float orbit(float x, u32 steps) {
  for (u32 step = 0; step < steps; ++step) x = fmaf(x, -x, 1.5f);
  return x;
}

// Inputs, which equal ours bit for bit

// Counter-based random bits, by SplitMix64's mixing function.
__host__ __device__ inline u64 bits(u64 seed, u64 index) {
  u64 z = ((seed << 40) + index + 1) * 0x9E3779B97F4A7C15ull;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ull;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBull;
  return z ^ (z >> 31);
}
__host__ __device__ inline u32 below(u64 seed, u64 index, u64 bound) { return (bits(seed, index) >> 32) * bound >> 32; }
__host__ __device__ inline float unit(u64 seed, u64 index) { return float(bits(seed, index) >> 40) * 0x1p-24f; }

// Each of these makes an item of random bits.
struct LowBits {
  __host__ __device__ u64 operator()(u64 bits) const { return bits; }
};
struct Fraction {
  __host__ __device__ float operator()(u64 bits) const { return (float(bits >> 41) + 0.5f) * 0x1p-23f; }
};
struct SignedFraction {
  __host__ __device__ float operator()(u64 bits) const { return 2.0f * Fraction{}(bits) - 1.0f; }
};
struct OneTo {
  u32 top;
  __host__ __device__ u32 operator()(u64 bits) const { return 1 + u32(bits) % top; }
};

template <class T, class F>
__global__ void fill_random(T* items, int n, u64 seed, F item) {
  for (int i = thread_index(); i < n; i += thread_count()) items[i] = T(item(bits(seed, i)));
}

__global__ void fill_uniform(float* items, int n, u64 seed, float low, float width) {
  for (int i = thread_index(); i < n; i += thread_count()) items[i] = low + width * unit(seed, i);
}
inline void fill(Buffer<float>& buffer, u64 seed, float low = 0, float width = 1) {
  fill_uniform<<<RESIDENT, BLOCK>>>(buffer, int(buffer.len), seed, low, width);
}

// Rising keys, in runs of geometrically distributed length. A key is one more than the index of its run's start.
__global__ void fill_runs(int* keys, int n, u64 seed, u32 mean) {
  for (int i = thread_index(); i < n; i += thread_count()) {
    int start = i;
    while (start > 0 && u32(bits(seed, start)) % mean) --start;
    keys[i] = start + 1;
  }
}

// Timing

inline cudaEvent_t new_event() {
  cudaEvent_t event;
  CHECK(cudaEventCreate(&event));
  return event;
}

// Each clock gives the microseconds of one call, from an idle GPU. This one counts the launch's latency, but no wait.
template <class F>
double between_events(F call) {
  static const cudaEvent_t begin = new_event(), end = new_event();
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaEventRecord(begin));
  call();
  CHECK(cudaEventRecord(end));
  CHECK(cudaEventSynchronize(end));
  float millis;
  CHECK(cudaEventElapsedTime(&millis, begin, end));
  return millis * 1e3;
}

// `call` must wait for its work.
template <class F>
double by_host_clock(F call) {
  CHECK(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  call();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

inline void wait_for_stream() { CHECK(cudaStreamSynchronize(nullptr)); }

// Keeps the GPU busy until its clocks are up, once in each program.
inline void bring_clocks_up() {
  static bool are_up = false;
  if (std::exchange(are_up, true)) return;
  Buffer<u32> busy(size(1 << 28, 1));
  for (int round = 0; round < 600; ++round) busy.clear();
  CHECK(cudaDeviceSynchronize());
}

// Prints the median of the microseconds that `once` returns. `bytes` is the least that any method must move.
//
// Three runs warm up. Then come 21, or 101 up to 2^20 items. A slow row stops after three runs and half a second.
template <class F>
void report_median(const std::string& name, size_t n, double bytes, F once) {
  bring_clocks_up();
  for (int run = 0; run < size(3, 1); ++run) once();
  const size_t fewest = size(3, 1), most = size(n <= 1 << 20 ? 101 : 21, 1);
  const auto stop = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  std::vector<double> times;
  while (times.size() < fewest || (times.size() < most && std::chrono::steady_clock::now() < stop)) {
    times.push_back(once());
    CHECK(cudaGetLastError());
  }
  std::sort(times.begin(), times.end());
  const double micros = times[times.size() / 2];
  std::printf("%s\t%zu\t%.2f\t%.2f\n", name.c_str(), n, micros, bytes / micros * 1e-3);
  std::fflush(stdout);
}

// Times `run` and the wait for its work, by the host's clock.
template <class F>
void report_waited(const std::string& name, size_t n, double bytes, F run) {
  const auto waited = [&] {
    run();
    CHECK(cudaDeviceSynchronize());
  };
  report_median(name, n, bytes, [&] { return by_host_clock(waited); });
}

// Answers

template <class T>
double magnitude(T number) {
  return std::fabs(double(number));
}
template <class T, int N>
double magnitude(const Lanes<T, N>& item) {
  double sum = 0;
  for (const T number : item.lanes) sum += magnitude(number);
  return sum;
}

// Prints a sum that depends on the order of the items. compare.py holds it against ours for the last row of this name.
template <class T>
void report_answer(const std::string& name, const T* items, size_t len) {
  double sum = 0;
  for (size_t i = 0; i < len; ++i) sum += magnitude(items[i]) * double(1 + i % 251);
  std::printf("# answer\t%s\t%.17g\n", name.c_str(), sum);
  std::fflush(stdout);
}

template <class F>
__global__ void count_kernel(int n, F is_counted, int* total) {
  int count = 0;
  for (int i = thread_index(); i < n; i += thread_count()) count += is_counted(i) ? 1 : 0;
  if (count) atomicAdd(total, count);
}
// How many of the indices below n pass the test.
template <class F>
int count_where(int n, F is_counted) {
  Buffer<int> total(std::vector<int>{0});
  count_kernel<<<RESIDENT, BLOCK>>>(n, is_counted, total.items);
  CHECK(cudaGetLastError());
  return read(total.items);
}

template <class T>
struct FallsAfter {
  const T* items;
  __device__ bool operator()(int i) const { return items[i + 1] < items[i]; }
};
// Whether the items never fall, and are not all the same.
template <class T>
bool rises(const T* items, int n) {
  return count_where(n - 1, FallsAfter<T>{items}) == 0 && read(items) < read(items + n - 1);
}

// Whole programs, whose rows are named `program.CASE`

template <class F>
void measure(const std::string& name, size_t n, double bytes, F run) {
  report_waited("program." + name, n, bytes, run);
}

template <class T>
void checksum(const std::string& name, const T* items, size_t len) {
  report_answer("program." + name, items, len);
}
template <class T>
void checksum(const std::string& name, const std::vector<T>& items) {
  checksum(name, items.data(), items.size());
}

// Algorithms

// Wraps a call of CUB's for `Row::cub`, which supplies its first two arguments.
#define CUB_CALL(function, ...) \
  [&](void* scratch, size_t& scratch_bytes) { return function(scratch, scratch_bytes, __VA_ARGS__); }

// One row of a benchmark, which owns its memory. Each way to do its work is a variant, and the fastest one counts.
//
// Start a variant's name with `cub` or `thrust` if it is that library's, which puts the row in CUB's table.
struct Row {
  const std::string name;
  const int n;

  Row(std::string name, int n) : name(std::move(name)), n(n) {}

  template <class T>
  T* zeros(size_t len) {
    Buffer<u8>& buffer = buffers.emplace_back(std::max<size_t>(len * sizeof(T), 1));
    buffer.clear();
    return reinterpret_cast<T*>(buffer.items);
  }

  template <class T>
  T* upload(const std::vector<T>& host) {
    T* items = zeros<T>(host.size());
    CHECK(cudaMemcpy(items, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    return items;
  }

  // `item` of each of `len` random words.
  template <class T, class F = LowBits>
  T* random(int len, u64 seed, F item = {}) {
    T* items = zeros<T>(len);
    fill_random<<<RESIDENT, BLOCK>>>(items, len, seed, item);
    return items;
  }

  // The row's number of rising keys, in runs of this mean length.
  int* runs(u64 seed, u32 mean) {
    int* keys = zeros<int>(n);
    fill_runs<<<RESIDENT, BLOCK>>>(keys, n, seed, mean);
    return keys;
  }

  // Allocates the scratch of a call of CUB's, and returns what makes the call.
  template <class F>
  auto with_scratch(F call) {
    size_t bytes = 0;
    CHECK(call(nullptr, bytes));
    u8* scratch = zeros<u8>(bytes);
    return [=]() mutable { CHECK(call(scratch, bytes)); };
  }

  // Reports the median of the microseconds that `once` returns.
  template <class F>
  void time(const std::string& variant, double bytes, F once) {
    last_timed = name + "@" + variant;
    report_median(last_timed, n, bytes, once);
  }

  template <class F>
  void events(const std::string& variant, double bytes, F call) {
    time(variant, bytes, [&] { return between_events(call); });
  }

  // `call` must wait for its work.
  template <class F>
  void host(const std::string& variant, double bytes, F call) {
    time(variant, bytes, [&] { return by_host_clock(call); });
  }

  // Times a `CUB_CALL` between events.
  template <class F>
  void cub(const std::string& variant, double bytes, F call) {
    events(variant, bytes, with_scratch(call));
  }

  // Times a `CUB_CALL` and the wait for it, by the host's clock.
  template <class F>
  void cub_waited(const std::string& variant, double bytes, F call) {
    auto queue = with_scratch(call);
    host(variant, bytes, [&] { queue(), wait_for_stream(); });
  }

  // Prints the checksum of the last 2^16 items. It then wipes them all, so that the next variant must make its own.
  template <class T>
  void answer(T* items, size_t len) const {
    const size_t summed = std::min<size_t>(len, 1 << 16);
    report_answer(last_timed, download(items + len - summed, summed).data(), summed);
    CHECK(cudaMemset(items, 0, len * sizeof(T)));
  }

  // Later rows still run after a wrong result, but compare.py fails.
  void expect(bool is_right) const {
    if (!is_right) std::fprintf(stderr, "# WRONG RESULT %s\n", last_timed.c_str());
  }

 private:
  std::deque<Buffer<u8>> buffers;
  std::string last_timed;
};
