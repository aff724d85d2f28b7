// A closure's inputs and consumers, as in benches/closures/bench.rs.
//
// The variant `fused` calls the closure inside the consumer's kernel, and `staged` stores its answers by a plain kernel
// first. Outputs and scratch are allocated before the clock starts, and a sum or count goes to pinned memory.
#pragma once
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>
#include <cuda/functional>

#include "harness.cuh"

template <class T>
using Table = const T* __restrict__;

constexpr u32 GROUPS = 400;
// What a closure returns for Rust's `None`.
constexpr u32 NONE = ~0u;
// The items of a closure that takes an index.
const thrust::counting_iterator<int> INDICES(0);

template <class Items, class F>
__global__ void for_each_kernel(Items items, int n, F function) {
  if (const int i = thread_index(); i < n) function(items[i]);
}

template <class Items, class F, class T>
__global__ void map_kernel(Items items, int n, F function, T* __restrict__ answers) {
  if (const int i = thread_index(); i < n) answers[i] = function(items[i]);
}

template <class Answers>
__global__ void groups_kernel(Answers answers, int n, u32* sums) {
  __shared__ u32 block_sums[GROUPS];
  for (int group = threadIdx.x; group < GROUPS; group += BLOCK) block_sums[group] = 0;
  __syncthreads();
  for (int i = thread_index(); i < n; i += thread_count()) {
    const u32 answer = answers[i];
    if (answer != NONE) atomicAdd(&block_sums[answer % GROUPS], 1 + answer % 127);
  }
  __syncthreads();
  for (int group = threadIdx.x; group < GROUPS; group += BLOCK) atomicAdd(&sums[group], block_sums[group]);
}

// The number of blocks of `kernel` that the GPU holds at once.
template <class Kernel>
int resident_blocks(Kernel kernel) {
  int each;
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, BLOCK, 0));
  return multiprocessors() * each;
}

struct IsSome {
  __device__ bool operator()(u32 answer) const { return answer != NONE; }
};

struct RowLength {
  u32 longest;
  __device__ u32 operator()(int row) const { return 1 + below(0, row, longest); }
};

struct Uniform {
  u64 seed, bound;
  __device__ u32 operator()(int i) const { return below(seed, i, bound); }
};

inline u32 digest(const std::vector<u32>& items) {
  u64 hash = 1;
  for (const u32 item : items) hash = ((hash << 5 | hash >> 59) ^ item) * 0x9E3779B97F4A7C15ull;
  return hash >> 32;
}

// The rows of one closure. It owns their memory.
struct Bench {
  std::string closure;
  std::vector<std::string> words;
  u64* pinned;
  std::deque<Buffer<u8>> buffers;

  bool wants(const std::string& consumer) const {
    const std::string row = "closure." + consumer + "." + closure;
    const auto names_row = [&](const std::string& word) { return row.find(word) != row.npos; };
    return words.empty() || std::any_of(words.begin(), words.end(), names_row);
  }

  bool is_wanted() const {
    return wants("map") || wants("fold") || wants("filter") || wants("scan") || wants("groups") || wants("for_each");
  }

  template <class T>
  T* allocate(size_t len) {
    return reinterpret_cast<T*>(buffers.emplace_back(len * sizeof(T)).items);
  }

  template <class T>
  const T* upload(const std::vector<T>& host) {
    T* items = allocate<T>(host.size());
    CHECK(cudaMemcpy(items, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    return items;
  }

  template <class T, class F>
  T* tabulate(int len, F item) {
    T* items = allocate<T>(len);
    map_kernel<<<blocks(len), BLOCK>>>(INDICES, len, item, items);
    return items;
  }

  const u32* random(int len, u64 seed, u64 bound) { return tabulate<u32>(len, Uniform{seed, bound}); }

  // Allocates the scratch of a call of CUB's, and returns what makes the call.
  template <class Call>
  auto with_scratch(Call call) {
    size_t bytes = 0;
    CHECK(call(nullptr, bytes));
    u8* scratch = allocate<u8>(bytes + 1);
    return [=]() mutable { CHECK(call(scratch, bytes)); };
  }

  // The offsets of `rows` rows of 1 to `longest` items. `items` gets the number of items.
  const u32* starts(int rows, u32 longest, int& items) {
    u32* starts = tabulate<u32>(rows + 1, RowLength{longest});
    with_scratch([&](void* scratch, size_t& bytes) {
      return cub::DeviceScan::ExclusiveSum(scratch, bytes, starts, starts, rows + 1);
    })();
    items = download(starts + rows, 1)[0];
    return starts;
  }

  template <class Run, class Result>
  void row(const std::string& consumer, const std::string& variant, int n, Run run, Result result) {
    if (!wants(consumer)) return;
    const std::string name = "closure." + consumer + "." + closure + "@" + variant;
    report_waited(name, n, 4.0 * n, run);
    const u32 hash = digest(result());
    report_answer(name, &hash, 1);
  }

  // Times both variants. `prepare` takes an iterator of answers, and returns what consumes them.
  template <class Items, class F, class Prepare, class Result>
  void fused_and_staged(const std::string& consumer, Items items, int n, F function, Prepare prepare, Result result) {
    const auto answers = thrust::make_transform_iterator(items, cuda::proclaim_return_type<u32>(function));
    row(consumer, "fused", n, prepare(answers), result);
    u32* stored = allocate<u32>(n);
    auto consume = prepare(stored);
    const auto run = [&] {
      map_kernel<<<blocks(n), BLOCK>>>(items, n, function, stored);
      consume();
    };
    row(consumer, "staged", n, run, result);
  }

  // The result is read and then wiped, so that the next variant must make its own.
  static std::vector<u32> take(u32* items, size_t len) {
    const std::vector<u32> host = download(items, len);
    CHECK(cudaMemset(items, 0, len * sizeof(u32)));
    return host;
  }

  template <class Items, class F>
  void map(Items items, int n, F function) {
    u32* stored = allocate<u32>(n);
    const auto result = [&] { return take(stored, n); };
    row("map", "plain", n, [&] { map_kernel<<<blocks(n), BLOCK>>>(items, n, function, stored); }, result);
    const auto typed = cuda::proclaim_return_type<u32>(function);
    row("map", "cub", n, [&] { CHECK(cub::DeviceTransform::Transform(items, stored, n, typed)); }, result);
  }

  template <class Items, class F>
  void fold(Items items, int n, F function) {
    const auto prepare = [&](auto answers) {
      return with_scratch([=, sum = pinned](void* scratch, size_t& bytes) {
        return cub::DeviceReduce::Sum(scratch, bytes, answers, sum, n);
      });
    };
    fused_and_staged("fold", items, n, function, prepare, [&] {
      const u64 sum = std::exchange(*pinned, 0);
      return std::vector<u32>{u32(sum), u32(sum >> 32)};
    });
  }

  template <class Items, class F>
  void filter(Items items, int n, F function) {
    u32* kept = allocate<u32>(n);
    const auto prepare = [&](auto answers) {
      return with_scratch([=, count = pinned](void* scratch, size_t& bytes) {
        return cub::DeviceSelect::If(scratch, bytes, answers, kept, count, n, IsSome{});
      });
    };
    fused_and_staged("filter", items, n, function, prepare, [&] { return take(kept, std::exchange(*pinned, 0)); });
  }

  template <class Items, class F>
  void scan(Items items, int n, F function) {
    u32* sums = allocate<u32>(n);
    const auto prepare = [&](auto answers) {
      return with_scratch([=](void* scratch, size_t& bytes) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, answers, sums, n);
      });
    };
    fused_and_staged("scan", items, n, function, prepare, [&] { return take(sums, n); });
  }

  template <class Items, class F>
  void groups(Items items, int n, F function) {
    u32* sums = allocate<u32>(GROUPS);
    const auto prepare = [&](auto answers) {
      const int grid = resident_blocks(groups_kernel<decltype(answers)>);
      return [=] {
        CHECK(cudaMemsetAsync(sums, 0, GROUPS * sizeof(u32)));
        groups_kernel<<<grid, BLOCK>>>(answers, n, sums);
      };
    };
    fused_and_staged("groups", items, n, function, prepare, [&] { return take(sums, GROUPS); });
  }

  template <class Items, class F>
  void every_consumer(Items items, int n, F function) {
    map(items, n, function);
    fold(items, n, function);
    filter(items, n, function);
    scan(items, n, function);
    groups(items, n, function);
  }

  // Sets each byte of the `len` numbers at `table` to `first`, and runs a closure that updates them.
  template <class Items, class F>
  void for_each(Items items, int n, F function, u32* table, int len, u8 first) {
    const auto run = [&] {
      CHECK(cudaMemsetAsync(table, first, len * sizeof(u32)));
      for_each_kernel<<<blocks(n), BLOCK>>>(items, n, function);
    };
    row("for_each", "plain", n, run, [&] { return take(table, len); });
  }
};
