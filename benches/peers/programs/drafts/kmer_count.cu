// A warp turns a read into bit planes by ballots, and cuts the k-mers from them. One variant counts them in a hash
// table whose slots hold both key and count. The other has CUB sort them and measure the runs.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_run_length_encode.cuh>

#include "../../harness.cuh"

constexpr int K = 21, READ_LENGTH = 150, PER_READ = READ_LENGTH - K + 1, WORDS = (READ_LENGTH + 31) / 32, BINS = 256;
constexpr int COUNT_BITS = 64 - 2 * K;
constexpr u32 PLANE_MASK = (1u << K) - 1, COUNT_MASK = (1u << COUNT_BITS) - 1;
// This is all G, which is never canonical, since all C is less.
constexpr u64 NO_KMER = (1ull << 2 * K) - 1;
static_assert(BINS == BLOCK);

// Calls use(index, kmer) for each window of the warp's read. Bits 1 and 2 of a letter tell the bases apart,
// and the complement flips bit 2.
template <class F>
__device__ void each_kmer(const u8* __restrict__ bases, int reads, F use) {
  const int read = thread_index() / 32, lane = threadIdx.x % 32;
  if (read >= reads) return;
  u32 letters[WORDS], lows[WORDS + 1] = {}, highs[WORDS + 1] = {}, unknowns[WORDS + 1] = {};
#pragma unroll
  for (int word = 0; word < WORDS; ++word) {
    letters[word] = 32 * word + lane < READ_LENGTH ? bases[read * READ_LENGTH + 32 * word + lane] : 'N';
  }
#pragma unroll
  for (int word = 0; word < WORDS; ++word) {
    lows[word] = __ballot_sync(WARP, letters[word] & 2);
    highs[word] = __ballot_sync(WARP, letters[word] & 4);
    unknowns[word] = __ballot_sync(WARP, letters[word] == 'N');
  }
#pragma unroll
  for (int word = 0; word < WORDS; ++word) {
    const u32 low = __funnelshift_r(lows[word], lows[word + 1], lane) & PLANE_MASK;
    const u32 high = __funnelshift_r(highs[word], highs[word + 1], lane) & PLANE_MASK;
    const u32 unknown = __funnelshift_r(unknowns[word], unknowns[word + 1], lane) & PLANE_MASK;
    const u64 forward = u64(high) << K | low;
    const u64 reverse = u64(__brev(~high) >> (32 - K)) << K | __brev(low) >> (32 - K);
    const int at = 32 * word + lane;
    if (at < PER_READ) use(read * PER_READ + at, unknown ? NO_KMER : min(forward, reverse));
  }
}

__global__ void list_kmers(const u8* bases, int reads, u64* kmers) {
  each_kmer(bases, reads, [&](int index, u64 kmer) { kmers[index] = kmer; });
}

// An empty slot is 0. A count stops soon after it reaches the last bin, so it cannot overflow into the key.
__global__ void insert_kmers(const u8* bases, int reads, int slot_bits, u64* table) {
  each_kmer(bases, reads, [&](int, u64 kmer) {
    if (kmer == NO_KMER) return;
    for (u32 slot = kmer * 0x9E3779B97F4A7C15ull >> (64 - slot_bits);; slot = (slot + 1) & ((1u << slot_bits) - 1)) {
      const u64 found = atomicCAS(table + slot, 0ull, kmer << COUNT_BITS | 1);
      if (found == 0) return;
      if (found >> COUNT_BITS != kmer) continue;
      if ((found & COUNT_MASK) < BINS - 1) atomicAdd(table + slot, 1ull);
      return;
    }
  });
}

// Adds count_at(i) to the spectrum for each i below len. Single k-mers are so common that a register counts them.
template <class F>
__device__ void add_to_spectrum(int len, u32* spectrum, F count_at) {
  __shared__ u32 bins[BINS];
  bins[threadIdx.x] = 0;
  __syncthreads();
  u32 singles = 0;
  for (int first = thread_index(); first < len; first += 4 * thread_count()) {
    u32 counts[4];
#pragma unroll
    for (int k = 0; k < 4; ++k) counts[k] = first + k * thread_count() < len ? count_at(first + k * thread_count()) : 0;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      singles += counts[k] == 1;
      if (counts[k] > 1) atomicAdd(bins + min(counts[k], u32(BINS - 1)), 1u);
    }
  }
  atomicAdd(bins + 1, singles);
  __syncthreads();
  if (bins[threadIdx.x]) atomicAdd(spectrum + threadIdx.x, bins[threadIdx.x]);
}

__global__ void spectrum_of_table(const u64* table, int slots, u32* spectrum) {
  add_to_spectrum(slots, spectrum, [&](int slot) { return u32(table[slot]) & COUNT_MASK; });
}

__global__ void spectrum_of_runs(const u64* kmers, const u32* lengths, const int* run_count, u32* spectrum) {
  const int runs = *run_count - (kmers[*run_count - 1] == NO_KMER);
  add_to_spectrum(runs, spectrum, [&](int run) { return lengths[run]; });
}

std::vector<u8> make_reads(int reads) {
  const int genome_length = size(4000000, 3001), families = size(400, 2);
  std::vector<u8> genome(genome_length), bases(reads * READ_LENGTH);
  for (int at = 0; at < genome_length; ++at) {
    const int segment = at / 100, family = below(2, segment, 1 + below(3, segment, families));
    genome[at] = below(4, below(1, segment, 4) == 0 ? family * 100 + at % 100 : at, 4);
  }
  for (int read = 0; read < reads; ++read) {
    const int start = below(5, read, genome_length - READ_LENGTH), is_reversed = below(6, read, 2);
    for (int at = 0; at < READ_LENGTH; ++at) {
      const int base = is_reversed ? 3 - genome[start + READ_LENGTH - 1 - at] : genome[start + at];
      const int error = below(7, read * READ_LENGTH + at, 400);
      bases[read * READ_LENGTH + at] = error == 0 ? 'N' : "ACGT"[(base + (error < 4 ? error : 0)) % 4];
    }
  }
  return bases;
}

int main() {
  const int reads = size(400000, 1003), windows = reads * PER_READ, grid = size(RESIDENT, 7);
  int slot_bits = 1;
  while (1 << slot_bits < windows + windows / 4) ++slot_bits;
  Buffer<u8> bases(make_reads(reads));
  Buffer<u64> table(size_t(1) << slot_bits), kmers(windows), sorted(windows);
  Buffer<u32> lengths(windows), spectrum(BINS);
  Buffer<int> run_count(1);
  Row row("draft_kmer_count", reads);
  auto sort = row.with_scratch(CUB_CALL(cub::DeviceRadixSort::SortKeys, kmers.items, sorted.items, windows, 0, 2 * K));
  auto measure_runs = row.with_scratch(
      CUB_CALL(cub::DeviceRunLengthEncode::Encode, sorted.items, kmers.items, lengths.items, run_count.items, windows));
  const auto time = [&](const char* name, auto count) {
    std::vector<u32> host_spectrum;
    measure(name, reads, double(bases.len), [&] {
      spectrum.clear();
      count();
      host_spectrum = spectrum.to_host();
    });
    std::vector<double> answer;
    for (int bin = 0; bin < BINS; ++bin) answer.push_back(double(bin) * host_spectrum[bin]);
    checksum(name, answer);
  };
  time("draft_kmer_count@hash", [&] {
    table.clear();
    insert_kmers<<<blocks(32 * reads), BLOCK>>>(bases, reads, slot_bits, table);
    spectrum_of_table<<<grid, BLOCK>>>(table, 1 << slot_bits, spectrum);
  });
  time("draft_kmer_count@sort", [&] {
    list_kmers<<<blocks(32 * reads), BLOCK>>>(bases, reads, kmers);
    sort();
    measure_runs();
    spectrum_of_runs<<<grid, BLOCK>>>(kmers, lengths, run_count, spectrum);
  });
}
