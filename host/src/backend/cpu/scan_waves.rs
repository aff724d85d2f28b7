use super::{block_len, for_each_mut};
use crate::{Item, Result};
use warpline_device::sink::Sink;
use warpline_device::source::Source;

/// The items that are made in parallel, before they are put in turn.
const WAVE: usize = 1 << 16;

/// Puts each item at the sum of the widths before it, and gives the sum of all.
pub(crate) unsafe fn scan_waves<T: Item>(
    source: impl Source<Item = Option<(usize, T)>>,
    len: usize,
    sink: impl Sink<T>,
) -> Result<usize> {
    let mut total = 0usize;
    for start in (0..len).step_by(WAVE) {
        let mut items = vec![None; WAVE.min(len - start)];
        let each = block_len(items.len());
        for_each_mut(&mut Vec::from_iter(items.chunks_mut(each)), |block, items| {
            for (index, item) in (start + block * each..).zip(items.iter_mut()) {
                // SAFETY: blocks are in bounds.
                *item = unsafe { source.get(index) };
            }
        })?;
        for (width, item) in items.into_iter().flatten() {
            // SAFETY: the caller's sink has room.
            unsafe { sink.put(total, item) };
            total = total.saturating_add(width);
        }
    }
    Ok(total)
}
