//! Math functions and wide division, called often enough for each item that memory does not bound them.

use crate::harness::{Answer, Bench, Row, fraction};
use std::hint::black_box;
use std::ops::Add;
use warpline::prelude::*;
use warpline::{Closure, Result};

const CALLS: usize = 32;

pub fn run(bench: &Bench) {
    bench.row("math.sin_f32", 1 << 24, |row| series(row, 100.0, f32::sin));
    bench.row("math.cos_f32", 1 << 24, |row| series(row, 100.0, f32::cos));
    bench.row("math.tan_f32", 1 << 24, |row| series(row, 100.0, f32::tan));
    bench.row("math.exp_f32", 1 << 24, |row| series(row, 10.0, f32::exp));
    bench.row("math.ln_f32", 1 << 24, |row| series(row, 1000.0, f32::ln));
    bench.row("math.powf_f32", 1 << 24, |row| series(row, 4.0, |x: f32| x.powf(x)));
    bench.row("math.tanh_f32", 1 << 24, |row| series(row, 2.0, f32::tanh));
    bench.row("math.atan2_f32", 1 << 24, |row| series(row, 10.0, |x: f32| x.atan2(5.0 - x)));
    bench.row("math.cbrt_f32", 1 << 24, |row| series(row, 1000.0, f32::cbrt));
    bench.row("math.sin_f64", 1 << 24, |row| series(row, 100.0, f64::sin));
    bench.row("math.exp_f64", 1 << 24, |row| series(row, 10.0, f64::exp));
    bench.row("math.ln_f64", 1 << 24, |row| series(row, 1000.0, f64::ln));
    bench.row("math.powf_f64", 1 << 24, |row| series(row, 4.0, |x: f64| x.powf(x)));
    bench.row("math.tanh_f64", 1 << 24, |row| series(row, 2.0, f64::tanh));
    bench.row("math.atan2_f64", 1 << 24, |row| series(row, 10.0, |x: f64| x.atan2(5.0 - x)));
    bench.row("math.cbrt_f64", 1 << 24, |row| series(row, 1000.0, f64::cbrt));

    let (modulus, divisor) = black_box(((1u64 << 61) - 1, (1u128 << 80) + 12_345));
    bench.row("math.mulmod_u128", 1 << 22, |row| iterate(row, move |y, x| y * x % u128::from(modulus)));
    bench.row("math.mulmod_u128_constant", 1 << 22, |row| iterate(row, |y, x| y * x % 1_000_000_000_000_000_003));
    bench.row("math.quotient_u128_by_81_bits", 1 << 22, |row| iterate(row, move |y, x| (x << 64 | y) / divisor));
}

/// For each item, which lies in (0, `top`), the sum of `function` at steps of 1/8 from it.
fn series<T: Answer + From<f32> + Add<Output = T>>(
    row: &Row,
    top: f32,
    function: impl Fn(T) -> T + Closure,
) -> Result<()> {
    let x = row.random(row.len, 1, move |bits| T::from(top * fraction(bits)))?;
    let total = move |x| (0..CALLS).fold((T::ZERO, x), |(total, x), _| (total + function(x), x + T::from(0.125))).0;
    row.write(2 * size_of::<T>() * row.len, x.iter().map(total), || Ok(x.to_vec()?.into_iter().map(total).collect()))
}

/// Eight dependent steps, each from the low 64 bits of the last and the item.
fn iterate(row: &Row, step: impl Fn(u128, u128) -> u128 + Closure) -> Result<()> {
    let x = row.random(row.len, 1, |bits| bits)?;
    let last = move |x: u64| (0..8).fold(x, |y, _| step(y.into(), x.into()) as u64);
    row.write(16 * row.len, x.iter().map(last), || Ok(x.to_vec()?.into_iter().map(last).collect()))
}
