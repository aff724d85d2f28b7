//! `powf` and `powi`.

use super::exponential::{exp_apart, joined, whole_power};
use super::float::{Curves, Float, LN_2, LOG2_E, rough_exp2};
use super::logarithm::{ratio, split};
use core::f64::consts::FRAC_1_SQRT_2;

/// The sum of two numbers of which the first is zero or the larger, and what its rounding loses.
#[inline(always)]
fn long_sum<F: Float>(large: F, small: F) -> (F, F) {
    (large + small, small - (large + small - large))
}

/// A positive, finite `x` to the `y`, by a base-2 logarithm that has about 30 good bits.
#[inline(always)]
fn single(x: f32, y: f32) -> f32 {
    let ((mantissa, power), (log2_e, log2_e_rest)) = (split(x, FRAC_1_SQRT_2), f32::parts(LOG2_E));
    let (above, inverse, power) = (mantissa - 1.0, (mantissa + 1.0).rough_reciprocal(), power as f32);
    let u = (above + above) * inverse;
    let (u_rest, square) = (inverse * (-u).fma(above, 2.0 * (above - u)), u * u);
    let series = square * square.fma(square.long_log_curve(), 1.0 / 12.0);
    let tail = u.fma(series, (3.0 * series).fma(u_rest, u_rest));
    let head = u.fma(log2_e, power);
    let (high, low) = long_sum(head, tail.fma(log2_e, u.fma(log2_e_rest, u.fma(log2_e, power - head))));

    let product = high * y;
    let rest = if product.abs() < 200.0 { low.fma(y, high.fma(y, -product)) } else { 0.0 };
    let (whole, scale) = whole_power(product, 1.0);
    rough_exp2(product - whole + rest) * scale
}

/// The same by a natural logarithm that has about 64.
#[inline(always)]
fn double(x: f64, y: f64) -> f64 {
    const TWELFTH: (f64, f64) = (1.0 / 12.0, 4.625_929_269_271_485e-18);
    let (mantissa, power) = split(x, FRAC_1_SQRT_2);
    let ((u, u_rest), power) = (ratio(mantissa - 1.0), f64::from(power));
    let (square, cube) = (u * u, u * u * u);
    let cube_rest = square.fma(3.0 * u_rest, u.fma(u, -square).fma(u, square.fma(u, -cube)));
    let (factor, factor_rest) = long_sum(TWELFTH.0, square * square.long_log_curve());
    let term = cube * factor;
    let term_rest = cube_rest.fma(factor, cube.fma(factor_rest + TWELFTH.1, cube.fma(factor, -term)));
    let (of_mantissa, lost) = long_sum(u, term);
    let of_power = power * LN_2.0;
    let (head, also_lost) = long_sum(of_power, of_mantissa);
    let tail = power.fma(LN_2.1, power.fma(LN_2.0, -of_power)) + also_lost + (lost + term_rest + u_rest);
    let (high, low) = long_sum(head, tail);

    let product = high * y;
    joined(exp_apart(product, Some(low.fma(y, high.fma(y, -product)))), product, LN_2.0)
}

#[inline(always)]
pub fn pow<F: Float>(x: F, y: F) -> F {
    let (base, power) = (x.size().widened(), y.widened());
    let size = c!(if F::IS_SINGLE { single(base as f32, power as f32).into() } else { double(base, power) });
    if x.is_positive_and_normal() && y.is_within(f64::INFINITY) { size } else { unusual(x, y, size) }
}

/// C's rules for a base that is not positive and normal, or a power that is not finite. `size` is |x| to the `y`.
#[inline(always)]
fn unusual<F: Float>(x: F, y: F, size: F) -> F {
    // From here on every float is whole, and from twice this it is even.
    let rounder = F::two_to(F::FRACTION_BITS as i32);
    let is_small = y.size() < rounder;
    let rounded = if is_small { y.size() + rounder } else { y.size() };
    let is_whole = if is_small { rounded - rounder == y.size() } else { !y.is_nan() };
    let size = if y == c!(0.0) || x == c!(1.0) || x == c!(-1.0) && is_whole {
        c!(1.0)
    } else if x.is_nan() || y.is_nan() {
        F::nan()
    } else if x == c!(0.0) || x.is_infinite() || y.is_infinite() {
        if (x.size() > c!(1.0)) == (y > c!(0.0)) { F::infinity() } else { c!(0.0) }
    } else if is_whole || x > c!(0.0) {
        size
    } else {
        F::nan()
    };
    if is_whole && y.size() < rounder + rounder && rounded.bottom() & 1 == 1 { size.with_sign_of(x) } else { size }
}

/// Squares as the host's runtime does, so the bits are the same.
#[inline(always)]
pub fn powi<F: Float>(x: F, power: i32) -> F {
    let (mut square, mut product, bits) = (x, c!(1.0), power.unsigned_abs());
    for bit in 0..u32::BITS - bits.leading_zeros() {
        if bits >> bit & 1 == 1 {
            product = product * square;
        }
        square = square * square;
    }
    if power < 0 { c!(1.0) / product } else { product }
}
