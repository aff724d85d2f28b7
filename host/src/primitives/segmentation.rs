//! Where segments end: checking that, and readying it for a kernel.

use super::{Dense, apply, for_each, reduce_to_host};
use crate::runtime::{Job, Scratch};
use crate::{Error, Result};
use warpline_device::fault::{Failure, fail};
use warpline_device::segments::{Bounds, Chunks, Offsets};
use warpline_device::sink::{Discard, Sink, Store};
use warpline_device::source::{Slice, Source};

/// Adjacent segments of items: [`Chunks`] or [`StoredOffsets`]. Each method that takes a `len` is told the items' number.
pub trait Segmentation: Copy {
    /// Whether they are offsets in memory, and not chunks.
    const IS_STORED: bool;

    /// The number of segments.
    fn segments(&self) -> usize;

    /// The items in each segment but the last, if they are chunks.
    fn chunk_size(&self) -> Option<usize>;

    /// What is known of them without a check.
    fn known_facts(&self) -> Option<OffsetFacts>;

    /// The facts. Unless they are known, it checks the offsets and waits.
    fn facts(self, job: &Job, len: usize) -> Result<OffsetFacts>;

    /// The items of the longest segment. It is as [`facts`](Self::facts), with less to fold.
    fn longest(self, job: &Job, len: usize) -> Result<usize> {
        self.facts(job, len).map(|facts| facts.longest)
    }

    /// Cancels the rest of the job unless they suit the items. Puts the offset of each empty segment at its index.
    ///
    /// # Safety
    /// The sink has room for all segments.
    unsafe fn check(self, job: &Job, len: usize, empty: impl Sink<usize>) -> Result<()>;

    /// [`check`](Self::check), for a caller that needs no list of the empty segments.
    fn verify(self, job: &Job, len: usize) -> Result<()> {
        // SAFETY: the sink has room for anything.
        unsafe { self.check(job, len, Discard) }
    }

    /// The offsets, in memory that lasts as long as the job.
    fn offsets(self, job: &Job) -> Result<Dense<Slice<usize>>>;

    /// The bounds for a kernel with tiles of `tile` items.
    fn for_tiles(self, job: &Job, len: usize, tile: usize) -> Result<impl Bounds>;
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

impl Segmentation for Chunks {
    const IS_STORED: bool = false;

    fn segments(&self) -> usize {
        self.chunks
    }

    fn chunk_size(&self) -> Option<usize> {
        Some(self.size)
    }

    fn known_facts(&self) -> Option<OffsetFacts> {
        Some(OffsetFacts { first: 0, last: self.len, longest: self.size.min(self.len), has_empty: false })
    }

    fn facts(self, _: &Job, _: usize) -> Result<OffsetFacts> {
        Ok(self.known_facts().expect("chunks need no check"))
    }

    unsafe fn check(self, _: &Job, _: usize, _: impl Sink<usize>) -> Result<()> {
        Ok(())
    }

    #[inline(always)]
    fn offsets(self, job: &Job) -> Result<Dense<Slice<usize>>> {
        // SAFETY: each index is below the count.
        Dense::indices(self.count()).mapped(move |index| unsafe { self.offset(index) }).copied(job).map(Scratch::items)
    }

    fn for_tiles(self, _: &Job, _: usize, _: usize) -> Result<impl Bounds> {
        Ok(self)
    }
}

/// At least one offset. They are stored, so that what is checked is what is used.
#[derive(Clone, Copy)]
pub struct StoredOffsets {
    pub(crate) offsets: Dense<Slice<usize>>,
    facts: Option<OffsetFacts>,
}

impl StoredOffsets {
    /// A caller's offsets among `len` items. Unless their `facts` are known, the job will wait for their check.
    pub(crate) fn given(
        job: &Job,
        offsets: Dense<Slice<usize>>,
        facts: Option<OffsetFacts>,
        len: usize,
    ) -> Result<Self> {
        match facts {
            _ if offsets.len == 0 => return Err(Error::invalid("n segments need n + 1 offsets, but there are none")),
            Some(facts) if facts.last > len => return Err(Error::OffsetPastEnd { offset: facts.last, len }),
            Some(_) => {}
            None => job.checks_input(),
        }
        Ok(Self { offsets, facts })
    }

    /// Offsets that an algorithm has made. They will pass their check, so nothing waits for it.
    pub(crate) fn made(offsets: Dense<Slice<usize>>) -> Self {
        Self { offsets, facts: None }
    }

    /// For each offset but the first, the number and the ends of the segment that it ends. This is the one check of
    /// offsets: an item fails unless its offset suits `len` items.
    pub(super) fn checked_ends(self, len: usize) -> Dense<impl Source<Item = Option<(usize, [usize; 2])>>> {
        self.offsets.adjacent().enumerated().mapped(move |(index, (before, offset))| match before {
            _ if offset > len => fail(Failure::OFFSET_PAST_END, offset, len),
            Some(before) if offset < before => fail(Failure::OFFSET_DECREASES, index, offset),
            _ => before.map(|before| (index - 1, [before, offset])),
        })
    }
}

impl Segmentation for StoredOffsets {
    const IS_STORED: bool = true;

    fn segments(&self) -> usize {
        self.offsets.len - 1
    }

    fn chunk_size(&self) -> Option<usize> {
        None
    }

    fn known_facts(&self) -> Option<OffsetFacts> {
        self.facts
    }

    #[inline(always)]
    fn facts(self, job: &Job, len: usize) -> Result<OffsetFacts> {
        if let Some(facts) = self.facts {
            return Ok(facts);
        }
        let of_offset = |(segment, offset): (Option<(usize, [usize; 2])>, usize)| {
            let len = segment.map(|(_, [start, end])| end - start);
            Some(OffsetFacts { first: offset, last: offset, longest: len.unwrap_or(0), has_empty: len == Some(0) })
        };
        let join = |a: OffsetFacts, b: OffsetFacts| OffsetFacts {
            first: a.first,
            last: b.last,
            longest: a.longest.max(b.longest),
            has_empty: a.has_empty | b.has_empty,
        };
        let facts = self.checked_ends(len).zipped(self.offsets)?.mapped(of_offset);
        Ok(reduce_to_host(job, facts, join, |facts| facts)?.expect("there is an offset"))
    }

    #[inline(always)]
    fn longest(self, job: &Job, len: usize) -> Result<usize> {
        let lengths = self.checked_ends(len).mapped(|segment| segment.map(|(_, [start, end])| end - start));
        match self.facts {
            Some(facts) => Ok(facts.longest),
            None => reduce_to_host(job, lengths, usize::max, Option::unwrap_or_default),
        }
    }

    unsafe fn check(self, job: &Job, len: usize, empty: impl Sink<usize>) -> Result<()> {
        if self.facts.is_some_and(|facts| !facts.has_empty) {
            return Ok(());
        }
        for_each(job, self.checked_ends(len), move |segment| match segment {
            // SAFETY: the sink has room for each segment.
            Some((number, [start, end])) if start == end => unsafe { empty.put(number, start) },
            _ => {}
        })
    }

    fn offsets(self, _: &Job) -> Result<Dense<Slice<usize>>> {
        Ok(self.offsets)
    }

    #[inline(always)]
    fn for_tiles(self, job: &Job, len: usize, tile: usize) -> Result<impl Bounds> {
        index_offsets(job, self.offsets, len, tile)
    }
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
