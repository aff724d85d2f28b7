// The median is a radix selection in three passes. The sketch keeps a block's registers in shared memory.
#include <cstring>

#include "../harness.cuh"

constexpr int BINS = 2048, PRECISION = 14, REGISTERS = 1 << PRECISION;

__global__ void count(const uint4* x, int quads, u32 known, int shift, u32 bins, u32* counts) {
  __shared__ u32 mine[BINS];
  for (int i = threadIdx.x; i < BINS; i += blockDim.x) mine[i] = 0;
  __syncthreads();
#pragma unroll 2
  for (int i = thread_index(); i < quads; i += thread_count()) {
    const uint4 quad = __ldcs(x + i);
    const u32 words[] = {quad.x, quad.y, quad.z, quad.w};
    for (const u32 word : words) {
      const u32 digit = (word ^ (int(word) >> 31 | 1u << 31) ^ known) >> shift;
      if (digit < bins) atomicAdd(&mine[digit], 1);
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < BINS; i += blockDim.x)
    if (mine[i]) atomicAdd(&counts[i], mine[i]);
}

__global__ void sketch(const ulonglong2* ids, int pairs, u32* registers) {
  extern __shared__ u32 held[];
  for (int i = threadIdx.x; i < REGISTERS; i += blockDim.x) held[i] = 0;
  __syncthreads();
#pragma unroll 2
  for (int i = thread_index(); i < pairs; i += thread_count()) {
    const ulonglong2 pair = __ldcs(ids + i);
    const u64 hashes[] = {bits(0, pair.x), bits(0, pair.y)};
    for (const u64 hash : hashes)
      atomicMax(&held[hash >> (64 - PRECISION)], __clzll(hash << PRECISION | 1 << (PRECISION - 1)) + 1);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < REGISTERS; i += blockDim.x)
    if (held[i] > __ldcg(registers + i)) atomicMax(&registers[i], held[i]);
}

__global__ void make_ids(u64* ids, int n) { ids[thread_index()] = below(2, thread_index(), n / 4); }

int main() {
  const int n = size(1 << 27, 1 << 16);
  Buffer<float> x(n);
  Buffer<u64> ids(n);
  Buffer<u32> counts(BINS), registers(REGISTERS);
  fill(x, 1, -300, 1000);
  make_ids<<<blocks(n), BLOCK>>>(ids, n);

  float median = 0;
  measure("median", n, 4.0 * n, [&] {
    u32 rank = n / 2, known = 0;
    for (const int shift : {21, 10, 0}) {
      counts.clear();
      count<<<132 * 2, 1024>>>(reinterpret_cast<const uint4*>(x.items), n / 4, known, shift, shift ? BINS : 1024,
          counts);
      const auto host = counts.to_host();
      u32 digit = 0;
      while (rank >= host[digit]) rank -= host[digit++];
      known |= digit << shift;
    }
    known = known >> 31 ? known ^ 1u << 31 : ~known;
    std::memcpy(&median, &known, 4);
  });
  checksum("median", &median, 1);

  CHECK(cudaFuncSetAttribute(sketch, cudaFuncAttributeMaxDynamicSharedMemorySize, 4 * REGISTERS));
  measure("hll", n, 8.0 * n, [&] {
    registers.clear();
    sketch<<<132 * 2, 1024, 4 * REGISTERS>>>(reinterpret_cast<const ulonglong2*>(ids.items), n / 2, registers);
  });
  checksum("hll", registers.to_host());
}
