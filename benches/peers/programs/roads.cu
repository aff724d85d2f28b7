// Union-find with path halving through the caches. Shortest paths by a queue, whose length the host reads every 32
// rounds.
#include "../harness.cuh"

constexpr u32 FAR = ~0u;

__device__ int root(int* parents, int vertex) {
  for (int parent = parents[vertex]; parent != vertex;) {
    const int next = parents[parent];
    if (next != parent) parents[vertex] = next;
    vertex = parent, parent = next;
  }
  return vertex;
}

__global__ void part(int* parents) { parents[thread_index()] = thread_index(); }

__global__ void join(const int* __restrict__ offsets, const int2* __restrict__ streets, int* parents) {
  const int vertex = thread_index();
  for (int at = offsets[vertex], end = offsets[vertex + 1]; at < end; ++at) {
    if (streets[at].x > vertex) continue;
    for (int a = root(parents, vertex), b = root(parents, streets[at].x); a != b;) {
      const int high = max(a, b), low = min(a, b), parent = atomicCAS(&parents[high], high, low);
      if (parent == high) break;
      a = parent, b = low;
    }
  }
}

__global__ void label(int* parents, int* labels) { labels[thread_index()] = root(parents, thread_index()); }

__global__ void seed(int source, u32* best, int* frontier, int* lens) {
  best[source] = 0, frontier[0] = source, lens[1] = 1;
}

// Three lengths take turns: this round's, the next one's, and one to clear.
__global__ void relax(const int* __restrict__ offsets, const int2* __restrict__ streets, int round, const int* frontier,
                      int* next, int* lens, u32* best, int* stamps) {
  if (thread_index() == 0) lens[(round + 2) % 3] = 0;
  for (int i = thread_index(), len = lens[round % 3]; i < len; i += thread_count()) {
    const int vertex = frontier[i];
    const u32 here = best[vertex];
    for (int at = offsets[vertex], end = offsets[vertex + 1]; at < end; ++at) {
      const int2 street = streets[at];
      const u32 through = here + street.y;
      if (through < atomicMin(&best[street.x], through) && atomicExch(&stamps[street.x], round) != round) {
        next[atomicAdd(&lens[(round + 1) % 3], 1)] = street.x;
      }
    }
  }
}

int main() {
  const int side = size(2048, 48), n = side * side;
  std::vector<int> starts = {0};
  std::vector<int2> all;
  for (int vertex = 0; vertex < n; ++vertex, starts.push_back(all.size())) {
    for (int way = 0; way < 4; ++way) {
      const int at = way < 2 ? vertex % side : vertex / side, step = way < 2 ? 1 : side;
      if (at == (way % 2 ? side - 1 : 0)) continue;
      const int other = vertex + (way % 2 ? step : -step), edge = 2 * std::min(vertex, other) + way / 2;
      if (below(1, edge, 4) > 0) all.push_back({other, int(1 + below(2, edge, 100))});
    }
  }
  Buffer<int> offsets(starts), parents(n), labels(n), frontier(n), next(n), lens(3), stamps(n);
  Buffer<int2> streets(all);
  Buffer<u32> best(n);
  measure("components", streets.len, 8.0 * (streets.len + n), [&] {
    part<<<blocks(n), BLOCK>>>(parents);
    join<<<blocks(n), BLOCK>>>(offsets, streets, parents);
    label<<<blocks(n), BLOCK>>>(parents, labels);
  });
  checksum("components", labels.to_host());

  measure("sssp", streets.len, 8.0 * (streets.len + n), [&] {
    CHECK(cudaMemsetAsync(best, 0xFF, n * sizeof FAR));
    stamps.clear(), lens.clear();
    seed<<<1, 1>>>(n / 2 + side / 2, best, frontier, lens);
    for (int round = 1; round % 32 || lens.to_host()[round % 3]; ++round) {
      relax<<<RESIDENT, BLOCK>>>(offsets, streets, round, frontier, next, lens, best, stamps);
      std::swap(frontier.items, next.items);
    }
  });
  std::vector<u32> distances = best.to_host();
  for (u32& distance : distances) ++distance;
  checksum("sssp", distances);
}
