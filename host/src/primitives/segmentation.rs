//! Where segments end: checking that, and readying it for a kernel.

use super::{Dense, apply, for_each, reduce_to_host};
use crate::runtime::Job;
use crate::{Error, Result};
use warpline_device::DevicePtr;
use warpline_device::fault::{Failure, fail};
use warpline_device::segments::{Bounds, Chunks, Offsets, Whole};
use warpline_device::sink::{Discard, Sink, Store};
use warpline_device::source::{Slice, Source};

/// Bounds that may not suit their items. Each method that takes a `len` is told the items' number.
#[derive(Clone, Copy)]
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub struct Segmentation<B> {
    /// They are made for no size of tile yet.
    pub(crate) bounds: B,
    /// What is known of them without a check. Only stored offsets lack it.
    pub(crate) known_facts: Option<OffsetFacts>,
}

/// At least one offset. They are stored, so that what is checked is what is used.
pub type StoredOffsets = Segmentation<Offsets>;

/// Of offsets that do not decrease.
#[derive(Clone, Copy, Debug)]
#[expect(unnameable_types, reason = "only hidden methods name it")]
pub struct OffsetFacts {
    pub first: usize,
    pub last: usize,
    /// The items of the longest segment.
    pub longest: usize,
    pub has_empty: bool,
}

impl Segmentation<Whole> {
    pub(crate) const WHOLE: Self = Self {
        bounds: Whole,
        known_facts: Some(OffsetFacts { first: 0, last: usize::MAX, longest: usize::MAX, has_empty: false }),
    };
}

impl Segmentation<Chunks> {
    /// The chunks of `len` items. Their `size` is not 0.
    pub(crate) fn chunks(size: usize, len: usize) -> Self {
        let facts = OffsetFacts { first: 0, last: len, longest: size.min(len), has_empty: false };
        Self { bounds: Chunks::new(size, len), known_facts: Some(facts) }
    }
}

impl StoredOffsets {
    /// A caller's offsets among `len` items. Unless their facts are known, the job will wait for their check.
    pub(crate) fn given(
        job: &Job,
        offsets: Dense<Slice<usize>>,
        known_facts: Option<OffsetFacts>,
        len: usize,
    ) -> Result<Self> {
        match known_facts {
            _ if offsets.len == 0 => return Err(Error::invalid("n segments need n + 1 offsets, but there are none")),
            Some(facts) if facts.last > len => return Err(Error::OffsetPastEnd { offset: facts.last, len }),
            Some(_) => {}
            None => job.checks_input(),
        }
        Ok(Self { known_facts, ..Self::made(offsets) })
    }

    /// Offsets that an algorithm has made. They will pass their check, so nothing waits for it.
    pub(crate) fn made(offsets: Dense<Slice<usize>>) -> Self {
        let by_tile = DevicePtr::new(std::ptr::null_mut());
        Self { bounds: Offsets { offsets: offsets.source.0, count: offsets.len, by_tile }, known_facts: None }
    }

    pub(crate) fn offsets(self) -> Dense<Slice<usize>> {
        Dense { source: Slice(self.bounds.offsets), len: self.bounds.count }
    }
}

impl<B: Bounds> Segmentation<B> {
    /// The number of segments.
    pub(crate) fn segments(&self) -> usize {
        self.bounds.count() - 1
    }

    /// The same segments, with their offsets in memory that lasts as long as the job.
    pub(crate) fn stored(self, job: &Job) -> Result<StoredOffsets> {
        let Self { bounds, known_facts } = self;
        let offsets = if const { B::ARE_STORED } {
            Dense { source: Slice(bounds.stored().expect("they are stored")), len: bounds.count() }
        } else {
            // SAFETY: each index is below the count.
            Dense::indices(bounds.count()).mapped(move |index| unsafe { bounds.offset(index) }).copied(job)?.items()
        };
        Ok(StoredOffsets { known_facts, ..StoredOffsets::made(offsets) })
    }

    /// For each offset but the first, the number and the ends of the segment that it ends. This is the one check of
    /// offsets: an item fails unless its offset suits `len` items.
    pub(super) fn checked_ends(self, job: &Job, len: usize) -> Result<Dense<impl Source<Item = Option<Ends>>>> {
        let offsets = self.stored(job)?.offsets();
        Ok(offsets.adjacent().enumerated().mapped(move |(index, (before, offset))| match before {
            _ if offset > len => fail(Failure::OFFSET_PAST_END, offset, len),
            Some(before) if offset < before => fail(Failure::OFFSET_DECREASES, index, offset),
            _ => before.map(|before| (index - 1, [before, offset])),
        }))
    }

    /// The facts. Unless they are known, it checks the offsets and waits.
    pub(crate) fn facts(self, job: &Job, len: usize) -> Result<OffsetFacts> {
        let of_offset = |(segment, offset): (Option<Ends>, usize)| {
            let len = segment.map(|(_, [start, end])| end - start);
            Some(OffsetFacts { first: offset, last: offset, longest: len.unwrap_or(0), has_empty: len == Some(0) })
        };
        let join = |a: OffsetFacts, b: OffsetFacts| OffsetFacts {
            first: a.first,
            last: b.last,
            longest: a.longest.max(b.longest),
            has_empty: a.has_empty | b.has_empty,
        };
        if const { B::ARE_STORED } && self.known_facts.is_none() {
            let facts = self.checked_ends(job, len)?.zipped(self.stored(job)?.offsets())?.mapped(of_offset);
            return Ok(reduce_to_host(job, facts, join, |facts| facts)?.expect("there is an offset"));
        }
        Ok(self.known_facts.expect("only stored offsets lack facts"))
    }

    /// The same segments with their [`facts`](Self::facts), if they cover all items.
    pub(crate) fn covering(self, job: &Job, len: usize) -> Result<Self> {
        let facts = self.facts(job, len)?;
        let covered = facts.last - facts.first;
        if covered != len {
            return Err(Error::invalid(format!(
                "every item needs a segment, but the offsets cover {covered} of {len}"
            )));
        }
        Ok(Self { known_facts: Some(facts), ..self })
    }

    /// The items of the longest segment. It is as [`facts`](Self::facts), with less to fold.
    pub(crate) fn longest(self, job: &Job, len: usize) -> Result<usize> {
        if const { B::ARE_STORED } && self.known_facts.is_none() {
            let lengths = self.checked_ends(job, len)?.mapped(|segment| segment.map(|(_, [start, end])| end - start));
            return reduce_to_host(job, lengths, usize::max, Option::unwrap_or_default);
        }
        Ok(self.known_facts.expect("only stored offsets lack facts").longest)
    }

    /// Cancels the rest of the job unless they suit the items. Puts the offset of each empty segment at its index.
    ///
    /// # Safety
    /// The sink has room for all segments.
    pub(super) unsafe fn check(self, job: &Job, len: usize, empty: impl Sink<usize>) -> Result<()> {
        if const { !B::ARE_STORED } || self.known_facts.is_some_and(|facts| !facts.has_empty) {
            return Ok(());
        }
        for_each(job, self.checked_ends(job, len)?, move |segment| match segment {
            // SAFETY: the sink has room for each segment.
            Some((number, [start, end])) if start == end => unsafe { empty.put(number, start) },
            _ => {}
        })
    }

    /// The bounds, for work that is cancelled unless they suit the items.
    pub(crate) fn verified(self, job: &Job, len: usize) -> Result<B> {
        // SAFETY: the sink has room for anything.
        unsafe { self.check(job, len, Discard) }.map(|()| self.bounds)
    }
}

/// A segment's number, start and end.
type Ends = (usize, [usize; 2]);

/// The same `bounds`, made for tiles of `tile` among `len` items.
pub(crate) fn for_tiles<B: Bounds>(job: &Job, bounds: B, len: usize, tile: usize) -> Result<B> {
    if const { !B::ARE_STORED } {
        return Ok(bounds);
    }
    // SAFETY: the job owns that room.
    unsafe { index_at(job, bounds, len, tile, job.temporary(len.div_ceil(tile) + 1)?) }
}

/// [`for_tiles`], in room that the caller has taken.
///
/// # Safety
/// The job owns an entry `by_tile` for each tile, and one more.
pub(super) unsafe fn index_at<B: Bounds>(
    job: &Job,
    bounds: B,
    len: usize,
    tile: usize,
    by_tile: DevicePtr<usize>,
) -> Result<B> {
    // SAFETY: the search stays among the offsets, and the job owns room for the entries.
    unsafe {
        let search = move |entry: usize| bounds.first_past(0..bounds.count(), entry.saturating_mul(tile));
        apply(job, Dense::indices(len.div_ceil(tile) + 1).mapped(search), Store(by_tile))?;
    }
    Ok(bounds.with_index(by_tile))
}

/// For each of `len` items, the index of the last offset that is not past it, and how far it is from that: its segment
/// and its rank there. An item before all offsets gets the first, and its rank wraps.
pub(crate) fn locate<B: Bounds>(job: &Job, bounds: B, len: usize) -> Result<Dense<impl Source<Item = (usize, usize)>>> {
    locate_every::<1, B>(job, bounds, len)
}

/// [`locate`], for every `STEP`-th item.
pub(crate) fn locate_every<const STEP: usize, B: Bounds>(
    job: &Job,
    bounds: B,
    len: usize,
) -> Result<Dense<impl Source<Item = (usize, usize)>>> {
    /// A search spans only the segments of its tile, so a short tile saves steps. Each tile takes a whole search.
    const SEARCHES_IN_TILE: usize = 64;
    let bounds = for_tiles(job, bounds, len, SEARCHES_IN_TILE * STEP)?;
    // SAFETY: the bounds are made for these items, and a search keeps among them whatever they hold.
    Ok(Dense::indices(len.div_ceil(STEP)).mapped(move |number| unsafe {
        let item = number.wrapping_mul(STEP);
        let next = bounds.first_past_item(item, SEARCHES_IN_TILE * STEP);
        let segment = if const { B::ARE_STORED } { next.saturating_sub(1) } else { next - 1 };
        (segment, item.wrapping_sub(bounds.offset(segment)))
    }))
}
