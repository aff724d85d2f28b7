use super::for_each_mut;
use crate::{Item, Result};
use warpline_device::sink::Sink;

/// Puts the items of all `blocks` one after another, and gives their number.
pub(crate) unsafe fn put_blocks<T: Item>(blocks: Vec<Vec<T>>, sink: impl Sink<T>) -> Result<usize> {
    let mut count = 0;
    let mut placed = Vec::new();
    for block in blocks {
        let start = count;
        count += block.len();
        placed.push((start, block));
    }
    for_each_mut(&mut placed, |_, (start, block)| {
        for (index, item) in (*start..).zip(std::mem::take(block)) {
            // SAFETY: each block has indices of its own, and the sink has room for all.
            unsafe { sink.put(index, item) };
        }
    })?;
    Ok(count)
}
