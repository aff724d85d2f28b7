use super::prefix::Prefix;
use super::{block_len, for_each_mut};
use crate::{Item, Result};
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
        let item = move |index| unsafe { source.get(index) };
        *partial = Prefix::new().fold_strips(start..start + share.min(len - start), SERIAL, item, op);
    })?;
    Ok(partials.into_iter().flatten().reduce(op))
}
