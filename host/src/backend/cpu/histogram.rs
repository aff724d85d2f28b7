use super::for_each_index;
use crate::Result;
use warpline_device::source::Source;
use warpline_device::{DevicePtr, atomic};

const MOST_BLOCKS: usize = 256;
const LEAST_BLOCK: usize = 1 << 14;
/// A count of 32 bits does not overflow.
const LONGEST_BLOCK: usize = 1 << 31;

/// Counts each sample that is below `bins` in the total at that index.
pub(crate) unsafe fn histogram(
    source: impl Source<Item = usize>,
    len: usize,
    bins: usize,
    totals: DevicePtr<usize>,
) -> Result<()> {
    let share = len.div_ceil(MOST_BLOCKS).clamp(LEAST_BLOCK, LONGEST_BLOCK);
    // SAFETY: blocks are in bounds, each bin is checked, and the totals are only touched atomically.
    for_each_index(len.div_ceil(share), &|block| unsafe {
        let add = |(bin, count): (usize, u32)| _ = atomic::fetch_add(totals.as_ptr().add(bin), count as usize);
        let start = block * share;
        let samples = (start..start + share.min(len - start)).map(|index| source.get(index)).filter(|&bin| bin < bins);
        if bins > share {
            return samples.for_each(|bin| add((bin, 1)));
        }
        let mut own = vec![0; bins];
        samples.for_each(|bin| own[bin] += 1);
        own.into_iter().enumerate().filter(|&(_, count)| count != 0).for_each(add);
    })
}
