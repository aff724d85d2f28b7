use super::for_each_index;
use crate::Result;
use warpline_device::DevicePtr;
use warpline_device::collective::Summand;
use warpline_device::source::Source;

const MOST_BLOCKS: usize = 256;
const LEAST_BLOCK: usize = 1 << 14;
/// A count of 32 bits does not overflow.
const LONGEST_BLOCK: usize = 1 << 31;

/// Adds each summand to the total at its index, if that is below `bins`.
pub(crate) unsafe fn histogram<A: Summand>(
    source: impl Source<Item = (usize, A)>,
    len: usize,
    bins: usize,
    totals: DevicePtr<A::Total>,
) -> Result<()> {
    let (share, zero) = (len.div_ceil(MOST_BLOCKS).clamp(LEAST_BLOCK, LONGEST_BLOCK), A::Part::default());
    // SAFETY: blocks are in bounds, each bin is checked, and the totals are only touched atomically.
    for_each_index(len.div_ceil(share), &|block| unsafe {
        let add = |(bin, part)| A::add_to(totals.as_ptr().add(bin), part);
        let start = block * share;
        let samples = (start..start + share.min(len - start)).map(|index| source.get(index));
        let parts = samples.filter(|&(bin, _)| bin < bins).map(|(bin, summand)| (bin, summand.part(true)));
        if bins > share {
            return parts.for_each(add);
        }
        let mut own = vec![zero; bins];
        parts.for_each(|(bin, part)| own[bin] = A::plus(own[bin], part));
        own.into_iter().enumerate().filter(|&(_, sum)| sum != zero).for_each(add);
    })
}
