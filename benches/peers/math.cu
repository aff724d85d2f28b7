// CUDA's ordinary functions, not those of -use_fast_math, and its division of 128-bit integers.
#include "harness.cuh"

using u128 = unsigned __int128;

constexpr int CALLS = 32;

template <class T, class F>
void series(Row row, float top, F function) {
  const T* x = row.random<T>(row.n, 1, [=] __device__(u64 bits) { return top * Fraction{}(bits); });
  T* y = row.zeros<T>(row.n);
  const auto total = [=] __device__(int i) {
    T sum = 0, at = x[i];
    for (int call = 0; call < CALLS; ++call, at += T(0.125)) sum += function(at);
    y[i] = sum;
  };
  row.events("kernel", 2.0 * sizeof(T) * row.n, [&] { each_index(row.n, total); });
  row.answer(y, row.n);
}
#define SERIES(name, T, top, expression) series<T>({name, 1 << 24}, top, [] __device__(T x) { return expression; })

template <class F>
void iterate(Row row, F step) {
  u64 *x = row.random<u64>(row.n, 1), *out = row.zeros<u64>(row.n);
  const auto last = [=] __device__(int i) {
    u64 item = x[i], y = item;
    for (int k = 0; k < 8; ++k) y = u64(step(y, item));
    out[i] = y;
  };
  row.events("kernel", 16.0 * row.n, [&] { each_index(row.n, last); });
  row.answer(out, row.n);
}

int main() {
  SERIES("math.sin_f32", float, 100, sinf(x));
  SERIES("math.cos_f32", float, 100, cosf(x));
  SERIES("math.tan_f32", float, 100, tanf(x));
  SERIES("math.exp_f32", float, 10, expf(x));
  SERIES("math.ln_f32", float, 1000, logf(x));
  SERIES("math.powf_f32", float, 4, powf(x, x));
  SERIES("math.tanh_f32", float, 2, tanhf(x));
  SERIES("math.atan2_f32", float, 10, atan2f(x, 5 - x));
  SERIES("math.cbrt_f32", float, 1000, cbrtf(x));
  SERIES("math.sin_f64", double, 100, sin(x));
  SERIES("math.exp_f64", double, 10, exp(x));
  SERIES("math.ln_f64", double, 1000, log(x));
  SERIES("math.powf_f64", double, 4, pow(x, x));
  SERIES("math.tanh_f64", double, 2, tanh(x));
  SERIES("math.atan2_f64", double, 10, atan2(x, 5 - x));
  SERIES("math.cbrt_f64", double, 1000, cbrt(x));

  u64 modulus = (1ull << 61) - 1;
  u128 divisor = (u128(1) << 80) + 12345;
  iterate({"math.mulmod_u128", 1 << 22}, [=] __device__(u128 y, u128 x) { return y * x % modulus; });
  iterate({"math.mulmod_u128_constant", 1 << 22},
          [] __device__(u128 y, u128 x) { return y * x % 1000000000000000003ull; });
  iterate({"math.quotient_u128_by_81_bits", 1 << 22},
          [=] __device__(u128 y, u128 x) { return (x << 64 | y) / divisor; });
}
