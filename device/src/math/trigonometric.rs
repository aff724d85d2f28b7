//! The circular functions and their inverses.

use super::float::{Float, QUARTER_TURN, at_most};
use core::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, PI};

/// The bits of 2 / π, after one word of zeros.
#[rustfmt::skip]
static TURN_BITS: [u64; 20] = [
    0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
];

/// [`reduce`] for a large `x`, by Payne and Hanek's method: the quarter turns above the bits of the rest.
#[inline(always)]
fn reduce_large(x: f64) -> u128 {
    const EIGHTH_TURN_BITS: u128 = 0xc90f_daa2_2168_c235;
    if !x.is_finite() {
        return f64::NAN.to_bits().into();
    }
    // Earlier bits of the table would only add whole turns.
    let first = (x.size().exponent() as usize).wrapping_add(10) % 2048;
    let word = |index: usize| u128::from(TURN_BITS[(first / 64).min(16) + index]);
    let mantissa = u128::from(x.to_bits() & ((1 << 52) - 1) | 1 << 52);
    let product = |index| mantissa.wrapping_mul((word(index) << 64 | word(index + 1)) << (first % 64) >> 64);
    // In quarter turns, with two bits before the point.
    let angle = (product(0) << 64).wrapping_add(product(1)).wrapping_add(product(2) >> 64);
    let (turns, rest) = ((angle.wrapping_add(1 << 125) >> 126) as u32, (angle << 2) as i128);
    let zeros = (rest.unsigned_abs() | 1).leading_zeros();
    let radians = ((rest.unsigned_abs() << zeros >> 64).wrapping_mul(EIGHTH_TURN_BITS) >> 64) as u64 as f64;
    let radians = radians.scaled(-63 - zeros as i32).flipped(x.top() ^ (rest >> 96) as u32);
    u128::from(if x < 0.0 { turns.wrapping_neg() } else { turns }) << 64 | u128::from(radians.to_bits())
}

#[inline(never)]
#[unsafe(export_name = "warpline_math_rare_reduce_f64")]
extern "C-unwind" fn reduce_large_double(x: f64) -> u128 {
    reduce_large(x)
}

/// It converts by itself, since the assembler would move a conversion in front of the branch that leads here.
#[inline(never)]
#[unsafe(export_name = "warpline_math_rare_reduce_f32")]
extern "C-unwind" fn reduce_large_single(x: f32) -> Reduced<f32> {
    let packed = reduce_large(x.into());
    Reduced((packed >> 64) as u32, f64::from_bits(packed as u64) as f32)
}

/// The nearest number of quarter turns, and the rest of the angle.
#[repr(C)]
pub(super) struct Reduced<F>(pub u32, pub F);

/// See [`Reduced`].
#[inline(always)]
pub(super) fn reduce<F: Float>(x: F) -> Reduced<F> {
    // A quarter turn in three positive parts, which leave a zero its sign.
    let (limit, [high, middle, low]) = match F::IS_SINGLE {
        true => (1e5, [1.570_796_251_296_997, 7.549_789_4e-8, 5.390_303e-15]),
        false => (2e9, [FRAC_PI_2, 6.123_233_995_736_765e-17, 1.082_856_673_921_913_9e-32]),
    };
    let (whole, turns) = x.whole_times(FRAC_2_PI);
    let rest = whole.fma(c!(-low), whole.fma(c!(-middle), whole.fma(c!(-high), x)));
    if x.is_within(limit) {
        return Reduced(turns as u32, rest);
    }
    if F::IS_SINGLE {
        let Reduced(turns, rest) = reduce_large_single(x.widened() as f32);
        return Reduced(turns, c!(rest.into()));
    }
    let packed = reduce_large_double(x.widened());
    Reduced((packed >> 64) as u32, c!(f64::from_bits(packed as u64)))
}

/// The sine of `turns` quarter turns and `rest`.
#[inline(always)]
pub(super) fn sin_of<F: Float>(turns: u32, rest: F) -> F {
    let square = rest * rest;
    let sin = rest.bent(square, square.sin_curve());
    let cos = square.fma(square.fma(square.cos_curve(), c!(-0.5)), c!(1.0));
    if turns & 1 == 0 { sin } else { cos }.flipped(turns << 30)
}

#[inline(always)]
pub fn tan<F: Float>(x: F) -> F {
    let Reduced(turns, rest) = reduce(x);
    let square = rest * rest;
    let excess = square * square.tan_curve();
    let tan = excess.fma(rest, rest);
    let inverse = if F::IS_SINGLE {
        (-tan).rough_reciprocal()
    } else {
        // One more step takes in what the rounding of `tan` lost.
        let (lost, inverse) = (excess.fma(rest, rest - tan), (-tan).reciprocal());
        inverse.fma(inverse.fma(lost, inverse.fma(tan, c!(1.0))), inverse)
    };
    if turns & 1 == 0 { tan } else { inverse }
}

/// For a `size` up to a half, that itself, and otherwise the sine of half its arc cosine. With it comes what the arc
/// sine of that number adds to it.
#[inline(always)]
fn small_sine<F: Float>(size: F) -> (F, F) {
    let half_rest = size.fma(c!(-0.5), c!(0.5));
    let (sine, square) = if size <= c!(0.5) { (size, size * size) } else { (half_rest.root(), half_rest) };
    (sine, sine * square * square.asin_curve())
}

#[inline(always)]
pub fn asin<F: Float>(x: F) -> F {
    let ((sine, excess), (high, low)) = (small_sine(x.size()), F::parts(QUARTER_TURN));
    let far = sine.fma(c!(-2.0), high) + excess.fma(c!(-2.0), low);
    if x.size() <= c!(0.5) { sine + excess } else { far }.with_sign_of(x)
}

#[inline(always)]
pub fn acos<F: Float>(x: F) -> F {
    let ((sine, excess), (high, low)) = (small_sine(x.size()), F::parts(QUARTER_TURN));
    let near = high - (x - (low - excess.with_sign_of(x)));
    let half = if x > c!(0.0) { sine + excess } else { high - (sine + (excess - low)) };
    if x.size() <= c!(0.5) { near } else { half + half }
}

/// The arc tangent of a `ratio` from 0 to 1, or a quarter turn less that.
#[inline(always)]
fn octant<F: Float>(ratio: F, is_steep: bool) -> F {
    let square = ratio * ratio;
    let angle = (square * square.atan_curve()).fma(ratio, ratio);
    if is_steep { c!(FRAC_PI_2) - angle } else { angle }
}

#[inline(always)]
pub fn atan<F: Float>(x: F) -> F {
    let (size, is_steep) = (x.size(), x.size() > c!(1.0));
    let inverse = if F::IS_SINGLE { size.rough_reciprocal() } else { at_most(size, 1e30).reciprocal() };
    octant(if is_steep { inverse } else { size }, is_steep).with_sign_of(x)
}

#[inline(always)]
pub fn atan2<F: Float>(y: F, x: F) -> F {
    let is_steep = y.size() > x.size();
    let (least, most) = if is_steep { (x.size(), y.size()) } else { (y.size(), x.size()) };
    let angle = octant(least / most, is_steep);
    // Two zeros or two infinities have no ratio.
    let angle = if least != most {
        angle
    } else if most == c!(0.0) {
        c!(0.0)
    } else {
        c!(FRAC_PI_4)
    };
    if (x.top() as i32) < 0 { c!(PI) - angle } else { angle }.with_sign_of(y)
}
