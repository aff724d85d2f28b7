//! What is known of offsets or indices, and the checks and waits that this spares.

use super::short_or::ShortOr;
use super::{Plan, ReducedSegments};
use crate::primitives::{self, Dense, OffsetFacts, Segmentation, StoredOffsets};
use crate::runtime::Job;
use crate::{Error, Item, Result};
use warpline_device::source::{Gather, Source};

/// Knowledge of an iterator's items. Each method gets exactly those items, and by default has the device check them.
pub trait Trust: Copy {
    /// What is known of them as the offsets of segments.
    fn offset_facts(self) -> Option<OffsetFacts> {
        None
    }

    /// The same folds of the segments between them, perhaps by a plan that needs no kernel of its own.
    fn simplify<S: Source, F: Fn(S::Item, S::Item) -> S::Item + Item>(
        self,
        _: &Job,
        folds: ReducedSegments<S, StoredOffsets, F>,
    ) -> impl Plan<Item = (usize, Option<S::Item>)> {
        folds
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
    fn offset_facts(self) -> Option<OffsetFacts> {
        Some(self)
    }

    fn simplify<S: Source, F: Fn(S::Item, S::Item) -> S::Item + Item>(
        self,
        job: &Job,
        general: ReducedSegments<S, StoredOffsets, F>,
    ) -> impl Plan<Item = (usize, Option<S::Item>)> {
        let ReducedSegments { input: Dense { source, len }, segments, op } = general;
        let starts = segments.offsets.source;
        // SAFETY: a segment has two offsets, which are in order and within the items.
        let short = Dense::indices(segments.segments()).mapped(move |segment| unsafe {
            let start = starts.get(segment);
            (start, primitives::fold_in_batches(source, [start, starts.get(segment + 1)], op))
        });
        let is_short = self.longest <= primitives::LONGEST_SHORT
            && primitives::are_short_ones_apart::<S::Item>(job, short.len, len);
        ShortOr { short, general, is_short }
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
