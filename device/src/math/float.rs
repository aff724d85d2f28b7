//! What `f32` and `f64` have in common, so that a function is written once for both.

use crate::instruction;
use core::ops::Neg;
use num_traits::float::FloatCore;

/// A constant of the type `F`.
macro_rules! c {
    ($number:expr) => {
        F::of($number)
    };
}

/// Horner's rule, on coefficients from the lowest power up.
macro_rules! polynomial {
    ($x:ident; $last:expr) => { $last };
    ($x:ident; $first:expr, $($rest:expr),+) => { $x.fma(polynomial!($x; $($rest),+), $first) };
}

macro_rules! curves {
    ($($(#[$doc:meta])* $name:ident [$($single:expr),*] [$($double:expr),*])*) => {
        use super::Float;

        pub trait Curves {
            $($(#[$doc])* fn $name(self) -> Self;)*
        }

        curves!(f32: $($name [$($single),*])*);
        curves!(f64: $($name [$($double),*])*);
    };
    ($float:ty: $($name:ident [$($coefficient:expr),*])*) => {
        #[allow(clippy::approx_constant, clippy::excessive_precision)]
        impl Curves for $float {
            $(#[inline(always)]
            fn $name(self) -> Self {
                polynomial!(self; $($coefficient),*)
            })*
        }
    };
}

#[path = "curves.rs"]
mod curves;
pub use curves::Curves;

/// A constant, and what its `f64` lacks of the true value.
pub type Long = (f64, f64);

pub const LN_2: Long = (core::f64::consts::LN_2, 2.319_046_813_846_299_6e-17);
pub const LN_10: Long = (core::f64::consts::LN_10, -2.170_756_223_382_249_4e-16);
pub const LOG2_E: Long = (core::f64::consts::LOG2_E, 2.035_527_374_093_103_3e-17);
pub const LOG10_E: Long = (core::f64::consts::LOG10_E, 1.098_319_650_216_765e-17);
pub const LOG10_2: Long = (core::f64::consts::LOG10_2, -2.803_728_127_785_170_4e-18);
pub const QUARTER_TURN: Long = (core::f64::consts::FRAC_PI_2, 6.123_233_995_736_766e-17);

/// `f32` or `f64`.
#[allow(missing_docs)]
pub trait Float: FloatCore + Neg<Output = Self> + Curves {
    const IS_SINGLE: bool;
    const FRACTION_BITS: u32;
    const BIAS: i32;
    /// The bits of the fraction that are in the [`top`](Self::top) word.
    const TOP_FRACTION_BITS: u32 = Self::FRACTION_BITS % 32;

    fn of(number: f64) -> Self;
    fn of_integer(number: i32) -> Self;
    fn widened(self) -> f64;
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn root(self) -> Self;
    /// The size, by an instruction that costs nothing.
    fn size(self) -> Self;
    /// The 32 bits with the sign and the exponent. Testing those is cheaper than comparing `f64`s.
    fn top(self) -> u32;
    fn bottom(self) -> u32;
    fn with_top(self, top: u32) -> Self;
    /// To 22 bits for `f32` and 19 for `f64`. Subnormals count as zero, going in and coming out.
    fn rough_reciprocal(self) -> Self;

    /// The constant in two parts.
    #[inline(always)]
    fn parts((high, low): Long) -> (Self, Self) {
        (Self::of(high), Self::of(high - Self::of(high).widened() + low))
    }

    /// `power` is a normal exponent.
    #[inline(always)]
    fn two_to(power: i32) -> Self {
        Self::zero().with_top((power.wrapping_add(Self::BIAS) as u32) << Self::TOP_FRACTION_BITS)
    }

    /// Of a number with no sign. A subnormal's is that of zero.
    #[inline(always)]
    fn exponent(self) -> i32 {
        ((self.top() >> Self::TOP_FRACTION_BITS) as i32).wrapping_sub(Self::BIAS)
    }

    /// Times two to the `power`, where both this and the result are normal.
    #[inline(always)]
    fn scaled(self, power: i32) -> Self {
        self.with_top(self.top().wrapping_add((power as u32) << Self::TOP_FRACTION_BITS))
    }

    /// Times two to the `power`, which may be twice as large as a normal exponent.
    #[inline(always)]
    fn scaled_far(self, power: i32) -> Self {
        self * Self::two_to(power >> 1) * Self::two_to(power.wrapping_sub(power >> 1))
    }

    /// Whether the size is below `limit`, going by the top words. A NaN's is not.
    #[inline(always)]
    fn is_within(self, limit: f64) -> bool {
        if Self::IS_SINGLE { self.size() < Self::of(limit) } else { self.top() << 1 < limit.top() << 1 }
    }

    #[inline(always)]
    fn is_positive_and_normal(self) -> bool {
        let least = Self::min_positive_value().top();
        self.top().wrapping_sub(least) < Self::infinity().top() - least
    }

    /// Negated if the top bit of `sign` is set.
    #[inline(always)]
    fn flipped(self, sign: u32) -> Self {
        self.with_top(self.top() ^ sign & 1 << 31)
    }

    #[inline(always)]
    fn with_sign_of(self, other: Self) -> Self {
        self.with_top(self.top() & !(1 << 31) | other.top() & 1 << 31)
    }

    /// The whole number nearest to the product with `factor`, which is below 2^22 for `f32` and 2^31 for `f64`.
    #[inline(always)]
    fn whole_times(self, factor: f64) -> (Self, i32) {
        // Adding it rounds to a whole number, which it leaves in the lowest bits.
        let rounder = Self::of((3u64 << (Self::FRACTION_BITS - 1)) as f64);
        let rounded = self.fma(Self::of(factor), rounder);
        (rounded - rounder, rounded.bottom().wrapping_sub(rounder.bottom()) as i32)
    }

    /// To little more than half a unit in the last place, where both this and the result are normal.
    #[inline(always)]
    fn reciprocal(self) -> Self {
        let rough = self.rough_reciprocal();
        let error = (-self).fma(rough, Self::one());
        rough.fma(if Self::IS_SINGLE { error } else { error.fma(error, error) }, rough)
    }

    /// This times one more than `square * curve`. A zero keeps its sign.
    #[inline(always)]
    fn bent(self, square: Self, curve: Self) -> Self {
        square.fma(curve, Self::zero()).fma(self, self)
    }
}

macro_rules! floats {
    ($($float:ident, $bits:ty, $fma:ident, $root:ident, $reciprocal:ident;)*) => {$(
        #[allow(clippy::unnecessary_cast, reason = "one of the types needs it")]
        impl Float for $float {
            const IS_SINGLE: bool = size_of::<Self>() == 4;
            const FRACTION_BITS: u32 = Self::MANTISSA_DIGITS - 1;
            const BIAS: i32 = Self::MAX_EXP - 1;

            #[inline(always)]
            fn of(number: f64) -> Self {
                number as Self
            }

            #[inline(always)]
            fn of_integer(number: i32) -> Self {
                number as Self
            }

            #[inline(always)]
            fn widened(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                // SAFETY: it is arithmetic, which needs no device.
                unsafe { instruction::$fma(self, factor, addend) }
            }

            #[inline(always)]
            fn root(self) -> Self {
                // SAFETY: as for `fma`.
                unsafe { instruction::$root(self) }
            }

            #[inline(always)]
            fn size(self) -> Self {
                $float::abs(self)
            }

            #[inline(always)]
            fn top(self) -> u32 {
                (self.to_bits() >> (<$bits>::BITS - 32)) as u32
            }

            #[inline(always)]
            fn bottom(self) -> u32 {
                self.to_bits() as u32
            }

            #[inline(always)]
            fn with_top(self, top: u32) -> Self {
                let shift = <$bits>::BITS - 32;
                Self::from_bits((top as $bits) << shift | self.to_bits() & !(!0 << shift))
            }

            #[inline(always)]
            fn rough_reciprocal(self) -> Self {
                // SAFETY: as for `fma`.
                unsafe { instruction::$reciprocal(self) }
            }
        }
    )*};
}

floats! {
    f32, u32, multiply_add, square_root, rough_reciprocal;
    f64, u64, multiply_add64, square_root64, rough_reciprocal64;
}

#[inline(always)]
pub fn rough_exp2(x: f32) -> f32 {
    // SAFETY: it is arithmetic, which needs no device.
    unsafe { instruction::rough_exp2(x) }
}

/// A NaN stays.
#[inline(always)]
pub fn at_most<F: Float>(x: F, limit: f64) -> F {
    if x > c!(limit) { c!(limit) } else { x }
}
