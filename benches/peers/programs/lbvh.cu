// Karras's build: the second child to arrive at a node, by a counter and a fence, fits its box. A thread walks for each
// leaf.
#include <cub/device/device_radix_sort.cuh>

#include "../harness.cuh"

struct Box {
  float2 spans[3];
};

__global__ void make_spheres(float radius, float4* spheres) {
  const int i = thread_index();
  spheres[i] = {unit(1, 3 * i), unit(1, 3 * i + 1), unit(1, 3 * i + 2), radius * (0.5f + unit(2, i))};
}

// Centres are not negative, so their bits are in order. The lows are kept inverted, so that zeros start all six.
__global__ void bound(int n, const float4* spheres, u32* bounds) {
  __shared__ u32 of_block[6];
  if (threadIdx.x < 6) of_block[threadIdx.x] = 0;
  __syncthreads();
  u32 own[6] = {};
  for (int i = thread_index(); i < n; i += thread_count()) {
    const float4 s = spheres[i];
    const u32 at[3] = {__float_as_uint(s.x), __float_as_uint(s.y), __float_as_uint(s.z)};
    for (int d = 0; d < 3; ++d) own[d] = max(own[d], ~at[d]), own[3 + d] = max(own[3 + d], at[d]);
  }
  for (int k = 0; k < 6; ++k) {
    const u32 most = __reduce_max_sync(WARP, own[k]);
    if (threadIdx.x % 32 == 0) atomicMax(&of_block[k], most);
  }
  __syncthreads();
  if (threadIdx.x < 6) atomicMax(&bounds[threadIdx.x], of_block[threadIdx.x]);
}

__global__ void encode(const float4* spheres, const u32* bounds, u32* codes, int* order) {
  const float4 s = spheres[thread_index()];
  const float at[3] = {s.x, s.y, s.z};
  u32 code = 0;
  for (int d = 0; d < 3; ++d) {
    const float low = __uint_as_float(~bounds[d]), high = __uint_as_float(bounds[3 + d]);
    u32 x = min(u32((at[d] - low) / (high - low) * 1024), 1023u);
    x = (x | x << 16) & 0xFF0000FF, x = (x | x << 8) & 0x0F00F00F;
    x = (x | x << 4) & 0xC30C30C3, x = (x | x << 2) & 0x49249249;
    code = code << 1 | x;
  }
  codes[thread_index()] = code, order[thread_index()] = thread_index();
}

__global__ void connect(int n, const u32* __restrict__ codes, int2* children, int* parents, int* arrivals) {
  const int i = thread_index();
  if (i >= n - 1) return;
  const u64 key = u64(codes[i]) << 32 | i;
  const auto shared = [&](int j) { return j < 0 || j >= n ? -1 : __clzll(key ^ (u64(codes[j]) << 32 | j)); };
  const int way = shared(i + 1) > shared(i - 1) ? 1 : -1, least = shared(i - way);
  int reach = 2;
  while (shared(i + reach * way) > least) reach *= 2;
  const auto furthest = [&](int least) {
    int length = 0;
    for (int step = reach / 2; step; step /= 2) length += shared(i + (length + step) * way) > least ? step : 0;
    return length;
  };
  const int j = i + way * furthest(least), split = i + way * furthest(shared(j)) + min(way, 0);
  const int left = split + (split == min(i, j) ? n - 1 : 0), right = split + 1 + (split + 1 == max(i, j) ? n - 1 : 0);
  children[i] = {left, right}, parents[left] = parents[right] = i, arrivals[i] = 0;
}

__global__ void fit(int n, const float4* spheres, const int* order, const int2* children, const int* parents,
                    int* arrivals, Box* boxes) {
  const float4 s = spheres[order[thread_index()]];
  Box box = {{{s.x - s.w, s.x + s.w}, {s.y - s.w, s.y + s.w}, {s.z - s.w, s.z + s.w}}};
  for (int node = n - 1 + thread_index();;) {
    boxes[node] = box;
    if (node == 0) return;
    const int parent = parents[node];
    __threadfence();
    if (atomicAdd(&arrivals[parent], 1) == 0) return;
    const int sibling = children[parent].x ^ children[parent].y ^ node;
    for (int d = 0; d < 3; ++d) {
      const float2 other = __ldcg(&boxes[sibling].spans[d]);
      box.spans[d] = {fminf(box.spans[d].x, other.x), fmaxf(box.spans[d].y, other.y)};
    }
    node = parent;
  }
}

__global__ void overlaps(int inner, const int2* __restrict__ children, const Box* __restrict__ boxes, u32* counts) {
  const Box own = boxes[inner + thread_index()];
  const auto meets = [&](const Box other) {
    bool all = true;
    for (int d = 0; d < 3; ++d) all &= own.spans[d].x <= other.spans[d].y && other.spans[d].x <= own.spans[d].y;
    return all;
  };
  int stack[64], depth = 0, count = 0;
  for (int node = 0; node >= 0;) {
    const int2 below = children[node];
    const bool left = meets(boxes[below.x]), right = meets(boxes[below.y]);
    const bool into_left = left && below.x < inner, into_right = right && below.y < inner;
    count += (left && !into_left) + (right && !into_right);
    if (into_left && into_right) stack[depth++] = below.y;
    node = into_left ? below.x : into_right ? below.y : depth ? stack[--depth] : -1;
  }
  counts[thread_index()] = count;
}

int main() {
  const int n = size(1 << 22, 2560);
  Buffer<float4> spheres(n);
  Buffer<u32> bounds(6), codes(n), sorted(n), counts(n);
  Buffer<int> indices(n), order(n), parents(2 * n - 1), arrivals(n);
  Buffer<int2> children(n - 1);
  Buffer<float> ends(6 * (2 * size_t(n) - 1));
  Box* boxes = reinterpret_cast<Box*>(ends.items);
  make_spheres<<<blocks(n), BLOCK>>>(1.0f / size(320, 32), spheres);
  size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    CHECK(cub::DeviceRadixSort::SortPairs(scratch, bytes, codes.items, sorted.items, indices.items, order.items, n, 0,
                                          30));
  };
  sort(nullptr);
  Buffer<u8> scratch(bytes);
  measure("lbvh_build", n, 72.0 * n, [&] {
    bounds.clear();
    bound<<<RESIDENT, BLOCK>>>(n, spheres, bounds);
    encode<<<blocks(n), BLOCK>>>(spheres, bounds, codes, indices);
    sort(scratch);
    connect<<<blocks(n), BLOCK>>>(n, sorted, children, parents, arrivals);
    fit<<<blocks(n), BLOCK>>>(n, spheres, order, children, parents, arrivals, boxes);
  });
  checksum("lbvh_build", ends.to_host());
  measure("lbvh_query", n, 60.0 * n, [&] { overlaps<<<blocks(n), BLOCK>>>(n - 1, children, boxes, counts); });
  checksum("lbvh_query", counts.to_host());
}
