//! For primitives in which each block needs something from all blocks before it.

use super::{block_len, block_range, for_each_mut};
use crate::Result;
use std::ops::Range;
use warpline_device::sink::Sink;

/// Works through `len` items a few blocks at a time, so that each item is made once and stays in cache.
///
/// `load` fills a block's state, which may hold that of an earlier block. `link` then sees the states in order, and
/// `emit` finishes them.
pub(super) fn in_waves<B: Default + Send>(
    len: usize,
    load: impl Fn(Range<usize>, &mut B) + Sync,
    mut link: impl FnMut(&mut B),
    emit: impl Fn(Range<usize>, &mut B) + Sync,
) -> Result<()> {
    let (blocks, wave) = (len.div_ceil(block_len(len)), 8 * crate::backend::threads::count());
    let mut states: Vec<B> = std::iter::repeat_with(B::default).take(wave.min(blocks)).collect();
    for first in (0..blocks).step_by(wave) {
        states.truncate(blocks - first);
        for_each_mut(&mut states, |block, state| load(block_range(first + block, len), state))?;
        states.iter_mut().for_each(&mut link);
        for_each_mut(&mut states, |block, state| emit(block_range(first + block, len), state))?;
    }
    Ok(())
}

/// A block's items, what it passes on to later blocks, and its place in the output.
pub(super) struct Block<T, C> {
    pub items: Vec<T>,
    pub carry: Option<C>,
    start: usize,
}

impl<T, C> Default for Block<T, C> {
    fn default() -> Self {
        Self { items: Vec::new(), carry: None, start: 0 }
    }
}

impl<T: Copy, C> Block<T, C> {
    /// Takes the next places after `count`.
    pub fn place(&mut self, count: &mut usize) {
        self.start = *count;
        *count += self.items.len();
    }

    pub unsafe fn put_all(&self, sink: impl Sink<T>) {
        for (index, &item) in (self.start..).zip(&self.items) {
            // SAFETY: `place` gave this block these indices.
            unsafe { sink.put(index, item) };
        }
    }
}
