//! Checking the bounds of segments, and readying them for a kernel.

use super::{Dense, apply, reduce_to_host};
use crate::runtime::Job;
use crate::{Error, Result};
use warpline_device::fault::{Failure, fail};
use warpline_device::segments::{Bounds, Chunks, Offsets};
use warpline_device::sink::{Discard, Sink, Store};
use warpline_device::source::{Slice, Source};

/// Segments as the caller gave them.
pub trait UncheckedBounds: Copy {
    /// Whether they are offsets in memory, and not chunks.
    const IS_STORED: bool;
    fn segments(&self) -> usize;

    /// Cancels the rest of the job unless they suit `len` items. Puts the offset of each empty segment at its index.
    ///
    /// # Safety
    /// The sink has room for all segments.
    unsafe fn check(self, job: &Job, len: usize, empty: impl Sink<usize>) -> Result<()>;

    /// The offsets, in memory that lasts as long as the job.
    fn offsets(self, job: &Job) -> Result<Dense<Slice<usize>>>;

    /// The items in each segment but the last, if they are chunks.
    fn chunk_size(&self) -> Option<usize>;

    /// What is known of them without a check.
    fn facts(&self) -> Option<OffsetFacts> {
        None
    }

    /// The bounds for a kernel with tiles of `tile` items.
    fn for_tiles(self, job: &Job, len: usize, tile: usize) -> Result<impl Bounds>;
}

impl UncheckedBounds for Chunks {
    const IS_STORED: bool = false;
    fn segments(&self) -> usize {
        self.chunks
    }

    unsafe fn check(self, _: &Job, _: usize, _: impl Sink<usize>) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn offsets(self, job: &Job) -> Result<Dense<Slice<usize>>> {
        let (offsets, len) = (job.temporary(self.count())?, self.count());
        // SAFETY: the job owns room for each offset.
        unsafe { apply(job, Dense::indices(len).mapped(move |index| self.offset(index)), Store(offsets)) }?;
        Ok(Dense { source: Slice(offsets), len })
    }

    fn chunk_size(&self) -> Option<usize> {
        Some(self.size)
    }

    fn for_tiles(self, _: &Job, _: usize, _: usize) -> Result<impl Bounds> {
        Ok(self)
    }
}

/// At least one offset. They are stored, so that what is checked is what is used.
impl UncheckedBounds for Dense<Slice<usize>> {
    const IS_STORED: bool = true;
    fn segments(&self) -> usize {
        self.len - 1
    }

    unsafe fn check(self, job: &Job, len: usize, empty: impl Sink<usize>) -> Result<()> {
        let put_if_empty = move |segment: Option<(usize, [usize; 2])>| {
            // SAFETY: the sink has room for each segment.
            segment
                .filter(|(_, [start, end])| start == end)
                .inspect(|&(number, [start, _])| unsafe { empty.put(number, start) });
        };
        // SAFETY: the sink has room for anything.
        unsafe { apply(job, checked_segments(self, len).mapped(put_if_empty), Discard) }
    }

    fn offsets(self, _: &Job) -> Result<Dense<Slice<usize>>> {
        Ok(self)
    }

    fn chunk_size(&self) -> Option<usize> {
        None
    }

    #[inline(always)]
    fn for_tiles(self, job: &Job, len: usize, tile: usize) -> Result<impl Bounds> {
        index_offsets(job, self, len, tile)
    }
}

/// Of offsets that do not decrease.
#[derive(Clone, Copy, Debug)]
pub struct OffsetFacts {
    pub first: usize,
    pub last: usize,
    /// The items of the longest segment.
    pub longest: usize,
    pub has_empty: bool,
}

impl OffsetFacts {
    /// Checks at least one offset for `len` items, and waits for the verdict.
    #[inline(always)]
    pub fn find(job: &Job, offsets: Dense<Slice<usize>>, len: usize) -> Result<Self> {
        let of_offset = |(segment, offset): (Option<(usize, [usize; 2])>, usize)| {
            let len = segment.map(|(_, [start, end])| end - start);
            Some(Self { first: offset, last: offset, longest: len.unwrap_or(0), has_empty: len == Some(0) })
        };
        let join = |a: Self, b: Self| Self {
            last: b.last,
            longest: a.longest.max(b.longest),
            has_empty: a.has_empty | b.has_empty,
            ..a
        };
        job.checks_input();
        let facts = checked_segments(offsets, len).zipped(offsets)?.mapped(of_offset);
        let found = reduce_to_host(job, facts, join, |facts| facts)?;
        found.ok_or_else(|| Error::invalid("n segments need n + 1 offsets, but there are none"))
    }
}

/// Offsets that are known to suit the items.
#[derive(Clone, Copy)]
pub(crate) struct CheckedBounds {
    pub offsets: Dense<Slice<usize>>,
    pub facts: OffsetFacts,
}

impl UncheckedBounds for CheckedBounds {
    const IS_STORED: bool = true;

    fn segments(&self) -> usize {
        self.offsets.segments()
    }

    unsafe fn check(self, job: &Job, len: usize, empty: impl Sink<usize>) -> Result<()> {
        // SAFETY: by this method's contract.
        if self.facts.has_empty { unsafe { self.offsets.check(job, len, empty) } } else { Ok(()) }
    }

    fn offsets(self, _: &Job) -> Result<Dense<Slice<usize>>> {
        Ok(self.offsets)
    }

    fn chunk_size(&self) -> Option<usize> {
        None
    }

    fn facts(&self) -> Option<OffsetFacts> {
        Some(self.facts)
    }

    #[inline(always)]
    fn for_tiles(self, job: &Job, len: usize, tile: usize) -> Result<impl Bounds> {
        self.offsets.for_tiles(job, len, tile)
    }
}

/// For each offset but the first, the number and the ends of the segment that it ends. Fails unless it suits `len` items.
pub(crate) fn checked_segments(
    offsets: Dense<Slice<usize>>,
    len: usize,
) -> Dense<impl Source<Item = Option<(usize, [usize; 2])>>> {
    offsets.adjacent().enumerated().mapped(move |(index, (before, offset))| match before {
        _ if offset > len => fail(Failure::OFFSET_PAST_END, offset, len),
        Some(before) if offset < before => fail(Failure::OFFSET_DECREASES, index, offset),
        _ => before.map(|before| (index - 1, [before, offset])),
    })
}

/// Finds where each tile of `len` items starts among the offsets.
#[inline(always)]
pub(crate) fn index_offsets(job: &Job, offsets: Dense<Slice<usize>>, len: usize, tile: usize) -> Result<Offsets> {
    let bounds =
        Offsets { offsets: offsets.source.0, count: offsets.len, by_tile: job.temporary(len.div_ceil(tile) + 1)? };
    // SAFETY: the job owns that room.
    unsafe { fill_index(job, bounds, len, tile) }.map(|()| bounds)
}

/// [`index_offsets`], in room that the caller has taken.
///
/// # Safety
/// The job owns an entry for each tile, and one more.
#[inline(always)]
pub(super) unsafe fn fill_index(job: &Job, bounds: Offsets, len: usize, tile: usize) -> Result<()> {
    // SAFETY: the search stays among the offsets, and the job owns room for the entries.
    unsafe {
        let search = move |entry: usize| bounds.first_past(0..bounds.count, entry.saturating_mul(tile));
        apply(job, Dense::indices(len.div_ceil(tile) + 1).mapped(search), Store(bounds.by_tile))
    }
}
