// Scratch for the calls of Thrust and CUB that allocate their own, so that no allocation is timed.
#pragma once
#include <cub/version.cuh>
#include <list>

#include "harness.cuh"

// Thrust's allocator. It hands out the first idle block that is large enough. All work is on one stream, so reuse needs
// no wait.
struct Pool {
  using value_type = char;
  struct Block {
    explicit Block(size_t bytes) : memory(bytes) {}
    Buffer<char> memory;
    bool is_busy = true;
  };
  std::list<Block> blocks;

  char* allocate(size_t bytes) {
    for (Block& block : blocks) {
      if (!block.is_busy && block.memory.len >= bytes) {
        block.is_busy = true;
        return block.memory;
      }
    }
    return blocks.emplace_back(bytes).memory;
  }
  void deallocate(char* start, size_t) {
    for (Block& block : blocks) block.is_busy &= block.memory.items != start;
  }
};

#if CUB_VERSION >= 300600
#include <cuda/memory_resource>
#include <cuda/std/execution>

// Lends one block to each call of CUB's that takes an environment.
struct OneBlock {
  static constexpr size_t BYTES = 1 << 24;
  void* block;
  void* allocate_sync(size_t bytes, size_t) { return bytes <= BYTES ? block : throw std::bad_alloc(); }
  void* allocate(cuda::stream_ref, size_t bytes, size_t align) { return allocate_sync(bytes, align); }
  void deallocate_sync(void*, size_t, size_t) noexcept {}
  void deallocate(cuda::stream_ref, void*, size_t, size_t) noexcept {}
  bool operator==(const OneBlock& other) const { return block == other.block; }
  bool operator!=(const OneBlock& other) const { return block != other.block; }
};

template <class Option>
auto environment(Row& row, Option option) {
  const OneBlock scratch{row.zeros<u8>(OneBlock::BYTES)};
  return cuda::std::execution::env{cuda::std::execution::prop{cuda::mr::get_memory_resource, scratch}, option};
}
#endif
