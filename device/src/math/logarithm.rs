//! Logarithms, and the inverse hyperbolic functions.

use super::float::{Float, LN_2, LOG2_E, LOG10_2, LOG10_E, Long};
use core::f64::consts::FRAC_1_SQRT_2;

/// A positive, finite `x` as a mantissa from about `lowest` to twice that, and a power of two.
#[inline(always)]
pub(super) fn split<F: Float>(x: F, lowest: f64) -> (F, i32) {
    let (normal, power) = if x < F::min_positive_value() { (x * F::two_to(60), -60) } else { (x, 0i32) };
    let exponent = normal.top().wrapping_sub(c!(lowest).top()) as i32 >> F::TOP_FRACTION_BITS;
    (normal.scaled(exponent.wrapping_neg()), power.wrapping_add(exponent))
}

/// `2 * above / (2 + above)` in two parts. `ln(1 + above)` is twice the inverse hyperbolic tangent of half of that.
#[inline(always)]
pub(super) fn ratio<F: Float>(above: F) -> (F, F) {
    let inverse = above.fma(c!(0.5), c!(1.0)).reciprocal();
    let ratio = above * inverse;
    (ratio, inverse * (ratio * c!(-0.5)).fma(above, above - ratio))
}

/// The logarithm of `1 + above` times two to the `power`, to the base whose logarithms of e and of 2 are given.
#[inline(always)]
fn of_parts<F: Float>(above: F, power: i32, of_e: Long, of_two: Long) -> F {
    let ((head, rest), power) = (ratio(above), F::of_integer(power));
    let tail = (head * head * (head * head).log_curve()).fma(head, rest);
    let ((high, low), (unit, unit_rest)) = (F::parts(of_e), F::parts(of_two));
    let (head, tail) = match of_e.0 == 1.0 {
        true => (head, tail),
        false => (head * high, tail.fma(high, head.fma(low, head.fma(high, -(head * high))))),
    };
    let sum = power.fma(unit, head);
    sum + power.fma(unit_rest, tail + (head - power.fma(-unit, sum)))
}

/// `usual`, if `x` is positive and finite.
#[inline(always)]
fn unless_special<F: Float>(x: F, usual: F) -> F {
    // Infinity for infinity, and a NaN for a negative number or a NaN.
    let unusual = if x == c!(0.0) { F::neg_infinity() } else { x.fma(F::infinity(), F::infinity()) };
    let is_usual =
        if F::IS_SINGLE { x.top().wrapping_sub(1) < F::max_value().top() } else { (x > c!(0.0)) & (x < F::infinity()) };
    if is_usual { usual } else { unusual }
}

#[inline(always)]
fn to_base<F: Float>(x: F, of_e: Long, of_two: Long) -> F {
    let (mantissa, power) = split(x, FRAC_1_SQRT_2);
    unless_special(x, of_parts(mantissa - c!(1.0), power, of_e, of_two))
}

#[inline(always)]
pub fn ln<F: Float>(x: F) -> F {
    if !F::IS_SINGLE {
        return to_base(x, (1.0, 0.0), LN_2);
    }
    let (mantissa, power) = split(x, 2.0 / 3.0);
    let above = mantissa - c!(1.0);
    unless_special(x, F::of_integer(power).fma(c!(LN_2.0), (above.ln_1p_curve() * above).fma(above, above)))
}

#[inline(always)]
pub fn log2<F: Float>(x: F) -> F {
    to_base(x, LOG2_E, (1.0, 0.0))
}

#[inline(always)]
pub fn log10<F: Float>(x: F) -> F {
    to_base(x, LOG10_E, LOG10_2)
}

#[inline(always)]
pub fn ln_1p<F: Float>(x: F) -> F {
    let sum = x + c!(1.0);
    let power = sum.top().wrapping_sub(c!(FRAC_1_SQRT_2).top()) as i32 >> F::TOP_FRACTION_BITS;
    // Four times the scale is a normal number.
    let scale = F::two_to(2i32.wrapping_sub(power));
    let above = if power == 0 { x } else { (x * c!(0.25)).fma(scale, scale.fma(c!(0.25), c!(-1.0))) };
    if x.is_within(1e-20) { x } else { unless_special(sum, of_parts(above, power, (1.0, 0.0), LN_2)) }
}

/// `ln(1 + near)`, or `ln(2x)` for an `x` whose square would swallow a 1.
#[inline(always)]
fn ln_of_sum<F: Float>(x: F, near: F) -> F {
    let is_huge = x > c!(1e9);
    ln_1p(if is_huge { x - c!(1.0) } else { near }) + c!(if is_huge { LN_2.0 } else { 0.0 })
}

#[inline(always)]
pub fn asinh<F: Float>(x: F) -> F {
    let size = x.size();
    ln_of_sum(size, size.fma(size / (size.fma(size, c!(1.0)).root() + c!(1.0)), size)).with_sign_of(x)
}

#[inline(always)]
pub fn acosh<F: Float>(x: F) -> F {
    let above = x - c!(1.0);
    if above < c!(0.0) { F::nan() } else { ln_of_sum(x, above + above.fma(x, above).root()) }
}

#[inline(always)]
pub fn atanh<F: Float>(x: F) -> F {
    let size = x.size();
    (ln_1p((size + size) / (c!(1.0) - size)) * c!(0.5)).with_sign_of(x)
}
