//! Keys as digits of one byte.

use crate::SortKey;

/// The values that a digit takes.
pub const RADIX: usize = 256;

/// Digit `place` of `key`. Place 0 counts least.
#[inline(always)]
pub fn digit<K: SortKey>(key: K, place: u32) -> u8 {
    bits_from(key, 8 * place) as u8
}

/// The ordered bits of `key` from `shift` on, by arithmetic that is no wider than the key.
#[inline(always)]
pub(crate) fn bits_from<K: SortKey>(key: K, shift: u32) -> u32 {
    match K::KEY_BYTES {
        ..=4 => (key.ordered_bits() as u32).wrapping_shr(shift),
        5..=8 => (key.ordered_bits() as u64).wrapping_shr(shift) as u32,
        _ => key.ordered_bits().wrapping_shr(shift) as u32,
    }
}
