#include "harness.cuh"

// `visit(i, item, out)` for each random item, with `out_len` zeros at `out`.
template <class F>
void visit_all(Row row, double bytes_each, int out_len, F visit) {
  u32 *x = row.random<u32>(row.n, 1), *out = row.zeros<u32>(out_len);
  const auto with_out = [=] __device__(int i, u32 item) { visit(i, item, out); };
  row.events("kernel", bytes_each * row.n, [&] { each_item(x, row.n, with_out); });
  row.answer(out, out_len);
}

int main() {
  visit_all({"for_each.max_u32_1_in_128", LONG}, 4, 1 << 16, [] __device__(int, u32 x, u32* table) {
    if (x % 128 == 0) atomicMax(table + u16(x >> 7), x);
  });
  visit_all({"for_each.store_u32_1_in_2", 1 << 27}, 6, 1 << 27, [] __device__(int i, u32 x, u32* out) {
    if (x & 1) out[i] = x;
  });
}
