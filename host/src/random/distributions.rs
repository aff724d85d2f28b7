//! Uniform and normal numbers. They use only operations that every device rounds alike.

use super::Philox;
use crate::Number;
use rand_core::Rng;
use std::fmt::Debug;

/// What [`Device::uniform`](crate::Device::uniform) draws: a float, or an integer of up to 64 bits.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// fn draw<T: warpline::Uniform>(device: &Device, range: std::ops::Range<T>) -> warpline::Result<T> {
///     device.uniform(range, 1, 42).get(0)
/// }
///
/// assert!(draw(&device, 5u8..6)? == 5 && draw(&device, 0.0..1.0)? < 1.0);
/// # Ok::<(), warpline::Error>(())
/// ```
pub trait Uniform: Number + Debug {
    #[doc(hidden)]
    fn is_finite_number(self) -> bool {
        true
    }

    /// `start..end` is finite and not empty.
    #[doc(hidden)]
    fn between(start: Self, end: Self, generator: &mut Philox) -> Self;
}

/// What [`Device::normal`](crate::Device::normal) draws: `f32` or `f64`.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::best()?;
/// fn draw<T: warpline::Normal>(device: &Device, mean: T, deviation: T) -> warpline::Result<T> {
///     device.normal(mean, deviation, 1, 42).get(0)
/// }
///
/// assert_eq!(draw(&device, 3.0f32, 0.0)?, 3.0);
/// # Ok::<(), warpline::Error>(())
/// ```
pub trait Normal: Uniform {
    #[doc(hidden)]
    fn standard_normal(generator: &mut Philox) -> Self;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Uniform for $type {
            /// 128 random bits times the width, so no value is more than 2^-64 likelier than another.
            #[inline]
            fn between(start: Self, end: Self, generator: &mut Philox) -> Self {
                let width = u128::from(end.abs_diff(start) as u64);
                let [high, low] = [generator.next_u64(), generator.next_u64()].map(|bits| u128::from(bits) * width);
                start.wrapping_add(((high + (low >> 64)) >> 64) as Self)
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

macro_rules! floats {
    ($($type:ty: $next:ident, $word:ty;)*) => {$(
        impl Uniform for $type {
            fn is_finite_number(self) -> bool {
                self.is_finite()
            }

            #[inline]
            fn between(start: Self, end: Self, generator: &mut Philox) -> Self {
                let steps = generator.$next() >> (<$word>::BITS - Self::MANTISSA_DIGITS);
                let unit = steps as Self * (Self::EPSILON / 2.0);
                // Half the width is always finite. Rounding may reach the end, which is not in the range.
                let half = unit * (end * 0.5 - start * 0.5);
                let drawn = start + half + half;
                if drawn < end { drawn } else { start }
            }
        }

        impl Normal for $type {
            /// The polar method, with a logarithm that is not the platform's.
            #[inline]
            fn standard_normal(generator: &mut Philox) -> Self {
                loop {
                    let (x, y) = (Self::between(-1.0, 1.0, generator), Self::between(-1.0, 1.0, generator));
                    let square = x * x + y * y;
                    if square > 0.0 && square < 1.0 {
                        return x * (-2.0 * libm::Libm::<Self>::log(square) / square).sqrt();
                    }
                }
            }
        }
    )*};
}

floats! {
    f32: next_u32, u32;
    f64: next_u64, u64;
}
