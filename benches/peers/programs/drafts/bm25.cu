// A block scores one query over a slice of the documents, a tile at a time in shared memory. Each warp keeps its best
// documents sorted across its lanes, and a last kernel merges the warps' lists.
#include "../../harness.cuh"

constexpr int BEST = 10, MOST_TERMS = 6, TILE = 8192, TILES_PER_SLICE = 16, WARPS = BLOCK / 32;
constexpr double K1 = 1.2, B = 0.75;

// A key has the score's bits above the document. Lane i holds the warp's ith greatest key.
struct Leaders {
  u64 own = 0, least = 0;

  // Every lane offers a key.
  __device__ void offer(u64 key) {
    while (const u32 waiting = __ballot_sync(WARP, key > least)) {
      const int lane = threadIdx.x % 32, owner = __ffs(waiting) - 1;
      const u64 entering = __shfl_sync(WARP, key, owner), above = __shfl_up_sync(WARP, own, 1);
      if (entering > own) own = lane > 0 && entering > above ? above : entering;
      if (lane == owner) key = 0;
      least = __shfl_sync(WARP, own, BEST - 1);
    }
  }
};

__global__ void find_norms(const u32* lengths, int documents, float slope, float* norms) {
  const int document = thread_index();
  if (document < documents) norms[document] = float(K1 * (1 - B)) + slope * lengths[document];
}

__global__ void score_slices(const u32* __restrict__ term_starts, const u32* __restrict__ posting_documents,
                             const u8* __restrict__ frequencies, const float* __restrict__ norms, int documents,
                             const u32* query_starts, const u32* query_terms, u64* finalists) {
  __shared__ float4 score_quads[TILE / 4];
  __shared__ u32 bounds[MOST_TERMS][TILES_PER_SLICE + 1];
  __shared__ float weights[MOST_TERMS];
  float* scores = reinterpret_cast<float*>(score_quads);
  const int query = blockIdx.x, slice_start = blockIdx.y * TILES_PER_SLICE * TILE;
  const int first_term = query_starts[query], terms = query_starts[query + 1] - first_term;
  if (threadIdx.x < terms * (TILES_PER_SLICE + 1)) {
    const int slot = threadIdx.x / (TILES_PER_SLICE + 1), tile = threadIdx.x % (TILES_PER_SLICE + 1);
    const u32 term = query_terms[first_term + slot];
    u32 low = term_starts[term], high = term_starts[term + 1];
    if (tile == 0) weights[slot] = float(K1 + 1) * logf((documents + 1.0f) / (high - low + 0.5f));
    while (low < high) {
      const u32 middle = (low + high) / 2;
      if (posting_documents[middle] < slice_start + tile * TILE) low = middle + 1;
      else high = middle;
    }
    bounds[slot][tile] = low;
  }
  for (int quad = threadIdx.x; quad < TILE / 4; quad += BLOCK) score_quads[quad] = make_float4(0, 0, 0, 0);
  __syncthreads();
  Leaders leaders;
  for (int tile = 0; tile < TILES_PER_SLICE && slice_start + tile * TILE < documents; ++tile) {
    const u32 tile_start = slice_start + tile * TILE;
    // A term has each document once, so its postings need no atomics.
    for (int slot = 0; slot < terms; ++slot) {
      const u32 end = bounds[slot][tile + 1];
      const float weight = weights[slot];
      for (u32 first = bounds[slot][tile] + threadIdx.x; first < end; first += 4 * BLOCK) {
        u32 found[4];
        float counts[4], found_norms[4];
#pragma unroll
        for (int k = 0; k < 4; ++k) {
          const u32 posting = min(first + k * BLOCK, end - 1);
          found[k] = posting_documents[posting];
          counts[k] = frequencies[posting];
        }
#pragma unroll
        for (int k = 0; k < 4; ++k) found_norms[k] = norms[found[k]];
#pragma unroll
        for (int k = 0; k < 4; ++k) {
          const float part = __fdividef(weight * counts[k], counts[k] + found_norms[k]);
          if (first + k * BLOCK < end) scores[found[k] - tile_start] += part;
        }
      }
      __syncthreads();
    }
    for (int quad = threadIdx.x; quad < TILE / 4; quad += BLOCK) {
      const float4 four = score_quads[quad];
      score_quads[quad] = make_float4(0, 0, 0, 0);
      const float greatest = fmaxf(fmaxf(four.x, four.y), fmaxf(four.z, four.w));
      if (!__any_sync(WARP, __float_as_uint(greatest) > u32(leaders.least >> 32))) continue;
      const float each[] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        leaders.offer(each[k] > 0 ? u64(__float_as_uint(each[k])) << 32 | (tile_start + 4 * quad + k) : 0);
      }
    }
    __syncthreads();
  }
  const int list = (query * gridDim.y + blockIdx.y) * WARPS + threadIdx.x / 32;
  if (threadIdx.x % 32 < BEST) finalists[list * BEST + threadIdx.x % 32] = leaders.own;
}

__global__ void merge_lists(const u64* finalists, int queries, int per_query, u32* best) {
  const int query = thread_index() / 32, lane = threadIdx.x % 32;
  if (query >= queries) return;
  Leaders leaders;
  for (int first = 0; first < per_query; first += 32) {
    leaders.offer(first + lane < per_query ? finalists[query * per_query + first + lane] : 0);
  }
  if (lane < BEST) best[query * BEST + lane] = u32(leaders.own);
}

struct Input {
  const int documents = size(1000000, 20011), terms = size(50000, 503), queries = size(1000, 13);
  std::vector<u32> term_starts = {0}, posting_documents, lengths, query_starts = {0}, query_terms;
  std::vector<u8> frequencies;
  double mean_length = 0;

  Input() {
    for (int term = 0; term < terms; ++term) {
      const u64 count = 2 * documents / (term + 4);
      for (u64 posting = 0; posting < count; ++posting) {
        const u64 low = posting * documents / count, high = (posting + 1) * documents / count, at = frequencies.size();
        posting_documents.push_back(u32(low + below(1, at, high - low)));
        frequencies.push_back(u8(1 + below(2, at, 1 + below(3, at, 12))));
      }
      term_starts.push_back(u32(frequencies.size()));
    }
    for (int document = 0; document < documents; ++document) lengths.push_back(20 + below(4, document, 480));
    for (const u32 length : lengths) mean_length += length;
    mean_length /= documents;
    for (int query = 0; query < queries; ++query) query_starts.push_back(query_starts[query] + 2 + below(5, query, 5));
    for (u32 at = 0; at < query_starts[queries]; ++at) {
      query_terms.push_back(below(6, at, 1 + ((terms - 1) >> below(7, at, size(14, 7)))));
    }
  }

  double score(int query, u32 document) const {
    double sum = 0;
    for (u32 at = query_starts[query]; at < query_starts[query + 1]; ++at) {
      const u32 *all = posting_documents.data(), term = query_terms[at];
      const u32 *begin = all + term_starts[term], *end = all + term_starts[term + 1];
      const u32* found = std::lower_bound(begin, end, document);
      if (found == end || *found != document) continue;
      const double count = double(end - begin), frequency = frequencies[found - all];
      const double idf = std::log(1 + (documents - count + 0.5) / (count + 0.5));
      sum += idf * frequency * (K1 + 1) / (frequency + K1 * (1 - B + B * lengths[document] / mean_length));
    }
    return sum;
  }
};

int main() {
  const Input input;
  const int documents = input.documents, queries = input.queries;
  const int slices = (documents - 1) / (TILE * TILES_PER_SLICE) + 1, per_query = slices * WARPS * BEST;
  Buffer<u32> term_starts(input.term_starts), posting_documents(input.posting_documents), lengths(input.lengths);
  Buffer<u32> query_starts(input.query_starts), query_terms(input.query_terms), best(queries * BEST);
  Buffer<u8> frequencies(input.frequencies);
  Buffer<float> norms(documents);
  Buffer<u64> finalists(queries * per_query);
  std::vector<u32> host_best;
  measure("draft_bm25", queries, 5.0 * frequencies.len + 4.0 * documents, [&] {
    find_norms<<<blocks(documents), BLOCK>>>(lengths, documents, float(K1 * B / input.mean_length), norms);
    score_slices<<<dim3(queries, slices), BLOCK>>>(term_starts, posting_documents, frequencies, norms, documents,
                                                   query_starts, query_terms, finalists);
    merge_lists<<<blocks(32 * queries), BLOCK>>>(finalists, queries, per_query, best);
    host_best = best.to_host();
  });
  std::vector<double> answer;
  for (int at = 0; at < queries * BEST; ++at) answer.push_back(input.score(at / BEST, host_best[at]));
  checksum("draft_bm25", answer);
}
