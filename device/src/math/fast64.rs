//! `f64::exp` with no branch, table or division.

use crate::instruction;
use core::f64::consts::{LN_2, LOG2_E};

/// What `LN_2` lacks of the true value.
const LN_2_REST: f64 = 2.319_046_813_846_299_6e-17;

#[inline(always)]
fn fma(a: f64, b: f64, c: f64) -> f64 {
    // SAFETY: it is arithmetic, which needs no device.
    unsafe { instruction::multiply_add64(a, b, c) }
}

/// The terms of Taylor's series of `exp` with these powers, by Horner's rule.
macro_rules! series {
    ($x:ident; $last:literal) => { const { 1.0 / factorial($last) } };
    ($x:ident; $power:literal $($rest:literal)+) => { fma(series!($x; $($rest)+), $x, series!($x; $power)) };
}

const fn factorial(n: u32) -> f64 {
    if n == 0 { 1.0 } else { n as f64 * factorial(n - 1) }
}

pub fn exp(x: f64) -> f64 {
    // Adding it rounds to a whole number, which it leaves in the lowest bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    // Past this the result is zero or infinite.
    let x = if x.abs() > 750.0 { 750f64.copysign(x) } else { x };
    let rounded = fma(x, LOG2_E, ROUNDER);
    let whole = rounded - ROUNDER;
    let rest = fma(whole, -LN_2_REST, fma(whole, -LN_2, x));
    // In two steps, because the whole power of two may be out of range.
    let power = rounded.to_bits() as i32;
    let scale = |power: i32| f64::from_bits((power.wrapping_add(1023) as u64) << 52);
    series!(rest; 0 1 2 3 4 5 6 7 8 9 10 11 12 13) * scale(power >> 1) * scale(power.wrapping_sub(power >> 1))
}
