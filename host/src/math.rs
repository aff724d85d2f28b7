//! Functions that `core` lacks and GPU programs need, for closures and for the host alike.
//!
//! An error is the greatest distance from the correctly rounded result, in units of the last place.
//! `docs/math.md` has the measurements, also of the methods of `f32` and `f64`.
//!
//! ```
//! use warpline::{math, prelude::*};
//!
//! let gelu = Device::best()?.upload(&[-1.0f32, 0.0, 2.0])?.iter().map(|x| x * math::normal_cdf(x)).sum()?;
//! assert!((gelu - 1.795_844).abs() < 1e-5);
//! # Ok::<(), warpline::Error>(())
//! ```

use crate::Number;
use rand_core::Rng;
use warpline_device::math;

macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($argument:ident) by $method:ident;)*) => {
        /// `f32` or `f64`.
        ///
        /// ```
        /// fn upper_tail<F: warpline::math::Float>(x: F) -> F {
        ///     warpline::math::normal_cdf(F::zero() - x)
        /// }
        ///
        /// assert!((upper_tail(1.96f32) - 0.025).abs() < 1e-5);
        /// ```
        pub trait Float: Number {
            $(#[doc(hidden)]
            fn $method(self) -> Self;)*

            #[doc(hidden)]
            fn draw_normal(generator: &mut (impl Rng + ?Sized)) -> Self;
        }

        $($(#[$doc])*
        #[inline(always)]
        pub fn $name<F: Float>($argument: F) -> F {
            $argument.$method()
        })*

        functions!(f32, next_u32, 32: $($name $method)*);
        functions!(f64, next_u64, 64: $($name $method)*);
    };
    ($float:ident, $next:ident, $bits:literal: $($name:ident $method:ident)*) => {
        impl Float for $float {
            $(#[inline(always)]
            fn $method(self) -> Self {
                math::$name(self)
            })*

            /// One bit gives the sign, and the others a probability below a half, where floats are dense.
            #[inline(always)]
            fn draw_normal(generator: &mut (impl Rng + ?Sized)) -> Self {
                let bits = generator.$next();
                let below = math::inverse_normal_cdf((bits | 1) as Self / (2u128 << $bits) as Self);
                if bits & 1 == 0 { below } else { -below }
            }
        }
    };
}

functions! {
    /// `1 / x.sqrt()`. The error is at most 2 for `f32` and 1 for `f64`.
    ///
    /// ```
    /// assert_eq!(warpline::math::rsqrt(0.25f32), 2.0);
    /// ```
    rsqrt(x) by rsqrt_on_any_device;

    /// The error function. The error is at most 2.
    ///
    /// ```
    /// assert!((warpline::math::erf(1.0f64) - 0.842_700_792_949_715).abs() < 1e-15);
    /// ```
    erf(x) by erf_on_any_device;

    /// `1 - erf(x)`, without the cancellation. The error is at most 4.
    ///
    /// ```
    /// assert!((warpline::math::erfc(9.0f32) / 4.137_032e-37 - 1.0).abs() < 1e-6);
    /// ```
    erfc(x) by erfc_on_any_device;

    /// The natural logarithm of the gamma function's absolute value. The error is at most 6 for a positive `x`. For a
    /// negative one it is as large as for a result of at least `1 + lgamma(-x).abs()`, which is much near its zeros.
    ///
    /// ```
    /// assert!((warpline::math::lgamma(5.0f64).exp() - 24.0).abs() < 1e-12);
    /// ```
    lgamma(x) by lgamma_on_any_device;

    /// The probability that a standard normal number is below `x`. The error is at most 5.
    ///
    /// ```
    /// assert!((warpline::math::normal_cdf(1.96f32) - 0.975).abs() < 1e-5);
    /// ```
    normal_cdf(x) by normal_cdf_on_any_device;

    /// The inverse of [`normal_cdf`]: infinite at 0 and 1, and a NaN outside them. The error is at most 5.
    ///
    /// ```
    /// assert!((warpline::math::inverse_normal_cdf(0.975f32) - 1.96).abs() < 1e-3);
    /// ```
    inverse_normal_cdf(probability) by inverse_normal_cdf_on_any_device;
}

/// Draws a number with mean 0 and deviation 1, from one word of `generator` and with no loop.
///
/// An `f32` lies within 6.4 of the mean and an `f64` within 9.2. The last bits may differ between devices.
///
/// ```
/// use warpline::{Philox, math, prelude::*};
///
/// let squares = Device::best()?.range(0..10_000).map(|i| math::standard_normal::<f32>(&mut Philox::new(7, i)).powi(2));
/// assert!((squares.sum()? / 10_000.0 - 1.0).abs() < 0.05);
/// # Ok::<(), warpline::Error>(())
/// ```
#[inline(always)]
pub fn standard_normal<F: Float>(generator: &mut (impl Rng + ?Sized)) -> F {
    F::draw_normal(generator)
}

/// The GPU's own approximations, of one or two instructions each.
///
/// All but `tanh` take a subnormal for zero, going in and coming out. Each states its error on a GPU. The host's
/// versions keep within the same, but their bits differ.
///
/// ```
/// use warpline::math::fast;
///
/// let sigmoid = |x: f32| fast::recip(1.0 + fast::exp(-x));
/// assert!((sigmoid(2.0) - 0.880_797).abs() < 1e-6);
/// ```
pub mod fast {
    use std::f32::consts::{LN_2, LOG2_E};
    use warpline_device::instruction;

    macro_rules! approximations {
        ($($(#[$doc:meta])* $name:ident($x:ident) = $instruction:ident($argument:expr) $(* $factor:ident)?;)*) => {$(
            $(#[$doc])*
            ///
            /// ```
            #[doc = concat!("assert!((warpline::math::fast::", stringify!($name), "(0.5) - 0.5f32.", stringify!($name), "()).abs() < 1e-3);")]
            /// ```
            #[inline(always)]
            pub fn $name($x: f32) -> f32 {
                // SAFETY: it is arithmetic, which needs no device.
                let result = unsafe { instruction::$instruction($argument) };
                result $(* $factor)?
            }
        )*};
    }

    approximations! {
        /// Within 2 units of the last place.
        exp2(x) = rough_exp2(x);
        /// Within `2 + 1.2 * x.abs()` units of the last place.
        exp(x) = rough_exp2(x * LOG2_E);
        /// Within 2^-21 of the truth, times the result if that is larger than 1.
        log2(x) = rough_log2(x);
        /// As [`log2`].
        ln(x) = rough_log2(x) * LN_2;
        /// Within 2^-20 of the truth from -π to π. Beyond, the error grows with `x`.
        sin(x) = rough_sin(x);
        /// As [`sin`].
        cos(x) = rough_cos(x);
        /// With a relative error of at most 2^-10.
        tanh(x) = rough_tanh(x);
        /// Within 1 unit of the last place.
        sqrt(x) = rough_sqrt(x);
        /// Within 1 unit of the last place.
        recip(x) = rough_reciprocal(x);
    }

    /// `1 / x.sqrt()`, within 2 units of the last place.
    ///
    /// ```
    /// assert_eq!(warpline::math::fast::rsqrt(0.25), 2.0);
    /// ```
    #[inline(always)]
    pub fn rsqrt(x: f32) -> f32 {
        // SAFETY: it is arithmetic, which needs no device.
        unsafe { instruction::rough_rsqrt(x) }
    }
}
