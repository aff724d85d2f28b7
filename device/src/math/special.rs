//! The error function, the normal distribution and the logarithm of the gamma function.

use super::algebraic::rsqrt;
use super::exponential::exp_apart;
use super::float::{Float, at_most};
use super::logarithm::ln;
use super::trigonometric::sin_of;
use core::f64::consts::{FRAC_1_SQRT_2, PI};

/// `erfc(size * scale)` times two to the `shift`, where `square` is that of the scale and a power of two.
#[inline(always)]
fn tail<F: Float>(size: F, scale: f64, square: f64, shift: i32) -> F {
    // Past this the result is zero.
    let size = at_most(size, if F::IS_SINGLE { 10.5 } else { 27.3 } / scale);
    let (z, scaled) = (size * c!(scale), size * c!(-square));
    let curve = (z + z).fma((z + c!(4.0)).reciprocal(), c!(-1.0)).erfc_curve();
    let inverse = z.fma(c!(2.0), c!(1.0)).reciprocal();
    let rough = curve.fma(inverse, inverse);
    // This residual is free of the roundings of both sums.
    let share = (((rough * c!(-2.0)).fma(z, c!(1.0)) - rough) + curve).fma(inverse, rough);
    let (mantissa, power) = exp_apart(size * scaled, Some(size.fma(scaled, -(size * scaled))));
    (share * mantissa).scaled_far(power.wrapping_add(shift))
}

/// The error function.
#[inline(always)]
pub fn erf<F: Float>(x: F) -> F {
    if x.is_within(1.0) {
        (x * x).erf_curve().fma(x, x)
    } else {
        (c!(1.0) - tail(x.size(), 1.0, 1.0, 0)).with_sign_of(x)
    }
}

/// `1 - erf(x)`.
#[inline(always)]
pub fn erfc<F: Float>(x: F) -> F {
    let tail = tail(x.size(), 1.0, 1.0, 0);
    if x < c!(0.0) { c!(2.0) - tail } else { tail }
}

/// The probability that a standard normal number is below `x`.
#[inline(always)]
pub fn normal_cdf<F: Float>(x: F) -> F {
    let tail = tail(x.size(), FRAC_1_SQRT_2, 0.5, -1);
    if x > c!(0.0) { c!(1.0) - tail } else { tail }
}

/// The inverse of [`normal_cdf`].
#[inline(always)]
pub fn inverse_normal_cdf<F: Float>(p: F) -> F {
    let (depth, distance) = (-ln((p * c!(-4.0)).fma(p, p * c!(4.0))), p.fma(c!(2.0), c!(-1.0)));
    if depth < c!(6.25) {
        return (depth - c!(3.125)).quantile_curve() * distance;
    }
    let v = rsqrt(depth);
    let curve =
        if v > c!(0.125) { (v - c!(0.25)).quantile_tail_curve() } else { (v - c!(0.078125)).quantile_far_curve() };
    curve * depth.root() * distance
}

/// The logarithm of the size of the gamma function.
#[inline(always)]
pub fn lgamma<F: Float>(x: F) -> F {
    let size = x.size();
    let of_size = if size < c!(0.75) {
        size.fma((size - c!(0.375)).gamma_from_0_curve(), -ln(size))
    } else if size < c!(1.5) {
        (size - c!(1.0)).fma((size - c!(1.0)).gamma_near_1_curve(), c!(0.0))
    } else if size < c!(3.0) {
        (size - c!(2.0)) * (size - c!(2.0)).gamma_near_2_curve()
    } else {
        // ln(2π) / 2, less a half.
        const OFFSET: f64 = 0.418_938_533_204_672_7;
        let inverse = at_most(size, 1e30).reciprocal();
        (size - c!(0.5)).fma(ln(size) - c!(1.0), inverse.fma((inverse * inverse).stirling_curve(), c!(OFFSET)))
    };
    if x < c!(-1e-18) { reflected(size, of_size) } else { of_size }
}

/// `lgamma(-size)`, by Euler's reflection formula.
#[inline(always)]
fn reflected<F: Float>(size: F, of_size: F) -> F {
    let rounder = F::two_to(F::FRACTION_BITS as i32);
    let fraction = (size - (size + rounder - rounder)).size();
    let (whole, turns) = fraction.whole_times(2.0);
    let sine = sin_of(turns as u32, whole.fma(c!(-0.5), fraction) * c!(PI));
    if size < rounder { -ln(size * sine * c!(1.0 / PI)) - of_size } else { F::infinity() }
}
