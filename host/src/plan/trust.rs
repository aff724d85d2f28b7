//! What is known of offsets or indices, and the checks and waits that this spares.

use super::short_or::ShortOr;
use super::{Plan, ReducedSegments};
use crate::primitives::{self, CheckedBounds, Dense, OffsetFacts, UncheckedBounds};
use crate::runtime::Job;
use crate::{Error, Item, Result};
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

impl Trust for OffsetFacts {
    fn bounds(self, _: &Job, offsets: Dense<Slice<usize>>, len: usize) -> Result<impl UncheckedBounds> {
        if self.last > len {
            return Err(Error::OffsetPastEnd { offset: self.last, len });
        }
        Ok(CheckedBounds { offsets, facts: self })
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
            && primitives::are_short_ones_apart::<S::Item>(job, short.len, input.len);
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
