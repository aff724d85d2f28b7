// Q1 keeps every group's sums in registers. Q3 is a hash join, whose table also holds the groups.
#include <cub/device/device_radix_sort.cuh>

#include "../harness.cuh"

constexpr u32 TODAY = 1263, Q1_DATE = 2436, Q3_DATE = 1169, Q3_SEGMENT = 1;
constexpr int GROUPS = 6, TERMS = 6, BEST = 10;

struct Orders {
  u32 *key, *date, *customer;
};
struct Lines {
  u32 *order, *shipped;
  u8 *flag, *status;
  double *quantity, *price, *discount, *tax;
};

__global__ void make_tables(int n, u8* segments, Orders orders, Lines lines) {
  for (int i = thread_index(); i < n; i += thread_count()) {
    const u32 order = i / 4, key = (order + 1) * 2654435761u, date = below(1, order, 2406);
    const u32 shipped = date + 1 + below(4, i, 121), quantity = 1 + below(5, i, 50);
    if (i < n / 40) segments[i] = below(3, i, 5);
    if (i % 4 == 0)
      orders.key[order] = key, orders.date[order] = date, orders.customer[order] = below(2, order, n / 40);
    lines.order[i] = key, lines.shipped[i] = shipped, lines.status[i] = shipped > TODAY;
    lines.flag[i] = shipped + below(9, i, 30) < TODAY ? 2 * below(10, i, 2) : 1;
    lines.quantity[i] = quantity, lines.price[i] = quantity * (90000 + below(6, i, 120000)) / 100.0;
    lines.discount[i] = below(7, i, 11) / 100.0, lines.tax[i] = below(8, i, 9) / 100.0;
  }
}

template <class Vector, class T>
__device__ Vector load(const T* column, int index) {
  return reinterpret_cast<const Vector*>(column)[index];
}

// Two rows a thread, so n is even.
__global__ void __launch_bounds__(BLOCK, 2) q1(int n, Lines lines, double* totals) {
  double sums[GROUPS][TERMS] = {};
  const auto add = [&](u32 shipped, int group, double quantity, double price, double discount, double tax) {
    const double net = price * (1 - discount), terms[TERMS] = {quantity, price, net, net * (1 + tax), discount, 1};
#pragma unroll
    for (int g = 0; g < GROUPS; ++g) {
      const double weight = shipped <= Q1_DATE && group == g;
#pragma unroll
      for (int t = 0; t < TERMS; ++t) sums[g][t] = fma(weight, terms[t], sums[g][t]);
    }
  };
  for (int i = thread_index(); i < n / 2; i += thread_count()) {
    const auto shipped = load<uint2>(lines.shipped, i);
    const auto flag = load<uchar2>(lines.flag, i), status = load<uchar2>(lines.status, i);
    const auto quantity = load<double2>(lines.quantity, i), price = load<double2>(lines.price, i);
    const auto discount = load<double2>(lines.discount, i), tax = load<double2>(lines.tax, i);
    add(shipped.x, 2 * flag.x + status.x, quantity.x, price.x, discount.x, tax.x);
    add(shipped.y, 2 * flag.y + status.y, quantity.y, price.y, discount.y, tax.y);
  }
#pragma unroll
  for (int at = 0; at < GROUPS * TERMS; ++at) {
    const double sum = warp_sum(sums[at / TERMS][at % TERMS]);
    if (threadIdx.x % 32 == 0) atomicAdd(&totals[at], sum);
  }
}

// Open addressing, where key 0 is a free slot. `groups` lists the slots that some line has joined.
struct Table {
  u32 *keys, *dates;
  double* revenues;
  u32 *groups, *group_count;
  int log_size;
  __device__ u32 first(u32 key) const { return (key ^ key >> 15) * 0x85EBCA6Bu >> (32 - log_size); }
  __device__ u32 next(u32 slot) const { return (slot + 1) & ((1u << log_size) - 1); }
};

__global__ void build(int n, const u8* segments, Orders orders, Table table) {
  const int i = thread_index();
  if (i >= n) return;
  const u32 key = orders.key[i], date = orders.date[i], customer = orders.customer[i];
  if (date >= Q3_DATE || segments[customer] != Q3_SEGMENT) return;
  u32 slot = table.first(key);
  while (atomicCAS(&table.keys[slot], 0u, key)) slot = table.next(slot);
  table.dates[slot] = date, table.revenues[slot] = 0;
}

// Four rows a thread, so n is a multiple of 4.
__global__ void probe(int n, Lines lines, Table table) {
  const int i = thread_index();
  if (i >= n / 4) return;
  const auto order = load<uint4>(lines.order, i), shipped = load<uint4>(lines.shipped, i);
  const u32 keys[] = {order.x, order.y, order.z, order.w}, days[] = {shipped.x, shipped.y, shipped.z, shipped.w};
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    if (days[k] <= Q3_DATE) continue;
    u32 slot = table.first(keys[k]), found;
    while ((found = __ldg(&table.keys[slot])) && found != keys[k]) slot = table.next(slot);
    if (!found) continue;
    const double net = lines.price[4 * i + k] * (1 - lines.discount[4 * i + k]);
    if (atomicAdd(&table.revenues[slot], net) == 0) table.groups[atomicAdd(table.group_count, 1u)] = slot;
  }
}

__global__ void list_revenues(int count, Table table, double* revenues) {
  if (thread_index() < count) revenues[thread_index()] = table.revenues[table.groups[thread_index()]];
}

__global__ void list_best(Table table, const u32* slots, double* figures) {
  const u32 slot = slots[threadIdx.x];
  double* row = figures + 3 * threadIdx.x;
  row[0] = table.keys[slot] / 4096.0, row[1] = table.revenues[slot], row[2] = table.dates[slot];
}

int main() {
  const int n = size(60000000, 100000);
  Buffer<u8> segments(n / 40), flag(n), status(n);
  Buffer<u32> key(n / 4), date(n / 4), customer(n / 4), order(n), shipped(n);
  Buffer<double> quantity(n), price(n), discount(n), tax(n), totals(GROUPS * TERMS), figures(3 * BEST);
  const Orders orders{key, date, customer};
  const Lines lines{order, shipped, flag, status, quantity, price, discount, tax};
  make_tables<<<RESIDENT, BLOCK>>>(n, segments, orders, lines);

  std::vector<double> answer;
  measure("tpch_q1", n, 38.0 * n, [&] {
    totals.clear();
    q1<<<132 * 2, BLOCK>>>(n, lines, totals);
    answer = totals.to_host();
  });
  checksum("tpch_q1", answer);

  // A planner would expect a tenth of the orders to pass. The table has room for a quarter.
  const int log_size = int(std::ceil(std::log2(n / 16))), slots = 1 << log_size;
  Buffer<u32> keys(slots), dates(slots), groups(slots), ranked(slots), group_count(1);
  Buffer<double> revenues(slots), listed(slots), sorted(slots);
  const Table table{keys, dates, revenues, groups, group_count, log_size};
  size_t bytes = 0;
  const auto sort = [&](void* scratch, int count) {
    CHECK(cub::DeviceRadixSort::SortPairsDescending(scratch, bytes, listed.items, sorted.items, groups.items,
                                                    ranked.items, count));
  };
  sort(nullptr, slots);
  Buffer<u8> scratch(bytes);
  measure("tpch_q3", n, 11.0 * n, [&] {
    keys.clear(), group_count.clear();
    build<<<blocks(n / 4), BLOCK>>>(n / 4, segments, orders, table);
    probe<<<blocks(n / 4), BLOCK>>>(n, lines, table);
    const int count = group_count.to_host()[0];
    list_revenues<<<blocks(count), BLOCK>>>(count, table, listed);
    sort(scratch, count);
    list_best<<<1, BEST>>>(table, ranked, figures);
    answer = figures.to_host();
  });
  checksum("tpch_q3", answer);
}
