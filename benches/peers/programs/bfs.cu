// One kernel a level, which appends to the next frontier by atomics. The host reads the frontier's length after each
// level, or only after a batch of them, which is launched one by one or as a graph.
#include "../harness.cuh"

constexpr u32 UNSEEN = ~0u;
// A multiple of both the two frontiers and the three lengths.
constexpr int BATCH = 48;

__global__ void begin(int n, u32* depths, u32* frontier, u32* lengths) {
  for (int i = thread_index(); i < n; i += thread_count()) depths[i] = i ? UNSEEN : 0;
  if (thread_index() == 0) frontier[0] = 0, lengths[0] = 1, lengths[1] = 0;
}

// Three lengths take turns, so that each level can clear the one that the next will fill.
__global__ void advance(const u32* __restrict__ offsets, const u32* __restrict__ neighbours, u32* depths,
                        const u32* __restrict__ from, u32* __restrict__ to, u32* lengths, int turn) {
  if (thread_index() == 0) lengths[(turn + 2) % 3] = 0;
  for (u32 i = thread_index(), len = lengths[turn]; i < len; i += thread_count()) {
    const u32 node = from[i], depth = depths[node] + 1;
    for (u32 k = offsets[node], end = offsets[node + 1]; k < end; ++k) {
      const u32 neighbour = neighbours[k];
      if (atomicCAS(depths + neighbour, UNSEEN, depth) == UNSEEN) to[atomicAdd(lengths + (turn + 1) % 3, 1)] = neighbour;
    }
  }
}

int main() {
  const int side = size(2048, 48), n = side * side;
  const auto leads_right = [&](int node) { return node % side + 1 < side && (node < side || unit(1, 2 * node) < 0.75f); };
  const auto leads_down = [&](int node) {
    return node / side + 1 < side && (node % side == 0 || unit(1, 2 * node + 1) < 0.75f);
  };
  std::vector<u32> host_offsets{0}, host_neighbours;
  for (int node = 0; node < n; ++node) {
    if (node >= side && leads_down(node - side)) host_neighbours.push_back(node - side);
    if (node >= 1 && leads_right(node - 1)) host_neighbours.push_back(node - 1);
    if (leads_right(node)) host_neighbours.push_back(node + 1);
    if (leads_down(node)) host_neighbours.push_back(node + side);
    host_offsets.push_back(u32(host_neighbours.size()));
  }
  Buffer<u32> offsets(host_offsets), neighbours(host_neighbours), depths(n), frontiers(2 * n), lengths(3);
  u32* length;
  cudaStream_t stream;
  CHECK(cudaMallocHost(&length, sizeof(u32)));
  CHECK(cudaStreamCreate(&stream));

  const auto queue_level = [&](int level, int grid) {
    u32 *from = frontiers + level % 2 * n, *to = frontiers + (level + 1) % 2 * n;
    advance<<<grid, BLOCK, 0, stream>>>(offsets, neighbours, depths, from, to, lengths, level % 3);
  };
  const auto queue_batch = [&] {
    for (int level = 0; level < BATCH; ++level) queue_level(level, 132);
  };
  const auto length_at = [&](int level) {
    CHECK(cudaMemcpyAsync(length, lengths + level % 3, sizeof(u32), cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
    return *length;
  };
  const auto run = [&](const std::string& name, auto search) {
    measure(name, n, 16.0 * n + 8.0 * neighbours.len, [&] {
      begin<<<RESIDENT, BLOCK, 0, stream>>>(n, depths, frontiers, lengths);
      search();
    });
    std::vector<u32> shifted = depths.to_host();
    for (u32& depth : shifted) ++depth;
    checksum(name, shifted);
  };

  run("bfs@each_level", [&] {
    for (u32 level = 0, len = 1; len; len = length_at(++level)) queue_level(level, blocks(len));
  });
  run("bfs@batches", [&] {
    do queue_batch();
    while (length_at(0));
  });

  cudaGraph_t graph;
  cudaGraphExec_t program;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  queue_batch();
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&program, graph, 0));
  run("bfs@graph", [&] {
    do CHECK(cudaGraphLaunch(program, stream));
    while (length_at(0));
  });
}
