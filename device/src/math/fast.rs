//! The commonest `f32` functions, on the GPU's own exponential and reciprocal, with no division and no `f64`.

use crate::instruction;
use core::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// What `LOG2_E` lacks of the true value.
const LOG2_E_REST: f32 = (core::f64::consts::LOG2_E - LOG2_E as f64) as f32;

#[inline(always)]
fn fma(a: f32, b: f32, c: f32) -> f32 {
    // SAFETY: it is arithmetic, which needs no device.
    unsafe { instruction::multiply_add(a, b, c) }
}

#[inline(always)]
fn rough_exp2(x: f32) -> f32 {
    // SAFETY: as for `fma`.
    unsafe { instruction::rough_exp2(x) }
}

#[inline(always)]
fn rough_reciprocal(x: f32) -> f32 {
    // SAFETY: as for `fma`.
    unsafe { instruction::rough_reciprocal(x) }
}

/// Horner's rule, on coefficients from the lowest power up.
macro_rules! polynomial {
    ($x:ident; $last:expr) => { $last };
    ($x:ident; $first:expr, $($rest:expr),+) => { fma(polynomial!($x; $($rest),+), $x, $first) };
}

/// The nearest whole number to `power` that is a normal exponent, and two to that power.
#[inline(always)]
#[allow(clippy::manual_clamp, reason = "`clamp` keeps a NaN, and this must not")]
fn whole_power(power: f32) -> (f32, f32) {
    // Adding it rounds to a whole number, and leaves the biased exponent in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32 + 127.0;
    let rounded = power.max(-126.0).min(126.0) + ROUNDER;
    (rounded - ROUNDER, f32::from_bits(rounded.to_bits() << 23))
}

pub fn exp(x: f32) -> f32 {
    let (whole, scale) = whole_power(x * LOG2_E);
    rough_exp2(fma(x, LOG2_E_REST, fma(x, LOG2_E, -whole))) * scale
}

pub fn exp2(x: f32) -> f32 {
    let (whole, scale) = whole_power(x);
    rough_exp2(x - whole) * scale
}

/// A positive, finite `x` as a mantissa from `lowest` to twice that, and a power of two.
#[inline(always)]
fn split(x: f32, lowest: f32) -> (f32, f32) {
    let (normal, power) = if x < f32::MIN_POSITIVE { (x * (1 << 23) as f32, -23.0) } else { (x, 0.0) };
    let exponent_bits = normal.to_bits().wrapping_sub(lowest.to_bits()) & 0xff80_0000;
    let mantissa = f32::from_bits(normal.to_bits().wrapping_sub(exponent_bits));
    (mantissa, fma(exponent_bits as i32 as f32, 1.0 / (1 << 23) as f32, power))
}

/// `combine` on the natural logarithm of the mantissa of `x` and its power of two.
#[inline(always)]
fn logarithm(x: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let (mantissa, power) = split(x, 2.0 / 3.0);
    let f = mantissa - 1.0;
    // A least-squares fit of (ln(1 + f) - f) / f^2 at Chebyshev's nodes, for |f| up to 1/3.
    let curve = polynomial!(f; -0.5, 0.333_332_72, -0.249_998_39, 0.200_073_23, -0.166_780_93, 0.140_542_18,
        -0.122_196_175, 0.137_565_39, -0.127_341_52);
    let usual = combine(fma(curve * f, f, f), power);
    // Infinity for infinity, and a NaN for a negative number or a NaN.
    let unusual = if x == 0.0 { f32::NEG_INFINITY } else { fma(x, f32::INFINITY, f32::INFINITY) };
    if x.to_bits().wrapping_sub(1) < f32::MAX.to_bits() { usual } else { unusual }
}

pub fn ln(x: f32) -> f32 {
    logarithm(x, |of_mantissa, power| fma(power, LN_2, of_mantissa))
}

pub fn log2(x: f32) -> f32 {
    logarithm(x, |of_mantissa, power| fma(of_mantissa, LOG2_E, power))
}

pub fn tanh(x: f32) -> f32 {
    let square = x * x;
    // A fit as above of (tanh(x) / x - 1) / x^2, for |x| up to 0.6.
    let curve = polynomial!(square; -0.333_333_3, 0.133_329_24, -0.053_875_137, 0.021_116_212, -0.006_276_384);
    let near = fma(curve * square, x, x);
    let far = fma(rough_reciprocal(rough_exp2(x.abs() * (2.0 * LOG2_E)) + 1.0), -2.0, 1.0);
    if x.abs() < 0.6 { near } else { far }.copysign(x)
}

/// The base-2 logarithm of a positive, finite `x`, as a sum that has about 30 good bits.
#[inline(always)]
fn long_log2(x: f32) -> (f32, f32) {
    let (mantissa, power) = split(x, FRAC_1_SQRT_2);
    // ln(mantissa) = 2 atanh(u / 2).
    let (above, inverse) = (mantissa - 1.0, rough_reciprocal(mantissa + 1.0));
    let u = (above + above) * inverse;
    let u_rest = inverse * fma(-u, above, 2.0 * (above - u));
    let square = u * u;
    let series = square * polynomial!(square; 1.0 / 12.0, 1.0 / 80.0, 1.0 / 448.0, 1.0 / 2304.0, 1.0 / 11264.0);
    let tail = fma(u, series, fma(3.0 * series, u_rest, u_rest));
    let high = fma(u, LOG2_E, power);
    let low = fma(tail, LOG2_E, fma(u, LOG2_E_REST, fma(u, LOG2_E, power - high)));
    let sum = high + low;
    (sum, low - (sum - high))
}

pub fn pow(x: f32, y: f32) -> f32 {
    let (high, low) = long_log2(x.abs());
    let power = high * y;
    let rest = if power.abs() < 200.0 { fma(low, y, fma(high, y, -power)) } else { 0.0 };
    let (whole, scale) = whole_power(power);
    let size = rough_exp2(power - whole + rest) * scale;
    if x.to_bits().wrapping_sub(1) < f32::MAX.to_bits() && y.is_finite() { size } else { unusual_pow(x, y, size) }
}

/// C's rules for a base that is not positive and finite, or a power that is not finite. `size` is |x| to the `y`.
#[inline(always)]
fn unusual_pow(x: f32, y: f32, size: f32) -> f32 {
    // From 2^24 on every float is even.
    let whole = if y.abs() < (1 << 24) as f32 { y as i32 } else { 0 };
    let is_whole = whole as f32 == y || y.abs() >= (1 << 24) as f32;
    let size = if y == 0.0 || x == 1.0 || x == -1.0 && is_whole {
        1.0
    } else if x.is_nan() || y.is_nan() {
        f32::NAN
    } else if x == 0.0 || x.is_infinite() || y.is_infinite() {
        if (x.abs() > 1.0) == (y > 0.0) { f32::INFINITY } else { 0.0 }
    } else if is_whole {
        size
    } else {
        f32::NAN
    };
    if is_whole && whole & 1 == 1 { size.copysign(x) } else { size }
}
