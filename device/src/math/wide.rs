//! `as` between floats and 128-bit integers, built on the GPU's 64-bit conversions.

use super::Float;
use num_traits::AsPrimitive;

const TWO_TO_64: f64 = (1u128 << 64) as f64;

/// The top 64 bits and their power of two. The lowest bit also stands for all below it, so they round as `x` does.
#[inline(always)]
fn top_bits(x: u128) -> (u64, u32) {
    let power = ((x >> 64) as u64).checked_ilog2().map_or(0, |bit| bit + 1);
    let top = x >> power;
    (top as u64 | u64::from(top << power != x), power)
}

pub fn to_float<F: Float + 'static>(x: u128) -> F
where
    u64: AsPrimitive<F>,
{
    let (top, power) = top_bits(x);
    top.as_() * F::two_to(power as i32)
}

pub fn to_u128(x: f64) -> u128 {
    let high = (x / TWO_TO_64) as u64;
    let low = if high == u64::MAX { u64::MAX } else { (x - high as f64 * TWO_TO_64) as u64 };
    u128::from(high) << 64 | u128::from(low)
}

pub fn to_i128(x: f64) -> i128 {
    let size = to_u128(x.abs());
    if x < 0.0 { 0i128.saturating_sub_unsigned(size) } else { 0i128.saturating_add_unsigned(size) }
}
