//! Division of 128-bit integers, by Möller and Granlund's "Improved division by invariant integers" (2011).
//!
//! The reciprocal depends on the divisor alone, so the optimiser folds it or takes it out of a loop.

#[inline(always)]
fn product(a: u64, b: u64) -> u128 {
    u128::from(a).wrapping_mul(b.into())
}

/// ⌊(2^128 - 1) / divisor⌋ - 2^64, for a divisor whose top bit is set.
#[inline(always)]
fn reciprocal(divisor: u64) -> u64 {
    use core::num::Wrapping as W;
    let (d, top) = (W(divisor), W((divisor >> 24) + 1));
    let v = W(u64::from(0x7_fd00 / ((divisor >> 55) as u32 | 256)));
    let v = (v << 11) - ((v * v * top) >> 40) - W(1);
    let v = (v << 13) + ((v * (W(1 << 60) - v * top)) >> 47);
    let error = (v >> 1) * (d & W(1)) - v * ((d >> 1) + (d & W(1)));
    let v = (v << 31) + W((product(v.0, error.0) >> 65) as u64);
    (v - W((product(v.0, divisor).wrapping_add(divisor.into()) >> 64) as u64) - d).0
}

/// The quotient and remainder of two words by one that has its top bit set and is above the higher of them.
#[inline(always)]
fn two_by_one(number: u128, divisor: u64, reciprocal: u64) -> (u64, u64) {
    let estimate = product(reciprocal, (number >> 64) as u64).wrapping_add(number);
    let quotient = ((estimate >> 64) as u64).wrapping_add(1);
    let rest = (number as u64).wrapping_sub(quotient.wrapping_mul(divisor));
    let (quotient, rest) =
        if rest > estimate as u64 { (quotient.wrapping_sub(1), rest.wrapping_add(divisor)) } else { (quotient, rest) };
    if rest >= divisor { (quotient.wrapping_add(1), rest.wrapping_sub(divisor)) } else { (quotient, rest) }
}

/// The quotient and the remainder. The divisor is not 0.
#[inline(always)]
pub fn unsigned(number: u128, divisor: u128) -> (u128, u128) {
    let pair = |high: u64, low: u64| u128::from(high) << 64 | u128::from(low);
    let is_narrow = divisor >> 64 == 0;
    let aligned = if is_narrow { divisor << 64 } else { divisor };
    let shift = ((aligned >> 64) as u64).leading_zeros() % 64;
    let top = (aligned << shift >> 64) as u64;
    let reciprocal = reciprocal(top);
    if is_narrow {
        let (high, rest) = two_by_one(number >> 1 >> (63 - shift), top, reciprocal);
        let (low, rest) = two_by_one(pair(rest, (number as u64) << shift), top, reciprocal);
        return (pair(high, low), (rest >> shift).into());
    }
    // Dividing by the top word alone gives the quotient or one more.
    let low = (two_by_one(number >> 1, top, reciprocal).0 >> (63 - shift)).saturating_sub(1);
    let rest = number.wrapping_sub(divisor.wrapping_mul(low.into()));
    if rest >= divisor { (low.wrapping_add(1).into(), rest.wrapping_sub(divisor)) } else { (low.into(), rest) }
}

/// The same, rounding towards zero.
#[inline(always)]
pub fn signed(number: i128, divisor: i128) -> (i128, i128) {
    let (quotient, rest) = unsigned(number.unsigned_abs(), divisor.unsigned_abs());
    let signed = |size: u128, sign: i128| (if sign < 0 { size.wrapping_neg() } else { size }) as i128;
    (signed(quotient, number ^ divisor), signed(rest, number))
}
