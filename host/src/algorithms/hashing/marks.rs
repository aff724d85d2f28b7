//! A set of indices that threads add to in any order.

use crate::Result;
use crate::primitives::{Dense, for_each};
use crate::runtime::Job;
use warpline_device::source::Source;
use warpline_device::{DevicePtr, atomic};

/// A bit for each index, which lasts as long as the job.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    words: DevicePtr<u32>,
    len: usize,
}

impl Marks {
    /// Marks those of the `indices` that are below `len`.
    pub fn new(job: &Job, indices: Dense<impl Source<Item = Option<usize>>>, len: usize) -> Result<Self> {
        let words = job.zeroed::<u32>(len.div_ceil(32))?;
        let mark = move |index: Option<usize>| {
            let Some(index) = index.filter(|&index| index < len) else { return };
            let word = words.offset(index / 32).as_ptr();
            let bit = 1 << (index % 32);
            // SAFETY: the word is in bounds, and is only touched atomically. Reading first spares a common index its atomics.
            unsafe {
                if atomic::load(word) & bit == 0 {
                    atomic::fetch_or(word, bit);
                }
            }
        };
        for_each(job, indices, mark).map(|()| Self { words, len })
    }

    /// Whether `index` is marked. Only the job's own work may call it.
    #[inline(always)]
    pub fn contains(self, index: usize) -> bool {
        // SAFETY: the index is checked first.
        index < self.len && unsafe { self.words.read(index / 32) } >> (index % 32) & 1 == 1
    }

    /// For each index, whether it is marked.
    pub fn flags(self) -> Dense<impl Source<Item = bool>> {
        Dense::indices(self.len).mapped(move |index| self.contains(index))
    }
}
