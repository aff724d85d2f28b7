//! The total order of sorts, searches and extremes.

use crate::Item;
use core::cmp::{Ordering, Reverse};
use core::hash::{Hash, Hasher};

mod sealed {
    #[diagnostic::on_unimplemented(
        message = "`SortKey` is sealed, so `{Self}` cannot implement it",
        note = "implement `warpline::Sortable`, whose `sort_key` returns a number or a tuple of fields"
    )]
    pub trait Sealed {}
}

/// A type with a total order that is the same on every device: numbers, `bool`, `char`, and tuples, arrays, `Option`s and
/// [`Reverse`] of them. `None` goes first, as in std. Floats go -∞ < -0 < +0 < +∞ < NaN, whatever a NaN's sign, and NaNs among themselves by their
/// bits. [`NanLast`] makes the zeros equal, and all NaNs. With the feature `half`,
/// floats include that crate's `f16` and `bf16`. Other types are ordered through
/// `warpline::Sortable` or the `_by_key` methods.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::cpu();
/// use std::cmp::Reverse;
///
/// fn least<K: warpline::SortKey>(device: &Device, keys: &[K]) -> warpline::Result<Option<K>> {
///     device.upload(keys)?.iter().min()
/// }
///
/// assert_eq!(least(&device, &[('a', Reverse(1.0)), ('a', Reverse(2.0))])?, Some(('a', Reverse(2.0))));
/// # Ok::<(), warpline::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no sort key",
    note = "a key is a number, a `bool`, a `char`, a `Reverse` or an `Option` of a key, or a tuple or an array of keys",
    note = "return such fields from the closure, or compare with `sort_by`",
    note = "a tuple has up to six keys; nest more, as in `((a, b, c, d), (e, f, g))`"
)]
pub trait SortKey: Item + sealed::Sealed + 'static {
    /// The bytes of [`ordered_bits`](Self::ordered_bits).
    #[doc(hidden)]
    const KEY_BYTES: usize;

    /// The key that goes first. No key has a lower value in any byte of its ordered bits.
    #[doc(hidden)]
    const FIRST_KEY: Self;

    /// The key that goes last. No key has a higher value in any byte of its ordered bits.
    #[doc(hidden)]
    const LAST_KEY: Self;

    /// For a key that is one number, and equals only the same bits: what turns those into its ordered bits.
    #[doc(hidden)]
    const RECODING: Option<Recoding<u128>> = None;

    /// Whether a sort puts `self` strictly before `other`. The host and every device agree on it.
    fn precedes(self, other: Self) -> bool;

    /// A number that is in the same order as the key, if `KEY_BYTES` is at most 16.
    #[doc(hidden)]
    fn ordered_bits(self) -> u128;

    /// A key whose ordered bits are the low `KEY_BYTES` of these. Bits that no key has give some key.
    #[doc(hidden)]
    fn from_ordered_bits(bits: u128) -> Self;
}

/// What turns the bits of a number into its ordered bits: an exclusive or, and then a wrapping addition.
#[derive(Clone, Copy, Debug)]
pub struct Recoding<W> {
    /// The operand of the first, if the top bit is clear and if it is set.
    pub flips: [W; 2],
    /// That of the second.
    pub addend: W,
}

macro_rules! primitive {
    ($type:ty, $first:expr, $last:expr, |$a:ident, $b:ident| $precedes:expr, $bits:expr, $from_bits:expr $(, $flips:expr, $addend:expr)?) => {
        impl sealed::Sealed for $type {}

        impl SortKey for $type {
            const KEY_BYTES: usize = size_of::<Self>();
            const FIRST_KEY: Self = $first;
            const LAST_KEY: Self = $last;
            $(const RECODING: Option<Recoding<u128>> = Some(Recoding { flips: $flips, addend: $addend });)?

            #[inline(always)]
            fn precedes(self, $b: Self) -> bool {
                let $a = self;
                $precedes
            }

            #[inline(always)]
            fn ordered_bits(self) -> u128 {
                let $a = self;
                ($bits) as u128
            }

            #[inline(always)]
            fn from_ordered_bits(bits: u128) -> Self {
                $from_bits(bits)
            }
        }
    };
}

macro_rules! integers {
    ($($unsigned:ty, $signed:ty;)*) => {$(
        primitive!($unsigned, 0, Self::MAX, |a, b| a < b, a, |bits| bits as Self, [0; 2], 0);
        primitive!(
            $signed,
            Self::MIN,
            Self::MAX,
            |a, b| a < b,
            (a ^ Self::MIN).cast_unsigned(),
            |bits| bits as Self ^ Self::MIN,
            [1 << (Self::BITS - 1); 2],
            0
        );
    )*};
}

/// The order of `total_cmp` starts with the negative NaNs, one for each fraction but zero. Subtracting their number wraps
/// them round to the end.
macro_rules! floats {
    ($($float:ty, $signed:ty, $unsigned:ty;)*) => {$(
        primitive!(
            $float,
            Self::NEG_INFINITY,
            Self::from_bits(Self::NEG_INFINITY.to_bits() + 1),
            |a, b| (a.ordered_bits() as $unsigned) < b.ordered_bits() as $unsigned,
            {
                let bits = a.to_bits().cast_signed();
                let flipped = (bits ^ (bits >> (<$signed>::BITS - 1) | <$signed>::MIN)).cast_unsigned();
                flipped.wrapping_sub(!Self::NEG_INFINITY.to_bits())
            },
            |bits| {
                let flipped = (bits as $unsigned).wrapping_add(!Self::NEG_INFINITY.to_bits()).cast_signed();
                Self::from_bits((flipped ^ (!flipped >> (<$signed>::BITS - 1) | <$signed>::MIN)).cast_unsigned())
            },
            [1 << (<$signed>::BITS - 1), !0],
            (!Self::NEG_INFINITY.to_bits() as u128).wrapping_neg()
        );
    )*};
}

integers!(u8, i8; u16, i16; u32, i32; u64, i64; u128, i128; usize, isize;);
floats!(f32, i32, u32; f64, i64, u64;);
primitive!(bool, false, true, |a, b| !a & b, a, |bits| bits & 1 == 1);
primitive!(char, '\0', char::MAX, |a, b| a < b, a, |bits| char::from_u32(bits as u32).unwrap_or(char::MAX));

/// A float as a key under which all NaNs are equal and greatest, and -0 equals +0.
///
/// Its `==` and its hash agree with its order. So it can be the key of a map, and `dedup`, `runs` and `distinct` agree
/// with sorts and searches.
///
/// ```
/// # use warpline::prelude::*;
/// # let device = Device::cpu();
/// use warpline::NanLast;
///
/// let mut x = device.upload(&[-f32::NAN, 1.0, 0.0, -0.0])?;
/// x.sort_by_key(NanLast)?;
/// assert!(x.get(3)?.is_nan());
/// assert_eq!(x.iter().map(NanLast).dedup().count()?, 3);
/// assert_eq!(x.iter().map(NanLast).distinct().count()?, 3);
/// # Ok::<(), warpline::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct NanLast<F>(pub F);

macro_rules! nan_last {
    ($($float:ident),*) => {$(
        primitive!(
            NanLast<$float>,
            NanLast($float::NEG_INFINITY),
            NanLast($float::NAN),
            |a, b| (a.0 < b.0) | (!a.0.is_nan() & b.0.is_nan()),
            match a.0 {
                number if number.is_nan() => $float::LAST_KEY.ordered_bits(),
                number => (number + 0.0).ordered_bits(),
            },
            |bits| NanLast($float::from_ordered_bits(bits))
        );
    )*};
}

nan_last!(f32, f64);

/// These go by their bits alone, since the crate's arithmetic takes dozens of instructions on a GPU.
#[cfg(feature = "half")]
macro_rules! halves {
    ($($float:ty),*) => {$(
        floats!($float, i16, u16;);
        primitive!(
            NanLast<$float>,
            NanLast(<$float>::NEG_INFINITY),
            NanLast(<$float>::NAN),
            |a, b| (a.ordered_bits() as u16) < b.ordered_bits() as u16,
            match a.0.to_bits() {
                _ if a.0.is_nan() => u16::MAX.into(),
                bits if bits == <$float>::NEG_ZERO.to_bits() => <$float>::ZERO.ordered_bits(),
                _ => a.0.ordered_bits(),
            },
            |bits| NanLast(<$float>::from_ordered_bits(bits))
        );
    )*};
}

#[cfg(feature = "half")]
halves!(half::f16, half::bf16);

impl<F> Ord for NanLast<F>
where
    Self: SortKey,
{
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        other.precedes(*self).cmp(&self.precedes(*other))
    }
}

impl<F> PartialOrd for NanLast<F>
where
    Self: SortKey,
{
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<F> PartialEq for NanLast<F>
where
    Self: SortKey,
{
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<F> Eq for NanLast<F> where Self: SortKey {}

impl<F> Hash for NanLast<F>
where
    Self: SortKey,
{
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        match Self::KEY_BYTES {
            ..=4 => hasher.write_u32(self.ordered_bits() as u32),
            _ => hasher.write_u64(self.ordered_bits() as u64),
        }
    }
}

/// `high`, followed by the ordered bits of `low`.
#[inline(always)]
fn append<K: SortKey>(high: u128, low: K) -> u128 {
    high.unbounded_shl(8 * K::KEY_BYTES as u32) | low.ordered_bits()
}

/// The key that [`append`] has put last, which is taken off the `bits`.
#[inline(always)]
fn take_last<K: SortKey>(bits: &mut u128) -> K {
    let key = K::from_ordered_bits(*bits);
    *bits = bits.unbounded_shr(8 * K::KEY_BYTES as u32);
    key
}

impl<K: SortKey> sealed::Sealed for Option<K> {}

impl<K: SortKey> SortKey for Option<K> {
    const KEY_BYTES: usize = 1 + K::KEY_BYTES;
    const FIRST_KEY: Self = None;
    const LAST_KEY: Self = Some(K::LAST_KEY);

    #[inline(always)]
    fn precedes(self, other: Self) -> bool {
        other.is_some_and(|other| self.is_none_or(|key| key.precedes(other)))
    }

    #[inline(always)]
    fn ordered_bits(self) -> u128 {
        self.map_or(0, |key| append(1, key))
    }

    #[inline(always)]
    fn from_ordered_bits(mut bits: u128) -> Self {
        let key = take_last(&mut bits);
        bool::from_ordered_bits(bits).then_some(key)
    }
}

impl<K: SortKey> sealed::Sealed for Reverse<K> {}

impl<K: SortKey> SortKey for Reverse<K> {
    const KEY_BYTES: usize = K::KEY_BYTES;
    const FIRST_KEY: Self = Reverse(K::LAST_KEY);
    const LAST_KEY: Self = Reverse(K::FIRST_KEY);
    const RECODING: Option<Recoding<u128>> = match K::RECODING {
        Some(Recoding { flips, addend }) => {
            Some(Recoding { flips: [!flips[0], !flips[1]], addend: addend.wrapping_neg() })
        }
        None => None,
    };

    #[inline(always)]
    fn precedes(self, other: Self) -> bool {
        other.0.precedes(self.0)
    }

    #[inline(always)]
    fn ordered_bits(self) -> u128 {
        self.0.ordered_bits() ^ !u128::MAX.unbounded_shl(8 * K::KEY_BYTES as u32)
    }

    #[inline(always)]
    fn from_ordered_bits(bits: u128) -> Self {
        Reverse(K::from_ordered_bits(!bits))
    }
}

impl<K: SortKey, const N: usize> sealed::Sealed for [K; N] {}

impl<K: SortKey, const N: usize> SortKey for [K; N] {
    const KEY_BYTES: usize = N * K::KEY_BYTES;
    const FIRST_KEY: Self = [K::FIRST_KEY; N];
    const LAST_KEY: Self = [K::LAST_KEY; N];

    #[inline(always)]
    fn precedes(self, other: Self) -> bool {
        (0..N).rev().fold(false, |later, i| self[i].precedes(other[i]) | (!other[i].precedes(self[i]) & later))
    }

    #[inline(always)]
    fn ordered_bits(self) -> u128 {
        (0..N).fold(0, |high, i| append(high, self[i]))
    }

    #[inline(always)]
    fn from_ordered_bits(mut bits: u128) -> Self {
        let mut keys = Self::FIRST_KEY;
        keys.iter_mut().rev().for_each(|key| *key = take_last(&mut bits));
        keys
    }
}

/// The fields are listed twice, the second time last first.
macro_rules! tuples {
    ($(($($key:ident $place:tt)*; $($field:tt)*))*) => {$(
        impl<$($key: SortKey),*> sealed::Sealed for ($($key,)*) {}

        impl<$($key: SortKey),*> SortKey for ($($key,)*) {
            const KEY_BYTES: usize = 0 $(+ $key::KEY_BYTES)*;
            const FIRST_KEY: Self = ($($key::FIRST_KEY,)*);
            const LAST_KEY: Self = ($($key::LAST_KEY,)*);

            #[inline(always)]
            fn precedes(self, other: Self) -> bool {
                let later = false;
                $(let later = self.$field.precedes(other.$field) | (!other.$field.precedes(self.$field) & later);)*
                later
            }

            #[inline(always)]
            fn ordered_bits(self) -> u128 {
                let bits = 0;
                $(let bits = append(bits, self.$place);)*
                bits
            }

            #[inline(always)]
            fn from_ordered_bits(mut bits: u128) -> Self {
                let mut keys = Self::FIRST_KEY;
                $(keys.$field = take_last(&mut bits);)*
                keys
            }
        }
    )*};
}

tuples! {
    (A 0; 0)
    (A 0 B 1; 1 0)
    (A 0 B 1 C 2; 2 1 0)
    (A 0 B 1 C 2 D 3; 3 2 1 0)
    (A 0 B 1 C 2 D 3 E 4; 4 3 2 1 0)
    (A 0 B 1 C 2 D 3 E 4 F 5; 5 4 3 2 1 0)
}
