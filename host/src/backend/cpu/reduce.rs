use super::{block_len, for_each_mut};
use crate::{Item, Result};
use std::ops::Range;
use warpline_device::collective::join;
use warpline_device::source::Source;

/// Bounds the partial results, however long the input.
const MOST_BLOCKS: usize = 1024;
/// Items that are folded one after another. Few keep the rounding error of a float sum small.
const SERIAL: usize = 4096;

/// Folds the items that are `Some`, in order.
pub(crate) unsafe fn reduce<T: Item>(
    source: impl Source<Item = Option<T>>,
    len: usize,
    op: impl Fn(T, T) -> T + Item,
) -> Result<Option<T>> {
    let share = block_len(len).max(len.div_ceil(MOST_BLOCKS));
    let mut partials = vec![None; len.div_ceil(share)];
    for_each_mut(&mut partials, |block, partial| {
        let start = block * share;
        // SAFETY: the block is in bounds.
        *partial = unsafe { fold_tree(source, start..start + share.min(len - start), op) };
    })?;
    Ok(partials.into_iter().flatten().reduce(op))
}

unsafe fn fold_tree<T: Item>(
    source: impl Source<Item = Option<T>>,
    mut range: Range<usize>,
    op: impl Fn(T, T) -> T + Item,
) -> Option<T> {
    // SAFETY: the caller's range is in bounds.
    unsafe {
        if range.len() > SERIAL {
            let middle = range.start + range.len() / 2;
            return join(fold_tree(source, range.start..middle, op), fold_tree(source, middle..range.end, op), op);
        }
        let first = range.find_map(|index| source.get(index))?;
        Some(range.fold(first, |fold, index| source.get(index).map_or(fold, |item| op(fold, item))))
    }
}
