use super::for_each_index;
use crate::Result;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use warpline_device::DevicePtr;
use warpline_device::source::Source;

const MOST_BLOCKS: usize = 256;
const LEAST_BLOCK: usize = 1 << 14;

/// Adds to `counts` how often each index below `bins` occurs.
pub(crate) unsafe fn histogram(
    source: impl Source<Item = usize>,
    len: usize,
    bins: usize,
    counts: DevicePtr<usize>,
) -> Result<()> {
    let share = len.div_ceil(MOST_BLOCKS).max(LEAST_BLOCK);
    // SAFETY: blocks are in bounds, each bin is checked, and the counts are only touched atomically.
    for_each_index(len.div_ceil(share), &|block| unsafe {
        let add = |bin, count| _ = AtomicUsize::from_ptr(counts.as_ptr().add(bin)).fetch_add(count, Relaxed);
        let start = block * share;
        let samples = (start..start + share.min(len - start)).map(|index| source.get(index)).filter(|&bin| bin < bins);
        if bins > share {
            return samples.for_each(|bin| add(bin, 1));
        }
        let mut own = vec![0; bins];
        samples.for_each(|bin| own[bin] += 1);
        own.into_iter().enumerate().filter(|&(_, count)| count != 0).for_each(|(bin, count)| add(bin, count));
    })
}
