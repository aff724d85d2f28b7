//! Keys as digits of one byte.

use crate::SortKey;

/// The values that a digit takes.
pub const RADIX: usize = 256;

/// Digit `place` of `key`. Place 0 counts least.
#[inline(always)]
pub fn digit<K: SortKey>(key: K, place: u32) -> u8 {
    let (bits, shift) = (key.ordered_bits(), 8 * place);
    match K::KEY_BYTES {
        ..=4 => (bits as u32).wrapping_shr(shift) as u8,
        5..=8 => (bits as u64).wrapping_shr(shift) as u8,
        _ => bits.wrapping_shr(shift) as u8,
    }
}
