//! The total order of sorts, searches and extremes.

use crate::Item;
use core::cmp::Reverse;

mod sealed {
    pub trait Sealed {}
}

/// A type with a total order that is the same on every device: numbers, `bool`, `char`, and tuples, arrays and
/// [`Reverse`] of them. Floats go by `total_cmp`. Other types are ordered through the `_by_key` methods.
pub trait SortKey: Item + sealed::Sealed + 'static {
    /// Whether `self` goes strictly before `other`.
    #[doc(hidden)]
    fn precedes(self, other: Self) -> bool;
}

macro_rules! primitives {
    ($($type:ty)* => |$a:ident, $b:ident| $precedes:expr) => {$(
        impl sealed::Sealed for $type {}

        impl SortKey for $type {
            #[inline(always)]
            fn precedes(self, $b: Self) -> bool {
                let $a = self;
                $precedes
            }
        }
    )*};
}

primitives!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize bool char => |a, b| a.lt(&b));
primitives!(f32 f64 => |a, b| a.total_cmp(&b).is_lt());

impl<K: SortKey> sealed::Sealed for Reverse<K> {}

impl<K: SortKey> SortKey for Reverse<K> {
    #[inline(always)]
    fn precedes(self, other: Self) -> bool {
        other.0.precedes(self.0)
    }
}

impl<K: SortKey, const N: usize> sealed::Sealed for [K; N] {}

impl<K: SortKey, const N: usize> SortKey for [K; N] {
    #[inline(always)]
    fn precedes(self, other: Self) -> bool {
        (0..N).rev().fold(false, |later, i| self[i].precedes(other[i]) | (!other[i].precedes(self[i]) & later))
    }
}

/// The fields are listed twice, the second time last first.
macro_rules! tuples {
    ($(($($key:ident)*; $($field:tt)*))*) => {$(
        impl<$($key: SortKey),*> sealed::Sealed for ($($key,)*) {}

        impl<$($key: SortKey),*> SortKey for ($($key,)*) {
            #[inline(always)]
            fn precedes(self, other: Self) -> bool {
                let later = false;
                $(let later = self.$field.precedes(other.$field) | (!other.$field.precedes(self.$field) & later);)*
                later
            }
        }
    )*};
}

tuples!((A; 0) (A B; 1 0) (A B C; 2 1 0) (A B C D; 3 2 1 0) (A B C D E; 4 3 2 1 0) (A B C D E F; 5 4 3 2 1 0));
