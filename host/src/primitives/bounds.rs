//! Checking the bounds of segments, and readying them for a kernel.

use super::apply::OneByOne;
use super::{Dense, apply};
use crate::Result;
use crate::runtime::Job;
use warpline_device::fault::{Failure, fail};
use warpline_device::segments::{Bounds, Chunks, Offsets};
use warpline_device::sink::{Discard, Sink, Store};
use warpline_device::source::Slice;

/// Segments as the caller gave them.
pub trait UncheckedBounds: Copy {
    fn segments(&self) -> usize;

    /// Cancels the rest of the job unless they suit `len` items. Puts the offset of each empty segment at its index.
    ///
    /// # Safety
    /// The sink has room for all segments.
    unsafe fn check(self, job: &Job, len: usize, empty: impl Sink<usize>) -> Result<()>;

    /// The bounds for a kernel with tiles of `tile` items.
    fn for_tiles(self, job: &Job, len: usize, tile: usize) -> Result<impl Bounds>;
}

impl UncheckedBounds for Chunks {
    fn segments(&self) -> usize {
        self.chunks
    }

    unsafe fn check(self, _: &Job, _: usize, _: impl Sink<usize>) -> Result<()> {
        Ok(())
    }

    fn for_tiles(self, _: &Job, _: usize, _: usize) -> Result<impl Bounds> {
        Ok(self)
    }
}

/// At least one offset. They are stored, so that what is checked is what is used.
impl UncheckedBounds for Dense<Slice<usize>> {
    fn segments(&self) -> usize {
        self.len - 1
    }

    unsafe fn check(self, job: &Job, len: usize, empty: impl Sink<usize>) -> Result<()> {
        let pairs = self.adjacent().enumerated();
        let check = move |(index, (before, offset)): (usize, (Option<usize>, usize))| match before {
            _ if offset > len => fail(Failure::OFFSET_PAST_END, offset, len),
            Some(before) if offset < before => fail(Failure::OFFSET_DECREASES, index, offset),
            // SAFETY: an offset with one before it ends a segment, for which the sink has room.
            Some(before) if offset == before => unsafe { empty.put(index - 1, offset) },
            _ => {}
        };
        // SAFETY: the sink has room for anything.
        unsafe { apply(job, pairs.mapped(check), Discard) }
    }

    fn for_tiles(self, job: &Job, len: usize, tile: usize) -> Result<impl Bounds> {
        index_offsets(job, self, len, tile)
    }
}

/// Finds where each tile of `len` items starts among the offsets.
pub(crate) fn index_offsets(job: &Job, offsets: Dense<Slice<usize>>, len: usize, tile: usize) -> Result<Offsets> {
    let entries = len.div_ceil(tile) + 1;
    let bounds = Offsets { offsets: offsets.source.0, count: offsets.len, by_tile: job.temporary(entries)? };
    // SAFETY: the search stays among the offsets, and the job owns room for the entries.
    unsafe {
        let search = move |entry: usize| bounds.first_past(0..bounds.count, entry.saturating_mul(tile));
        apply(job, Dense::indices(entries).mapped(search), OneByOne(Store(bounds.by_tile)))?;
    }
    Ok(bounds)
}
