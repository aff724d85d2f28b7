use super::{block_len, block_range, for_each_index};
use crate::{Result, SortKey};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use warpline_device::kernels::Threshold;
use warpline_device::order::{RADIX, digit};
use warpline_device::source::Source;

/// The keys that a sort of these `items` would put at the `wanted` indices, found byte by byte.
pub(crate) unsafe fn select<K: SortKey, const N: usize>(
    keys: impl Source<Item = Option<K>>,
    items: Range<usize>,
    wanted: impl Fn(usize) -> [usize; N],
) -> Result<[Threshold; N]> {
    let mut thresholds = [Threshold::default(); N];
    let places = K::KEY_BYTES.max(1) as u32;
    for place in (0..places).rev() {
        let known = u128::MAX.unbounded_shl(8 * place + 8);
        let prefixes = thresholds.map(|threshold| threshold.bits);
        // The counts of the first wanted key with some prefix serve all that have it.
        let first_match = |bits: u128| prefixes.iter().position(|&prefix| bits & known == prefix);
        // SAFETY: the caller's items are in bounds.
        let counts: [_; N] = unsafe { count_digits(keys, items.clone(), place, first_match) }?;
        if place + 1 == places {
            let len: usize = counts[0].iter().sum();
            for (threshold, index) in thresholds.iter_mut().zip(wanted(len)) {
                threshold.rank = len.saturating_sub(index);
            }
        }
        for threshold in &mut thresholds {
            let counts = &counts[first_match(threshold.bits).expect("it matches itself")];
            for (digit, count) in counts.iter().enumerate().rev() {
                if threshold.above + count >= threshold.rank {
                    threshold.bits |= (digit as u128) << (8 * place);
                    break;
                }
                threshold.above += count;
            }
        }
    }
    Ok(thresholds)
}

/// Counts the digit at `place` of each key, in the table that `table_of` names for its ordered bits.
unsafe fn count_digits<K: SortKey, const N: usize>(
    keys: impl Source<Item = Option<K>>,
    items: Range<usize>,
    place: u32,
    table_of: impl Fn(u128) -> Option<usize> + Sync,
) -> Result<[[usize; RADIX]; N]> {
    let counts = [const { [const { AtomicUsize::new(0) }; RADIX] }; N];
    for_each_index(items.len().div_ceil(block_len(items.len())), &|block| {
        let mut own = [[0; RADIX]; N];
        // SAFETY: blocks are in bounds.
        for key in block_range(block, items.len()).filter_map(|index| unsafe { keys.get(items.start + index) }) {
            if let Some(table) = table_of(key.ordered_bits()) {
                own[table][usize::from(digit(key, place))] += 1;
            }
        }
        for (count, &own) in counts.as_flattened().iter().zip(own.as_flattened()).filter(|(_, own)| **own > 0) {
            count.fetch_add(own, Relaxed);
        }
    })?;
    Ok(counts.map(|counts| counts.map(AtomicUsize::into_inner)))
}
