use super::{block_len, for_each_index};
use crate::Result;
use std::cmp::Reverse;
use warpline_device::kernels::Ordered;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Puts each rank below `k` of each of `count` stretches, with the index of its item if there is one.
pub(crate) unsafe fn top_segments<W: Ordered>(
    source: impl Source<Item = W>,
    (stretches, count): (impl Source<Item = Option<(usize, u32)>>, usize),
    k: usize,
    sink: impl Sink<(usize, Option<usize>)>,
) -> Result<()> {
    // A few stretches may hold most items, so blocks are short.
    let each = block_len(count) / 64;
    // SAFETY: stretches are in bounds, and each is put by one block.
    for_each_index(count.div_ceil(each), &|block| unsafe {
        let mut best = Vec::with_capacity(2 * k);
        for number in block * each..count.min((block + 1) * each) {
            let Some((start, len)) = stretches.get(number) else { continue };
            let mut bar = None;
            best.clear();
            for index in start..start + len as usize {
                let key = source.get(index);
                if Some(key) > bar {
                    best.push((Reverse(key), index));
                }
                if best.len() == 2 * k {
                    bar = Some(best.select_nth_unstable(k - 1).1.0.0);
                    best.truncate(k);
                }
            }
            best.sort_unstable();
            (0..k).for_each(|rank| sink.put(number, (rank, best.get(rank).map(|&(_, index)| index))));
        }
    })
}
