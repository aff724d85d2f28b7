//! Sources that read no memory.

use super::Source;
use crate::Item;
use core::iter::{Product, Sum};
use num_traits::AsPrimitive;

/// Each index itself.
#[derive(Clone, Copy, Debug)]
pub struct Counter;

impl Source for Counter {
    type Item = usize;

    #[inline(always)]
    unsafe fn get(&self, index: usize) -> usize {
        index
    }
}

mod sealed {
    #[diagnostic::on_unimplemented(
        message = "`Number` is sealed, so `{Self}` cannot implement it",
        note = "generate primitive numbers, and `map` them to your type"
    )]
    pub trait Sealed {}
}

/// A primitive integer or float, or one of the `half` crate's with the feature of that name.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::cpu();
/// fn multiples<T: warpline::Number>(device: &Device, step: T) -> warpline::Result<Vec<T>> {
///     device.sequence(step, step, 3).collect()?.to_vec()
/// }
///
/// assert_eq!(multiples(&device, 0.5)?, [0.5, 1.0, 1.5]);
/// # Ok::<(), warpline::Error>(())
/// ```
pub trait Number: Item + num_traits::Num + PartialOrd + Sum + Product + sealed::Sealed + 'static {
    /// `first + step * index`, wrapping for integers.
    #[doc(hidden)]
    fn in_sequence(first: Self, step: Self, index: usize) -> Self;
}

/// A primitive integer.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::cpu();
/// fn last_below<T: warpline::Integer>(device: &Device, start: T, end: T) -> warpline::Result<T> {
///     device.range(start..end).rev().get(0)
/// }
///
/// assert_eq!(last_below(&device, -5i128, 5)?, 4);
/// # Ok::<(), warpline::Error>(())
/// ```
pub trait Integer: Number + Ord {
    /// The length of `start..end`, if a `usize` holds it.
    #[doc(hidden)]
    fn distance(start: Self, end: Self) -> Option<usize>;
}

macro_rules! numbers {
    ($($type:ty)*, |$first:ident, $step:ident, $index:ident| $in_sequence:expr) => {$(
        impl sealed::Sealed for $type {}

        impl Number for $type {
            #[inline(always)]
            fn in_sequence($first: Self, $step: Self, $index: usize) -> Self {
                $in_sequence
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty)*) => {
        numbers!($($type)*, |first, step, index| first.wrapping_add(step.wrapping_mul(index.as_())));

        $(impl Integer for $type {
            fn distance(start: Self, end: Self) -> Option<usize> {
                num_traits::cast(end.max(start).abs_diff(start))
            }
        })*
    };
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
numbers!(f32 f64, |first, step, index| first + step * index as Self);
// Sixteen bits would not even hold the index.
#[cfg(feature = "half")]
numbers!(half::f16 half::bf16, |first, step, index| Self::from_f32(f32::in_sequence(first.into(), step.into(), index)));
