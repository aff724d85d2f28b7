// Three kernels a round, with each dot product fused into the kernel before it. The scalars stay on the device.
#include "../harness.cuh"

constexpr int ROUNDS = 500;

struct Matrix {
  const int *offsets, *columns;
  const double* values;
};

__global__ void begin(int n, const double* b, double* x, double* r, double* p, double* rr) {
  double sum = 0;
  for (int i = thread_index(); i < n; i += thread_count()) x[i] = 0, r[i] = p[i] = b[i], sum += b[i] * b[i];
  block_add(sum, rr);
}

__global__ void multiply(int n, Matrix a, const double* __restrict__ p, double* __restrict__ q, double* pq) {
  double sum = 0;
  for (int i = thread_index(); i < n; i += thread_count()) {
    double row = 0;
    for (int k = a.offsets[i], end = a.offsets[i + 1]; k < end; ++k) row += a.values[k] * p[a.columns[k]];
    q[i] = row, sum += row * p[i];
  }
  block_add(sum, pq);
}

__global__ void descend(int n, const double* __restrict__ q, double* __restrict__ r, double* rr, const double* pq) {
  const double alpha = rr[0] / *pq;
  double sum = 0;
  for (int i = thread_index(); i < n; i += thread_count()) {
    const double next = r[i] - alpha * q[i];
    r[i] = next, sum += next * next;
  }
  block_add(sum, rr + 1);
}

__global__ void turn(int n, const double* __restrict__ r, double* __restrict__ p, double* __restrict__ x,
                     const double* rr, const double* pq) {
  const double alpha = rr[0] / *pq, beta = rr[1] / rr[0];
  for (int i = thread_index(); i < n; i += thread_count()) x[i] += alpha * p[i], p[i] = r[i] + beta * p[i];
}

void run(const std::string& name, int side) {
  const int n = side * side, grid = std::min(blocks(n), RESIDENT);
  std::vector<int> host_offsets{0}, host_columns;
  std::vector<double> host_values, source;
  for (int row = 0; row < n; ++row) {
    const int y = row / side, x = row % side;
    const std::pair<bool, int> steps[] = {
        {y > 0, -side}, {x > 0, -1}, {true, 0}, {x + 1 < side, 1}, {y + 1 < side, side}};
    for (const auto& [is_inside, step] : steps) {
      if (is_inside) host_columns.push_back(row + step), host_values.push_back(step ? -1 : 4);
    }
    host_offsets.push_back(int(host_columns.size())), source.push_back(unit(1, row));
  }
  Buffer<int> offsets(host_offsets), columns(host_columns);
  Buffer<double> values(host_values), b(source), x(n), r(n), p(n), q(n), rr(ROUNDS + 1), pq(ROUNDS);
  const Matrix a{offsets, columns, values};

  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  const auto solve = [&] {
    rr.clear(stream), pq.clear(stream);
    begin<<<grid, BLOCK, 0, stream>>>(n, b, x, r, p, rr);
    for (int round = 0; round < ROUNDS; ++round) {
      multiply<<<grid, BLOCK, 0, stream>>>(n, a, p, q, pq + round);
      descend<<<grid, BLOCK, 0, stream>>>(n, q, r, rr + round, pq + round);
      turn<<<grid, BLOCK, 0, stream>>>(n, r, p, x, rr + round, pq + round);
    }
  };
  const double bytes = ROUNDS * (12.0 * values.len + 84.0 * n);
  measure(name + "@stream", n, bytes, solve);
  checksum(name + "@stream", x.to_host());

  cudaGraph_t graph;
  cudaGraphExec_t program;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  solve();
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&program, graph, 0));
  measure(name + "@graph", n, bytes, [&] { CHECK(cudaGraphLaunch(program, stream)); });
  checksum(name + "@graph", x.to_host());
}

int main() {
  run("cg_256", size(256, 48));
  run("cg_2048", size(2048, 80));
}
