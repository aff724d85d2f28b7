use super::{block_len, block_range, for_each_index};
use crate::{Result, SortKey};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use warpline_device::kernels::Threshold;
use warpline_device::order::{RADIX, digit};
use warpline_device::source::Source;

/// The `rank`th greatest key, found byte by byte.
pub(crate) unsafe fn select<K: SortKey>(keys: impl Source<Item = K>, len: usize, rank: usize) -> Result<Threshold> {
    let mut found = Threshold { bits: 0, above: 0, is_loose: false };
    for place in (0..K::KEY_BYTES as u32).rev() {
        let (counts, known) = ([const { AtomicUsize::new(0) }; RADIX], u128::MAX.unbounded_shl(8 * place + 8));
        for_each_index(len.div_ceil(block_len(len)), &|block| {
            let mut own = [0; RADIX];
            // SAFETY: blocks are in bounds.
            for key in block_range(block, len).map(|index| unsafe { keys.get(index) }) {
                own[usize::from(digit(key, place))] += usize::from(key.ordered_bits() & known == found.bits);
            }
            counts.iter().zip(own).for_each(|(count, own)| _ = count.fetch_add(own, Relaxed));
        })?;
        for (digit, count) in counts.map(AtomicUsize::into_inner).into_iter().enumerate().rev() {
            if found.above + count >= rank {
                found.bits |= (digit as u128) << (8 * place);
                break;
            }
            found.above += count;
        }
    }
    Ok(found)
}
