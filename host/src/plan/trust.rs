//! What is known of offsets or indices, and the checks and waits that this spares.

use super::short_or::ShortOr;
use super::{Plan, ReducedSegments};
use crate::primitives::{self, CheckedBounds, Dense, UncheckedBounds};
use crate::runtime::Job;
use crate::{Error, Item, Result, tuning};
use warpline_device::source::{Gather, Slice, Source};

/// Knowledge of an iterator's items. Each method gets exactly those items, and by default has the device check them.
pub trait Trust: Copy {
    /// At least one offset, as the bounds of segments of `len` items.
    fn bounds(self, job: &Job, offsets: Dense<Slice<usize>>, _len: usize) -> Result<impl UncheckedBounds> {
        job.checks_input();
        Ok(offsets)
    }

    /// The start and the fold of each segment.
    fn reduce_segments<S: Source>(
        self,
        job: &Job,
        input: Dense<S>,
        offsets: Dense<Slice<usize>>,
        op: impl Fn(S::Item, S::Item) -> S::Item + Item,
    ) -> Result<impl Plan<Item = (usize, Option<S::Item>)>> {
        Ok(ReducedSegments { input, bounds: self.bounds(job, offsets, input.len)?, op })
    }

    /// The item of `table` at each index.
    fn gather<S: Source>(
        self,
        job: &Job,
        table: Dense<S>,
        indices: impl Source<Item = usize>,
    ) -> Result<impl Source<Item = S::Item>> {
        job.checks_input();
        Ok(Gather::<_, _, true> { table: table.source, len: table.len, indices })
    }
}

#[derive(Clone, Copy)]
pub struct Untrusted;

impl Trust for Untrusted {}

/// Of offsets that do not decrease.
#[derive(Clone, Copy, Debug)]
pub struct OffsetFacts {
    pub last: usize,
    /// The items of the longest segment.
    pub longest: usize,
    pub has_empty: bool,
}

impl OffsetFacts {
    /// Checks at least one offset, and waits for the verdict.
    #[inline(always)]
    pub fn find(job: &Job, offsets: Dense<Slice<usize>>) -> Result<Self> {
        let of_offset = |(segment, last): (Option<(usize, [usize; 2])>, usize)| {
            let len = segment.map(|(_, [start, end])| end - start);
            Some(Self { last, longest: len.unwrap_or(0), has_empty: len == Some(0) })
        };
        let join =
            |a: Self, b: Self| Self { longest: a.longest.max(b.longest), has_empty: a.has_empty | b.has_empty, ..b };
        job.checks_input();
        let facts = primitives::checked_segments(offsets, usize::MAX).zipped(offsets)?.mapped(of_offset);
        let found = primitives::reduce_to_host(job, facts, join, |facts| facts)?;
        found.ok_or_else(|| Error::invalid("n segments need n + 1 offsets, but there are none"))
    }
}

impl Trust for OffsetFacts {
    fn bounds(self, _: &Job, offsets: Dense<Slice<usize>>, len: usize) -> Result<impl UncheckedBounds> {
        if self.last > len {
            return Err(Error::OffsetPastEnd { offset: self.last, len });
        }
        Ok(CheckedBounds { offsets, has_empty: self.has_empty })
    }

    fn reduce_segments<S: Source>(
        self,
        job: &Job,
        input: Dense<S>,
        offsets: Dense<Slice<usize>>,
        op: impl Fn(S::Item, S::Item) -> S::Item + Item,
    ) -> Result<impl Plan<Item = (usize, Option<S::Item>)>> {
        let (bounds, source, starts) = (self.bounds(job, offsets, input.len)?, input.source, offsets.source);
        // SAFETY: a segment has two offsets, which are in order and within the items.
        let short = Dense::indices(bounds.segments()).mapped(move |segment| unsafe {
            let start = starts.get(segment);
            (start, primitives::fold_in_batches(source, [start, starts.get(segment + 1)], op))
        });
        let is_short = self.longest <= primitives::LONGEST_SHORT
            && job.is_pure()
            && tuning::are_segments_short(job.limits(), short.len, input.len);
        Ok(ShortOr { short, general: ReducedSegments { input, bounds, op }, is_short })
    }
}

/// The greatest of some indices, if there are any.
#[derive(Clone, Copy, Debug)]
pub struct GreatestIndex(pub Option<usize>);

impl Trust for GreatestIndex {
    fn gather<S: Source>(
        self,
        _: &Job,
        Dense { source: table, len }: Dense<S>,
        indices: impl Source<Item = usize>,
    ) -> Result<impl Source<Item = S::Item>> {
        match self.0 {
            Some(index) if index >= len => Err(Error::GatherOutOfRange { index, len }),
            _ => Ok(Gather::<_, _, false> { table, len, indices }),
        }
    }
}
