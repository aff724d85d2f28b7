//! Exponentials, and the hyperbolic functions.

use super::float::{Float, LN_2, LN_10, LOG2_E, Long, at_most, rough_exp2};
use crate::instruction;
use core::f64::consts::LOG2_10;

const LONG_LOG2_10: Long = (LOG2_10, 1.661_617_516_973_592e-16);

/// The whole number nearest to `x * factor` that is a normal exponent, and two to that power.
#[inline(always)]
pub(super) fn whole_power(x: f32, factor: f64) -> (f32, f32) {
    // Adding it rounds to a whole number, and leaves the biased exponent in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32 + 127.0;
    // SAFETY: it is arithmetic, which needs no device.
    let share = unsafe { instruction::multiply_add_to_unit(x, (factor / 252.0) as f32, 0.5) };
    let rounded = share.fma(252.0, ROUNDER - 126.0);
    (rounded - ROUNDER, f32::from_bits(rounded.to_bits() << 23))
}

/// Two to the power `x * factor`, on the GPU's own exponential.
#[inline(always)]
fn single(x: f32, factor: Long) -> f32 {
    let ((whole, scale), (high, low)) = (whole_power(x, factor.0), f32::parts(factor));
    let rest = x.fma(high, -whole);
    rough_exp2(if low == 0.0 { rest } else { x.fma(low, rest) }) * scale
}

/// `exp` of a `rest` of up to half of ln 2.
#[inline(always)]
fn near_zero<F: Float>(rest: F) -> F {
    rest.fma(rest.fma(rest.exp_curve(), c!(1.0)), c!(1.0))
}

/// `exp(x)` for a moderate `x`, as a number near 1 and a power of two.
#[inline(always)]
pub(super) fn exp_apart<F: Float>(x: F, low: Option<F>) -> (F, i32) {
    let ((whole, power), (unit, unit_rest)) = (x.whole_times(LOG2_E.0), F::parts(LN_2));
    let rest = whole.fma(-unit, x);
    (near_zero(low.map_or(whole.fma(-unit_rest, rest), |low| rest + whole.fma(-unit_rest, low))), power)
}

/// The result of an exponential of `x` from its parts, where `x` needs `unit` for each power of two.
#[inline(always)]
pub(super) fn joined<F: Float>((mantissa, power): (F, i32), x: F, unit: f64) -> F {
    let most = f64::from(F::BIAS);
    if x.is_within((most - 2.0) * unit) {
        mantissa.scaled(power)
    } else if x.is_within((most + 60.0) * unit) {
        mantissa.scaled_far(power)
    } else if x < c!(0.0) {
        c!(0.0)
    } else {
        x + F::infinity()
    }
}

#[inline(always)]
pub fn exp<F: Float>(x: F) -> F {
    if F::IS_SINGLE { c!(single(x.widened() as f32, LOG2_E).into()) } else { joined(exp_apart(x, None), x, LN_2.0) }
}

#[inline(always)]
pub fn exp2<F: Float>(x: F) -> F {
    if F::IS_SINGLE {
        return c!(single(x.widened() as f32, (1.0, 0.0)).into());
    }
    let ((whole, power), (high, low)) = (x.whole_times(1.0), F::parts(LN_2));
    joined((near_zero((x - whole).fma(high, (x - whole) * low)), power), x, 1.0)
}

#[inline(always)]
pub fn exp10<F: Float>(x: F) -> F {
    if F::IS_SINGLE {
        return c!(single(x.widened() as f32, LONG_LOG2_10).into());
    }
    let (high, low) = F::parts(LN_10);
    joined(exp_apart(x * high, Some(x.fma(low, x.fma(high, -(x * high))))), x, 1.0 / LOG2_10)
}

#[inline(always)]
pub fn exp_m1<F: Float>(x: F) -> F {
    // Past these the result is -1 or infinite.
    let x = -at_most(-at_most(x, f64::from(F::BIAS + 2) * LN_2.0), 40.0);
    let ((whole, power), (high, low)) = (x.whole_times(LOG2_E.0), F::parts(LN_2));
    let is_near = x.is_within(0.41);
    let rest = if is_near { x } else { whole.fma(-low, whole.fma(-high, x)) };
    let (near, half_scale) = (rest.bent(rest, rest.exp_m1_curve()), F::two_to(power.wrapping_sub(1).min(F::BIAS)));
    let half = near.fma(half_scale, half_scale - c!(0.5));
    if is_near {
        near
    } else if power > F::BIAS + 1 {
        x + F::infinity()
    } else {
        half + half
    }
}

/// Half of `exp(size) + sign * exp(-size)`.
#[inline(always)]
fn hyperbolic<F: Float>(size: F, sign: f64) -> F {
    let (mantissa, power) = exp_apart(at_most(size, (f64::from(F::BIAS) + 2.25) * LN_2.0), None);
    let quarter = mantissa * F::two_to(power.wrapping_sub(2));
    quarter.fma(c!(2.0), at_most(quarter, 1e30).reciprocal() * c!(0.125 * sign))
}

#[inline(always)]
pub fn sinh<F: Float>(x: F) -> F {
    if x.is_within(1.0) { x.bent(x * x, (x * x).sinh_curve()) } else { hyperbolic(x.size(), -1.0).with_sign_of(x) }
}

#[inline(always)]
pub fn cosh<F: Float>(x: F) -> F {
    hyperbolic(x.size(), 1.0)
}

#[inline(always)]
pub fn tanh<F: Float>(x: F) -> F {
    let far = || {
        let share = if F::IS_SINGLE {
            c!((rough_exp2(x.size().widened() as f32 * (2.0 * LOG2_E.0) as f32) + 1.0).rough_reciprocal().into())
        } else {
            let (mantissa, power) = exp_apart(at_most(x.size() + x.size(), 50.0), None);
            mantissa.fma(F::two_to(power), c!(1.0)).reciprocal()
        };
        share.fma(c!(-2.0), c!(1.0)).with_sign_of(x)
    };
    let near = || x.bent(x * x, (x * x).tanh_curve());
    // For `f32`, both cost less than a branch.
    let both = F::IS_SINGLE.then(|| (near(), far()));
    if x.is_within(0.625) { both.map_or_else(near, |both| both.0) } else { both.map_or_else(far, |both| both.1) }
}
