//! What is done with a method's result, since an assembler's fault may show only in what follows it.

use std::cmp::Ordering;

pub trait Integer: Copy + Default + Ord + Send + Sync + 'static {
    fn of(bits: i128) -> Self;
    /// A digest of this number alone, or after a widening, a comparison or a shift.
    fn followed(self, follower: usize, other: Self) -> u32;
}

/// Every bit counts.
#[inline(always)]
fn digest(wide: u128, bits: u32) -> u32 {
    let word =
        |index: u32| if bits > 32 * index { ((wide >> (32 * index)) as u32).wrapping_mul(2 * index + 1) } else { 0 };
    word(0)
        .wrapping_add(word(1).rotate_left(7))
        .wrapping_add(word(2).rotate_left(13))
        .wrapping_add(word(3).rotate_left(21))
}

macro_rules! integers {
    ($($type:ty => $wider:ty),*) => {$(
        impl Integer for $type {
            #[inline(always)]
            fn of(bits: i128) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn followed(self, follower: usize, other: Self) -> u32 {
                match follower {
                    0 => digest((self ^ other) as u128 & (u128::MAX >> (128 - Self::BITS)), Self::BITS),
                    1 => digest(<$wider>::from(self) as u128, <$wider>::BITS),
                    2 => u32::from(self < other) + 2 * u32::from(self > 0),
                    _ => digest((self >> 1) as u128, Self::BITS) ^ digest(self.wrapping_shr(other as u32) as u128, Self::BITS) << 1,
                }
            }
        }
    )*};
}

integers!(u8 => u32, i8 => i32, u16 => u32, i16 => i32, u32 => u64, i32 => i64, u64 => u128, i64 => i128, u128 => u128, i128 => i128);

/// A method's result.
pub trait Outcome {
    fn digest(self, follower: usize, salt: i128) -> u32;
}

impl<T: Integer> Outcome for T {
    #[inline(always)]
    fn digest(self, follower: usize, salt: i128) -> u32 {
        self.followed(follower, T::of(salt))
    }
}

impl Outcome for bool {
    #[inline(always)]
    fn digest(self, follower: usize, salt: i128) -> u32 {
        u8::from(self).digest(follower, salt)
    }
}

impl Outcome for Ordering {
    #[inline(always)]
    fn digest(self, follower: usize, salt: i128) -> u32 {
        (self as i8).digest(follower, salt)
    }
}

impl<T: Outcome> Outcome for Option<T> {
    #[inline(always)]
    fn digest(self, follower: usize, salt: i128) -> u32 {
        self.map_or(0x5BD1_E995, |outcome| outcome.digest(follower, salt))
    }
}

impl<A: Outcome, B: Outcome> Outcome for (A, B) {
    #[inline(always)]
    fn digest(self, follower: usize, salt: i128) -> u32 {
        self.0.digest(follower, salt) ^ self.1.digest(follower, salt).rotate_left(19)
    }
}
