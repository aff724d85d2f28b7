use super::{block_len, for_each_index, for_each_mut};
use crate::{Item, Result};
use warpline_device::collective::join;
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// Bounds the partial results, however long the input.
const MOST_BLOCKS: usize = 256;

/// Puts the fold of each group's items, in order, at the group's index.
pub(crate) unsafe fn reduce_groups<T: Item>(
    source: impl Source<Item = Option<(u32, T)>>,
    len: usize,
    groups: usize,
    op: impl Fn(T, T) -> T + Item,
    sink: impl Sink<Option<T>>,
) -> Result<()> {
    let share = block_len(len).max(len.div_ceil(MOST_BLOCKS)).max(groups);
    let mut blocks = vec![Vec::new(); len.div_ceil(share)];
    for_each_mut(&mut blocks, |block, folds| {
        folds.resize(groups, None);
        let start = block * share;
        // SAFETY: the block is in bounds.
        for (group, item) in (start..start + share.min(len - start)).filter_map(|index| unsafe { source.get(index) }) {
            let fold = &mut folds[group as usize];
            *fold = join(*fold, Some(item), op);
        }
    })?;
    // SAFETY: the sink has room for each group.
    for_each_index(groups, &|group| unsafe {
        sink.put(group, blocks.iter().filter_map(|folds| folds[group]).reduce(op))
    })
}
