//! Roots and remainders.

use super::float::{Float, rough_exp2};
use crate::instruction;

/// `1 / sqrt(x)`.
#[inline(always)]
pub fn rsqrt<F: Float>(x: F) -> F {
    let is_tiny = x < F::min_positive_value();
    let normal = if is_tiny { x * F::two_to(60) } else { x };
    // SAFETY: they are arithmetic, which needs no device.
    let rough = c!(unsafe {
        match F::IS_SINGLE {
            true => instruction::rough_rsqrt(normal.widened() as f32).into(),
            false => instruction::rough_rsqrt64(normal.widened()),
        }
    });
    let root = normal * rough;
    let error = (-normal.fma(rough, -root)).fma(rough, (-root).fma(rough, c!(1.0)));
    let refined = (error * error.fma(c!(0.375), c!(0.5))).fma(rough, rough);
    let result = if !F::IS_SINGLE && normal.is_positive_and_normal() { refined } else { rough };
    if is_tiny { result * F::two_to(30) } else { result }
}

#[inline(always)]
pub fn cbrt<F: Float>(x: F) -> F {
    const THIRD: f64 = 1.0 / 3.0;
    let of_normal = |size: F| {
        // The first guess is an `f32`, so an `f64` is brought into that range.
        let thirds = if F::IS_SINGLE { 0 } else { size.exponent().wrapping_mul(21_846) >> 16 };
        let reduced = size.scaled(thirds.wrapping_mul(-3));
        // SAFETY: it is arithmetic, which needs no device.
        let log = unsafe { instruction::rough_log2(reduced.widened() as f32) };
        let mut inverse = c!(rough_exp2(log * -THIRD as f32).into());
        if !F::IS_SINGLE {
            inverse = (inverse * c!(THIRD)).fma((-reduced * inverse).fma(inverse * inverse, c!(1.0)), inverse);
        }
        let (slope, rough) = (inverse * inverse, reduced * (inverse * inverse));
        (-rough * rough).fma(rough, reduced).fma(slope * c!(THIRD), rough).scaled(thirds)
    };
    let (least, root) = (c!(if F::IS_SINGLE { 1e-30 } else { 1e-300 }).top(), of_normal(x.size()));
    if (x.top() << 1).wrapping_sub(least << 1) < (F::infinity().top() - least) << 1 {
        root.with_sign_of(x)
    } else if x.is_finite() && x != c!(0.0) {
        (of_normal(x.size() * F::two_to(90)) * F::two_to(-30)).with_sign_of(x)
    } else {
        x
    }
}

#[inline(always)]
pub fn hypot<F: Float>(x: F, y: F) -> F {
    let (least, most) = if x.size() < y.size() { (x.size(), y.size()) } else { (y.size(), x.size()) };
    let power = most.exponent().clamp(2 - F::BIAS, F::BIAS - 2);
    let [least, most] = [least * F::two_to(-power), most * F::two_to(-power)];
    let length = most.fma(most, least * least).root() * F::two_to(power);
    if x.is_infinite() || y.is_infinite() { F::infinity() } else { length }
}

/// Exact. Each round takes out a quotient that a float holds whole.
#[inline(always)]
pub fn fmod<F: Float>(x: F, y: F) -> F {
    let (stride, rounder) = (F::two_to(F::FRACTION_BITS as i32 - 2), F::two_to(F::FRACTION_BITS as i32));
    let mut rest = if x.is_finite() && y.size() > c!(0.0) { x.size() } else { F::nan() };
    while rest >= y.size() {
        let mut divisor = y.size();
        while divisor * stride <= rest {
            divisor = divisor * stride;
        }
        rest = (rounder - (rest / divisor + rounder)).fma(divisor, rest);
        rest = if rest < c!(0.0) { rest + divisor } else { rest };
    }
    rest.with_sign_of(x)
}
